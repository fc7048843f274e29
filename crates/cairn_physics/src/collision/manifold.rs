//! Contact manifolds. The narrow phase writes their geometry, and the solver updates their gaps and
//! forces.
//!
//! A point's *arm* is the vector to it from a body's centre of mass. Each `Vec4` of gaps, speeds or
//! normal forces has one lane for each point.

use glam::{Vec3A, Vec4};

use super::geometry::ContactPoint;
use super::{MAX_POINTS, Proxy};
use crate::material::{Coefficients, ExtendedMaterial};
use crate::math::{MinMax, Norm, best_by, rotation_by};
use crate::tuning::{RELEASE_GAP, TOUCH_GAP};

/// The gap of a point that is not there, in metres. It is so large that the solver needs no mask to
/// leave the point alone.
const UNUSED_GAP: f32 = 1e9;

/// The most that a manifold is rotated to the middle of a step, in radians. A step that turns
/// further is subdivided.
const MAX_MIDSTEP_ROTATION: f32 = 0.5;

/// Up to four contact points between two proxies, with one normal. It is in world axes, and laid
/// out for the solver to read in vectors.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct Manifold {
    pub state: ContactState,
    /// The combined friction and restitution, and the pair's size, which is the width of its
    /// thinner shape.
    pub coefficients: Coefficients,
    /// The unit normal, from the first proxy to the second.
    pub normal: Vec3A,
    /// The vector that, added to an arm of the second body, gives the arm of the first.
    pub offset: Vec3A,
    /// The vectors from the second body's centre of mass to each point. Unused ones repeat the
    /// first.
    pub arms: [Vec3A; MAX_POINTS],
    /// The speed at which each point was separating along the normal before the solve, in m/s.
    pub speeds: Vec4,
    /// The combined material properties that few contacts have: surface velocity, rolling and
    /// spinning resistance, and the spring of a soft contact.
    pub extended: ExtendedMaterial,
    /// The seconds until the earliest gap closes at `speeds`, or `f32::MAX` if none is closing.
    pub time_of_impact: f32,
}

/// The part of a manifold that the solver updates. Forces act on the second body.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct ContactState {
    /// The separation at each point in metres, negative in overlap.
    pub gaps: Vec4,
    /// The normal force at each point in the last substep, in newtons.
    pub forces: Vec4,
    /// The remembered load: the force in newtons that each point carries with no overlap, as the
    /// last accurate solve (refinement) found it.
    pub remembered: Vec4,
    /// The friction force in x, y and z, and the friction torque about the normal in w.
    pub friction: Vec4,
    /// The torque against rolling and spinning in x, y and z, and the whole step's normal impulse
    /// in w, in N·s.
    pub resistance: Vec4,
}

impl Default for ContactState {
    fn default() -> Self {
        Self {
            gaps: Vec4::splat(UNUSED_GAP),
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

    /// The normal impulse of the whole step, summed over the points.
    pub fn impulse(&self) -> f32 {
        self.resistance.w
    }

    /// Sets the forces back to the remembered loads of an `earlier` state, if it had any. The
    /// friction of `earlier` is scaled down to match.
    pub fn restore_loads(&mut self, earlier: &Self) {
        let (load, force) = (earlier.remembered.element_sum(), earlier.forces.element_sum());
        if load > 0.0 {
            (self.forces, self.remembered) = (earlier.remembered, earlier.remembered);
            self.friction = earlier.friction * (load / force).min(1.0);
        }
    }
}

impl Manifold {
    pub fn point_count(&self) -> usize {
        self.state.gaps.cmplt(Vec4::splat(0.5 * UNUSED_GAP)).bitmask().count_ones() as usize
    }

    /// Whether the surfaces slide against each other by themselves, as on a conveyor.
    pub fn has_surface_velocity(&self) -> bool {
        self.extended.surface_velocity != Vec3A::ZERO
    }

    /// Removes all points and their forces.
    pub fn clear(&mut self) {
        self.state = ContactState::default();
    }

    /// A manifold with the same points and no forces.
    pub fn unloaded(self) -> Self {
        Self { state: ContactState { gaps: self.state.gaps, ..ContactState::default() }, ..self }
    }

    /// Whether the proxies touch, given whether they did `before`. Proxies that touched stop
    /// touching only at a wider gap, so that the answer does not flicker.
    pub fn touches(&self, before: bool) -> bool {
        let within = self.coefficients.size * if before { RELEASE_GAP } else { TOUCH_GAP };
        self.state.impulse() > 0.0 || self.state.least_gap() <= within
    }

    /// Each point's share of the step's normal impulse, in proportion to its last force. After a
    /// bounce no force is left, and the nearest points share the impulse equally.
    pub fn impulses(&self) -> Vec4 {
        let ContactState { gaps, forces, .. } = self.state;
        let nearest = gaps.cmple(Vec4::splat(gaps.least() + TOUCH_GAP * self.coefficients.size));
        let weights = if forces.element_sum() > 0.0 { forces } else { Vec4::from(nearest) };
        weights * (self.state.impulse() / weights.element_sum())
    }

    /// Sets the points' separating speeds and the time of impact from the proxies' velocities.
    #[inline]
    pub(super) fn measure_speeds(&mut self, [a, b]: [&Proxy; 2]) {
        let separating = (b.velocity.linear - a.velocity.at(self.offset)).dot(self.normal);
        let tilt = self.normal.cross(b.velocity.angular - a.velocity.angular);
        self.speeds = Vec4::from(self.arms.map(|arm| arm.dot(tilt))) + separating;
        let times = self.state.gaps.at_least(Vec4::ZERO) / -self.speeds;
        self.time_of_impact =
            Vec4::select(self.speeds.cmplt(Vec4::ZERO), times, Vec4::MAX).least().min(f32::MAX);
    }

    /// Rotates the normal and the arms to where they will be in the middle of the step, as the
    /// first proxy turns. A second proxy that is carried round by the first then moves along the
    /// chord of its circular path. Along the tangent it would sink in.
    pub(super) fn advance_to_midstep(&mut self, [a, b]: [&Proxy; 2], dt: f32) {
        let (spin, tilting) =
            (a.velocity.angular, a.velocity.angular.reject_from_normalized(self.normal));
        let turn =
            rotation_by((tilting * (0.5 * dt)).clamp_length_max(MAX_MIDSTEP_ROTATION)).unit();
        // The solver's friction already allows for a spin about the normal, so `offset` advances
        // only by the share of the spin that tilts the normal.
        let share = tilting.length_squared() / spin.length_squared();
        self.offset += (b.velocity.linear - a.velocity.linear) * (0.5 * dt * share);
        (self.normal, self.arms) = (turn * self.normal, self.arms.map(|arm| turn * arm));
    }

    /// Replaces the points with at least one new one, whose positions are arms of the second body.
    /// `centers` is the vector from the first centre of mass to the second.
    ///
    /// For warm starting, each old force goes to the nearest new point. This needs no feature ids,
    /// and the contact keeps its total load whatever happens to its points.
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
        let mut gaps = [UNUSED_GAP; MAX_POINTS];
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
