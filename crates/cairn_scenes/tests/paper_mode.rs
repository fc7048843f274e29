//! The papers' scheme in the engine, and the export of a step's problem.

use cairn_physics::ccp::{Cone, FrictionLaw, Iteration, Order, ProblemFile, Solution};
use cairn_physics::glam::Vec3;
use cairn_physics::{Arithmetic, Method, Paper, SimdLevel, Threads};
use cairn_scenes::{Body, Geometry, Run, Scene, everyday, hard, machines, showcase, speed};

/// A run after this many steps of a scene, by the default solver.
fn after(scene: &Scene, steps: usize) -> Run {
    let mut run = Run::new(scene);
    (0..steps).for_each(|_| run.step());
    run
}

/// A copy of a run that goes on under the papers' scheme.
fn under(run: &Run, paper: Paper) -> Run {
    let mut run = run.clone();
    run.configure(|settings| settings.paper = Some(paper));
    run
}

fn edited(mut paper: Paper, edit: impl FnOnce(&mut Paper)) -> Paper {
    edit(&mut paper);
    paper
}

fn velocities(run: &Run) -> Vec<Vec3> {
    let all = (0..run.bodies.len()).map(|index| run.body(index).velocity());
    all.flat_map(|velocity| [velocity.linear, velocity.angular]).collect()
}

fn velocities_after_a_step(run: &Run, paper: Paper) -> Vec<Vec3> {
    let mut run = under(run, paper);
    run.step();
    assert_eq!(run.last().method(), Method::Paper);
    velocities(&run)
}

fn distance(a: &[Vec3], b: &[Vec3]) -> f32 {
    assert!(a.iter().chain(b).all(|v| v.is_finite()));
    a.iter().zip(b).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max)
}

/// Measures the impulses in a problem file under a friction law.
fn judged(file: ProblemFile, law: FrictionLaw) -> Solution {
    let mut iteration = Iteration::default();
    iteration.law = law;
    iteration.assess(&file.problem, file.impulses.unwrap()).unwrap()
}

/// Where all constraints are of one kind, the fast path and the reference visit them in the same
/// order, so they agree long before they converge. That pins η, ω, λ and the warm start.
#[test]
fn the_fast_path_is_algorithm_1_sweep_for_sweep() {
    let mut rng = fastrand::Rng::with_seed(1);
    let scenes = [speed::ball_pit(4, 4), speed::pyramids(1, 5), machines::four_bar()];
    for (scene, steps) in scenes.iter().zip([50, 1, 20]) {
        // An exact warm start would leave the PGS iterations nothing to do.
        let mut start = Run::new(scene);
        start.configure(|settings| settings.refinement_work = 0);
        (0..steps).for_each(|_| start.step());
        for sweeps in 1..8 {
            let fast = edited(Paper::new(sweeps), |paper| {
                paper.iteration.omega = 0.3 + 0.7 * rng.f64();
                paper.iteration.lambda = 0.3 + 0.7 * rng.f64();
                paper.warm_start = sweeps % 2 == 0;
            });
            let reference = edited(fast, |paper| paper.arithmetic = Arithmetic::Reference);
            let longer = edited(fast, |paper| paper.iteration.max_sweeps += 1);
            let [fast, reference, longer] =
                [fast, reference, longer].map(|paper| velocities_after_a_step(&start, paper));
            assert!(distance(&fast, &reference) < 0.02 * distance(&fast, &longer), "{sweeps}");
        }
    }
}

#[test]
fn every_convex_method_gives_a_world_the_same_velocities() {
    for start in [after(&speed::mixed_pile(2, 8), 50), after(&machines::four_bar(), 40)] {
        let fast = edited(Paper::new(20_000), |paper| paper.iteration.omega = 0.6);
        let expected = velocities_after_a_step(&start, fast);
        for order in [Order::Forward, Order::Symmetric, Order::Jacobi] {
            let mut iteration = Iteration::default();
            (iteration.law, iteration.order) = (FrictionLaw::Convex, order);
            let found = velocities_after_a_step(&start, Paper::reference(iteration));
            assert!(distance(&found, &expected) < 2e-3, "{order:?}");
        }
    }
}

