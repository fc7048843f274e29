//! Structures that hang. Every link is in tension, and no motion that the joints allow lowers the
//! centre of mass, so each is in stable equilibrium.
//!
//! The units are one body's size and mass, with g = 1. The payload is the body that loads the
//! structure, and `mass_ratio` sets its mass.

use cairn_scenes::{Body, Geometry, JointKind, Scene};
use fastrand::Rng;
use glam::{Quat, UVec3, Vec3};

use super::grid::Grid;
use crate::Parameters;
use crate::random::Distributions;
use crate::structure::{Structure, frictionless_scene};

/// Links on ball joints, or on hinges with crossed axes, straight down to the payload.
pub(crate) fn chain(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let mut scene = frictionless_scene();
    let hook = scene.add(knot(Vec3::ZERO).fixed());
    let kind = if rng.chance(0.25) { JointKind::Hinge } else { JointKind::Ball };
    let payload = hang_chain(&mut scene, hook, parameters.count - 1, kind);
    Structure::jointed(scene, payload, parameters.mass_ratio)
}

/// Small balls on taut ropes, straight down to the payload.
pub(crate) fn rope(parameters: &Parameters, _: &mut Rng) -> Structure {
    let mut scene = frictionless_scene();
    let mut last = scene.add(knot(Vec3::ZERO).fixed());
    for i in 1..=parameters.count {
        let next = scene.add(knot(Vec3::NEG_Y * i as f32));
        tie(&mut scene, JointKind::Rope, [last, next]);
        last = next;
    }
    Structure::jointed(scene, last, parameters.mass_ratio)
}

/// A welded jib, hinged at its foot and stayed from a mast above the hinge, with the payload on a
/// chain from its tip. Gravity can only turn the jib away from the mast, which draws the stay taut.
pub(crate) fn crane(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let mut scene = frictionless_scene();
    let segments = ((parameters.count as f32 * rng.uniform(0.1..=0.5)) as u32).clamp(1, 30);
    let slope = Quat::from_rotation_z(rng.uniform(0.0..=1.0));
    let mast = scene.add(knot(Vec3::Y * segments as f32 * rng.uniform(0.5..=1.0)).fixed());
    let mut last = mast;
    for i in (0..segments).map(|i| i as f32) {
        let segment =
            Body::new(Geometry::Box(Vec3::new(1.0, 0.3, 0.3)), slope * Vec3::X * (i + 0.5));
        let next = scene.add(segment.turned(slope).weighing(1.0));
        let kind = if last == mast { JointKind::Hinge } else { JointKind::Fixed };
        scene.join(kind, [last, next], slope * Vec3::X * i, Vec3::Z);
        last = next;
    }
    tie(&mut scene, JointKind::Rope, [mast, last]);
    let payload = hang_chain(&mut scene, last, parameters.count - 1 - segments, JointKind::Ball);
    Structure::jointed(scene, payload, parameters.mass_ratio)
}

/// A square net of ropes or rods, held around its rim, with the payload as a knot near its middle.
/// The net is cut to the shape that the force density method gives: if every link's tension is q
/// times its length, the knots keep their horizontal places, and their depths solve Poisson's
/// equation q·∇²d = −m·g.
pub(crate) fn net(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let kind = if rng.bool() { JointKind::Rope } else { JointKind::Rod };
    let side = parameters.count.isqrt() + 2;
    let grid = Grid(UVec3::new(side, 1, side));
    let is_free = |cell: &UVec3| [cell.x, cell.z].iter().all(|i| (1..side - 1).contains(i));
    let payload = grid.index(UVec3::new(side / 2, 0, side / 2));
    let free: Vec<_> = grid.cells().filter(is_free).map(|cell| grid.index(cell)).collect();
    let mass = |knot| if knot == payload { parameters.mass_ratio } else { 1.0 };
    let depths = solve_poisson(side as usize, &free, mass);
    let sag = rng.uniform(0.15..=0.4) * (side - 1) as f32;

    let mut scene = frictionless_scene();
    for (cell, depth) in grid.cells().zip(&depths) {
        let body = knot(grid.center(cell).with_y(-sag * (depth / depths[payload]) as f32));
        let index = scene.add(if is_free(&cell) { body } else { body.fixed() });
        for before in [UVec3::X, UVec3::Z].map(|step| cell.saturating_sub(step)) {
            if before != cell && (is_free(&before) || is_free(&cell)) {
                tie(&mut scene, kind, [grid.index(before), index]);
            }
        }
    }
    Structure::jointed(scene, payload, parameters.mass_ratio)
}

/// Solves ∇²d = −load on the `free` points of a square grid, with d = 0 elsewhere, by successive
/// over-relaxation. At the best factor, every run of `side` iterations cuts the error 500-fold.
fn solve_poisson(side: usize, free: &[usize], load: impl Fn(usize) -> f32) -> Vec<f64> {
    let factor = 2.0 / (1.0 + (std::f64::consts::PI / (side - 1) as f64).sin());
    let mut d = vec![0.0; side * side];
    for &i in (0..6 * side).flat_map(|_| free) {
        let balanced =
            0.25 * (d[i - 1] + d[i + 1] + d[i - side] + d[i + side] + f64::from(load(i)));
        d[i] += factor * (balanced - d[i]);
    }
    d
}

/// A small ball of unit mass, at which ropes or rods meet.
pub(crate) fn knot(center: Vec3) -> Body {
    Body::new(Geometry::Ball(0.25), center).weighing(1.0)
}

/// Joins the centres of two bodies by a rope or a rod.
pub(crate) fn tie(scene: &mut Scene, kind: JointKind, bodies: [usize; 2]) {
    scene.join(kind, bodies, scene.bodies[bodies[0]].pose.position.into(), Vec3::X);
}

/// Hangs links and then a ball from the centre of `hook`, and returns the ball.
fn hang_chain(scene: &mut Scene, hook: usize, links: u32, kind: JointKind) -> usize {
    let top = Vec3::from(scene.bodies[hook].pose.position);
    (0..=links).fold(hook, |last, i| {
        let geometry =
            if i < links { Geometry::Box(Vec3::new(0.2, 1.0, 0.2)) } else { Geometry::Ball(0.5) };
        let next = scene.add(Body::new(geometry, top - Vec3::Y * (i as f32 + 0.5)).weighing(1.0));
        let axis = [Vec3::X, Vec3::Z][i as usize % 2];
        scene.join(kind, [last, next], top - Vec3::Y * i as f32, axis);
        next
    })
}
