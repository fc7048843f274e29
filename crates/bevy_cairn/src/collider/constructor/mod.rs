//! Colliders that are described now and built later. This file has the description,
//! [`ColliderConstructor`], and how to build a shape from it. [`construct`] chains the systems of
//! `hierarchy` and `builds`, which replace descriptions by `Collider`s.

mod builds;
mod hierarchy;
mod remote_reflect;

use bevy::prelude::*;
pub(crate) use builds::ColliderBuilds;
use cairn_physics::{FillMode, Shape, VhacdParameters, limits};
pub use hierarchy::{
    ColliderConstructorHierarchy, ColliderConstructorHierarchyConfig,
    ColliderConstructorHierarchyReady,
};
pub(crate) use hierarchy::{PendingColliders, restart_hierarchy};
use remote_reflect::{RemoteFillMode, RemoteVhacdParameters};

use crate::body::{Position, Rotation};
use crate::collider::{Collider, TrimeshFlags};

/// Describes a [`Collider`] to be built, and is replaced by that collider. Each variant stands for
/// the `Collider` constructor of the same name.
///
/// The `…FromMesh` variants wait until the entity has a loaded `Mesh3d`, and equal meshes share one
/// shape. Slow builds run off the main thread, and a dynamic body waits until its colliders are
/// built. A collider that cannot be built gives a [`PhysicsError`](crate::PhysicsError).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// commands
///     .spawn((RigidBody::Dynamic, ColliderConstructor::Cone { radius: 0.3, height: 1.0 }))
///     .observe(|ready: On<ColliderConstructorReady>| info!("{} collides", ready.entity));
/// # }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default, no_field_bounds)]
#[require(Transform, crate::identity::InSnapshots)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum ColliderConstructor {
    Sphere {
        radius: f32,
    },
    Cuboid {
        x_length: f32,
        y_length: f32,
        z_length: f32,
    },
    RoundCuboid {
        x_length: f32,
        y_length: f32,
        z_length: f32,
        border_radius: f32,
    },
    Cylinder {
        radius: f32,
        height: f32,
    },
    Cone {
        radius: f32,
        height: f32,
    },
    Capsule {
        radius: f32,
        height: f32,
    },
    CapsuleEndpoints {
        radius: f32,
        a: Vec3,
        b: Vec3,
    },
    HalfSpace {
        outward_normal: Vec3,
    },
    Segment {
        a: Vec3,
        b: Vec3,
    },
    Triangle {
        a: Vec3,
        b: Vec3,
        c: Vec3,
    },
    Polyline {
        vertices: Vec<Vec3>,
        indices: Option<Vec<[u32; 2]>>,
    },
    Trimesh {
        vertices: Vec<Vec3>,
        indices: Vec<[u32; 3]>,
    },
    TrimeshWithConfig {
        vertices: Vec<Vec3>,
        indices: Vec<[u32; 3]>,
        flags: TrimeshFlags,
    },
    ConvexDecomposition {
        vertices: Vec<Vec3>,
        indices: Vec<[u32; 3]>,
    },
    ConvexDecompositionWithConfig {
        vertices: Vec<Vec3>,
        indices: Vec<[u32; 3]>,
        #[reflect(remote = RemoteVhacdParameters)]
        params: VhacdParameters,
    },
    ConvexHull {
        points: Vec<Vec3>,
    },
    Voxels {
        voxel_size: Vec3,
        grid_coordinates: Vec<IVec3>,
    },
    VoxelizedTrimesh {
        vertices: Vec<Vec3>,
        indices: Vec<[u32; 3]>,
        voxel_size: f32,
        #[reflect(remote = RemoteFillMode)]
        fill_mode: FillMode,
    },
    Heightfield {
        heights: Vec<Vec<f32>>,
        scale: Vec3,
    },
    #[default]
    TrimeshFromMesh,
    TrimeshFromMeshWithConfig(TrimeshFlags),
    ConvexDecompositionFromMesh,
    ConvexDecompositionFromMeshWithConfig(
        #[reflect(remote = RemoteVhacdParameters)] VhacdParameters,
    ),
    ConvexHullFromMesh,
    VoxelizedTrimeshFromMesh {
        voxel_size: f32,
        #[reflect(remote = RemoteFillMode)]
        fill_mode: FillMode,
    },
    Compound(Vec<(Position, Rotation, ColliderConstructor)>),
}

