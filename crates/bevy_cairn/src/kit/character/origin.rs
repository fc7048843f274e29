//! Restates the points that characters remember when the origin moves.

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;

use crate::prelude::*;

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
