//! Builds apps without a window, and spawns the built-in scenes in them through the plugin's
//! components.

use bevy::app::{TaskPoolOptions, TaskPoolPlugin, TaskPoolThreadAssignmentPolicy};
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use cairn_audit::Edit;
use cairn_scenes::{BodyKind, Freedom, Geometry, JointKind, Pose, Pull, Scene, Shake, Tone, Wave};

/// The locks that keep a body in the XY plane.
const PLANAR: LockedAxes =
    LockedAxes::new().lock_translation_z().lock_rotation_x().lock_rotation_y();

/// An app with no window and a deterministic budget, in which each `update` takes one step.
///
/// Bevy's thread pools belong to the process, so only the first app's `threads` counts.
pub fn headless_app(rate: f64, threads: usize) -> App {
    headless_app_with(rate, threads, ())
}

/// A [`headless_app`] with further plugins.
pub fn headless_app_with<M>(rate: f64, threads: usize, plugins: impl bevy::app::Plugins<M>) -> App {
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
    ))
    .add_plugins((PhysicsPlugins::default(), drive_scenes, plugins))
    .insert_resource(PhysicsBudget::deterministic())
    .insert_resource(Time::<Fixed>::from_hz(rate))
    .insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    app.finish();
    app.cleanup();
    // The first update advances no time.
    app.update();
    app
}

/// A plugin that applies the [`Pull`] and the [`Shake`] of a scene's bodies in every step.
pub fn drive_scenes(app: &mut App) {
    app.add_systems(FixedUpdate, (pull, shake));
}

/// The entities of a scene, in its order.
pub struct Spawned {
    /// One for each body.
    pub bodies: Vec<Entity>,
    /// One for each joint.
    pub joints: Vec<Entity>,
}

impl Spawned {
    /// Despawns what a wave removes, and spawns what it adds.
    pub fn apply(&mut self, world: &mut World, wave: &Wave) {
        let joints = self.joints.drain(wave.removed_joints.clone());
        for entity in joints.chain(self.bodies.drain(wave.removed_bodies.clone())) {
            world.despawn(entity);
        }
        let added = spawn_entities(world, &wave.added);
        self.bodies.extend(added.bodies);
        self.joints.extend(added.joints);
    }
}

/// The papers' scheme that the last scene asked for, if any.
#[derive(Resource, Default)]
struct SceneScheme(Option<Paper>);

/// A force that [`pull`] applies to a body.
#[derive(Component)]
struct Pulled(Pull);

fn pull(mut bodies: Query<(Forces, &Pulled)>) {
    for (mut body, Pulled(pull)) in &mut bodies {
        body.apply_force(pull.at(body.position().0));
    }
}

/// A velocity that [`shake`] gives a body, and the number of steps that it has done so.
#[derive(Component)]
struct Shaken(Shake, u32);

fn shake(
    mut bodies: Query<(&mut LinearVelocity, &mut AngularVelocity, &mut Shaken)>,
    time: Res<Time<Fixed>>,
) {
    let dt = time.timestep().as_secs_f32();
    for (mut linear, mut angular, mut shaken) in &mut bodies {
        let velocity = shaken.0.at(shaken.1 as f32 * dt, dt);
        (linear.0, angular.0, shaken.1) = (velocity.linear, velocity.angular, shaken.1 + 1);
    }
}

/// Spawns a scene, and sets the origin, gravity, sleeping and the timestep as the scene says. The solver's
/// scheme is set only if it differs from that of the scene before, so that a reset keeps what the
/// viewer chose. The caller [applies](Spawned::apply) the scene's waves.
pub fn spawn_scene(world: &mut World, scene: &Scene) -> Spawned {
    let before = &mut world.get_resource_or_init::<SceneScheme>().into_inner().0;
    if std::mem::replace(before, scene.paper) != scene.paper {
        world.resource_mut::<SolverConfig>().paper = scene.paper;
    }
    MoveOrigin(scene.origin).apply(world);
    world.insert_resource(Gravity(scene.gravity));
    world.insert_resource(if scene.sleeping { default() } else { TimeToSleep(f32::INFINITY) });
    world.resource_mut::<Time<Fixed>>().set_timestep_hz(scene.rate);
    spawn_entities(world, scene)
}

