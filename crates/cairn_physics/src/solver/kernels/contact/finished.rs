//! Contacts whose surfaces are soft, move like a belt, or resist rolling: a face, and a little more.

use cairn_ccp::Cone;

use super::assembly::manifolds;
use super::{ContactBundle, Extras, within};
use crate::collision::{MAX_POINTS, Manifold};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::batch::Batch;
use crate::solver::commit::Records;
use crate::solver::kernels::{Bundle, Context, Pass};
use crate::solver::layout::{Lanes, Velocities};
use crate::solver::substep::Softness;
use crate::solver::system::{Impulses, Row, System};

pub(crate) struct FinishedBundle<S: Simd> {
    face: ContactBundle<S, MAX_POINTS>,
    extras: Extras<S>,
    /// The angular impulse against rolling about each tangent, and against spinning.
    resistance: WideVec<S>,
    /// The bounds on it for a unit normal impulse, against rolling and against spinning.
    reach: [Wide<S>; 2],
    steps: [Wide<S>; 2],
}

impl<S: Simd> FinishedBundle<S> {
    #[inline(always)]
    fn to_frame(&self, vector: WideVec<S>) -> WideVec<S> {
        let [t1, t2, n] = self.face.frame;
        WideVec::new(vector.dot(t1), vector.dot(t2), vector.dot(n))
    }

    #[inline(always)]
    fn to_world(&self, local: WideVec<S>) -> WideVec<S> {
        let [t1, t2, n] = self.face.frame;
        t1 * local.x + t2 * local.y + n * local.z
    }

    #[inline(always)]
    fn load(&self) -> Wide<S> {
        self.face.resultant(&self.face.impulses()).z
    }

    #[inline(always)]
    fn turn(&self, bodies: &mut [WideTwist<S>; 2], impulse: WideVec<S>) {
        let torque = self.to_world(impulse);
        bodies[0].angular = bodies[0].angular - self.face.mobility[0].angular * torque;
        bodies[1].angular = bodies[1].angular + self.face.mobility[1].angular * torque;
    }

    #[inline(always)]
    fn resist(&mut self, bodies: &mut [WideTwist<S>; 2]) {
        let (spin, load) = (self.to_frame(bodies[1].angular - bodies[0].angular), self.load());
        let rolling = WideVec { z: load.filled(0.0), ..self.resistance - spin * self.steps[0] };
        let bound = self.reach[1] * load;
        let spinning = (self.resistance.z - spin.z * self.steps[1]).at_least(-bound).at_most(bound);
        let resistance = WideVec { z: spinning, ..within(rolling, self.reach[0] * load) };
        self.turn(bodies, resistance - self.resistance);
        self.resistance = resistance;
    }
}

impl<S: Simd> Bundle<S> for FinishedBundle<S> {
    type Record = Manifold;

    #[inline(always)]
    fn assemble(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        _: &mut Option<Self>,
    ) -> Self {
        let (manifolds, zero) = (manifolds(lanes, cx), Wide::splat(simd, 0.0));
        let belt = WideVec::gather(simd, each_lane!(lane => manifolds[lane].finish.belt));
        let mut bundle = Self {
            face: ContactBundle::new(simd, lanes, cx, velocities, Some(belt)),
            extras: Extras { belt, relaxed: [zero, zero.filled(1.0)] },
            resistance: belt,
            reach: [zero; 2],
            steps: [zero; 2],
        };
        for (lane, manifold) in manifolds.iter().enumerate() {
            (bundle.reach[0][lane], bundle.reach[1][lane]) =
                (manifold.finish.rolling, manifold.finish.spinning);
            if let Some(spring) = manifold.finish.spring() {
                let Softness { rate, keep } = Softness::of(spring, cx.substep.h);
                (bundle.face.face.rate[lane], bundle.face.face.keep[lane]) = (rate, keep);
                (bundle.extras.relaxed[0][lane], bundle.extras.relaxed[1][lane]) = (rate, keep);
            }
        }
        let [x, y, z, _] =
            to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.resistance)));
        bundle.resistance = bundle.to_frame(WideVec::new(x, y, z)) * zero.filled(cx.substep.h);
        bundle.extras.belt = WideVec { z: zero, ..bundle.to_frame(belt) };

        let (mut response, [a, b]) = ([zero; 3], bundle.face.mobility);
        for (response, axis) in response.iter_mut().zip(bundle.face.frame) {
            *response = (a.angular * axis + b.angular * axis).dot(axis);
        }
        // The trace bounds the largest eigenvalue.
        bundle.steps = [(response[0] + response[1]).recip_or_zero(), response[2].recip_or_zero()];
        bundle
    }

    fn can_bounce(&self) -> bool {
        self.face.bouncy
    }

    #[inline(always)]
    fn visit(&mut self, simd: S, pass: Pass, cx: &Context, mut velocities: Velocities) -> Wide<S> {
        let mut bodies = velocities.load(simd);
        let speed = self.face.act(pass, velocities.lanes(), cx, &mut bodies, Some(&self.extras));
        match pass {
            Pass::WarmStart => self.turn(&mut bodies, self.resistance),
            Pass::Solve { .. } => self.resist(&mut bodies),
            Pass::Impact | Pass::Follow | Pass::Relinearise | Pass::Gauge => {}
        }
        velocities.store(bodies);
        speed
    }

    #[inline(always)]
    fn conclude(&mut self, simd: S, _: &Lanes, cx: &Context) -> Wide<S> {
        // A soft surface is meant to be pressed in.
        self.extras.relaxed[1].simd_lt(1.0).select(Wide::splat(simd, 0.0), self.face.error(cx))
    }

    #[inline(always)]
    fn commit(&self, batch: &Batch, manifolds: Records<Manifold>) {
        self.face.write_states(batch, self.to_world(self.resistance), manifolds);
    }

    /// The bounds on resistance come from the load of the substep before.
    fn state(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.face.write_rows(lanes, lane, cx, Some(&self.extras), system);
        let bodies = [lanes.row(0, lane), lanes.row(1, lane)];
        let load: f32 = self.face.points.iter().map(|point| point.impulse[lane]).sum();
        let [radius, max] = self.reach.map(|reach| f64::from(reach[lane] * load));
        let row = |i: usize| {
            let about = Twist::about(self.face.frame[i].lane(lane));
            Row {
                jacobian: [-about, about],
                impulse: self.resistance.lane(lane)[i],
                ..Row::default()
            }
        };
        system.rows.extend([row(0), row(1)]);
        system.close(Cone::Disc { radius }, bodies, 1.0);
        system.add(row(2), Cone::Interval { min: -max, max }, bodies, 1.0);
    }

    fn absorb(&mut self, lanes: &Lanes, lane: usize, cx: &Context, impulses: &mut Impulses) {
        self.face.read_rows(lanes, lane, cx, impulses);
        let WideVec { x, y, z } = &mut self.resistance;
        [x, y, z].into_iter().for_each(|component| component[lane] = impulses.take());
    }
}
