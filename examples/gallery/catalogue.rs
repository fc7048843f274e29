//! The list of all the gallery's scenes.

use bevy::prelude::*;
use cairn_scenes::{CATALOGUE, Entry};

use crate::actors::SpawnActors;
use crate::grains::GRAIN_SCENES;
use crate::kit::KIT_SCENES;
use crate::worlds::WORLD_SCENES;

fn with_actors() -> impl Iterator<Item = &'static (Entry, SpawnActors)> {
    KIT_SCENES.iter().chain(&WORLD_SCENES).chain(&GRAIN_SCENES)
}

/// Every scene of the gallery.
pub fn entries() -> impl Iterator<Item = &'static Entry> {
    CATALOGUE.iter().chain(with_actors().map(|(entry, _)| entry))
}

/// The gallery's scene with this name, or a message that lists the names.
pub fn find(name: &str) -> Result<&'static Entry, String> {
    entries().find(|entry| entry.name == name).ok_or_else(|| {
        let names: Vec<_> = entries().map(|entry| entry.name).collect();
        format!("there is no scene \"{name}\"; the scenes are {}", names.join(", "))
    })
}

/// Adds the actors to a scene that was just spawned, if it has any.
pub fn add_actors(world: &mut World, entry: &Entry, bodies: &[Entity]) {
    if let Some((_, spawn_actors)) = with_actors().find(|(known, _)| known.name == entry.name) {
        spawn_actors(world, bodies);
    }
}
