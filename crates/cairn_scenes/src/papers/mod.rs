//! The experiments of the papers that Cairn comes from, by Anitescu, Tasora and Hart: their scenes,
//! and what is measured in those scenes.
//!
//! Each scene takes the figures that its paper prints, and says which were chosen here.

pub mod disks;
pub mod shaker;
pub mod silo;
pub mod sliding;

use std::f32::consts::FRAC_PI_2;

use cairn_physics::Paper;
use glam::{Quat, Vec3};

use crate::{Body, Geometry, JointKind, Run, Scene};

/// Anitescu and Tasora's Algorithm 1 for a scene in a plane. A contact there has two rows and not
/// three, so the mean of its diagonal gives the step length η = 2/trace, which is the
/// over-relaxation factor ω = 2/3. At ω = 1 both disks and bars diverge.
fn planar(iterations: u32) -> Paper {
    let mut paper = Paper::new(iterations);
    paper.iteration.omega = 2.0 / 3.0;
    paper
}

/// Shakes the body `driven` up and down with a motor, a crank and a rod, from the bottom of its
/// stroke. The rod meets the body at `pin`, `amplitude` is half the stroke, and `speed` is the
/// crank's, in rad/s.
///
/// The parts weigh as much as that body does, since a few projected Gauss-Seidel iterations cannot
/// pass a load through much lighter parts.
fn add_crank_drive(scene: &mut Scene, driven: usize, pin: Vec3, amplitude: f32, speed: f32) {
    let mass = scene.bodies[driven].mass.expect("the driven body has a mass");
    let (foot, part) =
        (pin - Vec3::Y * 10.0 * amplitude, |body: Body| body.weighing(mass).without_contacts());
    let axle = foot + Vec3::Y * amplitude;
    let stand = Body::new(Geometry::cube(2.0 * amplitude), axle - Vec3::Z * 2.5 * amplitude);
    let stand = scene.add(stand.fixed().without_contacts());
    let wheel =
        Body::new(Geometry::Cylinder(3.0 * amplitude, amplitude), axle - Vec3::Z * amplitude);
    let crank = scene.add(part(wheel.turned(Quat::from_rotation_x(FRAC_PI_2))));
    let bar = Geometry::Box(Vec3::new(1.0, 11.0, 1.0) * amplitude);
    let rod = scene.add(part(Body::new(bar, pin.midpoint(foot))));
    scene.join(JointKind::Motor(speed), [stand, crank], axle, Vec3::Z);
    scene.join(JointKind::Hinge, [crank, rod], foot, Vec3::Z);
    scene.join(JointKind::Hinge, [rod, driven], pin, Vec3::Z);
    scene.join(JointKind::Slider, [stand, driven], pin, Vec3::Y);
}

/// Places for balls of this diameter, layer by layer from y = 0 and within ±`reach`: a face-centred
/// lattice, loose enough that each ball can be moved at random without touching another.
fn loose_packing(diameter: f32, reach: f32) -> impl Iterator<Item = Vec3> {
    let (pitch, mut rng) = (0.8 * diameter, fastrand::Rng::with_seed(7));
    let end = (reach / pitch) as i32;
    let layer = move |y| (-end..=end).flat_map(move |z| (-end..=end).map(move |x| [x, y, z]));
    (1..).flat_map(layer).filter(|[x, y, z]| (x + y + z) % 2 == 0).map(move |cell| {
        let jitter = Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5;
        Vec3::from(cell.map(|i| i as f32)) * pitch + jitter * 0.07 * diameter
    })
}

/// The index and radius of each ball of a scene.
fn balls(scene: &Scene) -> impl Iterator<Item = (usize, f32)> {
    scene.bodies.iter().enumerate().filter_map(|(index, body)| match body.geometry {
        Geometry::Ball(radius) => Some((index, radius)),
        _ => None,
    })
}

/// The deepest overlap of two balls, from their centres and not from the engine's contacts.
pub fn deepest_overlap(scene: &Scene, run: &Run) -> f32 {
    overlap_among(balls(scene).map(|(index, radius)| (run.position(index), radius)).collect())
}

/// The deepest overlap among balls that are given by centre and radius, by sweep and prune along X.
fn overlap_among(mut balls: Vec<(Vec3, f32)>) -> f32 {
    balls.sort_by(|a, b| (a.0.x - a.1).total_cmp(&(b.0.x - b.1)));
    let overlaps = balls.iter().enumerate().flat_map(|(i, &(center, radius))| {
        let near = balls[i + 1..].iter().take_while(move |b| b.0.x - b.1 < center.x + radius);
        near.map(move |b| radius + b.1 - center.distance(b.0))
    });
    overlaps.fold(0.0, f32::max)
}

/// The [`share_below`] from which a ball counts as having risen to the top.
pub const SURFACED: f64 = 0.95;

/// For the ball at `index`, the share of the scene's balls whose centres lie below its top.
pub fn share_below(scene: &Scene, run: &Run, index: usize) -> f64 {
    let radius = balls(scene).find(|ball| ball.0 == index).map_or(0.0, |ball| ball.1);
    let top = run.position(index).y + radius;
    let below = balls(scene).filter(|&(ball, _)| run.position(ball).y < top).count();
    below as f64 / balls(scene).count() as f64
}

/// The intercept and slope of the least-squares line, and the share of the variance that it
/// explains (R²).
pub fn fit_line(points: &[[f64; 2]]) -> [f64; 3] {
    let mean =
        |f: &dyn Fn(&[f64; 2]) -> f64| points.iter().map(f).sum::<f64>() / points.len() as f64;
    let centre = [mean(&|p| p[0]), mean(&|p| p[1])];
    let moment = |i: usize, j: usize| mean(&|p| (p[i] - centre[i]) * (p[j] - centre[j]));
    let slope = moment(0, 1) / moment(0, 0);
    [centre[1] - slope * centre[0], slope, slope * moment(0, 1) / moment(1, 1)]
}
