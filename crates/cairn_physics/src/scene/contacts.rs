//! Contacts as users read them: by pairs of colliders, in world space. They are gathered from the
//! engine's *pairs* of nearby *proxies*, each of which is one convex solid or mesh of a collider.
//! Nothing here changes the scene.

use glam::{Vec3, Vec3A};
use smallvec::SmallVec;

use super::Scene;
use crate::MaterialIndices;
use crate::body::Body;
use crate::collider::{Collider, ColliderId};
use crate::collision::{ContactSide, Pair, PairKind, Proxy};
use crate::pool::{Pool, Slot};

/// The contact between two colliders, with all its manifolds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Contact {
    /// The colliders.
    pub sides: [ContactSide; 2],
    /// One manifold for each pair of parts that meet, and for each slope of a mesh. A sensor has
    /// none.
    pub manifolds: Vec<ContactManifold>,
    /// Whether the colliders touch, and are not only about to.
    pub touching: bool,
    /// Whether either collider is a sensor.
    pub sensor: bool,
    /// The pairs of proxies that the contact was gathered from.
    pub(crate) pairs: SmallVec<[Slot<Pair>; 2]>,
}

/// Up to four contact points with one normal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ContactManifold {
    /// The points. Some may not touch yet.
    pub points: Vec<ContactPoint>,
    /// The unit normal from the first collider to the second, in the world.
    pub normal: Vec3,
    /// The pair's coefficient of sliding friction.
    pub friction: f32,
    /// The pair's restitution.
    pub restitution: f32,
    /// How the second surface slides over its body, less how the first does, as on a conveyor belt,
    /// in m/s.
    pub tangent_velocity: Vec3,
    /// The triangle materials of the first collider and of the second.
    pub materials: MaterialIndices,
    /// The slot of the engine's manifold.
    pub(crate) slot: Slot<Pair>,
}

/// One point of a [`ContactManifold`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ContactPoint {
    /// The point's position, relative to the world's [origin](crate::World::origin).
    pub point: Vec3,
    /// From the first body's centre of mass to the point, in world axes.
    pub anchor1: Vec3,
    /// From the second body's centre of mass to the point, in world axes.
    pub anchor2: Vec3,
    /// How deep the overlap is, in metres. Negative across a gap.
    pub penetration: f32,
    /// The normal impulse here in the last step that solved it, in N·s.
    pub normal_impulse: f32,
    /// How fast the surfaces were parting when the last step that solved the point began, in m/s.
    /// Negative in an approach.
    pub normal_speed: f32,
    /// The point's lever arm in the engine's manifold, from the centre of the pair's second proxy.
    pub(crate) arm: Vec3A,
}

impl ContactManifold {
    /// The sum of the points' normal impulses, in N·s.
    pub fn total_normal_impulse(&self) -> f32 {
        self.points.iter().map(|point| point.normal_impulse).sum()
    }

    /// The greatest of the points' normal impulses, in N·s.
    pub fn max_normal_impulse(&self) -> f32 {
        self.points.iter().map(|point| point.normal_impulse).fold(0.0, f32::max)
    }

    /// The point with the greatest penetration.
    pub fn find_deepest_contact(&self) -> Option<&ContactPoint> {
        self.points.iter().max_by(|a, b| a.penetration.total_cmp(&b.penetration))
    }
}

/// The colliders of a pair in the order of their ids, which is how users see them.
#[derive(Clone, Copy)]
pub(crate) struct Sides {
    pub colliders: [ContactSide; 2],
    /// −1 if the order of `colliders` reverses the order of the pair's proxies, and otherwise 1.
    pub sign: f32,
}

