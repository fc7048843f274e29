//! The runner for Cairn, as the engine alone or through the plugin, at the settings of the accuracy
//! tests.

/// The examples' scene setup. It is included as a file, since its package turns on parts of Bevy
/// that take long to build.
#[path = "../../../../../src/scene.rs"]
#[allow(dead_code)]
mod examples;
#[path = "../../in_bevy.rs"]
mod in_bevy;

use std::time::Duration;

use bench_protocol::{Breakdown, Cast, Engine, REACH, timed};
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::Edit;
use cairn_physics::{BodyId, Pose, Probe, Shape, Threads};

fn main() {
    bench_protocol::serve(|scene, threads, variant| {
        if variant == "bare" {
            let (mut world, bodies) = scene.world().expect("a valid scene");
            world.set_executor(Threads(threads));
            return Box::new(Bare { world, bodies, dt: scene.rate.recip() as f32 });
        }
        let mut app = examples::headless_app(scene.rate, threads);
        app.world_mut().resource_mut::<SolverConfig>().max_threads = Some(threads);
        if threads == 1 {
            app.edit_schedule(FixedPostUpdate, |schedule| {
                _ = schedule.set_executor(SingleThreadedExecutor::new())
            });
        }
        in_bevy::add_stopwatch(&mut app, PhysicsSystems::First, PhysicsSystems::Last);
        let mut bodies = Vec::new();
        let spawning = timed(|| bodies = examples::spawn_scene(app.world_mut(), scene).bodies);
        Box::new(WithPlugin { app, bodies, spawning })
    });
}

/// Cairn's engine without Bevy.
struct Bare {
    world: cairn_physics::World,
    bodies: Vec<BodyId>,
    dt: f32,
}

impl Engine for Bare {
    fn step(&mut self) -> Duration {
        timed(|| self.world.step(self.dt).expect("a valid timestep"))
    }

    fn cast(&mut self, casts: &[Cast], hits: &mut Vec<Option<f32>>) {
        hits.extend(casts.iter().map(|&Cast { origin, direction, radius }| {
            let ball = radius.and_then(|radius| Shape::sphere(radius).ok());
            let probe = ball.as_ref().map_or_else(
                || Probe::ray(origin, direction),
                |ball| Probe::sweep(ball, Pose::at(origin), direction),
            );
            self.world.probe(&probe.within(REACH), |_| true).map(|(_, hit)| hit.distance)
        }));
    }

    fn pose(&self, body: usize) -> Pose {
        self.world.body(self.bodies[body]).expect("a body").pose()
    }

    fn edit(&mut self, edit: Edit) {
        edit.apply(&mut self.world, &self.bodies);
    }

    fn breakdown(&self) -> Breakdown {
        let stats = self.world.stats();
        let stages = stats.times.named().collect();
        Breakdown { stages, contacts: stats.active_contacts, helper: stats.helper_time }
    }
}

/// Cairn through the Bevy plugin.
struct WithPlugin {
    app: App,
    bodies: Vec<Entity>,
    spawning: Duration,
}

impl Engine for WithPlugin {
    fn step(&mut self) -> Duration {
        in_bevy::step(&mut self.app)
    }

    fn cast(&mut self, casts: &[Cast], hits: &mut Vec<Option<f32>>) {
        in_bevy::cast!(self.app, casts, hits);
    }

    fn pose(&self, body: usize) -> Pose {
        in_bevy::pose(&self.app, self.bodies[body])
    }

    fn edit(&mut self, edit: Edit) {
        examples::edit_body(self.app.world_mut(), &self.bodies, edit);
    }

    fn breakdown(&self) -> Breakdown {
        let stats = self.app.world().resource::<SolverStats>();
        let stages = stats.stages().collect();
        Breakdown { stages, contacts: stats.active_contacts, helper: stats.helper_time }
    }

    fn spawning(&self) -> Duration {
        self.spawning
    }

    fn clear(&mut self) -> Option<Duration> {
        in_bevy::clear(&mut self.app, &self.bodies)
    }
}
