//! Shows the `CharacterController`: a character walks up a step, pushes a crate, and jumps. The
//! game writes `CharacterInput`, and reads `CharacterState` and `CharacterHits`. No window is needed.
//!
//! ```sh
//! cargo run --example character
//! ```

use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default(), CharacterPlugin))
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, (steer, report_hits))
        .run()
}

fn setup(mut commands: Commands) {
    commands.spawn((Name::new("the floor"), Collider::half_space(Vec3::Y)));
    let step = Collider::cuboid(2.0, 0.3, 2.0);
    commands.spawn((Name::new("the step"), step, Transform::from_xyz(2.0, 0.15, 0.0)));
    let crate_ = (RigidBody::Dynamic, Collider::cuboid(1.0, 1.0, 1.0), Mass(20.0));
    commands.spawn((Name::new("the crate"), crate_, Transform::from_xyz(5.0, 0.5, 0.0)));
    commands.spawn(CharacterController::new(0.3, 1.8));
}

/// Walks along X, jumps once, and prints each change of the ground under the character.
fn steer(
    character: Single<(&mut CharacterInput, &CharacterState, &Position)>,
    names: Query<&Name>,
    mut last: Local<Option<Entity>>,
    mut exit: MessageWriter<AppExit>,
) {
    let (mut input, state, position) = character.into_inner();
    input.velocity = Vec3::X * 3.0;
    let ground = state.ground().map(|ground| ground.entity);
    if std::mem::replace(&mut *last, ground) != ground {
        let name = ground.and_then(|ground| names.get(ground).ok()).map_or("nothing", Name::as_str);
        println!("At {:.2} it stands on {name}.", position.0);
    }
    if (6.0..6.1).contains(&position.x) {
        input.jump = Some(5.0);
    } else if position.x > 10.0 {
        exit.write(AppExit::Success);
    }
}

/// Prints what the character runs into or lands on at over 1 m/s.
fn report_hits(hits: Single<&CharacterHits>, names: Query<&Name>) {
    for hit in hits.iter().filter(|hit| hit.speed > 1.0) {
        let name = names.get(hit.entity).map_or("something", Name::as_str);
        println!("It hits {name} at {:.1} m/s.", hit.speed);
    }
}
