//! Gives each link of a batch a SIMD lane, by a stable counting sort on colour and kernel.
//!
//! A *link* is a constraint as an edge of the graph, and a *kernel* is a kind of constraint. The
//! links of one colour make a *stage*, and are cut into *bundles* of eight. The overflow colour holds
//! links that may share bodies, so each gets a bundle to itself, in a *serial* stage.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::lanes::{KERNEL_COUNT, Lanes, Stage, StagePlan};
use crate::graph::{Colour, Graph, Island, Link};
use crate::kernel::Kernel;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::simd::LANES;

/// How many of an island's links a thread sorts at a time.
const LINKS_PER_BLOCK: usize = 2048;

/// The entry of a lane that has no link.
const UNUSED: u64 = u64::MAX;

/// A number for each colour and kernel.
type Counters = [[u32; KERNEL_COUNT]; Colour::COUNT];

/// Where a link of a batch is kept.
#[derive(Clone, Copy)]
pub(super) struct LinkPlace {
    /// The index of the link's island among those of the batch.
    pub island: usize,
    /// The link's index in its island.
    pub local_index: usize,
}

/// The link in each lane.
#[derive(Debug, Default)]
pub(super) struct LinkOrder {
    /// For each kernel, the [`LinkPlace`] of each lane of each bundle. The entries are atomic only so
    /// that threads can scatter into one table.
    lanes: [Vec<AtomicU64>; KERNEL_COUNT],
    /// For each block, first its count of links, and then its next free lane.
    counters: Vec<Counters>,
}

impl LinkOrder {
    /// Sorts the links of these islands, and gives `plan` its stages and room for its bundles.
    pub fn sort(
        &mut self,
        team: Team,
        plan: &mut StagePlan,
        graph: &Graph,
        islands: &[Slot<Island>],
    ) {
        let lists = || islands.iter().map(|&slot| &graph.islands[slot].links);
        let longest = lists().map(Vec::len).max().unwrap_or(0);
        self.counters.clear();
        self.counters.resize(longest.div_ceil(LINKS_PER_BLOCK), [[0; KERNEL_COUNT]; Colour::COUNT]);
        let block_of =
            |links, block| <[Link]>::chunks(links, LINKS_PER_BLOCK).nth(block).unwrap_or_default();

        team.for_each(self.counters.iter_mut().enumerate(), |(block, counts)| {
            for link in lists().flat_map(|links| block_of(links, block)) {
                counts[link.colour.index()][link.kernel as usize] += 1;
            }
        });
        self.make_stages(plan);
        team.for_each(self.counters.iter_mut().enumerate(), |(block, cursors)| {
            for (links, island) in lists().zip(0u64..) {
                for (link, index) in block_of(links, block).iter().zip(block * LINKS_PER_BLOCK..) {
                    let cursor = &mut cursors[link.colour.index()][link.kernel as usize];
                    let lane = &self.lanes[link.kernel as usize][*cursor as usize];
                    lane.store(island << 32 | index as u64, Relaxed);
                    *cursor += lanes_per_link(link.colour.index());
                }
            }
        });
    }

    /// Makes the stages and bundles for the counts of links, and replaces each count with the first
    /// lane for those links.
    fn make_stages(&mut self, plan: &mut StagePlan) {
        plan.stages.clear();
        let mut ends = [0; KERNEL_COUNT];
        for colour in 0..Colour::COUNT {
            if self.counters.iter().all(|counts| counts[colour] == [0; KERNEL_COUNT]) {
                continue;
            }
            let mut stage =
                Stage { serial: colour == Colour::OVERFLOW.index(), ..Stage::default() };
            for (kernel, (table, end)) in self.lanes.iter_mut().zip(&mut ends).enumerate() {
                let mut next = (*end * LANES) as u32;
                for counts in &mut self.counters {
                    next += std::mem::replace(&mut counts[colour][kernel], next)
                        * lanes_per_link(colour);
                }
                let bundles = *end..(next as usize).div_ceil(LANES);
                table.resize_with(table.len().max(bundles.end * LANES), AtomicU64::default);
                let first_unused = if stage.serial { bundles.start * LANES } else { next as usize };
                table[first_unused..bundles.end * LANES].fill_with(|| UNUSED.into());
                (*end, stage.bundles[kernel]) = (bundles.end, bundles);
            }
            plan.stages.push(stage);
        }
        for (lanes, end) in plan.lanes.iter_mut().zip(ends) {
            lanes.resize(end, Lanes::default());
        }
    }

    /// The links of one of a kernel's bundles, lane by lane.
    #[inline]
    pub fn links(&self, kernel: Kernel, bundle: usize) -> impl Iterator<Item = LinkPlace> {
        let entries = self.lanes[kernel as usize][bundle * LANES..][..LANES].iter();
        let used = entries.map(|entry| entry.load(Relaxed)).take_while(|&entry| entry != UNUSED);
        used.map(|entry| LinkPlace {
            island: (entry >> 32) as usize,
            local_index: entry as u32 as usize,
        })
    }
}

/// How many lanes a link of the colour with this index takes up.
#[inline]
fn lanes_per_link(colour: usize) -> u32 {
    if colour == Colour::OVERFLOW.index() { LANES as u32 } else { 1 }
}
