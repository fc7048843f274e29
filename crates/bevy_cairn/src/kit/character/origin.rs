//! When the floating origin moves, rewrites the points of the world in every `CharacterState` and
//! `CharacterHits`, so that they are relative to the new origin.

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;

use crate::prelude::*;

/// Observes `OriginMoved`. A copy of a body's position goes through `rebase_towards`, which keeps
/// the two exactly equal. Otherwise the next step would take the rounding for a teleport.
pub(super) fn rebase(
    moved: On<OriginMoved>,
    mut characters: Query<(&mut CharacterState, &mut CharacterHits, &Position), Allow<Disabled>>,
    positions: Query<&Position>,
) {
    for (mut state, mut hits, position) in &mut characters {
        let CharacterState { ground, last_step, ragdoll, .. } = &mut *state;
        if let Some(ground) = ground {
            ground.point = moved.rebase(ground.point);
            if let Some(body) = ground.body.and_then(|body| positions.get(body).ok()) {
                let followed = &mut ground.followed.translation;
                *followed = moved.rebase_towards((*followed).into(), body.0).into();
            }
        }
        last_step
            .iter_mut()
            .for_each(|step| step.feet = moved.rebase_towards(step.feet, position.0));
        ragdoll.iter_mut().for_each(|ragdoll| ragdoll.position = moved.rebase(ragdoll.position));
        hits.0.iter_mut().for_each(|hit| hit.point = moved.rebase(hit.point));
    }
}
