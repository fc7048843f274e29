//! Tells which changes the game has made to a body since the last step, by comparing its components
//! with the copies that physics keeps in `BodyLink`. It writes nothing. Grabs and characters use it
//! to give way to the game's own teleports and velocities.

use bevy::ecs::query::QueryData;
use bevy::prelude::*;

use crate::body::BodyLink;
use crate::prelude::*;

/// The game's changes to a body that physics has yet to see.
#[derive(QueryData)]
pub(super) struct Edits {
    link: &'static BodyLink,
    pose: (&'static Position, &'static Rotation),
}

impl EditsItem<'_, '_> {
    /// The `Position` and the `Rotation`, each if the game has set it. A placeholder means unset.
    pub fn placement(&self) -> (Option<Vec3>, Option<Quat>) {
        let (&position, &rotation) = self.pose;
        (
            (![self.link.position, Position::PLACEHOLDER].contains(&position))
                .then_some(position.0),
            (![self.link.rotation, Rotation::PLACEHOLDER].contains(&rotation))
                .then_some(rotation.0),
        )
    }

    /// Whether the game has moved the body, whose `Transform` is now this.
    pub fn is_moved(&self, transform: &Transform) -> bool {
        self.placement() != (None, None) || self.link.transform.is_some_and(|it| it != *transform)
    }

    /// Whether the game has set the body's linear velocity, which is now this.
    pub fn is_launched(&self, velocity: Vec3) -> bool {
        self.link.linear != velocity
    }
}
