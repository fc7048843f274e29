//! Builds a tree, or a subtree of one, from the top down with the binned surface-area heuristic
//! (SAH).

use glam::Vec3A;

use super::{Bvh4, Child, Node};
use crate::math::Aabb;

/// How many bins the SAH sorts the leaves into along an axis.
const SAH_BINS: usize = 12;

/// The depth from which lists are split at the median, so that no input can make the tree a chain.
const MAX_SAH_DEPTH: u32 = 24;

/// A list of up to this many leaves is split at the median, without the SAH.
const MAX_MEDIAN_SPLIT_LEAVES: usize = 16;

/// A leaf's bounds and its index.
pub(super) type Leaf = (Aabb, u32);

impl Bvh4 {
    /// Builds a tree over `count` leaves. `bounds` gives the box of each.
    pub fn new(count: usize, bounds: impl Fn(usize) -> Aabb) -> Self {
        let mut items: Vec<Leaf> = (0..count).map(|leaf| (bounds(leaf), leaf as u32)).collect();
        let mut tree = Self::default();
        tree.nodes.reserve(count / 2);
        tree.build(0, &mut items, 0);
        tree
    }

    /// Makes the node at `index` the root of a new subtree over `items`, and returns their bounds.
    pub(super) fn build(&mut self, index: usize, items: &mut [Leaf], depth: u32) -> Aabb {
        let (mut node, mut total) = (Node::EMPTY, Aabb::EMPTY);
        let quarters = split(items, depth).map(|half| split(half, depth));
        for (lane, quarter) in quarters.into_iter().flatten().enumerate() {
            let (child, bounds) = match quarter {
                [] => continue,
                [(bounds, leaf)] => (Child(*leaf | Child::LEAF), *bounds),
                _ => {
                    let child = self.allocate();
                    (Child(child as u32), self.build(child, quarter, depth + 1))
                }
            };
            node.set(lane, child, bounds);
            total = total.union(bounds);
        }
        self.nodes[index] = node;
        total
    }
}

/// Splits a list along the axis on which its centres spread most. A long list is split where the
/// SAH cost, area times count, is least, and a short one at the median.
fn split(items: &mut [Leaf], depth: u32) -> [&mut [Leaf]; 2] {
    if items.len() < 2 {
        return items.split_at_mut(0).into();
    }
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
