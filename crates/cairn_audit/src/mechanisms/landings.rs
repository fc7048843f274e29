//! Bodies that land hard. Nothing bounces, so they only lose energy, and they stay above what they
//! land on.
//!
//! The units are one body's size and mass, with g = 1. The payload is the body that has the mass
//! `mass_ratio`.

use std::f32::consts::FRAC_PI_3;

use cairn_scenes::{Body, Geometry, JointKind, Pose, Scene};
use fastrand::Rng;
use glam::{Quat, Vec3, Vec3Swizzles};

use super::spinners::any_form;
use crate::Parameters;
use crate::mechanism::{Energy, Mechanism, post, worst};
use crate::random::Distributions;
use crate::structure::{bounds, frictionless_scene, scene_with_friction};

/// The time for which a landing is watched, in the scene's units.
const DURATION: f32 = 20.0;

/// The highest speed of a landing, in sizes a second: 25 m/s for a limb of half a metre.
const MAX_LANDING_SPEED: f32 = 50.0;

/// The speed of a landing, in the scene's units.
fn landing_speed(parameters: &Parameters) -> f32 {
    parameters.scaled_speed() * (MAX_LANDING_SPEED / parameters.speed).min(1.0)
}

/// A ball falls on a level net of ropes, which is held around its rim, and is taut or has some
/// slack.
pub(crate) fn trampoline(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (side, slack) =
        (parameters.count.isqrt().max(3) as usize + 2, rng.pick([0.0, 0.02, 0.05, 0.2]));
    let (mut scene, half) = (scene_with_friction(0.5), 0.5 * (side - 1) as f32);
    for (i, j) in (0..side).flat_map(|i| (0..side).map(move |j| (i, j))) {
        let center = Vec3::new(i as f32 - half, 0.0, j as f32 - half);
        let is_rim = |i: usize| i.is_multiple_of(side - 1);
        let knot = Body::new(Geometry::Ball(0.25), center);
        let index =
            scene.add(if is_rim(i) || is_rim(j) { knot.fixed() } else { knot.weighing(1.0) });
        // Ropes run to the knots before this one in X and in Z, but not along the rim.
        for (back, applies) in [(side, i > 0 && !is_rim(j)), (1, j > 0 && !is_rim(i))] {
            if applies {
                scene.join(
                    JointKind::Rope,
                    [index - back, index],
                    scene.bodies[index - back].pose.position.into(),
                    Vec3::X,
                );
            }
        }
    }
    scene.joints.iter_mut().for_each(|rope| rope.slack = slack);
    let ball = Body::new(Geometry::Ball(1.5), (0.3 * rng.direction()).with_y(2.0));
    drop_payload_on(scene, ball, [half, half], half * (1.0 + slack), parameters)
}

/// A crate falls on a bridge of hinged planks, which is straight or hangs in an arc.
pub(crate) fn bridge(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (count, slope) = (parameters.count + 2, rng.pick([0.0, 0.1, 0.3, 0.6]));
    let turn = |i: u32| Quat::from_rotation_z(slope * (2.0 * i as f32 / (count - 1) as f32 - 1.0));
    let span: f32 = (0..count).map(|i| (turn(i) * Vec3::X).x).sum();
    let (mut scene, mut end) = (scene_with_friction(0.5), Vec3::X * -0.5 * span);
    let mut last = scene.add(post(end));
    for i in 0..count {
        let plank =
            Body::new(Geometry::Box(Vec3::new(0.85, 0.15, 4.0)), end + turn(i) * Vec3::X * 0.5);
        let next = scene.add(plank.turned(turn(i)).weighing(1.0));
        scene.join(JointKind::Hinge, [last, next], end, Vec3::Z);
        (last, end) = (next, end + turn(i) * Vec3::X);
    }
    let bank = scene.add(post(end));
    scene.join(JointKind::Hinge, [last, bank], end, Vec3::Z);
    let load = Body::new(Geometry::cube(2.0), Vec3::new(rng.uniform(-0.3..=0.3), 1.3, 0.0));
    let mut bridge =
        drop_payload_on(scene, load, [0.5 * span, 1.0], 0.5 * count as f32, parameters);
    // No finite tension holds a straight bridge, so its joints must open, and the engine may add
    // energy as it closes them.
    if slope == 0.0 {
        bridge.laws.energy = Energy::Corrected;
    }
    bridge
}

