//! The physics clock, `Time<Physics>`: pause, slow motion, and the length of the next step. Each
//! time physics runs, `schedule` calls `due`, `begin` and `end`, in that order. Restoring a
//! snapshot calls `rewind`. Only the clock is written.

use std::time::Duration;

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::Error;
use cairn_physics::limits::{MAX_TIMESTEP, MIN_TIMESTEP};

use crate::worlds::InWorld;

/// The context of `Time<Physics>`, the clock of the simulation. See [`PhysicsTime`].
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
pub struct Physics {
    paused: bool,
    relative_speed: f64,
    /// The number of steps that `step_once` has asked for in this pause, and that are still to be
    /// taken.
    requested: u32,
}

impl Default for Physics {
    fn default() -> Self {
        Self { paused: false, relative_speed: 1.0, requested: 0 }
    }
}

/// The clock of a [`SubWorld`](crate::SubWorld), which does for that world what the resource
/// `Time<Physics>` does for the default one. Pausing either leaves the other running.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn slow_down(mut clocks: Query<&mut WorldTime>) {
///     clocks.iter_mut().for_each(|mut time| time.set_relative_speed(0.1));
/// }
/// # bevy::ecs::system::assert_is_system(slow_down);
/// ```
#[derive(Component, Clone, Copy, Debug, Default, Deref, DerefMut, Reflect)]
#[reflect(Component, Default)]
pub struct WorldTime(pub Time<Physics>);

impl WorldTime {
    /// Creates a clock that is paused, for a world that is only
    /// [stepped by hand](crate::PhysicsWorld::step_world).
    pub fn paused() -> Self {
        Self(Time::new_with(Physics { paused: true, ..default() }))
    }
}

/// Reads the clock of any world.
#[derive(SystemParam)]
pub(crate) struct PhysicsClocks<'w, 's> {
    default: Option<Res<'w, Time<Physics>>>,
    subs: Query<'w, 's, &'static WorldTime, Allow<Disabled>>,
}

impl PhysicsClocks<'_, '_> {
    /// The clock of a world, or a new one if it has none.
    pub fn of(&self, world: InWorld) -> Time<Physics> {
        let clock = match world {
            InWorld::Default => self.default.as_deref(),
            InWorld::Sub(entity) => self.subs.get(entity).ok().map(|time| &time.0),
        };
        clock.copied().unwrap_or_default()
    }
}

/// Pauses physics, takes single steps and sets slow motion. It is implemented for `Time<Physics>`.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// fn bullet_time(mut time: ResMut<Time<Physics>>) {
///     time.set_relative_speed(0.1);
/// }
/// # bevy::ecs::system::assert_is_system(bullet_time);
/// ```
///
/// While physics is paused, calling `advance_by` on the clock also asks for one step, of the length
/// given.
pub trait PhysicsTime: Sized + sealed::Sealed {
    /// How fast physics runs compared with its schedule's clock.
    fn relative_speed_f64(&self) -> f64;

    /// Sets the factor on the length of every step. The rate of steps stays the same, so slow
    /// motion stays smooth.
    fn set_relative_speed_f64(&mut self, ratio: f64);

    /// Whether physics is paused.
    fn is_paused(&self) -> bool;

    /// Stops taking steps. Edits still reach the engine, and queries still work.
    fn pause(&mut self);

    /// Resumes taking steps.
    fn unpause(&mut self);

    /// Asks for one step of the usual length while physics is paused.
    fn step_once(&mut self);

    /// Returns [`relative_speed_f64`](Self::relative_speed_f64) as an `f32`.
    fn relative_speed(&self) -> f32 {
        self.relative_speed_f64() as f32
    }

    /// Calls [`set_relative_speed_f64`](Self::set_relative_speed_f64) with an `f32`.
    fn set_relative_speed(&mut self, ratio: f32) {
        self.set_relative_speed_f64(ratio.into());
    }

    /// This clock with another [`relative_speed`](Self::relative_speed).
    fn with_relative_speed(self, ratio: f32) -> Self {
        self.with_relative_speed_f64(ratio.into())
    }

    /// This clock with another [`relative_speed_f64`](Self::relative_speed_f64).
    fn with_relative_speed_f64(mut self, ratio: f64) -> Self {
        self.set_relative_speed_f64(ratio);
        self
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for bevy::time::Time<super::Physics> {}
}

impl PhysicsTime for Time<Physics> {
    fn relative_speed_f64(&self) -> f64 {
        self.context().relative_speed
    }

    fn set_relative_speed_f64(&mut self, ratio: f64) {
        self.context_mut().relative_speed = ratio;
    }

    fn is_paused(&self) -> bool {
        self.context().paused
    }

    fn pause(&mut self) {
        if !std::mem::replace(&mut self.context_mut().paused, true) {
            self.advance_by(Duration::ZERO);
        }
    }

    fn unpause(&mut self) {
        (self.context_mut().paused, self.context_mut().requested) = (false, 0);
    }

    fn step_once(&mut self) {
        self.context_mut().requested += u32::from(self.is_paused());
    }
}

/// Whether the game has called `advance_by` on the paused clock, which asks for one step of that
/// length. Otherwise a paused clock's delta is kept at zero.
fn was_advanced_by_hand(time: &Time<Physics>) -> bool {
    time.is_paused() && !time.delta().is_zero()
}

/// The length of the step that is due, if any, when the schedule's own clock has moved by `tick`.
pub(crate) fn due(time: &Time<Physics>, tick: Duration) -> Result<Option<Duration>, Error> {
    let Physics { paused, relative_speed, requested } = *time.context();
    if !(0.0..f64::INFINITY).contains(&relative_speed) {
        return Err(Error::invalid("relative speed", relative_speed, "finite, and zero or more"));
    }
    let seconds = match was_advanced_by_hand(time) {
        true => time.delta_secs_f64(),
        false if paused && requested == 0 => 0.0,
        false => tick.as_secs_f64() * relative_speed,
    };
    check_step(seconds)
}

/// Checks the length of a step. A step that is too long is an error, and one that is too short to
/// take is `None`.
pub(crate) fn check_step(seconds: f64) -> Result<Option<Duration>, Error> {
    if seconds > f64::from(MAX_TIMESTEP) {
        return Err(Error::invalid(
            "timestep",
            seconds,
            format_args!("at most {MAX_TIMESTEP} seconds"),
        ));
    }
    Ok((seconds >= f64::from(MIN_TIMESTEP)).then(|| Duration::from_secs_f64(seconds)))
}

/// Moves the clock on by the step that is taken, if any, unless the game has advanced it already.
/// Returns the clock as a plain `Time`.
pub(crate) fn begin(time: &mut Time<Physics>, step: Option<Duration>) -> Time {
    if !was_advanced_by_hand(time) {
        time.advance_by(step.unwrap_or_default());
        let requested = &mut time.context_mut().requested;
        *requested = requested.saturating_sub(step.is_some().into());
    }
    time.as_generic()
}

/// Clears a paused clock's delta after a step, so that it does not ask for another.
pub(crate) fn end(time: &mut Time<Physics>) {
    if time.is_paused() {
        time.advance_by(Duration::ZERO);
    }
}

/// Sets the clock to another time, and leaves it paused or running at the speed that it has.
pub(crate) fn rewind(time: &mut Time<Physics>, elapsed: Duration) {
    *time = Time::new_with(*time.context());
    time.advance_by(elapsed);
    time.advance_by(Duration::ZERO);
}
