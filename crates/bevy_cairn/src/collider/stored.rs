//! Converts colliders to bytes and back, and implements serde for them, for scenes. Needs the
//! feature `serialize`.
//!
//! A [`Collider`] holds either a shape or, if it is *invalid*, the error that kept the shape from
//! being built.

use cairn_physics::{Error, Shape};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::collider::Collider;

impl Collider {
    /// Bakes the collider into the contents of a file, which every later release can read. An invalid
    /// collider returns its error.
    ///
    /// ```
    /// # use bevy_cairn::prelude::*;
    /// let bytes = Collider::capsule(0.3, 1.0).to_bytes()?;
    /// assert_eq!(Collider::from_bytes(&bytes)?, Collider::capsule(0.3, 1.0));
    /// # Ok::<(), bevy_cairn::InputError>(())
    /// ```
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        self.0.as_ref().map(Shape::to_bytes).map_err(Error::clone)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self(Shape::from_bytes(bytes)).checked()
    }
}

/// An invalid collider is stored as its error, so that the rest of a scene can still be stored.
impl Serialize for Collider {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.as_ref().map_err(Error::to_string).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Collider {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = Result::<Shape, String>::deserialize(deserializer)?;
        Ok(Self(stored.map_err(|cause| Error::Unreadable("stored collider", cause))))
    }
}
