//! What the benchmark asks of an engine, and Cairn's answer.

use std::time::Duration;

use cairn_physics::{BodyId, Pose, ScopedThreads, World};
use cairn_scenes::Scene;

pub trait Engine {
    fn step(&mut self);

    /// In the order of the scene's bodies.
    fn poses(&self) -> Vec<Pose>;
}

/// The bare engine, at its default settings.
pub struct Cairn {
    world: World,
    bodies: Vec<BodyId>,
    dt: f32,
    total: Duration,
    refining: Duration,
}

impl Cairn {
    pub fn new(scene: &Scene, threads: usize) -> Self {
        let (mut world, bodies) = scene.world().expect("a valid scene");
        world.set_executor(ScopedThreads(threads));
        Self {
            world,
            bodies,
            dt: scene.rate.recip() as f32,
            total: Duration::ZERO,
            refining: Duration::ZERO,
        }
    }

    /// The share of all time that went into choosing islands and solving them again.
    pub fn refinement_share(&self) -> f64 {
        self.refining.div_duration_f64(self.total)
    }
}

impl Engine for Cairn {
    fn step(&mut self) {
        self.world.step(self.dt).expect("a valid timestep");
        self.total += self.world.stats().times.total();
        self.refining += self.world.stats().times.refine;
    }

    fn poses(&self) -> Vec<Pose> {
        self.bodies.iter().filter_map(|&id| Some(self.world.body(id)?.pose())).collect()
    }
}
