//! Prepares a joint bundle from eight joints at the start of a step: sorts their rows into lanes,
//! loads their targets and warm start, and linearises them.
//!
//! A *bundle* holds one joint in each SIMD lane. *Locks* are equality rows, and *bounded* rows are
//! limits and drives (motors and springs). Each row constrains one *coordinate*, such as an angle
//! or a distance. The *pivot* is the point-to-point constraint, and a *carrier* is the third body
//! of a gear, which holds its axles. A *remembered* load is the force that a row carries with no
//! position error. This code writes only the bundle.

use super::carrier::Carrier;
use super::geometry::{Evaluation, LocalFrames, WorldFrames};
use super::pivot::Pivot;
use super::store::StepResult;
use super::{Bounds, JointBundle, WideRow};
use crate::joint::{Joint, MAX_LOCKS, RowCoordinate, RowMode};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::{Context, WideInverseMass};
use crate::solver::layout::Lanes;

/// The lanes in which one row constrains the same coordinate, and so is evaluated once. A bundle of
/// joints of one kind has one group for each row.
#[derive(Clone, Copy)]
pub(crate) struct CoordinateGroup {
    coordinate: RowCoordinate,
    /// A bit for each lane of the group.
    lanes: u8,
}

impl<S: Simd> JointBundle<S> {
    /// A bundle without joints.
    pub fn empty(simd: S) -> Self {
        let (zero, origin) = (Wide::splat(simd, 0.0), WideVec::zero(simd));
        Self {
            rows: Vec::new(),
            bounds: Vec::new(),
            coordinate_groups: Vec::new(),
            is_linearised: false,
            inverse_mass: [WideInverseMass::zero(simd); 2],
            pivot: Pivot::new(origin, origin, zero.simd_gt(0.0)),
            direct_lanes: 0,
            carrier: None,
            separation: origin,
            swing_velocity: origin,
            local_frames: LocalFrames::identity(simd),
            size: zero,
            result: StepResult::new(simd),
        }
    }

    /// Replaces the joints with those of `lanes`, in place, since a bundle is several kilobytes, and
    /// linearises them. The bodies' `velocities` give a rope its swing.
    #[inline(always)]
    pub fn load(&mut self, simd: S, lanes: &Lanes, cx: &Context, velocities: &[Twist]) {
        let joints = each_lane!(lane => &cx.input.joints[lanes.slot::<Joint>(lane)]);
        let pivots = each_lane!(lane => joints[lane].pivot);
        let force =
            WideVec::gather(simd, each_lane!(lane => pivots[lane].unwrap_or_default().force));
        let remembered =
            WideVec::gather(simd, each_lane!(lane => pivots[lane].unwrap_or_default().remembered));
        let h = Wide::splat(simd, cx.substep.h);
        let present = Wide::simd_from(simd, each_lane!(lane => f32::from(pivots[lane].is_some())));
        self.pivot = Pivot::new(force * h, remembered * h, present.simd_gt(0.0));
        self.inverse_mass = WideInverseMass::gather(simd, lanes, &cx.bodies.inverse_masses);
        self.local_frames = LocalFrames::new(simd, joints, lanes, cx);
        self.carrier = lanes.carrier().map(|index| Carrier {
            inverse_mass: cx.bodies.inverse_masses[index],
            spin: cx.bodies.entries[index].substep_start_velocity.angular,
        });
        self.size = each_lane!(lane => joints[lane].size).simd_into(simd);
        (self.direct_lanes, self.swing_velocity) = (0, WideVec::zero(simd));
        self.load_rows(simd, joints, cx.substep.h);
        self.linearise(simd, lanes, cx);
        if !self.pivot.present.all_true() && cx.substep.curvature_factor > 0.0 {
            let (velocity, separation) =
                (self.pivot.relative_velocity(lanes.gather(simd, velocities)), self.separation);
            self.swing_velocity =
                separation.cross(velocity) * separation.dot(separation).recip_or_zero();
        }
    }

