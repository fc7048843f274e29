//! Frames that their joints make rigid. Each is fixed to the ground, so it stands at any lean.
//!
//! The units are one body's size and mass, with g = 1. The payload is the body that loads the
//! structure, and `mass_ratio` sets its mass.

use cairn_scenes::{Body, Geometry, JointKind, Pose, Scene};
use fastrand::Rng;
use glam::{Quat, UVec3, Vec3};

use super::grid::Grid;
use super::hanging::{knot, tie};
use crate::Parameters;
use crate::random::Distributions;
use crate::structure::{Structure, frictionless_scene};

/// A column, wall or building of cubes, each welded to its neighbours and the lowest to the ground.
/// The last cube, at a top corner, is the payload.
pub(crate) fn welded(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let proportions = Vec3::new(1.0, rng.log_uniform(0.5..=30.0), rng.log_uniform(0.03..=1.0));
    let grid = Grid::of(parameters.count, proportions, UVec3::ONE);
    let mut scene = frictionless_scene();
    let cube = |cell| Body::new(Geometry::cube(1.0), grid.center(cell)).weighing(1.0);
    scene.bodies.extend(grid.cells().map(cube));
    let footing = Geometry::Box(grid.0.as_vec3().with_y(1.0));
    let ground = scene.add(Body::new(footing, Vec3::NEG_Y * 0.5).fixed());
    for (cell, step) in grid.cells().flat_map(|cell| UVec3::AXES.map(|step| (cell, step))) {
        let other = match cell.dot(step) {
            0 if step == UVec3::Y => ground,
            0 => continue,
            _ => grid.index(cell - step),
        };
        let anchor = grid.center(cell) - 0.5 * step.as_vec3();
        scene.join(JointKind::Fixed, [other, grid.index(cell)], anchor, Vec3::X);
    }

    // A storey carries at most the whole weight, on an arm of at most height·sin(lean). Two welds
    // one size apart could carry that moment alone, and twice their force is allowed.
    let (scene, lean) = leaning(scene, rng);
    let max_joint_force = Some(2.0 * (1.0 + grid.0.y as f32 * lean.sin()));
    Structure { max_joint_force, ..Structure::jointed(scene, ground - 1, parameters.mass_ratio) }
}

/// A tower of rods between knots, which are small balls. The last knot is the payload. Each knot is
/// tied to three of the storey below, by rods that do not lie in one plane. So the truss is rigid,
/// and statically determinate.
pub(crate) fn truss(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let proportions = Vec3::new(1.0, rng.log_uniform(0.5..=8.0), rng.log_uniform(0.5..=1.0));
    let storeys = Grid::of(parameters.count, proportions, UVec3::new(2, 1, 2));
    let grid = Grid(storeys.0 + UVec3::Y);
    let mut scene = frictionless_scene();
    for cell in grid.cells() {
        let body = knot(grid.center(cell));
        let index = scene.add(if cell.y == 0 { body.fixed() } else { body });
        if cell.y > 0 {
            let below = cell - UVec3::Y;
            let beside = |i: u32| i.checked_sub(1).unwrap_or(1);
            for foot in [below, below.with_x(beside(cell.x)), below.with_z(beside(cell.z))] {
                tie(&mut scene, JointKind::Rod, [grid.index(foot), index]);
            }
        }
    }
    let payload = scene.bodies.len() - 1;
    Structure::jointed(leaning(scene, rng).0, payload, parameters.mass_ratio)
}

/// Leaves a frame upright, or leans it by anything up to the horizontal. Returns the frame with its
/// lean in radians.
fn leaning(scene: Scene, rng: &mut Rng) -> (Scene, f32) {
    let lean = if rng.chance(0.25) { 0.0 } else { rng.log_uniform(1.0..=90.0).to_radians() };
    let axis = if rng.bool() { Vec3::X } else { Vec3::Z };
    (scene.placed(Pose::new(Vec3::ZERO, Quat::from_axis_angle(axis, lean))), lean)
}
