//! The table of contact pairs and their manifolds, with the list of pairs of each proxy.
//!
//! The broad phase finds the pairs. The narrow phase *examines* a pair, which is to find its
//! contact points anew, once the pair has moved far enough. A *kernel* is the solver's routine for
//! one kind of manifold.

#[cfg(feature = "serialize")]
pub(super) mod stored;

use glam::{DVec3, Mat4, Quat, Vec3, Vec4};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Manifold, Proxy, TouchTracker};
use crate::MaterialIndices;
use crate::kernel::Kernel;
use crate::math::Norm;
use crate::pool::{Pool, Slot, SlotSet, grow_to};
use crate::simd::prefetch;

/// Two proxies whose fat bounds overlap, and what is cached between their examinations.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pair {
    pub proxies: [Slot<Proxy>; 2],
    /// How far the proxies may move from `offset` and `rotations` before they are examined again,
    /// in metres. [`Self::STALE`] forces an examination.
    pub slack: f32,
    /// The solver's routine for the manifold, if the manifold has points.
    pub kernel: Option<Kernel>,
    /// Whether a material has a surface velocity, which must be rotated into world axes whenever
    /// the manifold is filled.
    pub has_surface_velocity: bool,
    /// Whether the materials need [`Kernel::Extended`], for a surface velocity, resistance to
    /// rolling or spinning, or a soft contact.
    pub is_extended: bool,
    pub kind: PairKind,
    /// Whether a pre-solve hook decides the contact points. It is cleared for the rest of a step in
    /// which the hook accepts them.
    pub has_hook: bool,
    /// Whether the hook has changed or rejected the contact in this step, so that CCD leaves the
    /// pair alone.
    pub is_modified: bool,
    /// Whether the pair reports impacts, and so must keep its manifold's speeds current.
    pub reports_impacts: bool,
    /// The vector from the first centre of mass to the second, when the pair was last examined. It
    /// is in `f64`, since the centre of a floor may be far away.
    pub offset: DVec3,
    /// The proxies' rotations when the pair was last examined.
    pub rotations: [Quat; 2],
    /// The last separating direction, from the first proxy to the second and in the first's frame,
    /// or zero if there is none. With a mesh, its length is the depth of the overlap.
    pub hint: Vec3,
    /// For each proxy that has a material per triangle, the index of the one that the manifold lies
    /// on.
    pub materials: MaterialIndices,
}

/// What is known of a [`Pair`] before the narrow phase has seen it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NewPair {
    pub proxies: [Slot<Proxy>; 2],
    pub kind: PairKind,
    pub has_hook: bool,
    pub reports_impacts: bool,
    /// Whether the pair is among [`Pairs::reporting`].
    pub is_reporting: bool,
}

impl NewPair {
    pub fn pair(&self) -> Pair {
        let Self { proxies, kind, has_hook, reports_impacts, .. } = *self;
        Pair { proxies, kind, has_hook, reports_impacts, slack: Pair::STALE, ..Pair::default() }
    }
}

/// How a pair is examined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum PairKind {
    /// Both proxies are convex solids.
    #[default]
    Convex,
    /// One proxy or both are meshes, so the pair may have extra manifolds.
    Mesh,
    /// One proxy or both are sensors. The pair's manifold stays empty, and the pair is examined
    /// after the solve. `inside` tells whether they overlap, and `muted` that the pre-solve hook
    /// has rejected the pair, or has yet to see it, in this step.
    Sensor { inside: bool, muted: bool },
}

impl Pair {
    /// The slack of a pair that is new, or whose proxies were edited.
    pub const STALE: f32 = f32::NEG_INFINITY;

    /// Whether the last examination holds for `dt` more seconds. The solver keeps the gaps current
    /// meanwhile.
    #[inline]
    pub fn is_cache_valid(&self, [a, b]: [&Proxy; 2], dt: f32) -> bool {
        let offset = (b.center.0 - a.center.0 - self.offset).as_vec3a();
        let path = b.velocity.linear - a.velocity.linear;
        let changes = Mat4::from_cols(
            (a.rotation - self.rotations[0]).into(),
            (b.rotation - self.rotations[1]).into(),
            offset.extend(0.0),
            path.extend(0.0),
        );
        // The four lengths are found at once.
        let Mat4 { x_axis: x, y_axis: y, z_axis: z, w_axis: w } = changes.transpose();
        let lengths = (x * x + y * y + z * z + w * w).map(f32::sqrt);
        // Two unit quaternions that differ by a small angle θ are θ/2 apart.
        let moved = lengths.inner(Vec4::new(2.0 * a.max_extent, 2.0 * b.max_extent, 1.0, dt));
        moved + (a.spin_speed + b.spin_speed) * dt < self.slack
    }

