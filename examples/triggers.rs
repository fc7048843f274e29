//! Shows sensors, collision events and contact forces: a ball falls through a coin, which is a
//! `Sensor`, reports its impacts with the ground, and is weighed once it rests. No window is
//! needed.
//!
//! ```sh
//! cargo run --example triggers
//! ```

use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default()))
        .add_systems(Startup, setup)
        .add_systems(Update, weigh_when_asleep)
        .run()
}

fn setup(mut commands: Commands) {
    commands.spawn((Name::new("ground"), RigidBody::Static, Collider::half_space(Vec3::Y)));

    let coin =
        (Collider::sphere(0.2), Sensor, CollisionEventsEnabled, Transform::from_xyz(0.0, 2.0, 0.0));
    commands.spawn(coin).observe(|start: On<CollisionStart>, mut commands: Commands| {
        println!("The coin was collected by {}.", start.collider2);
        commands.entity(start.collider1).despawn();
    });

    let ball = (RigidBody::Dynamic, Collider::sphere(0.25), Mass(2.0), Restitution::new(0.8));
    commands.spawn((ball, ImpactThreshold::default(), Transform::from_xyz(0.0, 3.0, 0.0))).observe(
        |hit: On<CollisionImpact>| {
            println!("Knock: {:.1} m/s, {:.1} N·s.", hit.speed, hit.impulse);
        },
    );
}

/// Prints the force on the resting ball, which is its normal impulse over the timestep.
fn weigh_when_asleep(
    ball: Single<Entity, Added<Sleeping>>,
    collisions: Collisions,
    time: Res<Time<Fixed>>,
    mut exit: MessageWriter<AppExit>,
) {
    for pair in collisions.collisions_with(*ball) {
        let force = pair.total_normal_impulse_magnitude() / time.timestep().as_secs_f32();
        println!("The ball rests on the ground with {force:.1} N.");
    }
    exit.write(AppExit::Success);
}
