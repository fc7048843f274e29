//! Lock-free access to the world's bodies and constraints, for batches that store results.
//!
//! A [`Writer`] or [`BodyWriter`] is the proof that its holder alone has some entries of a table.
//! Only a [`SharedTable`] makes one, and it first marks each of those entries as claimed, so
//! nothing here trusts the graph's islands or the solver's choice among results.
//!
//! A *record* is a manifold, a joint or a custom constraint. A *batch* is a group of islands that
//! are solved together. A *bundle* holds eight constraints of one kind, one in each SIMD lane, and
//! a *kernel* is such a kind. A *link* is the graph's edge for a constraint, and has one record. An
//! island is *accepted* if this batch's result for it is to be stored. A *body index* is a place in
//! the batch's table of bodies, not a slot in the world.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use super::lanes::{BUNDLES_PER_BLOCK, Conflict, KERNEL_COUNT, Lanes, Stage, for_each_block};
use crate::kernel::Kernel;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::simd::{LANES, PREFETCH_DISTANCE, prefetch, prefetch_start};

/// How many bodies a thread claims at a time.
const BODIES_PER_BLOCK: usize = 256;

/// The start of a table that is borrowed exclusively for `'a`.
struct Entries<'a, T> {
    start: *mut T,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: the pointer only ever yields `&mut T` to claimed entries, each on one thread at a time,
// which is what sending a `&mut T` does.
unsafe impl<T: Send> Send for Entries<'_, T> {}
// SAFETY: the pointer never yields a `&T` that two threads share, so `T: Send` suffices here too.
unsafe impl<T: Send> Sync for Entries<'_, T> {}

/// Working memory for a [`SharedTable`]: a stamp for each entry, so that nothing has to be cleared
/// in most steps.
#[derive(Default)]
pub(crate) struct ClaimStamps {
    /// For each entry, the epoch in which it was last claimed, or zero.
    stamps: Vec<u8>,
    /// The present epoch: the count of tables that have used the stamps since they were cleared.
    epoch: u8,
}

/// A table that hands out each of its entries at most once, to writers on any threads.
pub(crate) struct SharedTable<'a, T> {
    entries: Entries<'a, T>,
    /// One stamp for each entry. A claim sets it to `epoch`, and nothing else changes it.
    stamps: &'a mut [u8],
    epoch: u8,
}

impl<'a, T> SharedTable<'a, T> {
    /// Borrows a table, with no entry claimed.
    pub fn new(table: &'a mut [T], ClaimStamps { stamps, epoch }: &'a mut ClaimStamps) -> Self {
        if *epoch == u8::MAX {
            stamps.clear();
            *epoch = 0;
        }
        *epoch += 1;
        stamps.resize(table.len(), 0);
        let entries = Entries { start: table.as_mut_ptr(), borrow: PhantomData };
        Self { entries, stamps, epoch: *epoch }
    }

    /// Claims the record of every used lane whose island is `accepted`, in the bundles of each
    /// kernel. A kernel whose records are in another table has `None`.
    pub(super) fn claim_links(
        &mut self,
        lanes: [Option<&'a [Lanes]>; KERNEL_COUNT],
        accepted: &'a [bool],
    ) -> Result<Writer<'a, T>, Conflict> {
        for bundles in lanes.into_iter().flatten() {
            claim_records(self.stamps, self.epoch, bundles, accepted)?;
        }
        Ok(Writer { entries: Entries { ..self.entries }, lanes, accepted })
    }

    /// Claims every body of the islands that are `accepted`. Island `i` has the body indices from
    /// `island_starts[i]` up to `island_starts[i + 1]`.
    pub(super) fn claim_bodies(
        &mut self,
        bodies: &'a [Slot<T>],
        island_starts: &'a [u32],
        accepted: &'a [bool],
    ) -> Result<BodyWriter<'a, T>, Conflict> {
        let (stamps, epoch) = (&mut *self.stamps, self.epoch);
        for (_, body_range) in accepted_ranges(island_starts, accepted) {
            bodies[body_range].iter().try_for_each(|body| claim(stamps, epoch, body.index()))?;
        }
        Ok(BodyWriter { entries: Entries { ..self.entries }, bodies, island_starts, accepted })
    }
}

/// Stamps an entry as claimed, if it exists and is still free.
#[inline(always)]
fn claim(stamps: &mut [u8], epoch: u8, index: usize) -> Result<(), Conflict> {
    let stamp = stamps.get_mut(index).ok_or(Conflict::OutOfRange(index))?;
    if std::mem::replace(stamp, epoch) == epoch { Err(Conflict::Shared(index)) } else { Ok(()) }
}

/// Claims every [`accepted_record`] of these bundles.
fn claim_records(
    stamps: &mut [u8],
    epoch: u8,
    bundles: &[Lanes],
    accepted: &[bool],
) -> Result<(), Conflict> {
    for lanes in bundles {
        for lane in 0..lanes.count.min(LANES) {
            if let Some(index) = accepted_record(lanes, lane, accepted) {
                claim(stamps, epoch, index)?;
            }
        }
    }
    Ok(())
}

