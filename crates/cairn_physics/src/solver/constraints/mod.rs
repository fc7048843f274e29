//! Contacts and joints as rows, in bundles of eight links. Nothing here knows how they are solved.

// Indexed loops read like the equations, and unlike iterator adaptors they are always inlined.
#![allow(clippy::needless_range_loop)]

pub(super) mod contact;
mod inverse_mass;
pub(super) mod joint;

pub(super) use inverse_mass::WideInverseMass;

use super::bodies::BodyStates;
use super::layout::{Lanes, Layout, Records};
use super::model::{Impulses, SolverInput, Substep, System};
use crate::collision::Manifold;
use crate::kernel::Kernel;
use crate::math::Twist;
use crate::simd::*;

/// What kernels read.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub input: &'a SolverInput<'a>,
    pub substep: &'a Substep,
    pub layout: &'a Layout,
    pub bodies: &'a BodyStates,
}

impl Context<'_> {
    #[inline(always)]
    pub fn fetch_records(&self, kernel: Kernel, lanes: &Lanes) {
        for lane in 0..LANES {
            match kernel {
                Kernel::Joint => prefetch(&self.input.joints[lanes.slot(lane)]),
                _ => prefetch(&self.input.manifolds[lanes.slot::<Manifold>(lane).index()]),
            }
        }
    }
}

/// Eight links of one kind.
pub(crate) trait Bundle<S: Simd>: Sized + Send + Sync {
    /// What the world keeps of such a link.
    type Record: Send;

    /// `recycled` may lend its allocations.
    fn assemble(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        recycled: &mut Option<Self>,
    ) -> Self;

    /// After the last substep. Returns each link's error, as a share of its size.
    fn measure_error(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Wide<S>;

    fn store(&self, substep: &Substep, records: Records<Self::Record>);

    /// Its joints one by one, if it is a bundle of joints that the direct solver can take.
    fn joints(&mut self) -> Option<&mut dyn joint::JointLanes> {
        None
    }

    /// Takes the present impulses as the loads to remember.
    fn remember(&mut self, _substep: &Substep) {}

    /// Adds one lane's rows to `system`.
    fn export_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System);

    /// Takes back the impulses of the rows that [`export_rows`](Self::export_rows) added.
    fn import_impulses(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut Impulses,
    );
}

impl Context<'_> {
    /// The factor by which each lane's island has just scaled its warm start, or its bounces.
    #[inline(always)]
    pub fn rescaling<S: Simd>(&self, simd: S, lanes: &Lanes) -> Wide<S> {
        let of = |side, lane| self.bodies.rows[lanes.row(side, lane)].rescaling;
        let either = |lane| if of(0, lane) == 0.0 { of(1, lane) } else { of(0, lane) };
        each_lane!(lane => 1.0 + either(lane)).simd_into(simd)
    }
}
