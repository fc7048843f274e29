//! Small balls inside a part. While they are on the right side of a wall, so is the part.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::Geometry;

/// The most hearts that a part has.
const MAX_HEARTS: usize = 8;

/// As shares of the width: small enough to clear what the part slides on.
const CONVEX_RADIUS: f32 = 0.2;
const MESH_RADIUS: f32 = 0.05;
const SHEET_ALLOWANCE: f32 = 0.2;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Heart {
    /// In the frame of the part.
    pub center: Vec3A,
    pub radius: f32,
    /// How far it may go into something. That of an open mesh has no inside to lie in, and so touches what that does.
    pub allowance: f32,
}

type Hearts = ArrayVec<Heart, MAX_HEARTS>;

impl Geometry {
    pub fn hearts(&self) -> Hearts {
        let heart =
            |center, share: f32| Heart { center, radius: share * self.width(), allowance: 0.0 };
        match self {
            _ if self.is_unbounded() => Hearts::new(),
            Self::Mesh(mesh) if mesh.is_closed() => {
                mesh.sample(MAX_HEARTS).map(|facet| heart(facet.behind(), MESH_RADIUS)).collect()
            }
            Self::Mesh(mesh) => {
                let hearts = mesh.sample(MAX_HEARTS).map(|facet| heart(facet.center(), 0.0));
                hearts
                    .map(|heart| Heart { allowance: SHEET_ALLOWANCE * mesh.width, ..heart })
                    .collect()
            }
            Self::Convex(_) => [heart(Vec3A::ZERO, CONVEX_RADIUS)].into_iter().collect(),
        }
    }
}
