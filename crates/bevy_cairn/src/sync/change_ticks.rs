//! Finds the entities whose components changed, by reading whole columns of change ticks. The
//! systems that copy the game's edits to the engine call `for_each_changed!`, which only reads.
//!
//! Bevy stamps each write to a component with a *tick*, and stores the ticks of one component in a
//! column of each table. Its `Changed` filter costs several nanoseconds a row, and cannot tell
//! physics' own writes from the game's. Bevy keeps no tick for a whole column, so a scan must read
//! four bytes for every row of every column. It does little else, and so runs at the speed of memory.

use bevy::ecs::change_detection::{ContiguousRef, Tick};
use bevy::ecs::system::{SystemChangeTick, SystemParam};
use bevy::prelude::*;
use fearless_simd::{Level, dispatch};
use smallvec::SmallVec;

use crate::parallel::Threads;

/// The change ticks at which `write_bodies` and `write_transforms` last ran, which they set
/// themselves. A component with one of these ticks was last written by physics.
#[derive(Resource, Default)]
pub(crate) struct WritebackTicks {
    pub bodies: Tick,
    pub transforms: Tick,
}

/// Gives a system a change tick of its own, by running an empty system first. Otherwise the system
/// would share a tick with any direct write to the world before it, and that write would be taken
/// for physics' own.
pub(crate) fn with_own_tick<M>(
    system: impl IntoSystem<(), (), M>,
) -> impl System<In = (), Out = ()> {
    IntoSystem::into_system((|| {}).pipe(system))
}

/// The rows of a *block*, which has one bit of a `u64` for each.
const BLOCK: usize = u64::BITS as usize;

/// Waking a thread costs about as much as reading this many ticks.
const TICKS_PER_THREAD: usize = 1 << 20;

/// The ticks and the scratch space of [`for_each_changed`].
#[derive(SystemParam)]
pub(crate) struct ChangeScanner<'w, 's> {
    pub(super) ticks: SystemChangeTick,
    written: Res<'w, WritebackTicks>,
    threads: Res<'w, Threads>,
    /// For each block of the table being scanned, the rows that have changed.
    marks: Local<'s, Vec<u64>>,
}

/// For a query of `(Entity, refs)`, calls `found` with each entity of which anything but write-back
/// has changed any of the `refs` after the tick `since`. It is a macro, since the bounds on such a
/// query would be longer than this file.
macro_rules! for_each_changed {
    ($scanner:expr, $query:expr, $since:expr, $found:expr) => {{
        let (query, since, found): (_, _, &mut dyn FnMut(Entity)) = (&$query, $since, &mut $found);
        match query.contiguous_iter() {
            Ok(tables) => tables.for_each(|(rows, refs)| $scanner.scan(rows, &refs, since, found)),
            // The query cannot be read by tables if the game has a disabling component that is
            // stored in a sparse set. Then it is read row by row.
            Err(_) => {
                let edits = $scanner.edits(since);
                query.iter().filter(|(_, refs)| edits.in_row(refs)).for_each(|it| found(it.0))
            }
        }
    }};
}
pub(super) use for_each_changed;

impl ChangeScanner<'_, '_> {
    /// The ticks that edits after `since` have.
    pub(super) fn edits(&self, since: Tick) -> Edits {
        Edits::new(since, self.ticks.this_run(), [self.written.bodies, self.written.transforms])
    }

    /// Calls `found` with each of `rows` that has the tick of an edit in any column of `refs`.
    pub(super) fn scan(
        &mut self,
        rows: &[Entity],
        refs: &dyn TickColumns,
        since: Tick,
        found: &mut dyn FnMut(Entity),
    ) {
        if rows.is_empty() {
            return;
        }
        let (edits, mut columns) = (self.edits(since), SmallVec::<[_; 16]>::new());
        refs.for_each(&mut |ticks| columns.push(ticks));
        self.marks.clear();
        self.marks.resize(rows.len().div_ceil(BLOCK), 0);
        let threads = self.threads.for_items(rows.len() * columns.len(), TICKS_PER_THREAD);
        threads.for_each_chunk(&mut self.marks, |first, marks| {
            columns.iter().for_each(|ticks| edits.mark(&ticks[first * BLOCK..], marks));
        });
        for (rows, mut marks) in rows.chunks(BLOCK).zip(self.marks.iter().copied()) {
            while marks != 0 {
                found(rows[marks.trailing_zeros() as usize]);
                marks &= marks - 1;
            }
        }
    }
}

/// The ticks of the game's edits: a range that may wrap around, less the ticks of write-back.
#[derive(Clone, Copy)]
pub(super) struct Edits {
    /// Adding this takes the range to the lowest values of an `i32`, since SSE2 compares only signed
    /// lanes.
    offset: u32,
    /// The end of the range after that.
    end: i32,
    own: [Tick; 2],
}

impl Edits {
    fn new(since: Tick, now: Tick, own: [Tick; 2]) -> Self {
        let offset = (i32::MAX as u32).wrapping_sub(since.get());
        Self { offset, end: now.get().wrapping_add(1).wrapping_add(offset) as i32, own }
    }

    #[inline(always)]
    fn contains(self, tick: Tick) -> bool {
        self.rank(tick, true) < self.end
    }

