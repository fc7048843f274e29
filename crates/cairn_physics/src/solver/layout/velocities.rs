//! Lock-free access to body velocities, for the bundles of one stage at a time.
//!
//! A bundle is eight constraints in SIMD lanes. A stage is the bundles of one colour, and a kernel
//! is a kind of constraint. A carrier is the third body of a gear, which holds its axles. The
//! bundles of a *serial* stage may share bodies, so one thread solves them. The *ground* is body
//! index 0, which stands for static bodies and is never written.
//!
//! Every pass of the solver over its constraints reads and writes the bodies' velocities through
//! this file.
//!
//! [`DisjointStages`] is the proof that this access is safe. Its fields are private to this file,
//! and its constructor checks every body index, so nothing here trusts the graph's colouring.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::OnceLock;

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::lanes::{Conflict, GROUND_INDEX, KERNEL_COUNT, Lanes, Stage, StagePlan};
use crate::graph::Colour;
use crate::math::Twist;
use crate::parallel::Team;
use crate::simd::{Simd, WideTwist, each_lane};

/// A [`StagePlan`] that has been verified, and cannot change. In each of its stages:
///
/// 1. Every body index of the sides in use, and a carrier's, is below `body_count`.
/// 2. Unless the stage is serial, no body but the ground occurs twice, and there is no carrier.
///
/// The default has no stages.
#[derive(Debug, Default)]
pub(super) struct DisjointStages {
    plan: StagePlan,
    body_count: usize,
}

/// A stage is cut into blocks of at least this many bundles, which take longer to solve than to
/// claim.
const MIN_BUNDLES_PER_BLOCK: usize = 4;

/// A stage is cut into at most this many blocks for each thread, so that a thread which is held up
/// leaves something to steal.
const BLOCKS_PER_THREAD: usize = 4;

impl DisjointStages {
    /// Verifies a plan for a body table of `body_count` bodies, in time linear in both.
    ///
    /// `named` is working memory, which holds a bit for each body in each stage.
    pub fn new(
        team: Team,
        plan: StagePlan,
        body_count: usize,
        named: &mut Vec<u64>,
    ) -> Result<Self, Conflict> {
        assert!(body_count > GROUND_INDEX as usize && plan.stages.len() <= Colour::COUNT);
        let (words, conflict) = (body_count.div_ceil(u64::BITS as usize), OnceLock::new());
        named.clear();
        named.resize(words * plan.stages.len(), 0);
        team.for_each(plan.stages.iter().zip(named.chunks_mut(words)), |(stage, named)| {
            let tables = plan.lanes.iter().zip(stage.bundles.clone());
            let result = tables.flat_map(|(lanes, range)| &lanes[range]).try_for_each(|lanes| {
                check_range(lanes, body_count)?;
                if stage.serial { Ok(()) } else { mark_bodies(lanes, named) }
            });
            _ = result.map_err(|found| conflict.set(found));
        });
        conflict.into_inner().map_or(Ok(Self { plan, body_count }), Err)
    }

    pub fn plan(&self) -> &StagePlan {
        &self.plan
    }

    /// Gives up the proof, so that the plan's memory can be used again.
    pub fn into_plan(self) -> StagePlan {
        self.plan
    }

