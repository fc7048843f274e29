//! The joint constraint, for a *bundle* of eight joints, one in each SIMD lane. This file has the
//! bundle's data. Its submodules assemble, linearise, export and store it, and `pgs::joint`
//! iterates on it. Only `store` writes to the world's joints.
//!
//! A joint's rows are its [`pivot`], its other *locks* (equality rows), and its *bounded* rows
//! (limits, and *drives*, which are motors and springs). Each lock or bounded row constrains one
//! *coordinate*, such as an angle. The bundle keeps an LDLᵀ factor of the rows' Delassus matrix
//! W = JM⁻¹Jᵀ, in that order.
//!
//! The pivot is the point-to-point constraint. A *remembered load* is the force that a constraint
//! carries with no position error. A *carrier* is the third body of a gear, which holds its axles.

mod assembly;
mod carrier;
mod direct;
mod export;
mod geometry;
mod linearise;
mod pivot;
mod store;

use std::ops::Range;

use assembly::CoordinateGroup;
use carrier::{Carrier, add_spin};
use geometry::LocalFrames;
use pivot::Pivot;
use store::StepResult;

use super::direct::DirectLanes;
use super::{Bundle, Context, WideInverseMass};
use crate::joint::{Joint, MAX_LOCKS};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::layout::{Lanes, Records};
use crate::solver::model::{ImpulseReader, Substep, System};

/// A velocity, an impulse or a Jacobian, for each of a joint's two bodies.
pub(crate) type TwistPair<S> = [WideTwist<S>; 2];

/// One lock, limit or drive of each lane.
#[repr(C)]
pub(crate) struct WideRow<S: Simd> {
    /// J, for each of the two bodies.
    pub jacobian: TwistPair<S>,
    /// The accumulated impulse γ of this substep.
    pub impulse: Wide<S>,
    /// The remembered load as an impulse γ̄, which a lock or limit carries at zero error.
    pub remembered: Wide<S>,
    /// One over the row's entry of D, or zero where the row is absent or redundant.
    pub effective_mass: Wide<S>,
    /// What is added to the row's velocity, for each [`Goal`](crate::solver::model::Goal). For a
    /// limit, this is the bias of the lower end.
    pub bias: [Wide<S>; 2],
    /// For a lock, its row of L. For a bounded row, the lock impulses that cancel its unit impulse.
    pub factor: [Wide<S>; MAX_LOCKS],
    /// The impulse at the pivot that cancels a unit impulse of this row.
    pub pivot_coupling: WideVec<S>,
    /// The sum of the impulses of the substeps before this one.
    pub total_impulse: Wide<S>,
    /// A lock's value, a drive's target position, or a limit's lower end, in metres or radians.
    target: Wide<S>,
    /// The coordinate's value at the start of the step or, once the step is measured, at its end.
    value: Wide<S>,
    /// The lanes in which the coordinate is an angle.
    is_angular: Mask<S>,
    /// The row's entries in [`JointBundle::coordinate_groups`].
    coordinate_groups: Range<usize>,
}

/// The terms that a limit or a drive has besides its [`WideRow`].
pub(crate) struct Bounds<S: Simd> {
    /// The bias for negative impulses, which is that of a limit's upper end, for each
    /// [`Goal`](crate::solver::model::Goal).
    pub upper_bias: [Wide<S>; 2],
    /// The bound on the magnitude of the impulse.
    pub max_impulse: Wide<S>,
    /// The mass scale of a drive's spring and damper, as in Box2D's soft constraints:
    /// `1/(1 + softness + compliance·effective_mass)`. It is one for a limit.
    pub mass_scale: Wide<S>,
    /// For a limit that acts as a spring about its remembered load, one minus that spring's mass
    /// scale. It is zero for a rigid limit and for a drive.
    pub softening: Wide<S>,
    /// The bodies' change of velocity for a unit impulse, with the lock impulses that cancel it.
    pub response: TwistPair<S>,
    /// A limit's upper end, in metres or radians.
    upper_limit: Wide<S>,
    /// The lanes in which a limit has been reached.
    is_at_limit: Mask<S>,
    /// The lanes that are drives. Only drives use the fields below.
    is_drive: Mask<S>,
    /// A drive's speed for each unit of position error, in 1/s.
    bias_rate: Wide<S>,
    /// A drive's target speed, in m/s or rad/s.
    speed: Wide<S>,
    /// A drive's compliance times the effective mass, if its gains are per unit of mass, and
    /// otherwise zero.
    softness: Wide<S>,
    /// A drive's velocity per unit of impulse, if its gains are absolute, and otherwise zero.
    compliance: Wide<S>,
}

