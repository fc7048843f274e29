//! Contacts, joints and custom constraints as constraint rows, in SIMD bundles of eight. A bundle is
//! prepared from the world's records, and stores its result there. Nothing here knows how rows are
//! solved.
//!
//! A *record* is a manifold, a joint or a custom constraint of the world. Only [`Bundle::store`]
//! writes to it. `Lanes` names the constraint and the bodies in each lane of a bundle. A
//! *remembered load* is the force that a constraint carries with no position error. A *size* is the
//! width of the thinner shape involved.

// Indexed loops read like the equations, and unlike iterator adaptors they are always inlined.
#![allow(clippy::needless_range_loop)]

pub(super) mod contact;
pub(super) mod custom;
pub(super) mod direct;
mod inverse_mass;
pub(super) mod joint;

pub(super) use inverse_mass::WideInverseMass;

use super::bodies::BodyStates;
use super::layout::{Lanes, Layout, Records};
use super::model::{ImpulseReader, SolverInput, Substep, System};
use crate::collision::Manifold;
use crate::kernel::Kernel;
use crate::math::Twist;
use crate::simd::*;

/// Everything that a bundle may read while it is prepared or solved.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub input: &'a SolverInput<'a>,
    pub substep: &'a Substep,
    pub layout: &'a Layout,
    pub bodies: &'a BodyStates,
}

impl Context<'_> {
    /// Prefetches the records of `lanes` into the cache.
    #[inline(always)]
    pub fn prefetch_records(&self, kernel: Kernel, lanes: &Lanes) {
        for lane in 0..LANES {
            match kernel {
                Kernel::Joint => prefetch(&self.input.joints[lanes.slot(lane)]),
                Kernel::Custom => prefetch(&self.input.custom[lanes.slot(lane)]),
                _ => prefetch_start(
                    &self.input.manifolds[lanes.slot::<Manifold>(lane).index()],
                    std::mem::offset_of!(Manifold, speeds),
                ),
            }
        }
    }

    /// The factor by which each lane's island has just scaled its warm start down, or its bounces
    /// up. It is one if the island has not. A body outside the island carries no factor, so all of
    /// a lane's bodies are searched.
    #[inline(always)]
    pub fn impulse_scale<S: Simd>(&self, simd: S, lanes: &Lanes) -> Wide<S> {
        let change =
            |side, lane| self.bodies.entries[lanes.body_index(side, lane)].impulse_scale_change;
        let nonzero_change =
            |lane| (0..3).map(|side| change(side, lane)).find(|&it| it != 0.0).unwrap_or(0.0);
        each_lane!(lane => 1.0 + nonzero_change(lane)).simd_into(simd)
    }
}

/// Eight constraints of one kind, one in each SIMD lane.
pub(crate) trait Bundle<S: Simd>: Sized + Send + Sync {
    /// The world's record of one such constraint, such as a manifold.
    type Record: Send;

    /// How many bytes at the start of a record [`store`](Self::store) writes.
    const STORED_BYTES: usize = size_of::<Self::Record>();

    /// How many bytes at the start of a bundle an iteration reads.
    const ITERATED_BYTES: usize = size_of::<Self>();

    /// Prepares the constraints of `lanes` in `place`, and may reuse the bundle that was there.
    fn assemble(
        place: &mut Option<Self>,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
    );

    /// Each constraint's position error after the last substep, as a share of its size.
    fn measure_error(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Wide<S>;

    /// Writes the result of the step to the world's records.
    fn store(&self, substep: &Substep, records: Records<Self::Record>);

    /// Access to single constraints, if the direct solver of trees can take any of this bundle.
    fn direct_lanes(&self) -> Option<&dyn direct::DirectLanes> {
        None
    }

    /// As [`direct_lanes`](Self::direct_lanes), for writing.
    fn direct_lanes_mut(&mut self) -> Option<&mut dyn direct::DirectLanes> {
        None
    }

    /// A joint's mean force and torque on its second body, once the step is over.
    fn mean_load(&self, _lane: usize) -> Twist {
        Twist::ZERO
    }

    /// Takes the present impulses as the loads to remember.
    fn remember_loads(&mut self, _substep: &Substep) {}

    /// Adds one lane's rows to `system`, the form that the global solvers work on.
    fn export_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System);

    /// Reads back the impulses of the rows that [`export_rows`](Self::export_rows) added.
    fn import_impulses(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut ImpulseReader,
    );
}
