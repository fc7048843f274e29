//! The order in which an island's bodies are eliminated, and the blocks that this fills in.
//!
//! The order is by minimum degree. It is written here because it must price the factor as it goes,
//! and give up on a pile long before it has ordered it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::BodyKind;
use crate::graph::{Graph, Island};
use crate::pool::Slot;
use crate::solver::work;

/// The pattern of each island that is a candidate for Newton's method.
#[derive(Default)]
pub(crate) struct Patterns {
    /// Each is checked against its island before use.
    known: FxHashMap<Slot<Island>, Pattern>,
    spare: Vec<Pattern>,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    /// The neighbours that each body has left, ascending.
    adjacent: Vec<Vec<u32>>,
    merged: Vec<u32>,
    queue: BinaryHeap<Reverse<(usize, usize)>>,
}

impl Patterns {
    /// Makes the pattern of an island, unless that is known. Returns the work of one factorisation, if
    /// that is within `limit`.
    pub fn fit(&mut self, graph: &Graph, island: Slot<Island>, limit: u32) -> Option<u32> {
        let pattern =
            self.known.entry(island).or_insert_with(|| self.spare.pop().unwrap_or_default());
        pattern.fit(graph, &graph.islands[island], limit, &mut self.scratch)
    }

    pub fn get(&self, island: Slot<Island>) -> Option<&Pattern> {
        self.known.get(&island)
    }

