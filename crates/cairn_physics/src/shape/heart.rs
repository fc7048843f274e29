//! Small balls inside a part. While they are on the right side of a wall, so is the part.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::Geometry;

/// The most hearts that a part has.
const MAX_HEARTS: usize = 8;

/// As shares of the width: small enough to clear what the part slides on.
const CONVEX_RADIUS: f32 = 0.2;
const MESH_RADIUS: f32 = 0.05;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Heart {
    /// In the frame of the part.
    pub center: Vec3A,
    pub radius: f32,
}

impl Geometry {
    /// They lie at the points by which contacts tell the two sides of a surface apart.
    pub fn hearts(&self) -> ArrayVec<Heart, MAX_HEARTS> {
        let heart = |center, share: f32| Heart { center, radius: share * self.width() };
        match self {
            _ if self.is_unbounded() => ArrayVec::new(),
            Self::Mesh(mesh) if mesh.is_closed() => {
                mesh.sample(MAX_HEARTS).map(|facet| heart(facet.behind(), MESH_RADIUS)).collect()
            }
            Self::Mesh(mesh) => {
                [heart(mesh.mass.center.into(), CONVEX_RADIUS)].into_iter().collect()
            }
            Self::Convex(_) => [heart(Vec3A::ZERO, CONVEX_RADIUS)].into_iter().collect(),
        }
    }
}
