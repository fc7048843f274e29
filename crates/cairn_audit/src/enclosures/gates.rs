//! Sensors that are crossed at speed.
//!
//! The units are one loose body's size and mass, with g = 1.

use cairn_scenes::{Body, Geometry};
use fastrand::Rng;
use glam::Vec3;

use super::items::{self, MAX_RADIUS};
use crate::Parameters;
use crate::mechanism::{Energy, Mechanism, Trigger};
use crate::mechanisms::impacts::draw_impact_time;
use crate::random::Distributions;
use crate::structure::frictionless_scene;

/// Tumbling items fly through a thin sensor, and bounce off a thin, frictionless wall that a second
/// sensor lines. The items must trip both sensors, and not a third that is behind the wall.
pub(crate) fn gate(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (speed, wall_thickness) = (parameters.scaled_speed(), rng.log_uniform(0.2..=2.0));
    // The distance that the items fly to the wall, whose near face is at x = 0.
    let range = 3.0 * MAX_RADIUS + (speed * draw_impact_time(parameters, rng)).min(200.0);
    let (side, mut scene) = (16.0 * parameters.count as f32 + 20.0, frictionless_scene());
    scene.restitution = rng.pick([0.0, 0.5, 0.8]);
    let slab = |thickness: f32, x: f32| {
        Body::new(Geometry::Box(Vec3::splat(side).with_x(thickness)), Vec3::X * x).fixed()
    };
    scene.add(slab(wall_thickness, 0.5 * wall_thickness));
    let thickness = rng.log_uniform(0.02..=1.0);
    let sheet =
        Geometry::grid(2, 2, |i, j| 0.5 * side * Vec3::new(0.0, i as f32 - 1.0, j as f32 - 1.0));
    let mut curtain = slab(thickness, -0.5 * range);
    curtain.geometry = rng.pick([curtain.geometry.clone(), sheet]);
    let [gate, lining, hidden] =
        [curtain, slab(thickness, -0.5 * thickness), slab(1.0, wall_thickness + 1.0)]
            .map(|body| scene.add(body.sensing()));

    let lanes = (0..parameters.count).map(|lane| Vec3::new(-range - 1.0, 0.0, 8.0 * lane as f32));
    let mut triggers = Vec::new();
    for item in items::scatter(lanes, items::geometry, parameters, rng) {
        let body =
            scene.add(item.moving(Vec3::X * speed).spinning(items::spin(speed, parameters, rng)));
        // The time of flight to the wall, with a margin of 5% and a step.
        let due = 1.05 * (range + 1.0) / speed + parameters.timestep();
        triggers.extend([gate, lining].map(|sensor| Trigger { sensor, body, due: Some(due) }));
        triggers.push(Trigger { sensor: hidden, body, due: None });
    }
    let items = hidden + 1..scene.bodies.len();
    let mut mechanism =
        Mechanism::new(scene, Energy::Dissipated, Mechanism::SHORTEST_RUN).weightless().chaotic();
    mechanism.laws.triggers = triggers;
    mechanism.confining(items, move |states, item| states[item].position().x < 0.0)
}
