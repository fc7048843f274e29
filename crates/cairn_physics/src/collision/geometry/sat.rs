//! The separating-axis test (SAT) for solids with flat faces.
//!
//! The best axis is a face normal of one solid, or is perpendicular to an edge of each. Pairs of
//! edges are pruned on the Gauss map, the sphere of normals, where an edge is the arc between the
//! normals of its two faces. Unlike GJK, the test stays well posed at exact touch, where rigid
//! contacts come to rest.
//!
//! Each [`Separation`] is in the first solid's frame, with its normal towards the second solid and
//! a gap that is negative in overlap. An axis replaces an earlier face normal only if its gap is
//! larger by the query's `face_preference`, so that solids which lie flush keep one normal.

use glam::{Mat3A, Vec3A};
use smallvec::SmallVec;

use super::round::nearest_points;
use super::{ConvexQuery, Separation};
use crate::math::{MinMax, Norm, Placement, max};
use crate::shape::{Cuboid, Edge, Plane, Polyhedron, Triangle};

/// Two edges count as parallel if the squared sine of their angle is below this. They then give no
/// axis, and the faces beside them decide.
const PARALLEL_SINE_SQUARED: f32 = 1e-5;

/// A face contact that overlaps by less than this fraction of the thinner solid's width is taken
/// without a search for a better axis.
const MAX_SHALLOW_OVERLAP: f32 = 0.05;

/// Tests the fifteen axes of two boxes, three at a time.
#[inline]
pub(super) fn cuboids(query: &ConvexQuery, first: &Cuboid, second: &Cuboid) -> Separation {
    let Placement { rotation, position } = query.placement;
    let abs_rotation = rotation.abs();
    let gaps1 = position.abs() - first.half - abs_rotation * second.half;
    let gaps2 = rotation.mul_transpose_vec3a(position).abs()
        - second.half
        - abs_rotation.mul_transpose_vec3a(first.half);
    let (axis, gap) = if gaps2.greatest() > gaps1.greatest() + query.face_preference() {
        (rotation.col(gaps2.max_position()), gaps2.greatest())
    } else {
        (Vec3A::AXES[gaps1.max_position()], gaps1.greatest())
    };
    let outward = |axis: Vec3A| axis * 1f32.copysign(axis.dot(position));
    let face = Separation { normal: outward(axis), gap, witness: None };
    if gap > query.range {
        return face;
    }

    let mut best = (gap + query.face_preference(), None);
    for i in 0..3 {
        // Row j of `axes` is edge i of the first box crossed with edge j of the second.
        let cross = |j: usize| Vec3A::AXES[i].cross(rotation.col(j));
        let axes = Mat3A::from_cols(cross(0), cross(1), cross(2)).transpose();
        let squares =
            axes.x_axis * axes.x_axis + axes.y_axis * axes.y_axis + axes.z_axis * axes.z_axis;
        let radii = axes.abs() * first.half + (axes * rotation).abs() * second.half;
        let gaps = ((axes * position).abs() - radii) / squares.map(f32::sqrt);
        let gaps =
            Vec3A::select(squares.cmpgt(Vec3A::splat(PARALLEL_SINE_SQUARED)), gaps, Vec3A::MIN);
        if gaps.greatest() > best.0 {
            best = (gaps.greatest(), Some((i, gaps.max_position())));
        }
    }
    let (gap, Some((i, j))) = best else { return face };
    let normal = outward(Vec3A::AXES[i].cross(rotation.col(j)).unit());
    let edge = |corner: Vec3A, axis: usize| [corner, corner - 2.0 * corner * Vec3A::AXES[axis]];
    let edge1 = edge(first.support(normal), i);
    let edge2 = edge(second.support(rotation.mul_transpose_vec3a(-normal)), j);
    let [_, witness] = nearest_points(edge1, edge2.map(|end| query.placement.transform_point(end)));
    Separation { normal, gap, witness: Some(witness) }
}

/// Tests the faces of each polyhedron, and then the pairs of edges. Stops early once no axis can do
/// better, or the gap exceeds the query's `range`.
pub(super) fn polyhedra(
    query: &ConvexQuery,
    first: &impl Polyhedron,
    second: &impl Polyhedron,
) -> Separation {
    let (forward, backward) = (query.placement, query.placement.inverse());
    let preference = query.face_preference();
    let face1 = best_face(first, second, &forward);
    let mut best = Separation { normal: face1.plane.normal, gap: face1.gap, witness: None };
    // No axis beats a face that has the other solid's nearest vertex over it. A vertex deep under
    // the face proves nothing: it may be the far corner of a solid that only just touches.
    let is_near = |face: &FaceGap| face.gap > -MAX_SHALLOW_OVERLAP * query.size;
    if best.gap > query.range || (is_near(&face1) && first.contains(face1.projection(), preference))
    {
        return best;
    }
    let face2 = best_face(second, first, &backward);
    if face2.gap > best.gap + preference {
        best =
            Separation { normal: forward.rotation * -face2.plane.normal, gap: face2.gap, ..best };
    }
    if best.gap > query.range
        || (is_near(&face2) && second.contains(face2.projection(), preference))
    {
        return best;
    }

    let mut gap_to_beat = best.gap + preference;
    let place = |edge: Edge| Edge {
        ends: edge.ends.map(|end| forward.transform_point(end)),
        normals: edge.normals.map(|normal| forward.rotation * -normal),
    };
    let edges2: SmallVec<[Edge; 16]> =
        promising_edges(second, backward.position, first.inner_radius() + gap_to_beat)
            .map(place)
            .collect();
    for edge1 in promising_edges(first, forward.position, second.inner_radius() + gap_to_beat) {
        for edge2 in &edges2 {
            let Some(normal) = edge_pair_axis(&edge1, edge2) else { continue };
            if normal.dot(edge2.ends[0] - edge1.ends[0]) <= gap_to_beat {
                continue;
            }
            // The gap is measured again on the whole solids, so that rounding cannot invent one.
            let along = query.separation_along(normal);
            if along.gap > gap_to_beat {
                gap_to_beat = along.gap;
                best = Separation {
                    witness: Some(nearest_points(edge1.ends, edge2.ends)[1]),
                    ..along
                };
            }
        }
    }
    best
}

