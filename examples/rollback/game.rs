//! A small game under bevy_ggrs, with physics saved and restored as one snapshot. The sync test
//! rolls back and replays eight frames in every frame, and compares the checksums.

use std::time::Duration;

use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;
use bevy_ggrs::prelude::*;
use bevy_ggrs::{
    LoadWorld, LoadWorldSystems, LocalInputs, RollbackFrameCount, SaveWorld, SaveWorldSystems,
};

/// The input is whether to throw a ball.
type Config = GgrsConfig<bool>;

/// The physics state as ggrs sees it: one resource.
#[derive(Resource, Clone)]
struct Saved(PhysicsSnapshot);

/// The frames in which the replay differed.
#[derive(Resource, Default)]
pub struct Desyncs(pub Vec<i32>);

/// The frame in which a ball is despawned.
#[derive(Component, Clone, Reflect)]
struct Expiry(i32);

/// Builds the game, in a sync test session. Each `update` advances the time by one frame.
pub fn app() -> Result<App> {
    let session = SessionBuilder::<Config>::new()
        .with_num_players(1)?
        .with_max_prediction_window(9)
        .with_check_distance(8);
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        GgrsPlugin::<Config>::default(),
        PhysicsPlugins::new(GgrsSchedule),
    ))
    .insert_resource(Session::SyncTest(session.start_synctest_session()?))
    .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs(1) / 60))
    .insert_resource(PhysicsBudget::deterministic())
    .snapshot_component::<Expiry>()
    .rollback_resource_with_clone::<Saved>()
    .checksum_resource::<Saved>(|saved| saved.0.state_hash())
    .add_systems(SaveWorld, save.before(SaveWorldSystems::Checksum))
    .add_systems(LoadWorld, load.after(LoadWorldSystems::Mapping))
    .init_resource::<Desyncs>()
    .add_observer(|desync: On<SyncTestMismatch>, mut all: ResMut<Desyncs>| {
        all.0.push(desync.current_frame)
    })
    .add_systems(Startup, setup)
    .add_systems(ReadInputs, read_input)
    .add_systems(GgrsSchedule, play.before(PhysicsSystems::First));
    Ok(app)
}

/// Takes a snapshot of physics, before ggrs computes its checksum and saves it.
fn save(world: &mut World) {
    let snapshot = world.snapshot_physics();
    world.insert_resource(Saved(snapshot));
}

/// Restores physics from the snapshot that ggrs has just rolled back.
fn load(world: &mut World) {
    let Saved(snapshot) = world.resource::<Saved>().clone();
    world.restore_physics(&snapshot);
}

/// Spawns a chain to throw balls at, and boxes that sleep until a ball rolls into them.
fn setup(mut commands: Commands) {
    let mut last =
        commands.spawn((PhysicsId(0), RigidBody::Static, Collider::half_space(Vec3::Y))).id();
    for i in 1..=4 {
        let place = Vec3::Y * (2.5 - 0.5 * i as f32);
        let link = (
            RigidBody::Dynamic,
            Collider::cuboid(0.2, 0.45, 0.4),
            Transform::from_translation(place),
        );
        let link = commands.spawn((PhysicsId(i), link)).id();
        commands.spawn((
            PhysicsId(10 + i),
            Joint::spherical(last, link).with_anchor(place + Vec3::Y * 0.25),
        ));
        last = link;
        let cube = (RigidBody::Dynamic, Collider::cuboid(0.4, 0.4, 0.4));
        commands.spawn((
            PhysicsId(20 + i),
            cube,
            Transform::from_xyz(2.0, 0.4 * i as f32 - 0.2, 0.0),
        ));
    }
}

/// Presses the throw button in every 25th frame.
fn read_input(frame: Res<RollbackFrameCount>, mut commands: Commands) {
    commands.insert_resource(LocalInputs::<Config>([(0, frame.0 % 25 == 24)].into()));
}

/// Despawns the balls that have expired, and throws a new one if the input says so.
fn play(
    inputs: Res<PlayerInputs<Config>>,
    frame: Res<RollbackFrameCount>,
    balls: Query<(Entity, &Expiry)>,
    mut commands: Commands,
) {
    balls
        .iter()
        .filter(|(_, expiry)| expiry.0 == frame.0)
        .for_each(|(ball, _)| commands.entity(ball).despawn());
    if inputs[0].0 {
        let ball = (
            RigidBody::Dynamic,
            Collider::sphere(0.25),
            LinearVelocity(Vec3::X * 6.0),
            Transform::from_xyz(-2.0, 1.0, 0.05),
        );
        commands.spawn((PhysicsId(100 + frame.0 as u64), ball, Expiry(frame.0 + 90)));
    }
}
