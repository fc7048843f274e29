//! Convex solids, and what collision asks of each: support points, flat faces, width and bounds.

use std::sync::Arc;

use glam::{Vec2, Vec3A, Vec4};

use super::hull::Hull;
use super::{Cuboid, Plane, Polyhedron, Triangle};
use crate::limits::MAX_LENGTH;
use crate::math::{Aabb, MinMax, Placement, Vec3x4};

/// A convex solid in its own frame, around the origin. One with an axis stands along Y, and a cone
/// has its tip at +Y. A capsule's `half_length` leaves out its caps.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Convex {
    Sphere {
        radius: f32,
    },
    Capsule {
        radius: f32,
        half_length: f32,
    },
    Cylinder {
        radius: f32,
        half_height: f32,
    },
    Cone {
        radius: f32,
        half_height: f32,
    },
    Cuboid(Cuboid),
    Hull(Arc<Hull>),
    /// One triangle of a mesh, for the length of one query. No shape has it as a part.
    Triangle(Triangle),
    /// Everything below y = 0.
    #[default]
    HalfSpace,
}

impl Convex {
    /// The convex radius. A sphere is a point and a capsule is a segment, their *core*, grown by
    /// this radius. Every other solid is its own core, with a radius of zero.
    #[inline]
    pub fn convex_radius(&self) -> f32 {
        match *self {
            Self::Sphere { radius } | Self::Capsule { radius, .. } => radius,
            _ => 0.0,
        }
    }

    /// The support point of the core: the point that lies farthest along `direction`. A half-space
    /// has none, and gives the origin.
    #[inline]
    pub fn core_support(&self, direction: Vec3A) -> Vec3A {
        match *self {
            Self::Sphere { .. } | Self::HalfSpace => Vec3A::ZERO,
            Self::Capsule { half_length, .. } => Vec3A::Y * half_length.copysign(direction.y),
            Self::Cylinder { radius, half_height } => {
                radial(direction) * radius + Vec3A::Y * half_height.copysign(direction.y)
            }
            Self::Cone { radius, half_height } => {
                let tip = Vec3A::Y * half_height;
                let rim = radial(direction) * radius - tip;
                if (tip - rim).dot(direction) > 0.0 { tip } else { rim }
            }
            Self::Cuboid(ref cuboid) => cuboid.support(direction),
            Self::Hull(ref hull) => hull.support(direction),
            Self::Triangle(ref triangle) => triangle.support(direction),
        }
    }

    /// For each of four directions, its dot product with the [`core_support`](Self::core_support).
    #[inline(always)]
    pub fn core_reach(&self, directions: &Vec3x4) -> Vec4 {
        let Vec3x4 { x, y, z } = *directions;
        let across = || (x * x + z * z).map(f32::sqrt);
        let farthest = |points: &[Vec3A]| {
            let reaches = points.iter().map(|&point| directions.dot(Vec3x4::splat(point)));
            reaches.fold(Vec4::NEG_INFINITY, MinMax::at_least)
        };
        match *self {
            Self::Sphere { .. } | Self::HalfSpace => Vec4::ZERO,
            Self::Capsule { half_length, .. } => y.abs() * half_length,
            Self::Cylinder { radius, half_height } => across() * radius + y.abs() * half_height,
            Self::Cone { radius, half_height } => {
                (across() * radius - y * half_height).at_least(y * half_height)
            }
            Self::Cuboid(Cuboid { half }) => x.abs() * half.x + y.abs() * half.y + z.abs() * half.z,
            Self::Hull(ref hull) => farthest(&hull.vertices),
            Self::Triangle(ref triangle) => farthest(&triangle.corners()),
        }
    }

    /// The flat face that a point in homogeneous coordinates is highest above, if the solid has any
    /// flat face. With a `w` of zero it is the face that is turned most towards that direction.
    #[inline]
    pub fn best_face(&self, point: Vec4) -> Option<Plane> {
        match *self {
            Self::Sphere { .. } | Self::Capsule { .. } | Self::HalfSpace => None,
            Self::Cylinder { half_height, .. } if point.y >= 0.0 => {
                Some(Plane { normal: Vec3A::Y, offset: half_height })
            }
            Self::Cylinder { half_height, .. } | Self::Cone { half_height, .. } => {
                Some(Plane { normal: Vec3A::NEG_Y, offset: half_height })
            }
            Self::Cuboid(ref cuboid) => Some(cuboid.plane(cuboid.best_face(point))),
            Self::Hull(ref hull) => Some(hull.plane(hull.best_face(point))),
            Self::Triangle(ref triangle) => Some(triangle.plane(triangle.best_face(point))),
        }
    }

