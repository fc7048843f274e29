//! Lock-free access to body velocities, for the bundles of one stage at a time.
//!
//! A stage is the bundles of one colour and one kind of constraint. A carrier is the third body of a
//! gear, which holds its hinges.
//!
//! [`DisjointStages`] is the proof that this access is safe. Its fields are private to this file,
//! and its constructor checks every row, so nothing here trusts the graph's colouring.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use glam::Vec3A;

use super::lanes::{BUNDLES_PER_BLOCK, Conflict, GROUND_ROW, Lanes, Stage, StagePlan};
use crate::math::Twist;
use crate::parallel::Team;
use crate::simd::{Simd, WideTwist, each_lane};

/// A [`StagePlan`] that has been verified, and cannot change. In each of its stages:
///
/// 1. Every row, a carrier's included, is below `row_count`.
/// 2. Unless the stage is serial, no row but the ground's occurs twice, and there is no carrier.
///
/// The default has no stages.
#[derive(Debug, Default)]
pub(super) struct DisjointStages {
    plan: StagePlan,
    row_count: usize,
}

/// Marks a row that no stage has named.
const NO_STAGE: u16 = u16::MAX;

impl DisjointStages {
    /// Verifies a plan for a body table of `row_count` rows, in time linear in both.
    ///
    /// `last_stages` is working memory, which holds the last stage that named each row.
    pub fn new(
        plan: StagePlan,
        row_count: usize,
        last_stages: &mut Vec<u16>,
    ) -> Result<Self, Conflict> {
        assert!(row_count > GROUND_ROW as usize && plan.stages.len() <= NO_STAGE as usize);
        last_stages.clear();
        last_stages.resize(row_count, NO_STAGE);
        for (index, stage) in plan.stages.iter().enumerate() {
            for lanes in &plan.lanes[stage.kernel as usize][stage.bundles.clone()] {
                if stage.serial {
                    check_range(lanes, row_count)?;
                } else {
                    mark_rows(lanes, index as u16, last_stages)?;
                }
            }
        }
        Ok(Self { plan, row_count })
    }

    pub fn plan(&self) -> &StagePlan {
        &self.plan
    }

    /// Gives up the proof, so that the plan's memory can be used again.
    pub fn into_plan(self) -> StagePlan {
        self.plan
    }

    /// Calls `visit` on blocks of the bundles of one stage, each with access to its own bodies.
    /// `bundles[i]` belongs to entry i of the lanes of the stage's kernel.
    #[inline]
    pub fn for_each_block<B: Send>(
        &self,
        team: Team,
        stage: usize,
        bundles: &mut [B],
        velocities: &mut [Twist],
        visit: impl Fn(Block<'_, B>) + Sync,
    ) {
        let Stage { kernel, bundles: range, serial } = self.plan.stages[stage].clone();
        assert_eq!(velocities.len(), self.row_count);
        let table = Table { start: velocities.as_mut_ptr(), borrow: PhantomData };
        let lanes = self.plan.lanes[kernel as usize][range.clone()].chunks(BUNDLES_PER_BLOCK);
        let blocks = bundles[range].chunks_mut(BUNDLES_PER_BLOCK).zip(lanes);
        let visit = |(bundles, lanes): (&mut [B], &[Lanes])| {
            visit(Block { bundles, lanes, table: &table, not_send: PhantomData })
        };
        if serial { blocks.for_each(visit) } else { team.for_each(blocks, visit) }
    }
}

/// Checks a bundle of a serial stage: all its rows must exist.
fn check_range(lanes: &Lanes, row_count: usize) -> Result<(), Conflict> {
    let rows = lanes.rows.as_flattened().iter().copied().chain(lanes.carrier.map(u32::from));
    let highest = rows.fold(GROUND_ROW, u32::max) as usize;
    if highest < row_count { Ok(()) } else { Err(Conflict::OutOfRange(highest)) }
}

/// Checks a bundle of a parallel stage, and marks its rows as named by that stage.
#[inline]
fn mark_rows(lanes: &Lanes, stage: u16, last_stages: &mut [u16]) -> Result<(), Conflict> {
    if let Some(carrier) = lanes.carrier {
        return Err(Conflict::Shared(carrier.get() as usize));
    }
    for &row in lanes.rows.as_flattened().iter().filter(|&&row| row != GROUND_ROW) {
        let row = row as usize;
        let last_stage = last_stages.get_mut(row).ok_or(Conflict::OutOfRange(row))?;
        if std::mem::replace(last_stage, stage) == stage {
            return Err(Conflict::Shared(row));
        }
    }
    Ok(())
}

/// The velocity of every row, borrowed exclusively for one stage.
struct Table<'a> {
    start: *mut Twist,
    borrow: PhantomData<&'a mut [Twist]>,
}

