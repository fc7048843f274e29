//! The sweep's visit to a joint.
//!
//! The locks of a joint are solved as one block, by an LDLᵀ factor of their part of W. Each limit
//! and drive then acts *through* the locks: its impulse comes with the lock impulses that keep those
//! satisfied. A hinge's motor so feels the door's inertia about the hinge, in one visit.

use super::joint_export::JointOutcome;
use super::mobility::WideMobility;
use super::{Bundle, Context, Pass};
use crate::joint::{Geometry, Joint, Law, MAX_LOCKS, Reading};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::layout::{Lanes, Velocities};
use crate::solver::substep::Substep;
use crate::solver::system::{Goal, Impulses, System};

/// A row whose pivot is under this share of its diagonal entry repeats the rows before it.
const REDUNDANT: f32 = 1e-6;

pub(super) type Pair<S> = [WideTwist<S>; 2];

#[derive(Clone, Copy)]
pub(super) struct WideRow<S: Simd> {
    pub jacobian: Pair<S>,
    pub impulse: Wide<S>,
    /// The sum of the impulses of the substeps before this one.
    pub total: Wide<S>,
    /// What is added to the speed, for each [`Goal`]. A limit has this for its lower end.
    pub bias: [Wide<S>; 2],
    /// One over the pivot.
    pub step: Wide<S>,
    /// For a lock, its row of L. Otherwise, the lock impulses that undo a unit impulse of this row.
    pub factor: [Wide<S>; MAX_LOCKS],
}

/// What a limit or drive has besides its row.
#[derive(Clone, Copy)]
pub(super) struct Bounds<S: Simd> {
    /// The bias for negative impulses, for each [`Goal`].
    pub upper_bias: [Wide<S>; 2],
    pub cap: Wide<S>,
    pub keep: Wide<S>,
    /// The velocity change for a unit impulse through the locks.
    response: Pair<S>,
}

pub(super) struct JointBundle<S: Simd> {
    mobility: [WideMobility<S>; 2],
    /// First the locks of every lane, then the other rows. A lane's spare rows are zero.
    pub rows: Vec<WideRow<S>>,
    pub bounds: Vec<Bounds<S>>,
    /// Whether the rows were made for the bodies' present poses.
    current: bool,
}

#[inline(always)]
pub(super) fn joints<'a>(lanes: &Lanes, cx: &Context<'a>) -> [&'a Joint; LANES] {
    each_lane!(lane => &cx.scene.joints[lanes.slot(lane)])
}

#[inline]
pub(super) fn geometry(joint: &Joint, lanes: &Lanes, lane: usize, cx: &Context) -> Geometry {
    let end = |side| cx.movers.end(lanes.row(side, lane), cx.substep.h);
    Geometry::new(&joint.desc.frames, [end(0), end(1)])
}

/// One row of one lane, on its way into a bundle.
#[derive(Clone, Copy, Default)]
struct Narrow {
    jacobian: [Twist; 2],
    /// The lower bias for each goal, then the upper.
    biases: Quad,
    /// The cap, the give and the compliance.
    drive: Quad,
}

impl Narrow {
    #[inline]
    fn new(law: &Law, Reading { value, jacobian, curvature }: Reading, substep: &Substep) -> Self {
        let (chord, cap) = (substep.chord * curvature, substep.max_closing_speed);
        let (biases, drive) = match *law {
            Law::Lock(target) => (
                [((value - target) * substep.lock.rate).clamp(-cap, cap) + chord, chord, 0.0, 0.0],
                [0.0; 4],
            ),
            Law::Limit(min, max) => {
                let room = |gap: f32| match gap > 0.0 {
                    true => [gap * substep.inverse_h; 2],
                    false => [(gap * substep.limit_rate).max(-cap), 0.0],
                };
                let (below, above) = (room(value - min), room(max - value));
                (
                    [chord + below[0], chord + below[1], chord - above[0], chord - above[1]],
                    [f32::MAX, 0.0, 0.0, 0.0],
                )
            }
            Law::Drive(drive) => {
                let step = drive.over(substep.h, value);
                ([-step.speed; 4], [step.cap, step.give, step.compliance, 0.0])
            }
        };
        Self { jacobian, biases, drive }
    }
}

impl<S: Simd> JointBundle<S> {
    #[inline(always)]
    pub fn locks(&self) -> usize {
        self.rows.len() - self.bounds.len()
    }

