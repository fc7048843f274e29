//! The runner for Cairn, as the engine alone or through the plugin.
//!
//! Both have the default settings, with the scene's gravity and sleeping. The plugin's budget is
//! deterministic, since the default one would cut refinement in a step that takes over 8 ms.

/// The examples' scene setup. It is included as a file, since its package turns on parts of Bevy
/// that take long to build.
#[path = "../../../../../src/scene.rs"]
#[allow(dead_code)]
mod examples;
#[path = "../../in_bevy.rs"]
mod in_bevy;

use std::time::{Duration, Instant};

use bench_protocol::{BARE, Breakdown, Cast, Engine, REACH, WITHOUT_PHYSICS};
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::Edit;
use cairn_physics::{Pose, Probe, Shape, StepStats, Threads};
use cairn_scenes::{Run, Wave};

fn main() {
    bench_protocol::serve(|scene, threads, variant| match variant {
        WITHOUT_PHYSICS => Box::new(in_bevy::WithoutPhysics::new(scene, threads)),
        BARE => {
            let mut run = Run::new(scene);
            run.world.set_executor(Threads(threads));
            Box::new(Bare(run))
        }
        _ => {
            let mut app = in_bevy::app(scene, threads, |app| {
                app.add_plugins((PhysicsPlugins::default(), examples::drive_scenes))
                    .insert_resource(PhysicsBudget::deterministic());
                app.world_mut().resource_mut::<SolverConfig>().max_threads = Some(threads);
            });
            let start = Instant::now();
            let spawned = examples::spawn_scene(app.world_mut(), scene);
            Box::new(WithPlugin { spawning: start.elapsed(), app, spawned })
        }
    });
}

fn breakdown(stats: &StepStats, stages: Vec<(&'static str, Duration)>) -> Breakdown {
    Breakdown {
        stages,
        contacts: stats.active_contacts,
        awake: stats.awake_bodies,
        sweeps: stats.sweeps,
        helper: stats.helper_time,
    }
}

/// Cairn's engine without Bevy.
struct Bare(Run);

impl Engine for Bare {
    fn step(&mut self) {
        self.0.step();
    }

    /// A `Run` applies its scene's waves itself.
    fn apply(&mut self, _: &Wave) {}

    fn cast(&mut self, casts: &[Cast], hits: &mut Vec<Option<f32>>) {
        hits.extend(casts.iter().map(|&Cast { origin, direction, radius }| {
            let ball = radius.and_then(|radius| Shape::sphere(radius).ok());
            let probe = ball.as_ref().map_or_else(
                || Probe::ray(origin, direction),
                |ball| Probe::sweep(ball, Pose::at(origin), direction),
            );
            self.0.world.probe(&probe.within(REACH), |_| true).map(|(_, hit)| hit.distance)
        }));
    }

    fn pose(&self, body: usize) -> Pose {
        self.0.body(body).pose()
    }

    fn edit(&mut self, edit: Edit) {
        edit.apply(&mut self.0.world, &self.0.bodies);
    }

    fn breakdown(&self) -> Breakdown {
        let stats = self.0.world.stats();
        breakdown(stats, stats.times.named().collect())
    }
}

/// Cairn through the Bevy plugin.
struct WithPlugin {
    app: App,
    spawned: examples::Spawned,
    spawning: Duration,
}

impl Engine for WithPlugin {
    fn step(&mut self) {
        self.app.update();
    }

    fn apply(&mut self, wave: &Wave) {
        self.spawned.apply(self.app.world_mut(), wave);
    }

    fn cast(&mut self, casts: &[Cast], hits: &mut Vec<Option<f32>>) {
        in_bevy::cast!(self.app, casts, hits);
    }

    fn pose(&self, body: usize) -> Pose {
        in_bevy::pose(&self.app, self.spawned.bodies[body])
    }

    fn edit(&mut self, edit: Edit) {
        examples::edit_body(self.app.world_mut(), &self.spawned.bodies, edit);
    }

    fn breakdown(&self) -> Breakdown {
        let stats = self.app.world().resource::<SolverStats>();
        breakdown(stats, stats.stages().collect())
    }

    fn spawning(&self) -> Duration {
        self.spawning
    }

    fn clear(&mut self) -> Option<Duration> {
        in_bevy::clear(&mut self.app, &self.spawned.bodies)
    }
}
