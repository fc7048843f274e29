//! Which link goes to which lane, and the access to bodies and links that this makes safe.
//!
//! Links are sorted by colour and kernel into *stages*, and cut into bundles of eight. Within a stage
//! no two lanes name the same row of the body table, row 0 apart, which is never written. That is
//! what lets threads update velocities without locks, and it is why this module both hands out the
//! rows and holds the `unsafe` that relies on them.

mod records;
mod velocities;

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(super) use records::{Records, SharedTable, Writer};
pub(super) use velocities::Velocities;

use crate::BodyKind;
use crate::body::Body;
use crate::graph::{Colour, Constraint, Graph, Island, Node};
use crate::kernel::Kernel;
use crate::math::Twist;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::simd::{LANES, Simd, WideTwist, each_lane};

/// The bundles that a thread claims at a time.
const BLOCK: usize = 16;

/// Stands for the row of a body's copy, until that is made.
const COPY: u32 = u32::MAX;

const KERNELS: usize = Kernel::ALL.len();

/// The links of one bundle. Unused lanes repeat the first link, between two bodies that cannot move.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Lanes {
    /// The slot of each lane's pair or joint. While sorting, the local index of its link.
    slots: [u32; LANES],
    rows: [[u32; LANES]; 2],
    /// The row of a gear's carrier. Such a gear is alone in its bundle, and in a serial stage.
    carrier: Option<NonZeroU32>,
    /// The index of each lane's island among those of the batch.
    pub islands: [u32; LANES],
    pub count: usize,
}

impl Lanes {
    #[inline(always)]
    pub fn slot<T>(&self, lane: usize) -> Slot<T> {
        Slot::new(self.slots[lane] as usize)
    }

    #[inline(always)]
    pub fn row(&self, side: usize, lane: usize) -> usize {
        self.rows[side][lane] as usize
    }

    #[inline(always)]
    pub fn carrier(&self) -> Option<usize> {
        self.carrier.map(|row| row.get() as usize)
    }

    /// Turns the local indices of links into slots and rows. Returns whether any row is to be a [`COPY`].
    #[inline]
    fn find_rows(&mut self, graph: &Graph, islands: &[Slot<Island>], first_rows: &[u32]) -> bool {
        (self.rows, self.carrier) = ([[0; LANES]; 2], None);
        for lane in 0..self.count {
            let island = self.islands[lane] as usize;
            let link = &graph.islands[islands[island]].links[self.slots[lane] as usize];
            let needs_pose;
            (self.slots[lane], needs_pose) = match link.constraint {
                Constraint::Contact(pair) => (pair.index() as u32, false),
                Constraint::Joint(joint) => (joint.index() as u32, true),
            };
            let nodes = [graph.node(link.bodies[0]), graph.node(link.bodies[1])];
            for side in 0..2 {
                let (node, other) = (nodes[side], nodes[1 - side]);
                let dominates = node.dominance > other.dominance
                    && other.kind == BodyKind::Dynamic
                    && !needs_pose;
                self.rows[side][lane] = match node.kind {
                    BodyKind::Dynamic if !dominates => first_rows[island] + node.local_index,
                    BodyKind::Static if !needs_pose => 0,
                    _ => COPY,
                };
            }
        }
        let first = self.slots[0];
        self.slots[self.count..].fill(first);
        self.rows.as_flattened().contains(&COPY)
    }

    /// The entries of a table of twists for both bodies of every lane.
    #[inline(always)]
    pub fn gather<S: Simd>(&self, simd: S, table: &[Twist]) -> [WideTwist<S>; 2] {
        [
            WideTwist::gather(simd, each_lane!(lane => table[self.row(0, lane)])),
            WideTwist::gather(simd, each_lane!(lane => table[self.row(1, lane)])),
        ]
    }
}

/// Bundles of one kernel and one colour.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub kernel: Kernel,
    bundles: Range<usize>,
    /// Whether the bundles may share bodies, and so must take turns.
    serial: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Layout {
    /// The body in each row. Row 0 is the ground; the bodies of the islands follow; and then comes a
    /// private copy for each link's end that moves, or has a joint, and that the link cannot move.
    bodies: Vec<Slot<Body>>,
    owned: Range<usize>,
    /// The row of each island's first body.
    first_rows: Vec<u32>,
    lanes: [Vec<Lanes>; KERNELS],
    stages: Vec<Stage>,
}

impl Layout {
    pub fn bodies(&self) -> &[Slot<Body>] {
        &self.bodies
    }

    /// The rows of the islands' own bodies.
    pub fn owned(&self) -> Range<usize> {
        self.owned.clone()
    }

    pub fn island_count(&self) -> usize {
        self.first_rows.len()
    }

    /// The rows of the bodies of the island with this index.
    pub fn rows_of(&self, island: usize) -> Range<usize> {
        let end = self.first_rows.get(island + 1).map_or(self.owned.end, |&row| row as usize);
        self.first_rows[island] as usize..end
    }

