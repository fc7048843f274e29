//! Reads the engine's gravity and water depth at a place. *Fields* are the components that set
//! these by region, such as `GravityField` and `Water`.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use crate::engine::Engine;
use crate::registry::Registry;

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
    engine: Res<'w, Engine>,
    registry: Res<'w, Registry>,
}

impl FieldQuery<'_> {
    /// The acceleration of gravity at a point, in m/s². Every field counts, even one that its
    /// collision layers confine to some bodies.
    pub fn gravity_at(&self, point: Vec3) -> Vec3 {
        self.engine.gravity_at(point)
    }

    /// The acceleration of gravity where a body is, in m/s² and before its
    /// [`GravityScale`](crate::GravityScale). For any other entity it is [`Gravity`](crate::Gravity).
    pub fn gravity_on(&self, body: Entity) -> Vec3 {
        self.registry
            .body(body)
            .map_or(self.engine.settings().gravity, |id| self.engine.gravity_on(id))
    }

    /// How far a point is under the surface of water in metres, waves included. It is `None` out of
    /// the water.
    pub fn water_depth_at(&self, point: Vec3) -> Option<f32> {
        self.engine.water_depth_at(point)
    }
}
