//! Checks that a scene makes no energy, and loses none where nothing absorbs it.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_audit::FaultKind;

use super::Stage;

/// The most that the energy may rise, as a share of the first kinetic energy plus the weight times
/// the height.
const MAX_GAIN: f64 = 0.01;

/// Velocities lag poses by up to this share of a step.
const VELOCITY_LAG: f64 = 0.125;

/// A loss is measured against at least the energy of a fall by this many sizes.
const MIN_LOSS_SCALE_HEIGHT: f64 = 0.2;

/// The mechanical energy of some bodies and of their `Dof`s, in joules, and their weight in newtons.
#[derive(Clone, Copy, Default)]
struct Reading {
    kinetic: f64,
    /// The part of `kinetic` that is in `Dof`s.
    in_dofs: f64,
    potential: f64,
    /// How much the potential energy changes in the time by which the velocities lag.
    lag: f64,
    weight: f64,
}

impl Reading {
    /// Each body's centre of mass must be at its origin.
    fn of(stage: &Stage, bodies: &[Entity]) -> Self {
        let mut sum = Self::default();
        for &body in bodies {
            let (mass, velocity) = (stage.get::<ComputedMass>(body).value(), stage.velocity(body));
            let spin = stage.get::<Transform>(body).rotation.inverse()
                * stage.get::<AngularVelocity>(body).0;
            let turning = spin.dot(stage.get::<ComputedAngularInertia>(body).tensor() * spin);
            let dofs = stage.app.world().get::<CustomConstraints>(body).map_or(0.0, |custom| {
                custom.dofs.iter().map(|dof| dof.inertia * dof.speed * dof.speed).sum()
            });
            let weight = f64::from(mass * stage.gravity);
            sum.kinetic += 0.5 * f64::from(mass * velocity.length_squared() + turning + dofs);
            sum.in_dofs += 0.5 * f64::from(dofs);
            sum.potential += weight * f64::from(stage.position(body).y);
            sum.lag += weight * f64::from(velocity.y * stage.timestep()) * VELOCITY_LAG;
            sum.weight += weight;
        }
        sum
    }
}

/// Compares the energy after each frame with that at the start. Springs must start relaxed, since
/// their energy is not counted.
pub(super) struct EnergyCheck {
    bodies: Vec<Entity>,
    /// The height of the scene, in metres.
    height: f64,
    /// The size of a body in metres, if the scene must also keep its energy.
    conserved: Option<f64>,
    /// The energy of the bodies as they were spawned, in joules.
    spawned: f64,
    /// The reading after the first frame. By then the wheels spin, and bodies that were spawned with
    /// velocities that break their constraints have rightly lost some energy.
    first: Option<Reading>,
    /// The greatest kinetic energy so far, against which a loss is measured.
    peak: f64,
}

impl EnergyCheck {
    /// For a scene of this height that may lose energy. Its bodies have just been spawned, with a
    /// `Mass` and no spin.
    pub fn new(stage: &Stage, bodies: Vec<Entity>, height: f32) -> Self {
        let energy = |&body: &Entity| {
            let (speed, height) = (stage.velocity(body).length(), stage.position(body).y);
            f64::from(stage.get::<Mass>(body).0 * (0.5 * speed * speed + stage.gravity * height))
        };
        let spawned = bodies.iter().map(energy).sum();
        Self { bodies, height: height.into(), spawned, conserved: None, first: None, peak: 0.0 }
    }

    /// If `is_lossless`, also checks for a loss in a scene whose bodies have this size.
    pub fn conserved_if(self, is_lossless: bool, size: f32) -> Self {
        Self { conserved: is_lossless.then_some(size.into()), ..self }
    }

    pub fn check(&mut self, stage: &mut Stage) {
        let now = Reading::of(stage, &self.bodies);
        let first = *self.first.get_or_insert(now);
        self.peak = self.peak.max(now.kinetic);
        let energy = now.kinetic + now.potential;
        let gain = (energy - now.lag.abs() - self.spawned - first.in_dofs)
            / (first.kinetic + first.weight * self.height);
        stage.report_if(!gain.is_finite(), FaultKind::Burst, 0.0);
        stage.report_if(gain > MAX_GAIN, FaultKind::EnergyGain, gain as f32);
        if let Some(size) = self.conserved {
            let scale = self.peak.max(first.weight * MIN_LOSS_SCALE_HEIGHT * size);
            let loss = first.kinetic + first.potential - energy - now.lag.abs() - first.lag.abs();
            stage.grade("energy", (loss / scale).max(0.0) as f32);
        }
    }
}
