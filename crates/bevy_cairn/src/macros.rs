//! Macros that declare simple components, with their derives and their reflection.

/// A component that wraps one value, with its default.
macro_rules! value_component {
    ($(#[$doc:meta])* $name:ident($type:ty = $default:expr)) => {
        #[derive(Component, Clone, Copy, Debug, PartialEq, Deref, DerefMut, Reflect)]
        $(#[$doc])*
        #[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
        #[reflect(Component, Default)]
        pub struct $name(pub $type);

        impl Default for $name {
            fn default() -> Self {
                Self($default)
            }
        }

        impl From<$type> for $name {
            fn from(value: $type) -> Self {
                Self(value)
            }
        }
    };
}

/// A component that wraps a vector, zero by default.
macro_rules! vector_component {
    ($(#[$doc:meta])* $name:ident) => {
        value_component!($(#[$doc])* $name(Vec3 = Vec3::ZERO));

        impl $name {
            /// Zero along every axis.
            pub const ZERO: Self = Self(Vec3::ZERO);

            /// Creates the vector from its three coordinates.
            pub const fn new(x: f32, y: f32, z: f32) -> Self {
                Self(Vec3::new(x, y, z))
            }
        }
    };
}

/// A component with no data.
macro_rules! marker_component {
    ($(#[$doc:meta])* $name:ident) => {
        #[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
        $(#[$doc])*
        #[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
        #[reflect(Component, Default)]
        pub struct $name;
    };
}
