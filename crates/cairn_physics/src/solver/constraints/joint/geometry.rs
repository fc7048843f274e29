//! The value of each coordinate of a joint, and its Jacobian.

use std::f32::consts::TAU;

use glam::Vec3A;

use super::carrier::add_spin;
use super::{Pair, dot};
use crate::joint::{Joint, RowCoordinate};
use crate::limits::MIN_LENGTH;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::Lanes;
use crate::{Axis, Coordinate};

/// Where a joint is fixed to its bodies. This holds for a whole step.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Mounts<S: Simd> {
    /// From the first centre of mass to the second, when the step began.
    offset: WideVec<S>,
    /// In each body's axes: from its centre of mass to its frame, and how that is turned.
    arms: [WideVec<S>; 2],
    axes: [WideQuat<S>; 2],
    /// The first centre of mass, when the step began.
    pub center: WideVec<S>,
}

/// Where a joint's two origins lie in the world, at some moment of a step. A pivot needs no more.
#[derive(Clone, Copy)]
pub(crate) struct Origins<S: Simd> {
    /// From each centre of mass to its frame.
    pub arms: [WideVec<S>; 2],
    /// From the first frame to the second.
    pub span: WideVec<S>,
    /// The acceleration of `span` that comes from the arms swinging round.
    pub whirl: WideVec<S>,
    rotations: [WideQuat<S>; 2],
    spins: [WideVec<S>; 2],
    /// How each spin would change without a torque.
    accelerations: [WideVec<S>; 2],
}

/// How the two frames lie then.
#[derive(Clone, Copy)]
pub(crate) struct Geometry<S: Simd> {
    pub arms: [WideVec<S>; 2],
    pub span: WideVec<S>,
    whirl: WideVec<S>,
    axes: [WideQuat<S>; 2],
    center: WideVec<S>,
    /// The sum of h·velocity since the step began, less the turn of a gear's carrier.
    motions: Pair<S>,
    velocities: Pair<S>,
    accelerations: [WideVec<S>; 2],
}

/// A coordinate's value, and how it changes with each body's velocity.
#[derive(Clone, Copy)]
pub(crate) struct Reading<S: Simd> {
    pub value: Wide<S>,
    pub jacobian: Pair<S>,
    /// The value's second derivative at constant velocities, where that is known. Allowing for it
    /// makes a swinging body follow the chord of its arc, and so keep its energy.
    pub curvature: Wide<S>,
}

impl<S: Simd> Mounts<S> {
    #[inline(always)]
    pub fn new(simd: S, joints: [&Joint; LANES], lanes: &Lanes, cx: &Context) -> Self {
        let (zero, unturned) = (WideVec::zero(simd), WideQuat::splat(simd, glam::Quat::IDENTITY));
        let (mut centers, mut arms, mut axes) = ([zero; 2], [zero; 2], [unturned; 2]);
        for side in 0..2 {
            let frames = each_lane!(lane => &joints[lane].desc.frames[side]);
            let bodies = each_lane!(lane => &cx.bodies.rows[lanes.row(side, lane)]);
            let local = each_lane!(lane => frames[lane].position - bodies[lane].local_center);
            centers[side] = WideVec::gather(simd, each_lane!(lane => bodies[lane].center));
            arms[side] = WideVec::gather(simd, local);
            axes[side] = WideQuat::gather(simd, each_lane!(lane => frames[lane].rotation));
        }
        Self { offset: centers[1] - centers[0], arms, axes, center: centers[0] }
    }

    /// At the bodies' present poses.
    #[inline(always)]
    pub fn origins(&self, simd: S, lanes: &Lanes, cx: &Context) -> Origins<S> {
        let (mut arms, mut rotations) = (self.arms, self.axes);
        let (mut spins, mut accelerations, mut whirls, mut shifts) = (arms, arms, arms, arms);
        for side in 0..2 {
            let rows = each_lane!(lane => lanes.row(side, lane));
            rotations[side] =
                WideQuat::gather(simd, each_lane!(lane => cx.bodies.rotations[rows[lane]]));
            shifts[side] =
                WideVec::gather(simd, each_lane!(lane => cx.bodies.motions[rows[lane]].linear));
            let spin = WideVec::gather(
                simd,
                each_lane!(lane => cx.bodies.rows[rows[lane]].initial.angular),
            );
            // The curvature is a series in hω, which only misleads once that nears one.
            let resolved = spin.dot(spin).simd_lt(0.25 * cx.substep.inverse_h.powi(2));
            spins[side] = spin.or_else(resolved, WideVec::zero(simd));
            arms[side] = rotations[side] * arms[side];
            let acceleration = WideVec::gather(
                simd,
                each_lane!(lane => cx.bodies.rows[rows[lane]].angular_acceleration),
            );
            accelerations[side] = acceleration.or_else(resolved, WideVec::zero(simd));
            // The arm's chord, to the fourth order in hω.
            let (inward, h) = (spins[side].cross(spins[side].cross(arms[side])), cx.substep.h);
            whirls[side] = inward * (spin.dot(spin) * (-h * h / 12.0) + 1.0)
                + spins[side].cross(inward) * Wide::splat(simd, h / 3.0)
                + accelerations[side].cross(arms[side]);
        }
        // Like is taken from like first, so that a joint far from the origin keeps its digits.
        let span = self.offset + (arms[1] - arms[0]) + (shifts[1] - shifts[0]);
        Origins { arms, span, whirl: whirls[1] - whirls[0], rotations, spins, accelerations }
    }

