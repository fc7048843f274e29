//! The geometry of one *part* of a shape, which is a convex solid or a mesh, with the read-only
//! queries that both kinds answer: bounds, width, volume, mass, triangles, and which boxes of a
//! tree are near.

use std::sync::Arc;

use glam::{Vec3A, Vec4};

use super::polyhedron::SQUARE_CORNERS;
use super::{Convex, Cuboid, MassProperties, Mesh};
use crate::math::{Aabb, Aabb4, MinMax, Placement, Pose, SweptAabb, TreeQuery};

/// The geometry of one part of a shape, in the part's own frame.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Geometry {
    Convex(Convex),
    Mesh(Arc<Mesh>),
}

impl Default for Geometry {
    fn default() -> Self {
        Self::Convex(Convex::default())
    }
}

impl Geometry {
    /// Whether this is a half-space.
    #[inline]
    pub fn is_unbounded(&self) -> bool {
        matches!(self, Self::Convex(Convex::HalfSpace))
    }

    /// Whether this is a sphere or a capsule.
    pub fn is_round(&self) -> bool {
        matches!(self, Self::Convex(convex) if convex.convex_radius() > 0.0)
    }

    /// About the smallest distance across the part. Tolerances are fractions of this width.
    pub fn width(&self) -> f32 {
        match self {
            Self::Convex(convex) => convex.width(),
            Self::Mesh(mesh) => mesh.width,
        }
    }

    /// A rotation by θ radians about the part's origin moves its surface by at most θ times this
    /// radius.
    pub fn core_bounding_radius(&self) -> f32 {
        match self {
            Self::Convex(convex) => convex.core_bounding_radius(),
            Self::Mesh(mesh) => mesh.bounds.min.abs().at_least(mesh.bounds.max.abs()).length(),
        }
    }

    /// A box that holds the part at `pose`. It is quick to find, and need not be tight.
    #[inline]
    pub fn bounds(&self, pose: &Pose) -> Aabb {
        match self {
            &Self::Convex(Convex::Sphere { radius }) => {
                Aabb::from_point(pose.position).grown(radius)
            }
            _ => self.bounds_at(&Placement::from_pose(pose)),
        }
    }

    /// A box that holds the part at `placement`.
    #[inline]
    pub fn bounds_at(&self, placement: &Placement) -> Aabb {
        match self {
            Self::Convex(convex) => convex.bounds(placement),
            Self::Mesh(mesh) => mesh.bounds.transformed(placement),
        }
    }

    /// A box that holds the part in its own frame.
    pub fn local_bounds(&self) -> Aabb {
        match self {
            Self::Convex(Convex::HalfSpace) => {
                Aabb { max: Vec3A::MAX.with_y(0.0), ..Aabb::UNBOUNDED }
            }
            _ => self.bounds_at(&Placement::IDENTITY),
        }
    }

    /// A query that finds the boxes of another part's bounding-volume tree that may come within
    /// `margin` of this part. Such a box costs zero, and any other infinity, so that a search skips
    /// it. The other part lies at `placement` and moves by the vector `path`, both in this part's
    /// frame.
    pub fn proximity_query(
        &self,
        placement: &Placement,
        path: Vec3A,
        margin: f32,
    ) -> impl TreeQuery {
        ProximityQuery { geometry: self, placement: *placement, path, margin }
    }

    /// Visits the triangles of a box, a hull or a mesh. Other parts have none. Their corners go
    /// anticlockwise as seen from outside, except that a mesh keeps the winding that it was given.
    #[inline]
    pub(super) fn visit_triangles(&self, mut visit: impl FnMut([Vec3A; 3])) {
        let mut fan = |outline: &[Vec3A]| {
            outline[1..].windows(2).for_each(|edge| visit([outline[0], edge[0], edge[1]]))
        };
        match self {
            Self::Convex(Convex::Cuboid(Cuboid { half })) => {
                for (axis, sign) in (0..3).flat_map(|axis| [(axis, 1.0), (axis, -1.0)]) {
                    let [normal, u, v] =
                        [0, 1, 2].map(|turn| Vec3A::AXES[(axis + turn) % 3] * half);
                    fan(&SQUARE_CORNERS.map(|[a, b]| (normal + u * a) * sign + v * b));
                }
            }
            Self::Convex(Convex::Hull(hull)) => {
                (0..hull.planes.len()).for_each(|face| fan(hull.outline(face)))
            }
            Self::Mesh(mesh) => mesh.sample(usize::MAX).for_each(|facet| fan(&facet.corners())),
            Self::Convex(_) => {}
        }
    }

    /// The volume in m³. An open mesh counts as closed by a fan of triangles across its rim.
    pub fn volume(&self) -> f32 {
        match self {
            Self::Mesh(mesh) if !mesh.is_closed() => {
                self.immersed(super::Plane { normal: Vec3A::Y, offset: f32::MAX }).volume
            }
            _ => self.mass_properties(1.0).mass,
        }
    }

    /// The farthest that the part reaches along a unit `direction`.
    pub fn reach_along(&self, direction: Vec3A) -> f32 {
        match self {
            Self::Convex(solid) => {
                solid.core_support(direction).dot(direction) + solid.convex_radius()
            }
            Self::Mesh(mesh) => mesh.support(direction).dot(direction),
        }
    }

    pub fn mass_properties(&self, density: f32) -> MassProperties {
        match self {
            Self::Convex(convex) => convex.mass_properties(density),
            Self::Mesh(mesh) => mesh.mass.scaled(density),
        }
    }
}

/// Finds the boxes of a moving part that come within `margin` of `geometry`. The moving part lies
/// at `placement` and moves along `path`, both in the frame of `geometry`.
struct ProximityQuery<'a> {
    geometry: &'a Geometry,
    placement: Placement,
    path: Vec3A,
    margin: f32,
}

impl TreeQuery for ProximityQuery<'_> {
    fn cost(&self, bounds: &Aabb) -> f32 {
        // The cost of a box for a swept box is the share of `path` at which the two first meet.
        let swept =
            SweptAabb::new(bounds.transformed(&self.placement).grown(self.margin), self.path);
        let mut is_near = swept.cost(&self.geometry.local_bounds()) <= 1.0;
        if let (true, Geometry::Mesh(mesh)) = (is_near, self.geometry) {
            is_near = false;
            // A negative limit ends the search at the first triangle.
            mesh.search(&swept, &mut 1.0, |_, limit| (is_near, *limit) = (true, -1.0));
        }
        if is_near { 0.0 } else { f32::INFINITY }
    }

    fn costs(&self, boxes: &Aabb4) -> Vec4 {
        // An unused place among the four holds an empty box, whose minimum exceeds its maximum.
        let cost = |bounds: Aabb| {
            if bounds.min.x <= bounds.max.x { self.cost(&bounds) } else { f32::INFINITY }
        };
        Vec4::from([0, 1, 2, 3].map(|index| cost(boxes.get(index))))
    }
}
