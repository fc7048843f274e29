//! What fields do to one body. `pipeline::environment` finds it, and the solver applies it.

use glam::{Quat, Vec3A};

use super::{AddedMass, Body, Inertia, Trend};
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
    /// The further mass at which `load` may be held for a step.
    pub added_mass: AddedMass,
    /// The rotation of the body when `added_mass` was found.
    pub rotation: Quat,
    /// The factors on the body's inertia in heave and in tilt, without what depends on its speed.
    pub calm_factors: [f32; 2],
    /// Whether the body floats on still water in still air, which bring it to rest.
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

    /// The share of gravity's acceleration that is left by the added mass, along each of the world's axes.
    pub fn own_mass_share(&self) -> Vec3A {
        self.own_inertia().mass / self.inertia.masses()
    }

    /// The body's mass without that of any fluid.
    pub fn own_inertia(&self) -> &Inertia {
        self.surrounded.as_ref().map_or(&self.inertia, |it| &it.own_inertia)
    }

    pub fn set_own_inertia(&mut self, inertia: Inertia) {
        let Some(surrounded) = &mut self.surrounded else { return self.inertia = inertia };
        self.inertia = surrounded.environment.inertia_of(&inertia);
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

    /// What this environment makes of a body's `own` inertia.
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
