//! Walking and driving, by the keyboard.

use bevy::input::mouse::AccumulatedMouseMotion;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

#[derive(Component, Default)]
pub struct Player {
    /// The angle about Y in which the player looks, in radians.
    pub yaw: f32,
    /// The car that the player is driving, if any.
    pub car: Option<Entity>,
}

impl Player {
    pub fn facing(&self) -> Quat {
        Quat::from_rotation_y(self.yaw)
    }
}

pub fn plugin(app: &mut App) {
    let before_steps = RunFixedMainLoopSystems::BeforeFixedMainLoop;
    app.add_systems(RunFixedMainLoop, (get_in_or_out, walk, drive).chain().in_set(before_steps));
}

/// −1, 0 or 1, by which of two keys is down.
fn axis(keys: &ButtonInput<KeyCode>, less: KeyCode, more: KeyCode) -> f32 {
    f32::from(keys.pressed(more)) - f32::from(keys.pressed(less))
}

fn walk(
    player: Single<(&mut Player, &mut CharacterInput, &mut CharacterController)>,
    keys: Res<ButtonInput<KeyCode>>,
    (buttons, mouse): (Res<ButtonInput<MouseButton>>, Res<AccumulatedMouseMotion>),
    time: Res<Time>,
) {
    let (mut player, mut input, mut controller) = player.into_inner();
    if player.car.is_some() {
        return;
    }
    player.yaw += 2.0 * axis(&keys, KeyCode::ArrowRight, KeyCode::ArrowLeft) * time.delta_secs();
    if buttons.pressed(MouseButton::Right) {
        player.yaw -= 0.005 * mouse.delta.x;
    }
    let (height, speed) = if keys.pressed(KeyCode::KeyC) { (1.1, 1.5) } else { (1.8, 3.5) };
    let (right, back) =
        (axis(&keys, KeyCode::KeyA, KeyCode::KeyD), axis(&keys, KeyCode::KeyW, KeyCode::KeyS));
    controller.height = height;
    input.velocity = player.facing() * Vec3::new(right, 0.0, back).normalize_or_zero() * speed;
    if keys.just_pressed(KeyCode::Space) {
        input.jump = Some(4.5);
    }
}

fn drive(
    mut player: Single<&mut Player>,
    mut cars: Query<(Entity, &mut Vehicle, &Transform)>,
    keys: Res<ButtonInput<KeyCode>>,
    time: Res<Time>,
) {
    for (car, mut controls, transform) in &mut cars {
        if player.car != Some(car) {
            (controls.throttle, controls.brake) = (0.0, 1.0);
            continue;
        }
        controls.throttle = axis(&keys, KeyCode::KeyS, KeyCode::KeyW);
        controls.brake = f32::from(keys.pressed(KeyCode::Space));
        controls.steering.smooth_nudge(
            &axis(&keys, KeyCode::KeyD, KeyCode::KeyA),
            5.0,
            time.delta_secs(),
        );
        player.yaw = transform.rotation.to_euler(EulerRot::YXZ).0;
    }
}

/// Gets into a nearby car or out of it on Q. The character's body is disabled during the drive.
fn get_in_or_out(
    player: Single<(Entity, &mut Player, &mut Position), Without<Vehicle>>,
    cars: Query<(Entity, &Position), With<Vehicle>>,
    keys: Res<ButtonInput<KeyCode>>,
    mut commands: Commands,
) {
    if !keys.just_pressed(KeyCode::KeyQ) {
        return;
    }
    let (entity, mut player, mut position) = player.into_inner();
    if let Some((_, car)) = player.car.take().and_then(|car| cars.get(car).ok()) {
        position.0 = car.0 + player.facing() * Vec3::NEG_X * 1.8;
        commands
            .entity(entity)
            .remove::<(RigidBodyDisabled, ColliderDisabled)>()
            .insert(Visibility::Inherited);
    } else if let Some((car, _)) = cars.iter().find(|(_, car)| car.distance(position.0) < 4.0) {
        player.car = Some(car);
        commands.entity(entity).insert((RigidBodyDisabled, ColliderDisabled, Visibility::Hidden));
    }
}