    /// Has each kernel's visitor visit all its bundles, stage by stage. The blocks of a stage run in
    /// parallel unless it is serial.
    pub fn visit(
        &self,
        team: Team,
        velocities: &mut [Twist],
        visitors: [&mut dyn Visit; KERNEL_COUNT],
    ) {
        assert_eq!(velocities.len(), self.body_count);
        let table = Table { start: velocities.as_mut_ptr(), borrow: PhantomData };
        let max_blocks = if team.threads() > 1 { BLOCKS_PER_THREAD * team.threads() } else { 1 };
        let block_count = |stage: &Stage| {
            let bundles: usize = stage.bundles.iter().map(Range::len).sum();
            if stage.serial { 1 } else { (bundles / MIN_BUNDLES_PER_BLOCK).clamp(1, max_blocks) }
        };
        let counts: ArrayVec<_, { Colour::COUNT }> =
            self.plan.stages.iter().map(block_count).collect();
        team.for_each_in_phases(&counts, &|index, block| {
            let Stage { bundles, serial } = &self.plan.stages[index];
            // A block has the same fraction of each kernel's bundles, and so mostly the same bodies.
            for ((all, lanes), visitor) in bundles.iter().zip(&self.plan.lanes).zip(&visitors) {
                if all.is_empty() {
                    continue;
                }
                let bound = |block: usize| all.start + all.len() * block / counts[index];
                let (mut start, end) = (bound(block), bound(block + 1));
                while start < end {
                    let lanes = &lanes[start..if *serial { start + 1 } else { end }];
                    // SAFETY: the visitor is borrowed exclusively and serves one kernel. Only one
                    // stage runs at a time, and its blocks have disjoint ranges of verified lanes.
                    unsafe { visitor.visit(start, lanes, &table) };
                    start += lanes.len();
                }
            }
        });
    }
}

/// Checks that all the bodies of a bundle exist.
#[inline]
fn check_range(lanes: &Lanes, body_count: usize) -> Result<(), Conflict> {
    let carrier = lanes.carrier.map_or(GROUND_INDEX, u32::from);
    let highest = lanes.sides().as_flattened().iter().copied().fold(carrier, u32::max) as usize;
    if highest < body_count { Ok(()) } else { Err(Conflict::OutOfRange(highest)) }
}

/// Checks a bundle of a parallel stage, and marks its bodies as `named` by that stage.
#[inline]
fn mark_bodies(lanes: &Lanes, named: &mut [u64]) -> Result<(), Conflict> {
    if let Some(carrier) = lanes.carrier {
        return Err(Conflict::Shared(carrier.get() as usize));
    }
    for &body in lanes.sides().as_flattened() {
        let word = &mut named[(body / u64::BITS) as usize];
        let bit = u64::from(body != GROUND_INDEX) << (body % u64::BITS);
        if *word & bit != 0 {
            return Err(Conflict::Shared(body as usize));
        }
        *word |= bit;
    }
    Ok(())
}

/// A [`Visitor`], whatever the type of its bundles.
pub(crate) trait Visit: Sync {
    /// Visits as many bundles as there are `lanes`, from the index `start`.
    ///
    /// # Safety
    ///
    /// No other call may have any of those bundles meanwhile. The lanes must meet the invariant of
    /// [`Velocities`] for `table`.
    unsafe fn visit(&self, start: usize, lanes: &[Lanes], table: &Table);
}

/// The bundles of one kernel, and what to do with each [`Block`] of them. Bundle i belongs to entry
/// i of the kernel's lanes.
pub(crate) struct Visitor<'a, B, F> {
    bundles: *mut [B],
    visit: F,
    borrow: PhantomData<&'a mut [B]>,
}

impl<'a, B: Send, F: Fn(Block<'_, B>) + Sync> Visitor<'a, B, F> {
    pub fn new(bundles: &'a mut [B], visit: F) -> Self {
        Self { bundles, visit, borrow: PhantomData }
    }
}

// SAFETY: the pointer only ever yields `&mut B`, for each bundle on one thread at a time.
unsafe impl<B: Send, F: Sync> Sync for Visitor<'_, B, F> {}

impl<B: Send, F: Fn(Block<'_, B>) + Sync> Visit for Visitor<'_, B, F> {
    unsafe fn visit(&self, start: usize, lanes: &[Lanes], table: &Table) {
        assert!(start + lanes.len() <= self.bundles.len());
        // SAFETY: the range is within the borrowed slice, and the caller has given it to no other.
        let bundles = unsafe {
            std::slice::from_raw_parts_mut(self.bundles.cast::<B>().add(start), lanes.len())
        };
        (self.visit)(Block { bundles, lanes, table, not_send: PhantomData });
    }
}

/// The velocity of every body, borrowed exclusively for one pass over the stages.
pub(crate) struct Table<'a> {
    start: *mut Twist,
    borrow: PhantomData<&'a mut [Twist]>,
}

