//! What a character reads of the world during a step: bodies, colliders, contacts and gravity. It
//! writes nothing. It reads the engine, because the components show neither the velocity of an
//! animated body nor the contacts that are yet to touch.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{BodyKind, BodyRef, ColliderRef, Contact};

use super::state::Surface;
use crate::engine::entity;
use crate::kit::bodies::{Body, MassData};
use crate::prelude::*;
use crate::worlds::{WorldState, Worlds};

/// A collider that moves relative to the ground by under this many skins in a step stands still.
/// The *skin* is the gap that a character's capsule keeps to everything.
const STILL_TOLERANCE: f32 = 0.01;

/// Gives each character a view of its own world.
#[derive(SystemParam)]
pub(super) struct CharacterWorlds<'w, 's> {
    move_and_slide: MoveAndSlide<'w, 's>,
    worlds: Res<'w, Worlds>,
    bodies: Query<'w, 's, Body>,
}

impl CharacterWorlds<'_, '_> {
    /// The world of a character, if that is taking a step.
    pub fn of(&self, character: Entity) -> Option<CharacterWorld<'_>> {
        let state = self.worlds.of(character)?;
        let (move_and_slide, bodies) = (&self.move_and_slide, self.bodies.as_readonly());
        let dt = state.step?.delta_secs();
        Some(CharacterWorld { name: state.name, move_and_slide, dt, state, bodies })
    }
}

/// One world, during its step.
pub(super) struct CharacterWorld<'a> {
    pub name: InWorld,
    pub move_and_slide: &'a MoveAndSlide<'a, 'a>,
    dt: f32,
    state: &'a WorldState,
    bodies: Query<'a, 'a, Body>,
}

/// One manifold of a character's capsule, seen from the character.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    /// The other collider.
    pub entity: Entity,
    /// The other collider's body, if it has one.
    pub body: Option<Entity>,
    /// The deepest or nearest point of the manifold, in the world.
    pub point: Vec3,
    /// The normal out of the other collider.
    pub normal: Vec3,
    /// The least gap in metres, which is negative in overlap.
    pub gap: f32,
    /// The velocity of the other body at `point`, in m/s.
    pub velocity: Vec3,
    /// The speed of approach when the step began, in m/s.
    pub approach: f32,
    /// The normal impulse of the last solve, in N·s.
    pub impulse: f32,
    pub surface: Surface,
    /// The index of the contact among those from `CharacterWorld::contacts`, and of the manifold
    /// within it.
    pub index: (usize, usize),
    /// 1 if the character is the contact's second collider, and otherwise −1. The manifold's normal
    /// times this is `normal`.
    pub sign: f32,
}

impl Touch {
    /// A report of this touch, with a speed of approach in m/s.
    pub fn hit(&self, speed: f32) -> CharacterHit {
        let &Self { entity, body, point, normal, .. } = self;
        CharacterHit { entity, body, point, normal, speed: speed.max(0.0) }
    }
}

