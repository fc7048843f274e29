//! Anitescu and Tasora, section 5.2: granular flow from a silo.
//!
//! The paper gives the balls, the friction, the timestep, the iterations and the vessel's width.
//! The slope of the funnel and its orifice were chosen here.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! view.

use std::f32::consts::TAU;

use cairn_physics::Paper;
use glam::{Quat, Vec3};

use super::{balls, fit_line, loose_packing, overlap_among};
use crate::{Body, Geometry, Look, Run, Scene};

/// The diameter d of a ball, in metres.
pub const DIAMETER: f32 = 0.06;

/// The projected Gauss-Seidel iterations in a step.
pub const ITERATIONS: u32 = 140;

/// How high the orifice lies above the floor, in metres.
const ORIFICE_HEIGHT: f32 = 20.0 * DIAMETER;

/// The number of flat plates that make the round vessel.
const SECTORS: usize = 24;

/// This many balls in a vessel 3.5 m wide, whose floor slopes at 30° to an orifice of 10 diameters.
pub fn silo(count: usize) -> Scene {
    vessel(count, 1.75, 5.0 * DIAMETER, 30f32.to_radians().tan())
}

/// This many balls in a vessel with a flat floor. `width` and `orifice` are in diameters of a ball.
pub fn flat_silo(count: usize, width: f32, orifice: f32) -> Scene {
    vessel(count, 0.5 * width * DIAMETER, 0.5 * orifice * DIAMETER, 0.0)
}

/// A vessel of `count` balls. `radius` and `orifice` are radii in metres, and `slope` is the
/// floor's rise over its run.
fn vessel(count: usize, radius: f32, orifice: f32, slope: f32) -> Scene {
    let floor_at = |distance: f32| (distance - orifice).max(0.0) * slope;
    let fits = |place: &Vec3| {
        let distance = place.with_y(0.0).length();
        distance < 0.99 * radius - 0.5 * DIAMETER && place.y > floor_at(distance) + 0.7 * DIAMETER
    };
    let places: Vec<_> = loose_packing(DIAMETER, radius).filter(fits).take(count).collect();
    let top = places.last().map_or(0.0, |place| place.y).max(floor_at(radius)) + 4.0 * DIAMETER;

    let view =
        (Vec3::Y * 0.5 * (ORIFICE_HEIGHT + top), 2.2 * (ORIFICE_HEIGHT + top).max(2.0 * radius));
    let mut scene = Scene::new(0.6, 5.0, view).with_floor(12.0).with_walls(6.0, ORIFICE_HEIGHT);
    let mut paper = Paper::new(ITERATIONS);
    // The envelope, the gap within which contacts are made, is one step's travel of a ball that
    // leaves the orifice.
    paper.envelope = 0.25 * DIAMETER;
    (scene.rate, scene.paper) = (100.0, Some(paper));

    // Each plate is an outline of (distance from the axis, height), swept through one sector.
    let (thickness, rim) = (2.0 * DIAMETER, floor_at(radius));
    let plate = |outline: [(f32, f32); 4]| {
        let side =
            |turn: f32| outline.map(|(x, y)| Quat::from_rotation_y(turn) * Vec3::new(x, y, 0.0));
        Geometry::Hull([side(0.0), side(TAU / SECTORS as f32)].concat())
    };
    let outer = radius + thickness;
    let funnel = plate([
        (orifice, 0.0),
        (outer, floor_at(outer)),
        (outer, rim - thickness),
        (orifice + thickness, -thickness),
    ]);
    let wall =
        plate([(radius, rim - thickness), (radius, top), (outer, top), (outer, rim - thickness)]);
    for sector in 0..SECTORS {
        let turn = Quat::from_rotation_y(TAU * sector as f32 / SECTORS as f32);
        let place = |geometry: &Geometry| {
            Body::new(geometry.clone(), Vec3::Y * ORIFICE_HEIGHT).turned(turn).fixed()
        };
        scene.add(place(&funnel));
        scene.add(Body { look: Look::Hidden, ..place(&wall) });
    }
    for place in places {
        // The mass is that of graphite, which changes nothing but the units of the impulses.
        scene.add(
            Body::new(Geometry::Ball(0.5 * DIAMETER), place + Vec3::Y * ORIFICE_HEIGHT)
                .weighing(0.21),
        );
    }
    scene
}

/// The number of balls that have left the vessel.
pub fn drained(scene: &Scene, run: &Run) -> usize {
    let is_out = |&(index, _): &(usize, f32)| {
        let ball = run.world.body(run.bodies[index]);
        ball.is_none_or(|ball| ball.pose().position.y < ORIFICE_HEIGHT - DIAMETER)
    };
    balls(scene).filter(is_out).count()
}

/// The deepest overlap of two balls that are still in the vessel, in diameters.
pub fn overlap_inside(scene: &Scene, run: &Run) -> f32 {
    let balls = balls(scene).map(|(index, radius)| (run.position(index), radius));
    overlap_among(balls.filter(|(center, _)| center.y > ORIFICE_HEIGHT).collect()) / DIAMETER
}

/// The time and the [`drained`] count after each step, until half the balls have left or the
/// scene's time is up. Balls are removed before they reach the floor.
pub fn drain(scene: &Scene) -> impl Iterator<Item = [f64; 2]> {
    let mut run = Run::new(scene);
    let step = move |_| {
        run.step();
        for (index, _) in balls(scene) {
            let id = run.bodies[index];
            if run.world.body(id).is_some_and(|ball| ball.pose().position.y < 0.5 * ORIFICE_HEIGHT)
            {
                run.world.remove_body(id);
            }
        }
        [run.time(), drained(scene, &run) as f64]
    };
    let half = 0.5 * balls(scene).count() as f64;
    (0..scene.steps()).map(step).take_while(move |&[_, count]| count < half)
}

/// From the last three quarters of a [`drain`], when the bed has settled: the balls that left each
/// second, and how steadily they left, as the share of the count's variance that a constant rate
/// explains.
pub fn flow(counts: &[[f64; 2]]) -> [f64; 2] {
    let [_, rate, steadiness] = fit_line(&counts[counts.len() / 4..]);
    [rate, steadiness]
}

/// Fits Beverloo's law, `flow ∝ (D − kd)^2.5`, to pairs of D/d and flow, where D is the orifice's
/// diameter and d a ball's. Returns k, and the share of the variance that the law explains.
pub fn beverloo(flows: &[[f64; 2]]) -> [f64; 2] {
    let points: Vec<_> = flows.iter().map(|&[orifice, flow]| [orifice, flow.powf(0.4)]).collect();
    let [intercept, slope, explained] = fit_line(&points);
    [-intercept / slope, explained]
}
