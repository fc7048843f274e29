//! Mechanisms made of custom rows, judged by closed forms and by their energy.

use std::f32::consts::{FRAC_PI_2, TAU};

use bevy::math::DVec2;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::{Distributions, Parameters};
use fastrand::Rng;

use super::Stage;
use super::energy::EnergyCheck;

/// The density of the bodies, in kg/m³.
const DENSITY: f32 = 1000.0;

/// How a [`Link`] ties its two points together.
#[derive(Clone, Copy, PartialEq)]
enum Tie {
    /// One row keeps them this far apart.
    Rod(f32),
    /// One row keeps them at most this far apart.
    Rope(f32),
    /// Three rows keep them together.
    Pin,
}

/// A joint that is described again before each step, as a game would.
#[derive(Component, Clone, Copy)]
#[require(CustomConstraints)]
struct Link {
    /// Each body, with a point in its frame.
    ends: [(Entity, Vec3); 2],
    tie: Tie,
    /// Whether the points are the constraint's anchors, or only arms in its Jacobians.
    is_anchored: bool,
}

impl Link {
    /// By how much the link is broken, in metres.
    fn gap(&self, stage: &Stage) -> f32 {
        let [a, b] = self.ends.map(|(body, point)| stage.pose(body) * point);
        match self.tie {
            Tie::Rod(length) => (a.distance(b) - length).abs(),
            Tie::Rope(length) => a.distance(b) - length,
            Tie::Pin => a.distance(b),
        }
    }
}

fn describe_links(mut links: Query<(&Link, &mut CustomConstraints)>, poses: Query<&Transform>) {
    for (link, mut custom) in &mut links {
        let [(a, arm_a), (b, arm_b)] = link.ends.map(|(body, point)| {
            let pose = poses.get(body).expect("a body");
            (*pose * point, if link.is_anchored { Vec3::ZERO } else { pose.rotation * point })
        });
        // The row's speed is that at which `a` moves along the axis, relative to `b`.
        let row = |axis, error| {
            ConstraintRow::position(
                [Jacobian::along(axis, arm_a), -Jacobian::along(axis, arm_b)],
                error,
            )
        };
        let (towards, distance) = (b - a).normalize_and_length();
        let rows = match link.tie {
            Tie::Rod(length) => vec![row(towards, length - distance)],
            Tie::Rope(length) => vec![row(towards, length - distance).with_set(RowSet::HalfLine)],
            Tie::Pin => Vec3::AXES.map(|axis| row(axis, (a - b).dot(axis))).into(),
        };
        let mut constraint = Constraint::new(link.ends.map(|end| end.0), rows);
        if link.is_anchored {
            constraint = constraint.with_anchors(link.ends.map(|end| end.1));
        }
        *custom = constraint.into();
    }
}

/// Spawns a straight chain with links of `size` that hangs from the origin, at this angle from the
/// vertical. Its bodies have these masses, and do not collide.
fn spawn_chain(
    stage: &mut Stage,
    size: f32,
    angle: f32,
    (tie, is_anchored): (Tie, bool),
    masses: &[f32],
) -> Vec<Link> {
    stage.app.add_systems(FixedUpdate, describe_links);
    let (shape, end) = match tie {
        Tie::Pin => (Collider::cuboid(0.2 * size, size, 0.2 * size), Vec3::Y * 0.5 * size),
        _ => (Collider::sphere(0.2 * size), Vec3::ZERO),
    };
    let mut last = (stage.place(RigidBody::Static, default()), Vec3::ZERO);
    let link = |(index, &mass): (u8, &f32)| {
        let centre = Transform::from_translation(end - Vec3::Y * size * f32::from(index));
        let pose = Transform::from_rotation(Quat::from_rotation_z(angle)) * centre;
        let body = (RigidBody::Dynamic, shape.clone(), Mass(mass), CollisionLayers::NONE);
        let body = stage.place(body, pose);
        let link = Link {
            ends: [std::mem::replace(&mut last, (body, -end)), (body, end)],
            tie,
            is_anchored,
        };
        stage.spawn(link);
        link
    };
    (1..).zip(masses).map(link).collect()
}

/// A solution of x″ = f(x, x′), by the midpoint rule in steps far shorter than the engine's.
struct Oscillator<F> {
    /// The position and the velocity.
    state: DVec2,
    time: f32,
    acceleration: F,
}

impl<F: Fn(f64, f64) -> f64> Oscillator<F> {
    fn released_at(position: f32, acceleration: F) -> Self {
        Self { state: DVec2::X * f64::from(position), time: 0.0, acceleration }
    }

    /// Advances to this time, and returns the position.
    fn position_at(&mut self, time: f32) -> f32 {
        const STEPS: u32 = 500;
        let dt = f64::from(time - std::mem::replace(&mut self.time, time)) / f64::from(STEPS);
        let slope = |state: DVec2| DVec2::new(state.y, (self.acceleration)(state.x, state.y));
        for _ in 0..STEPS {
            self.state += dt * slope(self.state + 0.5 * dt * slope(self.state));
        }
        self.state.x as f32
    }
}

/// For up to two periods, the angle of a bob on one row obeys θ″ = −(g/l) sin θ.
pub(super) fn bob(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let (size, amplitude) = (parameters.size, rng.uniform(0.1..=2.5));
    let link =
        spawn_chain(stage, size, amplitude, (Tie::Rod(size), false), &[DENSITY * size.powi(3)])[0];
    let squared = stage.gravity / size;
    let mut exact =
        Oscillator::released_at(amplitude, |angle, _| -f64::from(squared) * angle.sin());
    stage.play((2.0 * TAU / squared.sqrt()).min(3.0), |stage| {
        let place = stage.position(link.ends[1].0);
        stage.grade(
            "angle",
            (place.x.atan2(-place.y) - exact.position_at(stage.time())) / amplitude,
        );
        stage.bound("a link's gap", link.gap(stage), 0.05 * size);
    });
}

