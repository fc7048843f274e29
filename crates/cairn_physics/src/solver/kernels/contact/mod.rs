//! The sweep's visit to a contact of `N` points.
//!
//! The points of a manifold share their normal, so their speeds are combinations of only three
//! numbers: how fast the surfaces tilt about each tangent, and how fast they part. They also share
//! one friction cone, at the centre of pressure:
//!
//! ```text
//! γᵢ ≥ 0,    ‖(γ_t1, γ_t2, torque/radius)‖ ≤ μ Σγᵢ
//! ```
//!
//! A visit reads the bodies once, solves the points against each other, then friction within the
//! bound that they set, and writes the bodies once. Its fixed points obey Coulomb's law exactly: the
//! normal rows never see the slip, so a sliding body does not lift.

mod assembly;
mod export;
mod finished;
mod impact;
mod paper;

pub(super) use finished::FinishedBundle;
pub(super) use paper::ConeBundle;

use super::mobility::WideMobility;
use super::{Bundle, Context, Pass};
use crate::collision::Manifold;
use crate::math::Twist;
use crate::simd::*;
use crate::solver::batch::Batch;
use crate::solver::commit::Records;
use crate::solver::layout::{Lanes, Velocities};
use crate::solver::system::{Goal, Impulses, System};
use crate::tuning::FACE_PASSES;

/// Where the six entries above the diagonal of a symmetric 4 × 4 matrix are kept.
pub(super) const fn pair_index(i: usize, j: usize) -> usize {
    let (low, high) = if i < j { (i, j) } else { (j, i) };
    high * (high - 1) / 2 + low
}

#[derive(Clone, Copy)]
pub(super) struct Point<S: Simd> {
    /// The point's speed for a unit tilt about each tangent.
    pub lever: [Wide<S>; 2],
    /// 1/Wᵢᵢ.
    pub step: Wide<S>,
    pub gap: Wide<S>,
    pub impulse: Wide<S>,
}

/// Vectors in the contact's own frame are (t₁, t₂, n).
#[repr(C)]
pub(super) struct ContactBundle<S: Simd, const N: usize> {
    /// Whether any lane has restitution.
    pub bouncy: bool,
    /// The two tangents and the normal.
    pub frame: [WideVec<S>; 3],
    /// From each centre of mass to the centre of pressure.
    pub arms: [WideVec<S>; 2],
    pub mobility: [WideMobility<S>; 2],
    pub points: [Point<S>; N],
    /// Along each tangent, and the torque about the normal over `radius`.
    pub friction: WideVec<S>,
    pub coefficient: Wide<S>,
    /// 1/λmax of friction's block of W, which is the longest step that is safe in any direction.
    pub friction_step: Wide<S>,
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
    pub size: Wide<S>,
    /// The fastest approach that the last visit still found.
    pub unmet: Wide<S>,
}

/// What only a contact with several points needs.
#[derive(Clone, Copy)]
pub(super) struct Face<S: Simd> {
    /// The entries of W between points, by [`pair_index`].
    pub coupling: [Wide<S>; 6],
    /// How the slip answers a torque about each tangent.
    pub slip_by_tilt: [WideVec<S>; 2],
    /// The mean distance of the load from its centre.
    pub radius: Wide<S>,
    pub rate: Wide<S>,
    pub keep: Wide<S>,
}

/// The motion of the second surface relative to the first, in the contact's frame.
#[derive(Clone, Copy)]
pub(super) struct Relative<S: Simd> {
    /// The tilt about each tangent, and the parting at the centre.
    pub opening: WideVec<S>,
    /// The slip along each tangent, and the twist times the radius.
    pub slip: WideVec<S>,
}

