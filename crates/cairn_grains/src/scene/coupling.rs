//! Couples a dynamic body on the CPU with the grains, whose results come a few steps late.
//!
//! A late force from a stiff pile would throw a light body about. So the GPU moves a *proxy* of the
//! body, which feels the grains at once and gets every other impulse from the CPU. The proxy leads
//! the body by the impulses that the body has yet to be given. The CPU predicts the grains' force,
//! and steers the body after its proxy. So the delay is outside the stiff loop.
//!
//! The proxy knows nothing of the body's supports, such as a floor or a hinge, and the body nothing
//! of the mass that rests on it. So when a force passes through the body from grains to supports,
//! both get the added mass that would weigh as much. Its inertia is given back as a predicted force.
//! These are the Robin conditions of partitioned fluid-structure solvers.
//!
//! Impulses are divided by the body's own mass and inertia, and so are velocities.

use std::collections::VecDeque;

use glam::Mat3A;

use crate::gpu::records::{Motion, Proxy, Twist};

/// The weight of the latest step in the predicted force and acceleration.
const SMOOTHING: f32 = 0.12;

/// The shares of the proxy's lead in velocity and in pose that the body makes up in a step.
const VELOCITY_GAIN: f32 = 0.6;
const POSE_GAIN: f32 = 0.05;

/// With those weights, the linearised scheme is stable for results that are this many steps late.
/// For later ones, it is slowed in proportion.
const STABLE_DELAY: f32 = 5.0;

/// This share of the carried mass has its inertia given back. That force is late, and any of it that
/// the grains' own late inertia does not cancel would feed a swing.
const COMPENSATION: f32 = 0.9;

/// What the body is given for one step.
#[derive(Clone, Copy, Default)]
pub(super) struct Push {
    /// The whole impulse.
    pub impulse: Twist,
    /// The change of velocity that steers the body.
    correction: Twist,
    /// The added mass, over the body's own.
    pub added_mass: f32,
}

/// A step that the GPU has not yet reported.
struct Step {
    correction: Twist,
    velocity_change: Twist,
    from_supports: Twist,
    drift: Twist,
}

#[derive(Default)]
pub(super) struct Coupling {
    /// The proxy's lead, as of the last report.
    offset: Twist,
    lead: Twist,
    /// The grains' impulse in that step, and its mean, with that of the body's change of velocity.
    last_impulse: Twist,
    mean_impulse: Twist,
    mean_velocity_change: Twist,
    pending: VecDeque<Step>,
    /// The recent peak of their number.
    delay: f32,
    /// What the body was given for the step that it is taking.
    push: Push,
    /// As in [`Proxy`] and [`Motion`].
    contact_mass: f32,
    contact_mass_weight: f32,
    /// The size of the supports' last impulse.
    supports: f32,
    /// The speed that gravity adds in a step, which turns a force into the mass that weighs as much.
    free_fall: f32,
    metric: Metric,
}

impl Coupling {
    /// The proxy's lead in pose and in velocity, as of the last report.
    pub fn lead(&self) -> [Twist; 2] {
        [self.offset, self.lead]
    }

    /// What to give the body in its next step, if it has anything to do with the grains.
    pub fn plan(&mut self, dt: f32) -> Option<Push> {
        let is_loaded = self.last_impulse != Twist::ZERO;
        if !is_loaded && self.offset == Twist::ZERO && self.lead == Twist::ZERO {
            return None;
        }
        let carried = self.metric.norm(self.last_impulse).min(self.supports) / self.free_fall;
        let added_mass =
            if is_loaded { carried.max(self.contact_mass * self.contact_mass_weight) } else { 0.0 };
        let factor = 1.0 + added_mass;
        // A load that nothing bears any more, as when a rope is cut, must not throw the body.
        self.mean_impulse = self.metric.cut(self.mean_impulse, 2.0 * factor * self.free_fall);

        // The lead by now, if the grains' force has been as predicted.
        let (mut offset, mut lead) = (self.offset, self.lead);
        for step in &self.pending {
            let before = lead;
            lead = self.metric.without_unneeded(
                lead - step.correction,
                offset * dt.recip(),
                step.from_supports,
            );
            let drift = if is_loaded { step.drift } else { Twist::ZERO };
            offset = offset + ((before + lead) * 0.5 - drift) * dt;
        }
        let correction =
            (lead * VELOCITY_GAIN + offset * (POSE_GAIN * self.pace() / dt)) * self.pace();
        let predicted = self.mean_impulse + self.mean_velocity_change * (COMPENSATION * carried);
        self.push = Push { impulse: predicted + correction * factor, correction, added_mass };
        Some(self.push)
    }

