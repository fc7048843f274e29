//! The guard against bodies that burst away from an impossible problem.
//!
//! A body that is wedged, or held by joints that contradict each other, can carry huge forces that
//! cancel. Once the contacts shift they no longer do, a few iterations cannot take them back, and the body
//! bursts away. Such a step is taken again, with that body's links starting from nothing and the speeds
//! in its island capped. Then the island is slowed to the energy that it could have had.

use std::ops::Range;

use glam::Vec3A;

use super::batch::Batch;
use super::model::{Scene, System};
use super::stepper::{Base, step};
use crate::graph::{Constraint, Island};
use crate::math::Twist;
use crate::parallel::Team;

/// A body has burst if it ends a step this many times as fast as anything in its island began it, and
/// faster by twice the push-out speed besides.
const GAIN: f32 = 3.0;

/// A motor, spring or belt may really add speed, so its island's caps are this much higher.
const DRIVEN_GAIN: f32 = 10.0;

/// An island in which a body burst.
struct Burst {
    rows: Range<usize>,
    /// The speed above which a body did, and that which the island may have been given.
    limit: f32,
    given: f32,
    gain: f32,
}

impl Batch {
    /// Takes the base step, from as much of the warm start as is sound.
    pub fn take_base_step(&mut self, team: Team, scene: &Scene) {
        step(self, team, scene, &mut Base);
        let bursts = self.bursts(team, scene);
        if bursts.is_empty() {
            return;
        }
        let mut cold = vec![false; self.layout.bodies().len()];
        for burst in &bursts {
            burst
                .rows
                .clone()
                .for_each(|row| cold[row] = self.bodies.is_faster_than(row, burst.limit));
        }

        self.assemble(team, scene, self.substep);
        self.forget_impulses(scene, &cold);
        for burst in &bursts {
            burst.rows.clone().for_each(|row| self.bodies.restrain(row, burst.gain * burst.limit));
        }
        step(self, team, scene, &mut Base);
        bursts.iter().for_each(|burst| self.calm(scene, burst));
    }

    /// Whether any body burst in the step that was just solved.
    pub fn has_burst(&self, team: Team, scene: &Scene) -> bool {
        !self.bursts(team, scene).is_empty()
    }

    fn bursts(&self, team: Team, scene: &Scene) -> Vec<Burst> {
        let (bodies, push) = (&self.bodies, self.substep.max_push_speed);
        let limit = |before: f32| GAIN * before + 2.0 * push;
        if !bodies.any_faster_than(team, limit) {
            return Vec::new();
        }
        let fastest = |rows: Range<usize>| {
            bodies.state.rows[rows].iter().map(|row| row.free_speed).fold(0.0, f32::max)
        };
        let Range { start: mut next, end } = self.layout.owned();
        let pushers = fastest(end..self.layout.bodies().len());
        let burst = |&slot| {
            let island: &Island = &scene.graph.islands[slot];
            let rows = next..next + island.bodies.len();
            next = rows.end;
            let limit = limit(fastest(rows.clone()).max(pushers));
            rows.clone().any(|row| bodies.is_faster_than(row, limit)).then(|| {
                let gain = if is_driven(scene, island) { DRIVEN_GAIN } else { 1.0 };
                Burst { rows, limit, given: 2.0 * (push + pushers), gain }
            })
        };
        self.islands.iter().filter_map(burst).collect()
    }

    /// Of the links at the `cold` rows.
    fn forget_impulses(&mut self, scene: &Scene, cold: &[bool]) {
        let mut system = System::default();
        self.export_rows(scene, &mut system);
        for block in system.blocks.iter().filter(|block| block.bodies.iter().any(|&row| cold[row]))
        {
            system.rows[block.rows.clone()].iter_mut().for_each(|row| row.impulse = 0.0);
        }
        self.import_impulses(scene, &system);
    }

    /// Slows an island, if it has more energy than it came with or was given.
    fn calm(&mut self, scene: &Scene, burst: &Burst) {
        let (mut allowed, mut energy) = (0.0, 0.0);
        for row in burst.rows.clone() {
            let (body, state) =
                (&scene.bodies[self.layout.bodies()[row]], &self.bodies.state.rows[row]);
            let free = body.energy(body.velocity + state.gained(self.substep.count));
            let given = body.energy(Twist::new(Vec3A::X * burst.gain * burst.given, Vec3A::ZERO));
            allowed += body.energy(body.velocity).max(free) + given;
            let velocity = &mut self.bodies.velocities[row];
            *velocity = if velocity.is_finite() { state.cap(*velocity) } else { Twist::ZERO };
            energy += body.energy(*velocity);
        }
        if energy > allowed {
            let share = (allowed / energy).sqrt() as f32;
            self.bodies.velocities[burst.rows.clone()]
                .iter_mut()
                .for_each(|velocity| *velocity = *velocity * share);
        }
    }
}

/// Whether it has a motor, a spring or a belt.
fn is_driven(scene: &Scene, island: &Island) -> bool {
    island.links.iter().any(|link| match link.constraint {
        Constraint::Joint(joint) => scene.joints[joint].has_drive(),
        Constraint::Contact(pair) => scene.manifolds[pair.index()].finish.belt != Vec3A::ZERO,
    })
}
