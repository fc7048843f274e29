//! The symbolic phase of sparse Cholesky factorisation: the order in which an island's bodies are
//! eliminated, and the blocks that this fills in. A *pivot* is an index into that order.
//!
//! The order is by minimum degree. The ordering is written here because it must count the *work*
//! (computation) of the factor as it goes, and give up early on a dense pile. A *row* here is a row
//! of 6 × 6 blocks of the factor.
//!
//! The schedule analyses an island to learn what Newton's method would cost, and that method then
//! uses the cached pattern. This code reads the constraint graph, and writes only the cache.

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
pub(crate) struct PatternCache {
    /// The pattern of each island. A pattern is checked against its island before use.
    by_island: FxHashMap<Slot<Island>, Pattern>,
    /// Evicted patterns, whose memory is reused.
    spare: Vec<Pattern>,
    scratch: Scratch,
}

/// Working memory of the ordering.
#[derive(Default)]
struct Scratch {
    /// The neighbours that each body has left, ascending.
    adjacent: Vec<Vec<u32>>,
    /// The union of two lists of neighbours.
    merged: Vec<u32>,
    /// (degree, body), least first. An entry whose degree is out of date is skipped.
    queue: BinaryHeap<Reverse<(usize, usize)>>,
}

impl PatternCache {
    /// Finds the pattern of an island, unless the pattern is cached. Returns the work of one
    /// factorisation, if the work is within `limit`.
    pub fn analyse(&mut self, graph: &Graph, island: Slot<Island>, limit: u32) -> Option<u32> {
        let pattern =
            self.by_island.entry(island).or_insert_with(|| self.spare.pop().unwrap_or_default());
        pattern.analyse(graph, &graph.islands[island], limit, &mut self.scratch)
    }

    /// The island's cached pattern, which is complete if [`analyse`](Self::analyse) returned its
    /// work.
    pub fn get(&self, island: Slot<Island>) -> Option<&Pattern> {
        self.by_island.get(&island)
    }

    /// Evicts the patterns that were not analysed since the last call.
    pub fn evict_unused(&mut self) {
        let unused = self.by_island.extract_if(|_, pattern| !std::mem::take(&mut pattern.is_used));
        self.spare.extend(unused.map(|(_, pattern)| pattern));
    }
}

/// An elimination order, and the sparsity pattern of the factor U in compressed rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pattern {
    /// Whether the schedule asked for this pattern in the current step.
    is_used: bool,
    /// The pairs of dynamic bodies that share a constraint, for which the pattern was made. Bodies
    /// are given by their index in the island.
    edges: Vec<[u32; 2]>,
    /// The work of a factorisation, or `None` if the ordering gave up and left the pattern
    /// incomplete.
    work: Option<u32>,
    /// The limit on `work` under which the pattern was last made.
    limit: u32,
    /// The pivot of each body: the inverse of `order`.
    pub inverse_order: Vec<u32>,
    /// The body at each pivot.
    pub order: Vec<u32>,
    /// Where each row starts in `columns`, and one more entry for the end.
    row_starts: Vec<u32>,
    /// For each row in turn, the columns of its blocks right of the diagonal, ascending.
    pub columns: Vec<u32>,
    /// For each column in turn, the *tail* of each row that has a block in it: the range of
    /// `columns` from that block to the row's end.
    tails: Vec<Range<u32>>,
    /// Where each column starts in `tails`, and one more entry for the end.
    column_starts: Vec<u32>,
}

impl Pattern {
    /// Orders the island again if its graph has changed, or if the last attempt gave up at a lower
    /// limit. Returns the work of one factorisation, if the work is within `limit`.
    fn analyse(
        &mut self,
        graph: &Graph,
        island: &Island,
        limit: u32,
        scratch: &mut Scratch,
    ) -> Option<u32> {
        self.is_used = true;
        let couplings = island.links.iter().flat_map(|link| graph.couplings(link));
        let nodes = couplings.map(|bodies| bodies.map(|body| graph.node(body)));
        let inner = nodes.filter(|nodes| nodes.iter().all(|node| node.kind == BodyKind::Dynamic));
        let edges = inner.map(|nodes| nodes.map(|node| node.local_index));
        let is_current = self.inverse_order.len() == island.bodies.len()
            && edges.clone().eq(self.edges.iter().copied());
        if !is_current || (self.work.is_none() && limit > self.limit) {
            self.limit = limit;
            self.edges.clear();
            self.edges.extend(edges);
            self.work = self.order_by_minimum_degree(island.bodies.len(), limit, scratch);
        }
        self.work.filter(|&work| work <= limit)
    }

