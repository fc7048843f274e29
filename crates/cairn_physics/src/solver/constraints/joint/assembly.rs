//! From eight joints to a bundle, and from the bodies' poses to its rows.

use std::mem::take;

use super::carrier::Carrier;
use super::export::Ending;
use super::geometry::{Geometry, Mounts, Reading};
use super::pivot::Pivot;
use super::{Bounds, JointBundle, Pair, REDUNDANT, WideRow, add, add_scaled, dot};
use crate::joint::{ANGLE_SCALE, Joint, MAX_LOCKS, RowCoordinate, RowMode};
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::WideInverseMass;
use crate::solver::layout::Lanes;
use crate::solver::model::Substep;
use crate::tuning::MAX_SHIFT;

/// A row that moves its bodies by under this share of what it could without locked axes has nothing to move.
const LOCKED: f32 = 1e-9;

/// The lanes in which one row reads one gauge. Joints of a kind need one of these a row.
#[derive(Clone, Copy)]
pub(crate) struct Reader {
    gauge: RowCoordinate,
    /// A bit for each.
    lanes: u8,
}

impl<S: Simd> JointBundle<S> {
    #[inline(always)]
    pub fn new(simd: S, lanes: &Lanes, cx: &Context, recycled: Option<&mut Self>) -> Self {
        let (rows, bounds, readers) = recycled
            .map(|old| (take(&mut old.rows), take(&mut old.bounds), take(&mut old.readers)))
            .unwrap_or_default();
        let joints = each_lane!(lane => &cx.input.joints[lanes.slot::<Joint>(lane)]);
        let zero = Wide::splat(simd, 0.0);
        let pivots = each_lane!(lane => joints[lane].pivot);
        let force =
            WideVec::gather(simd, each_lane!(lane => pivots[lane].unwrap_or_default().force));
        let remembered =
            WideVec::gather(simd, each_lane!(lane => pivots[lane].unwrap_or_default().remembered));
        let h = zero.filled(cx.substep.h);
        let present = Wide::simd_from(simd, each_lane!(lane => f32::from(pivots[lane].is_some())));
        let mut bundle = Self {
            inverse_mass: WideInverseMass::gather(simd, lanes, &cx.bodies.inverse_masses),
            mounts: Mounts::new(simd, joints, lanes, cx),
            pivot: Pivot::new(force * h, remembered * h, present.simd_gt(0.0)),
            direct: 0,
            carrier: lanes.carrier().map(|row| Carrier {
                inverse_mass: cx.bodies.inverse_masses[row],
                spin: cx.bodies.rows[row].initial.angular,
            }),
            span: WideVec::zero(simd),
            swing: WideVec::zero(simd),
            size: each_lane!(lane => joints[lane].size).simd_into(simd),
            ending: Ending::new(simd),
            rows,
            bounds,
            readers,
            current: false,
        };
        bundle.take_rows(simd, joints, cx.substep.h);
        bundle.linearise(simd, lanes, cx);
        bundle
    }

    #[inline(always)]
    fn take_rows(&mut self, simd: S, joints: [&Joint; LANES], h: f32) {
        let (mut locks, mut others) = (0, 0);
        for joint in joints {
            (locks, others) = (locks.max(joint.locks), others.max(joint.rows.len() - joint.locks));
        }
        self.rows.clear();
        self.bounds.clear();
        self.readers.clear();
        for i in 0..locks + others {
            // The force, the value, the target and whether it is an angle; then the rest of the law.
            let (mut numbers, mut laws) = ([[0.0; 4]; LANES], [[[0.0; 4]; LANES]; 2]);
            let (first, mut remembered) = (self.readers.len(), [0.0; LANES]);
            for (lane, joint) in joints.into_iter().enumerate() {
                let (own_locks, others) = joint.rows.split_at(joint.locks);
                let row = if i < locks { own_locks.get(i) } else { others.get(i - locks) };
                let Some(row) = row else { continue };
                match self.readers[first..].iter_mut().find(|reader| reader.gauge == row.coordinate)
                {
                    Some(reader) => reader.lanes |= 1 << lane,
                    None => self.readers.push(Reader { gauge: row.coordinate, lanes: 1 << lane }),
                }
                let target = match row.mode {
                    RowMode::Lock(target) => target,
                    RowMode::Limit(min, max) => {
                        (laws[0][lane], laws[1][lane]) =
                            ([max, 0.0, 0.0, 0.0], [f32::MAX, 0.0, 0.0, 0.0]);
                        min
                    }
                    RowMode::Drive(drive) => {
                        let step = drive.over(h);
                        laws[0][lane] = [0.0, 1.0, step.rate, step.speed];
                        laws[1][lane] = [step.cap, step.give, step.compliance, 0.0];
                        drive.position
                    }
                };
                remembered[lane] = row.remembered * h;
                numbers[lane] = [row.force, row.value, target, f32::from(row.is_angular())];
            }

            let [force, value, target, angular] = to_lanes(simd, numbers);
            let (zero, jacobian) = (force.filled(0.0), [WideTwist::zero(simd); 2]);
            self.rows.push(WideRow {
                jacobian,
                impulse: force * h,
                remembered: remembered.simd_into(simd),
                total: zero,
                bias: [zero; 2],
                effective_mass: zero,
                target,
                value,
                factor: [zero; MAX_LOCKS],
                on_pivot: WideVec::zero(simd),
                angular: angular.simd_gt(0.0),
                readers: first..self.readers.len(),
            });
            if i >= locks {
                let [max, driven, bias_rate, speed] = to_lanes(simd, laws[0]);
                let [cap, give, compliance, _] = to_lanes(simd, laws[1]);
                self.bounds.push(Bounds {
                    upper_bias: [zero; 2],
                    cap,
                    mass_scale: zero,
                    softening: zero,
                    response: jacobian,
                    max,
                    reached: zero.simd_gt(0.0),
                    driven: driven.simd_gt(0.0),
                    bias_rate,
                    speed,
                    give,
                    compliance,
                });
            }
        }
    }

