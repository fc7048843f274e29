//! Exports single contacts from their bundles as the scalar rows and cones of a [`System`], and
//! imports the impulses that solve it. The global solvers of refinement work on that form.
//!
//! A *bundle* holds eight constraints of one kind, one in each SIMD lane. A *size* is the width of
//! the thinner shape involved. An export only appends to the system, and an import writes only one
//! lane's normal and friction impulses.

use cairn_ccp::Cone;
use glam::Vec3A;

use super::assembly::{manifolds, point_count};
use super::{ContactBundle, ExtendedTerms};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::Lanes;
use crate::solver::model::{ImpulseReader, Row, System};
use crate::tuning::{GLOBAL_BAUMGARTE, POSITION_TOLERANCE};

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// Adds a lane's rows and friction cone to `system`: the normals, the two tangents and, for a
    /// contact of several points, the *twist*, which is friction about the normal. The rows are
    /// rigid unless the material itself is soft. `terms` holds the softness and surface velocity of
    /// a material that has them.
    pub fn write_rows(
        &self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        terms: Option<&ExtendedTerms<S>>,
        system: &mut System,
    ) {
        let (substep, size) = (cx.substep, self.size[lane]);
        let [t1, t2, n] = self.frame.map(|axis| axis.lane(lane));
        let arms = self.arms.map(|arm| arm.lane(lane));
        let jacobian = |force, couple| {
            let on = |side: usize| Twist::along(force, arms[side]) + Twist::about(couple);
            [-on(0), on(1)]
        };
        // A mass scale under one marks a soft material.
        let [bias_rate, mass_scale] =
            terms.map_or([0.0, 1.0], |terms| terms.relax_softness.map(|wide| wide[lane]));

        let points = &self.points[..point_count(lanes, lane, cx)];
        let bodies = [lanes.body_index(0, lane), lanes.body_index(1, lane)];
        // The spring that PGS would give the contact, which only predicts its deflection. Body
        // index 0 is the ground.
        let spring =
            if bodies.contains(&0) { substep.static_face_softness } else { substep.face_softness };
        // Gaps come from the offset of the two shapes, which `f32` holds no more finely than this.
        let offset = manifolds(lanes, cx)[lane].offset;
        let resolution = f32::EPSILON * offset.abs().dot(n.abs());

        for point in points {
            let (gap, mass) = (point.gap[lane], point.effective_mass[lane].max(f32::MIN_POSITIVE));
            let impulse = point.impulse[lane];
            let mut row = Row {
                jacobian: jacobian(n, t1 * point.lever[0][lane] + t2 * point.lever[1][lane]),
                impulse,
                ..Row::default()
            };
            // A gap up to this counts as closed, and is left to the position correction. Otherwise
            // rounding, or the deflection of the springs, would decide which points carry a
            // structure. Each bias below is a pair: with the push that corrects errors, and
            // without.
            let limit_slop =
                if mass_scale < 1.0 { 0.0 } else { POSITION_TOLERANCE * size + resolution };
            if gap > limit_slop {
                row.bias = [(gap - resolution).max(0.0) * substep.inverse_h; 2];
            } else if mass_scale < 1.0 {
                row.bias = [gap * bias_rate; 2];
                row.compliance = (1.0 / mass_scale - 1.0) / mass;
            } else {
                let push_rate = GLOBAL_BAUMGARTE * substep.inverse_h;
                row.bias = [(gap * push_rate).max(-substep.max_push_speed), 0.0];
                row.correction = row.push_bias().max(-substep.max_shallow_error * size * push_rate);
            }
            if mass_scale == 1.0 {
                row.relative_compliance = spring.unit_mass_compliance / (mass * size);
            }
            system.rows.push(row);
        }

        // `rotation_slip` is the slip that the fixed arms miss when both bodies rotate together.
        let slip_bias = terms.map_or(Vec3A::ZERO, |terms| terms.surface_velocity.lane(lane))
            + Vec3A::new(self.face.rotation_slip[0][lane], self.face.rotation_slip[1][lane], 0.0);
        let (zero, friction) = (Vec3A::ZERO, self.friction_impulse.lane(lane));
        let friction_jacobians =
            [jacobian(t1, zero), jacobian(t2, zero), jacobian(zero, n * self.face.radius[lane])];
        for (i, jacobian) in
            friction_jacobians.into_iter().enumerate().take(if N == 1 { 2 } else { 3 })
        {
            system.rows.push(Row {
                jacobian,
                bias: [slip_bias[i]; 2],
                impulse: friction[i],
                ..Row::default()
            });
        }
        let coefficient = self.friction_coefficient[lane].into();
        let cone = match N {
            1 => Cone::Friction { coefficient },
            _ => Cone::Patch { points: points.len(), coefficient },
        };
        system.end_block(cone, bodies, size);
    }

    /// Reads back the impulses of the rows that [`write_rows`](Self::write_rows) added for a lane.
    pub fn read_rows(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut ImpulseReader,
    ) {
        for point in &mut self.points[..point_count(lanes, lane, cx)] {
            point.impulse[lane] = impulses.take();
        }
        (self.friction_impulse.x[lane], self.friction_impulse.y[lane]) =
            (impulses.take(), impulses.take());
        if N > 1 {
            self.friction_impulse.z[lane] = impulses.take();
        }
    }
}
