//! Loose items of every kind of shape, and the walls that enclose them.
//!
//! The units are one loose body's size and mass, with g = 1.

use std::f32::consts::{PI, TAU};

use cairn_scenes::{Body, Geometry, Pose};
use fastrand::Rng;
use glam::{Quat, Vec2, Vec3};

use crate::Parameters;
use crate::random::Distributions;

/// The furthest that any item reaches from its centre of mass, in sizes.
pub(super) const MAX_RADIUS: f32 = 0.9;

/// The side of the cubic cell that an item starts in, in sizes.
pub(super) const CELL_SIDE: f32 = 2.0 * MAX_RADIUS + 0.1;

/// The highest spin of an item or a container, in radians a second.
const MAX_SPIN: f32 = 200.0;

/// A random shape of any kind, about one size long.
pub(super) fn geometry(rng: &mut Rng) -> Geometry {
    let thin = rng.log_uniform(0.15..=1.0);
    let knob = |y: f32| (Pose::at(Vec3::Y * y), Geometry::Ball(0.25));
    match rng.u32(..9) {
        0 => Geometry::Ball(0.5),
        1 => Geometry::Box(Vec3::new(1.0, thin, rng.uniform(thin..=1.0))),
        2 => Geometry::Capsule(0.35 * thin, 1.0),
        3 => Geometry::Cylinder(0.5, thin),
        4 => centered_on_mass(Geometry::Cone(0.5 * thin.sqrt(), 1.0)),
        5 => Geometry::icosahedron(0.5),
        6 => Geometry::Compound(vec![
            knob(-0.5),
            knob(0.5),
            (Pose::IDENTITY, Geometry::Cylinder(0.1, 1.0)),
        ]),
        _ => mesh(rng),
    }
}

/// A random closed or open triangle mesh.
pub(super) fn mesh(rng: &mut Rng) -> Geometry {
    match rng.u32(..4) {
        0 => Geometry::box_mesh(Vec3::new(1.0, rng.log_uniform(0.2..=1.0), 0.8), rng.u32(1..=2)),
        1 => Geometry::ring(0.4, 0.15, 10),
        // A bowl, and half a pipe.
        2 => centered_on_mass(Geometry::lathe(8, 3, |t| {
            Vec2::from_angle(0.5 * PI * (t - 1.0)) * 0.5
        })),
        _ => centered_on_mass(Geometry::grid(4, 1, |i, j| {
            Quat::from_rotation_z(0.25 * PI * i as f32) * Vec3::new(-0.4, 0.0, j as f32 - 0.5)
        })),
    }
}

/// Shifts a geometry so that its centre of mass is at the origin.
fn centered_on_mass(geometry: Geometry) -> Geometry {
    let center = geometry.shape().expect("a valid geometry").mass_properties(1.0).center;
    Geometry::Compound(vec![(Pose::at(-center), geometry)])
}

/// Items at these places, in one to three shapes from `geometry` and in random orientations. The
/// first item has the mass `mass_ratio`, and the others a mass of one.
pub(super) fn scatter(
    places: impl IntoIterator<Item = Vec3>,
    geometry: fn(&mut Rng) -> Geometry,
    parameters: &Parameters,
    rng: &mut Rng,
) -> Vec<Body> {
    let geometries: Vec<_> = (0..rng.u32(1..=3)).map(|_| geometry(rng)).collect();
    let item = |(index, place): (usize, Vec3)| {
        let mass = if index == 0 { parameters.mass_ratio } else { 1.0 };
        Body::new(geometries[index % geometries.len()].clone(), place)
            .turned(rng.rotation())
            .weighing(mass)
    };
    places.into_iter().enumerate().map(item).collect()
}

/// The centres of `count` cells in a block about the origin, and the side lengths of the block.
pub(super) fn cells(count: u32) -> (impl Iterator<Item = Vec3>, Vec3) {
    let side = (count as f32).cbrt().ceil() as u32;
    let counts = Vec3::splat(side as f32).with_y(count.div_ceil(side * side) as f32);
    let cell = move |i: u32| {
        Vec3::new((i % side) as f32, (i / (side * side)) as f32, (i / side % side) as f32)
    };
    ((0..count).map(move |i| (cell(i) - 0.5 * (counts - 1.0)) * CELL_SIDE), counts * CELL_SIDE)
}

/// A random angular velocity that moves an item's surface at up to `speed`. It is zero a third of
/// the time.
pub(super) fn spin(speed: f32, parameters: &Parameters, rng: &mut Rng) -> Vec3 {
    rng.direction() * speed.min(max_spin(parameters)) * rng.uniform(-0.5..=1.0).max(0.0)
}

/// [`MAX_SPIN`] in the scene's units.
pub(super) fn max_spin(parameters: &Parameters) -> f32 {
    MAX_SPIN * parameters.units().time
}

/// Walls of boards or of triangles, around a space with these side lengths.
pub(super) fn room(inside: Vec3, rng: &mut Rng) -> Geometry {
    match rng.bool() {
        true => Geometry::closed_box(inside, rng.log_uniform(0.05..=1.0)),
        false => Geometry::box_mesh(inside, rng.log_uniform_count(1..=8)),
    }
}

/// Whether a [`tube`] has lids.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ends {
    Open,
    Closed,
}

/// A tube of boards or of triangles about the Y axis, whose flat sides are at `radius`.
pub(super) fn tube(radius: f32, height: f32, sides: u32, ends: Ends, rng: &mut Rng) -> Geometry {
    let lids = ends == Ends::Closed;
    // The angle that a side spans, and the thickness of a board.
    let (corner, wall) = (TAU / sides as f32, rng.log_uniform(0.05..=1.0));
    let outer = radius / (0.5 * corner).cos();
    if rng.bool() {
        let profile = [(0.0, -0.5), (outer, -0.5), (outer, 0.5), (0.0, 0.5)];
        let profile = if lids { &profile[..] } else { &profile[1..3] };
        return Geometry::grid(sides, profile.len() as u32 - 1, |i, j| {
            let (x, y) = profile[j as usize];
            Quat::from_rotation_y(corner * ((i % sides) as f32 + 0.5))
                * Vec3::new(x, y * height, 0.0)
        });
    }
    // The boards are 5% wider than the sides, so that they overlap.
    let board =
        Geometry::Box(Vec3::new(wall, height + 2.0 * wall, 2.1 * radius * (0.5 * corner).tan()));
    let side =
        |turn: Quat| (Pose::new(turn * Vec3::X * (radius + 0.5 * wall), turn), board.clone());
    let lid = |up: f32| {
        (Pose::at(Vec3::Y * up * (height + wall)), Geometry::Cylinder(outer + wall, wall))
    };
    let sides = (0..sides).map(|i| side(Quat::from_rotation_y(corner * i as f32)));
    Geometry::Compound(sides.chain([-0.5, 0.5].map(lid).into_iter().filter(|_| lids)).collect())
}
