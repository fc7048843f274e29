use glam::{Quat, Vec3A};
use rustc_hash::FxHashSet;

use super::{Manifold, Piece};
use crate::graph::Kernel;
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
    /// Whether the materials need [`Kernel::Finished`].
    pub finished: bool,
    /// From the first centre of mass to the second, when last examined.
    pub offset: Vec3A,
    pub rotations: [Quat; 2],
    /// The last separating direction, in the first piece's frame.
    pub hint: Vec3A,
}

impl Pair {
    /// The slack of a pair that is new, or whose pieces were edited.
    pub const STALE: f32 = f32::NEG_INFINITY;
}

/// All pairs, with their manifolds in a table of their own, which idle pairs never load.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pairs {
    pub pool: Pool<Pair>,
    pub manifolds: Vec<Manifold>,
    /// Holds every pair with an awake piece. The narrow phase drops the others as it meets them.
    pub awake: SlotSet<Pair>,
    keys: FxHashSet<[u32; 2]>,
    /// The pairs of each piece.
    lists: Vec<Vec<Slot<Pair>>>,
    /// Each pair's index in the lists of its two pieces.
    seats: Vec<[u32; 2]>,
}

fn key(pieces: [Slot<Piece>; 2]) -> [u32; 2] {
    let [a, b] = pieces.map(|piece| piece.index() as u32);
    [a.min(b), a.max(b)]
}

impl Pairs {
    #[inline]
    pub fn contains(&self, pieces: [Slot<Piece>; 2]) -> bool {
        self.keys.contains(&key(pieces))
    }

    pub fn of(&self, piece: Slot<Piece>) -> &[Slot<Pair>] {
        self.lists.get(piece.index()).map_or(&[], Vec::as_slice)
    }

    pub fn wake_all_of(&mut self, piece: Slot<Piece>) {
        self.lists
            .get(piece.index())
            .into_iter()
            .flatten()
            .for_each(|&pair| self.awake.insert(pair));
    }

    /// Has every pair of a piece examined anew, materials included.
    pub fn invalidate_all_of(&mut self, piece: Slot<Piece>) {
        for &pair in self.lists.get(piece.index()).into_iter().flatten() {
            self.pool[pair].slack = Pair::STALE;
            self.awake.insert(pair);
        }
    }

    pub fn insert(&mut self, pieces: [Slot<Piece>; 2]) -> Slot<Pair> {
        let slot = self.pool.insert(Pair { pieces, slack: Pair::STALE, ..Pair::default() });
        grow_to(&mut self.manifolds, slot.index()).clear();
        *grow_to(&mut self.seats, slot.index()) = pieces.map(|piece| {
            let list = grow_to(&mut self.lists, piece.index());
            list.push(slot);
            list.len() as u32 - 1
        });
        self.keys.insert(key(pieces));
        self.awake.insert(slot);
        slot
    }

    pub fn remove(&mut self, slot: Slot<Pair>) {
        let Pair { pieces, .. } = self.pool.remove(slot);
        for (piece, seat) in pieces.into_iter().zip(self.seats[slot.index()]) {
            let list = &mut self.lists[piece.index()];
            list.swap_remove(seat as usize);
            if let Some(&moved) = list.get(seat as usize) {
                let side = usize::from(self.pool[moved].pieces[1] == piece);
                self.seats[moved.index()][side] = seat;
            }
        }
        self.keys.remove(&key(pieces));
        self.awake.remove(slot);
    }
}
