//! Sums the loads of constraints over the *intervals* of a subdivided step, which are the parts
//! that an island takes one by one, so that they are reported as those of the whole step.
//!
//! `publish` writes the joints' loads, the custom rows' impulses, and the manifolds' impulses and
//! speeds, and puts contacts that have opened back into the constraint graph. The `add_` methods
//! change the scene only by advancing the position errors of custom rows.

use glam::Vec4;
use rustc_hash::FxHashMap;

use crate::body::Body;
use crate::collision::{Manifold, Pair};
use crate::custom::CustomConstraint;
use crate::graph::Constraint;
use crate::joint::Joint;
use crate::math::{MinMax, Twist};
use crate::pool::Slot;
use crate::scene::Scene;

/// What each constraint of the subdivided islands has carried so far in the step.
#[derive(Clone, Default)]
pub(super) struct LoadSums {
    contacts: FxHashMap<Slot<Pair>, ContactSum>,
    /// Each joint's force and torque, as a mean over the whole step.
    joints: FxHashMap<Slot<Joint>, Twist>,
    /// The impulse of each row of each custom constraint.
    custom: FxHashMap<Slot<CustomConstraint>, Vec<f32>>,
}

/// The load of one contact so far in the step.
#[derive(Clone, Default)]
struct ContactSum {
    /// How many contacts took an impulse before this one first did.
    order: usize,
    /// The normal impulse, in N·s.
    impulse: f32,
    /// The manifold as it was in the interval with the largest impulse.
    hardest: Manifold,
}

impl LoadSums {
    /// Adds the loads of the awake constraints in an interval that lasted the share `length` of the step.
    pub fn add_interval(&mut self, scene: &mut Scene, length: f32) {
        let Scene { graph, pairs, joints, custom, .. } = scene;
        for link in graph.awake_islands().flat_map(|(_, island)| &island.links) {
            match link.constraint {
                Constraint::Contact(pair) => self.add_contact(&pairs.manifolds, pair, 1.0),
                Constraint::Joint(joint) => {
                    *self.joints.entry(joint).or_default() += joints[joint].load * length
                }
                Constraint::Custom(slot) => self.add_custom(slot, &mut custom.pool[slot], 1.0),
            }
        }
    }

    /// A joint's load so far, as a mean over the whole step.
    pub fn joint_load(&self, joint: Slot<Joint>) -> Twist {
        self.joints.get(&joint).copied().unwrap_or_default()
    }

    /// For a body that took the whole step and joins the intervals at the share `time` of the step:
    /// adds that share of its constraints' loads.
    pub fn add_step_until(&mut self, scene: &mut Scene, body: Slot<Body>, time: f32) {
        for &joint in scene.joints.of(body) {
            self.joints.entry(joint).or_insert(scene.joints[joint].load * time);
        }
        for slot in scene.custom.of(body) {
            if !self.custom.contains_key(&slot) {
                self.add_custom(slot, &mut scene.custom.pool[slot], time);
            }
        }
        for slot in scene.pairs_of(body).flat_map(|pair| scene.pairs.manifold_slots(pair)) {
            if !self.contacts.contains_key(&slot) {
                self.add_contact(&scene.pairs.manifolds, slot, time);
            }
        }
    }

    /// Adds `share` times the normal impulse of the manifold in `slot`.
    fn add_contact(&mut self, manifolds: &[Manifold], slot: Slot<Pair>, share: f32) {
        let manifold = &manifolds[slot.index()];
        let impulse = manifold.state.impulse();
        if impulse > 0.0 {
            let order = self.contacts.len();
            let sum =
                self.contacts.entry(slot).or_insert(ContactSum { order, ..Default::default() });
            sum.impulse += share * impulse;
            if impulse > sum.hardest.state.impulse() {
                sum.hardest.clone_from(manifold);
            }
        }
    }

    /// Adds `share` times the impulses of a custom constraint. Each row's error advances by the
    /// same share of its `drift`, which is the change that the last solve found for it.
    fn add_custom(
        &mut self,
        slot: Slot<CustomConstraint>,
        custom: &mut CustomConstraint,
        share: f32,
    ) {
        let sums = self.custom.entry(slot).or_insert_with(|| vec![0.0; custom.rows.len()]);
        sums.iter_mut().zip(&custom.rows).for_each(|(sum, row)| *sum += share * row.impulse);
        custom.advance_errors(share);
    }

    /// Writes each sum to its constraint, and forgets it. A contact that has opened since gets its
    /// points back, so that its impulse can be reported.
    pub fn publish(&mut self, scene: &mut Scene) {
        self.joints.drain().for_each(|(joint, load)| scene.joints[joint].load = load);
        for (slot, sums) in self.custom.drain() {
            let rows = &mut scene.custom.pool[slot].rows;
            rows.iter_mut().zip(sums).for_each(|(row, sum)| (row.impulse, row.drift) = (sum, 0.0));
        }
        let mut contacts: Vec<_> = self.contacts.drain().collect();
        // Sorted by proxies, since the order of the pairs' slots would depend on all other islands.
        contacts.sort_unstable_by_key(|(slot, sum)| {
            (scene.pairs.pool[*slot].proxies.map(Slot::index), sum.order)
        });
        for (slot, ContactSum { impulse, hardest, .. }) in contacts {
            let pair = &mut scene.pairs.pool[slot];
            let manifold = &mut scene.pairs.manifolds[slot.index()];
            // A pair has no kernel, or solver routine, if its manifold has no points.
            let has_opened = pair.kernel.is_none();
            if has_opened {
                *manifold = hardest.unloaded();
                pair.choose_kernel(manifold.point_count());
                pair.slack = Pair::STALE;
            } else {
                manifold.speeds = manifold.speeds.at_most(Vec4::splat(hardest.speeds.least()));
            }
            // The manifold keeps the normal impulse of the whole step in the spare `w` of
            // `resistance`.
            manifold.state.resistance.w = impulse;
            if has_opened {
                scene.relink(slot);
            }
        }
    }
}
