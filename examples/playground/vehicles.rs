//! A tank and a motorcycle, and the systems that turn a driver's controls into theirs.

use bevy::ecs::spawn::SpawnIter;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

pub fn plugin(app: &mut App) {
    app.add_systems(FixedUpdate, (steer_tanks, balance_motorcycles));
}

/// A vehicle that steers by driving its two sides differently.
#[derive(Component)]
pub struct Tank;

/// A tank of 8 t with five wheels on each side, none of which steers.
pub fn tank() -> impl Bundle {
    let wheels = [-1.5, 1.5].into_iter().flat_map(|x| {
        (-2..=2).map(move |row: i8| {
            let wheel = Wheel::new(Vec3::new(x, -0.2, 0.9 * f32::from(row)), 0.42)
                .with_suspension(0.3, 80_000.0, 8_000.0)
                .with_drive(3_000.0)
                .with_brake(5_000.0);
            (wheel, WheelInput::default())
        })
    });
    let hull = (Collider::cuboid(2.6, 0.8, 4.6), Mass(8_000.0), LinearDamping(0.25));
    (Tank, Vehicle::default(), hull, Children::spawn(SpawnIter(wheels)))
}

fn steer_tanks(
    tanks: Query<&Vehicle, With<Tank>>,
    mut wheels: Query<(&Wheel, &ChildOf, &mut WheelInput)>,
) {
    for (wheel, parent, mut input) in &mut wheels {
        if let Ok(controls) = tanks.get(parent.parent()) {
            // Turning drags the tracks sideways, which takes far more torque than driving does.
            input.throttle =
                Some(0.3 * controls.throttle + 0.6 * controls.steering * wheel.anchor.x.signum());
        }
    }
}

const WHEELBASE: f32 = 1.5;

/// The greatest acceleration to the side that the rider steers for, in m/s².
const MAX_CORNERING: f32 = 5.0;

/// A child of a motorcycle, whose constraint leans it into its turns.
#[derive(Component)]
#[require(CustomConstraints)]
pub struct Rider;

/// A motorcycle of 250 kg with its rider, whose engine drives the rear wheel.
pub fn motorcycle() -> impl Bundle {
    let wheel = |z| {
        Wheel::new(Vec3::new(0.0, -0.1, z), 0.32)
            .with_suspension(0.2, 16_000.0, 1_400.0)
            .with_brake(300.0)
    };
    let mut drivetrain = Drivetrain::new(Driven::Wheel(1), Vec::new());
    drivetrain.engine = VehicleEngine {
        torque_curve: vec![vec2(150.0, 18.0), vec2(650.0, 26.0), vec2(900.0, 20.0)],
        inertia: 0.015,
        braking_torque: 5.0,
    };
    (
        (Vehicle::default(), drivetrain, Collider::cuboid(0.3, 0.45, 1.2), Mass(250.0)),
        (AngularInertia::new(vec3(50.0, 40.0, 20.0)), LinearDamping(0.08)),
        children![wheel(-0.5 * WHEELBASE), wheel(0.5 * WHEELBASE), Rider],
    )
}

/// Gives each motorcycle less lock the faster it goes, and leans it by atan(vω/g), at which the
/// ground's force passes through its centre of mass.
fn balance_motorcycles(
    mut riders: Query<(&ChildOf, &mut CustomConstraints), With<Rider>>,
    motorcycles: Query<(&Rotation, &LinearVelocity, &AngularVelocity, &Children)>,
    mut wheels: Query<&mut Wheel>,
    gravity: Res<Gravity>,
) -> Result {
    for (parent, mut custom) in &mut riders {
        let (rotation, velocity, spin, children) = motorcycles.get(parent.parent())?;
        let (right, back) = (rotation.0 * Vec3::X, rotation.0 * Vec3::Z);
        let speed = -velocity.dot(back);
        wheels.get_mut(children[0])?.steering_angle =
            (MAX_CORNERING * WHEELBASE / (speed * speed)).min(0.5);
        let lean = right.y.clamp(-1.0, 1.0).asin() - (speed * spin.y / gravity.0.length()).atan();
        let row = ConstraintRow::position([Jacobian::about(back)], lean)
            .with_compliance(1e-4)
            .with_damping(1e3);
        *custom = Constraint::new([parent.parent()], [row]).into();
    }
    Ok(())
}
