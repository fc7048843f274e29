//! Reports one impact for each collision of two colliders, however many manifolds it has, and even
//! if it spans two steps. It runs at the end of a step, reads the scene, and writes only its own
//! lists.

use glam::Vec3;
use smallvec::SmallVec;

use crate::MaterialIndices;
use crate::collider::{Collider, ColliderId, ImpactThreshold};
use crate::collision::{ContactSide, Pair};
use crate::math::WorldPoint;
use crate::pool::Slot;
use crate::scene::Scene;
use crate::scene::contacts::{self, Sides};

/// An impact is not over while the colliders still approach at this share of its speed.
const UNFINISHED_SPEED: f32 = 0.02;

/// Two colliders hit each other hard enough for the [`ImpactThreshold`] of one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Impact {
    /// The colliders.
    pub sides: [ContactSide; 2],
    /// The middle of where the colliders hit, relative to the [origin](crate::World::origin) of that
    /// step.
    pub point: Vec3,
    /// The same point in `f64`, which does not depend on the origin.
    pub(crate) place: WorldPoint,
    /// The normal, from the first collider to the second.
    pub normal: Vec3,
    /// How fast the colliders were approaching when the impact began, in m/s.
    pub speed: f32,
    /// The normal impulse of the whole impact, in N·s.
    pub impulse: f32,
    /// The triangle materials where the colliders hit hardest.
    pub materials: MaterialIndices,
}

impl Impact {
    /// Whether both the speed and the impulse are above a threshold.
    pub fn exceeds(&self, threshold: ImpactThreshold) -> bool {
        self.speed > threshold.speed && self.impulse > threshold.impulse
    }

    fn ids(&self) -> [ColliderId; 2] {
        self.sides.map(|side| side.collider)
    }
}

/// The state of the stage that reports impacts.
#[derive(Clone, Default)]
pub(crate) struct Impacts {
    /// The impacts that ended in the last step.
    pub finished: Vec<Impact>,
    /// The impacts that the last step began and the next will finish, in the order of their
    /// colliders.
    pub unfinished: Vec<Impact>,
}

impl Impacts {
    /// Collects the impacts of the step that has just been solved.
    pub fn update(&mut self, scene: &Scene) {
        let (pairs, impacts) = (&scene.pairs, &mut self.finished);
        let awake = pairs.reporting.intersection(&pairs.awake);
        let slots = awake
            .filter(|&pair| pairs.pool[pair].reports_impacts)
            .flat_map(|pair| pairs.manifold_slots(pair));
        impacts.clear();
        impacts.extend(slots.filter_map(|slot| impact_of_manifold(scene, slot)));
        impacts.extend_from_slice(&self.unfinished);
        merge_by_colliders(impacts);

        let threshold = |side: &ContactSide| collider(scene, side)?.desc.impacts;
        // A step may end just as the gap closes, and the rest of the impulse then comes in the next
        // step. An impact is put off in this way only once.
        let is_unfinished = |impact: &mut Impact| {
            impact.sides.iter().filter_map(threshold).any(|least| impact.speed > least.speed)
                && approach_speed(scene, impact)
                    .is_some_and(|speed| speed > UNFINISHED_SPEED * impact.speed)
                && self.unfinished.binary_search_by_key(&impact.ids(), Impact::ids).is_err()
        };
        let unfinished: SmallVec<[_; 8]> = impacts.extract_if(.., is_unfinished).collect();
        impacts.retain(|impact| {
            impact.sides.iter().filter_map(threshold).any(|least| impact.exceeds(least))
        });
        impacts.iter_mut().for_each(|impact| impact.point = (impact.place - scene.origin).into());
        self.unfinished.clear();
        self.unfinished.extend(unfinished);
    }
}

/// Sums the impacts of each two colliders into one, which takes the normal of the strongest.
fn merge_by_colliders(impacts: &mut Vec<Impact>) {
    impacts.sort_unstable_by_key(|impact| (impact.ids(), impact.impulse.to_bits()));
    impacts.dedup_by(|next, sum| {
        if next.sides == sum.sides {
            let impulse = sum.impulse + next.impulse;
            let place = sum.place.lerp(next.place, next.impulse / impulse);
            *sum = Impact { place, impulse, speed: sum.speed.max(next.speed), ..*next };
        }
        next.sides == sum.sides
    });
}

/// The collider of one side, unless it has been removed.
fn collider<'a>(scene: &'a Scene, side: &ContactSide) -> Option<&'a Collider> {
    scene.colliders.resolve(side.collider.0).map(|slot| &scene.colliders[slot])
}

/// How fast the colliders of an impact still approach at its point, in m/s.
fn approach_speed(scene: &Scene, impact: &Impact) -> Option<f32> {
    let [first, second] = impact.sides.map(|side| {
        let body = &scene.bodies[collider(scene, &side)?.body];
        Some(Vec3::from(body.velocity_at(impact.place)))
    });
    Some(impact.normal.dot(first? - second?))
}

/// What one manifold adds to an impact, if it took an impulse.
fn impact_of_manifold(scene: &Scene, slot: Slot<Pair>) -> Option<Impact> {
    let manifold = &scene.pairs.manifolds[slot.index()];
    let impulse = manifold.state.impulse();
    if impulse <= 0.0 {
        return None;
    }
    let Sides { colliders: sides, sign } = Sides::of(scene, slot);
    let normal = Vec3::from(manifold.normal) * sign;
    let mut impact = Impact {
        sides,
        point: Vec3::ZERO,
        place: scene.proxies_of(slot)[1].center,
        normal,
        speed: 0.0,
        impulse,
        materials: contacts::materials(scene, slot, sign),
    };
    for point in contacts::points(scene, slot, sign).filter(|point| point.normal_impulse > 0.0) {
        let arm = point.arm + manifold.normal * point.penetration;
        impact.place = impact.place + arm * (point.normal_impulse / impulse);
        impact.speed = impact.speed.max(-point.normal_speed);
    }
    Some(impact)
}
