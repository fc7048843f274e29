//! 3D rigid-body physics for Bevy, in which rigid things stay rigid.
//!
//! Add [`PhysicsPlugins`], and spawn entities with a [`RigidBody`] and a [`Collider`]. A [`Joint`],
//! on an entity of its own, connects two of them.
//!
//! ```
//! use bevy::prelude::*;
//! use bevy_cairn::prelude::*;
//!
//! fn setup(mut commands: Commands) {
//!     commands.spawn((RigidBody::Static, Collider::half_space(Vec3::Y)));
//!     commands.spawn((
//!         RigidBody::Dynamic,
//!         Collider::cuboid(1.0, 1.0, 1.0),
//!         Transform::from_xyz(0.0, 4.0, 0.0),
//!     ));
//! }
//!
//! App::new()
//!     .add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default()))
//!     .add_systems(Startup, setup)
//!     .update();
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Move a body | [`Forces`], [`LinearVelocity`], its `Transform` |
//! | Describe a surface | [`Friction`], [`Restitution`], [`RollingResistance`], [`SurfaceVelocity`] |
//! | Make a level solid | [`ColliderConstructorHierarchy`], [`Collider::trimesh`], [`Collider::heightfield`] |
//! | Hear of contacts | [`CollisionStart`], [`CollisionEnd`], [`CollisionImpact`], [`Sensor`] |
//! | Read or change them | [`Collisions`], [`CollidingEntities`], [`CollisionHooks`] |
//! | Cast a ray or a shape | [`SpatialQuery`], [`RayCaster`], [`ShapeCaster`] |
//! | Walk, hold, go limp or drive | [`CharacterController`], [`Grab`], [`Ragdoll`], [`Vehicle`] |
//! | Smooth the motion | [`TransformInterpolation`] |
//! | Pause or slow down | [`PhysicsTime`] |
//! | Keep the frame on time | [`PhysicsBudget`] |
//! | Roll back | [`PhysicsWorld`], [`PhysicsSnapshot`], [`PhysicsId`] |
//! | See what the solver did | [`SolverStats`], and `PhysicsOverlayPlugin` with the feature `overlay` |
//!
//! Units are metres, kilograms, seconds and radians. Bad input never panics: it gives one
//! [`PhysicsError`], and the entity is set aside until it is mended.

// Bevy's systems take many arguments, and its queries have long types.
#![allow(clippy::too_many_arguments, clippy::type_complexity)]

#[macro_use]
mod macros;

mod body;
mod budget;
mod collider;
mod config;
mod contact;
#[cfg(feature = "debug-plugin")]
mod debug;
mod diagnostics;
mod engine;
mod error;
mod interpolation;
mod joint;
mod kit;
#[cfg(feature = "overlay")]
mod overlay;
mod plugin;
mod query;
mod reflection;
mod schedule;
mod stats;
mod sync;
mod time;

pub use cairn_physics::{
    Accuracy, Error as InputError, IslandError, MassProperties, Method, Refinement, SimdLevel,
    StageTimes, StepStats, Work, ccp, limits,
};
pub use prelude::*;

/// Everything that a game usually needs.
pub mod prelude {
    pub use bevy_transform_interpolation::prelude::{
        NoRotationEasing, NoScaleEasing, NoTransformEasing, NoTranslationEasing,
        RotationExtrapolation, RotationHermiteEasing, RotationInterpolation,
        TransformExtrapolation, TransformHermiteEasing, TransformInterpolation,
        TranslationExtrapolation, TranslationHermiteEasing, TranslationInterpolation,
    };
    pub use cairn_physics::Spring;

    pub use crate::body::*;
    pub use crate::budget::{BudgetUse, PhysicsBudget, PhysicsClock, PhysicsOverload, WorkLog};
    pub use crate::collider::*;
    pub use crate::config::*;
    pub use crate::contact::*;
    #[cfg(feature = "debug-plugin")]
    pub use crate::debug::*;
    pub use crate::diagnostics::PhysicsDiagnosticsPlugin;
    pub use crate::error::{PhysicsError, PhysicsFaults};
    pub use crate::interpolation::PhysicsInterpolationPlugin;
    pub use crate::joint::*;
    pub use crate::kit::*;
    #[cfg(feature = "overlay")]
    pub use crate::overlay::{PhysicsOverlay, PhysicsOverlayPlugin};
    pub use crate::plugin::PhysicsPlugins;
    pub use crate::query::*;
    pub use crate::schedule::{PhysicsSchedule, PhysicsStepSystems, PhysicsSystems};
    pub use crate::stats::{SolverMethod, SolverStats};
    pub use crate::sync::snapshot::{
        InSnapshots, PhysicsId, PhysicsSnapshot, PhysicsWorld, SnapshotApp,
    };
    pub use crate::time::{Physics, PhysicsTime};
}