#[test]
fn a_sliding_cube_lifts_under_the_relaxation_alone() {
    let start = Run::new(&everyday::slide(0.0));
    let rise = |law| {
        let mut iteration = Iteration::default();
        iteration.law = law;
        let found = velocities_after_a_step(&start, Paper::reference(iteration));
        found[found.len() - 2].y
    };
    assert!(rise(FrictionLaw::Convex) > 1.0);
    for law in [FrictionLaw::Coulomb, FrictionLaw::Lcp1, FrictionLaw::Lcp2] {
        assert!(rise(law).abs() < 1e-3, "{law:?}");
    }
}

fn ball_at(height: f32) -> Run {
    let mut scene =
        Scene { gravity: Vec3::ZERO, ..Scene::new(0.5, 1.0, (Vec3::ZERO, 1.0)) }.with_floor(9.0);
    scene.add(Body::new(Geometry::Ball(0.5), Vec3::Y * (0.5 + height)));
    Run::new(&scene)
}

#[test]
fn an_overlap_is_removed_in_one_step_unless_the_speed_is_capped() {
    for (cap, expected) in [(None, 0.2 * 60.0), (Some(0.5), 0.5)] {
        let paper = edited(Paper::new(100), |paper| paper.max_recovery_speed = cap);
        assert!((velocities_after_a_step(&ball_at(-0.2), paper)[2].y - expected).abs() < 1e-3);
    }
}

#[test]
fn the_envelope_decides_which_contacts_enter_the_problem() {
    for (envelope, contacts) in [(0.0, 0), (0.4, 1)] {
        let mut run =
            under(&ball_at(0.3), edited(Paper::new(1), |paper| paper.envelope = envelope));
        assert_eq!(run.recorded_step().problem.cones().len(), contacts);
    }
}

#[test]
fn a_tolerance_stops_the_sweeps_and_a_warm_start_stops_them_sooner() {
    let start = after(&hard::tower(3, 1.0, 0.0), 30);
    for arithmetic in [Arithmetic::Fast, Arithmetic::Reference] {
        let [cold, warm] = [false, true].map(|warm_start| {
            let mut paper = Paper::new(10_000);
            (paper.arithmetic, paper.warm_start) = (arithmetic, warm_start);
            paper.iteration.tolerance = 1e-3;
            let mut run = under(&start, paper);
            (0..30).for_each(|_| run.step());
            assert!(judged(run.recorded_step(), FrictionLaw::Convex).residual < 3e-3);
            run.world.stats().sweeps
        });
        assert!(2 * warm < cold && cold < 10_000, "{arithmetic:?}: {warm} and {cold}");
    }
}

#[test]
fn a_motor_drives_a_linkage_at_its_speed() {
    let scene = machines::four_bar();
    let mut run = under(&Run::new(&scene), Paper::new(400));
    (0..200).for_each(|_| run.step());
    assert!((run.body(1).velocity().angular.z - 2.0).abs() < 0.02);
    let poses: Vec<_> = (0..scene.bodies.len()).map(|index| run.body(index).pose()).collect();
    assert!(scene.joints.iter().all(|joint| Scene::joint_gap(joint, &poses) < 5e-3));
}

#[test]
fn the_fast_path_gives_the_same_bits_everywhere() {
    let paper = edited(Paper::new(8), |paper| {
        (paper.iteration.omega, paper.iteration.tolerance) = (0.6, 0.02)
    });
    for scene in [speed::mixed_pile(14, 1500), showcase::joints()] {
        let start = under(&after(&scene, 45), paper);
        let [first, second] =
            [(1, SimdLevel::Bits128), (3, SimdLevel::Bits256)].map(|(threads, level)| {
                let mut run = start.clone();
                run.configure(|settings| settings.max_simd_level = level);
                run.world.set_executor(Threads(threads));
                (0..10).for_each(|_| run.step());
                velocities(&run)
            });
        assert_eq!(distance(&first, &second), 0.0);
    }
}

#[test]
fn bad_settings_are_refused_by_name() {
    let refusal =
        |edit: fn(&mut Paper)| edited(Paper::new(40), edit).check().unwrap_err().to_string();
    assert!(
        refusal(|paper| paper.iteration.max_sweeps = 0).starts_with("paper.iteration.max_sweeps")
    );
    assert!(refusal(|paper| paper.iteration.omega = f64::NAN).starts_with("paper.iteration.omega"));
    assert!(refusal(|paper| paper.envelope = -1.0).starts_with("paper.envelope"));
    assert!(
        refusal(|paper| paper.max_recovery_speed = Some(-1.0)).starts_with("paper.max_recovery")
    );
    assert!(refusal(|paper| paper.iteration.order = Order::Jacobi).starts_with("paper.arithmetic"));
}

