use std::sync::Arc;

use glam::{Vec3A, Vec4};

use super::{Convex, MassProperties, Mesh};
use crate::math::{Aabb, Aabb4, MinMax, Placement, Pose, SweptAabb, TreeQuery};

/// What one part of a shape is.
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
    #[inline]
    pub fn is_unbounded(&self) -> bool {
        matches!(self, Self::Convex(Convex::HalfSpace))
    }

    /// Whether it is a ball or a capsule.
    pub fn is_round(&self) -> bool {
        matches!(self, Self::Convex(convex) if convex.rounding() > 0.0)
    }

    /// As [`Convex::width`].
    pub fn width(&self) -> f32 {
        match self {
            Self::Convex(convex) => convex.width(),
            Self::Mesh(mesh) => mesh.width,
        }
    }

    /// As [`Convex::core_radius`].
    pub fn core_radius(&self) -> f32 {
        match self {
            Self::Convex(convex) => convex.core_radius(),
            Self::Mesh(mesh) => mesh.bounds.min.abs().at_least(mesh.bounds.max.abs()).length(),
        }
    }

    /// A box that holds it, quickly.
    #[inline]
    pub fn bounds(&self, pose: &Pose) -> Aabb {
        match self {
            &Self::Convex(Convex::Sphere { radius }) => Aabb::at(pose.position).grown(radius),
            _ => self.bounds_at(&Placement::of(pose)),
        }
    }

    #[inline]
    pub fn bounds_at(&self, placement: &Placement) -> Aabb {
        match self {
            Self::Convex(convex) => convex.bounds(placement),
            Self::Mesh(mesh) => mesh.bounds.placed(placement),
        }
    }

    /// In its own frame.
    pub fn local_bounds(&self) -> Aabb {
        match self {
            Self::Convex(Convex::HalfSpace) => {
                Aabb { max: Vec3A::MAX.with_y(0.0), ..Aabb::EVERYWHERE }
            }
            _ => self.bounds_at(&Placement::IDENTITY),
        }
    }

    /// A tree_query for the boxes of another part that come within `margin` of this one. The other lies at `placement`,
    /// and moves along `path`.
    pub fn seen_from(&self, placement: &Placement, path: Vec3A, margin: f32) -> impl TreeQuery {
        Proximity { geometry: self, placement: *placement, path, margin }
    }

    pub fn mass_properties(&self, density: f32) -> MassProperties {
        match self {
            Self::Convex(convex) => convex.mass_properties(density),
            Self::Mesh(mesh) => mesh.mass.scaled(density),
        }
    }
}

struct Proximity<'a> {
    geometry: &'a Geometry,
    placement: Placement,
    path: Vec3A,
    margin: f32,
}

impl TreeQuery for Proximity<'_> {
    fn cost(&self, bounds: &Aabb) -> f32 {
        let beam = SweptAabb::new(bounds.placed(&self.placement).grown(self.margin), self.path);
        let mut is_near = beam.cost(&self.geometry.local_bounds()) <= 1.0;
        if let (true, Geometry::Mesh(mesh)) = (is_near, self.geometry) {
            is_near = false;
            mesh.search(&beam, &mut 1.0, |_, limit| (is_near, *limit) = (true, -1.0));
        }
        if is_near { 0.0 } else { f32::INFINITY }
    }

    fn costs(&self, boxes: &Aabb4) -> Vec4 {
        let cost = |bounds: Aabb| {
            if bounds.min.x <= bounds.max.x { self.cost(&bounds) } else { f32::INFINITY }
        };
        Vec4::from([0, 1, 2, 3].map(|index| cost(boxes.get(index))))
    }
}
