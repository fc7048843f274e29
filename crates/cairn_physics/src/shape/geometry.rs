use std::sync::Arc;

use glam::Vec3A;

use super::{Convex, MassProperties, Mesh};
use crate::math::{Aabb, Placement, Pose};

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
            Self::Mesh(mesh) => mesh.bounds.min.abs().max(mesh.bounds.max.abs()).length(),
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
            Self::Mesh(mesh) => {
                let half: Vec3A = placement.rotation.abs() * mesh.bounds.extents() * 0.5;
                Aabb::around(placement.apply(mesh.bounds.center()), half)
            }
        }
    }

    pub fn mass_properties(&self, density: f32) -> MassProperties {
        match self {
            Self::Convex(convex) => convex.mass_properties(density),
            Self::Mesh(mesh) => mesh.mass.scaled(density),
        }
    }
}
