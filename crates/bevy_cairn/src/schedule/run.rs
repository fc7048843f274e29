//! The exclusive systems that run physics' schedules. They decide which worlds take a step, advance
//! those worlds' clocks, and lend one of the clocks to the step as `Time`. A world takes no step in
//! a pause, or when the budget drops it. They also report a bad length of step.
//!
//! A *tick* is one run of the schedule that physics was given. A step *by hand* is one that the game
//! takes by calling `step_physics` or `step_world`.

use std::time::Duration;

use bevy::ecs::change_detection::Tick;
use bevy::prelude::*;

use super::{FixedLoop, PhysicsSchedule, PrePhysicsSchedule, SyncSchedule, check_idle};
use crate::budget::{self, FrameBudget};
use crate::config::SubWorld;
use crate::error::Faults;
use crate::time::{self, Physics, PhysicsTime, WorldTime};
use crate::worlds::{InWorld, WorldState, Worlds, no_such_world};
use crate::{resources, sync};

/// Below this speed of `Time<Virtual>`, steps are so far apart that edits are handed to the engine
/// in every frame.
const SLOW_TIME_SPEED: f32 = 0.25;

/// The change tick once this many exclusive systems have returned, each of which raises it by one.
fn tick_after(world: &mut World, systems: u32) -> Tick {
    Tick::new(world.change_tick().get().wrapping_add(systems))
}

/// Notes whether physics runs in the fixed loop, and starts to watch for the game's systems.
pub(super) fn arrive(world: &mut World) {
    let mut fixed = world.resource_mut::<FixedLoop>();
    fixed.hosts_physics |= fixed.is_running;
    let next = tick_after(world, 1);
    world.resource_mut::<Worlds>().watch.start(next);
}

/// Puts back any resource that the game has removed, runs the [`PrePhysicsSchedule`], and copies
/// the changes in the ECS to the engines.
pub(super) fn prepare(world: &mut World) {
    let now = world.change_tick();
    world.resource_mut::<Worlds>().watch.check(now);
    sync_edits(world);
    let next = tick_after(world, 1);
    world.resource_mut::<Worlds>().watch.expect(next);
}

fn sync_edits(world: &mut World) {
    resources::init(world);
    sync::assign_worlds(world);
    world.run_schedule(PrePhysicsSchedule);
    world.run_schedule(SyncSchedule::Prepare);
}

/// Runs the [`PhysicsSchedule`], in which one system of physics comes before `track_late_motion`.
fn run_step(world: &mut World) {
    let next = tick_after(world, 1);
    world.resource_mut::<Worlds>().watch.expect(next);
    world.run_schedule(PhysicsSchedule);
}

fn names(world: &World) -> Vec<InWorld> {
    world.resource::<Worlds>().states.iter().map(|it| it.name).collect()
}

fn state(world: &mut World, name: InWorld) -> Option<&mut WorldState> {
    world.resource_mut::<Worlds>().into_inner().states.get_mut(name)
}

/// A world's clock, if the world exists.
pub(crate) fn clock(world: &mut World, name: InWorld) -> Option<Mut<'_, Time<Physics>>> {
    let Some(entity) = name.entity() else { return Some(world.get_resource_or_init()) };
    let entity = world.get_entity_mut(entity).ok().filter(|it| it.contains::<SubWorld>())?;
    Some(entity.into_mut::<WorldTime>()?.map_unchanged(|time| &mut time.0))
}

/// The length of the step that is due in a world in a tick of this length.
fn due(world: &mut World, name: InWorld, tick: Duration) -> Option<Duration> {
    let due = time::due(&*clock(world, name)?, tick);
    world.resource_mut::<Faults>().check_setting_of(name.entity(), "Time<Physics>", due).flatten()
}

/// Moves a world's clock on by its step, if it takes one.
fn begin(world: &mut World, name: InWorld, delta: Option<Duration>) {
    let time = clock(world, name).map(|mut clock| time::begin(&mut clock, delta));
    state(world, name).into_iter().for_each(|state| state.step = delta.and(time));
}

/// Runs `run` with the clock of the first world that takes a step as `Time`, unless none does. The
/// loads that it applies to the other worlds are discarded.
fn during_step(world: &mut World, run: impl FnOnce(&mut World)) {
    let states = &world.resource::<Worlds>().states;
    let Some(time) = states.iter().find_map(|it| it.step) else { return };
    let some_stand_still = states.iter().any(|it| it.step.is_none());
    let loads = some_stand_still.then(|| world.run_system_cached(sync::take_idle_loads));
    let outer = std::mem::replace(&mut *world.resource_mut::<Time>(), time);
    run(world);
    *world.resource_mut::<Time>() = outer;
    if let Some(Ok(loads)) = loads {
        _ = world.run_system_cached_with(sync::put_back_loads, loads);
    }
}