    #[inline(always)]
    pub fn geometry(
        &self,
        simd: S,
        origins: &Origins<S>,
        lanes: &Lanes,
        cx: &Context,
    ) -> Geometry<S> {
        let Origins { arms, span, whirl, rotations, spins, accelerations } = *origins;
        let mut motions = lanes.gather(simd, &cx.bodies.motions);
        if let Some(carrier) = lanes.carrier() {
            motions = add_spin(motions, -cx.bodies.motions[carrier].angular);
        }
        let mut velocities = motions;
        for side in 0..2 {
            let linear = each_lane!(lane => cx.bodies.rows[lanes.row(side, lane)].initial.linear);
            velocities[side] =
                WideTwist { linear: WideVec::gather(simd, linear), angular: spins[side] };
        }
        let axes = [rotations[0] * self.axes[0], rotations[1] * self.axes[1]];
        Geometry {
            arms,
            span,
            whirl,
            axes,
            center: self.center,
            motions,
            velocities,
            accelerations,
        }
    }
}

impl<S: Simd> Geometry<S> {
    /// Reads a gauge. `previous` is its value when the step began, for those that count turns.
    #[inline(always)]
    pub fn read(&self, gauge: &RowCoordinate, previous: Wide<S>) -> Reading<S> {
        match *gauge {
            RowCoordinate::Tilt(axis) => {
                // d(2q)/dt = (w − v×)ω for q = (v, w), with ω in the first frame.
                let (q, e) = (self.relative(), self.unit(axis));
                // That vanishes along v at half a turn. The last term, which is of third order in the error,
                // keeps the row from asking for an endless speed there.
                let half = q.v.dot(e);
                let bent = q.v * (half * half * half * half.filled(1.0).copysign(q.w));
                let axis = self.axes[0] * (e * q.w + q.v.cross(e) + bent);
                let ([a, b], [first, second]) = (self.velocities, self.accelerations);
                let curvature = axis.dot(second - first + b.angular.cross(a.angular));
                Reading { curvature, ..turning(half * 2.0, axis) }
            }
            RowCoordinate::Of(ref coordinate) => self.read_apart(coordinate, previous),
        }
    }

    /// Out of line, so that every caller shares one copy of [`coordinate`](Self::coordinate).
    #[inline(never)]
    fn read_apart(&self, coordinate: &Coordinate, previous: Wide<S>) -> Reading<S> {
        previous.simd.vectorize(
            #[inline(always)]
            || self.coordinate(coordinate, previous),
        )
    }

