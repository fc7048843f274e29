//! The `with_…` methods of [`Joint`], which set its frames, limits, motors and strength. They only
//! edit the value. It is checked later, when the joint is given to the engine.

use bevy::prelude::*;

use super::{AngularMotor, Joint, JointAxis, JointKind, JointMotion, JointMotor, Space};

/// These methods set the joint's frame on each body: its origin, the *anchor*, and its rotation,
/// the *basis*. Local anchors are measured in metres from a body's origin, and are not scaled.
impl Joint {
    /// Puts both anchors at this point of the world, for the poses that the bodies have when the
    /// joint becomes active.
    pub fn with_anchor(self, anchor: Vec3) -> Self {
        Self { anchors: [Space::World(anchor); 2], ..self }
    }

    /// Gives both frames this rotation in the world, for the poses that the bodies have when the
    /// joint becomes active. The joint's angles are zero in those poses, and its axes are given in
    /// this basis.
    pub fn with_basis(self, basis: impl Into<Quat>) -> Self {
        Self { bases: [Space::World(basis.into()); 2], ..self }
    }

    /// Sets the joint's anchor in the frame of the first body.
    pub fn with_local_anchor1(self, anchor: Vec3) -> Self {
        Self { anchors: [Space::Local(anchor), self.anchors[1]], ..self }
    }

    /// Sets the joint's anchor in the frame of the second body.
    pub fn with_local_anchor2(self, anchor: Vec3) -> Self {
        Self { anchors: [self.anchors[0], Space::Local(anchor)], ..self }
    }

    /// Sets the joint's rotation in the frame of the first body.
    pub fn with_local_basis1(self, basis: impl Into<Quat>) -> Self {
        Self { bases: [Space::Local(basis.into()), self.bases[1]], ..self }
    }

    /// Sets the joint's rotation in the frame of the second body.
    pub fn with_local_basis2(self, basis: impl Into<Quat>) -> Self {
        Self { bases: [self.bases[0], Space::Local(basis.into())], ..self }
    }

    /// Sets the anchor and basis in the frame of the first body.
    pub fn with_local_frame1(self, frame: impl Into<Isometry3d>) -> Self {
        let frame = frame.into();
        self.with_local_anchor1(frame.translation.into()).with_local_basis1(frame.rotation)
    }

    /// Sets the anchor and basis in the frame of the second body.
    pub fn with_local_frame2(self, frame: impl Into<Isometry3d>) -> Self {
        let frame = frame.into();
        self.with_local_anchor2(frame.translation.into()).with_local_basis2(frame.rotation)
    }

    /// Sets the main axis in each of the joint's frames. The two axes differ only for gears and
    /// racks.
    pub fn with_axes(self, axis1: Vec3, axis2: Vec3) -> Self {
        Self { axes: [axis1, axis2], ..self }
    }

    /// Sets the axis of a hinge, in both frames.
    pub fn with_hinge_axis(self, axis: Vec3) -> Self {
        self.with_axes(axis, axis)
    }

    /// Sets the axis of a slider, in both frames.
    pub fn with_slider_axis(self, axis: Vec3) -> Self {
        self.with_axes(axis, axis)
    }

    /// Sets the axis about which a ball joint twists, and from which it swings, in both frames.
    pub fn with_twist_axis(self, axis: Vec3) -> Self {
        self.with_axes(axis, axis)
    }
}

/// These methods set the joint's limits, which are hard.
impl Joint {
    /// Frees, locks or limits one axis.
    pub fn with_motion(mut self, axis: JointAxis, motion: JointMotion) -> Self {
        self.motions[axis as usize] = motion;
        self
    }

    /// Limits the angle of a hinge, in radians. The range may span several turns.
    pub fn with_angle_limits(self, min: f32, max: f32) -> Self {
        self.with_motion(JointAxis::AngularX, JointMotion::Limited(min, max))
    }

    /// Limits the twist of a ball joint, in radians.
    pub fn with_twist_limits(self, min: f32, max: f32) -> Self {
        self.with_angle_limits(min, max)
    }

    /// Limits the angle between the twist axes of a ball joint's two frames to a circular cone of
    /// half angle `max`, in radians. The cone has no lower limit, so `min` only has to be no
    /// greater than `max`.
    pub fn with_swing_limits(self, min: f32, max: f32) -> Self {
        // NaN makes the engine refuse a reversed range.
        Self { swing_limit: Some(if min <= max { max } else { f32::NAN }), ..self }
    }