/// Drops a payload on a net or bridge that is held at y = 0, and spans `half_spans` either side of
/// the origin in X and Z. Links that are `length` long from the rim to the middle can hang no
/// deeper than Pythagoras allows with 5% of stretch, though the payload may go over the side.
fn drop_payload_on(
    mut scene: Scene,
    payload: Body,
    half_spans: [f32; 2],
    length: f32,
    parameters: &Parameters,
) -> Mechanism {
    let payload =
        payload.moving(Vec3::NEG_Y * landing_speed(parameters)).weighing(parameters.mass_ratio);
    let (payload, sag) =
        (scene.add(payload), ((1.05 * length).powi(2) - half_spans[0].powi(2)).sqrt());
    Mechanism::new(scene, Energy::Dissipated, DURATION).chaotic().with_closed_form(
        "depth",
        move |states, _| {
            let position = states[payload].position();
            if position.xz().abs().cmplt(half_spans.into()).all() { -position.y - sag } else { 0.0 }
        },
    )
}

/// A torso with up to four limbs, on sockets and knees, is thrown at the ground in any pose.
pub(crate) fn ragdoll(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let mut doll = frictionless_scene();
    let torso = doll.add(
        Body::new(Geometry::Box(Vec3::new(1.0, 1.6, 0.6)), Vec3::ZERO)
            .weighing(parameters.mass_ratio),
    );
    // For each limb: its last body so far, the point where the next is joined, and its direction.
    let mut limbs = [
        (0.3, -0.8, Vec3::NEG_Y),
        (-0.3, -0.8, Vec3::NEG_Y),
        (0.5, 0.6, Vec3::X),
        (-0.5, 0.6, Vec3::NEG_X),
    ]
    .map(|(x, y, along)| (torso, Vec3::new(x, y, 0.0), along));
    for i in 0..parameters.count as usize {
        let (parent, root, along) = limbs[i % 4];
        let limb = Body::new(Geometry::Capsule(0.15, 0.7), root + 0.5 * along).weighing(1.0);
        let limb = doll.add(limb.turned(Quat::from_rotation_arc(Vec3::Y, along)));
        let socket = (JointKind::Socket { swing: FRAC_PI_3, twist: 0.3 }, along);
        let (kind, axis) = if parent == torso {
            socket
        } else {
            rng.pick([socket, (JointKind::Knee(2.0), Vec3::Z)])
        };
        doll.join(kind, [parent, limb], root, axis);
        limbs[i % 4] = (limb, root + along, along);
    }
    let velocity =
        Vec3::new(rng.uniform(0.0..=1.0), -1.0, 0.0).normalize() * landing_speed(parameters);
    doll.bodies.iter_mut().for_each(|body| body.velocity = velocity);
    let turn = rng.rotation();
    doll.bodies.iter_mut().for_each(|body| body.pose = Pose::new(Vec3::ZERO, turn) * body.pose);
    with_ground_below(doll, parameters, rng)
}

/// A stick, plate or disc drops on the ground. It spins about its own axis, and tips slowly.
pub(crate) fn stick(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (mut scene, turn) =
        (frictionless_scene(), Quat::from_rotation_z(rng.log_uniform(0.01..=1.5)));
    let spin = turn * Vec3::new(rng.log_uniform(0.01..=0.3), 1.0, 0.0) * parameters.scaled_speed();
    scene.add(Body::new(any_form(rng), Vec3::ZERO).turned(turn).spinning(spin).weighing(1.0));
    with_ground_below(scene, parameters, rng)
}

/// Puts the ground just under a scene, and checks that no body's centre sinks into the ground.
fn with_ground_below(mut scene: Scene, parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (count, ground) = (scene.bodies.len(), bounds(&scene)[0].y - rng.uniform(0.1..=0.5));
    let side = 20.0 + 6.0 * parameters.speed;
    scene.friction = rng.uniform(0.2..=1.0);
    scene.add(
        Body::new(Geometry::Box(Vec3::new(side, 2.0, side)), Vec3::Y * (ground - 1.0)).fixed(),
    );
    Mechanism::new(scene, Energy::Dissipated, DURATION).chaotic().with_closed_form(
        "depth",
        move |states, _| {
            let over = states[..count]
                .iter()
                .filter(|it| it.position().xz().abs().max_element() < 0.5 * side);
            worst(over.map(|state| ground - state.position().y))
        },
    )
}