#[test]
fn a_diverging_iteration_leaves_the_world_finite() {
    for arithmetic in [Arithmetic::Fast, Arithmetic::Reference] {
        let wild = edited(Paper::new(200), |paper| {
            (paper.iteration.omega, paper.arithmetic) = (50.0, arithmetic)
        });
        let mut run = under(&after(&machines::four_bar(), 5), wild);
        for _ in 0..5 {
            run.world.record_problem();
            run.step();
        }
        assert!(velocities(&run).iter().all(|velocity| velocity.is_finite()));
    }
}

#[test]
fn an_exported_stack_carries_its_weight_whichever_solver_held_it() {
    // In a stack of n, the k-th joint from the top carries k cubes.
    for (cubes, steps, method) in
        [(30, 0, Method::Newton), (30, 1, Method::Sweep), (2, 200, Method::Sweep)]
    {
        let mut run = after(&hard::tower(cubes, 1.0, 0.0), steps);
        let file = run.recorded_step();
        assert_eq!(run.last().method(), method);
        assert_eq!(file.problem.cones().len(), 4 * cubes);
        let substeps = run.world.stats().refined.first().map_or(4, |island| island.substeps);
        let weight =
            f64::from(run.last().mass_properties().mass) * 9.81 / 60.0 / f64::from(substeps);
        let solution = judged(file, FrictionLaw::Coulomb);
        let total: f64 = solution.impulses.iter().step_by(3).sum();
        let carried = total / weight / (cubes * (cubes + 1) / 2) as f64;
        assert!((carried - 1.0).abs() < 0.01, "{method:?}: {carried}");
    }
}

#[test]
fn exported_impulses_give_the_velocities_that_the_engine_found() {
    let mut scene = everyday::slide(30.0);
    let mut run = after(&scene, 3);
    let (id, mut spinning) = (run.bodies[run.bodies.len() - 1], run.last().velocity());
    spinning.angular.y = 6.0;
    run.world.set_velocity(id, spinning).unwrap();
    scene.paper = Some(Paper::new(5));
    for mut run in [run, Run::new(&scene)] {
        let solution = judged(run.recorded_step(), FrictionLaw::Coulomb);
        // The four corners lie evenly about the centre of the cube's base.
        let mean = |axis| solution.velocities.chunks(3).map(|u| u[axis] / 4.0).sum::<f64>();
        let velocity = run.last().velocity();
        let slip = (velocity.linear + velocity.angular.cross(Vec3::NEG_Y * 0.5)).with_y(0.0);
        assert!((mean(1).hypot(mean(2)) - f64::from(slip.length())).abs() < 2e-3);
    }
}

#[test]
fn recording_changes_nothing_and_any_scene_can_be_written_and_read() {
    // At moments with no hard impact, where the impulses would also hold the push that parts the
    // bodies.
    for (scene, steps) in [
        (showcase::joints(), 20),
        (showcase::wrecking_ball(), 90),
        (speed::ball_pit(3, 3), 200),
        (speed::pyramids(1, 4), 90),
    ] {
        let mut run = after(&scene, steps);
        let (mut twin, mut json) = (run.clone(), Vec::new());
        assert!(run.world.take_problem().is_none());
        let file = run.recorded_step();
        twin.step();
        assert_eq!(distance(&velocities(&run), &velocities(&twin)), 0.0);

        file.write(&mut json).unwrap();
        let read = ProblemFile::read(&json[..]).unwrap();
        let has_joints =
            read.problem.cones().iter().any(|cone| matches!(cone, Cone::Interval { .. }));
        assert_eq!(has_joints, !scene.joints.is_empty());
        let [before, after] = [file, read].map(|file| judged(file, FrictionLaw::Coulomb));
        assert!((before.objective / after.objective - 1.0).abs() < 1e-9);
        assert!(after.residual < 1e-2, "{}", after.residual);
    }
}
