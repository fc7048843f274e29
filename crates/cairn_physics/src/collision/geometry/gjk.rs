//! The nearest points of two cores that are known to be apart (Gilbert, Johnson and Keerthi).
//!
//! The simplex is kept in `f64` and converges far tighter than parry's, because a contact needs the
//! direction, whose error is the square root of the error in distance.

use arrayvec::ArrayVec;
use glam::{DVec3, Vec3A};

use super::{Query, Separation};

const MAX_ITERATIONS: usize = 32;

/// The search stops when the squared distance can fall by less than this share.
const TOLERANCE: f64 = 1e-7;

/// A point of the second core minus one of the first.
#[derive(Clone, Copy)]
struct Vertex {
    span: DVec3,
    on_second: Vec3A,
}

/// The point of a simplex that is nearest to the origin, with the vertices that it blends.
struct Nearest {
    span: DVec3,
    blend: ArrayVec<(Vertex, f64), 3>,
}

/// The separation of the solids along the direction that would be best if the second were moved by
/// `retreat` along `start`.
pub(super) fn nearest(query: &Query, start: Vec3A, retreat: f32) -> Option<Separation> {
    let shift = (start * retreat).as_dvec3();
    let support = |direction: Vec3A| {
        let on_second = query.second_support(-direction);
        let on_first = query.first.core_support(direction);
        Vertex { span: on_second.as_dvec3() - on_first.as_dvec3() + shift, on_second }
    };
    let mut best = with_vertex(&[], support(start));
    for _ in 0..MAX_ITERATIONS {
        let vertex = support(best.span.as_vec3a());
        let distance_squared = best.span.length_squared();
        if distance_squared - best.span.dot(vertex.span) <= TOLERANCE * distance_squared {
            break;
        }
        let next = with_vertex(&best.blend, vertex);
        if next.span.length_squared() >= distance_squared {
            break;
        }
        best = next;
    }
    let point: Vec3A =
        best.blend.iter().map(|&(vertex, weight)| vertex.on_second * weight as f32).sum();
    let direction = best.span.try_normalize()?;
    // From the nearest points, which unlike support points forgive a small error in the direction.
    let gap = (best.span - shift).dot(direction) as f32 - query.rounding();
    let normal = direction.as_vec3a();
    Some(Separation { normal, gap, witness: Some(point - normal * query.second.rounding()) })
}

/// The nearest point once `new` joins. It lies on a vertex, edge or triangle that includes `new`.
fn with_vertex(old: &[(Vertex, f64)], new: Vertex) -> Nearest {
    let mut best = Nearest { span: new.span, blend: [(new, 1.0)].into_iter().collect() };
    let mut consider = |others: &[(Vertex, f64)]| {
        let rest = 1.0 - others.iter().map(|other| other.1).sum::<f64>();
        if rest < 0.0 || !others.iter().all(|other| other.1 > 0.0) {
            return;
        }
        let span =
            others.iter().fold(new.span, |sum, (v, weight)| sum + (v.span - new.span) * *weight);
        if span.length_squared() < best.span.length_squared() {
            best = Nearest { span, blend: others.iter().copied().chain([(new, rest)]).collect() };
        }
    };
    for (i, &(a, _)) in old.iter().enumerate() {
        let u = a.span - new.span;
        consider(&[(a, -new.span.dot(u) / u.dot(u))]);
        for &(b, _) in &old[..i] {
            let v = b.span - new.span;
            let normal = u.cross(v);
            let weights = [v.cross(new.span), new.span.cross(u)]
                .map(|area| area.dot(normal) / normal.dot(normal));
            consider(&[(a, weights[0]), (b, weights[1])]);
        }
    }
    best
}
