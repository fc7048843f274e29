//! A two-level tree of the boxes of items, such as proxies: one tree for each occupied [`Sector`],
//! which is a cube of 8 km, and a top tree of those.
//!
//! One `f32` tree would round its boxes to a metre at 10,000 km from the origin, where all the
//! bodies of a pile would then overlap. A sector's tree is relative to the sector's centre.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;

use crate::bvh::DynamicTree;
use crate::math::{Aabb, MovableQuery, Sector, WorldAabb, WorldPoint};
use crate::pool::{Pool, Slot, grow_to};

/// How far a sector's box in the top tree reaches beyond its items, in metres, so that the box
/// seldom changes.
const TOP_MARGIN: f32 = 256.0;

/// The trees of a set of items.
#[derive(Clone, Default)]
pub(crate) struct Forest<T> {
    trees: Pool<SectorTree<T>>,
    by_sector: FxHashMap<[i32; 3], Slot<SectorTree<T>>>,
    /// The tree of `trees`, relative to [`WorldPoint::ZERO`].
    top: DynamicTree,
    /// The slot of the one tree, if `trees` has exactly one, as is usual. A search then skips the
    /// top tree.
    only: Option<Slot<SectorTree<T>>>,
    /// The place of each item, by its slot.
    places: Vec<Option<Place<T>>>,
    /// Scratch space for the trees that have `changes`.
    changed: Vec<Slot<SectorTree<T>>>,
}

/// The tree of an item's sector, and the item's leaf in it.
type Place<T> = (Slot<SectorTree<T>>, Slot<Slot<T>>);

/// The items whose bounds are relative to one sector.
#[derive(Clone, Default)]
struct SectorTree<T> {
    sector: Sector,
    tree: DynamicTree,
    /// The item of each leaf.
    items: Pool<Slot<T>>,
    /// The sector's box in the top tree, relative to the sector. It only grows.
    reach: Option<Aabb>,
    /// Scratch space for the leaves that are being updated.
    changes: Vec<(usize, Aabb)>,
}

impl<T: Default> Forest<T> {
    /// Makes room for an item, whether or not it will be inserted.
    pub fn reserve(&mut self, item: Slot<T>) {
        grow_to(&mut self.places, item.index());
    }

    /// Inserts these items, or moves them to their bounds.
    pub fn update<'a>(&mut self, items: impl Iterator<Item = (Slot<T>, &'a WorldAabb)>) {
        for (item, bounds) in items {
            let (slot, leaf) = match *grow_to(&mut self.places, item.index()) {
                Some(place) if self.trees[place.0].sector == bounds.sector => place,
                _ => self.place(item, bounds.sector),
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

    /// Gives an item a leaf in the tree of `sector`, in place of any that it had.
    fn place(&mut self, item: Slot<T>, sector: Sector) -> Place<T> {
        self.remove(item);
        let new_tree = || self.trees.insert(SectorTree { sector, ..SectorTree::default() });
        let slot = *self.by_sector.entry(sector.key()).or_insert_with(new_tree);
        self.only = (self.trees.len() == 1).then_some(slot);
        *self.places[item.index()].insert((slot, self.trees[slot].items.insert(item)))
    }

    /// Removes an item, if it is there.
    pub fn remove(&mut self, item: Slot<T>) {
        let Some((slot, leaf)) = self.places.get_mut(item.index()).and_then(Option::take) else {
            return;
        };
        let SectorTree { tree, items, .. } = &mut self.trees[slot];
        tree.remove(leaf.index());
        items.remove(leaf);
        if items.len() == 0 {
            self.by_sector.remove(&self.trees.remove(slot).sector.key());
            self.top.remove(slot.index());
            let is_alone = self.trees.len() == 1;
            self.only = is_alone.then(|| self.by_sector.values().copied().next()).flatten();
        }
    }

    /// Visits the items whose bounds overlap `bounds`, until a visit breaks off.
    #[inline]
    pub fn visit_overlapping(
        &self,
        bounds: &WorldAabb,
        mut visit: impl FnMut(Slot<T>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut search = |slot| {
            let SectorTree { sector, tree, items, .. } = &self.trees[slot];
            tree.visit_overlapping(&bounds.seen_from(*sector), |leaf| visit(items[Slot::new(leaf)]))
        };
        match self.only {
            Some(only) => search(only),
            None => {
                let bounds = bounds.seen_from(Sector::default());
                self.top.visit_overlapping(&bounds, |index| search(Slot::new(index)))
            }
        }
    }

    /// Visits the items whose boxes cost at most `limit`, which each visit may lower. The tree
    /// query gives the cost, and is relative to `origin`.
    #[inline]
    pub fn search(
        &self,
        origin: WorldPoint,
        tree_query: &impl MovableQuery,
        limit: &mut f32,
        mut visit: impl FnMut(Slot<T>, &mut f32),
    ) {
        let mut search = |index, limit: &mut f32| {
            let SectorTree { sector, tree, items, .. } = &self.trees[Slot::new(index)];
            tree.search(&tree_query.shifted(origin - sector.center()), limit, |leaf, limit| {
                visit(items[Slot::new(leaf)], limit)
            });
        };
        match self.only {
            Some(only) => search(only.index(), limit),
            None => self.top.search(&tree_query.shifted(origin - WorldPoint::ZERO), limit, search),
        }
    }
}
