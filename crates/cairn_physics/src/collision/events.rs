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
    /// How many pairs of the two colliders' proxies touch.
    pairs: u32,
    announced: bool,
}

/// Counts touching proxies by collider, and reports only what differs at the end of a step. A compound
/// that rolls from one part to the next therefore stays in one contact.
#[derive(Clone, Debug, Default)]
pub(crate) struct TouchTracker {
    touching: FxHashMap<Slot<Pair>, Key>,
    by_colliders: FxHashMap<Key, Touch>,
    changed: Vec<Key>,
    pub events: Vec<ContactEvent>,
}

impl TouchTracker {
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

    pub fn sides_mut(&mut self) -> impl Iterator<Item = &mut ContactSide> {
        let of_events = self.events.iter_mut().flat_map(|event| &mut event.sides);
        self.by_colliders.values_mut().flat_map(|touch| &mut touch.sides).chain(of_events)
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

/// [`Touches`] as they are stored.
#[cfg(feature = "serialize")]
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct TouchesV1 {
    touching: Vec<(Slot<Pair>, Key)>,
    /// With the user data of each collider and body, and whether the start was reported.
    contacts: Vec<(Key, [[u64; 2]; 2], bool)>,
    changed: Vec<Key>,
}

#[cfg(feature = "serialize")]
impl TouchTracker {
    pub fn store(&self) -> TouchesV1 {
        let data = |touch: &Touch| touch.sides.map(|side| [side.collider_data, side.body_data]);
        let mut stored = TouchesV1 {
            touching: self.touching.iter().map(|(&pair, &key)| (pair, key)).collect(),
            contacts: self
                .by_colliders
                .iter()
                .map(|(&key, touch)| (key, data(touch), touch.announced))
                .collect(),
            changed: self.changed.clone(),
        };
        stored.touching.sort_by_key(|(pair, _)| pair.index());
        stored.contacts.sort_unstable();
        stored
    }

    pub fn load(TouchesV1 { touching, contacts, changed }: TouchesV1) -> Option<Self> {
        let touch = |(key, data, announced): (Key, [[u64; 2]; 2], bool)| {
            let sides = [0, 1].map(|i| ContactSide {
                collider: key[i],
                collider_data: data[i][0],
                body_data: data[i][1],
            });
            (key, Touch { sides, pairs: 0, announced })
        };
        let (touching, by_colliders) =
            (touching.into_iter().collect(), contacts.into_iter().map(touch).collect());
        let mut touches = Self { touching, by_colliders, changed, events: Vec::new() };
        for key in touches.touching.values() {
            touches.by_colliders.get_mut(key)?.pairs += 1;
        }
        Some(touches)
    }
}
