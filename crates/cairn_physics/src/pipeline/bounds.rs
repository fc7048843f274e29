//! Moves proxies with their bodies after a solve, lists the fast ones for continuous collision
//! detection (CCD), and refits their boxes. It writes the proxies and the broad phase's trees.
//!
//! A *proxy* is one convex solid or mesh of a collider. It keeps the box of the step that it has
//! just taken until CCD has checked that step. So the order is `follow_bodies`,
//! `enclose_fast_paths`, CCD, and `refit`.

use crate::body::Body;
use crate::collision::{BroadPhase, Prediction, Proxy};
use crate::parallel::Team;
use crate::pool::{Pool, Slot, SlotSet};
use crate::simd::{PREFETCH_DISTANCE, prefetch};
use crate::tuning::ITEMS_PER_THREAD;

/// The state of the stage that keeps the proxies' boxes up to date.
#[derive(Clone, Default)]
pub(crate) struct Bounds {
    /// The findings of all blocks, joined in order.
    found: Findings,
    /// The findings of each block of proxies, so that no order depends on threads.
    blocks: Vec<Findings>,
    /// Scratch space for the proxies whose boxes have grown. It is empty between calls.
    grown: Vec<Slot<Proxy>>,
}

/// The proxies that need more work after a solve.
#[derive(Clone, Default)]
struct Findings {
    /// The proxies that need new boxes for the next step.
    unfitted: Vec<Slot<Proxy>>,
    /// The proxies that went far or left their predicted path, which CCD must check.
    fast: Vec<Slot<Proxy>>,
}

impl Bounds {
    /// Moves the `awake` proxies to their bodies, and notes the fast ones. `is_interval` is true
    /// for one interval of a subdivided step, and false for a whole step.
    pub fn follow_bodies(
        &mut self,
        team: Team,
        proxies: &mut Pool<Proxy>,
        awake: &SlotSet<Proxy>,
        bodies: &Pool<Body>,
        prediction: Prediction,
        is_interval: bool,
    ) {
        let count = awake.chunk_count();
        self.blocks.resize_with(self.blocks.len().max(count), Findings::default);
        let blocks = awake.chunks().zip(awake.chunks_of(proxies.slots_mut())).zip(&mut self.blocks);
        let team = team.sized_for(awake.len() / ITEMS_PER_THREAD);
        team.for_each(blocks, |((members, proxies), found)| {
            for slot in members {
                let i = slot.offset_in_chunk();
                proxies.get(i + PREFETCH_DISTANCE).inspect(|next| prefetch(&bodies[next.body]));
                proxies.get(i + 2 * PREFETCH_DISTANCE).inspect(|&next| prefetch(next));
                let proxy = &mut proxies[i];
                proxy.record_predicted_step(&bodies[proxy.body], prediction);
                found.unfitted.extend(proxy.new_bounds(prediction).map(|_| slot));
                let is_fast = proxy.is_deflected
                    || proxy.is_fast(is_interval)
                    || proxy.may_have_run_over_smaller(prediction);
                found.fast.extend(is_fast.then_some(slot));
            }
        });
        self.found.fast.clear();
        for block in &mut self.blocks[..count] {
            self.found.unfitted.append(&mut block.unfitted);
            self.found.fast.append(&mut block.fast);
        }
    }

    /// The proxies that were fast in the last call of [`follow_bodies`](Self::follow_bodies).
    pub fn fast_proxies(&self) -> &[Slot<Proxy>] {
        &self.found.fast
    }

    /// Grows the box of each fast proxy around the path that it really took. Returns whether any
    /// box grew, so that there may be new pairs.
    pub fn enclose_fast_paths(
        &mut self,
        proxies: &mut Pool<Proxy>,
        broad_phase: &mut BroadPhase,
        prediction: Prediction,
    ) -> bool {
        // `swept` is false in the papers' scheme, which has no CCD.
        let fast = self.found.fast.iter().filter(|_| prediction.swept);
        self.grown.extend(fast.filter(|&&proxy| proxies[proxy].enclose_last_step(prediction)));
        broad_phase.update(&self.grown, proxies);
        let any_grew = !self.grown.is_empty();
        self.found.unfitted.append(&mut self.grown);
        any_grew
    }

    /// Gives the proxies their boxes for the next step.
    pub fn refit(
        &mut self,
        proxies: &mut Pool<Proxy>,
        broad_phase: &mut BroadPhase,
        prediction: Prediction,
    ) {
        let unfitted = &mut self.found.unfitted;
        unfitted.retain(|&proxy| proxies[proxy].fit_bounds(prediction));
        broad_phase.update(unfitted, proxies);
        unfitted.clear();
    }
}