/// The index of a lane's record, if the lane is used and its island is accepted.
#[inline(always)]
fn accepted_record(lanes: &Lanes, lane: usize, accepted: &[bool]) -> Option<usize> {
    let is_accepted = lane < lanes.count && accepted[lanes.islands[lane] as usize];
    is_accepted.then(|| lanes.slots[lane] as usize)
}

/// The index and the range of body indices of each accepted island.
#[inline]
fn accepted_ranges(
    island_starts: &[u32],
    accepted: &[bool],
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let islands = (0..accepted.len()).filter(|&island| accepted[island]);
    islands
        .map(|island| (island, island_starts[island] as usize..island_starts[island + 1] as usize))
}

/// Exclusive access to the records of one batch's accepted islands.
///
/// Every index that [`accepted_record`] gives for `lanes` and `accepted` is in the table, and was
/// claimed for that one lane. Both lists are borrowed, so they cannot have changed since.
pub(crate) struct Writer<'a, T> {
    entries: Entries<'a, T>,
    /// The bundles of each kernel whose records are in this table.
    lanes: [Option<&'a [Lanes]>; KERNEL_COUNT],
    /// For each island of the batch, whether its result is to be stored.
    accepted: &'a [bool],
}

impl<T: Send> Writer<'_, T> {
    /// Calls `write` on each bundle of a kernel, with the records of its lanes, whose first
    /// `bytes` are prefetched.
    #[inline]
    pub fn write_links<B: Sync>(
        &mut self,
        team: Team,
        (stages, kernel): (&[Stage], Kernel),
        bundles: &[B],
        bytes: usize,
        write: impl Fn(&B, Records<T>) + Sync,
    ) {
        let lanes = self.lanes[kernel as usize].expect("the kernel's records are in this table");
        let blocks = bundles[..lanes.len()].chunks(BUNDLES_PER_BLOCK);
        for_each_block(team, (stages, kernel), blocks, |(block, bundles)| {
            let lanes = &lanes[block * BUNDLES_PER_BLOCK..];
            for (index, bundle) in bundles.iter().enumerate() {
                for &next in lanes.get(index + 1).map_or(&[][..], |next| &next.slots) {
                    prefetch_start(self.entries.start.wrapping_add(next as usize), bytes);
                }
                prefetch(bundles.as_ptr().wrapping_add(index + 1));
                write(bundle, Records { writer: self, lanes: &lanes[index] });
            }
        });
    }
}

/// Exclusive access to the records of one bundle.
pub(crate) struct Records<'a, T> {
    writer: &'a Writer<'a, T>,
    lanes: &'a Lanes,
}

impl<T> Records<'_, T> {
    /// The record of a lane, if the lane is used and the result of its island is accepted.
    #[inline(always)]
    pub fn get(&mut self, lane: usize) -> Option<&mut T> {
        let index = accepted_record(self.lanes, lane, self.writer.accepted)?;
        // SAFETY: the entry is in the table, and was claimed for this lane alone. `write_links`
        // holds the writer exclusively, and makes one `Records` for each bundle, which cannot
        // outlive its call of `write`. The result borrows that `Records` exclusively.
        Some(unsafe { &mut *self.writer.entries.start.add(index) })
    }
}

/// Exclusive access to the bodies of one batch's accepted islands.
///
/// The body at every body index that [`accepted_ranges`] gives for `island_starts` and `accepted`
/// is in the table, and was claimed for that one index. All three lists are borrowed, so they
/// cannot have changed since.
pub(crate) struct BodyWriter<'a, T> {
    entries: Entries<'a, T>,
    /// The body at each body index.
    bodies: &'a [Slot<T>],
    /// The first body index of each island, and then the end of the last island.
    island_starts: &'a [u32],
    /// For each island of the batch, whether its result is to be stored.
    accepted: &'a [bool],
}

/// Where a body is, in its batch and in the world.
pub(crate) struct BodyPlace<T> {
    /// The index of the body's island among the islands of the batch.
    pub island: usize,
    /// The body's index in the batch's body table.
    pub body_index: usize,
    /// The body's slot in the world.
    pub slot: Slot<T>,
}

impl<T: Send> BodyWriter<'_, T> {
    /// Calls `write` on each body.
    #[inline]
    pub fn write_bodies(&mut self, team: Team, write: impl Fn(BodyPlace<T>, &mut T) + Sync) {
        let (entries, bodies) = (&self.entries, self.bodies);
        for (island, body_range) in accepted_ranges(self.island_starts, self.accepted) {
            let blocks = bodies[body_range.clone()].chunks(BODIES_PER_BLOCK).enumerate();
            team.for_each(blocks, |(block, slots)| {
                for (body_index, &slot) in
                    (body_range.start + block * BODIES_PER_BLOCK..).zip(slots)
                {
                    if let Some(next) = bodies.get(body_index + PREFETCH_DISTANCE) {
                        prefetch(entries.start.wrapping_add(next.index()));
                    }
                    // SAFETY: the entry is in the table, and was claimed for this body index alone.
                    // This call holds the writer exclusively and visits each index once, and the
                    // reference cannot outlive its call of `write`.
                    let body = unsafe { &mut *entries.start.add(slot.index()) };
                    write(BodyPlace { island, body_index, slot }, body);
                }
            });
        }
    }
}
