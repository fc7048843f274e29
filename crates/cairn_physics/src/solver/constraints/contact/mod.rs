//! The contact constraint, for eight manifolds of up to `N` points each, one in each SIMD lane.
//! This file has its data, its Jacobian, and the updates of its gaps between substeps.
//! `pgs::contact` iterates on it. Outside the bundle, these methods write only what they are
//! passed: velocities, exported rows and, in `store`, the manifolds.
//!
//! The points of a manifold share their normal, so their normal velocities are combinations of only
//! three numbers: how fast the surfaces tilt about each tangent, and how fast they separate. The
//! points also share one friction cone, at the *centre of pressure*, which is their mean weighted
//! by load:
//!
//! ```text
//! γᵢ ≥ 0,    ‖(γ_t1, γ_t2, torque/radius)‖ ≤ μ Σγᵢ
//! ```
//!
//! γᵢ is a point's normal impulse, and μ the friction coefficient. W = JM⁻¹Jᵀ is the Delassus
//! matrix, which gives the rows' velocities for unit impulses.
//!
//! A point's *remembered load* is the force that it carries with no overlap, which *shifts* the
//! rest position of its spring. The *twist* is the relative rotation about the normal.

mod assembly;
mod export;
mod extended;
mod remembered_load;
mod store;

pub(crate) use assembly::manifolds;
#[cfg(feature = "papers")]
pub(crate) use assembly::point_count;
pub(crate) use extended::ExtendedBundle;

use remembered_load::RememberedLoads;

use super::{Bundle, Context, WideInverseMass};
use crate::collision::{ContactState, Manifold};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::layout::{Lanes, Records};
use crate::solver::model::{ImpulseReader, Substep, System};

/// The index of entry (i, j) among the six above the diagonal of a symmetric 4 × 4 matrix.
pub(crate) const fn pair_index(i: usize, j: usize) -> usize {
    let (low, high) = if i < j { (i, j) } else { (j, i) };
    high * (high - 1) / 2 + low
}

/// The normal row of one contact point.
#[derive(Clone, Copy)]
pub(crate) struct Point<S: Simd> {
    /// The point's normal velocity for a unit rate of tilt about each tangent. That is (y, −x) for
    /// a point at (x, y) along the tangents from the centre of pressure.
    pub lever: [Wide<S>; 2],
    /// 1/Wᵢᵢ.
    pub effective_mass: Wide<S>,
    /// The separation in metres, less the [`shift`](RememberedLoads::shift) of the point's spring.
    pub gap: Wide<S>,
    /// The accumulated normal impulse γᵢ of this substep.
    pub impulse: Wide<S>,
}

/// Eight contact constraints, one in each lane. Vectors in a contact's own frame are (t₁, t₂, n).
#[repr(C)]
pub(crate) struct ContactBundle<S: Simd, const N: usize> {
    /// Whether any lane has restitution.
    pub has_restitution: bool,
    /// Whether any lane has a remembered load.
    pub has_remembered_load: bool,
    /// Whether any lane remembers more load than the shift of its spring accounts for.
    pub has_capped_shift: bool,
    /// The two tangents and the normal, in world axes. The normal points from the first body to the
    /// second.
    pub frame: [WideVec<S>; 3],
    /// From each centre of mass to the centre of pressure, in world axes. They are fixed for a
    /// step.
    pub arms: [WideVec<S>; 2],
    pub inverse_mass: [WideInverseMass<S>; 2],
    pub points: [Point<S>; N],
    /// The accumulated friction impulse: along each tangent, and about the normal divided by the
    /// face's radius.
    pub friction_impulse: WideVec<S>,
    /// μ for this step: the static coefficient if the contact began the step sticking, else the
    /// dynamic one.
    pub friction_coefficient: Wide<S>,
    /// The effective mass for friction: one over the largest eigenvalue of its block of W, which is
    /// the longest step that is safe in any direction.
    pub friction_mass: Wide<S>,
    /// The change of slip for a unit normal impulse at the centre of pressure.
    pub slip_per_normal_impulse: WideVec<S>,
    /// The sum of the normal impulses of the substeps so far.
    pub total_normal_impulse: Wide<S>,
    /// The tilt about each tangent and the change of the gap at the centre, from assembly to the
    /// last update of the gaps.
    pub normal_displacement: WideVec<S>,
    /// The bias rate of the points' spring, in 1/s.
    pub bias_rate: Wide<S>,
    /// The mass scale of the points' spring, as in Box2D's soft constraints. One is rigid.
    pub mass_scale: Wide<S>,
    pub face: Face<S>,
    /// The coefficient of restitution.
    pub restitution: Wide<S>,
    /// The least speed of approach that bounces, in m/s. It is infinite without restitution.
    pub restitution_threshold: Wide<S>,
    /// The normal impulse of this substep's bounces. If the bounces are scaled up, the total normal
    /// impulse grows by what this impulse gains.
    pub bounce_impulse: Wide<S>,
    /// The width of the thinner shape, in metres.
    pub size: Wide<S>,
    pub remembered: RememberedLoads<S, N>,
    /// The present round of impacts, if any lane takes part in it.
    pub round: Option<ImpactRound<S, N>>,
}

