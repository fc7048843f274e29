//! Checks that the forces which an engine reports for a structure are in equilibrium, and free of
//! self-stress: forces in redundant joints that cancel each other and carry no load.

use cairn_scenes::{BodyKind, Scene};
use glam::DVec3;

use crate::fault::Finding;
use crate::{FaultKind, Force, Source, Trial};

/// The share of the load by which forces may be off. A game that shows a weight, or breaks a joint
/// at a rating, leaves about this margin.
const MAX_IMBALANCE: f64 = 0.05;

/// A free-body diagram: the sum of the forces on one body, or on a whole structure.
#[derive(Clone, Copy, Default)]
struct FreeBody {
    /// The vector sum of the forces, in newtons.
    net: DVec3,
    /// The sum of the forces' magnitudes, which is twice the load that passes through.
    gross: f64,
    /// The most force that friction, which is not reported, can add along gravity, in newtons.
    friction_along: f64,
    /// The most force that friction can add across gravity, in newtons.
    friction_across: f64,
}

impl FreeBody {
    /// A free body of this mass, with its weight as the only force.
    fn weighing(mass: f64, scene: &Scene) -> Self {
        let weight = scene.gravity.as_dvec3() * mass;
        Self { net: weight, gross: weight.length(), ..Self::default() }
    }

    /// Adds a force that acts on this free body as `force.bodies[side]`.
    fn add(&mut self, force: &Force, side: usize, scene: &Scene) {
        let vector = force.vector.as_dvec3() * [-1.0, 1.0][side];
        self.net += vector;
        self.gross += vector.length();
        if force.source == Source::Contact {
            // Friction is at most μ·N, in the plane of the contact. A level contact has none along
            // gravity.
            let max_friction = vector * f64::from(scene.friction);
            self.friction_along += max_friction.cross(down(scene)).length();
            self.friction_across += max_friction.length();
        }
    }

    /// The net force that friction cannot explain, as a share of the load.
    fn imbalance(&self, scene: &Scene) -> f64 {
        let along = self.net.dot(down(scene)).abs() - self.friction_along;
        let across = self.net.cross(down(scene)).length() - self.friction_across;
        if self.gross.is_finite() { along.max(across) / (0.5 * self.gross) } else { f64::INFINITY }
    }
}

/// Checks that the forces balance on every body, and on every structure as a whole, where small
/// errors would add up.
pub(super) fn in_equilibrium(trial: &Trial, scene: &Scene, forces: &[Force]) -> Option<Finding> {
    let free = |body| FreeBody::weighing(mass(scene, body), scene);
    let mut bodies: Vec<_> = (0..scene.bodies.len()).map(free).collect();
    let mut wholes: Vec<_> =
        copy_masses(trial, scene).map(|mass| FreeBody::weighing(mass, scene)).collect();
    for (force, side) in forces.iter().flat_map(|force| [(force, 0), (force, 1)]) {
        let (body, other) = (force.bodies[side], force.bodies[1 - side]);
        bodies[body].add(force, side, scene);
        if scene.bodies[other].kind != BodyKind::Dynamic
            && let Some(structure) = copy_of(trial, body)
        {
            wholes[structure].add(force, side, scene);
        }
    }
    let bodies =
        trial.dynamic_bodies().flatten().map(|body| (bodies[body].imbalance(scene), Some(body)));
    let wholes = wholes.iter().map(|whole| (whole.imbalance(scene), None));
    let (amount, body) = bodies.chain(wholes).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (amount > MAX_IMBALANCE).then_some(Finding {
        kind: FaultKind::Imbalance,
        amount: amount as f32,
        body,
    })
}

/// Checks that no joint carries more than the loads explain, since the structure was built without
/// strain.
pub(super) fn free_of_self_stress(
    trial: &Trial,
    scene: &Scene,
    forces: &[Force],
) -> Option<Finding> {
    // All copies weigh the same.
    let weight = copy_masses(trial, scene).next()? as f32 * scene.gravity.length();
    let max_force = trial.plan.statics?.max_joint_force? * weight;
    let joints = forces.iter().filter(|force| force.source == Source::Joint);
    let shares = joints.map(|force| (force.vector.length() / max_force, force.bodies[1]));
    let (amount, body) = shares.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (amount > 1.0).then_some(Finding { kind: FaultKind::SelfStress, amount, body: Some(body) })
}

/// The unit vector along gravity.
fn down(scene: &Scene) -> DVec3 {
    scene.gravity.as_dvec3().normalize()
}

fn mass(scene: &Scene, body: usize) -> f64 {
    scene.bodies[body].mass.map_or(0.0, f64::from)
}

/// The mass of each copy of the structure.
fn copy_masses(trial: &Trial, scene: &Scene) -> impl Iterator<Item = f64> {
    trial.dynamic_bodies().map(|bodies| bodies.map(|body| mass(scene, body)).sum())
}

/// The index of the copy that a body belongs to, if any.
fn copy_of(trial: &Trial, body: usize) -> Option<usize> {
    trial.copies().position(|bodies| bodies.contains(&body))
}