    /// Records the poses at which the pair is being examined.
    #[inline]
    pub fn cache_poses(&mut self, [a, b]: [&Proxy; 2]) {
        self.offset = b.center.0 - a.center.0;
        self.rotations = [a.rotation, b.rotation];
    }

    /// Chooses the kernel for a manifold with this many points.
    #[inline]
    pub fn choose_kernel(&mut self, points: usize) {
        self.kernel = match points {
            0 => None,
            _ if self.is_extended => Some(Kernel::Extended),
            1 => Some(Kernel::Point),
            _ => Some(Kernel::Face),
        };
    }
}

/// All pairs. Their manifolds are in a table of their own, so that a pair which needs no
/// examination does not bring its manifold into the cache.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pairs {
    pub pool: Pool<Pair>,
    /// The manifold of each slot of `pool`.
    pub manifolds: Vec<Manifold>,
    /// Every pair with an awake proxy. A pair that has fallen asleep stays here until the narrow
    /// phase next runs.
    pub awake: SlotSet<Pair>,
    /// The pairs that are looked at after each solve: those with a sensor, or a collider with
    /// events or impacts.
    pub reporting: SlotSet<Pair>,
    /// Which of the reporting pairs touch, and their events.
    pub touches: TouchTracker,
    /// For each mesh pair, the slots that only hold its further manifolds. They are in no list or
    /// set.
    extra_slots: FxHashMap<Slot<Pair>, SmallVec<[Slot<Pair>; 3]>>,
    /// The number of pairs, without extra slots.
    len: usize,
    /// The pairs of each proxy.
    lists: Vec<SmallVec<[Neighbour; 3]>>,
    /// Each pair's index in the lists of its two proxies, with the proxy in the lower slot first.
    list_indices: Vec<[u32; 2]>,
}

/// A pair as one of its proxies sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Neighbour {
    pub pair: Slot<Pair>,
    /// The other proxy.
    pub proxy: Slot<Proxy>,
}

impl Pairs {
    /// The pairs that a proxy is in.
    #[inline]
    pub fn of(&self, proxy: Slot<Proxy>) -> &[Neighbour] {
        self.lists.get(proxy.index()).map_or(&[], SmallVec::as_slice)
    }

    /// Gives a new proxy its empty list. Otherwise the step that first pairs one of a million
    /// proxies would make the lists of them all.
    pub fn add_proxy(&mut self, proxy: Slot<Proxy>) {
        grow_to(&mut self.lists, proxy.index());
    }

    /// Marks every pair of a proxy as awake.
    pub fn wake_all_of(&mut self, proxy: Slot<Proxy>) {
        self.lists
            .get(proxy.index())
            .into_iter()
            .flatten()
            .for_each(|neighbour| self.awake.insert(neighbour.pair));
    }

    /// Marks every pair of a proxy to be examined anew, materials included.
    pub fn invalidate_all_of(&mut self, proxy: Slot<Proxy>) {
        for &Neighbour { pair, .. } in self.lists.get(proxy.index()).into_iter().flatten() {
            self.pool[pair].slack = Pair::STALE;
            self.awake.insert(pair);
        }
    }

    /// A pair's own slot, followed by its extra slots.
    #[inline]
    pub fn manifold_slots(&self, pair: Slot<Pair>) -> impl Iterator<Item = Slot<Pair>> + Clone {
        let extra_slots =
            (self.pool[pair].kind == PairKind::Mesh).then(|| self.extra_slots.get(&pair));
        std::iter::once(pair).chain(extra_slots.flatten().into_iter().flatten().copied())
    }

    /// The manifolds of a pair that have contact points, each with its slot.
    #[inline]
    pub fn active_manifolds(
        &self,
        pair: Slot<Pair>,
    ) -> impl Iterator<Item = (Slot<Pair>, &Manifold)> {
        let slots = self.manifold_slots(pair).filter(|&slot| self.pool[slot].kernel.is_some());
        slots.map(|slot| (slot, &self.manifolds[slot.index()]))
    }

    /// Whether any manifold of the pair has a contact point.
    pub fn has_points(&self, pair: Slot<Pair>) -> bool {
        self.manifold_slots(pair).any(|slot| self.pool[slot].kernel.is_some())
    }

