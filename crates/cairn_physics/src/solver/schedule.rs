//! Decides which islands are refined, by which method, and with how much work. The plan is made
//! after the base step, from counted work alone, and reads no clock. Only the [`Schedule`] is
//! written: its requests, which the refiner carries out, and its cache of sparsity patterns.
//!
//! The *base step* is the fixed count of projected Gauss-Seidel (PGS) iterations that every awake
//! island takes. *Refinement* takes that step again by a costlier method, to remove error or to
//! find the island's *loads*: the forces that its constraints carry, which later base steps reuse.
//! *Work* is counted computation, in contact points taken through a substep of PGS. The *cap* is
//! the most work that the settings allow for refinement in a step. The *budget* is the optional
//! work that this step has the time for. An island's *credit* is the refinement that it has saved
//! up by resting, in base steps.
//!
//! The *benefit* of refinement is the work that its effects justify. Work that is justified by the
//! loads, or by *lasting* error, which further base steps would not remove, is *essential*: it is
//! done whatever the budget and whatever other islands need. The rest is *optional*. Islands get
//! optional work in order of priority, and then of benefit over cost. The lower that ratio, the
//! smaller the share of the cap that the island and those before it may spend.
//!
//! An island's *error* is its deepest overlap or widest joint gap. *Soft* joints and contacts are
//! those that PGS solves, as springs. A *pile* is an island held mostly by contacts. A
//! *failing mechanism* is a moving, jointed island whose error is large enough to let something
//! pass through. CCD may *subdivide* a step into intervals, and an island is *crushed* if an
//! interval presses its bodies deeper into each other.

use super::assessment::{Assessment, Benefit};
use super::batch::Batch;
use super::global::PatternCache;
use super::model::SolverInput;
use super::work;
use crate::graph::Island;
use crate::pool::Slot;
use crate::tuning::MAX_CREDIT;

/// The factorisations expected of a step by Newton's method, besides one for each substep.
const USUAL_ITERATIONS: u32 = 3;

/// The factorisations expected besides one for each substep, where contacts move and so open and
/// close.
const MOVING_ITERATIONS: u32 = 12;

/// Newton's method is granted at least this many times the factorisations that are expected.
const MIN_ITERATION_FACTOR: u32 = 3;

/// Newton's method is granted at most this many times the factorisations that are expected.
const MAX_ITERATION_FACTOR: u32 = 20;

/// The greatest factor on the substeps of joints that sag.
const MAX_JOINT_SUBSTEP_FACTOR: u32 = 4;

/// The least factor on the substeps of a pile that sinks.
const MIN_PILE_SUBSTEP_FACTOR: u32 = 4;

/// The greatest factor on the substeps of a pile that sinks.
const MAX_PILE_SUBSTEP_FACTOR: u32 = 8;

/// The work that Newton's method may spend on a failing mechanism, in multiples of the cap.
const RESCUE_CAP_FACTOR: u32 = 8;

/// A crushed island, in an interval of a subdivided step, is guaranteed the whole step's cap
/// divided by this.
const CRUSHED_CAP_DIVISOR: u32 = 16;

/// Until the cap divided by this is spent, islands do not compete, and each gets the work that it
/// would get alone.
const UNCONTESTED_CAP_DIVISOR: u32 = 8;

/// The work that an essential solve by Newton's method may spend on a moving island beyond its
/// guaranteed work, in multiples of the cap.
const MOVING_CAP_FACTOR: u32 = 2;

/// A pile that has just been spawned at rest tries propagation if Newton's method would cost over the
/// cap divided by this. A level spawns all its piles in one step.
const NEW_PILE_CAP_DIVISOR: u32 = 16;

