//! The reported forces are those of equilibrium.

use cairn_scenes::{BodyKind, Scene};
use glam::DVec3;

use crate::fault::Finding;
use crate::{FaultKind, Force, Source, Trial};

/// The share of the load by which forces may be off. A game that shows a weight, or breaks a joint at a
/// rating, leaves about this margin.
const TOLERANCE: f64 = 0.05;

/// The sum of the forces on a free body: one body, or a whole structure.
#[derive(Clone, Copy, Default)]
struct FreeBody {
    net: DVec3,
    /// The sum of the magnitudes, which is twice the load that passes through.
    gross: f64,
    /// The most that friction, which is not reported, can add along gravity and across it.
    friction: [f64; 2],
}

impl FreeBody {
    fn weighing(mass: f64, scene: &Scene) -> Self {
        let weight = scene.gravity.as_dvec3() * mass;
        Self { net: weight, gross: weight.length(), friction: [0.0; 2] }
    }

    /// Adds a force, of which this is the body on the given side.
    fn add(&mut self, force: &Force, side: usize, scene: &Scene) {
        let vector = force.vector.as_dvec3() * [-1.0, 1.0][side];
        self.net += vector;
        self.gross += vector.length();
        if force.source == Source::Contact {
            // Friction is at most μ·N, in the plane of the contact. A level one has none along gravity.
            let most = vector * f64::from(scene.friction);
            self.friction[0] += most.cross(down(scene)).length();
            self.friction[1] += most.length();
        }
    }

    /// The net force that friction cannot explain, as a share of the load.
    fn imbalance(&self, scene: &Scene) -> f64 {
        let along = self.net.dot(down(scene)).abs() - self.friction[0];
        let across = self.net.cross(down(scene)).length() - self.friction[1];
        if self.gross.is_finite() { along.max(across) / (0.5 * self.gross) } else { f64::INFINITY }
    }
}

/// The forces balance on every body, and on every structure as a whole, where small errors would add up.
pub(super) fn in_equilibrium(trial: &Trial, scene: &Scene, forces: &[Force]) -> Option<Finding> {
    let free = |body| FreeBody::weighing(mass(scene, body), scene);
    let mut bodies: Vec<_> = (0..scene.bodies.len()).map(free).collect();
    let mut wholes: Vec<_> =
        masses(trial, scene).map(|mass| FreeBody::weighing(mass, scene)).collect();
    for (force, side) in forces.iter().flat_map(|force| [(force, 0), (force, 1)]) {
        let (body, other) = (force.bodies[side], force.bodies[1 - side]);
        bodies[body].add(force, side, scene);
        if scene.bodies[other].kind != BodyKind::Dynamic
            && let Some(structure) = structure_of(trial, body)
        {
            wholes[structure].add(force, side, scene);
        }
    }
    let bodies = trial.members().flatten().map(|body| (bodies[body].imbalance(scene), Some(body)));
    let wholes = wholes.iter().map(|whole| (whole.imbalance(scene), None));
    let (amount, body) = bodies.chain(wholes).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (amount > TOLERANCE).then_some(Finding {
        kind: FaultKind::Imbalance,
        amount: amount as f32,
        body,
    })
}

/// No joint bears more than the loads explain, since the structure was built without strain.
pub(super) fn free_of_self_stress(
    trial: &Trial,
    scene: &Scene,
    forces: &[Force],
) -> Option<Finding> {
    // All copies weigh the same.
    let weight = masses(trial, scene).next()? as f32 * scene.gravity.length();
    let most = trial.plan.statics?.max_joint_force? * weight;
    let joints = forces.iter().filter(|force| force.source == Source::Joint);
    let shares = joints.map(|force| (force.vector.length() / most, force.bodies[1]));
    let (amount, body) = shares.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (amount > 1.0).then_some(Finding { kind: FaultKind::SelfStress, amount, body: Some(body) })
}

fn down(scene: &Scene) -> DVec3 {
    scene.gravity.as_dvec3().normalize()
}

fn mass(scene: &Scene, body: usize) -> f64 {
    scene.bodies[body].mass.map_or(0.0, f64::from)
}

/// The mass of each structure.
fn masses(trial: &Trial, scene: &Scene) -> impl Iterator<Item = f64> {
    trial.members().map(|bodies| bodies.map(|body| mass(scene, body)).sum())
}

fn structure_of(trial: &Trial, body: usize) -> Option<usize> {
    trial.copies().position(|bodies| bodies.contains(&body))
}
