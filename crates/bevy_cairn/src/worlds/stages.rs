//! The systems that run the engine's stages, on all the worlds that take a step at once.

use bevy::prelude::*;

use super::Worlds;
use crate::engine::Engine;
use crate::error::Faults;

/// Starts each world's step, and reports a length that the engine refuses. It first sets the
/// engine's clock, which waves follow, to the start of the step.
pub(crate) fn begin_step(mut worlds: ResMut<Worlds>, mut faults: ResMut<Faults>) {
    for world in worlds.states.iter_mut() {
        let Some(time) = world.step else { continue };
        world.engine.set_time(time.elapsed().saturating_sub(time.delta()));
        let begun = world.engine.begin_step(time.delta_secs());
        faults.check_setting_of(world.name.entity(), "Time", begun);
    }
}

/// A system that runs one stage of the engine's step.
pub(crate) fn stage(run: fn(&mut Engine)) -> impl FnMut(ResMut<Worlds>) {
    move |worlds| {
        let Worlds { states, pool, .. } = worlds.into_inner();
        let stepping = states.iter_mut().filter(|world| world.step.is_some());
        pool.run(stepping.map(|world| &mut world.engine), run);
    }
}

/// Assembles the problem of a world that steps alone. With several, that is left to the engine's
/// `solve`, so that each problem is solved while it is still in the cache.
pub(crate) fn assemble(mut worlds: ResMut<Worlds>) {
    let mut stepping = worlds.stepping_mut();
    if let (Some(world), None) = (stepping.next(), stepping.next()) {
        world.engine.assemble();
    }
}

/// Lets the threads go that have shared the worlds in this step.
pub(crate) fn dismiss_helpers(mut worlds: ResMut<Worlds>) {
    worlds.pool.dismiss();
}
