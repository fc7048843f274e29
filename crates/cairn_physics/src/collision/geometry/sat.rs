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

use glam::{Vec3A, Vec3Swizzles, Vec4};
use smallvec::SmallVec;

use super::round::nearest_points;
use super::{ConvexQuery, Separation};
use crate::math::{MinMax, Norm, Placement, index_of_highest, min, set_bits};
use crate::shape::{Cuboid, Edge, Plane, Plane4, Polyhedron, Triangle};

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
    let (rows, abs_rows) = (rotation.transpose(), abs_rotation.transpose());
    for i in 0..3 {
        // Lane j is for edge i of the first box crossed with edge j of the second.
        let (u, v) = ((i + 1) % 3, (i + 2) % 3);
        let squares = rows.col(u) * rows.col(u) + rows.col(v) * rows.col(v);
        let distances = rows.col(u) * position[v] - rows.col(v) * position[u];
        let radii = abs_rows.col(v) * first.half[u]
            + abs_rows.col(u) * first.half[v]
            + abs_rows.col(i).zxy() * second.half.yzx()
            + abs_rows.col(i).yzx() * second.half.zxy();
        let gaps = (distances.abs() - radii) / squares.map(f32::sqrt);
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
    if face1.is_decisive(query, first) {
        return best;
    }
    let face2 = best_face(second, first, &backward);
    if face2.gap > best.gap + preference {
        best =
            Separation { normal: forward.rotation * -face2.plane.normal, gap: face2.gap, ..best };
    }
    if best.gap > query.range || face2.is_decisive(query, second) {
        return best;
    }

    let mut gap_to_beat = best.gap + preference;
    let mut edges2 = SmallVec::<[Edge; 16]>::new();
    face2
        .inside
        .promising_edges(second, gap_to_beat, |edge| edges2.push(facing_edge(edge, &forward)));
    if edges2.is_empty() {
        return best;
    }
    face1.inside.promising_edges(first, gap_to_beat, |edge1| {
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
    });
    best
}

