//! Random scenes with hands, each judged by what a player expects.

mod scenes;

use cairn_audit::{Distributions, Parameters};
use fastrand::Rng;
pub use scenes::{Effort, Rates, Throw, Turn, Work};

use super::Stage;

/// In half of the scenes, frames come at another rate than steps.
fn draw_rates(parameters: &Parameters, rng: &mut Rng) -> Rates {
    let steps = parameters.rate as f32;
    Rates { steps, frames: if rng.bool() { steps } else { rng.log_uniform(30.0..=144.0) } }
}

/// A hand moves a load that is clearly within its strength, and not one that is clearly beyond it.
pub(super) fn effort(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let (rates, work) = (draw_rates(parameters, rng), rng.pick([Work::Push, Work::Lift]));
    let (held, max_force) = (rng.log_uniform(0.01..=2.0), rng.log_uniform(100.0..=5e3));
    let effort = Effort { rates, work, held, load: 1.0, max_force };
    let (shares, travel) = if rng.chance(0.75) { (0.05..=0.7, 0.3) } else { (1.3..=5.0, 0.0) };
    let load = rng.log_uniform(shares) * max_force / effort.needed_force();
    let moved = Effort { load, ..effort }.play(stage);
    stage.bound("the error in the load's travel", (moved - travel).abs(), 0.02);
}

/// A ball leaves along the hand's path. The arm turns at up to 14 rad/s, and so by up to 27° in a
/// frame, with at most half of the hand's strength.
pub(super) fn throw(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let arm = rng.log_uniform(0.3..=1.0);
    let throw = Throw {
        rates: draw_rates(parameters, rng),
        mass: rng.log_uniform(0.01..=2.0),
        arm,
        reach: if rng.bool() { 0.0 } else { rng.log_uniform(0.02..=0.3) },
        speed: arm * parameters.speed,
        seconds: rng.log_uniform(0.25..=0.6),
        heading: rng.rotation(),
        reports_velocity: rng.bool(),
        is_solid: rng.bool(),
        is_two_handed: rng.bool(),
    };
    let [launch, path] = throw.play(stage);
    stage.bound("the angle from the hand's path", launch.angle_between(path).to_degrees(), 3.0);
    stage.grade("speed", launch.length() / path.length() - 1.0);
}

/// A snap turn or a teleport takes a sword along, and strikes nothing on the way.
pub(super) fn teleport(stage: &mut Stage, parameters: &Parameters, rng: &mut Rng) {
    let (rates, has_parent, is_turn) = (draw_rates(parameters, rng), rng.bool(), rng.bool());
    // A hand without a parent must leap further to be told from a swing.
    let (least_turn, least_shift) =
        if has_parent { (10.0, 0.3) } else { (41.0, (16.0 / rates.frames).max(0.3)) };
    let turn = Turn {
        rates,
        degrees: if is_turn { rng.log_uniform(least_turn..=180.0) } else { 0.0 },
        shift: if is_turn { 0.0 } else { rng.log_uniform(least_shift..=25.0) },
        seconds: 1e-3,
        mass: rng.log_uniform(0.01..=3.0),
        has_parent,
        is_solid: rng.bool(),
        is_two_handed: rng.bool(),
        has_joint: rng.bool(),
    };
    let [moved, lag] = turn.play(stage);
    stage.bound("the vase's travel", moved, 0.005);
    stage.bound("the sword's lag", lag, 0.02);
}
