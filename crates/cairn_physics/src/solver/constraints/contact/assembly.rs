//! Prepares a contact bundle from eight manifolds at the start of a step: its frame, arms, warm
//! start, effective masses, friction coefficient, restitution threshold and springs.
//!
//! A *bundle* holds one contact of up to `N` points in each SIMD lane. Its frame is two tangents
//! and the normal, which points from the first body to the second. Friction acts at the *centre of
//! pressure*, the mean of the points weighted by load. The *twist* is the friction about the
//! normal. A *tilt* is a relative rotation about a tangent. J is the Jacobian, M the mass matrix,
//! and λmax a largest eigenvalue. This code writes only the bundle.

use super::{ContactBundle, Face, Point, RememberedLoads, pair_index};
use crate::collision::{Manifold, Pair};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::{Context, WideInverseMass};
use crate::solver::layout::Lanes;
use crate::tuning::{MAX_STATIC_SLIP_SPEED, RESTITUTION_THRESHOLD};

/// A point counts as near while its gap exceeds the least gap by under this share of the thinner
/// shape's width.
const NEAR_GAP: f32 = 0.01;

/// The weight of a point's nearness in its share of the load, relative to the weight of its last
/// force.
const NEARNESS_WEIGHT: f32 = 0.01;

/// The manifold of each lane.
#[inline(always)]
pub(crate) fn manifolds<'a>(lanes: &Lanes, cx: &Context<'a>) -> [&'a Manifold; LANES] {
    each_lane!(lane => &cx.input.manifolds[lanes.slot::<Pair>(lane).index()])
}

