//! A [`Scene`] as plain data: bodies, joints and settings that any engine can be given.

use std::sync::Arc;

use cairn_physics::{BodyKind, Layers, Paper, Pose, Spring, Velocity};
use glam::{BVec3, DVec3, Quat, Vec3};

use crate::{Geometry, Wave};

/// The ways in which a body may move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    /// In all six degrees of freedom.
    All,
    /// In the XY plane.
    Planar,
    /// Without turning, like a particle.
    Translation,
}

impl Freedom {
    /// The axes along which the body may not move, and the axes about which it may not turn.
    pub fn locks(self) -> [BVec3; 2] {
        match self {
            Self::All => [BVec3::FALSE; 2],
            Self::Planar => [BVec3::new(false, false, true), BVec3::new(true, true, false)],
            Self::Translation => [BVec3::FALSE, BVec3::TRUE],
        }
    }
}

/// How a body is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// Opaque, in a colour.
    Solid,
    /// Transparent, so that its contents show.
    Glass,
    /// Not drawn at all.
    Hidden,
}

/// A central force, of `strength` times the distance to the power of `exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Pull {
    /// The point towards which the force acts.
    pub center: Vec3,
    /// The force at a distance of one metre, in newtons.
    pub strength: f32,
    /// The power of the distance: 1 for a spring, and −2 for gravitation.
    pub exponent: i32,
}

impl Pull {
    /// The force on a body at this position.
    pub fn at(&self, position: Vec3) -> Vec3 {
        let offset = self.center - position;
        offset * (self.strength * offset.length().powi(self.exponent - 1))
    }
}

/// A velocity and a spin that go as sin(rate·t).
#[derive(Clone, Copy, Debug)]
pub struct Shake {
    /// The amplitude of the linear velocity, in m/s.
    pub velocity: Vec3,
    /// The amplitude of a further velocity that goes as cos(rate·t), which makes the path an ellipse.
    pub quadrature: Vec3,
    /// The amplitude of the angular velocity, in rad/s.
    pub spin: Vec3,
    /// The angular frequency, in rad/s.
    pub rate: f32,
}

impl Shake {
    /// A shake along a line.
    pub fn new(velocity: Vec3, spin: Vec3, rate: f32) -> Self {
        Self { velocity, quadrature: Vec3::ZERO, spin, rate }
    }

    /// The velocity for the step of `dt` that begins at `time`.
    pub fn at(&self, time: f32, dt: f32) -> Velocity {
        let (sin, cos) = (self.rate * (time + 0.5 * dt)).sin_cos();
        Velocity { linear: self.velocity * sin + self.quadrature * cos, angular: self.spin * sin }
    }
}

/// A body with one collider.
#[derive(Clone, Debug)]
pub struct Body {
    /// Whether the body is dynamic, kinematic or static.
    pub kind: BodyKind,
    /// The collider's shape.
    pub geometry: Geometry,
    /// The pose at the start.
    pub pose: Pose,
    /// The linear velocity at the start, in m/s.
    pub velocity: Vec3,
    /// The angular velocity at the start, in rad/s.
    pub spin: Vec3,
    /// A force that the game applies to the body in every step.
    pub pull: Option<Pull>,
    /// A velocity that the game gives the body in every step.
    pub shake: Option<Shake>,
    /// The mass in kilograms. With `None`, the shape has the scene's density.
    pub mass: Option<f32>,
    /// The moment of inertia about every axis in kg·m², in place of the shape's own.
    pub inertia: Option<f32>,
    /// How the body may move.
    pub freedom: Freedom,
    /// Whether the body never sleeps, even where the others may.
    pub sleeping_disabled: bool,
    /// Whether the collider has contacts.
    pub collides: bool,
    /// Whether the collider passes through the others that are grouped.
    pub grouped: bool,
    /// Whether the collider is a sensor, whose contacts only give events.
    pub sensor: bool,
    /// How the gallery draws the body.
    pub look: Look,
}

impl Body {
    /// A dynamic body at rest.
    pub fn new(geometry: Geometry, position: Vec3) -> Self {
        let (kind, pose) = (BodyKind::Dynamic, Pose::at(position));
        Self {
            kind,
            geometry,
            pose,
            velocity: Vec3::ZERO,
            spin: Vec3::ZERO,
            pull: None,
            shake: None,
            sensor: false,
            mass: None,
            inertia: None,
            freedom: Freedom::All,
            sleeping_disabled: false,
            collides: true,
            grouped: false,
            look: Look::Solid,
        }
    }

    /// Makes the body static.
    pub fn fixed(self) -> Self {
        Self { kind: BodyKind::Static, ..self }
    }

    /// Sets the body's rotation.
    pub fn turned(self, rotation: Quat) -> Self {
        Self { pose: Pose { rotation, ..self.pose }, ..self }
    }

