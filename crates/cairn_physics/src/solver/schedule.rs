//! Who gets which refinement. The plan is made from counted work alone.
//!
//! There is one measure: what refinement is worth to an island, over its price. From one up the work is
//! *essential*, and is done whatever the budget and whatever other islands need. Below one it is
//! *optional*: islands take turns by that measure, each while the step's work stays under the same share of
//! the cap.

use super::batch::Batch;
use super::global::{MAX_ITERATIONS, Patterns};
use super::model::Scene;
use super::need::{Need, Worth};
use super::work;
use crate::graph::Island;
use crate::pool::Slot;

/// The factorisations at which a step by Newton's method is priced, besides one for each substep.
const USUAL_ITERATIONS: u32 = 3;

/// The refinement of one island.
#[derive(Clone, Copy, Debug)]
pub(super) struct Order {
    pub island: Slot<Island>,
    /// Its batch, and its index in that.
    pub place: [usize; 2],
    pub need: Need,
    /// Whether to try shock propagation first.
    pub propagation: bool,
    pub newton: Option<NewtonOrder>,
    pub essential: bool,
    priority: u8,
    /// The expected work.
    pub price: u32,
    /// Its worth over that.
    merit: f32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct NewtonOrder {
    pub substeps: u32,
    /// The work of one iteration, and the most iterations in the step.
    pub iteration_work: u32,
    pub iterations: u32,
}

#[derive(Default)]
pub(super) struct Schedule {
    pub orders: Vec<Order>,
    pub patterns: Patterns,
}

impl Schedule {
    /// Returns the work that the step's budget refused.
    pub fn plan(&mut self, scene: &Scene, batches: &[Batch], needs: &[Vec<Need>]) -> u32 {
        self.orders.clear();
        if scene.settings.refinement_work > 0 && scene.settings.paper.is_none() {
            for (outer, (batch, needs)) in batches.iter().zip(needs).enumerate() {
                for (inner, (&island, &need)) in batch.islands.iter().zip(needs).enumerate() {
                    if need.is_felt(&scene.graph.islands[island].history) {
                        let order =
                            self.price(scene, (island, [outer, inner]), need, batch.bounced);
                        self.orders.extend(order);
                    }
                }
            }
        }
        self.patterns.forget_unwanted();
        self.orders.sort_unstable_by(|a, b| {
            let rank = |order: &Order| (order.essential, order.priority);
            rank(b).cmp(&rank(a)).then(b.merit.total_cmp(&a.merit)).then(a.place.cmp(&b.place))
        });
        self.admit(scene)
    }

    /// The refinement that an island should get, unless there is none that the cap could allow.
    fn price(
        &mut self,
        scene: &Scene,
        (slot, place): (Slot<Island>, [usize; 2]),
        need: Need,
        bounced: bool,
    ) -> Option<Order> {
        let island = &scene.graph.islands[slot];
        let priority = island.bodies.iter().map(|&body| scene.graph.node(body).priority).max()?;
        let (Worth { loads, error, lasting_error }, weight) =
            (need.worth(scene, island), 1.0 + f32::from(priority));
        let (worth, due) = ((loads + error) * weight, (loads + lasting_error) * weight);
        let cap = scene.settings.refinement_work;
        // An optional price must be within worth/price of the cap.
        let limit = due.max((worth * cap as f32).sqrt().min(cap as f32)) as u32;

        // Contacts move in straight lines between bounces, so one solve does for the whole step. A
        // lone body is so cheap that it keeps the finer path of the substeps.
        let curved = island.has_joints() || bounced || island.bodies.len() == 1;
        let substeps = if curved { scene.work.substeps } else { 1 };
        let (iterations, rows) = (substeps + USUAL_ITERATIONS, work::of_newton_rows(island));
        let newton = (limit / iterations).checked_sub(rows).and_then(|limit| {
            let factor = self.patterns.fit(scene.graph, slot, limit)?;
            Some(NewtonOrder { substeps, iteration_work: rows + factor, iterations })
        });
        let by_newton = newton.map(|newton| newton.iteration_work * iterations);
        // Propagation may fail, so it is tried only where Newton's method would take much of a step.
        let fits =
            !island.has_joints() || 2 * island.constraint_counts[0] < island.links.len() as u32;
        let dense = by_newton.is_none_or(|price| price > cap);
        let by_propagation = Some(work::of_propagation(island))
            .filter(|&price| fits && dense && price as f32 <= loads * weight);
        let price = by_propagation.or(by_newton)?;
        Some(Order {
            island: slot,
            place,
            need,
            propagation: by_propagation.is_some(),
            newton: newton.filter(|_| by_propagation.is_none() || by_newton <= Some(due as u32)),
            essential: price as f32 <= due,
            priority,
            price,
            merit: worth / (worth + price as f32),
        })
    }

    /// Drops the optional orders that do not fit, and gives out spare iterations.
    fn admit(&mut self, scene: &Scene) -> u32 {
        let (cap, granted) = (scene.settings.refinement_work, scene.work.refinement);
        let (mut spent, mut refused) = (0u32, 0u32);
        self.orders.retain(|order| {
            let total = spent.saturating_add(order.price);
            let allowed =
                order.essential || total.saturating_add(refused) as f32 <= cap as f32 * order.merit;
            let admitted = order.essential || (allowed && total <= granted);
            if admitted {
                spent = total;
            } else if allowed {
                refused += order.price;
            }
            admitted
        });

        for order in &mut self.orders {
            let Some(newton) = &mut order.newton else { continue };
            let mut extra = newton.substeps * MAX_ITERATIONS - newton.iterations;
            if !order.essential {
                let spare = granted.min((cap as f32 * order.merit) as u32).saturating_sub(spent);
                extra = extra.min(spare / newton.iteration_work);
                spent += extra * newton.iteration_work;
            }
            newton.iterations += extra;
        }
        refused
    }
}
