//! Checks PGS and Newton's method against the plain iteration of `cairn_ccp`, on random islands.
//! That iteration, in `f64`, is the *reference*. Each test exports one substep's constraints as
//! scalar rows, solves them both ways, and compares the velocities.

use cairn_ccp::{FrictionLaw, Iteration, Problem};
use fastrand::Rng;
use glam::Vec3;

use super::global::{Newton, PatternCache};
use super::model::{Goal, System};
use super::stepper::{PgsSolver, SubstepSolver};
use super::*;
use crate::math::Twist;
use crate::shape::tests::{random_rotation, random_shape, random_vector};
use crate::tuning::GLOBAL_BAUMGARTE;
use crate::*;

const DT: f32 = 1.0 / 60.0;

/// The random islands in each test.
const CASES: u64 = 60;

/// A few bodies that have fallen on each other, jointed in a chain and just shaken, ready to solve.
fn random_island(seed: u64) -> World {
    let (mut rng, mut world) = (Rng::with_seed(seed), World::new());
    let material = Material::new(0.3 * rng.f32(), 0.0);
    let floor = ColliderDesc {
        material: material.clone(),
        ..ColliderDesc::new(Shape::half_space(Vec3::Y).unwrap())
    };
    world.add_collider(world.ground(), floor).unwrap();
    let mut bodies: Vec<BodyId> = Vec::new();
    for i in 0..4 {
        let pose = Pose::new(
            random_vector(&mut rng) * 0.3 + Vec3::Y * (1.0 + 1.2 * i as f32),
            random_rotation(&mut rng),
        );
        let desc = BodyDesc { mass: Some(1.0 + 4.0 * rng.f32()), ..BodyDesc::default() };
        let body = world.add_body(desc, pose, Velocity::ZERO).unwrap();
        let mut collider = ColliderDesc {
            material: material.clone(),
            ..ColliderDesc::new(random_shape(&mut rng))
        };
        collider.material.rolling_resistance = [0.0, 0.0, 0.02][rng.usize(..3)];
        world.add_collider(body, collider).unwrap();
        if let Some(&below) = bodies.last() {
            let frames = [world.body(below).unwrap().pose().inverse() * pose, Pose::IDENTITY];
            let twist = Coordinate::Angular(Axis::X);
            let joint = match rng.usize(..4) {
                0 => JointDesc::revolute(frames).with(twist, Rule::Limit { min: -0.1, max: 0.1 }),
                1 => JointDesc::revolute(frames).with(twist, Rule::Drive(Drive::motor(1.0, 2.0))),
                _ => JointDesc::distance([Pose::IDENTITY; 2], 0.0, 1.5),
            };
            // Shapes that a hinge holds inside each other would leave the problem without a
            // solution.
            let joint = JointDesc { collision_disabled: joint.rules.len() > 1, ..joint };
            world.add_joint([below, body], joint).unwrap();
        }
        bodies.push(body);
    }
    (0..60).for_each(|_| world.step(DT).unwrap());
    for body in bodies {
        world
            .set_velocity(
                body,
                Velocity { linear: random_vector(&mut rng), angular: random_vector(&mut rng) },
            )
            .unwrap();
    }
    world.begin_step(DT).unwrap();
    world.find_pairs();
    world.find_contacts();
    world
}

/// A batch of the world's one awake island.
fn assembled_batch(input: &SolverInput, substep: Substep) -> Batch {
    let mut batch = Kernels::of(input.settings).new_batch();
    batch.islands.extend(input.graph.awake.iter());
    assert_eq!(batch.islands.len(), 1);
    batch.assemble(Team::SOLO, input, substep);
    batch
}

/// The bodies' velocities by the reference iteration, unless it does not converge.
fn reference_velocities(
    batch: &Batch,
    system: &System,
    goal: Goal,
    law: FrictionLaw,
) -> Option<Vec<Twist>> {
    let bodies = &batch.bodies.state;
    let rows: Vec<_> = system
        .blocks
        .iter()
        .flat_map(|block| system.rows[block.rows.clone()].iter().map(|row| (row, block.bodies)))
        .collect();
    let apply = |velocities: &mut [Twist], i: usize, impulse: f32| {
        for (body, jacobian) in rows[i].1.into_iter().zip(rows[i].0.jacobian) {
            velocities[body] += bodies.inverse_masses[body].respond(jacobian * impulse);
        }
    };
    let speed = |velocities: &[Twist], i: usize| {
        (0..2).map(|side| rows[i].0.jacobian[side].dot(velocities[rows[i].1[side]])).sum::<f32>()
    };

    // The problem is `u = Wγ + q` for the impulses γ, with `W = JM⁻¹Jᵀ + compliance` in `entries`.
    let mut entries = Vec::new();
    for j in 0..rows.len() {
        let mut response = vec![Twist::ZERO; bodies.entries.len()];
        apply(&mut response, j, 1.0);
        entries.extend(
            (0..rows.len())
                .map(|i| (i, j, f64::from(speed(&response, i))))
                .filter(|entry| entry.2 != 0.0),
        );
        entries.push((j, j, rows[j].0.compliance.into()));
    }
    let mut velocities: Vec<_> = bodies.entries.iter().map(|state| state.free_velocity).collect();
    // An open limit's bias would swamp the scale of the residual.
    let q = (0..rows.len()).map(|i| {
        f64::from(speed(&velocities, i) + rows[i].0.bias[goal as usize].clamp(-100.0, 100.0))
    });
    let problem =
        Problem::new(system.blocks.iter().map(|block| block.cone).collect(), entries, q.collect())
            .unwrap();
    let mut iteration = Iteration::default();
    (iteration.law, iteration.tolerance) = (law, 1e-7);
    let solution = iteration.solve(&problem).unwrap();
    solution
        .impulses
        .iter()
        .enumerate()
        .for_each(|(i, &impulse)| apply(&mut velocities, i, impulse as f32));
    (solution.residual <= iteration.tolerance).then_some(velocities)
}

