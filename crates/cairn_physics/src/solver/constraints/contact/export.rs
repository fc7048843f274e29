//! From a contact bundle back to manifolds, and to and from plain rows.

use cairn_ccp::Cone;
use glam::Vec4;

use super::assembly::{point_count, pressure};
use super::{ContactBundle, Extras};
use crate::collision::{ContactState, MAX_POINTS, Manifold};
use crate::math::{MinMax, Twist};
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::{Lanes, Records};
use crate::solver::model::{Impulses, Row, Substep, System};
use crate::tuning::{GLOBAL_RECOVERY, TOLERANCE};

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// The deepest overlap, as a share of the pair's size.
    #[inline(always)]
    pub fn overlap(&self) -> Wide<S> {
        let mut least = self.gap(0);
        for i in 1..N {
            least = least.at_most(self.gap(i));
        }
        -least / self.size
    }

    /// `resistance` is the angular impulse against rolling and spinning, in world axes.
    #[inline(always)]
    pub fn write_states(
        &self,
        substep: &Substep,
        resistance: WideVec<S>,
        mut manifolds: Records<Manifold>,
    ) {
        let per_time = self.total.filled(substep.inverse_h);
        let mut gaps = [per_time.filled(ContactState::default().least_gap()); MAX_POINTS];
        let mut forces = [per_time.filled(0.0); MAX_POINTS];
        let (mut remembered, kept) = (forces, self.kept_share() * per_time);
        let (shear, torque) = (self.friction * per_time, resistance * per_time);
        let mut sum = self.total + (shear.x + shear.y + shear.z) + (torque.x + torque.y + torque.z);
        for i in 0..N {
            (gaps[i], forces[i]) = (self.gap(i), self.points[i].impulse * per_time);
            remembered[i] = self.preload.impulse[i] * kept;
            sum += gaps[i] + forces[i];
        }
        let finite = sum.abs().simd_lt(f32::INFINITY).to_bitmask();
        let force = self.frame[0] * shear.x + self.frame[1] * shear.y;
        // The next step puts friction at the new centre of pressure, so its torque is taken about that.
        let mut twist = shear.z * self.face.radius;
        if N > 1 {
            let weights = pressure::<S, N>(&gaps, &forces, self.size);
            for i in 0..N {
                let [y, minus_x] = self.points[i].lever;
                twist += weights[i] * (minus_x * shear.y + y * shear.x);
            }
        }
        let (gaps, forces, remembered) =
            (from_lanes(gaps), from_lanes(forces), from_lanes(remembered));
        let friction = from_lanes([force.x, force.y, force.z, twist]);
        let resistance = from_lanes([torque.x, torque.y, torque.z, self.total]);
        for lane in 0..LANES {
            if let Some(manifold) = manifolds.get(lane).filter(|_| finite & 1 << lane != 0) {
                let before = manifold.state;
                manifold.state = ContactState {
                    gaps: Vec4::from_array(gaps[lane]),
                    forces: Vec4::from_array(forces[lane]),
                    remembered: Vec4::from_array(remembered[lane]),
                    friction: Vec4::from_array(friction[lane]),
                    resistance: Vec4::from_array(resistance[lane]),
                };
                if substep.restores_loads {
                    manifold.state.restore_loads(&before);
                }
            }
        }
    }

    /// Adds a lane's cone to `system`. Its rows are rigid unless the material itself is soft.
    pub fn write_rows(
        &self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        extras: Option<&Extras<S>>,
        system: &mut System,
    ) {
        let (substep, size) = (cx.substep, self.size[lane]);
        let [t1, t2, n] = self.frame.map(|axis| axis.lane(lane));
        let arms = self.arms.map(|arm| arm.lane(lane));
        let jacobian = |force, couple| {
            let on = |side: usize| Twist::along(force, arms[side]) + Twist::about(couple);
            [-on(0), on(1)]
        };
        let [bias_rate, mass_scale] =
            extras.map_or([0.0, 1.0], |extras| extras.relaxed.map(|wide| wide[lane]));

        let points = &self.points[..point_count(lanes, lane, cx)];
        let bodies = [lanes.row(0, lane), lanes.row(1, lane)];
        let spring = if bodies.contains(&0) { substep.grounded_face } else { substep.face };
        // Gaps come from positions, which `f32` holds no more finely than this.
        let [first, second] = bodies.map(|row| cx.bodies.rows[row].center.abs());
        let resolution = f32::EPSILON * first.at_least(second).dot(n.abs());

        for point in points {
            let (gap, mass) = (point.gap[lane], point.effective_mass[lane].max(f32::MIN_POSITIVE));
            let impulse = point.impulse[lane];
            let mut row = Row {
                jacobian: jacobian(n, t1 * point.lever[0][lane] + t2 * point.lever[1][lane]),
                impulse,
                ..Row::default()
            };
            // Otherwise rounding, or the give of the springs, would decide which points of a structure bear
            // it. The correction closes such a gap.
            let closed = if mass_scale < 1.0 { 0.0 } else { TOLERANCE * size + resolution };
            if gap > closed {
                row.bias = [(gap - resolution).max(0.0) * substep.inverse_h; 2];
            } else if mass_scale < 1.0 {
                row.bias = [gap * bias_rate; 2];
                row.compliance = (1.0 / mass_scale - 1.0) / mass;
            } else {
                let rate = GLOBAL_RECOVERY * substep.inverse_h;
                row.bias = [(gap * rate).max(-substep.max_push_speed), 0.0];
                row.correction = row.push().max(-substep.shallow * size * rate);
            }
            if mass_scale == 1.0 {
                row.sag = spring.sag / (mass * size);
            }
            system.rows.push(row);
        }

        let belt = extras.map_or(glam::Vec3A::ZERO, |extras| extras.belt.lane(lane))
            + glam::Vec3A::new(self.face.carry[0][lane], self.face.carry[1][lane], 0.0);
        let (zero, friction) = (glam::Vec3A::ZERO, self.friction.lane(lane));
        let shears =
            [jacobian(t1, zero), jacobian(t2, zero), jacobian(zero, n * self.face.radius[lane])];
        for (i, jacobian) in shears.into_iter().enumerate().take(if N == 1 { 2 } else { 3 }) {
            system.rows.push(Row {
                jacobian,
                bias: [belt[i]; 2],
                impulse: friction[i],
                ..Row::default()
            });
        }
        let coefficient = self.coefficient[lane].into();
        let cone = match N {
            1 => Cone::Friction { coefficient },
            _ => Cone::Patch { points: points.len(), coefficient },
        };
        system.close(cone, bodies, size);
    }

    pub fn read_rows(&mut self, lanes: &Lanes, lane: usize, cx: &Context, impulses: &mut Impulses) {
        for point in &mut self.points[..point_count(lanes, lane, cx)] {
            point.impulse[lane] = impulses.take();
        }
        (self.friction.x[lane], self.friction.y[lane]) = (impulses.take(), impulses.take());
        if N > 1 {
            self.friction.z[lane] = impulses.take();
        }
    }
}
