//! Sorts the bodies and the links of a large island along a space-filling curve.
//!
//! Threads divide an island by ranges of its bodies and of its links. Once those are in the same
//! spatial order, each thread has a region of its own, and few velocities pass between caches. Links
//! that come and go undo the order, so it is restored whenever the island has been split.

use glam::{UVec3, Vec3A};

use super::{Graph, Island, Link};
use crate::body::Body;
use crate::math::{Aabb, MinMax, WorldPoint};
use crate::pool::Slot;

/// The curve runs through a grid with 2^this many cells along each side.
const GRID_BITS: u32 = 4;

/// Working memory for sorting.
#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    /// Each body's centre, relative to the first body's.
    centers: Vec<Vec3A>,
    /// The cell of each body, in the old order, as its place along the curve.
    cells: Vec<u16>,
    /// The cell of each link, in the old order.
    link_cells: Vec<u16>,
    /// The next free index for each cell.
    cursors: Vec<u32>,
    bodies: Vec<Slot<Body>>,
    links: Vec<Link>,
}

impl Graph {
    /// Puts an island's bodies and links in the Morton order of the bodies' centres.
    pub(super) fn sort_island(
        &mut self,
        slot: Slot<Island>,
        center: &dyn Fn(Slot<Body>) -> WorldPoint,
        Scratch { centers, cells, link_cells, cursors, bodies, links }: &mut Scratch,
    ) {
        self.edit(slot);
        let island = &mut self.islands[slot];
        let origin = center(island.bodies[0]);
        centers.clear();
        centers.extend(island.bodies.iter().map(|&body| center(body) - origin));
        let bounds = Aabb::from_points(centers.iter().copied());
        let scale = (1 << GRID_BITS) as f32 / bounds.extents().greatest();
        cells.clear();
        cells.extend(centers.iter().map(|&it| morton_code(((it - bounds.min) * scale).as_uvec3())));
        link_cells.clear();
        link_cells.extend(island.links.iter().map(|link| {
            let mut nodes = link.ends().map(|body| &self.nodes[body.index()]);
            nodes
                .find(|node| node.island == Some(slot))
                .map_or(0, |node| cells[node.local_index as usize])
        }));

        counting_sort(&mut island.bodies, cells, cursors, bodies);
        for (body, local_index) in island.bodies.iter().zip(0..) {
            self.nodes[body.index()].local_index = local_index;
        }
        counting_sort(&mut island.links, link_cells, cursors, links);
        for (local_index, link) in island.links.iter().enumerate() {
            self.addresses.set_local_index(link, local_index);
        }
    }
}

/// The place of a cell along the curve, which interleaves the bits of its coordinates.
fn morton_code(cell: UVec3) -> u16 {
    let cell = cell.min(UVec3::splat((1 << GRID_BITS) - 1));
    let octant = |bit: u32| ((cell >> bit) & 1).dot(UVec3::new(4, 1, 2)) << (3 * bit);
    (0..GRID_BITS).map(octant).sum::<u32>() as u16
}

/// Sorts `items` by their `cells`, and keeps the order within each. The rest is working memory.
fn counting_sort<T: Copy>(
    items: &mut [T],
    cells: &[u16],
    cursors: &mut Vec<u32>,
    copy: &mut Vec<T>,
) {
    cursors.clear();
    cursors.resize(1 << (3 * GRID_BITS), 0);
    cells.iter().for_each(|&cell| cursors[usize::from(cell)] += 1);
    cursors.iter_mut().fold(0, |start, cursor| start + std::mem::replace(cursor, start));
    copy.clear();
    copy.extend_from_slice(items);
    for (&item, &cell) in copy.iter().zip(cells) {
        let cursor = &mut cursors[usize::from(cell)];
        items[*cursor as usize] = item;
        *cursor += 1;
    }
}
