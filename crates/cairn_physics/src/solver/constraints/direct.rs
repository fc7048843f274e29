//! How the direct solver reads single constraints out of their bundles, and writes their impulses
//! back. A *bundle* holds eight constraints of one kind, one in each SIMD lane. The *pivot* is a
//! joint's point-to-point constraint, and a *lock* is any other equality row.
//!
//! The direct solver eliminates a tree of joints and custom constraints exactly, without iterating.
//! A *drive* is a motor or a spring. A *damper* is an extra row that keeps a light body stable
//! under a heavy load. This file only declares the interface, which the two kinds of bundle
//! implement.

use glam::Vec3A;

use crate::solver::model::{JointRow, Substep};

/// Where a joint acts on its bodies, in world axes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Attachment {
    /// From each centre of mass to the origin of its joint frame.
    pub arms: [Vec3A; 2],
    /// From the first origin to the second.
    pub separation: Vec3A,
    /// The angular velocity of the line between the origins, at the start of the step, in rad/s.
    pub swing_velocity: Vec3A,
    /// The rows of the pivot, if the joint has one.
    pub pivot: Option<PivotRows>,
    /// How many of the exported rows, at their end, are dampers.
    pub damper_count: usize,
}

/// The three rows of a pivot, one along each world axis.
#[derive(Clone, Copy, Default)]
pub(crate) struct PivotRows {
    /// The bias without position correction, in m/s.
    pub bias: Vec3A,
    /// The further bias that corrects the position error, in m/s.
    pub push_bias: Vec3A,
    /// The accumulated impulse on the second body, in N·s.
    pub impulse: Vec3A,
}

impl PivotRows {
    /// The row along one of the world's axes.
    pub fn along(&self, axis: usize, arms: [Vec3A; 2]) -> JointRow {
        let (bias, push, impulse) = (self.bias[axis], self.push_bias[axis], self.impulse[axis]);
        JointRow {
            bias,
            push_bias: push,
            impulse,
            is_clamped: false,
            ..JointRow::between(arms, Vec3A::AXES[axis])
        }
    }
}

/// Access to the constraints of a bundle one lane at a time, whatever its SIMD level.
pub(crate) trait DirectLanes {
    /// Whether a constraint's own rows qualify it as an edge of a tree, whatever else its island
    /// holds.
    fn suits_tree(&self, lane: usize) -> bool;

    /// Marks a constraint as solved directly.
    fn set_direct(&mut self, lane: usize, substep: &Substep);

    /// Appends a constraint's locks, then its other rows (a joint's limits before its drives), and
    /// then any dampers. Of two rows that contradict each other, the earlier wins. The pivot is
    /// returned in the [`Attachment`] instead.
    fn export_lane(&self, lane: usize, rows: &mut Vec<JointRow>) -> Attachment;

    /// Reads back the impulses of the pivot and of the exported rows, without the dampers.
    fn import_lane(&mut self, lane: usize, pivot: Vec3A, rows: &[JointRow]);
}
