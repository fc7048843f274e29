//! Checks that confined bodies stay inside, and that sensors report what crosses them.

use crate::fault::Finding;
use crate::mechanism::{Laws, State, Trigger};
use crate::{Engine, FaultKind};

/// Checks the confinement and the sensors of one copy of a mechanism. `states` has that copy's
/// bodies, and `first` is the index of the first of them in the scene.
pub(super) fn check(
    laws: &Laws,
    engine: &impl Engine,
    states: &[State],
    first: usize,
    time: f32,
) -> [Option<Finding>; 2] {
    let escaped = laws.confinement.as_ref().and_then(|rule| {
        rule.bodies.iter().copied().find(|&body| !(rule.is_in_place)(states, body))
    });
    let is_wrong = |&&Trigger { sensor, body, due }: &&Trigger| match engine
        .has_sensed(first + sensor, first + body)
    {
        Some(true) => due.is_none(),
        Some(false) => due.is_some_and(|due| time >= due),
        None => false,
    };
    let misjudged = laws.triggers.iter().find(is_wrong).map(|trigger| trigger.body);
    [(FaultKind::Escape, escaped), (FaultKind::Sensor, misjudged)]
        .map(|(kind, body)| Some(Finding { kind, amount: 1.0, body: Some(first + body?) }))
}
