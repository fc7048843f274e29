//! Who gets which refinement. The plan is made from counted work alone.
//!
//! There is one measure: what refinement is worth to an island, over its price. Where lasting harm makes that
//! one or more the work is *essential*, and is done whatever the budget and whatever other islands need. The
//! rest is *optional*. Islands take turns at it by that measure, and the less worth it has, the less of the
//! step's cap may be spent when its turn ends.

use super::batch::Batch;
use super::global::Patterns;
use super::model::SolverInput;
use super::need::{Need, Worth};
use super::work;
use crate::graph::Island;
use crate::pool::Slot;
use crate::tuning::MAX_CREDIT;

/// The factorisations at which a step by Newton's method is priced, besides one for each substep.
const USUAL_ITERATIONS: u32 = 3;

/// The same where contacts move, and so open and close.
const MOVING_ITERATIONS: u32 = 12;

/// The least and the most by which Newton's method may multiply the factorisations at which it was priced.
const EXCESS: [u32; 2] = [3, 20];

/// The least and the most by which refinement multiplies the substeps.
const SUBSTEP_FACTORS: [u32; 2] = [4, 8];

/// The caps on a step's work that Newton's method may spend on a mechanism that gives way.
const RESCUE: u32 = 8;

/// A part in which an island is crushed is worth one in this many of the whole step's cap.
const CRUSH_SHARE: u32 = 16;

/// Until one in this many of the cap is spent, islands do not compete, and each gets the work that it would alone.
const UNCONTESTED: u32 = 8;

/// The refinement of one island.
#[derive(Clone, Copy, Debug)]
pub(super) struct Order {
    pub island: Slot<Island>,
    /// Its batch, and its index in that.
    pub place: [usize; 2],
    pub need: Need,
    /// Whether to try shock propagation first, and what to do unless that solves the island.
    pub propagation: bool,
    pub remedy: Remedy,
    pub essential: bool,
    priority: u8,
    /// The expected work.
    pub price: u32,
    /// The work that is done whatever other islands need.
    due: u32,
    /// worth/(worth + price).
    merit: f32,
}

/// From the best down.
#[derive(Clone, Copy, Debug)]
pub(super) enum Remedy {
    Newton(NewtonOrder),
    /// The base step with this many times the substeps, for a net that moves, or a dense pile that sinks
    /// into itself.
    Substeps(u32),
    /// The base step on the loads that propagation estimated.
    Estimate,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct NewtonOrder {
    pub substeps: u32,
    /// The work of one iteration, and the most iterations in the step.
    pub iteration_work: u32,
    pub iterations: u32,
    /// The most that the budget has the time for.
    pub deadline: u32,
}

impl NewtonOrder {
    fn price(&self) -> u32 {
        self.iteration_work * self.iterations
    }
}

#[derive(Default)]
pub(super) struct Schedule {
    pub orders: Vec<Order>,
    pub patterns: Patterns,
}

impl Schedule {
    /// Returns the work that the step's budget refused.
    pub fn plan(&mut self, input: &SolverInput, batches: &[Batch], needs: &[Vec<Need>]) -> u32 {
        self.orders.clear();
        let refines = input.settings.refinement_work > 0 && input.settings.paper.is_none();
        for (outer, (batch, needs)) in batches.iter().zip(needs).enumerate().filter(|_| refines) {
            for (inner, (&island, &need)) in batch.islands.iter().zip(needs).enumerate() {
                let (place, state) = ([outer, inner], &input.graph.islands[island]);
                // The whole step has tried to mend what is torn.
                let is_felt = need.is_felt(state)
                    && !(input.halvings > 0 && state.history.has_infeasible_joints);
                let order = is_felt
                    .then(|| self.order(input, (island, place), need, batch.bounced[inner]))
                    .flatten();
                self.orders.extend(Self::for_motion(input, (island, place), need, order));
            }
        }
        self.patterns.forget_unwanted();
        self.orders.sort_unstable_by(|a, b| {
            let rank = |order: &Order| (order.essential, order.priority);
            rank(b).cmp(&rank(a)).then(b.merit.total_cmp(&a.merit)).then(a.place.cmp(&b.place))
        });
        let refused = self.admit(input);
        self.grant_iterations(input);
        refused
    }

