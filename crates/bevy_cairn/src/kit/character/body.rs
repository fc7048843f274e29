//! Before each step, gives each character the components of its rigid body: type, collider, margin,
//! mass, locked axes and friction. It also turns the controller's `up` if that follows gravity. A
//! bad parameter is reported as a fault, and resets the `CharacterState`.

use bevy::ecs::query::QueryData;
use bevy::prelude::*;

use crate::prelude::*;

/// The least mass of a character's body in kilograms, since a dynamic body must have some.
const MIN_MASS: f32 = 0.01;

/// The friction of a character that has none of its own. It leaves the ground's coefficient as it
/// is, so that ice needs no combine rule.
const FRICTION: Friction = Friction::new(1.0).with_combine_rule(CoefficientCombine::Min);

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct CharacterBody {
    entity: Entity,
    controller: &'static mut CharacterController,
    input: &'static CharacterInput,
    state: &'static mut CharacterState,
    kind: &'static RigidBody,
    collider: Option<&'static Collider>,
    margin: Option<&'static CollisionMargin>,
    mass: Option<&'static Mass>,
    locked_axes: Option<&'static LockedAxes>,
    has_the_rest: (Has<Friction>, Has<NoAutoMass>, Has<CharacterHits>),
    gravity_scale: Option<&'static GravityScale>,
    acceleration: Option<&'static ConstantLinearAcceleration>,
}

/// Inserts a component, unless the entity has it with that value.
fn ensure<C: Component + PartialEq>(entity: &mut EntityCommands, old: Option<&C>, new: C) {
    if old != Some(&new) {
        entity.try_insert(new);
    }
}

/// Makes each character a dynamic capsule that cannot topple. A character with a bad parameter is
/// kinematic instead, and stands still.
pub(super) fn describe(
    mut characters: Query<CharacterBody>,
    (fields, worlds): (FieldQuery, SubWorlds),
    mut faults: PhysicsFaults,
    mut commands: Commands,
) {
    for mut it in characters.iter_mut().filter(|it| !worlds.is_frozen(it.entity)) {
        let mut entity = commands.entity(it.entity);
        let checked = it.controller.check_with(it.input, &it.state);
        if faults.check::<CharacterController, _>(it.entity, checked).is_none() {
            if !it.kind.is_kinematic() {
                entity.try_insert((
                    RigidBody::Kinematic,
                    LinearVelocity::ZERO,
                    AngularVelocity::ZERO,
                ));
            }
            let CharacterState { height, ragdoll, .. } = *it.state;
            it.state.set_if_neq(CharacterState { height, ragdoll, ..default() });
            continue;
        }
        if it.controller.up_follows_gravity {
            let fall = fields.gravity_on(it.entity) * it.gravity_scale.map_or(1.0, |scale| scale.0)
                + it.acceleration.map_or(Vec3::ZERO, |acceleration| acceleration.0);
            let up = Dir3::new(-fall).unwrap_or(it.controller.up);
            it.controller.reborrow().map_unchanged(|controller| &mut controller.up).set_if_neq(up);
        }

        let controller = *it.controller;
        let locked_axes = it.locked_axes.copied().unwrap_or_default().lock_rotation();
        ensure(&mut entity, Some(it.kind), RigidBody::Dynamic);
        ensure(&mut entity, it.collider, controller.capsule(controller.height_in(&it.state)));
        ensure(&mut entity, it.margin, CollisionMargin(controller.skin()));
        ensure(&mut entity, it.mass, Mass(controller.mass.max(MIN_MASS)));
        ensure(&mut entity, it.locked_axes, locked_axes);
        if it.has_the_rest != (true, true, true) {
            entity.try_insert_if_new((FRICTION, NoAutoMass, CharacterHits::default()));
        }
    }
}
