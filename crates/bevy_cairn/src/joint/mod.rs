//! The [`Joint`] component, with a constructor for each type of joint. It is plain data: `describe`
//! turns it into the engine's rules, and `sync::joints` gives those to the engine before a step.

mod builders;
mod components;
mod describe;
mod motor;
mod template;

use bevy::prelude::*;
pub use components::*;
pub use motor::{AngularMotor, JointMotor, LinearMotor, MotorModel};
pub use template::JointTemplate;

/// Connects two bodies. A joint goes on an entity of its own, and becomes active once both of the
/// entities that it connects are bodies.
///
/// A joint has a frame on each body, by default the body's own, and six axes between the frames.
/// Each axis is free, locked, limited or driven, and the constructors set the axes for the usual
/// types of joint. The *main axis* is the axis of a hinge, a slider or a twist.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands, frame: Entity, door: Entity) {
/// commands.spawn(
///     Joint::revolute(frame, door)
///         .with_hinge_axis(Vec3::Y)
///         .with_local_anchor2(Vec3::X * -0.5)
///         .with_angle_limits(0.0, 2.0)
///         .with_spring(0.0, 0.5, 1.0), // rest angle, frequency in Hz, damping ratio
/// );
/// # }
/// ```
///
/// Jointed bodies still collide, unless the joint's entity has [`JointCollisionDisabled`].
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component)]
pub struct Joint {
    /// The first body. Offsets, angles and motors describe the second body relative to the first.
    #[entities]
    pub body1: Entity,
    /// The second body.
    #[entities]
    pub body2: Entity,
    kind: JointKind,
    /// The *anchor* on each body: the origin of the joint's frame.
    anchors: [Space<Vec3>; 2],
    /// The *basis* on each body: the rotation of the joint's frame.
    bases: [Space<Quat>; 2],
    /// The main axis in each frame, which becomes the engine's X.
    axes: [Vec3; 2],
    /// What each axis allows, in the order of [`JointAxis`].
    motions: [JointMotion; 6],
    linear_motors: [LinearMotor; 3],
    angular_motors: [AngularMotor; 3],
    /// The least and greatest length of a distance joint or pulley. A pulley without them keeps the
    /// length that it starts with.
    lengths: Option<[f32; 2]>,
    /// The greatest angle between the main axes of the two frames, in radians.
    swing_limit: Option<f32>,
    /// The target rotation of the second frame relative to the first, and a motor about each axis.
    orientation_motor: Option<(Quat, [AngularMotor; 3])>,
    /// The spring's rest position, its frequency in hertz, and its damping ratio.
    spring: Option<[f32; 3]>,
    /// The dry friction on each unlocked axis, in N or N·m.
    friction: f32,
    /// The compliance of the locked linear axes in m/N, and of the locked angular ones in
    /// rad/(N·m).
    compliances: [f32; 2],
    break_force: Option<f32>,
    break_torque: Option<f32>,
}

/// The type of a joint. The first four differ only in the defaults of their six axes. Snapshots
/// store the variants by name.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
enum JointKind {
    Generic,
    Revolute,
    Prismatic,
    Spherical,
    Distance,
    Gear { ratio: f32 },
    RackAndPinion { radius: f32 },
    Pulley { wheels: [Vec3; 2], ratio: f32 },
}

/// An anchor or a basis, in the frame of a body or in the world. A value in the world is made local
/// when the joint is added to the engine.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
enum Space<T> {
    Local(T),
    World(T),
}

/// One of the six axes of a joint. X is the main axis: that of a hinge, a slider or a twist.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub enum JointAxis {
    /// Translation along the main axis, which turns with the first body.
    LinearX,
    /// Translation along the first axis perpendicular to the main axis.
    LinearY,
    /// Translation along the second axis perpendicular to the main axis.
    LinearZ,
    /// Rotation about the main axis.
    AngularX,
    /// Rotation about the first axis perpendicular to the main axis.
    AngularY,
    /// Rotation about the second axis perpendicular to the main axis.
    AngularZ,
}

/// What one axis of a joint allows.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum JointMotion {
    /// Any movement.
    Free,
    /// No movement.
    Locked,
    /// Movement from the first value to the second, in metres or radians. Angles may span several
    /// turns.
    Limited(f32, f32),
}

impl Joint {
    /// A weld, which locks all six axes.
    pub fn fixed(body1: Entity, body2: Entity) -> Self {
        Self { motions: [JointMotion::Locked; 6], ..Self::generic(body1, body2) }
    }

    /// A hinge, by default about Z.
    pub fn revolute(body1: Entity, body2: Entity) -> Self {
        let hinge =
            Self { kind: JointKind::Revolute, axes: [Vec3::Z; 2], ..Self::fixed(body1, body2) };
        hinge.with_motion(JointAxis::AngularX, JointMotion::Free)
    }

