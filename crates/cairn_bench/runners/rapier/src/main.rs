//! The runner for Rapier, at its default settings.

use std::time::Duration;

use bench_protocol::parry::{pose, shape, vector};
use bench_protocol::{Cast, Engine, REACH, timed};
use cairn_audit::Edit;
use cairn_scenes::{BodyKind, JointKind, Scene};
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
}

impl Rapier {
    fn new(scene: &Scene) -> Self {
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
                .ccd_enabled(body.velocity.length() > BULLET_SPEED)
                .can_sleep(scene.sleeping && !body.sleeping_disabled);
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
            let ball = GenericJointBuilder::new(JointAxesMask::LOCKED_SPHERICAL_AXES);
            let builder = match joint.kind {
                JointKind::Fixed => GenericJointBuilder::new(JointAxesMask::LOCKED_FIXED_AXES),
                JointKind::Ball => ball,
                JointKind::Hinge => GenericJointBuilder::new(JointAxesMask::LOCKED_REVOLUTE_AXES),
                JointKind::Rope => GenericJointBuilder::new(JointAxesMask::empty())
                    .coupled_axes(JointAxesMask::LIN_AXES)
                    .limits(JointAxis::LinX, [0.0, scene.joint_length(joint)]),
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
            let builder = builder
                .local_frame1(first)
                .local_frame2(second)
                .contacts_enabled(!joint.kind.joins_limbs());
            world.insert_impulse_joint(bodies[joint.bodies[0]], bodies[joint.bodies[1]], builder);
        }
        Self { world, bodies }
    }

    #[cfg(feature = "parallel")]
    fn on_threads(mut self, threads: usize) -> Self {
        self.world.configure_thread_pool(threads).expect("a thread pool");
        self
    }
}

impl Engine for Rapier {
    fn step(&mut self) -> Duration {
        timed(|| self.world.step())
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
