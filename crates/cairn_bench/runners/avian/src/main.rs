//! Scenes in Avian, at its default settings.

#[path = "../../in_bevy.rs"]
mod in_bevy;

use std::time::Duration;

use avian3d::prelude::*;
use bench_protocol::{Cast, Engine, REACH, timed};
use bevy::app::{TaskPoolOptions, TaskPoolThreadAssignmentPolicy};
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use cairn_scenes::{BodyKind, Form, JointKind, Pose, Scene};

fn main() {
    bench_protocol::serve(|scene, threads, _| Box::new(Avian::new(scene, threads)));
}

struct Avian {
    app: App,
    bodies: Vec<Entity>,
    spawning: Duration,
}

fn collider(form: &Form) -> Collider {
    match *form {
        Form::Ball(radius) => Collider::sphere(radius),
        Form::Box(lengths) => Collider::cuboid(lengths.x, lengths.y, lengths.z),
        Form::Capsule(radius, length) => Collider::capsule(radius, length),
        Form::Cylinder(radius, height) => Collider::cylinder(radius, height),
        Form::Cone(radius, height) => Collider::cone(radius, height),
        Form::Hull(ref points) => {
            Collider::convex_hull(points.clone()).expect("a scene's hull has volume")
        }
        Form::Mesh(ref mesh) => Collider::trimesh_with_config(
            mesh.vertices.clone(),
            mesh.triangles.clone(),
            TrimeshFlags::FIX_INTERNAL_EDGES,
        ),
        Form::Compound(_) => unreachable!("no benchmark has a compound"),
    }
}

impl Avian {
    fn new(scene: &Scene, threads: usize) -> Self {
        let mut options = TaskPoolOptions::default();
        options.compute = TaskPoolThreadAssignmentPolicy {
            min_threads: threads,
            max_threads: threads,
            ..options.compute
        };
        let mut app = App::new();
        app.add_plugins((
            MinimalPlugins.set(TaskPoolPlugin { task_pool_options: options }),
            TransformPlugin,
            PhysicsPlugins::default(),
        ))
        .insert_resource(Gravity(scene.gravity))
        .insert_resource(Time::<Fixed>::from_hz(scene.rate))
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
        if threads == 1 {
            app.edit_schedule(FixedPostUpdate, |schedule| {
                _ = schedule.set_executor(SingleThreadedExecutor::new())
            });
        }
        in_bevy::add_stopwatch(&mut app, PhysicsSystems::First, PhysicsSystems::Last);
        app.finish();
        app.cleanup();
        app.update();

        let spawn = |(body, collider): (&cairn_scenes::Body, Collider)| {
            let kind = match body.kind {
                BodyKind::Dynamic => RigidBody::Dynamic,
                BodyKind::Kinematic => RigidBody::Kinematic,
                BodyKind::Static => RigidBody::Static,
            };
            let transform = Transform::from_translation(body.pose.position.into())
                .with_rotation(body.pose.rotation);
            let surface = (Friction::new(scene.friction), Restitution::new(scene.restitution));
            let layers = if body.collides { default() } else { CollisionLayers::NONE };
            let mut entity = app.world_mut().spawn((
                kind,
                collider,
                transform,
                LinearVelocity(body.velocity),
                surface,
                layers,
            ));
            if let Some(mass) = body.mass {
                entity.insert(Mass(mass));
            }
            if body.restless || !scene.sleeping {
                entity.insert(SleepingDisabled);
            }
            entity.id()
        };
        let mut bodies = Vec::new();
        let spawning =
            timed(|| bodies.extend(scene.bodies.iter().zip(scene.shared(collider)).map(spawn)));
        for joint in &scene.joints {
            assert_eq!(joint.kind, JointKind::Ball, "Avian's benchmarks have only ball joints");
            let ([a, b], [first, second]) = (
                joint.bodies.map(|body| bodies[body]),
                joint.frames.map(|frame| frame.position.into()),
            );
            app.world_mut().spawn(
                SphericalJoint::new(a, b).with_local_anchor1(first).with_local_anchor2(second),
            );
        }
        Self { app, bodies, spawning }
    }
}

impl Engine for Avian {
    fn step(&mut self) -> Duration {
        in_bevy::step(&mut self.app)
    }

    fn cast(&mut self, casts: &[Cast], hits: &mut Vec<Option<f32>>) {
        in_bevy::cast!(self.app, casts, hits);
    }

    fn poses(&mut self) -> Vec<Pose> {
        in_bevy::poses(&self.app, &self.bodies)
    }

    fn spawning(&self) -> Duration {
        self.spawning
    }

    fn clear(&mut self) -> Option<Duration> {
        in_bevy::clear(&mut self.app, &self.bodies)
    }
}
