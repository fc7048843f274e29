//! The kernels of the sweep, each for a bundle of eight links, and the one place where they are
//! bound to a SIMD level.

// Indexed loops read like the equations, and unlike iterator adaptors they are always inlined.
#![allow(clippy::needless_range_loop)]

mod contact;
mod joint;
mod mobility;

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use contact::{ConeBundle, ContactBundle, FinishedBundle};
use joint::{JointBundle, RowBundle};

use super::Scene;
use super::batch::Batch;
use super::commit::{Ledger, Records};
use super::layout::{Lanes, Layout, Velocities};
use super::movers::MoverState;
use super::substep::Substep;
use super::system::{Goal, Impulses, System};
use crate::collision::{MAX_POINTS, Manifold};
use crate::graph::Kernel;
use crate::joint::Joint;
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

impl Context<'_> {
    #[inline(always)]
    fn fetch_records(&self, kernel: Kernel, lanes: &Lanes) {
        for lane in 0..LANES {
            match kernel {
                Kernel::Joint => prefetch(&self.scene.joints[lanes.slot(lane)]),
                _ => prefetch(&self.scene.manifolds[lanes.slot::<Manifold>(lane).index()]),
            }
        }
    }
}

/// The greatest of some numbers that several threads find. It is never negative.
#[derive(Debug, Default)]
pub(super) struct Greatest(AtomicU32);

impl Greatest {
    #[inline(always)]
    fn note(&self, value: f32) {
        // Floats that are not negative order like their bits, and a maximum has no order of its own.
        if value > self.get() {
            self.0.fetch_max(value.to_bits(), Relaxed);
        }
    }

    #[inline(always)]
    pub fn get(&self) -> f32 {
        f32::from_bits(self.0.load(Relaxed))
    }
}

trait Bundle<S: Simd>: Sized + Send + Sync {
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

    fn can_bounce(&self) -> bool;

    /// Returns the speed that the visit removed: always for an impact, otherwise if measuring.
    fn visit(&mut self, simd: S, pass: Pass, cx: &Context, velocities: Velocities) -> Wide<S>;

    /// After the last substep. Returns each link's error, as a share of its size.
    fn conclude(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Wide<S>;

    fn commit(&self, batch: &Batch, records: Records<Self::Record>);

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

    /// Notes the worst error in each island.
    fn conclude(&mut self, team: Team, cx: &Context, errors: &[Greatest]);

    fn commit(&self, team: Team, contacts: Ledger<Manifold>, joints: Ledger<Joint>);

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
    J: Bundle<S, Record = Joint>,
    P: Bundle<S, Record = Manifold>,
    F: Bundle<S, Record = Manifold>,
    X: Bundle<S, Record = Manifold>,
{
    fn assemble(&mut self, team: Team, cx: &Context, velocities: &[Twist]) -> bool {
        let bouncy = Kernel::ALL
            .map(|kernel| with_table!(self, kernel, table => table.assemble(team, cx, velocities)));
        bouncy.contains(&true)
    }

    fn sweep(&mut self, team: Team, pass: Pass, cx: &Context, velocities: &mut [Twist]) -> f32 {
        let greatest = Greatest::default();
        for (index, stage) in cx.layout.stages().iter().enumerate() {
            with_table!(self, stage.kernel, table => table.sweep(team, index, pass, cx, velocities, &greatest));
        }
        greatest.get()
    }

    fn conclude(&mut self, team: Team, cx: &Context, errors: &[Greatest]) {
        for kernel in Kernel::ALL {
            with_table!(self, kernel, table => table.conclude(team, cx, errors));
        }
    }

    fn commit(&self, team: Team, mut contacts: Ledger<Manifold>, mut joints: Ledger<Joint>) {
        self.joints.commit(team, &mut joints);
        self.points.commit(team, &mut contacts);
        self.faces.commit(team, &mut contacts);
        self.finished.commit(team, &mut contacts);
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
        let (bundles, bouncy) = (&mut self.bundles[..lanes.len()], AtomicBool::new(false));
        team.for_each(bundles.chunks_mut(BLOCK).zip(lanes.chunks(BLOCK)), |(bundles, lanes)| {
            simd.vectorize(
                #[inline(always)]
                || {
                    for (index, bundle) in bundles.iter_mut().enumerate() {
                        lanes.get(index + 1).inspect(|next| cx.fetch_records(self.kernel, next));
                        *bundle = Some(B::assemble(simd, &lanes[index], cx, velocities, bundle));
                    }
                },
            );
            if bundles.iter().flatten().any(B::can_bounce) {
                bouncy.store(true, Relaxed);
            }
        });
        bouncy.into_inner()
    }

    fn sweep(
        &mut self,
        team: Team,
        stage: usize,
        pass: Pass,
        cx: &Context,
        velocities: &mut [Twist],
        greatest: &Greatest,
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
            greatest.note(speed);
        });
    }

    fn conclude(&mut self, team: Team, cx: &Context, errors: &[Greatest]) {
        let (simd, lanes) = (self.simd, cx.layout.lanes(self.kernel));
        team.for_each(
            self.bundles.chunks_mut(BLOCK).zip(lanes.chunks(BLOCK)),
            |(bundles, lanes)| {
                simd.vectorize(
                    #[inline(always)]
                    || {
                        for (bundle, lanes) in bundles.iter_mut().flatten().zip(lanes) {
                            let found = bundle.conclude(simd, lanes, cx);
                            for lane in 0..lanes.count {
                                errors[lanes.islands[lane] as usize].note(found[lane]);
                            }
                        }
                    },
                );
            },
        );
    }

    fn commit(&self, team: Team, ledger: &mut Ledger<B::Record>) {
        let batch = ledger.batch;
        ledger.fill(team, (&self.bundles, batch.layout.lanes(self.kernel)), |bundle, records| {
            self.simd.vectorize(
                #[inline(always)]
                || {
                    if let Some(bundle) = bundle {
                        bundle.commit(batch, records);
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
