//! Contacts as users read them: by pairs of colliders, in the world.

use glam::{Vec3, Vec3A};
use smallvec::SmallVec;

use super::World;
use crate::collision::{Pair, PairKind};
use crate::pool::Slot;
use crate::{ColliderId, ContactSide};

/// All that lies between two colliders.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    /// The colliders.
    pub sides: [ContactSide; 2],
    /// One for each pair of parts that meet, and for each slope of a mesh. A sensor has none.
    pub manifolds: Vec<ContactManifold>,
    /// Whether they touch, and are not only about to.
    pub touching: bool,
    /// Whether either is a sensor.
    pub sensor: bool,
    pub(super) pairs: SmallVec<[Slot<Pair>; 2]>,
}

/// Up to four contact points with one normal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ContactManifold {
    /// The points. Some may not touch yet.
    pub points: Vec<ContactPoint>,
    /// From the first collider to the second, in the world.
    pub normal: Vec3,
    /// The pair's coefficient of sliding friction.
    pub friction: f32,
    /// The pair's restitution.
    pub restitution: f32,
    /// How the second surface slides over its body, less how the first does, as on a conveyor belt.
    pub tangent_velocity: Vec3,
    pub(super) slot: Slot<Pair>,
}

/// One point of a [`ContactManifold`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ContactPoint {
    /// In the world.
    pub point: Vec3,
    /// From the first body's centre of mass to the point, in world axes.
    pub anchor1: Vec3,
    /// The same from the second body's.
    pub anchor2: Vec3,
    /// How deep the overlap is. Negative across a gap.
    pub penetration: f32,
    /// The normal impulse here in the last step that solved it, in N·s.
    pub normal_impulse: f32,
    /// How fast the surfaces were parting when that step began. Negative in an approach.
    pub normal_speed: f32,
    pub(super) arm: Vec3A,
}

impl ContactManifold {
    /// The sum over its points.
    pub fn total_normal_impulse(&self) -> f32 {
        self.points.iter().map(|point| point.normal_impulse).sum()
    }

    /// The greatest among its points.
    pub fn max_normal_impulse(&self) -> f32 {
        self.points.iter().map(|point| point.normal_impulse).fold(0.0, f32::max)
    }

    /// The point with the greatest penetration.
    pub fn find_deepest_contact(&self) -> Option<&ContactPoint> {
        self.points.iter().max_by(|a, b| a.penetration.total_cmp(&b.penetration))
    }
}

/// A pair's colliders in the order of their ids, and −1 if that is not the order of its proxies.
type Sides = ([ContactSide; 2], f32);

impl World {
    /// Every two colliders that touch, asleep or awake.
    pub fn contacts(&self) -> Vec<Contact> {
        let heads = self.proxies.iter().flat_map(|(proxy, _)| {
            self.pairs
                .of(proxy)
                .iter()
                .map(|neighbour| neighbour.pair)
                .filter(move |&pair| self.pairs.pool[pair].proxies[0] == proxy)
        });
        self.gather(heads.filter(|&pair| self.is_touching(pair)))
    }

    /// What touches one collider.
    pub fn contacts_of(&self, collider: ColliderId) -> Vec<Contact> {
        self.gather(self.touching_pairs_of(collider))
    }

    /// The contact between two colliders, if they touch.
    pub fn contact_between(&self, colliders: [ColliderId; 2]) -> Option<Contact> {
        let slots =
            [self.colliders.resolve(colliders[0].0)?, self.colliders.resolve(colliders[1].0)?];
        // A floor has far more pairs than what stands on it.
        let few = usize::from(self.bodies[self.colliders[slots[1]].body].is_dynamic());
        let pairs = self.touching_pairs_of(colliders[few]).filter(|&pair| {
            self.pairs.pool[pair]
                .proxies
                .iter()
                .any(|&proxy| self.proxies[proxy].collider == slots[1 - few])
        });
        self.gather(pairs).pop().filter(|_| slots[0] != slots[1])
    }

