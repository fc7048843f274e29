//! Holds the bundles of a batch, in one table for each kind of constraint, and runs the loops over
//! them: to assemble, iterate, measure errors, exchange rows with other solvers, and store. Only
//! `store` writes to the world, and only `iterate` to the solver's velocities.
//!
//! A *bundle* holds eight constraints of one kind, one in each SIMD lane. A *kernel* is such a
//! kind. A *batch* is a group of islands that are solved together, and its *layout* says which
//! constraint is in which lane. A *remembered load* is the force that a constraint carries with no
//! position error.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use glam::Vec3A;

use super::pass::{Pass, PgsBundle};
use crate::collision::{MAX_POINTS, Manifold};
use crate::custom::CustomConstraint;
use crate::joint::Joint;
use crate::kernel::Kernel;
use crate::math::Twist;
use crate::parallel::Team;
use crate::pool::reserve_discarding;
use crate::simd::*;
use crate::solver::constraints::custom::CustomBundle;
use crate::solver::constraints::direct::{Attachment, DirectLanes};
use crate::solver::constraints::{Bundle, Context};
use crate::solver::layout::{
    BUNDLES_PER_BLOCK, Block, Lanes, Stage, Visitor, Writer, for_each_block,
};
use crate::solver::model::{ImpulseReader, JointRow, Substep, System};

/// The rows of a face contact, which few constraints exceed: its normals, and three of friction.
const FACE_ROWS: usize = MAX_POINTS + 3;

/// The maximum of values that several threads report. It starts at zero.
#[derive(Debug, Default)]
pub(crate) struct AtomicMax(AtomicU32);

impl AtomicMax {
    /// Raises the maximum to `value`, if that is greater.
    #[inline(always)]
    fn update(&self, value: f32) {
        // Floats that are not negative order like their bits, and a maximum does not depend on the
        // order of the threads.
        if value > self.get() {
            self.0.fetch_max(value.to_bits(), Relaxed);
        }
    }

    #[inline(always)]
    pub fn get(&self) -> f32 {
        f32::from_bits(self.0.load(Relaxed))
    }
}

/// Exclusive access to the world's records of a batch's constraints.
pub(crate) struct Writers<'a> {
    pub contacts: Writer<'a, Manifold>,
    pub joints: Writer<'a, Joint>,
    pub custom: Writer<'a, CustomConstraint>,
}

/// All the bundles of a batch, behind an interface that hides their SIMD level.
pub(crate) trait Bundles: Send + Sync {
    /// Prepares a bundle for every eight constraints of the layout. Returns whether any contact has
    /// restitution.
    fn assemble(&mut self, team: Team, cx: &Context, velocities: &[Twist]) -> bool;

    /// Runs a pass on every constraint, colour by colour. Returns the greatest residual, which is
    /// the change of speed that a constraint made.
    fn iterate(&mut self, team: Team, pass: Pass, cx: &Context, velocities: &mut [Twist]) -> f32;

    /// Raises each island's entry of `errors` to the worst position error among its constraints of
    /// one kind, as a share of their size.
    fn measure_error(&mut self, team: Team, cx: &Context, kernel: Kernel, errors: &[AtomicMax]);

    /// Writes the results to the world's records.
    fn store(&self, team: Team, stages: &[Stage], substep: &Substep, writers: Writers);

    /// Takes the present impulses as the loads to remember.
    fn remember_loads(&mut self, cx: &Context);

    /// A kernel's bundle with this index, if the direct solver can take any of its lanes.
    fn direct_lanes(&self, kernel: Kernel, bundle: usize) -> Option<&dyn DirectLanes>;

    /// As [`direct_lanes`](Self::direct_lanes), for writing.
    fn direct_lanes_mut(&mut self, kernel: Kernel, bundle: usize) -> Option<&mut dyn DirectLanes>;

    /// [`DirectLanes::export_lane`], for a joint or a custom constraint.
    fn export_lane(
        &self,
        kernel: Kernel,
        bundle: usize,
        lane: usize,
        rows: &mut Vec<JointRow>,
    ) -> Attachment;

