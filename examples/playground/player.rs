//! Walking and driving, by the keyboard.

use bevy::input::mouse::AccumulatedMouseMotion;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

#[derive(Component, Default)]
pub struct Player {
    /// The angle about Y in which the player looks, in radians.
    pub yaw: f32,
    /// The [`Seat`] that the player is in, if any.
    pub seat: Option<Entity>,
}

/// A body that the player can ride in, and its name.
#[derive(Component)]
pub struct Seat(pub &'static str);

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
    if player.seat.is_some() {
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
    mut cars: Query<(Entity, &mut Vehicle)>,
    seats: Query<&Transform, With<Seat>>,
    keys: Res<ButtonInput<KeyCode>>,
    time: Res<Time>,
) {
    if let Some(heading) = player.seat.and_then(|seat| Some(seats.get(seat).ok()?.right())) {
        // Unlike its front, the side of a cart keeps its direction through a loop.
        player.yaw = (-heading.z).atan2(heading.x);
    }
    for (car, mut controls) in &mut cars {
        if player.seat != Some(car) {
            (controls.throttle, controls.steering, controls.brake) = (0.0, 0.0, 1.0);
            continue;
        }
        controls.throttle = axis(&keys, KeyCode::KeyS, KeyCode::KeyW);
        controls.brake = f32::from(keys.pressed(KeyCode::Space));
        controls.steering.smooth_nudge(
            &axis(&keys, KeyCode::KeyD, KeyCode::KeyA),
            5.0,
            time.delta_secs(),
        );
    }
}

/// Gets into a nearby seat or out of it on Q, and into the next seat on Tab. The character's body is
/// disabled during the ride.
fn get_in_or_out(
    player: Single<(Entity, &mut Player, &mut Position), Without<Seat>>,
    seats: Query<(Entity, &Position, &Seat)>,
    keys: Res<ButtonInput<KeyCode>>,
    mut commands: Commands,
) {
    let (entity, mut player, mut position) = player.into_inner();
    let mut by_name = seats.iter().sort_by_key::<&Seat, _>(|seat| seat.0);
    let present = player.seat.and_then(|seat| seats.get(seat).ok());
    let wanted = match (keys.just_pressed(KeyCode::Tab), keys.just_pressed(KeyCode::KeyQ), present)
    {
        (true, ..) => by_name.find(|(.., seat)| present.is_none_or(|it| seat.0 > it.2.0)),
        (_, true, None) => by_name.find(|(_, place, _)| place.distance(position.0) < 4.0),
        (_, true, Some(_)) => None,
        _ => return,
    };
    player.seat = wanted.map(|(seat, ..)| seat);
    if wanted.is_some() {
        commands.entity(entity).insert((RigidBodyDisabled, ColliderDisabled, Visibility::Hidden));
    } else if let Some((_, place, _)) = present {
        position.0 = place.0 + player.facing() * Vec3::NEG_X * 2.2;
        commands
            .entity(entity)
            .remove::<(RigidBodyDisabled, ColliderDisabled)>()
            .insert(Visibility::Inherited);
    }
}
