//! A test rig: a world to build a mechanism in, and what is measured in it.

#![allow(dead_code, reason = "no suite uses all of it")]

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{
    BodyDesc, BodyId, BodyKind, BodyRef, ColliderDesc, JointDesc, JointId, Material, Pose, Role,
    Settings, Shape, Velocity, World,
};
use cairn_scenes::Geometry;

use crate::figures::greatest;

pub const G: f32 = 9.81;

/// A body with one collider, before it is added.
#[derive(Clone)]
pub struct Part {
    pub desc: BodyDesc,
    pub collider: ColliderDesc,
    pose: Pose,
    velocity: Velocity,
}

impl Part {
    pub fn new(shape: Shape, mass: f32) -> Self {
        let mut desc = BodyDesc::default();
        desc.mass = Some(mass);
        let (collider, pose) = (ColliderDesc::new(shape), Pose::IDENTITY);
        Self { desc, collider, pose, velocity: Velocity::ZERO }
    }

    pub fn of(geometry: &Geometry, mass: f32) -> Self {
        Self::new(geometry.shape().unwrap(), mass)
    }

    pub fn fixed(geometry: &Geometry) -> Self {
        Self::of(geometry, 1.0).of_kind(BodyKind::Static)
    }

    pub fn ball(radius: f32, mass: f32) -> Self {
        Self::new(Shape::sphere(radius).unwrap(), mass)
    }

    pub fn cuboid(x: f32, y: f32, z: f32, mass: f32) -> Self {
        Self::new(Shape::cuboid(Vec3::new(x, y, z)).unwrap(), mass)
    }

    pub fn cube(side: f32, mass: f32) -> Self {
        Self::cuboid(side, side, side, mass)
    }

    pub fn disc(radius: f32, thickness: f32, mass: f32) -> Self {
        Self::new(Shape::cylinder(radius, thickness).unwrap(), mass)
    }

    pub fn capsule(radius: f32, length: f32, mass: f32) -> Self {
        Self::new(Shape::capsule(radius, length).unwrap(), mass)
    }

    /// A static slab whose top is at y = 0.
    pub fn floor() -> Self {
        Self::cuboid(2000.0, 2.0, 2000.0, 1.0).at(Vec3::NEG_Y).of_kind(BodyKind::Static)
    }

    pub fn of_kind(mut self, kind: BodyKind) -> Self {
        self.desc.kind = kind;
        self
    }

    pub fn at(mut self, position: Vec3) -> Self {
        self.pose.position = position.into();
        self
    }

    pub fn turned(mut self, rotation: Quat) -> Self {
        self.pose.rotation = rotation;
        self
    }

    pub fn moving(mut self, linear: Vec3) -> Self {
        self.velocity.linear = linear;
        self
    }

    pub fn spinning(mut self, angular: Vec3) -> Self {
        self.velocity.angular = angular;
        self
    }

    pub fn made_of(mut self, material: Material) -> Self {
        self.collider.material = material;
        self
    }

    /// Makes the collider a sensor, with events.
    pub fn sensing(mut self) -> Self {
        (self.collider.role, self.collider.events) = (Role::Sensor, true);
        self
    }
}

/// A world that is stepped at a fixed rate.
pub struct Rig {
    pub world: World,
    /// A static body at the origin with no shape, to join things to.
    pub ground: BodyId,
    pub dt: f32,
    dynamic: Vec<BodyId>,
}

impl Rig {
    pub fn new(gravity: f32, rate: f32) -> Self {
        let (mut world, mut settings) = (World::new(), Settings::default());
        settings.gravity = Vec3::NEG_Y * gravity;
        world.set_settings(settings).unwrap();
        let ground = world
            .add_body(BodyDesc::new(BodyKind::Static), Pose::IDENTITY, Velocity::ZERO)
            .unwrap();
        Self { world, ground, dt: rate.recip(), dynamic: Vec::new() }
    }

    pub fn on_earth() -> Self {
        Self::new(G, 60.0)
    }

    pub fn weightless() -> Self {
        Self::new(0.0, 60.0)
    }

    pub fn add(&mut self, Part { desc, collider, pose, velocity }: Part) -> BodyId {
        let is_dynamic = desc.kind == BodyKind::Dynamic;
        let body = self.world.add_body(desc, pose, velocity).unwrap();
        self.world.add_collider(body, collider).unwrap();
        self.dynamic.extend(is_dynamic.then_some(body));
        body
    }

