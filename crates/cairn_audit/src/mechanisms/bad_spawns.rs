//! Bodies that are spawned in overlap, or away from their joints. Correcting an error of position
//! must leave no velocity behind, so nothing is thrown.
//!
//! The units are one body's size and mass, with g = 1. The payload is the body that has the mass
//! `mass_ratio`.

use std::f32::consts::PI;

use cairn_scenes::{Body, Geometry, JointKind, Scene};
use fastrand::Rng;
use glam::{Quat, Vec3};

use crate::Parameters;
use crate::mechanism::{Energy, Mechanism, post, worst};
use crate::random::Distributions;
use crate::structure::{frictionless_scene, scene_with_friction};

/// The seconds within which the joints must close.
const JOINT_CLOSING_SECONDS: f32 = 2.0;
/// The seconds for which a bad spawn is watched.
const RUN_SECONDS: f32 = 2.5;

/// A row of bodies, free or held at one end, each spawned up to a size and half a turn from where
/// its joints would have it.
pub(crate) fn out_of_line(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let mut scene = row(parameters, rng);
    if rng.bool() {
        scene.bodies[0] =
            Body::new(Geometry::cube(1.0), Vec3::X * -0.5).weighing(1.0).without_contacts();
        scene.joints[0].frames[0].position.x = 0.5;
    }
    for body in &mut scene.bodies[1..] {
        let angle = if rng.chance(0.25) { PI } else { rng.log_uniform(0.1..=PI) };
        body.pose.rotation = Quat::from_axis_angle(rng.direction(), angle);
        body.pose.position += glam::Vec3A::from(rng.direction() * rng.log_uniform(0.03..=1.0));
    }
    staying_nearby(scene, parameters)
        .weightless()
        .with_joints_from(JOINT_CLOSING_SECONDS / parameters.units().time)
}

/// A row of bodies whose far end is joined to a post that the row cannot reach.
pub(crate) fn contradiction(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (mut scene, end) = (row(parameters, rng), Vec3::X * (parameters.count - 1) as f32);
    let bodies = [scene.bodies.len() - 1, scene.add(post(end))];
    scene.join(
        rng.pick([JointKind::Fixed, JointKind::Hinge, JointKind::Ball]),
        bodies,
        end,
        Vec3::Z,
    );
    let away = (Vec3::X + 0.9 * rng.direction()).normalize() * rng.log_uniform(0.01..=1.0);
    scene.bodies[bodies[1]].pose.position += glam::Vec3A::from(away);
    let mechanism = staying_nearby(scene, parameters).without_joint_checks();
    if rng.bool() { mechanism.weightless() } else { mechanism }
}

/// A row of cubes or balls on a floor, between walls that are up to 30% too close.
pub(crate) fn wedge(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (count, pitch) = (parameters.count - 1, 1.0 - rng.log_uniform(0.01..=0.3));
    let (mut scene, span) = (scene_with_friction(rng.uniform(0.0..=1.0)), count as f32 * pitch);
    let geometries = [
        Geometry::cube(1.0),
        rng.pick([Geometry::cube(1.0), Geometry::Ball(0.5), Geometry::Cylinder(0.5, 1.0)]),
    ];
    for i in 0..count {
        let center =
            Vec3::new((i as f32 + 0.5) * pitch - 0.5 * span, 0.5, rng.uniform(-0.05..=0.05));
        let mass = if i == count / 2 { parameters.mass_ratio } else { 1.0 };
        scene.add(Body::new(rng.pick(geometries.clone()), center).weighing(mass));
    }
    for side in [-1.0, 1.0] {
        let center = Vec3::new(side * (0.5 * span + 1.0), 1.5, 0.0);
        scene.add(Body::new(Geometry::Box(Vec3::new(2.0, 3.0, 8.0)), center).fixed());
    }
    staying_nearby(scene.with_floor(span + 20.0).with_walls(span + 8.0, 6.0), parameters)
}

/// Links along X from a post at the origin, of which the middle one is the payload.
fn row(parameters: &Parameters, rng: &mut Rng) -> Scene {
    let (mut scene, count) = (frictionless_scene(), parameters.count as usize - 1);
    scene.add(post(Vec3::ZERO));
    for i in 0..count {
        let link = Body::new(Geometry::Box(Vec3::new(1.0, 0.4, 0.2)), Vec3::X * (i as f32 + 0.5));
        scene.add(
            link.weighing(if i == count / 2 { parameters.mass_ratio } else { 1.0 })
                .without_contacts(),
        );
        let socket = JointKind::Socket { swing: 0.5, twist: 0.3 };
        let kind = rng.pick([JointKind::Fixed, JointKind::Hinge, JointKind::Ball, socket]);
        let axis = if kind == socket { Vec3::X } else { Vec3::Z };
        scene.join(kind, [i, i + 1], Vec3::X * i as f32, axis);
    }
    scene
}

/// A mechanism in which no body may get further from its spawn than twice the row's length, plus
/// two sizes.
fn staying_nearby(scene: Scene, parameters: &Parameters) -> Mechanism {
    let (starts, reach) = (scene.poses(), 2.0 * parameters.count as f32 + 2.0);
    Mechanism::new(scene, Energy::Corrected, RUN_SECONDS / parameters.units().time)
        .chaotic()
        .with_closed_form("place", move |states, _| {
            worst(
                states
                    .iter()
                    .zip(&starts)
                    .map(|(now, start)| now.pose.position.distance(start.position) / reach - 1.0),
            )
        })
}
