//! Pairs and manifolds as they are stored.

use glam::{Quat, Vec3, Vec3A, Vec4};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Nature, Neighbour, Pair, Pairs};
use crate::collision::{ContactState, MAX_POINTS, Manifold, Piece};
use crate::material::{Coefficients, Finish};
use crate::pool::{Slot, StoredPool};

#[derive(Serialize, Deserialize)]
pub(crate) struct PairV1 {
    pieces: [Slot<Piece>; 2],
    place: Place,
    slack: f32,
    offset: Vec3A,
    rotations: [Quat; 2],
    hint: Vec3,
    /// Of a sensor: inside, and muted.
    sensed: (bool, bool),
    manifold: Option<ManifoldV1>,
}

#[derive(Serialize, Deserialize)]
enum Place {
    /// With its index in the lists of its two pieces.
    Head {
        seats: [u32; 2],
        awake: bool,
        followers: Vec<Slot<Pair>>,
    },
    Follower,
}

#[derive(Serialize, Deserialize)]
struct ManifoldV1 {
    /// Gaps, forces, friction, resistance and speeds.
    state: [Vec4; 5],
    #[serde(default)]
    remembered: Vec4,
    #[serde(default)]
    arrival: f32,
    normal: Vec3A,
    offset: Vec3A,
    arms: [Vec3A; MAX_POINTS],
    /// Static and dynamic friction, restitution and size.
    coefficients: [f32; 4],
    belt: Vec3A,
    /// Rolling and spinning resistance, and the spring's frequency and damping ratio.
    finish: [f32; 4],
    belted: bool,
    finished: bool,
}

impl ManifoldV1 {
    fn of(pair: &Pair, manifold: &Manifold) -> Self {
        let Manifold { state, coefficients, normal, offset, arms, speeds, finish, arrival } =
            *manifold;
        let ContactState { gaps, forces, remembered, friction, resistance } = state;
        let Finish { belt, rolling, spinning, softness: [frequency, ratio] } = finish;
        Self {
            state: [gaps, forces, friction, resistance, speeds],
            remembered,
            arrival,
            normal,
            offset,
            arms,
            belt,
            coefficients: bytemuck::cast(coefficients),
            finish: [rolling, spinning, frequency, ratio],
            belted: pair.belted,
            finished: pair.finished,
        }
    }

    fn open(self, pair: &mut Pair) -> Option<Manifold> {
        let Self {
            state: [gaps, forces, friction, resistance, speeds],
            remembered,
            normal,
            offset,
            arms,
            belt,
            ..
        } = self;
        let [rolling, spinning, frequency, ratio] = self.finish;
        let coefficients: Coefficients = bytemuck::cast(self.coefficients);
        let manifold = Manifold {
            state: ContactState { gaps, forces, remembered, friction, resistance },
            coefficients,
            normal,
            offset,
            arms,
            speeds,
            arrival: self.arrival,
            finish: Finish { belt, rolling, spinning, softness: [frequency, ratio] },
        };
        (pair.belted, pair.finished) = (self.belted, self.finished);
        pair.choose_kernel(manifold.point_count());
        let sound = self.state.iter().chain([&remembered]).all(|values| values.is_finite())
            && arms.iter().chain([&offset, &belt]).all(|vector| vector.is_finite())
            && self
                .coefficients
                .iter()
                .chain(&self.finish)
                .all(|value| (0.0..=1e7).contains(value))
            && (normal.length() - 1.0).abs() < 1e-2
            && coefficients.size > 0.0;
        sound.then_some(manifold)
    }
}

impl Pairs {
    pub fn store(&self) -> StoredPool<PairV1> {
        StoredPool::of(&self.pool, |slot, pair| {
            let seats = self.seats.get(slot.index()).copied();
            let seats = seats.filter(|seats| {
                self.of(pair.pieces[0])
                    .get(seats[0] as usize)
                    .is_some_and(|listed| listed.pair == slot)
            });
            let head = |seats| Place::Head {
                seats,
                awake: self.awake.contains(slot),
                followers: self.family(slot).skip(1).collect(),
            };
            PairV1 {
                pieces: pair.pieces,
                place: seats.map_or(Place::Follower, head),
                slack: pair.slack,
                offset: pair.offset,
                rotations: pair.rotations,
                hint: pair.hint,
                sensed: if let Nature::Sensor { inside, muted } = pair.nature {
                    (inside, muted)
                } else {
                    (false, false)
                },
                manifold: pair.kernel.map(|_| ManifoldV1::of(pair, &self.manifolds[slot.index()])),
            }
        })
    }

    /// `new_pair` gives the pair that two pieces would make, if they may.
    pub fn load(
        stored: StoredPool<PairV1>,
        new_pair: impl Fn([Slot<Piece>; 2]) -> Option<Pair>,
    ) -> Option<Self> {
        let (pool, records) = stored.open()?;
        let mut pairs = Self { pool, ..Self::default() };
        pairs.manifolds.resize(pairs.pool.slots_mut().len(), Manifold::default());
        let (mut seated, mut unclaimed) = (Vec::new(), FxHashSet::default());
        let mut known = FxHashSet::default();
        for (slot, record) in records {
            let PairV1 { pieces, slack, offset, rotations, hint, sensed: (inside, muted), .. } =
                record;
            let mut pair = Pair {
                slack,
                offset,
                rotations,
                hint,
                ..new_pair(pieces).filter(|_| hint.is_finite())?
            };
            if let Nature::Sensor { .. } = pair.nature {
                pair.nature = Nature::Sensor { inside, muted };
            } else if let Some(manifold) = record.manifold {
                pairs.manifolds[slot.index()] = manifold.open(&mut pair)?;
            }
            let meshed = pair.nature == Nature::Mesh;
            pairs.pool[slot] = pair;
            let Place::Head { seats, awake, followers } = record.place else {
                unclaimed.insert(slot);
                continue;
            };
            let is_new = known.insert(pieces) && known.insert([pieces[1], pieces[0]]);
            (is_new && (meshed || followers.is_empty())).then_some(())?;
            pairs.enlist(slot);
            seated.push((slot, seats));
            pairs.followers.extend((!followers.is_empty()).then(|| (slot, followers.into())));
            if awake {
                pairs.awake.insert(slot);
            }
        }

        // Each list has its length by now, and gets its order. No seat may be taken twice.
        let mut taken = FxHashSet::default();
        for (slot, seats) in seated {
            let pieces = pairs.pool[slot].pieces;
            for (side, seat) in seats.into_iter().enumerate() {
                let piece = pieces[side];
                *pairs.lists[piece.index()]
                    .get_mut(seat as usize)
                    .filter(|_| taken.insert((piece, seat)))? =
                    Neighbour { pair: slot, piece: pieces[1 - side] };
            }
            pairs.seats[slot.index()] = seats;
            let mut followers = pairs.family(slot).skip(1);
            followers
                .all(|follower| {
                    unclaimed.remove(&follower) && pairs.pool[follower].pieces == pieces
                })
                .then_some(())?;
        }
        unclaimed.is_empty().then_some(pairs)
    }
}