    pub fn lanes(&self, kernel: Kernel) -> &[Lanes] {
        &self.lanes[kernel as usize]
    }

    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// Lays out these islands.
    pub fn build(&mut self, team: Team, graph: &Graph, islands: &[Slot<Island>]) {
        self.sort(graph, islands);
        let (first_rows, needs_copies) = (&self.first_rows, AtomicBool::new(false));
        for table in &mut self.lanes {
            team.for_each(table.chunks_mut(4 * BLOCK), |block| {
                for lanes in block {
                    if lanes.find_rows(graph, islands, first_rows) {
                        needs_copies.store(true, Relaxed);
                    }
                }
            });
        }
        if needs_copies.into_inner() {
            self.make_copies(graph);
        }
        self.find_carriers(graph);
        #[cfg(test)]
        self.assert_stages_share_no_row();
    }

    /// Gives each link a lane, by a counting sort.
    fn sort(&mut self, graph: &Graph, islands: &[Slot<Island>]) {
        let islands = || islands.iter().map(|&slot| &graph.islands[slot]);
        self.bodies.clear();
        self.bodies.push(Slot::default());
        self.first_rows.clear();
        let mut counts = [[0; KERNELS]; Colour::COUNT];
        for island in islands() {
            self.first_rows.push(self.bodies.len() as u32);
            self.bodies.extend_from_slice(&island.bodies);
            for link in &island.links {
                counts[link.colour.index()][link.kernel as usize] += 1;
            }
        }
        self.owned = 1..self.bodies.len();
        let mut cursors = self.cut_stages(&counts);
        for (index, island) in islands().enumerate() {
            for (local_index, link) in island.links.iter().enumerate() {
                let cursor = &mut cursors[link.colour.index()][link.kernel as usize];
                let (lanes, lane) =
                    (&mut self.lanes[link.kernel as usize][*cursor / LANES], *cursor % LANES);
                *cursor += if link.colour == Colour::OVERFLOW { LANES } else { 1 };
                (lanes.slots[lane], lanes.islands[lane], lanes.count) =
                    (local_index as u32, index as u32, lane + 1);
            }
        }
    }

    fn make_copies(&mut self, graph: &Graph) {
        for (kernel, table) in Kernel::ALL.into_iter().zip(&mut self.lanes) {
            for lanes in table.iter_mut().filter(|lanes| lanes.rows.as_flattened().contains(&COPY))
            {
                for (side, lane) in (0..2).flat_map(|side| (0..LANES).map(move |lane| (side, lane)))
                {
                    if lanes.rows[side][lane] == COPY {
                        let constraint = match kernel {
                            Kernel::Joint => Constraint::Joint(lanes.slot(lane)),
                            _ => Constraint::Contact(lanes.slot(lane)),
                        };
                        lanes.rows[side][lane] = self.bodies.len() as u32;
                        self.bodies.push(graph.bodies_of(constraint)[side]);
                    }
                }
            }
        }
    }

    fn find_carriers(&mut self, graph: &Graph) {
        let serial =
            self.stages.iter().filter(|stage| stage.serial && stage.kernel == Kernel::Joint);
        for bundle in serial.flat_map(|stage| stage.bundles.clone()) {
            let lanes = &mut self.lanes[Kernel::Joint as usize][bundle];
            let Some(carrier) = graph.carrier_of(lanes.slot(0)) else { continue };
            let row = match graph.node(carrier) {
                Node { kind: BodyKind::Dynamic, local_index, .. } => {
                    self.first_rows[lanes.islands[0] as usize] + local_index
                }
                _ => {
                    self.bodies.push(carrier);
                    self.bodies.len() as u32 - 1
                }
            };
            assert!((row as usize) < self.bodies.len(), "a carrier is in the island of its gears");
            lanes.carrier = NonZeroU32::new(row);
        }
    }

    /// Makes the stages, and returns the first lane of each.
    fn cut_stages(
        &mut self,
        counts: &[[usize; KERNELS]; Colour::COUNT],
    ) -> [[usize; KERNELS]; Colour::COUNT] {
        self.stages.clear();
        let mut cursors = [[0; KERNELS]; Colour::COUNT];
        let mut ends = [0; KERNELS];
        for (colour, counts) in
            counts.iter().enumerate().filter(|(_, counts)| **counts != [0; KERNELS])
        {
            let serial = colour == Colour::OVERFLOW.index();
            for (k, kernel) in Kernel::ALL.into_iter().enumerate().filter(|&(k, _)| counts[k] > 0) {
                let start = ends[k];
                ends[k] += if serial { counts[k] } else { counts[k].div_ceil(LANES) };
                cursors[colour][k] = start * LANES;
                self.stages.push(Stage { kernel, bundles: start..ends[k], serial });
            }
        }
        for (lanes, end) in self.lanes.iter_mut().zip(ends) {
            lanes.resize(end, Lanes::default());
        }
        cursors
    }

    #[cfg(test)]
    fn assert_stages_share_no_row(&self) {
        for stage in self.stages.iter().filter(|stage| !stage.serial) {
            let lanes = &self.lanes(stage.kernel)[stage.bundles.clone()];
            let mut seen = vec![false; self.bodies.len()];
            for &row in lanes.iter().flat_map(|lanes| lanes.rows.as_flattened()) {
                assert!(row == 0 || !std::mem::replace(&mut seen[row as usize], true));
            }
        }
    }
}
