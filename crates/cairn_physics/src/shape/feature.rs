//! Support features: the vertex, edge or face of a convex solid that faces a direction. This file
//! finds one, in the solid's frame. The narrow phase clips two against each other to get contact
//! points.

use glam::{Vec3A, Vec4};
use smallvec::SmallVec;

use super::convex::radial;
use super::hull_builder::COPLANARITY;
use super::polyhedron::SQUARE_CORNERS;
use super::{Convex, Cuboid, Plane4, Polyhedron};
use crate::math::{Norm, Vec3x4, best_by, index_of_highest};

/// The vertices of a convex polygon, a segment or a point, in order.
pub(crate) type Polygon = SmallVec<[Vec3A; 20]>;

/// A point, a segment, or a flat face.
#[derive(Default)]
pub(crate) struct Feature {
    /// The vertices. The vertices of a face run anticlockwise about `normal`.
    pub points: Polygon,
    /// The outward normal of a face, and zero otherwise.
    pub normal: Vec3A,
    /// Empty unless the face is *uneven*: several faces of a hull that are nearly parallel, and
    /// count as one. Then `points` is their common outline, and this holds the support point, which
    /// fixes the plane of the face, followed by the vertices inside the outline.
    pub uneven_points: SmallVec<[Vec3A; 4]>,
}

impl Feature {
    /// A point in the plane of the face.
    #[inline]
    pub fn anchor(&self) -> Vec3A {
        self.uneven_points.first().or(self.points.first()).copied().unwrap_or_default()
    }
}

/// How many vertices the polygon has that stands in for a circle.
const CIRCLE_POINTS: usize = 16;

/// The flat end of a cylinder or cone, its *cap*, is level if the sine of its tilt is below this.
/// Its polygon then stays fixed on the solid, so that a resting contact keeps its points.
const MAX_LEVEL_TILT: f32 = 0.01;

/// A triangle's feature is its face if the cosine between its normal and the direction is at least
/// this, and otherwise a side.
const MIN_TRIANGLE_FACE_COSINE: f32 = 0.5;

impl Convex {
    /// Whether this is a hull with a side that is only nearly flat, so that the points of its
    /// feature do not lie in one plane.
    #[inline]
    pub fn has_uneven_side(&self) -> bool {
        matches!(self, Self::Hull(hull) if hull.has_uneven_side)
    }

    /// Fills an empty `feature` with the face, edge or point that best faces the unit `direction`.
    /// It includes the support point, which is the point farthest along `direction`. A half-space
    /// gives only its normal.
    #[inline]
    pub fn support_feature(&self, direction: Vec3A, feature: &mut Feature) {
        let Feature { points, normal, uneven_points } = feature;
        // For a few points, pushing is much faster than `SmallVec::extend`.
        let mut add = |point| points.push(point);
        match *self {
            Self::HalfSpace => *normal = Vec3A::Y,
            Self::Sphere { radius } => add(direction * radius),
            Self::Capsule { radius, half_length } => {
                add(direction * radius - Vec3A::Y * half_length);
                add(direction * radius + Vec3A::Y * half_length);
            }
            Self::Cylinder { radius, half_height } => {
                if direction.y.abs() > std::f32::consts::FRAC_1_SQRT_2 {
                    *normal = Vec3A::Y * direction.y.signum();
                    cap(radius, half_height, direction).for_each(add);
                } else {
                    let side = radial(direction) * radius;
                    add(side.with_y(-half_height));
                    add(side.with_y(half_height));
                }
            }
            Self::Cone { radius, half_height } => {
                let outward = radial(direction);
                let flank = (outward * (2.0 * half_height)).with_y(radius).unit();
                if -direction.y > flank.dot(direction) {
                    *normal = Vec3A::NEG_Y;
                    cap(radius, half_height, direction).for_each(add);
                } else {
                    add((outward * radius).with_y(-half_height));
                    add(Vec3A::Y * half_height);
                }
            }
            Self::Cuboid(Cuboid { half }) => {
                let axis = direction.abs().max_position();
                let sign = 1f32.copysign(direction[axis]);
                let (u, v) = (Vec3A::AXES[(axis + 1) % 3] * sign, Vec3A::AXES[(axis + 2) % 3]);
                *normal = Vec3A::AXES[axis] * sign;
                SQUARE_CORNERS.iter().for_each(|&[a, b]| add((*normal + u * a + v * b) * half));
            }
            Self::Triangle(ref triangle) => {
                let [a, b, c] = triangle.corners();
                if direction.y.abs() >= MIN_TRIANGLE_FACE_COSINE {
                    *normal = Vec3A::Y * direction.y.signum();
                    if direction.y > 0.0 { [a, b, c] } else { [a, c, b] }.into_iter().for_each(add);
                } else {
                    let sides =
                        best_by(triangle.sides(), |[start, end]| (start + end).dot(direction));
                    sides.into_iter().flat_map(|(side, _)| side).for_each(add);
                }
            }
            Self::Hull(ref hull) => {
                let vertex = hull.support(direction);
                let tolerance = -4.0 * COPLANARITY * hull.outer_radius;
                let alignments = |planes: &Plane4| {
                    // A face without the support vertex loses 2, which is the whole range of a
                    // cosine.
                    let has_vertex = planes.heights_of(vertex).cmpge(Vec4::splat(tolerance));
                    planes.normals.dot(Vec3x4::splat(direction))
                        - Vec4::select(has_vertex, Vec4::ZERO, Vec4::splat(2.0))
                };
                let face = index_of_highest(hull.plane_groups.iter().map(alignments));
                *normal = hull.planes[face].normal;
                let side = hull.side(face);
                side.map_or(hull.outline(face), |[outline, _]| outline)
                    .iter()
                    .copied()
                    .for_each(add);
                if let Some([_, inside]) = side {
                    uneven_points.push(vertex);
                    uneven_points.extend(inside.iter().copied().filter(|&it| it != vertex));
                }
            }
        }
    }
}

/// The rim of a cylinder's or cone's cap on the side of `direction`. Unless the cap is level, the
/// rim starts at the point that lies farthest along `direction`.
fn cap(radius: f32, half_height: f32, direction: Vec3A) -> impl Iterator<Item = Vec3A> {
    let normal = Vec3A::Y * direction.y.signum();
    let level = direction.with_y(0.0).length_squared() < MAX_LEVEL_TILT * MAX_LEVEL_TILT;
    let first = if level { Vec3A::X } else { radial(direction) };
    circle(first * radius, normal).map(move |point| point + normal * half_height)
}

/// The vertices of a regular polygon about the unit `axis`, anticlockwise from `first`.
pub(super) fn circle(first: Vec3A, axis: Vec3A) -> impl Iterator<Item = Vec3A> {
    const COSINES: [f32; 5] =
        [1.0, 0.923_879_5, std::f32::consts::FRAC_1_SQRT_2, 0.382_683_43, 0.0];
    let second = axis.cross(first);
    let spokes = [first, second, -first, -second, first];
    (0..CIRCLE_POINTS)
        .map(move |i| spokes[i / 4] * COSINES[i % 4] + spokes[i / 4 + 1] * COSINES[4 - i % 4])
}