    /// The refinement that an island should get, unless none is worth enough for the cap to allow it.
    fn order(
        &mut self,
        input: &SolverInput,
        (slot, place): (Slot<Island>, [usize; 2]),
        need: Need,
        bounced: bool,
    ) -> Option<Order> {
        let (island, cap) = (&input.graph.islands[slot], input.cap());
        let priority = island.bodies.iter().map(|&body| input.graph.node(body).priority).max()?;
        let Worth { standing, coming, error, lasting_error, overlap, joint_sag } =
            need.worth(input, island);
        let weighted = |worth: f32| (worth * (1.0 + f32::from(priority))) as u32;
        let (loads, moving) = (standing + coming, (coming + lasting_error).min(cap as f32));
        let (worth, due) = (
            weighted(loads + error.max(lasting_error).max(overlap)) as f32,
            weighted(standing + moving).max(if need.is_crushed {
                input.settings.refinement_work / CRUSH_SHARE
            } else {
                0
            }),
        );

        // No optional price above this could be within its merit's share of the cap.
        let optional = cap.min((worth * cap as f32).sqrt() as u32);
        let mut limit = due.max(optional);
        // Joints that move are not worth much more than finer substeps, and the sag that those would leave.
        let (base, [least, most]) = (work::of_base_step(island), SUBSTEP_FACTORS);
        if let Some(sag) = joint_sag {
            let finer = (least * base).saturating_add(weighted(sag) / (least * least));
            limit = limit.min(finer.max(cap / 2).max(weighted(standing)));
        }
        let newton = self.newton(input, slot, &need, bounced, limit);
        // Propagation may fail, so it is tried only on a pile that Newton's method would take long over.
        let is_pile = island.joint_count() < island.contact_count();
        // Where it has failed, trying again would eat the credit that Newton's method waits for.
        let may_do =
            is_pile && (!island.history.propagation_failed || island.history.credit == MAX_CREDIT);
        let propagation = Some(work::of_propagation(island)).filter(|&price| {
            may_do && price <= weighted(loads) && newton.is_none_or(|newton| newton.price() > cap)
        });
        // A pile's springs may only be stiffened by far, or it would bob between the two. Joints gain from any.
        let factor = match joint_sag {
            Some(_) => Some((weighted(coming + error).min(cap / 2) / base).min(least))
                .filter(|&factor| factor > 1),
            None => {
                Some((weighted(lasting_error).max(weighted(overlap).min(cap / 2)) / base).min(most))
                    .filter(|&factor| factor >= least)
            }
        }
        .or(need.has_stale_loads.then_some(1));
        let (remedy, price) = match (newton, factor) {
            (Some(newton), _) => (Remedy::Newton(newton), newton.price()),
            (None, Some(factor)) => (Remedy::Substeps(factor), factor * base),
            (None, None) => (Remedy::Estimate, propagation?),
        };
        let price = propagation.unwrap_or(price);
        Some(Order {
            island: slot,
            place,
            need,
            propagation: propagation.is_some(),
            remedy,
            essential: price <= due || need.has_stale_loads,
            priority,
            price,
            due,
            merit: worth / (worth + price as f32),
        })
    }

    /// Makes an order essential, and fine enough, if the base step could not follow an island's motion or gave
    /// it energy. No later step would mend that.
    fn for_motion(
        input: &SolverInput,
        (slot, place): (Slot<Island>, [usize; 2]),
        need: Need,
        order: Option<Order>,
    ) -> Option<Order> {
        if need.resolution.suffices() {
            return order;
        }
        let base = work::of_base_step(&input.graph.islands[slot]);
        let finer = |factor: u32| (Remedy::Substeps(factor), factor * base);
        let (remedy, price) = match order.map(|order| (order.remedy, order.essential)) {
            Some((Remedy::Newton(newton), _)) => {
                let substeps = newton.substeps * need.resolution.factor_for_spin;
                let newton = NewtonOrder {
                    substeps,
                    iterations: newton.iterations + substeps - newton.substeps,
                    ..newton
                };
                (Remedy::Newton(newton), newton.price())
            }
            Some((Remedy::Substeps(factor), true)) => finer(factor.max(need.resolution.factor)),
            _ => finer(need.resolution.factor),
        };
        let (priority, merit, due) =
            order.map_or((0, 1.0, price), |it| (it.priority, it.merit, it.due.max(price)));
        let propagation = need.resolution.factor == 1
            && order.is_some_and(|order| order.propagation && order.essential);
        Some(Order {
            island: slot,
            place,
            need,
            propagation,
            remedy,
            essential: true,
            priority,
            price,
            due,
            merit,
        })
    }

