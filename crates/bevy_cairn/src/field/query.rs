//! Reads the engine's gravity and water depth at a place. *Fields* are the components that set
//! these by region, such as `GravityField` and `Water`.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use crate::worlds::{InWorld, WorldState, Worlds};

/// A system parameter that tells the gravity and the water at a place, as of the last run of physics.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn dive(camera: Single<&Transform, With<Name>>, fields: FieldQuery) {
///     if let Some(depth) = fields.water_depth_at(camera.translation) {
///         info!("{depth} m down, under a gravity of {}", fields.gravity_at(camera.translation));
///     }
/// }
/// # bevy::ecs::system::assert_is_system(dive);
/// ```
#[derive(SystemParam)]
pub struct FieldQuery<'w> {
    worlds: Res<'w, Worlds>,
}

impl FieldQuery<'_> {
    /// The acceleration of gravity at a point, in m/s². Every field counts, even one that its
    /// collision layers confine to some bodies.
    pub fn gravity_at(&self, point: Vec3) -> Vec3 {
        self.gravity_in(InWorld::Default, point)
    }

    /// The acceleration of gravity where a body is, in m/s² and before its
    /// [`GravityScale`](crate::GravityScale). For any other entity it is [`Gravity`](crate::Gravity).
    pub fn gravity_on(&self, body: Entity) -> Vec3 {
        let Some(WorldState { engine, registry, .. }) = self.worlds.of(body) else {
            return Vec3::ZERO;
        };
        registry.body(body).map_or(engine.settings().gravity, |id| engine.gravity_on(id))
    }

    /// How far a point is under the surface of water in metres, waves included. It is `None` out of
    /// the water.
    pub fn water_depth_at(&self, point: Vec3) -> Option<f32> {
        self.water_depth_in(InWorld::Default, point)
    }

    /// As [`gravity_at`](Self::gravity_at), in any world. It is zero if there is no such world.
    pub fn gravity_in(&self, world: impl Into<InWorld>, point: Vec3) -> Vec3 {
        self.worlds.states.get(world.into()).map_or(Vec3::ZERO, |it| it.engine.gravity_at(point))
    }

    /// As [`water_depth_at`](Self::water_depth_at), in any world.
    pub fn water_depth_in(&self, world: impl Into<InWorld>, point: Vec3) -> Option<f32> {
        self.worlds.states.get(world.into())?.engine.water_depth_at(point)
    }
}