/// A contact's state in one *round* of impacts, in which all approaching points bounce together.
/// Rounds repeat while bounces set other points approaching.
#[derive(Clone, Copy)]
pub(crate) struct ImpactRound<S: Simd, const N: usize> {
    /// How fast each point approached when the round began, or zero for a point that takes no part.
    pub approach_speeds: [Wide<S>; N],
    /// The accumulated normal impulse of each point in this round.
    pub impulses: [Wide<S>; N],
    /// The accumulated friction impulse of this round.
    pub friction_impulse: WideVec<S>,
    /// The round has converged once an iteration would change no speed by more than this, in m/s.
    pub tolerance: Wide<S>,
}

/// The terms of a contact with several points. They are zero for a single point.
#[derive(Clone, Copy)]
pub(crate) struct Face<S: Simd> {
    /// The entries of W between points, by [`pair_index`].
    pub coupling: [Wide<S>; 6],
    /// The change of slip for a unit angular impulse about each tangent.
    pub slip_per_tilt_impulse: [WideVec<S>; 2],
    /// The mean distance of the load from the centre of pressure, which is the arm of twist
    /// friction, in metres.
    pub radius: Wide<S>,
    /// The slip along each tangent that the fixed arms miss when both bodies rotate together, in
    /// m/s.
    pub rotation_slip: [Wide<S>; 2],
}

/// The motion of the second surface relative to the first, in the contact's frame.
#[derive(Clone, Copy)]
pub(crate) struct RelativeMotion<S: Simd> {
    /// The tilt about each tangent, and the separation along the normal at the centre of pressure.
    pub separation: WideVec<S>,
    /// The slip along each tangent, and the twist times the radius.
    pub slip: WideVec<S>,
}

