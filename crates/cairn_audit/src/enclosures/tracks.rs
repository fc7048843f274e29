//! Bodies that slide along facets and over seams, where internal edges can cause ghost collisions.
//!
//! The units are one loose body's size and mass, with g = 1.

use std::f32::consts::TAU;

use cairn_scenes::{Body, Geometry};
use fastrand::Rng;
use glam::{Quat, Vec2, Vec3, Vec3Swizzles};

use super::items::{self, CELL_SIDE, Ends};
use crate::Parameters;
use crate::mechanism::{Energy, Mechanism};
use crate::random::Distributions;
use crate::structure::{frictionless_scene, scene_with_friction};

/// A frictionless ball runs round the inside of a faceted loop. Each corner of angle c leaves the
/// ball cos c of its speed, so on a track of radius r the speed falls as v/(1 + k·v·t/r), with
/// k = −ln(cos c)/c.
pub(crate) fn bend(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (track_radius, sides) = (rng.log_uniform(4.0..=40.0), rng.log_uniform_count(32..=128));
    let (speed, corner, mut scene) =
        (parameters.scaled_speed(), TAU / sides as f32, frictionless_scene());
    scene.add(
        Body::new(items::tube(track_radius + 0.5, 6.0, sides, Ends::Open, rng), Vec3::ZERO).fixed(),
    );
    let ball = scene.add(
        Body::new(Geometry::Ball(0.5), Vec3::X * track_radius)
            .moving(Vec3::Z * speed)
            .weighing(1.0),
    );
    let braking = -corner.cos().ln() / corner * speed / track_radius;
    Mechanism::new(scene, Energy::Dissipated, TAU * track_radius / speed)
        .weightless()
        .confining([ball], move |states, _| {
            states[ball].position().xz().length() < track_radius + 0.5
        })
        .with_closed_form("speed", move |states, time| {
            (states[ball].velocity.length() / speed - 1.0 / (1.0 + braking * time)).abs()
        })
}

/// Items are flung along a closed chute, which is the inside of a ring of triangles.
pub(crate) fn chute(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (bore, rounds) = (rng.uniform(1.3..=3.0), rng.u32(16..=48));
    let radius =
        (2.0 * bore).max(CELL_SIDE * parameters.count as f32 / 5.0) * rng.uniform(1.0..=3.0);
    let (lean, mut scene) = (rng.rotation(), scene_with_friction(rng.pick([0.0, 0.3])));
    // The 2% of the radius makes up for what the facets cut off the bore.
    let ring = scene.add(
        Body::new(Geometry::ring(radius, bore + 0.02 * radius, rounds), Vec3::ZERO)
            .turned(lean)
            .fixed(),
    );
    let turn =
        |index: u32| lean * Quat::from_rotation_y(TAU * index as f32 / parameters.count as f32);
    let places = (0..parameters.count).map(|index| turn(index) * Vec3::X * radius);
    for (item, index) in
        items::scatter(places, items::geometry, parameters, rng).into_iter().zip(0..)
    {
        scene.add(item.moving(turn(index) * Vec3::Z * parameters.scaled_speed()));
    }
    let contents = ring + 1..scene.bodies.len();
    Mechanism::new(scene, Energy::Dissipated, Mechanism::SHORTEST_RUN).chaotic().confining(
        contents,
        move |states, item| {
            let place = states[ring].local_position_of(&states[item]);
            Vec2::new(place.xz().length() - radius, place.y).length() < bore + 0.04 * radius
        },
    )
}

/// A body with a flat bottom slides over level tiles, with cracks of up to a quarter of the body's
/// length between them. The body must slow down at μg, and not turn.
pub(crate) fn seams(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (friction, one_second) = (rng.pick([0.0, 0.2]), 1.0 / parameters.units().time);
    let speed = parameters.scaled_speed().min(200.0 / one_second);
    let (length, crack) = (rng.log_uniform(1.0..=5.0), rng.uniform(-0.1..=0.25).max(0.0));
    let lengths = Vec3::new(length, rng.log_uniform(0.02..=1.0), 6.0);
    let sheet =
        Geometry::grid(1, 1, |i, j| Vec3::new(i as f32 - 0.5, 0.5, j as f32 - 0.5) * lengths);
    let (tile, mut scene) = (
        rng.pick([Geometry::Box(lengths), Geometry::box_mesh(lengths, 1), sheet]),
        scene_with_friction(friction),
    );
    let count = (1.1 * speed * one_second / length) as u32 + 2;
    for x in (0..count).map(|index| (length + crack) * index as f32) {
        scene.add(Body::new(tile.clone(), Vec3::new(x, -0.5 * lengths.y, 0.0)).fixed());
    }
    let height = rng.log_uniform(0.1..=1.0);
    let block = Vec3::ONE.with_y(height);
    let geometry = rng.pick([
        Geometry::Box(block),
        Geometry::Cylinder(0.5, height),
        Geometry::box_mesh(block, 1),
    ]);
    let heading = Quat::from_rotation_y(rng.uniform(-1.0..=1.0).max(0.0));
    let slider = scene.add(
        Body::new(geometry, Vec3::Y * 0.5 * height)
            .turned(heading)
            .moving(Vec3::X * speed)
            .weighing(1.0),
    );
    // The error is relative to the initial speed plus what friction takes in 20 steps, so that a
    // slow slide may be off by one step's friction.
    let scale = speed + 20.0 * friction * parameters.timestep();
    Mechanism::new(scene, Energy::Dissipated, Mechanism::SHORTEST_RUN)
        .chaotic()
        .confining([slider], move |states, _| states[slider].position().y > 0.0)
        .with_closed_form("slide", move |states, time| {
            let expected = Vec3::X * (speed - friction * time).max(0.0);
            (states[slider].velocity.distance(expected) + 0.5 * states[slider].spin.length())
                / scale
        })
}
