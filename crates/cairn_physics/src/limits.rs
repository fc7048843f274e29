//! The range of input that the engine accepts. Anything outside it is refused with an
//! [`Error`](crate::Error).
//!
//! The numeric limits keep every product that the solver forms inside the range of `f32`.

/// The farthest that a body may lie from the origin along any axis, in metres.
pub const MAX_COORDINATE: f32 = 1e9;

/// The highest speed along or about any axis, in m/s or rad/s.
pub const MAX_SPEED: f32 = 1e7;

/// The largest force, torque, impulse or acceleration along any axis, in SI units.
pub const MAX_LOAD: f32 = 1e20;

/// The smallest dimension of a shape, such as a radius, in metres.
pub const MIN_LENGTH: f32 = 1e-5;

/// The largest dimension of a shape, in metres.
pub const MAX_LENGTH: f32 = 1e6;

/// The smallest mass, in kilograms.
pub const MIN_MASS: f32 = 1e-15;

/// The largest mass, in kilograms.
pub const MAX_MASS: f32 = 1e18;

/// The most points from which a convex hull is built.
pub const MAX_HULL_POINTS: usize = 100_000;

/// The most convex parts in a compound, once nested compounds are flattened.
pub const MAX_COMPOUND_PARTS: usize = 1_000_000;

/// The most triangles in a mesh or heightfield. The limit on vertices is three times this.
pub const MAX_TRIANGLES: usize = 10_000_000;

/// The most voxels in a shape, and in the grid in which a mesh is voxelised or decomposed.
pub const MAX_VOXELS: usize = 1 << 24;

/// The deepest that descriptions of compounds, and hierarchies of colliders, may nest.
pub const MAX_NESTING: usize = 1024;

/// The most shapes in one place that push each other apart at once. Further shapes, as when
/// thousands are spawned at one point, are not refused: they pass through that crowd until it thins,
/// and still collide with everything else. For sensors the limit is sixteen times this.
pub const MAX_OVERLAPS: usize = 16;

/// The most rows in one custom constraint.
pub const MAX_CONSTRAINT_ROWS: usize = 32;

/// The most sine waves in one field of water.
pub const MAX_WAVES: usize = 64;

/// The shortest step, in seconds.
pub const MIN_TIMESTEP: f32 = 1e-6;

/// The longest step, in seconds.
pub const MAX_TIMESTEP: f32 = 10.0;
