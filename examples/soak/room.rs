//! A closed room whose bodies are changed at random. Physics must report no error, and every body
//! must stay finite and inside.

use bevy::ecs::message::Messages;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::headless_app;
use fastrand::Rng;

/// The distance from the middle of the room to each wall, in metres.
const REACH: f32 = 4.0;
/// The thickness of the walls, in metres.
const WALL: f32 = 1.0;

const MAX_BODIES: usize = 24;
const MAX_JOINTS: usize = 8;

/// The most linear and angular velocity that a random impulse adds along each axis, in m/s and
/// rad/s.
const BLOW: (f32, f32) = (200.0, 100.0);

/// The app, and the bodies and joints that are in the room.
pub struct Room {
    app: App,
    rng: Rng,
    bodies: Vec<Entity>,
    joints: Vec<Entity>,
}

impl Room {
    pub fn new(seed: u64) -> Self {
        let mut app = headless_app(60.0, 1);
        for outward in Vec3::AXES.into_iter().flat_map(|axis| [axis, -axis]) {
            let [x, y, z] =
                (2.0 * (REACH + WALL) - outward.abs() * (2.0 * REACH + WALL)).to_array();
            let place = Transform::from_translation(outward * (REACH + 0.5 * WALL));
            app.world_mut().spawn((Collider::cuboid(x, y, z), place));
        }
        let mut rng = Rng::with_seed(seed);
        let heights = (0..6).map(|_| (0..6).map(|_| rng.f32()).collect()).collect();
        let bumps = Collider::heightfield(heights, Vec3::new(2.0 * REACH, 0.5, 2.0 * REACH));
        app.world_mut().spawn((bumps, Transform::from_xyz(0.0, -REACH, 0.0)));
        Self { app, rng, bodies: Vec::new(), joints: Vec::new() }
    }

    /// Perhaps makes a random change, then takes a step, and returns what is wrong, if anything.
    pub fn step(&mut self) -> Result<(), String> {
        // Quiet spells let things settle and sleep.
        let is_quiet = self.app.world().resource::<SolverStats>().step % 1000 >= 700;
        if !is_quiet && self.rng.f32() < 0.3 {
            self.edit_at_random();
        }
        self.app.update();

        let world = self.app.world_mut();
        if let Some(error) = world.resource_mut::<Messages<PhysicsError>>().drain().next() {
            return Err(error.to_string());
        }
        for body in self.bodies.iter().map(|&body| world.entity(body)) {
            let (transform, linear, angular, center) = body.components::<(
                &Transform,
                &LinearVelocity,
                &AngularVelocity,
                &ComputedCenterOfMass,
            )>();
            let center = transform.translation + transform.rotation * center.0;
            if !(center.is_finite() && linear.is_finite() && angular.is_finite()) {
                return Err(format!("{} is no longer finite", body.id()));
            }
            if center.abs().max_element() > REACH + WALL {
                let shape = body.get::<Name>().map_or("", Name::as_str);
                return Err(format!(
                    "{shape} {} has escaped to {center} at {}",
                    body.id(),
                    linear.0
                ));
            }
        }
        Ok(())
    }

    /// Makes one random change: a spawn, a despawn, a joint, an impulse or an edit.
    fn edit_at_random(&mut self) {
        if self.bodies.len() < 2 {
            return self.spawn();
        }
        let index = self.rng.usize(..self.bodies.len());
        match self.rng.usize(..10) {
            0..=2 if self.bodies.len() < MAX_BODIES => self.spawn(),
            0 | 1 => self.despawn(index),
            2 | 3 => self.join(index),
            4..=6 => self.strike(self.bodies[index]),
            _ => self.edit(self.bodies[index]),
        }
    }

    fn spawn(&mut self) {
        let (rng, world) = (&mut self.rng, self.app.world_mut());
        let surface = (Friction::new(rng.f32()), Restitution::new(rng.f32().powi(3)));
        let reports = (CollisionEventsEnabled, ImpactThreshold::default());
        self.bodies
            .push(world.spawn((RigidBody::Dynamic, shape(rng), place(rng), surface, reports)).id());
    }

    /// Despawns a body with its joints, which would otherwise be reported as errors.
    fn despawn(&mut self, index: usize) {
        let (body, world) = (self.bodies.swap_remove(index), self.app.world_mut());
        self.joints.retain(|&entity| {
            let holds = |joint: &Joint| [joint.body1, joint.body2].contains(&body);
            let ties = |custom: &CustomConstraints| {
                custom.constraints[0].participants.contains(&body.into())
            };
            let is_loose =
                world.get(entity).is_some_and(holds) || world.get(entity).is_some_and(ties);
            !(is_loose && world.despawn(entity))
        });
        world.despawn(body);
    }