    /// Sets the body's linear velocity.
    pub fn moving(self, velocity: Vec3) -> Self {
        Self { velocity, ..self }
    }

    /// Sets the body's angular velocity.
    pub fn spinning(self, spin: Vec3) -> Self {
        Self { spin, ..self }
    }

    /// Sets the body's mass.
    pub fn weighing(self, mass: f32) -> Self {
        Self { mass: Some(mass), ..self }
    }

    /// Makes the body kinematic, and moves it by a [`Shake`].
    pub fn shaken(self, shake: Shake) -> Self {
        Self { kind: BodyKind::Kinematic, shake: Some(shake), ..self }
    }

    /// Sets how the body is drawn.
    pub fn drawn(self, look: Look) -> Self {
        Self { look, ..self }
    }

    /// Makes the collider a sensor.
    pub fn sensing(self) -> Self {
        Self { sensor: true, ..self }
    }

    /// Switches the body's contacts off.
    pub fn without_contacts(self) -> Self {
        Self { collides: false, ..self }
    }

    /// The layers that give the effect of [`collides`](Self::collides) and
    /// [`grouped`](Self::grouped).
    pub fn layers(&self) -> Layers {
        let (memberships, filters) = if self.grouped { (2, !2) } else { (1, u32::MAX) };
        Layers { memberships, filters: if self.collides { filters } else { 0 } }
    }
}

/// What a [`Joint`] allows. Its axis is the X axis of its frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JointKind {
    /// A weld, which allows no motion.
    Fixed,
    /// A spherical joint, which allows any rotation.
    Ball,
    /// A revolute joint, which allows rotation about the axis.
    Hinge,
    /// A ball joint whose axis leans by at most `swing`, and turns either way by at most `twist`.
    Socket {
        /// The half angle of the swing cone, in radians.
        swing: f32,
        /// The most twist either way, in radians.
        twist: f32,
    },
    /// A hinge that bends from straight up to this angle, in radians.
    Knee(f32),
    /// A hinge that a motor turns at this speed, in rad/s.
    Motor(f32),
    /// A hinge with this torque of dry friction, in N·m.
    Brake(f32),
    /// A prismatic joint, which allows sliding along the axis.
    Slider,
    /// A distance joint, which keeps the frame on the first body at a fixed distance from the
    /// second body's centre.
    Rod,
    /// A rod that may go slack.
    Rope,
    /// A gear: the second body turns this many times for each turn of the first, in the opposite
    /// sense.
    Gear(f32),
    /// The first body, a pinion of this radius in metres, drives the second along the frame's Y
    /// axis.
    Rack(f32),
}

impl JointKind {
    /// Whether the joint connects limbs, which overlap at the joint and so must not collide with
    /// each other.
    pub fn joins_limbs(self) -> bool {
        matches!(self, Self::Socket { .. } | Self::Knee(_))
    }
}

/// The muscle tone of a joint between limbs: a spring and dry friction about each free axis.
#[derive(Clone, Copy, Debug)]
pub struct Tone {
    /// The angle about the joint's axis to which the spring pulls, with no swing, in radians.
    pub rest: f32,
    /// The spring.
    pub spring: Spring,
    /// The torque of dry friction, in N·m.
    pub friction: f32,
}

/// A joint between two bodies of a scene.
#[derive(Clone, Copy, Debug)]
pub struct Joint {
    /// What the joint allows.
    pub kind: JointKind,
    /// Indices into [`Scene::bodies`].
    pub bodies: [usize; 2],
    /// The joint's frame in each body.
    pub frames: [Pose; 2],
    /// The share by which a rod or a rope is longer than the distance that it spans at the start.
    pub slack: f32,
    /// The force at which the joint breaks, in newtons.
    pub break_force: Option<f32>,
    /// The tone of a [`Socket`](JointKind::Socket) or a [`Knee`](JointKind::Knee).
    pub tone: Option<Tone>,
}

impl Joint {
    /// A joint with no slack, which does not break.
    pub fn new(kind: JointKind, bodies: [usize; 2], frames: [Pose; 2]) -> Self {
        Self { kind, bodies, frames, slack: 0.0, break_force: None, tone: None }
    }
}

/// Bodies and joints, and how to run them.
#[derive(Clone, Debug)]
pub struct Scene {
    /// The bodies. The one that a scene is about comes last.
    pub bodies: Vec<Body>,
    /// The joints.
    pub joints: Vec<Joint>,
    /// What is added and removed later, in the order of the steps.
    pub waves: Arc<[Wave]>,
    /// The density of the bodies that have no mass of their own, in kg/m³.
    pub density: f32,
    /// The friction coefficient of every pair.
    pub friction: f32,
    /// The restitution of every pair.
    pub restitution: f32,
    /// The acceleration of gravity, in m/s².
    pub gravity: Vec3,
    /// Where in the world the scene is. Its poses are relative to this point.
    pub origin: DVec3,
    /// Steps a second.
    pub rate: f64,
    /// How long a run lasts, in simulated seconds.
    pub seconds: f64,
    /// Whether bodies may sleep.
    pub sleeping: bool,
    /// The time-stepping scheme of Anitescu and Tasora, for a scene that repeats a published
    /// experiment.
    pub paper: Option<Paper>,
    /// The point that a camera looks at, and the camera's distance from it.
    pub view: (Vec3, f32),
}

