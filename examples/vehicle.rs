//! Shows `Vehicle` and `Wheel`: a car with rear-wheel drive speeds up to 50 km/h, and brakes. No
//! window is needed.
//!
//! ```sh
//! cargo run --example vehicle
//! ```

use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins((MinimalPlugins, TransformPlugin, PhysicsPlugins::default(), VehiclePlugin))
        .add_systems(Startup, setup)
        .add_systems(FixedUpdate, drive)
        .run()
}

fn setup(mut commands: Commands) {
    commands.spawn((Collider::half_space(Vec3::Y), Friction::new(1.0)));

    let wheel = |x, z| Wheel::new(Vec3::new(x, 0.0, z), 0.35);
    commands.spawn((
        (Vehicle::default(), Collider::cuboid(1.7, 0.5, 4.0), Mass(1200.0)),
        Transform::from_xyz(0.0, 0.6, 0.0),
        children![
            wheel(-0.8, -1.3).with_steering(0.5),
            wheel(0.8, -1.3).with_steering(0.5),
            wheel(-0.8, 1.3).with_drive(1000.0),
            wheel(0.8, 1.3).with_drive(1000.0),
        ],
    ));
}

/// Gives full throttle up to 50 km/h, and then brakes to a stop. The car faces −Z.
fn drive(
    car: Single<(&mut Vehicle, &Position, &LinearVelocity)>,
    mut exit: MessageWriter<AppExit>,
) {
    let (mut controls, position, velocity) = car.into_inner();
    if controls.brake == 0.0 {
        controls.throttle = 1.0;
        if velocity.length() > 50.0 / 3.6 {
            println!("It reaches 50 km/h after {:.1} m.", -position.z);
            (controls.throttle, controls.brake) = (0.0, 1.0);
        }
    } else if velocity.z >= 0.0 {
        println!("It stops at {:.1} m.", -position.z);
        exit.write(AppExit::Success);
    }
}
