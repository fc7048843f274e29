//! The papers' invariants, on random problems.

use std::f64::consts::{PI, TAU};
use std::num::NonZero;

use cairn_ccp::{Cone, FrictionLaw, Iteration, Order, Problem, Solution, StepRule};
use fastrand::Rng;

const CONTACTS: usize = 4;
const ROWS: usize = 3 * CONTACTS + 2;
const FREEDOMS: usize = ROWS + 6;

const ORDERS: [Order; 4] =
    [Order::Forward, Order::Symmetric, Order::Jacobi, Order::BlockJacobi(NonZero::new(2).unwrap())];

/// A random problem of contacts, a joint and a motor, with rows that differ in scale. It comes once
/// with an explicit W, and once matrix-free.
fn both_forms(seed: u64, friction: f64) -> [Problem; 2] {
    let mut rng = Rng::with_seed(seed);
    let j: [[f64; FREEDOMS]; ROWS] = std::array::from_fn(|_| {
        let scale = 0.5 + rng.f64() * 2.0;
        std::array::from_fn(|_| (rng.f64() - 0.5) * scale)
    });
    let inverse_masses: [f64; FREEDOMS] = std::array::from_fn(|_| 0.5 + rng.f64());
    let mut cones: Vec<_> =
        (0..CONTACTS).map(|_| Cone::Friction { coefficient: friction * rng.f64() }).collect();
    cones.extend([f64::INFINITY, 0.1].map(|max| Cone::Interval { min: -max, max }));
    let q: Vec<_> = (0..ROWS).map(|_| rng.f64() - 0.7).collect();

    let grid = |width: usize| (0..ROWS * width).map(move |n| (n / width, n % width));
    let response =
        |a: usize, b: usize| (0..FREEDOMS).map(|k| j[a][k] * inverse_masses[k] * j[b][k]).sum();
    let w = grid(ROWS).map(|(a, b)| (a, b, response(a, b)));
    let jacobian = grid(FREEDOMS).map(|(row, k)| (row, k, j[row][k]));
    let inverse_mass = (0..FREEDOMS).map(|k| (k, k, inverse_masses[k]));
    [
        Problem::new(cones.clone(), w, q.clone()).unwrap(),
        Problem::matrix_free(cones, FREEDOMS as u32, jacobian, inverse_mass, q).unwrap(),
    ]
}

fn problems(friction: f64) -> impl Iterator<Item = Problem> {
    (0..12).flat_map(move |seed| both_forms(seed, friction))
}

fn method(law: FrictionLaw, edit: impl FnOnce(&mut Iteration)) -> Iteration {
    let mut iteration = Iteration::default();
    iteration.law = law;
    edit(&mut iteration);
    iteration
}

/// Solves a problem, and asserts that the iteration reached its tolerance.
fn solved(problem: &Problem, iteration: Iteration) -> Solution {
    let solution = iteration.solve(problem).unwrap();
    assert!(solution.residual <= iteration.tolerance, "{iteration:?}: {}", solution.residual);
    solution
}

/// Every order, with the safe step and with a long one that is halved.
fn convex_variants() -> impl Iterator<Item = Iteration> {
    let variants = |order| {
        [
            method(FrictionLaw::Convex, |it| it.order = order),
            method(FrictionLaw::Convex, |it| (it.order, it.omega, it.lambda) = (order, 1.4, 0.7)),
            method(FrictionLaw::Convex, |it| {
                (it.order, it.step, it.omega, it.halving) = (order, StepRule::Trace, 5.0, true);
            }),
        ]
    };
    ORDERS.into_iter().flat_map(variants)
}

/// The greatest difference between the velocities of two solutions.
fn distance(a: &Solution, b: &Solution) -> f64 {
    a.velocities.iter().zip(&b.velocities).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

/// The friction coefficient and the three rows of each contact.
fn contacts<'a>(problem: &'a Problem, rows: &'a [f64]) -> impl Iterator<Item = (f64, [f64; 3])> {
    let coefficients = problem.cones()[..CONTACTS].iter().map(|cone| cone.friction());
    coefficients.zip(rows.as_chunks().0.iter().copied())
}

