//! Measures the errors of contacts and joints at the end of a step: overlaps, approach speeds and
//! joint gaps. It only reads the scene, and runs only if `Settings::measure_accuracy` is set.

use crate::graph::Constraint;
use crate::scene::Scene;
use crate::stats::Accuracy;

/// Raises each error in `accuracy` to the worst among the awake constraints.
pub(crate) fn measure(scene: &Scene, accuracy: &mut Accuracy) {
    for link in scene.graph.awake_islands().flat_map(|(_, island)| &island.links) {
        match link.constraint {
            Constraint::Contact(pair) => {
                let manifold = &scene.pairs.manifolds[pair.index()];
                let [first, second] = link.bodies.map(|body| scene.bodies[body].motion());
                let points = manifold.arms.into_iter().zip(manifold.state.gaps.to_array());
                for (arm, gap) in points.filter(|&(_, gap)| gap <= 0.0) {
                    let relative = first.at(arm + manifold.offset) - second.at(arm);
                    let approach = relative.dot(manifold.normal);
                    accuracy.deepest_overlap = accuracy.deepest_overlap.max(-gap);
                    accuracy.velocity_violation = accuracy.velocity_violation.max(approach);
                }
            }
            Constraint::Joint(joint) => {
                let joint = &scene.joints[joint];
                // `pivot` is the joint's point-to-point constraint, if it has one.
                let mut gap_squared = joint.pivot.unwrap_or_default().gap.length_squared();
                let mut angle_squared = 0.0;
                for row in &joint.rows {
                    let sum = if row.is_angular() { &mut angle_squared } else { &mut gap_squared };
                    *sum += row.violation(row.value).powi(2);
                }
                accuracy.joint_gap = accuracy.joint_gap.max(gap_squared.sqrt());
                accuracy.joint_angle = accuracy.joint_angle.max(angle_squared.sqrt());
            }
            // Only the user knows the units of a custom row.
            Constraint::Custom(_) => {}
        }
    }
}
