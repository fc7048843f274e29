//! Shows a floating origin: a lander flies to a base 10,000 km away, and sets a crate of 10 cm down
//! on another there. No window is needed.
//!
//! ```sh
//! cargo run --example floating_origin
//! ```

use bevy::math::DVec3;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;

const BASE: DVec3 = DVec3::new(6e6, 0.0, 8e6);

/// Where the lander lets go of its crate, relative to the base.
const DROP: DVec3 = DVec3::new(0.0, 0.25, 0.0);

#[derive(Component)]
struct Lander;

#[derive(Component)]
struct Cargo;

type Landed = (With<Cargo>, With<Sleeping>);

fn main() -> AppExit {
    App::new()
        .add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default()))
        // The flight is run as fast as it can be computed.
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, fly)
        .add_systems(Update, (recenter, report))
        .run()
}

fn small_crate() -> impl Bundle {
    (RigidBody::Dynamic, Collider::cuboid(0.1, 0.1, 0.1))
}

fn setup(mut commands: Commands) {
    // The base is laid out in its own frame, as any level is.
    commands.spawn((
        ExactPosition(BASE),
        children![
            (Collider::cuboid(20.0, 1.0, 20.0), Transform::from_xyz(0.0, -0.5, 0.0)),
            (small_crate(), Transform::from_xyz(0.0, 0.05, 0.0)),
        ],
    ));
    commands.spawn((Lander, RigidBody::Kinematic, ExactPosition(DVec3::Y * 100.0)));
}

/// Steers by exact positions, which do not depend on the origin.
fn fly(
    lander: Single<(Entity, &ExactPosition, &mut LinearVelocity), With<Lander>>,
    mut commands: Commands,
) {
    let (entity, position, mut velocity) = lander.into_inner();
    let way = BASE + DROP - position.0;
    velocity.0 = way.clamp_length_max(200_000.0).as_vec3();
    if way.length() < 1e-4 {
        commands.entity(entity).despawn();
        commands.spawn((Cargo, small_crate(), *position));
    }
}

/// Keeps the origin near the lander, where a camera would be.
fn recenter(
    lander: Single<&Transform, With<Lander>>,
    origin: PhysicsOrigin,
    mut commands: Commands,
) {
    if lander.translation.length() > 100.0 {
        commands.queue(MoveOrigin(origin.to_exact(lander.translation)));
    }
}

fn report(
    cargo: Single<(&ExactPosition, &Transform), Landed>,
    (origin, time): (PhysicsOrigin, Res<Time>),
    mut exit: MessageWriter<AppExit>,
) {
    let (exact, transform) = *cargo;
    println!("After {:.0} s the origin is at {:.1}.", time.elapsed_secs(), origin.get());
    println!("The crate rests at {:.4} from the base.", exact.0 - BASE);
    println!("Its Transform is at {:.4}.", transform.translation);
    exit.write(AppExit::Success);
}
