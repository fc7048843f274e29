//! Picks up, carries and throws bodies, with a kinematic hand and `Grab`.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::player::Player;

/// Where things are carried, in the player's frame.
const CARRY: Vec3 = Vec3::new(0.45, 1.25, -0.75);

/// The hand's velocity during a throw in the player's frame, and the seconds that a throw lasts.
const THROW: (Vec3, f32) = (Vec3::new(-0.9, 1.5, -9.0), 0.15);

#[derive(Component, Default)]
pub struct Hand {
    /// The hand's position, in the player's frame.
    reach: Vec3,
    /// The seconds that are left of a throw.
    throw: Option<f32>,
}

pub fn plugin(app: &mut App) {
    let before_steps = RunFixedMainLoopSystems::BeforeFixedMainLoop;
    app.add_systems(RunFixedMainLoop, take_or_release.in_set(before_steps))
        .add_systems(FixedUpdate, follow);
}

/// Grabs a nearby dynamic body or lets go on E, and starts a throw on F.
fn take_or_release(
    hand: Single<(Entity, &mut Hand, Has<Grab>)>,
    player: Single<(&Player, &Position)>,
    bodies: Query<&RigidBody, Without<Vehicle>>,
    (spatial, keys): (SpatialQuery, Res<ButtonInput<KeyCode>>),
    mut commands: Commands,
) {
    let ((entity, mut hand, is_holding), (player, feet)) = (hand.into_inner(), *player);
    if is_holding && keys.just_pressed(KeyCode::KeyF) {
        hand.throw = Some(THROW.1);
    } else if is_holding && keys.just_pressed(KeyCode::KeyE) {
        commands.entity(entity).remove::<Grab>();
    } else if keys.just_pressed(KeyCode::KeyE) && player.seat.is_none() {
        let (facing, fingertip) = (player.facing(), Collider::sphere(0.01));
        let ahead = feet.0 + facing * Vec3::new(0.2, 0.9, -0.8);
        let near = spatial.shape_contacts(&fingertip, ahead, Quat::IDENTITY, 1.0, &default());
        let is_loose = |&body: &Entity| bodies.get(body).is_ok_and(RigidBody::is_dynamic);
        if let Some((body, point)) =
            near.iter().find_map(|hit| Some((hit.body.filter(is_loose)?, hit.point1)))
        {
            *hand = Hand { reach: facing.inverse() * (point - feet.0), throw: None };
            // A change of `Position` is a teleport.
            let grab = Grab::new(body).with_max_force(600.0).with_max_torque(150.0);
            commands.entity(entity).insert((grab, Position(point), Rotation(facing)));
        }
    }
}

/// Moves the hand with the player. It lets go if the body is stuck, the player drives, or a throw
/// has ended.
fn follow(
    hand: Single<(Entity, &mut Hand, &mut Transform, Option<&GrabLag>), With<Grab>>,
    player: Single<(&Player, &Position)>,
    time: Res<Time>,
    mut commands: Commands,
) {
    let ((entity, mut hand, mut transform, lag), (player, feet)) = (hand.into_inner(), *player);
    let is_stuck = lag.is_some_and(|lag| lag.offset.length() > 1.5);
    if is_stuck || player.seat.is_some() || hand.throw.is_some_and(|left| left <= 0.0) {
        commands.entity(entity).remove::<Grab>();
        return;
    }
    let dt = time.delta_secs();
    hand.throw = hand.throw.map(|left| left - dt);
    hand.reach = match hand.throw {
        Some(_) => hand.reach + THROW.0 * dt,
        None => hand.reach.move_towards(CARRY, 2.0 * dt),
    };
    transform.translation = feet.0 + player.facing() * hand.reach;
    transform.rotation = player.facing();
}