    /// Completes the `motion` of the step that the body has taken. `inverse_mass` is in the GPU's
    /// units, and gravity alone would have changed its velocity by `weight`. That is `None` for a
    /// body that has no supports.
    pub fn record(
        &mut self,
        motion: &mut Motion,
        weight: Option<Twist>,
        free_fall: f32,
        inverse_mass: f32,
    ) {
        let Push { impulse, correction, added_mass } = std::mem::take(&mut self.push);
        let (velocity_change, drift) = (motion.velocity_change, motion.drift);
        motion.mass_factor = 1.0 + added_mass;
        // The added mass stood in for the grains' inertia, but not against the steering. A free body
        // follows all of that and a held one none, so half is assumed.
        let inertia = (velocity_change - correction * 0.5) * added_mass;
        motion.expected_impulse = impulse - correction * motion.mass_factor - inertia;
        motion.correction = correction;
        let supports = weight
            .map_or(Twist::ZERO, |weight| velocity_change * motion.mass_factor - impulse - weight);
        motion.from_supports = supports * motion.mass_factor.recip();
        self.metric = Metric(motion.inertia_per_mass);
        (self.supports, self.free_fall) = (self.metric.norm(supports), free_fall);
        self.contact_mass_weight = inverse_mass * (self.supports / free_fall).min(1.0);
        motion.contact_mass_weight = self.contact_mass_weight;
        self.pending.push_back(Step {
            correction,
            velocity_change,
            from_supports: motion.from_supports,
            drift,
        });
        self.delay = (self.pending.len() as f32).max(0.99 * self.delay);
    }

    /// One, or less if results come too late for the full weights.
    fn pace(&self) -> f32 {
        (STABLE_DELAY / self.delay).min(1.0)
    }

    /// Takes in the proxy as it was after the oldest pending step.
    pub fn receive(&mut self, proxy: &Proxy) {
        let Some(step) = self.pending.pop_front() else { return };
        let velocity_change = step.velocity_change + proxy.lead - self.lead;
        (self.offset, self.lead, self.last_impulse) = (proxy.offset, proxy.lead, proxy.impulse);
        self.contact_mass = proxy.contact_mass as f32;
        if proxy.impulse == Twist::ZERO {
            (self.mean_impulse, self.mean_velocity_change) = (Twist::ZERO, velocity_change);
            return;
        }
        // An impact says little of the steps to come, so it counts for at most a doubling.
        let smooth = |mean: Twist, latest: Twist| {
            mean + self.metric.cut(latest - mean, self.metric.norm(mean) + self.free_fall)
                * (SMOOTHING * self.pace())
        };
        (self.mean_impulse, self.mean_velocity_change) = (
            smooth(self.mean_impulse, proxy.impulse),
            smooth(self.mean_velocity_change, velocity_change),
        );
    }
}

/// Measures velocities by their kinetic energy, given a body's inertia over its mass.
#[derive(Clone, Copy, Default)]
struct Metric(Mat3A);

impl Metric {
    fn dot(self, a: Twist, b: Twist) -> f32 {
        a.linear.dot(b.linear) + a.angular.dot(self.0 * b.angular)
    }

    fn norm(self, twist: Twist) -> f32 {
        self.dot(twist, twist).max(0.0).sqrt()
    }

    fn cut(self, twist: Twist, limit: f32) -> Twist {
        twist * (limit / self.norm(twist)).min(1.0)
    }

    /// A lead in velocity, less as much of the supports' `push` as went the same way. This is what
    /// `next_lead` does in `proxies.wgsl`.
    fn without_unneeded(self, lead: Twist, offset: Twist, push: Twist) -> Twist {
        let unneeded = (self.dot(lead, push) + self.dot(offset, push).min(0.0))
            / self.dot(push, push).max(1e-20);
        lead - push * unneeded.clamp(0.0, 1.0)
    }
}
