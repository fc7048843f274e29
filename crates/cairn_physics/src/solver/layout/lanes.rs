//! Bundles and stages as plain data, which the unsafe modules verify before use.
//!
//! A *bundle* holds eight constraints of one kind, one in each SIMD lane. A *stage* is the bundles
//! of one graph colour, and a *kernel* is a kind of constraint. A *batch* is a group of
//! islands that are solved together. Its *body table* holds its solver bodies, and a *body index*
//! is a place in that table. `Layout::build` fills in these types, and everything else only reads
//! them.

use std::num::NonZeroU32;
use std::ops::Range;

use crate::kernel::Kernel;
use crate::math::Twist;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::simd::{LANES, Simd, WideTwist, each_lane};

/// How many bundles a thread claims at a time.
pub(crate) const BUNDLES_PER_BLOCK: usize = 16;

pub(super) const KERNEL_COUNT: usize = Kernel::ALL.len();

/// The index in the body table that stands for the ground. That entry is read, but never written.
pub(super) const GROUND_INDEX: u32 = 0;

/// The constraints of one bundle, one to a SIMD lane. An unused lane repeats the first constraint,
/// with the ground on every side.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lanes {
    /// The slot of each lane's constraint in the world.
    pub(super) slots: [u32; LANES],
    /// For each side (first, second or third body), the index of each lane's body in the batch's
    /// body table.
    pub(super) body_indices: [[u32; LANES]; 3],
    /// Whether the third side is in use, as it is in a bundle of custom constraints.
    pub(super) has_third: bool,
    /// The body index of a gear's carrier, the third body that holds its axles. A gear with a
    /// carrier is alone in its bundle, in a serial stage.
    pub(super) carrier: Option<NonZeroU32>,
    /// The index of each lane's island among the islands of the batch.
    pub islands: [u32; LANES],
    /// How many lanes are used.
    pub count: usize,
}

impl Lanes {
    /// The slot of a lane's constraint.
    #[inline(always)]
    pub fn slot<T>(&self, lane: usize) -> Slot<T> {
        Slot::new(self.slots[lane] as usize)
    }

    /// The body index of a lane's first body (side 0), second body (side 1) or third body (side 2).
    #[inline(always)]
    pub fn body_index(&self, side: usize, lane: usize) -> usize {
        self.body_indices[side][lane] as usize
    }

    /// The body indices of the sides that are in use.
    #[inline(always)]
    pub(super) fn sides(&self) -> &[[u32; LANES]] {
        &self.body_indices[..2 + usize::from(self.has_third)]
    }

    /// The body index of the carrier, if the bundle is a gear that has one.
    #[inline(always)]
    pub fn carrier(&self) -> Option<usize> {
        self.carrier.map(|index| index.get() as usize)
    }

    /// Reads a table of twists, such as velocities, at the indices of both bodies of every lane.
    #[inline(always)]
    pub fn gather<S: Simd>(&self, simd: S, table: &[Twist]) -> [WideTwist<S>; 2] {
        [
            WideTwist::gather(simd, each_lane!(lane => table[self.body_index(0, lane)])),
            WideTwist::gather(simd, each_lane!(lane => table[self.body_index(1, lane)])),
        ]
    }

    /// Reads a table of twists at the indices of all three bodies of every lane.
    #[inline(always)]
    pub fn gather_three<S: Simd>(&self, simd: S, table: &[Twist]) -> [WideTwist<S>; 3] {
        let [first, second] = self.gather(simd, table);
        [
            first,
            second,
            WideTwist::gather(simd, each_lane!(lane => table[self.body_index(2, lane)])),
        ]
    }
}

/// Bundles that are solved between two barriers: those of one colour.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stage {
    /// A range of each kernel's bundles.
    pub bundles: [Range<usize>; KERNEL_COUNT],
    /// Whether the bundles may share bodies, and so must be solved one by one.
    pub serial: bool,
}

/// The bundles of a batch, and the order in which an iteration visits them.
#[derive(Debug, Default)]
pub(super) struct StagePlan {
    /// The bundles of each kernel.
    pub lanes: [Vec<Lanes>; KERNEL_COUNT],
    pub stages: Vec<Stage>,
}

/// Why threads cannot be given access to a table. Each variant holds the index at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Conflict {
    /// The table has no such entry.
    OutOfRange(usize),
    /// Two threads could reach the entry at once.
    Shared(usize),
}

/// Calls `work` on each of a kernel's `blocks` of [`BUNDLES_PER_BLOCK`] bundles, with its index. An
/// iteration gives each thread the same part of every stage, and so does this loop.
#[inline]
pub(crate) fn for_each_block<T: Send>(
    team: Team,
    (stages, kernel): (&[Stage], Kernel),
    blocks: impl Iterator<Item = T>,
    work: impl Fn((usize, T)) + Sync,
) {
    let place_in_stage = |&(block, _): &(usize, T)| {
        let middle = block * BUNDLES_PER_BLOCK + BUNDLES_PER_BLOCK / 2;
        let mut ranges = stages.iter().map(|stage| &stage.bundles[kernel as usize]);
        let stage = ranges.find(|range| range.contains(&middle));
        stage.map_or(1.0, |range| (middle - range.start) as f32 / range.len() as f32)
    };
    team.for_each_by_place(blocks.enumerate(), place_in_stage, work);
}
