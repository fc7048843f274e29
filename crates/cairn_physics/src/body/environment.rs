//! What fields do to one body. `pipeline::environment` finds it, and the solver applies it.

use glam::Vec3A;

use super::{Body, Inertia, Trend};
use crate::math::Twist;

/// A float may sleep while it is this share of its weight from balance.
const MAX_IMBALANCE: f32 = 2e-3;

/// The effect of gravity fields, wind and water on a body, as of the last step in which it was awake.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Environment {
    /// The acceleration of gravity in m/s², and how it has been changing, as the linear parts.
    pub gravity: Trend,
    /// How far gravity is to be ahead of itself in this step, in m/s². It makes the steps Störmer's,
    /// as an applied load's lead does.
    pub lead: Vec3A,
    /// Whether the body has just come under a central gravity.
    pub enters_orbit: bool,
    /// The force of buoyancy and drag, and their torque about the centre of mass.
    pub load: Twist,
    /// The factor by which the fluid that moves with the body adds to its mass and inertia.
    pub mass_factor: f32,
    /// The part of `mass_factor` that does not depend on the body's speed.
    pub calm_mass_factor: f32,
    /// Whether still water holds the body, and so brings it to rest.
    pub is_in_still_water: bool,
}

/// A body's environment, and the inertia that the body has without it.
#[derive(Clone, Debug)]
pub(crate) struct Surrounded {
    pub environment: Environment,
    own_inertia: Inertia,
}

impl Body {
    #[inline]
    pub fn environment(&self) -> Option<&Environment> {
        self.surrounded.as_ref().map(|it| &it.environment)
    }

    /// Whether the body is in still water, which does not bear its weight. A very light float takes
    /// its draught too slowly for its speed to tell.
    pub fn is_off_its_draught(&self) -> bool {
        self.environment().is_some_and(|it| {
            let weight = it.gravity() * (self.desc.gravity_scale * self.own_inertia().mass);
            let net = (weight + it.load.linear + self.last_load().linear)
                * Vec3A::from(!self.desc.locked_translation);
            it.is_in_still_water && net.dot(weight).abs() > MAX_IMBALANCE * weight.length_squared()
        })
    }

    /// The body's mass without that of any fluid.
    pub fn own_inertia(&self) -> &Inertia {
        self.surrounded.as_ref().map_or(&self.inertia, |it| &it.own_inertia)
    }

    pub fn set_own_inertia(&mut self, inertia: Inertia) {
        let Some(surrounded) = &mut self.surrounded else { return self.inertia = inertia };
        self.inertia = inertia.scaled(surrounded.environment.mass_factor);
        surrounded.own_inertia = inertia;
    }

    pub fn set_environment(&mut self, environment: Option<Environment>) {
        let own_inertia = self.own_inertia().clone();
        match (&mut self.surrounded, environment) {
            (Some(surrounded), Some(environment)) => surrounded.environment = environment,
            (surrounded, environment) => {
                let own_inertia = own_inertia.clone();
                *surrounded = environment
                    .map(|environment| Box::new(Surrounded { environment, own_inertia }));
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

    /// Whether every number is one that a step could have left.
    #[cfg(feature = "serialize")]
    pub fn is_valid(&self) -> bool {
        let Trend { value, changes: [last, earlier], lead } = self.gravity;
        [value, last, earlier, lead, self.load].iter().all(|twist| twist.is_finite())
            && self.lead.is_finite()
            && (1.0..=self.mass_factor).contains(&self.calm_mass_factor)
            && self.mass_factor.is_finite()
    }
}
