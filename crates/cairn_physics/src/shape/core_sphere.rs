//! Small balls inside a part. While they are on the right side of a wall, so is the part.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::Geometry;

/// The most core spheres that a part has.
const MAX_CORE_SPHERES: usize = 8;

/// As shares of the width: small enough to clear what the part slides on.
const CONVEX_RADIUS: f32 = 0.2;
const MESH_RADIUS: f32 = 0.05;
const SHEET_ALLOWANCE: f32 = 0.2;

#[derive(Clone, Copy, Debug)]
pub(crate) struct CoreSphere {
    /// In the frame of the part.
    pub center: Vec3A,
    pub radius: f32,
    /// How far it may go into something. That of an open mesh has no inside to lie in, and so touches what that does.
    pub allowance: f32,
}

type CoreSpheres = ArrayVec<CoreSphere, MAX_CORE_SPHERES>;

impl Geometry {
    pub fn core_spheres(&self) -> CoreSpheres {
        let core_sphere = |center, share: f32| CoreSphere {
            center,
            radius: share * self.width(),
            allowance: 0.0,
        };
        match self {
            _ if self.is_unbounded() => CoreSpheres::new(),
            Self::Mesh(mesh) if mesh.is_closed() => mesh
                .sample(MAX_CORE_SPHERES)
                .map(|facet| core_sphere(facet.behind(), MESH_RADIUS))
                .collect(),
            Self::Mesh(mesh) => {
                let core_spheres =
                    mesh.sample(MAX_CORE_SPHERES).map(|facet| core_sphere(facet.center(), 0.0));
                core_spheres
                    .map(|core_sphere| CoreSphere {
                        allowance: SHEET_ALLOWANCE * mesh.width,
                        ..core_sphere
                    })
                    .collect()
            }
            Self::Convex(_) => [core_sphere(Vec3A::ZERO, CONVEX_RADIUS)].into_iter().collect(),
        }
    }
}