/// The refinement that is planned for one island.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub island: Slot<Island>,
    /// The index of the island's batch, which is a group of islands that take the base step
    /// together, and the island's index in that batch.
    pub batch_and_index: [usize; 2],
    /// What the base step showed of the island.
    pub assessment: Assessment,
    /// Whether to try shock propagation first, which solves a pile one body at a time from the
    /// ground up.
    pub tries_propagation: bool,
    /// What to do unless propagation solves the island.
    pub strategy: Strategy,
    /// Whether the work is done whatever the budget.
    pub essential: bool,
    /// The highest refinement priority among the island's bodies.
    priority: u8,
    /// The expected work.
    pub cost: u32,
    /// The work of the finer substeps that the island takes if Newton's method is cut short.
    fallback_work: u32,
    /// The work that the island may have whatever other islands need.
    guaranteed_work: u32,
    /// The request's *merit*, by which it is ranked, from zero to one: benefit/(benefit + cost).
    merit: f32,
}

/// A way to refine an island. The best comes first.
#[derive(Clone, Copy, Debug)]
pub(super) enum Strategy {
    /// Newton's method.
    Newton(NewtonPlan),
    /// The base step with this many times the substeps, for a moving net of joints, a fast
    /// mechanism, or a dense pile that sinks into itself. A factor of one takes the step again
    /// without its stale loads, or without the energy that it gained.
    Substeps(u32),
    /// The base step on the loads that propagation estimated.
    EstimatedLoads,
}

/// The substeps and iterations of a step by Newton's method.
#[derive(Clone, Copy, Debug)]
pub(super) struct NewtonPlan {
    /// The substeps, each of which is one solve.
    pub substeps: u32,
    /// The work of one iteration.
    pub iteration_work: u32,
    /// The iterations in the step, each of which is one factorisation. This is the expected count
    /// until [`Schedule::grant_iterations`] replaces it by the most that are allowed.
    pub iterations: u32,
    /// The most iterations that the budget has the time for. It is `u32::MAX`, for no limit, until
    /// the refiner sets it.
    pub budget_limit: u32,
}

impl NewtonPlan {
    fn cost(&self) -> u32 {
        self.iteration_work * self.iterations
    }
}

/// The plan for one step.
#[derive(Default)]
pub(super) struct Schedule {
    /// The requests that were admitted: those that were essential as asked first, then by priority, then by
    /// merit.
    pub requests: Vec<Request>,
    /// The sparsity patterns of the candidates for Newton's method.
    pub patterns: PatternCache,
}

impl Schedule {
    /// Plans the refinement of these batches, given what the base step showed of each of their
    /// islands. Returns the work that the step's budget refused.
    pub fn plan(
        &mut self,
        input: &SolverInput,
        batches: &[Batch],
        assessments: &[Vec<Assessment>],
    ) -> u32 {
        self.requests.clear();
        // Paper mode steps as Anitescu and Tasora published it, which is without refinement.
        let refines = input.settings.refinement_work > 0 && !input.settings.is_paper_mode();
        for (batch_index, (batch, assessments)) in
            batches.iter().zip(assessments).enumerate().filter(|_| refines)
        {
            for (index, (&island, &assessment)) in batch.islands.iter().zip(assessments).enumerate()
            {
                let (batch_and_index, state) = ([batch_index, index], &input.graph.islands[island]);
                // In an interval of a subdivided step (`halvings > 0`), joints that cannot be closed
                // are not refined: the undivided step has already tried.
                let needs_refinement = assessment.needs_refinement(state)
                    && !(input.halvings > 0 && state.history.has_infeasible_joints);
                let request = needs_refinement
                    .then(|| {
                        self.request_for_loads(
                            input,
                            (island, batch_and_index),
                            assessment,
                            batch.bounced[index],
                        )
                    })
                    .flatten();
                self.requests.extend(Self::request_for_motion(
                    input,
                    (island, batch_and_index),
                    assessment,
                    request,
                ));
            }
        }
        self.patterns.evict_unused();
        self.requests.sort_unstable_by(|a, b| {
            let rank = |request: &Request| (request.essential, request.priority);
            rank(b)
                .cmp(&rank(a))
                .then(b.merit.total_cmp(&a.merit))
                .then(a.batch_and_index.cmp(&b.batch_and_index))
        });
        let refused = self.admit(input);
        self.grant_iterations(input);
        refused
    }

