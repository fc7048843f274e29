//! The smallest program with bodies, colliders, a joint and a collision event: a cube falls on the
//! ground, and a ball swings on a rod. No window is needed.
//!
//! ```sh
//! cargo run --example minimal
//! ```

use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default()))
        .add_systems(Startup, setup)
        .add_systems(Update, stop_when_asleep)
        .run()
}

fn setup(mut commands: Commands) {
    let ground = commands.spawn((RigidBody::Static, Collider::half_space(Vec3::Y))).id();

    let cube = (RigidBody::Dynamic, Collider::cuboid(1.0, 1.0, 1.0), CollisionEventsEnabled);
    commands
        .spawn((cube, Transform::from_xyz(0.0, 4.0, 0.0)))
        .observe(|_: On<CollisionStart>| println!("The cube has landed."));

    let ball = (RigidBody::Dynamic, Collider::sphere(0.25), Mass(100.0));
    let ball = commands.spawn((ball, Transform::from_xyz(7.0, 3.0, 0.0))).id();
    // A distance joint with equal limits is a rod.
    commands.spawn(
        Joint::distance(ground, ball)
            .with_local_anchor1(Vec3::new(5.0, 3.0, 0.0))
            .with_limits(2.0, 2.0),
    );
}

fn stop_when_asleep(
    sleepers: Query<&Transform, Added<Sleeping>>,
    mut exit: MessageWriter<AppExit>,
) {
    for transform in &sleepers {
        println!("It has come to rest at {:.3}.", transform.translation);
        exit.write(AppExit::Success);
    }
}