impl CharacterWorld<'_> {
    /// The length of the step, in seconds.
    pub fn dt(&self) -> f32 {
        self.dt
    }

    pub fn body(&self, body: Entity) -> Option<BodyRef<'_>> {
        self.state.body(body)
    }

    pub fn collider(&self, collider: Entity) -> Option<ColliderRef<'_>> {
        self.state.collider(collider)
    }

    /// Whether a collider is on a dynamic body.
    pub fn is_dynamic(&self, collider: Entity) -> bool {
        self.collider(collider).is_some_and(|it| it.body().desc().kind == BodyKind::Dynamic)
    }

    /// The mass of a collider's body, if that is dynamic and no joint or custom constraint ties it.
    pub fn loose_mass(&self, collider: Entity) -> Option<f32> {
        let body = self.collider(collider)?.body();
        let is_loose = body.desc().kind == BodyKind::Dynamic && body.tied_bodies().next().is_none();
        is_loose.then(|| body.mass_properties().mass)
    }

    /// Whether a joint disables collision between a character and a collider.
    pub fn passes_through(&self, character: Entity, collider: Entity) -> bool {
        let pair = self.body(character).zip(self.collider(collider));
        pair.is_some_and(|(own, other)| own.passes_through(&other.body()))
    }

    /// Whether a collider asks for the game's [`CollisionHooks`].
    pub fn has_hooks(&self, collider: Entity) -> bool {
        self.collider(collider).is_some_and(|it| it.desc().reviewed)
    }

    pub fn layers(&self, collider: Entity) -> CollisionLayers {
        let layers = self.collider(collider).map(|it| it.desc().layers);
        layers.map_or(default(), |it| CollisionLayers::from_bits(it.memberships, it.filters))
    }

    pub fn mass_data(&self, body: Option<Entity>) -> Option<MassData> {
        self.bodies.get(body?).ok()?.mass_data()
    }

    pub fn pose(&self, body: Option<Entity>) -> Option<Isometry3d> {
        let pose = self.body(body?)?.pose();
        Some(Isometry3d::new(pose.position, pose.rotation))
    }

    pub fn velocity_at(&self, collider: Entity, point: Vec3) -> Vec3 {
        self.collider(collider).map_or(Vec3::ZERO, |it| it.body().velocity_at(point))
    }

    /// Whether a `point` of a collider keeps its place relative to the `ground` in this step, even
    /// if the character pushes it. It does if it is on the ground's body, or is not dynamic and
    /// moves with the ground.
    pub fn is_fixed_to(
        &self,
        ground: &CharacterGround,
        (collider, body): (Entity, Option<Entity>),
        point: Vec3,
        skin: f32,
    ) -> bool {
        let relative = self.velocity_at(collider, point) - self.velocity_at(ground.entity, point);
        (body.is_some() && body == ground.body)
            || !self.is_dynamic(collider) && relative.length() * self.dt() < STILL_TOLERANCE * skin
    }

    /// The ground that a collider makes at a point.
    pub fn ground(
        &self,
        (entity, body): (Entity, Option<Entity>),
        point: Vec3,
        normal: Vec3,
    ) -> CharacterGround {
        let (velocity, followed) =
            (self.velocity_at(entity, point), self.pose(body).unwrap_or_default());
        CharacterGround { entity, body, point, normal, velocity, followed }
    }

    /// The acceleration in m/s² that turns the gravity on a character's body to point against `up`.
    pub fn gravity_correction(&self, body: BodyRef, controller: &CharacterController) -> Vec3 {
        controller.gravity_correction(self.state.engine.gravity_on(body.id()))
            * body.desc().gravity_scale
    }

    /// The acceleration of a character's body in free flight during this step, in m/s².
    pub fn acceleration(&self, body: BodyRef, controller: &CharacterController) -> Vec3 {
        self.state.engine.gravity_on(body.id()) * body.desc().gravity_scale
            + self.gravity_correction(body, controller)
            + (body.applied_force() + body.fluid_force()) / body.mass_properties().mass
    }

    /// The length of a substep, in seconds.
    pub fn substep(&self) -> f32 {
        self.dt() / self.state.engine.settings().substeps as f32
    }

    /// The contacts of a character's capsule that have points, and their manifolds.
    pub fn contacts(&self, character: Entity) -> (Vec<Contact>, Vec<Touch>) {
        let Some(own) = self.state.registry.collider(character) else { return default() };
        let contacts = self.state.engine.near_contacts_of(own);
        let mut touches = Vec::new();
        for (i, contact) in contacts.iter().enumerate() {
            let [first, second] = contact.sides;
            let (other, sign) = if second.collider == own { (first, 1.0) } else { (second, -1.0) };
            let Some(collider) = entity(other.collider_data) else { continue };
            touches.extend(contact.manifolds.iter().enumerate().filter_map(|(j, manifold)| {
                let nearest = manifold.find_deepest_contact()?;
                Some(Touch {
                    entity: collider,
                    body: entity(other.body_data),
                    point: nearest.point,
                    normal: manifold.normal * sign,
                    gap: -nearest.penetration,
                    velocity: self.velocity_at(collider, nearest.point),
                    approach: -nearest.normal_speed,
                    impulse: manifold.total_normal_impulse(),
                    surface: Surface {
                        friction: manifold.friction,
                        velocity: manifold.tangent_velocity * -sign,
                    },
                    index: (i, j),
                    sign,
                })
            }));
        }
        (contacts, touches)
    }
}
