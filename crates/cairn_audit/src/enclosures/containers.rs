//! Closed containers that move. They have no opening, so every item must stay inside.
//!
//! The units are one loose body's size and mass, with g = 1.

use std::f32::consts::{FRAC_PI_2, TAU};

use cairn_scenes::{Body, BodyKind, Geometry, JointKind, Shake};
use fastrand::Rng;
use glam::{Quat, Vec3, Vec3Swizzles};

use super::items::{self, CELL_SIDE, Ends};
use crate::Parameters;
use crate::mechanism::{Energy, Mechanism, post};
use crate::random::Distributions;
use crate::structure::{frictionless_scene, scene_with_friction};

/// A box is shaken and rocked, or held by a hand that shakes, or thrown about a room.
pub(crate) fn drawer(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (places, block) = items::cells(parameters.count);
    let inside = block * Vec3::from([(); 3].map(|()| rng.uniform(1.0..=2.0)));
    let mut scene = scene_with_friction(rng.pick([0.0, 0.3, 0.8]));
    scene.restitution = rng.pick([0.0, 0.0, 0.5]);
    let container_mass =
        (parameters.count as f32 + parameters.mass_ratio) * rng.log_uniform(1.0..=10.0);
    let container =
        scene.add(Body::new(items::room(inside, rng), Vec3::ZERO).weighing(container_mass));
    scene.bodies.extend(items::scatter(places, items::geometry, parameters, rng));
    let contents = container + 1..scene.bodies.len();

    let velocity = rng.direction() * parameters.scaled_speed();
    // One to four shakes a second, as an angular frequency.
    let rate = TAU * rng.uniform(1.0..=4.0) * parameters.units().time;
    let spin = items::spin(parameters.scaled_speed() / inside.length(), parameters, rng);
    let shake = Shake::new(velocity, spin, rate);
    match rng.u32(..3) {
        0 => scene.bodies[container] = scene.bodies[container].clone().shaken(shake),
        1 => {
            let hand = scene.add(post(Vec3::ZERO).shaken(shake));
            scene.join(JointKind::Fixed, [hand, container], Vec3::ZERO, Vec3::X);
        }
        _ => {
            scene.bodies[container].velocity = velocity;
            scene.add(
                Body::new(
                    Geometry::closed_box(Vec3::splat(2.0 * inside.length() + 4.0), 2.0),
                    Vec3::ZERO,
                )
                .fixed(),
            );
        }
    }
    Mechanism::new(scene, Energy::Supplied, Mechanism::SHORTEST_RUN)
        .chaotic()
        .without_joint_checks()
        .confining(contents, move |states, item| {
            states[container].local_position_of(&states[item]).abs().cmplt(0.5 * inside).all()
        })
}

/// A drum turns about its horizontal axis, with its wall moving at the parameters' speed.
pub(crate) fn drum(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (places, block) = items::cells(parameters.count);
    let (radius, sides) =
        (0.5 * block.xz().length() * rng.uniform(1.0..=2.0), rng.log_uniform_count(4..=32));
    let (horizontal, spin) = (
        Quat::from_rotation_x(FRAC_PI_2),
        (parameters.scaled_speed() / radius).min(items::max_spin(parameters)),
    );
    let mut scene = scene_with_friction(rng.pick([0.3, 0.8]));
    let shell = Body::new(items::tube(radius, block.y, sides, Ends::Closed, rng), Vec3::ZERO);
    let drum = scene.add(Body {
        kind: BodyKind::Kinematic,
        ..shell.turned(horizontal).spinning(Vec3::Z * spin)
    });
    scene.bodies.extend(items::scatter(
        places.map(|place| horizontal * place),
        items::geometry,
        parameters,
        rng,
    ));
    let (contents, corner_radius) =
        (drum + 1..scene.bodies.len(), radius / (0.5 * TAU / sides as f32).cos());
    Mechanism::new(scene, Energy::Supplied, Mechanism::SHORTEST_RUN).chaotic().confining(
        contents,
        move |states, item| {
            let place = states[drum].local_position_of(&states[item]);
            place.xz().length() < corner_radius && place.y.abs() < 0.5 * block.y
        },
    )
}

/// A thin paddle spans a round pen, and turns with its tips at the parameters' speed. Each item
/// stays on its side of the paddle.
pub(crate) fn paddle(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let radius = CELL_SIDE * (0.5 * parameters.count as f32 + 1.5) * rng.uniform(1.0..=2.0);
    let mut scene = frictionless_scene();
    scene.restitution = rng.pick([0.0, 0.5]);
    let lengths = Vec3::new(2.5 * radius, 3.0 * CELL_SIDE, rng.log_uniform(0.05..=1.0));
    let blade = if rng.bool() { Geometry::Box(lengths) } else { Geometry::box_mesh(lengths, 2) };
    let spin = Vec3::Y * (parameters.scaled_speed() / radius).min(items::max_spin(parameters));
    let paddle = scene
        .add(Body { kind: BodyKind::Kinematic, ..Body::new(blade, Vec3::ZERO).spinning(spin) });
    scene.add(
        Body::new(items::tube(radius, 2.0 * CELL_SIDE, 32, Ends::Closed, rng), Vec3::ZERO).fixed(),
    );
    let side = |index: usize| if index.is_multiple_of(2) { 1.0 } else { -1.0 };
    let place = |index: usize| {
        Vec3::new((index / 2) as f32 * CELL_SIDE, 0.0, side(index) * (0.5 * CELL_SIDE + 0.5))
    };
    scene.bodies.extend(items::scatter(
        (0..parameters.count as usize).map(place),
        items::geometry,
        parameters,
        rng,
    ));
    // The paddle and the pen are the first two bodies.
    let contents = 2..scene.bodies.len();
    Mechanism::new(scene, Energy::Supplied, Mechanism::SHORTEST_RUN).chaotic().confining(
        contents,
        move |states, item| {
            let place = states[paddle].local_position_of(&states[item]);
            // The corners of the pen lie within 1% of its radius.
            place.z * side(item) > 0.0
                && place.xz().length() < 1.01 * radius
                && place.y.abs() < CELL_SIDE
        },
    )
}
