//! The solver bodies of a batch of islands: loads them from the world, integrates their velocities
//! and poses between iterations, and stores the result.
//!
//! They form the *body table*, in which a body is named by its *body index*. The [`Layout`] assigns
//! the indices. Only `store` writes to a body of the world, and all else writes only the table.
//!
//! A *batch* is a group of islands that are solved together, and h is the length of a substep.
//! *Geometric stiffness* is the stiffness with which loaded joints pull a body into line. A body's
//! *free velocity* is what it would have without constraints. The next substep's warm start repeats
//! the difference between the velocity and the free velocity.

mod body;
mod bounce;
mod energy;
mod free_rotation;
mod rotation;
mod warm_start;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) use body::{IntegrationPart, SolverBody};
pub(crate) use energy::EnergyBalance;
use glam::{Quat, Vec3A};

use super::layout::Layout;
use super::model::{GeometricStiffnessMode, SolverInput, Substep};
use crate::body::{Body, InverseMass};
use crate::limits::MAX_SPEED;
use crate::math::{MinMax, Twist, WorldPoint, WorldPose, rotation_by};
use crate::parallel::Team;
use crate::pool::reserve_discarding;
use crate::simd::{PREFETCH_DISTANCE, prefetch};
use crate::tuning::POSITION_TOLERANCE;

/// The bodies that a thread claims at a time.
pub(super) const BODIES_PER_BLOCK: usize = 256;

/// The body table. Data that the SIMD kernels gather has arrays of its own, so that it is dense in
/// the cache.
#[derive(Debug, Default)]
pub(crate) struct SolverBodies {
    /// The only part of the table that a PGS iteration writes.
    pub velocities: Vec<Twist>,
    pub state: BodyStates,
    /// Whether any body has a speed limit.
    any_speed_limit: AtomicBool,
    /// Whether any body hangs on a rope or rod that PGS solves.
    any_taut_rope: AtomicBool,
    /// Whether any body is gyroscopic: its inertia differs between its axes.
    any_gyroscopic: AtomicBool,
    /// Whether this substep has rotated any body by Euler's equations. At the substep's end the
    /// flag is reused for whether any inverse inertia has rotated.
    any_tumbled: AtomicBool,
}

/// The part of the body table that a PGS iteration only reads.
#[derive(Debug, Default)]
pub(crate) struct BodyStates {
    /// Each body's sum of h·velocity since the step began.
    pub displacements: Vec<Twist>,
    /// Each body's inverse mass, which is zero if the batch may not move the body.
    pub inverse_masses: Vec<InverseMass>,
    /// Each body's present rotation.
    pub rotations: Vec<Quat>,
    /// The rest of each body's data.
    pub entries: Vec<SolverBody>,
    /// Whether any inverse mass has changed since the step began.
    pub inertia_changed: bool,
}

impl BodyStates {
    /// The gravity that a field gives either of the bodies at `indices`, if one does.
    pub fn local_gravity(&self, indices: [usize; 2], input: &SolverInput) -> Option<Vec3A> {
        indices
            .into_iter()
            .find_map(|index| Some(input.bodies[self.entries[index].body].environment()?.gravity()))
    }

    /// The centre of mass of the body at `index`, if it can translate. A body that can only turn
    /// may stand for a shaft, whose position means nothing.
    pub fn movable_center(&self, index: usize) -> Option<WorldPoint> {
        (self.inverse_masses[index].linear != Vec3A::ZERO).then_some(self.entries[index].center)
    }

    /// `JM⁻¹Jᵀ`: one over the effective mass of a constraint row between the two bodies at
    /// `indices`.
    pub fn inverse_effective_mass(&self, indices: [usize; 2], jacobian: [Twist; 2]) -> f32 {
        (0..2)
            .map(|side| {
                self.inverse_masses[indices[side]].respond(jacobian[side]).dot(jacobian[side])
            })
            .sum()
    }
}

