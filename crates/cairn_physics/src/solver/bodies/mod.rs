//! The bodies of a batch, and what happens to them between iterations.

mod body;
mod bounce;
mod energy;
mod rotation;
mod warm_start;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) use body::{Kick, SolverBody};
pub(crate) use energy::Balance;
use glam::{Quat, Vec3A};

use super::layout::Layout;
use super::model::{SolverInput, Substep, Tension};
use crate::body::{Body, InverseMass};
use crate::limits::{MAX_COORDINATE, MAX_SPEED};
use crate::math::{MinMax, Pose, Twist, rotation_by};
use crate::parallel::Team;
use crate::simd::{AHEAD, prefetch};
use crate::tuning::TOLERANCE;

const BLOCK: usize = 256;

/// The body table. What kernels gather stands in tables of its own, a row to half a cache line.
#[derive(Debug, Default)]
pub(crate) struct SolverBodies {
    pub velocities: Vec<Twist>,
    pub state: BodyStates,
    /// Whether any body has a top speed.
    capped: AtomicBool,
    /// Whether any is gyroscopic, and whether any has tumbled in this substep.
    any_gyroscopic: AtomicBool,
    tumbled: AtomicBool,
}

/// The part of the body table that PGS only read.
#[derive(Debug, Default)]
pub(crate) struct BodyStates {
    /// The sum of h·velocity since the step began.
    pub motions: Vec<Twist>,
    pub inverse_masses: Vec<InverseMass>,
    pub rotations: Vec<Quat>,
    pub rows: Vec<SolverBody>,
    /// Whether any inverse mass has changed since the step began.
    pub inertia_changed: bool,
}

impl BodyStates {
    /// `JM⁻¹Jᵀ` for one row of a link between two rows of this table.
    pub fn response(&self, rows: [usize; 2], jacobian: [Twist; 2]) -> f32 {
        (0..2)
            .map(|side| self.inverse_masses[rows[side]].respond(jacobian[side]).dot(jacobian[side]))
            .sum()
    }
}

impl SolverBodies {
    pub fn load(&mut self, team: Team, layout: &Layout, input: &SolverInput, substep: &Substep) {
        let bodies = input.bodies;
        let (slots, BodyStates { motions, inverse_masses, rotations, rows, inertia_changed }) =
            (layout.bodies(), &mut self.state);
        motions.resize(slots.len(), Twist::ZERO);
        inverse_masses.resize(slots.len(), InverseMass::default());
        rotations.resize(slots.len(), Quat::IDENTITY);
        rows.resize(slots.len(), SolverBody::default());
        self.velocities.resize(slots.len(), Twist::ZERO);
        (*self.capped.get_mut(), *self.any_gyroscopic.get_mut(), *inertia_changed) =
            (false, false, false);
        let constants = rows.chunks_mut(BLOCK).zip(inverse_masses.chunks_mut(BLOCK));
        let variables = self
            .velocities
            .chunks_mut(BLOCK)
            .zip(motions.chunks_mut(BLOCK))
            .zip(rotations.chunks_mut(BLOCK));
        let blocks = slots.chunks(BLOCK).enumerate().zip(constants).zip(variables);
        team.for_each(
            blocks,
            |(((block, slots), (rows, inverse_masses)), ((velocities, motions), rotations))| {
                motions.fill(Twist::ZERO);
                for (i, &slot) in slots.iter().enumerate() {
                    slots.get(i + AHEAD).inspect(|&&next| prefetch(&bodies[next]));
                    let body = &bodies[slot];
                    let owned = layout.owned().contains(&(block * BLOCK + i));
                    let free = owned && body.is_dynamic();
                    inverse_masses[i] =
                        if free { body.inverse_mass() } else { InverseMass::default() };
                    let mut is_steadied = false;
                    if free && substep.tension == Tension::Inertial && body.is_jointed {
                        let stiffness = body.geometric_stiffness.angular * substep.h.powi(2);
                        is_steadied = inverse_masses[i].squared_phase(stiffness) > 1.0;
                        inverse_masses[i].add_inertia_for(stiffness);
                    }
                    rows[i] = SolverBody::new(
                        slot,
                        body,
                        free.then_some(&inverse_masses[i]),
                        !owned,
                        input.halvings > 0,
                        substep,
                    );
                    (velocities[i], rotations[i]) = (rows[i].initial, body.pose.rotation);
                    if is_steadied {
                        rows[i].note_added_inertia();
                    }
                    if rows[i].gyroscopic {
                        self.any_gyroscopic.store(true, Relaxed);
                    }
                    if rows[i].capped {
                        self.capped.store(true, Relaxed);
                    }
                }
            },
        );
    }

