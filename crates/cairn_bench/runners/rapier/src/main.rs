//! The runner for Rapier, at its default settings.
//!
//! Rapier's joints have no friction, so of a joint's tone it gets only the spring.

use std::f32::consts::TAU;
use std::sync::Arc;

use bench_protocol::parry::{pose, shape, vector};
use bench_protocol::{Cast, Engine, REACH};
use cairn_audit::Edit;
use cairn_scenes::{BodyKind, Geometry, JointKind, Scene, Shake, Tone, Wave};
use rapier3d::parry::query::ShapeCastOptions;
use rapier3d::prelude::*;

/// The starting speed in m/s above which a body has CCD turned on, as a game would have it.
const BULLET_SPEED: f32 = 100.0;

fn main() {
    bench_protocol::serve(|scene, threads, _| {
        let rapier = Rapier::new(scene);
        #[cfg(feature = "parallel")]
        let rapier = rapier.on_threads(threads);
        assert!(threads == 1 || cfg!(feature = "parallel"));
        Box::new(rapier)
    });
}

struct Rapier {
    world: PhysicsWorld,
    bodies: Vec<RigidBodyHandle>,
    shakes: Vec<(RigidBodyHandle, Shake)>,
    sleeping: bool,
    steps: usize,
}

/// The pose and shape of each of a body's colliders. Each part of a compound is a collider, as in
/// Rapier's own versions of Box3D's scenes.
fn parts(geometry: &Geometry) -> Arc<[(Pose, SharedShape)]> {
    match geometry {
        Geometry::Compound(parts) => {
            parts.iter().map(|(at, part)| (pose(*at), shape(part))).collect()
        }
        _ => [(Pose::IDENTITY, shape(geometry))].into(),
    }
}

/// Adds a spring about each axis that is not locked.
fn with_spring(joint: GenericJointBuilder, Tone { rest, spring, .. }: Tone) -> GenericJointBuilder {
    let rate = TAU * spring.frequency;
    let locked = joint.0.locked_axes;
    let targets = [(JointAxis::AngX, rest), (JointAxis::AngY, 0.0), (JointAxis::AngZ, 0.0)];
    let free = targets.into_iter().filter(|&(axis, _)| !locked.contains(axis.into()));
    free.fold(joint, |joint, (axis, target)| {
        joint.motor_position(axis, target, rate * rate, 2.0 * spring.damping_ratio * rate)
    })
}

impl Rapier {
    fn new(scene: &Scene) -> Self {
        let mut world = PhysicsWorld::new();
        world.gravity = vector(scene.gravity);
        world.integration_parameters.dt = scene.rate.recip() as f32;
        let (bodies, shakes) = (Vec::new(), Vec::new());
        let mut rapier = Self { world, bodies, shakes, sleeping: scene.sleeping, steps: 0 };
        rapier.add(scene);
        rapier
    }

