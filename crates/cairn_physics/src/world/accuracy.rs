//! Measures how well a step met its contacts and joints, from the state that it left.

use super::World;
use crate::graph::Constraint;

impl World {
    pub(super) fn measure_accuracy(&mut self) {
        let Some(accuracy) = &mut self.stats.accuracy else { return };
        for link in self.graph.awake_islands().flat_map(|(_, island)| &island.links) {
            match link.constraint {
                Constraint::Contact(pair) => {
                    let manifold = &self.pairs.manifolds[pair.index()];
                    let [first, second] = link.bodies.map(|body| self.bodies[body].motion());
                    for (arm, gap) in manifold.arms.into_iter().zip(manifold.state.gaps.to_array())
                    {
                        if gap <= 0.0 {
                            let approach = (first.at(arm + manifold.offset) - second.at(arm))
                                .dot(manifold.normal);
                            accuracy.deepest_overlap = accuracy.deepest_overlap.max(-gap);
                            accuracy.velocity_violation = accuracy.velocity_violation.max(approach);
                        }
                    }
                }
                Constraint::Joint(joint) => {
                    let gap = self.joints[joint].pivot.unwrap_or_default().gap;
                    let mut squares = [gap.length_squared(), 0.0];
                    for row in &self.joints[joint].rows {
                        squares[usize::from(row.is_angular())] += row.violation(row.value).powi(2);
                    }
                    accuracy.joint_gap = accuracy.joint_gap.max(squares[0].sqrt());
                    accuracy.joint_angle = accuracy.joint_angle.max(squares[1].sqrt());
                }
            }
        }
    }
}
