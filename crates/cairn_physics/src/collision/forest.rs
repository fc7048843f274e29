//! A two-level tree of proxies: one tree for each occupied [`Sector`], and a top tree of those.
//!
//! One `f32` tree would round its boxes to a metre at 10,000 km from the origin, where all the
//! bodies of a pile would then overlap. A sector's tree is relative to the sector's centre.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use super::Proxy;
use super::tree::DynamicTree;
use crate::math::{Aabb, MovableQuery, Sector, WorldAabb, WorldPoint};
use crate::pool::{Pool, Slot, grow_to};

/// How far a sector's box in the top tree reaches beyond its proxies, in metres, so that the box
/// seldom changes.
const TOP_MARGIN: f32 = 256.0;

/// The trees of a set of proxies.
#[derive(Clone, Default)]
pub(super) struct Forest {
    trees: Pool<SectorTree>,
    by_sector: FxHashMap<[i32; 3], Slot<SectorTree>>,
    /// The tree of `trees`, relative to [`WorldPoint::ZERO`].
    top: DynamicTree,
    /// The only one of `trees`, which is usual. A search then skips the top tree.
    only: Option<Slot<SectorTree>>,
    /// The tree and the leaf of each proxy.
    places: Vec<Option<(Slot<SectorTree>, Leaf)>>,
    /// Scratch space for the trees that have `changes`.
    changed: Vec<Slot<SectorTree>>,
}

/// A proxy's number in the tree of its sector.
type Leaf = Slot<Slot<Proxy>>;

/// The proxies whose bounds are relative to one sector.
#[derive(Clone, Default)]
struct SectorTree {
    sector: Sector,
    tree: DynamicTree,
    /// The proxy of each leaf.
    proxies: Pool<Slot<Proxy>>,
    /// The sector's box in the top tree, relative to the sector. It only grows.
    reach: Option<Aabb>,
    /// Scratch space for the leaves that are being updated.
    changes: Vec<(usize, Aabb)>,
}

impl Forest {
    /// Inserts these proxies, or moves them to their bounds.
    pub fn update<'a>(&mut self, proxies: impl Iterator<Item = (Slot<Proxy>, &'a WorldAabb)>) {
        for (proxy, bounds) in proxies {
            let (slot, leaf) = match *grow_to(&mut self.places, proxy.index()) {
                Some(place) if self.trees[place.0].sector == bounds.sector => place,
                _ => self.place(proxy, bounds.sector),
            };
            let changes = &mut self.trees[slot].changes;
            self.changed.extend(changes.is_empty().then_some(slot));
            changes.push((leaf.index(), bounds.local));
        }
        for slot in self.changed.drain(..) {
            let SectorTree { sector, tree, reach, changes, .. } = &mut self.trees[slot];
            tree.update(changes);
            let needed = changes.drain(..).map(|(_, it)| it).fold(Aabb::EMPTY, Aabb::union);
            if !reach.is_some_and(|reach| reach.contains(&needed)) {
                let local = *reach.insert(reach.unwrap_or(needed).union(needed.grown(TOP_MARGIN)));
                let bounds = WorldAabb { local, sector: *sector }.seen_from(Sector::default());
                self.top.update(&[(slot.index(), bounds)]);
            }
        }
    }

    /// Gives a proxy a leaf in the tree of `sector`, in place of any that it had.
    fn place(&mut self, proxy: Slot<Proxy>, sector: Sector) -> (Slot<SectorTree>, Leaf) {
        self.remove(proxy);
        let new_tree = || self.trees.insert(SectorTree { sector, ..SectorTree::default() });
        let slot = *self.by_sector.entry(sector.key()).or_insert_with(new_tree);
        self.only = (self.trees.len() == 1).then_some(slot);
        *self.places[proxy.index()].insert((slot, self.trees[slot].proxies.insert(proxy)))
    }

    /// Removes a proxy, if it is there.
    pub fn remove(&mut self, proxy: Slot<Proxy>) {
        let Some((slot, leaf)) = self.places.get_mut(proxy.index()).and_then(Option::take) else {
            return;
        };
        let SectorTree { tree, proxies, .. } = &mut self.trees[slot];
        tree.remove(leaf.index());
        proxies.remove(leaf);
        if proxies.len() == 0 {
            self.by_sector.remove(&self.trees.remove(slot).sector.key());
            self.top.remove(slot.index());
            let is_alone = self.trees.len() == 1;
            self.only = is_alone.then(|| self.by_sector.values().copied().next()).flatten();
        }
    }

    /// Visits the proxies whose bounds overlap `bounds`, until a visit breaks off.
    #[inline]
    pub fn visit_overlapping(
        &self,
        bounds: &WorldAabb,
        mut visit: impl FnMut(Slot<Proxy>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut search = |slot| {
            let SectorTree { sector, tree, proxies, .. } = &self.trees[slot];
            let mut leaves = tree.overlapping(&bounds.seen_from(*sector));
            leaves.try_for_each(|leaf| visit(proxies[Slot::new(leaf)]))
        };
        match self.only {
            Some(only) => search(only),
            None => {
                let near = self.top.overlapping(&bounds.seen_from(Sector::default()));
                near.map(Slot::new).try_for_each(search)
            }
        }
    }

    /// Visits the proxies whose boxes cost at most `limit`, which each visit may lower. The tree
    /// query gives the cost, and is relative to `origin`.
    #[inline]
    pub fn search(
        &self,
        origin: WorldPoint,
        tree_query: &impl MovableQuery,
        limit: &mut f32,
        mut visit: impl FnMut(Slot<Proxy>, &mut f32),
    ) {
        let mut search = |index, limit: &mut f32| {
            let SectorTree { sector, tree, proxies, .. } = &self.trees[Slot::new(index)];
            tree.search(&tree_query.shifted(origin - sector.center()), limit, |leaf, limit| {
                visit(proxies[Slot::new(leaf)], limit)
            });
        };
        match self.only {
            Some(only) => search(only.index(), limit),
            None => self.top.search(&tree_query.shifted(origin - WorldPoint::ZERO), limit, search),
        }
    }
}
