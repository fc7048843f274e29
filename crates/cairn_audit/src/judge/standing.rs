//! What should stand stands, and what should fall falls. Lengths are in sizes of a body.

use cairn_scenes::{Pose, Scene};

use crate::fault::Finding;
use crate::{Engine, FaultKind, Trial};

/// The least shift that a player could see: one pixel, while a body spans 200.
const TOLERANCE: f32 = 0.005;

/// A body that has moved by half its size has left the bodies that it rested on.
const COLLAPSE: f32 = 0.5;

/// A structure has toppled once a body has moved this far, which no one could take for sag.
const TOPPLED: f32 = 20.0 * TOLERANCE;

/// A body is frozen if it never gets this share of a free fall away. One that is thrown upward as its load
/// goes, at whatever speed, gets at least 0.17 of that away.
const FROZEN: f32 = 0.1;

/// Every body is where `expected` has it.
pub(super) fn stands(trial: &Trial, expected: &Scene, engine: &impl Engine) -> Option<Finding> {
    let shifts = trial.members().flatten().map(|body| (shift(trial, expected, engine, body), body));
    let (amount, body) = shifts.max_by(|a, b| a.0.total_cmp(&b.0))?;
    let kind = match amount {
        ..=TOLERANCE => return None,
        ..=COLLAPSE => FaultKind::Shift,
        ..f32::INFINITY => FaultKind::Collapse,
        _ => FaultKind::Burst,
    };
    Some(Finding { kind, amount, body: Some(body) })
}

/// In every structure, some body is far from where `expected` has it.
pub(super) fn has_toppled(
    trial: &Trial,
    expected: &Scene,
    engine: &impl Engine,
) -> Option<Finding> {
    trial.members().find_map(|bodies| {
        let farthest = bodies.map(|body| shift(trial, expected, engine, body)).fold(0.0, f32::max);
        has_moved(farthest / TOPPLED, 1.0, None)
    })
}

/// The seconds in which a free body falls by ten times the tolerance.
pub(super) fn visible_fall_time(trial: &Trial) -> f32 {
    (2.0 * 10.0 * TOLERANCE * trial.size() / trial.scene.gravity.length()).sqrt()
}

/// How far each body of the structures has got from where it lost its supports.
pub(super) struct FreeFall(Vec<Falling>);

struct Falling {
    body: usize,
    start: Pose,
    farthest: f32,
}

impl FreeFall {
    pub fn begin(trial: &Trial, engine: &impl Engine) -> Self {
        let falling = |body| Falling { body, start: engine.pose(body), farthest: 0.0 };
        Self(trial.members().flatten().map(falling).collect())
    }

    pub fn observe(&mut self, engine: &impl Engine) {
        for Falling { body, start, farthest } in &mut self.0 {
            *farthest = farthest.max(distance(*start, engine.pose(*body)));
        }
    }

    /// No body has stayed behind in `time`.
    pub fn none_frozen(&self, trial: &Trial, time: f32) -> Option<Finding> {
        let fall = 0.5 * trial.scene.gravity.length() * time * time;
        self.0.iter().find_map(|it| has_moved(it.farthest / fall, FROZEN, Some(it.body)))
    }
}

fn has_moved(amount: f32, least: f32, body: Option<usize>) -> Option<Finding> {
    let kind = if amount.is_finite() { FaultKind::Freeze } else { FaultKind::Burst };
    (!(least..f32::INFINITY).contains(&amount)).then_some(Finding { kind, amount, body })
}

/// How far a body is from its place, in sizes.
fn shift(trial: &Trial, expected: &Scene, engine: &impl Engine, body: usize) -> f32 {
    distance(expected.bodies[body].pose, engine.pose(body)) / trial.size()
}

/// In metres, and infinite if `pose` is not finite.
fn distance(place: Pose, pose: Pose) -> f32 {
    let finite = pose.position.is_finite() && pose.rotation.is_finite();
    if finite { pose.position.distance(place.position) } else { f32::INFINITY }
}
