//! The example's game under the real bevy_ggrs.

#[path = "../../examples/rollback/game.rs"]
mod game;

use bevy::prelude::*;
use bevy_cairn::prelude::*;

/// The counts of bodies and of sleepers in each frame, and whether any frame was out of sync.
fn play(mut app: App) -> (Vec<(usize, usize)>, bool) {
    let frame = |_| {
        app.update();
        let stats = app.world().resource::<SolverStats>();
        (stats.bodies, stats.bodies - stats.awake_bodies)
    };
    ((0..300).map(frame).collect(), !app.world().resource::<game::Desyncs>().0.is_empty())
}

#[test]
fn eight_frames_of_rollback_with_joints_sleep_spawns_and_despawns_never_desync() {
    let (counts, desynced) = play(game::app().unwrap());
    assert!(!desynced);
    assert!(
        counts.windows(2).any(|pair| pair[1].0 < pair[0].0)
            && counts.windows(2).any(|pair| pair[1].1 + 4 <= pair[0].1)
    );
}

#[test]
fn the_sync_test_notices_state_that_is_not_rolled_back() {
    let mut app = game::app().unwrap();
    let drift = |mut gravity: ResMut<Gravity>, mut calls: Local<f32>| {
        (*calls, gravity.0.x) = (*calls + 1.0, 1e-3 * *calls)
    };
    app.add_systems(bevy_ggrs::GgrsSchedule, drift.in_set(PhysicsSystems::First));
    assert!(play(app).1);
}