    /// Forgets those that were not fitted since the last call.
    pub fn forget_unwanted(&mut self) {
        let unwanted = self.known.extract_if(|_, pattern| !std::mem::take(&mut pattern.wanted));
        self.spare.extend(unwanted.map(|(_, pattern)| pattern));
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Pattern {
    /// Whether the planner asked for this pattern in the present step.
    wanted: bool,
    /// The links between bodies for which the pattern was made.
    edges: Vec<[u32; 2]>,
    /// The work of a factorisation, once the pattern is complete.
    work: Option<u32>,
    /// The limit on that work for which the pattern was last made.
    limit: u32,
    /// Each body's place in the order.
    pub places: Vec<u32>,
    /// The body at each place.
    pub order: Vec<u32>,
    /// Where each place's neighbours start in `neighbours`, and one more entry for the end.
    starts: Vec<u32>,
    /// For each place, the later places that it is coupled to when it is eliminated, ascending.
    pub neighbours: Vec<u32>,
    /// For each column in turn, the rows that have a block in it, each from that block to its end.
    tails: Vec<Range<u32>>,
    /// Where each column starts in `tails`, and one more entry for the end.
    column_starts: Vec<u32>,
}

impl Pattern {
    fn fit(
        &mut self,
        graph: &Graph,
        island: &Island,
        limit: u32,
        scratch: &mut Scratch,
    ) -> Option<u32> {
        self.wanted = true;
        let couplings = island.links.iter().flat_map(|link| graph.couplings(link));
        let nodes = couplings.map(|bodies| bodies.map(|body| graph.node(body)));
        let inner = nodes.filter(|nodes| nodes.iter().all(|node| node.kind == BodyKind::Dynamic));
        let edges = inner.map(|nodes| nodes.map(|node| node.local_index));
        let holds = self.places.len() == island.bodies.len()
            && edges.clone().eq(self.edges.iter().copied());
        if !holds || (self.work.is_none() && limit > self.limit) {
            self.limit = limit;
            self.edges.clear();
            self.edges.extend(edges);
            self.work = self.eliminate(island.bodies.len(), limit, scratch);
        }
        self.work.filter(|&work| work <= limit)
    }

    #[cfg(test)]
    pub fn of_edges(count: usize, edges: Vec<[u32; 2]>) -> Self {
        let mut pattern = Self { edges, ..Self::default() };
        pattern.work = pattern.eliminate(count, u32::MAX, &mut Scratch::default());
        pattern
    }

    fn eliminate(
        &mut self,
        count: usize,
        limit: u32,
        Scratch { adjacent, merged, queue }: &mut Scratch,
    ) -> Option<u32> {
        adjacent.resize_with(adjacent.len().max(count), Vec::new);
        let adjacent = &mut adjacent[..count];
        adjacent.iter_mut().for_each(Vec::clear);
        for &[a, b] in &self.edges {
            adjacent[a as usize].push(b);
            adjacent[b as usize].push(a);
        }
        for list in &mut *adjacent {
            list.sort_unstable();
            list.dedup();
        }
        queue.clear();
        queue.extend((0..count).map(|body| Reverse((adjacent[body].len(), body))));
        self.places.clear();
        self.places.resize(count, u32::MAX);
        self.order.clear();
        self.neighbours.clear();
        self.starts.clear();
        self.starts.push(0);

        let mut total = 0u32;
        while let Some(Reverse((degree, body))) = queue.pop() {
            if self.places[body] != u32::MAX || degree != adjacent[body].len() {
                continue;
            }
            total =
                total.checked_add(work::of_elimination(degree)).filter(|&total| total <= limit)?;
            self.places[body] = self.order.len() as u32;
            self.order.push(body as u32);
            let start = self.neighbours.len();
            self.neighbours.append(&mut adjacent[body]);
            let clique = &self.neighbours[start..];
            for &member in clique {
                let list = &mut adjacent[member as usize];
                union(list, clique, merged);
                list.clear();
                list.extend(
                    merged.iter().filter(|&&other| other != member && other != body as u32),
                );
                queue.push(Reverse((list.len(), member as usize)));
            }
            self.starts.push(self.neighbours.len() as u32);
        }

        self.neighbours.iter_mut().for_each(|body| *body = self.places[*body as usize]);
        for place in 0..count {
            let range = self.row(place);
            self.neighbours[range].sort_unstable();
        }
        self.index_columns();
        Some(total)
    }

    /// Sorts the blocks by column, by counting.
    fn index_columns(&mut self) {
        self.column_starts.clear();
        self.column_starts.resize(self.order.len() + 1, 0);
        self.neighbours.iter().for_each(|&column| self.column_starts[column as usize] += 1);
        for column in 1..self.column_starts.len() {
            self.column_starts[column] += self.column_starts[column - 1];
        }
        self.tails.resize(self.neighbours.len(), 0..0);
        for place in (0..self.order.len()).rev() {
            for block in self.row(place) {
                let start = &mut self.column_starts[self.neighbours[block] as usize];
                *start -= 1;
                self.tails[*start as usize] = block as u32..self.starts[place + 1];
            }
        }
    }

    /// For each earlier row with a block in this column, the indices from that block to the row's end.
    #[inline]
    pub fn column(&self, place: usize) -> &[Range<u32>] {
        &self.tails[self.column_starts[place] as usize..self.column_starts[place + 1] as usize]
    }

    /// The indices of the blocks to the right of the diagonal in one row of the factor.
    #[inline]
    pub fn row(&self, place: usize) -> Range<usize> {
        self.starts[place] as usize..self.starts[place + 1] as usize
    }

    /// The index of the block that couples `place` to the later place `other`.
    pub fn block(&self, place: usize, other: usize) -> usize {
        let row = self.row(place);
        row.start + self.neighbours[row].partition_point(|&neighbour| (neighbour as usize) < other)
    }
}

/// Merges two ascending lists into `merged`, with no repeats.
fn union(a: &[u32], b: &[u32], merged: &mut Vec<u32>) {
    merged.clear();
    let (mut i, mut j) = (0, 0);
    while i < a.len() && j < b.len() {
        let least = a[i].min(b[j]);
        merged.push(least);
        i += usize::from(a[i] == least);
        j += usize::from(b[j] == least);
    }
    merged.extend_from_slice(&a[i..]);
    merged.extend_from_slice(&b[j..]);
}
