//! Integrates the poses of solver bodies over a substep, with the gyroscopic term.
//!
//! Impulses act on a body's true angular velocity, and between them the body rotates freely. A
//! *gyroscopic* body, whose inertia differs between its axes, then *tumbles* by Euler's equations,
//! `I·dω/dt = −ω × Iω`. Tumbling changes both its angular velocity and its inverse inertia in world
//! axes.
//!
//! Each substep calls `integrate_positions` after its solve, and `finish_tumbling` at its end.
//! These methods write the solver's table of bodies: displacements, rotations, velocities, inverse
//! inertias, and each entry's record of its tumbling and of its *free velocity*, which is its
//! velocity without constraints. They only read the scene's bodies.

use std::sync::atomic::Ordering::Relaxed;

use glam::{Quat, Vec3A};

use super::{BODIES_PER_BLOCK, SolverBodies, SolverBody};
use crate::SimdLevel;
use crate::body::{Body, InverseMass};
use crate::math::{MinMax, Norm, Twist, invert_inertia, trace};
use crate::parallel::Team;
use crate::pool::Pool;
use crate::simd::*;

/// Below this rotation in a substep, in radians, the gyroscopic term is lost in rounding.
const MIN_TUMBLE_ANGLE: f32 = 1e-4;

/// An inverse inertia is rotated with its body once it is off by this share of its least principal
/// value. A jointed body's is rotated in every substep, since a lasting torque on a stale inertia
/// does work.
const MAX_INERTIA_ERROR: f32 = 0.25;

impl SolverBody {
    /// Whether the gyroscopic term matters at the angular velocity `spin`, in a substep of `h`
    /// seconds.
    #[inline]
    fn tumbles(&self, spin: Vec3A, h: f32) -> bool {
        spin.length_squared() * h * h > MIN_TUMBLE_ANGLE * MIN_TUMBLE_ANGLE && self.is_gyroscopic
    }

    /// Marks a body that has been given extra inertia to keep its taut joints stable. That inertia
    /// is the same about every axis, so the body is no longer treated as gyroscopic.
    pub(super) fn mark_added_inertia(&mut self) {
        self.has_added_inertia = true;
        (self.is_gyroscopic, self.angular_acceleration) = (false, Vec3A::ZERO);
    }

    /// Records the body's rotation at the start of a substep, and its angular acceleration without
    /// a torque.
    #[inline]
    pub(super) fn set_substep_start(&mut self, body: &Body, rotation: Quat, spin: Vec3A) {
        self.substep_start_rotation = rotation;
        self.angular_acceleration =
            rotation * body.inertia.angular_acceleration(rotation.conjugate() * spin);
    }
}

impl SolverBodies {
    /// Clamps the velocities to their limits, and moves and rotates the bodies by them for `h`
    /// seconds.
    pub fn integrate_positions(
        &mut self,
        team: Team,
        level: SimdLevel,
        bodies: &Pool<Body>,
        h: f32,
    ) {
        self.clamp_speeds();
        *self.any_tumbled.get_mut() = false;
        let state = &mut self.state;
        let blocks = state
            .displacements
            .chunks_mut(BODIES_PER_BLOCK)
            .zip(state.rotations.chunks_mut(BODIES_PER_BLOCK));
        let inputs = self
            .velocities
            .chunks(BODIES_PER_BLOCK)
            .zip(state.entries.chunks_mut(BODIES_PER_BLOCK));
        team.for_each(blocks.zip(inputs), |((displacements, rotations), (velocities, entries))| {
            if !self.any_gyroscopic.load(Relaxed) {
                return level.dispatch(IntegratePoses { velocities, displacements, rotations, h });
            }
            let mut before = [Quat::IDENTITY; BODIES_PER_BLOCK];
            before[..rotations.len()].copy_from_slice(rotations);
            level.dispatch(IntegratePoses { velocities, displacements, rotations, h });
            for (i, (entry, Twist { angular: spin, .. })) in
                entries.iter_mut().zip(velocities).enumerate()
            {
                if entry.tumbles(*spin, h) {
                    let (turn, _) = bodies[entry.body]
                        .inertia
                        .rotate_freely(entry.substep_start_rotation.conjugate() * *spin, h);
                    (rotations[i], entry.has_tumbled) = ((before[i] * turn).unit(), true);
                    self.any_tumbled.store(true, Relaxed);
                }
            }
        });
    }

