//! Finds locks (equality rows) that repeat earlier ones between the same two bodies, as the second
//! hinge of a door does.
//!
//! Such locks are held at zero impulse. Otherwise the slightest disagreement would strain them
//! against the earlier locks. The direct solver calls this before it solves a tree of joints. It
//! writes only their rows' `free` and `held_at`.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::bundle::TreeBundle;
use super::jacobian::CHILD;
use super::real::Real;
use crate::math::{Twist, set_bits};

/// A row is redundant if under this share of its squared length is orthogonal to the earlier rows.
const RANK_TOLERANCE: f32 = 1e-4;

impl<R: Real> TreeBundle<R> {
    /// Holds each redundant lock at zero. Such locks are found by Gram-Schmidt on the Jacobians for
    /// the child, which is the body further from the tree's root. Their linear parts are scaled by
    /// the longest lever arm, to compare with their angular parts.
    #[inline(never)]
    pub fn hold_redundant_rows(&mut self) {
        for link in &self.links {
            let joints = &self.joints[link.joints.clone()];
            for lane in set_bits(joints.get(1).map_or(0, |second| second.lanes)) {
                let mut arms = joints.iter().map(|joint| joint.arms[CHILD].scatter()[lane]);
                let arm = arms.clone().map(Vec3A::length).fold(0.0, f32::max);
                let mut basis = ArrayVec::<Twist, 6>::new();
                let mut extend_basis = |row: Twist| {
                    let row =
                        Twist::new(row.linear * if arm > 0.0 { arm } else { 1.0 }, row.angular);
                    let rest = basis.iter().fold(row, |rest, &unit| rest - unit * rest.dot(unit));
                    rest.dot(rest) > RANK_TOLERANCE * row.dot(row)
                        && basis.try_push(rest * rest.dot(rest).sqrt().recip()).is_ok()
                };
                if let Some(arm) = arms.next().filter(|_| link.point.lanes >> lane & 1 != 0) {
                    Vec3A::AXES
                        .into_iter()
                        .for_each(|axis| _ = extend_basis(Twist::along(axis, arm)));
                }
                for (earlier, joint) in joints.iter().enumerate() {
                    let source = &joint.sources[lane];
                    let rows = self.exported[source.rows.clone()].iter();
                    for (exported, row) in rows.zip(&mut self.rows[joint.rows.clone()]) {
                        if !exported.is_bounded()
                            && !extend_basis(exported.jacobian[usize::from(source.edge.child)])
                            && earlier > 0
                        {
                            row.free &= !(1 << lane);
                            row.held_at =
                                row.held_at.splat_like(0.0).or_else(1 << lane, row.held_at);
                        }
                    }
                }
            }
        }
    }
}
