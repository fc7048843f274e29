//! Steps a scene of grains through the plugin, and waits for the GPU after each step.

use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::grains::GrainScene;

pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

pub struct Run {
    pub app: App,
    /// The scene's bodies.
    pub bodies: Vec<Entity>,
}

impl Run {
    pub fn new(scene: GrainScene) -> Self {
        let mut app =
            cairn_examples::headless_app_with(scene.scene.rate, 1, GrainsPlugin::default());
        let bodies = cairn_examples::spawn_scene(app.world_mut(), &scene.scene).bodies;
        scene.spawn_grains(app.world_mut());
        Self { app, bodies }
    }

    /// Takes a step, and returns the time of the CPU's part.
    pub fn step(&mut self) -> Outcome<Duration> {
        let start = Instant::now();
        self.app.update();
        let time = start.elapsed();
        self.grains().wait();
        if self.grains().stats().is_none() {
            // The next update reports the cause.
            self.app.update();
        }
        let mut errors = self.app.world_mut().resource_mut::<Messages<PhysicsError>>();
        errors.drain().next().map_or(Ok(time), |error| Err(error.into()))
    }

    pub fn grains(&mut self) -> Mut<'_, Grains> {
        self.app.world_mut().resource_mut()
    }

    pub fn stats(&mut self) -> GrainStats {
        self.grains().stats().cloned().unwrap_or_default()
    }

    /// The grains that the scene's sink has removed.
    pub fn drained(&mut self) -> u64 {
        let world = self.app.world_mut();
        world.query::<&GrainCount>().iter(world).map(|count| count.0).sum()
    }
}