    #[inline(always)]
    fn coordinate(&self, coordinate: &Coordinate, previous: Wide<S>) -> Reading<S> {
        let (simd, zero) = (previous.simd, previous.filled(0.0));
        match *coordinate {
            // The axis turns with the first body, which therefore acts at the second frame.
            Coordinate::Linear(axis) => {
                let (direction, [a, b]) = (self.axes[0] * self.unit(axis), self.velocities);
                let (turning, parting) =
                    (a.angular.cross(direction), b.at(self.arms[1]) - a.at(self.arms[0]));
                let bending = a.angular.cross(turning) + self.accelerations[0].cross(direction);
                let curvature =
                    self.whirl.dot(direction) + parting.dot(turning) * 2.0 + self.span.dot(bending);
                Reading { curvature, ..self.along(direction, self.arms[0] + self.span) }
            }
            Coordinate::Distance => {
                let (length, [a, b]) = (self.span.length(), self.velocities);
                let direction =
                    self.span.direction().or_else(length.simd_gt(0.0), self.unit(Axis::Y));
                let across = (b.at(self.arms[1]) - a.at(self.arms[0])).cross(direction);
                let orbit = across.dot(across) / length.at_least(MIN_LENGTH);
                let curvature = orbit + self.whirl.dot(direction);
                Reading { curvature, ..self.along(direction, self.arms[0]) }
            }
            Coordinate::Angular(axis) => {
                let (q, [a, b]) = (self.relative(), self.in_world(axis));
                let angle = atan2(q.v.dot(self.unit(axis)), q.w) * 2.0;
                // Twist loses its meaning as the two axes become opposed.
                let axis = (a + b) * (a.dot(b) + 1.0).at_least(0.1).recip_or_zero();
                let reading = turning(angle, axis);
                let expected = self.integrated(reading.jacobian, previous).value;
                let turns = ((expected - angle) * (1.0 / TAU)).round_ties_even();
                Reading { value: angle + turns * TAU, ..reading }
            }
            Coordinate::Swing => {
                let [a, b] = self.in_world(Axis::X);
                let hinge = a.cross(b);
                turning(atan2(hinge.length(), a.dot(b)), hinge.direction())
            }
            Coordinate::Orientation(axis, target) => {
                let q = WideQuat::splat(simd, target.conjugate()) * self.relative();
                let angle = (atan2(q.v.length(), q.w.abs()) * 2.0).copysign(q.w);
                let e = self.unit(axis);
                turning(q.v.direction().dot(e) * angle, self.axes[1] * e)
            }
            Coordinate::Gear { ratio } => {
                let [a, b] = self.in_world(Axis::X);
                let first = WideTwist::about(a * zero.filled(ratio));
                self.integrated([first, WideTwist::about(b)], previous)
            }
            Coordinate::RackAndPinion { radius } => {
                // Seen from the rack: how the pinion's centre moves, and how the pinion turns.
                let [spin, slide] = self.in_world(Axis::X);
                let turn = WideTwist::about(spin * zero.filled(radius));
                let pinion = -WideTwist::along(slide, self.arms[0]) - turn;
                let rack = WideTwist::along(slide, self.arms[1] - self.span) + turn;
                self.integrated([pinion, rack], previous)
            }
            Coordinate::Pulley { wheels, ratio } => {
                let origin = self.center + self.motions[0].linear + self.arms[0];
                let first = origin - WideVec::splat(simd, wheels[0].into());
                let second = origin + self.span - WideVec::splat(simd, wheels[1].into());
                let jacobian = [
                    WideTwist::along(first.direction(), self.arms[0]),
                    WideTwist::along(second.direction() * zero.filled(ratio), self.arms[1]),
                ];
                let value = first.length() + second.length() * ratio;
                Reading { value, jacobian, curvature: zero }
            }
        }
    }

    /// How far the bodies have turned against each other about the X axis in this step.
    #[inline(always)]
    pub fn turned(&self) -> Wide<S> {
        (self.motions[1].angular - self.motions[0].angular).dot(self.in_world(Axis::X)[0])
    }

    #[inline(always)]
    fn unit(&self, axis: Axis) -> WideVec<S> {
        WideVec::splat(self.span.x.simd, Vec3A::AXES[axis as usize])
    }

    /// An axis of each frame.
    #[inline(always)]
    fn in_world(&self, axis: Axis) -> [WideVec<S>; 2] {
        [self.axes[0] * self.unit(axis), self.axes[1] * self.unit(axis)]
    }

    /// The second frame's rotation in the first.
    #[inline(always)]
    fn relative(&self) -> WideQuat<S> {
        self.axes[0].conjugate() * self.axes[1]
    }

    #[inline(always)]
    fn along(&self, direction: WideVec<S>, first_arm: WideVec<S>) -> Reading<S> {
        let value = self.span.dot(direction);
        let jacobian =
            [-WideTwist::along(direction, first_arm), WideTwist::along(direction, self.arms[1])];
        Reading { value, jacobian, curvature: value.filled(0.0) }
    }

    /// A coordinate that no pose determines, and that is summed from the motion.
    #[inline(always)]
    fn integrated(&self, jacobian: Pair<S>, previous: Wide<S>) -> Reading<S> {
        let value = previous + dot(jacobian, self.motions);
        Reading { value, jacobian, curvature: value.filled(0.0) }
    }
}

impl<S: Simd> Reading<S> {
    /// That of a row which is not there.
    #[inline(always)]
    pub fn nothing(simd: S) -> Self {
        turning(Wide::splat(simd, 0.0), WideVec::zero(simd))
    }

    /// This in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    pub fn or_else(self, mask: Mask<S>, other: Self) -> Self {
        let ([a, b], [c, d]) = (self.jacobian, other.jacobian);
        Self {
            value: mask.select(self.value, other.value),
            jacobian: [a.or_else(mask, c), b.or_else(mask, d)],
            curvature: mask.select(self.curvature, other.curvature),
        }
    }
}

#[inline(always)]
fn turning<S: Simd>(value: Wide<S>, axis: WideVec<S>) -> Reading<S> {
    let jacobian = [WideTwist::about(-axis), WideTwist::about(axis)];
    Reading { value, jacobian, curvature: value.filled(0.0) }
}