    /// The frames in two bodies of a point and an axis of the world.
    pub fn frames(&self, bodies: [BodyId; 2], anchor: Vec3, axis: Vec3) -> [Pose; 2] {
        let frame = Pose::new(anchor, Quat::from_rotation_arc(Vec3::X, axis));
        bodies.map(|body| self.body(body).pose().inverse() * frame)
    }

    /// Joins two bodies in their present poses, and switches off the contacts between them.
    pub fn join(
        &mut self,
        bodies: [BodyId; 2],
        anchor: Vec3,
        axis: Vec3,
        joint: impl FnOnce([Pose; 2]) -> JointDesc,
    ) -> JointId {
        self.link(bodies, joint(self.frames(bodies, anchor, axis)))
    }

    /// Adds a joint that already has its frames, and switches off the contacts between its bodies.
    pub fn link(&mut self, bodies: [BodyId; 2], mut joint: JointDesc) -> JointId {
        joint.collision_disabled = true;
        self.world.add_joint(bodies, joint).unwrap()
    }

    /// Gives a body this velocity, and no spin.
    pub fn throw(&mut self, body: BodyId, linear: Vec3) {
        self.world.set_velocity(body, Velocity { linear, angular: Vec3::ZERO }).unwrap();
    }

    /// Takes a step, and asserts that CCD clamped no body to its time of impact.
    pub fn step(&mut self) {
        self.world.step(self.dt).unwrap();
        assert_eq!(self.world.stats().clamped_bodies, 0, "the last resort has acted");
    }

    pub fn run(&mut self, seconds: f32) {
        self.peak(seconds, |_| 0.0);
    }

    /// Runs, and returns the greatest value that `figure` took after a step. `figure` may edit the
    /// world.
    pub fn peak(&mut self, seconds: f32, mut figure: impl FnMut(&mut Self) -> f32) -> f32 {
        greatest((0..(seconds / self.dt).round() as usize).map(|_| {
            self.step();
            figure(self)
        }))
    }

    pub fn body(&self, body: BodyId) -> BodyRef<'_> {
        self.world.body(body).unwrap()
    }

    pub fn position(&self, body: BodyId) -> Vec3 {
        self.body(body).pose().position.into()
    }

    /// Where a point of a body's frame is.
    pub fn point(&self, body: BodyId, local: Vec3) -> Vec3 {
        self.body(body).pose().transform_point(local.into()).into()
    }

    /// Where a body is in the frame of another.
    pub fn position_in(&self, frame: BodyId, body: BodyId) -> Vec3 {
        self.body(frame).pose().inverse_transform_point(self.body(body).pose().position).into()
    }

    /// Where an axis of a body's frame points.
    pub fn axis(&self, body: BodyId, local: Vec3) -> Vec3 {
        self.body(body).pose().rotation * local
    }

    pub fn velocity(&self, body: BodyId) -> Vec3 {
        self.body(body).velocity().linear
    }

    pub fn spin(&self, body: BodyId) -> Vec3 {
        self.body(body).velocity().angular
    }

    /// A body's angular momentum about its own centre of mass.
    pub fn own_angular_momentum(&self, body: BodyId) -> Vec3 {
        let (rotation, properties) =
            (self.body(body).pose().rotation, self.body(body).mass_properties());
        rotation * (properties.inertia * (rotation.conjugate() * self.spin(body)))
    }

    /// The angular momentum of all dynamic bodies, about the origin.
    pub fn angular_momentum(&self) -> Vec3 {
        let of = |&body: &BodyId| {
            let momentum = self.body(body).mass_properties().mass * self.velocity(body);
            self.own_angular_momentum(body) + self.position(body).cross(momentum)
        };
        self.dynamic.iter().map(of).sum()
    }

    /// Kinetic energy, and potential energy above y = 0, of all dynamic bodies.
    pub fn energy(&self) -> f32 {
        let of = |&body: &BodyId| {
            let height = -self.world.settings().gravity.dot(self.position(body));
            let per_mass = 0.5 * self.velocity(body).length_squared() + height;
            self.body(body).mass_properties().mass * per_mass
                + 0.5 * self.spin(body).dot(self.own_angular_momentum(body))
        };
        self.dynamic.iter().map(of).sum()
    }
}

/// The angle between two vectors, in degrees.
pub fn degrees(a: Vec3, b: Vec3) -> f32 {
    a.cross(b).length().atan2(a.dot(b)).to_degrees()
}