/// The terms that an [`ExtendedBundle`] adds to the solve of a contact.
#[derive(Clone, Copy)]
pub(crate) struct ExtendedTerms<S: Simd> {
    /// The surface velocity in the contact's frame, which is added to the slip.
    pub surface_velocity: WideVec<S>,
    /// The bias rate and the mass scale of a relaxing iteration, which is one that pushes no
    /// overlap out. A soft surface stays soft in it. A hard surface has zero and one.
    pub relax_softness: [Wide<S>; 2],
}

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// `Jv`: the relative motion at the contact, for two bodies' velocities or small displacements.
    #[inline(always)]
    pub fn relative_motion(&self, [a, b]: &[WideTwist<S>; 2]) -> RelativeMotion<S> {
        let [t1, t2, n] = self.frame;
        let (linear, angular) = (b.at(self.arms[1]) - a.at(self.arms[0]), b.angular - a.angular);
        let zero = linear.x.splat_like(0.0);
        let [tilt1, tilt2, twist] = match N {
            1 => [zero; 3],
            _ => [angular.dot(t1), angular.dot(t2), angular.dot(n) * self.face.radius],
        };
        RelativeMotion {
            separation: WideVec::new(tilt1, tilt2, linear.dot(n)),
            slip: WideVec::new(linear.dot(t1), linear.dot(t2), twist),
        }
    }

    /// The separation of point `i` along the normal, for a tilt and separation of the whole
    /// contact.
    #[inline(always)]
    pub fn separation_at(&self, i: usize, separation: WideVec<S>) -> Wide<S> {
        let [x, y] = self.points[i].lever;
        if N == 1 { separation.z } else { separation.z + (x * separation.x + y * separation.y) }
    }

    /// Sums normal impulses at the points into an angular impulse about each tangent and a normal
    /// impulse at the centre of pressure.
    #[inline(always)]
    pub fn resultant(&self, impulses: &[Wide<S>; N]) -> WideVec<S> {
        let [x, y] = self.points[0].lever;
        let mut sum = WideVec::new(x * impulses[0], y * impulses[0], impulses[0]);
        for i in 1..N {
            let [x, y] = self.points[i].lever;
            sum = sum + WideVec::new(x * impulses[i], y * impulses[i], impulses[i]);
        }
        sum
    }

    /// The accumulated normal impulse of each point.
    #[inline(always)]
    pub fn impulses(&self) -> [Wide<S>; N] {
        let mut impulses = [self.total_normal_impulse; N];
        for i in 0..N {
            impulses[i] = self.points[i].impulse;
        }
        impulses
    }

    /// `v ← v + M⁻¹Jᵀγ`, for a [`resultant`](Self::resultant) of normal impulses and a friction
    /// impulse.
    #[inline(always)]
    pub fn apply_impulses(
        &self,
        bodies: &mut [WideTwist<S>; 2],
        normal: WideVec<S>,
        friction: WideVec<S>,
    ) {
        let [t1, t2, n] = self.frame;
        let linear = n * normal.z + t1 * friction.x + t2 * friction.y;
        let mut torques = [self.arms[0].cross(linear), self.arms[1].cross(linear)];
        if N > 1 {
            let couple = t1 * normal.x + t2 * normal.y + n * (friction.z * self.face.radius);
            torques = [torques[0] + couple, torques[1] + couple];
        }
        bodies[0] =
            bodies[0] - self.inverse_mass[0].respond(WideTwist { linear, angular: torques[0] });
        bodies[1] =
            bodies[1] + self.inverse_mass[1].respond(WideTwist { linear, angular: torques[1] });
    }

    /// Finds the slip that the arms miss in the middle of the next substep, once the centres of
    /// mass have moved against each other by `translation`. The arms are frozen for a step, so
    /// without this term a face would slowly leave a turntable along its tangent.
    #[inline(always)]
    fn update_rotation_slip(
        &mut self,
        [a, b]: &[WideTwist<S>; 2],
        translation: WideVec<S>,
        h: f32,
    ) {
        if N > 1 {
            let missed = (translation + (b.linear - a.linear) * self.size.splat_like(0.5 * h))
                .cross(a.angular);
            self.face.rotation_slip = [missed.dot(self.frame[0]), missed.dot(self.frame[1])];
        }
    }

    /// Gathers the inverse masses again and recomputes W, if the inertia of any lane's body has
    /// rotated.
    #[inline(always)]
    pub fn update_inertia(&mut self, simd: S, lanes: &Lanes, cx: &Context) {
        let has_turned =
            |side, lane| cx.bodies.entries[lanes.body_index(side, lane)].inertia_turned;
        if (0..lanes.count).any(|lane| has_turned(0, lane) || has_turned(1, lane)) {
            self.inverse_mass = WideInverseMass::gather(simd, lanes, &cx.bodies.inverse_masses);
            self.compute_effective_masses();
        }
    }

    /// Brings the gaps up to date with the bodies' displacements, and adds the substep's normal
    /// impulses to the total.
    #[inline(always)]
    pub fn update_gaps(
        &mut self,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        bodies: &[WideTwist<S>; 2],
    ) {
        let displacements = lanes.gather(simd, &cx.bodies.displacements);
        self.update_rotation_slip(
            bodies,
            displacements[1].linear - displacements[0].linear,
            cx.substep.h,
        );
        let displacement = self.relative_motion(&displacements).separation;
        for i in 0..N {
            self.points[i].gap += self.separation_at(i, displacement - self.normal_displacement);
            self.total_normal_impulse += self.points[i].impulse;
        }
        self.normal_displacement = displacement;
    }
}

impl<S: Simd, const N: usize> Bundle<S> for ContactBundle<S, N> {
    type Record = Manifold;

    const STORED_BYTES: usize = size_of::<ContactState>();

    const ITERATED_BYTES: usize = match N {
        1 => std::mem::offset_of!(Self, face),
        _ => std::mem::offset_of!(Self, restitution),
    };

    #[inline(always)]
    fn assemble(
        place: &mut Option<Self>,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
    ) {
        place.get_or_insert_with(|| Self::zeroed(simd)).load(simd, lanes, cx, velocities, None);
    }

    #[inline(always)]
    fn measure_error(&mut self, _: S, _: &Lanes, _: &Context) -> Wide<S> {
        self.relative_overlap()
    }

    #[inline(always)]
    fn store(&self, substep: &Substep, manifolds: Records<Manifold>) {
        self.store_states(substep, WideVec::zero(self.total_normal_impulse.simd), manifolds);
    }

    fn remember_loads(&mut self, substep: &Substep) {
        self.set_remembered_loads(self.impulses(), substep);
    }

    fn export_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.write_rows(lanes, lane, cx, None, system);
    }

    fn import_impulses(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut ImpulseReader,
    ) {
        self.read_rows(lanes, lane, cx, impulses);
    }
}
