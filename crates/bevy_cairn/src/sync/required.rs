//! Puts back the components that `RigidBody` requires, if the game has removed any, before physics
//! reads the bodies. It inserts the body's `RigidBody` and `Transform` again, and Bevy then adds
//! whatever is missing.

use bevy::prelude::*;

use crate::body::*;

/// Matches entities that lack a component that `RigidBody` requires.
type Incomplete = Or<(
    Or<(Without<Transform>, Without<Position>, Without<Rotation>)>,
    Or<(Without<LinearVelocity>, Without<AngularVelocity>, Without<Loads>, Without<BodyLink>)>,
    Or<(Without<ComputedMass>, Without<ComputedAngularInertia>, Without<ComputedCenterOfMass>)>,
)>;

/// Gives bodies back the required components that the game has removed. A missing `Transform` comes
/// back as physics last saw it, from the copy in the `BodyLink`.
pub(crate) fn restore_required_components(
    world: &mut World,
    bodies: &mut QueryState<
        (Entity, &RigidBody, Option<&Transform>, Option<&BodyLink>),
        Incomplete,
    >,
) {
    let missing = bodies.iter(world).map(|(entity, &kind, transform, link)| {
        (entity, (kind, transform.copied().or_else(|| link?.transform).unwrap_or_default()))
    });
    let missing: Vec<_> = missing.collect();
    _ = world.try_insert_batch(missing);
}