/// Ends the step of these worlds, and thaws the others.
fn end(world: &mut World, names: &[InWorld]) {
    for &name in names {
        clock(world, name).into_iter().for_each(|mut clock| time::end(&mut clock));
    }
    let states = &mut world.resource_mut::<Worlds>().into_inner().states;
    states.iter_mut().for_each(|it| (it.step, it.is_frozen) = (None, false));
}

/// Takes a step in each world that is not paused, unless the frame has no time left for it. A world
/// that takes none drops the forces that were applied for it.
pub(super) fn step(world: &mut World) {
    let now = world.change_tick();
    world.resource_mut::<Worlds>().watch.check(now);
    sync::assign_new_entities(world);
    let (tick, names) = (world.resource::<Time>().delta(), names(world));
    let deltas: Vec<_> = names.iter().map(|&name| due(world, name, tick)).collect();
    let fits = deltas.iter().any(Option::is_some) && budget::should_step(world, tick);
    for (&name, delta) in names.iter().zip(&deltas) {
        begin(world, name, delta.filter(|_| fits));
    }
    if !fits || deltas.contains(&None) {
        _ = world.run_system_cached(sync::drop_forces);
    }
    during_step(world, run_step);
    end(world, &names);
}

/// Keeps spatial queries up to date with the ECS while the fixed loop is paused or very slow.
pub(super) fn sync_between_steps(world: &mut World) {
    let speed = world.get_resource::<Time<Virtual>>().map_or(1.0, Time::effective_speed);
    let names = names(world);
    for &name in &names {
        // `was_paused` makes sync take the move of a kinematic body for a teleport. A step clears
        // it after a pause, but this frame may have had none.
        if speed > 0.0 && clock(world, name).is_some_and(|clock| !clock.is_paused()) {
            state(world, name).into_iter().for_each(|state| state.registry.was_paused = false);
        }
    }
    if speed >= SLOW_TIME_SPEED {
        return;
    }
    resources::init(world);
    // Stopped virtual time counts as a pause of physics, for this sync only.
    let mut contexts = Vec::new();
    if speed == 0.0 {
        for &name in &names {
            let Some(mut clock) = clock(world, name) else { continue };
            contexts.push((name, *clock.context()));
            clock.pause();
        }
        _ = world.run_system_cached(sync::drop_forces);
    }
    world.run_schedule(SyncSchedule::Prepare);
    for (name, context) in contexts {
        clock(world, name).into_iter().for_each(|mut clock| *clock.context_mut() = context);
    }
    world.run_schedule(SyncSchedule::Writeback);
}

/// What the other worlds do while one is stepped by hand.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Others {
    /// They take the steps that their clocks give in a tick of that length.
    Follow,
    Freeze,
}

/// Runs sync, one step of this length in the world `name`, and the write-back now. `call` is the
/// name under which an error is reported.
pub(crate) fn step_by_hand(
    world: &mut World,
    call: &'static str,
    (name, others): (InWorld, Others),
    delta: Duration,
) {
    resources::init(world);
    let exists = clock(world, name).map(drop).ok_or_else(|| no_such_world(name));
    let length = check_idle(world).and(exists).and_then(|()| time::check_step(delta.as_secs_f64()));
    if world.resource_mut::<Faults>().check_setting(call, length).flatten().is_none() {
        return;
    }
    sync::assign_worlds(world);
    // A step by hand ignores a pause and is no part of the frame's budget, so both are taken out
    // meanwhile.
    let context = clock(world, name).map(|mut clock| std::mem::take(clock.context_mut()));
    let frame = std::mem::take(&mut *world.resource_mut::<FrameBudget>());
    let mut thawed = names(world);
    thawed.retain(|&it| it == name || others == Others::Follow);
    for &it in &thawed {
        let delta = if it == name { Some(delta) } else { due(world, it, delta) };
        begin(world, it, delta);
    }
    for it in world.resource_mut::<Worlds>().states.iter_mut() {
        it.is_frozen = others == Others::Freeze && it.name != name && !it.is_closing;
    }
    if world.resource::<Worlds>().stepping().count() < thawed.len() {
        _ = world.run_system_cached(sync::drop_forces);
    }
    during_step(world, |world| {
        let now = world.change_tick();
        world.resource_mut::<Worlds>().watch.start(now);
        sync_edits(world);
        run_step(world);
        world.run_schedule(SyncSchedule::Writeback);
    });
    *world.resource_mut() = frame;
    if let Some((mut clock, context)) = clock(world, name).zip(context) {
        // A system within the step may have paused the world, and that pause is kept.
        let has_been_paused = clock.is_paused();
        *clock.context_mut() = context;
        if has_been_paused {
            clock.pause();
        }
    }
    end(world, &thawed);
}
