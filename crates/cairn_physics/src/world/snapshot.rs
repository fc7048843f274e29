//! A clone of a world is a snapshot of it. These are the other things that rollback needs.

use xxhash_rust::xxh3::Xxh3Default;

use super::World;
use crate::Settings;

impl World {
    /// Becomes `snapshot`, with its gravity, substeps and time to sleep. The other settings, the threads
    /// and the solver's working memory stay.
    pub fn restore(&mut self, snapshot: &Self) {
        let Settings { gravity, substeps, time_to_sleep, .. } = snapshot.settings;
        let Self { settings, executor, solver, narrow_phase, scratch, .. } =
            std::mem::replace(self, snapshot.clone());
        self.settings = Settings { gravity, substeps, time_to_sleep, ..settings };
        (self.executor, self.solver, self.narrow_phase, self.scratch) =
            (executor, solver, narrow_phase, scratch);
    }

    /// A digest of every body's pose, velocity and sleep, and of every contact's and joint's forces.
    ///
    /// It leaves user data out, and is the same on every platform on which the results are. A later
    /// release may give another.
    pub fn state_hash(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        // Adding zero makes the two zeros one.
        let mut add = |values: &[f32]| {
            values.iter().for_each(|value| hasher.update(&(value + 0.0).to_le_bytes()))
        };
        for (slot, body) in self.bodies.iter() {
            [body.pose.position, body.velocity.linear, body.velocity.angular]
                .iter()
                .for_each(|vector| add(vector.as_ref()));
            add(body.pose.rotation.as_ref());
            add(&[body.rest.time, f32::from(self.graph.is_awake(slot))]);
        }
        for (slot, _) in self.pairs.pool.iter().filter(|(_, pair)| pair.kernel.is_some()) {
            add(self.pairs.manifolds[slot.index()].state.forces.as_ref());
        }
        for (_, joint) in self.joints.iter() {
            add(joint.pivot.unwrap_or_default().force.as_ref());
            joint.rows.iter().for_each(|row| add(&[row.force]));
        }
        hasher.digest()
    }

    /// Replaces the user data of every body, collider and joint, and wakes nothing.
    pub fn map_user_data(&mut self, mut map: impl FnMut(u64) -> u64) {
        let bodies = self.bodies.slots_mut().iter_mut().map(|body| &mut body.desc.user_data);
        let colliders =
            self.colliders.slots_mut().iter_mut().map(|collider| &mut collider.desc.user_data);
        let joints = self.joints.slots_mut().iter_mut().map(|joint| &mut joint.desc.user_data);
        let sides = self.touches.sides_mut().chain(
            self.impacts.iter_mut().chain(&mut self.arriving).flat_map(|impact| &mut impact.sides),
        );
        let sides = sides.flat_map(|side| [&mut side.collider_data, &mut side.body_data]);
        let broken = self.broken.iter_mut().map(|(_, data)| data);
        bodies
            .chain(colliders)
            .chain(joints)
            .chain(sides)
            .chain(broken)
            .for_each(|data| *data = map(*data));
    }
}
