//! The 3D rigid-body engine behind `bevy_cairn`, free of Bevy.
//!
//! A [`World`] holds bodies, colliders and joints. Each step finds contacts, states one cone
//! complementarity problem for them and the joints, and solves it. Every island gets a fixed count
//! of vectorised Gauss-Seidel iterations, with its trees of joints solved directly. Contacts and
//! joints remember their loads, which a global solver finds when they change.
//!
//! ```
//! use cairn_physics::{BodyDesc, ColliderDesc, Pose, Shape, Velocity, World, glam::Vec3};
//!
//! let mut world = World::new();
//! world.add_collider(world.ground(), ColliderDesc::new(Shape::half_space(Vec3::Y)?))?;
//! let ball = world.add_body(BodyDesc::default(), Pose::at(Vec3::Y * 2.0), Velocity::ZERO)?;
//! world.add_collider(ball, ColliderDesc::new(Shape::sphere(0.5)?))?;
//!
//! for _ in 0..120 {
//!     world.step(1.0 / 60.0)?;
//! }
//! let ball = world.body(ball).unwrap();
//! assert!(ball.is_asleep() && (ball.pose().position.y - 0.5).abs() < 1e-3);
//! # Ok::<(), cairn_physics::Error>(())
//! ```
//!
//! Units are SI. Input outside the [`limits`] is refused with an [`Error`], and changes nothing.

// Tests may use the platform's maths functions, which the engine avoids to stay deterministic.
#![cfg_attr(test, allow(clippy::disallowed_methods))]

mod body;
mod bvh;
mod collider;
mod collision;
mod custom;
mod error;
mod field;
mod graph;
mod joint;
mod kernel;
pub mod limits;
mod material;
mod math;
mod method;
mod parallel;
mod pipeline;
mod pool;
mod scene;
mod settings;
mod shape;
mod simd;
mod solver;
mod stats;
mod triangle_materials;
mod tuning;
mod work;
mod world;

pub use body::{BodyDesc, BodyId, BodyKind, Velocity};
pub use collider::{ColliderDesc, ColliderId, ImpactThreshold, Layers, Role};
pub use collision::{ContactChange, ContactEvent, ContactSide, Hit, Probe};
pub use custom::{ConstraintBodies, ConstraintId, ConstraintRow, Jacobian, RowSet, RowState};
pub use error::Error;
pub use field::{Effect, FieldDesc, FieldId, GravityLaw, Water, Wave, WaveFunction, Wind};
pub use glam;
pub use joint::{Axis, Coordinate, Drive, JointDesc, JointId, JointState, Rule};
pub use material::{Combine, Material};
pub use math::{Norm, Pose, WorldPoint, WorldPose};
pub use method::Method;
pub use parallel::{Executor, Threads};
pub use pipeline::Impact;
pub use scene::contacts::{Contact, ContactManifold, ContactPoint};
pub use settings::*;
pub use shape::{FillMode, MassProperties, Primitive, Shape, VhacdParameters};
pub use simd::SimdLevel;
pub use stats::{Accuracy, IslandError, Refinement, StageTimes, StepStats};
pub use triangle_materials::{MaterialIndices, TriangleMaterials};
pub use work::Work;
pub use world::{BodyRef, ColliderRef, Explosion, Waking, World, WorldPool};
