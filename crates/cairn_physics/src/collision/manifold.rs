use glam::{Vec3A, Vec4};

use super::geometry::ContactPoint;
use super::{MAX_POINTS, Proxy};
use crate::material::{Coefficients, ExtendedMaterial};
use crate::math::{MinMax, Norm, best_by, rotation_by};
use crate::tuning::{RELEASE_GAP, TOUCH_GAP};

/// The gap of a point that is not there. The solver needs no mask to leave it alone.
const UNUSED: f32 = 1e9;

/// In radians. A step that turns further is taken in parts.
const MAX_MIDSTEP_TURN: f32 = 0.5;

/// Where two proxies touch, in world axes, laid out for the solver to read in vectors.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct Manifold {
    pub state: ContactState,
    pub coefficients: Coefficients,
    /// From the first proxy to the second.
    pub normal: Vec3A,
    /// Added to an arm of the second body, gives the arm of the first.
    pub offset: Vec3A,
    /// From the second body's centre of mass to each point. Unused ones repeat the first.
    pub arms: [Vec3A; MAX_POINTS],
    /// How fast each point was parting before the solve.
    pub speeds: Vec4,
    pub extended: ExtendedMaterial,
    /// The seconds in which the first point would have closed at those speeds.
    pub time_of_impact: f32,
}

/// The part of a manifold that the solver updates. Forces act on the second body.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct ContactState {
    pub gaps: Vec4,
    /// The normal force at each point in the last substep.
    pub forces: Vec4,
    /// The load λ̄ that each point bears with no overlap, as refinement last found it.
    pub remembered: Vec4,
    /// The friction force, and in w its torque about the normal.
    pub friction: Vec4,
    /// The torque against rolling and spinning, and in w the whole step's normal impulse.
    pub resistance: Vec4,
}

impl Default for ContactState {
    fn default() -> Self {
        Self {
            gaps: Vec4::splat(UNUSED),
            forces: Vec4::ZERO,
            remembered: Vec4::ZERO,
            friction: Vec4::ZERO,
            resistance: Vec4::ZERO,
        }
    }
}

impl ContactState {
    pub fn least_gap(&self) -> f32 {
        self.gaps.least()
    }

    pub fn impulse(&self) -> f32 {
        self.resistance.w
    }

    /// Goes back to the loads that an earlier state remembered, if it had any.
    pub fn restore_loads(&mut self, earlier: &Self) {
        let (load, borne) = (earlier.remembered.element_sum(), earlier.forces.element_sum());
        if load > 0.0 {
            (self.forces, self.remembered) = (earlier.remembered, earlier.remembered);
            self.friction = earlier.friction * (load / borne).min(1.0);
        }
    }
}

impl Manifold {
    pub fn point_count(&self) -> usize {
        self.state.gaps.cmplt(Vec4::splat(0.5 * UNUSED)).bitmask().count_ones() as usize
    }

    /// Whether its surfaces move by themselves.
    pub fn has_surface_velocity(&self) -> bool {
        self.extended.surface_velocity != Vec3A::ZERO
    }

    pub fn clear(&mut self) {
        self.state = ContactState::default();
    }

    /// The same points, with no forces.
    pub fn unloaded(self) -> Self {
        Self { state: ContactState { gaps: self.state.gaps, ..ContactState::default() }, ..self }
    }

    /// Whether the proxies touch, given whether they did before.
    pub fn touches(&self, before: bool) -> bool {
        let within = self.coefficients.size * if before { RELEASE_GAP } else { TOUCH_GAP };
        self.state.impulse() > 0.0 || self.state.least_gap() <= within
    }

    /// Each point's part of the step's normal impulse: by its last force or, after a bounce, by being
    /// the nearest.
    pub fn impulses(&self) -> Vec4 {
        let ContactState { gaps, forces, .. } = self.state;
        let nearest = gaps.cmple(Vec4::splat(gaps.least() + TOUCH_GAP * self.coefficients.size));
        let weights = if forces.element_sum() > 0.0 { forces } else { Vec4::from(nearest) };
        weights * (self.state.impulse() / weights.element_sum())
    }

    #[inline]
    pub(super) fn measure_speeds(&mut self, [a, b]: [&Proxy; 2]) {
        let parting = (b.velocity.linear - a.velocity.at(self.offset)).dot(self.normal);
        let tilt = self.normal.cross(b.velocity.angular - a.velocity.angular);
        self.speeds = Vec4::from(self.arms.map(|arm| arm.dot(tilt))) + parting;
        let times = self.state.gaps.at_least(Vec4::ZERO) / -self.speeds;
        self.time_of_impact =
            Vec4::select(self.speeds.cmplt(Vec4::ZERO), times, Vec4::MAX).least().min(f32::MAX);
    }

    /// Gives it the normal and the arms that it will have in the middle of a step, as the first proxy turns. The second
    /// then follows the chord of its circle, where it would sink in along the tangent.
    pub(super) fn advance_to_midstep(&mut self, [a, b]: [&Proxy; 2], dt: f32) {
        let (spin, tilting) =
            (a.velocity.angular, a.velocity.angular.reject_from_normalized(self.normal));
        let turn = rotation_by((tilting * (0.5 * dt)).clamp_length_max(MAX_MIDSTEP_TURN)).unit();
        // Friction allows for a spin about the normal by itself.
        let share = tilting.length_squared() / spin.length_squared();
        self.offset += (b.velocity.linear - a.velocity.linear) * (0.5 * dt * share);
        (self.normal, self.arms) = (turn * self.normal, self.arms.map(|arm| turn * arm));
    }

    /// Replaces the points with at least one new one, given as arms of the second body.
    ///
    /// Each old force goes to the nearest new point. That needs no names for features, and the
    /// contact keeps its total load whatever happens to its points.
    #[inline]
    pub fn set_points(&mut self, normal: Vec3A, centers: Vec3A, points: &[ContactPoint]) {
        let (mut forces, mut remembered) = ([0.0; MAX_POINTS], [0.0; MAX_POINTS]);
        if points.len() == 1 {
            forces[0] = self.state.forces.element_sum();
            remembered[0] = self.state.remembered.element_sum();
        } else {
            for (old, arm) in self.arms.into_iter().enumerate() {
                let force = self.state.forces[old];
                let nearness = |&i: &usize| -points[i].position.distance_squared(arm);
                if force + self.state.remembered[old] > 0.0
                    && let Some((nearest, _)) = best_by(0..points.len(), nearness)
                {
                    forces[nearest] += force;
                    remembered[nearest] += self.state.remembered[old];
                }
            }
        }
        let mut gaps = [UNUSED; MAX_POINTS];
        self.arms = [points[0].position; MAX_POINTS];
        for (i, point) in points.iter().enumerate() {
            (self.arms[i], gaps[i]) = (point.position, point.gap);
        }
        (self.state.gaps, self.state.forces) = (gaps.into(), forces.into());
        self.state.remembered = remembered.into();
        self.normal = normal;
        self.offset = centers - normal * self.state.least_gap();
    }
}
