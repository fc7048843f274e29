//! The runner for Avian, at its default settings.
//!
//! Avian's joints have no friction and its ball joints no motor, so of a joint's tone it gets only
//! the spring of a knee.

#[path = "../../in_bevy.rs"]
mod in_bevy;

use std::time::Duration;

use avian3d::prelude::*;
use bench_protocol::{Cast, Engine, REACH, WITHOUT_PHYSICS, timed};
use bevy::prelude::*;
use cairn_audit::Edit;
use cairn_scenes::{BodyKind, Geometry, JointKind, Pose, Scene, Shake, Tone, Wave};
use in_bevy::transform;

fn main() {
    bench_protocol::serve(|scene, threads, variant| match variant {
        WITHOUT_PHYSICS => Box::new(in_bevy::WithoutPhysics::new(scene, threads)),
        _ => Box::new(Avian::new(scene, threads)),
    });
}

struct Avian {
    app: App,
    bodies: Vec<Entity>,
    /// Each joint, with its bodies.
    joints: Vec<(Entity, [Entity; 2])>,
    shakes: Vec<(Entity, Shake)>,
    sleeping: bool,
    /// The time that spawning the scene took.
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
        Geometry::Compound(ref parts) => Collider::compound(
            parts
                .iter()
                .map(|(at, part)| (Vec3::from(at.position), at.rotation, collider(part)))
                .collect(),
        ),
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
        JointKind::Socket { swing, twist } => {
            // Avian centres the swing cone on an axis at right angles to its twist axis.
            let turn = Quat::from_rotation_arc(Vec3::Y.any_orthonormal_vector(), Vec3::X);
            let socket = SphericalJoint::new(a, b)
                .with_local_frame1(first * Isometry3d::from(turn))
                .with_local_frame2(second * Isometry3d::from(turn))
                .with_swing_limits(-swing, swing)
                .with_twist_limits(-twist, twist);
            world.spawn((socket, JointCollisionDisabled))
        }
        JointKind::Knee(max) => {
            let mut knee = RevoluteJoint::new(a, b)
                .with_hinge_axis(Vec3::X)
                .with_local_frame1(first)
                .with_local_frame2(second)
                .with_angle_limits(0.0, max);
            if let Some(Tone { rest, spring, .. }) = joint.tone {
                let (frequency, damping_ratio) = (spring.frequency, spring.damping_ratio);
                let motor =
                    AngularMotor::new(MotorModel::SpringDamper { frequency, damping_ratio });
                knee = knee.with_motor(motor.with_target_position(rest));
            }
            world.spawn((knee, JointCollisionDisabled))
        }
        kind => unreachable!("none of Avian's benchmarks has {kind:?}"),
    }
    .id()
}

impl Avian {
    fn new(scene: &Scene, threads: usize) -> Self {
        let app = in_bevy::app(scene, threads, |app| {
            app.add_plugins(PhysicsPlugins::default()).insert_resource(Gravity(scene.gravity));
        });
        let (bodies, joints, shakes, spawning) = default();
        let mut avian = Self { app, bodies, joints, shakes, sleeping: scene.sleeping, spawning };
        avian.spawning = timed(|| avian.add(scene));
        avian
    }

    fn add(&mut self, scene: &Scene) {
        let (world, first) = (self.app.world_mut(), self.bodies.len());
        for (body, collider) in scene.bodies.iter().zip(scene.shared(collider)) {
            let kind = match body.kind {
                BodyKind::Dynamic => RigidBody::Dynamic,
                BodyKind::Kinematic => RigidBody::Kinematic,
                BodyKind::Static => RigidBody::Static,
            };
            let layers = body.layers();
            let mut entity = world.spawn((
                kind,
                collider,
                transform(body.pose),
                LinearVelocity(body.velocity),
                AngularVelocity(body.spin),
                Friction::new(scene.friction),
                Restitution::new(scene.restitution),
                ColliderDensity(scene.density),
                CollisionLayers::from_bits(layers.memberships, layers.filters),
            ));
            if let Some(mass) = body.mass {
                entity.insert(Mass(mass));
            }
            if body.sleeping_disabled || !self.sleeping {
                entity.insert(SleepingDisabled);
            }
            self.shakes.extend(body.shake.map(|shake| (entity.id(), shake)));
            self.bodies.push(entity.id());
        }
        let bodies = &self.bodies[first..];
        self.joints.extend(scene.joints.iter().map(|joint| {
            (spawn_joint(world, scene, joint, bodies), joint.bodies.map(|body| bodies[body]))
        }));
    }
}

impl Engine for Avian {
    fn step(&mut self) {
        let world = self.app.world_mut();
        for &(body, shake) in &self.shakes {
            let time = world.resource::<Time<Fixed>>();
            let velocity = shake.at(time.elapsed_secs(), time.timestep().as_secs_f32());
            if let Ok(mut body) = world.get_entity_mut(body) {
                body.insert((LinearVelocity(velocity.linear), AngularVelocity(velocity.angular)));
            }
        }
        self.app.update();
    }

    fn apply(&mut self, wave: &Wave) {
        let joints = self.joints.drain(wave.removed_joints.clone());
        in_bevy::despawn(&mut self.app, joints.map(|joint| joint.0));
        in_bevy::despawn(&mut self.app, self.bodies.drain(wave.removed_bodies.clone()));
        self.add(&wave.added);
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
                for (joint, _) in
                    self.joints.extract_if(.., |joint| joint.1.contains(&bodies[body]))
                {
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