    /// [`DirectLanes::import_lane`], for a joint or a custom constraint.
    fn import_lane(
        &mut self,
        kernel: Kernel,
        bundle: usize,
        lane: usize,
        pivot: Vec3A,
        rows: &[JointRow],
    );

    /// The mean force and torque of the joint in a bundle's lane on its second body, once the step
    /// is over.
    fn joint_load(&self, bundle: usize, lane: usize) -> Twist;

    /// Replaces the contents of `system` with the present problem, as scalar rows.
    fn export_rows(&mut self, cx: &Context, system: &mut System);

    /// Reads back the impulses of the rows that [`export_rows`](Self::export_rows) wrote.
    fn import_impulses(&mut self, cx: &Context, system: &System);
}

/// A table of bundles for each [`Kernel`]: of joints `J`, one-point contacts `P`, contacts of
/// several points `F`, contacts with an extended material (soft, moving or resisting rolling) `X`,
/// and custom constraints. The types differ between the default solver and the papers' method.
pub(crate) struct Tables<S: Simd, J, P, F, X> {
    joints: Table<S, J>,
    points: Table<S, P>,
    faces: Table<S, F>,
    extended: Table<S, X>,
    custom: Table<S, CustomBundle<S>>,
}

impl<S: Simd, J, P, F, X> Tables<S, J, P, F, X> {
    pub fn new(simd: S) -> Self {
        Self {
            joints: Table { simd, kernel: Kernel::Joint, bundles: Vec::new() },
            points: Table { simd, kernel: Kernel::Point, bundles: Vec::new() },
            faces: Table { simd, kernel: Kernel::Face, bundles: Vec::new() },
            extended: Table { simd, kernel: Kernel::Extended, bundles: Vec::new() },
            custom: Table { simd, kernel: Kernel::Custom, bundles: Vec::new() },
        }
    }
}

