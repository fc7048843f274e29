//! A joint that keeps a body on a path, made of [`CustomConstraints`]. Before each step it reads
//! the poses of the body and the track, finds the nearest point of the path, and rewrites the rows
//! and the `distance` on the joint's entity. A joint with a bad parameter is reported, and has no
//! rows.

mod path;

use bevy::prelude::*;
pub use path::JointPath;
use path::rotation_between;

use super::bodies::{Body, BodyItem};
use super::check::{CAP, Checked, bounded, within};
use super::rows;
use crate::InputError;
use crate::prelude::*;

/// Makes [`PathJoint`] work.
#[derive(Clone, Copy, Debug, Default)]
pub struct PathJointPlugin;

impl Plugin for PathJointPlugin {
    fn build(&self, app: &mut App) {
        app.snapshot_component::<JointPath>().snapshot_component::<PathJoint>();
        rows::add_systems::<PathJoint, _>(app, describe);
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}

/// Keeps a body on a [`JointPath`], as rails do a train. Spawn it as an entity of its own. Needs
/// [`PathJointPlugin`].
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// let points = [vec3(0.0, 9.0, 0.0), vec3(20.0, 1.0, 0.0), vec3(20.0, 4.0, 20.0)];
/// let curve = CubicCardinalSpline::new_catmull_rom(points).to_curve_cyclic().unwrap();
/// let path = JointPath::new(&curve, 100).with_up(|_| Vec3::Y);
/// let start = Transform::from_isometry(path.pose_at(0.0));
/// let track = commands.spawn(path).id();
/// let cart = commands.spawn((RigidBody::Dynamic, Collider::cuboid(1.0, 0.5, 2.0), start)).id();
/// commands.spawn(PathJoint::new(cart, track));
/// # }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component)]
#[require(CustomConstraints)]
#[non_exhaustive]
pub struct PathJoint {
    /// The body that follows the path.
    #[entities]
    pub body: Entity,
    /// The entity with the [`JointPath`].
    #[entities]
    pub path: Entity,
    /// The point of the body that stays on the path, in metres in its frame and unscaled.
    pub anchor: Vec3,
    /// Whether the body turns with the path, with its −Z forward and its +Y up, as by default. If
    /// not it swivels freely, like a bead on a wire or a gondola on a cable.
    pub follows_rotation: bool,
    /// The speed along the path that the motor holds, in m/s.
    pub motor_speed: f32,
    /// The motor's greatest force, in newtons. By default zero. At a speed of zero it is a brake.
    pub max_motor_force: f32,
    /// How far along the path the body was before the last step.
    distance: Option<f32>,
}

impl PathJoint {
    /// Puts the origin of `body` on the nearest point of the path, to run freely.
    pub const fn new(body: Entity, path: Entity) -> Self {
        let (anchor, distance) = (Vec3::ZERO, None);
        Self {
            body,
            path,
            anchor,
            follows_rotation: true,
            motor_speed: 0.0,
            max_motor_force: 0.0,
            distance,
        }
    }

    /// Sets the point of the body that stays on the path.
    pub const fn with_anchor(self, anchor: Vec3) -> Self {
        Self { anchor, ..self }
    }

    /// Lets the body turn freely about its anchor.
    pub const fn swivelling(self) -> Self {
        Self { follows_rotation: false, ..self }
    }

    /// Sets the motor's speed in m/s, and its greatest force in newtons.
    pub const fn with_motor(self, motor_speed: f32, max_motor_force: f32) -> Self {
        Self { motor_speed, max_motor_force, ..self }
    }

    /// How far along the path the body was before the last step, in metres. It is `None` until the
    /// joint has acted.
    pub const fn distance(&self) -> Option<f32> {
        self.distance
    }

