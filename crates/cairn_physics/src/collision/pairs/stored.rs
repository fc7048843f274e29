//! How a snapshot stores the table of pairs and their manifolds. The serialised names and the order
//! of the fields are a released format.
//!
//! Loading checks the records, and rebuilds each proxy's list of pairs and the set of awake pairs.
//! It leaves the `reporting` set and the `touches` of [`Pairs`] empty.

use glam::{DVec3, Quat, Vec3, Vec3A, Vec4};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{Neighbour, Pair, PairKind, Pairs, side_of};
use crate::collision::{ContactState, MAX_POINTS, Manifold, Proxy};
use crate::material::{Coefficients, ExtendedMaterial};
use crate::pool::{Slot, StoredPool};

/// One slot of the table of pairs. Most fields are those of [`Pair`].
#[derive(Serialize, Deserialize)]
pub(crate) struct PairV1 {
    #[serde(rename = "pieces")]
    proxies: [Slot<Proxy>; 2],
    place: Place,
    slack: f32,
    offset: DVec3,
    rotations: [Quat; 2],
    hint: Vec3,
    #[serde(default)]
    materials: crate::MaterialIndices,
    /// The `inside` and `muted` flags of a sensor pair.
    sensed: (bool, bool),
    /// The manifold, if it has points.
    manifold: Option<ManifoldV1>,
}

/// Whether a slot holds a pair, or only an extra manifold of one.
#[derive(Serialize, Deserialize)]
enum Place {
    /// A pair.
    Head {
        /// The pair's index in the list of each of its proxies.
        seats: [u32; 2],
        awake: bool,
        /// The slots of the pair's extra manifolds.
        followers: Vec<Slot<Pair>>,
    },
    /// An extra manifold of a mesh pair.
    Follower,
}

/// A [`Manifold`], with the flags of its pair that choose the kernel, the solver's routine for it.
#[derive(Serialize, Deserialize)]
struct ManifoldV1 {
    /// The `gaps`, `forces`, `friction` and `resistance` of the [`ContactState`], and the
    /// manifold's `speeds`.
    state: [Vec4; 5],
    /// The force that each point carries with no overlap.
    #[serde(default)]
    remembered: Vec4,
    /// The time of impact, in seconds.
    #[serde(default)]
    arrival: f32,
    normal: Vec3A,
    offset: Vec3A,
    arms: [Vec3A; MAX_POINTS],
    /// Static and dynamic friction, restitution, and the width of the thinner shape.
    coefficients: [f32; 4],
    /// The relative surface velocity.
    belt: Vec3A,
    /// Rolling and spinning resistance, and the frequency and damping ratio of a soft contact. A
    /// frequency of zero means rigid.
    finish: [f32; 4],
    /// Whether a material has a surface velocity.
    belted: bool,
    /// Whether the materials need the extended kernel.
    finished: bool,
}

impl ManifoldV1 {
    fn of(pair: &Pair, manifold: &Manifold) -> Self {
        let Manifold {
            state,
            coefficients,
            normal,
            offset,
            arms,
            speeds,
            extended,
            time_of_impact: arrival,
        } = *manifold;
        let ContactState { gaps, forces, remembered, friction, resistance } = state;
        let ExtendedMaterial {
            surface_velocity: belt,
            rolling,
            spinning,
            softness: [frequency, ratio],
        } = extended;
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
            belted: pair.has_surface_velocity,
            finished: pair.is_extended,
        }
    }

    /// The manifold, or `None` if its values are out of range. Also sets the flags and the kernel
    /// of `pair`.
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
            time_of_impact: self.arrival,
            extended: ExtendedMaterial {
                surface_velocity: belt,
                rolling,
                spinning,
                softness: [frequency, ratio],
            },
        };
        (pair.has_surface_velocity, pair.is_extended) = (self.belted, self.finished);
        pair.choose_kernel(manifold.point_count());
        let is_valid = self.state.iter().chain([&remembered]).all(|values| values.is_finite())
            && arms.iter().chain([&offset, &belt]).all(|vector| vector.is_finite())
            && self
                .coefficients
                .iter()
                .chain(&self.finish)
                .all(|value| (0.0..=1e7).contains(value))
            && (normal.length() - 1.0).abs() < 1e-2
            && coefficients.size > 0.0;
        is_valid.then_some(manifold)
    }
}