impl SolverBodies {
    /// Fills the table from the world's bodies, in the order of `layout`. A body whose joints have
    /// more geometric stiffness than a substep can follow may be given extra inertia.
    pub fn load(&mut self, team: Team, layout: &Layout, input: &SolverInput, substep: &Substep) {
        let (bodies, is_interval) = (input.bodies, input.halvings > 0);
        let (
            slots,
            BodyStates { displacements, inverse_masses, rotations, entries, inertia_changed },
        ) = (layout.bodies(), &mut self.state);
        reserve_discarding(entries, slots.len());
        displacements.resize(slots.len(), Twist::ZERO);
        inverse_masses.resize(slots.len(), InverseMass::default());
        rotations.resize(slots.len(), Quat::IDENTITY);
        entries.resize(slots.len(), SolverBody::default());
        self.velocities.resize(slots.len(), Twist::ZERO);
        (*self.any_speed_limit.get_mut(), *self.any_gyroscopic.get_mut(), *inertia_changed) =
            (false, false, false);
        *self.any_taut_rope.get_mut() = false;
        let constants =
            entries.chunks_mut(BODIES_PER_BLOCK).zip(inverse_masses.chunks_mut(BODIES_PER_BLOCK));
        let variables = self
            .velocities
            .chunks_mut(BODIES_PER_BLOCK)
            .zip(displacements.chunks_mut(BODIES_PER_BLOCK))
            .zip(rotations.chunks_mut(BODIES_PER_BLOCK));
        let blocks = slots.chunks(BODIES_PER_BLOCK).enumerate().zip(constants).zip(variables);
        team.for_each(
            blocks,
            |(
                ((block, slots), (entries, inverse_masses)),
                ((velocities, displacements), rotations),
            )| {
                displacements.fill(Twist::ZERO);
                for (i, &slot) in slots.iter().enumerate() {
                    slots.get(i + PREFETCH_DISTANCE).inspect(|&&next| prefetch(&bodies[next]));
                    let body = &bodies[slot];
                    let is_borrowed = !layout.owned().contains(&(block * BODIES_PER_BLOCK + i));
                    let is_movable = !is_borrowed && body.is_dynamic();
                    inverse_masses[i] =
                        if is_movable { body.inverse_mass() } else { InverseMass::default() };
                    let mut has_added_inertia = false;
                    if is_movable
                        && substep.geometric_stiffness == GeometricStiffnessMode::AddInertia
                        && body.is_jointed
                    {
                        let stiffness = body.geometric_stiffness.angular * substep.h.powi(2);
                        has_added_inertia = inverse_masses[i].squared_phase(stiffness) > 1.0;
                        inverse_masses[i].add_inertia_for(stiffness);
                    }
                    entries[i] = SolverBody::new(
                        slot,
                        body,
                        is_movable.then_some(&inverse_masses[i]),
                        is_borrowed,
                        is_interval,
                        substep,
                    );
                    (velocities[i], rotations[i]) =
                        (entries[i].substep_start_velocity, body.pose.rotation);
                    if has_added_inertia {
                        entries[i].mark_added_inertia();
                    }
                    if entries[i].is_gyroscopic && !self.any_gyroscopic.load(Relaxed) {
                        self.any_gyroscopic.store(true, Relaxed);
                    }
                    if body.geometric_stiffness.linear > 0.0 && !self.any_taut_rope.load(Relaxed) {
                        self.any_taut_rope.store(true, Relaxed);
                    }
                    if entries[i].has_speed_limit {
                        self.any_speed_limit.store(true, Relaxed);
                    }
                }
            },
        );
    }

    /// Mass scaling, as in dynamic relaxation. PGS makes ropes and rods springs, whose stiffness
    /// grows with the mass. This gives each of the bodies in `body_range` the mass at which those
    /// springs would carry their whole loads within the [`POSITION_TOLERANCE`]. The body's weight
    /// stays as it is.
    ///
    /// Scaled masses change how bodies move, but not their equilibrium. So nothing is scaled unless
    /// all the bodies are at rest.
    pub fn scale_masses(&mut self, body_range: Range<usize>, input: &SolverInput) {
        if !*self.any_taut_rope.get_mut() {
            return;
        }
        let inverse_masses = &mut self.state.inverse_masses[body_range.clone()];
        let entries = &mut self.state.entries[body_range];
        if entries.iter().any(|entry| entry.was_moving) {
            return;
        }
        // The masses are the same for any count of substeps, so that more substeps stiffen the
        // springs.
        let unit_mass_compliance = Substep::new(input.settings, input.dt, input.settings.substeps)
            .joint_softness
            .unit_mass_compliance;
        for (entry, inverse_mass) in entries.iter_mut().zip(inverse_masses) {
            let body = &input.bodies[entry.body];
            let needed_mass =
                body.geometric_stiffness.linear * unit_mass_compliance / POSITION_TOLERANCE;
            // A drive's force may be proportional to the mass that it moves.
            let is_driven =
                || input.joints.of(entry.body).iter().any(|&joint| input.joints[joint].has_drive());
            if needed_mass > body.inertia.mass && !is_driven() {
                inverse_mass.linear *= body.inertia.mass / needed_mass;
                entry.half_velocity_change.linear *= body.inertia.mass / needed_mass;
            }
        }
    }

