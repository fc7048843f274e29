//! From eight manifolds to a contact bundle.

use super::{ContactBundle, Face, Point, Preload, pair_index};
use crate::collision::{Manifold, Pair};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::WideInverseMass;
use crate::solver::layout::Lanes;
use crate::tuning::{BOUNCE_SPEED, STICK_SPEED};

#[inline(always)]
pub(crate) fn manifolds<'a>(lanes: &Lanes, cx: &Context<'a>) -> [&'a Manifold; LANES] {
    each_lane!(lane => &cx.input.manifolds[lanes.slot::<Pair>(lane).index()])
}

/// At least one, even where a body has flown so far that its gaps read as unused.
pub(crate) fn point_count(lanes: &Lanes, lane: usize, cx: &Context) -> usize {
    manifolds(lanes, cx)[lane].point_count().max(1)
}

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    #[inline(always)]
    pub fn new(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        belt: Option<WideVec<S>>,
    ) -> Self {
        let (manifolds, substep) = (manifolds(lanes, cx), cx.substep);
        let (zero, origin) = (Wide::splat(simd, 0.0), WideVec::zero(simd));
        let gaps = to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.gaps)));
        let forces = to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.forces)));
        let [fx, fy, fz, torque] =
            to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.friction)));
        let [sticking, sliding, restitution, size] =
            to_lanes(simd, each_lane!(lane => quad(manifolds[lane].coefficients)));
        let n = WideVec::gather(simd, each_lane!(lane => manifolds[lane].normal));
        let offset = WideVec::gather(simd, each_lane!(lane => manifolds[lane].offset));
        let mut arms = [origin; N];
        for i in 0..N {
            arms[i] = WideVec::gather(simd, each_lane!(lane => manifolds[lane].arms[i]));
        }

        let [t1, t2] = n.tangents();
        let weights = pressure::<S, N>(&gaps, &forces, size);
        let mut center = arms[0];
        for i in 1..N {
            center = center + (arms[i] - arms[0]) * weights[i];
        }
        let mut points =
            [Point { lever: [zero; 2], effective_mass: zero, gap: zero, impulse: zero }; N];
        let mut radius = zero;
        for i in 0..N {
            (points[i].gap, points[i].impulse) = (gaps[i], forces[i] * substep.h);
            if N > 1 {
                let (x, y) = ((arms[i] - center).dot(t1), (arms[i] - center).dot(t2));
                points[i].lever = [y, -x];
                radius += (x * x + y * y).sqrt() * weights[i];
            }
        }

        let inverse_mass = WideInverseMass::gather(simd, lanes, &cx.bodies.inverse_masses);
        let (force, gravity) = (WideVec::new(fx, fy, fz), WideVec::splat(simd, substep.gravity));
        // The load may have moved to one point since, which can hold no torque.
        let grip = sticking * (forces[0] + forces[1] + forces[2] + forces[3]);
        let twist = if N > 1 {
            (torque * radius.recip_or_zero()).at_least(-grip).at_most(grip)
        } else {
            zero
        };
        let fall = (gravity.dot(n).abs() + substep.gravity.length()) * substep.dt();
        let mut bundle = Self {
            bouncy: restitution.simd_gt(0.0).any_true(),
            frame: [t1, t2, n],
            arms: [center + offset, center],
            inverse_mass,
            points,
            friction: WideVec::new(force.dot(t1), force.dot(t2), twist) * zero.filled(substep.h),
            coefficient: sliding,
            friction_mass: zero,
            slip_by_push: origin,
            total: zero,
            closed: origin,
            face: Face {
                coupling: [zero; 6],
                slip_by_tilt: [origin; 2],
                radius,
                bias_rate: zero,
                mass_scale: zero,
                carry: [zero; 2],
            },
            restitution,
            bounce_speed: restitution
                .simd_gt(0.0)
                .select(fall + size * BOUNCE_SPEED, zero.filled(f32::INFINITY)),
            bounced: zero,
            size,
            preloaded: false,
            shift_capped: false,
            preload: Preload { impulse: [zero; N], shift: [zero; N] },
            round: None,
        };
        bundle.find_responses();
        let loads = to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.remembered)));
        let mut remembered = [zero; N];
        for i in 0..if substep.compliant { N } else { 0 } {
            remembered[i] = loads[i] * substep.h;
        }
        bundle.set_preload(remembered, substep);

        if sticking.simd_gt(sliding).any_true() {
            let mut slip = bundle.relative(&lanes.gather(simd, velocities)).slip;
            if let Some(belt) = belt {
                slip = slip + WideVec::new(belt.dot(t1), belt.dot(t2), zero);
            }
            let threshold = size.at_most(1.0) * STICK_SPEED;
            bundle.coefficient =
                slip.dot(slip).simd_lt(threshold * threshold).select(sticking, sliding);
        }
        bundle
    }

    /// Fills in the entries of W = JM⁻¹Jᵀ that a visit uses.
    #[inline(always)]
    pub(super) fn find_responses(&mut self) {
        let ([t1, t2, n], [a, b]) = (self.frame, self.inverse_mass);
        // For a unit impulse along each axis: the torque on each body, and the spin that it gives.
        let (mut torques, mut spins) = ([[n; 2]; 3], [[n; 2]; 3]);
        for axis in 0..3 {
            torques[axis] =
                [self.arms[0].cross(self.frame[axis]), self.arms[1].cross(self.frame[axis])];
            spins[axis] = [a.angular * torques[axis][0], b.angular * torques[axis][1]];
        }
        let mut w = [[n.x; 3]; 3];
        for i in 0..3 {
            let shift = (a.linear + b.linear).scaled_by(self.frame[i]);
            for j in i..3 {
                w[i][j] = shift.dot(self.frame[j])
                    + torques[i][0].dot(spins[j][0])
                    + torques[i][1].dot(spins[j][1]);
            }
        }
        let (mean, skew) = ((w[0][0] + w[1][1]) * 0.5, (w[0][0] - w[1][1]) * 0.5);
        let sliding = mean + (skew * skew + w[0][1] * w[0][1]).sqrt();
        if N == 1 {
            self.points[0].effective_mass = w[2][2].recip_or_zero();
            self.friction_mass = sliding.recip_or_zero();
            self.slip_by_push = WideVec::new(w[0][2], w[1][2], n.x.filled(0.0));
            return;
        }

        // The relative spin for a unit impulse along each axis, and for a unit torque about each.
        let by_force =
            [spins[0][0] + spins[0][1], spins[1][0] + spins[1][1], spins[2][0] + spins[2][1]];
        let both = WideSymmetric {
            diagonal: a.angular.diagonal + b.angular.diagonal,
            off_diagonal: a.angular.off_diagonal + b.angular.off_diagonal,
        };
        let (by_torque, twist) = ([both * t1, both * t2, both * n], n * self.face.radius);
        self.slip_by_push = WideVec::new(w[0][2], w[1][2], by_force[2].dot(twist));
        for i in 0..2 {
            let axis = self.frame[i];
            self.face.slip_by_tilt[i] =
                WideVec::new(by_force[0].dot(axis), by_force[1].dot(axis), by_torque[i].dot(twist));
        }
        // λmax of [[S, c], [cᵀ, t]] is at most that of the 2 × 2 matrix [[λmax(S), ‖c‖], [‖c‖, t]].
        let twisting = by_torque[2].dot(twist) * self.face.radius;
        let (c1, c2, skew) =
            (by_force[0].dot(twist), by_force[1].dot(twist), (sliding - twisting) * 0.5);
        self.friction_mass =
            ((sliding + twisting) * 0.5 + (skew * skew + c1 * c1 + c2 * c2).sqrt()).recip_or_zero();

        let opening = WideSymmetric {
            diagonal: WideVec::new(by_torque[0].dot(t1), by_torque[1].dot(t2), w[2][2]),
            off_diagonal: WideVec::new(
                by_force[2].dot(t2),
                by_force[2].dot(t1),
                by_torque[0].dot(t2),
            ),
        };
        for i in 0..N {
            let [x, y] = self.points[i].lever;
            let response = opening * WideVec::new(x, y, x.filled(1.0));
            self.points[i].effective_mass = self.at_point(i, response).recip_or_zero();
            for j in 0..i {
                self.face.coupling[pair_index(i, j)] = self.at_point(j, response);
            }
        }
    }
}

/// Each point's share of the load: as in the last step or, without any, by how near it is.
#[inline(always)]
pub(super) fn pressure<S: Simd, const N: usize>(
    gaps: &[Wide<S>; 4],
    forces: &[Wide<S>; 4],
    size: Wide<S>,
) -> [Wide<S>; N] {
    let (mut least, mut load) = (gaps[0], forces[0]);
    for i in 1..N {
        (least, load) = (least.at_most(gaps[i]), load + forces[i]);
    }
    let (per_load, per_gap) = (load.recip_or_zero(), (size * 0.01).recip_or_zero());
    let (mut weights, mut sum) = ([load; N], load.filled(0.0));
    for i in 0..N {
        let nearness = (load.filled(1.0) - (gaps[i] - least) * per_gap).at_least(0.0);
        weights[i] = forces[i] * per_load + nearness * 0.01;
        sum += weights[i];
    }
    let scale = sum.recip_or_zero();
    for weight in &mut weights {
        *weight *= scale;
    }
    weights
}
