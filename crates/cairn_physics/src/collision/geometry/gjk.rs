//! GJK (Gilbert, Johnson and Keerthi): the nearest points of two cores that are known to be apart.
//! A *core* is a solid without its convex radius: a point for a sphere, and a segment for a
//! capsule. Points and directions are in the first solid's frame.
//!
//! The simplex is kept in `f64` and converges far tighter than parry's, because a contact needs the
//! direction, whose error is the square root of the error in distance.

use arrayvec::ArrayVec;
use glam::{DVec3, Vec3A};

use super::{ConvexQuery, Separation};

const MAX_ITERATIONS: usize = 32;

/// The search stops when the squared distance can fall by less than this fraction.
const TOLERANCE: f64 = 1e-7;

/// A vertex of the simplex in the Minkowski difference.
#[derive(Clone, Copy)]
struct Vertex {
    /// A support point of the second core minus one of the first.
    difference: DVec3,
    /// The support point of the second core.
    on_second: Vec3A,
}

/// The point of a simplex that is nearest to the origin.
struct NearestPoint {
    /// The point itself, which is the vector from the first core to the second.
    span: DVec3,
    /// The vertices of which the point is a blend, each with its barycentric weight.
    simplex: ArrayVec<(Vertex, f64), 3>,
}

/// The separation of the solids along the direction that would be best if the second were moved by
/// `retreat` along the unit vector `start`. The gap is that of the solids where they really are.
/// `None` if the cores would touch after the move.
pub(super) fn nearest(query: &ConvexQuery, start: Vec3A, retreat: f32) -> Option<Separation> {
    let shift = (start * retreat).as_dvec3();
    let support = |direction: Vec3A| {
        let on_second = query.second_support(-direction);
        let on_first = query.first.core_support(direction);
        Vertex { difference: on_second.as_dvec3() - on_first.as_dvec3() + shift, on_second }
    };
    let mut best = with_vertex(&[], support(start));
    for _ in 0..MAX_ITERATIONS {
        let vertex = support(best.span.as_vec3a());
        let distance_squared = best.span.length_squared();
        if distance_squared - best.span.dot(vertex.difference) <= TOLERANCE * distance_squared {
            break;
        }
        let next = with_vertex(&best.simplex, vertex);
        if next.span.length_squared() >= distance_squared {
            break;
        }
        best = next;
    }
    let point: Vec3A =
        best.simplex.iter().map(|&(vertex, weight)| vertex.on_second * weight as f32).sum();
    let direction = best.span.try_normalize()?;
    // The gap comes from the nearest points, since a gap between support points would magnify a
    // small error in the direction.
    let gap = (best.span - shift).dot(direction) as f32 - query.convex_radii();
    let normal = direction.as_vec3a();
    Some(Separation { normal, gap, witness: Some(point - normal * query.second.convex_radius()) })
}

/// The nearest point of the simplex once `new` joins it. The point lies on a vertex, edge or
/// triangle that includes `new`.
fn with_vertex(old: &[(Vertex, f64)], new: Vertex) -> NearestPoint {
    let mut best =
        NearestPoint { span: new.difference, simplex: [(new, 1.0)].into_iter().collect() };
    let mut consider = |others: &[(Vertex, f64)]| {
        let rest = 1.0 - others.iter().map(|other| other.1).sum::<f64>();
        if rest < 0.0 || !others.iter().all(|other| other.1 > 0.0) {
            return;
        }
        let span = others.iter().fold(new.difference, |sum, (v, weight)| {
            sum + (v.difference - new.difference) * *weight
        });
        if span.length_squared() < best.span.length_squared() {
            best = NearestPoint {
                span,
                simplex: others.iter().copied().chain([(new, rest)]).collect(),
            };
        }
    };
    for (i, &(a, _)) in old.iter().enumerate() {
        let u = a.difference - new.difference;
        consider(&[(a, -new.difference.dot(u) / u.dot(u))]);
        for &(b, _) in &old[..i] {
            let v = b.difference - new.difference;
            let normal = u.cross(v);
            let weights = [v.cross(new.difference), new.difference.cross(u)]
                .map(|area| area.dot(normal) / normal.dot(normal));
            consider(&[(a, weights[0]), (b, weights[1])]);
        }
    }
    best
}
