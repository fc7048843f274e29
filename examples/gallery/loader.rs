//! Loads the chosen scene.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::{Parameters, Trial};
use cairn_scenes::{Entry, Scene};

use crate::actors::SceneEntity;
use crate::camera::Orbit;
use crate::{catalogue, replay, visuals};

/// The scene on show. Marking it as changed loads it anew.
#[derive(Resource, Clone, Copy)]
pub enum SelectedScene {
    Named(&'static Entry),
    Audit(Parameters),
}

impl SelectedScene {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Named(entry) => entry.name,
            Self::Audit(_) => "audit",
        }
    }

    pub fn about(&self) -> String {
        match self {
            Self::Named(entry) => entry.about.into(),
            Self::Audit(parameters) => parameters.to_string().replace(',', ", "),
        }
    }
}

pub fn plugin(app: &mut App) {
    app.snapshot_component::<SceneEntity>()
        .add_systems(Update, load.run_if(resource_changed::<SelectedScene>));
}

/// Adds a scene to what is on show, and returns its bodies.
pub fn add(world: &mut World, scene: &Scene) -> Vec<Entity> {
    let spawned = cairn_examples::spawn_scene(world, scene);
    world.insert_batch(
        spawned.bodies.iter().chain(&spawned.joints).map(|&entity| (entity, SceneEntity)),
    );
    visuals::add_meshes(world, scene, &spawned.bodies);
    spawned.bodies
}

/// Replaces the scene on show with the chosen one. `shown` is the name of the last one.
fn load(world: &mut World, mut shown: Local<&str>) {
    let props: Vec<_> = world.query_filtered::<Entity, With<SceneEntity>>().iter(world).collect();
    for prop in props {
        world.despawn(prop);
    }
    world.remove_resource::<Grains>();
    replay::stop(world);

    let chosen = *world.resource::<SelectedScene>();
    let (target, distance) = match chosen {
        SelectedScene::Named(entry) => {
            let scene = (entry.build)();
            let bodies = add(world, &scene);
            catalogue::add_actors(world, entry, &bodies);
            scene.view
        }
        SelectedScene::Audit(parameters) => {
            let trial = Trial::new(&parameters);
            let bodies = add(world, &trial.scene);
            replay::start(world, &trial, bodies);
            trial.scene.view
        }
    };
    // A reset leaves the camera where the viewer put it.
    if std::mem::replace(&mut *shown, chosen.name()) != chosen.name() {
        world.insert_resource(Orbit::looking_at(target, distance));
    }
}
