//! Joint kinematics: the two frames of a joint in the world, and the value, Jacobian and curvature
//! of each coordinate between them. It works on eight joints at once, one in each SIMD lane,
//! whenever they are linearised or measured. It reads the poses and velocities of the solver's
//! bodies, and writes nothing.
//!
//! A *coordinate* C is an angle or a distance that a row constrains, and its *curvature* is d²C/dt²
//! without any force. A *carrier* is the third body of a gear, which holds its axles. h is the
//! length of a substep, and ω an angular velocity. Vectors are in world axes unless they are said
//! not to be.

use std::f32::consts::TAU;

use glam::Vec3A;

use super::carrier::add_spin;
use super::{TwistPair, dot};
use crate::joint::{Joint, RowCoordinate};
use crate::limits::MIN_LENGTH;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::Lanes;
use crate::tuning::MAX_SQUARED_TURN;
use crate::{Axis, Coordinate};

/// The floor on 1 + a·b, by which the Jacobian of a *twist* is divided. The twist is the rotation
/// about one axis, which is a in the first frame and b in the second.
const MIN_AXIS_ALIGNMENT: f32 = 0.1;

/// Where a joint's frames are fixed to its bodies. This is constant for a step.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct LocalFrames<S: Simd> {
    /// From the first centre of mass to the second, at the start of the step.
    pub offset: WideVec<S>,
    /// From each centre of mass to the origin of its frame, in the body's axes.
    arms: [WideVec<S>; 2],
    /// The rotation of each frame in its body.
    rotations: [WideQuat<S>; 2],
    /// The first centre of mass at the start of the step, relative to the joint's `origin`.
    center: WideVec<S>,
}

/// The origins of a joint's two frames in the world, at some moment of a step. A point-to-point
/// constraint needs no more.
#[derive(Clone, Copy)]
pub(crate) struct Origins<S: Simd> {
    /// From each centre of mass to the origin of its frame.
    pub arms: [WideVec<S>; 2],
    /// From the first origin to the second.
    pub separation: WideVec<S>,
    /// The relative acceleration of the origins that comes from the rotation of the arms.
    pub arm_acceleration: WideVec<S>,
    /// The rotation of each body.
    rotations: [WideQuat<S>; 2],
    /// The angular velocity of each body, or zero where the spin is too high for the curvature to
    /// hold.
    spins: [WideVec<S>; 2],
    /// The angular acceleration of each body without a torque.
    angular_accelerations: [WideVec<S>; 2],
}

/// A joint's two frames in the world and their motion, from which any coordinate can be evaluated.
#[derive(Clone, Copy)]
pub(crate) struct WorldFrames<S: Simd> {
    /// From each centre of mass to the origin of its frame.
    pub arms: [WideVec<S>; 2],
    /// From the first origin to the second.
    pub separation: WideVec<S>,
    /// The relative acceleration of the origins that comes from the rotation of the arms.
    arm_acceleration: WideVec<S>,
    /// The rotation of each frame.
    rotations: [WideQuat<S>; 2],
    /// The first centre of mass at the start of the step, relative to the joint's `origin`.
    center: WideVec<S>,
    /// Each body's sum of h·velocity since the step began, less the rotation of a gear's carrier.
    displacements: TwistPair<S>,
    /// Each body's velocity at the start of the substep.
    velocities: TwistPair<S>,
    /// The angular acceleration of each body without a torque.
    angular_accelerations: [WideVec<S>; 2],
}

/// A coordinate's value and its derivatives.
#[derive(Clone, Copy)]
pub(crate) struct Evaluation<S: Simd> {
    pub value: Wide<S>,
    /// J, such that the value changes at the rate Jv.
    pub jacobian: TwistPair<S>,
    /// The value's second time derivative without any force, or zero where that is not known.
    /// Allowing for the curvature makes a swinging body follow the chord of its arc, and so keep
    /// its energy.
    pub curvature: Wide<S>,
}

impl<S: Simd> LocalFrames<S> {
    /// Frames at the centres of mass of two bodies in one place.
    #[inline(always)]
    pub fn identity(simd: S) -> Self {
        let (zero, identity) = (WideVec::zero(simd), WideQuat::splat(simd, glam::Quat::IDENTITY));
        Self { offset: zero, arms: [zero; 2], rotations: [identity; 2], center: zero }
    }