    /// The refinement that would find an island's loads or remove its error, unless no method has
    /// enough benefit for the cap to allow it. `bounced` says whether anything in the island
    /// bounced in the base step.
    fn request_for_loads(
        &mut self,
        input: &SolverInput,
        (slot, batch_and_index): (Slot<Island>, [usize; 2]),
        assessment: Assessment,
        bounced: bool,
    ) -> Option<Request> {
        let (island, cap) = (&input.graph.islands[slot], input.refinement_cap());
        let priority = island.bodies.iter().map(|&body| input.graph.node(body).priority).max()?;
        let Benefit { resting_loads, moving_loads, error, lasting_error, overlap, joint_sag } =
            assessment.benefit(input, island);
        let weighted = |benefit: f32| (benefit * (1.0 + f32::from(priority))) as u32;
        let (loads, moving_benefit) =
            (resting_loads + moving_loads, (moving_loads + lasting_error).min(cap as f32));
        let (benefit, guaranteed_work) = (
            weighted(loads + error.max(lasting_error).max(overlap)) as f32,
            weighted(resting_loads + moving_benefit).max(if assessment.is_crushed {
                input.settings.refinement_work / CRUSHED_CAP_DIVISOR
            } else {
                0
            }),
        );

        // Optional work needs cost ≤ cap·benefit/(benefit + cost), and so cost² ≤ cap·benefit.
        let max_optional_cost = cap.min((benefit * cap as f32).sqrt() as u32);
        let mut limit = guaranteed_work.max(max_optional_cost);
        // For soft joints, Newton's method is worth the cost of the finest substeps, plus the
        // benefit of removing the sag that those would leave. Sag falls as the factor squared.
        let base_work = work::of_base_step(island);
        if let Some(sag) = joint_sag {
            let substeps_worth = (MAX_JOINT_SUBSTEP_FACTOR * base_work).saturating_add(
                weighted(sag) / (MAX_JOINT_SUBSTEP_FACTOR * MAX_JOINT_SUBSTEP_FACTOR),
            );
            limit = limit.min(substeps_worth.max(cap / 2).max(weighted(resting_loads)));
        }
        let newton = self.plan_newton(input, slot, &assessment, bounced, limit);
        // Propagation may fail and corrects no overlap, so it is tried only on a pile that Newton's
        // method would take long over.
        let is_new = island.history.substep == 0.0 && assessment.is_still() && !island.has_joints();
        let long = if is_new { cap / NEW_PILE_CAP_DIVISOR } else { cap };
        let is_pile = island.joint_count() < island.contact_count();
        // Where propagation has failed, trying again would use up the credit that Newton's method
        // waits for.
        let may_propagate =
            is_pile && (!island.history.propagation_failed || island.history.credit == MAX_CREDIT);
        let propagation = Some(work::of_propagation(island)).filter(|&cost| {
            may_propagate
                && cost <= weighted(loads)
                && newton.is_none_or(|newton| newton.cost() > long)
        });
        // A pile's soft contacts are stiffened by a large factor or not at all, or the pile would
        // bob between the two stiffnesses. Joints gain from any factor. If the base step could not
        // keep the loads that Newton's method left, they are stale, and the step is taken again
        // even with a factor of one.
        let factor = match joint_sag {
            Some(_) => Some(
                (weighted(moving_loads + error).min(cap / 2) / base_work)
                    .min(MAX_JOINT_SUBSTEP_FACTOR),
            )
            .filter(|&factor| factor > 1),
            None => Some(
                (weighted(lasting_error).max(weighted(overlap).min(cap / 2)) / base_work)
                    .min(MAX_PILE_SUBSTEP_FACTOR),
            )
            .filter(|&factor| factor >= MIN_PILE_SUBSTEP_FACTOR),
        }
        .or(assessment.has_stale_loads.then_some(1));
        let (strategy, cost) = match (newton, factor) {
            (Some(newton), _) => (Strategy::Newton(newton), newton.cost()),
            (None, Some(factor)) => (Strategy::Substeps(factor), factor * base_work),
            (None, None) => (Strategy::EstimatedLoads, propagation?),
        };
        let cost = propagation.unwrap_or(cost);
        Some(Request {
            island: slot,
            batch_and_index,
            assessment,
            tries_propagation: propagation.is_some(),
            strategy,
            essential: cost <= guaranteed_work || assessment.has_stale_loads,
            priority,
            cost,
            fallback_work: 0,
            guaranteed_work,
            merit: benefit / (benefit + cost as f32),
        })
    }