/// The better of `best` and the in-plane normals of two triangles' sides. Where the triangles are
/// perpendicular, those normals lie at the ends of the edges' arcs on the Gauss map, and the edge
/// test may miss them.
pub(super) fn with_side_normals(
    query: &ConvexQuery,
    [first, second]: [&Triangle; 2],
    best: Separation,
) -> Separation {
    if best.gap > 0.0 {
        return best;
    }
    // In its own frame a triangle lies in the plane y = 0, anticlockwise about its normal +Y.
    let outward = |[start, end]: [Vec3A; 2]| (end - start).cross(Vec3A::Y).normalize_or(Vec3A::Y);
    let inward = second.sides().map(|side| query.placement.rotation * -outward(side));
    let sides = first
        .sides()
        .map(outward)
        .into_iter()
        .chain(inward)
        .map(|normal| query.separation_along(normal));
    sides.fold(
        best,
        |best, side| if side.gap > best.gap + query.face_preference() { side } else { best },
    )
}

/// How far another solid lies above one face, in the frame of the face's solid.
struct FaceGap {
    plane: Plane,
    /// The other solid's nearest vertex.
    vertex: Vec3A,
    gap: f32,
}

impl FaceGap {
    /// The projection of `vertex` onto the face's plane.
    fn projection(&self) -> Vec3A {
        self.vertex - self.plane.normal * self.gap
    }
}

/// The face of `owner` that `other` is farthest above. `placement` is the transform from the frame
/// of `other` to that of `owner`.
#[inline]
fn best_face(owner: &impl Polyhedron, other: &impl Polyhedron, placement: &Placement) -> FaceGap {
    let measure = |plane: Plane| {
        let inward = placement.rotation.mul_transpose_vec3a(-plane.normal);
        let vertex = placement.transform_point(other.support(inward));
        FaceGap { plane, vertex, gap: plane.height_of(vertex) }
    };
    // The ball inside `other` bounds each gap from above, which spares most support searches.
    let bound = |plane: &Plane| plane.height_of(placement.position) - other.inner_radius();
    let (likeliest, _) = crate::math::best_by(owner.planes(), bound).expect("a solid has faces");
    let mut best = measure(likeliest);
    for plane in owner.planes() {
        if bound(&plane) > best.gap && plane != likeliest {
            let next = measure(plane);
            best = if next.gap > best.gap { next } else { best };
        }
    }
    best
}

/// The edges that have a normal along which `center` lies more than `height` above the edge.
/// `center` is the other solid's origin, in the frame of `owner`. With `height` as that solid's
/// inner radius plus the gap to beat, no other edge can beat that gap.
#[inline]
fn promising_edges(
    owner: &impl Polyhedron,
    center: Vec3A,
    height: f32,
) -> impl Iterator<Item = Edge> {
    owner.edges().filter(move |&Edge { ends, normals: [a, b] }| {
        let offset = center - ends[0];
        let higher = max(a.dot(offset), b.dot(offset));
        // A normal between a and b is a blend of them, lengthened by at most 1/cos(half their
        // angle).
        let half_cosine_squared = 0.5 + 0.5 * a.dot(b);
        higher > height || (higher > 0.0 && higher * higher > height * height * half_cosine_squared)
    })
}

/// The axis that is perpendicular to both edges, if their arcs cross on the Gauss map. It is a unit
/// vector that points out of the first solid. Both edges must be in one frame, and the normals of
/// `second` must already be negated.
#[inline]
fn edge_pair_axis(first: &Edge, second: &Edge) -> Option<Vec3A> {
    let (d1, d2) = (first.ends[1] - first.ends[0], second.ends[1] - second.ends[0]);
    let straddles = |[a, b]: [Vec3A; 2], along: Vec3A| a.dot(along) * b.dot(along) < 0.0;
    if !(straddles(first.normals, d2) && straddles(second.normals, d1)) {
        return None;
    }
    let normal = d1.cross(d2);
    let side = |[a, b]: [Vec3A; 2]| (a + b).dot(normal);
    let crossing = side(first.normals) * side(second.normals) > 0.0
        && normal.length_squared()
            > PARALLEL_SINE_SQUARED * d1.length_squared() * d2.length_squared();
    crossing.then(|| normal.unit() * side(first.normals).signum())
}
