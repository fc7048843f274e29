//! Which constraint goes to which SIMD lane, and which body to which index of a batch's body table.
//!
//! A *batch* is a group of islands that are solved together, and a *link* is a constraint as an
//! edge of the constraint graph. The links of a batch are sorted by colour into *stages*, and
//! cut into *bundles* of eight of one kernel (kind of constraint). Links of one colour share no dynamic
//! body, so threads can solve the bundles of a stage without locks.
//!
//! A layout is built when its batch is assembled with other islands, or with ones that have changed.
//! Building reads the graph, and writes only the layout. A *side* of a lane is its first, second or
//! third body.
//!
//! This file is safe code, and a mistake in it or in the graph can only cause a panic. The solver's
//! `unsafe` is in [`velocities`] and [`records`], each of which verifies what it is given.

mod lanes;
mod records;
mod sort;
mod velocities;

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(super) use lanes::{BUNDLES_PER_BLOCK, Lanes, Stage, for_each_block};
use lanes::{GROUND_INDEX, KERNEL_COUNT, StagePlan};
pub(super) use records::{BodyPlace, BodyWriter, ClaimStamps, Records, SharedTable, Writer};
use sort::{LinkOrder, LinkPlace};
pub(super) use velocities::{Block, Velocities, Visitor};
use velocities::{DisjointStages, Visit};

use crate::BodyKind;
use crate::body::Body;
use crate::graph::{Constraint, Graph, Island, Node};
use crate::kernel::Kernel;
use crate::math::Twist;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::simd::LANES;

/// Marks a side of a lane that needs a private copy of its body, until the copy has an index.
const PENDING_COPY: u32 = u32::MAX;

/// The indices of a batch's bodies, and the lanes of its constraints.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// The body at each index. Index 0 is the ground, which stands for static bodies, and the
    /// bodies of the islands follow. Last comes a private copy for each end of a link that the link
    /// cannot move. A static end gets a copy only in a joint or a two-body custom constraint.
    bodies: Vec<Slot<Body>>,
    /// The body indices of the islands' own bodies.
    owned: Range<usize>,
    /// The first body index of each island, and then the end of the last island.
    island_starts: Vec<u32>,
    /// The bundles of each stage, verified to be safe to solve in parallel.
    stages: DisjointStages,
    /// The islands that were laid out, each with its revision at the time.
    revisions: Vec<(Slot<Island>, u64)>,
    /// Working memory for sorting the links.
    order: LinkOrder,
    /// Working memory for verifying the stages.
    named: Vec<u64>,
}

impl Layout {
    /// The body at each index.
    pub fn bodies(&self) -> &[Slot<Body>] {
        &self.bodies
    }

    /// The body indices of the islands' own bodies, which excludes the ground and the copies.
    pub fn owned(&self) -> Range<usize> {
        self.owned.clone()
    }

    pub fn island_count(&self) -> usize {
        self.island_starts.len().saturating_sub(1)
    }

    /// The body indices of the island with this index.
    pub fn body_range(&self, island: usize) -> Range<usize> {
        self.island_starts[island] as usize..self.island_starts[island + 1] as usize
    }

    /// The lanes of each bundle of a kernel.
    pub fn lanes(&self, kernel: Kernel) -> &[Lanes] {
        &self.stages.plan().lanes[kernel as usize]
    }

    /// The bundles of each colour.
    pub fn stages(&self) -> &[Stage] {
        &self.stages.plan().stages
    }

    /// Has each kernel's visitor visit all its bundles, in the order of an iteration.
    pub fn visit(
        &self,
        team: Team,
        velocities: &mut [Twist],
        visitors: [&mut dyn Visit; KERNEL_COUNT],
    ) {
        self.stages.visit(team, velocities, visitors);
    }