    /// Where the bundle keeps row `index` of `joint`.
    #[inline(always)]
    pub fn place(&self, joint: &Joint, index: usize) -> usize {
        if index < joint.locks { index } else { self.locks() + index - joint.locks }
    }

    #[inline(always)]
    pub fn respond(&self, impulse: Pair<S>) -> Pair<S> {
        [self.mobility[0].respond(impulse[0]), self.mobility[1].respond(impulse[1])]
    }

    /// Jᵀγ.
    #[inline(always)]
    pub fn impulse(&self, simd: S) -> Pair<S> {
        let mut sum = [WideTwist::zero(simd); 2];
        for row in &self.rows {
            sum = add_scaled(sum, row.jacobian, row.impulse);
        }
        sum
    }

    /// Makes the rows for the bodies' present poses, and factors them.
    #[inline(always)]
    fn linearise(&mut self, simd: S, lanes: &Lanes, cx: &Context) {
        let (joints, locks) = (joints(lanes, cx), self.locks());
        let mut geometries = [Geometry::default(); LANES];
        for lane in 0..lanes.count {
            geometries[lane] = geometry(joints[lane], lanes, lane, cx);
        }
        for i in 0..self.rows.len() {
            let mut narrow = [Narrow::default(); LANES];
            for lane in 0..lanes.count {
                let (own_locks, others) = joints[lane].rows.split_at(joints[lane].locks);
                if let Some(row) = if i < locks { own_locks.get(i) } else { others.get(i - locks) }
                {
                    narrow[lane] = Narrow::new(
                        &row.law,
                        geometries[lane].read(row.gauge, row.value),
                        cx.substep,
                    );
                }
            }
            let jacobian = [
                WideTwist::gather(simd, each_lane!(lane => narrow[lane].jacobian[0])),
                WideTwist::gather(simd, each_lane!(lane => narrow[lane].jacobian[1])),
            ];
            let [push, relax, upper_push, upper_relax] =
                to_lanes(simd, each_lane!(lane => narrow[lane].biases));
            (self.rows[i].jacobian, self.rows[i].bias) = (jacobian, [push, relax]);
            let response = self.factor(i);
            if i >= locks {
                let [cap, give, compliance, _] =
                    to_lanes(simd, each_lane!(lane => narrow[lane].drive));
                let keep = (give + compliance * self.rows[i].step + 1.0).recip_or_zero();
                self.bounds[i - locks] =
                    Bounds { upper_bias: [upper_push, upper_relax], cap, keep, response };
            }
        }
        self.current = true;
    }

    /// Eliminates the locks before row `i` from it. Returns a bounded row's response through them.
    #[inline(always)]
    fn factor(&mut self, i: usize) -> Pair<S> {
        let (jacobian, count) = (self.rows[i].jacobian, i.min(self.locks()));
        let mut response = self.respond(jacobian);
        let diagonal = dot(jacobian, response);
        // `scaled` is the row of LD.
        let (mut scaled, mut factor, mut pivot) =
            ([diagonal; MAX_LOCKS], [diagonal; MAX_LOCKS], diagonal);
        for j in 0..count {
            scaled[j] = dot(self.rows[j].jacobian, response);
            for k in 0..j {
                scaled[j] -= scaled[k] * self.rows[j].factor[k];
            }
            factor[j] = scaled[j] * self.rows[j].step;
            pivot -= scaled[j] * factor[j];
        }
        if i >= self.locks() {
            self.back_substitute(&mut factor);
            let mut through = jacobian;
            for j in 0..count {
                through = add_scaled(through, self.rows[j].jacobian, -factor[j]);
            }
            response = self.respond(through);
            pivot = dot(through, response);
        }
        self.rows[i].factor = factor;
        self.rows[i].step =
            pivot.simd_gt(diagonal * REDUNDANT).select(pivot.recip_or_zero(), pivot.filled(0.0));
        response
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
        let mut excess = [zero; MAX_LOCKS];
        for i in 0..locks {
            excess[i] = dot(self.rows[i].jacobian, *bodies) + self.rows[i].bias[goal as usize];
            for j in 0..i {
                excess[i] -= self.rows[i].factor[j] * excess[j];
            }
        }
        for i in 0..locks {
            excess[i] *= self.rows[i].step;
        }
        self.back_substitute(&mut excess);
        let keep = if goal == Goal::Push { cx.substep.lock.keep } else { 1.0 };
        let mut sum = [WideTwist::zero(simd); 2];
        for (row, excess) in self.rows[..locks].iter_mut().zip(excess) {
            let change = (row.impulse - excess) * keep - row.impulse;
            row.impulse += change;
            sum = add_scaled(sum, row.jacobian, change);
            if cx.substep.measure {
                residual = (change.abs() * row.step.recip_or_zero()).at_least(residual);
            }
        }
        *bodies = add(*bodies, self.respond(sum));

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
            *bodies = add_scaled(*bodies, bounds.response, change);
            if cx.substep.measure {
                residual = (change.abs() * row.step.recip_or_zero()).at_least(residual);
            }
        }
        residual
    }
}

