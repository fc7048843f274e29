//! A contact of `N` points.
//!
//! The points of a manifold share their normal, so their speeds are combinations of only three
//! numbers: how fast the surfaces tilt about each tangent, and how fast they part. They also share
//! one friction cone, at the centre of pressure:
//!
//! ```text
//! γᵢ ≥ 0,    ‖(γ_t1, γ_t2, torque/radius)‖ ≤ μ Σγᵢ
//! ```

mod assembly;
mod export;
mod extended;
mod preload;

pub(crate) use assembly::{manifolds, point_count};
pub(crate) use extended::ExtendedBundle;

use preload::Preload;

use super::{Bundle, Context, WideInverseMass};
use crate::collision::Manifold;
use crate::math::Twist;
use crate::simd::*;
use crate::solver::layout::{Lanes, Records};
use crate::solver::model::{Impulses, Substep, System};

/// Where the six entries above the diagonal of a symmetric 4 × 4 matrix are kept.
pub(crate) const fn pair_index(i: usize, j: usize) -> usize {
    let (low, high) = if i < j { (i, j) } else { (j, i) };
    high * (high - 1) / 2 + low
}

#[derive(Clone, Copy)]
pub(crate) struct Point<S: Simd> {
    /// The point's speed for a unit tilt about each tangent.
    pub lever: [Wide<S>; 2],
    /// 1/Wᵢᵢ.
    pub effective_mass: Wide<S>,
    /// Less the [`shift`](Preload::shift) of its spring.
    pub gap: Wide<S>,
    pub impulse: Wide<S>,
}

/// Vectors in the contact's own frame are (t₁, t₂, n).
#[repr(C)]
pub(crate) struct ContactBundle<S: Simd, const N: usize> {
    /// Whether any lane has restitution.
    pub bouncy: bool,
    /// Whether any lane has a remembered load, and whether any has more than its shift stands for.
    pub preloaded: bool,
    pub shift_capped: bool,
    /// The two tangents and the normal.
    pub frame: [WideVec<S>; 3],
    /// From each centre of mass to the centre of pressure.
    pub arms: [WideVec<S>; 2],
    pub inverse_mass: [WideInverseMass<S>; 2],
    pub points: [Point<S>; N],
    /// Along each tangent, and the torque about the normal over `radius`.
    pub friction: WideVec<S>,
    pub coefficient: Wide<S>,
    /// 1/λmax of friction's block of W, which is the longest step that is safe in any direction.
    pub friction_mass: Wide<S>,
    /// How the slip answers a normal impulse at the centre.
    pub slip_by_push: WideVec<S>,
    /// The sum of the normal impulses of the substeps so far.
    pub total: Wide<S>,
    /// The gap at the centre has changed by this much since assembly, and the tilts likewise.
    pub closed: WideVec<S>,
    pub face: Face<S>,
    pub restitution: Wide<S>,
    /// The least speed of approach that bounces, or infinity.
    pub bounce_speed: Wide<S>,
    /// The normal impulse of the bounces that [`total`](Self::total) has yet to be scaled for.
    pub bounced: Wide<S>,
    pub size: Wide<S>,
    pub preload: Preload<S, N>,
    /// The present round of impacts, if any lane takes part in it.
    pub round: Option<Round<S, N>>,
}

/// A contact's part in one round of impacts.
#[derive(Clone, Copy)]
pub(crate) struct Round<S: Simd, const N: usize> {
    /// How fast each point approached when it began, or zero if that one takes no part.
    pub approaches: [Wide<S>; N],
    pub impulses: [Wide<S>; N],
    pub friction: WideVec<S>,
    /// A smaller change of speed is not made.
    pub tolerance: Wide<S>,
}

/// What only a contact with several points needs.
#[derive(Clone, Copy)]
pub(crate) struct Face<S: Simd> {
    /// The entries of W between points, by [`pair_index`].
    pub coupling: [Wide<S>; 6],
    /// How the slip answers a torque about each tangent.
    pub slip_by_tilt: [WideVec<S>; 2],
    /// The mean distance of the load from its centre.
    pub radius: Wide<S>,
    pub bias_rate: Wide<S>,
    pub mass_scale: Wide<S>,
    /// The slip along each tangent that comes from the bodies turning together.
    pub carry: [Wide<S>; 2],
}

/// The motion of the second surface relative to the first, in the contact's frame.
#[derive(Clone, Copy)]
pub(crate) struct Relative<S: Simd> {
    /// The tilt about each tangent, and the parting at the centre.
    pub opening: WideVec<S>,
    /// The slip along each tangent, and the twist times the radius.
    pub slip: WideVec<S>,
}

