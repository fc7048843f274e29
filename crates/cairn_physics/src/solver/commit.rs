//! Writes solved batches to the world. Until then a step can be taken again from the same start.
//!
//! A body or link is in one island, and the result of only one batch stands for that island. So
//! threads can write the world's tables without locks.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::Mutex;

use super::batch::Batch;
use super::layout::Lanes;
use super::refine::Job;
use crate::body::Body;
use crate::collision::Manifold;
use crate::graph::{Graph, Island};
use crate::joint::Joint;
use crate::parallel::Team;
use crate::pool::{Slot, SlotSet};

const BODIES: usize = 256;
const BUNDLES: usize = 16;

/// What a step changes.
pub(crate) struct Target<'a> {
    pub bodies: &'a mut [Body],
    pub manifolds: &'a mut [Manifold],
    pub joints: &'a mut [Joint],
    /// Gets the bodies whose result was not finite or out of range. They stay where they were.
    pub runaways: &'a mut Vec<Slot<Body>>,
}

/// A table that is borrowed exclusively, for threads that keep to entries of their own.
struct Table<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: an entry is reached only through `entry`, by one thread at a time.
unsafe impl<T: Send> Sync for Table<'_, T> {}

impl<'a, T> Table<'a, T> {
    fn new(entries: &'a mut [T]) -> Self {
        Self { start: entries.as_mut_ptr(), len: entries.len(), borrow: PhantomData }
    }

    #[inline(always)]
    fn entry(&self, index: usize) -> *mut T {
        assert!(index < self.len);
        self.start.wrapping_add(index)
    }
}

/// Commits the `swept` batches but for their `replaced` islands, and the `refined` ones, each of which
/// is one of those islands.
pub(super) fn commit(
    team: Team,
    graph: &Graph,
    (swept, replaced): (&mut [Batch], &SlotSet<Island>),
    refined: &mut [Job],
    target: Target,
) {
    let world = Tables {
        graph,
        bodies: Table::new(target.bodies),
        manifolds: Table::new(target.manifolds),
        joints: Table::new(target.joints),
        runaways: Mutex::new(target.runaways),
    };
    team.divide(swept, Batch::is_large, |batch, team| world.write(team, batch, Some(replaced)));
    team.divide(refined, Job::is_large, |job, team| {
        job.kept().into_iter().for_each(|batch| world.write(team, batch, None));
    });
    if let Ok(runaways) = world.runaways.into_inner() {
        runaways.sort_unstable_by_key(|slot| slot.index());
    }
}

struct Tables<'a> {
    graph: &'a Graph,
    bodies: Table<'a, Body>,
    manifolds: Table<'a, Manifold>,
    joints: Table<'a, Joint>,
    runaways: Mutex<&'a mut Vec<Slot<Body>>>,
}

impl Tables<'_> {
    fn write(&self, team: Team, batch: &Batch, replaced: Option<&SlotSet<Island>>) {
        let stands = |island| replaced.is_none_or(|replaced| !replaced.contains(island));
        let skipped = replaced.filter(|_| !batch.islands.iter().copied().all(stands));
        if !batch.islands.iter().copied().any(stands) {
            return;
        }
        let contacts = Ledger { table: &self.manifolds, batch, skipped };
        batch.bundles.commit(team, contacts, Ledger { table: &self.joints, batch, skipped });

        let mut first_row = batch.layout.owned().start;
        for &slot in &batch.islands {
            let island = &self.graph.islands[slot];
            let bodies = if stands(slot) { &island.bodies[..] } else { &[] };
            team.for_each(bodies.chunks(BODIES).enumerate(), |(block, bodies)| {
                for (i, &body) in bodies.iter().enumerate() {
                    let row = first_row + block * BODIES + i;
                    self.write_body(batch, row, body, !island.links.is_empty());
                }
            });
            first_row += island.bodies.len();
        }
    }

    #[inline]
    fn write_body(&self, batch: &Batch, row: usize, slot: Slot<Body>, linked: bool) {
        // SAFETY: the body is listed once, in one island, which no other batch commits.
        let body = unsafe { &mut *self.bodies.entry(slot.index()) };
        body.tautness = 0.0;
        for joint in if body.is_dynamic() { &body.joints[..] } else { &[] } {
            // SAFETY: a dynamic body's joints are in its island, whose links are written already.
            let joint = unsafe { &*self.joints.entry(joint.index()) };
            body.tautness += joint.tautness[usize::from(joint.bodies[1] == slot)];
        }
        if !batch.movers.store(row, body)
            && let Ok(mut runaways) = self.runaways.lock()
        {
            runaways.push(slot);
        }
        body.note_rest(batch.substep.dt(), linked, batch.method);
    }
}

/// One batch's way to the manifolds or the joints.
pub(super) struct Ledger<'a, T> {
    table: &'a Table<'a, T>,
    pub batch: &'a Batch,
    skipped: Option<&'a SlotSet<Island>>,
}

impl<T: Send> Ledger<'_, T> {
    /// Calls `write` on each bundle, with the records of its `lanes`, which are of the batch's layout.
    #[inline]
    pub fn fill<B: Sync>(
        &mut self,
        team: Team,
        (bundles, lanes): (&[B], &[Lanes]),
        write: impl Fn(&B, Records<T>) + Sync,
    ) {
        team.for_each(bundles.chunks(BUNDLES).zip(lanes.chunks(BUNDLES)), |(bundles, lanes)| {
            for (bundle, lanes) in bundles.iter().zip(lanes) {
                write(bundle, Records { ledger: self, lanes });
            }
        });
    }
}

/// The manifolds or joints of one bundle.
pub(super) struct Records<'a, T> {
    ledger: &'a Ledger<'a, T>,
    lanes: &'a Lanes,
}

impl<T> Records<'_, T> {
    /// That of a lane, if it is used and its result stands.
    #[inline(always)]
    pub fn get(&mut self, lane: usize) -> Option<&mut T> {
        let Ledger { table, batch, skipped } = self.ledger;
        let island = || batch.islands[self.lanes.islands[lane] as usize];
        let stands = lane < self.lanes.count && skipped.is_none_or(|set| !set.contains(island()));
        // SAFETY: a layout gives each link one lane, and no other batch commits the link's island.
        stands.then(|| unsafe { &mut *table.entry(self.lanes.slot::<T>(lane).index()) })
    }
}