    /// If the base step could not follow an island's motion or added energy, returns a request with
    /// the substeps that the motion demands, even where there was no `request`. No later step would
    /// mend either fault, so Newton's method stays optional only where finer substeps of PGS can
    /// take its place. Otherwise returns `request` as it is.
    fn request_for_motion(
        input: &SolverInput,
        (slot, batch_and_index): (Slot<Island>, [usize; 2]),
        assessment: Assessment,
        request: Option<Request>,
    ) -> Option<Request> {
        if assessment.demand.is_met_by_base_step() {
            return request;
        }
        let request = request.unwrap_or(Request {
            island: slot,
            batch_and_index,
            assessment,
            tries_propagation: false,
            strategy: Strategy::Substeps(1),
            essential: true,
            priority: 0,
            cost: 0,
            fallback_work: 0,
            guaranteed_work: 0,
            merit: 1.0,
        });
        let tries_propagation =
            assessment.demand.factor == 1 && request.tries_propagation && request.essential;
        let request = Request { tries_propagation, ..request };
        let Strategy::Newton(newton) = request.strategy else {
            return Some(request.with_demanded_substeps(input));
        };
        let substeps = newton.substeps * assessment.demand.factor_for_spin;
        let iterations = newton.iterations + substeps - newton.substeps;
        let newton = NewtonPlan { substeps, iterations, ..newton };
        Some(Request {
            strategy: Strategy::Newton(newton),
            essential: request.essential || !assessment.suits_finer_steps(input.work.substeps),
            cost: newton.cost(),
            fallback_work: request.with_demanded_substeps(input).cost,
            guaranteed_work: request.guaranteed_work.max(newton.cost()),
            ..request
        })
    }

    /// Plans Newton's method for an island, if its cost is within `limit`.
    fn plan_newton(
        &mut self,
        input: &SolverInput,
        slot: Slot<Island>,
        assessment: &Assessment,
        bounced: bool,
        limit: u32,
    ) -> Option<NewtonPlan> {
        let island = &input.graph.islands[slot];
        // Bodies without joints move in straight lines between bounces, so one solve does for the
        // whole step. A lone body is so cheap that it keeps the finer path of the substeps.
        let curved = island.has_joints() || bounced || island.bodies.len() == 1;
        let substeps = if curved { input.work.substeps } else { 1 };
        let moves = !assessment.is_still() || assessment.has_negligible_motion;
        let contacts_move = moves && island.contact_count() > 0 && island.bodies.len() > 1;
        let iterations =
            substeps + if contacts_move { MOVING_ITERATIONS } else { USUAL_ITERATIONS };
        let row_work = work::of_newton_rows(island, input.joints);
        let factorisation_work = self.patterns.analyse(
            input.graph,
            slot,
            (limit / iterations).checked_sub(row_work)?,
        )?;
        Some(NewtonPlan {
            substeps,
            iteration_work: row_work + factorisation_work,
            iterations,
            budget_limit: u32::MAX,
        })
    }

    /// Drops the optional requests that do not fit, but for the substeps that their motion demands.
    /// Returns the cost of the requests that only the budget kept out.
    fn admit(&mut self, input: &SolverInput) -> u32 {
        // `spent` is expected work, which counts against the cap. `booked` is the least work, which
        // counts against the budget.
        let (mut spent, mut booked, mut refused) = (0u32, 0u32, 0u32);
        self.requests.retain_mut(|request| {
            let others = spent.saturating_add(refused);
            let allowed =
                request.cost <= request.optional_allowance(input.refinement_cap(), others);
            let fits = booked.saturating_add(request.min_work()) <= input.optional_budget();
            if !(request.essential || (allowed && fits)) {
                refused += if allowed { request.cost } else { 0 };
                if request.assessment.demand.is_met_by_base_step() {
                    return false;
                }
                *request = request.with_demanded_substeps(input);
            }
            spent = spent.saturating_add(request.cost);
            booked = booked.saturating_add(request.min_work());
            true
        });
        refused
    }