    /// Whether a pair touches. As in its events, a pair that is tracked as touching stops only at a
    /// wider gap.
    pub fn is_touching(&self, pair: Slot<Pair>) -> bool {
        self.touches_after(pair, self.touches.is_touching(pair))
    }

    /// Whether a pair touches, given whether it did before the last solve.
    pub fn touches_after(&self, pair: Slot<Pair>, before: bool) -> bool {
        match self.pool[pair].kind {
            PairKind::Sensor { inside, .. } => inside,
            _ => self.manifold_slots(pair).any(|slot| self.manifolds[slot.index()].touches(before)),
        }
    }

    /// Gives a pair at least `count` slots for manifolds.
    pub fn reserve_manifolds(&mut self, pair: Slot<Pair>, count: usize) {
        for _ in self.manifold_slots(pair).count()..count {
            let extra =
                self.take_slot(Pair { proxies: self.pool[pair].proxies, ..Pair::default() });
            self.extra_slots.entry(pair).or_default().push(extra);
        }
    }

    /// Enters a pair at the end of its proxies' lists.
    fn add_to_lists(&mut self, pair: Slot<Pair>) {
        let ([a, b], indices) =
            (self.pool[pair].proxies, grow_to(&mut self.list_indices, pair.index()));
        for (owner, proxy) in [(a, b), (b, a)] {
            let list = grow_to(&mut self.lists, owner.index());
            indices[side_of(owner, proxy)] = list.len() as u32;
            list.push(Neighbour { pair, proxy });
        }
        self.len += 1;
    }

    /// Puts a pair in a free slot, with an empty manifold.
    fn take_slot(&mut self, pair: Pair) -> Slot<Pair> {
        let slot = self.pool.insert(pair);
        grow_to(&mut self.manifolds, slot.index());
        slot
    }

    /// Frees a slot, and leaves its manifold empty. Most have no points, and are not even read.
    fn free_slot(&mut self, slot: Slot<Pair>) -> Pair {
        let pair = self.pool.remove(slot);
        if pair.kernel.is_some() {
            self.manifolds[slot.index()].clear();
        }
        pair
    }

    /// The number of pairs, without extra slots.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Adds a pair, which is awake and due to be examined.
    pub fn insert(&mut self, new: &NewPair) {
        let slot = self.take_slot(new.pair());
        self.add_to_lists(slot);
        self.awake.insert(slot);
        if new.is_reporting {
            self.reporting.insert(slot);
        }
    }

    /// Starts to bring a pair, and its place in the lists, into the cache.
    #[inline]
    pub fn prefetch(&self, slot: Slot<Pair>) {
        prefetch(&self.pool[slot]);
        self.list_indices.get(slot.index()).inspect(|&indices| prefetch(indices));
    }

    /// Starts to bring the end of each proxy's list into the cache, where pairs come and go.
    #[inline]
    pub fn prefetch_lists(&self, proxies: [Slot<Proxy>; 2]) {
        proxies
            .into_iter()
            .filter_map(|proxy| self.of(proxy).last())
            .for_each(|last| prefetch(last));
    }

    /// Removes a pair and its extra slots.
    pub fn remove(&mut self, slot: Slot<Pair>) {
        let Pair { proxies: [a, b], kind, .. } = self.free_slot(slot);
        if kind == PairKind::Mesh {
            self.extra_slots
                .remove(&slot)
                .into_iter()
                .flatten()
                .for_each(|extra| _ = self.free_slot(extra));
        }
        for (owner, other) in [(a, b), (b, a)] {
            let list_index = self.list_indices[slot.index()][side_of(owner, other)];
            let list = &mut self.lists[owner.index()];
            list.swap_remove(list_index as usize);
            if let Some(moved) = list.get(list_index as usize) {
                self.list_indices[moved.pair.index()][side_of(owner, moved.proxy)] = list_index;
            }
        }
        self.len -= 1;
        self.awake.remove(slot);
        if self.reporting.contains(slot) {
            self.reporting.remove(slot);
            self.touches.release(slot);
        }
    }
}

/// Which of a pair's `list_indices` belongs to the list of `owner`. It follows from a [`Neighbour`]
/// alone, so that moving one does not bring its pair into the cache.
fn side_of(owner: Slot<Proxy>, other: Slot<Proxy>) -> usize {
    usize::from(owner.index() > other.index())
}