    /// Whether a point in the plane of a flat face lies on that face, within `tolerance`.
    #[inline]
    pub fn face_contains(&self, point: Vec3A, tolerance: f32) -> bool {
        match *self {
            Self::Sphere { .. } | Self::Capsule { .. } => false,
            Self::Cylinder { radius, .. } | Self::Cone { radius, .. } => {
                Vec2::new(point.x, point.z).length() <= radius + tolerance
            }
            Self::Cuboid(ref cuboid) => cuboid.contains(point, tolerance),
            Self::Hull(ref hull) => hull.contains(point, tolerance),
            Self::Triangle(ref triangle) => triangle.contains(point, tolerance),
            Self::HalfSpace => true,
        }
    }

    /// About the smallest distance across the solid. Tolerances are fractions of this width. It is
    /// zero for a triangle, and `MAX_LENGTH` for a half-space.
    pub fn width(&self) -> f32 {
        2.0 * match *self {
            Self::Sphere { radius } | Self::Capsule { radius, .. } => radius,
            Self::Cylinder { radius, half_height } => radius.min(half_height),
            // From the origin to the flank, which is nearer than the base.
            Self::Cone { radius, half_height } => {
                radius * half_height / Vec2::new(radius, 2.0 * half_height).length()
            }
            Self::Cuboid(ref cuboid) => cuboid.inner_radius(),
            Self::Hull(ref hull) => hull.inner_radius(),
            Self::Triangle(_) => 0.0,
            Self::HalfSpace => MAX_LENGTH,
        }
    }

    /// The distance from the origin to the farthest point of the core. A rotation by θ radians
    /// moves the surface by at most θ times this radius.
    pub fn core_bounding_radius(&self) -> f32 {
        match *self {
            Self::Sphere { .. } => 0.0,
            Self::Capsule { half_length, .. } => half_length,
            Self::Cylinder { radius, half_height } | Self::Cone { radius, half_height } => {
                Vec2::new(radius, half_height).length()
            }
            Self::Cuboid(Cuboid { half }) => half.length(),
            Self::Hull(ref hull) => hull.outer_radius,
            Self::Triangle(Triangle { corners_xz: flat }) => {
                flat.map(Vec2::length).into_iter().fold(0.0, f32::max)
            }
            Self::HalfSpace => MAX_LENGTH,
        }
    }

    /// A box that holds the solid at `placement`.
    #[inline]
    pub fn bounds(&self, placement: &Placement) -> Aabb {
        let rotated = |half: Vec3A| placement.rotation.abs() * half;
        let half_extents = match *self {
            Self::Sphere { radius } => Vec3A::splat(radius),
            Self::Capsule { radius, half_length } => {
                placement.rotation.y_axis.abs() * half_length + radius
            }
            Self::Cylinder { radius, half_height } | Self::Cone { radius, half_height } => {
                rotated(Vec3A::new(radius, half_height, radius))
                    .at_most(Vec3A::splat(self.core_bounding_radius()))
            }
            Self::Cuboid(Cuboid { half }) => rotated(half),
            Self::Hull(ref hull) => {
                rotated(hull.half_extents).at_most(Vec3A::splat(hull.outer_radius))
            }
            Self::Triangle(ref triangle) => {
                return Aabb::from_points(
                    triangle.corners().map(|corner| placement.transform_point(corner)),
                );
            }
            Self::HalfSpace => return Aabb::UNBOUNDED,
        };
        Aabb::from_center(placement.position, half_extents)
    }
}

/// The unit vector along the part of `direction` that is perpendicular to the Y axis, or +X if
/// there is no such part.
#[inline]
pub(super) fn radial(direction: Vec3A) -> Vec3A {
    direction.with_y(0.0).normalize_or(Vec3A::X)
}