impl Pairs {
    /// The stored form of every slot.
    pub fn store(&self) -> StoredPool<PairV1> {
        StoredPool::of(&self.pool, |slot, pair| {
            let ([a, b], seats) = (pair.proxies, self.list_indices.get(slot.index()));
            let seats = seats.map(|seats| [seats[side_of(a, b)], seats[side_of(b, a)]]);
            let seats = seats.filter(|seats| {
                self.of(pair.proxies[0])
                    .get(seats[0] as usize)
                    .is_some_and(|listed| listed.pair == slot)
            });
            let head = |seats| Place::Head {
                seats,
                awake: self.awake.contains(slot),
                followers: self.manifold_slots(slot).skip(1).collect(),
            };
            PairV1 {
                proxies: pair.proxies,
                place: seats.map_or(Place::Follower, head),
                slack: pair.slack,
                offset: pair.offset,
                rotations: pair.rotations,
                hint: pair.hint,
                materials: pair.materials,
                sensed: if let PairKind::Sensor { inside, muted } = pair.kind {
                    (inside, muted)
                } else {
                    (false, false)
                },
                manifold: pair.kernel.map(|_| ManifoldV1::of(pair, &self.manifolds[slot.index()])),
            }
        })
    }

    /// Rebuilds the table, or returns `None` if the records are not consistent. `new_pair` gives
    /// the pair that two proxies would make, if they may make one.
    pub fn load(
        stored: StoredPool<PairV1>,
        new_pair: impl Fn([Slot<Proxy>; 2]) -> Option<Pair>,
    ) -> Option<Self> {
        let (pool, records) = stored.open()?;
        let mut pairs = Self { pool, ..Self::default() };
        pairs.manifolds.resize(pairs.pool.slots_mut().len(), Manifold::default());
        let (mut heads, mut unclaimed) = (Vec::new(), FxHashSet::default());
        let mut known = FxHashSet::default();
        for (slot, record) in records {
            let PairV1 { proxies, slack, offset, rotations, hint, sensed: (inside, muted), .. } =
                record;
            let mut pair = Pair {
                slack,
                offset,
                rotations,
                hint,
                materials: record.materials,
                ..new_pair(proxies).filter(|_| hint.is_finite())?
            };
            if let PairKind::Sensor { .. } = pair.kind {
                pair.kind = PairKind::Sensor { inside, muted };
            } else if let Some(manifold) = record.manifold {
                pairs.manifolds[slot.index()] = manifold.open(&mut pair)?;
            }
            let has_mesh = pair.kind == PairKind::Mesh;
            pairs.pool[slot] = pair;
            let Place::Head { seats, awake, followers } = record.place else {
                unclaimed.insert(slot);
                continue;
            };
            let is_new = known.insert(proxies) && known.insert([proxies[1], proxies[0]]);
            (is_new && (has_mesh || followers.is_empty())).then_some(())?;
            pairs.add_to_lists(slot);
            heads.push((slot, seats));
            pairs.extra_slots.extend((!followers.is_empty()).then(|| (slot, followers.into())));
            if awake {
                pairs.awake.insert(slot);
            }
        }

        // Each proxy's list has its length by now, and gets its stored order. No index may be taken
        // twice, and each extra manifold must belong to exactly one pair.
        let mut taken = FxHashSet::default();
        for (slot, seats) in heads {
            let proxies = pairs.pool[slot].proxies;
            for (side, list_index) in seats.into_iter().enumerate() {
                let proxy = proxies[side];
                *pairs.lists[proxy.index()]
                    .get_mut(list_index as usize)
                    .filter(|_| taken.insert((proxy, list_index)))? =
                    Neighbour { pair: slot, proxy: proxies[1 - side] };
                pairs.list_indices[slot.index()][side_of(proxy, proxies[1 - side])] = list_index;
            }
            let mut followers = pairs.manifold_slots(slot).skip(1);
            followers
                .all(|follower| {
                    unclaimed.remove(&follower) && pairs.pool[follower].proxies == proxies
                })
                .then_some(())?;
        }
        unclaimed.is_empty().then_some(pairs)
    }
}