    fn touching_pairs_of(&self, collider: ColliderId) -> impl Iterator<Item = Slot<Pair>> {
        let proxies = self
            .colliders
            .resolve(collider.0)
            .into_iter()
            .flat_map(|slot| &self.colliders[slot].proxies);
        proxies
            .flat_map(|&proxy| self.pairs.of(proxy))
            .map(|neighbour| neighbour.pair)
            .filter(|&pair| self.is_touching(pair))
    }

    /// As the events have it, where there are any.
    fn is_touching(&self, pair: Slot<Pair>) -> bool {
        self.touches_now(pair, self.touches.is_touching(pair))
    }

    pub(super) fn gather(&self, pairs: impl Iterator<Item = Slot<Pair>>) -> Vec<Contact> {
        let mut pairs: Vec<_> = pairs.map(|pair| (self.sides(pair), pair)).collect();
        pairs.sort_by_key(|((sides, _), _)| sides.map(|side| side.collider));
        let contact = |group: &[(Sides, Slot<Pair>)]| {
            let manifolds = group.iter().flat_map(|&((_, sign), pair)| {
                let solved = self
                    .pairs
                    .manifold_slots(pair)
                    .filter(|&slot| self.pairs.pool[slot].kernel.is_some());
                solved.map(move |slot| self.manifold(slot, sign))
            });
            let ((sides, _), first) = group[0];
            Contact {
                sides,
                manifolds: manifolds.collect(),
                touching: group.iter().any(|&(_, pair)| self.is_touching(pair)),
                sensor: matches!(self.pairs.pool[first].kind, PairKind::Sensor { .. }),
                pairs: group.iter().map(|&(_, pair)| pair).collect(),
            }
        };
        pairs.chunk_by(|a, b| a.0.0 == b.0.0).map(contact).collect()
    }

    pub(super) fn sides(&self, pair: Slot<Pair>) -> Sides {
        let [a, b] = self.pairs.pool[pair].proxies.map(|proxy| {
            let slot = self.proxies[proxy].collider;
            let collider = &self.colliders[slot];
            ContactSide {
                collider: ColliderId(self.colliders.handle(slot)),
                collider_data: collider.desc.user_data,
                body_data: self.bodies[collider.body].desc.user_data,
            }
        });
        if a.collider < b.collider { ([a, b], 1.0) } else { ([b, a], -1.0) }
    }

    fn manifold(&self, slot: Slot<Pair>, sign: f32) -> ContactManifold {
        let manifold = &self.pairs.manifolds[slot.index()];
        ContactManifold {
            points: self.points(slot, sign).collect(),
            normal: (manifold.normal * sign).into(),
            friction: manifold.coefficients.dynamic_friction,
            restitution: manifold.coefficients.restitution,
            tangent_velocity: (manifold.extended.surface_velocity * sign).into(),
            slot,
        }
    }

    pub(super) fn points(&self, slot: Slot<Pair>, sign: f32) -> impl Iterator<Item = ContactPoint> {
        let (manifold, [a, b]) =
            (&self.pairs.manifolds[slot.index()], self.pairs.pool[slot].proxies);
        let sides = if sign > 0.0 { [a, b] } else { [b, a] };
        let centers = sides.map(|proxy| self.bodies[self.proxies[proxy].body].center);
        let impulses = manifold.impulses();
        (0..manifold.point_count()).map(move |i| {
            let (arm, gap) = (manifold.arms[i], manifold.state.gaps[i]);
            let point = self.proxies[b].center + arm - manifold.normal * gap;
            ContactPoint {
                point: point.into(),
                anchor1: (point - centers[0]).into(),
                anchor2: (point - centers[1]).into(),
                penetration: -gap,
                normal_impulse: impulses[i],
                normal_speed: manifold.speeds[i],
                arm,
            }
        })
    }
}