    /// Limits the offset of a slider, or the length of a distance joint or pulley, in metres.
    pub fn with_limits(self, min: f32, max: f32) -> Self {
        match self.kind {
            JointKind::Distance | JointKind::Pulley { .. } => {
                Self { lengths: Some([min, max]), ..self }
            }
            _ => self.with_motion(JointAxis::LinearX, JointMotion::Limited(min, max)),
        }
    }

    /// Sets the least length of a distance joint or pulley, in metres. The greatest length is
    /// raised to match if it is less.
    pub fn with_min_distance(self, min: f32) -> Self {
        let max = self.lengths.map_or(min, |[_, max]| max.max(min));
        Self { lengths: Some([min, max]), ..self }
    }

    /// Sets the greatest length of a distance joint or pulley, in metres.
    pub fn with_max_distance(self, max: f32) -> Self {
        Self { lengths: Some([self.lengths.map_or(0.0, |[min, _]| min), max]), ..self }
    }
}

/// These methods set the joint's motors, springs, friction and strength.
impl Joint {
    /// Drives the main axis: an [`AngularMotor`] about it, or a [`LinearMotor`](crate::LinearMotor)
    /// along it.
    pub fn with_motor(self, motor: impl Into<JointMotor>) -> Self {
        // `LinearX` stands for either X axis here. The motor's type chooses between along and
        // about.
        self.with_axis_motor(JointAxis::LinearX, motor)
    }

    /// Drives the X, Y or Z axis, as `axis` says. The type of the motor decides whether it turns
    /// about that axis or slides along it.
    pub fn with_axis_motor(mut self, axis: JointAxis, motor: impl Into<JointMotor>) -> Self {
        match motor.into() {
            JointMotor::Angular(motor) => self.angular_motors[axis as usize % 3] = motor,
            JointMotor::Linear(motor) => self.linear_motors[axis as usize % 3] = motor,
        }
        self
    }

    /// Turns a ball joint's second frame to the rotation `target` relative to the first frame, by
    /// the shortest way. `motor` gives the model and the torque cap about each axis, and its own
    /// targets are not used.
    pub fn with_orientation_motor(self, target: Quat, motor: AngularMotor) -> Self {
        self.with_orientation_motors(target, [motor; 3])
    }

    /// As [`with_orientation_motor`](Self::with_orientation_motor), with a motor of its own about
    /// each of the second frame's X, Y and Z.
    pub fn with_orientation_motors(self, target: Quat, motors: [AngularMotor; 3]) -> Self {
        Self { orientation_motor: Some((target, motors)), ..self }
    }

    /// Adds a spring that pulls every axis that is not locked towards `rest`, in metres or radians.
    /// The `frequency` is in hertz.
    ///
    /// On a distance joint `rest` is a length, and the joint's limits still apply unless both are
    /// zero, as they are by default. A ball joint is pulled to a twist of `rest` with no swing.
    pub fn with_spring(self, rest: f32, frequency: f32, damping_ratio: f32) -> Self {
        Self { spring: Some([rest, frequency, damping_ratio]), ..self }
    }

    /// Sets the dry friction: the force in newtons, or torque in N·m, that it takes to move each
    /// axis that is not locked.
    pub fn with_friction(self, friction: f32) -> Self {
        Self { friction, ..self }
    }

    /// Lets the locked linear axes, or a distance joint of fixed length, give way by this many
    /// metres for each newton.
    pub fn with_point_compliance(self, compliance: f32) -> Self {
        Self { compliances: [compliance, self.compliances[1]], ..self }
    }

    /// Lets the locked angular axes give way by this many radians for each newton-metre.
    pub fn with_angle_compliance(self, compliance: f32) -> Self {
        Self { compliances: [self.compliances[0], compliance], ..self }
    }

    /// Sets both the [point](Self::with_point_compliance) and the
    /// [angle](Self::with_angle_compliance) compliance.
    pub fn with_compliance(self, compliance: f32) -> Self {
        Self { compliances: [compliance; 2], ..self }
    }

    /// Breaks the joint when its mean force over a step exceeds `force`, in newtons. See
    /// [`JointBroken`](crate::JointBroken).
    pub fn with_break_force(self, force: f32) -> Self {
        Self { break_force: Some(force), ..self }
    }

    /// Breaks the joint when its mean torque over a step exceeds `torque`, in N·m.
    pub fn with_break_torque(self, torque: f32) -> Self {
        Self { break_torque: Some(torque), ..self }
    }
}
