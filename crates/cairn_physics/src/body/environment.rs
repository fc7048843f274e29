//! What fields (regions with their own gravity, wind or water) do to one body.
//! `pipeline::environment` finds that before each step, and the solver applies it.
//!
//! A fluid also adds mass. So the setters here write `Body::inertia`, which the solver uses, and
//! keep a copy of the body's *own* inertia, which is the one without the fluid.

use glam::{Quat, Vec3A};

use super::{AddedMass, Body, Inertia, Trend};
use crate::math::Twist;

/// A floating body may sleep while its net vertical force is within this share of its weight.
const MAX_IMBALANCE: f32 = 2e-3;

/// The effect of gravity fields, wind and water on a body, as of the last step in which it was awake.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Environment {
    /// The acceleration of gravity in m/s², with its recent changes. Only the linear parts of the
    /// trend are used.
    pub gravity: Trend,
    /// The smooth change of gravity since the last step, in m/s², or minus the sum of such changes
    /// after a jump. Gravity is constant within a step, and so lags. The solver makes up for that
    /// with an impulse in proportion to this, as in velocity Verlet.
    pub lead: Vec3A,
    /// Whether the body has just come under the gravity of a planet, from outside all fields. The
    /// solver then sets its velocity back by half a substep, so that a circular orbit stays
    /// circular.
    pub enters_orbit: bool,
    /// The force of buoyancy and drag, and their torque about the centre of mass, in world axes.
    pub load: Twist,
    /// The body's mass and inertia are multiplied by this, for the water that moves with it.
    pub mass_factor: f32,
    /// The further mass that keeps the body stable while `load` stays constant for a whole step.
    pub added_mass: AddedMass,
    /// The rotation of the body when `added_mass` was found.
    pub rotation: Quat,
    /// The factors by which water multiplies the body's vertical mass and its inertia in pitch and
    /// roll, without the mass that is added for drag. When they grow from one step to the next, the
    /// body is slowed so that it keeps its momentum.
    pub calm_factors: [f32; 2],
    /// Whether the body floats on still water in still air, which bring it to rest.
    pub is_in_still_water: bool,
}

/// A body's environment, and the inertia that the body has without it.
#[derive(Clone, Debug)]
pub(crate) struct EnvironmentState {
    pub environment: Environment,
    own_inertia: Inertia,
}

impl Body {
    #[inline]
    pub fn environment(&self) -> Option<&Environment> {
        self.surrounded.as_ref().map(|it| &it.environment)
    }

    /// Whether the body floats in still water, but its weight, buoyancy and applied force do not
    /// yet balance. A very light body settles so slowly that its speed alone would let it sleep too
    /// soon.
    pub fn is_floating_out_of_balance(&self) -> bool {
        self.environment().is_some_and(|it| {
            let weight = it.gravity() * (self.desc.gravity_scale * self.own_inertia().mass);
            let net = (weight + it.load.linear + self.last_load().linear)
                * Vec3A::from(!self.desc.locked_translation);
            it.is_in_still_water && net.dot(weight).abs() > MAX_IMBALANCE * weight.length_squared()
        })
    }

    /// The body's own mass over its mass with the fluid, along each of the world's axes. Added mass
    /// has no weight, so the acceleration of gravity is multiplied by this.
    pub fn own_mass_share(&self) -> Vec3A {
        self.own_inertia().mass / self.inertia.masses()
    }

    /// The body's mass without that of any fluid.
    pub fn own_inertia(&self) -> &Inertia {
        self.surrounded.as_ref().map_or(&self.inertia, |it| &it.own_inertia)
    }

    /// Sets the inertia without any fluid, and derives `inertia` from it.
    pub fn set_own_inertia(&mut self, inertia: Inertia) {
        let Some(surrounded) = &mut self.surrounded else { return self.inertia = inertia };
        self.inertia = surrounded.environment.inertia_of(&inertia);
        surrounded.own_inertia = inertia;
    }

    /// Sets or clears the environment, and updates `inertia` to match.
    pub fn set_environment(&mut self, environment: Option<Environment>) {
        let own_inertia = self.own_inertia().clone();
        match (&mut self.surrounded, environment) {
            (Some(surrounded), Some(environment)) => surrounded.environment = environment,
            (surrounded, environment) => {
                let own_inertia = own_inertia.clone();
                *surrounded = environment
                    .map(|environment| Box::new(EnvironmentState { environment, own_inertia }));
            }
        }
        self.set_own_inertia(own_inertia);
    }
}

impl Environment {
    /// The acceleration of gravity, in m/s².
    #[inline]
    pub fn gravity(&self) -> Vec3A {
        self.gravity.value.linear
    }

    /// A body's `own` inertia with the mass that this environment adds.
    pub fn inertia_of(&self, own: &Inertia) -> Inertia {
        own.in_fluid(self.mass_factor, &self.added_mass, self.rotation)
    }

    /// Whether every number is one that a step could have left.
    #[cfg(feature = "serialize")]
    pub fn is_valid(&self) -> bool {
        let Trend { value, changes: [last, earlier], lead } = self.gravity;
        let (AddedMass { linear, angular }, [heave, tilt]) = (self.added_mass, self.calm_factors);
        [value, last, earlier, lead, self.load].iter().all(|twist| twist.is_finite())
            && self.lead.is_finite()
            && [self.mass_factor, heave, tilt].iter().all(|it| (1.0..=f32::MAX).contains(it))
            && linear.is_finite()
            && linear.cmpge(Vec3A::ZERO).all()
            && angular.is_finite()
            && self.rotation.is_normalized()
    }
}
