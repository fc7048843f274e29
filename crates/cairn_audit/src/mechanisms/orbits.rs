//! Bodies under forces that the game applies.

use std::f32::consts::TAU;

use cairn_scenes::{Body, Form, Pull};
use fastrand::Rng;
use glam::Vec3;

use crate::Parameters;
use crate::mechanism::{Energy, Mechanism};
use crate::random::Spread;
use crate::structure::empty_scene;

/// A force that is given once a step cannot tell of a motion much faster than this many radians a step.
const MAX_PHASE: [f32; 2] = [1.0, 0.2];

/// A body on a spring, or in orbit under an inverse square. It starts at its greatest distance, and keeps its
/// energy. So it gets that far again, and no further: the distance follows from its energy at any time.
pub(crate) fn orbit(parameters: &Parameters, rng: &mut Rng) -> Mechanism {
    let (is_spring, reach) = (rng.bool(), rng.uniform(2.0..=20.0));
    let rate = parameters.pace().min(MAX_PHASE[usize::from(!is_spring)] / parameters.timestep());
    // As a share of the speed on a circle.
    let share = if is_spring { rng.uniform(0.0..=1.0) } else { rng.uniform(0.9..=1.0) };
    let exponent = if is_spring { 1 } else { -2 };
    let strength = parameters.mass_ratio * rate * rate * reach.powi(1 - exponent);
    let moon = Body::new(Form::Ball(0.5), Vec3::X * reach).moving(Vec3::Z * share * rate * reach);
    let mut scene = empty_scene(0.0);
    let pull = Some(Pull { center: Vec3::ZERO, strength, exponent });
    scene.add(Body { pull, ..moon.weighing(parameters.mass_ratio).ghostly() });

    // In units of the reach and the rate.
    let energy = move |distance: f32, speed: f32| {
        0.5 * speed * speed + if is_spring { 0.5 * distance * distance } else { -distance.recip() }
    };
    let phase = rate * parameters.timestep();
    Mechanism::new(scene, Energy::Supplied, 20.0 * TAU / rate)
        .weightless()
        .knowing("reach", 0.0, move |states, _| {
            // Velocities that a step apart from their forces are off by this share.
            states[0].position().length() / reach - 1.0 - 0.125 * phase * phase
        })
        .knowing("energy", 0.0, move |states, _| {
            let (distance, speed) = (states[0].position().length(), states[0].velocity.length());
            let now = energy(distance / reach, speed / (rate * reach));
            // The velocity is the mean over the last step, and the position that at its end.
            (now / energy(1.0, share) - 1.0).abs() - phase
        })
}
