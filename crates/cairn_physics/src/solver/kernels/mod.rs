//! The kernels of the sweep, each for a bundle of eight links, and the one place where they are
//! bound to a SIMD level.

// Indexed loops read like the equations, and unlike iterator adaptors they are always inlined.
#![allow(clippy::needless_range_loop)]

mod contact;
mod contact_assembly;
mod contact_export;
mod finished;
mod impact;
mod joint;
mod joint_export;
mod mobility;
mod paper_contact;
mod paper_joint;

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use contact::ContactBundle;
use finished::FinishedBundle;
use joint::JointBundle;
pub(super) use joint_export::JointOutcome;
use paper_contact::ConeBundle;
use paper_joint::RowBundle;

use super::Scene;
use super::layout::{Lanes, Layout, Velocities};
use super::movers::MoverState;
use super::substep::Substep;
use super::system::{Goal, Impulses, System};
use crate::collision::{ContactState, MAX_POINTS};
use crate::graph::Kernel;
use crate::math::Twist;
use crate::parallel::Team;
use crate::simd::*;
use crate::{Settings, SimdLevel};

const BLOCK: usize = 16;

/// What a visit to a link does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pass {
    /// Applies the last step's impulses.
    WarmStart,
    /// Bounces what is about to hit.
    Impact,
    /// Moves one step towards the goal. The `first` sweep of each kind in a substep also does the
    /// work of `Relinearise` or `Follow`.
    Solve { goal: Goal, first: bool },
    /// Makes the rows of joints anew, after a kick.
    Relinearise,
    /// Brings the gaps of contacts up to date, after a drift.
    Follow,
    /// Changes nothing, and reports the residual of zero impulses. Only the papers' kernels do so.
    Gauge,
}

/// Which kernels a batch runs, and on what instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kernels {
    Sweep(SimdLevel),
    Paper(SimdLevel),
}

impl Kernels {
    pub fn of(settings: &Settings) -> Self {
        match settings.paper {
            None => Self::Sweep(settings.max_simd_level),
            Some(_) => Self::Paper(settings.max_simd_level),
        }
    }
}

/// What kernels read.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub scene: &'a Scene<'a>,
    pub substep: &'a Substep,
    pub layout: &'a Layout,
    pub movers: &'a MoverState,
}

/// The solved state of a batch's links, by bundle and lane.
#[derive(Debug, Default)]
pub(super) struct Outcome {
    pub joints: Vec<[JointOutcome; LANES]>,
    /// For each contact kernel, in order.
    pub contacts: [Vec<[ContactOutcome; LANES]>; 3],
}