    /// Mass scaling, as in dynamic relaxation: gives each of these rows the mass at which the springs of its
    /// ropes and rods would bear their whole loads within the [`TOLERANCE`]. Its weight stays as it is.
    ///
    /// That would change how bodies move, but not where they stand. So it is only done if all are at rest.
    pub fn scale_masses(&mut self, rows: Range<usize>, input: &SolverInput) {
        let inverse_masses = &mut self.state.inverse_masses[rows.clone()];
        let rows = &mut self.state.rows[rows];
        if rows.iter().any(|row| row.was_moving) {
            return;
        }
        // The same for any count of substeps, so that more of them stiffen the springs.
        let sag = Substep::new(input.settings, input.dt, input.settings.substeps).lock.sag;
        for (row, inverse_mass) in rows.iter_mut().zip(inverse_masses) {
            let body = &input.bodies[row.body];
            let needed = body.geometric_stiffness.linear * sag / TOLERANCE;
            // The force of a drive may go by the mass that it moves.
            let is_driven =
                || input.joints.of(row.body).iter().any(|&joint| input.joints[joint].has_drive());
            if needed > body.inertia.mass && !is_driven() {
                inverse_mass.linear *= body.inertia.mass / needed;
                row.half_kick.linear *= body.inertia.mass / needed;
            }
        }
    }

    /// For rows whose last substep was `ratio` times as long as these. A velocity is that of the middle of a substep,
    /// so the first kick must last for half of each. Otherwise every change of length would pump a swing.
    pub fn restagger(&mut self, rows: Range<usize>, ratio: f32) {
        for (row, velocity) in
            self.state.rows[rows.clone()].iter_mut().zip(&mut self.velocities[rows])
        {
            *velocity += row.half_kick * (ratio - 1.0);
            (row.initial, row.free, row.start) = (*velocity, *velocity, *velocity);
        }
    }

    /// Has these rows ride on a platform of this velocity.
    pub fn set_frame(&mut self, rows: Range<usize>, frame: Vec3A, substep: &Substep) {
        for row in &mut self.state.rows[rows] {
            row.frame = frame;
            row.note_speed(row.start, substep);
        }
    }

    /// Has every body begin the step at rest.
    pub fn stop(&mut self) {
        self.velocities.fill(Twist::ZERO);
        self.state
            .rows
            .iter_mut()
            .for_each(|row| (row.initial, row.free) = (Twist::ZERO, Twist::ZERO));
    }

    /// Gives a body the inertia to follow a torsion spring of `stiffness` = h²k, as if it had had that when
    /// this substep's impulses were applied.
    pub fn add_inertia_for(&mut self, row: usize, stiffness: f32) {
        let factor = self.state.inverse_masses[row].add_inertia_for(stiffness);
        let (spin, free) = (&mut self.velocities[row].angular, self.state.rows[row].free.angular);
        *spin = free + factor * (*spin - free);
        self.state.inertia_changed = true;
        self.state.rows[row].note_added_inertia();
    }

    /// Keeps the next substep from repeating a change that is in a body's velocity, but in no link's impulse.
    #[inline]
    pub fn omit_from_warm_start(&mut self, row: usize, change: Twist) {
        self.state.rows[row].free += change;
    }

    /// Applies an impulse in this substep alone.
    #[inline]
    pub fn apply_once(&mut self, row: usize, impulse: Twist) {
        let change = self.state.inverse_masses[row].respond(impulse);
        self.velocities[row] += change;
        self.omit_from_warm_start(row, change);
    }

    /// Moves a body by a small twist, and leaves its velocity alone.
    #[inline]
    pub fn displace(&mut self, row: usize, motion: Twist) {
        self.state.motions[row] += motion;
        // The next `integrate_positions` normalises the rotation.
        self.state.rotations[row] = rotation_by(motion.angular) * self.state.rotations[row];
    }

    /// Gives a body the result in its row. Returns whether that could be used.
    #[inline]
    pub fn store(&self, row: usize, body: &mut Body) -> bool {
        let (state, rotation) = (&self.state.rows[row], self.state.rotations[row]);
        let center = state.center + self.state.motions[row].linear;
        let position = center - rotation * state.local_center;
        let velocity = state.cap(self.velocities[row]);
        body.previous = body.state();
        if !(position.abs().cmple(Vec3A::splat(MAX_COORDINATE)).all() && velocity.is_finite()) {
            body.velocity = Twist::ZERO;
            return false;
        }
        let limit = |speed: Vec3A| {
            speed.at_least(Vec3A::splat(-MAX_SPEED)).at_most(Vec3A::splat(MAX_SPEED))
        };
        body.velocity = Twist::new(limit(velocity.linear), limit(velocity.angular));
        (body.center, body.pose) = (center, Pose::new(position, rotation));
        true
    }

    /// Applies gravity, forces and damping, and the last substep's impulses.
    pub fn integrate_velocities(&mut self, team: Team, part: Kick) {
        let blocks = self.state.rows.chunks_mut(BLOCK).zip(self.velocities.chunks_mut(BLOCK));
        team.for_each(blocks, |(rows, velocities)| {
            rows.iter_mut()
                .zip(velocities)
                .for_each(|(row, velocity)| row.integrate_velocities(velocity, part));
        });
    }

    fn apply_caps(&mut self) {
        if *self.capped.get_mut() {
            for (row, velocity) in
                self.state.rows.iter_mut().zip(&mut self.velocities).filter(|(row, _)| row.capped)
            {
                let capped = row.cap(*velocity);
                row.free += capped - *velocity;
                *velocity = capped;
            }
        }
    }
}
