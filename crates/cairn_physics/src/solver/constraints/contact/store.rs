//! The end of a contact's step: measures its overlap, and writes its state back to the manifold.
//!
//! A *bundle* holds one contact of up to `N` points in each SIMD lane, and is only read here. Of a
//! manifold, only `state` is written: its gaps, forces, friction, and *remembered loads*, which are
//! the forces that its points carry with no overlap.

use glam::Vec4;

use super::ContactBundle;
use super::assembly::load_shares;
use crate::collision::{ContactState, MAX_POINTS, Manifold};
use crate::simd::*;
use crate::solver::layout::Records;
use crate::solver::model::Substep;

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// The deepest overlap, as a share of the width of the thinner shape.
    #[inline(always)]
    pub fn relative_overlap(&self) -> Wide<S> {
        let mut least = self.gap(0);
        for i in 1..N {
            least = least.at_most(self.gap(i));
        }
        -least / self.size
    }

    /// Stores the gaps and forces in the manifolds, for the next step's warm start. A lane whose
    /// result is not finite is skipped. `resistance` is the angular impulse against rolling and
    /// spinning, in world axes.
    #[inline(always)]
    pub fn store_states(
        &self,
        substep: &Substep,
        resistance: WideVec<S>,
        mut manifolds: Records<Manifold>,
    ) {
        let per_time = self.total_normal_impulse.splat_like(substep.inverse_h);
        let mut gaps = [per_time.splat_like(ContactState::default().least_gap()); MAX_POINTS];
        let mut forces = [per_time.splat_like(0.0); MAX_POINTS];
        let (mut remembered, retained) = (forces, self.retained_share() * per_time);
        let (shear, torque) = (self.friction_impulse * per_time, resistance * per_time);
        let mut sum = self.total_normal_impulse
            + (shear.x + shear.y + shear.z)
            + (torque.x + torque.y + torque.z);
        for i in 0..N {
            (gaps[i], forces[i]) = (self.gap(i), self.points[i].impulse * per_time);
            remembered[i] = self.remembered.impulse[i] * retained;
            sum += gaps[i] + forces[i];
        }
        // One sum shows whether all of a lane's results are finite.
        let finite = sum.abs().simd_lt(f32::INFINITY).to_bitmask();
        let force = self.frame[0] * shear.x + self.frame[1] * shear.y;
        // The next step puts friction at the new centre of pressure, the mean of the points
        // weighted by load. So the friction torque about the normal is taken about that point.
        let mut twist_torque = shear.z * self.face.radius;
        if N > 1 {
            let weights = load_shares::<S, N>(&gaps, &forces, self.size);
            for i in 0..N {
                let [y, minus_x] = self.points[i].lever;
                twist_torque += weights[i] * (minus_x * shear.y + y * shear.x);
            }
        }
        let (gaps, forces, remembered) =
            (from_lanes(gaps), from_lanes(forces), from_lanes(remembered));
        let friction = from_lanes([force.x, force.y, force.z, twist_torque]);
        // The spare fourth component holds the total normal impulse.
        let resistance = from_lanes([torque.x, torque.y, torque.z, self.total_normal_impulse]);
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
                // This solve's forces will not last, as in an impact, so the next step starts from
                // the loads that were remembered before.
                if substep.restores_loads {
                    manifold.state.restore_loads(&before);
                }
            }
        }
    }
}
