//! Piles of loose bodies. All would stand without friction, so any friction will do.
//!
//! The units are one body's size and mass, with g = 1. The payload is the body that loads the
//! structure, and `mass_ratio` sets its mass.

use std::f32::consts::{FRAC_PI_2, TAU};

use cairn_scenes::{Body, Geometry, Scene};
use fastrand::Rng;
use glam::{Quat, UVec3, Vec3};

use super::grid::Grid;
use crate::Parameters;
use crate::random::Distributions;
use crate::structure::{Structure, scene_with_friction};

/// An empty scene with a random coefficient of friction.
fn with_any_friction(rng: &mut Rng) -> Scene {
    scene_with_friction(rng.log_uniform(0.3..=1.0))
}

fn block(lengths: Vec3, center: Vec3, mass: f32) -> Body {
    Body::new(Geometry::Box(lengths), center).weighing(mass)
}

/// Cubes, slabs or discs, each up to 2% of a size off the axis, with the payload on top. Every
/// centre of mass is near the axis, and every face covers a circle of nearly half a size around the
/// axis.
pub(crate) fn stack(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let mut scene = with_any_friction(rng);
    let (height, twisted) =
        (if rng.bool() { 1.0 } else { rng.log_uniform(0.15..=1.0) }, rng.bool());
    let geometry = match rng.chance(0.25) {
        true => Geometry::Cylinder(0.5, height),
        false => Geometry::Box(Vec3::ONE.with_y(height)),
    };
    let layers = parameters.count - 1;
    for layer in 0..layers {
        let [x, z] = [(); 2].map(|()| rng.uniform(-0.02..=0.02));
        let body = Body::new(geometry.clone(), Vec3::new(x, (layer as f32 + 0.5) * height, z));
        let twist = if twisted { rng.uniform(0.0..=TAU) } else { 0.0 };
        scene.add(body.turned(Quat::from_rotation_y(twist)).weighing(1.0));
    }
    let top = Vec3::Y * (layers as f32 * height + 0.5);
    Structure::on_floor(scene, Some(block(Vec3::ONE, top, parameters.mass_ratio)))
}

/// A flat pyramid of cubes, whose apex is the payload.
pub(crate) fn pyramid(parameters: &Parameters, rng: &mut Rng) -> Structure {
    stepped(parameters, rng, |side| UVec3::new(side, 1, 1))
}

/// A square pyramid of cubes, whose apex is the payload.
pub(crate) fn square_pyramid(parameters: &Parameters, rng: &mut Rng) -> Structure {
    stepped(parameters, rng, |side| UVec3::new(side, 1, side))
}

/// A stepped pyramid, whose layer of a given side has the cells that `layer` returns. Each cube
/// rests evenly on the two or four below. The contact patches of all layers lie over each other, so
/// the loads pass straight down through them.
fn stepped(parameters: &Parameters, rng: &mut Rng, layer: fn(u32) -> UVec3) -> Structure {
    let mut scene = with_any_friction(rng);
    // The cubes of a layer touch, or have small gaps between them.
    let pitch = if rng.bool() { 1.0 } else { rng.uniform(1.01..=1.1) };
    let cubes = |base| (1..=base).map(|side| layer(side).element_product()).sum::<u32>();
    let base = (3..).find(|&base| cubes(base) > parameters.count).expect("a finite count") - 1;
    for side in (2..=base).rev() {
        let grid = Grid(layer(side));
        for cell in grid.cells() {
            let center = (grid.center(cell) * pitch).with_y((base - side) as f32 + 0.5);
            scene.add(block(Vec3::ONE, center, 1.0));
        }
    }
    let apex = block(Vec3::ONE, Vec3::Y * (base as f32 - 0.5), parameters.mass_ratio);
    Structure::on_floor(scene, Some(apex))
}

/// A plumb, dry wall in running bond, with a heavy brick on top. The loads pass straight down
/// through the middle of each half brick.
pub(crate) fn wall(parameters: &Parameters, rng: &mut Rng) -> Structure {
    const BRICK: Vec3 = Vec3::new(1.0, 1.0 / 3.0, 0.5);
    const BRICK_GAP: f32 = 0.01;
    const MAX_COURSES: u32 = 60;
    let mut scene = with_any_friction(rng);
    let courses = (parameters.count as f32 * rng.log_uniform(0.25..=8.0)).sqrt() as u32;
    let courses = courses.clamp(1, MAX_COURSES);
    let length = (parameters.count / courses).saturating_sub(1).max(1);
    for course in 0..courses {
        let shift = 0.5 * (course % 2) as f32;
        for i in (0..length + course % 2).map(|i| i as f32) {
            let (from, to) = ((i - shift).max(0.0), (i + 1.0 - shift).min(length as f32));
            let center = Vec3::new(0.5 * (from + to - length as f32), course as f32 + 0.5, 0.0);
            scene.add(block(BRICK.with_x(to - from - BRICK_GAP), center * BRICK, to - from));
        }
    }
    let top = Vec3::Y * (courses as f32 + 0.5) * BRICK;
    Structure::on_floor(scene, Some(block(BRICK, top, parameters.mass_ratio)))
}

/// Columns of touching cubes under a heavy lid, which covers all the columns.
pub(crate) fn pallet(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let mut scene = with_any_friction(rng);
    let proportions = Vec3::new(1.0, rng.log_uniform(0.3..=3.0), rng.log_uniform(0.5..=1.0));
    let grid = Grid::of(parameters.count - 1, proportions, UVec3::ONE);
    scene.bodies.extend(grid.cells().map(|cell| block(Vec3::ONE, grid.center(cell), 1.0)));
    let lengths = grid.0.as_vec3();
    let lid = block(lengths.with_y(0.8), Vec3::Y * (lengths.y + 0.4), parameters.mass_ratio);
    Structure::on_floor(scene, Some(lid))
}

/// Close-packed logs in a rack, under a heavy board. Every log lies in the groove of two others, or
/// of one and the rack, so none can move without lifting what is above it.
pub(crate) fn logs(parameters: &Parameters, rng: &mut Rng) -> Structure {
    const LENGTH: f32 = 3.0;
    let mut scene = with_any_friction(rng);
    let geometry =
        if rng.bool() { Geometry::Cylinder(0.5, LENGTH) } else { Geometry::Capsule(0.5, LENGTH) };
    let columns = ((parameters.count as f32 * rng.log_uniform(0.5..=3.0)).sqrt() as u32).max(3);
    let (rows, width) = ((parameters.count / columns).max(1), columns as f32);
    // Close-packed rows lie √3/2 of a diameter apart.
    let level = |row: u32| 0.5 + row as f32 * 0.75f32.sqrt();
    for row in 0..rows {
        let logs = columns - row % 2;
        for i in 0..logs {
            let center = Vec3::new(i as f32 - 0.5 * (logs - 1) as f32, level(row), 0.0);
            let log = Body::new(geometry.clone(), center).turned(Quat::from_rotation_x(FRAC_PI_2));
            scene.add(log.weighing(1.0));
        }
    }
    let top = level(rows - 1) + 0.5;
    for side in [-0.5, 0.5] {
        let center = Vec3::new(side * (width + 1.0), 0.5 * top, 0.0);
        scene.add(Body::new(Geometry::Box(Vec3::new(1.0, top, LENGTH)), center).fixed());
    }
    let board = Vec3::new(width - 0.5, 0.5, 0.8 * LENGTH);
    Structure::on_floor(scene, Some(block(board, Vec3::Y * (top + 0.25), parameters.mass_ratio)))
}