/// A chain with a payload is released from up to the horizontal. It stays whole, and keeps its
/// energy unless it is of ropes, which lose some whenever they snap taut.
pub(super) fn linkage(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let Parameters { size, count, mass_ratio, .. } = *parameters;
    let mut masses = vec![DENSITY * size.powi(3); count as usize];
    masses[count as usize - 1] *= mass_ratio;
    let tie = rng.pick([Tie::Rod(size), Tie::Rope(size), Tie::Pin]);
    let links = spawn_chain(stage, size, rng.uniform(0.0..=FRAC_PI_2), (tie, rng.bool()), &masses);
    let bodies = links.iter().map(|link| link.ends[1].0).collect();
    let mut energy = EnergyCheck::new(stage, bodies, size * count as f32)
        .conserved_if(tie != Tie::Rope(size), size);
    stage.play(2.0, |stage| {
        energy.check(stage);
        links.iter().for_each(|link| stage.bound("a link's gap", link.gap(stage), 0.05 * size));
    });
}

/// A body hangs on a compliant row that is described once, and is released a size from its rest.
/// For up to two periods it obeys x″ = −ω²x − 2ζωx′, where ω is the scene's speed.
pub(super) fn spring(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let Parameters { size, speed: frequency, .. } = *parameters;
    let (mass, ratio) = (DENSITY * size.powi(3), rng.log_uniform(0.01..=2.0));
    let body =
        stage.place((RigidBody::Dynamic, Collider::sphere(0.5 * size), Mass(mass)), default());
    let (squared, decay) = (frequency * frequency, 2.0 * ratio * frequency);
    let up = Jacobian::along(stage.rotation * Vec3::Y, Vec3::ZERO);
    let row = ConstraintRow::position([up], size - stage.gravity / squared)
        .with_compliance((mass * squared).recip())
        .with_damping(mass * decay);
    stage.spawn(CustomConstraints::from(Constraint::new([body], [row])));
    let mut exact =
        Oscillator::released_at(size, |x, v| -f64::from(squared) * x - f64::from(decay) * v);
    stage.play((2.0 * TAU / frequency).min(3.0), |stage| {
        let error = stage.position(body).y + size - exact.position_at(stage.time());
        stage.grade("position", error / size);
    });
}

/// A steady torque turns a train of `Dof`s, the last of which winds a load's rope. Their inertias, as
/// masses at the rope, differ by up to the mass ratio. All accelerate as one mass.
pub(super) fn shafts(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let Parameters { size, count, mass_ratio, .. } = *parameters;
    let draw_mass = |rng: &mut Rng| DENSITY * size.powi(3) * mass_ratio.powf(rng.f32());
    let load_mass = draw_mass(rng);
    let load = (RigidBody::Dynamic, Collider::sphere(0.5 * size), Mass(load_mass));
    let (load, train) = (stage.place(load, default()), stage.spawn(()));
    let shaft = |index| Participant::Dof(train, index);
    let up = Jacobian::along(stage.rotation * Vec3::Y, Vec3::ZERO);
    let rope = ConstraintRow::position([up, Jacobian::dof(-size)], 0.0).with_set(RowSet::HalfLine);
    let mut constraints = vec![Constraint::new([Participant::Body(load), shaft(0)], [rope])];
    // The radians by which each shaft turns while the load rises by a metre.
    let mut turns = vec![size.recip()];
    for index in 1..count as usize {
        let ratio = rng.pick([-1.0, 1.0]) * rng.log_uniform(0.25..=4.0);
        turns.push(turns[index - 1] * ratio);
        let jacobian = [Jacobian::dof(ratio), Jacobian::dof(-1.0)];
        let mesh =
            rng.pick([ConstraintRow::position(jacobian, 0.0), ConstraintRow::speed(jacobian, 0.0)]);
        constraints.push(Constraint::new([shaft(index - 1), shaft(index)], [mesh]));
    }
    let masses: Vec<_> = turns.iter().map(|_| draw_mass(rng)).collect();
    let dofs = turns.iter().zip(&masses).map(|(turn, mass)| Dof::new(mass / (turn * turn)));
    let acceleration = rng.pick([-1.0, 1.0]) * rng.uniform(0.1..=0.8) * stage.gravity;
    let force =
        acceleration * masses.iter().sum::<f32>() + load_mass * (acceleration + stage.gravity);
    let (last, torque) = (turns.len() - 1, force / turns[turns.len() - 1]);
    let motor = ConstraintRow::speed([Jacobian::dof(1.0)], 0.0).within(torque, torque);
    constraints.push(Constraint::new([shaft(last)], [motor]));
    stage.edit(train).insert(CustomConstraints { constraints, dofs: dofs.collect() });
    stage.play(1.5, |stage| {
        // An error in the first moments is measured against the speed after half a second.
        let (speed, scale) = (acceleration * stage.time(), acceleration * stage.time().max(0.5));
        stage.grade("lifting speed", (stage.velocity(load).y - speed) / scale);
        for (index, turn) in turns.iter().enumerate() {
            let spin = stage.get::<CustomConstraints>(train).dofs[index].speed;
            stage.grade("shaft speed", (spin / turn - speed) / scale);
        }
    });
}
