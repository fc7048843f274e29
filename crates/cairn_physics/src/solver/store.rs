//! Writes solved batches to the world's bodies and constraints. Until then the world is as
//! the step found it, so the step can be taken again from the same start.
//!
//! A *batch* is a group of islands that are solved together. A *job* holds a second result for one
//! island, from a costlier method. Of an island's results, only the *accepted* one is written. A
//! batch first *claims* the entries that it will write, which lets threads write without locks.
//!
//! Bodies get their poses, velocities, geometric stiffnesses and sleep timers, and their applied
//! forces are cleared. Manifolds, joints and custom constraints get their impulses and loads.

use std::sync::{Mutex, PoisonError};

use super::batch::Batch;
use super::layout::{BodyPlace, BodyWriter, ClaimStamps, SharedTable};
use super::pgs::Writers;
use super::refine::Job;
use crate::body::Body;
use crate::collision::Manifold;
use crate::custom::CustomConstraint;
use crate::graph::Graph;
use crate::joint::Joints;
use crate::kernel::Kernel;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::simd::{PREFETCH_DISTANCE, prefetch};
use crate::tuning::CRITICAL_ERROR;

/// What the solver writes.
pub(crate) struct SolverOutput<'a> {
    pub bodies: &'a mut [Body],
    pub manifolds: &'a mut [Manifold],
    pub joints: &'a mut Joints,
    pub custom: &'a mut [CustomConstraint],
    /// Receives the *runaways*: the bodies whose result was not finite or out of range. Such bodies
    /// stop where they were.
    pub runaways: &'a mut Vec<Slot<Body>>,
    /// Whether the results are those of one of the shorter intervals in which a fast island takes
    /// its step again. The bodies' applied forces are then left alone, since the whole step
    /// consumes them.
    pub is_interval: bool,
}

/// Working memory: which entries of each table a batch has claimed.
#[derive(Default)]
pub(super) struct Store {
    claimed_bodies: ClaimStamps,
    claimed_manifolds: ClaimStamps,
    claimed_joints: ClaimStamps,
    claimed_custom: ClaimStamps,
}

impl Store {
    /// Writes the accepted islands of the base step's batches and of the refinement jobs. Panics if
    /// an island has two accepted results.
    pub fn write(
        &mut self,
        team: Team,
        graph: &Graph,
        batches: &[Batch],
        jobs: &[Job],
        output: SolverOutput,
    ) {
        let SolverOutput { bodies, manifolds, joints, custom, runaways, is_interval } = output;
        let mut manifold_table = SharedTable::new(manifolds, &mut self.claimed_manifolds);
        let mut joint_table = SharedTable::new(joints.pool.slots_mut(), &mut self.claimed_joints);
        let mut custom_table = SharedTable::new(custom, &mut self.claimed_custom);
        for_each_batch(
            team,
            batches,
            jobs,
            |Batch { layout, accepted, .. }| Writers {
                contacts: layout.claim_records(&mut manifold_table, accepted, Kernel::is_contact),
                joints: layout.claim_records(&mut joint_table, accepted, |it| it == Kernel::Joint),
                custom: layout
                    .claim_records(&mut custom_table, accepted, |it| it == Kernel::Custom),
            },
            |team, batch, writers| {
                batch.bundles.store(team, batch.layout.stages(), &batch.substep, writers)
            },
        );

        // Bodies read their joints, so they are written once no thread writes joints any more.
        let mut body_table = SharedTable::new(bodies, &mut self.claimed_bodies);
        let context = BodyContext { graph, joints, runaways: Mutex::new(runaways), is_interval };
        for_each_batch(
            team,
            batches,
            jobs,
            |batch| batch.layout.claim_bodies(&mut body_table, &batch.accepted),
            |team, batch, writer| context.write_bodies(team, batch, writer),
        );
        // The order of the runaways must not depend on the threads.
        runaways.sort_unstable_by_key(|slot| slot.index());
    }
}

/// Calls `write` on each batch that has an accepted island, with the writer that `claim` gives it.
///
/// Each large batch gets the whole team. Each small one goes to one thread, which makes its claim
/// while the others write.
fn for_each_batch<'a, W>(
    team: Team,
    batches: &'a [Batch],
    jobs: &'a [Job],
    claim: impl FnMut(&'a Batch) -> W + Send,
    write: impl Fn(Team, &Batch, W) + Sync,
) {
    let results = (0..batches.len() + jobs.len()).map(|index| {
        let batch = batches.get(index).or_else(|| jobs[index - batches.len()].kept());
        batch.filter(|batch| batch.accepted.contains(&true))
    });
    let claims = Mutex::new(claim);
    let claim = |batch| claims.lock().unwrap_or_else(PoisonError::into_inner)(batch);
    team.for_each_task(
        results.flatten(),
        |batch| batch.is_large(),
        |batch, team| write(team, batch, claim(batch)),
    );
}

/// What the threads that write bodies share.
struct BodyContext<'a> {
    graph: &'a Graph,
    joints: &'a Joints,
    runaways: Mutex<&'a mut Vec<Slot<Body>>>,
    /// As [`SolverOutput::is_interval`].
    is_interval: bool,
}

impl BodyContext<'_> {
    /// Gives each body of a batch its new state, and the geometric stiffness of its joints: how
    /// hard their tension pulls it into line. The next step adds inertia to the body to keep that
    /// stiffness stable.
    fn write_bodies(&self, team: Team, batch: &Batch, mut writer: BodyWriter<Body>) {
        writer.write_bodies(team, |BodyPlace { island, body_index, slot }, body| {
            batch
                .bodies
                .state
                .entries
                .get(body_index + PREFETCH_DISTANCE)
                .inspect(|&next| prefetch(next));
            body.geometric_stiffness = Default::default();
            // The stiffness stays zero where the island's error is critical. Joints that cannot all
            // hold would pull against the added inertia, and so raise it without bound.
            if body.is_jointed && body.is_dynamic() && batch.errors[island].get() < CRITICAL_ERROR {
                for &joint in self.joints.of(slot) {
                    let joint = &self.joints[joint];
                    let stiffness = joint.geometric_stiffness[usize::from(joint.bodies[1] == slot)];
                    body.geometric_stiffness.linear += stiffness.linear;
                    body.geometric_stiffness.angular += stiffness.angular;
                }
            }
            if !self.is_interval {
                body.consume_input();
            }
            if !batch.bodies.store(body_index, body)
                && let Ok(mut runaways) = self.runaways.lock()
            {
                runaways.push(slot);
            }
            let has_links = !self.graph.islands[batch.islands[island]].links.is_empty();
            body.update_sleep_timer(batch.substep.dt(), has_links, batch.method);
        });
    }
}
