//! How well a strict budget is kept, and what it costs, in a game whose load keeps changing.

use std::time::Duration;

use bevy::prelude::Vec3;
use bevy_cairn::prelude::*;
use cairn_examples::spawn_scene;
use cairn_scenes::{Pose, Scene, speed};

use super::{on_machine, was_cut};
use crate::clock::Prices;

struct Played {
    /// The time of each frame, the shortest first.
    times: Vec<Duration>,
    /// How many frames lost some work.
    cuts: usize,
    hash: u64,
}

/// Every 250 frames, what there was is replaced with another number of small piles that fall and settle.
fn play(budget: PhysicsBudget, waves: usize) -> Played {
    let mut sim = on_machine(&Scene::new(0.5, 0.0, Default::default()), budget, Prices::DESKTOP);
    let (mut rng, mut times, mut cuts) = (fastrand::Rng::with_seed(1), Vec::new(), 0);
    for _ in 0..waves {
        std::mem::take(&mut sim.bodies).into_iter().for_each(|body| sim.edit(body).despawn());
        for place in (0..rng.u8(1..=5)).map(|i| Pose::at(Vec3::X * 30.0 * f32::from(i))) {
            let pile = speed::mixed_pile(4, rng.usize(12..28)).placed(place);
            let bodies = spawn_scene(sim.world_mut(), &pile).bodies;
            sim.bodies.extend(bodies);
        }
        for _ in 0..250 {
            sim.update();
            times.push(sim.stats().budget.used);
            cuts += usize::from(was_cut(&sim));
        }
    }
    times.sort();
    Played { times, cuts, hash: sim.world().physics_hash() }
}

#[test]
#[ignore = "long"]
fn a_budget_a_quarter_above_the_least_work_is_kept_in_all_but_one_frame_of_a_thousand() {
    let least = play(PhysicsBudget::strict(Duration::ZERO), 20).times;
    let budget = least[least.len() * 99 / 100].mul_f32(1.25);
    let late =
        |times: &[Duration]| times.iter().filter(|&&time| time > budget.mul_f32(1.05)).count();

    let allowed = least.len() / 1000;
    let unlimited = late(&play(PhysicsBudget::deterministic(), 6).times);
    assert!(unlimited > 10 * allowed, "only {unlimited} frames would be late with no budget");
    let limited = late(&play(PhysicsBudget::strict(budget), 20).times);
    println!("At {budget:?}, {limited} of {} frames were late", least.len());
    assert!(limited <= allowed, "{limited} frames were late at {budget:?}");
}

/// The forecast must allow for the clock's noise, by which the slowest frame may have been 1.1/0.9 times too fast.
#[test]
#[ignore = "long"]
fn a_budget_that_the_unlimited_run_fits_changes_no_bit() {
    let unlimited = play(PhysicsBudget::deterministic(), 8);
    let under =
        |factor| play(PhysicsBudget::strict(unlimited.times.last().unwrap().mul_f32(factor)), 8);
    let (roomy, tight) = (under(1.25), under(1.05));
    assert_eq!((roomy.cuts, roomy.hash), (0, unlimited.hash));
    println!("{} of {} frames were cut", tight.cuts, tight.times.len());
    assert!(tight.cuts <= tight.times.len() / 200, "{} frames were cut", tight.cuts);
    assert!(tight.cuts > 0 || tight.hash == unlimited.hash, "a cut was not reported");
}