    /// At the end of a substep, gives each body that has tumbled its new angular velocity. Returns
    /// whether any inverse inertia was rotated too.
    pub fn finish_tumbling(&mut self, team: Team, bodies: &Pool<Body>, h: f32) -> bool {
        if !std::mem::take(self.any_tumbled.get_mut()) {
            return false;
        }
        let state = &mut self.state;
        let blocks = state
            .entries
            .chunks_mut(BODIES_PER_BLOCK)
            .zip(state.inverse_masses.chunks_mut(BODIES_PER_BLOCK));
        let others = self
            .velocities
            .chunks_mut(BODIES_PER_BLOCK)
            .zip(state.rotations.chunks(BODIES_PER_BLOCK));
        team.for_each(
            blocks.zip(others),
            |((entries, inverse_masses), (velocities, rotations))| {
                for (i, entry) in entries.iter_mut().enumerate() {
                    entry.inertia_turned = false;
                    if !std::mem::take(&mut entry.has_tumbled) {
                        continue;
                    }
                    let (body, spin) = (&bodies[entry.body], &mut velocities[i].angular);
                    // The next substep's warm start repeats this change by the constraints, so the
                    // free velocity is set below to preserve it.
                    let mut warm_start = *spin - entry.free_velocity.angular;
                    *spin = body.inertia.spin_after(
                        [entry.substep_start_rotation, rotations[i]],
                        *spin,
                        h,
                    );
                    if let Some(turned) =
                        entry.turned_inverse_mass(body, &inverse_masses[i], rotations[i])
                    {
                        // The warm start must repeat the impulse, and not the change of velocity.
                        warm_start = turned.angular()
                            * (invert_inertia(inverse_masses[i].angular()) * warm_start);
                        (inverse_masses[i], entry.inertia_rotation, entry.inertia_turned) =
                            (turned, rotations[i], true);
                        self.any_tumbled.store(true, Relaxed);
                    }
                    entry.free_velocity.angular = *spin - warm_start;
                    entry.set_substep_start(body, rotations[i], *spin);
                }
            },
        );
        state.inertia_changed |= *self.any_tumbled.get_mut();
        *self.any_tumbled.get_mut()
    }
}

impl SolverBody {
    /// The body's inverse mass at `rotation`, if the `present` one has gone stale.
    fn turned_inverse_mass(
        &self,
        body: &Body,
        present: &InverseMass,
        rotation: Quat,
    ) -> Option<InverseMass> {
        let turn = rotation * self.inertia_rotation.conjugate();
        if body.is_jointed {
            return Some(present.turned(turn));
        }
        // No principal moment of inertia is over half the trace, so the least principal value of
        // the inverse is at least 2/trace. The first test below is a cheap bound on the change.
        let allowed = MAX_INERTIA_ERROR * 2.0 / trace(body.inertia.tensor);
        if 2.0 * turn.xyz().length() * present.diagonal.element_sum() < allowed {
            return None;
        }
        let turned = present.turned(turn);
        let change = (turned.diagonal - present.diagonal)
            .abs()
            .at_least((turned.off_diagonal - present.off_diagonal).abs());
        (change.greatest() > allowed).then_some(turned)
    }
}

/// The SIMD kernel that advances a block of bodies' displacements and rotations by `h`·velocity,
/// without the gyroscopic term.
struct IntegratePoses<'a> {
    velocities: &'a [Twist],
    displacements: &'a mut [Twist],
    rotations: &'a mut [Quat],
    h: f32,
}

impl WithSimd for IntegratePoses<'_> {
    type Output = ();

    fn with<S: Simd>(self, simd: S, _: SimdLevel) {
        let Self { velocities, displacements, rotations, h } = self;
        displacements
            .iter_mut()
            .zip(velocities)
            .for_each(|(displacement, &velocity)| *displacement += velocity * h);
        simd.vectorize(
            #[inline(always)]
            || {
                for (rotations, velocities) in
                    rotations.chunks_mut(LANES).zip(velocities.chunks(LANES))
                {
                    let index = each_lane!(lane => lane.min(rotations.len() - 1));
                    let spin =
                        WideVec::gather(simd, each_lane!(lane => velocities[index[lane]].angular));
                    let rotation =
                        WideQuat::gather(simd, each_lane!(lane => rotations[index[lane]]));
                    let turned = rotation.rotated_by(spin * Wide::splat(simd, h)).scatter();
                    for lane in 0..LANES {
                        rotations[index[lane]] = turned[lane];
                    }
                }
            },
        );
    }
}
