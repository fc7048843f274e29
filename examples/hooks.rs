//! Shows `CollisionHooks` with a one-way platform: a ball is thrown up through the platform, and
//! lands on it. No window is needed.
//!
//! ```sh
//! cargo run --example hooks
//! ```

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins((MinimalPlugins, TransformPlugin))
        .add_plugins(PhysicsPlugins::default().with_collision_hooks::<OneWayHooks>())
        .add_systems(Startup, setup)
        .add_systems(Update, stop_when_asleep)
        .run()
}

/// Marks a platform that stops only what comes from above.
#[derive(Component)]
#[require(ActiveCollisionHooks::MODIFY_CONTACTS)]
struct OneWay;

/// The hooks, which are a system parameter and so can query the world.
#[derive(SystemParam)]
struct OneWayHooks<'w, 's> {
    platforms: Query<'w, 's, &'static GlobalTransform, With<OneWay>>,
}

impl CollisionHooks for OneWayHooks<'_, '_> {
    fn modify_contacts(&self, pair: &mut ContactPair, _: &mut Commands) -> bool {
        // Normals point from the first collider to the second.
        let up = match (self.platforms.get(pair.collider1), self.platforms.get(pair.collider2)) {
            (Ok(platform), _) => platform.up(),
            (_, Ok(platform)) => platform.down(),
            _ => return true,
        };
        // A deep contact is a body that is still on its way through.
        pair.manifolds.retain(|manifold| {
            manifold.normal.dot(*up) > 0.5
                && manifold.points.iter().all(|point| point.penetration < 0.02)
        });
        true
    }
}

fn setup(mut commands: Commands) {
    commands.spawn((OneWay, Collider::cuboid(4.0, 0.2, 4.0), Transform::from_xyz(0.0, 2.0, 0.0)));
    commands.spawn((RigidBody::Dynamic, Collider::sphere(0.25), LinearVelocity(Vec3::Y * 8.0)));
}

fn stop_when_asleep(ball: Single<&Transform, Added<Sleeping>>, mut exit: MessageWriter<AppExit>) {
    println!(
        "The ball started under the platform, and rests on it at y = {:.2}.",
        ball.translation.y
    );
    exit.write(AppExit::Success);
}
