//! Contacts with an extended material: a soft surface, a surface velocity, or resistance to rolling
//! and spinning. Each is a contact of up to four points with three more angular rows:
//!
//! ```text
//! ‖γ_rolling‖ ≤ μ_rolling Σγᵢ,    |γ_spinning| ≤ μ_spinning Σγᵢ
//! ```
//!
//! Here γᵢ is a point's normal impulse, and each μ is a length. This file assembles such contacts,
//! exports their rows to the global solvers, and stores their results in the manifolds, which are
//! all that it writes outside the bundle and the exported rows. `pgs::extended` iterates on them.
//!
//! A *remembered load* is the force that a constraint carries with no position error. A contact's
//! frame is (t₁, t₂, n): two tangents and the normal. A lane is soft if the mass scale in its
//! `relax_softness` is under one.

use cairn_ccp::Cone;

use super::{ContactBundle, ExtendedTerms, manifolds};
use crate::collision::{MAX_POINTS, Manifold};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::{Bundle, Context};
use crate::solver::layout::{Lanes, Records};
use crate::solver::model::{ImpulseReader, Row, Softness, Substep, System};

/// Eight contacts with extended materials, one in each lane.
pub(crate) struct ExtendedBundle<S: Simd> {
    pub contact: ContactBundle<S, MAX_POINTS>,
    /// The surface velocity, and the bias rate and mass scale of a soft surface.
    pub terms: ExtendedTerms<S>,
    /// The accumulated angular impulse against rolling about each tangent, and against spinning
    /// about the normal.
    pub resistance_impulse: WideVec<S>,
    /// The bounds on the rolling and the spinning impulse for a unit normal impulse, in metres.
    pub resistance_coefficients: [Wide<S>; 2],
    /// The effective masses for rolling and for spinning.
    pub effective_masses: [Wide<S>; 2],
}

impl<S: Simd> ExtendedBundle<S> {
    /// Computes the effective masses for rolling and spinning from the inverse inertias.
    #[inline(always)]
    pub fn compute_effective_masses(&mut self) {
        let (mut response, [a, b]) = ([self.contact.size; 3], self.contact.inverse_mass);
        for (response, axis) in response.iter_mut().zip(self.contact.frame) {
            *response = (a.angular * axis + b.angular * axis).dot(axis);
        }
        // Both rolling axes share one mass. It comes from the trace of their 2 × 2 block, which
        // bounds the largest eigenvalue.
        self.effective_masses =
            [(response[0] + response[1]).recip_or_zero(), response[2].recip_or_zero()];
    }

    /// Has the points remember these impulses. A soft surface is meant to be pressed in, so it
    /// keeps its own spring and remembers no load.
    #[inline(always)]
    pub fn set_remembered_loads(&mut self, mut impulses: [Wide<S>; MAX_POINTS], substep: &Substep) {
        let [bias_rate, mass_scale] = self.terms.relax_softness;
        let soft = mass_scale.simd_lt(1.0);
        for impulse in &mut impulses {
            *impulse = soft.select(impulse.splat_like(0.0), *impulse);
        }
        self.contact.set_remembered_loads(impulses, substep);
        let contact = &mut self.contact;
        contact.bias_rate = soft.select(bias_rate, contact.bias_rate);
        contact.mass_scale = soft.select(mass_scale, contact.mass_scale);
    }

    /// Converts a vector from world axes to (t₁, t₂, n).
    #[inline(always)]
    pub fn to_frame(&self, vector: WideVec<S>) -> WideVec<S> {
        let [t1, t2, n] = self.contact.frame;
        WideVec::new(vector.dot(t1), vector.dot(t2), vector.dot(n))
    }

    /// Converts a vector from (t₁, t₂, n) to world axes.
    #[inline(always)]
    pub fn to_world(&self, local: WideVec<S>) -> WideVec<S> {
        let [t1, t2, n] = self.contact.frame;
        t1 * local.x + t2 * local.y + n * local.z
    }
}