/// An event that a [`ColliderConstructor`] has become a collider. It goes to the entity's
/// observers.
#[derive(EntityEvent, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColliderConstructorReady {
    /// The collider's entity.
    pub entity: Entity,
}

/// What the `…FromMesh` constructors are built from.
#[derive(Default)]
pub(super) struct Triangles {
    pub vertices: Vec<Vec3>,
    pub triangles: Vec<[u32; 3]>,
}

/// Up to this many triangles, points or voxels are built at once, in about a millisecond.
const MAX_QUICK_SIZE: usize = 1000;

impl ColliderConstructor {
    /// Combines several constructors into one, each with its position and rotation.
    pub fn compound<P: Into<Position>, R: Into<Rotation>>(shapes: Vec<(P, R, Self)>) -> Self {
        Self::Compound(
            shapes
                .into_iter()
                .map(|(position, rotation, part)| (position.into(), rotation.into(), part))
                .collect(),
        )
    }

    /// Whether this constructor, or any part of it, is built from the entity's mesh.
    pub fn requires_mesh(&self) -> bool {
        self.leaves().any(|leaf| {
            matches!(
                leaf,
                Self::TrimeshFromMesh
                    | Self::TrimeshFromMeshWithConfig(_)
                    | Self::ConvexDecompositionFromMesh
                    | Self::ConvexDecompositionFromMeshWithConfig(_)
                    | Self::ConvexHullFromMesh
                    | Self::VoxelizedTrimeshFromMesh { .. }
            )
        })
    }