    /// Sets the most iterations of each solve by Newton's method, which may need more than were
    /// expected. A solve gets the iterations that the work below pays for, between
    /// [`MIN_ITERATION_FACTOR`] and [`MAX_ITERATION_FACTOR`] times those expected.
    ///
    /// | Solve | Work |
    /// |---|---|
    /// | Essential, of a failing mechanism | [`RESCUE_CAP_FACTOR`] times the cap |
    /// | Essential, of a still island that has carried loads before | Any |
    /// | Essential, of an island that has just come to rest | [`MIN_ITERATION_FACTOR`] times its guaranteed work |
    /// | Essential, of an island that moves | Its guaranteed work and [`MOVING_CAP_FACTOR`] times the cap |
    /// | Optional | Its cost and what is spare, in order of merit |
    ///
    /// The budget is not read here, so that a solve which fits in the budget gives the same result
    /// as it would without a budget.
    fn grant_iterations(&mut self, input: &SolverInput) {
        let cap = input.refinement_cap();
        let mut spent =
            self.requests.iter().fold(0u32, |sum, request| sum.saturating_add(request.cost));
        for request in &mut self.requests {
            let spare =
                request.optional_allowance(cap, spent - request.cost).saturating_sub(request.cost);
            let Strategy::Newton(newton) = &mut request.strategy else { continue };
            let island = &input.graph.islands[request.island];
            // `predicted_error` is zero until refinement has found loads for the island.
            let has_carried_loads = island.history.predicted_error > 0.0;
            let work = match request.essential {
                true if request.assessment.is_failing_mechanism(island) => {
                    cap.saturating_mul(RESCUE_CAP_FACTOR)
                }
                true if request.assessment.is_still() && has_carried_loads => u32::MAX,
                true if request.assessment.is_still() => {
                    request.guaranteed_work.saturating_mul(MIN_ITERATION_FACTOR)
                }
                true => {
                    request.guaranteed_work.saturating_add(cap.saturating_mul(MOVING_CAP_FACTOR))
                }
                false => newton.cost() + spare,
            };
            let [least, most] = [MIN_ITERATION_FACTOR, MAX_ITERATION_FACTOR]
                .map(|factor| factor * newton.iterations);
            let granted = (work / newton.iteration_work).clamp(least, most);
            if !request.essential {
                spent = spent.saturating_add((granted - newton.iterations) * newton.iteration_work);
            }
            newton.iterations = granted;
        }
    }
}

impl Request {
    /// The essential request for the base step with the substeps that the island's motion demands,
    /// or with more if those were essential already.
    fn with_demanded_substeps(self, input: &SolverInput) -> Self {
        let factor = match self.strategy {
            Strategy::Substeps(factor) if self.essential => factor,
            _ => 1,
        };
        let factor = factor.max(self.assessment.demand.factor);
        let cost = factor * work::of_base_step(&input.graph.islands[self.island]);
        Self { strategy: Strategy::Substeps(factor), essential: true, cost, ..self }
    }

    /// The work that a budget must have the time for. Optional solves can be cut short.
    pub fn min_work(&self) -> u32 {
        match self.strategy {
            Strategy::Newton(newton) if !self.essential && !self.tries_propagation => {
                (newton.substeps * newton.iteration_work).saturating_add(self.fallback_work)
            }
            _ => self.cost,
        }
    }

    /// The plan for Newton's method, if a budget may cut that solve short.
    pub fn optional_solve(&mut self) -> Option<&mut NewtonPlan> {
        match &mut self.strategy {
            Strategy::Newton(newton) if !self.essential => Some(newton),
            _ => None,
        }
    }

    /// How much optional work this island may have, when other islands take `others` work. Its
    /// merit gives it a share of the cap, which shrinks once the others take more than the
    /// uncontested part.
    fn optional_allowance(&self, cap: u32, others: u32) -> u32 {
        let share = (cap as f32 * self.merit) as u32;
        share.min(
            share.saturating_add(cap / UNCONTESTED_CAP_DIVISOR).min(cap).saturating_sub(others),
        )
    }
}
