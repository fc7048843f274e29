//! Pendulums, with nothing to brake them. The units are one body's size and mass, with g = 1.

use std::f32::consts::{FRAC_PI_2, TAU};

use cairn_scenes::{Body, Geometry, JointKind, Pose, Scene};
use fastrand::Rng;
use glam::{Quat, Vec3};

use crate::Parameters;
use crate::mechanism::{Energy, Mechanism, mass_properties, post};
use crate::random::Distributions;
use crate::structure::frictionless_scene;

/// A bob on a rod or a rope, or on welded links from a hinge or a ball joint. Its angle obeys θ̈ =
/// −ω²·sin θ, with ω² = m·g·l/I. Here l is the distance from the pivot to the centre of mass, and I
/// the moment of inertia about the pivot.
pub(crate) fn rigid(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let kind = rng.pick([JointKind::Rod, JointKind::Rope, JointKind::Hinge, JointKind::Ball]);
    let is_point = matches!(kind, JointKind::Rod | JointKind::Rope);
    let rod_length = parameters.count as f32;
    let mut scene = match is_point {
        true => links(1, rod_length, parameters.mass_ratio, [kind; 2]),
        false => links(parameters.count, 1.0, parameters.mass_ratio, [kind, JointKind::Fixed]),
    };
    let [mut inertia, mut torque] = [0.0; 2];
    for body in &scene.bodies {
        let (properties, depth) = (mass_properties(body), -body.pose.position.y);
        inertia += properties.mass * depth * depth
            + if is_point { 0.0 } else { properties.inertia.z_axis.z };
        torque += properties.mass * depth;
    }
    // A rope would go slack above the horizontal.
    let start = rng.log_uniform(0.03..=if kind == JointKind::Rope { 1.5 } else { 2.5 });
    let (angular_frequency, bob) = ((torque / inertia).sqrt(), scene.bodies.len() - 1);
    scene = scene.placed(Pose::new(Vec3::ZERO, Quat::from_rotation_z(start)));
    Mechanism::new(scene, Energy::Conserved, 3.0 * TAU / angular_frequency).with_closed_form(
        "swing",
        move |states, time| {
            let (position, phase) = (states[bob].position(), angular_frequency * time);
            // The error is relative to the amplitude, with an allowance that grows with the phase.
            (position.x.atan2(-position.y) - angle_at(start, phase)).abs() / (start * (1.0 + phase))
        },
    )
}

/// The angle of a pendulum that was let go at the angle `start`, once ωt is `phase`, by the
/// leapfrog method in fine steps.
fn angle_at(start: f32, phase: f32) -> f32 {
    let steps = (100.0 * phase).ceil();
    let (h, mut angle, mut speed) = (f64::from(phase / steps), f64::from(start), 0.0);
    for _ in 0..steps as u32 {
        angle += 0.5 * h * speed;
        speed -= h * angle.sin();
        angle += 0.5 * h * speed;
    }
    angle as f32
}

/// A chain of links or of rods with a bob, which is released straight, from any angle up to the
/// horizontal.
pub(crate) fn chain(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let kind = rng.pick([JointKind::Rod, JointKind::Hinge, JointKind::Ball]);
    let turn = Quat::from_rotation_z(rng.log_uniform(0.1..=FRAC_PI_2));
    let scene = links(parameters.count, 1.0, parameters.mass_ratio, [kind; 2]);
    let period = TAU * (parameters.count as f32).sqrt();
    Mechanism::new(scene.placed(Pose::new(Vec3::ZERO, turn)), Energy::Conserved, period).chaotic()
}

/// A row of `count` bodies, `length` apart and straight down from the origin, of which the last is
/// the bob. The top joint is of the kind `first`, and the others of the kind `rest`.
fn links(count: u32, length: f32, bob_mass: f32, [first, rest]: [JointKind; 2]) -> Scene {
    let mut scene = frictionless_scene();
    let mut last = scene.add(post(Vec3::ZERO));
    let is_tied = matches!(first, JointKind::Rod | JointKind::Rope);
    for i in 0..count {
        let top = Vec3::NEG_Y * length * i as f32;
        let center = top + Vec3::NEG_Y * length * if is_tied { 1.0 } else { 0.5 };
        let body = match i + 1 == count {
            true => Body::new(Geometry::Ball(0.5), center).weighing(bob_mass),
            false => Body::new(Geometry::Box(Vec3::new(0.2, 1.0, 0.2)), center).weighing(1.0),
        };
        let next = scene.add(body.without_contacts());
        scene.join(if i == 0 { first } else { rest }, [last, next], top, Vec3::Z);
        last = next;
    }
    scene
}
