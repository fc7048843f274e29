//! Contact events: tracks which colliders touch, and reports when they start and stop.
//!
//! After each solve, `pipeline::events` tells the tracker which pairs of proxies touch, and has it
//! publish the step's events. The tracker writes only itself.

#[cfg(feature = "serialize")]
pub(super) mod stored;

use rustc_hash::FxHashMap;

use super::Pair;
use crate::ColliderId;
use crate::pool::Slot;

/// Two colliders started or stopped touching. Each start is followed by exactly one end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ContactEvent {
    /// Whether the contact started or ended.
    pub change: ContactChange,
    /// The two colliders. An end event has them in the same order as its start event.
    pub sides: [ContactSide; 2],
}

/// What a [`ContactEvent`] reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContactChange {
    /// The colliders touch, and did not in the step before.
    Started,
    /// The colliders came apart, or one was removed.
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

/// Two colliders, with the lower id first.
type ColliderPair = [ColliderId; 2];

/// The contact between two colliders.
#[derive(Clone, Debug)]
struct Touch {
    sides: [ContactSide; 2],
    /// How many pairs of the two colliders' proxies touch.
    pairs: u32,
    /// Whether the start event has been published.
    announced: bool,
}

/// Counts the touching pairs of proxies for each pair of colliders, and reports only what differs
/// at the end of a step. A compound that rolls from one part to the next therefore stays in one
/// contact.
#[derive(Clone, Debug, Default)]
pub(crate) struct TouchTracker {
    /// The colliders of each pair of proxies that touches.
    touching: FxHashMap<Slot<Pair>, ColliderPair>,
    by_colliders: FxHashMap<ColliderPair, Touch>,
    /// The pairs of colliders whose count has changed since events were last published.
    changed: Vec<ColliderPair>,
    /// The events that were last published.
    pub events: Vec<ContactEvent>,
}

impl TouchTracker {
    pub fn is_touching(&self, pair: Slot<Pair>) -> bool {
        self.touching.contains_key(&pair)
    }

    /// Records whether a pair touches after the solve. `touches` is told whether it did before, and
    /// `sides` is called only if the pair starts to touch.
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

    /// Records that a pair no longer touches, if it did.
    pub fn release(&mut self, pair: Slot<Pair>) {
        if let Some(key) = self.touching.remove(&pair) {
            self.by_colliders.entry(key).and_modify(|touch| touch.pairs -= 1);
            self.changed.push(key);
        }
    }

    /// Every side that is kept, in current contacts and in published events, so that the caller can
    /// replace their user data.
    pub fn sides_mut(&mut self) -> impl Iterator<Item = &mut ContactSide> {
        let of_events = self.events.iter_mut().flat_map(|event| &mut event.sides);
        self.by_colliders.values_mut().flat_map(|touch| &mut touch.sides).chain(of_events)
    }

    /// Replaces `events` with the starts and ends since the last call.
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
