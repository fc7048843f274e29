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
    let first = support(start);
    let mut best = NearestPoint { span: first.difference, simplex: ArrayVec::new() };
    best.simplex.push((first, 1.0));
    for _ in 0..MAX_ITERATIONS {
        let vertex = support(best.span.as_vec3a());
        let distance_squared = best.span.length_squared();
        if distance_squared - best.span.dot(vertex.difference) <= TOLERANCE * distance_squared
            || !best.approach(vertex)
        {
            break;
        }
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

impl NearestPoint {
    /// Adds `new` to the simplex if that brings the point nearer, and returns whether it did. The
    /// point then lies on a vertex, edge or triangle that includes `new`.
    #[inline]
    fn approach(&mut self, new: Vertex) -> bool {
        let (origin, old) = (new.difference, &mut self.simplex);
        // The nearest point so far, and the weight of each old vertex in it.
        let (mut span, mut weights) = (origin, [0.0; 3]);
        let mut consider = |candidate: DVec3, blend: &[(usize, f64)]| {
            if candidate.length_squared() < span.length_squared() {
                (span, weights) = (candidate, [0.0; 3]);
                blend.iter().for_each(|&(index, weight)| weights[index] = weight);
            }
        };
        for (i, (a, _)) in old.iter().enumerate() {
            let u = a.difference - origin;
            let s = -origin.dot(u) / u.dot(u);
            if s > 0.0 && s <= 1.0 {
                consider(origin + u * s, &[(i, s)]);
            }
            for (j, (b, _)) in old[..i].iter().enumerate() {
                let v = b.difference - origin;
                let normal = u.cross(v);
                let (across, area) = (origin.cross(normal), normal.dot(normal));
                let (s, t) = (v.dot(across) / area, -u.dot(across) / area);
                if s > 0.0 && t > 0.0 && s + t <= 1.0 {
                    consider(origin + u * s + v * t, &[(i, s), (j, t)]);
                }
            }
        }
        if span.length_squared() >= self.span.length_squared() {
            return false;
        }
        old.iter_mut().zip(weights).for_each(|(vertex, weight)| vertex.1 = weight);
        old.retain(|vertex| vertex.1 > 0.0);
        old.push((new, 1.0 - weights.iter().sum::<f64>()));
        self.span = span;
        true
    }
}
