//! The papers' experiments, most of them in a small form.

use cairn_physics::ccp::FrictionLaw;
use cairn_scenes::papers::shaker::{self, Shake};
use cairn_scenes::papers::{SURFACED, disks, share_below, silo, sliding};
use cairn_scenes::{Run, Scene};

/// The scene under the default solver, in place of the papers' scheme.
fn by_default(scene: Scene) -> Scene {
    Scene { paper: None, ..scene }
}

#[test]
fn table_10_1_is_reproduced_to_six_digits() {
    for (k, printed) in (0..).zip(sliding::TABLE_10_1) {
        assert_eq!(format!("{:.5e}", sliding::table_row(k)), format!("{printed:.5e}"));
    }
}

#[test]
fn the_engine_throws_the_particle_as_the_plain_scheme_does() {
    let scene = sliding::thrown();
    let mut run = Run::new(&scene);
    let start = run.last().pose().position.y - 3.0;
    for expected in sliding::thrown_path(FrictionLaw::Convex, scene.rate.recip()) {
        run.step();
        let found = run.last().pose().position.truncate().as_dvec2();
        assert!((found.x - expected.x).hypot(found.y - f64::from(start) - expected.y) < 1e-4);
    }
}

#[test]
fn a_particle_that_starts_in_contact_hops_but_not_by_default() {
    let peak = |scene| sliding::heights(&scene).iter().map(|row| row[1]).fold(0.0, f64::max);
    let limit = f64::from(sliding::hop_height(9.81));
    for h in [0.01, 0.001, 0.0001] {
        assert!((peak(sliding::particle(0.0, h)) - limit).abs() < 0.4 * h + 1e-5, "h = {h}");
    }
    assert!(peak(by_default(sliding::particle(0.0, 0.01))) < 1e-5);
}

#[test]
fn a_particle_that_starts_at_its_layer_glides_but_not_by_default() {
    let scene = sliding::particle(0.01 * sliding::FRICTION * sliding::SPEED, 0.01);
    for [_, height, layer] in sliding::heights(&scene) {
        assert!(layer > 1e-3 && (height - layer).abs() < 1e-6);
    }
    assert!(sliding::heights(&by_default(scene))[10..].iter().all(|row| row[1].abs() < 1e-4));
}

#[test]
fn painleves_bar_converges_to_the_exact_scheme_at_first_order() {
    let step = |k| 0.1 / 2f64.powi(k);
    let limit = sliding::foot_path(&sliding::exact_bar(step(8)));
    let errors = (0..6).map(|k| {
        let path = sliding::foot_path(&sliding::bar(step(k)));
        assert!(path.iter().all(|foot| foot.is_finite() && foot.y > -0.05));
        sliding::distance(&path, &limit)
    });
    let errors: Vec<_> = errors.collect();
    assert!(errors.windows(2).all(|pair| pair[1] < 0.6 * pair[0]), "{errors:?}");
}

#[test]
fn on_21_disks_both_fixed_points_agree_and_only_lcp3_lifts() {
    let problem = Run::new(&disks::cannonballs(6, 0.05)).recorded_step().problem;
    let [first, second, third] = disks::METHODS.map(|(name, law)| {
        let solution = disks::method(law, 1e-6).solve(&problem).unwrap();
        assert!(solution.residual <= 1e-6, "{name}");
        solution
    });
    let apart =
        |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
    assert!(apart(&first.velocities, &second.velocities) < 1e-4);
    assert!(disks::lift(&problem, &first) < 1e-5 && disks::lift(&problem, &second) < 1e-5);

    // Theorem 7: the error of LCP3 is of the order of μ times the slip.
    let slip = first.velocities.chunks(3).map(|u| u[1].hypot(u[2])).fold(0.0, f64::max);
    for error in [disks::lift(&problem, &third), apart(&first.velocities, &third.velocities)] {
        assert!((0.2..10.0).contains(&(error / (0.05 * slip))), "{error} at a slip of {slip}");
    }
}

#[test]
fn friction_holds_a_stack_that_would_spread_without_it() {
    let drop = |friction| {
        let mut run = Run::new(&disks::cannonballs(6, friction));
        let start = run.last().pose().position.y;
        (0..60).for_each(|_| run.step());
        start - run.last().pose().position.y
    };
    assert!(drop(0.8) < 0.01 && drop(0.05) > 3.0);
}

#[test]
fn the_brazil_nut_rises_within_some_tens_of_shakes() {
    for (count, restitution) in [(200, 0.0), (269, 0.5)] {
        let shares = disks::rise(&disks::brazil_nut(count, restitution));
        assert!((10..90).contains(&shares.len()), "{count} disks: {shares:?}");
    }
}

#[test]
fn forty_iterations_keep_a_thousand_balls_within_the_papers_overlap() {
    let scene = shaker::shaker(1000, Shake::FINE, 40);
    let (mut run, mut stroke) = (Run::new(&scene), 0.0f32);
    for _ in 0..800 {
        run.step();
        stroke = stroke.max(run.position(shaker::BOX).y);
        assert!(shaker::overlap(&scene, &run) < 0.002, "at {} s", run.time());
    }
    assert!((stroke / Shake::FINE.amplitude - 2.0).abs() < 0.05, "the crank lifts by {stroke}");
}

#[test]
fn the_intruders_rise_to_the_top() {
    let scene = shaker::shaker(1000, Shake::STRONG, 20);
    let mut run = Run::new(&scene);
    let mut below: Vec<_> = shaker::intruders(&scene).collect();
    while !below.is_empty() {
        assert!(run.time() < scene.seconds, "{below:?} stayed down");
        (0..50).for_each(|_| run.step());
        below.retain(|&intruder| share_below(&scene, &run, intruder) < SURFACED);
        assert!(run.time() > 0.5 || below.len() == 3, "they start buried");
    }
}

#[test]
fn a_silo_drains_steadily_by_beverloos_law() {
    let flows = [5.0, 6.5, 8.0].map(|orifice| {
        let mut scene = Scene { seconds: 2.0, ..silo::flat_silo(2000, 13.0, orifice) };
        scene.paper.iter_mut().for_each(|paper| paper.iteration.max_sweeps = 30);
        let [flow, steadiness] = silo::flow(&silo::drain(&scene).collect::<Vec<_>>());
        assert!(steadiness > 0.99, "D = {orifice} d: {steadiness}");
        [orifice.into(), flow]
    });
    let [k, explained] = silo::beverloo(&flows);
    // Measured values lie between 1 and 2. An error of 5% in one of three flows moves the fit by
    // about 0.2.
    assert!((0.8..2.2).contains(&k) && explained > 0.99, "k = {k}, R² = {explained}: {flows:?}");
}