impl Scene {
    /// An empty scene with this [`friction`](Self::friction), [length of run](Self::seconds) and
    /// [`view`](Self::view). It runs at 60 Hz under a gravity of 9.81 m/s², with a density of one,
    /// no restitution and no sleeping.
    pub fn new(friction: f32, seconds: f64, view: (Vec3, f32)) -> Self {
        let (bodies, joints, gravity) = (Vec::new(), Vec::new(), Vec3::NEG_Y * 9.81);
        Self {
            origin: DVec3::ZERO,
            bodies,
            joints,
            waves: Arc::default(),
            density: 1.0,
            friction,
            restitution: 0.0,
            gravity,
            rate: 60.0,
            seconds,
            sleeping: false,
            paper: None,
            view,
        }
    }

    /// The steps in a run.
    pub fn steps(&self) -> usize {
        (self.seconds * self.rate).round() as usize
    }

    /// Adds a body, and returns its index.
    pub fn add(&mut self, body: Body) -> usize {
        self.bodies.push(body);
        self.bodies.len() - 1
    }

    /// Adds a square static floor, whose top lies at y = 0.
    pub fn with_floor(mut self, side: f32) -> Self {
        self.add(Body::new(Geometry::Box(Vec3::new(side, 1.0, side)), Vec3::NEG_Y * 0.5).fixed());
        self
    }

    /// Adds four hidden walls around a square.
    pub fn with_walls(mut self, side: f32, height: f32) -> Self {
        let thickness = (0.25 * side).min(1.0);
        for outward in [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z] {
            let lengths = Vec3::splat(side + 2.0 * thickness) - outward.abs() * (side + thickness);
            let position = (outward * 0.5 * (side + thickness)).with_y(0.5 * height);
            self.add(Body {
                look: Look::Hidden,
                ..Body::new(Geometry::Box(lengths.with_y(height)), position).fixed()
            });
        }
        self
    }

    /// Joins two bodies in their present poses, at a point and along an axis of the world. A rod or
    /// a rope runs from that point to the second body's centre.
    pub fn join(&mut self, kind: JointKind, bodies: [usize; 2], anchor: Vec3, axis: Vec3) {
        let frame = Pose::new(anchor, Quat::from_rotation_arc(Vec3::X, axis));
        let mut frames = bodies.map(|body| self.bodies[body].pose.inverse() * frame);
        match kind {
            JointKind::Rod | JointKind::Rope => frames[1].position = Default::default(),
            JointKind::Rack(_) => {
                frames[1].rotation *= Quat::from_rotation_z(std::f32::consts::FRAC_PI_2)
            }
            _ => {}
        }
        self.joints.push(Joint::new(kind, bodies, frames));
    }

    /// How far apart a joint's two frames lie, if the bodies have these poses.
    pub fn joint_gap(joint: &Joint, poses: &[Pose]) -> f32 {
        let [a, b] = [0, 1]
            .map(|side| poses[joint.bodies[side]].transform_point(joint.frames[side].position));
        a.distance(b)
    }

    /// The length of a rod or a rope: the distance that it spans at the start, plus its slack.
    pub fn joint_length(&self, joint: &Joint) -> f32 {
        let [a, b] = [0, 1].map(|side| self.bodies[joint.bodies[side]].pose * joint.frames[side]);
        a.position.distance(b.position) * (1.0 + joint.slack)
    }

    /// The poses at the start.
    pub fn poses(&self) -> Vec<Pose> {
        self.bodies.iter().map(|body| body.pose).collect()
    }

    /// Transforms the bodies and the view by `place`. Gravity stays as it is.
    pub fn placed(mut self, place: Pose) -> Self {
        for body in &mut self.bodies {
            (body.pose, body.velocity) = (place * body.pose, place.rotation * body.velocity);
            body.spin = place.rotation * body.spin;
            if let Some(Shake { velocity, quadrature, spin, .. }) = &mut body.shake {
                for amplitude in [velocity, quadrature, spin] {
                    *amplitude = place.rotation * *amplitude;
                }
            }
            if let Some(Pull { center, .. }) = &mut body.pull {
                *center = place.transform_point((*center).into()).into();
            }
        }
        let placed = |wave: Wave| Wave { added: wave.added.placed(place), ..wave };
        self.waves = self.waves.iter().cloned().map(placed).collect();
        self.view.0 = place.transform_point(self.view.0.into()).into();
        self
    }
}