    /// A number that is under `end` for a tick in the range, unless the tick is write-back's and
    /// `own_is_old`. The least rank of a block takes only two vector operations for each load.
    #[inline(always)]
    fn rank(self, tick: Tick, own_is_old: bool) -> i32 {
        let is_own = own_is_old & ((tick == self.own[0]) | (tick == self.own[1]));
        if is_own { i32::MAX } else { tick.get().wrapping_add(self.offset) as i32 }
    }

    /// Whether any component of one row has been edited.
    pub(super) fn in_row(self, refs: &impl RowTicks) -> bool {
        refs.any(&|tick| self.contains(tick))
    }

    /// Sets the bit of each edited row, in as many blocks of `ticks` as there are `marks`.
    fn mark(self, ticks: &[Tick], marks: &mut [u64]) {
        let (blocks, rest) = ticks.as_chunks::<BLOCK>();
        dispatch!(Level::new(), _simd => {
            for (block, marks) in blocks.iter().zip(&mut *marks) {
                self.mark_block(block, marks);
            }
            if let Some(marks) = marks.get_mut(blocks.len()) {
                self.mark_block(rest, marks);
            }
        });
    }

    #[inline(always)]
    fn mark_block(self, block: &[Tick], marks: &mut u64) {
        // The first test rules out a block at rest, and the second one that only physics has moved.
        if self.least_rank(block, false) < self.end && self.least_rank(block, true) < self.end {
            *marks |= self.edited_rows(block);
        }
    }

    #[inline(always)]
    fn least_rank(self, block: &[Tick], own_is_old: bool) -> i32 {
        let mut least = i32::MAX;
        for &tick in block {
            least = least.min(self.rank(tick, own_is_old));
        }
        least
    }

    /// Inlined, this would share its work with the tests before it, and keep them scalar.
    #[inline(never)]
    fn edited_rows(self, block: &[Tick]) -> u64 {
        block.iter().rfold(0, |rows, &tick| rows << 1 | u64::from(self.contains(tick)))
    }
}

/// The change ticks of some components of a table.
pub(super) trait TickColumns {
    fn for_each<'a>(&'a self, visit: &mut dyn FnMut(&'a [Tick]));
}

/// The change ticks of some components of one row.
pub(super) trait RowTicks {
    fn any(&self, test: &impl Fn(Tick) -> bool) -> bool;
}

impl<T> TickColumns for ContiguousRef<'_, T> {
    fn for_each<'a>(&'a self, visit: &mut dyn FnMut(&'a [Tick])) {
        visit(self.changed_ticks_slice());
    }
}

impl<T> RowTicks for Ref<'_, T> {
    fn any(&self, test: &impl Fn(Tick) -> bool) -> bool {
        test(self.last_changed())
    }
}

/// The item of `Has<Disabled>`, which has no ticks. A query includes it to see disabled entities.
/// `Allow<Disabled>` would do that too, but such a query cannot be read by tables.
impl TickColumns for bool {
    fn for_each<'a>(&'a self, _: &mut dyn FnMut(&'a [Tick])) {}
}

impl RowTicks for bool {
    fn any(&self, _: &impl Fn(Tick) -> bool) -> bool {
        false
    }
}

impl<C: TickColumns> TickColumns for Option<C> {
    fn for_each<'a>(&'a self, visit: &mut dyn FnMut(&'a [Tick])) {
        self.iter().for_each(|column| column.for_each(visit));
    }
}

impl<C: RowTicks> RowTicks for Option<C> {
    fn any(&self, test: &impl Fn(Tick) -> bool) -> bool {
        self.as_ref().is_some_and(|row| row.any(test))
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: TickColumns, $($rest: TickColumns),*> TickColumns for ($first, $($rest),*) {
            fn for_each<'a>(&'a self, visit: &mut dyn FnMut(&'a [Tick])) {
                let ($first, $($rest),*) = self;
                $first.for_each(visit);
                $($rest.for_each(visit);)*
            }
        }

        #[allow(non_snake_case)]
        impl<$first: RowTicks, $($rest: RowTicks),*> RowTicks for ($first, $($rest),*) {
            fn any(&self, test: &impl Fn(Tick) -> bool) -> bool {
                let ($first, $($rest),*) = self;
                $first.any(test) $(|| $rest.any(test))*
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_mark_the_rows_that_bevy_finds_newer_wherever_the_ticks_wrap() {
        let mut rng = fastrand::Rng::with_seed(1);
        for since in [0, 1000, i32::MAX as u32 - 4, u32::MAX - 4, u32::MAX] {
            for length in [1, 63, 64, 65, 128, 1000] {
                let after = |ticks: u32| Tick::new(since.wrapping_add(ticks));
                let (since, now, own) = (after(0), after(9), [after(3), after(5)]);
                let tick = |_| match rng.u32(..60) {
                    0 => after(rng.u32(..=9)),
                    _ => after(rng.u32(..3_000_000_000).wrapping_neg()),
                };
                let ticks: Vec<_> = (0..length).map(tick).collect();
                let mut marks = vec![0; ticks.len().div_ceil(BLOCK)];
                Edits::new(since, now, own).mark(&ticks, &mut marks);
                for (row, tick) in ticks.iter().enumerate() {
                    let is_edit = tick.is_newer_than(since, now) && !own.contains(tick);
                    assert_eq!(marks[row / BLOCK] >> (row % BLOCK) & 1 == 1, is_edit);
                }
            }
        }
    }
}