    /// Corrects the velocities of the bodies in `body_range`, whose last substep was `ratio` times
    /// as long as this step's. As in leapfrog integration, a velocity is that of the middle of a
    /// substep. So the first acceleration must last for half of each length, or every change of
    /// length would pump energy into a swing.
    pub fn adjust_for_substep_change(&mut self, body_range: Range<usize>, ratio: f32) {
        for (entry, velocity) in
            self.state.entries[body_range.clone()].iter_mut().zip(&mut self.velocities[body_range])
        {
            *velocity += entry.half_velocity_change * (ratio - 1.0);
            (entry.substep_start_velocity, entry.free_velocity, entry.step_start_velocity) =
                (*velocity, *velocity, *velocity);
        }
    }

    /// Measures the speeds of the bodies in `body_range` relative to a platform of this velocity.
    pub fn set_platform_velocity(
        &mut self,
        body_range: Range<usize>,
        velocity: Vec3A,
        substep: &Substep,
    ) {
        for entry in &mut self.state.entries[body_range] {
            entry.platform_velocity = velocity;
            entry.measure_speed(entry.step_start_velocity, substep);
        }
    }

    /// Has every body begin the step at rest.
    pub fn zero_velocities(&mut self) {
        self.velocities.fill(Twist::ZERO);
        self.state.entries.iter_mut().for_each(|entry| {
            (entry.substep_start_velocity, entry.free_velocity) = (Twist::ZERO, Twist::ZERO)
        });
    }

    /// Gives a body an inverse mass that has extra inertia against geometric stiffness.
    pub fn set_added_inertia(&mut self, body_index: usize, inverse_mass: InverseMass) {
        self.state.inverse_masses[body_index] = inverse_mass;
        self.state.inertia_changed = true;
        self.state.entries[body_index].mark_added_inertia();
    }

    /// Keeps the next substep's warm start from repeating a `change` that is in a body's velocity,
    /// but in no constraint's impulse.
    #[inline]
    pub fn omit_from_warm_start(&mut self, body_index: usize, change: Twist) {
        self.state.entries[body_index].free_velocity += change;
    }

    /// Moves a body by a small twist, and leaves its velocity alone.
    #[inline]
    pub fn displace(&mut self, body_index: usize, motion: Twist) {
        self.state.displacements[body_index] += motion;
        // The next `integrate_positions` normalises the rotation.
        self.state.rotations[body_index] =
            rotation_by(motion.angular) * self.state.rotations[body_index];
    }

    /// Writes the pose and velocity at `body_index` to `body`, and keeps its old state in
    /// `previous`. If the position is out of range or the velocity is not finite, stops the body
    /// where it was and returns false.
    #[inline]
    pub fn store(&self, body_index: usize, body: &mut Body) -> bool {
        let (state, rotation) = (&self.state.entries[body_index], self.state.rotations[body_index]);
        let center = state.center + self.state.displacements[body_index].linear;
        let position = center - rotation * state.local_center;
        let velocity = state.clamp_speed(self.velocities[body_index]);
        body.previous = body.state();
        if !(position.is_in_range() && velocity.is_finite()) {
            body.velocity = Twist::ZERO;
            return false;
        }
        let limit = |speed: Vec3A| {
            speed.at_least(Vec3A::splat(-MAX_SPEED)).at_most(Vec3A::splat(MAX_SPEED))
        };
        body.velocity = Twist::new(limit(velocity.linear), limit(velocity.angular));
        (body.center, body.pose) = (center, WorldPose { position, rotation });
        true
    }

    /// Applies gravity, forces and damping, and the last substep's impulses.
    pub fn integrate_velocities(&mut self, team: Team, part: IntegrationPart) {
        let blocks = self
            .state
            .entries
            .chunks_mut(BODIES_PER_BLOCK)
            .zip(self.velocities.chunks_mut(BODIES_PER_BLOCK));
        team.for_each(blocks, |(entries, velocities)| {
            entries
                .iter_mut()
                .zip(velocities)
                .for_each(|(entry, velocity)| entry.integrate_velocities(velocity, part));
        });
    }

    /// Clamps velocities to the bodies' speed limits. The next warm start does not repeat the
    /// change.
    fn clamp_speeds(&mut self) {
        if *self.any_speed_limit.get_mut() {
            for (entry, velocity) in self
                .state
                .entries
                .iter_mut()
                .zip(&mut self.velocities)
                .filter(|(entry, _)| entry.has_speed_limit)
            {
                let clamped = entry.clamp_speed(*velocity);
                entry.free_velocity += clamped - *velocity;
                *velocity = clamped;
            }
        }
    }
}
