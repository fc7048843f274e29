//! The value of each coordinate of a joint, and its Jacobian.

use std::f32::consts::TAU;

use glam::{Quat, Vec3A};

use super::{Axis, Coordinate};
use crate::limits::MIN_LENGTH;
use crate::math::{Pose, Twist};

/// One of a joint's two bodies, at some moment of a step.
#[derive(Clone, Copy)]
pub(crate) struct End {
    /// The centre of mass when the step began.
    pub center: Vec3A,
    /// The sum of h·velocity since then.
    pub motion: Twist,
    pub rotation: Quat,
    pub local_center: Vec3A,
    pub velocity: Twist,
}

/// How a joint's two frames lie in the world.
#[derive(Clone, Copy, Default)]
pub(crate) struct Geometry {
    /// From each centre of mass to its frame.
    pub arms: [Vec3A; 2],
    /// From the first frame to the second.
    pub span: Vec3A,
    pub axes: [Quat; 2],
    origin: Vec3A,
    motions: [Twist; 2],
    velocities: [Twist; 2],
    /// The acceleration of `span` that comes from the arms swinging round.
    whirl: Vec3A,
}

/// A coordinate's value, and how it changes with each body's velocity.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reading {
    pub value: f32,
    pub jacobian: [Twist; 2],
    /// The value's second derivative at constant velocities, where that is known. Allowing for it
    /// makes a swinging body follow the chord of its arc, and so keep its energy.
    pub curvature: f32,
}

/// What a row measures. Locks have forms of their own that stay regular in any pose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Gauge {
    Of(Coordinate),
    /// The offset along a world axis. Three of these lock the origins together.
    Pivot(Axis),
    /// Twice one component of the quaternion between the frames.
    Tilt(Axis),
}

impl Geometry {
    #[inline]
    pub fn new(frames: &[Pose; 2], [a, b]: [End; 2]) -> Self {
        let arm = |end: &End, frame: &Pose| end.rotation * (frame.position - end.local_center);
        let arms = [arm(&a, &frames[0]), arm(&b, &frames[1])];
        let whirl = |end: &End, arm| end.velocity.angular.cross(end.velocity.angular.cross(arm));
        // Like is taken from like first, so that a joint far from the origin keeps its digits.
        let span =
            (b.center - a.center) + (arms[1] - arms[0]) + (b.motion.linear - a.motion.linear);
        Self {
            arms,
            span,
            axes: [a.rotation * frames[0].rotation, b.rotation * frames[1].rotation],
            origin: a.center + a.motion.linear + arms[0],
            motions: [a.motion, b.motion],
            velocities: [a.velocity, b.velocity],
            whirl: whirl(&b, arms[1]) - whirl(&a, arms[0]),
        }
    }

    /// Reads a gauge. `previous` is its value when the step began, for those that count turns.
    #[inline]
    pub fn read(&self, gauge: Gauge, previous: f32) -> Reading {
        match gauge {
            Gauge::Pivot(axis) => Reading {
                curvature: self.whirl[axis as usize],
                ..self.along(unit(axis), self.arms[0])
            },
            Gauge::Tilt(axis) => {
                // d(2q)/dt = (w − v×)ω for q = (v, w), with ω in the first frame.
                let (q, e) = (self.relative(), unit(axis));
                let v = Vec3A::from(q.xyz());
                turning(2.0 * v.dot(e), self.axes[0] * (e * q.w + v.cross(e)))
            }
            Gauge::Of(coordinate) => self.coordinate(coordinate, previous),
        }
    }

