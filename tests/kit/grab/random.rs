//! Random scenes with hands, each judged by what a player expects.
//!
//! `CAIRN_GRAB_SCENES` sets the number of scenes, and `CAIRN_GRAB_SEED` the seed of the first.

use super::scenes::{Effort, Rates, Throw, Turn, Work};
use crate::sim::random_rotation;

#[derive(Clone, Copy, Debug)]
pub enum Scene {
    Effort(Effort),
    Throw(Throw),
    Turn(Turn),
}

/// A number between two others, spread evenly on a log scale.
fn between(rng: &mut fastrand::Rng, min: f32, max: f32) -> f32 {
    min * (max / min).powf(rng.f32())
}

/// The scene of a seed.
pub fn draw(seed: u64) -> Scene {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let steps = between(rng, 30.0, 144.0);
    let rates = Rates { steps, frames: if rng.bool() { steps } else { between(rng, 30.0, 144.0) } };
    match rng.u8(..3) {
        0 => {
            let (work, max_force) =
                (if rng.bool() { Work::Push } else { Work::Lift }, between(rng, 100.0, 5e3));
            let effort =
                Effort { rates, work, held: between(rng, 0.01, 2.0), load: 1.0, max_force };
            // The load is clearly within the hand's strength, or clearly beyond it.
            let share =
                if rng.u8(..4) > 0 { between(rng, 0.05, 0.7) } else { between(rng, 1.3, 5.0) };
            Scene::Effort(Effort { load: share * max_force / effort.needed_force(), ..effort })
        }
        1 => {
            // Up to 14 rad/s, and so 27° in a frame, with at most half of the hand's strength.
            let (arm, spin) = (between(rng, 0.3, 1.0), between(rng, 2.0, 14.0));
            Scene::Throw(Throw {
                rates,
                mass: between(rng, 0.01, 2.0),
                arm,
                reach: if rng.bool() { 0.0 } else { between(rng, 0.02, 0.3) },
                speed: arm * spin,
                seconds: between(rng, 0.25, 0.6),
                heading: random_rotation(rng),
                reports_velocity: rng.bool(),
                is_solid: rng.bool(),
                is_two_handed: rng.bool(),
            })
        }
        _ => {
            // A hand without a parent must leap further to be told from a swing.
            let has_parent = rng.bool();
            let (least_turn, least_shift) = match has_parent {
                true => (10.0, 0.3),
                false => (41.0, (16.0 / rates.frames).max(0.3)),
            };
            let is_turn = rng.bool();
            let is_solid = rng.bool();
            Scene::Turn(Turn {
                rates,
                degrees: if is_turn { between(rng, least_turn, 180.0) } else { 0.0 },
                shift: if is_turn { 0.0 } else { between(rng, least_shift, 25.0) },
                seconds: 1e-3,
                mass: between(rng, 0.01, 3.0),
                has_parent,
                is_solid,
                is_two_handed: rng.bool(),
                has_joint: rng.bool(),
            })
        }
    }
}

/// Runs a scene, and says what is wrong with its outcome.
pub fn judge(scene: Scene) -> Result<(), String> {
    let at_most = |what: &str, value: f32, most: f32| match value <= most {
        true => Ok(()),
        false => Err(format!("{what} is {value}, and may be {most}")),
    };
    match scene {
        Scene::Effort(effort) => {
            let travel = if effort.needed_force() < effort.max_force { 0.3 } else { 0.0 };
            at_most("the error in the load's travel", (effort.run() - travel).abs(), 0.02)
        }
        Scene::Throw(throw) => {
            let [launch, path] = throw.run();
            at_most(
                "the angle from the hand's path",
                launch.angle_between(path).to_degrees(),
                3.0,
            )?;
            at_most(
                "the relative error in speed",
                (launch.length() / path.length() - 1.0).abs(),
                0.05,
            )
        }
        Scene::Turn(turn) => {
            let [moved, lag] = turn.run();
            at_most("the vase's travel", moved, 0.005)?;
            at_most("the sword's lag", lag, 0.02)
        }
    }
}

#[test]
fn random_hands_are_strong_throw_true_and_strike_nothing_in_a_teleport() {
    let setting =
        |name, default| std::env::var(name).map_or(default, |it| it.parse::<u64>().unwrap());
    let first = setting("CAIRN_GRAB_SEED", 0);
    let failure =
        |seed| judge(draw(seed)).err().map(|why| format!("seed {seed}: {why}: {:?}", draw(seed)));
    let failures: Vec<_> =
        (first..first + setting("CAIRN_GRAB_SCENES", 24)).filter_map(failure).collect();
    assert!(failures.is_empty(), "{} scenes fail:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn the_judge_finds_fault_with_a_swing_and_with_a_throw_that_is_too_heavy() {
    assert!(judge(Scene::Turn(Turn { seconds: 0.5, ..Turn::SNAP })).is_err());
    assert!(judge(Scene::Throw(Throw { mass: 100.0, ..Throw::OVERARM })).is_err());
}
