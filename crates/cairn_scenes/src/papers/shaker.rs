//! Anitescu and Tasora, section 5.1: size segregation in a shaker.
//!
//! The paper gives the balls, the friction, the timestep and the greatest amplitude. The box, the
//! crank's speed and the size of the intruders, which are the large balls, were chosen here.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! view.

use std::f32::consts::TAU;
use std::ops::Range;

use cairn_physics::Paper;
use glam::Vec3;

use super::{add_crank_drive, balls, loose_packing};
use crate::{Body, Geometry, Look, Pose, Run, Scene};

/// The diameter d of a small ball, in metres.
pub const DIAMETER: f32 = 0.026;

/// The index of the box among the bodies.
pub const BOX: usize = 0;

/// The mass of a small ball, in kilograms.
const SMALL_BALL_MASS: f32 = 0.01;
/// The inner width of the box, in metres.
const BOX_WIDTH: f32 = 0.42;

/// The diameter of an intruder over that of a small ball. Both are equally dense.
const INTRUDER_DIAMETERS: f32 = 3.0;

/// How the box is shaken.
#[derive(Clone, Copy, Debug)]
pub struct Shake {
    /// Half the box's stroke, in metres.
    pub amplitude: f32,
    /// The crank's speed Ω, in rad/s.
    pub speed: f32,
}

impl Shake {
    /// 0.5 mm at 48 Hz, which is 4.6 g. The balls rattle, but keep their places.
    pub const FINE: Self = Self { amplitude: 0.0005, speed: 300.0 };

    /// 10 mm at 9.5 Hz, which is 3.7 g. The bed is thrown, and turns over.
    pub const STRONG: Self = Self { amplitude: 0.01, speed: 60.0 };

    /// The timestep h = 2π/50Ω, in seconds: 50 steps for each turn of the crank.
    fn timestep(self) -> f32 {
        TAU / (50.0 * self.speed)
    }
}

/// This many small balls and three large ones, which start at the bottom, in a box on a crank. Each
/// step runs this many projected Gauss-Seidel `iterations`.
pub fn shaker(count: usize, shake: Shake, iterations: u32) -> Scene {
    let mut scene = Scene::new(0.3, 10.0, (Vec3::Y * 0.03, 1.1));
    let mut paper = Paper::new(iterations);
    // The envelope is the gap within which contacts are made. A bed that lands stops within a step,
    // so neighbours may meet at twice the speed of the box.
    paper.envelope = 0.04 * DIAMETER + 2.0 * shake.amplitude * shake.speed * shake.timestep();
    (scene.rate, scene.paper) = (shake.timestep().recip().into(), Some(paper));

    let (side, height) = (BOX_WIDTH + 4.0 * DIAMETER, 0.6);
    let floor = (Vec3::NEG_Y * DIAMETER, Vec3::new(side, 2.0 * DIAMETER, side));
    let walls = [Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z].map(|outward| {
        let lengths = Vec3::splat(side) - outward.abs() * (side - 2.0 * DIAMETER);
        ((outward * (0.5 * BOX_WIDTH + DIAMETER)).with_y(0.5 * height), lengths.with_y(height))
    });
    let parts =
        walls.into_iter().chain([floor]).map(|(at, size)| (Pose::at(at), Geometry::Box(size)));
    let tray = Body::new(Geometry::Compound(parts.collect()), Vec3::ZERO).weighing(50.0);
    scene.add(Body { look: Look::Hidden, ..tray });
    add_crank_drive(&mut scene, BOX, Vec3::NEG_Y * 2.0 * DIAMETER, shake.amplitude, shake.speed);

    let (small, large) = (0.5 * DIAMETER, 0.5 * INTRUDER_DIAMETERS * DIAMETER);
    let intruders = [(-0.2, -0.12), (0.2, -0.12), (0.0, 0.2)]
        .map(|(x, z)| Vec3::new(x * BOX_WIDTH, large, z * BOX_WIDTH));
    let is_free = |place: &Vec3| intruders.iter().all(|at| at.distance(*place) > large + small);
    for place in loose_packing(DIAMETER, 0.5 * BOX_WIDTH - 1.1 * small).filter(is_free).take(count)
    {
        scene.add(Body::new(Geometry::Ball(small), place).weighing(SMALL_BALL_MASS));
    }
    for place in intruders {
        scene.add(
            Body::new(Geometry::Ball(large), place)
                .weighing(SMALL_BALL_MASS * INTRUDER_DIAMETERS.powi(3)),
        );
    }
    scene
}

/// The indices of the large balls.
pub fn intruders(scene: &Scene) -> Range<usize> {
    scene.bodies.len() - 3..scene.bodies.len()
}

/// The deepest overlap of a ball with another or with the box, in diameters of a small ball.
pub fn overlap(scene: &Scene, run: &Run) -> f32 {
    let tray = run.body(BOX).pose();
    let with_box = |(index, radius): (usize, f32)| {
        let place = tray.inverse_transform_point(run.position(index).into());
        radius - place.y.min(0.5 * BOX_WIDTH - place.x.abs().max(place.z.abs()))
    };
    balls(scene).map(with_box).fold(super::deepest_overlap(scene, run), f32::max) / DIAMETER
}
