//! A static bounding-volume hierarchy with four children to a node, built with the binned
//! surface-area heuristic (SAH). Its leaves are a mesh's triangles or a heightfield's tiles.
//!
//! The broad phase uses the tree of the `parry` crate, which can change but has two children to a
//! node. This one tests four boxes at once, and so halves the depth of every search.

use glam::{Vec3A, Vec4};
use smallvec::SmallVec;

use crate::math::{Aabb, Aabb4, TreeQuery};
use crate::simd::prefetch;

/// How many bins the SAH sorts the leaves into along an axis.
const SAH_BINS: usize = 12;

/// The depth from which lists are split at the median, so that no input can make the tree a chain.
const MAX_SAH_DEPTH: u32 = 24;

/// A list of up to this many leaves is split at the median, without the SAH.
const MAX_MEDIAN_SPLIT_LEAVES: usize = 16;

/// A four-way bounding-volume hierarchy that never changes once it is built.
#[derive(Clone, Debug, Default)]
pub(super) struct Bvh4 {
    /// The inner nodes, with the root first.
    nodes: Vec<Node>,
}

/// An inner node, with the bounds of each child.
#[derive(Clone, Debug)]
#[repr(align(64))]
struct Node {
    boxes: Aabb4,
    children: [Child; 4],
}

/// The index of a node or, with the [`LEAF`](Self::LEAF) bit set, of a leaf.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Child(u32);

impl Child {
    const NONE: Self = Self(u32::MAX);
    const LEAF: u32 = 1 << 31;

    /// The index of the leaf, if this child is one.
    fn leaf(self) -> Option<usize> {
        (self.0 & Self::LEAF != 0).then_some((self.0 & !Self::LEAF) as usize)
    }
}

/// A leaf's bounds and its index.
type Leaf = (Aabb, u32);

impl Bvh4 {
    /// Builds a tree over `count` leaves. `bounds` gives the box of each.
    pub fn new(count: usize, bounds: impl Fn(usize) -> Aabb) -> Self {
        let mut items: Vec<Leaf> = (0..count).map(|leaf| (bounds(leaf), leaf as u32)).collect();
        let mut tree = Self { nodes: Vec::with_capacity(count / 2) };
        tree.add_subtree(&mut items, 0);
        tree
    }

    /// Adds the subtree over `items`, and returns its root.
    fn add_subtree(&mut self, items: &mut [Leaf], depth: u32) -> Child {
        let index = self.nodes.len();
        self.nodes.push(Node { boxes: Aabb4::EMPTY, children: [Child::NONE; 4] });
        let quarters = split(items, depth).map(|half| split(half, depth));
        for (lane, quarter) in quarters.into_iter().flatten().enumerate() {
            let bounds = quarter.iter().map(|item| item.0).fold(Aabb::EMPTY, Aabb::union);
            let child = match quarter {
                [] => Child::NONE,
                [(_, leaf)] => Child(*leaf | Child::LEAF),
                _ => self.add_subtree(quarter, depth + 1),
            };
            let Node { boxes, children } = &mut self.nodes[index];
            children[lane] = child;
            boxes.set(lane, bounds);
        }
        Child(index as u32)
    }

    /// Calls `visit` with the index of each leaf whose box costs at most `limit`, cheaper branches
    /// first. `tree_query` gives a box its cost, such as a distance along a ray, or infinity to
    /// skip it. Each visit may lower the limit.
    #[inline]
    pub fn search(
        &self,
        tree_query: &impl TreeQuery,
        limit: &mut f32,
        mut visit: impl FnMut(usize, &mut f32),
    ) {
        *limit = limit.min(f32::MAX);
        let mut pending = SmallVec::<[(f32, Child); 64]>::new();
        pending.push((f32::NEG_INFINITY, Child(0)));
        while let Some((cost, child)) = pending.pop() {
            if cost > *limit {
                continue;
            }
            if let Some(leaf) = child.leaf() {
                visit(leaf, limit);
                continue;
            }
            let node = &self.nodes[child.0 as usize];
            let (costs, start) = (tree_query.costs(&node.boxes), pending.len());
            let (mut within, costs) =
                (costs.cmple(Vec4::splat(*limit)).bitmask(), costs.to_array());
            while within != 0 {
                let lane = within.trailing_zeros() as usize % 4;
                within &= within - 1;
                if node.children[lane] != Child::NONE {
                    self.nodes.get(node.children[lane].0 as usize).inspect(|&node| prefetch(node));
                    pending.push((costs[lane], node.children[lane]));
                    // An insertion sort keeps the cheapest child on top of the stack.
                    let mut at = pending.len() - 1;
                    while at > start && pending[at - 1].0 < pending[at].0 {
                        pending.swap(at - 1, at);
                        at -= 1;
                    }
                }
            }
        }
    }
}

/// Splits a list along the axis on which its centres spread most. A long list is split where the
/// SAH cost, area times count, is least, and a short one at the median.
fn split(items: &mut [Leaf], depth: u32) -> [&mut [Leaf]; 2] {
    let centers = Aabb::from_points(items.iter().map(|item| item.0.center()));
    let axis = centers.extents().max_position();
    let coordinate = |item: &Leaf| item.0.center()[axis];
    let mut middle = items.len() / 2;
    if items.len() > MAX_MEDIAN_SPLIT_LEAVES
        && depth < MAX_SAH_DEPTH
        && centers.extents()[axis] > 0.0
    {
        let scale = SAH_BINS as f32 / centers.extents()[axis];
        let mut bins = [(Aabb::EMPTY, 0); SAH_BINS];
        for item in &*items {
            let bin = &mut bins
                [(((coordinate(item) - centers.min[axis]) * scale) as usize).min(SAH_BINS - 1)];
            *bin = (bin.0.union(item.0), bin.1 + 1);
        }
        let cost_and_count = |bins: &[(Aabb, usize)]| {
            let extents = bins.iter().map(|bin| bin.0).fold(Aabb::EMPTY, Aabb::union).extents();
            let count = bins.iter().map(|bin| bin.1).sum::<usize>();
            (extents.dot(Vec3A::new(extents.y, extents.z, extents.x)) * count as f32, count)
        };
        let cuts =
            (1..SAH_BINS).map(|cut| (cost_and_count(&bins[..cut]), cost_and_count(&bins[cut..])));
        let cuts = cuts.filter(|(low, high)| low.1 > 0 && high.1 > 0);
        let best = crate::math::best_by(cuts, |(low, high)| -(low.0 + high.0));
        middle = best.map_or(middle, |((low, _), _)| low.1);
    }
    if middle > 0 {
        items.select_nth_unstable_by(middle, |a, b| {
            coordinate(a).total_cmp(&coordinate(b)).then(a.1.cmp(&b.1))
        });
    }
    items.split_at_mut(middle).into()
}
