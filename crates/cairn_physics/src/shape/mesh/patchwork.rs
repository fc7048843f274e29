//! Open meshes that together enclose a volume, as those of a model do that is split by material.

use glam::{IVec3, Vec3A};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Mesh, enclosure};
use crate::math::Pose;
use crate::shape::quickhull::sides;
use crate::shape::{Geometry, MassProperties};

/// Meshes adjoin if they have vertices that round alike to this share of the largest one's width.
const WELD: f32 = 1e-4;

/// The mass of each part, in its own frame and at a density of one, if it is a patch of a closed surface. It has the
/// share of the solid that its area has of the surface. The list is empty unless two of the parts are open meshes.
pub(crate) fn shares_of_solids<'a>(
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
    let cell = WELD * patches.clone().map(|patch| patch.mesh.width).fold(0.0, f32::max);
    let mut shares = vec![None; parts.count()];
    for group in adjoining(patches.clone().collect(), cell) {
        let closed = weigh(group.clone()).or_else(|| weigh(without_flaps(group, cell)));
        closed.into_iter().flatten().for_each(|(index, share)| shares[index] = Some(share));
    }
    // An exporter that rounds each mesh by itself leaves seams with no vertex in common.
    let rest = patches.filter(|patch| shares[patch.index].is_none()).collect();
    weigh(rest).into_iter().flatten().for_each(|(index, share)| shares[index] = Some(share));
    shares
}

/// The index and the share of each patch, if they are closed.
fn weigh(patches: Vec<Patch>) -> Option<impl Iterator<Item = (usize, MassProperties)>> {
    let (mut vertices, mut triangles) = (Vec::new(), Vec::new());
    for patch in &patches {
        let first = vertices.len() as u32;
        triangles.extend(patch.mesh.triangles().map(|(_, it)| it.map(|vertex| first + vertex)));
        vertices.extend(patch.vertices());
    }
    let (volume, area) = (patches.len() > 1).then(|| enclosure(&vertices, &triangles))??;
    let solid = MassProperties::of_mesh(&vertices, &triangles).scaled(volume.signum());
    Some(patches.into_iter().map(move |Patch { index, mesh, pose }| {
        (index, solid.scaled(mesh.sheet_area() / area).placed(pose.inverse()))
    }))
}

/// Leaves out the patches that have a free edge, as a flag or a fin does.
fn without_flaps(mut patches: Vec<Patch>, cell: f32) -> Vec<Patch> {
    let all: FxHashSet<_> = patches.iter().flat_map(|patch| patch.edges(cell)).collect();
    patches.retain(|patch| patch.edges(cell).all(|[a, b]| all.contains(&[b, a])));
    patches
}

#[derive(Clone, Copy)]
struct Patch<'a> {
    index: usize,
    mesh: &'a Mesh,
    pose: Pose,
}

impl Patch<'_> {
    fn vertices(self) -> impl Iterator<Item = Vec3A> {
        self.mesh.vertices().into_iter().map(move |vertex| self.pose.transform_point(vertex))
    }

    /// Its vertices on a grid.
    fn cells(self, cell: f32) -> Vec<IVec3> {
        self.vertices().map(|vertex| (vertex.to_vec3() / cell).round().as_ivec3()).collect()
    }

    /// The same for the directed sides of its triangles.
    fn edges(self, cell: f32) -> impl Iterator<Item = [IVec3; 2]> {
        let (cells, triangles) = (self.cells(cell), self.mesh.triangles());
        triangles.flat_map(|(_, it)| sides(it)).map(move |side| side.map(|end| cells[end as usize]))
    }
}

/// The connected groups, by union-find.
fn adjoining(patches: Vec<Patch>, cell: f32) -> Vec<Vec<Patch>> {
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