// SAFETY: the pointer is used only through `Velocities`, which no two threads hold for one row
// other than the ground's.
unsafe impl Sync for Table<'_> {}

/// Some bundles of a stage, each with access to the velocities of its bodies.
pub(crate) struct Block<'a, B> {
    bundles: &'a mut [B],
    lanes: &'a [Lanes],
    table: &'a Table<'a>,
    /// In a serial stage the bundles share rows, so a block must stay on its thread.
    not_send: PhantomData<*const ()>,
}

impl<'a, B> Iterator for Block<'a, B> {
    type Item = (&'a mut B, Velocities<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (bundle, lanes) = (self.bundles.split_off_first_mut()?, self.lanes.split_off_first()?);
        Some((bundle, Velocities { lanes, start: self.table.start }))
    }
}

/// The velocities of one bundle's bodies.
///
/// Only [`DisjointStages::for_each_block`] leads to one, once for each bundle of a stage. It cannot
/// outlive that call or leave its thread. Hence its invariant:
///
/// - Every row of `lanes` is in the table at `start`, whose length is the verified `row_count`.
/// - No other thread reaches those rows, the ground's apart: a serial stage has only one thread,
///   and in any other stage no second bundle names them.
/// - No thread writes the ground's row, since stores skip it and a carrier's row is not zero.
pub(crate) struct Velocities<'a> {
    lanes: &'a Lanes,
    start: *mut Twist,
}

impl<'a> Velocities<'a> {
    #[inline(always)]
    pub fn lanes(&self) -> &'a Lanes {
        self.lanes
    }

    /// Reads the velocities of the first and second body of every lane.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> [WideTwist<S>; 2] {
        [self.load_side(simd, 0), self.load_side(simd, 1)]
    }

    /// Writes the velocities of the first and second body of every lane, except the ground's.
    #[inline(always)]
    pub fn store<S: Simd>(&mut self, [first, second]: [WideTwist<S>; 2]) {
        self.store_side(0, first);
        self.store_side(1, second);
    }

    /// Reads the angular velocity of a gear's carrier. Without a carrier it is zero.
    #[inline(always)]
    pub fn load_carrier(&self) -> Vec3A {
        let Some(row) = self.lanes.carrier else { return Vec3A::ZERO };
        // SAFETY: by the type's invariant, the row is in the table and no other thread writes it.
        unsafe { (*self.start.add(row.get() as usize)).angular }
    }

    /// Writes the angular velocity of a gear's carrier, if there is one.
    #[inline(always)]
    pub fn store_carrier(&mut self, angular_velocity: Vec3A) {
        if let Some(row) = self.lanes.carrier {
            // SAFETY: the row is not the ground's, so by the type's invariant it is in the table
            // and no other thread reaches it.
            unsafe { (*self.start.add(row.get() as usize)).angular = angular_velocity };
        }
    }

    #[inline(always)]
    fn load_side<S: Simd>(&self, simd: S, side: usize) -> WideTwist<S> {
        let rows = &self.lanes.rows[side];
        // SAFETY: by the type's invariant, each row is in the table and no other thread writes it.
        let twists = unsafe { each_lane!(lane => self.start.add(rows[lane] as usize).read()) };
        WideTwist::gather(simd, twists)
    }

    #[inline(always)]
    fn store_side<S: Simd>(&mut self, side: usize, velocities: WideTwist<S>) {
        let twists = velocities.scatter();
        // Writes to the ground go to a local instead, which takes no branch.
        let mut discarded = Twist::ZERO;
        for (&row, twist) in self.lanes.rows[side].iter().zip(&twists) {
            let row = row as usize;
            let target = std::hint::select_unpredictable(
                row == GROUND_ROW as usize,
                &raw mut discarded,
                self.start.wrapping_add(row),
            );
            // SAFETY: the target is the local, or a row other than the ground's. By the type's
            // invariant, such a row is in the table and no other thread reaches it.
            unsafe { target.write(*twist) };
        }
    }
}