    /// What row `i` reads in each lane.
    #[inline(always)]
    pub(crate) fn read(&self, simd: S, i: usize, geometry: &Geometry<S>) -> Reading<S> {
        let (row, mut all) = (&self.rows[i], Reading::nothing(simd));
        for reader in &self.readers[row.readers.clone()] {
            let reading = geometry.read(&reader.gauge, row.value);
            if reader.lanes == u8::MAX {
                return reading;
            }
            all = reading.or_else(Mask::from_bitmask(simd, reader.lanes.into()), all);
        }
        all
    }

    /// Makes the rows for the bodies' present poses, and factors them.
    #[inline(never)]
    pub fn linearise(&mut self, simd: S, lanes: &Lanes, cx: &Context) {
        simd.vectorize(
            #[inline(always)]
            || {
                if cx.bodies.inertia_changed {
                    self.inverse_mass =
                        WideInverseMass::gather(simd, lanes, &cx.bodies.inverse_masses);
                    if let Some((carrier, row)) = self.carrier.as_mut().zip(lanes.carrier()) {
                        carrier.inverse_mass = cx.bodies.inverse_masses[row];
                    }
                }
                let origins = self.mounts.origins(simd, lanes, cx);
                let chord = origins.whirl * Wide::splat(simd, cx.substep.chord);
                let push = origins.span * Wide::splat(simd, cx.substep.lock.bias_rate);
                self.pivot.factor(origins.arms, &self.inverse_mass);
                self.pivot.bias = [push.capped(cx.substep.max_closing_speed) + chord, chord];
                self.span = origins.span;
                if self.rows.is_empty() {
                    return;
                }
                let geometry = self.mounts.geometry(simd, &origins, lanes, cx);
                // Gaps come from positions, which `f32` holds no more finely than this.
                let resolution = self.mounts.center.length()
                    * if cx.substep.closed_gap > 0.0 { f32::EPSILON } else { 0.0 };
                for i in 0..self.rows.len() {
                    let reading = self.read(simd, i, &geometry);
                    self.rows[i].jacobian = reading.jacobian;
                    let response = self.factor(i);
                    self.aim(i, &reading, response, resolution, cx.substep);
                }
            },
        );
        self.current = true;
    }

