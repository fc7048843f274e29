//! The mass of a solid whose surface is split over several open meshes, as in a model with several
//! materials. Each such mesh is a *patch*. Alone, a patch would weigh as a thin sheet. So this file
//! finds the groups of patches that together enclose a volume, and divides the mass of that solid
//! among them. It changes no mesh.

use glam::{IVec3, Vec3A};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Mesh, volume_and_area_if_closed};
use crate::math::Pose;
use crate::shape::quickhull::sides;
use crate::shape::{Geometry, MassProperties};

/// The cell size of the grid on which two meshes must share a vertex to be connected, as a fraction
/// of the widest mesh's width.
const WELD_DISTANCE: f32 = 1e-4;

/// For each part that is a patch of a closed surface, its mass properties in its own frame at a
/// density of one. A patch gets the same fraction of the solid's mass as it has of the area.
///
/// The poses of `parts` are in one common frame, and a part without a geometry is skipped. The list
/// has `None` for every other part, and is empty unless at least two of the parts are open meshes.
pub(crate) fn split_solid_masses<'a>(
    parts: impl Iterator<Item = (Option<&'a Geometry>, Pose)> + Clone,
) -> Vec<Option<MassProperties>> {
    let patches =
        parts.clone().enumerate().filter_map(|(index, (geometry, pose))| match geometry? {
            Geometry::Mesh(mesh) if !mesh.is_closed() && mesh.as_heightfield().is_none() => {
                Some(Patch { index, mesh, pose })
            }
            _ => None,
        });
    if patches.clone().nth(1).is_none() {
        return Vec::new();
    }
    let cell = WELD_DISTANCE * patches.clone().map(|patch| patch.mesh.width).fold(0.0, f32::max);
    let mut shares = vec![None; parts.count()];
    for group in connected_groups(patches.clone().collect(), cell) {
        let closed = masses_if_closed(group.clone())
            .or_else(|| masses_if_closed(without_free_edges(group, cell)));
        closed.into_iter().flatten().for_each(|(index, share)| shares[index] = Some(share));
    }
    // An exporter that rounds each mesh by itself leaves seams with no vertex in common. So all the
    // remaining patches are tried as one group.
    let rest = patches.filter(|patch| shares[patch.index].is_none()).collect();
    masses_if_closed(rest)
        .into_iter()
        .flatten()
        .for_each(|(index, share)| shares[index] = Some(share));
    shares
}

/// Each patch's part index and share of the mass, if two or more patches make a closed surface.
fn masses_if_closed(patches: Vec<Patch>) -> Option<impl Iterator<Item = (usize, MassProperties)>> {
    let (mut vertices, mut triangles) = (Vec::new(), Vec::new());
    for patch in &patches {
        let first = vertices.len() as u32;
        triangles.extend(patch.mesh.triangles().map(|(_, it)| it.map(|vertex| first + vertex)));
        vertices.extend(patch.vertices());
    }
    let (volume, area) =
        (patches.len() > 1).then(|| volume_and_area_if_closed(&vertices, &triangles))??;
    let solid = MassProperties::of_mesh(&vertices, &triangles).scaled(volume.signum());
    Some(patches.into_iter().map(move |Patch { index, mesh, pose }| {
        (index, solid.scaled(mesh.sheet_area() / area).placed(pose.inverse()))
    }))
}

/// Leaves out the patches that have a free edge, which no triangle of any patch continues, as a
/// flag or a fin does.
fn without_free_edges(mut patches: Vec<Patch>, cell: f32) -> Vec<Patch> {
    let all: FxHashSet<_> = patches.iter().flat_map(|patch| patch.edges(cell)).collect();
    patches.retain(|patch| patch.edges(cell).all(|[a, b]| all.contains(&[b, a])));
    patches
}

/// An open mesh that may be one piece of a closed surface.
#[derive(Clone, Copy)]
struct Patch<'a> {
    /// The mesh's index among the parts.
    index: usize,
    mesh: &'a Mesh,
    pose: Pose,
}

impl Patch<'_> {
    /// The vertices in the frame that all parts share.
    fn vertices(self) -> impl Iterator<Item = Vec3A> {
        self.mesh.vertices().into_iter().map(move |vertex| self.pose.transform_point(vertex))
    }

    /// The vertices, rounded to a grid whose cells are `cell` wide.
    fn cells(self, cell: f32) -> Vec<IVec3> {
        self.vertices().map(|vertex| (vertex.to_vec3() / cell).round().as_ivec3()).collect()
    }

    /// The directed sides of the triangles, rounded to a grid whose cells are `cell` wide.
    fn edges(self, cell: f32) -> impl Iterator<Item = [IVec3; 2]> {
        let (cells, triangles) = (self.cells(cell), self.mesh.triangles());
        triangles.flat_map(|(_, it)| sides(it)).map(move |side| side.map(|end| cells[end as usize]))
    }
}

/// The groups of two or more patches that shared vertices connect, found by union-find.
fn connected_groups(patches: Vec<Patch>, cell: f32) -> Vec<Vec<Patch>> {
    let root = |parents: &mut [usize], mut patch: usize| {
        while parents[patch] != patch {
            parents[patch] = parents[parents[patch]];
            patch = parents[patch];
        }
        patch
    };
    let (mut parents, mut owners): (Vec<_>, _) =
        ((0..patches.len()).collect(), FxHashMap::default());
    for (index, patch) in patches.iter().enumerate() {
        for vertex in patch.cells(cell) {
            let owner = *owners.entry(vertex).or_insert(index);
            let (own, other) = (root(&mut parents, index), root(&mut parents, owner));
            parents[own] = other;
        }
    }
    let mut groups = vec![Vec::new(); patches.len()];
    (0..patches.len()).for_each(|index| groups[root(&mut parents, index)].push(patches[index]));
    groups.retain(|group| group.len() > 1);
    groups
}
