//! The only way in which a batch writes to the world's tables.
//!
//! A body or link is in one island, and the result of only one batch stands for that island. So
//! threads can write without locks.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use smallvec::SmallVec;

use super::{BLOCK, Lanes, Layout};
use crate::body::Body;
use crate::joint::Joint;
use crate::kernel::Kernel;
use crate::parallel::Team;
use crate::pool::{Adjacency, Slot};
use crate::simd::{AHEAD, prefetch};

/// The bodies that a thread claims at a time.
const BODIES: usize = 256;

/// A table that is borrowed exclusively, for threads that keep to entries of their own.
pub(crate) struct SharedTable<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: an entry is reached only through a `Writer`, by one thread at a time.
unsafe impl<T: Send> Sync for SharedTable<'_, T> {}

impl<'a, T> SharedTable<'a, T> {
    pub fn new(entries: &'a mut [T]) -> Self {
        Self { start: entries.as_mut_ptr(), len: entries.len(), borrow: PhantomData }
    }

    #[inline(always)]
    fn entry(&self, index: usize) -> *mut T {
        assert!(index < self.len);
        self.start.wrapping_add(index)
    }
}

/// One batch's access to the entries of a table that belong to its islands.
pub(crate) struct Writer<'a, T> {
    pub table: &'a SharedTable<'a, T>,
    pub layout: &'a Layout,
    /// For each island of the layout, whether this batch's result is the one that stands.
    pub stands: &'a [bool],
}

impl<T: Send> Writer<'_, T> {
    /// Calls `write` on each bundle of a kernel, with the records of its lanes.
    #[inline]
    pub fn write_links<B: Sync>(
        &mut self,
        team: Team,
        (kernel, bundles): (Kernel, &[B]),
        write: impl Fn(&B, Records<T>) + Sync,
    ) {
        let blocks = bundles.chunks(BLOCK).zip(self.layout.lanes(kernel).chunks(BLOCK));
        team.for_each(blocks, |(bundles, lanes)| {
            for (bundle, lanes) in bundles.iter().zip(lanes) {
                write(bundle, Records { writer: self, lanes });
            }
        });
    }
}

impl Writer<'_, Body> {
    /// Calls `write` on each body, with the index of its island, its row, its slot and, if it is
    /// dynamic, its joints. Those must be written already.
    #[inline]
    pub fn write_bodies(
        &mut self,
        team: Team,
        joints: &SharedTable<Joint>,
        joints_by_body: &Adjacency<Body, Joint>,
        write: impl Fn(usize, usize, Slot<Body>, &mut Body, &[&Joint]) + Sync,
    ) {
        for island in (0..self.stands.len()).filter(|&island| self.stands[island]) {
            let rows = self.layout.rows_of(island);
            let blocks = self.layout.bodies[rows.clone()].chunks(BODIES).enumerate();
            team.for_each(blocks, |(block, slots)| {
                let mut own = SmallVec::<[_; 8]>::new();
                for (row, &slot) in (rows.start + block * BODIES..).zip(slots) {
                    let next = self.layout.bodies.get(row + AHEAD);
                    next.inspect(|next| prefetch(self.table.entry(next.index())));
                    // SAFETY: the body is listed once, in one island, which no other batch writes.
                    let body = unsafe { &mut *self.table.entry(slot.index()) };
                    own.clear();
                    for joint in joints_by_body.of(slot).iter().filter(|_| body.is_dynamic()) {
                        // SAFETY: a dynamic body's joints are in its island, whose links nothing writes now.
                        own.push(unsafe { &*joints.entry(joint.index()) });
                    }
                    write(island, row, slot, body, &own);
                }
            });
        }
    }
}

/// The manifolds or joints of one bundle.
pub(crate) struct Records<'a, T> {
    writer: &'a Writer<'a, T>,
    lanes: &'a Lanes,
}

impl<T> Records<'_, T> {
    /// The record of a lane, if the lane is used and its result stands.
    #[inline(always)]
    pub fn get(&mut self, lane: usize) -> Option<&mut T> {
        let Writer { table, stands, .. } = self.writer;
        let stands = lane < self.lanes.count && stands[self.lanes.islands[lane] as usize];
        // SAFETY: a layout gives each link one lane, and no other batch writes the link's island.
        stands.then(|| unsafe { &mut *table.entry(self.lanes.slot::<T>(lane).index()) })
    }
}