    fn check(&self, path: Option<&JointPath>) -> Checked {
        bounded("path joint anchor", self.anchor)?;
        within("path joint motor_speed", self.motor_speed, -1e6..=1e6)?;
        within("path joint max_motor_force", self.max_motor_force, CAP)?;
        let expected = "an entity with a JointPath that is finite and has a length";
        let is_valid = path.is_some_and(JointPath::is_valid);
        if is_valid { Ok(()) } else { Err(InputError::invalid("path", self.path, expected)) }
    }

    /// Finds the body's place on the path, and adds the rows that keep it there. `reach` is the
    /// most that the body can have moved since the last step without a teleport. Two rows hold the
    /// anchor on the path, and one is the motor. An open path adds a stop for each end, and
    /// `follows_rotation` adds three rows.
    fn add_rows(
        &mut self,
        path: &JointPath,
        [body, track]: [BodyItem; 2],
        reach: f32,
        rows: &mut Vec<ConstraintRow>,
    ) {
        let point = body.pose() * self.anchor;
        let local = track.pose().inverse_transform_point(point);
        let is_near =
            |&last: &f32| path.pose_at(last).translation.distance(local) < reach + path.spacing();
        let distance = path.project(local, self.distance.filter(is_near));
        self.distance = Some(distance);

        let target = track.pose() * path.pose_at(distance);
        let [right, up, forward] =
            [Vec3::X, Vec3::Y, Vec3::NEG_Z].map(|axis| target.rotation * axis);
        let arm = point - track.center();
        let along = |axis| [Jacobian::along(axis, Vec3::ZERO), -Jacobian::along(axis, arm)];
        let offset = point - Vec3::from(target.translation);
        rows.extend([right, up].map(|axis| ConstraintRow::position(along(axis), offset.dot(axis))));
        // The factor on the target speed is 0 for a motor without force, and otherwise 1.
        let force = self.max_motor_force;
        rows.push(
            ConstraintRow::speed(along(forward), self.motor_speed * force.min(1.0).ceil())
                .within(-force, force),
        );
        if !path.is_closed() {
            let stop =
                |axis, gap| ConstraintRow::position(along(axis), gap).with_set(RowSet::HalfLine);
            rows.extend([stop(forward, distance), stop(-forward, path.length() - distance)]);
        }
        if self.follows_rotation {
            // For each metre that the body advances, it must turn by `turning`, as the path does.
            let turning = track.rotation.0 * path.turning_at(distance);
            let error = rotation_between(target.rotation, body.rotation.0);
            rows.extend([right, up, forward].map(|axis| {
                let [on_body, on_track] = along(forward * -turning.dot(axis));
                let jacobian = [on_body + Jacobian::about(axis), on_track + Jacobian::about(-axis)];
                ConstraintRow::position(jacobian, error.dot(axis))
            }));
        }
    }
}

/// Describes the rows of every path joint.
fn describe(
    mut joints: Query<(Entity, &mut PathJoint, &mut CustomConstraints, Has<JointDisabled>)>,
    bodies: Query<(Body, &LinearVelocity)>,
    paths: Query<&JointPath>,
    worlds: SubWorlds,
    mut faults: PhysicsFaults,
) {
    for (entity, mut joint, mut custom, is_disabled) in &mut joints {
        let Some(step) = worlds.step_of(joint.body).or(worlds.step_of(entity)) else { continue };
        custom.constraints.resize_with(1, default);
        let Constraint { participants, rows, anchors } = &mut custom.constraints[0];
        *participants = [joint.body.into(), joint.path.into(), Participant::World];
        *anchors = [Some(joint.anchor), None, None];
        rows.clear();
        let path = paths.get(joint.path).ok();
        if is_disabled || faults.check::<PathJoint, _>(entity, joint.check(path)).is_none() {
            (*participants, *anchors) = default();
        } else if let (Some(path), Ok([body, track])) =
            (path, bodies.get_many([joint.body, joint.path]))
        {
            let reach = 2.0 * body.1.distance(track.1.0) * step.as_secs_f32();
            joint.add_rows(path, [body.0, track.0], reach, rows);
        }
    }
}
