//! Disables a character's body and collider while the character is a ragdoll, and enables them
//! again afterwards. It hands the limbs the character's gravity, its layers, and any velocity from
//! `CharacterState::launch`. Before and after each step, it notes in `CharacterState` where the
//! first limb lies, which is where the character will stand up.

use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use super::state::RagdollState;
use crate::kit::edits::Edits;
use crate::limits::MAX_NESTING;
use crate::prelude::*;

/// Read access to the ragdolls and their limbs.
#[derive(SystemParam)]
pub(super) struct Ragdolls<'w, 's> {
    roots: Query<'w, 's, (Entity, &'static RagdollLimbs, Has<CollisionLayers>), With<Ragdoll>>,
    limbs: Query<'w, 's, (&'static Position, &'static Transform, &'static LinearVelocity)>,
    characters: Query<'w, 's, (), With<CharacterController>>,
    parents: Query<'w, 's, &'static ChildOf>,
}

/// The ragdoll that takes a character's place.
struct Fallen<'a> {
    limbs: &'a [Entity],
    /// Whether the ragdoll has collision layers of its own.
    has_layers: bool,
    /// The number of levels from the character down to the ragdoll.
    depth: usize,
    /// The position and the velocity of the first limb.
    position: Vec3,
    velocity: Vec3,
}

impl Ragdolls<'_, '_> {
    /// For each character with ragdolls on it or below it, the one that is nearest to it.
    fn by_character(&self) -> EntityHashMap<Fallen<'_>> {
        // The position keeps the choice independent of the query's order.
        let key = |it: &Fallen| (it.depth, it.position.to_array().map(f32::to_bits));
        let mut found = EntityHashMap::new();
        for (root, limbs, has_layers) in &self.roots {
            let ancestors = self.parents.iter_ancestors(root).take(MAX_NESTING);
            let mut lineage = std::iter::once(root).chain(ancestors).enumerate();
            if let Some((depth, character)) = lineage.find(|it| self.characters.contains(it.1))
                && let Some((&position, spawned, &LinearVelocity(velocity))) =
                    limbs.first().and_then(|&it| self.limbs.get(it).ok())
            {
                // A limb that physics has not seen yet has only its `Transform`.
                let is_new = position == Position::PLACEHOLDER;
                let position = if is_new { spawned.translation } else { position.0 };
                let fallen = Fallen { limbs, has_layers, depth, position, velocity };
                if found.get(&character).is_none_or(|other| key(&fallen) < key(other)) {
                    found.insert(character, fallen);
                }
            }
        }
        found
    }
}

/// Copies the velocity of each new launch to the character's `LinearVelocity`, from which new limbs
/// take theirs.
pub(super) fn pass_on_launches(
    mut characters: Query<(Entity, &CharacterState, &mut LinearVelocity)>,
    worlds: SubWorlds,
) {
    for (_, state, mut velocity) in characters.iter_mut().filter(|it| !worlds.is_frozen(it.0)) {
        if state.last_step.is_some_and(|step| step.is_overruled) && state.velocity.is_finite() {
            velocity.0 = state.velocity;
        }
    }
}

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct Character {
    entity: Entity,
    controller: &'static CharacterController,
    state: &'static mut CharacterState,
    edits: Option<(Edits, &'static Transform)>,
    has_disabled_body: Has<RigidBodyDisabled>,
    has_disabled_collider: Has<ColliderDisabled>,
    layers: Option<&'static CollisionLayers>,
    gravity_scale: Option<&'static GravityScale>,
    acceleration: Option<&'static ConstantLinearAcceleration>,
}

impl CharacterItem<'_, '_> {
    /// Makes new limbs fall and collide as the character did.
    fn hand_over(&self, fallen: &Fallen, gravity: Vec3, commands: &mut Commands) {
        let scale = self.gravity_scale.map_or(1.0, |scale| scale.0);
        let correction = self.controller.gravity_correction(gravity) * scale;
        let acceleration = (self.acceleration.is_some() || correction != Vec3::ZERO)
            .then(|| correction + self.acceleration.map_or(Vec3::ZERO, |it| it.0));
        for &limb in fallen.limbs {
            let mut limb = commands.entity(limb);
            if let Some(&scale) = self.gravity_scale {
                limb.try_insert(scale);
            }
            if let Some(acceleration) = acceleration {
                limb.try_insert(ConstantLinearAcceleration(acceleration));
            }
            if let Some(&layers) = self.layers.filter(|_| !fallen.has_layers) {
                limb.try_insert(layers);
            }
        }
    }
}

/// Disables the body of each character that has a ragdoll on itself or below it, and enables it again
/// once the ragdoll is gone.
pub(super) fn yield_to_ragdolls(
    mut characters: Query<Character>,
    ragdolls: Ragdolls,
    (fields, worlds): (FieldQuery, SubWorlds),
    mut commands: Commands,
) {
    let all_fallen = ragdolls.by_character();
    for mut it in characters.iter_mut().filter(|it| !worlds.is_frozen(it.entity)) {
        let is_moved = || it.edits.as_ref().is_some_and(|(edits, place)| edits.is_moved(place));
        let is_placed = it.state.ragdoll.is_some_and(|old| old.is_placed || is_moved());
        let old = RagdollState { is_placed, ..it.state.ragdoll.unwrap_or_default() };
        if let Some(fallen @ &Fallen { position, velocity, .. }) = all_fallen.get(&it.entity) {
            if it.state.ragdoll.is_none() {
                it.hand_over(fallen, fields.gravity_on(it.entity), &mut commands);
            }
            if !(it.has_disabled_body && it.has_disabled_collider) {
                let disabled = (RigidBodyDisabled, ColliderDisabled, CharacterHits::default());
                commands.entity(it.entity).try_insert(disabled);
            }
            let ragdoll = Some(RagdollState {
                position,
                velocity,
                is_placed,
                disabled_body: old.disabled_body || !it.has_disabled_body,
                disabled_collider: old.disabled_collider || !it.has_disabled_collider,
            });
            it.state.set_if_neq(CharacterState { height: it.state.height, ragdoll, ..default() });
        } else if old.disabled_body || old.disabled_collider {
            if old.disabled_body {
                commands.entity(it.entity).try_remove::<RigidBodyDisabled>();
            }
            if old.disabled_collider {
                commands.entity(it.entity).try_remove::<ColliderDisabled>();
            }
            it.state.ragdoll =
                Some(RagdollState { disabled_body: false, disabled_collider: false, ..old });
        }
    }
}

/// Notes where a step has left each first limb, since the limbs are gone when a character stands up.
pub(super) fn follow_limbs(mut states: Query<&mut CharacterState>, ragdolls: Ragdolls) {
    for (character, Fallen { position, velocity, .. }) in ragdolls.by_character() {
        if let Ok(mut state) = states.get_mut(character) {
            let ragdoll = state.ragdoll.map(|old| RagdollState { position, velocity, ..old });
            state.set_if_neq(CharacterState { ragdoll, ..*state });
        }
    }
}
