//! The components that make an entity a physics world of its own, and hold that world's settings.

use bevy::ecs::lifecycle::HookContext;
use bevy::ecs::world::DeferredWorld;
use bevy::prelude::*;

use super::{Gravity, SolverConfig, SubstepCount, TimeToSleep};
use crate::collider::{Friction, Restitution};
use crate::identity::InSnapshots;
use crate::stats::WorldStats;
use crate::time::WorldTime;
use crate::worlds::Worlds;

/// Makes an entity a physics world beside the default one. Nothing in one world touches anything in
/// another, and a world gives the same bits whatever other worlds there are.
///
/// The entity and its descendants are in this world, and so is anything with an
/// [`InWorld`](crate::InWorld) that names it. What the default world has as resources, this one has
/// as the fields here, and as the components [`WorldSolverConfig`], [`WorldTime`] and
/// [`WorldStats`]. All worlds share the [budget](crate::PhysicsBudget) and the
/// [origin](crate::MoveOrigin).
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// commands.spawn((
///     SubWorld::with_gravity(Vec3::NEG_Y * 1.62),
///     children![
///         Collider::half_space(Vec3::Y),
///         (RigidBody::Dynamic, Collider::sphere(0.5), Transform::from_xyz(0.0, 3.0, 0.0)),
///     ],
/// ));
/// # }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[component(on_add = Self::open, on_remove = Self::close)]
#[require(Transform, InSnapshots, WorldSolverConfig, WorldTime, WorldStats)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[non_exhaustive]
pub struct SubWorld {
    /// As [`Gravity`].
    pub gravity: Vec3,
    /// As [`SubstepCount`].
    pub substeps: u32,
    /// As [`TimeToSleep`].
    pub time_to_sleep: f32,
    /// As [`DefaultFriction`](super::DefaultFriction).
    pub friction: Friction,
    /// As [`DefaultRestitution`](super::DefaultRestitution).
    pub restitution: Restitution,
}

impl Default for SubWorld {
    fn default() -> Self {
        Self::with_gravity(Gravity::default().0)
    }
}

impl SubWorld {
    /// Creates a world with this gravity in m/s², and otherwise the default settings.
    pub fn with_gravity(gravity: Vec3) -> Self {
        Self {
            gravity,
            substeps: SubstepCount::default().0,
            time_to_sleep: TimeToSleep::default().0,
            friction: default(),
            restitution: default(),
        }
    }

    fn open(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        world.get_resource_mut::<Worlds>().into_iter().for_each(|mut it| it.open(entity));
    }

    fn close(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
        world.get_resource_mut::<Worlds>().into_iter().for_each(|mut it| it.close(entity));
    }
}

/// The solver's settings in a [`SubWorld`]. Its `max_threads` is ignored, since the resource's
/// applies to all worlds. Like the resource, it is not stored in files, and a restore
/// leaves it as it is.
#[derive(Component, Clone, Debug, Default, PartialEq, Deref, DerefMut, Reflect)]
#[reflect(Component, Default)]
pub struct WorldSolverConfig(#[reflect(ignore, clone)] pub SolverConfig);
