//! Dense storage with stable, typed indices: a generational arena, and sets and lists of its slots.

mod slot_set;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

pub(crate) use slot_set::{CHUNK_SIZE, SlotSet};
use smallvec::SmallVec;

/// The index of a live `T` in its [`Pool`], and in any other table with an entry for each `T`.
#[cfg_attr(
    feature = "serialize",
    derive(serde::Serialize, serde::Deserialize),
    serde(transparent, bound = "")
)]
pub(crate) struct Slot<T>(
    u32,
    #[cfg_attr(feature = "serialize", serde(skip))] PhantomData<fn() -> T>,
);

impl<T> Slot<T> {
    pub const fn new(index: usize) -> Self {
        Self(index as u32, PhantomData)
    }

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

// Written out because the derives would ask the same of `T`.
impl<T> Copy for Slot<T> {}
impl<T> Eq for Slot<T> {}

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self::new(0)
    }
}

impl<T> PartialEq for Slot<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Hash for Slot<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Slot<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A slot as users hold it: it stops resolving once its item is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Handle {
    index: u32,
    generation: u32,
}

/// An arena that is also a plain slice, so that threads can take it in chunks.
///
/// A vacant slot holds `T::default()`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pool<T> {
    items: Vec<T>,
    /// How often each slot has been filled or emptied, which is odd while the slot is occupied.
    generations: Vec<u32>,
    /// The indices of the vacant slots. The last is reused first.
    vacant: Vec<u32>,
}

impl<T: Default> Pool<T> {
    pub fn insert(&mut self, item: T) -> Slot<T> {
        let index = self.vacant.pop().map_or(self.items.len(), |index| index as usize);
        match self.items.get_mut(index) {
            Some(vacant) => *vacant = item,
            None => self.items.push(item),
        }
        let generation = grow_to(&mut self.generations, index);
        *generation = generation.wrapping_add(1);
        Slot::new(index)
    }

    /// Makes room for `count` more items.
    pub fn reserve(&mut self, count: usize) {
        self.items.reserve(count.saturating_sub(self.vacant.len()));
    }

    pub fn remove(&mut self, slot: Slot<T>) -> T {
        debug_assert!(self.contains(slot));
        self.generations[slot.index()] = self.generations[slot.index()].wrapping_add(1);
        self.vacant.push(slot.0);
        std::mem::take(&mut self[slot])
    }

    pub fn contains(&self, slot: Slot<T>) -> bool {
        self.generations.get(slot.index()).is_some_and(|generation| generation % 2 == 1)
    }

    /// The handle of the item that is in `slot` now.
    pub fn handle(&self, slot: Slot<T>) -> Handle {
        Handle { index: slot.0, generation: self.generations[slot.index()] }
    }

    /// The slot of a handle, unless its item has been removed.
    pub fn resolve(&self, handle: Handle) -> Option<Slot<T>> {
        let index = handle.index as usize;
        (self.generations.get(index) == Some(&handle.generation)).then_some(Slot::new(index))
    }

    /// The number of live items.
    pub fn len(&self) -> usize {
        self.items.len() - self.vacant.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot<T>, &T)> {
        let slots = self.items.iter().enumerate().map(|(index, item)| (Slot::new(index), item));
        slots.filter(|&(slot, _)| self.contains(slot))
    }

    /// Every slot, vacant ones included.
    pub fn slots_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

/// A pool as it is serialised, with a record `R` for each live item. Slots keep their indices,
/// since a step visits items in the order of their slots.
#[cfg(feature = "serialize")]
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct StoredPool<R> {
    generations: Vec<u32>,
    vacant: Vec<u32>,
    records: Vec<R>,
}

#[cfg(feature = "serialize")]
type Records<T, R> = Vec<(Slot<T>, R)>;

#[cfg(feature = "serialize")]
impl<R> StoredPool<R> {
    pub fn of<T: Default>(pool: &Pool<T>, mut record: impl FnMut(Slot<T>, &T) -> R) -> Self {
        let records = pool.iter().map(|(slot, item)| record(slot, item)).collect();
        Self { generations: pool.generations.clone(), vacant: pool.vacant.clone(), records }
    }

    /// Rebuilds the pool with a default in every slot, and pairs each live slot with its record.
    /// `None` if `vacant` or the number of records disagrees with `generations`.
    pub fn open<T: Default>(self) -> Option<(Pool<T>, Records<T, R>)> {
        let Self { generations, vacant, records } = self;
        let (live, free): (Vec<_>, Vec<_>) =
            (0..generations.len() as u32).partition(|&i| generations[i as usize] % 2 == 1);
        let mut listed = vacant.clone();
        listed.sort_unstable();
        let items = generations.iter().map(|_| T::default()).collect();
        let sound = listed == free && live.len() == records.len();
        let slots = live.into_iter().map(|index| Slot::new(index as usize));
        sound.then(|| (Pool { items, generations, vacant }, slots.zip(records).collect()))
    }
}

impl<T> Index<Slot<T>> for Pool<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, slot: Slot<T>) -> &T {
        &self.items[slot.index()]
    }
}

impl<T> IndexMut<Slot<T>> for Pool<T> {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot<T>) -> &mut T {
        &mut self.items[slot.index()]
    }
}

/// The entry at `index`, after growing the table with defaults if it is too short.
pub(crate) fn grow_to<T: Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if table.len() <= index {
        table.resize_with(index + 1, T::default);
    }
    &mut table[index]
}

/// Makes room for `len` entries in a table whose values are no longer needed. A table that is too
/// small is freed first, where `Vec` would hold both allocations and copy one to the other.
pub(crate) fn reserve_discarding<T>(table: &mut Vec<T>, len: usize) {
    if len > table.capacity() {
        let capacity = len.max(2 * table.capacity());
        *table = Vec::new();
        table.reserve_exact(capacity);
    }
}

/// For each slot of a pool of `K`, a list of slots of `V`, such as the colliders of each body.
#[derive(Clone, Debug, Default)]
pub(crate) struct Adjacency<K, V> {
    lists: Vec<SmallVec<[Slot<V>; 4]>>,
    key: PhantomData<fn() -> K>,
}

impl<K, V> Adjacency<K, V> {
    #[inline]
    pub fn of(&self, key: Slot<K>) -> &[Slot<V>] {
        self.lists.get(key.index()).map_or(&[], SmallVec::as_slice)
    }

    pub fn push(&mut self, key: Slot<K>, value: Slot<V>) {
        grow_to(&mut self.lists, key.index()).push(value);
    }

    /// Removes `value` from the list of `key`, whose last entry takes its place.
    pub fn remove(&mut self, key: Slot<K>, value: Slot<V>) {
        if let Some(index) = self.of(key).iter().rposition(|&other| other == value) {
            self.lists[key.index()].swap_remove(index);
        }
    }

    /// Empties the list of `key`, and returns what it held.
    pub fn take(&mut self, key: Slot<K>) -> impl Iterator<Item = Slot<V>> + use<K, V> {
        std::mem::take(grow_to(&mut self.lists, key.index())).into_iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handle_dies_with_its_item_even_if_the_slot_is_reused() {
        let mut pool = Pool::default();
        let first = pool.insert(1);
        let handle = pool.handle(first);
        pool.remove(first);
        assert_eq!(pool.insert(2), first);
        assert_eq!(pool.resolve(handle), None);
        assert_eq!(pool.resolve(pool.handle(first)), Some(first));
    }
}
