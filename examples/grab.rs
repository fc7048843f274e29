//! Shows `Grab`: a hand swings a ball forward and up, and lets go, which throws the ball. No window
//! is needed.
//!
//! ```sh
//! cargo run --example grab
//! ```

use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins((
            MinimalPlugins,
            TransformPlugin,
            PhysicsPlugins::default(),
            GrabPlugin::default(),
        ))
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, swing)
        .run()
}

fn setup(mut commands: Commands) {
    commands.spawn(Collider::half_space(Vec3::Y));
    let start = Transform::from_xyz(0.0, 1.0, 0.0);
    let ball = (RigidBody::Dynamic, Collider::sphere(0.05), Mass(1.0), CollisionEventsEnabled);
    let ball = commands.spawn((ball, start)).observe(land).id();
    commands.spawn((Grab::new(ball), start));
}

/// Moves the hand for half a second, and then releases the ball. In VR, a tracked controller's pose
/// would go into the `Transform` in the same way.
fn swing(
    hand: Single<(Entity, &Grab, &mut Transform)>,
    velocities: Query<&LinearVelocity>,
    time: Res<Time>,
    mut commands: Commands,
) -> Result {
    let (hand, grab, mut transform) = hand.into_inner();
    if time.elapsed_secs() < 0.5 {
        transform.translation = Vec3::Y + Vec3::new(5.0, 4.0, 0.0) * time.elapsed_secs().powi(2);
    } else {
        println!("The ball leaves at {:.1} m/s.", velocities.get(grab.body)?.length());
        commands.entity(hand).remove::<Grab>();
    }
    Ok(())
}

fn land(
    hit: On<CollisionStart>,
    positions: Query<&Position>,
    mut exit: MessageWriter<AppExit>,
) -> Result {
    println!("It lands {:.1} m away.", positions.get(hit.collider1)?.x);
    exit.write(AppExit::Success);
    Ok(())
}
