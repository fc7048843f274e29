//! The anchors of a bundle of eight custom constraints: points of their bodies that the Jacobians
//! are given about. The arm r from a centre of mass to an anchor turns with its body, and adds
//! `r × linear` to the angular part of each Jacobian.
//!
//! The arms are brought up to date in every substep. This code reads the solver's bodies, and
//! writes only the anchors and the values that are passed in. h is the length of a substep, and ω a
//! body's angular velocity.

use super::TwistTriple;
use crate::custom::CustomConstraint;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::Lanes;
use crate::tuning::MAX_SQUARED_TURN;

/// An arm for each of a constraint's three bodies. It is zero for a body without an anchor.
type Arms<S> = [WideVec<S>; 3];

/// The arms of eight constraints, one in each SIMD lane.
pub(super) struct Anchors<S: Simd> {
    /// The arms in their bodies' frames.
    local: Arms<S>,
    /// The arms in world axes at the start of the step.
    start: Arms<S>,
    /// The arms in world axes, as the Jacobians have them at present.
    arms: Arms<S>,
}

impl<S: Simd> Anchors<S> {
    /// The anchors at the start of a step, if any of the `constraints` has one.
    #[inline(always)]
    pub fn new(
        simd: S,
        constraints: [&CustomConstraint; LANES],
        lanes: &Lanes,
        cx: &Context,
    ) -> Option<Self> {
        if constraints.iter().all(|constraint| constraint.anchors == [None; 3]) {
            return None;
        }
        let mut local = [WideVec::zero(simd); 3];
        for side in 0..3 {
            let arm = |it: &CustomConstraint| it.local_arm(side, &cx.input.bodies[it.bodies[side]]);
            local[side] = WideVec::gather(simd, constraints.map(arm));
        }
        let arms = in_world(simd, &local, lanes, cx);
        Some(Self { local, start: arms, arms })
    }

    /// Converts a Jacobian about the anchors to one about the centres of mass.
    #[inline(always)]
    pub fn shift(&self, jacobian: &mut TwistTriple<S>) {
        add_moments(jacobian, &self.arms);
    }

    /// Brings the arms up to date, and returns their changes.
    #[inline(always)]
    pub fn turn(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Arms<S> {
        let old = std::mem::replace(&mut self.arms, in_world(simd, &self.local, lanes, cx));
        [self.arms[0] - old[0], self.arms[1] - old[1], self.arms[2] - old[2]]
    }

    /// Adds to the bodies' `displacements` the part of each anchor's travel that the Jacobians
    /// miss: its true arc since the start of the step, less the linear estimate `rotation × r`.
    #[inline(always)]
    pub fn add_arcs(
        &self,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        displacements: &mut TwistTriple<S>,
    ) {
        let now = in_world(simd, &self.local, lanes, cx);
        for side in 0..3 {
            let WideTwist { linear, angular } = &mut displacements[side];
            *linear = *linear + now[side] - self.start[side] - angular.cross(self.arms[side]);
        }
    }

    /// The velocities `(h/2)·ω × (ω × r)`. A row adds its Jacobian times these to its bias, so that
    /// each anchor follows the chord of its arc and not the tangent.
    #[inline(always)]
    pub fn chords(&self, simd: S, lanes: &Lanes, cx: &Context) -> TwistTriple<S> {
        let mut chords = [WideTwist::zero(simd); 3];
        for side in 0..3 {
            let body = |lane| &cx.bodies.entries[lanes.body_index(side, lane)];
            let spin = WideVec::gather(
                simd,
                each_lane!(lane => body(lane).substep_start_velocity.angular),
            );
            // The term is a series in hω, so it is left out for a spin that is too fast for that.
            let is_resolved =
                spin.dot(spin).simd_lt(MAX_SQUARED_TURN * cx.substep.inverse_h.powi(2));
            let spin = spin.or_else(is_resolved, WideVec::zero(simd));
            chords[side].linear = spin.cross(spin.cross(self.arms[side]))
                * Wide::splat(simd, cx.substep.curvature_factor);
        }
        chords
    }
}

/// Adds the moment of each linear part at its arm to the angular part.
#[inline(always)]
pub(super) fn add_moments<S: Simd>(twists: &mut TwistTriple<S>, arms: &Arms<S>) {
    for side in 0..3 {
        twists[side].angular = twists[side].angular + arms[side].cross(twists[side].linear);
    }
}

/// The `local` arms in world axes, at the bodies' present rotations.
#[inline(always)]
fn in_world<S: Simd>(simd: S, local: &Arms<S>, lanes: &Lanes, cx: &Context) -> Arms<S> {
    let mut arms = *local;
    for side in 0..3 {
        let rotations = each_lane!(lane => cx.bodies.rotations[lanes.body_index(side, lane)]);
        arms[side] = WideQuat::gather(simd, rotations) * local[side];
    }
    arms
}