    #[inline(always)]
    pub fn new(simd: S, joints: [&Joint; LANES], lanes: &Lanes, cx: &Context) -> Self {
        let Self { mut arms, rotations: mut frame_rotations, .. } = Self::identity(simd);
        for side in 0..2 {
            let frames = each_lane!(lane => &joints[lane].desc.frames[side]);
            let bodies = each_lane!(lane => &cx.bodies.entries[lanes.body_index(side, lane)]);
            let local = each_lane!(lane => frames[lane].position - bodies[lane].local_center);
            arms[side] = WideVec::gather(simd, local);
            frame_rotations[side] =
                WideQuat::gather(simd, each_lane!(lane => frames[lane].rotation));
        }
        let center = |side, lane| cx.bodies.entries[lanes.body_index(side, lane)].center;
        Self {
            offset: WideVec::gather(simd, each_lane!(lane => center(1, lane) - center(0, lane))),
            arms,
            rotations: frame_rotations,
            center: WideVec::gather(
                simd,
                each_lane!(lane => center(0, lane) - joints[lane].origin),
            ),
        }
    }

    /// The origins at the bodies' present poses.
    #[inline(always)]
    pub fn origins(&self, simd: S, lanes: &Lanes, cx: &Context) -> Origins<S> {
        let (mut arms, mut rotations) = (self.arms, self.rotations);
        let (mut spins, mut angular_accelerations, mut arm_accelerations, mut translations) =
            (arms, arms, arms, arms);
        for side in 0..2 {
            let indices = each_lane!(lane => lanes.body_index(side, lane));
            rotations[side] =
                WideQuat::gather(simd, each_lane!(lane => cx.bodies.rotations[indices[lane]]));
            translations[side] = WideVec::gather(
                simd,
                each_lane!(lane => cx.bodies.displacements[indices[lane]].linear),
            );
            let spin = WideVec::gather(
                simd,
                each_lane!(lane => cx.bodies.entries[indices[lane]].substep_start_velocity.angular),
            );
            // The curvature is a series in hω, which misleads once hω nears one.
            let resolved = spin.dot(spin).simd_lt(MAX_SQUARED_TURN * cx.substep.inverse_h.powi(2));
            spins[side] = spin.or_else(resolved, WideVec::zero(simd));
            arms[side] = rotations[side] * arms[side];
            let acceleration = WideVec::gather(
                simd,
                each_lane!(lane => cx.bodies.entries[indices[lane]].angular_acceleration),
            );
            angular_accelerations[side] = acceleration.or_else(resolved, WideVec::zero(simd));
            // The acceleration that, held for a substep, takes the arm's end along the chord of its
            // arc, to the fourth order in hω.
            let (centripetal, h) = (spins[side].cross(spins[side].cross(arms[side])), cx.substep.h);
            arm_accelerations[side] = centripetal * (spin.dot(spin) * (-h * h / 12.0) + 1.0)
                + spins[side].cross(centripetal) * Wide::splat(simd, h / 3.0)
                + angular_accelerations[side].cross(arms[side]);
        }
        // The small terms are subtracted from each other first, so that a joint on a large
        // body keeps its precision.
        let separation = self.offset + (arms[1] - arms[0]) + (translations[1] - translations[0]);
        Origins {
            arms,
            separation,
            arm_acceleration: arm_accelerations[1] - arm_accelerations[0],
            rotations,
            spins,
            angular_accelerations,
        }
    }

    /// Completes `origins` with the frames' rotations and the bodies' motion.
    #[inline(always)]
    pub fn world_frames(
        &self,
        simd: S,
        origins: &Origins<S>,
        lanes: &Lanes,
        cx: &Context,
    ) -> WorldFrames<S> {
        let Origins { arms, separation, arm_acceleration, rotations, spins, angular_accelerations } =
            *origins;
        let mut displacements = lanes.gather(simd, &cx.bodies.displacements);
        if let Some(carrier) = lanes.carrier() {
            displacements = add_spin(displacements, -cx.bodies.displacements[carrier].angular);
        }
        let mut velocities = displacements;
        for side in 0..2 {
            let linear = each_lane!(lane => cx.bodies.entries[lanes.body_index(side, lane)].substep_start_velocity.linear);
            velocities[side] =
                WideTwist { linear: WideVec::gather(simd, linear), angular: spins[side] };
        }
        let frame_rotations = [rotations[0] * self.rotations[0], rotations[1] * self.rotations[1]];
        WorldFrames {
            arms,
            separation,
            arm_acceleration,
            rotations: frame_rotations,
            center: self.center,
            displacements,
            velocities,
            angular_accelerations,
        }
    }
}