/// As [`polyhedra`], where the first solid is a triangle. The heights of its three corners over the
/// second's planes give the exact gap along their normals, so those need no support point.
pub(super) fn triangle(
    query: &ConvexQuery,
    first: &Triangle,
    second: &impl Polyhedron,
) -> Separation {
    let (placement, preference) = (&query.placement, query.face_preference());
    let measure = |face| FaceGap::of(first.plane(face), second, placement);
    let nearer = usize::from(placement.position.y < 0.0);
    let mut face = measure(nearer);
    if -placement.position.y.abs() - second.inner_radius() > face.gap {
        face = face.or_better(measure(1 - nearer));
    }
    let mut best = Separation { normal: face.plane.normal, gap: face.gap, witness: None };
    if face.is_decisive(query, first) {
        return best;
    }

    let (corners, local) =
        (first.corners(), |it| placement.inverse_rotate(it - placement.position));
    let [a, b, c] = [local(corners[0]), local(corners[1]), local(corners[2])];
    let gaps = |it: &Plane4| it.heights_of(a).at_most(it.heights_of(b)).at_most(it.heights_of(c));
    let plane = second.plane(index_of_highest(second.plane_groups().as_ref().iter().map(gaps)));
    let gap = min(min(plane.height_of(a), plane.height_of(b)), plane.height_of(c));
    if gap > best.gap + preference {
        best = Separation { normal: placement.rotation * -plane.normal, gap, witness: None };
    }

    let mut gap_to_beat = best.gap + preference;
    let groups = second.edge_groups();
    for (group, edges) in groups.as_ref().iter().enumerate() {
        if best.gap > query.range {
            break;
        }
        for bit in set_bits(edges.clear_sides([a, b, c], gap_to_beat)) {
            let (index, side) =
                (4 * group + bit % 4, [corners[bit / 4], corners[(bit / 4 + 1) % 3]]);
            if index >= second.edge_count() {
                continue;
            }
            let edge = facing_edge(second.edge(index), placement);
            if let Some(normal) = common_normal(side, edge.ends) {
                let outward = normal.dot(edge.normals[0] + edge.normals[1]).signum();
                let along = query.separation_along(normal.unit() * outward);
                if along.gap > gap_to_beat {
                    gap_to_beat = along.gap;
                    best =
                        Separation { witness: Some(nearest_points(side, edge.ends)[1]), ..along };
                }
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

/// A ball and a vertex of one solid, in the frame of another. The gap along any of the other's
/// normals is at most that of either, which rules out most faces and edges at a glance.
#[derive(Clone, Copy)]
struct InnerBound {
    center: Vec3A,
    radius: f32,
    vertex: Vec3A,
}

impl InnerBound {
    /// Visits the edges of `owner` that have a normal along which the gap may exceed `gap`.
    #[inline(always)]
    fn promising_edges(&self, owner: &impl Polyhedron, gap: f32, mut visit: impl FnMut(Edge)) {
        let groups = owner.edge_groups();
        // The bits of eight groups are gathered without a branch.
        for (chunk, groups) in groups.as_ref().chunks(8).enumerate() {
            let mut mask = 0;
            for (group, edges) in groups.iter().enumerate() {
                let by_ball = edges.lie_below(self.center, self.radius + gap);
                mask |= (by_ball & edges.lie_below(self.vertex, gap)) << (4 * group);
            }
            for index in set_bits(mask).map(|bit| 32 * chunk + bit) {
                if index < owner.edge_count() {
                    visit(owner.edge(index));
                }
            }
        }
    }
}

/// How far another solid lies above one face, in the frame of the face's solid.
struct FaceGap {
    plane: Plane,
    /// The bound on the other solid, with its nearest vertex.
    inside: InnerBound,
    gap: f32,
}

impl FaceGap {
    /// `placement` is the transform from the frame of `other` to that of the plane.
    #[inline(always)]
    fn of(plane: Plane, other: &impl Polyhedron, placement: &Placement) -> Self {
        let vertex =
            placement.transform_point(other.support(placement.inverse_rotate(-plane.normal)));
        let inside =
            InnerBound { center: placement.position, radius: other.inner_radius(), vertex };
        Self { plane, inside, gap: plane.height_of(vertex) }
    }

    #[inline(always)]
    fn or_better(self, other: Self) -> Self {
        if other.gap > self.gap { other } else { self }
    }

    /// Whether the face puts the solids out of range, or no axis can beat it because the nearest
    /// vertex is over it. A vertex deep under the face proves nothing: it may be the far corner of
    /// a solid that only just touches.
    #[inline]
    fn is_decisive(&self, query: &ConvexQuery, owner: &impl Polyhedron) -> bool {
        let projection = self.inside.vertex - self.plane.normal * self.gap;
        self.gap > query.range
            || self.gap > -MAX_SHALLOW_OVERLAP * query.size
                && owner.contains(projection, query.face_preference())
    }
}

/// The face of `owner` that `other` is farthest above. `placement` is the transform from the frame
/// of `other` to that of `owner`.
#[inline]
fn best_face(owner: &impl Polyhedron, other: &impl Polyhedron, placement: &Placement) -> FaceGap {
    let (center, radius) = (placement.position, other.inner_radius());
    let measure = |face: usize| FaceGap::of(owner.plane(face), other, placement);
    let likeliest = owner.best_face(center.extend(1.0));
    let mut best = measure(likeliest);
    for (group, planes) in owner.plane_groups().as_ref().iter().enumerate() {
        let bounds =
            (planes.heights_of(center) - radius).at_most(planes.heights_of(best.inside.vertex));
        for face in
            set_bits(bounds.cmpgt(Vec4::splat(best.gap)).bitmask()).map(|lane| 4 * group + lane)
        {
            if face != likeliest && face < owner.face_count() {
                best = best.or_better(measure(face));
            }
        }
    }
    best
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
    let normal = common_normal(first.ends, second.ends)?;
    let side = |[a, b]: [Vec3A; 2]| (a + b).dot(normal);
    let crossing = side(first.normals) * side(second.normals) > 0.0;
    crossing.then(|| normal.unit() * side(first.normals).signum())
}

/// A vector that is perpendicular to two segments, unless they are parallel.
#[inline]
fn common_normal(first: [Vec3A; 2], second: [Vec3A; 2]) -> Option<Vec3A> {
    let (d1, d2) = (first[1] - first[0], second[1] - second[0]);
    let (normal, least) =
        (d1.cross(d2), PARALLEL_SINE_SQUARED * d1.length_squared() * d2.length_squared());
    (normal.length_squared() > least).then_some(normal)
}

/// An edge of the second solid in the frame of the first, with its normals negated.
#[inline(always)]
fn facing_edge(Edge { ends, normals }: Edge, placement: &Placement) -> Edge {
    Edge {
        ends: [placement.transform_point(ends[0]), placement.transform_point(ends[1])],
        normals: [placement.rotation * -normals[0], placement.rotation * -normals[1]],
    }
}
