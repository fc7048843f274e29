//! A material for each triangle of a mesh or a heightfield.

use std::sync::Arc;

use crate::error::{Error, check_range};
use crate::{Material, Shape};

/// For the two sides of a contact, the index of the material among the collider's
/// [`TriangleMaterials`], if it has any.
pub type MaterialIndices = [Option<u8>; 2];

/// The materials of a mesh or a heightfield, which take the place of the collider's own.
#[derive(Clone, Debug, PartialEq)]
pub struct TriangleMaterials {
    /// At most 256 materials.
    pub materials: Vec<Material>,
    /// For each triangle, as [`Hit::triangle`](crate::Hit::triangle) counts them, an index into
    /// `materials`.
    pub indices: Arc<[u8]>,
}

impl TriangleMaterials {
    /// The index of a triangle's material.
    #[inline]
    pub(crate) fn index_of(&self, triangle: u32) -> Option<u8> {
        self.indices.get(triangle as usize).copied()
    }

    /// Refuses materials that are invalid, or that leave a triangle of `shape` without one.
    pub(crate) fn check(&self, shape: &Shape) -> Result<(), Error> {
        let Some((_, mesh)) = shape.as_mesh() else {
            let field = "a collider with triangle materials";
            return Err(Error::invalid(field, "another shape", "one mesh or heightfield"));
        };
        let (given, needed) = (self.indices.len(), mesh.source_count());
        if given < needed {
            let expected = format_args!("one for each of the {needed} triangles");
            return Err(Error::invalid("count of material indices", given, expected));
        }
        check_range("count of triangle materials", self.materials.len(), 1..=256)?;
        let greatest = self.indices.iter().fold(0, |greatest, &index| index.max(greatest));
        check_range("material index", greatest.into(), 0..=self.materials.len() - 1)?;
        self.materials.iter().try_for_each(Material::check)
    }
}