impl<S: Simd> WorldFrames<S> {
    /// Evaluates a row's coordinate. `previous` is the value at the start of the step, which
    /// coordinates that count whole turns need.
    #[inline(always)]
    pub fn evaluate(&self, coordinate: &RowCoordinate, previous: Wide<S>) -> Evaluation<S> {
        match *coordinate {
            RowCoordinate::Tilt(axis) => {
                // A tilt is a locked angle, with C = 2v·e for the axis e and the second frame's
                // rotation q = (v, w) in the first. d(2v)/dt = (w − v×)ω, for the relative angular
                // velocity ω in the first frame.
                let (q, e) = (self.relative_rotation(), self.unit(axis));
                // That rate vanishes along v at half a turn. The `regulariser`, which is of third
                // order in the error, keeps the row from asking for an infinite speed there.
                let half = q.v.dot(e);
                let regulariser = q.v * (half * half * half * half.splat_like(1.0).copysign(q.w));
                let axis = self.rotations[0] * (e * q.w + q.v.cross(e) + regulariser);
                let ([a, b], [first, second]) = (self.velocities, self.angular_accelerations);
                let curvature = axis.dot(second - first + b.angular.cross(a.angular));
                Evaluation { curvature, ..angle_about(half * 2.0, axis) }
            }
            RowCoordinate::Of(ref coordinate) => self.evaluate_out_of_line(coordinate, previous),
        }
    }

    /// Evaluates a coordinate in a function that is never inlined, so that all callers share one
    /// copy of the code.
    #[inline(never)]
    fn evaluate_out_of_line(&self, coordinate: &Coordinate, previous: Wide<S>) -> Evaluation<S> {
        previous.simd.vectorize(
            #[inline(always)]
            || self.evaluate_coordinate(coordinate, previous),
        )
    }

    /// Evaluates a coordinate. Below, d is the vector between the origins, q = (v, w) is the
    /// quaternion of the second frame in the first, and e is the coordinate's unit axis.
    #[inline(always)]
    fn evaluate_coordinate(&self, coordinate: &Coordinate, previous: Wide<S>) -> Evaluation<S> {
        let (simd, zero) = (previous.simd, previous.splat_like(0.0));
        match *coordinate {
            // C = d·e. The axis e turns with the first body, which therefore acts at the second
            // origin.
            Coordinate::Linear(axis) => {
                let (direction, [a, b]) = (self.rotations[0] * self.unit(axis), self.velocities);
                let (axis_velocity, relative_velocity) =
                    (a.angular.cross(direction), b.at(self.arms[1]) - a.at(self.arms[0]));
                let axis_acceleration =
                    a.angular.cross(axis_velocity) + self.angular_accelerations[0].cross(direction);
                let curvature = self.arm_acceleration.dot(direction)
                    + relative_velocity.dot(axis_velocity) * 2.0
                    + self.separation.dot(axis_acceleration);
                Evaluation {
                    curvature,
                    ..self.distance_along(direction, self.arms[0] + self.separation)
                }
            }
            // C = ‖d‖.
            Coordinate::Distance => {
                let (length, [a, b]) = (self.separation.length(), self.velocities);
                let direction = self
                    .separation
                    .normalize_or_zero()
                    .or_else(length.simd_gt(0.0), self.unit(Axis::Y));
                let across = (b.at(self.arms[1]) - a.at(self.arms[0])).cross(direction);
                let centripetal = across.dot(across) / length.at_least(MIN_LENGTH);
                let curvature = centripetal + self.arm_acceleration.dot(direction);
                Evaluation { curvature, ..self.distance_along(direction, self.arms[0]) }
            }
            // C = 2·atan2(v·e, w), the twist about the axis e, plus whole turns.
            Coordinate::Angular(axis) => {
                let (q, [a, b]) = (self.relative_rotation(), self.in_world(axis));
                let angle = atan2(q.v.dot(self.unit(axis)), q.w) * 2.0;
                // Twist loses its meaning as the two axes become opposed.
                let axis = (a + b) * (a.dot(b) + 1.0).at_least(MIN_AXIS_ALIGNMENT).recip_or_zero();
                let evaluation = angle_about(angle, axis);
                let expected = self.integrated(evaluation.jacobian, previous).value;
                let turns = ((expected - angle) * (1.0 / TAU)).round_ties_even();
                Evaluation { value: angle + turns * TAU, ..evaluation }
            }
            // C is the angle between the two X axes.
            Coordinate::Swing => {
                let [a, b] = self.in_world(Axis::X);
                let hinge = a.cross(b);
                angle_about(atan2(hinge.length(), a.dot(b)), hinge.normalize_or_zero())
            }
            // C is one component of the rotation vector from the target to q.
            Coordinate::Orientation(axis, target) => {
                let q = WideQuat::splat(simd, target.conjugate()) * self.relative_rotation();
                let angle = (atan2(q.v.length(), q.w.abs()) * 2.0).copysign(q.w);
                let e = self.unit(axis);
                angle_about(q.v.normalize_or_zero().dot(e) * angle, self.rotations[1] * e)
            }
            // dC/dt = ratio·ω₁·x₁ + ω₂·x₂, for the X axes x₁ and x₂.
            Coordinate::Gear { ratio } => {
                let [a, b] = self.in_world(Axis::X);
                let first = WideTwist::about(a * zero.splat_like(ratio));
                self.integrated([first, WideTwist::about(b)], previous)
            }
            // dC/dt = (u₂ − u₁)·x₂ − radius·(ω₁ − ω₂)·x₁, for the X axes x₁ of the pinion and x₂ of
            // the rack. u₁ and u₂ are the velocities of the two bodies at the first origin.
            Coordinate::RackAndPinion { radius } => {
                // Seen from the rack: how the pinion's centre moves, and how the pinion turns.
                let [spin, slide] = self.in_world(Axis::X);
                let turn = WideTwist::about(spin * zero.splat_like(radius));
                let pinion = -WideTwist::along(slide, self.arms[0]) - turn;
                let rack = WideTwist::along(slide, self.arms[1] - self.separation) + turn;
                self.integrated([pinion, rack], previous)
            }
            // C = ‖p₁ − wheel₁‖ + ratio·‖p₂ − wheel₂‖, for the origins p₁ and p₂.
            Coordinate::Pulley { wheels, ratio } => {
                let origin = self.center + self.displacements[0].linear + self.arms[0];
                let first = origin - WideVec::splat(simd, wheels[0].into());
                let second = origin + self.separation - WideVec::splat(simd, wheels[1].into());
                let jacobian = [
                    WideTwist::along(first.normalize_or_zero(), self.arms[0]),
                    WideTwist::along(
                        second.normalize_or_zero() * zero.splat_like(ratio),
                        self.arms[1],
                    ),
                ];
                let value = first.length() + second.length() * ratio;
                Evaluation { value, jacobian, curvature: zero }
            }
        }
    }

