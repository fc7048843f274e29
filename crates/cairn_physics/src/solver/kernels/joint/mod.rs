//! The sweep's visit to a joint.
//!
//! The [`pivot`] and other locks of a joint are solved as one block, by an LDLᵀ factor of W. Each limit
//! and drive then acts *through* the locks: its impulse comes with the lock impulses that keep those
//! satisfied. A hinge's motor so feels the door's inertia about the hinge, in one visit.

mod assembly;
mod export;
mod geometry;
mod paper;
mod pivot;

use std::ops::Range;

use assembly::Reader;
use export::Ending;
use geometry::Mounts;
pub(super) use paper::RowBundle;
use pivot::Pivot;

use super::mobility::WideMobility;
use super::{Bundle, Context, Pass};
use crate::joint::{Joint, MAX_LOCKS};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::batch::Batch;
use crate::solver::commit::Records;
use crate::solver::layout::{Lanes, Velocities};
use crate::solver::system::{Goal, Impulses, System};

/// A row of which elimination leaves under this share of its diagonal entry repeats the rows before it.
const REDUNDANT: f32 = 1e-6;

type Pair<S> = [WideTwist<S>; 2];

#[repr(C)]
struct WideRow<S: Simd> {
    jacobian: Pair<S>,
    impulse: Wide<S>,
    /// One over its entry of D.
    step: Wide<S>,
    /// What is added to the speed, for each [`Goal`]. A limit has this for its lower end.
    bias: [Wide<S>; 2],
    /// For a lock, its row of L. Otherwise, the lock impulses that undo a unit impulse of this row.
    factor: [Wide<S>; MAX_LOCKS],
    /// The impulse at the pivot that undoes a unit impulse of this row.
    on_pivot: WideVec<S>,
    /// The sum of the impulses of the substeps before this one.
    total: Wide<S>,
    /// What a lock holds, a drive's position, or a limit's lower end.
    target: Wide<S>,
    /// The gauge when the step began, and in the end when it is over.
    value: Wide<S>,
    angular: Mask<S>,
    readers: Range<usize>,
}

/// What a limit or drive has besides its row.
struct Bounds<S: Simd> {
    /// The bias for negative impulses, for each [`Goal`].
    upper_bias: [Wide<S>; 2],
    cap: Wide<S>,
    keep: Wide<S>,
    /// The velocity change for a unit impulse through the locks.
    response: Pair<S>,
    /// A limit's upper end.
    max: Wide<S>,
    /// The lanes that are drives, and the rest of their [`DriveStep`](crate::joint::DriveStep).
    driven: Mask<S>,
    rate: Wide<S>,
    speed: Wide<S>,
    give: Wide<S>,
    compliance: Wide<S>,
}

#[repr(C)]
pub(super) struct JointBundle<S: Simd> {
    /// First the other locks of every lane, then the rest. A lane's spare rows are zero.
    rows: Vec<WideRow<S>>,
    bounds: Vec<Bounds<S>>,
    readers: Vec<Reader>,
    /// Whether the rows were made for the bodies' present poses.
    current: bool,
    mobility: [WideMobility<S>; 2],
    pivot: Pivot<S>,
    /// From the first frame to the second.
    span: WideVec<S>,
    mounts: Mounts<S>,
    size: Wide<S>,
    ending: Ending<S>,
}

impl<S: Simd> JointBundle<S> {
    #[inline(always)]
    fn locks(&self) -> usize {
        self.rows.len() - self.bounds.len()
    }

    /// Where the bundle keeps row `index` of `joint`.
    #[inline(always)]
    fn place(&self, joint: &Joint, index: usize) -> usize {
        if index < joint.locks { index } else { self.locks() + index - joint.locks }
    }

    #[inline(always)]
    fn respond(&self, impulse: Pair<S>) -> Pair<S> {
        [self.mobility[0].respond(impulse[0]), self.mobility[1].respond(impulse[1])]
    }

    /// Jᵀγ.
    #[inline(always)]
    fn impulse(&self) -> Pair<S> {
        let mut sum = self.pivot.spread(self.pivot.impulse);
        for row in &self.rows {
            sum = add_scaled(sum, row.jacobian, row.impulse);
        }
        sum
    }

    /// Solves Lᵀx = values in place.
    #[inline(always)]
    fn back_substitute(&self, values: &mut [Wide<S>; MAX_LOCKS]) {
        for i in (0..self.locks()).rev() {
            for j in 0..i {
                values[j] -= self.rows[i].factor[j] * values[i];
            }
        }
    }

