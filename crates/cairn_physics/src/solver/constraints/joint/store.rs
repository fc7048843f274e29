//! The end of a joint's step: measures its error, load and geometric stiffness, and writes them
//! back to the joint with its warm start.
//!
//! The *pivot* is the joint's point-to-point constraint, and its *size* is the length that its
//! errors are measured against. A *remembered load* is the force that a constraint carries with no
//! position error. *Geometric stiffness* is the stiffness with which a loaded joint pulls its
//! bodies into line.
//!
//! A *bundle* holds one joint in each SIMD lane. An *origin* is that of a joint's frame on one
//! body. `measure_result` writes only the bundle's `result` and its rows' values. `store_joints`
//! writes the scene's joints, and no body.

use super::JointBundle;
use super::geometry::Origins;
use super::pivot::Pivot;
use crate::body::GeometricStiffness;
use crate::joint::{Joint, RowMode};
use crate::math::{max, min};
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::{Lanes, Records};
use crate::tuning::{ANGLE_SCALE, MAX_REMEMBERED_LOAD_RATIO};

/// A joint's state at the end of a step. It is kept apart from the rows, which stay as the last
/// substep left them so that they can still be exported.
pub(crate) struct StepResult<S: Simd> {
    /// From the first origin to the second.
    gap: WideVec<S>,
    /// The mean force and torque on the second body, in world axes, about the origin of its joint
    /// frame.
    pub load: WideTwist<S>,
    /// The geometric stiffness against rotating each body, in N·m/rad.
    angular_stiffness: [Wide<S>; 2],
    /// The geometric stiffness against moving either body across a rope or rod, in N/m.
    linear_stiffness: Wide<S>,
    /// How far the bodies turned against each other in the step about the first frame's X axis, in
    /// radians.
    angle_turned: Wide<S>,
}

impl<S: Simd> StepResult<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let load = WideTwist::zero(simd);
        Self {
            gap: load.linear,
            load,
            angular_stiffness: [load.linear.x; 2],
            linear_stiffness: load.linear.x,
            angle_turned: load.linear.x,
        }
    }
}

impl<S: Simd> JointBundle<S> {
    /// Evaluates the joints at their final poses, and records their [`StepResult`]. Returns the
    /// worst violation of each, as a share of its size or of the [`ANGLE_SCALE`].
    #[inline(always)]
    pub(crate) fn measure_result(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Wide<S> {
        let (origins, zero) = (self.local_frames.origins(simd, lanes, cx), Wide::splat(simd, 0.0));
        let frames = self.local_frames.world_frames(simd, &origins, lanes, cx);
        let Origins { arms, separation: gap, .. } = origins;
        let mut impulse = WideTwist::along(self.pivot.total_impulse + self.pivot.impulse, arms[1]);
        let widest = gap.x.abs().at_least(gap.y.abs()).at_least(gap.z.abs());
        let mut error = self.pivot.present.select(widest / self.size, zero);
        for i in 0..self.rows.len() {
            let (evaluation, bounded) =
                (self.evaluate_row(simd, i, &frames), i.checked_sub(self.lock_count()));
            let row = &mut self.rows[i];
            let below = row.target - evaluation.value;
            let violation = match bounded.map(|bounded| &self.bounds[bounded]) {
                None => below.abs(),
                Some(bounds) => bounds
                    .is_drive
                    .select(zero, below.at_least(evaluation.value - bounds.upper_limit)),
            };
            error = (violation / row.is_angular.select(zero.splat_like(ANGLE_SCALE), self.size))
                .at_least(error);
            impulse = impulse + evaluation.jacobian[1] * (row.total_impulse + row.impulse);
            row.value = evaluation.value;
        }
        impulse.angular = impulse.angular - arms[1].cross(impulse.linear);
        let load = impulse * zero.splat_like(cx.substep.dt().recip());
        let tension_per_length =
            -load.linear.dot(gap) * gap.dot(gap).at_least(self.size * self.size).recip_or_zero();
        let linear_stiffness = tension_per_length.abs();
        let angular_stiffness = [-load.linear.dot(arms[0]), load.linear.dot(arms[1])];
        self.result = StepResult {
            gap,
            load,
            angular_stiffness,
            linear_stiffness,
            angle_turned: frames.angle_turned(),
        };
        error
    }

    /// The load that the pivot remembers after the step: its remembered impulse γ̄, cut down to at
    /// most [`MAX_REMEMBERED_LOAD_RATIO`] times the present impulse along γ̄. A pivot that the
    /// direct solver of trees takes remembers its present impulse.
    #[inline(always)]
    fn retained_pivot_load(&self) -> WideVec<S> {
        let Pivot { impulse, remembered, .. } = self.pivot;
        let present_share = impulse.dot(remembered) * remembered.dot(remembered).recip_or_zero();
        let retained =
            remembered * (present_share * MAX_REMEMBERED_LOAD_RATIO).at_least(0.0).at_most(1.0);
        impulse.or_else(Mask::from_bitmask(present_share.simd, self.direct_lanes.into()), retained)
    }

    /// Stores the loads, coordinates and warm start in the joints. A joint whose result is not
    /// finite keeps its old values, and loses its geometric stiffness.
    #[inline(always)]
    pub(crate) fn store_joints(&self, inverse_h: f32, mut joints: Records<Joint>) {
        let StepResult { gap, load, angular_stiffness, linear_stiffness, angle_turned } =
            self.result;
        let (gaps, loads, impulses) = (gap.scatter(), load.scatter(), self.pivot.impulse.scatter());
        let remembered = self.retained_pivot_load().scatter();
        for lane in 0..LANES {
            let Some(joint) = joints.get(lane) else { continue };
            joint.geometric_stiffness = Default::default();
            if !(loads[lane].is_finite() && angle_turned[lane].is_finite()) {
                continue;
            }
            // A rope or rod is a spring under PGS, unless the direct solver takes it.
            let is_spring = joint.bounds_distance() && !self.is_direct(lane);
            let linear = if is_spring { linear_stiffness[lane] } else { 0.0 };
            joint.geometric_stiffness = angular_stiffness
                .map(|stiffness| GeometricStiffness { linear, angular: stiffness[lane].max(0.0) });
            joint.load = loads[lane];
            joint.turns += angle_turned[lane];
            if let Some(pivot) = &mut joint.pivot {
                (pivot.gap, pivot.force) = (gaps[lane], impulses[lane] * inverse_h);
                pivot.remembered = remembered[lane] * inverse_h;
            }
            for index in 0..joint.rows.len() {
                let (solved, row) =
                    (&self.rows[self.row_index(joint, index)], &mut joint.rows[index]);
                (row.value, row.force) = (solved.value[lane], solved.impulse[lane] * inverse_h);
                // As for the pivot, a remembered load is cut down to a multiple of the present
                // force, and to zero if their signs differ.
                let max_remembered = MAX_REMEMBERED_LOAD_RATIO * row.force;
                row.remembered = match (self.is_direct(lane), row.mode) {
                    (true, RowMode::Lock(_)) => row.force,
                    (true, _) => 0.0,
                    (false, _) => min(
                        max(solved.remembered[lane] * inverse_h, min(max_remembered, 0.0)),
                        max(max_remembered, 0.0),
                    ),
                };
            }
        }
    }
}
