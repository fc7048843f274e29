//! Exports single joints from their bundles as scalar rows for the direct solver, and imports the
//! impulses that it finds. That solver eliminates a tree of joints exactly, in each substep.
//!
//! A *bundle* holds eight constraints of one kind, one in each SIMD lane. The *pivot* is a joint's
//! point-to-point constraint, and its *locks* are its other equality rows. A *carrier* is the third
//! body of a gear, which holds its axles. A *drive* is a motor or a spring. A row has a bias for
//! each [`Goal`]: `Push` corrects position errors, and `Relax` does not.
//!
//! Of the bundle, `import_lane` writes one lane's impulses, and `set_direct` its bit in
//! `direct_lanes`. The other methods only read it.

use glam::Vec3A;

use super::pivot::Pivot;
use super::{JointBundle, WideRow};
use crate::simd::*;
use crate::solver::constraints::direct::{Attachment, DirectLanes, PivotRows};
use crate::solver::model::{Goal, JointRow, Substep};

impl<S: Simd> JointBundle<S> {
    #[inline(always)]
    pub(super) fn is_direct(&self, lane: usize) -> bool {
        self.direct_lanes >> lane & 1 != 0
    }

    /// Row `index` as a lock.
    fn lock_row(&self, index: usize, lane: usize) -> JointRow {
        let WideRow { jacobian: [first, second], bias, impulse, .. } = &self.rows[index];
        let relaxed = bias[Goal::Relax as usize][lane];
        JointRow {
            jacobian: [first.lane(lane), second.lane(lane)],
            bias: relaxed,
            compliance: 0.0,
            push_bias: bias[Goal::Push as usize][lane] - relaxed,
            impulse: impulse[lane],
            bounds: JointRow::UNBOUNDED,
            is_clamped: false,
            index,
            curvature: 0.0,
            held_substeps: 1.0,
            explicit_stiffness: 0.0,
        }
    }

    /// Row `index` as a drive, or as one end of a limit: the end that carries a load, or else the
    /// nearer.
    fn bounded_row(&self, index: usize, lane: usize) -> JointRow {
        let (row, bounds) = (&self.rows[index], &self.bounds[index - self.lock_count()]);
        let [lower, upper] =
            [&row.bias, &bounds.upper_bias].map(|bias| bias.map(|bias| bias[lane]));
        let (lock, cap) = (self.lock_row(index, lane), bounds.max_impulse[lane]);
        let is_set = |mask: Mask<S>| mask.to_bitmask() >> lane & 1 != 0;
        if is_set(bounds.is_drive) {
            // A soft row's mass scale is 1/(1 + compliance·mass).
            let compliance = (bounds.mass_scale[lane].recip() - 1.0) / row.effective_mass[lane];
            return JointRow {
                compliance,
                bounds: [-cap, cap],
                is_clamped: lock.impulse.abs() >= cap,
                ..lock
            };
        }
        let is_lower = lock.impulse > 0.0
            || (lock.impulse == 0.0 && lower[Goal::Push as usize] < -upper[Goal::Push as usize]);
        let (bias, range) = if is_lower {
            (lower, [0.0, f32::INFINITY])
        } else {
            (upper, [f32::NEG_INFINITY, 0.0])
        };
        JointRow {
            bias: bias[Goal::Relax as usize],
            push_bias: bias[Goal::Push as usize] - bias[Goal::Relax as usize],
            bounds: range,
            is_clamped: lock.impulse == 0.0 && !is_set(bounds.is_at_limit),
            ..lock
        }
    }
}

impl<S: Simd> DirectLanes for JointBundle<S> {
    /// Whether a joint has a pivot or at least three locks, as all but ropes, springs and couplings
    /// such as gears have.
    fn suits_tree(&self, lane: usize) -> bool {
        let locks =
            self.rows[..self.lock_count()].iter().filter(|row| row.effective_mass[lane] > 0.0);
        self.pivot.present.to_bitmask() >> lane & 1 != 0 || locks.count() >= 3
    }

    fn set_direct(&mut self, lane: usize, _: &Substep) {
        self.direct_lanes |= 1 << lane;
    }

    fn export_lane(&self, lane: usize, rows: &mut Vec<JointRow>) -> Attachment {
        let start = rows.len();
        // A row without an effective mass is absent, or repeats those before it.
        let is_independent = |&index: &usize| self.rows[index].effective_mass[lane] > 0.0;
        for index in (0..self.lock_count()).filter(is_independent) {
            rows.push(self.lock_row(index, lane));
        }
        // The bundle has its drives before its limits, and the direct solver needs the reverse.
        for index in (self.lock_count()..self.rows.len()).rev().filter(is_independent) {
            rows.push(self.bounded_row(index, lane));
        }
        // A gear is solved directly only if it cannot move its carrier, so the carrier's spin is a
        // bias.
        if let Some(carrier) = &self.carrier {
            for row in &mut rows[start..] {
                row.bias -= (row.jacobian[0].angular + row.jacobian[1].angular).dot(carrier.spin);
            }
        }
        let Pivot { arms: [first, second], bias, impulse, present, .. } = &self.pivot;
        let relaxed = bias[Goal::Relax as usize].lane(lane);
        let pivot = (present.to_bitmask() >> lane & 1 != 0).then(|| PivotRows {
            bias: relaxed,
            push_bias: bias[Goal::Push as usize].lane(lane) - relaxed,
            impulse: impulse.lane(lane),
        });
        let separation = self.separation.lane(lane);
        Attachment {
            arms: [first.lane(lane), second.lane(lane)],
            separation,
            swing_velocity: self.swing_velocity.lane(lane),
            pivot,
            ..Attachment::default()
        }
    }

    fn import_lane(&mut self, lane: usize, pivot: Vec3A, rows: &[JointRow]) {
        (0..3).for_each(|axis| self.pivot.impulse.axis_mut(axis)[lane] = pivot[axis]);
        rows.iter().for_each(|row| self.rows[row.index].impulse[lane] = row.impulse);
    }
}
