//! Files that the first release wrote in mid-run still open, and mean what they meant.

use bevy::prelude::*;
use bevy_cairn::ccp::{Iteration, ProblemFile};
use bevy_cairn::prelude::*;

use crate::sim::*;

/// The file is from 1.5 s into a run at 60 Hz in which nothing sleeps. By their ids, it holds:
///
/// - 1 and 2, a tonne on a cube of 1 kg, which Newton's method was holding;
/// - 3 to 7, four links of 1 kg and a tonne, which hang from joint 100;
/// - 8 to 11, a gallows of welded cubes of 300 kg, which joint 105 fixes to the floor. It had sagged
///   by a centimetre.
#[test]
fn loaded_structures_in_a_snapshot_of_the_first_format_stand_on() {
    let bytes = include_bytes!("../fixtures/snapshot_v1_loaded.bin");
    assert_eq!(bytes[8..12], [1, 0, 0, 0]);
    let mut sim = Sim::new();
    sim.insert_resource(Time::<Fixed>::from_hz(60.0));
    let snapshot = PhysicsSnapshot::from_bytes(bytes, sim.world()).unwrap();
    sim.world_mut().restore_physics(&snapshot);

    let mut find = |id: u64| {
        let mut entities = sim.world_mut().query::<(Entity, &PhysicsId)>();
        entities.iter(sim.world()).find(|(_, found)| found.0 == id).unwrap().0
    };
    let stack = [(0.0, 0.5), (0.0, 1.5)];
    let chain = [4.75, 4.25, 3.75, 3.25, 2.75].map(|y| (3.0, y));
    let gallows = [(-4.0, 0.5), (-4.0, 1.5), (-3.0, 1.5), (-2.0, 1.5)];
    let built = stack.into_iter().chain(chain).chain(gallows).map(|(x, y)| Vec3::new(x, y, 0.0));
    let bodies: Vec<_> = (1..=11).map(&mut find).zip(built).collect();
    let [hook, foot] = [100, 105].map(find);
    let errors = |sim: &Sim| -> Vec<_> {
        bodies.iter().map(|&(body, at)| sim.position(body).distance(at)).collect()
    };

    let at_first = errors(&sim);
    sim.watch(5.0, |sim| {
        assert_eq!(sim.stats().awake_bodies, 11);
        errors(sim)
            .into_iter()
            .zip(&at_first)
            .for_each(|(now, then)| assert_under(now, then + 0.002));
    });
    errors(&sim).into_iter().for_each(|error| assert_under(error, 0.005));
    assert_eq!((sim.stats().step, sim.errors()), (390, &[][..]));
    assert_within_percent(sim.get::<JointForces>(hook).force().length(), 1004.0 * G, 2.0);
    assert_within_percent(sim.get::<JointForces>(foot).force().length(), 1200.0 * G, 2.0);
}

/// The file holds a substep of 1/240 s, in which a ball of 2 kg rests and one of 3 kg hangs from a joint.
#[test]
fn a_problem_file_of_the_first_format_opens_and_its_solution_bears_the_weights() {
    let file = ProblemFile::read(&include_bytes!("../fixtures/problem_v1.json")[..]).unwrap();
    let solved = Iteration::default().solve(&file.problem).unwrap().impulses;
    for impulses in [solved, file.impulses.unwrap()] {
        let [normal, _, _, x, y, z] = impulses[..] else { panic!("{} rows", impulses.len()) };
        assert_within_percent(normal as f32, 2.0 * G / 240.0, 1.0);
        assert_within_percent(x.hypot(y).hypot(z) as f32, 3.0 * G / 240.0, 1.0);
    }
}
