//! Restores and compares worlds, for rollback, and rewrites their user data, as when a restored
//! game has new entities. A snapshot is just a clone of a world.

use xxhash_rust::xxh3::Xxh3Default;

use super::World;
use crate::{Settings, WorldPoint};

impl World {
    /// Becomes `snapshot`, with its origin, gravity, substeps and time to sleep. The other settings, the
    /// threads and the solver's working memory stay.
    pub fn restore(&mut self, snapshot: &Self) {
        let live = std::mem::replace(self, snapshot.clone());
        let Settings { gravity, substeps, time_to_sleep, .. } = snapshot.config.settings;
        self.config.settings =
            Settings { gravity, substeps, time_to_sleep, ..live.config.settings };
        self.config.executor = live.config.executor;
        self.scene.graph.supersede(&live.scene.graph);
        (self.narrow_phase, self.solver, self.bounds) =
            (live.narrow_phase, live.solver, live.bounds);
    }

    /// A digest of every body's pose, velocity and sleep, and of every constraint's
    /// forces.
    ///
    /// It leaves user data out, and is the same on every platform that gives the same results. A
    /// later release may give another digest.
    pub fn state_hash(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        // Adding zero turns −0 into +0.
        let mut add = |values: &[f32]| {
            values.iter().for_each(|value| hasher.update(&(value + 0.0).to_le_bytes()))
        };
        for (slot, body) in self.scene.bodies.iter() {
            // The `f64` position is hashed as its nearest `f32` and the remainder.
            let rounded = body.pose.position - WorldPoint::ZERO;
            let remainder = body.pose.position - (WorldPoint::ZERO + rounded);
            [rounded, remainder, body.velocity.linear, body.velocity.angular]
                .iter()
                .for_each(|vector| add(vector.as_ref()));
            add(body.pose.rotation.as_ref());
            add(&[body.sleep_timer.time, f32::from(self.scene.graph.is_awake(slot))]);
        }
        // Only a pair with contact points has a kernel.
        for (slot, _) in self.scene.pairs.pool.iter().filter(|(_, pair)| pair.kernel.is_some()) {
            add(self.scene.pairs.manifolds[slot.index()].state.forces.as_ref());
        }
        for (_, joint) in self.scene.joints.pool.iter() {
            add(joint.pivot.unwrap_or_default().force.as_ref());
            joint.rows.iter().for_each(|row| add(&[row.force]));
        }
        for (_, custom) in self.scene.custom.pool.iter() {
            custom.rows.iter().for_each(|row| add(&[row.force]));
        }
        hasher.digest()
    }

    /// Replaces the user data of every body, collider and joint, and wakes nothing.
    pub fn map_user_data(&mut self, mut map: impl FnMut(u64) -> u64) {
        let bodies = self.scene.bodies.slots_mut().iter_mut().map(|body| &mut body.desc.user_data);
        let colliders = self
            .scene
            .colliders
            .slots_mut()
            .iter_mut()
            .map(|collider| &mut collider.desc.user_data);
        let joints =
            self.scene.joints.pool.slots_mut().iter_mut().map(|joint| &mut joint.desc.user_data);
        let sides = self.scene.pairs.touches.sides_mut().chain(
            self.impacts
                .finished
                .iter_mut()
                .chain(&mut self.impacts.unfinished)
                .flat_map(|impact| &mut impact.sides),
        );
        let sides = sides.flat_map(|side| [&mut side.collider_data, &mut side.body_data]);
        let broken = self.breaking.broken.iter_mut().map(|(_, data)| data);
        bodies
            .chain(colliders)
            .chain(joints)
            .chain(sides)
            .chain(broken)
            .for_each(|data| *data = map(*data));
    }
}