impl Sides {
    pub fn new(proxies: [&Proxy; 2], colliders: &Pool<Collider>, bodies: &Pool<Body>) -> Self {
        let [a, b] = proxies.map(|proxy| ContactSide {
            collider: ColliderId(colliders.handle(proxy.collider)),
            collider_data: colliders[proxy.collider].desc.user_data,
            body_data: bodies[proxy.body].desc.user_data,
        });
        match a.collider < b.collider {
            true => Self { colliders: [a, b], sign: 1.0 },
            false => Self { colliders: [b, a], sign: -1.0 },
        }
    }

    pub fn of(scene: &Scene, pair: Slot<Pair>) -> Self {
        Self::new(scene.proxies_of(pair), &scene.colliders, &scene.bodies)
    }

    pub fn ids(&self) -> [ColliderId; 2] {
        self.colliders.map(|side| side.collider)
    }
}

/// Groups pairs of proxies into one [`Contact`] for each two colliders, in the order of their ids.
pub(crate) fn gather(scene: &Scene, pairs: impl Iterator<Item = Slot<Pair>>) -> Vec<Contact> {
    let mut pairs: Vec<_> = pairs.map(|pair| (Sides::of(scene, pair), pair)).collect();
    pairs.sort_by_key(|(sides, _)| sides.ids());
    let contact = |group: &[(Sides, Slot<Pair>)]| {
        let manifolds = group.iter().flat_map(|&(sides, pair)| {
            let active = scene.pairs.active_manifolds(pair);
            active.map(move |(slot, _)| manifold(scene, slot, sides.sign))
        });
        let (sides, first) = group[0];
        Contact {
            sides: sides.colliders,
            manifolds: manifolds.collect(),
            touching: group.iter().any(|&(_, pair)| scene.pairs.is_touching(pair)),
            sensor: matches!(scene.pairs.pool[first].kind, PairKind::Sensor { .. }),
            pairs: group.iter().map(|&(_, pair)| pair).collect(),
        }
    };
    pairs.chunk_by(|a, b| a.0.colliders == b.0.colliders).map(contact).collect()
}

/// The manifold in `slot`, with its normal turned by the [sign](Sides::sign) of its pair.
fn manifold(scene: &Scene, slot: Slot<Pair>, sign: f32) -> ContactManifold {
    let manifold = &scene.pairs.manifolds[slot.index()];
    ContactManifold {
        points: points(scene, slot, sign).collect(),
        normal: (manifold.normal * sign).into(),
        friction: manifold.coefficients.dynamic_friction,
        restitution: manifold.coefficients.restitution,
        tangent_velocity: (manifold.extended.surface_velocity * sign).into(),
        materials: materials(scene, slot, sign),
        slot,
    }
}

/// The materials of the manifold in `slot`, ordered by the [sign](Sides::sign) of its pair.
pub(crate) fn materials(scene: &Scene, slot: Slot<Pair>, sign: f32) -> MaterialIndices {
    let [a, b] = scene.pairs.pool[slot].materials;
    if sign > 0.0 { [a, b] } else { [b, a] }
}

/// The points of the manifold in `slot`, with their anchors ordered by the [sign](Sides::sign).
pub(crate) fn points(
    scene: &Scene,
    slot: Slot<Pair>,
    sign: f32,
) -> impl Iterator<Item = ContactPoint> {
    let (manifold, [a, b]) = (&scene.pairs.manifolds[slot.index()], scene.proxies_of(slot));
    let sides = if sign > 0.0 { [a, b] } else { [b, a] };
    let centers = sides.map(|proxy| scene.bodies[proxy.body].center);
    let impulses = manifold.impulses();
    (0..manifold.point_count()).map(move |i| {
        let (arm, gap) = (manifold.arms[i], manifold.state.gaps[i]);
        let point = b.center + (arm - manifold.normal * gap);
        ContactPoint {
            point: (point - scene.origin).into(),
            anchor1: (point - centers[0]).into(),
            anchor2: (point - centers[1]).into(),
            penetration: -gap,
            normal_impulse: impulses[i],
            normal_speed: manifold.speeds[i],
            arm,
        }
    })
}
