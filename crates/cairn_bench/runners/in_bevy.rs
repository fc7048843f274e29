//! What the runners of both Bevy plugins share. A plugin is timed by the whole frame, and the driver
//! takes off the time of the same app [without physics](WithoutPhysics).

use std::time::Duration;

use bench_protocol::{Cast, Engine, timed};
use bevy::app::{TaskPoolOptions, TaskPoolThreadAssignmentPolicy};
use bevy::ecs::schedule::{Schedules, SingleThreadedExecutor};
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use cairn_audit::Edit;
use cairn_scenes::{Pose, Scene, Wave};

/// An app with no window, in which each frame takes one step. `add_physics` adds the plugin.
pub fn app(scene: &Scene, threads: usize, add_physics: impl FnOnce(&mut App)) -> App {
    let mut options = TaskPoolOptions::default();
    options.compute = TaskPoolThreadAssignmentPolicy {
        min_threads: threads,
        max_threads: threads,
        ..options.compute
    };
    let mut app = App::new();
    app.add_plugins(MinimalPlugins.set(TaskPoolPlugin { task_pool_options: options }))
        .add_plugins(TransformPlugin)
        .insert_resource(Time::<Fixed>::from_hz(scene.rate))
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    add_physics(&mut app);
    app.finish();
    app.cleanup();
    if threads == 1 {
        // The default executor would use the pool's thread beside the main one.
        for (_, schedule) in app.world_mut().resource_mut::<Schedules>().iter_mut() {
            schedule.set_executor(SingleThreadedExecutor::new());
        }
    }
    // The first update advances no time.
    app.update();
    app
}

pub fn transform(pose: Pose) -> Transform {
    Transform::from_translation(pose.position.into()).with_rotation(pose.rotation)
}

pub fn pose(app: &App, body: Entity) -> Pose {
    let transform = app.world().get::<Transform>(body).expect("a body");
    Pose::new(transform.translation, transform.rotation)
}

pub fn despawn(app: &mut App, entities: impl IntoIterator<Item = Entity>) {
    entities.into_iter().for_each(|entity| _ = app.world_mut().despawn(entity));
}

/// Despawns the bodies, and returns the time of that and of the next frame.
pub fn clear(app: &mut App, bodies: &[Entity]) -> Option<Duration> {
    Some(timed(|| {
        despawn(app, bodies.iter().copied());
        app.update();
    }))
}

/// The app with no physics plugin. It has an entity for each joint, and one with a `Transform` for
/// each body. Nothing moves, so propagating what a plugin has moved counts as the plugin's time.
pub struct WithoutPhysics {
    app: App,
    bodies: Vec<Entity>,
    joints: Vec<Entity>,
    spawning: Duration,
}

impl WithoutPhysics {
    pub fn new(scene: &Scene, threads: usize) -> Self {
        let app = app(scene, threads, |_| {});
        let mut this = Self { app, bodies: default(), joints: default(), spawning: default() };
        this.spawning = timed(|| this.add(scene));
        this
    }

    fn add(&mut self, scene: &Scene) {
        let world = self.app.world_mut();
        self.bodies.extend(scene.bodies.iter().map(|body| world.spawn(transform(body.pose)).id()));
        self.joints.extend(scene.joints.iter().map(|_| world.spawn_empty().id()));
    }
}

impl Engine for WithoutPhysics {
    fn step(&mut self) {
        self.app.update();
    }

    fn apply(&mut self, wave: &Wave) {
        despawn(&mut self.app, self.joints.drain(wave.removed_joints.clone()));
        despawn(&mut self.app, self.bodies.drain(wave.removed_bodies.clone()));
        self.add(&wave.added);
    }

    fn cast(&mut self, casts: &[Cast], hits: &mut Vec<Option<f32>>) {
        hits.extend(casts.iter().map(|_| None));
    }

    fn pose(&self, body: usize) -> Pose {
        pose(&self.app, self.bodies[body])
    }

    fn edit(&mut self, _: Edit) {
        unreachable!("only physics is audited");
    }

    fn spawning(&self) -> Duration {
        self.spawning
    }

    fn clear(&mut self) -> Option<Duration> {
        clear(&mut self.app, &self.bodies)
    }
}

/// Makes the casts in either plugin. It is a macro because their queries have the same names, but
/// no trait in common.
macro_rules! cast {
    ($app:expr, $casts:expr, $hits:expr) => {
        if !$casts.is_empty() {
            let mut state = bevy::ecs::system::SystemState::<SpatialQuery>::new($app.world_mut());
            let (spatial, all) =
                (state.get($app.world()).expect("physics"), SpatialQueryFilter::default());
            let config = ShapeCastConfig::from_max_distance(REACH);
            $hits.extend($casts.iter().map(|&Cast { origin, direction, radius }| {
                let direction = Dir3::new_unchecked(direction);
                match radius.map(Collider::sphere) {
                    None => spatial
                        .cast_ray(origin, direction, REACH, true, &all)
                        .map(|hit| hit.distance),
                    Some(ball) => spatial
                        .cast_shape(&ball, origin, Quat::IDENTITY, direction, &config, &all)
                        .map(|hit| hit.distance),
                }
            }));
        }
    };
}
pub(crate) use cast;