    fn add(&mut self, scene: &Scene) {
        let (world, first) = (&mut self.world, self.bodies.len());
        for (body, parts) in scene.bodies.iter().zip(scene.shared(parts)) {
            let builder = match body.kind {
                BodyKind::Dynamic => RigidBodyBuilder::dynamic(),
                BodyKind::Kinematic => RigidBodyBuilder::kinematic_velocity_based(),
                BodyKind::Static => RigidBodyBuilder::fixed(),
            };
            let builder = builder
                .pose(pose(body.pose))
                .linvel(vector(body.velocity))
                .angvel(vector(body.spin))
                .ccd_enabled(body.velocity.length() > BULLET_SPEED)
                .can_sleep(self.sleeping && !body.sleeping_disabled);
            let handle = world.insert_body(builder);
            let layers = body.layers();
            let [memberships, filter] =
                [layers.memberships, layers.filters].map(Group::from_bits_retain);
            for (pose, shape) in parts.iter() {
                let mut collider = ColliderBuilder::new(shape.clone())
                    .position(*pose)
                    .density(scene.density)
                    .friction(scene.friction)
                    .restitution(scene.restitution)
                    .collision_groups(InteractionGroups::new(
                        memberships,
                        filter,
                        InteractionTestMode::And,
                    ));
                if let Some(mass) = body.mass {
                    assert!(parts.len() == 1, "no benchmark gives a compound a mass");
                    collider = collider.mass(mass);
                }
                world.insert_collider(collider, Some(handle));
            }
            self.shakes.extend(body.shake.map(|shake| (handle, shake)));
            self.bodies.push(handle);
        }
        let bodies = &self.bodies[first..];
        for joint in &scene.joints {
            let ball = GenericJointBuilder::new(JointAxesMask::LOCKED_SPHERICAL_AXES);
            let builder = match joint.kind {
                JointKind::Fixed => GenericJointBuilder::new(JointAxesMask::LOCKED_FIXED_AXES),
                JointKind::Ball => ball,
                JointKind::Hinge => GenericJointBuilder::new(JointAxesMask::LOCKED_REVOLUTE_AXES),
                JointKind::Rope => GenericJointBuilder::new(JointAxesMask::empty())
                    .coupled_axes(JointAxesMask::LIN_AXES)
                    .limits(JointAxis::LinX, [0.0, scene.joint_length(joint)]),
                // Coupled axes take no motor, so the cone is a pyramid, as in Rapier's own ragdolls.
                JointKind::Socket { swing, twist } if joint.tone.is_some() => ball
                    .limits(JointAxis::AngX, [-twist, twist])
                    .limits(JointAxis::AngY, [-swing, swing])
                    .limits(JointAxis::AngZ, [-swing, swing]),
                JointKind::Socket { swing, twist } => ball
                    .limits(JointAxis::AngX, [-twist, twist])
                    .coupled_axes(JointAxesMask::ANG_Y | JointAxesMask::ANG_Z)
                    .limits(JointAxis::AngY, [0.0, swing]),
                JointKind::Knee(max) => {
                    GenericJointBuilder::new(JointAxesMask::LOCKED_REVOLUTE_AXES)
                        .limits(JointAxis::AngX, [0.0, max])
                }
                kind => unreachable!("no benchmark has {kind:?}"),
            };
            let [first, second] = joint.frames.map(pose);
            let builder = joint
                .tone
                .into_iter()
                .fold(builder, with_spring)
                .local_frame1(first)
                .local_frame2(second)
                .contacts_enabled(!joint.kind.joins_limbs());
            world.insert_impulse_joint(bodies[joint.bodies[0]], bodies[joint.bodies[1]], builder);
        }
    }

    #[cfg(feature = "parallel")]
    fn on_threads(mut self, threads: usize) -> Self {
        self.world.configure_thread_pool(threads).expect("a thread pool");
        self
    }
}

impl Engine for Rapier {
    fn step(&mut self) {
        let dt = self.world.integration_parameters.dt;
        for &(body, shake) in &self.shakes {
            let Some(body) = self.world.bodies.get_mut(body) else { continue };
            let velocity = shake.at(self.steps as f32 * dt, dt);
            body.set_linvel(vector(velocity.linear), true);
            body.set_angvel(vector(velocity.angular), true);
        }
        self.world.step();
        self.steps += 1;
    }

    fn apply(&mut self, wave: &Wave) {
        // A body's joints go with it.
        for body in self.bodies.drain(wave.removed_bodies.clone()) {
            self.world.remove_body(body);
        }
        self.add(&wave.added);
    }

    fn cast(&mut self, casts: &[Cast], hits: &mut Vec<Option<f32>>) {
        let queries = self.world.query_pipeline();
        hits.extend(casts.iter().map(|cast| {
            let (origin, direction) = (vector(cast.origin), vector(cast.direction));
            let Some(radius) = cast.radius else {
                let hit =
                    queries.cast_ray_and_get_normal(&Ray::new(origin, direction), REACH, true);
                return hit.map(|(_, hit)| hit.time_of_impact);
            };
            let options = ShapeCastOptions::with_max_time_of_impact(REACH);
            let hit = queries.cast_shape(
                &Pose::from_translation(origin),
                direction,
                &Ball::new(radius),
                options,
            );
            hit.map(|(_, hit)| hit.time_of_impact)
        }));
    }

    fn pose(&self, body: usize) -> cairn_scenes::Pose {
        let pose = self.world.bodies[self.bodies[body]].position();
        let rotation = cairn_scenes::glam::Quat::from_array(pose.rotation.to_array());
        cairn_scenes::Pose::new(pose.translation.to_array(), rotation)
    }

    fn edit(&mut self, edit: Edit) {
        let (world, bodies) = (&mut self.world, &self.bodies);
        match edit {
            Edit::Teleport(body, to) => world.bodies[bodies[body]].set_position(pose(to), true),
            Edit::SetMass(body, mass) => {
                let collider = world.bodies[bodies[body]].colliders()[0];
                world.colliders[collider].set_mass(mass);
            }
            Edit::Remove(body) => _ = world.remove_body(bodies[body]),
        }
    }
}
