//! The components and commands by which bodies sleep and wake. The commands add or remove
//! [`Sleeping`], which physics then reads. [`WakeBody`] also restarts the engine's sleep timer for
//! a body that is awake.

use bevy::prelude::*;
use cairn_physics::BodyDesc;

use super::BodyLink;
use crate::worlds::Worlds;

/// Marks a body whose island is asleep, and so costs nothing until something disturbs it.
///
/// Physics adds and removes this component. If you add it, the whole island falls asleep, and if
/// you remove it, the island wakes.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[component(storage = "SparseSet")]
pub struct Sleeping;

/// Keeps a body awake, and with it everything in its island.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct SleepingDisabled;

/// A command that puts a body's island to sleep, by giving the body [`Sleeping`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SleepBody(pub Entity);

/// A command that wakes a body's island, by taking [`Sleeping`] from the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WakeBody(pub Entity);

impl Command for SleepBody {
    type Out = ();

    fn apply(self, world: &mut World) {
        world.get_entity_mut(self.0).into_iter().for_each(|mut body| _ = body.insert(Sleeping));
    }
}

impl Command for WakeBody {
    type Out = ();

    fn apply(self, world: &mut World) {
        let Ok(mut body) = world.get_entity_mut(self.0) else { return };
        // A body that is awake starts its wait for sleep again.
        let awake = body.get::<BodyLink>().filter(|link| !link.asleep).and_then(|link| link.id);
        body.remove::<Sleeping>();
        if let Some((id, mut worlds)) = awake.zip(world.get_resource_mut::<Worlds>()) {
            worlds.of_mut(self.0).into_iter().for_each(|it| _ = it.engine.wake_body(id));
        }
    }
}

/// The speeds below which a body may fall asleep, unless it is still gathering speed.
///
/// With the default values a body must also stay in place to fall asleep, so one that creeps slowly
/// and steadily stays awake. With any other values the speeds alone decide.
#[derive(Component, Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct SleepThreshold {
    /// The linear threshold in m/s, by default 0.15. The threshold shrinks in proportion for a body
    /// under 1 m across.
    pub linear: f32,
    /// The angular threshold in rad/s, by default 0.15. A ball or capsule that spins in place on a
    /// contact sleeps anyway, since nothing would brake it. At up to eight times this speed it
    /// sleeps after the usual time, and the faster it spins beyond that, the later it sleeps.
    pub angular: f32,
}

impl Default for SleepThreshold {
    fn default() -> Self {
        let desc = BodyDesc::default();
        Self { linear: desc.linear_sleep_threshold, angular: desc.angular_sleep_threshold }
    }
}
