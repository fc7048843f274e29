//! A joint: a [`pivot`], other locks, limits and drives, with an LDLᵀ factor of their W.

mod assembly;
mod carrier;
mod direct;
mod export;
mod geometry;
mod pivot;

use std::ops::Range;

use assembly::Reader;
use carrier::{Carrier, add_spin};
pub(crate) use direct::{Attachment, JointLanes, PivotRows};
use export::Ending;
use geometry::Mounts;
use pivot::Pivot;

use super::{Bundle, Context, WideInverseMass};
use crate::joint::{Joint, MAX_LOCKS};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::layout::{Lanes, Records};
use crate::solver::model::{Impulses, Substep, System};

/// A row of which elimination leaves under this share of its diagonal entry repeats the rows before it.
const REDUNDANT: f32 = 1e-6;

pub(crate) type Pair<S> = [WideTwist<S>; 2];

#[repr(C)]
pub(crate) struct WideRow<S: Simd> {
    pub jacobian: Pair<S>,
    pub impulse: Wide<S>,
    /// The impulse γ̄ that a lock or limit bears with no error.
    pub remembered: Wide<S>,
    /// One over its entry of D.
    pub effective_mass: Wide<S>,
    /// What is added to the speed, for each [`Goal`]. A limit has this for its lower end.
    pub bias: [Wide<S>; 2],
    /// For a lock, its row of L. Otherwise, the lock impulses that undo a unit impulse of this row.
    pub factor: [Wide<S>; MAX_LOCKS],
    /// The impulse at the pivot that undoes a unit impulse of this row.
    pub on_pivot: WideVec<S>,
    /// The sum of the impulses of the substeps before this one.
    pub total: Wide<S>,
    /// What a lock holds, a drive's position, or a limit's lower end.
    target: Wide<S>,
    /// The gauge when the step began, and in the end when it is over.
    value: Wide<S>,
    angular: Mask<S>,
    readers: Range<usize>,
}

/// What a limit or drive has besides its row.
pub(crate) struct Bounds<S: Simd> {
    /// The bias for negative impulses, for each [`Goal`].
    pub upper_bias: [Wide<S>; 2],
    pub cap: Wide<S>,
    pub mass_scale: Wide<S>,
    /// One less the mass scale of a limit's spring, while it bears a remembered load. Otherwise it is rigid.
    pub softening: Wide<S>,
    /// The velocity change for a unit impulse through the locks.
    pub response: Pair<S>,
    /// A limit's upper end.
    max: Wide<S>,
    /// The lanes in which a limit has been reached.
    reached: Mask<S>,
    /// The lanes that are drives, and the rest of their [`DriveStep`](crate::joint::DriveStep).
    driven: Mask<S>,
    bias_rate: Wide<S>,
    speed: Wide<S>,
    give: Wide<S>,
    compliance: Wide<S>,
}

#[repr(C)]
pub(crate) struct JointBundle<S: Simd> {
    /// First the other locks of every lane, then the rest. A lane's spare rows are zero.
    pub rows: Vec<WideRow<S>>,
    pub bounds: Vec<Bounds<S>>,
    readers: Vec<Reader>,
    /// Whether the rows were made for the bodies' present poses.
    pub current: bool,
    pub inverse_mass: [WideInverseMass<S>; 2],
    pub pivot: Pivot<S>,
    /// The lanes that are solved directly, a bit for each. They are rigid under PGS too.
    pub direct: u8,
    carrier: Option<Carrier>,
    /// From the first frame to the second.
    span: WideVec<S>,
    /// The angular velocity of that when the step began.
    swing: WideVec<S>,
    mounts: Mounts<S>,
    size: Wide<S>,
    ending: Ending<S>,
}

impl<S: Simd> JointBundle<S> {
    #[inline(always)]
    pub fn locks(&self) -> usize {
        self.rows.len() - self.bounds.len()
    }

    /// Where the bundle keeps row `index` of `joint`.
    #[inline(always)]
    fn place(&self, joint: &Joint, index: usize) -> usize {
        if index < joint.locks { index } else { self.locks() + index - joint.locks }
    }

    /// M⁻¹p, relative to the carrier if there is one.
    #[inline(always)]
    pub fn respond(&self, impulse: Pair<S>) -> Pair<S> {
        let response =
            [self.inverse_mass[0].respond(impulse[0]), self.inverse_mass[1].respond(impulse[1])];
        match &self.carrier {
            None => response,
            Some(carrier) => add_spin(response, carrier.recoil(impulse)),
        }
    }

    /// Jᵀγ.
    #[inline(always)]
    pub fn impulse(&self) -> Pair<S> {
        let mut sum = self.pivot.spread(self.pivot.impulse);
        for row in &self.rows {
            sum = add_scaled(sum, row.jacobian, row.impulse);
        }
        sum
    }

    /// Keeps only this share of the impulses and the remembered loads.
    #[inline(always)]
    pub fn scale_impulses(&mut self, share: Wide<S>) {
        // The last substep's impulses are added to the totals only when the rows are made again.
        let spent = (share.filled(1.0) - share) * f32::from(!self.current);
        let Pivot { impulse, remembered, total, .. } = &mut self.pivot;
        (*total, *impulse, *remembered) =
            (*total + *impulse * spent, *impulse * share, *remembered * share);
        for row in &mut self.rows {
            row.total += row.impulse * spent;
            row.impulse *= share;
            row.remembered *= share;
        }
    }

    /// Solves Lᵀx = values in place.
    #[inline(always)]
    pub fn back_substitute(&self, values: &mut [Wide<S>; MAX_LOCKS]) {
        for i in (0..self.locks()).rev() {
            for j in 0..i {
                values[j] -= self.rows[i].factor[j] * values[i];
            }
        }
    }
}

#[inline(always)]
pub(crate) fn dot<S: Simd>(a: Pair<S>, b: Pair<S>) -> Wide<S> {
    a[0].dot(b[0]) + a[1].dot(b[1])
}

#[inline(always)]
pub(crate) fn add<S: Simd>(a: Pair<S>, b: Pair<S>) -> Pair<S> {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
pub(crate) fn add_scaled<S: Simd>(a: Pair<S>, b: Pair<S>, factor: Wide<S>) -> Pair<S> {
    [a[0] + b[0] * factor, a[1] + b[1] * factor]
}

impl<S: Simd> Bundle<S> for JointBundle<S> {
    type Record = Joint;

    #[inline(always)]
    fn assemble(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        recycled: &mut Option<Self>,
    ) -> Self {
        let mut bundle = Self::new(simd, lanes, cx, recycled.as_mut());
        if !bundle.pivot.present.all_true() && cx.substep.chord > 0.0 {
            let (parting, span) = (bundle.pivot.speed(lanes.gather(simd, velocities)), bundle.span);
            bundle.swing = span.cross(parting) * span.dot(span).recip_or_zero();
        }
        bundle
    }

    #[inline(always)]
    fn measure_error(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Wide<S> {
        self.measure(simd, lanes, cx)
    }

    #[inline(always)]
    fn store(&self, substep: &Substep, joints: Records<Joint>) {
        self.write_joints(substep.inverse_h, joints);
    }

    fn joints(&mut self) -> Option<&mut dyn JointLanes> {
        Some(self)
    }

    fn remember(&mut self, _: &Substep) {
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
        impulses: &mut Impulses,
    ) {
        self.read_rows(lanes, lane, cx, impulses);
    }
}
