//! Planks that step out over the edge of a table.
//!
//! Every centre of mass lies over every plank, so the planks could only tip as one, about the edge.
//! They do so if and only if their common centre of mass is beyond the edge.
//!
//! The units are one body's size and mass, with g = 1. The payload is the body that loads the
//! structure, and `mass_ratio` sets its mass.

use cairn_scenes::{Body, Geometry};
use fastrand::Rng;
use glam::Vec3;

use crate::random::Distributions;
use crate::structure::{Structure, scene_with_friction};
use crate::{Load, Parameters};

/// The side lengths of a plank.
const PLANK_SIZE: Vec3 = Vec3::new(1.0, 0.1, 0.4);
/// The side lengths of the table.
const TABLE_SIZE: Vec3 = Vec3::splat(1.5);

/// The side of the payload, a cube on the top plank.
const PAYLOAD_SIDE: f32 = 0.1;

/// How much further out the top plank lies than the lowest.
const TOP_PLANK_OFFSET: f32 = 0.35;

/// An overhang whose centre of mass is over the table, both with the payload and without.
pub(crate) fn standing(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let pile = Pile::new(parameters, rng);
    let edge = center_of_mass(&pile.planks).max(center_of_mass(&pile.with_payload())) + pile.margin;
    pile.on_table(edge)
}

/// An overhang whose centre of mass is beyond the edge, or gets there when the load changes.
pub(crate) fn toppling(parameters: &Parameters, rng: &mut Rng) -> Structure {
    let pile = Pile::new(parameters, rng);
    let bodies =
        if parameters.load == Load::Removed { pile.planks.clone() } else { pile.with_payload() };
    let edge = center_of_mass(&bodies) - pile.margin;

    // Tipping as one, the pile gains speed at g·margin/k² or more, where k is its radius of
    // gyration about the edge. No body is longer than one, so a body's own share of k² is under
    // 0.1. By Gauss's principle, slipping only hastens the fall. The pile gets the time to turn by
    // a radian. Half of that turn already moves the top plank far enough to count as toppled.
    let pivot = Vec3::X * edge;
    let gyration_squared = mean(&bodies, |center| center.distance_squared(pivot) + 0.1);
    Structure {
        topples_within: Some((2.0 * gyration_squared / pile.margin).sqrt()),
        ..pile.on_table(edge)
    }
}

/// The bodies on a table whose top is at y = 0, with the lowest plank at x = 0.
struct Pile {
    planks: Vec<Body>,
    payload: Body,
    /// How far the centre of mass is to be from the edge: at least four times what a player could
    /// see.
    margin: f32,
    friction: f32,
}

impl Pile {
    /// A payload that will be removed is a counterweight, on the inner end of the top plank. Any
    /// other payload is on that plank's middle. The payload weighs as much as the planks or more,
    /// so either change of load moves the centre of mass outward by at least a quarter of
    /// [`TOP_PLANK_OFFSET`], which is over twice the margin.
    fn new(parameters: &Parameters, rng: &mut Rng) -> Self {
        let count = parameters.count as f32;
        let plank = |i: f32| {
            let center =
                Vec3::new(TOP_PLANK_OFFSET * i / (count - 1.0), (i + 0.5) * PLANK_SIZE.y, 0.0);
            Body::new(Geometry::Box(PLANK_SIZE), center).weighing(1.0)
        };
        let x = if parameters.load == Load::Removed {
            TOP_PLANK_OFFSET - 0.4
        } else {
            TOP_PLANK_OFFSET
        };
        let payload = Body::new(
            Geometry::cube(PAYLOAD_SIDE),
            Vec3::new(x, count * PLANK_SIZE.y + 0.5 * PAYLOAD_SIDE, 0.0),
        );
        Self {
            planks: (0..parameters.count).map(|i| plank(i as f32)).collect(),
            payload: payload.weighing(parameters.mass_ratio.max(count)),
            margin: rng.uniform(0.02..=0.04),
            friction: rng.log_uniform(0.3..=1.0),
        }
    }

    fn with_payload(&self) -> Vec<Body> {
        self.planks.iter().chain([&self.payload]).cloned().collect()
    }

    /// Sets the pile on a table whose edge is at x = `edge`.
    fn on_table(self, edge: f32) -> Structure {
        let lifted = |mut body: Body| {
            body.pose.position.y += TABLE_SIZE.y;
            body
        };
        let mut scene = scene_with_friction(self.friction);
        scene.bodies.extend(self.planks.into_iter().map(lifted));
        let center = Vec3::new(edge - 0.5 * TABLE_SIZE.x, 0.5 * TABLE_SIZE.y, 0.0);
        scene.add(Body::new(Geometry::Box(TABLE_SIZE), center).fixed());
        Structure::on_floor(scene, Some(lifted(self.payload)))
    }
}

/// The X coordinate of the bodies' common centre of mass.
fn center_of_mass(bodies: &[Body]) -> f32 {
    mean(bodies, |center| center.x)
}

/// The mean of a function of the bodies' centres, weighted by mass.
fn mean(bodies: &[Body], function: impl Fn(Vec3) -> f32) -> f32 {
    let mass = |body: &Body| body.mass.unwrap_or_default();
    let sum: f32 = bodies.iter().map(|body| mass(body) * function(body.pose.position.into())).sum();
    sum / bodies.iter().map(mass).sum::<f32>()
}