/// What a [`Finish`](crate::material::Finish) changes in a visit.
#[derive(Clone, Copy)]
pub(crate) struct Extras<S: Simd> {
    pub belt: WideVec<S>,
    /// The rate and keep for [`Goal::Relax`], in which a soft surface stays soft.
    pub relaxed: [Wide<S>; 2],
}

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    #[inline(always)]
    pub fn relative(&self, [a, b]: &[WideTwist<S>; 2]) -> Relative<S> {
        let [t1, t2, n] = self.frame;
        let (linear, angular) = (b.at(self.arms[1]) - a.at(self.arms[0]), b.angular - a.angular);
        let zero = linear.x.filled(0.0);
        let [tilt1, tilt2, twist] = match N {
            1 => [zero; 3],
            _ => [angular.dot(t1), angular.dot(t2), angular.dot(n) * self.face.radius],
        };
        Relative {
            opening: WideVec::new(tilt1, tilt2, linear.dot(n)),
            slip: WideVec::new(linear.dot(t1), linear.dot(t2), twist),
        }
    }

    /// How far point `i` opens for an opening of the whole contact.
    #[inline(always)]
    pub fn at_point(&self, i: usize, opening: WideVec<S>) -> Wide<S> {
        let [x, y] = self.points[i].lever;
        if N == 1 { opening.z } else { opening.z + (x * opening.x + y * opening.y) }
    }

    /// Impulses at the points, as a torque about each tangent and a push at the centre.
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

    #[inline(always)]
    pub fn impulses(&self) -> [Wide<S>; N] {
        let mut impulses = [self.total; N];
        for i in 0..N {
            impulses[i] = self.points[i].impulse;
        }
        impulses
    }

    #[inline(always)]
    pub fn apply(&self, bodies: &mut [WideTwist<S>; 2], push: WideVec<S>, friction: WideVec<S>) {
        let [t1, t2, n] = self.frame;
        let linear = n * push.z + t1 * friction.x + t2 * friction.y;
        let mut torques = [self.arms[0].cross(linear), self.arms[1].cross(linear)];
        if N > 1 {
            let couple = t1 * push.x + t2 * push.y + n * (friction.z * self.face.radius);
            torques = [torques[0] + couple, torques[1] + couple];
        }
        bodies[0] =
            bodies[0] - self.inverse_mass[0].respond(WideTwist { linear, angular: torques[0] });
        bodies[1] =
            bodies[1] + self.inverse_mass[1].respond(WideTwist { linear, angular: torques[1] });
    }

    /// The arms stand still for a step, so a face would slowly leave a turntable along its tangent. This finds the
    /// slip that they miss in the middle of the next substep, once the centres have `shifted` against each other.
    #[inline(always)]
    fn follow_turning(&mut self, [a, b]: &[WideTwist<S>; 2], shifted: WideVec<S>, h: f32) {
        if N > 1 {
            let missed =
                (shifted + (b.linear - a.linear) * self.size.filled(0.5 * h)).cross(a.angular);
            self.face.carry = [missed.dot(self.frame[0]), missed.dot(self.frame[1])];
        }
    }

    #[inline(always)]
    pub fn update_inertia(&mut self, simd: S, lanes: &Lanes, cx: &Context) {
        let has_turned = |side, lane| cx.bodies.rows[lanes.row(side, lane)].inertia_turned;
        if (0..lanes.count).any(|lane| has_turned(0, lane) || has_turned(1, lane)) {
            self.inverse_mass = WideInverseMass::gather(simd, lanes, &cx.bodies.inverse_masses);
            self.find_responses();
        }
    }

    /// Brings the gaps up to date with the bodies' motion.
    #[inline(always)]
    pub fn update_gaps(
        &mut self,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        bodies: &[WideTwist<S>; 2],
    ) {
        let motions = lanes.gather(simd, &cx.bodies.motions);
        self.follow_turning(bodies, motions[1].linear - motions[0].linear, cx.substep.h);
        let closed = self.relative(&motions).opening;
        for i in 0..N {
            self.points[i].gap += self.at_point(i, closed - self.closed);
            self.total += self.points[i].impulse;
        }
        self.closed = closed;
    }
}

impl<S: Simd, const N: usize> Bundle<S> for ContactBundle<S, N> {
    type Record = Manifold;

    #[inline(always)]
    fn assemble(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        _: &mut Option<Self>,
    ) -> Self {
        Self::new(simd, lanes, cx, velocities, None)
    }

    #[inline(always)]
    fn measure_error(&mut self, _: S, _: &Lanes, _: &Context) -> Wide<S> {
        self.overlap()
    }

    #[inline(always)]
    fn store(&self, substep: &Substep, manifolds: Records<Manifold>) {
        self.write_states(substep, WideVec::zero(self.total.simd), manifolds);
    }

    fn remember(&mut self, substep: &Substep) {
        self.set_preload(self.impulses(), substep);
    }

    fn export_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.write_rows(lanes, lane, cx, None, system);
    }

    fn import_impulses(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut Impulses,
    ) {
        self.read_rows(lanes, lane, cx, impulses);
    }
}
