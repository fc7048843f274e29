//! The separating axis of any two convex solids, from their support points. It takes the place of
//! the expanding polytope algorithm (EPA). Results are in the first solid's frame, with the normal
//! towards the second.
//!
//! GJK gives no usable normal at touch or in overlap. So the second solid is first drawn back along
//! the best direction so far until the cores are slightly apart, and GJK's answer there is kept
//! only if it separates the real solids better. Flat faces are tried exactly, and win ties.
//!
//! A *core* is a solid without its convex radius, and a pair's *size* is the width of its thinner
//! solid.

use glam::{Vec3A, Vec4};

use super::{ConvexQuery, Separation, gjk};

/// How far apart the cores are put for GJK, as a fraction of the pair's size.
const GJK_CLEARANCE: f32 = 0.02;

/// The most rounds of drawing back and running GJK. Each shrinks the error of the direction by
/// about the cores' distance over the radius of curvature.
const MAX_ROUNDS: usize = 6;

/// The rounds stop once the gap improves by less than this fraction of the pair's size.
const MIN_GAIN: f32 = 1e-5;

/// The separation of any two solids. `hint` is the last normal found for them, or zero if there is
/// none.
pub(super) fn separation(query: &ConvexQuery, hint: Vec3A) -> Separation {
    let center = query.placement.position;
    let mut best = query.separation_along(if hint == Vec3A::ZERO {
        center.normalize_or(Vec3A::Y)
    } else {
        hint
    });
    if best.gap > query.range {
        return best;
    }
    let backward = query.placement.inverse();
    let mut face = better_face(query, [center.extend(1.0), backward.position.extend(1.0)]);
    match face {
        Some(face) if face.gap > query.range => return face,
        // A solid that is deep under a face may be clear of the other side, as a ball above the tip
        // of a cone is.
        Some(face) if face.gap > -GJK_CLEARANCE * query.size && is_over_face(query, &face) => {
            let nearest =
                query.second_support(-face.normal) - face.normal * query.second.convex_radius();
            return Separation { witness: Some(nearest), ..face };
        }
        Some(face) if face.gap > best.gap => best = face,
        _ => {}
    }

    // The rounds find only a local maximum of the gap, which from an outdated hint could lie on the
    // far side of a solid.
    if best.gap < -GJK_CLEARANCE * query.size {
        let outward = center.normalize_or(Vec3A::Y);
        let direct = gjk::nearest(query, outward, 0.0).map(|nearest| nearest.normal);
        let fresh =
            [outward].into_iter().chain(direct).map(|normal| query.separation_along(normal));
        best = fresh.fold(best, |best, next| if next.gap > best.gap { next } else { best });
    }

    for _ in 0..MAX_ROUNDS {
        let retreat = (GJK_CLEARANCE * query.size - best.gap - query.convex_radii()).max(0.0);
        let Some(next) = gjk::nearest(query, best.normal, retreat) else { break };
        let gain = next.gap - best.gap;
        best = if gain > 0.0 { next } else { Separation { witness: next.witness, ..best } };
        if retreat == 0.0 || gain < MIN_GAIN * query.size {
            break;
        }
    }

    let directions = [best.normal, backward.rotation * -best.normal];
    let aligned = better_face(query, directions.map(|direction| direction.extend(0.0)));
    face = face.into_iter().chain(aligned).reduce(|a, b| if b.gap > a.gap { b } else { a });
    match face {
        Some(face) if face.gap + query.face_preference() >= best.gap => {
            Separation { witness: best.witness, ..face }
        }
        _ => best,
    }
}

/// Takes the flat face of each solid that a point is highest above, and returns the separation
/// along the better of the two. Each point is in homogeneous coordinates, in its own solid's frame.
/// `None` if neither solid has a flat face.
fn better_face(query: &ConvexQuery, points: [Vec4; 2]) -> Option<Separation> {
    let first = query.first.best_face(points[0]).map(|plane| query.separation_along(plane.normal));
    let second = query.second.best_face(points[1]);
    let second =
        second.map(|plane| query.separation_along(query.placement.rotation * -plane.normal));
    let lead = query.face_preference();
    first.into_iter().chain(second).reduce(|a, b| if b.gap > a.gap + lead { b } else { a })
}

/// Whether the second solid's nearest point lies over the first one's face, so that no other
/// direction can do better.
fn is_over_face(query: &ConvexQuery, face: &Separation) -> bool {
    let owned = query.first.best_face(face.normal.extend(0.0));
    let foot = query.second_support(-face.normal) - face.normal * (face.gap + query.convex_radii());
    owned.is_some_and(|plane| plane.normal == face.normal)
        && query.first.face_contains(foot, query.face_preference())
}