#[test]
fn the_objective_never_rises_and_impulses_stay_in_their_cones() {
    for problem in problems(1.0) {
        for (mut iteration, facets) in convex_variants().zip([None, Some(5)].into_iter().cycle()) {
            (iteration.max_sweeps, iteration.facets) = (25, facets);
            let mut last = 0.0;
            let watch = &mut |progress: cairn_ccp::Progress| {
                let now = iteration.assess(&problem, progress.impulses.to_vec()).unwrap().objective;
                assert!(now <= last + 1e-12, "{iteration:?}");
                last = now;
                for (mu, [normal, x, y]) in contacts(&problem, progress.impulses) {
                    assert!(x.hypot(y) <= mu * normal + 1e-12, "{iteration:?}");
                }
                assert!(progress.impulses[ROWS - 1].abs() <= 0.1 + 1e-12);
            };
            iteration.solve_from(&problem, vec![0.0; ROWS], watch).unwrap();
            assert!(last < 0.0);
        }
    }
}

#[test]
fn a_step_that_is_too_long_diverges_unless_it_is_halved() {
    for problem in problems(1.0) {
        let mut iteration = Iteration::paper(5000);
        (iteration.omega, iteration.tolerance) = (8.0, 1e-8);
        assert!(iteration.solve(&problem).unwrap().residual > 1.0);
        iteration.halving = true;
        assert!(solved(&problem, iteration).omega <= 2.0);
    }
}

#[test]
fn all_convex_variants_reach_the_same_complementary_velocity() {
    for forms in (0..12).map(|seed| both_forms(seed, 1.0)) {
        let first = solved(&forms[0], method(FrictionLaw::Convex, |_| {}));
        let pairs = contacts(&forms[0], &first.velocities).zip(first.impulses.chunks(3));
        for ((mu, u), impulse) in pairs {
            assert!(u[0] >= mu * u[1].hypot(u[2]) - 1e-8, "u is in the dual cone");
            assert!((0..3).map(|i| impulse[i] * u[i]).sum::<f64>().abs() < 1e-8);
        }
        for iteration in convex_variants() {
            for problem in &forms {
                assert!(distance(&first, &solved(problem, iteration)) < 1e-7, "{iteration:?}");
            }
        }
    }
}

/// One sweep in closed form, on two rows with W = [[2, 1], [1, 2]] and q = (−2, −4).
#[test]
fn each_order_sees_the_changes_that_it_should() {
    let cones = vec![Cone::Interval { min: 0.0, max: f64::INFINITY }; 2];
    let w = [(0, 0, 2.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 2.0)];
    let problem = Problem::new(cones, w, vec![-2.0, -4.0]).unwrap();
    let expected = [[1.0, 1.5], [0.25, 1.5], [1.0, 2.0], [1.0, 1.5]];
    for (order, expected) in ORDERS.into_iter().zip(expected) {
        let mut iteration = Iteration::paper(1);
        iteration.order = order;
        assert_eq!(iteration.solve(&problem).unwrap().impulses, expected, "{order:?}");
    }
}

/// Equation (5.1) of Anitescu 2006.
#[test]
fn a_polyhedral_solution_clears_every_edge_and_approaches_the_circular_one() {
    for problem in problems(1.0) {
        let circular = solved(&problem, method(FrictionLaw::Convex, |_| {}));
        for m in [2, 3, 4, 16, 64, 1024] {
            let faceted = solved(&problem, method(FrictionLaw::Convex, |it| it.facets = Some(m)));
            for (mu, u) in contacts(&problem, &faceted.velocities) {
                let edge = |k| (TAU * f64::from(k) / f64::from(m)).sin_cos();
                let clears = |(sin, cos): (f64, f64)| u[0] + mu * (cos * u[1] + sin * u[2]) > -1e-8;
                assert!((0..m).map(edge).all(clears));
            }
            // The cone lies inside the circular one, and no direction is over π/m from an edge.
            assert!(faceted.objective >= circular.objective - 1e-9);
            assert!(distance(&faceted, &circular) < 2.0 * PI / f64::from(m), "{m} facets");
        }
    }
}