/// What a [`Finish`](crate::material::Finish) changes in a visit.
#[derive(Clone, Copy)]
pub(super) struct Extras<S: Simd> {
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
        bodies[0] = bodies[0] - self.mobility[0].respond(WideTwist { linear, angular: torques[0] });
        bodies[1] = bodies[1] + self.mobility[1].respond(WideTwist { linear, angular: torques[1] });
    }

    /// Gauss-Seidel on the points: `γᵢ ← max(0, aloneᵢ − weightᵢ Σⱼ Wᵢⱼ Δγⱼ)`, where `alone` is what each
    /// point would take by itself. Returns the changes Δγ.
    #[inline(always)]
    pub fn share_load(
        &self,
        alone: &[Wide<S>; N],
        weights: &[Wide<S>; N],
        impulses: &mut [Wide<S>; N],
        passes: usize,
    ) -> [Wide<S>; N] {
        let before = *impulses;
        let mut changes = [before[0].filled(0.0); N];
        for pass in 0..if N == 1 { 1 } else { passes } {
            for i in 0..N {
                let mut impulse = alone[i];
                // The latest change comes last, so that the others need not wait for it.
                for k in 1..N {
                    let j = (i + k) % N;
                    if pass > 0 || j < i {
                        impulse -= weights[i] * self.face.coupling[pair_index(i, j)] * changes[j];
                    }
                }
                impulses[i] = impulse.at_least(0.0);
                changes[i] = impulses[i] - before[i];
            }
        }
        changes
    }

    /// One projected step of friction from `friction`, once `push` has been added to the normal load.
    #[inline(always)]
    pub fn rub(
        &self,
        friction: WideVec<S>,
        slip: WideVec<S>,
        push: WideVec<S>,
        load: Wide<S>,
    ) -> WideVec<S> {
        let mut slip = slip + self.slip_by_push * push.z;
        if N > 1 {
            slip = slip + self.face.slip_by_tilt[0] * push.x + self.face.slip_by_tilt[1] * push.y;
        }
        let mut trial = friction - slip * self.friction_step;
        if N == 1 {
            trial.z = load.filled(0.0);
        }
        within(trial, self.coefficient * load)
    }

    /// Brings the gaps up to date with the bodies' motion.
    #[inline(always)]
    pub fn follow(&mut self, simd: S, lanes: &Lanes, cx: &Context) {
        let closed = self.relative(&lanes.gather(simd, &cx.movers.motions)).opening;
        for i in 0..N {
            self.points[i].gap += self.at_point(i, closed - self.closed);
            self.total += self.points[i].impulse;
        }
        self.closed = closed;
    }

    #[inline(always)]
    fn solve(
        &mut self,
        goal: Goal,
        cx: &Context,
        bodies: &mut [WideTwist<S>; 2],
        extras: Option<&Extras<S>>,
    ) -> Wide<S> {
        let (substep, zero) = (cx.substep, self.total.filled(0.0));
        let one = zero.filled(1.0);
        let Relative { opening, mut slip } = self.relative(bodies);
        let [rate, keep] = match (goal, extras) {
            (Goal::Push, _) if N == 1 => [zero.filled(substep.point.rate), one],
            (Goal::Push, _) => [self.face.rate, self.face.keep],
            (Goal::Relax, None) => [zero, one],
            (Goal::Relax, Some(extras)) => extras.relaxed,
        };

        let (mut alone, mut weights) = ([zero; N], [zero; N]);
        for i in 0..N {
            let Point { step, gap, impulse, .. } = self.points[i];
            let speed = self.at_point(i, opening);
            // An open gap may close within the substep, and no sooner.
            let open = gap.simd_gt(0.0);
            let bias = open
                .select(gap * substep.inverse_h, (gap * rate).at_least(-substep.max_push_speed));
            let mut keep = open.select(one, keep);
            if goal == Goal::Relax && self.bouncy {
                // What is about to bounce must keep its speed for the next impact pass.
                keep =
                    (impulse.simd_eq(0.0) & speed.simd_lt(-self.bounce_speed)).select(zero, keep);
            }
            if goal == Goal::Relax {
                let unmet = -keep * (speed + bias);
                self.unmet = if i == 0 { unmet } else { unmet.at_least(self.unmet) };
            }
            alone[i] = keep * (impulse - step * (speed + bias));
            weights[i] = keep * step;
        }
        let mut impulses = self.impulses();
        let changes = self.share_load(&alone, &weights, &mut impulses, FACE_PASSES);
        let (push, mut load) = (self.resultant(&changes), zero);
        if goal == Goal::Relax {
            // `follow` has counted what the substep held until now.
            self.total += push.z;
        }
        for i in 0..N {
            self.points[i].impulse = impulses[i];
            load = if i == 0 { impulses[0] } else { load + impulses[i] };
        }

        if let Some(extras) = extras {
            slip = slip + extras.belt;
        }
        let friction = self.rub(self.friction, slip, push, load);
        let shear = friction - self.friction;
        self.friction = friction;
        self.apply(bodies, push, shear);

        let mut residual = zero;
        if substep.measure {
            residual = shear.dot(shear).sqrt() * self.friction_step.recip_or_zero();
            for i in 0..N {
                residual =
                    (changes[i].abs() * self.points[i].step.recip_or_zero()).at_least(residual);
            }
        }
        residual
    }

    /// A visit, on velocities that the caller loads and stores.
    #[inline(always)]
    pub fn act(
        &mut self,
        pass: Pass,
        lanes: &Lanes,
        cx: &Context,
        bodies: &mut [WideTwist<S>; 2],
        extras: Option<&Extras<S>>,
    ) -> Wide<S> {
        let simd = self.total.simd;
        if matches!(pass, Pass::Follow | Pass::Solve { goal: Goal::Relax, first: true }) {
            self.follow(simd, lanes, cx);
        }
        match pass {
            Pass::WarmStart => self.apply(bodies, self.resultant(&self.impulses()), self.friction),
            Pass::Impact => return self.bounce(cx, bodies, extras),
            Pass::Solve { goal: Goal::Push, .. } => {
                return self.solve(Goal::Push, cx, bodies, extras);
            }
            Pass::Solve { goal: Goal::Relax, .. } => {
                return self.solve(Goal::Relax, cx, bodies, extras);
            }
            Pass::Follow | Pass::Relinearise | Pass::Gauge => {}
        }
        Wide::splat(simd, 0.0)
    }
}

/// The nearest vector that is no longer than `bound`.
#[inline(always)]
pub(super) fn within<S: Simd>(vector: WideVec<S>, bound: Wide<S>) -> WideVec<S> {
    let length = vector.dot(vector).sqrt();
    vector * length.simd_gt(bound).select(bound / length, bound.filled(1.0))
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

    fn can_bounce(&self) -> bool {
        self.bouncy
    }

    #[inline(always)]
    fn visit(&mut self, simd: S, pass: Pass, cx: &Context, mut velocities: Velocities) -> Wide<S> {
        if pass == Pass::Impact && !self.bouncy {
            return Wide::splat(simd, 0.0);
        }
        let mut bodies = velocities.load(simd);
        let speed = self.act(pass, velocities.lanes(), cx, &mut bodies, None);
        velocities.store(bodies);
        speed
    }

    #[inline(always)]
    fn conclude(&mut self, _: S, _: &Lanes, cx: &Context) -> Wide<S> {
        self.error(cx)
    }

    #[inline(always)]
    fn commit(&self, batch: &Batch, manifolds: Records<Manifold>) {
        self.write_states(batch, WideVec::zero(self.total.simd), manifolds);
    }

    fn state(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.write_rows(lanes, lane, cx, None, system);
    }

    fn absorb(&mut self, lanes: &Lanes, lane: usize, cx: &Context, impulses: &mut Impulses) {
        self.read_rows(lanes, lane, cx, impulses);
    }
}
