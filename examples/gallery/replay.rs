//! Replays a trial of the audit, one of its frames for each frame that is drawn. After the last,
//! the scene runs on as any other does.

use bevy::prelude::*;
use bevy::time::{TimeSystems, TimeUpdateStrategy};
use bevy_cairn::prelude::*;
use cairn_audit::{Frame, Trial};
use cairn_examples::{audit, edit_body};

/// A replay in progress.
#[derive(Resource)]
struct Replay {
    frames: std::vec::IntoIter<Frame>,
    bodies: Vec<Entity>,
    /// The gallery's own budget, clock and time strategy, which return when the replay ends.
    suspended: (PhysicsBudget, PhysicsClock, TimeUpdateStrategy),
}

pub fn plugin(app: &mut App) {
    let playing = |time: Res<Time<Physics>>| !time.is_paused();
    app.add_plugins(audit::plugin).add_systems(First, play.before(TimeSystems).run_if(playing));
}

/// Starts a trial whose scene was spawned as these bodies.
pub fn start(world: &mut World, trial: &Trial, bodies: Vec<Entity>) {
    let suspended = (
        *world.resource::<PhysicsBudget>(),
        world.resource::<PhysicsClock>().clone(),
        std::mem::take(&mut *world.resource_mut::<TimeUpdateStrategy>()),
    );
    audit::set_budget(world, trial.budget);
    world.insert_resource(Replay { frames: trial.frames.clone().into_iter(), bodies, suspended });
}

/// Ends the replay, if there is one.
pub fn stop(world: &mut World) {
    if let Some(Replay { suspended: (budget, clock, pace), .. }) = world.remove_resource() {
        world.insert_resource(budget);
        world.insert_resource(clock);
        world.insert_resource(pace);
    }
}

/// Applies the next frame's edits and sets up its steps, or ends the replay.
fn play(world: &mut World) {
    let next = world.try_resource_scope(|world, mut replay: Mut<Replay>| {
        let frame = replay.frames.next()?;
        frame.edits.iter().for_each(|&edit| edit_body(world, &replay.bodies, edit));
        Some(frame)
    });
    match next.flatten() {
        Some(frame) => audit::prepare_frame(world, &frame),
        None => stop(world),
    }
}
