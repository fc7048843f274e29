//! Locks that repeat earlier ones between the same two bodies, as the second hinge of a door does.
//!
//! They are held at no impulse. Otherwise the slightest disagreement would strain them against each other.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::elimination::Elimination;
use crate::math::Twist;

/// A row is redundant if under this share of its squared length is left once the earlier ones are taken out.
const REDUNDANT: f32 = 1e-4;

impl Elimination {
    /// Gram-Schmidt on the child's side of the Jacobians, with moments in units of the longest arm.
    #[inline(always)]
    pub fn hold_redundant_rows(&mut self) {
        for group in
            self.joints.chunk_by(|a, b| a.bodies == b.bodies).filter(|group| group.len() > 1)
        {
            let arm = group.iter().map(|joint| joint.arms[0].length()).fold(0.0, f32::max);
            let mut basis = ArrayVec::<Twist, 6>::new();
            let mut is_new = |row: Twist| {
                let row = Twist::new(row.linear * if arm > 0.0 { arm } else { 1.0 }, row.angular);
                let rest = basis.iter().fold(row, |rest, &unit| rest - unit * rest.dot(unit));
                rest.dot(rest) > REDUNDANT * row.dot(row)
                    && basis.try_push(rest * rest.dot(rest).sqrt().recip()).is_ok()
            };
            for axis in Vec3A::AXES.into_iter().filter(|_| group[0].given.is_some()) {
                is_new(Twist::along(axis, group[0].arms[0]));
            }
            for (earlier, joint) in group.iter().enumerate() {
                for i in
                    (joint.rows.start..joint.dampers.start).filter(|&i| !self.given[i].is_bounded())
                {
                    if !is_new(self.given[i].jacobian[usize::from(joint.edge.child)]) && earlier > 0
                    {
                        self.rows[i].held = Some(0.0);
                    }
                }
            }
        }
    }
}