/// Checks `solve`, which returns its own velocities and the reference's, on every random island.
/// Coulomb's law can have several solutions, so two islands may differ by up to ten times the
/// `tolerance`.
fn assert_agrees(tolerance: f32, solve: impl Fn(&SolverInput) -> (Vec<Twist>, Option<Vec<Twist>>)) {
    let error = |seed| {
        let (found, expected) = solve(&random_island(seed).solver_input());
        Some(
            found
                .iter()
                .zip(expected?)
                .map(|(&a, b)| (a - b).dot(a - b).sqrt())
                .fold(0.0, f32::max),
        )
    };
    let mut errors: Vec<_> = (0..CASES).filter_map(error).collect();
    assert!(
        errors.len() as u64 > CASES * 3 / 4,
        "the reference converged only {} times",
        errors.len()
    );
    errors.sort_by(|a, b| b.total_cmp(a));
    assert!(errors[2] < tolerance && errors[0] < 10.0 * tolerance, "{errors:?}");
}

#[test]
fn the_base_step_converges_to_the_reference() {
    assert_agrees(0.01, |input| {
        let mut batch = assembled_batch(
            input,
            Substep { iterations: 3000, ..Substep::new(input.settings, DT, 1) },
        );
        let mut system = System::default();
        // The end of a substep would turn the inertias for which it was solved.
        batch.integrate_velocities(Team::SOLO, input);
        PgsSolver.solve(&mut batch, Team::SOLO, input, 0);
        batch.integrate_positions(Team::SOLO, input);
        PgsSolver.relax(&mut batch, Team::SOLO, input);
        batch.export_rows(input, &mut system);
        // Exported contacts take a slight gap as closed, and keep it in `correction`. PGS lets such
        // a gap close, so it is put back in the bias.
        for block in system.blocks.iter().filter(|block| block.cone.friction() > 0.0) {
            for row in &mut system.rows[block.rows.clone()] {
                row.bias[Goal::Relax as usize] += row.correction.max(0.0) / GLOBAL_BAUMGARTE;
            }
        }
        (
            batch.bodies.velocities.clone(),
            reference_velocities(&batch, &system, Goal::Relax, FrictionLaw::Coulomb),
        )
    });
}

/// The velocities after one substep under `law`: by Newton's method, and by the reference.
fn newton_against_reference(
    input: &SolverInput,
    law: FrictionLaw,
) -> (Vec<Twist>, Option<Vec<Twist>>) {
    let mut batch = assembled_batch(input, Substep::new(input.settings, DT, 4).for_global(1));
    let (mut system, mut patterns, mut newton) =
        (System::default(), PatternCache::default(), Newton::default());
    batch.bodies.integrate_velocities(Team::SOLO, bodies::IntegrationPart::Whole);
    batch.export_rows(input, &mut system);
    // Newton's method would leave shallow errors to a least-squares correction after the solve. The
    // reference has none, so both push them out in the solve.
    system.rows.iter_mut().for_each(|row| row.correction = 0.0);
    patterns.analyse(input.graph, batch.islands[0], u32::MAX);
    let pattern = patterns.get(batch.islands[0]).unwrap();
    let expected = reference_velocities(&batch, &system, Goal::Push, law);

    // Newton's method solves Coulomb's law. The convex relaxation is that law with each normal bias
    // lowered by μ‖uₜ‖, for the friction coefficient μ and the slip velocity uₜ. So it is solved by
    // a fixed-point iteration on the slip.
    let (mut shifted, mut velocities) = (system.clone(), batch.bodies.velocities.clone());
    for _ in 0..if law == FrictionLaw::Convex { 30 } else { 1 } {
        newton.begin(input, u32::MAX, 1);
        newton.next_substep();
        newton.solve(stepper::problem_source(&batch, &shifted), pattern).unwrap();
        assert!(newton.converged || law == FrictionLaw::Convex);
        newton.write_corrected_velocities(&shifted, pattern, &mut velocities);
        for block in &system.blocks {
            let (normals, tangents) =
                system.rows[block.rows.clone()].split_at(block.cone.normal_rows());
            let speed = |row: &model::Row| {
                (0..2)
                    .map(|side| row.jacobian[side].dot(velocities[block.bodies[side]]))
                    .sum::<f32>()
            };
            let slip = tangents.iter().map(|row| speed(row).powi(2)).sum::<f32>().sqrt();
            for (row, i) in normals.iter().zip(block.rows.clone()) {
                shifted.rows[i].bias[Goal::Push as usize] =
                    row.bias[Goal::Push as usize] - block.cone.friction() as f32 * slip;
            }
        }
    }
    (velocities, expected)
}

#[test]
fn newton_agrees_with_the_reference_under_coulombs_law() {
    assert_agrees(0.03, |input| newton_against_reference(input, FrictionLaw::Coulomb));
}

#[test]
fn newton_agrees_with_the_reference_on_the_convex_problem() {
    assert_agrees(0.03, |input| newton_against_reference(input, FrictionLaw::Convex));
}
