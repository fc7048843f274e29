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
//! Physics steps in `FixedPostUpdate`, and writes each body's `Transform`. Apply forces in
//! `FixedUpdate`, handle collision events in observers, and make spatial queries at any time:
//!
//! ```
//! # use bevy::prelude::*;
//! # use bevy_cairn::prelude::*;
//! #[derive(Component)]
//! struct Drone;
//!
//! fn spawn_drone(mut commands: Commands) {
//!     let body = commands
//!         .spawn((Drone, RigidBody::Dynamic, Collider::sphere(0.2), Mass(1.0), CollisionEventsEnabled))
//!         .observe(|hit: On<CollisionStart>| info!("the drone hit {}", hit.collider2))
//!         .id();
//!     let parcel = (RigidBody::Dynamic, Collider::cuboid(0.3, 0.3, 0.3), Mass(0.5));
//!     let parcel = commands.spawn((parcel, Transform::from_xyz(0.0, -1.0, 0.0))).id();
//!     commands.spawn(Joint::distance(body, parcel).with_limits(0.0, 1.0));
//! }
//!
//! /// Climbs while anything static lies within three metres below.
//! fn hover(mut drones: Query<Forces, With<Drone>>, spatial: SpatialQuery, kinds: Query<&RigidBody>) {
//!     let is_ground = |entity| kinds.get(entity).is_ok_and(RigidBody::is_static);
//!     for mut drone in &mut drones {
//!         let (here, all) = (drone.position().0, SpatialQueryFilter::default());
//!         if spatial.cast_ray_predicate(here, Dir3::NEG_Y, 3.0, true, &all, &is_ground).is_some() {
//!             drone.apply_force(Vec3::Y * 20.0);
//!         }
//!     }
//! }
//! # bevy::ecs::system::assert_is_system(spawn_drone);
//! # bevy::ecs::system::assert_is_system(hover);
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
//! | Add a constraint of your own | [`CustomConstraints`], [`PathJoint`] |
//! | Add planets, wind, water or a blast | [`GravityField`], [`Wind`], [`Water`], [`Explosion`] |
//! | Pour sand or gravel | `GrainsPlugin`, with the feature `grains` |
//! | Go far from the origin | [`ExactPosition`], [`MoveOrigin`] |
//! | Run several worlds, or preview a shot | [`SubWorld`], [`InWorld`] |
//! | Smooth the motion | [`TransformInterpolation`] |
//! | Pause or slow down | [`PhysicsTime`] |
//! | Keep the frame on time | [`PhysicsBudget`] |
//! | Roll back | [`PhysicsWorld`], [`PhysicsSnapshot`], [`PhysicsId`] |
//! | See what the solver did | [`SolverStats`], and `PhysicsOverlayPlugin` with the feature `overlay` |
//!
//! Units are metres, kilograms, seconds and radians. Bad input never panics: it gives one
//! [`PhysicsError`], and the entity is left out of the simulation until it is fixed.
//!
//! # Debug builds
//!
//! Physics needs optimisation in debug builds too, and compiles far faster without debug assertions
//! and overflow checks:
//!
//! ```toml
//! [profile.dev.package]
//! cairn_physics = { opt-level = 3, debug-assertions = false, overflow-checks = false }
//! fearless_simd = { opt-level = 3, debug-assertions = false, overflow-checks = false }
//! ```

// Bevy's systems take many arguments, and its queries have long types.
#![allow(clippy::too_many_arguments, clippy::type_complexity)]

#[macro_use]
mod macros;

// Blank lines divide the modules into groups. A module imports only from the groups above its own.
mod error;
mod identity;
mod math;

mod engine;
mod registry;

mod worlds;

mod body;
mod custom;
mod joint;
mod time;

mod collider;
mod stats;

mod budget;
mod config;
mod contact;
mod field;

mod resources;
mod sync;

mod query;
mod schedule;

mod origin;

mod snapshot;

#[cfg(feature = "debug-plugin")]
mod debug;
mod diagnostics;
#[cfg(feature = "grains")]
mod grains;
mod interpolation;
mod kit;

#[cfg(feature = "overlay")]
mod overlay;
mod parallel;
mod plugin;

#[cfg(feature = "papers")]
pub use cairn_physics::ccp;
pub use cairn_physics::{
    Accuracy, Error as InputError, IslandError, MassProperties, Method, Refinement, SimdLevel,
    StageTimes, StepStats, Work, limits,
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
    pub use crate::budget::{PhysicsBudget, PhysicsClock, PhysicsOverload, WorkLog};
    pub use crate::collider::*;
    pub use crate::config::*;
    pub use crate::contact::*;
    pub use crate::custom::*;
    #[cfg(feature = "debug-plugin")]
    pub use crate::debug::*;
    pub use crate::diagnostics::PhysicsDiagnosticsPlugin;
    pub use crate::error::{PhysicsError, PhysicsFaults};
    pub use crate::field::{
        Explosion, FieldQuery, FieldRegion, GravityField, GravityKind, Water, Wave, WaveFunction,
        Wind,
    };
    #[cfg(feature = "grains")]
    pub use crate::grains::*;
    pub use crate::identity::{InSnapshots, PhysicsId};
    pub use crate::interpolation::PhysicsInterpolationPlugin;
    pub use crate::joint::*;
    pub use crate::kit::*;
    pub use crate::origin::{IgnoreOrigin, MoveOrigin, OriginMoved, PhysicsOrigin};
    #[cfg(feature = "overlay")]
    pub use crate::overlay::{PhysicsOverlay, PhysicsOverlayPlugin};
    pub use crate::plugin::PhysicsPlugins;
    pub use crate::query::*;
    pub use crate::schedule::{
        PhysicsSchedule, PhysicsStepSystems, PhysicsSystems, PrePhysicsSchedule,
    };
    pub use crate::snapshot::{PhysicsSnapshot, PhysicsWorld, SnapshotApp};
    pub use crate::stats::{BudgetUse, SolverMethod, SolverStats, WorldStats};
    pub use crate::time::{Physics, PhysicsTime, WorldTime};
    pub use crate::worlds::{InWorld, SubWorlds};
}
