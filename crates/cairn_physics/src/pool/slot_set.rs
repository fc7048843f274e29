//! A set of slots, as a bit for each slot and a bit for each *chunk* of them. Empty chunks are
//! skipped, so a few members among a million slots cost little to visit or to clear.

use std::marker::PhantomData;

use fixedbitset::FixedBitSet;

use super::Slot;

/// The number of slots in a chunk.
pub(crate) const CHUNK_SIZE: usize = 256;

/// The number of slots in a word.
const WORD: usize = u64::BITS as usize;

type Words = [u64; CHUNK_SIZE / WORD];

/// A set of slots, visited in the order in which they lie in memory.
#[derive(Clone, Debug)]
pub(crate) struct SlotSet<T> {
    chunks: Vec<Words>,
    /// The chunks that have a member.
    occupied: FixedBitSet,
    len: usize,
    of: PhantomData<fn() -> T>,
}

impl<T> Default for SlotSet<T> {
    fn default() -> Self {
        Self { chunks: Vec::new(), occupied: FixedBitSet::new(), len: 0, of: PhantomData }
    }
}

/// The chunk of a slot, its word in that chunk, and its bit in that word.
#[inline(always)]
fn locate<T>(slot: Slot<T>) -> (usize, usize, u64) {
    (slot.index() / CHUNK_SIZE, slot.index() % CHUNK_SIZE / WORD, 1 << (slot.index() % WORD))
}

impl<T> SlotSet<T> {
    #[inline]
    pub fn insert(&mut self, slot: Slot<T>) {
        let (chunk, word, bit) = locate(slot);
        if chunk >= self.chunks.len() {
            self.grow(chunk + 1);
        }
        let word = &mut self.chunks[chunk][word];
        if *word == 0 {
            self.occupied.insert(chunk);
        }
        self.len += usize::from(*word & bit == 0);
        *word |= bit;
    }

    #[cold]
    fn grow(&mut self, chunks: usize) {
        self.chunks.resize(chunks.next_power_of_two(), Words::default());
        self.occupied.grow(self.chunks.len());
    }

    #[inline]
    pub fn remove(&mut self, slot: Slot<T>) {
        if self.contains(slot) {
            let (chunk, word, bit) = locate(slot);
            self.chunks[chunk][word] &= !bit;
            self.len -= 1;
            if self.chunks[chunk][word] == 0 && self.chunks[chunk] == Words::default() {
                self.occupied.remove(chunk);
            }
        }
    }

    pub fn set(&mut self, slot: Slot<T>, is_member: bool) {
        if is_member { self.insert(slot) } else { self.remove(slot) }
    }

    #[inline]
    pub fn contains(&self, slot: Slot<T>) -> bool {
        let (chunk, word, bit) = locate(slot);
        self.chunks.get(chunk).is_some_and(|words| words[word] & bit != 0)
    }

    pub fn clear(&mut self) {
        if std::mem::take(&mut self.len) > 0 {
            self.occupied.ones().for_each(|chunk| self.chunks[chunk] = Words::default());
            self.occupied.clear();
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Slot<T>> {
        self.chunks().flatten()
    }

    pub fn intersection<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Slot<T>> {
        self.occupied.intersection(&other.occupied).flat_map(move |chunk| {
            let [own, other] = [self, other].map(|set| &set.chunks[chunk]);
            Members::new(chunk, std::array::from_fn(|word| own[word] & other[word]))
        })
    }

    /// The number of chunks that have a member.
    pub fn chunk_count(&self) -> usize {
        self.occupied.count_ones(..)
    }

    /// The members of each chunk that has any.
    #[inline]
    pub fn chunks(&self) -> impl Iterator<Item = Members<T>> {
        self.occupied.ones().map(|chunk| Members::new(chunk, self.chunks[chunk]))
    }

    /// The entries of a table for each of the [`chunks`](Self::chunks).
    pub fn chunks_of<'a, U>(&self, table: &'a mut [U]) -> impl Iterator<Item = &'a mut [U]> {
        let (mut rest, mut next) = (table.chunks_mut(CHUNK_SIZE), 0);
        self.occupied
            .ones()
            .map_while(move |chunk| rest.nth(chunk - std::mem::replace(&mut next, chunk + 1)))
    }
}

/// An iterator over the members of one chunk.
pub(crate) struct Members<T> {
    words: Words,
    /// The bits that are left of the present word.
    rest: u64,
    /// The first slot of the present word.
    start: Slot<T>,
}

impl<T> Members<T> {
    #[inline]
    fn new(chunk: usize, words: Words) -> Self {
        Self { words, rest: words[0], start: Slot::new(chunk * CHUNK_SIZE) }
    }
}

impl<T> Iterator for Members<T> {
    type Item = Slot<T>;

    #[inline]
    fn next(&mut self) -> Option<Slot<T>> {
        while self.rest == 0 {
            self.rest = *self.words.get(self.start.offset_in_chunk() / WORD + 1)?;
            self.start = Slot::new(self.start.index() + WORD);
        }
        let bit = self.rest.trailing_zeros() as usize;
        self.rest &= self.rest - 1;
        Some(Slot::new(self.start.index() + bit))
    }
}

impl<T> Slot<T> {
    /// The slot's index among those of its chunk.
    #[inline(always)]
    pub fn offset_in_chunk(self) -> usize {
        self.index() % CHUNK_SIZE
    }
}

impl<T> FromIterator<Slot<T>> for SlotSet<T> {
    fn from_iter<I: IntoIterator<Item = Slot<T>>>(slots: I) -> Self {
        let mut set = Self::default();
        slots.into_iter().for_each(|slot| set.insert(slot));
        set
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_set_agrees_with_an_ordered_set_through_any_edits() {
        let mut rng = fastrand::Rng::with_seed(1);
        let thirds: SlotSet<()> = (0..1000).map(|index| Slot::new(3 * index)).collect();
        let (mut set, mut expected) = (SlotSet::<()>::default(), BTreeSet::new());
        let mut table: Vec<_> = (0..5000).collect();
        for round in 0..2000 {
            // Members cluster at the ends of words and chunks, and so come and go often.
            let (index, is_member) =
                (rng.usize(1..9) * 64 * rng.usize(1..9) - rng.usize(..2), rng.bool());
            set.set(Slot::new(index), is_member);
            _ = if is_member { expected.insert(index) } else { expected.remove(&index) };
            if round % 500 == 499 {
                set.clear();
                expected.clear();
            }
            assert_eq!(set.len(), expected.len());
            assert!(set.iter().map(Slot::index).eq(expected.iter().copied()));
            let shared = expected.iter().copied().filter(|&it| it % 3 == 0 && it < 3000);
            assert!(set.intersection(&thirds).map(Slot::index).eq(shared));
            let chunks: BTreeSet<_> = expected.iter().map(|index| index / CHUNK_SIZE).collect();
            assert_eq!(set.chunk_count(), chunks.len());
            let entries = set
                .chunks()
                .zip(set.chunks_of(&mut table))
                .flat_map(|(members, entries)| members.map(|slot| entries[slot.offset_in_chunk()]));
            assert!(entries.eq(expected.iter().copied()));
        }
    }
}
