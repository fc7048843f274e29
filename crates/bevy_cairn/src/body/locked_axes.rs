//! The component that locks a body's axes. Physics only reads it.

use bevy::prelude::*;

/// Locks a body's translation along, or rotation about, some of the world's axes. Nothing
/// accelerates the body on a locked axis, but a velocity that you set still moves it.
///
/// ```
/// # use bevy_cairn::prelude::*;
/// let upright = LockedAxes::new().lock_rotation_x().lock_rotation_z();
/// assert!(!upright.is_rotation_y_locked());
/// ```
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct LockedAxes(u8);

macro_rules! axes {
    ($($bits:literal $what:literal: $lock:ident $unlock:ident $is_locked:ident;)*) => {$(
        #[doc = concat!("Locks ", $what, ".")]
        pub const fn $lock(self) -> Self {
            Self(self.0 | $bits)
        }

        #[doc = concat!("Frees ", $what, ".")]
        pub const fn $unlock(self) -> Self {
            Self(self.0 & !$bits)
        }

        #[doc = concat!("Whether ", $what, " is locked.")]
        pub const fn $is_locked(&self) -> bool {
            self.0 & $bits == $bits
        }
    )*};
}

impl LockedAxes {
    /// The body only turns.
    pub const TRANSLATION_LOCKED: Self = Self::new().lock_translation();
    /// The body does not turn.
    pub const ROTATION_LOCKED: Self = Self::new().lock_rotation();
    /// The body neither moves nor turns.
    pub const ALL_LOCKED: Self = Self::TRANSLATION_LOCKED.lock_rotation();

    /// Creates a value with no axis locked.
    pub const fn new() -> Self {
        Self(0)
    }

    /// Creates the locks from six bits. From the highest bit down, they lock translation along X, Y
    /// and Z, and then rotation about X, Y and Z.
    pub const fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    /// The six bits, as [`from_bits`](Self::from_bits) takes them.
    pub const fn to_bits(&self) -> u8 {
        self.0
    }

    axes! {
        0b100_000 "translation along X": lock_translation_x unlock_translation_x is_translation_x_locked;
        0b010_000 "translation along Y": lock_translation_y unlock_translation_y is_translation_y_locked;
        0b001_000 "translation along Z": lock_translation_z unlock_translation_z is_translation_z_locked;
        0b111_000 "all translation": lock_translation unlock_translation is_translation_locked;
        0b000_100 "rotation about X": lock_rotation_x unlock_rotation_x is_rotation_x_locked;
        0b000_010 "rotation about Y": lock_rotation_y unlock_rotation_y is_rotation_y_locked;
        0b000_001 "rotation about Z": lock_rotation_z unlock_rotation_z is_rotation_z_locked;
        0b000_111 "all rotation": lock_rotation unlock_rotation is_rotation_locked;
    }

    /// Which axes are locked for translation, and which for rotation.
    pub(crate) fn masks(self) -> [BVec3; 2] {
        [self.0 >> 3, self.0].map(|bits| BVec3::new(bits & 4 != 0, bits & 2 != 0, bits & 1 != 0))
    }
}