    /// Loads the rows of `joints` for substeps of `h` seconds, padded so that every lane has as
    /// many locks and bounded rows as the others.
    #[inline(always)]
    fn load_rows(&mut self, simd: S, joints: [&Joint; LANES], h: f32) {
        let (mut locks, mut bounded) = (0, 0);
        for joint in joints {
            (locks, bounded) =
                (locks.max(joint.locks), bounded.max(joint.rows.len() - joint.locks));
        }
        self.rows.clear();
        self.bounds.clear();
        self.coordinate_groups.clear();
        for i in 0..locks + bounded {
            // Each lane's numbers are packed in fours, to be transposed into lanes below, where
            // each position gets its name.
            let [mut row_terms, mut target_terms, mut impulse_terms] = [[[0.0; 4]; LANES]; 3];
            let (first, mut remembered) = (self.coordinate_groups.len(), [0.0; LANES]);
            for (lane, joint) in joints.into_iter().enumerate() {
                let (own_locks, bounded) = joint.rows.split_at(joint.locks);
                let row = if i < locks { own_locks.get(i) } else { bounded.get(i - locks) };
                let Some(row) = row else { continue };
                match self.coordinate_groups[first..]
                    .iter_mut()
                    .find(|group| group.coordinate == row.coordinate)
                {
                    Some(group) => group.lanes |= 1 << lane,
                    None => self
                        .coordinate_groups
                        .push(CoordinateGroup { coordinate: row.coordinate, lanes: 1 << lane }),
                }
                let target = match row.mode {
                    RowMode::Lock(target) => target,
                    RowMode::Limit(lower_limit, upper_limit) => {
                        (target_terms[lane], impulse_terms[lane]) =
                            ([upper_limit, 0.0, 0.0, 0.0], [f32::MAX, 0.0, 0.0, 0.0]);
                        lower_limit
                    }
                    RowMode::Drive(drive) => {
                        let step = drive.over(h);
                        target_terms[lane] = [0.0, 1.0, step.bias_rate, step.speed];
                        impulse_terms[lane] =
                            [step.max_impulse, step.softness, step.compliance, 0.0];
                        drive.position
                    }
                };
                remembered[lane] = row.remembered * h;
                row_terms[lane] = [row.force, row.value, target, f32::from(row.is_angular())];
            }

            let [force, value, target, angular] = to_lanes(simd, row_terms);
            let (zero, jacobian) = (force.splat_like(0.0), [WideTwist::zero(simd); 2]);
            self.rows.push(WideRow {
                jacobian,
                impulse: force * h,
                remembered: remembered.simd_into(simd),
                total_impulse: zero,
                bias: [zero; 2],
                effective_mass: zero,
                target,
                value,
                factor: [zero; MAX_LOCKS],
                pivot_coupling: WideVec::zero(simd),
                is_angular: angular.simd_gt(0.0),
                coordinate_groups: first..self.coordinate_groups.len(),
            });
            if i >= locks {
                let [upper_limit, is_drive, bias_rate, speed] = to_lanes(simd, target_terms);
                let [max_impulse, softness, compliance, _] = to_lanes(simd, impulse_terms);
                self.bounds.push(Bounds {
                    upper_bias: [zero; 2],
                    max_impulse,
                    mass_scale: zero,
                    softening: zero,
                    response: jacobian,
                    upper_limit,
                    is_at_limit: zero.simd_gt(0.0),
                    is_drive: is_drive.simd_gt(0.0),
                    bias_rate,
                    speed,
                    softness,
                    compliance,
                });
            }
        }
    }

    /// Evaluates the coordinate that row `i` constrains in each lane.
    #[inline(always)]
    pub(crate) fn evaluate_row(&self, simd: S, i: usize, frames: &WorldFrames<S>) -> Evaluation<S> {
        let (row, mut merged) = (&self.rows[i], Evaluation::zero(simd));
        for group in &self.coordinate_groups[row.coordinate_groups.clone()] {
            let evaluation = frames.evaluate(&group.coordinate, row.value);
            if group.lanes == u8::MAX {
                return evaluation;
            }
            merged = evaluation.or_else(Mask::from_bitmask(simd, group.lanes.into()), merged);
        }
        merged
    }
}