    /// The pattern of `count` bodies that these edges couple.
    #[cfg(test)]
    pub fn of_edges(count: usize, edges: Vec<[u32; 2]>) -> Self {
        let mut pattern = Self { edges, ..Self::default() };
        pattern.work = pattern.order_by_minimum_degree(count, u32::MAX, &mut Scratch::default());
        pattern
    }

    /// Eliminates the body of least degree until none is left, and joins its neighbours into a
    /// clique each time. Returns the work of one factorisation, or gives up once the work is over
    /// `limit`.
    fn order_by_minimum_degree(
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
        self.inverse_order.clear();
        self.inverse_order.resize(count, u32::MAX);
        self.order.clear();
        self.columns.clear();
        self.row_starts.clear();
        self.row_starts.push(0);

        let mut total = 0u32;
        while let Some(Reverse((degree, body))) = queue.pop() {
            if self.inverse_order[body] != u32::MAX || degree != adjacent[body].len() {
                continue;
            }
            total =
                total.checked_add(work::of_elimination(degree)).filter(|&total| total <= limit)?;
            self.inverse_order[body] = self.order.len() as u32;
            self.order.push(body as u32);
            let start = self.columns.len();
            self.columns.append(&mut adjacent[body]);
            let clique = &self.columns[start..];
            for &member in clique {
                let list = &mut adjacent[member as usize];
                union(list, clique, merged);
                list.clear();
                list.extend(
                    merged.iter().filter(|&&other| other != member && other != body as u32),
                );
                queue.push(Reverse((list.len(), member as usize)));
            }
            self.row_starts.push(self.columns.len() as u32);
        }

        self.columns.iter_mut().for_each(|body| *body = self.inverse_order[*body as usize]);
        for pivot in 0..count {
            let range = self.row(pivot);
            self.columns[range].sort_unstable();
        }
        self.index_columns();
        Some(total)
    }

    /// Fills in `tails` and `column_starts`, by a counting sort of the blocks by column.
    fn index_columns(&mut self) {
        self.column_starts.clear();
        self.column_starts.resize(self.order.len() + 1, 0);
        self.columns.iter().for_each(|&column| self.column_starts[column as usize] += 1);
        for column in 1..self.column_starts.len() {
            self.column_starts[column] += self.column_starts[column - 1];
        }
        self.tails.resize(self.columns.len(), 0..0);
        for pivot in (0..self.order.len()).rev() {
            for block in self.row(pivot) {
                let start = &mut self.column_starts[self.columns[block] as usize];
                *start -= 1;
                self.tails[*start as usize] = block as u32..self.row_starts[pivot + 1];
            }
        }
    }

    /// For each earlier row with a block in this column, the indices from that block to the row's
    /// end.
    #[inline]
    pub fn column(&self, pivot: usize) -> &[Range<u32>] {
        &self.tails[self.column_starts[pivot] as usize..self.column_starts[pivot + 1] as usize]
    }

    /// The indices of the blocks to the right of the diagonal in one row of the factor.
    #[inline]
    pub fn row(&self, pivot: usize) -> Range<usize> {
        self.row_starts[pivot] as usize..self.row_starts[pivot + 1] as usize
    }

    /// The index in `columns` of the block in row `pivot` and the later column `other`, which must
    /// exist.
    pub fn block(&self, pivot: usize, other: usize) -> usize {
        let row = self.row(pivot);
        row.start + self.columns[row].partition_point(|&neighbour| (neighbour as usize) < other)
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