/// Evaluates an expression with the table of a kernel, whatever its type.
macro_rules! with_table {
    ($tables:ident, $kernel:expr, $table:ident => $body:expr) => {
        with_table!(
            $tables, $kernel, $table => $body;
            Joint joints, Point points, Face faces, Extended extended, Custom custom
        )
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
    J: PgsBundle<S, Record = Joint>,
    P: PgsBundle<S, Record = Manifold>,
    F: PgsBundle<S, Record = Manifold>,
    X: PgsBundle<S, Record = Manifold>,
{
    fn assemble(&mut self, team: Team, cx: &Context, velocities: &[Twist]) -> bool {
        let has_restitution = Kernel::ALL
            .map(|kernel| with_table!(self, kernel, table => table.assemble(team, cx, velocities)));
        has_restitution.contains(&true)
    }

    fn iterate(&mut self, team: Team, pass: Pass, cx: &Context, velocities: &mut [Twist]) -> f32 {
        let residual = AtomicMax::default();
        let (residual, Self { joints, points, faces, extended, custom }) = (&residual, self);
        cx.layout.visit(
            team,
            velocities,
            [
                &mut joints.visitor(pass, cx, residual),
                &mut points.visitor(pass, cx, residual),
                &mut faces.visitor(pass, cx, residual),
                &mut extended.visitor(pass, cx, residual),
                &mut custom.visitor(pass, cx, residual),
            ],
        );
        residual.get()
    }

    fn measure_error(&mut self, team: Team, cx: &Context, kernel: Kernel, errors: &[AtomicMax]) {
        with_table!(self, kernel, table => table.measure_error(team, cx, errors));
    }

    fn store(&self, team: Team, stages: &[Stage], substep: &Substep, writers: Writers) {
        let Writers { mut contacts, mut joints, mut custom } = writers;
        self.custom.store(team, stages, substep, &mut custom);
        self.joints.store(team, stages, substep, &mut joints);
        self.points.store(team, stages, substep, &mut contacts);
        self.faces.store(team, stages, substep, &mut contacts);
        self.extended.store(team, stages, substep, &mut contacts);
    }

    fn remember_loads(&mut self, cx: &Context) {
        for kernel in Kernel::ALL {
            let used = cx.layout.lanes(kernel).len();
            with_table!(self, kernel, table => {
                for bundle in table.bundles[..used].iter_mut().flatten() {
                    bundle.remember_loads(cx.substep);
                }
            });
        }
    }

    fn direct_lanes(&self, kernel: Kernel, bundle: usize) -> Option<&dyn DirectLanes> {
        match kernel {
            Kernel::Joint => self.joints.bundles[bundle].as_ref()?.direct_lanes(),
            Kernel::Custom => self.custom.bundles[bundle].as_ref()?.direct_lanes(),
            Kernel::Point | Kernel::Face | Kernel::Extended => None,
        }
    }

    fn direct_lanes_mut(&mut self, kernel: Kernel, bundle: usize) -> Option<&mut dyn DirectLanes> {
        with_table!(self, kernel, table => table.bundles[bundle].as_mut()?.direct_lanes_mut())
    }

    fn export_lane(
        &self,
        kernel: Kernel,
        bundle: usize,
        lane: usize,
        rows: &mut Vec<JointRow>,
    ) -> Attachment {
        match kernel {
            Kernel::Joint => self.joints.export_lane(bundle, lane, rows),
            _ => self.custom.export_lane(bundle, lane, rows),
        }
    }

    fn import_lane(
        &mut self,
        kernel: Kernel,
        bundle: usize,
        lane: usize,
        pivot: Vec3A,
        rows: &[JointRow],
    ) {
        with_table!(self, kernel, table => {
            if let Some(lanes) = table.bundles[bundle].as_mut().and_then(|it| it.direct_lanes_mut()) {
                lanes.import_lane(lane, pivot, rows);
            }
        });
    }

    fn joint_load(&self, bundle: usize, lane: usize) -> Twist {
        self.joints.bundles[bundle].as_ref().map_or(Twist::ZERO, |joints| joints.mean_load(lane))
    }

    fn export_rows(&mut self, cx: &Context, system: &mut System) {
        system.clear();
        let bundles: usize = Kernel::ALL.map(|kernel| cx.layout.lanes(kernel).len()).iter().sum();
        reserve_discarding(&mut system.rows, bundles * LANES * FACE_ROWS);
        for kernel in Kernel::ALL {
            with_table!(self, kernel, table => {
                table.for_each_lane(cx, |bundle, lanes, lane| {
                    bundle.export_rows(lanes, lane, cx, system);
                });
            });
        }
        system.append_dampers();
    }

    fn import_impulses(&mut self, cx: &Context, system: &System) {
        let impulses = &mut ImpulseReader(system.rows.iter());
        for kernel in Kernel::ALL {
            with_table!(self, kernel, table => {
                table.for_each_lane(cx, |bundle, lanes, lane| {
                    bundle.import_impulses(lanes, lane, cx, impulses);
                });
            });
        }
    }
}

/// The bundles of one kernel. Entries past those of the layout are left over from earlier steps,
/// and keep their allocations.
struct Table<S, B> {
    simd: S,
    kernel: Kernel,
    bundles: Vec<Option<B>>,
}

impl<S: Simd, B: PgsBundle<S>> Table<S, B> {
    fn assemble(&mut self, team: Team, cx: &Context, velocities: &[Twist]) -> bool {
        let (simd, lanes) = (self.simd, cx.layout.lanes(self.kernel));
        reserve_discarding(&mut self.bundles, lanes.len());
        self.bundles.resize_with(self.bundles.len().max(lanes.len()), || None);
        let (bundles, has_restitution) = (&mut self.bundles[..lanes.len()], AtomicBool::new(false));
        let stages = (cx.layout.stages(), self.kernel);
        for_each_block(team, stages, bundles.chunks_mut(BUNDLES_PER_BLOCK), |(block, bundles)| {
            let lanes = &lanes[block * BUNDLES_PER_BLOCK..];
            simd.vectorize(
                #[inline(always)]
                || {
                    for (index, bundle) in bundles.iter_mut().enumerate() {
                        lanes.get(index + 1).inspect(|next| cx.prefetch_records(self.kernel, next));
                        prefetch_start(
                            std::ptr::from_ref(bundle).wrapping_add(1),
                            B::ITERATED_BYTES,
                        );
                        B::assemble(bundle, simd, &lanes[index], cx, velocities);
                    }
                },
            );
            if bundles.iter().flatten().any(B::can_bounce) {
                has_restitution.store(true, Relaxed);
            }
        });
        has_restitution.into_inner()
    }

    /// The visitor that runs a pass on the bundles, and reports their residuals to `residual`.
    fn visitor<'a>(
        &'a mut self,
        pass: Pass,
        cx: &'a Context,
        residual: &'a AtomicMax,
    ) -> Visitor<'a, Option<B>, impl Fn(Block<Option<B>>) + Sync> {
        let simd = self.simd;
        Visitor::new(&mut self.bundles, move |mut block: Block<Option<B>>| {
            let block_residual = simd.vectorize(
                #[inline(always)]
                || {
                    if let Some(residuals) = B::solve_together(simd, pass, cx, &mut block) {
                        return residuals.reduce_max();
                    }
                    let mut residuals = Wide::splat(simd, 0.0);
                    for (bundle, velocities) in block {
                        prefetch_start(
                            std::ptr::from_ref(bundle).wrapping_add(2),
                            B::ITERATED_BYTES,
                        );
                        if let Some(bundle) = bundle {
                            residuals =
                                bundle.run_pass(simd, pass, cx, velocities).at_least(residuals);
                        }
                    }
                    residuals.reduce_max()
                },
            );
            residual.update(block_residual);
        })
    }

    fn measure_error(&mut self, team: Team, cx: &Context, errors: &[AtomicMax]) {
        let (simd, lanes) = (self.simd, cx.layout.lanes(self.kernel));
        for_each_block(
            team,
            (cx.layout.stages(), self.kernel),
            self.bundles.chunks_mut(BUNDLES_PER_BLOCK).zip(lanes.chunks(BUNDLES_PER_BLOCK)),
            |(_, (bundles, lanes))| {
                simd.vectorize(
                    #[inline(always)]
                    || {
                        for (bundle, lanes) in bundles.iter_mut().flatten().zip(lanes) {
                            let lane_errors = bundle.measure_error(simd, lanes, cx);
                            for lane in 0..lanes.count {
                                errors[lanes.islands[lane] as usize].update(lane_errors[lane]);
                            }
                        }
                    },
                );
            },
        );
    }

    fn store(
        &self,
        team: Team,
        stages: &[Stage],
        substep: &Substep,
        writer: &mut Writer<B::Record>,
    ) {
        writer.write_links(
            team,
            (stages, self.kernel),
            &self.bundles,
            B::STORED_BYTES,
            |bundle, records| {
                self.simd.vectorize(
                    #[inline(always)]
                    || {
                        if let Some(bundle) = bundle {
                            bundle.store(substep, records);
                        }
                    },
                );
            },
        );
    }

    #[inline]
    fn export_lane(&self, bundle: usize, lane: usize, rows: &mut Vec<JointRow>) -> Attachment {
        let lanes = self.bundles[bundle].as_ref().and_then(B::direct_lanes);
        lanes.map_or_else(Attachment::default, |lanes| lanes.export_lane(lane, rows))
    }

    /// Calls `action` for every constraint, in the order of the bundles and their lanes.
    fn for_each_lane(&mut self, cx: &Context, mut action: impl FnMut(&mut B, &Lanes, usize)) {
        for (bundle, lanes) in self.bundles.iter_mut().flatten().zip(cx.layout.lanes(self.kernel)) {
            (0..lanes.count).for_each(|lane| action(bundle, lanes, lane));
        }
    }
}
