//! The loads of the parts of a step, summed so that they are reported as those of the whole.

use rustc_hash::FxHashMap;

use crate::World;
use crate::body::Body;
use crate::collision::{Manifold, Pair};
use crate::graph::{Constraint, Link};
use crate::joint::Joint;
use crate::math::{MinMax, Twist};
use crate::pool::Slot;

#[derive(Clone, Default)]
pub(super) struct Tally {
    contacts: FxHashMap<Slot<Pair>, Contact>,
    /// Each joint's mean load.
    joints: FxHashMap<Slot<Joint>, Twist>,
}

#[derive(Clone, Default)]
struct Contact {
    /// How many came before it.
    rank: usize,
    impulse: f32,
    /// Its manifold in the part in which it took the most.
    hardest: Manifold,
}

impl Tally {
    /// Counts what these links bore in a part of this length. A joint has a force, and a contact an impulse.
    pub fn add(&mut self, world: &World, links: &[Link], length: f32) {
        for link in links {
            match link.constraint {
                Constraint::Contact(pair) => self.add_contact(world, pair, 1.0),
                Constraint::Joint(joint) => {
                    *self.joints.entry(joint).or_default() += world.joints[joint].load * length
                }
            }
        }
    }

    /// What a joint has borne so far, as a mean over the whole step.
    pub fn load_of(&self, joint: Slot<Joint>) -> Twist {
        self.joints.get(&joint).copied().unwrap_or_default()
    }

    /// For a body that joins in at `time`: counts that share of the whole step that it had taken.
    pub fn admit(&mut self, world: &World, body: Slot<Body>, time: f32) {
        for &joint in &world.bodies[body].joints {
            self.joints.entry(joint).or_insert(world.joints[joint].load * time);
        }
        for pair in world.pairs_of(body).flat_map(|pair| world.pairs.manifold_slots(pair)) {
            if !self.contacts.contains_key(&pair) {
                self.add_contact(world, pair, time);
            }
        }
    }

    fn add_contact(&mut self, world: &World, pair: Slot<Pair>, share: f32) {
        let manifold = &world.pairs.manifolds[pair.index()];
        let impulse = manifold.state.impulse();
        if impulse > 0.0 {
            let rank = self.contacts.len();
            let sum = self.contacts.entry(pair).or_insert(Contact { rank, ..Contact::default() });
            sum.impulse += share * impulse;
            if impulse > sum.hardest.state.impulse() {
                sum.hardest.clone_from(manifold);
            }
        }
    }

    /// Gives every link its sum. A contact that has opened since gets its points back, to report it by.
    pub fn publish(&mut self, world: &mut World) {
        self.joints.drain().for_each(|(joint, load)| world.joints[joint].load = load);
        let mut contacts: Vec<_> = self.contacts.drain().collect();
        // Not by slot, which depends on all other islands.
        contacts.sort_unstable_by_key(|(pair, contact)| {
            (world.pairs.pool[*pair].proxies.map(Slot::index), contact.rank)
        });
        for (slot, Contact { impulse, hardest, .. }) in contacts {
            let (pair, manifold) =
                (&mut world.pairs.pool[slot], &mut world.pairs.manifolds[slot.index()]);
            let has_opened = pair.kernel.is_none();
            if has_opened {
                *manifold = hardest.unloaded();
                pair.choose_kernel(manifold.point_count());
                pair.slack = Pair::STALE;
            } else {
                manifold.speeds =
                    manifold.speeds.at_most(glam::Vec4::splat(hardest.speeds.least()));
            }
            manifold.state.resistance.w = impulse;
            if has_opened {
                world.relink(slot);
            }
        }
    }
}
