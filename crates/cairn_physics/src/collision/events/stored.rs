//! How a snapshot stores which colliders touch, so that a loaded world reports each start and end
//! of a contact once. Events that are already published are not stored.

use super::{ColliderPair, ContactSide, Touch, TouchTracker};
use crate::collision::Pair;
use crate::pool::Slot;

/// The stored form of a [`TouchTracker`]. The names and order of its fields are a released format.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct TouchesV1 {
    /// Each pair of proxies that touches, with its colliders.
    touching: Vec<(Slot<Pair>, ColliderPair)>,
    /// Each pair of colliders, the user data of each collider and its body, and whether the start
    /// was published.
    contacts: Vec<(ColliderPair, [[u64; 2]; 2], bool)>,
    /// The pairs of colliders that may need an event when events are next published.
    changed: Vec<ColliderPair>,
}

impl TouchTracker {
    /// The stored form, sorted so that it does not depend on the order of the hash maps.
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

    /// Rebuilds the tracker, or returns `None` if a touching pair refers to no contact.
    pub fn load(TouchesV1 { touching, contacts, changed }: TouchesV1) -> Option<Self> {
        let touch = |(key, data, announced): (ColliderPair, [[u64; 2]; 2], bool)| {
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
