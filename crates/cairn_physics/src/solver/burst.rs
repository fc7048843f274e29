//! The last resort, for an island that gains energy from an impossible problem.
//!
//! A body that is wedged, or held by joints that contradict each other, can carry huge forces that cancel.
//! If an island that nothing powers still bursts apart, its step is taken again with no warm start and its speeds
//! capped, and it is then slowed to the energy that it could have had. The step's statistics count that.

use std::ops::Range;

use glam::Vec3A;

use super::batch::Batch;
use super::model::{Scene, System};
use super::stepper::{Base, step};
use crate::graph::{Constraint, Island, Link};
use crate::math::Twist;
use crate::parallel::Team;

/// An island has burst if it ends a step with this many times the energy that it could have had.
const GAIN: f32 = 3.0;

struct Burst {
    index: usize,
    rows: Range<usize>,
    /// The kinetic energy that the island could have had.
    energy: f64,
}

impl Batch {
    /// Takes the base step, and notes the islands that burst in it.
    pub fn take_base_step(&mut self, team: Team, scene: &Scene) {
        step(self, team, scene, &mut Base);
        let bursts = self.find_bursts(team, scene);
        if bursts.is_empty() {
            return;
        }
        self.assemble(team, scene, self.substep);
        self.forget_impulses(scene, &bursts);
        for Burst { rows, .. } in &bursts {
            let speeds = self.bodies.state.rows[rows.clone()].iter().map(|row| row.free_speed);
            let cap = self.usual_speed(speeds.fold(0.0, f32::max));
            rows.clone().for_each(|row| self.bodies.restrain(row, cap));
        }
        step(self, team, scene, &mut Base);
        bursts.iter().for_each(|burst| self.calm(scene, burst));
        self.bursts.extend(bursts.iter().map(|burst| burst.index));
    }

    /// Whether any island burst in the step that was just solved.
    pub fn has_burst(&self, team: Team, scene: &Scene) -> bool {
        !self.find_bursts(team, scene).is_empty()
    }

    /// A body that ends a step slower than this, for the speed that it came with, has not burst.
    fn usual_speed(&self, before: f32) -> f32 {
        GAIN * before + 2.0 * self.substep.max_push_speed
    }

    fn find_bursts(&self, team: Team, scene: &Scene) -> Vec<Burst> {
        let bodies = &self.bodies;
        if !bodies.any_faster_than(team, |before| self.usual_speed(before)) {
            return Vec::new();
        }
        let is_fast = |row: usize| {
            bodies.is_faster_than(row, self.usual_speed(bodies.state.rows[row].free_speed))
        };
        let burst = |(index, &island)| {
            let rows = self.layout.rows_of(index);
            if !rows.clone().any(is_fast) || is_powered(scene, &scene.graph.islands[island]) {
                return None;
            }
            let pushed = Twist::new(Vec3A::X * self.usual_speed(0.0), Vec3A::ZERO);
            let (mut energy, mut reached) = (0.0, 0.0);
            for row in rows.clone() {
                let (body, state) =
                    (&scene.bodies[self.layout.bodies()[row]], &bodies.state.rows[row]);
                let free = body.energy(body.velocity + state.gained(self.substep.count));
                energy += body.energy(body.velocity).max(free) + body.energy(pushed);
                reached += body.energy(bodies.velocities[row]);
            }
            (reached > f64::from(GAIN) * energy || reached.is_nan()).then_some(Burst {
                index,
                rows,
                energy,
            })
        };
        self.islands.iter().enumerate().filter_map(burst).collect()
    }

    fn forget_impulses(&mut self, scene: &Scene, bursts: &[Burst]) {
        let mut system = System::default();
        self.export_rows(scene, &mut system);
        let has_burst = |row| bursts.iter().any(|burst| burst.rows.contains(row));
        for block in system.blocks.iter().filter(|block| block.bodies.iter().any(has_burst)) {
            system.rows[block.rows.clone()].iter_mut().for_each(|row| row.impulse = 0.0);
        }
        self.import_impulses(scene, &system);
    }

    /// Slows an island, if it has more energy than it could have had.
    fn calm(&mut self, scene: &Scene, burst: &Burst) {
        let mut energy = 0.0;
        for row in burst.rows.clone() {
            let (state, velocity) =
                (&self.bodies.state.rows[row], &mut self.bodies.velocities[row]);
            *velocity = if velocity.is_finite() { state.cap(*velocity) } else { Twist::ZERO };
            energy += scene.bodies[self.layout.bodies()[row]].energy(*velocity);
        }
        if energy > burst.energy {
            let share = (burst.energy / energy).sqrt() as f32;
            self.bodies.velocities[burst.rows.clone()]
                .iter_mut()
                .for_each(|velocity| *velocity = *velocity * share);
        }
    }
}

/// Whether a motor, a spring, a belt or a body that it cannot move may do work on an island.
fn is_powered(scene: &Scene, island: &Island) -> bool {
    let home = scene.graph.node(island.bodies[0]).island;
    island.links.iter().any(|&Link { constraint, bodies, .. }| {
        let is_pushed = bodies.iter().any(|&body| {
            scene.graph.node(body).island != home && scene.bodies[body].motion() != Twist::ZERO
        });
        is_pushed
            || match constraint {
                Constraint::Joint(joint) => scene.joints[joint].has_drive(),
                Constraint::Contact(pair) => {
                    scene.manifolds[pair.index()].finish.belt != Vec3A::ZERO
                }
            }
    })
}
