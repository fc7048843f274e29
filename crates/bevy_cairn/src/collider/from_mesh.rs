//! Reads the triangles of a [`Mesh`], and builds colliders from them on the calling thread.

use bevy::mesh::{PrimitiveTopology, VertexAttributeValues};
use bevy::prelude::*;
use cairn_physics::{Error, FillMode, VhacdParameters, limits};

use super::constructor::Triangles;
use crate::collider::{Collider, ColliderConstructor, TrimeshFlags};

impl Triangles {
    /// The triangles of a mesh, with strips turned into a list.
    pub(super) fn of(mesh: &Mesh) -> Result<Self, Error> {
        let refuse = |value| {
            Error::invalid(
                "the mesh",
                value,
                "triangles with `Float32x3` positions, kept in the main world",
            )
        };
        let vertices = match mesh.try_attribute_option(Mesh::ATTRIBUTE_POSITION) {
            Ok(Some(VertexAttributeValues::Float32x3(positions))) => positions,
            Ok(_) => return Err(refuse("without such positions")),
            Err(_) => return Err(refuse("only in the render world")),
        };
        let indices = mesh.try_indices_option().map_err(|_| refuse("only in the render world"))?;
        let count = indices.map_or(vertices.len(), |indices| indices.len());
        if count.max(vertices.len()) > 3 * limits::MAX_TRIANGLES {
            let expected = format_args!("at most {}", 3 * limits::MAX_TRIANGLES);
            return Err(Error::invalid(
                "the mesh's count of corners",
                count.max(vertices.len()),
                expected,
            ));
        }
        let corners: Vec<u32> = match indices {
            Some(indices) => indices.iter().map(|index| index as u32).collect(),
            None => (0..count as u32).collect(),
        };
        let triangles = match mesh.primitive_topology() {
            PrimitiveTopology::TriangleList => corners.as_chunks().0.to_vec(),
            PrimitiveTopology::TriangleStrip => {
                // The greatest index stands for the end of one strip and the start of the next.
                let restart = if matches!(indices, Some(bevy::mesh::Indices::U16(_))) {
                    u16::MAX.into()
                } else {
                    u32::MAX
                };
                let strips = corners.split(|&index| index == restart);
                let all = strips.flat_map(|strip| strip.array_windows().enumerate());
                // Every second triangle of a strip is wound the other way.
                all.map(|(i, &[a, b, c])| if i % 2 == 0 { [a, b, c] } else { [b, a, c] }).collect()
            }
            _ => return Err(refuse("of points or lines")),
        };
        Ok(Self { vertices: vertices.iter().map(|&vertex| vertex.into()).collect(), triangles })
    }
}

/// Each of these constructors returns `None` for a mesh that cannot be used. Use a
/// [`ColliderConstructor`] to learn the reason, and to do slow work off the main thread.
impl Collider {
    /// A [`trimesh`](Self::trimesh) of a mesh's triangles or triangle strips, indexed or not.
    pub fn trimesh_from_mesh(mesh: &Mesh) -> Option<Self> {
        Self::try_from_constructor(ColliderConstructor::TrimeshFromMesh, Some(mesh))
    }

    /// As [`trimesh_from_mesh`](Self::trimesh_from_mesh). See [`TrimeshFlags`].
    pub fn trimesh_from_mesh_with_config(mesh: &Mesh, _: TrimeshFlags) -> Option<Self> {
        Self::trimesh_from_mesh(mesh)
    }

    /// The [convex hull](Self::convex_hull) of a mesh's triangles.
    pub fn convex_hull_from_mesh(mesh: &Mesh) -> Option<Self> {
        Self::try_from_constructor(ColliderConstructor::ConvexHullFromMesh, Some(mesh))
    }

    /// The [convex decomposition](Self::convex_decomposition) of a mesh.
    pub fn convex_decomposition_from_mesh(mesh: &Mesh) -> Option<Self> {
        Self::convex_decomposition_from_mesh_with_config(mesh, &default())
    }

    /// As [`convex_decomposition_from_mesh`](Self::convex_decomposition_from_mesh), with other
    /// parameters.
    pub fn convex_decomposition_from_mesh_with_config(
        mesh: &Mesh,
        parameters: &VhacdParameters,
    ) -> Option<Self> {
        let constructor =
            ColliderConstructor::ConvexDecompositionFromMeshWithConfig(parameters.clone());
        Self::try_from_constructor(constructor, Some(mesh))
    }

    /// The [voxels](Self::voxels) that a mesh fills.
    pub fn voxelized_trimesh_from_mesh(
        mesh: &Mesh,
        voxel_size: f32,
        fill_mode: FillMode,
    ) -> Option<Self> {
        Self::try_from_constructor(
            ColliderConstructor::VoxelizedTrimeshFromMesh { voxel_size, fill_mode },
            Some(mesh),
        )
    }

    /// Builds the collider that a constructor describes, at once and on the calling thread.
    pub fn try_from_constructor(
        constructor: ColliderConstructor,
        mesh: Option<&Mesh>,
    ) -> Option<Self> {
        let source =
            if constructor.requires_mesh() { Triangles::of(mesh?).ok()? } else { default() };
        constructor.build(&source, 0).checked().ok()
    }
}