/// The number of points in a lane's manifold. A huge gap marks a point as unused, so a body that
/// has flown very far would have no points. The count is therefore at least one.
pub(crate) fn point_count(lanes: &Lanes, lane: usize, cx: &Context) -> usize {
    manifolds(lanes, cx)[lane].point_count().max(1)
}

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// A bundle that is [loaded](Self::load) with the contacts of `lanes`.
    #[inline(always)]
    pub fn new(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        surface_velocity: Option<WideVec<S>>,
    ) -> Self {
        let mut bundle = Self::zeroed(simd);
        bundle.load(simd, lanes, cx, velocities, surface_velocity);
        bundle
    }

    /// A bundle in which every number is zero.
    pub(super) fn zeroed(simd: S) -> Self {
        let (zero, origin) = (Wide::splat(simd, 0.0), WideVec::zero(simd));
        Self {
            has_restitution: false,
            has_remembered_load: false,
            has_capped_shift: false,
            frame: [origin; 3],
            arms: [origin; 2],
            inverse_mass: [WideInverseMass::zero(simd); 2],
            points: [Point { lever: [zero; 2], effective_mass: zero, gap: zero, impulse: zero }; N],
            friction_impulse: origin,
            friction_coefficient: zero,
            friction_mass: zero,
            slip_per_normal_impulse: origin,
            total_normal_impulse: zero,
            normal_displacement: origin,
            bias_rate: zero,
            mass_scale: zero,
            face: Face {
                coupling: [zero; 6],
                slip_per_tilt_impulse: [origin; 2],
                radius: zero,
                rotation_slip: [zero; 2],
            },
            restitution: zero,
            restitution_threshold: zero,
            bounce_impulse: zero,
            size: zero,
            remembered: RememberedLoads { impulse: [zero; N], shift: [zero; N] },
            round: None,
        }
    }

    /// Replaces the contacts with those of `lanes`, in place, since a bundle is several kilobytes.
    /// The bodies' `velocities` and the `surface_velocity`, in world axes, decide between static and
    /// dynamic friction.
    #[inline(always)]
    pub(super) fn load(
        &mut self,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        surface_velocity: Option<WideVec<S>>,
    ) {
        let (manifolds, substep) = (manifolds(lanes, cx), cx.substep);
        let (zero, origin) = (Wide::splat(simd, 0.0), WideVec::zero(simd));
        let gaps = to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.gaps)));
        let forces = to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.forces)));
        let [fx, fy, fz, torque] =
            to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.friction)));
        // The size is the width of the thinner shape, in metres.
        let [static_friction, dynamic_friction, restitution, size] =
            to_lanes(simd, each_lane!(lane => quad(manifolds[lane].coefficients)));
        let n = WideVec::gather(simd, each_lane!(lane => manifolds[lane].normal));
        let offset = WideVec::gather(simd, each_lane!(lane => manifolds[lane].offset));
        let mut arms = [origin; N];
        for i in 0..N {
            arms[i] = WideVec::gather(simd, each_lane!(lane => manifolds[lane].arms[i]));
        }

        let [t1, t2] = n.tangents();
        let weights = load_shares::<S, N>(&gaps, &forces, size);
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
        let (force, has_restitution) =
            (WideVec::new(fx, fy, fz), restitution.simd_gt(0.0).any_true());
        // The load may have moved to one point since the last step, and one point holds no torque.
        let max_twist = static_friction * (forces[0] + forces[1] + forces[2] + forces[3]);
        let twist_force = if N > 1 {
            (torque * radius.recip_or_zero()).at_least(-max_twist).at_most(max_twist)
        } else {
            zero
        };
        // An approach that gravity could cause within a step must not bounce.
        let mut gravity_speed = zero;
        if has_restitution {
            let bodies = each_lane!(lane => [lanes.body_index(0, lane), lanes.body_index(1, lane)]);
            let gravity = each_lane!(lane => cx.bodies.local_gravity(bodies[lane], cx.input).unwrap_or(substep.gravity));
            let gravity = WideVec::gather(simd, gravity);
            gravity_speed = (gravity.dot(n).abs() + gravity.length()) * substep.dt();
        }
        (self.frame, self.arms) = ([t1, t2, n], [center + offset, center]);
        (self.inverse_mass, self.points, self.size) = (inverse_mass, points, size);
        self.friction_impulse =
            WideVec::new(force.dot(t1), force.dot(t2), twist_force) * zero.splat_like(substep.h);
        self.friction_coefficient = dynamic_friction;
        (self.total_normal_impulse, self.normal_displacement) = (zero, origin);
        if N > 1 {
            (self.face.radius, self.face.rotation_slip) = (radius, [zero; 2]);
        }
        (self.has_restitution, self.restitution) = (has_restitution, restitution);
        self.restitution_threshold = restitution
            .simd_gt(0.0)
            .select(gravity_speed + size * RESTITUTION_THRESHOLD, zero.splat_like(f32::INFINITY));
        (self.bounce_impulse, self.remembered.shift) = (zero, [zero; N]);
        self.round = None;
        self.compute_effective_masses();
        // A remembered load is the force that a point carries with no overlap. A step whose rows
        // are rigid, and so not `compliant`, uses none.
        let loads = to_lanes(simd, each_lane!(lane => quad(manifolds[lane].state.remembered)));
        let mut remembered = [zero; N];
        for i in 0..if substep.compliant { N } else { 0 } {
            remembered[i] = loads[i] * substep.h;
        }
        self.set_remembered_loads(remembered, substep);

        if static_friction.simd_gt(dynamic_friction).any_true() {
            let mut slip = self.relative_motion(&lanes.gather(simd, velocities)).slip;
            if let Some(surface_velocity) = surface_velocity {
                slip =
                    slip + WideVec::new(surface_velocity.dot(t1), surface_velocity.dot(t2), zero);
            }
            let threshold = size.at_most(1.0) * MAX_STATIC_SLIP_SPEED;
            self.friction_coefficient = slip
                .dot(slip)
                .simd_lt(threshold * threshold)
                .select(static_friction, dynamic_friction);
        }
    }

    /// Computes the effective masses, and the entries of W = JM⁻¹Jᵀ that couple the rows.
    #[inline(always)]
    pub(super) fn compute_effective_masses(&mut self) {
        let ([t1, t2, n], [a, b]) = (self.frame, self.inverse_mass);
        // For a unit impulse along each axis: the torque on each body, and the spin that it gives.
        let (mut torques, mut spins) = ([[n; 2]; 3], [[n; 2]; 3]);
        for axis in 0..3 {
            torques[axis] =
                [self.arms[0].cross(self.frame[axis]), self.arms[1].cross(self.frame[axis])];
            spins[axis] = [a.angular * torques[axis][0], b.angular * torques[axis][1]];
        }
        // Only the upper triangle of W is computed. The rest keeps the value that fills the array.
        let mut w = [[n.x; 3]; 3];
        for i in 0..3 {
            let linear_response = (a.linear + b.linear).mul_components(self.frame[i]);
            for j in i..3 {
                w[i][j] = linear_response.dot(self.frame[j])
                    + torques[i][0].dot(spins[j][0])
                    + torques[i][1].dot(spins[j][1]);
            }
        }
        // λmax of the 2 × 2 block S of the two tangents.
        let (mean, half_difference) = ((w[0][0] + w[1][1]) * 0.5, (w[0][0] - w[1][1]) * 0.5);
        let sliding = mean + (half_difference * half_difference + w[0][1] * w[0][1]).sqrt();
        if N == 1 {
            self.points[0].effective_mass = w[2][2].recip_or_zero();
            self.friction_mass = sliding.recip_or_zero();
            self.slip_per_normal_impulse = WideVec::new(w[0][2], w[1][2], n.x.splat_like(0.0));
            return;
        }

        // The relative spin for a unit impulse along each axis, and for a unit torque about each.
        let by_force =
            [spins[0][0] + spins[0][1], spins[1][0] + spins[1][1], spins[2][0] + spins[2][1]];
        let both = WideSymmetric {
            diagonal: a.angular.diagonal + b.angular.diagonal,
            off_diagonal: a.angular.off_diagonal + b.angular.off_diagonal,
        };
        let (by_torque, twist_axis) = ([both * t1, both * t2, both * n], n * self.face.radius);
        self.slip_per_normal_impulse = WideVec::new(w[0][2], w[1][2], by_force[2].dot(twist_axis));
        for i in 0..2 {
            let axis = self.frame[i];
            self.face.slip_per_tilt_impulse[i] = WideVec::new(
                by_force[0].dot(axis),
                by_force[1].dot(axis),
                by_torque[i].dot(twist_axis),
            );
        }
        // With the twist row, friction's block is [[S, c], [cᵀ, t]], for the twist's own entry t
        // and its coupling c to the tangents. Its λmax is at most that of the 2 × 2 matrix
        // [[λmax(S), ‖c‖], [‖c‖, t]].
        let twisting = by_torque[2].dot(twist_axis) * self.face.radius;
        let (c1, c2, half_difference) =
            (by_force[0].dot(twist_axis), by_force[1].dot(twist_axis), (sliding - twisting) * 0.5);
        self.friction_mass = ((sliding + twisting) * 0.5
            + (half_difference * half_difference + c1 * c1 + c2 * c2).sqrt())
        .recip_or_zero();

        // The block of W for the two tilts and the normal, of which each point's row is a
        // combination.
        let normal_block = WideSymmetric {
            diagonal: WideVec::new(by_torque[0].dot(t1), by_torque[1].dot(t2), w[2][2]),
            off_diagonal: WideVec::new(
                by_force[2].dot(t2),
                by_force[2].dot(t1),
                by_torque[0].dot(t2),
            ),
        };
        for i in 0..N {
            let [lever1, lever2] = self.points[i].lever;
            let response = normal_block * WideVec::new(lever1, lever2, lever1.splat_like(1.0));
            self.points[i].effective_mass = self.separation_at(i, response).recip_or_zero();
            for j in 0..i {
                self.face.coupling[pair_index(i, j)] = self.separation_at(j, response);
            }
        }
    }
}

/// Each point's share of the load, which places the centre of pressure. The shares follow the last
/// step's `forces` plus a small term for how near each point's gap is to the least, which decides
/// where there was no force.
#[inline(always)]
pub(super) fn load_shares<S: Simd, const N: usize>(
    gaps: &[Wide<S>; 4],
    forces: &[Wide<S>; 4],
    size: Wide<S>,
) -> [Wide<S>; N] {
    let (mut least, mut load) = (gaps[0], forces[0]);
    for i in 1..N {
        (least, load) = (least.at_most(gaps[i]), load + forces[i]);
    }
    let (per_load, per_gap) = (load.recip_or_zero(), (size * NEAR_GAP).recip_or_zero());
    let (mut weights, mut sum) = ([load; N], load.splat_like(0.0));
    for i in 0..N {
        let nearness = (load.splat_like(1.0) - (gaps[i] - least) * per_gap).at_least(0.0);
        weights[i] = forces[i] * per_load + nearness * NEARNESS_WEIGHT;
        sum += weights[i];
    }
    let scale = sum.recip_or_zero();
    for weight in &mut weights {
        *weight *= scale;
    }
    weights
}