    /// Claims exclusive access to records (manifolds, joints or custom constraints), in order to
    /// store results in them. The records are those of the kernels that are `in_table`, in the
    /// `accepted` islands: those for which this batch's result is to be stored. Panics if one is
    /// claimed already.
    pub fn claim_records<'a, T>(
        &'a self,
        table: &mut SharedTable<'a, T>,
        accepted: &'a [bool],
        in_table: fn(Kernel) -> bool,
    ) -> Writer<'a, T> {
        let lanes = Kernel::ALL.map(|kernel| in_table(kernel).then(|| self.lanes(kernel)));
        table.claim_links(lanes, accepted).expect("a constraint has one result")
    }

    /// Claims exclusive access to the bodies of the `accepted` islands. Panics if one is claimed
    /// already.
    pub fn claim_bodies<'a>(
        &'a self,
        table: &mut SharedTable<'a, Body>,
        accepted: &'a [bool],
    ) -> BodyWriter<'a, Body> {
        table
            .claim_bodies(&self.bodies, &self.island_starts, accepted)
            .expect("a body has one result")
    }

    /// Lays out these islands, unless the layout holds them already and they have not changed.
    pub fn build(&mut self, team: Team, graph: &Graph, islands: &[Slot<Island>]) {
        let revisions = islands.iter().map(|&slot| (slot, graph.islands[slot].revision));
        if revisions.clone().eq(self.revisions.iter().copied()) {
            return;
        }
        self.revisions.clear();
        self.revisions.extend(revisions);
        let mut plan = std::mem::take(&mut self.stages).into_plan();
        self.assign_body_indices(graph, islands);
        self.order.sort(team, &mut plan, graph, islands);
        let (island_starts, needs_copies) = (&self.island_starts, AtomicBool::new(false));
        for (kernel, table) in Kernel::ALL.into_iter().zip(&mut plan.lanes) {
            let blocks = table.chunks_mut(BUNDLES_PER_BLOCK);
            for_each_block(team, (&plan.stages, kernel), blocks, |(index, block)| {
                for (lanes, bundle) in block.iter_mut().zip(index * BUNDLES_PER_BLOCK..) {
                    let links = self.order.links(kernel, bundle);
                    resolve_links(lanes, links, graph, islands, island_starts);
                    if has_pending_copy(lanes) {
                        needs_copies.store(true, Relaxed);
                    }
                }
            });
        }
        if needs_copies.into_inner() {
            self.add_copies(&mut plan, graph);
        }
        self.add_carriers(&mut plan, graph);
        self.stages = DisjointStages::new(team, plan, self.bodies.len(), &mut self.named)
            .expect("the links of one colour share no dynamic body");
    }

    /// Gives a body index to the ground, and to each body of the islands.
    fn assign_body_indices(&mut self, graph: &Graph, islands: &[Slot<Island>]) {
        self.bodies.clear();
        self.bodies.push(Slot::default());
        self.island_starts.clear();
        for &island in islands {
            self.island_starts.push(self.bodies.len() as u32);
            self.bodies.extend_from_slice(&graph.islands[island].bodies);
        }
        self.island_starts.push(self.bodies.len() as u32);
        self.owned = 1..self.bodies.len();
    }

    /// Gives a new body index to each side of a lane that has a [`PENDING_COPY`].
    fn add_copies(&mut self, plan: &mut StagePlan, graph: &Graph) {
        for (kernel, table) in Kernel::ALL.into_iter().zip(&mut plan.lanes) {
            for lanes in table.iter_mut().filter(|lanes| has_pending_copy(lanes)) {
                let ends = (0..lanes.sides().len())
                    .flat_map(|side| (0..LANES).map(move |lane| (side, lane)));
                for (side, lane) in ends {
                    if lanes.body_indices[side][lane] == PENDING_COPY {
                        let constraint = match kernel {
                            Kernel::Joint => Constraint::Joint(lanes.slot(lane)),
                            Kernel::Custom => Constraint::Custom(lanes.slot(lane)),
                            _ => Constraint::Contact(lanes.slot(lane)),
                        };
                        lanes.body_indices[side][lane] = self.bodies.len() as u32;
                        self.bodies.extend(graph.link_of(constraint).ends().nth(side));
                    }
                }
            }
        }
    }

    /// Finds the body index of each gear's carrier, the third body that holds its axles. A dynamic
    /// carrier is in the island of its gear, and any other gets a private copy.
    fn add_carriers(&mut self, plan: &mut StagePlan, graph: &Graph) {
        let serial = plan.stages.iter().filter(|stage| stage.serial);
        for bundle in serial.flat_map(|stage| stage.bundles[Kernel::Joint as usize].clone()) {
            let lanes = &mut plan.lanes[Kernel::Joint as usize][bundle];
            let Some(carrier) = graph.carrier_of(lanes.slot(0)) else { continue };
            let body_index = match graph.node(carrier) {
                Node { kind: BodyKind::Dynamic, local_index, .. } => {
                    self.island_starts[lanes.islands[0] as usize] + local_index
                }
                _ => {
                    self.bodies.push(carrier);
                    self.bodies.len() as u32 - 1
                }
            };
            lanes.carrier = NonZeroU32::new(body_index);
        }
    }
}

/// Fills a bundle with the `links` that sorting gave it, and finds its bodies' indices.
#[inline]
fn resolve_links(
    lanes: &mut Lanes,
    links: impl Iterator<Item = LinkPlace>,
    graph: &Graph,
    islands: &[Slot<Island>],
    island_starts: &[u32],
) {
    *lanes = Lanes::default();
    for (lane, LinkPlace { island, local_index }) in links.enumerate() {
        (lanes.islands[lane], lanes.count) = (island as u32, lane + 1);
        let link = &graph.islands[islands[island]].links[local_index];
        let is_joint;
        (lanes.slots[lane], is_joint) = match link.constraint {
            Constraint::Contact(pair) => (pair.index() as u32, false),
            Constraint::Joint(joint) => (joint.index() as u32, true),
            Constraint::Custom(custom) => {
                (lanes.slots[lane], lanes.has_third) = (custom.index() as u32, true);
                for (indices, body) in lanes.body_indices.iter_mut().zip(link.ends()) {
                    let node = graph.node(body);
                    indices[lane] = match node.kind {
                        BodyKind::Dynamic => island_starts[island] + node.local_index,
                        // A two-body constraint needs a copy of a static end, which the direct
                        // solver takes as a leaf of its tree.
                        BodyKind::Static if link.ends().count() == 3 => GROUND_INDEX,
                        _ => PENDING_COPY,
                    };
                }
                continue;
            }
        };
        let nodes = [graph.node(link.bodies[0]), graph.node(link.bodies[1])];
        for side in 0..2 {
            let (node, other) = (nodes[side], nodes[1 - side]);
            // A contact cannot move a body of higher dominance than the other.
            let dominates =
                node.dominance > other.dominance && other.kind == BodyKind::Dynamic && !is_joint;
            lanes.body_indices[side][lane] = match node.kind {
                BodyKind::Dynamic if !dominates => island_starts[island] + node.local_index,
                // A joint needs the pose of a static body, which the ground's entry does not have.
                BodyKind::Static if !is_joint => GROUND_INDEX,
                _ => PENDING_COPY,
            };
        }
    }
    let first = lanes.slots[0];
    lanes.slots[lanes.count..].fill(first);
}

#[inline]
fn has_pending_copy(lanes: &Lanes) -> bool {
    lanes.sides().as_flattened().contains(&PENDING_COPY)
}

#[cfg(test)]
mod tests;