    /// Sets the speeds that row `i` asks for.
    #[inline(always)]
    fn aim(
        &mut self,
        i: usize,
        reading: &Reading<S>,
        response: Pair<S>,
        resolution: Wide<S>,
        substep: &Substep,
    ) {
        let (chord, cap) = (reading.curvature * substep.chord, substep.max_closing_speed);
        let (bounded, row) = (i.checked_sub(self.locks()), &mut self.rows[i]);
        let error = reading.value - row.target;
        let Some(bounded) = bounded else {
            row.bias =
                [(error * substep.lock.bias_rate).at_least(-cap).at_most(cap) + chord, chord];
            return;
        };
        let bounds = &mut self.bounds[bounded];
        let drive = bounds.bias_rate * error - bounds.speed;
        let scale = row.angular.select(error.filled(ANGLE_SCALE), self.size);
        let (closed, gaps) =
            (scale * substep.closed_gap + resolution, [error, bounds.max - reading.value]);
        let (mut below, mut above) =
            (room(gaps[0], closed, substep), room(gaps[1], closed, substep));

        bounds.reached = gaps[0].at_most(gaps[1]).simd_le(closed);

        // A limit that remembers a load is a spring about it, like a lock, as far as that reaches. So is a rope
        // that is stretched: pushed back rigidly, the ropes of a net would wind each other up.
        let load = row.remembered.abs();
        let reach =
            load * row.effective_mass.recip_or_zero() * (substep.lock.sag * substep.inverse_h);
        let loaded = load.simd_gt(0.0);
        let lower = (loaded & row.remembered.simd_gt(0.0)) | (!loaded & gaps[0].simd_lt(gaps[1]));
        let gap = lower.select(gaps[0], gaps[1]);
        let soft = (loaded | !row.angular)
            & gap.simd_lt(reach.at_most(scale * MAX_SHIFT))
            & !bounds.driven;
        bounds.softening = error.filled(0.0);
        if substep.compliant && soft.any_true() {
            let spring = [(gap * substep.lock.bias_rate).at_least(-cap), error.filled(0.0)];
            for goal in 0..2 {
                below[goal] = (soft & lower).select(spring[goal], below[goal]);
                above[goal] = (soft & !lower).select(spring[goal], above[goal]);
            }
            bounds.softening =
                soft.select(error.filled(1.0 - substep.lock.mass_scale), bounds.softening);
        }
        for goal in 0..2 {
            row.bias[goal] = bounds.driven.select(drive, chord + below[goal]);
            bounds.upper_bias[goal] = bounds.driven.select(drive, chord - above[goal]);
        }
        bounds.mass_scale =
            (bounds.give + bounds.compliance * row.effective_mass + 1.0).recip_or_zero();
        bounds.response = response;
    }

    /// Eliminates the pivot and the locks before row `i` from it. Returns a bounded row's response
    /// through them.
    #[inline(always)]
    fn factor(&mut self, i: usize) -> Pair<S> {
        let (jacobian, count) = (self.rows[i].jacobian, i.min(self.locks()));
        let alone = self.respond(jacobian);
        let diagonal = dot(jacobian, alone);
        let mut on_pivot = self.pivot.impulse_for(self.pivot.speed(alone));
        let mut through = add(jacobian, self.pivot.spread(-on_pivot));
        let mut response = self.respond(through);
        // `scaled` is the row of LD.
        let (mut scaled, mut factor) = ([diagonal; MAX_LOCKS], [diagonal; MAX_LOCKS]);
        let mut remainder = dot(through, response);
        for j in 0..count {
            scaled[j] = dot(self.rows[j].jacobian, response);
            for k in 0..j {
                scaled[j] -= scaled[k] * self.rows[j].factor[k];
            }
            factor[j] = scaled[j] * self.rows[j].effective_mass;
            remainder -= scaled[j] * factor[j];
        }
        if i >= self.locks() && count > 0 {
            self.back_substitute(&mut factor);
            through = jacobian;
            for j in 0..count {
                through = add_scaled(through, self.rows[j].jacobian, -factor[j]);
                on_pivot = on_pivot - self.rows[j].on_pivot * factor[j];
            }
            through = add(through, self.pivot.spread(-on_pivot));
            response = self.respond(through);
            remainder = dot(through, response);
        }
        // Along a locked axis the diagonal itself is only rounding, beside what the row would meet on a free one.
        let unlocked =
            self.inverse_mass[0].trace(jacobian[0]) + self.inverse_mass[1].trace(jacobian[1]);
        let least = (diagonal * REDUNDANT).at_least(unlocked * LOCKED);
        let (row, counts) = (&mut self.rows[i], remainder.simd_gt(least));
        (row.factor, row.on_pivot) = (factor, on_pivot);
        row.effective_mass = counts.select(remainder.recip_or_zero(), remainder.filled(0.0));
        response
    }
}

/// The speed at which a limit's gap may close, for each goal. A gap up to `closed` counts as an error to mend.
#[inline(always)]
fn room<S: Simd>(gap: Wide<S>, closed: Wide<S>, substep: &Substep) -> [Wide<S>; 2] {
    let (open, speed) = (gap.simd_gt(closed), gap * substep.inverse_h);
    let push = (gap * substep.limit_rate).at_least(-substep.max_closing_speed);
    [open.select(speed, push), open.select(speed, gap.filled(0.0))]
}
