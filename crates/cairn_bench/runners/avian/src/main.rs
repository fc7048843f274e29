//! The runner for Avian, at its default settings.

#[path = "../../in_bevy.rs"]
mod in_bevy;

use std::time::Duration;

use avian3d::prelude::*;
use bench_protocol::{Cast, Engine, REACH, timed};
use bevy::app::{TaskPoolOptions, TaskPoolThreadAssignmentPolicy};
use bevy::ecs::schedule::SingleThreadedExecutor;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use cairn_audit::Edit;
use cairn_scenes::{BodyKind, Geometry, JointKind, Pose, Scene};

fn main() {
    bench_protocol::serve(|scene, threads, _| Box::new(Avian::new(scene, threads)));
}

struct Avian {
    app: App,
    bodies: Vec<Entity>,
    /// Each joint, with the indices of its bodies.
    joints: Vec<(Entity, [usize; 2])>,
    /// The time that spawning the bodies took.
    spawning: Duration,
}

fn collider(geometry: &Geometry) -> Collider {
    match *geometry {
        Geometry::Ball(radius) => Collider::sphere(radius),
        Geometry::Box(lengths) => Collider::cuboid(lengths.x, lengths.y, lengths.z),
        Geometry::Capsule(radius, length) => Collider::capsule(radius, length),
        Geometry::Cylinder(radius, height) => Collider::cylinder(radius, height),
        Geometry::Cone(radius, height) => Collider::cone(radius, height),
        Geometry::Hull(ref points) => {
            Collider::convex_hull(points.clone()).expect("a scene's hull has volume")
        }
        Geometry::Mesh(ref mesh) => Collider::trimesh_with_config(
            mesh.vertices.clone(),
            mesh.triangles.clone(),
            TrimeshFlags::FIX_INTERNAL_EDGES,
        ),
        Geometry::Compound(_) => unreachable!("no benchmark has a compound"),
    }
}

fn spawn_joint(
    world: &mut World,
    scene: &Scene,
    joint: &cairn_scenes::Joint,
    bodies: &[Entity],
) -> Entity {
    let [a, b] = joint.bodies.map(|body| bodies[body]);
    let [first, second] = joint.frames.map(|frame| Isometry3d::new(frame.position, frame.rotation));
    let [anchor1, anchor2] = [first, second].map(|frame| frame.translation.into());
    match joint.kind {
        JointKind::Ball => world.spawn(
            SphericalJoint::new(a, b).with_local_anchor1(anchor1).with_local_anchor2(anchor2),
        ),
        JointKind::Fixed => {
            world.spawn(FixedJoint::new(a, b).with_local_frame1(first).with_local_frame2(second))
        }
        JointKind::Hinge => {
            let hinge = RevoluteJoint::new(a, b).with_hinge_axis(Vec3::X);
            world.spawn(hinge.with_local_frame1(first).with_local_frame2(second))
        }
        JointKind::Rope => {
            let rope = DistanceJoint::new(a, b).with_limits(0.0, scene.joint_length(joint));
            world.spawn(rope.with_local_anchor1(anchor1).with_local_anchor2(anchor2))
        }
        kind => unreachable!("none of Avian's benchmarks has {kind:?}"),
    }
    .id()
}

fn transform(pose: Pose) -> Transform {
    Transform::from_translation(pose.position.into()).with_rotation(pose.rotation)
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
            let surface = (Friction::new(scene.friction), Restitution::new(scene.restitution));
            let layers = if body.collides { default() } else { CollisionLayers::NONE };
            let mut entity = app.world_mut().spawn((
                kind,
                collider,
                transform(body.pose),
                LinearVelocity(body.velocity),
                surface,
                layers,
            ));
            if let Some(mass) = body.mass {
                entity.insert(Mass(mass));
            }
            if body.sleeping_disabled || !scene.sleeping {
                entity.insert(SleepingDisabled);
            }
            entity.id()
        };
        let mut bodies = Vec::new();
        let spawning =
            timed(|| bodies.extend(scene.bodies.iter().zip(scene.shared(collider)).map(spawn)));
        let join = |joint: &cairn_scenes::Joint| {
            (spawn_joint(app.world_mut(), scene, joint, &bodies), joint.bodies)
        };
        let joints = scene.joints.iter().map(join).collect();
        Self { app, bodies, joints, spawning }
    }
}

impl Engine for Avian {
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
        let (world, bodies) = (self.app.world_mut(), &self.bodies);
        match edit {
            Edit::Teleport(body, pose) => {
                let place = (Position(pose.position.into()), Rotation(pose.rotation));
                world.entity_mut(bodies[body]).insert((transform(pose), place));
            }
            Edit::SetMass(body, mass) => _ = world.entity_mut(bodies[body]).insert(Mass(mass)),
            Edit::Remove(body) => {
                for (joint, _) in self.joints.extract_if(.., |joint| joint.1.contains(&body)) {
                    world.despawn(joint);
                }
                world.despawn(bodies[body]);
            }
        }
    }

    fn spawning(&self) -> Duration {
        self.spawning
    }

    fn clear(&mut self) -> Option<Duration> {
        in_bevy::clear(&mut self.app, &self.bodies)
    }
}
