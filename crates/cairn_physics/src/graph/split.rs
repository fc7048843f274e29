//! Splits islands into their connected components, by union-find.
//!
//! Islands merge at once, but split lazily, since finding a split means visiting every link. A
//! *link* is a contact, a joint or a custom constraint, and its *ends* are its two or three bodies.
//! A split adds islands, moves bodies and links into them, and gives them the old island's history,
//! which is what the solver keeps of it between steps. It writes only the graph.

use super::{Graph, History, Island, order};
use crate::body::Body;
use crate::math::WorldPoint;
use crate::pool::Slot;
use crate::tuning::{MIN_SHARED_SIZE, SPLIT_INTERVAL};

/// A connected component of an island that is being split.
#[derive(Clone, Copy, Debug, Default)]
struct Component {
    body_count: u32,
    /// The island that the component moves to. The largest component has none.
    new_island: Option<Slot<Island>>,
}

/// Working memory for splitting.
#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    /// The islands that are to be split in this step.
    due: Vec<Slot<Island>>,
    /// A union-find forest over the local indices of one island's bodies. A parent always has a
    /// lower index than its child.
    parents: Vec<u32>,
    /// The component of each root, by its local index.
    components: Vec<Component>,
    /// For each link, the local index of one of its dynamic bodies.
    link_bodies: Vec<u32>,
    order: order::Scratch,
}

/// The root of the tree that holds a local index, found with path halving.
fn find_root(parents: &mut [u32], mut local_index: u32) -> u32 {
    while parents[local_index as usize] != local_index {
        parents[local_index as usize] = parents[parents[local_index as usize] as usize];
        local_index = parents[local_index as usize];
    }
    local_index
}

impl Graph {
    /// Splits the awake islands that lost a link [`SPLIT_INTERVAL`] steps ago. It counts the steps,
    /// and is called once in each, after the narrow phase. `center` gives a body's centre of mass, by
    /// which a large island is then sorted.
    pub fn split_due_islands(&mut self, center: &dyn Fn(Slot<Body>) -> WorldPoint) {
        let mut scratch = std::mem::take(&mut self.scratch);
        for slot in self.awake.iter() {
            // `needs_split` counts the steps since a link was lost, and is `None` if none was.
            if let Some(steps) = &mut self.islands[slot].needs_split {
                *steps += 1;
                if *steps >= SPLIT_INTERVAL {
                    scratch.due.push(slot);
                }
            }
        }
        while let Some(slot) = scratch.due.pop() {
            self.split(slot, &mut scratch);
            if self.islands[slot].size() >= MIN_SHARED_SIZE {
                self.sort_island(slot, center, &mut scratch.order);
            }
        }
        self.scratch = scratch;
    }

    /// Moves each component but the largest to an island of its own. A pile that sheds one body
    /// therefore moves only that body.
    fn split(
        &mut self,
        slot: Slot<Island>,
        Scratch { parents, components, link_bodies, .. }: &mut Scratch,
    ) {
        self.islands[slot].needs_split = None;
        let island = &self.islands[slot];
        let count = island.bodies.len();
        parents.clear();
        parents.extend(0..count as u32);
        link_bodies.clear();
        for link in &island.links {
            let ends = self.dynamic_ends(link);
            let first = self.node(ends[0]).local_index;
            link_bodies.push(first);
            for &other in &ends[1..] {
                let (a, b) =
                    (find_root(parents, first), find_root(parents, self.node(other).local_index));
                parents[a.max(b) as usize] = a.min(b);
            }
        }
        components.clear();
        components.resize(count, Component::default());
        for local_index in 0..count {
            // A parent has a lower index, so it already points at its root.
            parents[local_index] = parents[parents[local_index] as usize];
            components[parents[local_index] as usize].body_count += 1;
        }
        let largest = (0..count as u32)
            .max_by_key(|&local_index| components[local_index as usize].body_count)
            .unwrap_or(0);

        // The mechanical work that constraints have done is one sum for the whole island, and would
        // look like a gain of energy in a small component. The largest is most like the whole, so
        // it keeps the sum.
        let history = History { constraint_work: 0.0, ..island.history };
        // Both loops run backwards, so that a vacated index is taken by something that stays.
        for local_index in (0..count).rev().filter(|&local_index| parents[local_index] != largest) {
            let target = *components[parents[local_index] as usize]
                .new_island
                .get_or_insert_with(|| self.new_island());
            self.islands[target].history = history;
            let body = self.take_body(slot, local_index as u32);
            self.push_body(target, body);
        }
        for (local_index, &body) in link_bodies.iter().enumerate().rev() {
            if let Some(target) = components[parents[body as usize] as usize].new_island {
                let link = self.take_link(slot, local_index);
                self.push_link(target, &link);
            }
        }
    }
}
