//! Anitescu 2006, section 10.1: what the convex relaxation does to a sliding particle and a sliding
//! bar. The relaxation opens a contact that slides at the speed v by μ·v, where μ is the friction
//! coefficient. h is the timestep, and units are SI.

use cairn_physics::Paper;
use cairn_physics::ccp::{Cone, FrictionLaw, Iteration, Problem};
use glam::{DMat2, DVec2, Quat, Vec3};

use super::planar;
use crate::{Body, Freedom, Geometry, Run, Scene};

/// Table 10.1 as printed: the paper's values of [`table_row`], for k from 0.
pub const TABLE_10_1: [f64; 8] = [
    5.6314784e-2,
    1.7416198e-2,
    6.7389905e-3,
    2.1011170e-3,
    7.6112319e-4,
    2.6647317e-4,
    9.2498029e-5,
    3.2649217e-5,
];

/// The friction coefficient of the sliding [`particle`].
pub const FRICTION: f32 = 0.3;

/// The speed at which the [`particle`] and the [`bar`] start, in m/s.
pub const SPEED: f32 = 3.0;

/// The radius in metres of the particle, which is a ball that cannot turn, and of the bar, which is
/// a capsule.
const RADIUS: f32 = 0.05;

/// The collision envelope in metres, which keeps the contact present at any height that the
/// relaxation reaches.
const ENVELOPE: f32 = 1.0;

/// The path of a unit mass that is thrown from (0, 3) at (3, 0), for 4 s with μ = 0.2 and g = 9.8.
/// Its contact with the ground is in the problem of every step.
pub fn thrown_path(law: FrictionLaw, h: f64) -> Vec<DVec2> {
    let mut iteration = Iteration::default();
    (iteration.law, iteration.tolerance) = (law, 1e-14);
    let (mut position, mut velocity) = (DVec2::new(0.0, 3.0), DVec2::new(3.0, 0.0));
    let step = |_| {
        velocity.y -= 9.8 * h;
        let (cones, w) = (vec![Cone::Friction { coefficient: 0.2 }], (0..3).map(|i| (i, i, 1.0)));
        let problem = Problem::new(cones, w, vec![velocity.y + position.y / h, velocity.x, 0.0]);
        let solution = problem.and_then(|problem| iteration.solve(&problem));
        let impulses = solution.expect("a valid problem").impulses;
        velocity += DVec2::new(impulses[1], impulses[0]);
        position += velocity * h;
        position
    };
    (0..(4.0 / h).round() as usize).map(step).collect()
}

/// Row k of Table 10.1: at h = 0.1/2ᵏ, the spectral norm of the N × 2 matrix of differences between
/// the relaxed and the exact path, over 2ᵏ.
pub fn table_row(k: i32) -> f64 {
    let scale = 2f64.powi(k);
    let [relaxed, exact] =
        [FrictionLaw::Convex, FrictionLaw::Coulomb].map(|law| thrown_path(law, 0.1 / scale));
    let differences = relaxed.into_iter().zip(exact).map(|(a, b)| a - b);
    let gram: DMat2 = differences.map(|d| DMat2::from_cols(d * d.x, d * d.y)).sum();
    let mean = gram.x_axis.x.midpoint(gram.y_axis.y);
    (mean + (gram.x_axis.x - mean).hypot(gram.x_axis.y)).sqrt() / scale
}

/// An empty floor under the time-stepping scheme `paper`, with steps of `h` seconds.
fn plane(mut paper: Paper, friction: f32, seconds: f64, h: f64, view: (Vec3, f32)) -> Scene {
    paper.envelope = ENVELOPE;
    Scene { rate: h.recip(), paper: Some(paper), ..Scene::new(friction, seconds, view) }
        .with_floor(30.0)
}

/// A particle of unit mass at this height, which moves along X at [`SPEED`].
fn point_mass(height: f32) -> Body {
    let ball = Body::new(Geometry::Ball(RADIUS), Vec3::Y * (RADIUS + height));
    Body { freedom: Freedom::Translation, ..ball.weighing(1.0).moving(Vec3::X * SPEED) }
}

/// The throw of [`thrown_path`], at h = 0.0125.
pub fn thrown() -> Scene {
    let mut scene = plane(Paper::new(100), 0.2, 4.0, 0.0125, (Vec3::new(1.5, 1.2, 0.0), 7.0));
    scene.gravity.y = -9.8;
    scene.add(point_mass(3.0));
    scene
}

/// A particle that sets off along the floor at this height, with steps of `h`.
pub fn particle(height: f32, h: f64) -> Scene {
    let mut scene = plane(Paper::new(100), FRICTION, 0.8, h, (Vec3::X * 0.8, 2.2));
    scene.add(point_mass(height));
    scene
}

/// The height to which the relaxation throws a particle that starts in contact, as h shrinks.
pub fn hop_height(gravity: f32) -> f32 {
    (FRICTION * SPEED / (1.0 + FRICTION * FRICTION)).powi(2) / (2.0 * gravity)
}

/// After each step of a [`particle`]: the time, its height, and the height hμ|v| at which it would
/// glide.
pub fn heights(scene: &Scene) -> Vec<[f64; 3]> {
    let mut run = Run::new(scene);
    let step = |_| {
        run.step();
        let (position, velocity) = (run.last().pose().position, run.last().velocity().linear);
        let glide = f64::from(FRICTION * velocity.x.abs()) / scene.rate;
        [run.time(), (position.y - RADIUS).into(), glide]
    };
    (0..scene.steps()).map(step).collect()
}

/// Painlevé's bar: 2 m long, at 72° with μ = 0.75 and a moment of inertia of 1/16. It is dropped
/// 0.2 m while it moves at 3 m/s, foot first. No finite force could keep that foot sliding on the
/// floor.
pub fn bar(h: f64) -> Scene {
    let mut scene = plane(planar(100), 0.75, 1.0, h, (Vec3::new(1.0, 0.8, 0.0), 6.0));
    let lean = Quat::from_rotation_z(18f32.to_radians());
    let center = Vec3::Y * ((lean * Vec3::Y).y + RADIUS + 0.2);
    let bar =
        Body::new(Geometry::Capsule(RADIUS, 2.0), center).turned(lean).moving(Vec3::X * SPEED);
    scene.add(Body { inertia: Some(1.0 / 16.0), freedom: Freedom::Planar, ..bar.weighing(1.0) });
    scene
}

/// Where the foot of the [`bar`] is, every 0.1 s.
pub fn foot_path(scene: &Scene) -> Vec<Vec3> {
    let (mut run, steps) = (Run::new(scene), (0.1 * scene.rate).round() as usize);
    let sample = |_| {
        (0..steps).for_each(|_| run.step());
        Vec3::from(run.last().pose().transform_point(Vec3::NEG_Y.into())) - Vec3::Y * RADIUS
    };
    (0..scene.steps() / steps).map(sample).collect()
}

/// The [`bar`] under exact Coulomb friction, by Anitescu and Hart's method LCP1.
pub fn exact_bar(h: f64) -> Scene {
    let mut paper = Paper::reference(super::disks::method(FrictionLaw::Lcp1, 1e-8));
    paper.envelope = ENVELOPE;
    Scene { paper: Some(paper), ..bar(h) }
}

/// The greatest distance between the corresponding points of two paths.
pub fn distance(first: &[Vec3], second: &[Vec3]) -> f32 {
    first.iter().zip(second).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max)
}
