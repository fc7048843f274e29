//! Scripts the frames of a run, with the stalls, hitches and slow spells of a busy machine.

use std::time::Duration;

use fastrand::Rng;

use crate::random::Distributions;
use crate::{Budget, Frame};

/// The longest hitch in seconds. Bevy lets time slip after 0.25 s, and no longer catches up.
const MAX_HITCH: f32 = 0.24;

/// A slow spell holds up each step for this share of a timestep, which is over the engine's default
/// time budget.
const SLOW_SPELL_DELAY: f32 = 0.75;

/// Frames that take `steps` in all, at `rate` steps a second. One frame begins at the step
/// `boundary`, so that an edit can be made there.
pub(crate) fn frames(
    budget: Budget,
    steps: u32,
    boundary: u32,
    rate: u32,
    rng: &mut Rng,
) -> Vec<Frame> {
    let timesteps = |count: f32| Duration::from_secs_f32(count / rate as f32);
    // The first hitch falls in the first half of the run, so that its harm has time to show.
    let hitch_steps = [rng.u32(..steps / 2), rng.u32(..steps), rng.u32(..steps)];
    let slow_steps = hitch_steps[0]..hitch_steps[0] + rng.u32(steps / 8..steps);

    let (mut frames, mut step) = (Vec::new(), 0);
    while step < steps {
        let mut frame = Frame::SINGLE_STEP;
        match budget {
            Budget::Stalls if hitch_steps.contains(&step) => {
                frame.delay = timesteps(rng.log_uniform(0.5..=3.0));
            }
            Budget::CatchUp if hitch_steps.contains(&step) => {
                let end = if step < boundary { boundary } else { steps };
                frame.steps = rng.u32(2..=(MAX_HITCH * rate as f32) as u32).min(end - step);
            }
            Budget::SlowSpell if slow_steps.contains(&step) => {
                frame.delay = timesteps(SLOW_SPELL_DELAY)
            }
            _ => {}
        }
        step += frame.steps;
        frames.push(frame);
    }
    frames
}