    /// How far the bodies have turned against each other about the first frame's X axis in this
    /// step, in radians.
    #[inline(always)]
    pub fn angle_turned(&self) -> Wide<S> {
        (self.displacements[1].angular - self.displacements[0].angular)
            .dot(self.in_world(Axis::X)[0])
    }

    #[inline(always)]
    fn unit(&self, axis: Axis) -> WideVec<S> {
        WideVec::splat(self.separation.x.simd, Vec3A::AXES[axis as usize])
    }

    /// One axis of each frame, in world axes.
    #[inline(always)]
    fn in_world(&self, axis: Axis) -> [WideVec<S>; 2] {
        [self.rotations[0] * self.unit(axis), self.rotations[1] * self.unit(axis)]
    }

    /// The second frame's rotation in the first.
    #[inline(always)]
    fn relative_rotation(&self) -> WideQuat<S> {
        self.rotations[0].conjugate() * self.rotations[1]
    }

    /// The distance between the origins along `direction`. The first body acts at the end of
    /// `first_arm`.
    #[inline(always)]
    fn distance_along(&self, direction: WideVec<S>, first_arm: WideVec<S>) -> Evaluation<S> {
        let value = self.separation.dot(direction);
        let jacobian =
            [-WideTwist::along(direction, first_arm), WideTwist::along(direction, self.arms[1])];
        Evaluation { value, jacobian, curvature: value.splat_like(0.0) }
    }

    /// A coordinate that no pose determines, and that is integrated from the bodies' displacements.
    #[inline(always)]
    fn integrated(&self, jacobian: TwistPair<S>, previous: Wide<S>) -> Evaluation<S> {
        let value = previous + dot(jacobian, self.displacements);
        Evaluation { value, jacobian, curvature: value.splat_like(0.0) }
    }
}

impl<S: Simd> Evaluation<S> {
    /// The zero value and Jacobian of an absent row.
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        angle_about(Wide::splat(simd, 0.0), WideVec::zero(simd))
    }

    /// Selects `self` in the lanes of `mask`, and `other` in the rest.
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

/// An angle whose rate is `axis·(ω₂ − ω₁)`.
#[inline(always)]
fn angle_about<S: Simd>(value: Wide<S>, axis: WideVec<S>) -> Evaluation<S> {
    let jacobian = [WideTwist::about(-axis), WideTwist::about(axis)];
    Evaluation { value, jacobian, curvature: value.splat_like(0.0) }
}