/// Theorems 5 and 6 of Anitescu and Hart.
#[test]
fn at_small_friction_both_fixed_points_are_coulombs_law() {
    for (problem, facets) in problems(0.15).zip([None, Some(4), Some(8)].into_iter().cycle()) {
        let solve = |law| solved(&problem, method(law, |it| it.facets = facets));
        let exact = solve(FrictionLaw::Coulomb);
        for (impulse, u) in exact.impulses.chunks(3).zip(exact.velocities.chunks(3)).take(CONTACTS)
        {
            assert!(u[0] > -1e-8 && (impulse[0] * u[0]).abs() < 1e-8, "a loaded contact is closed");
        }
        for law in [FrictionLaw::Lcp1, FrictionLaw::Lcp2] {
            assert!(distance(&exact, &solve(law)) < 1e-7, "{law:?}");
        }
    }
}

#[test]
fn one_round_of_lcp1_is_the_relaxation_and_one_of_lcp2_lifts_nothing() {
    let cones = vec![Cone::Friction { coefficient: 0.5 }];
    let problem = Problem::new(cones, (0..3).map(|i| (i, i, 1.0)), vec![0.0, 4.0, 0.0]).unwrap();
    let one_round = |law| method(law, |it| it.max_rounds = 1).solve(&problem).unwrap().velocities;
    // The relaxation leaves v/(1 + μ²) of the slip, and lifts by μ times that.
    for (law, expected) in [(FrictionLaw::Lcp1, [1.6, 3.2]), (FrictionLaw::Lcp2, [0.0, 3.2])] {
        assert!(
            one_round(law)
                .iter()
                .zip(expected)
                .all(|(u, expected_u)| (u - expected_u).abs() < 1e-9)
        );
    }
}

/// The foot of Painlevé's bar, where a push causes far more slip than it removes approach.
#[test]
fn the_safe_step_solves_coulombs_law_on_a_leaning_bar() {
    let ((sin, cos), mut rng) = (72f64.to_radians().sin_cos(), Rng::with_seed(1));
    let coupling = 16.0 * sin * cos;
    let diagonal = [1.0 + 16.0 * cos * cos, 1.0 + 16.0 * sin * sin, 1.0];
    for _ in 0..100 {
        let w = (0..3).map(|i| (i, i, diagonal[i])).chain([(0, 1, coupling), (1, 0, coupling)]);
        let q = vec![-rng.f64(), 4.0 * rng.f64() - 2.0, 0.0];
        let problem = Problem::new(vec![Cone::Friction { coefficient: 0.75 }], w, q).unwrap();
        assert!(solved(&problem, Iteration::default()).velocities[0].abs() < 1e-8);
    }
}

#[test]
fn a_warm_start_at_the_solution_needs_no_sweep() {
    for problem in problems(0.3) {
        let mut iteration = Iteration::default();
        let impulses = solved(&problem, iteration).impulses;
        iteration.tolerance *= 2.0;
        assert_eq!(iteration.solve_from(&problem, impulses, &mut |_| {}).unwrap().sweeps, 0);
    }
}

#[test]
fn bad_numbers_are_refused_by_name() {
    let [problem, _] = both_forms(0, 1.0);
    let refused = |edit: fn(&mut Iteration)| {
        method(FrictionLaw::Convex, edit).solve(&problem).unwrap_err().field
    };
    assert_eq!(refused(|it| it.omega = f64::NAN), "omega");
    assert_eq!(refused(|it| it.lambda = 1.5), "lambda");
    assert_eq!(refused(|it| it.tolerance = -1.0), "tolerance");
    assert_eq!(refused(|it| it.facets = Some(1)), "facets");
    assert_eq!(Iteration::default().assess(&problem, vec![0.0]).unwrap_err().field, "impulses");
    let cones = vec![Cone::Disc { radius: -1.0 }];
    assert_eq!(Problem::new(cones, [], vec![0.0; 2]).unwrap_err().field, "cones[0]");
}
