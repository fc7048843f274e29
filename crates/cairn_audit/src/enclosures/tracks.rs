//! Things that run along facets and over seams.

use std::f32::consts::TAU;

use cairn_scenes::{Body, Form};
use fastrand::Rng;
use glam::{Quat, Vec2, Vec3, Vec3Swizzles};

use super::items::{self, CELL};
use crate::Parameters;
use crate::mechanism::{Energy, Mechanism};
use crate::random::Spread;
use crate::structure::empty_scene;

/// A smooth ball runs round the inside of a loop. Each corner of the angle c leaves it cos c of its speed, so on a track
/// of radius r that falls as v/(1 + k·v·t/r), with k = −ln(cos c)/c.
pub(crate) fn bend(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (track, sides) = (rng.log_uniform(4.0..=40.0), rng.log_uniform_count(32..=128));
    let (speed, corner, mut scene) = (parameters.pace(), TAU / sides as f32, empty_scene(0.0));
    scene.add(Body::new(items::tube(track + 0.5, 6.0, sides, false, rng), Vec3::ZERO).fixed());
    let ball = scene
        .add(Body::new(Form::Ball(0.5), Vec3::X * track).moving(Vec3::Z * speed).weighing(1.0));
    let braking = -corner.cos().ln() / corner * speed / track;
    Mechanism::new(scene, Energy::Dissipated, TAU * track / speed)
        .weightless()
        .confining([ball], move |states, _| states[ball].position().xz().length() < track + 0.5)
        .knowing("speed", 0.0, move |states, time| {
            (states[ball].velocity.length() / speed - 1.0 / (1.0 + braking * time)).abs()
        })
}

/// Items are flung along a closed chute, which is the inside of a ring of triangles.
pub(crate) fn chute(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (bore, rounds) = (rng.uniform(1.3..=3.0), rng.u32(16..=48));
    let radius = (2.0 * bore).max(CELL * parameters.count as f32 / 5.0) * rng.uniform(1.0..=3.0);
    let (lean, mut scene) = (rng.rotation(), empty_scene(rng.pick([0.0, 0.3])));
    let ring = scene.add(
        Body::new(Form::ring(radius, bore + 0.02 * radius, rounds), Vec3::ZERO)
            .turned(lean)
            .fixed(),
    );
    let turn =
        |index: u32| lean * Quat::from_rotation_y(TAU * index as f32 / parameters.count as f32);
    let places = (0..parameters.count).map(|index| turn(index) * Vec3::X * radius);
    for (item, index) in items::scatter(places, items::form, parameters, rng).into_iter().zip(0..) {
        scene.add(item.moving(turn(index) * Vec3::Z * parameters.pace()));
    }
    let contents = ring + 1..scene.bodies.len();
    Mechanism::new(scene, Energy::Dissipated, 0.0).chaotic().confining(
        contents,
        move |states, item| {
            let place = states[ring].local(&states[item]);
            Vec2::new(place.xz().length() - radius, place.y).length() < bore + 0.04 * radius
        },
    )
}

/// Something with a flat bottom slides over level tiles, with cracks of up to a quarter of its length between them. It
/// loses speed at μg, and does not turn.
pub(crate) fn seams(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (friction, seconds) = (rng.pick([0.0, 0.2]), 1.0 / parameters.units().time);
    let speed = parameters.pace().min(200.0 / seconds);
    let (length, crack) = (rng.log_uniform(1.0..=5.0), rng.uniform(-0.1..=0.25).max(0.0));
    let lengths = Vec3::new(length, rng.log_uniform(0.02..=1.0), 6.0);
    let sheet = Form::grid(1, 1, |i, j| Vec3::new(i as f32 - 0.5, 0.5, j as f32 - 0.5) * lengths);
    let (tile, mut scene) =
        (rng.pick([Form::Box(lengths), Form::box_mesh(lengths, 1), sheet]), empty_scene(friction));
    let count = (1.1 * speed * seconds / length) as u32 + 2;
    for x in (0..count).map(|index| (length + crack) * index as f32) {
        scene.add(Body::new(tile.clone(), Vec3::new(x, -0.5 * lengths.y, 0.0)).fixed());
    }
    let height = rng.log_uniform(0.1..=1.0);
    let block = Vec3::ONE.with_y(height);
    let form = rng.pick([Form::Box(block), Form::Cylinder(0.5, height), Form::box_mesh(block, 1)]);
    let heading = Quat::from_rotation_y(rng.uniform(-1.0..=1.0).max(0.0));
    let slider = scene.add(
        Body::new(form, Vec3::Y * 0.5 * height)
            .turned(heading)
            .moving(Vec3::X * speed)
            .weighing(1.0),
    );
    // A step may take as much as it would of a slow slide's speed.
    let scale = speed + 20.0 * friction * parameters.timestep();
    Mechanism::new(scene, Energy::Dissipated, 0.0)
        .chaotic()
        .confining([slider], move |states, _| states[slider].position().y > 0.0)
        .knowing("slide", 0.0, move |states, time| {
            let right = Vec3::X * (speed - friction * time).max(0.0);
            (states[slider].velocity.distance(right) + 0.5 * states[slider].spin.length()) / scale
        })
}
