#[cfg(feature = "serialize")]
pub(super) mod stored;

use glam::{Quat, Vec3, Vec3A, Vec4};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Manifold, Piece};
use crate::graph::Kernel;
use crate::math::Norm;
use crate::pool::{Pool, Slot, SlotSet, grow_to};

/// Two pieces that are near each other.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pair {
    pub pieces: [Slot<Piece>; 2],
    /// How far the pieces may move from `offset` and `rotations` before they are examined again.
    pub slack: f32,
    /// The kernel that solves the manifold, if it has points.
    pub kernel: Option<Kernel>,
    /// Whether a surface moves, so that the manifold must follow the poses.
    pub belted: bool,
    /// Whether the materials need [`Kernel::Extended`].
    pub finished: bool,
    pub nature: Nature,
    /// Whether the user has a say in it, in every step.
    pub reviewed: bool,
    /// Whether it reports impacts, and so must keep its speeds current.
    pub timed: bool,
    /// From the first centre of mass to the second, when last examined.
    pub offset: Vec3A,
    pub rotations: [Quat; 2],
    /// The last separating direction, in the first piece's frame. With a mesh, its length is the overlap.
    pub hint: Vec3,
}

/// How a pair is examined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Nature {
    #[default]
    Convex,
    /// It has a mesh in it, and may have followers.
    Mesh,
    /// It has no manifold, and is examined after the solve.
    Sensor { inside: bool, muted: bool },
}

impl Pair {
    /// The slack of a pair that is new, or whose pieces were edited.
    pub const STALE: f32 = f32::NEG_INFINITY;

    /// Whether the last examination holds for `dt` more. The solver keeps the gaps current.
    #[inline]
    pub fn is_fresh(&self, [a, b]: [&Piece; 2], dt: f32) -> bool {
        // Two unit quaternions that differ by a small angle θ are θ/2 apart.
        let turned =
            |piece: &Piece, then| Vec4::from(piece.pose.rotation - then).norm() * 2.0 * piece.reach;
        let moved = (b.center - a.center).distance(self.offset)
            + turned(a, self.rotations[0])
            + turned(b, self.rotations[1]);
        moved + b.velocity.linear.distance(a.velocity.linear) * dt + (a.spin + b.spin) * dt
            < self.slack
    }

    #[inline]
    pub fn note_examined(&mut self, [a, b]: [&Piece; 2]) {
        self.offset = b.center - a.center;
        self.rotations = [a.pose.rotation, b.pose.rotation];
    }

    /// Chooses the kernel for a manifold with this many points.
    #[inline]
    pub fn choose_kernel(&mut self, points: usize) {
        self.kernel = match points {
            0 => None,
            _ if self.finished => Some(Kernel::Extended),
            1 => Some(Kernel::Point),
            _ => Some(Kernel::Face),
        };
    }
}

/// All pairs, with their manifolds in a table of their own, which idle pairs never load.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pairs {
    pub pool: Pool<Pair>,
    pub manifolds: Vec<Manifold>,
    /// Holds every pair with an awake piece. The narrow phase drops the others as it meets them.
    pub awake: SlotSet<Pair>,
    /// Slots that only hold a pair's further manifolds. They are in no list or set.
    followers: FxHashMap<Slot<Pair>, SmallVec<[Slot<Pair>; 3]>>,
    len: usize,
    /// The pairs of each piece.
    lists: Vec<SmallVec<[Neighbour; 3]>>,
    /// Each pair's index in the lists of its two pieces.
    seats: Vec<[u32; 2]>,
}

/// A pair as one of its pieces sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Neighbour {
    pub pair: Slot<Pair>,
    /// The other piece.
    pub piece: Slot<Piece>,
}

impl Pairs {
    #[inline]
    pub fn of(&self, piece: Slot<Piece>) -> &[Neighbour] {
        self.lists.get(piece.index()).map_or(&[], SmallVec::as_slice)
    }

    pub fn wake_all_of(&mut self, piece: Slot<Piece>) {
        self.lists
            .get(piece.index())
            .into_iter()
            .flatten()
            .for_each(|neighbour| self.awake.insert(neighbour.pair));
    }

    /// Has every pair of a piece examined anew, materials included.
    pub fn invalidate_all_of(&mut self, piece: Slot<Piece>) {
        for &Neighbour { pair, .. } in self.lists.get(piece.index()).into_iter().flatten() {
            self.pool[pair].slack = Pair::STALE;
            self.awake.insert(pair);
        }
    }

    /// A pair's own slot, and those of its followers.
    #[inline]
    pub fn family(&self, pair: Slot<Pair>) -> impl Iterator<Item = Slot<Pair>> + Clone {
        let followers = (self.pool[pair].nature == Nature::Mesh).then(|| self.followers.get(&pair));
        std::iter::once(pair).chain(followers.flatten().into_iter().flatten().copied())
    }

    pub fn has_points(&self, pair: Slot<Pair>) -> bool {
        self.family(pair).any(|slot| self.pool[slot].kernel.is_some())
    }

    /// Gives a pair at least this many slots.
    pub fn grow_family(&mut self, pair: Slot<Pair>, count: usize) {
        for _ in self.family(pair).count()..count {
            let follower =
                self.take_slot(Pair { pieces: self.pool[pair].pieces, ..Pair::default() });
            self.followers.entry(pair).or_default().push(follower);
        }
    }

    /// Enters a pair at the end of its pieces' lists.
    fn enlist(&mut self, pair: Slot<Pair>) {
        let [a, b] = self.pool[pair].pieces;
        *grow_to(&mut self.seats, pair.index()) = [(a, b), (b, a)].map(|(owner, piece)| {
            let list = grow_to(&mut self.lists, owner.index());
            list.push(Neighbour { pair, piece });
            list.len() as u32 - 1
        });
        self.len += 1;
    }

    fn take_slot(&mut self, pair: Pair) -> Slot<Pair> {
        let slot = self.pool.insert(pair);
        grow_to(&mut self.manifolds, slot.index()).clear();
        slot
    }

    /// The number of pairs, without followers.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn insert(&mut self, pair: Pair) -> Slot<Pair> {
        let slot = self.take_slot(Pair { slack: Pair::STALE, ..pair });
        self.enlist(slot);
        self.awake.insert(slot);
        slot
    }

    pub fn remove(&mut self, slot: Slot<Pair>) {
        let Pair { pieces, nature, .. } = self.pool.remove(slot);
        if nature == Nature::Mesh {
            self.followers
                .remove(&slot)
                .into_iter()
                .flatten()
                .for_each(|follower| _ = self.pool.remove(follower));
        }
        for (piece, seat) in pieces.into_iter().zip(self.seats[slot.index()]) {
            let list = &mut self.lists[piece.index()];
            list.swap_remove(seat as usize);
            if let Some(&Neighbour { pair: moved, .. }) = list.get(seat as usize) {
                let side = usize::from(self.pool[moved].pieces[1] == piece);
                self.seats[moved.index()][side] = seat;
            }
        }
        self.len -= 1;
        self.awake.remove(slot);
    }
}
