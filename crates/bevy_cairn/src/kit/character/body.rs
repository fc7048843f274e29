//! Gives a character the components of its rigid body, and takes that body out of physics while the
//! character is a ragdoll.

use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::query::QueryData;
use bevy::prelude::*;

use super::state::RagdollState;
use crate::limits::MAX_NESTING;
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
    If(gravity): If<Res<Gravity>>,
    mut faults: PhysicsFaults,
    mut commands: Commands,
) {
    for mut it in &mut characters {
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
            let fall = gravity.0 * it.gravity_scale.map_or(1.0, |scale| scale.0)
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

/// Disables the body of each character that has a ragdoll on itself or below it, and notes where
/// the first limb is. Enables the body again once the ragdoll is gone.
pub(super) fn yield_to_ragdolls(
    mut characters: Query<
        (Entity, &mut CharacterState, Has<RigidBodyDisabled>, Has<ColliderDisabled>),
        With<CharacterController>,
    >,
    ragdolls: Query<(Entity, &RagdollLimbs), With<Ragdoll>>,
    limbs: Query<(&Transform, &LinearVelocity)>,
    parents: Query<&ChildOf>,
    mut commands: Commands,
) {
    // Of several ragdolls, the one nearest to the root counts. The rest of the key keeps the choice
    // independent of the query's order.
    let mut first_limbs = EntityHashMap::<(_, Vec3, Vec3)>::new();
    for (root, ragdoll) in &ragdolls {
        let lineage = std::iter::once(root).chain(parents.iter_ancestors(root).take(MAX_NESTING));
        if let Some((depth, character)) = lineage.enumerate().find(|it| characters.contains(it.1))
            && let Some((place, velocity)) = ragdoll.first().and_then(|&it| limbs.get(it).ok())
        {
            let key = (depth, place.translation.to_array().map(f32::to_bits));
            if first_limbs.get(&character).is_none_or(|other| key < other.0) {
                first_limbs.insert(character, (key, place.translation, velocity.0));
            }
        }
    }

    for (character, mut state, has_disabled_body, has_disabled_collider) in &mut characters {
        let old = state.ragdoll.unwrap_or_default();
        let mut entity = commands.entity(character);
        if let Some(&(_, position, velocity)) = first_limbs.get(&character) {
            if !(has_disabled_body && has_disabled_collider) {
                entity.try_insert((RigidBodyDisabled, ColliderDisabled, CharacterHits::default()));
            }
            let ragdoll = Some(RagdollState {
                position,
                velocity,
                disabled_body: old.disabled_body || !has_disabled_body,
                disabled_collider: old.disabled_collider || !has_disabled_collider,
            });
            state.set_if_neq(CharacterState { height: state.height, ragdoll, ..default() });
        } else if old.disabled_body || old.disabled_collider {
            if old.disabled_body {
                entity.try_remove::<RigidBodyDisabled>();
            }
            if old.disabled_collider {
                entity.try_remove::<ColliderDisabled>();
            }
            state.ragdoll =
                Some(RagdollState { disabled_body: false, disabled_collider: false, ..old });
        }
    }
}
