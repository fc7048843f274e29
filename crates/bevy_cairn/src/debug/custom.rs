//! Draws custom constraints: where and along what each row acts on each of its bodies. It reads
//! `CustomConstraints` and the engine's poses, and writes only gizmos.
//!
//! A *row* is one scalar constraint. Its Jacobian gives the force and the torque that it puts on a
//! body, for each unit of its multiplier.

use bevy::prelude::*;

use super::DebugGizmos;
use crate::math::rotation_arc;
use crate::prelude::*;
use crate::worlds::Worlds;

/// The length of the arrow of a row, in metres.
const ARROW_LENGTH: f32 = 0.25;

/// Draws a line from each body's centre of mass, or from the constraint's anchor on it, to the
/// nearest point of the line along which a row's force acts, and an arrow along that force. A row
/// that only turns the body gets a circle about its axis.
pub(super) fn draw(
    mut gizmos: DebugGizmos,
    worlds: Res<Worlds>,
    owners: Query<&CustomConstraints>,
) {
    let Some(color) = gizmos.config_ext.joint_anchor_color else { return };
    for constraint in owners.iter().flat_map(|custom| &custom.constraints) {
        for (side, participant) in constraint.participants.into_iter().enumerate() {
            let Participant::Body(entity) = participant else { continue };
            let Some(body) = worlds.body(entity) else { continue };
            let local_center =
                constraint.anchors[side].unwrap_or(body.mass_properties().center).into();
            let center = Vec3::from(body.pose().transform_point(local_center));
            for Jacobian { linear, angular } in constraint.rows.iter().map(|row| row.jacobian[side])
            {
                if let Some(direction) = linear.try_normalize() {
                    // A force f at the arm r has the torque r × f, so the shortest arm is f ×
                    // torque/|f|².
                    let point = center + linear.cross(angular) / linear.length_squared();
                    gizmos.line(center, point, color);
                    gizmos.arrow(point, point + direction * ARROW_LENGTH, color);
                } else if let Some(axis) = angular.try_normalize() {
                    let plane = Isometry3d::new(center, rotation_arc(Vec3::Z, axis));
                    gizmos.circle(plane, ARROW_LENGTH, color);
                }
            }
        }
    }
}