    /// A slider, by default along X.
    pub fn prismatic(body1: Entity, body2: Entity) -> Self {
        let slider = Self { kind: JointKind::Prismatic, ..Self::fixed(body1, body2) };
        slider.with_motion(JointAxis::LinearX, JointMotion::Free)
    }

    /// A ball and socket, which by default twists about Y.
    pub fn spherical(body1: Entity, body2: Entity) -> Self {
        let mut ball =
            Self { kind: JointKind::Spherical, axes: [Vec3::Y; 2], ..Self::generic(body1, body2) };
        ball.motions[..3].fill(JointMotion::Locked);
        ball
    }

    /// Keeps the distance between the anchors within [`with_limits`](Self::with_limits), by default
    /// at zero. Equal limits make a rod, and a lower limit of zero makes a rope.
    pub fn distance(body1: Entity, body2: Entity) -> Self {
        Self { kind: JointKind::Distance, lengths: Some([0.0; 2]), ..Self::generic(body1, body2) }
    }

    /// A joint with six free axes, to be set by [`with_motion`](Self::with_motion) and
    /// [`with_axis_motor`](Self::with_axis_motor).
    pub fn generic(body1: Entity, body2: Entity) -> Self {
        Self {
            body1,
            body2,
            kind: JointKind::Generic,
            anchors: [Space::Local(Vec3::ZERO); 2],
            bases: [Space::Local(Quat::IDENTITY); 2],
            axes: [Vec3::X; 2],
            motions: [JointMotion::Free; 6],
            linear_motors: [LinearMotor::new_disabled(MotorModel::DEFAULT); 3],
            angular_motors: [AngularMotor::new_disabled(MotorModel::DEFAULT); 3],
            lengths: None,
            swing_limit: None,
            orientation_motor: None,
            spring: None,
            friction: 0.0,
            compliances: [0.0; 2],
            break_force: None,
            break_torque: None,
        }
    }

    /// A pair of gears, by default about Z. For each turn of the first body, the second turns
    /// `ratio` times the other way. A negative ratio turns both the same way, like a belt.
    ///
    /// Each gear needs a hinge of its own. Angles are measured relative to the body that holds both
    /// hinges, which takes the reaction. The two gears may be on one axis, as the shafts of a
    /// gearbox are.
    pub fn gear(body1: Entity, body2: Entity, ratio: f32) -> Self {
        Self { kind: JointKind::Gear { ratio }, axes: [Vec3::Z; 2], ..Self::generic(body1, body2) }
    }

    /// Slides `rack` by `radius` metres for each radian that `pinion` turns, by default along X and
    /// about Z. The pinion needs a hinge of its own, and the rack a slider.
    pub fn rack_and_pinion(pinion: Entity, rack: Entity, radius: f32) -> Self {
        Self {
            kind: JointKind::RackAndPinion { radius },
            axes: [Vec3::Z, Vec3::X],
            ..Self::generic(pinion, rack)
        }
    }

    /// A rope from the first anchor over two `wheels`, which are points of the world, to the second
    /// anchor, which hangs on `ratio` strands. So its length is that of the first side plus `ratio`
    /// times that of the second. The rope can go slack. It starts taut, unless
    /// [`with_max_distance`](Self::with_max_distance) gives its length.
    pub fn pulley(body1: Entity, body2: Entity, wheels: [Vec3; 2], ratio: f32) -> Self {
        Self { kind: JointKind::Pulley { wheels, ratio }, ..Self::generic(body1, body2) }
    }

    /// Mutable access to the motor about the main axis. The motor is disabled unless the joint was
    /// given one.
    pub fn angular_motor_mut(&mut self) -> &mut AngularMotor {
        &mut self.angular_motors[0]
    }

    /// Mutable access to the motor along the main axis, or along the line of a distance joint.
    pub fn linear_motor_mut(&mut self) -> &mut LinearMotor {
        &mut self.linear_motors[0]
    }

    /// The target of the [orientation motor](Self::with_orientation_motor), if there is one.
    pub fn target_orientation_mut(&mut self) -> Option<&mut Quat> {
        self.orientation_motor.as_mut().map(|(target, _)| target)
    }

    /// The anchor on the first body, unless it was given in the world and the joint is not yet
    /// active.
    pub fn local_anchor1(&self) -> Option<Vec3> {
        self.anchors[0].local()
    }

    /// The anchor on the second body, unless it was given in the world and the joint is not yet
    /// active.
    pub fn local_anchor2(&self) -> Option<Vec3> {
        self.anchors[1].local()
    }
}

impl<T> Space<T> {
    fn local(self) -> Option<T> {
        match self {
            Self::Local(value) => Some(value),
            Self::World(_) => None,
        }
    }
}
