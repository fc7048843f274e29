//! How bodies turn in a substep.
//!
//! Impulses act on a body's true spin, and between them it turns as a free body would. If its inertia differs
//! between its axes, that changes both its spin and how it answers the next impulse.

use std::sync::atomic::Ordering::Relaxed;

use glam::{Quat, Vec3A};

use super::{BLOCK, SolverBodies, SolverBody};
use crate::SimdLevel;
use crate::body::{Body, InverseMass};
use crate::math::{MinMax, Norm, Twist, invert_inertia, trace};
use crate::parallel::Team;
use crate::pool::Pool;
use crate::simd::*;

/// Below this turn in a substep, in radians, the gyroscopic term is lost in rounding.
const MIN_TUMBLE: f32 = 1e-4;

/// An inverse inertia is turned with its body once it is off by this share of its least principal value. That of a
/// jointed body is turned in every substep, since a lasting torque on a stale one does work.
const STALE: f32 = 0.25;

impl SolverBody {
    #[inline]
    fn tumbles(&self, spin: Vec3A, h: f32) -> bool {
        spin.length_squared() * h * h > MIN_TUMBLE * MIN_TUMBLE && self.gyroscopic
    }

    /// For a body that has been given more inertia, which is the same about every axis.
    pub(super) fn note_added_inertia(&mut self) {
        self.is_steadied = true;
        (self.gyroscopic, self.angular_acceleration) = (false, Vec3A::ZERO);
    }

    /// Notes how it lies at the start of a substep, and how its spin would change by itself.
    #[inline]
    pub(super) fn note_attitude(&mut self, body: &Body, rotation: Quat, spin: Vec3A) {
        self.attitude = rotation;
        self.angular_acceleration =
            rotation * body.inertia.angular_acceleration(rotation.conjugate() * spin);
    }
}

impl SolverBodies {
    /// Moves the bodies by their velocities.
    pub fn integrate_positions(
        &mut self,
        team: Team,
        level: SimdLevel,
        bodies: &Pool<Body>,
        h: f32,
    ) {
        self.apply_caps();
        *self.tumbled.get_mut() = false;
        let state = &mut self.state;
        let blocks = state.motions.chunks_mut(BLOCK).zip(state.rotations.chunks_mut(BLOCK));
        let inputs = self.velocities.chunks(BLOCK).zip(state.rows.chunks_mut(BLOCK));
        team.for_each(blocks.zip(inputs), |((motions, rotations), (velocities, rows))| {
            if !self.any_gyroscopic.load(Relaxed) {
                return level.dispatch(Drift { velocities, motions, rotations, h });
            }
            let mut before = [Quat::IDENTITY; BLOCK];
            before[..rotations.len()].copy_from_slice(rotations);
            level.dispatch(Drift { velocities, motions, rotations, h });
            for (i, (row, Twist { angular: spin, .. })) in
                rows.iter_mut().zip(velocities).enumerate()
            {
                if row.tumbles(*spin, h) {
                    let (turn, _) =
                        bodies[row.body].inertia.tumble(row.attitude.conjugate() * *spin, h);
                    (rotations[i], row.has_tumbled) = ((before[i] * turn).unit(), true);
                    self.tumbled.store(true, Relaxed);
                }
            }
        });
    }

    /// At the end of a substep: gives each body that has tumbled its new spin. Returns whether any inverse
    /// inertia had to follow.
    pub fn finish_tumbling(&mut self, team: Team, bodies: &Pool<Body>, h: f32) -> bool {
        if !std::mem::take(self.tumbled.get_mut()) {
            return false;
        }
        let state = &mut self.state;
        let blocks = state.rows.chunks_mut(BLOCK).zip(state.inverse_masses.chunks_mut(BLOCK));
        let others = self.velocities.chunks_mut(BLOCK).zip(state.rotations.chunks(BLOCK));
        team.for_each(blocks.zip(others), |((rows, inverse_masses), (velocities, rotations))| {
            for (i, row) in rows.iter_mut().enumerate() {
                row.inertia_turned = false;
                if !std::mem::take(&mut row.has_tumbled) {
                    continue;
                }
                let (body, spin) = (&bodies[row.body], &mut velocities[i].angular);
                let mut reaction = *spin - row.free.angular;
                *spin = body.inertia.spin_after([row.attitude, rotations[i]], *spin, h);
                if let Some(turned) =
                    row.turned_inverse_mass(body, &inverse_masses[i], rotations[i])
                {
                    // The warm start must repeat the impulse, and not the change of spin.
                    reaction =
                        turned.angular() * (invert_inertia(inverse_masses[i].angular()) * reaction);
                    (inverse_masses[i], row.inertia_attitude, row.inertia_turned) =
                        (turned, rotations[i], true);
                    self.tumbled.store(true, Relaxed);
                }
                row.free.angular = *spin - reaction;
                row.note_attitude(body, rotations[i], *spin);
            }
        });
        state.inertia_changed |= *self.tumbled.get_mut();
        *self.tumbled.get_mut()
    }
}

impl SolverBody {
    /// Its inverse mass at this rotation, if the `present` one has gone stale.
    fn turned_inverse_mass(
        &self,
        body: &Body,
        present: &InverseMass,
        rotation: Quat,
    ) -> Option<InverseMass> {
        let turn = rotation * self.inertia_attitude.conjugate();
        if body.is_jointed {
            return Some(present.turned(turn));
        }
        // No principal moment is over half the trace.
        let allowed = STALE * 2.0 / trace(body.inertia.tensor);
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

struct Drift<'a> {
    velocities: &'a [Twist],
    motions: &'a mut [Twist],
    rotations: &'a mut [Quat],
    h: f32,
}

impl SimdUser for Drift<'_> {
    type Output = ();

    fn with<S: Simd>(self, simd: S, _: SimdLevel) {
        let Self { velocities, motions, rotations, h } = self;
        motions.iter_mut().zip(velocities).for_each(|(motion, &velocity)| *motion += velocity * h);
        simd.vectorize(
            #[inline(always)]
            || {
                for (rotations, velocities) in
                    rotations.chunks_mut(LANES).zip(velocities.chunks(LANES))
                {
                    let row = each_lane!(lane => lane.min(rotations.len() - 1));
                    let spin =
                        WideVec::gather(simd, each_lane!(lane => velocities[row[lane]].angular));
                    let rotation = WideQuat::gather(simd, each_lane!(lane => rotations[row[lane]]));
                    let turned = rotation.turned_by(spin * Wide::splat(simd, h)).scatter();
                    for lane in 0..LANES {
                        rotations[row[lane]] = turned[lane];
                    }
                }
            },
        );
    }
}
