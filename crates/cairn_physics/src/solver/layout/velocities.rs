//! Lock-free access to body velocities, for the bundles of one stage at a time.
//!
//! A bundle is eight constraints in SIMD lanes. A stage is the bundles of one colour and one kind
//! of constraint. A carrier is the third body of a gear, which holds its axles. The bundles of a
//! *serial* stage may share bodies, so one thread solves them. The *ground* is body index 0, which
//! stands for static bodies and is never written.
//!
//! Every pass of the solver over its constraints reads and writes the bodies' velocities through
//! this file.
//!
//! [`DisjointStages`] is the proof that this access is safe. Its fields are private to this file,
//! and its constructor checks every body index, so nothing here trusts the graph's colouring.

#![allow(unsafe_code)]

use std::marker::PhantomData;

use glam::Vec3A;

use super::lanes::{BUNDLES_PER_BLOCK, Conflict, GROUND_INDEX, Lanes, Stage, StagePlan};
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

/// Marks a body that no stage has named.
const NO_STAGE: u16 = u16::MAX;

impl DisjointStages {
    /// Verifies a plan for a body table of `body_count` bodies, in time linear in both.
    ///
    /// `last_stages` is working memory, which holds the last stage that named each body.
    pub fn new(
        plan: StagePlan,
        body_count: usize,
        last_stages: &mut Vec<u16>,
    ) -> Result<Self, Conflict> {
        assert!(body_count > GROUND_INDEX as usize && plan.stages.len() <= NO_STAGE as usize);
        last_stages.clear();
        last_stages.resize(body_count, NO_STAGE);
        for (index, stage) in plan.stages.iter().enumerate() {
            for lanes in &plan.lanes[stage.kernel as usize][stage.bundles.clone()] {
                if stage.serial {
                    check_range(lanes, body_count)?;
                } else {
                    mark_bodies(lanes, index as u16, last_stages)?;
                }
            }
        }
        Ok(Self { plan, body_count })
    }

    pub fn plan(&self) -> &StagePlan {
        &self.plan
    }

    /// Gives up the proof, so that the plan's memory can be used again.
    pub fn into_plan(self) -> StagePlan {
        self.plan
    }

    /// Calls `visit` on blocks of the bundles of one stage, each with access to its own bodies. The
    /// blocks run in parallel unless the stage is serial. `bundles[i]` belongs to entry i of the
    /// lanes of the stage's kernel.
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
        assert_eq!(velocities.len(), self.body_count);
        let table = Table { start: velocities.as_mut_ptr(), borrow: PhantomData };
        let lanes = self.plan.lanes[kernel as usize][range.clone()].chunks(BUNDLES_PER_BLOCK);
        let blocks = bundles[range].chunks_mut(BUNDLES_PER_BLOCK).zip(lanes);
        let visit = |(bundles, lanes): (&mut [B], &[Lanes])| {
            visit(Block { bundles, lanes, table: &table, not_send: PhantomData })
        };
        if serial { blocks.for_each(visit) } else { team.for_each(blocks, visit) }
    }
}

/// Checks a bundle of a serial stage: all its bodies must exist.
fn check_range(lanes: &Lanes, body_count: usize) -> Result<(), Conflict> {
    let bodies = lanes.sides().as_flattened().iter().copied().chain(lanes.carrier.map(u32::from));
    let highest = bodies.fold(GROUND_INDEX, u32::max) as usize;
    if highest < body_count { Ok(()) } else { Err(Conflict::OutOfRange(highest)) }
}

/// Checks a bundle of a parallel stage, and marks its bodies as named by that stage.
#[inline]
fn mark_bodies(lanes: &Lanes, stage: u16, last_stages: &mut [u16]) -> Result<(), Conflict> {
    if let Some(carrier) = lanes.carrier {
        return Err(Conflict::Shared(carrier.get() as usize));
    }
    for &body in lanes.sides().as_flattened().iter().filter(|&&body| body != GROUND_INDEX) {
        let body = body as usize;
        let last_stage = last_stages.get_mut(body).ok_or(Conflict::OutOfRange(body))?;
        if std::mem::replace(last_stage, stage) == stage {
            return Err(Conflict::Shared(body));
        }
    }
    Ok(())
}

/// The velocity of every body, borrowed exclusively for one stage.
struct Table<'a> {
    start: *mut Twist,
    borrow: PhantomData<&'a mut [Twist]>,
}

// SAFETY: the pointer is used only through `Velocities`, which no two threads hold for one body
// other than the ground.
unsafe impl Sync for Table<'_> {}

/// Some bundles of a stage, each with access to the velocities of its bodies.
pub(crate) struct Block<'a, B> {
    bundles: &'a mut [B],
    lanes: &'a [Lanes],
    table: &'a Table<'a>,
    /// In a serial stage the bundles share bodies, so a block must stay on its thread.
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