    fn coordinate(&self, coordinate: Coordinate, previous: f32) -> Reading {
        let x_axes = || self.axes.map(|axes| axes * Vec3A::X);
        match coordinate {
            // The axis turns with the first body, which therefore acts at the second frame.
            Coordinate::Linear(axis) => {
                self.along(self.axes[0] * unit(axis), self.arms[0] + self.span)
            }
            Coordinate::Distance => {
                let (direction, length) = (self.span.normalize_or(Vec3A::Y), self.span.length());
                let relative =
                    self.velocities[1].at(self.arms[1]) - self.velocities[0].at(self.arms[0]);
                let orbit = relative.cross(direction).length_squared() / length.max(MIN_LENGTH);
                Reading {
                    curvature: orbit + self.whirl.dot(direction),
                    ..self.along(direction, self.arms[0])
                }
            }
            Coordinate::Angular(axis) => {
                let (q, [a, b]) = (self.relative(), self.axes.map(|axes| axes * unit(axis)));
                let angle = 2.0 * libm::atan2f(q.xyz()[axis as usize], q.w);
                // Twist loses its meaning as the two axes become opposed.
                let reading = turning(angle, (a + b) / (1.0 + a.dot(b)).max(0.1));
                let expected = self.integrated(reading.jacobian, previous).value;
                Reading { value: angle + TAU * ((expected - angle) / TAU).round(), ..reading }
            }
            Coordinate::Swing => {
                let [a, b] = x_axes();
                let hinge = a.cross(b);
                turning(libm::atan2f(hinge.length(), a.dot(b)), hinge.normalize_or_zero())
            }
            Coordinate::Orientation(axis, target) => {
                let q = target.conjugate() * self.relative();
                let angle = 2.0 * libm::atan2f(q.xyz().length(), q.w.abs());
                let turn = q.xyz().normalize_or_zero() * angle.copysign(q.w);
                turning(turn[axis as usize], self.axes[1] * unit(axis))
            }
            Coordinate::Gear { ratio } => {
                let [a, b] = x_axes();
                self.integrated([Twist::about(a * ratio), Twist::about(b)], previous)
            }
            Coordinate::RackAndPinion { radius } => {
                // Seen from the rack: how the pinion's centre moves, and how the pinion turns.
                let [spin, slide] = x_axes();
                let turn = Twist::about(spin * radius);
                let pinion = -Twist::along(slide, self.arms[0]) - turn;
                self.integrated(
                    [pinion, Twist::along(slide, self.arms[1] - self.span) + turn],
                    previous,
                )
            }
            Coordinate::Pulley { wheels, ratio } => {
                let first = self.origin - Vec3A::from(wheels[0]);
                let second = self.origin + self.span - Vec3A::from(wheels[1]);
                let jacobian = [
                    Twist::along(first.normalize_or_zero(), self.arms[0]),
                    Twist::along(second.normalize_or_zero() * ratio, self.arms[1]),
                ];
                Reading {
                    value: first.length() + ratio * second.length(),
                    jacobian,
                    curvature: 0.0,
                }
            }
        }
    }

    /// How far the bodies have turned against each other about the X axis in this step.
    pub fn turned(&self) -> f32 {
        (self.motions[1].angular - self.motions[0].angular).dot(self.axes[0] * Vec3A::X)
    }

    /// The second frame's rotation in the first.
    #[inline]
    fn relative(&self) -> Quat {
        self.axes[0].conjugate() * self.axes[1]
    }

    #[inline]
    fn along(&self, direction: Vec3A, first_arm: Vec3A) -> Reading {
        let jacobian = [-Twist::along(direction, first_arm), Twist::along(direction, self.arms[1])];
        Reading { value: self.span.dot(direction), jacobian, curvature: 0.0 }
    }

    /// A coordinate that no pose determines, and that is summed from the motion.
    fn integrated(&self, jacobian: [Twist; 2], previous: f32) -> Reading {
        let change = jacobian[0].dot(self.motions[0]) + jacobian[1].dot(self.motions[1]);
        Reading { value: previous + change, jacobian, curvature: 0.0 }
    }
}

#[inline]
fn unit(axis: Axis) -> Vec3A {
    Vec3A::AXES[axis as usize]
}

#[inline]
fn turning(value: f32, axis: Vec3A) -> Reading {
    Reading { value, jacobian: [Twist::about(-axis), Twist::about(axis)], curvature: 0.0 }
}
