//! The floating origin, which every `f32` position is relative to: the command that moves it, the
//! parameter that reads it, and the event that reports a move.
//!
//! The engine keeps positions in `f64`, so a move of the origin changes no result. [`rebase`]
//! restates the components relative to the new origin. It also restates the copies that physics
//! compares them with to find the game's edits, so that none seems edited.

mod rebase;

use bevy::ecs::system::SystemParam;
use bevy::math::DVec3;
use bevy::prelude::*;
pub(crate) use rebase::move_origin;

use crate::error::Faults;
use crate::schedule::check_idle;
use crate::worlds::Worlds;

/// A command that moves the origin to this point, in the coordinates of
/// [`ExactPosition`](crate::ExactPosition). Keep the origin near the camera, since every `Transform`,
/// [`Position`](crate::Position) and query is in `f32` and relative to it.
///
/// Nothing moves in the world. The `Transform` of every entity without a parent changes to make up
/// for the origin's move, unless the entity has [`IgnoreOrigin`]. Then [`OriginMoved`] is triggered.
/// A command from within a step is refused.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # #[derive(Component)]
/// # struct Player;
/// fn recenter(player: Single<&Transform, With<Player>>, origin: PhysicsOrigin, mut commands: Commands) {
///     if player.translation.length() > 1000.0 {
///         commands.queue(MoveOrigin(origin.to_exact(player.translation)));
///     }
/// }
/// # bevy::ecs::system::assert_is_system(recenter);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MoveOrigin(pub DVec3);

impl Command for MoveOrigin {
    type Out = ();

    fn apply(self, world: &mut World) {
        if world.contains_resource::<Worlds>()
            && let Err(cause) = check_idle(world).and_then(|()| move_origin(world, self.0))
        {
            world.resource_mut::<Faults>().refuse("MoveOrigin", cause);
        }
    }
}

marker_component! {
    /// Leaves an entity's `Transform` alone when the [origin moves](MoveOrigin), as suits a sky dome or
    /// a 2D camera. It is for entities without a body or a collider on them or below them.
    IgnoreOrigin
}

/// Tells where the [origin](MoveOrigin) is.
#[derive(SystemParam)]
pub struct PhysicsOrigin<'w> {
    worlds: Res<'w, Worlds>,
}

impl PhysicsOrigin<'_> {
    /// The exact position of the origin, which at first is zero.
    pub fn get(&self) -> DVec3 {
        self.worlds.origin().0
    }

    /// The exact position of a point that is relative to the origin.
    pub fn to_exact(&self, point: Vec3) -> DVec3 {
        self.get() + point.as_dvec3()
    }

    /// An exact position, relative to the origin.
    pub fn to_relative(&self, exact: DVec3) -> Vec3 {
        (exact - self.get()).as_vec3()
    }
}

/// Triggered when a [`MoveOrigin`], or the restore of a snapshot, has moved the origin. Observe it to
/// [`rebase`](Self::rebase) the positions that your game keeps, such as waypoints.
#[derive(Event, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct OriginMoved {
    /// Where the origin was.
    pub old: DVec3,
    /// Where the origin is now.
    pub new: DVec3,
}

impl OriginMoved {
    /// Restates a point that was relative to the old origin.
    pub fn rebase(&self, point: Vec3) -> Vec3 {
        (point.as_dvec3() + (self.old - self.new)).as_vec3()
    }

    /// As [`rebase`](Self::rebase), but a coordinate that comes within rounding of that of `known`,
    /// which is relative to the new origin, is set to it. So two positions that were equal stay
    /// equal.
    pub(crate) fn rebase_towards(&self, point: Vec3, known: Vec3) -> Vec3 {
        let rebased = self.rebase(point);
        let rounding = (point.abs() + known.abs()) * f32::EPSILON;
        Vec3::select((rebased - known).abs().cmple(rounding), known, rebased)
    }
}
