//! Mechanisms in which things must stay on their sides of thin walls.

pub(crate) mod containers;
pub(crate) mod gates;
mod items;
pub(crate) mod layers;
pub(crate) mod projectiles;
pub(crate) mod tracks;
