//! Fits a character's contacts to its `Plan`, the move that casts have found for this step. It runs
//! between the game's hooks and the solver. It updates the plans, and writes to the engine each
//! character's manifolds, its velocity, and a force that turns its gravity against `up`.
//!
//! A wall gets no friction. The ground gets *traction*: friction that pulls the character to its
//! target velocity, as a belt under its feet would. Velocities are in m/s, and the *skin* is the
//! gap that the capsule keeps to everything.

mod air;
mod ground;
mod walls;

use bevy::ecs::entity::EntityHashMap;
use bevy::prelude::*;
use cairn_physics::{Contact, Waking};

use super::plan::Plans;
use super::world::{CharacterWorld, CharacterWorlds, Touch};
use crate::prelude::*;
use crate::worlds::{WorldState, Worlds};

/// A contact can bear a character if the cosine between its normal and `up` is at least this.
pub(super) const MIN_BEARING_COSINE: f32 = 0.2;

/// A normal is horizontal while the cosine between it and `up` is within this.
const HORIZONTAL_COSINE: f32 = 0.01;

/// The greatest coefficient of traction, which a character with next to no weight gets.
const MAX_FRICTION: f32 = 1e3;

/// The gap in skins that is left where a path ends at a contact. Without it, the solver would take
/// the arrival for an impact.
const CLEARANCE: f32 = 0.03;

/// A manifold as the solver is to have it.
#[derive(Clone, Copy)]
struct Edit {
    /// The manifold as collision detection found it.
    touch: Touch,
    /// The normal, towards the character.
    normal: Vec3,
    /// The least gap in metres, which is negative in overlap.
    gap: f32,
    friction: f32,
    /// The velocity relative to the other body at which there is no slip.
    target: Vec3,
}

impl Edit {
    fn frictionless(touch: Touch) -> Self {
        Self { touch, normal: touch.normal, gap: touch.gap, friction: 0.0, target: Vec3::ZERO }
    }

    /// Writes this edit into its manifold among `contacts`. Restitution is kept only if it
    /// `bounces`.
    fn write(&self, contacts: &mut [Contact], bounces: bool) {
        let Touch { index: (contact, manifold), sign, gap, .. } = self.touch;
        let manifold = &mut contacts[contact].manifolds[manifold];
        manifold.normal = self.normal * sign;
        manifold.points.iter_mut().for_each(|point| point.penetration += gap - self.gap);
        manifold.friction = self.friction;
        manifold.tangent_velocity = self.target.reject_from_normalized(self.normal) * -sign;
        if !bounces {
            manifold.restitution = 0.0;
        }
    }
}

/// What the engine is to be given for one character: the index of its plan, its contacts, and the
/// force in newtons that turns its gravity against `up`.
type Adjustment = (usize, Vec<Contact>, Vec3);

/// Works out the contacts and the final velocity of each character that is awake.
pub(super) fn fit_contacts(worlds: CharacterWorlds, mut plans: ResMut<Plans>) -> Vec<Adjustment> {
    // A wall may yet stop another character's steering, so only its velocity without steering can
    // be counted on.
    let coasting: EntityHashMap<_> = plans.0.iter().map(|it| (it.entity, it.coasting)).collect();
    let mut adjustments = Vec::new();
    for (index, plan) in plans.0.iter_mut().enumerate() {
        let Some(world) = worlds.of(plan.entity) else { continue };
        let Some(body) = world.body(plan.entity).filter(|body| !body.is_asleep()) else { continue };
        let (controller, mass) = (plan.controller, body.mass_properties().mass);
        let (mut contacts, touches) = world.contacts(plan.entity);
        let fitter = Fitter {
            world: &world,
            controller: &controller,
            feet: body.pose().position.into(),
            mass,
            acceleration: world.acceleration(body, &controller),
            coasting: &coasting,
        };
        let edits = match plan.walk.take() {
            Some(walk) => {
                let edits = fitter.on_ground(plan, &walk, &touches);
                plan.walk = Some(walk);
                edits
            }
            None => fitter.in_air(plan, &touches),
        };
        for edit in &edits {
            edit.write(&mut contacts, edit.friction == 0.0 && world.is_dynamic(edit.touch.entity));
        }
        // If one character is above another, only the upper one edits the contact between them.
        for touch in &touches {
            if coasting.contains_key(&touch.entity)
                && controller.up.dot(touch.normal) < -HORIZONTAL_COSINE
            {
                contacts[touch.index.0].manifolds.clear();
            }
        }
        adjustments.push((index, contacts, world.gravity_correction(body, &controller) * mass));
    }
    adjustments
}

/// Writes what [`fit_contacts`] has worked out. The engine refuses a value that is out of its range,
/// and the step then goes on without it.
pub(super) fn adjust_contacts(
    In(adjustments): In<Vec<Adjustment>>,
    plans: Res<Plans>,
    mut worlds: ResMut<Worlds>,
) {
    for (index, contacts, force) in adjustments {
        let plan = &plans.0[index];
        let Some(WorldState { engine, .. }) = worlds.of_mut(plan.entity) else { continue };
        plan.set_velocity(engine);
        _ = engine.apply_force(plan.body, force, Vec3::ZERO, Waking::LetSleep);
        contacts.iter().for_each(|contact| _ = engine.adjust_contact(contact));
    }
}

/// One character, as its contacts are fitted.
struct Fitter<'a> {
    world: &'a CharacterWorld<'a>,
    controller: &'a CharacterController,
    feet: Vec3,
    mass: f32,
    /// The acceleration in free flight, in m/s².
    acceleration: Vec3,
    /// The velocity that each character would have if it did not steer.
    coasting: &'a EntityHashMap<Vec3>,
}

/// A contact that is too steep to stand on, taken as an upright plane.
struct Wall {
    touch: Touch,
    /// The horizontal normal, towards the character.
    normal: Vec3,
    /// The horizontal gap, in metres.
    gap: f32,
}

impl Fitter<'_> {
    /// A contact acts in this step if its gap would close within this many seconds: the step, and the
    /// substep after it.
    fn look_ahead(&self) -> f32 {
        self.world.dt() + self.world.substep()
    }

    fn wall(&self, touch: &Touch) -> Option<Wall> {
        let (normal, sine) = Dir3::new_and_length(self.controller.horizontal(touch.normal)).ok()?;
        let is_wall = !self.controller.is_walkable(touch.normal) && sine > MIN_BEARING_COSINE;
        is_wall.then(|| Wall { touch: *touch, normal: *normal, gap: touch.gap / sine })
    }

    /// The coefficient of friction that gives a `force` in newtons along a plane with this
    /// `normal`. It is blended with the surface's own coefficient by the surface's grip, which is 0
    /// on ice and 1 on firm ground.
    fn traction(&self, touch: &Touch, normal: Vec3, force: f32) -> f32 {
        let load = -self.acceleration.dot(normal) * self.mass;
        let firm = if force < MAX_FRICTION * load { force / load } else { MAX_FRICTION };
        touch.surface.friction.lerp(firm, touch.surface.grip())
    }

    /// The force in newtons that keeps the character from sliding down a plane, and from being
    /// shoved along it.
    fn holding_force(&self, normal: Vec3) -> f32 {
        let weight = self.weight();
        weight.reject_from_normalized(normal).length()
            + self.controller.holding_force(weight.length())
    }

    /// The part along `up` of the force on the character in free flight, in newtons. The rest, such
    /// as wind, counts as a sideways push.
    fn weight(&self) -> Vec3 {
        self.acceleration.project_onto_normalized(*self.controller.up) * self.mass
    }
}
