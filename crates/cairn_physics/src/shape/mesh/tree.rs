//! A fixed tree of boxes over a mesh's triangles, with four children to a node.
//!
//! parry's tree has two, and serves the broad phase because it can change. This one tests four
//! boxes at once, and so halves the depth of every search.

use glam::{Vec3A, Vec4};
use smallvec::SmallVec;

use crate::math::{Aabb, Aabb4, TreeQuery};
use crate::simd::prefetch;

/// The places along an axis at which a split is considered.
const BINS: usize = 12;

/// Below this depth lists are halved, so that no input can make the tree a chain.
const MAX_FREE_DEPTH: u32 = 24;

#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    /// The root comes first.
    nodes: Vec<Node>,
}

#[derive(Clone, Debug)]
#[repr(align(64))]
struct Node {
    boxes: Aabb4,
    children: [Child; 4],
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Child(u32);

impl Child {
    const NONE: Self = Self(u32::MAX);
    const LEAF: u32 = 1 << 31;

    fn leaf(self) -> Option<usize> {
        (self.0 & Self::LEAF != 0).then_some((self.0 & !Self::LEAF) as usize)
    }
}

type Item = (Aabb, u32);

impl Tree {
    pub fn new(count: usize, bounds: impl Fn(usize) -> Aabb) -> Self {
        let mut items: Vec<Item> = (0..count).map(|leaf| (bounds(leaf), leaf as u32)).collect();
        let mut tree = Self { nodes: Vec::with_capacity(count / 2) };
        tree.grow(&mut items, 0);
        tree
    }

    fn grow(&mut self, items: &mut [Item], depth: u32) -> Child {
        let index = self.nodes.len();
        self.nodes.push(Node { boxes: Aabb4::NOWHERE, children: [Child::NONE; 4] });
        let quarters = split(items, depth).map(|half| split(half, depth));
        for (place, quarter) in quarters.into_iter().flatten().enumerate() {
            let bounds = quarter.iter().map(|item| item.0).fold(Aabb::NOWHERE, Aabb::union);
            let child = match quarter {
                [] => Child::NONE,
                [(_, leaf)] => Child(*leaf | Child::LEAF),
                _ => self.grow(quarter, depth + 1),
            };
            let Node { boxes, children } = &mut self.nodes[index];
            children[place] = child;
            boxes.set(place, bounds);
        }
        Child(index as u32)
    }

    /// Visits the leaves whose boxes cost at most `limit`, cheaper branches first. Each visit may
    /// lower the limit.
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
                let place = within.trailing_zeros() as usize % 4;
                within &= within - 1;
                if node.children[place] != Child::NONE {
                    self.nodes.get(node.children[place].0 as usize).inspect(|&node| prefetch(node));
                    pending.push((costs[place], node.children[place]));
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

/// Cuts a list in two along its longest axis, where the halves' boxes have the least area by count.
fn split(items: &mut [Item], depth: u32) -> [&mut [Item]; 2] {
    let centers = Aabb::of(items.iter().map(|item| item.0.center()));
    let axis = centers.extents().max_position();
    let place = |item: &Item| item.0.center()[axis];
    let mut middle = items.len() / 2;
    if items.len() > 16 && depth < MAX_FREE_DEPTH && centers.extents()[axis] > 0.0 {
        let scale = BINS as f32 / centers.extents()[axis];
        let mut bins = [(Aabb::NOWHERE, 0); BINS];
        for item in &*items {
            let bin =
                &mut bins[(((place(item) - centers.min[axis]) * scale) as usize).min(BINS - 1)];
            *bin = (bin.0.union(item.0), bin.1 + 1);
        }
        let side = |bins: &[(Aabb, usize)]| {
            let extents = bins.iter().map(|bin| bin.0).fold(Aabb::NOWHERE, Aabb::union).extents();
            let count = bins.iter().map(|bin| bin.1).sum::<usize>();
            (extents.dot(Vec3A::new(extents.y, extents.z, extents.x)) * count as f32, count)
        };
        let cuts = (1..BINS).map(|cut| (side(&bins[..cut]), side(&bins[cut..])));
        let cuts = cuts.filter(|(low, high)| low.1 > 0 && high.1 > 0);
        let best = crate::math::best_by(cuts, |(low, high)| -(low.0 + high.0));
        middle = best.map_or(middle, |((low, _), _)| low.1);
    }
    if middle > 0 {
        items.select_nth_unstable_by(middle, |a, b| {
            place(a).total_cmp(&place(b)).then(a.1.cmp(&b.1))
        });
    }
    items.split_at_mut(middle).into()
}
