//! Chooses the *core spheres* of a part, which is one convex solid or mesh of a shape. They are
//! small spheres inside it. While they have not crossed a wall, the part has not tunnelled through
//! it. Continuous collision detection (CCD) sweeps them, and collision between two meshes uses them
//! too.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::Geometry;

/// The most core spheres that a part has.
const MAX_CORE_SPHERES: usize = 8;

/// The radius of a convex solid's core sphere, as a fraction of the solid's width. It is small
/// enough to clear whatever the solid slides on.
const CONVEX_CORE_RADIUS: f32 = 0.2;

/// The radius of a closed mesh's core spheres, as a fraction of the mesh's width. It is small
/// enough to clear whatever the mesh slides on.
const MESH_CORE_RADIUS: f32 = 0.05;

/// How deep an open mesh's core spheres may penetrate, as a fraction of the mesh's width.
const OPEN_MESH_ALLOWANCE: f32 = 0.2;

/// A sphere inside a part, which CCD sweeps in place of the part.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CoreSphere {
    /// The centre, in the frame of the part.
    pub center: Vec3A,
    pub radius: f32,
    /// How deep the sphere may penetrate another shape, in metres. An open mesh has no inside, so
    /// its spheres are points on its surface, which touch whatever the mesh touches. Other spheres
    /// have no allowance.
    pub allowance: f32,
}

type CoreSpheres = ArrayVec<CoreSphere, MAX_CORE_SPHERES>;

impl Geometry {
    /// The part's core spheres: one for a convex solid, several spread over a mesh, and none for a
    /// half-space.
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
                .map(|facet| core_sphere(facet.point_behind(), MESH_CORE_RADIUS))
                .collect(),
            Self::Mesh(mesh) => {
                let core_spheres =
                    mesh.sample(MAX_CORE_SPHERES).map(|facet| core_sphere(facet.center(), 0.0));
                core_spheres
                    .map(|core_sphere| CoreSphere {
                        allowance: OPEN_MESH_ALLOWANCE * mesh.width,
                        ..core_sphere
                    })
                    .collect()
            }
            Self::Convex(_) => [core_sphere(Vec3A::ZERO, CONVEX_CORE_RADIUS)].into_iter().collect(),
        }
    }
}
