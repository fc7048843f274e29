//! When colliders start and stop touching.

use rustc_hash::FxHashMap;

use super::Pair;
use crate::ColliderId;
use crate::pool::Slot;

/// Two colliders started or stopped touching. Each start is followed by exactly one end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ContactEvent {
    /// Which of the two it was.
    pub change: ContactChange,
    /// The colliders, the same in the end as in the start.
    pub sides: [ContactSide; 2],
}

/// What a [`ContactEvent`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContactChange {
    /// The colliders touch, and did not in the step before.
    Started,
    /// They came apart, or one was removed.
    Ended,
}

/// One collider of a [`ContactEvent`], as it was when the contact started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ContactSide {
    /// The collider. In an end event it may have been removed.
    pub collider: ColliderId,
    /// The collider's user data.
    pub collider_data: u64,
    /// The user data of its body.
    pub body_data: u64,
}

type Key = [ColliderId; 2];

#[derive(Clone, Debug)]
struct Touch {
    sides: [ContactSide; 2],
    /// How many pairs of the two colliders' pieces touch.
    pairs: u32,
    announced: bool,
}

/// Counts touching pieces by collider, and reports only what differs at the end of a step. A compound
/// that rolls from one part to the next therefore stays in one contact.
#[derive(Clone, Debug, Default)]
pub(crate) struct Touches {
    touching: FxHashMap<Slot<Pair>, Key>,
    by_colliders: FxHashMap<Key, Touch>,
    changed: Vec<Key>,
    pub events: Vec<ContactEvent>,
}

impl Touches {
    pub fn is_touching(&self, pair: Slot<Pair>) -> bool {
        self.touching.contains_key(&pair)
    }

    /// Looks at a pair after the solve. `touches` is told whether it did before.
    pub fn observe(
        &mut self,
        pair: Slot<Pair>,
        touches: impl FnOnce(bool) -> bool,
        sides: impl FnOnce() -> [ContactSide; 2],
    ) {
        let touched = self.is_touching(pair);
        if !touches(touched) {
            self.release(pair);
        } else if !touched {
            let sides = sides();
            let [a, b] = sides.map(|side| side.collider);
            let key = [a.min(b), a.max(b)];
            self.by_colliders
                .entry(key)
                .or_insert(Touch { sides, pairs: 0, announced: false })
                .pairs += 1;
            self.touching.insert(pair, key);
            self.changed.push(key);
        }
    }

    pub fn release(&mut self, pair: Slot<Pair>) {
        if let Some(key) = self.touching.remove(&pair) {
            self.by_colliders.entry(key).and_modify(|touch| touch.pairs -= 1);
            self.changed.push(key);
        }
    }

    /// Replaces `events` with those since the last call.
    pub fn publish(&mut self) {
        self.events.clear();
        for key in self.changed.drain(..) {
            let Some(touch) = self.by_colliders.get_mut(&key) else { continue };
            let touches = touch.pairs > 0;
            if touches != std::mem::replace(&mut touch.announced, touches) {
                let change = if touches { ContactChange::Started } else { ContactChange::Ended };
                self.events.push(ContactEvent { change, sides: touch.sides });
            }
            if !touches {
                self.by_colliders.remove(&key);
            }
        }
    }
}