/// Eight joint constraints, one in each lane.
#[repr(C)]
pub(crate) struct JointBundle<S: Simd> {
    /// The locks other than the pivot, and then the bounded rows. A lane's spare rows are zero.
    pub rows: Vec<WideRow<S>>,
    /// One entry for each bounded row.
    pub bounds: Vec<Bounds<S>>,
    /// Which coordinate each lane constrains, row by row.
    coordinate_groups: Vec<CoordinateGroup>,
    /// Whether the rows were linearised at the bodies' present poses.
    pub is_linearised: bool,
    pub inverse_mass: [WideInverseMass<S>; 2],
    pub pivot: Pivot<S>,
    /// The lanes that the direct solver of trees takes, a bit for each. PGS treats their joints as
    /// rigid, and those of the other lanes as springs.
    pub direct_lanes: u8,
    /// The third body, if the bundle is a gear with a moving carrier.
    carrier: Option<Carrier>,
    /// From the first frame's origin to the second's.
    separation: WideVec<S>,
    /// The angular velocity of the line between the origins, at the start of the step. Only joints
    /// without a pivot, such as ropes, need it, so it may be left at zero for others.
    swing_velocity: WideVec<S>,
    local_frames: LocalFrames<S>,
    /// The length that linear errors are measured against, in metres.
    size: Wide<S>,
    /// The error and the load at the end of the step.
    result: StepResult<S>,
}

impl<S: Simd> JointBundle<S> {
    /// The number of lock rows, without the pivot.
    #[inline(always)]
    pub fn lock_count(&self) -> usize {
        self.rows.len() - self.bounds.len()
    }

    /// The index in [`rows`](Self::rows) of row `index` of `joint`.
    #[inline(always)]
    fn row_index(&self, joint: &Joint, index: usize) -> usize {
        if index < joint.locks { index } else { self.lock_count() + index - joint.locks }
    }

    /// `M⁻¹p`: the bodies' change of velocity for an impulse, relative to the carrier if there is
    /// one.
    #[inline(always)]
    pub fn respond(&self, impulse: TwistPair<S>) -> TwistPair<S> {
        let response =
            [self.inverse_mass[0].respond(impulse[0]), self.inverse_mass[1].respond(impulse[1])];
        match &self.carrier {
            None => response,
            Some(carrier) => add_spin(response, carrier.reaction_spin(impulse)),
        }
    }

    /// `Jᵀγ`: the impulse of all rows on each body.
    #[inline(always)]
    pub fn body_impulses(&self) -> TwistPair<S> {
        let mut sum = self.pivot.body_impulses(self.pivot.impulse);
        for row in &self.rows {
            sum = add_scaled(sum, row.jacobian, row.impulse);
        }
        sum
    }

    /// Keeps only this share of the impulses and the remembered loads.
    #[inline(always)]
    pub fn scale_impulses(&mut self, share: Wide<S>) {
        // The last substep's impulses are added to the totals only at the next linearisation, so
        // the part that is dropped here is counted now.
        let dropped = (share.splat_like(1.0) - share) * f32::from(!self.is_linearised);
        let Pivot { impulse, remembered, total_impulse: total, .. } = &mut self.pivot;
        (*total, *impulse, *remembered) =
            (*total + *impulse * dropped, *impulse * share, *remembered * share);
        for row in &mut self.rows {
            row.total_impulse += row.impulse * dropped;
            row.impulse *= share;
            row.remembered *= share;
        }
    }

    /// Solves `Lᵀx = values` in place, for the locks.
    #[inline(always)]
    pub fn back_substitute(&self, values: &mut [Wide<S>; MAX_LOCKS]) {
        for i in (0..self.lock_count()).rev() {
            for j in 0..i {
                values[j] -= self.rows[i].factor[j] * values[i];
            }
        }
    }
}

#[inline(always)]
pub(crate) fn dot<S: Simd>(a: TwistPair<S>, b: TwistPair<S>) -> Wide<S> {
    a[0].dot(b[0]) + a[1].dot(b[1])
}

#[inline(always)]
pub(crate) fn add<S: Simd>(a: TwistPair<S>, b: TwistPair<S>) -> TwistPair<S> {
    [a[0] + b[0], a[1] + b[1]]
}

/// `a + factor·b`.
#[inline(always)]
pub(crate) fn add_scaled<S: Simd>(
    a: TwistPair<S>,
    b: TwistPair<S>,
    factor: Wide<S>,
) -> TwistPair<S> {
    [a[0] + b[0] * factor, a[1] + b[1] * factor]
}

impl<S: Simd> Bundle<S> for JointBundle<S> {
    type Record = Joint;

    const ITERATED_BYTES: usize = std::mem::offset_of!(Self, size);

    #[inline(always)]
    fn assemble(
        place: &mut Option<Self>,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
    ) {
        place.get_or_insert_with(|| Self::empty(simd)).load(simd, lanes, cx, velocities);
    }

    #[inline(always)]
    fn measure_error(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Wide<S> {
        self.measure_result(simd, lanes, cx)
    }

    #[inline(always)]
    fn store(&self, substep: &Substep, joints: Records<Joint>) {
        self.store_joints(substep.inverse_h, joints);
    }

    fn direct_lanes(&self) -> Option<&dyn DirectLanes> {
        Some(self)
    }

    fn direct_lanes_mut(&mut self) -> Option<&mut dyn DirectLanes> {
        Some(self)
    }

    fn mean_load(&self, lane: usize) -> Twist {
        self.result.load.lane(lane)
    }

    fn remember_loads(&mut self, _: &Substep) {
        self.pivot.remembered = self.pivot.impulse;
        self.rows.iter_mut().for_each(|row| row.remembered = row.impulse);
    }

    fn export_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.write_rows(lanes, lane, cx, system);
    }

    fn import_impulses(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut ImpulseReader,
    ) {
        self.read_rows(lanes, lane, cx, impulses);
    }
}
