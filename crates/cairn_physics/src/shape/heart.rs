//! Small balls inside a part. While they are on the right side of a wall, so is the part.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::Geometry;

/// The most hearts that a part has.
const MAX_HEARTS: usize = 8;

/// As shares of the width: small enough to clear what the part slides on.
const CONVEX_RADIUS: f32 = 0.2;
const MESH_RADIUS: f32 = 0.05;
const SHEET_RADIUS: f32 = 0.001;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Heart {
    /// In the frame of the part.
    pub center: Vec3A,
    pub radius: f32,
}

pub(crate) type Hearts = ArrayVec<Heart, MAX_HEARTS>;

impl Geometry {
    /// An open mesh has no inside, so its hearts lie between its surface and the `center` of its body.
    pub fn hearts(&self, center: Vec3A) -> Hearts {
        let heart = |center, share: f32| Heart { center, radius: share * self.width() };
        match self {
            _ if self.is_unbounded() => Hearts::new(),
            Self::Mesh(mesh) if mesh.is_closed() => {
                mesh.sample(MAX_HEARTS).map(|facet| heart(facet.behind(), MESH_RADIUS)).collect()
            }
            Self::Mesh(mesh) => {
                let places = mesh.sample(MAX_HEARTS).map(|facet| facet.center().midpoint(center));
                places.map(|place| heart(place, SHEET_RADIUS)).collect()
            }
            Self::Convex(_) => [heart(Vec3A::ZERO, CONVEX_RADIUS)].into_iter().collect(),
        }
    }
}
