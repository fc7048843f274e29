//! Anitescu and Hart, section 5.3, and Anitescu 2006, section 10.2: stacks and shaken beds of
//! disks.
//!
//! A disk is a ball that is held in the XY plane and given a disk's inertia. In that plane the
//! circular cone is the papers' cone of two facets, so Anitescu and Tasora's Algorithm 1 solves
//! Anitescu and Hart's convex problem, LCP3. μ is the friction coefficient, and h the timestep in
//! seconds.

use std::f32::consts::{PI, TAU};

use cairn_physics::ccp::{Cone, FrictionLaw, Iteration, Problem, Solution};
use glam::Vec3;

use super::{SURFACED, add_crank_drive, planar, share_below};
use crate::{Body, Freedom, Geometry, Run, Scene};

/// The three methods of Anitescu and Hart, by name.
pub const METHODS: [(&str, FrictionLaw); 3] =
    [("LCP1", FrictionLaw::Lcp1), ("LCP2", FrictionLaw::Lcp2), ("LCP3", FrictionLaw::Convex)];

/// Table 1 of Anitescu and Hart: μ, and the error of LCP3 in the first step of 210 disks.
pub const TABLE_1: [[f64; 2]; 5] =
    [[0.1, 0.06], [0.2, 0.12], [0.4, 0.07], [0.6, 1e-8], [0.8, 8e-11]];

/// A disk of unit density by area, at (x, y).
fn disk(radius: f32, x: f32, y: f32) -> Body {
    let (ball, mass) =
        (Body::new(Geometry::Ball(radius), Vec3::new(x, y, 0.0)), PI * radius * radius);
    let inertia = Some(0.5 * mass * radius * radius);
    Body { inertia, freedom: Freedom::Planar, ..ball.weighing(mass) }
}

/// A triangle of touching disks of radius 3 on a plank, with `base` of them in its lowest row. h =
/// 0.05.
pub fn cannonballs(base: usize, friction: f32) -> Scene {
    let width = 6.0 * base as f32;
    let mut scene = Scene::new(friction, 10.0, (Vec3::Y * 0.35 * width, 2.0 * width));
    (scene.rate, scene.paper) = (20.0, Some(planar(1000)));
    scene.add(
        Body::new(Geometry::Box(Vec3::new(20.0 * width, 6.0, 12.0)), Vec3::NEG_Y * 3.0).fixed(),
    );
    for row in 0..base {
        for i in 0..base - row {
            let x = 6.0 * i as f32 - 3.0 * (base - row - 1) as f32;
            scene.add(disk(3.0, x, 3.0 + 27f32.sqrt() * row as f32));
        }
    }
    scene
}

/// The iteration for one of the [`METHODS`], which stops at the residual `tolerance`.
pub fn method(law: FrictionLaw, tolerance: f64) -> Iteration {
    let mut iteration = Iteration::default();
    (iteration.law, iteration.tolerance) = (law, tolerance);
    iteration
}

/// Anitescu and Hart's error: the fastest that a contact opens while it carries a load.
pub fn lift(problem: &Problem, solution: &Solution) -> f64 {
    let contacts = problem.cones().iter().filter(|cone| matches!(cone, Cone::Friction { .. }));
    let normals = (0..contacts.count()).map(|contact| 3 * contact);
    let loaded = normals.filter(|&row| solution.impulses[row] > 0.0);
    loaded.map(|row| solution.velocities[row]).fold(0.0, f64::max)
}

/// The seconds in one shake of the [`brazil_nut`] scene.
const PERIOD: f32 = 2.5;

/// A disk of radius 5, the nut, under `count` disks of radius 1.5, between fixed walls, on a bar
/// that a crank shakes. μ = 0.5 and h = 0.1. The width, the stroke of 6 and its period are not in
/// the paper, and were chosen here.
pub fn brazil_nut(count: usize, restitution: f32) -> Scene {
    let width = 45.0;
    let mut scene = Scene::new(0.5, 100.0 * f64::from(PERIOD), (Vec3::Y * 20.0, 130.0));
    let mut paper = planar(200);
    paper.envelope = 0.5;
    (scene.rate, scene.restitution, scene.paper) = (10.0, restitution, Some(paper));
    for side in [-1.0, 1.0] {
        let place = Vec3::new(side * (0.5 * width + 3.0), 70.0, 0.0);
        scene.add(Body::new(Geometry::Box(Vec3::new(6.0, 150.0, 6.0)), place).fixed());
    }
    let bar = Body::new(Geometry::Box(Vec3::new(width - 1.0, 6.0, 6.0)), Vec3::NEG_Y * 3.0);
    let bar = scene.add(bar.weighing(1e5));
    add_crank_drive(&mut scene, bar, Vec3::NEG_Y * 3.0, 3.0, TAU / PERIOD);

    let (columns, mut rng) = ((width / 3.3 - 0.5) as usize, fastrand::Rng::with_seed(8));
    let pitch = width / (columns as f32 + 0.5);
    let place = |i: usize| {
        let (row, column) = (i / columns, i % columns);
        let x = (column as f32 + 0.5 + 0.5 * (row % 2) as f32) * pitch - 0.5 * width;
        (x + 0.25 * (rng.f32() - 0.5), 1.5 + 3.0 * row as f32)
    };
    for (x, y) in (0..).map(place).filter(|&(x, y)| x.hypot(y - 5.0) > 6.5).take(count) {
        scene.add(disk(1.5, x, y));
    }
    scene.add(disk(5.0, 0.0, 5.0));
    scene
}

/// Shakes a [`brazil_nut`] until the nut has surfaced, or the scene's time is up. After each shake,
/// returns the share of the disks that lie below the nut's top.
pub fn rise(scene: &Scene) -> Vec<f64> {
    let (mut run, steps) = (Run::new(scene), (f64::from(PERIOD) * scene.rate).round() as usize);
    let mut shares = Vec::new();
    while shares.len() < scene.steps() / steps && shares.last().is_none_or(|&s| s < SURFACED) {
        (0..steps).for_each(|_| run.step());
        shares.push(share_below(scene, &run, scene.bodies.len() - 1));
    }
    shares
}
