//! The dampers that take a custom constraint's geometric stiffness implicitly.
//!
//! A loaded row pulls its bodies into line as its Jacobian turns. The game turns it only once a
//! step, so a light body under a heavy load would overshoot further each time. A damper on the
//! change of velocity since the step began acts as added inertia, enough that the step can follow.
//! It acts on relative motion and on spin, and so hardly slows the swing of the load.

use glam::Vec3A;

use crate::custom::CustomConstraint;
use crate::math::Twist;
use crate::solver::constraints::Context;
use crate::solver::model::JointRow;

/// Appends the dampers of a constraint whose first two bodies begin the step at these `velocities`.
pub(super) fn add_dampers(
    constraint: &CustomConstraint,
    velocities: [Twist; 2],
    cx: &Context,
    mut add: impl FnMut(JointRow),
) {
    let bodies = [0, 1].map(|side| &cx.input.bodies[constraint.bodies[side]]);
    let mut add_damper = |jacobian: [Twist; 2], curvature: f32| {
        let bias = -(jacobian[0].dot(velocities[0]) + jacobian[1].dot(velocities[1]));
        add(JointRow {
            jacobian,
            bias,
            curvature,
            ..JointRow::between([Vec3A::ZERO; 2], Vec3A::X)
        });
    };
    let (direction, curvature) = bend_of_load(constraint, usize::from(!bodies[0].is_dynamic()));
    if curvature > 0.0 {
        let (u, v) = direction.any_orthonormal_pair();
        for across in [u, v].map(|axis| Twist::new(axis, Vec3A::ZERO)) {
            add_damper([-across, across], curvature);
        }
    }
    for side in (0..2).filter(|&side| bodies[side].is_dynamic()) {
        let arm = longest_arm(constraint, side);
        for axis in Vec3A::AXES.into_iter().filter(|_| arm > 0.0) {
            let mut jacobian = [Twist::ZERO; 2];
            jacobian[side] = Twist::about(axis);
            // A Jacobian does not show the part of an arm that lies along its force.
            add_damper(jacobian, arm.max(bodies[side].reach()));
        }
    }
}

/// The direction of the force on one side, and the mean curvature of the rows that bear it. Without
/// a force, they are those of the most curved row, which may be a rope that is about to snap taut.
fn bend_of_load(constraint: &CustomConstraint, side: usize) -> (Vec3A, f32) {
    let rows = constraint.rows.iter().zip(&constraint.rates);
    let (mut force, mut load, mut stiffness) = (Vec3A::ZERO, 0.0, 0.0);
    for (row, rate) in rows.clone() {
        let part = row.jacobian[side].linear * row.force;
        force += part;
        load += part.length();
        stiffness += part.length() * rate.curvature;
    }
    if let Some(direction) = force.try_normalize() {
        return (direction, stiffness / load);
    }
    let most_curved = rows.max_by(|a, b| a.1.curvature.total_cmp(&b.1.curvature));
    most_curved.map_or((Vec3A::X, 0.0), |(row, rate)| {
        (row.jacobian[side].linear.normalize_or(Vec3A::X), rate.curvature)
    })
}

/// The longest lever arm of the rows on one side, in metres. Rows that are mainly torques, with
/// under half the greatest linear part, have none.
fn longest_arm(constraint: &CustomConstraint, side: usize) -> f32 {
    let parts = constraint.rows.iter().map(|row| row.jacobian[side]);
    let least = 0.5 * parts.clone().map(|part| part.linear.length()).fold(0.0, f32::max);
    let forces = parts.filter(|part| part.linear.length() > least);
    forces.map(|part| part.angular.length() / part.linear.length()).fold(0.0, f32::max)
}
