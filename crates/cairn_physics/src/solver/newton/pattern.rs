//! The order in which an island's bodies are eliminated, and the blocks that this fills in.
//!
//! The order is by minimum degree. It is written here because it must price the factor as it goes,
//! and give up on a pile long before it has ordered it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use crate::BodyKind;
use crate::graph::{Graph, Island};
use crate::solver::work;

#[derive(Clone, Debug, Default)]
pub(crate) struct Pattern {
    /// Whether the planner asked for this pattern in the present step.
    pub wanted: bool,
    /// The links between seats for which the pattern was made.
    edges: Vec<[u32; 2]>,
    /// The work of a factorisation, once the pattern is complete.
    work: Option<u32>,
    /// Each seat's place in the order.
    pub(super) places: Vec<u32>,
    /// The seat at each place.
    pub(super) order: Vec<u32>,
    /// Where each place's neighbours start in `neighbours`, and one more entry for the end.
    starts: Vec<u32>,
    /// For each place, the later places that it is coupled to when it is eliminated, ascending.
    pub(super) neighbours: Vec<u32>,
}

impl Pattern {
    /// Makes this the pattern of `island`, unless it is already. Returns the work of one
    /// factorisation, if that is within `limit`.
    pub fn fit(&mut self, graph: &Graph, island: &Island, limit: u32) -> Option<u32> {
        self.wanted = true;
        let nodes = island.links.iter().map(|link| link.bodies.map(|body| graph.node(body)));
        let inner = nodes.filter(|nodes| nodes.iter().all(|node| node.kind == BodyKind::Dynamic));
        let edges = inner.map(|nodes| nodes.map(|node| node.seat));
        let holds = self.places.len() == island.bodies.len()
            && edges.clone().eq(self.edges.iter().copied());
        if !holds || self.work.is_none() {
            self.edges.clear();
            self.edges.extend(edges);
            self.work = self.eliminate(island.bodies.len(), limit);
        }
        self.work.filter(|&work| work <= limit)
    }

    /// Takes what a factorisation needs from `other`, without allocating.
    pub(super) fn copy_from(&mut self, other: &Self) {
        self.places.clone_from(&other.places);
        self.order.clone_from(&other.order);
        self.starts.clone_from(&other.starts);
        self.neighbours.clone_from(&other.neighbours);
    }

    #[cfg(test)]
    pub(super) fn of_edges(count: usize, edges: Vec<[u32; 2]>) -> Self {
        let mut pattern = Self { edges, ..Self::default() };
        pattern.work = pattern.eliminate(count, u32::MAX);
        pattern
    }

    fn eliminate(&mut self, count: usize, limit: u32) -> Option<u32> {
        let mut adjacent = vec![Vec::new(); count];
        for &[a, b] in &self.edges {
            adjacent[a as usize].push(b);
            adjacent[b as usize].push(a);
        }
        for list in &mut adjacent {
            list.sort_unstable();
            list.dedup();
        }
        let mut queue: BinaryHeap<_> =
            (0..count).map(|seat| Reverse((adjacent[seat].len(), seat))).collect();
        self.places.clear();
        self.places.resize(count, u32::MAX);
        self.order.clear();
        self.neighbours.clear();
        self.starts.clear();
        self.starts.push(0);

        let mut total = 0u32;
        while let Some(Reverse((degree, seat))) = queue.pop() {
            if self.places[seat] != u32::MAX || degree != adjacent[seat].len() {
                continue;
            }
            total =
                total.checked_add(work::of_elimination(degree)).filter(|&total| total <= limit)?;
            self.places[seat] = self.order.len() as u32;
            self.order.push(seat as u32);
            let clique = std::mem::take(&mut adjacent[seat]);
            for &member in &clique {
                let list = &mut adjacent[member as usize];
                if let Ok(index) = list.binary_search(&(seat as u32)) {
                    list.remove(index);
                }
                for &other in clique.iter().filter(|&&other| other != member) {
                    if let Err(index) = list.binary_search(&other) {
                        list.insert(index, other);
                    }
                }
                queue.push(Reverse((list.len(), member as usize)));
            }
            self.neighbours.extend(clique);
            self.starts.push(self.neighbours.len() as u32);
        }

        self.neighbours.iter_mut().for_each(|seat| *seat = self.places[*seat as usize]);
        for place in 0..count {
            let range = self.row(place);
            self.neighbours[range].sort_unstable();
        }
        Some(total)
    }

    /// The indices of the blocks to the right of the diagonal in one row of the factor.
    #[inline]
    pub(super) fn row(&self, place: usize) -> Range<usize> {
        self.starts[place] as usize..self.starts[place + 1] as usize
    }

    /// The index of the block that couples `place` to the later place `other`.
    pub(super) fn block(&self, place: usize, other: usize) -> usize {
        let row = self.row(place);
        row.start + self.neighbours[row].partition_point(|&neighbour| (neighbour as usize) < other)
    }
}
