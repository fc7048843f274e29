//! The separating direction of any two convex solids, from their support points.
//!
//! GJK gives no usable normal at touch or in overlap. So the second solid is first drawn back along
//! the best direction so far until the cores stand a skin apart, and GJK's answer there is kept only
//! if it separates the real solids better. Flat faces are tried exactly, and win ties.

use glam::Vec3A;

use super::{Query, Separation, gjk};
use crate::shape::Plane;

/// How far apart GJK sees the cores, as a share of the pair's size.
const SKIN: f32 = 0.02;

/// Each round shrinks the error of the direction by about the skin over the radius of curvature.
const MAX_ROUNDS: usize = 6;

pub(super) fn separation(query: &Query, hint: Vec3A) -> Separation {
    let center = query.placement.position;
    let mut best =
        query.along(if hint == Vec3A::ZERO { center.normalize_or(Vec3A::Y) } else { hint });
    if best.gap > query.range {
        return best;
    }
    let backward = query.placement.inverse();
    let nearest = |point: Vec3A| move |plane: &Plane| plane.height_of(point);
    let mut face = better_face(query, nearest(center), nearest(backward.position));
    match face {
        Some(face) if face.gap > query.range => return face,
        // Deep under a face, a solid may be clear of the other side, as above the tip of a cone.
        Some(face) if face.gap > -SKIN * query.size && is_settled(query, &face) => {
            let nearest =
                query.second_support(-face.normal) - face.normal * query.second.rounding();
            return Separation { witness: Some(nearest), ..face };
        }
        Some(face) if face.gap > best.gap => best = face,
        _ => {}
    }

    // The rounds only climb, and from a stale hint they could settle on the far side of a solid.
    if best.gap < -SKIN * query.size {
        let outward = center.normalize_or(Vec3A::Y);
        let direct = gjk::nearest(query, outward, 0.0).map(|nearest| nearest.normal);
        let fresh = [outward].into_iter().chain(direct).map(|normal| query.along(normal));
        best = fresh.fold(best, |best, next| if next.gap > best.gap { next } else { best });
    }

    for _ in 0..MAX_ROUNDS {
        let retreat = (SKIN * query.size - best.gap - query.rounding()).max(0.0);
        let Some(next) = gjk::nearest(query, best.normal, retreat) else { break };
        let gain = next.gap - best.gap;
        best = if gain > 0.0 { next } else { Separation { witness: next.witness, ..best } };
        if retreat == 0.0 || gain < 1e-5 * query.size {
            break;
        }
    }

    let facing = |direction: Vec3A| move |plane: &Plane| plane.normal.dot(direction);
    let aligned = better_face(query, facing(best.normal), facing(backward.rotation * -best.normal));
    face = face.into_iter().chain(aligned).reduce(|a, b| if b.gap > a.gap { b } else { a });
    match face {
        Some(face) if face.gap + query.face_preference() >= best.gap => {
            Separation { witness: best.witness, ..face }
        }
        _ => best,
    }
}

/// The better of two flat faces: the one of each solid that scores highest.
fn better_face(
    query: &Query,
    score1: impl Fn(&Plane) -> f32,
    score2: impl Fn(&Plane) -> f32,
) -> Option<Separation> {
    let first = query.first.best_face(score1).map(|plane| query.along(plane.normal));
    let second = query.second.best_face(score2);
    let second = second.map(|plane| query.along(query.placement.rotation * -plane.normal));
    let lead = query.face_preference();
    first.into_iter().chain(second).reduce(|a, b| if b.gap > a.gap + lead { b } else { a })
}

/// Whether the second solid's nearest point lies over the first one's face, so that no other
/// direction can do better.
fn is_settled(query: &Query, face: &Separation) -> bool {
    let owned = query.first.best_face(|plane| plane.normal.dot(face.normal));
    let foot = query.second_support(-face.normal) - face.normal * (face.gap + query.rounding());
    owned.is_some_and(|plane| plane.normal == face.normal)
        && query.first.face_holds(foot, query.face_preference())
}
