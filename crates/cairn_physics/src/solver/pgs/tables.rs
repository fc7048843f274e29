//! The bundles of a batch, and the loops over them.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use super::visit::{Pass, Visit};
use crate::collision::Manifold;
use crate::joint::Joint;
use crate::kernel::Kernel;
use crate::math::Twist;
use crate::parallel::Team;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::constraints::joint::JointLanes;
use crate::solver::layout::{Lanes, Writer};
use crate::solver::model::{Impulses, Substep, System};

const BLOCK: usize = 16;

/// The greatest of some numbers that several threads find. It is never negative.
#[derive(Debug, Default)]
pub(crate) struct Greatest(AtomicU32);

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

/// All the bundles of a batch, at some SIMD level.
pub(crate) trait Bundles: Send + Sync {
    /// Returns whether any contact can bounce.
    fn assemble(&mut self, team: Team, cx: &Context, velocities: &[Twist]) -> bool;

    /// Visits every link in order of colour. Returns the greatest speed that a visit removed.
    fn iterate(&mut self, team: Team, pass: Pass, cx: &Context, velocities: &mut [Twist]) -> f32;

    /// Notes the worst error of one kernel's links in each island.
    fn measure_error(&mut self, team: Team, cx: &Context, kernel: Kernel, errors: &[Greatest]);

    fn store(
        &self,
        team: Team,
        substep: &Substep,
        contacts: Writer<Manifold>,
        joints: Writer<Joint>,
    );

    /// Takes the present impulses as the loads to remember.
    fn remember(&mut self, cx: &Context);

    /// The bundle of joints with this index, unless it is one that the direct solver cannot take.
    fn joints(&mut self, bundle: usize) -> Option<&mut dyn JointLanes>;

    /// Writes the problem as it stands to `system`, as plain rows.
    fn export_rows(&mut self, cx: &Context, system: &mut System);

    /// Takes back the impulses of those rows.
    fn import_impulses(&mut self, cx: &Context, system: &System);
}

/// A table of bundles for each [`Kernel`].
pub(crate) struct Tables<S, J, P, F, X> {
    joints: Table<S, J>,
    points: Table<S, P>,
    faces: Table<S, F>,
    extended: Table<S, X>,
}

impl<S: Simd, J, P, F, X> Tables<S, J, P, F, X> {
    pub fn new(simd: S) -> Self {
        Self {
            joints: Table { simd, kernel: Kernel::Joint, bundles: Vec::new() },
            points: Table { simd, kernel: Kernel::Point, bundles: Vec::new() },
            faces: Table { simd, kernel: Kernel::Face, bundles: Vec::new() },
            extended: Table { simd, kernel: Kernel::Extended, bundles: Vec::new() },
        }
    }
}

/// Evaluates an expression with the table of a kernel, whatever its type.
macro_rules! with_table {
    ($tables:ident, $kernel:expr, $table:ident => $body:expr) => {
        with_table!($tables, $kernel, $table => $body; Joint joints, Point points, Face faces, Extended extended)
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
    J: Visit<S, Record = Joint>,
    P: Visit<S, Record = Manifold>,
    F: Visit<S, Record = Manifold>,
    X: Visit<S, Record = Manifold>,
{
    fn assemble(&mut self, team: Team, cx: &Context, velocities: &[Twist]) -> bool {
        let bouncy = Kernel::ALL
            .map(|kernel| with_table!(self, kernel, table => table.assemble(team, cx, velocities)));
        bouncy.contains(&true)
    }

    fn iterate(&mut self, team: Team, pass: Pass, cx: &Context, velocities: &mut [Twist]) -> f32 {
        let greatest = Greatest::default();
        for (index, stage) in cx.layout.stages().iter().enumerate() {
            with_table!(self, stage.kernel, table => table.iterate(team, index, pass, cx, velocities, &greatest));
        }
        greatest.get()
    }

    fn measure_error(&mut self, team: Team, cx: &Context, kernel: Kernel, errors: &[Greatest]) {
        with_table!(self, kernel, table => table.measure_error(team, cx, errors));
    }

    fn store(
        &self,
        team: Team,
        substep: &Substep,
        mut contacts: Writer<Manifold>,
        mut joints: Writer<Joint>,
    ) {
        self.joints.store(team, substep, &mut joints);
        self.points.store(team, substep, &mut contacts);
        self.faces.store(team, substep, &mut contacts);
        self.extended.store(team, substep, &mut contacts);
    }

    fn remember(&mut self, cx: &Context) {
        for kernel in Kernel::ALL {
            let used = cx.layout.lanes(kernel).len();
            with_table!(self, kernel, table => {
                table.bundles[..used].iter_mut().flatten().for_each(|bundle| bundle.remember(cx.substep));
            });
        }
    }

    fn joints(&mut self, bundle: usize) -> Option<&mut dyn JointLanes> {
        self.joints.bundles[bundle].as_mut()?.joints()
    }

    fn export_rows(&mut self, cx: &Context, system: &mut System) {
        system.clear();
        for kernel in Kernel::ALL {
            with_table!(self, kernel, table => {
                table.each_lane(cx, |bundle, lanes, lane| bundle.export_rows(lanes, lane, cx, system));
            });
        }
        system.finish();
    }

    fn import_impulses(&mut self, cx: &Context, system: &System) {
        let impulses = &mut Impulses(system.rows.iter());
        for kernel in Kernel::ALL {
            with_table!(self, kernel, table => {
                table.each_lane(cx, |bundle, lanes, lane| bundle.import_impulses(lanes, lane, cx, impulses));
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

impl<S: Simd, B: Visit<S>> Table<S, B> {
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

    fn iterate(
        &mut self,
        team: Team,
        stage: usize,
        pass: Pass,
        cx: &Context,
        velocities: &mut [Twist],
        greatest: &Greatest,
    ) {
        let simd = self.simd;
        cx.layout.for_each_block(team, stage, &mut self.bundles, velocities, |block| {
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

    fn measure_error(&mut self, team: Team, cx: &Context, errors: &[Greatest]) {
        let (simd, lanes) = (self.simd, cx.layout.lanes(self.kernel));
        team.for_each(
            self.bundles.chunks_mut(BLOCK).zip(lanes.chunks(BLOCK)),
            |(bundles, lanes)| {
                simd.vectorize(
                    #[inline(always)]
                    || {
                        for (bundle, lanes) in bundles.iter_mut().flatten().zip(lanes) {
                            let found = bundle.measure_error(simd, lanes, cx);
                            for lane in 0..lanes.count {
                                errors[lanes.islands[lane] as usize].note(found[lane]);
                            }
                        }
                    },
                );
            },
        );
    }

    fn store(&self, team: Team, substep: &Substep, writer: &mut Writer<B::Record>) {
        writer.write_links(team, (self.kernel, &self.bundles), |bundle, records| {
            self.simd.vectorize(
                #[inline(always)]
                || {
                    if let Some(bundle) = bundle {
                        bundle.store(substep, records);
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
