//! Checks by its displacements that a structure stands, topples or falls freely when it should.
//! A shift is a body's distance from its place, in sizes. A size is the length of one body.

use cairn_scenes::{Pose, Scene};

use crate::fault::Finding;
use crate::{Engine, FaultKind, Trial};

/// The least shift that a player could see: one pixel, while a body spans 200 pixels.
const MAX_SHIFT: f32 = 0.005;

/// A body that has moved by half its size has left the bodies that it rested on.
const COLLAPSE_SHIFT: f32 = 0.5;

/// A structure has toppled once a body has moved this far, which no one could take for sag.
const TOPPLED_SHIFT: f32 = 20.0 * MAX_SHIFT;

/// A body is frozen if it never moves by this share of a free fall. A body that is thrown upward as
/// its load goes, at whatever speed, moves by at least 0.17 of a free fall.
const MIN_FREE_FALL_SHARE: f32 = 0.1;

/// Checks that every body is where `expected` has it.
pub(super) fn check_standing(
    trial: &Trial,
    expected: &Scene,
    engine: &impl Engine,
) -> Option<Finding> {
    let shifts =
        trial.dynamic_bodies().flatten().map(|body| (shift(trial, expected, engine, body), body));
    let (amount, body) = shifts.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let kind = match amount {
        ..=MAX_SHIFT => return None,
        ..=COLLAPSE_SHIFT => FaultKind::Shift,
        ..f32::INFINITY => FaultKind::Collapse,
        _ => FaultKind::Burst,
    };
    Some(Finding { kind, amount, body: Some(body) })
}

/// Checks that in every copy some body is far from where `expected` has it.
pub(super) fn check_toppled(
    trial: &Trial,
    expected: &Scene,
    engine: &impl Engine,
) -> Option<Finding> {
    trial.dynamic_bodies().find_map(|bodies| {
        let farthest = bodies.map(|body| shift(trial, expected, engine, body)).fold(0.0, f32::max);
        check_moved(farthest / TOPPLED_SHIFT, 1.0, None)
    })
}

/// The seconds in which a free body falls by ten times [`MAX_SHIFT`].
pub(super) fn visible_fall_time(trial: &Trial) -> f32 {
    (2.0 * 10.0 * MAX_SHIFT * trial.size() / trial.scene.gravity.length()).sqrt()
}

/// How far each body of the structures has got from where it was when the supports were removed.
pub(super) struct FreeFall(Vec<Falling>);

/// One body of a [`FreeFall`].
struct Falling {
    body: usize,
    start: Pose,
    /// The greatest distance from `start` so far, in metres.
    farthest: f32,
}

impl FreeFall {
    /// Starts to measure from the bodies' present poses.
    pub fn begin(trial: &Trial, engine: &impl Engine) -> Self {
        let falling = |body| Falling { body, start: engine.pose(body), farthest: 0.0 };
        Self(trial.dynamic_bodies().flatten().map(falling).collect())
    }

    /// Records the bodies' poses after a step.
    pub fn observe(&mut self, engine: &impl Engine) {
        for Falling { body, start, farthest } in &mut self.0 {
            *farthest = farthest.max(distance(*start, engine.pose(*body)));
        }
    }

    /// Checks that no body has stayed behind in a fall of `time` seconds.
    pub fn check_not_frozen(&self, trial: &Trial, time: f32) -> Option<Finding> {
        let fall = 0.5 * trial.scene.gravity.length() * time * time;
        self.0
            .iter()
            .find_map(|it| check_moved(it.farthest / fall, MIN_FREE_FALL_SHARE, Some(it.body)))
    }
}

/// Finds a freeze if `amount` is under `least`, and a burst if `amount` is not finite.
fn check_moved(amount: f32, least: f32, body: Option<usize>) -> Option<Finding> {
    let kind = if amount.is_finite() { FaultKind::Freeze } else { FaultKind::Burst };
    (!(least..f32::INFINITY).contains(&amount)).then_some(Finding { kind, amount, body })
}

/// How far a body is from its place, in sizes.
fn shift(trial: &Trial, expected: &Scene, engine: &impl Engine, body: usize) -> f32 {
    distance(expected.bodies[body].pose, engine.pose(body)) / trial.size()
}

/// The distance between two positions in metres, or infinity if `pose` is not finite.
fn distance(place: Pose, pose: Pose) -> f32 {
    let finite = pose.position.is_finite() && pose.rotation.is_finite();
    if finite { pose.position.distance(place.position) } else { f32::INFINITY }
}