impl<S: Simd> Bundle<S> for ExtendedBundle<S> {
    type Record = Manifold;

    #[inline(always)]
    fn assemble(
        place: &mut Option<Self>,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
    ) {
        let (manifolds, zero) = (manifolds(lanes, cx), Wide::splat(simd, 0.0));
        let surface_velocity =
            WideVec::gather(simd, each_lane!(lane => manifolds[lane].extended.surface_velocity));
        let mut bundle = Self {
            contact: ContactBundle::new(simd, lanes, cx, velocities, Some(surface_velocity)),
            terms: ExtendedTerms { surface_velocity, relax_softness: [zero, zero.splat_like(1.0)] },
            resistance_impulse: surface_velocity,
            resistance_coefficients: [zero; 2],
            effective_masses: [zero; 2],
        };
        for (lane, manifold) in manifolds.iter().enumerate() {
            (bundle.resistance_coefficients[0][lane], bundle.resistance_coefficients[1][lane]) =
                (manifold.extended.rolling, manifold.extended.spinning);
            if let Some(spring) = manifold.extended.spring() {
                let Softness { bias_rate, mass_scale, .. } =
                    Softness::from_spring(spring, cx.substep.h);
                (bundle.terms.relax_softness[0][lane], bundle.terms.relax_softness[1][lane]) =
                    (bias_rate, mass_scale);
            }
        }
        bundle.set_remembered_loads(bundle.contact.remembered.impulse, cx.substep);
        let [x, y, z, _] =
            to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.resistance)));
        bundle.resistance_impulse =
            bundle.to_frame(WideVec::new(x, y, z)) * zero.splat_like(cx.substep.h);
        bundle.terms.surface_velocity = WideVec { z: zero, ..bundle.to_frame(surface_velocity) };

        bundle.compute_effective_masses();
        *place = Some(bundle);
    }

    #[inline(always)]
    fn measure_error(&mut self, simd: S, _: &Lanes, _: &Context) -> Wide<S> {
        // A soft surface is meant to be pressed in.
        self.terms.relax_softness[1]
            .simd_lt(1.0)
            .select(Wide::splat(simd, 0.0), self.contact.relative_overlap())
    }

    #[inline(always)]
    fn store(&self, substep: &Substep, manifolds: Records<Manifold>) {
        self.contact.store_states(substep, self.to_world(self.resistance_impulse), manifolds);
    }

    fn remember_loads(&mut self, substep: &Substep) {
        self.set_remembered_loads(self.contact.impulses(), substep);
    }

    /// Adds the contact's rows, and then those of rolling and spinning. The bounds on the latter
    /// are fixed by the last substep's load.
    fn export_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.contact.write_rows(lanes, lane, cx, Some(&self.terms), system);
        let bodies = [lanes.body_index(0, lane), lanes.body_index(1, lane)];
        let load: f32 = self.contact.points.iter().map(|point| point.impulse[lane]).sum();
        let [radius, max] =
            self.resistance_coefficients.map(|coefficient| f64::from(coefficient[lane] * load));
        let row = |i: usize| {
            let about = Twist::about(self.contact.frame[i].lane(lane));
            Row {
                jacobian: [-about, about],
                impulse: self.resistance_impulse.lane(lane)[i],
                ..Row::default()
            }
        };
        system.rows.extend([row(0), row(1)]);
        system.end_block(Cone::Disc { radius }, bodies, 1.0);
        system.add_row(row(2), Cone::Interval { min: -max, max }, bodies, 1.0);
    }

    fn import_impulses(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut ImpulseReader,
    ) {
        self.contact.read_rows(lanes, lane, cx, impulses);
        let WideVec { x, y, z } = &mut self.resistance_impulse;
        [x, y, z].into_iter().for_each(|component| component[lane] = impulses.take());
    }
}
