//! Joints that can break.
//!
//! The units are one body's size and mass, with g = 1. The payload is the body that has the mass
//! `mass_ratio`.

use cairn_scenes::{Body, Geometry, JointKind, Scene};
use fastrand::Rng;
use glam::Vec3;

use super::impacts::draw_impact_time;
use crate::Parameters;
use crate::mechanism::{Energy, Mechanism, post};
use crate::random::Distributions;
use crate::structure::scene_with_friction;

/// A car meets a panel, whose bolts can together take at most a hundredth of the car's momentum in
/// a step.
pub(crate) fn fence(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (speed, mass) = (parameters.scaled_speed(), parameters.mass_ratio);
    let strength = rng.log_uniform(1e-4..=1e-2) * mass * speed / parameters.timestep();
    let panel = Body::new(Geometry::Box(Vec3::new(2.0, 1.0, 0.2)), Vec3::ZERO).weighing(1.0);
    let (mut scene, bolts) = (scene_with_friction(0.5), parameters.count - 1);
    let panel = bolt(&mut scene, panel, bolts, JointKind::Fixed, strength);
    let car =
        Body::new(Geometry::cube(1.0), Vec3::Z * (0.6 + speed * draw_impact_time(parameters, rng)));
    let car = scene.add(car.moving(Vec3::NEG_Z * speed).weighing(mass));
    Mechanism::new(scene, Energy::Dissipated, 5.0 / speed).weightless().chaotic().with_closed_form(
        "momentum",
        move |states, _| {
            (1.0 + (states[car].velocity.z + states[panel].velocity.z / mass) / speed).abs()
        },
    )
}

/// A shelf with a payload on its middle hangs from a row of bolts. The shelf holds if the bolts'
/// break forces add up to more than the load, and else it falls.
pub(crate) fn shelf(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let holds = rng.chance(0.75);
    let safety = if holds { rng.log_uniform(1.3..=5.0) } else { rng.uniform(0.2..=0.8) };
    let (mut scene, kind) =
        (scene_with_friction(0.5), rng.pick([JointKind::Fixed, JointKind::Hinge]));
    let board = Body::new(Geometry::Box(Vec3::new(2.0, 0.2, 1.2)), Vec3::ZERO).weighing(1.0);
    let board =
        bolt(&mut scene, board, parameters.count, kind, safety * (1.0 + parameters.mass_ratio));
    scene.add(Body::new(Geometry::cube(1.0), Vec3::Y * 0.6).weighing(parameters.mass_ratio));
    // From 40 steps on, the tolerance of 5% lets the bolts take two steps to break.
    let (shelf, after) =
        (Mechanism::new(scene, Energy::Dissipated, 2.0), 40.0 * parameters.timestep());
    match holds {
        true => shelf.with_closed_form("place", move |states, _| states[board].position().length()),
        false => shelf.with_closed_form_from("fall", after, move |states, time| {
            1.0 + states[board].velocity.y / time
        }),
    }
}

/// Adds a body that is two sizes wide, and bolts it to the ground along its width. The bolts' break
/// forces add up to `strength`. Returns the body's index.
fn bolt(scene: &mut Scene, body: Body, count: u32, kind: JointKind, strength: f32) -> usize {
    let bodies = [scene.add(post(Vec3::ZERO)), scene.add(body)];
    for i in 0..count {
        scene.join(kind, bodies, Vec3::X * ((2 * i + 1) as f32 / count as f32 - 1.0), Vec3::Z);
    }
    scene.joints.iter_mut().for_each(|joint| joint.break_force = Some(strength / count as f32));
    bodies[1]
}
