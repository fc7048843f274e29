//! The only way in which kernels reach body velocities.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use glam::Vec3A;

use super::{BLOCK, Lanes, Layout, Stage};
use crate::math::Twist;
use crate::parallel::Team;
use crate::simd::{Simd, WideTwist, each_lane};

impl Layout {
    /// Calls `visit` on blocks of the bundles of one stage, each with access to its own bodies.
    #[inline]
    pub fn for_each_block<B: Send>(
        &self,
        team: Team,
        stage: usize,
        bundles: &mut [B],
        velocities: &mut [Twist],
        visit: impl Fn(Block<'_, B>) + Sync,
    ) {
        let Stage { kernel, bundles: range, serial } = self.stages[stage].clone();
        assert_eq!(velocities.len(), self.bodies.len());
        let table = Table { start: velocities.as_mut_ptr(), borrow: PhantomData };
        let blocks =
            bundles[range.clone()].chunks_mut(BLOCK).zip(self.lanes(kernel)[range].chunks(BLOCK));
        let team = if serial { Team::SOLO } else { team };
        team.for_each(blocks, |(bundles, lanes)| {
            visit(Block { bundles, lanes, table: &table, thread: PhantomData })
        });
    }
}

/// The velocity of every row, borrowed exclusively for one stage.
struct Table<'a> {
    start: *mut Twist,
    borrow: PhantomData<&'a mut [Twist]>,
}

// SAFETY: threads reach the table only through `Velocities`, whose rows are disjoint.
unsafe impl Sync for Table<'_> {}

/// Some bundles of a stage.
pub(crate) struct Block<'a, B> {
    bundles: &'a mut [B],
    lanes: &'a [Lanes],
    table: &'a Table<'a>,
    /// In a serial stage the bundles share rows, so a block stays on its thread.
    thread: PhantomData<*const ()>,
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
pub(crate) struct Velocities<'a> {
    lanes: &'a Lanes,
    start: *mut Twist,
}

impl<'a> Velocities<'a> {
    #[inline(always)]
    pub fn lanes(&self) -> &'a Lanes {
        self.lanes
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> [WideTwist<S>; 2] {
        [self.load_side(simd, 0), self.load_side(simd, 1)]
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, [first, second]: [WideTwist<S>; 2]) {
        self.store_side(0, first);
        self.store_side(1, second);
    }

    /// The spin of a gear's carrier, or zero.
    #[inline(always)]
    pub fn load_carrier(&self) -> Vec3A {
        // SAFETY: `find_carriers` gives only rows of the table, and only in a serial stage, which has one thread.
        self.lanes.carrier().map_or(Vec3A::ZERO, |row| unsafe { (*self.start.add(row)).angular })
    }

    #[inline(always)]
    pub fn store_carrier(&mut self, spin: Vec3A) {
        if let Some(row) = self.lanes.carrier() {
            // SAFETY: as in `load_carrier`.
            unsafe { (*self.start.add(row)).angular = spin };
        }
    }

    #[inline(always)]
    fn load_side<S: Simd>(&self, simd: S, side: usize) -> WideTwist<S> {
        // SAFETY: `build` gives only rows below the length that `for_each_block` checked. No other thread
        // writes them: row 0 is never written, a copy's row belongs to one link, and the graph gives
        // the links of a dynamic body different colours, or else puts them in a serial stage.
        let twists =
            unsafe { each_lane!(lane => self.start.add(self.lanes.row(side, lane)).read()) };
        WideTwist::gather(simd, twists)
    }

    #[inline(always)]
    fn store_side<S: Simd>(&mut self, side: usize, velocities: WideTwist<S>) {
        let twists = velocities.scatter();
        // Writes to the ground go to a bin instead, which takes no branch.
        let mut bin = Twist::ZERO;
        for (&row, twist) in self.lanes.rows[side].iter().zip(&twists) {
            let row = row as usize;
            let target = std::hint::select_unpredictable(
                row == 0,
                &raw mut bin,
                self.start.wrapping_add(row),
            );
            // SAFETY: as in `load_side`, no other thread reads or writes a row other than 0.
            unsafe { target.write(*twist) };
        }
    }
}