#[inline(always)]
pub(super) fn dot<S: Simd>(a: Pair<S>, b: Pair<S>) -> Wide<S> {
    a[0].dot(b[0]) + a[1].dot(b[1])
}

#[inline(always)]
pub(super) fn add<S: Simd>(a: Pair<S>, b: Pair<S>) -> Pair<S> {
    [a[0] + b[0], a[1] + b[1]]
}

#[inline(always)]
pub(super) fn add_scaled<S: Simd>(a: Pair<S>, b: Pair<S>, factor: Wide<S>) -> Pair<S> {
    [a[0] + b[0] * factor, a[1] + b[1] * factor]
}

impl<S: Simd> Bundle<S> for JointBundle<S> {
    type Outcome = JointOutcome;

    #[inline(always)]
    fn assemble(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        _: &[Twist],
        recycled: &mut Option<Self>,
    ) -> Self {
        let (rows, bounds) = recycled.take().map(|old| (old.rows, old.bounds)).unwrap_or_default();
        let mobility = WideMobility::gather(simd, lanes, &cx.movers.mobilities);
        let mut bundle = Self { mobility, rows, bounds, current: false };

        let joints = &joints(lanes, cx)[..lanes.count];
        let locks = joints.iter().map(|joint| joint.locks).max().unwrap_or(0);
        let others = joints.iter().map(|joint| joint.rows.len() - joint.locks).max().unwrap_or(0);
        let (zero, jacobian) = (Wide::splat(simd, 0.0), [WideTwist::zero(simd); 2]);
        let row = WideRow {
            jacobian,
            impulse: zero,
            total: zero,
            bias: [zero; 2],
            step: zero,
            factor: [zero; MAX_LOCKS],
        };
        bundle.rows.clear();
        bundle.rows.resize(locks + others, row);
        bundle.bounds.resize(
            others,
            Bounds { upper_bias: [zero; 2], cap: zero, keep: zero, response: jacobian },
        );
        for (lane, joint) in joints.iter().enumerate() {
            for (index, row) in joint.rows.iter().enumerate() {
                let place = bundle.place(joint, index);
                bundle.rows[place].impulse[lane] = row.force * cx.substep.h;
            }
        }
        bundle.linearise(simd, lanes, cx);
        bundle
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
            let old = self.impulse(simd);
            for row in &mut self.rows {
                row.total += row.impulse;
            }
            self.linearise(simd, velocities.lanes(), cx);
            let new = self.impulse(simd);
            bodies = add(bodies, self.respond([new[0] - old[0], new[1] - old[1]]));
        }
        match pass {
            Pass::WarmStart => bodies = add(bodies, self.respond(self.impulse(simd))),
            Pass::Solve { goal, .. } => {
                residual = self.solve(simd, goal, cx, &mut bodies);
                self.current &= goal == Goal::Push;
            }
            Pass::Impact | Pass::Follow | Pass::Relinearise | Pass::Gauge => {}
        }
        velocities.store(bodies);
        residual
    }

    fn export(&self, lanes: &Lanes, cx: &Context, outcome: &mut [JointOutcome; LANES]) {
        (0..lanes.count).for_each(|lane| self.write_outcome(lanes, lane, cx, &mut outcome[lane]));
    }

    fn state(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.write_rows(lanes, lane, cx, system);
    }

    fn absorb(&mut self, lanes: &Lanes, lane: usize, cx: &Context, impulses: &mut Impulses) {
        self.read_rows(lanes, lane, cx, impulses);
        self.current = false;
    }
}
