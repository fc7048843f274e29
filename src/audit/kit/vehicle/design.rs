//! Random vehicles of any length, with parts in proportion.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::{Distributions, Parameters};
use fastrand::Rng;

use crate::audit::kit::{Stage, at};

/// A low vehicle whose wheels all carry the same load on level ground. Lengths are in metres.
pub(super) struct Design {
    pub length: f32,
    pub width: f32,
    /// In kilograms.
    pub mass: f32,
    /// The coefficient of friction of the tyres, and of whatever they run on.
    pub friction: f32,
    /// Every wheel is this one, at one of the `anchors`.
    pub wheel: Wheel,
    /// They come in pairs from the rear. An odd one is alone at the front.
    pub anchors: Vec<Vec3>,
    /// How far the weight compresses each spring.
    pub sag: f32,
    /// The seconds in which the vehicle stops swaying: twelve time constants of its bounce.
    pub settling: f32,
    pub bars: AntiRollBars,
    pub drivetrain: Option<Drivetrain>,
}

impl Design {
    /// A vehicle of the scene's size, with its count of wheels. One of 4 m weighs 0.6 to 3.8 t.
    pub fn draw(parameters: &Parameters, rng: &mut Rng) -> Self {
        let Parameters { size: length, count, gravity, .. } = *parameters;
        let mass = rng.log_uniform(10.0..=60.0) * length.powi(3);
        let [width, radius] = [0.4..=0.6, 0.06..=0.1].map(|share| length * rng.uniform(share));
        let travel = radius * rng.uniform(0.5..=1.2);
        let (sag, damping_ratio) = (travel * rng.uniform(0.15..=0.5), rng.uniform(0.3..=0.9));
        let (frequency, share) = ((gravity / sag).sqrt(), mass / count as f32);
        let friction = rng.uniform(0.3..=1.2);
        let (stiffness, damping) =
            (share * frequency * frequency, 2.0 * damping_ratio * frequency * share);
        let wheel = Wheel::new(Vec3::ZERO, radius)
            .with_suspension(travel, stiffness, damping)
            .with_friction(Friction::new(friction))
            // Any one brake could lock its wheel under three times the whole weight.
            .with_brake(3.0 * friction * mass * gravity * radius);

        let anchor = |index: u32| {
            let side = if index ^ 1 == count { 0.0 } else { (index % 2) as f32 - 0.5 };
            let ahead = (index / 2) as f32 / (count.div_ceil(2) - 1) as f32;
            Vec3::new(side * width, 0.0, -0.8 * length * ahead)
        };
        let centre = (0..count).map(anchor).sum::<Vec3>() / count as f32;
        let mut design = Self {
            length,
            width,
            mass,
            friction,
            wheel,
            anchors: (0..count).map(|index| anchor(index) - centre).collect(),
            sag,
            settling: (12.0 / (damping_ratio * frequency)).max(1.5),
            bars: default(),
            drivetrain: None,
        };
        if rng.bool() {
            let stiffness = stiffness * rng.log_uniform(0.1..=3.0);
            let bar = |wheels| AntiRollBar { wheels, stiffness };
            design.bars.0 = design.axles().into_iter().map(bar).collect();
        }
        if rng.bool() {
            design.drivetrain = Some(design.draw_drivetrain(gravity, rng));
        }
        design
    }

    /// The indices of each pair of wheels.
    fn axles(&self) -> Vec<[usize; 2]> {
        (0..self.anchors.len() / 2).map(|axle| [2 * axle, 2 * axle + 1]).collect()
    }

    /// An engine with a flat torque curve and one manual gear, which drives every pair of wheels with
    /// a fifth of their grip. Its limit of speed is never reached.
    fn draw_drivetrain(&self, gravity: f32, rng: &mut Rng) -> Drivetrain {
        let mut drivetrain = Drivetrain::axles(&self.axles());
        let ratio = rng.log_uniform(3.0..=15.0);
        // The distance that the vehicle goes for each radian of the engine.
        let lever = self.wheel.radius / ratio;
        let torque = self.pull(gravity) * lever;
        let torque_curve = vec![vec2(0.0, torque), vec2(150.0 / lever, torque)];
        let inertia = rng.log_uniform(0.02..=0.5) * self.mass * lever * lever;
        drivetrain.engine = VehicleEngine { torque_curve, inertia, braking_torque: 0.2 * torque };
        drivetrain.gearbox = Gearbox { ratios: vec![ratio], automatic: false, ..default() };
        let locking_torque = rng.pick([0.0, 0.0, torque * ratio, f32::INFINITY]);
        drivetrain.differentials.iter_mut().for_each(|it| it.locking_torque = locking_torque);
        drivetrain
    }

    /// The force of the drive at full throttle, in newtons.
    pub fn pull(&self, gravity: f32) -> f32 {
        let driven = (2 * self.axles().len()) as f32 / self.anchors.len() as f32;
        0.2 * self.friction * self.mass * gravity * driven
    }

    /// The height of the centre of mass when the wheels touch the ground with their springs relaxed.
    pub fn relaxed_height(&self) -> f32 {
        self.wheel.radius + self.wheel.travel
    }

    /// The pose at rest on level ground at the origin.
    pub fn at_rest(&self) -> Transform {
        at(0.0, self.relaxed_height() - self.sag, 0.0)
    }

    /// Spawns the vehicle. Its front wheels steer, and without a drivetrain each has a motor.
    pub fn spawn(&self, stage: &mut Stage, pose: Transform, velocity: Vec3) -> Entity {
        let shape = Collider::cuboid(self.width, self.wheel.radius, self.length);
        let parts = (Vehicle::default(), shape, Mass(self.mass), self.bars.clone());
        let body = stage.launch(parts, pose, velocity);
        let mut wheel = self.wheel;
        match self.drivetrain.clone() {
            Some(drivetrain) => _ = stage.edit(body).insert(drivetrain),
            None => {
                wheel.drive_torque =
                    self.pull(stage.gravity) * wheel.radius / self.anchors.len() as f32
            }
        }
        let front = self.anchors.iter().map(|it| it.z).fold(0.0, f32::min);
        for &anchor in &self.anchors {
            (wheel.anchor, wheel.steering_angle) =
                (anchor, if anchor.z == front { 0.5 } else { 0.0 });
            stage.spawn((wheel, ChildOf(body)));
        }
        body
    }

    /// Spawns flat ground that reaches this far from the origin of `pose`: a half-space, a box or a
    /// mesh.
    pub fn spawn_road(&self, stage: &mut Stage, pose: Transform, reach: f32, rng: &mut Rng) {
        let side = 2.0 * (reach + 2.0 * self.length);
        let (shape, depth) = match rng.u8(..3) {
            0 => (Collider::half_space(Vec3::Y), 0.0),
            1 => (Collider::cuboid(side, self.length, side), 0.5 * self.length),
            _ => (Collider::heightfield(vec![vec![0.0; 12]; 12], Vec3::splat(side)), 0.0),
        };
        let road = (RigidBody::Static, shape, Friction::new(self.friction));
        stage.place(road, pose * at(0.0, -depth, 0.0));
    }

    /// A loose box with the friction of the road.
    pub fn slab(&self, [x, y, z]: [f32; 3], mass: f32) -> impl Bundle {
        (RigidBody::Dynamic, Collider::cuboid(x, y, z), Mass(mass), Friction::new(self.friction))
    }
}
