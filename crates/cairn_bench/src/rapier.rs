//! Scenes in Rapier, at its default settings.

use cairn_physics::glam;
use cairn_scenes::{BodyKind, Form, JointKind, Scene};
use rapier3d::prelude::*;

use crate::engines::Engine;

pub struct Rapier {
    world: PhysicsWorld,
    bodies: Vec<RigidBodyHandle>,
}

fn vector(v: impl Into<glam::Vec3>) -> Vector {
    Vector::from_array(v.into().to_array())
}

pub fn pose(pose: cairn_scenes::Pose) -> Pose {
    Pose::from_parts(vector(pose.position), Rotation::from_array(pose.rotation.to_array()))
}

pub fn shape(form: &Form) -> SharedShape {
    match form {
        Form::Ball(radius) => SharedShape::ball(*radius),
        Form::Box(lengths) => {
            SharedShape::cuboid(lengths.x / 2.0, lengths.y / 2.0, lengths.z / 2.0)
        }
        Form::Capsule(radius, length) => SharedShape::capsule_y(length / 2.0, *radius),
        Form::Cylinder(radius, height) => SharedShape::cylinder(height / 2.0, *radius),
        Form::Cone(radius, height) => SharedShape::cone(height / 2.0, *radius),
        Form::Hull(points) => {
            let points: Vec<_> = points.iter().map(|&point| vector(point)).collect();
            SharedShape::convex_hull(&points).expect("a scene's hull has volume")
        }
        Form::Compound(parts) => {
            SharedShape::compound(parts.iter().map(|(at, form)| (pose(*at), shape(form))).collect())
        }
    }
}

impl Rapier {
    pub fn new(scene: &Scene) -> Self {
        let mut world = PhysicsWorld::new();
        world.gravity = vector(scene.gravity);
        world.integration_parameters.dt = scene.rate.recip() as f32;
        let mut bodies = Vec::new();
        for (body, shape) in scene.bodies.iter().zip(scene.shared(shape)) {
            let builder = match body.kind {
                BodyKind::Dynamic => RigidBodyBuilder::dynamic(),
                BodyKind::Kinematic => RigidBodyBuilder::kinematic_velocity_based(),
                BodyKind::Static => RigidBodyBuilder::fixed(),
            };
            let builder = builder
                .pose(pose(body.pose))
                .linvel(vector(body.velocity))
                .can_sleep(scene.sleeping);
            let mut collider =
                ColliderBuilder::new(shape).friction(scene.friction).restitution(scene.restitution);
            if let Some(mass) = body.mass {
                collider = collider.mass(mass);
            }
            if !body.collides {
                collider = collider.collision_groups(InteractionGroups::none());
            }
            bodies.push(world.insert(builder, collider).0);
        }
        for joint in &scene.joints {
            assert_eq!(joint.kind, JointKind::Ball, "the benchmarks have only ball joints");
            let [first, second] = joint.frames.map(|frame| vector(frame.position));
            let ball = SphericalJointBuilder::new().local_anchor1(first).local_anchor2(second);
            world.insert_impulse_joint(bodies[joint.bodies[0]], bodies[joint.bodies[1]], ball);
        }
        Self { world, bodies }
    }
}

impl Engine for Rapier {
    fn step(&mut self) {
        self.world.step();
    }

    fn poses(&self) -> Vec<cairn_scenes::Pose> {
        let convert = |pose: &Pose| {
            cairn_scenes::Pose::new(
                pose.translation.to_array(),
                glam::Quat::from_array(pose.rotation.to_array()),
            )
        };
        self.bodies.iter().map(|&handle| convert(self.world.bodies[handle].position())).collect()
    }
}