impl Outcome {
    /// Scales the contact forces that the next step starts from.
    pub fn ease(&mut self, share: f32) {
        for outcome in self.contacts.iter_mut().flatten().flatten() {
            outcome.state.forces *= share;
            outcome.state.friction *= share;
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ContactOutcome {
    pub state: ContactState,
    /// The deepest overlap, present or looming, as a share of the pair's size.
    pub error: f32,
}

trait Bundle<S: Simd>: Sized + Send + Sync {
    type Outcome: Default + Send;

    /// `recycled` may lend its allocations.
    fn assemble(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        recycled: &mut Option<Self>,
    ) -> Self;

    fn can_bounce(&self) -> bool;

    /// Returns the speed that the visit removed: always for an impact, otherwise if measuring.
    fn visit(&mut self, simd: S, pass: Pass, cx: &Context, velocities: Velocities) -> Wide<S>;

    fn export(&self, lanes: &Lanes, cx: &Context, outcome: &mut [Self::Outcome; LANES]);

    /// Adds one lane's rows to `system`.
    fn state(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System);

    /// Takes back the impulses of the rows that [`state`](Self::state) added.
    fn absorb(&mut self, lanes: &Lanes, lane: usize, cx: &Context, impulses: &mut Impulses);
}

/// All the bundles of a batch, at some SIMD level.
pub(super) trait Bundles: Send + Sync {
    /// Returns whether any contact can bounce.
    fn assemble(&mut self, team: Team, cx: &Context, velocities: &[Twist]) -> bool;

    /// Visits every link in order of colour. Returns the greatest speed that a visit removed.
    fn sweep(&mut self, team: Team, pass: Pass, cx: &Context, velocities: &mut [Twist]) -> f32;

    fn export(&mut self, team: Team, cx: &Context, outcome: &mut Outcome);

    fn state(&mut self, cx: &Context, system: &mut System);

    fn absorb(&mut self, cx: &Context, system: &System);
}

pub(super) fn bundles(kernels: Kernels) -> Box<dyn Bundles> {
    let (Kernels::Sweep(level) | Kernels::Paper(level)) = kernels;
    level.dispatch(kernels)
}

impl SimdUser for Kernels {
    type Output = Box<dyn Bundles>;

    fn with<S: Simd>(self, simd: S, _: SimdLevel) -> Self::Output {
        match self {
            Self::Sweep(_) => Box::new(SweepTables::new(simd)),
            Self::Paper(_) => Box::new(PaperTables::new(simd)),
        }
    }
}

type SweepTables<S> =
    Tables<S, JointBundle<S>, ContactBundle<S, 1>, ContactBundle<S, MAX_POINTS>, FinishedBundle<S>>;

type PaperTables<S> =
    Tables<S, RowBundle<S>, ConeBundle<S, 1>, ConeBundle<S, MAX_POINTS>, ConeBundle<S, MAX_POINTS>>;

struct Tables<S, J, P, F, X> {
    joints: Table<S, J>,
    points: Table<S, P>,
    faces: Table<S, F>,
    finished: Table<S, X>,
}

impl<S: Simd, J, P, F, X> Tables<S, J, P, F, X> {
    fn new(simd: S) -> Self {
        Self {
            joints: Table { simd, kernel: Kernel::Joint, bundles: Vec::new() },
            points: Table { simd, kernel: Kernel::Point, bundles: Vec::new() },
            faces: Table { simd, kernel: Kernel::Face, bundles: Vec::new() },
            finished: Table { simd, kernel: Kernel::Finished, bundles: Vec::new() },
        }
    }
}

/// Evaluates an expression with the table of a kernel, whatever its type.
macro_rules! with_table {
    ($tables:ident, $kernel:expr, $table:ident => $body:expr) => {
        with_table!($tables, $kernel, $table => $body; Joint joints, Point points, Face faces, Finished finished)
    };
    ($tables:ident, $kernel:expr, $table:ident => $body:expr; $($variant:ident $field:ident),*) => {
        match $kernel {
            $(Kernel::$variant => {
                let $table = &mut $tables.$field;
                $body
            })*
        }
    };
}

impl<S: Simd, J, P, F, X> Bundles for Tables<S, J, P, F, X>
where
    J: Bundle<S, Outcome = JointOutcome>,
    P: Bundle<S, Outcome = ContactOutcome>,
    F: Bundle<S, Outcome = ContactOutcome>,
    X: Bundle<S, Outcome = ContactOutcome>,
{
    fn assemble(&mut self, team: Team, cx: &Context, velocities: &[Twist]) -> bool {
        let bouncy = Kernel::ALL
            .map(|kernel| with_table!(self, kernel, table => table.assemble(team, cx, velocities)));
        bouncy.contains(&true)
    }

    fn sweep(&mut self, team: Team, pass: Pass, cx: &Context, velocities: &mut [Twist]) -> f32 {
        // Floats that are not negative order like their bits, and a maximum has no order of its own.
        let greatest = AtomicU32::new(0);
        for (index, stage) in cx.layout.stages().iter().enumerate() {
            with_table!(self, stage.kernel, table => table.sweep(team, index, pass, cx, velocities, &greatest));
        }
        f32::from_bits(greatest.into_inner())
    }

    fn export(&mut self, team: Team, cx: &Context, outcome: &mut Outcome) {
        let [points, faces, finished] = &mut outcome.contacts;
        self.joints.export(team, cx, &mut outcome.joints);
        self.points.export(team, cx, points);
        self.faces.export(team, cx, faces);
        self.finished.export(team, cx, finished);
    }

    fn state(&mut self, cx: &Context, system: &mut System) {
        system.clear();
        for kernel in Kernel::ALL {
            with_table!(self, kernel, table => {
                table.each_lane(cx, |bundle, lanes, lane| bundle.state(lanes, lane, cx, system));
            });
        }
        system.finish();
    }

    fn absorb(&mut self, cx: &Context, system: &System) {
        let impulses = &mut Impulses(system.rows.iter());
        for kernel in Kernel::ALL {
            with_table!(self, kernel, table => {
                table.each_lane(cx, |bundle, lanes, lane| bundle.absorb(lanes, lane, cx, impulses));
            });
        }
    }
}

/// The bundles of one kernel. Entries past those of the layout are left over from earlier steps.
struct Table<S, B> {
    simd: S,
    kernel: Kernel,
    bundles: Vec<Option<B>>,
}

impl<S: Simd, B: Bundle<S>> Table<S, B> {
    fn assemble(&mut self, team: Team, cx: &Context, velocities: &[Twist]) -> bool {
        let (simd, lanes) = (self.simd, cx.layout.lanes(self.kernel));
        self.bundles.resize_with(self.bundles.len().max(lanes.len()), || None);
        let bundles = &mut self.bundles[..lanes.len()];
        team.for_each(bundles.chunks_mut(BLOCK).zip(lanes.chunks(BLOCK)), |(bundles, lanes)| {
            simd.vectorize(
                #[inline(always)]
                || {
                    for (bundle, lanes) in bundles.iter_mut().zip(lanes) {
                        *bundle = Some(B::assemble(simd, lanes, cx, velocities, bundle));
                    }
                },
            );
        });
        bundles.iter().flatten().any(B::can_bounce)
    }

    fn sweep(
        &mut self,
        team: Team,
        stage: usize,
        pass: Pass,
        cx: &Context,
        velocities: &mut [Twist],
        greatest: &AtomicU32,
    ) {
        let simd = self.simd;
        cx.layout.sweep(team, stage, &mut self.bundles, velocities, |block| {
            let speed = simd.vectorize(
                #[inline(always)]
                || {
                    let mut speeds = Wide::splat(simd, 0.0);
                    for (bundle, velocities) in block {
                        if let Some(bundle) = bundle {
                            speeds = bundle.visit(simd, pass, cx, velocities).at_least(speeds);
                        }
                    }
                    speeds.reduce_max()
                },
            );
            if speed > 0.0 {
                greatest.fetch_max(speed.to_bits(), Relaxed);
            }
        });
    }

    fn export(&self, team: Team, cx: &Context, outcomes: &mut Vec<[B::Outcome; LANES]>) {
        let lanes = cx.layout.lanes(self.kernel);
        outcomes.resize_with(lanes.len(), Default::default);
        let blocks =
            outcomes.chunks_mut(BLOCK).zip(self.bundles.chunks(BLOCK)).zip(lanes.chunks(BLOCK));
        team.for_each(blocks, |((outcomes, bundles), lanes)| {
            self.simd.vectorize(
                #[inline(always)]
                || {
                    for ((outcome, bundle), lanes) in
                        outcomes.iter_mut().zip(bundles.iter().flatten()).zip(lanes)
                    {
                        bundle.export(lanes, cx, outcome);
                    }
                },
            );
        });
    }

    fn each_lane(&mut self, cx: &Context, mut visit: impl FnMut(&mut B, &Lanes, usize)) {
        for (bundle, lanes) in self.bundles.iter_mut().flatten().zip(cx.layout.lanes(self.kernel)) {
            (0..lanes.count).for_each(|lane| visit(bundle, lanes, lane));
        }
    }
}