    /// This constructor, or the parts of a compound at any depth.
    fn leaves(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Self::Compound(parts) => pending.extend(parts.iter().map(|part| &part.2)),
                    leaf => return Some(leaf),
                }
            }
        })
    }

    /// Whether the build is small enough for the main thread.
    fn is_quick(&self, mesh: &Triangles) -> bool {
        let work = self.leaves().map(|leaf| match leaf {
            Self::Trimesh { indices, .. } | Self::TrimeshWithConfig { indices, .. } => {
                indices.len()
            }
            Self::ConvexHull { points } | Self::Polyline { vertices: points, .. } => points.len(),
            Self::Voxels { grid_coordinates, .. } => grid_coordinates.len(),
            Self::Heightfield { heights, .. } => heights.iter().map(|row| 2 * row.len()).sum(),
            Self::TrimeshFromMesh
            | Self::TrimeshFromMeshWithConfig(_)
            | Self::ConvexHullFromMesh => mesh.triangles.len(),
            Self::ConvexDecomposition { .. }
            | Self::ConvexDecompositionWithConfig { .. }
            | Self::ConvexDecompositionFromMesh
            | Self::ConvexDecompositionFromMeshWithConfig(_)
            | Self::VoxelizedTrimesh { .. }
            | Self::VoxelizedTrimeshFromMesh { .. } => MAX_QUICK_SIZE + 1,
            _ => 1,
        });
        work.sum::<usize>() <= MAX_QUICK_SIZE
    }

    /// Builds the collider. `depth` is the number of compounds that this constructor lies in.
    pub(super) fn build(self, mesh: &Triangles, depth: usize) -> Collider {
        let Self::Compound(parts) = self else { return self.build_leaf(mesh) };
        if depth >= limits::MAX_NESTING {
            return Collider(Err(crate::error::too_deep("the nesting of compounds")));
        }
        let mut built = Vec::new();
        for (position, rotation, part) in parts {
            built.push((position, rotation, part.build(mesh, depth + 1)));
        }
        Collider::compound(built)
    }

    /// Builds any constructor but a compound. It is not inlined, so that the recursion of `build`
    /// has small stack frames.
    #[inline(never)]
    fn build_leaf(self, mesh: &Triangles) -> Collider {
        let decompose = |params| {
            Collider(Shape::convex_decomposition(&mesh.vertices, &mesh.triangles, &params))
        };
        match self {
            Self::Sphere { radius } => Collider::sphere(radius),
            Self::Cuboid { x_length, y_length, z_length } => {
                Collider::cuboid(x_length, y_length, z_length)
            }
            Self::RoundCuboid { x_length, y_length, z_length, border_radius } => {
                Collider::round_cuboid(x_length, y_length, z_length, border_radius)
            }
            Self::Cylinder { radius, height } => Collider::cylinder(radius, height),
            Self::Cone { radius, height } => Collider::cone(radius, height),
            Self::Capsule { radius, height } => Collider::capsule(radius, height),
            Self::CapsuleEndpoints { radius, a, b } => Collider::capsule_endpoints(radius, a, b),
            Self::HalfSpace { outward_normal } => Collider::half_space(outward_normal),
            Self::Segment { a, b } => Collider::segment(a, b),
            Self::Triangle { a, b, c } => Collider::triangle(a, b, c),
            Self::Polyline { vertices, indices } => Collider::polyline(vertices, indices),
            Self::Trimesh { vertices, indices }
            | Self::TrimeshWithConfig { vertices, indices, .. } => {
                Collider::trimesh(vertices, indices)
            }
            Self::ConvexDecomposition { vertices, indices } => {
                Collider::convex_decomposition(vertices, indices)
            }
            Self::ConvexDecompositionWithConfig { vertices, indices, params } => {
                Collider::convex_decomposition_with_config(vertices, indices, params)
            }
            Self::ConvexHull { points } => Collider(Shape::convex_hull(&points)),
            Self::Voxels { voxel_size, grid_coordinates } => {
                Collider::voxels(voxel_size, &grid_coordinates)
            }
            Self::VoxelizedTrimesh { vertices, indices, voxel_size, fill_mode } => {
                Collider::voxelized_trimesh(&vertices, &indices, voxel_size, fill_mode)
            }
            Self::Heightfield { heights, scale } => Collider::heightfield(heights, scale),
            Self::TrimeshFromMesh | Self::TrimeshFromMeshWithConfig(_) => {
                Collider(Shape::trimesh(&mesh.vertices, &mesh.triangles))
            }
            Self::ConvexDecompositionFromMesh => decompose(default()),
            Self::ConvexDecompositionFromMeshWithConfig(params) => decompose(params),
            Self::ConvexHullFromMesh => {
                Collider(Shape::convex_hull_of_mesh(&mesh.vertices, &mesh.triangles))
            }
            Self::VoxelizedTrimeshFromMesh { voxel_size, fill_mode } => {
                Collider::voxelized_trimesh(&mesh.vertices, &mesh.triangles, voxel_size, fill_mode)
            }
            compound @ Self::Compound(_) => compound.build(mesh, 0),
        }
    }
}

/// The systems that turn constructors into colliders. They run in `PreUpdate`, and again before
/// each run of physics.
pub(crate) fn construct() -> bevy::ecs::schedule::ScheduleConfigs<bevy::ecs::system::ScheduleSystem>
{
    let has_work =
        |any: Query<(), Or<(With<ColliderConstructor>, With<ColliderConstructorHierarchy>)>>,
         builds: Res<ColliderBuilds>| { !any.is_empty() || !builds.is_idle() };
    (hierarchy::assign_constructors, builds::poll_builds, hierarchy::trigger_ready)
        .chain()
        .run_if(has_work)
}
