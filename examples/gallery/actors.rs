//! What the scenes that have actors are built from.

use bevy::prelude::*;
use cairn_scenes::{Body, Entry, Geometry, Scene};

/// Marks an entity of the scene on show, which is despawned when a scene is loaded.
#[derive(Component, Clone, Default, Reflect)]
pub struct SceneEntity;

/// Adds the actors to a scene with these bodies.
pub type SpawnActors = fn(&mut World, &[Entity]);

/// A scene of the gallery that has actors.
pub const fn with_actors(
    name: &'static str,
    about: &'static str,
    build: fn() -> Scene,
    spawn_actors: SpawnActors,
) -> (Entry, SpawnActors) {
    (Entry { name, about, build }, spawn_actors)
}

/// An empty floor with sleeping on, seen from `distance`.
pub fn empty_floor(view: Vec3, distance: f32) -> Scene {
    Scene { sleeping: true, ..Scene::new(0.6, 10.0, (view, distance)) }.with_floor(200.0)
}

/// A box of this size at this position.
pub fn block(size: [f32; 3], position: [f32; 3]) -> Body {
    Body::new(Geometry::Box(size.into()), position.into())
}