    /// Newton's method for an island, if its price is within `limit`.
    fn newton(
        &mut self,
        input: &SolverInput,
        slot: Slot<Island>,
        need: &Need,
        bounced: bool,
        limit: u32,
    ) -> Option<NewtonOrder> {
        let island = &input.graph.islands[slot];
        // Contacts move in straight lines between bounces, so one solve does for the whole step. A
        // lone body is so cheap that it keeps the finer path of the substeps.
        let curved = island.has_joints() || bounced || island.bodies.len() == 1;
        let substeps = if curved { input.work.substeps } else { 1 };
        let moves = !need.is_still() || need.has_passengers;
        let moving = moves && island.contact_count() > 0 && island.bodies.len() > 1;
        let iterations = substeps + if moving { MOVING_ITERATIONS } else { USUAL_ITERATIONS };
        let rows = work::of_newton_rows(island);
        let factor =
            self.patterns.fit(input.graph, slot, (limit / iterations).checked_sub(rows)?)?;
        Some(NewtonOrder {
            substeps,
            iteration_work: rows + factor,
            iterations,
            deadline: u32::MAX,
        })
    }

    /// Drops the optional orders that do not fit. Returns the price of those that only the budget kept out.
    fn admit(&mut self, input: &SolverInput) -> u32 {
        let (mut spent, mut booked, mut refused) = (0u32, 0u32, 0u32);
        self.orders.retain(|order| {
            let others = spent.saturating_add(refused);
            let allowed = order.price <= order.room(input.cap(), others);
            let least = booked.saturating_add(order.least_work());
            let admitted = order.essential || (allowed && least <= input.budget());
            if admitted {
                (spent, booked) = (spent.saturating_add(order.price), least);
            } else if allowed {
                refused += order.price;
            }
            admitted
        });
        refused
    }

    /// Newton's method may need more iterations than it was priced at. An essential solve gets all if the
    /// island stands and has done so before, a few times its due if it has only just come to rest, and twice the cap
    /// besides its due if it moves. The neediest of the rest share what is spare. A budget has no say here, or it
    /// would change the solves that it has the time for.
    fn grant_iterations(&mut self, input: &SolverInput) {
        let cap = input.cap();
        let mut spent = self.orders.iter().fold(0u32, |sum, order| sum.saturating_add(order.price));
        for order in &mut self.orders {
            let spare = order.room(cap, spent - order.price).saturating_sub(order.price);
            let Remedy::Newton(newton) = &mut order.remedy else { continue };
            let island = &input.graph.islands[order.island];
            let has_stood = island.history.predicted_error > 0.0;
            let work = match order.essential {
                true if order.need.gives_way(island) => cap.saturating_mul(RESCUE),
                true if order.need.is_still() && has_stood => u32::MAX,
                true if order.need.is_still() => order.due.saturating_mul(EXCESS[0]),
                true => order.due.saturating_add(cap.saturating_mul(2)),
                false => newton.price() + spare,
            };
            let [least, most] = EXCESS.map(|factor| factor * newton.iterations);
            let granted = (work / newton.iteration_work).clamp(least, most);
            if !order.essential {
                spent = spent.saturating_add((granted - newton.iterations) * newton.iteration_work);
            }
            newton.iterations = granted;
        }
    }
}

impl Order {
    /// The work that a budget must have the time for. Optional solves can be cut short.
    pub fn least_work(&self) -> u32 {
        match self.remedy {
            Remedy::Newton(newton) if !self.essential && !self.propagation => {
                newton.substeps * newton.iteration_work
            }
            _ => self.price,
        }
    }

    /// Its solve by Newton's method, if a budget may cut that short.
    pub fn optional_solve(&mut self) -> Option<&mut NewtonOrder> {
        match &mut self.remedy {
            Remedy::Newton(newton) if !self.essential => Some(newton),
            _ => None,
        }
    }

    /// How much optional work this island may have, beside the work of `others`.
    fn room(&self, cap: u32, others: u32) -> u32 {
        let share = (cap as f32 * self.merit) as u32;
        share.min(share.saturating_add(cap / UNCONTESTED).min(cap).saturating_sub(others))
    }
}
