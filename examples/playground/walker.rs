//! A character that paces under a swinging weight, is knocked down, and gets up again.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::dress::Block;
use crate::props::dummy;

/// A hit at over this speed knocks a walker down, in m/s.
const KNOCKDOWN_SPEED: f32 = 3.0;

/// How long a walker stays down, in seconds.
const TIME_DOWN: f32 = 3.0;

/// The middle of the walker's beat, over which the weight hangs.
const SITE: Vec3 = Vec3::new(-5.5, 0.0, 2.2);

#[derive(Component, Default)]
struct Walker {
    /// The seconds for which the walker has been down.
    time_down: f32,
    /// The walker's ragdoll, while it is on its feet.
    ragdoll: Option<Ragdoll>,
}

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, spawn).add_systems(FixedUpdate, (pace, fall_or_rise, swing));
}

#[derive(Component)]
struct Bob;

fn spawn(mut commands: Commands) {
    let feet = Transform::from_translation(SITE + vec3(0.0, 0.02, 1.5));
    commands.spawn((
        Walker::default(),
        CharacterController::default(),
        dummy(),
        RagdollBlend::new(0.8),
        feet,
    ));
    let pivot = Transform::from_translation(SITE + Vec3::Y * 4.6);
    let beam =
        commands.spawn((RigidBody::Static, Block(vec3(0.2, 0.2, 1.0), [90, 90, 95]), pivot)).id();
    let pose = pivot
        * Transform::from_rotation(Quat::from_rotation_z(-0.9))
        * Transform::from_xyz(0.0, -3.3, 0.0);
    let chain = children![(
        Block(vec3(0.04, 3.3, 0.04), [90, 90, 95]),
        Transform::from_xyz(0.0, 1.65, 0.0)
    )];
    let body = (RigidBody::Dynamic, Collider::cuboid(0.6, 0.6, 0.6), Mass(300.0));
    let bob = commands.spawn((Bob, body, Block(Vec3::splat(0.6), [200, 60, 50]), pose, chain)).id();
    commands
        .spawn(Joint::revolute(beam, bob).with_hinge_axis(Vec3::Z).with_anchor(pivot.translation));
}

/// Pushes the weight along while it has less energy than takes it to a height of 2.6 m.
fn swing(mut bobs: Query<Forces, With<Bob>>) {
    for mut bob in &mut bobs {
        let velocity = bob.linear_velocity();
        if bob.position().y + velocity.length_squared() / (2.0 * 9.81) < 2.6 {
            bob.apply_force(velocity.normalize_or_zero() * 300.0);
        }
    }
}

/// Walks towards a point that passes to and fro under the weight.
fn pace(mut walkers: Query<(&Position, &mut CharacterInput), With<Walker>>, time: Res<Time>) {
    let goal = SITE + Vec3::Z * 1.2 * (0.5 * time.elapsed_secs_wrapped()).sin();
    for (position, mut input) in &mut walkers {
        input.velocity = (2.0 * (goal - position.0).with_y(0.0)).clamp_length_max(1.2);
    }
}

fn fall_or_rise(
    mut walkers: Query<(Entity, &mut Walker, &CharacterHits, Option<&Ragdoll>)>,
    time: Res<Time>,
    mut commands: Commands,
) {
    for (entity, mut walker, hits, ragdoll) in &mut walkers {
        if let Some(ragdoll) = ragdoll {
            walker.time_down += time.delta_secs();
            if walker.time_down > TIME_DOWN {
                *walker = Walker { time_down: 0.0, ragdoll: Some(ragdoll.clone()) };
                commands.entity(entity).remove::<Ragdoll>();
            }
        } else if hits.iter().any(|hit| hit.speed > KNOCKDOWN_SPEED)
            && let Some(ragdoll) = walker.ragdoll.take()
        {
            commands.entity(entity).insert(ragdoll);
        }
    }
}
