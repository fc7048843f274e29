//! Collision layers, which say which colliders may touch which.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use bevy::prelude::*;

/// A type whose values name collision layers. It is usually an enum with `#[derive(PhysicsLayer)]`,
/// which gives the default variant the lowest bit, and the others the next bits in order.
///
/// ```
/// # use bevy_cairn::prelude::*;
/// #[derive(PhysicsLayer, Default)]
/// enum Layer {
///     Player,
///     #[default]
///     Ground,
///     Enemy,
/// }
///
/// let player = CollisionLayers::new(Layer::Player, [Layer::Ground, Layer::Enemy]);
/// assert_eq!(player, CollisionLayers::from_bits(0b010, 0b101));
/// ```
pub trait PhysicsLayer: Sized + Default {
    /// The bit of this layer.
    fn to_bits(&self) -> u32;

    /// The bits of all the type's layers.
    fn all_bits() -> u32;
}

/// A set of up to 32 collision layers, a bit for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deref, DerefMut, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct LayerMask(pub u32);

impl LayerMask {
    /// Every layer.
    pub const ALL: Self = Self(u32::MAX);
    /// No layer.
    pub const NONE: Self = Self(0);
    /// The first layer, in which colliders are by default.
    pub const DEFAULT: Self = Self(1);

    /// Adds these layers.
    pub fn add(&mut self, layers: impl Into<Self>) {
        *self = *self | layers;
    }

    /// Removes these layers.
    pub fn remove(&mut self, layers: impl Into<Self>) {
        *self = *self & !layers.into();
    }

    /// Whether all these layers are in the set.
    pub fn has_all(self, layers: impl Into<Self>) -> bool {
        !self & layers == Self::NONE
    }
}

impl From<u32> for LayerMask {
    fn from(bits: u32) -> Self {
        Self(bits)
    }
}

impl<L: PhysicsLayer> From<L> for LayerMask {
    fn from(layer: L) -> Self {
        Self(layer.to_bits())
    }
}

impl<L: Into<LayerMask>, const N: usize> From<[L; N]> for LayerMask {
    fn from(layers: [L; N]) -> Self {
        layers.into_iter().fold(Self::NONE, Self::bitor)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<L: Into<LayerMask>> $name<L> for LayerMask {
            type Output = Self;

            fn $method(self, other: L) -> Self {
                Self(self.0.$method(other.into().0))
            }
        }
    )*};
}

operators!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl Not for LayerMask {
    type Output = Self;

    fn not(self) -> Self {
        Self(!self.0)
    }
}

/// The collision layers of a collider. Two colliders collide only if each is a member of a layer
/// that is in the other's filters.
///
/// ```
/// # use bevy_cairn::prelude::*;
/// const GROUND: u32 = 0b01;
/// const DEBRIS: u32 = 0b10;
/// let debris = CollisionLayers::new(DEBRIS, GROUND);
/// assert!(debris.interacts_with(CollisionLayers::default()) && !debris.interacts_with(debris));
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct CollisionLayers {
    /// The layers that the collider is in.
    pub memberships: LayerMask,
    /// The layers that the collider collides with.
    pub filters: LayerMask,
}

impl Default for CollisionLayers {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl CollisionLayers {
    /// A member of the first layer that collides with all layers.
    pub const DEFAULT: Self = Self { memberships: LayerMask::DEFAULT, filters: LayerMask::ALL };
    /// A member of all layers that collides with all layers.
    pub const ALL: Self = Self::from_bits(u32::MAX, u32::MAX);
    /// A member of no layer that collides with nothing.
    pub const NONE: Self = Self::from_bits(0, 0);

    /// Creates the component from the layers to be in and the layers to collide with.
    pub fn new(memberships: impl Into<LayerMask>, filters: impl Into<LayerMask>) -> Self {
        Self { memberships: memberships.into(), filters: filters.into() }
    }

    /// Creates the component from two bit masks, with one bit for each layer.
    pub const fn from_bits(memberships: u32, filters: u32) -> Self {
        Self { memberships: LayerMask(memberships), filters: LayerMask(filters) }
    }

    /// Whether colliders with these layers collide.
    pub fn interacts_with(self, other: Self) -> bool {
        self.for_engine().interacts_with(other.for_engine())
    }

    pub(crate) fn for_engine(self) -> cairn_physics::Layers {
        cairn_physics::Layers { memberships: self.memberships.0, filters: self.filters.0 }
    }
}
