//! Builds a tree, or a subtree of one, from the top down with the binned surface-area heuristic
//! (SAH).

use arrayvec::ArrayVec;
use glam::Vec3Swizzles;

use super::{Bvh4, Child, Node};
use crate::math::{Aabb, best_by};

/// How many bins the SAH sorts the leaves into along an axis.
const SAH_BINS: usize = 12;

/// The depth from which lists are split at the median, so that no input can make the tree a chain.
const MAX_SAH_DEPTH: u32 = 24;

/// A list of up to this many leaves is split at the median, without the SAH.
const MAX_MEDIAN_SPLIT_LEAVES: usize = 16;

/// A leaf's bounds and its index.
pub(super) type Leaf = (Aabb, u32);

/// The indices of up to four items that share a leaf. It is padded with copies of the first.
pub(crate) type Pack = [u32; 4];

impl Bvh4 {
    /// Builds a tree over `count` leaves. `bounds` gives the box of each.
    pub fn new(count: usize, bounds: impl Fn(usize) -> Aabb) -> Self {
        let mut tree = Self::default();
        tree.build(0, &mut leaves(count, bounds));
        tree
    }

    /// Builds a tree whose leaves are packs of the `count` items, and returns it with the packs. It
    /// has a third of the nodes of a tree with a leaf for each item.
    pub fn of_packs(count: usize, bounds: impl Fn(usize) -> Aabb) -> (Self, Vec<Pack>) {
        let (mut tree, mut packs) = (Self::default(), Vec::new());
        tree.build_down(0, &mut leaves(count, bounds), 0, &mut |_, few| {
            packs.push(std::array::from_fn(|lane| few.get(lane).unwrap_or(&few[0]).1));
            Child((packs.len() - 1) as u32 | Child::LEAF)
        });
        tree.nodes.shrink_to_fit();
        packs.shrink_to_fit();
        (tree, packs)
    }

    /// Makes the node at `index` the root of a new subtree over `items`.
    pub(super) fn build(&mut self, index: usize, items: &mut [Leaf]) {
        if items.len() <= 4 {
            return self.nodes[index] = Node::of_leaves(items);
        }
        self.build_down(index, items, 0, &mut |tree, few| match few {
            [(_, leaf)] => Child(leaf | Child::LEAF),
            _ => {
                let index = tree.allocate();
                tree.nodes[index] = Node::of_leaves(few);
                Child(index as u32)
            }
        });
    }

    /// Divides `items` among the lanes of the node at `index`, and returns their bounds. `bottom`
    /// makes the child for a list of one to four.
    fn build_down(
        &mut self,
        index: usize,
        items: &mut [Leaf],
        depth: u32,
        bottom: &mut impl FnMut(&mut Self, &[Leaf]) -> Child,
    ) -> Aabb {
        let mut parts = ArrayVec::<_, 4>::from_iter((!items.is_empty()).then_some(items));
        while !parts.is_full()
            && let Some(longest) = (0..parts.len()).max_by_key(|&part| parts[part].len())
            && parts[longest].len() > 4
        {
            let (low, high) = split(std::mem::take(&mut parts[longest]), depth);
            parts[longest] = low;
            parts.insert(longest + 1, high);
        }
        let mut node = Node::EMPTY;
        for (lane, part) in parts.into_iter().enumerate() {
            if part.len() <= 4 {
                let bounds = part.iter().map(|item| item.0).fold(Aabb::EMPTY, Aabb::union);
                node.set(lane, bottom(self, part), bounds);
            } else {
                let below = self.allocate();
                node.set(
                    lane,
                    Child(below as u32),
                    self.build_down(below, part, depth + 1, bottom),
                );
            }
        }
        self.nodes[index] = node;
        self.nodes[index].boxes.total()
    }
}

impl Node {
    /// The node whose children are these leaves, of which there are at most four.
    fn of_leaves(leaves: &[Leaf]) -> Self {
        let mut node = Self::EMPTY;
        for (lane, &(bounds, leaf)) in leaves.iter().enumerate() {
            node.set(lane, Child(leaf | Child::LEAF), bounds);
        }
        node
    }
}

fn leaves(count: usize, bounds: impl Fn(usize) -> Aabb) -> Vec<Leaf> {
    (0..count).map(|leaf| (bounds(leaf), leaf as u32)).collect()
}

/// Splits a list of more than four along the axis on which its centres spread most. A long list is
/// split by the SAH. A short one is split near the median at a multiple of four, which fills the
/// lowest nodes.
fn split(items: &mut [Leaf], depth: u32) -> (&mut [Leaf], &mut [Leaf]) {
    let centers = Aabb::from_points(items.iter().map(|item| item.0.center()));
    let axis = centers.extents().max_position();
    let coordinate = |item: &Leaf| item.0.min[axis] * 0.5 + item.0.max[axis] * 0.5;
    let (start, scale) = (centers.min[axis], SAH_BINS as f32 / centers.extents()[axis]);
    let bin_of = |item: &Leaf| usize::from(((coordinate(item) - start) * scale) as u8);
    if items.len() > MAX_MEDIAN_SPLIT_LEAVES
        && depth < MAX_SAH_DEPTH
        && let Some(cut) = cheapest_cut(items, bin_of)
    {
        // Lomuto's partition, with no branch on the side of an item.
        let mut middle = 0;
        for next in 0..items.len() {
            let is_low = bin_of(&items[next]) < cut;
            items.swap(middle, next);
            middle += usize::from(is_low);
        }
        return items.split_at_mut(middle);
    }
    let middle = 4 * items.len().div_ceil(8);
    items.select_nth_unstable_by(middle, |a, b| {
        coordinate(a).total_cmp(&coordinate(b)).then(a.1.cmp(&b.1))
    });
    items.split_at_mut(middle)
}

/// The first bin of the upper side of the cut whose SAH cost, area times count, is least. `None` if
/// all items fall into one bin.
fn cheapest_cut(items: &[Leaf], bin_of: impl Fn(&Leaf) -> usize) -> Option<usize> {
    type Bin = (Aabb, u32);
    let join = |a: Bin, b: Bin| (a.0.union(b.0), a.1 + b.1);
    let cost = |(bounds, count): Bin| bounds.extents().dot(bounds.extents().yzx()) * count as f32;
    let mut bins = [(Aabb::EMPTY, 0); SAH_BINS];
    for item in items {
        let bin = &mut bins[bin_of(item).min(SAH_BINS - 1)];
        *bin = join(*bin, (item.0, 1));
    }
    let mut above = bins;
    (1..SAH_BINS).rev().for_each(|bin| above[bin - 1] = join(above[bin - 1], above[bin]));
    (1..SAH_BINS).for_each(|bin| bins[bin] = join(bins[bin - 1], bins[bin]));
    let cuts = (1..SAH_BINS).filter(|&cut| bins[cut - 1].1 > 0 && above[cut].1 > 0);
    best_by(cuts, |&cut| -(cost(bins[cut - 1]) + cost(above[cut]))).map(|(cut, _)| cut)
}
