//! Finds locks (equality rows) that repeat earlier ones between the same two bodies, as the second
//! hinge of a door does.
//!
//! Such locks are held at zero impulse. Otherwise the slightest disagreement would strain them
//! against the earlier locks. The direct solver calls this before it solves a tree of joints. It
//! writes only their rows' `held_at`, which fixes a row's impulse so that the row is not solved
//! for.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::elimination::Elimination;
use super::point_constraint::CHILD;
use crate::math::Twist;

/// A row is redundant if under this share of its squared length is orthogonal to the earlier rows.
const RANK_TOLERANCE: f32 = 1e-4;

impl Elimination {
    /// Holds each redundant lock at zero. Such locks are found by Gram-Schmidt on the Jacobians for
    /// the child, which is the body further from the tree's root. Their linear parts are scaled by
    /// the longest lever arm, to compare with their angular parts.
    #[inline(always)]
    pub fn hold_redundant_rows(&mut self) {
        for group in
            self.joints.chunk_by(|a, b| a.bodies == b.bodies).filter(|group| group.len() > 1)
        {
            let arm = group.iter().map(|joint| joint.arms[CHILD].length()).fold(0.0, f32::max);
            let mut basis = ArrayVec::<Twist, 6>::new();
            let mut extend_basis = |row: Twist| {
                let row = Twist::new(row.linear * if arm > 0.0 { arm } else { 1.0 }, row.angular);
                let rest = basis.iter().fold(row, |rest, &unit| rest - unit * rest.dot(unit));
                rest.dot(rest) > RANK_TOLERANCE * row.dot(row)
                    && basis.try_push(rest * rest.dot(rest).sqrt().recip()).is_ok()
            };
            // The first joint's point-to-point constraint is stored apart from its other rows.
            for axis in Vec3A::AXES.into_iter().filter(|_| group[0].point_rows.is_some()) {
                extend_basis(Twist::along(axis, group[0].arms[CHILD]));
            }
            for (earlier, joint) in group.iter().enumerate() {
                for i in (joint.rows.start..joint.dampers.start)
                    .filter(|&i| !self.joint_rows[i].is_bounded())
                {
                    if !extend_basis(self.joint_rows[i].jacobian[usize::from(joint.edge.child)])
                        && earlier > 0
                    {
                        self.rows[i].held_at = Some(0.0);
                    }
                }
            }
        }
    }
}