// SAFETY: the pointer is used only through `Velocities`, which no two threads hold for one body
// other than the ground.
unsafe impl Sync for Table<'_> {}

/// Some bundles of a stage that share no body, each with access to the velocities of its bodies.
pub(crate) struct Block<'a, B> {
    bundles: &'a mut [B],
    lanes: &'a [Lanes],
    table: &'a Table<'a>,
    /// The blocks of a serial stage share bodies, so a block must stay on its thread.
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
/// Only [`DisjointStages::visit`] leads to one, once for each bundle of a stage. It cannot
/// outlive that call or leave its thread. Hence its invariant:
///
/// - Every body of `lanes.sides()`, and the carrier, is in the table at `start`, whose length is the verified `body_count`.
/// - No other thread reaches those bodies, the ground apart: a serial stage has only one thread,
///   and in any other stage no second bundle names them.
/// - No thread writes the ground's velocity, since stores skip it and a carrier's index is not
///   zero.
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

    /// Reads the velocities of all three bodies of every lane. Panics if there are only two.
    #[inline(always)]
    pub fn load_three<S: Simd>(&self, simd: S) -> [WideTwist<S>; 3] {
        [self.load_side(simd, 0), self.load_side(simd, 1), self.load_side(simd, 2)]
    }

    /// Writes the velocities of all three bodies of every lane, except the ground's. Panics if there
    /// are only two.
    #[inline(always)]
    pub fn store_three<S: Simd>(&mut self, [first, second, third]: [WideTwist<S>; 3]) {
        self.store([first, second]);
        self.store_side(2, third);
    }

    /// Reads the angular velocity of a gear's carrier. Without a carrier it is zero.
    #[inline(always)]
    pub fn load_carrier(&self) -> Vec3A {
        let Some(body) = self.lanes.carrier else { return Vec3A::ZERO };
        // SAFETY: by the type's invariant, the body is in the table and no other thread writes it.
        unsafe { (*self.start.add(body.get() as usize)).angular }
    }

    /// Writes the angular velocity of a gear's carrier, if there is one.
    #[inline(always)]
    pub fn store_carrier(&mut self, angular_velocity: Vec3A) {
        if let Some(body) = self.lanes.carrier {
            // SAFETY: the body is not the ground, so by the type's invariant it is in the table
            // and no other thread reaches it.
            unsafe { (*self.start.add(body.get() as usize)).angular = angular_velocity };
        }
    }

    #[inline(always)]
    fn load_side<S: Simd>(&self, simd: S, side: usize) -> WideTwist<S> {
        let bodies = &self.lanes.sides()[side];
        // SAFETY: by the type's invariant, each body is in the table and no other thread writes it.
        let twists = unsafe { each_lane!(lane => self.start.add(bodies[lane] as usize).read()) };
        WideTwist::gather(simd, twists)
    }

    #[inline(always)]
    fn store_side<S: Simd>(&mut self, side: usize, velocities: WideTwist<S>) {
        let twists = velocities.scatter();
        // Writes to the ground go to a local instead, which takes no branch.
        let mut discarded = Twist::ZERO;
        for (&body, twist) in self.lanes.sides()[side].iter().zip(&twists) {
            let body = body as usize;
            let target = std::hint::select_unpredictable(
                body == GROUND_INDEX as usize,
                &raw mut discarded,
                self.start.wrapping_add(body),
            );
            // SAFETY: the target is the local, or a body other than the ground. By the type's
            // invariant, such a body is in the table and no other thread reaches it.
            unsafe { target.write(*twist) };
        }
    }
}