    /// Joins a body to another by a random joint or by custom rows, and removes an old joint if there are too many.
    fn join(&mut self, index: usize) {
        let (rng, world, count) = (&mut self.rng, self.app.world_mut(), self.bodies.len());
        if self.joints.len() == MAX_JOINTS {
            world.despawn(self.joints.swap_remove(rng.usize(..MAX_JOINTS)));
        }
        let (a, b) = (self.bodies[index], self.bodies[(index + rng.usize(1..count)) % count]);
        if rng.usize(..4) == 0 {
            let tie = Constraint::new([a, b], rows(rng))
                .with_anchors([vector(rng), vector(rng)].map(|it| it * 0.5));
            return self.joints.push(world.spawn(CustomConstraints::from(tie)).id());
        }
        let motor =
            AngularMotor::new(MotorModel::Velocity).with_target_velocity(5.0).with_max_torque(20.0);
        let joint = match rng.usize(..10) {
            0 => Joint::fixed(a, b),
            1 => Joint::revolute(a, b).with_angle_limits(-1.0, 1.0),
            2 => Joint::revolute(a, b).with_motor(motor),
            3 => Joint::prismatic(a, b).with_limits(-1.0, 1.0),
            4 => Joint::spherical(a, b).with_swing_limits(0.0, 1.0).with_twist_limits(-0.5, 0.5),
            5 => Joint::distance(a, b).with_limits(1.0, 3.0).with_spring(2.0, 2.0, 0.5),
            6 => Joint::generic(a, b).with_motion(JointAxis::LinearY, JointMotion::Free),
            7 => Joint::gear(a, b, 2.0),
            8 => Joint::rack_and_pinion(a, b, 0.5),
            _ => Joint::pulley(a, b, [Vec3::new(-1.0, 3.0, 0.0), Vec3::new(1.0, 3.0, 0.0)], 1.0),
        };
        let joint =
            joint.with_local_anchor1(vector(rng) * 0.5).with_local_anchor2(vector(rng) * 0.5);
        let mut entity =
            world.spawn(if rng.bool() { joint.with_break_force(500.0) } else { joint });
        if rng.bool() {
            entity.insert(JointCollisionDisabled);
        }
        self.joints.push(entity.id());
    }

    /// Applies a random impulse to a body.
    fn strike(&mut self, body: Entity) {
        let (rng, world) = (&mut self.rng, self.app.world_mut());
        let (mass, inertia) =
            world.entity(body).components::<(&ComputedMass, &ComputedAngularInertia)>();
        let (linear, angular) =
            (vector(rng) * BLOW.0 * mass.value(), inertia.tensor() * vector(rng) * BLOW.1);
        if let Ok(mut forces) = world.query::<Forces>().get_mut(world, body) {
            forces.apply_linear_impulse(linear * rng.f32());
            forces.apply_local_angular_impulse(angular * rng.f32());
        }
    }

    /// Changes a random component of a body.
    fn edit(&mut self, body: Entity) {
        let (rng, mut body) = (&mut self.rng, self.app.world_mut().entity_mut(body));
        match rng.usize(..12) {
            0 => _ = body.insert(shape(rng)),
            1 => _ = body.insert(place(rng).with_scale(Vec3::ONE + vector(rng) * 0.3)),
            2 => _ = body.insert(ColliderDensity(10f32.powf(3.0 * rng.f32()))),
            // A kinematic body is put at rest, since nothing would stop it.
            3 => {
                _ = body.insert((RigidBody::Kinematic, LinearVelocity::ZERO, AngularVelocity::ZERO))
            }
            4 => _ = body.insert(RigidBody::Static),
            5 => _ = body.insert(GravityScale(3.0 * rng.f32() - 1.0)),
            6 => _ = body.insert((RollingResistance(0.02), SurfaceVelocity(vector(rng)))),
            7 => _ = body.insert(LockedAxes::ROTATION_LOCKED),
            _ => _ = body.insert(RigidBody::Dynamic).remove::<LockedAxes>(),
        }
    }
}

/// Three rows on two bodies, along the world's axes, that start with no error.
fn rows(rng: &mut Rng) -> [ConstraintRow; 3] {
    let rows = Vec3::AXES.map(|axis| {
        ConstraintRow::position([axis, -axis].map(|it| Jacobian::along(it, Vec3::ZERO)), 0.0)
    });
    match rng.usize(..5) {
        0 => rows,
        1 => rows.map(|row| row.with_set(RowSet::HalfLine)),
        2 => rows.map(|row| row.within(-50.0, 50.0)),
        3 => rows.map(|row| row.with_compliance(0.01).with_damping(1.0)),
        _ => {
            let [normal, first, second] = rows;
            let slip = |row: ConstraintRow| {
                ConstraintRow::speed(row.jacobian, 0.0).with_set(RowSet::Tangent)
            };
            [normal.with_set(RowSet::Cone { friction: 0.5 }), slip(first), slip(second)]
        }
    }
}

/// A random vector with components from −1 to 1.
fn vector(rng: &mut Rng) -> Vec3 {
    Vec3::new(rng.f32(), rng.f32(), rng.f32()) * 2.0 - 1.0
}

/// A random pose inside the room.
fn place(rng: &mut Rng) -> Transform {
    Transform::from_translation(vector(rng) * (REACH - 1.5))
        .with_rotation(Quat::from_scaled_axis(vector(rng) * 3.0))
}

/// A random collider, with the name of its kind.
fn shape(rng: &mut Rng) -> (Name, Collider) {
    let [a, b, c] = (vector(rng) * 0.4 + 0.5).to_array();
    let corners = vec![Vec3::ZERO, Vec3::X * a, Vec3::Y * b, Vec3::Z * c];
    let bar = |x| (Vec3::X * x, Quat::IDENTITY, Collider::capsule(0.15, b));
    let (name, collider) = match rng.usize(..10) {
        0 => ("sphere", Collider::sphere(0.5 * a)),
        1 => ("cuboid", Collider::cuboid(a, b, c)),
        2 => ("capsule", Collider::capsule(0.4 * a, b)),
        3 => ("cylinder", Collider::cylinder(0.5 * a, b)),
        4 => ("cone", Collider::cone(0.5 * a, b)),
        5 => ("hull", Collider::convex_hull(corners).expect("it has volume")),
        6 => ("round cuboid", Collider::round_cuboid(a, b, c, 0.05)),
        7 => ("compound", Collider::compound(vec![bar(-0.3), bar(0.3)])),
        8 => ("voxels", Collider::voxels(Vec3::splat(0.3), &[IVec3::ZERO, IVec3::X, IVec3::Y])),
        _ => ("mesh", Collider::trimesh(corners, vec![[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]])),
    };
    (Name::new(name), collider)
}
