//! Finds the drag of wind on the parts of a body, for the environment stage. It writes nothing.
//!
//! A *part* is one convex solid or mesh. It gets the force ½·ρ·C·A·|v|·v, where ρ is the air's
//! density, C the drag coefficient, A the projected area that is dry and not sheltered, and v the
//! air's velocity relative to the part.

use glam::Vec3A;

use super::FluidLoad;
use super::parts::{Part, Parts};
use crate::body::AddedMass;
use crate::field::{Effect, FieldDesc};
use crate::math::Twist;

/// The load of the winds among `fields` on a body, and the added mass that keeps a step of `dt`
/// seconds stable while that load is constant.
pub(super) fn blow(parts: &Parts, fields: &[&FieldDesc], dt: f32) -> FluidLoad {
    let (mut total, mut exposure, velocity) = (FluidLoad::NONE, None, parts.body.velocity);
    for part in &parts.all {
        let Some((air, drag)) = air_at(parts, part, fields) else { continue };
        total.is_still &= air == Vec3A::ZERO;
        let Some(direction) = (air - velocity.at(part.arm)).try_normalize() else { continue };
        let silhouette = part.proxy.geometry.silhouette(part.axes.mul_transpose_vec3a(direction));
        let arm = part.proxy.arm + part.axes * silhouette.center;
        let share = *exposure.get_or_insert_with(|| parts.exposure(air - velocity.linear))
            * (1.0 - part.wet_share);
        let flow = air - velocity.at(arm);
        let coefficient = 0.5 * drag * silhouette.area * share * flow.length();
        // The pressure follows the speed of each point of the area, which brakes a spin.
        let spin = part.axes.mul_transpose_vec3a(velocity.angular);
        let turning = part.squared_radii() * coefficient;
        total.load +=
            Twist::along(flow * coefficient, arm) - Twist::about(part.axes * (turning * spin));
        // The force is `coefficient`·v and grows with v², so its slope is twice `coefficient`.
        // Implicit Euler adds that slope times `dt` to the mass.
        for axis in Vec3A::AXES {
            total.added_mass +=
                AddedMass::along(axis, arm, 2.0 * coefficient * dt, part.half.length());
        }
        total.added_mass += part.added_mass(Vec3A::ZERO, arm, turning * dt);
    }
    total
}

/// The velocity of the air at a part, and its density times its drag coefficient. Where winds
/// overlap, their velocities add and the greatest product counts. `None` outside all winds.
fn air_at(parts: &Parts, part: &Part, fields: &[&FieldDesc]) -> Option<(Vec3A, f32)> {
    let winds = fields.iter().filter_map(|field| {
        let Effect::Wind(wind) = field.effect else { return None };
        let acts = field.layers.interacts_with(part.proxy.layers)
            && field.contains(field.to_local(parts.body.center + part.arm));
        acts.then(|| (field.pose.rotation * Vec3A::from(wind.velocity), wind.density * wind.drag))
    });
    winds.reduce(|a, b| (a.0 + b.0, a.1.max(b.1)))
}
