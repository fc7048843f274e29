//! Contacts whose surfaces are soft, move like a belt, or resist rolling: a face, and a little more.

use cairn_ccp::Cone;

use super::{ContactBundle, Extras, manifolds};
use crate::collision::{MAX_POINTS, Manifold};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::{Bundle, Context};
use crate::solver::layout::{Lanes, Records};
use crate::solver::model::{Impulses, Row, Softness, Substep, System};

pub(crate) struct ExtendedBundle<S: Simd> {
    pub face: ContactBundle<S, MAX_POINTS>,
    pub extras: Extras<S>,
    /// The angular impulse against rolling about each tangent, and against spinning.
    pub resistance: WideVec<S>,
    /// The bounds on it for a unit normal impulse, against rolling and against spinning.
    pub reach: [Wide<S>; 2],
    pub effective_masses: [Wide<S>; 2],
}

impl<S: Simd> ExtendedBundle<S> {
    #[inline(always)]
    pub fn find_effective_masses(&mut self) {
        let (mut response, [a, b]) = ([self.face.size; 3], self.face.inverse_mass);
        for (response, axis) in response.iter_mut().zip(self.face.frame) {
            *response = (a.angular * axis + b.angular * axis).dot(axis);
        }
        // The trace bounds the largest eigenvalue.
        self.effective_masses =
            [(response[0] + response[1]).recip_or_zero(), response[2].recip_or_zero()];
    }

    /// A soft surface is meant to be pressed in, so it keeps its own spring and remembers no load.
    #[inline(always)]
    pub fn set_preload(&mut self, mut impulses: [Wide<S>; MAX_POINTS], substep: &Substep) {
        let [bias_rate, mass_scale] = self.extras.relaxed;
        let soft = mass_scale.simd_lt(1.0);
        for impulse in &mut impulses {
            *impulse = soft.select(impulse.filled(0.0), *impulse);
        }
        self.face.set_preload(impulses, substep);
        let face = &mut self.face.face;
        face.bias_rate = soft.select(bias_rate, face.bias_rate);
        face.mass_scale = soft.select(mass_scale, face.mass_scale);
    }

    #[inline(always)]
    pub fn to_frame(&self, vector: WideVec<S>) -> WideVec<S> {
        let [t1, t2, n] = self.face.frame;
        WideVec::new(vector.dot(t1), vector.dot(t2), vector.dot(n))
    }

    #[inline(always)]
    pub fn to_world(&self, local: WideVec<S>) -> WideVec<S> {
        let [t1, t2, n] = self.face.frame;
        t1 * local.x + t2 * local.y + n * local.z
    }
}

impl<S: Simd> Bundle<S> for ExtendedBundle<S> {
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
        let belt =
            WideVec::gather(simd, each_lane!(lane => manifolds[lane].extended.surface_velocity));
        let mut bundle = Self {
            face: ContactBundle::new(simd, lanes, cx, velocities, Some(belt)),
            extras: Extras { belt, relaxed: [zero, zero.filled(1.0)] },
            resistance: belt,
            reach: [zero; 2],
            effective_masses: [zero; 2],
        };
        for (lane, manifold) in manifolds.iter().enumerate() {
            (bundle.reach[0][lane], bundle.reach[1][lane]) =
                (manifold.extended.rolling, manifold.extended.spinning);
            if let Some(spring) = manifold.extended.spring() {
                let Softness { bias_rate, mass_scale, .. } = Softness::of(spring, cx.substep.h);
                (bundle.extras.relaxed[0][lane], bundle.extras.relaxed[1][lane]) =
                    (bias_rate, mass_scale);
            }
        }
        bundle.set_preload(bundle.face.preload.impulse, cx.substep);
        let [x, y, z, _] =
            to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.resistance)));
        bundle.resistance = bundle.to_frame(WideVec::new(x, y, z)) * zero.filled(cx.substep.h);
        bundle.extras.belt = WideVec { z: zero, ..bundle.to_frame(belt) };

        bundle.find_effective_masses();
        bundle
    }

    #[inline(always)]
    fn measure_error(&mut self, simd: S, _: &Lanes, _: &Context) -> Wide<S> {
        // A soft surface is meant to be pressed in.
        self.extras.relaxed[1].simd_lt(1.0).select(Wide::splat(simd, 0.0), self.face.overlap())
    }

    #[inline(always)]
    fn store(&self, substep: &Substep, manifolds: Records<Manifold>) {
        self.face.write_states(substep, self.to_world(self.resistance), manifolds);
    }

    fn remember(&mut self, substep: &Substep) {
        self.set_preload(self.face.impulses(), substep);
    }

    /// The bounds on resistance come from the load of the substep before.
    fn export_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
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

    fn import_impulses(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut Impulses,
    ) {
        self.face.read_rows(lanes, lane, cx, impulses);
        let WideVec { x, y, z } = &mut self.resistance;
        [x, y, z].into_iter().for_each(|component| component[lane] = impulses.take());
    }
}
