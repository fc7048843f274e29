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

use arrayvec::ArrayVec;
use glam::{Quat, Vec3A};

use super::free_rotation::WideInertia;
use super::{BODIES_PER_BLOCK, SolverBodies, SolverBody};
use crate::SimdLevel;
use crate::body::{Body, InverseMass};
use crate::math::{MinMax, Twist, invert_inertia, trace};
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

    /// Records the body's rotation at the start of the first substep, and its angular acceleration
    /// without a torque.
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
            let mut tumbling = Indices::new();
            if self.any_gyroscopic.load(Relaxed) {
                for (i, (entry, velocity)) in entries.iter_mut().zip(velocities).enumerate() {
                    entry.has_tumbled = entry.tumbles(velocity.angular, h);
                    tumbling.extend(entry.has_tumbled.then_some(i));
                }
            }
            if !tumbling.is_empty() && !self.any_tumbled.load(Relaxed) {
                self.any_tumbled.store(true, Relaxed);
            }
            let tumblers = Tumblers { indices: &tumbling, bodies, h };
            level.dispatch(IntegratePoses {
                velocities,
                displacements,
                rotations,
                entries,
                tumblers,
            });
        });
    }

    /// At the end of a substep, gives each body that has tumbled its new angular velocity. Returns
    /// whether any inverse inertia was rotated too.
    pub fn finish_tumbling(
        &mut self,
        team: Team,
        level: SimdLevel,
        bodies: &Pool<Body>,
        h: f32,
    ) -> bool {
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
                let mut tumbling = Indices::new();
                for (i, entry) in entries.iter_mut().enumerate() {
                    entry.inertia_turned = false;
                    tumbling.extend(std::mem::take(&mut entry.has_tumbled).then_some(i));
                }
                let tumblers = Tumblers { indices: &tumbling, bodies, h };
                let kernel =
                    FinishTumbling { velocities, inverse_masses, rotations, entries, tumblers };
                if level.dispatch(kernel) {
                    self.any_tumbled.store(true, Relaxed);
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

/// The indices of some bodies of a block.
type Indices = ArrayVec<usize, BODIES_PER_BLOCK>;

/// The bodies of a block that tumble in a substep of `h` seconds.
#[derive(Clone, Copy)]
struct Tumblers<'a> {
    indices: &'a [usize],
    bodies: &'a Pool<Body>,
    h: f32,
}

impl Tumblers<'_> {
    /// The index of each lane's body, its inertia, and its rotation at the start of the substep,
    /// for up to eight of the `indices`. Spare lanes repeat the last.
    #[inline(always)]
    fn gather<S: Simd>(
        &self,
        simd: S,
        indices: &[usize],
        entries: &[SolverBody],
    ) -> ([usize; LANES], WideInertia<S>, WideQuat<S>) {
        let index = each_lane!(lane => indices[lane.min(indices.len() - 1)]);
        let entries = each_lane!(lane => &entries[index[lane]]);
        (
            index,
            WideInertia::gather(simd, each_lane!(lane => &self.bodies[entries[lane].body].inertia)),
            WideQuat::gather(simd, each_lane!(lane => entries[lane].substep_start_rotation)),
        )
    }
}

/// The SIMD kernel that advances a block of bodies' displacements and rotations by a substep.
struct IntegratePoses<'a> {
    velocities: &'a [Twist],
    displacements: &'a mut [Twist],
    rotations: &'a mut [Quat],
    entries: &'a [SolverBody],
    tumblers: Tumblers<'a>,
}

impl WithSimd for IntegratePoses<'_> {
    type Output = ();

    fn with<S: Simd>(self, simd: S, _: SimdLevel) {
        let Self { velocities, displacements, rotations, entries, tumblers } = self;
        let h = tumblers.h;
        simd.vectorize(
            #[inline(always)]
            || {
                for (displacement, &velocity) in displacements.iter_mut().zip(velocities) {
                    *displacement += velocity * h;
                }
                let mut tumbled = ArrayVec::<_, { BODIES_PER_BLOCK / LANES }>::new();
                for indices in tumblers.indices.chunks(LANES) {
                    let (index, inertia, start) = tumblers.gather(simd, indices, entries);
                    let spin =
                        WideVec::gather(simd, each_lane!(lane => velocities[index[lane]].angular));
                    let rotation =
                        WideQuat::gather(simd, each_lane!(lane => rotations[index[lane]]));
                    let (turn, _) = inertia.rotate_freely(start.conjugate() * spin, h);
                    tumbled.push((rotation * turn).unit().scatter());
                }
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
                for (&index, &rotation) in tumblers.indices.iter().zip(tumbled.as_flattened()) {
                    rotations[index] = rotation;
                }
            },
        );
    }
}

/// The SIMD kernel that gives the bodies of a block that have tumbled their new angular velocities.
/// It returns whether it rotated any inverse inertia.
struct FinishTumbling<'a> {
    velocities: &'a mut [Twist],
    inverse_masses: &'a mut [InverseMass],
    rotations: &'a [Quat],
    entries: &'a mut [SolverBody],
    tumblers: Tumblers<'a>,
}

impl WithSimd for FinishTumbling<'_> {
    type Output = bool;

    fn with<S: Simd>(mut self, simd: S, _: SimdLevel) -> bool {
        let (tumblers, mut has_turned_inertia) = (self.tumblers, false);
        for indices in tumblers.indices.chunks(LANES) {
            let [spins, accelerations] = simd.vectorize(
                #[inline(always)]
                || {
                    let (index, inertia, from) = tumblers.gather(simd, indices, self.entries);
                    let spin = WideVec::gather(
                        simd,
                        each_lane!(lane => self.velocities[index[lane]].angular),
                    );
                    let to =
                        WideQuat::gather(simd, each_lane!(lane => self.rotations[index[lane]]));
                    let spin = inertia.spin_after([from, to], spin, tumblers.h);
                    [(to * spin).scatter(), (to * inertia.angular_acceleration(spin)).scatter()]
                },
            );
            for (lane, &index) in indices.iter().enumerate() {
                has_turned_inertia |= self.finish(index, spins[lane], accelerations[lane]);
            }
        }
        has_turned_inertia
    }
}

impl FinishTumbling<'_> {
    /// Gives one body its new `spin` and `acceleration`. Returns whether its inverse inertia was
    /// rotated.
    #[inline]
    fn finish(&mut self, index: usize, spin: Vec3A, acceleration: Vec3A) -> bool {
        let (entry, inverse_mass) = (&mut self.entries[index], &mut self.inverse_masses[index]);
        let (body, rotation) = (&self.tumblers.bodies[entry.body], self.rotations[index]);
        // The next substep's warm start repeats this change by the constraints, so the free
        // velocity is set below to preserve it.
        let mut warm_start = self.velocities[index].angular - entry.free_velocity.angular;
        if let Some(turned) = entry.turned_inverse_mass(body, inverse_mass, rotation) {
            // The warm start must repeat the impulse, and not the change of velocity.
            warm_start = turned.angular() * (invert_inertia(inverse_mass.angular()) * warm_start);
            (*inverse_mass, entry.inertia_rotation, entry.inertia_turned) =
                (turned, rotation, true);
        }
        (self.velocities[index].angular, entry.free_velocity.angular) = (spin, spin - warm_start);
        (entry.substep_start_rotation, entry.angular_acceleration) = (rotation, acceleration);
        entry.inertia_turned
    }
}