    #[inline(always)]
    fn solve(&mut self, simd: S, goal: Goal, cx: &Context, bodies: &mut Pair<S>) -> Wide<S> {
        let (locks, zero) = (self.locks(), Wide::splat(simd, 0.0));
        let mut residual = zero;
        let parting = self.pivot.speed(*bodies) + self.pivot.bias[goal as usize];
        let mut at_pivot = self.pivot.impulse_for(parting);
        let keep = zero.filled(if goal == Goal::Push { cx.substep.lock.keep } else { 1.0 });
        let mut sum = None;
        if locks > 0 {
            let mut excess = [zero; MAX_LOCKS];
            for (i, row) in self.rows[..locks].iter().enumerate() {
                excess[i] = dot(row.jacobian, *bodies) + row.bias[goal as usize]
                    - row.on_pivot.dot(parting);
                for j in 0..i {
                    excess[i] -= row.factor[j] * excess[j];
                }
            }
            for i in 0..locks {
                excess[i] *= self.rows[i].step;
            }
            self.back_substitute(&mut excess);
            let sum = sum.insert([WideTwist::zero(simd); 2]);
            for (row, excess) in self.rows[..locks].iter_mut().zip(excess) {
                let change = (row.impulse - excess) * keep - row.impulse;
                row.impulse += change;
                at_pivot = at_pivot - row.on_pivot * excess;
                *sum = add_scaled(*sum, row.jacobian, change);
                if cx.substep.measure {
                    residual = (change.abs() * row.step.recip_or_zero()).at_least(residual);
                }
            }
        }
        let change = (self.pivot.impulse - at_pivot) * keep - self.pivot.impulse;
        self.pivot.impulse = self.pivot.impulse + change;
        let response = self.respond(self.pivot.spread(change));
        *bodies = add(*bodies, response);
        if let Some(sum) = sum {
            *bodies = add(*bodies, self.respond(sum));
        }
        if cx.substep.measure {
            let speed = self.pivot.speed(response).length();
            residual = speed.at_least(residual);
        }

        let (locks, others) = self.rows.split_at_mut(locks);
        for (row, bounds) in others.iter_mut().zip(&self.bounds) {
            let trial = row.impulse - row.step * dot(row.jacobian, *bodies);
            let lower = (trial - row.step * row.bias[goal as usize]).at_least(0.0);
            let upper = (trial - row.step * bounds.upper_bias[goal as usize]).at_most(0.0);
            let change = ((lower + upper) * bounds.keep).at_least(-bounds.cap).at_most(bounds.cap)
                - row.impulse;
            row.impulse += change;
            for (lock, share) in locks.iter_mut().zip(row.factor) {
                lock.impulse -= share * change;
            }
            self.pivot.impulse = self.pivot.impulse - row.on_pivot * change;
            *bodies = add_scaled(*bodies, bounds.response, change);
            if cx.substep.measure {
                residual = (change.abs() * row.step.recip_or_zero()).at_least(residual);
            }
        }
        residual
    }
}

#[inline(always)]
fn dot<S: Simd>(a: Pair<S>, b: Pair<S>) -> Wide<S> {
    a[0].dot(b[0]) + a[1].dot(b[1])
}

#[inline(always)]
fn add<S: Simd>(a: Pair<S>, b: Pair<S>) -> Pair<S> {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
fn add_scaled<S: Simd>(a: Pair<S>, b: Pair<S>, factor: Wide<S>) -> Pair<S> {
    [a[0] + b[0] * factor, a[1] + b[1] * factor]
}

impl<S: Simd> Bundle<S> for JointBundle<S> {
    type Record = Joint;

    #[inline(always)]
    fn assemble(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        _: &[Twist],
        recycled: &mut Option<Self>,
    ) -> Self {
        Self::new(simd, lanes, cx, recycled.as_mut())
    }

    fn can_bounce(&self) -> bool {
        false
    }

    #[inline(always)]
    fn visit(&mut self, simd: S, pass: Pass, cx: &Context, mut velocities: Velocities) -> Wide<S> {
        let mut residual = Wide::splat(simd, 0.0);
        let mut bodies = velocities.load(simd);
        if !self.current && matches!(pass, Pass::Relinearise | Pass::Solve { goal: Goal::Push, .. })
        {
            // The kick repeated the last impulses along the old rows. Turn them to the new ones.
            let old = self.impulse();
            self.pivot.total = self.pivot.total + self.pivot.impulse;
            for row in &mut self.rows {
                row.total += row.impulse;
            }
            self.linearise(simd, velocities.lanes(), cx);
            let new = self.impulse();
            bodies = add(bodies, self.respond([new[0] - old[0], new[1] - old[1]]));
        }
        match pass {
            Pass::WarmStart => bodies = add(bodies, self.respond(self.impulse())),
            Pass::Solve { goal, .. } => {
                residual = self.solve(simd, goal, cx, &mut bodies);
                self.current &= goal == Goal::Push;
            }
            Pass::Follow => self.current = false,
            Pass::Impact | Pass::Relinearise | Pass::Gauge => {}
        }
        velocities.store(bodies);
        residual
    }

    #[inline(always)]
    fn conclude(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Wide<S> {
        self.measure(simd, lanes, cx)
    }

    #[inline(always)]
    fn commit(&self, batch: &Batch, joints: Records<Joint>) {
        self.write_joints(batch.substep.inverse_h, joints);
    }

    fn state(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.write_rows(lanes, lane, cx, system);
    }

    fn absorb(&mut self, lanes: &Lanes, lane: usize, cx: &Context, impulses: &mut Impulses) {
        self.read_rows(lanes, lane, cx, impulses);
    }
}
