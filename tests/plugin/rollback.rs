//! The example's game, and others, under the real bevy_ggrs.

#[path = "../../examples/rollback/game.rs"]
mod game;

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use bevy_ggrs::RollbackFrameCount;
use bevy_ggrs::prelude::*;

use crate::sim::*;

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

/// The frame whose outcome counts.
const LAST_FRAME: i32 = 60;

/// The hash, and the place of the body with the id 50.
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
struct Outcome(u64, Vec3);

/// The example's game with more in it, 20 m to the side. It is drawn at `rate`, and goes back by `rollback` frames.
fn outcome(rate: u32, rollback: usize, setup: impl FnOnce(&mut App)) -> Outcome {
    let note = |world: &mut World| {
        if world.resource::<RollbackFrameCount>().0 == LAST_FRAME {
            let mut bodies = world.query::<(&PhysicsId, &Position)>();
            let (_, &Position(place)) = bodies.iter(world).find(|(id, _)| id.0 == 50).unwrap();
            world.insert_resource(Outcome(world.physics_hash(), place));
        }
    };
    let session = SessionBuilder::<GgrsConfig<bool>>::new().with_num_players(1).unwrap();
    let session = session.with_max_prediction_window(9).with_check_distance(rollback);
    let frame =
        bevy::time::TimeUpdateStrategy::ManualDuration(std::time::Duration::from_secs(1) / rate);
    let mut app = game::app().unwrap();
    app.insert_resource(Session::SyncTest(session.start_synctest_session().unwrap()))
        .insert_resource(frame)
        .add_systems(GgrsSchedule, note.after(PhysicsSystems::Last).ambiguous_with_all());
    setup(&mut app);
    (0..rate * 5 / 4).for_each(|_| app.update());
    assert!(app.world().resource::<game::Desyncs>().0.is_empty());
    *app.world().resource::<Outcome>()
}

fn deck_and_rider(app: &mut App, kind: RigidBody) {
    app.world_mut().spawn((
        PhysicsId(51),
        Rollback,
        kind,
        Collider::cuboid(5.0, 1.0, 5.0),
        at(0.0, 2.0, 20.0),
    ));
    let rider = (
        RigidBody::Dynamic,
        Collider::cuboid(1.0, 1.0, 1.0),
        SleepingDisabled,
        TransformInterpolation,
    );
    app.world_mut().spawn((PhysicsId(50), rider, at(0.0, 3.0, 20.0)));
}

#[test]
fn a_support_goes_by_despawn_rollback_as_it_does_by_despawn() {
    let fall = |rollback, remove: fn(&mut EntityCommands)| {
        let remove = move |frame: Res<RollbackFrameCount>,
                           decks: Query<Entity, With<Rollback>>,
                           mut commands: Commands| {
            decks.iter().filter(|_| frame.0 == 30).for_each(|it| remove(&mut commands.entity(it)));
        };
        outcome(60, rollback, |app| {
            deck_and_rider(app, RigidBody::Static);
            app.add_systems(GgrsSchedule, remove.in_set(PhysicsSystems::First));
        })
    };
    let plain = fall(0, |deck| deck.despawn());
    assert_near(plain.1.y, 3.0 - 0.5 * G * 0.5 * 0.5, 0.12);
    assert_eq!(
        [0, 2, 7].map(|rollback| fall(rollback, |deck| deck.despawn_rollback())),
        [plain; 3]
    );
}

#[test]
fn the_frame_rate_changes_no_bit() {
    let swing = |time: Res<Time>, mut deck: Single<&mut Transform, With<Rollback>>| {
        deck.translation.x = 1.0 - (2.0 * time.elapsed_secs()).cos();
    };
    let outcomes = [(60, 0), (30, 0), (144, 0), (144, 2)].map(|(rate, rollback)| {
        outcome(rate, rollback, |app| {
            deck_and_rider(app, RigidBody::Kinematic);
            app.add_systems(GgrsSchedule, swing.in_set(PhysicsSystems::Last));
        })
    });
    assert_near(outcomes[0].1.x, 1.0 - 2f32.cos(), 0.1);
    assert_eq!(outcomes, [outcomes[0]; 4]);
}

#[test]
fn a_hand_and_a_ragdoll_stay_in_sync() {
    let place = at(0.0, 2.0, 20.0);
    let outcomes = [(60, 0), (60, 3), (144, 7)].map(|(rate, rollback)| {
        outcome(rate, rollback, |app| {
            let world =
                app.add_plugins((GrabPlugin::default(), RagdollPlugin::default())).world_mut();
            let held =
                world.spawn((PhysicsId(50), RigidBody::Dynamic, Collider::sphere(0.2), place)).id();
            world.spawn((PhysicsId(51), Grab::new(held), place));
            world.spawn((PhysicsId(52), leg())).get_mut::<Transform>().unwrap().translation.z =
                25.0;
        })
    });
    assert_under(outcomes[0].1.distance(place.translation), 0.01);
    assert_eq!(outcomes, [outcomes[0]; 3]);
}
