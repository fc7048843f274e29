//! Bodies under forces that the game applies.
//!
//! The units are one body's size and mass, with g = 1.

use std::f32::consts::TAU;

use cairn_scenes::{Body, Geometry, Pull};
use fastrand::Rng;
use glam::Vec3;

use crate::Parameters;
use crate::mechanism::{Energy, Mechanism};
use crate::random::Distributions;
use crate::structure::frictionless_scene;

/// The highest angular frequency of a spring, in radians a step. A force that is applied once a
/// step cannot describe a much faster motion.
const MAX_SPRING_PHASE: f32 = 1.0;

/// The highest angular frequency of an orbit, in radians a step.
const MAX_ORBIT_PHASE: f32 = 0.2;

/// A body on a spring, or in orbit under an inverse square. It starts at its greatest distance and
/// conserves its energy, so it gets that far again and no further.
pub(crate) fn orbit(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (is_spring, reach) = (rng.bool(), rng.uniform(2.0..=20.0));
    let max_phase = if is_spring { MAX_SPRING_PHASE } else { MAX_ORBIT_PHASE };
    let angular_frequency = parameters.scaled_speed().min(max_phase / parameters.timestep());
    // The initial speed, as a share of the speed on a circular orbit.
    let share = if is_spring { rng.uniform(0.0..=1.0) } else { rng.uniform(0.9..=1.0) };
    let exponent = if is_spring { 1 } else { -2 };
    let strength =
        parameters.mass_ratio * angular_frequency * angular_frequency * reach.powi(1 - exponent);
    let moon = Body::new(Geometry::Ball(0.5), Vec3::X * reach)
        .moving(Vec3::Z * share * angular_frequency * reach);
    let mut scene = frictionless_scene();
    let pull = Some(Pull { center: Vec3::ZERO, strength, exponent });
    scene.add(Body { pull, ..moon.weighing(parameters.mass_ratio).without_contacts() });

    // The energy per unit mass, in units of the reach and the angular frequency.
    let energy = move |distance: f32, speed: f32| {
        0.5 * speed * speed + if is_spring { 0.5 * distance * distance } else { -distance.recip() }
    };
    // The phase that passes in a step, in radians.
    let phase = angular_frequency * parameters.timestep();
    Mechanism::new(scene, Energy::Supplied, 20.0 * TAU / angular_frequency)
        .weightless()
        .with_closed_form("reach", move |states, _| {
            // Applying the force once a step lets the distance be off by the share phase²/8.
            states[0].position().length() / reach - 1.0 - 0.125 * phase * phase
        })
        .with_closed_form("energy", move |states, _| {
            let (distance, speed) = (states[0].position().length(), states[0].velocity.length());
            let now = energy(distance / reach, speed / (angular_frequency * reach));
            // The velocity is the mean over the last step, and the position is from the step's end.
            (now / energy(1.0, share) - 1.0).abs() - phase
        })
}