fn spawn_entities(world: &mut World, scene: &Scene) -> Spawned {
    let spawn_body = |(body, collider): (&cairn_scenes::Body, Collider)| {
        let layers = body.layers();
        let mut entity = world.spawn((
            match body.kind {
                BodyKind::Dynamic => RigidBody::Dynamic,
                BodyKind::Kinematic => RigidBody::Kinematic,
                BodyKind::Static => RigidBody::Static,
            },
            collider,
            transform(body.pose),
            LinearVelocity(body.velocity),
            AngularVelocity(body.spin),
            Friction::new(scene.friction),
            Restitution::new(scene.restitution),
            ColliderDensity(scene.density),
            CollisionLayers::new(LayerMask(layers.memberships), LayerMask(layers.filters)),
        ));
        if body.sleeping_disabled {
            entity.insert(SleepingDisabled);
        }
        if let Some(pull) = body.pull {
            entity.insert(Pulled(pull));
        }
        if let Some(shake) = body.shake {
            entity.insert(Shaken(shake, 0));
        }
        if body.sensor {
            entity.insert((Sensor, CollisionEventsEnabled));
        }
        if let Some(mass) = body.mass {
            entity.insert(Mass(mass));
        }
        if let Some(moment) = body.inertia {
            entity.insert(AngularInertia::new(Vec3::splat(moment)));
        }
        match body.freedom {
            Freedom::All => &mut entity,
            Freedom::Planar => entity.insert(PLANAR),
            Freedom::Translation => entity.insert(LockedAxes::ROTATION_LOCKED),
        }
        .id()
    };
    let bodies: Vec<_> = scene.bodies.iter().zip(scene.shared(collider)).map(spawn_body).collect();
    let spawn_joint = |spec: &cairn_scenes::Joint| {
        let joint = joint(scene, spec, &bodies);
        match spec.kind.joins_limbs() {
            true => world.spawn((joint, JointCollisionDisabled)).id(),
            false => world.spawn(joint).id(),
        }
    };
    let joints = scene.joints.iter().map(spawn_joint).collect();
    Spawned { bodies, joints }
}

/// Changes one of a scene's `bodies`, as a game would.
pub fn edit_body(world: &mut World, bodies: &[Entity], edit: Edit) {
    match edit {
        Edit::Teleport(body, pose) => _ = world.entity_mut(bodies[body]).insert(transform(pose)),
        Edit::SetMass(body, mass) => _ = world.entity_mut(bodies[body]).insert(Mass(mass)),
        Edit::Remove(body) => _ = world.despawn(bodies[body]),
    }
}

fn transform(pose: Pose) -> Transform {
    Transform::from_translation(pose.position.into()).with_rotation(pose.rotation)
}

/// The collider for a geometry.
pub fn collider(geometry: &Geometry) -> Collider {
    match *geometry {
        Geometry::Ball(radius) => Collider::sphere(radius),
        Geometry::Box(lengths) => Collider::cuboid(lengths.x, lengths.y, lengths.z),
        Geometry::Capsule(radius, length) => Collider::capsule(radius, length),
        Geometry::Cylinder(radius, height) => Collider::cylinder(radius, height),
        Geometry::Cone(radius, height) => Collider::cone(radius, height),
        Geometry::Hull(ref points) => {
            Collider::convex_hull(points.clone()).expect("a scene's hull has volume")
        }
        Geometry::Mesh(ref mesh) => {
            Collider::trimesh(mesh.vertices.clone(), mesh.triangles.clone())
        }
        Geometry::Compound(ref parts) => Collider::compound(
            parts
                .iter()
                .map(|(pose, geometry)| {
                    (Vec3::from(pose.position), pose.rotation, collider(geometry))
                })
                .collect(),
        ),
    }
}

/// The plugin's joint for one of a scene's joints.
fn joint(scene: &Scene, spec: &cairn_scenes::Joint, bodies: &[Entity]) -> Joint {
    let [a, b] = spec.bodies.map(|body| bodies[body]);
    let joint = match spec.kind {
        JointKind::Fixed => Joint::fixed(a, b),
        JointKind::Ball => Joint::spherical(a, b),
        JointKind::Hinge => Joint::revolute(a, b),
        JointKind::Socket { swing, twist } => {
            Joint::spherical(a, b).with_swing_limits(0.0, swing).with_twist_limits(-twist, twist)
        }
        JointKind::Knee(max) => Joint::revolute(a, b).with_angle_limits(0.0, max),
        JointKind::Motor(speed) => Joint::revolute(a, b)
            .with_motor(AngularMotor::new(MotorModel::Velocity).with_target_velocity(speed)),
        JointKind::Brake(torque) => Joint::revolute(a, b).with_friction(torque),
        JointKind::Slider => Joint::prismatic(a, b),
        JointKind::Rod => {
            let length = scene.joint_length(spec);
            Joint::distance(a, b).with_limits(length, length)
        }
        JointKind::Rope => Joint::distance(a, b).with_limits(0.0, scene.joint_length(spec)),
        JointKind::Gear(ratio) => Joint::gear(a, b, ratio),
        JointKind::Rack(radius) => Joint::rack_and_pinion(a, b, radius),
    };
    let [first, second] = spec.frames.map(|frame| Isometry3d::new(frame.position, frame.rotation));
    let joint = spec.break_force.into_iter().fold(joint, Joint::with_break_force);
    let joint = spec.tone.into_iter().fold(joint, |joint, Tone { rest, spring, friction }| {
        joint.with_spring(rest, spring.frequency, spring.damping_ratio).with_friction(friction)
    });
    joint.with_axes(Vec3::X, Vec3::X).with_local_frame1(first).with_local_frame2(second)
}
