//! A camera behind the player, the sun, and the help.

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::light::CascadeShadowConfigBuilder;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use bevy_egui::{EguiContexts, EguiPlugin, EguiPrimaryContextPass, egui};

use crate::player::{Player, Seat};

const SKY: Color = Color::srgb(0.72, 0.80, 0.88);

const ON_FOOT: &str = "W A S D walk\nLeft and right, or the right button, turn\nSpace jumps, C crouches\nE takes hold or lets go, F throws\nQ gets into what is near, Tab into the next ride";
const DRIVING: &str =
    "W and S drive, A and D steer\nSpace brakes\nQ gets out, Tab goes to the next ride";

pub fn plugin(app: &mut App) {
    app.add_plugins(EguiPlugin::default())
        .insert_resource(ClearColor(SKY))
        .insert_resource(GlobalAmbientLight { color: SKY, brightness: 520.0, ..default() })
        .add_systems(Startup, spawn)
        .add_systems(Update, follow)
        .add_systems(EguiPrimaryContextPass, help);
}

fn spawn(mut commands: Commands) {
    commands.spawn((Camera3d::default(), Tonemapping::None, Msaa::Off));
    commands.spawn((
        DirectionalLight { illuminance: 2900.0, shadow_maps_enabled: true, ..default() },
        CascadeShadowConfigBuilder { num_cascades: 1, maximum_distance: 30.0, ..default() }.build(),
        Transform::from_xyz(0.6, 1.0, 0.45).looking_at(Vec3::ZERO, Vec3::Y),
    ));
}

fn follow(
    mut camera: Single<&mut Transform, With<Camera>>,
    player: Single<(Entity, &Player)>,
    places: Query<&Transform, Without<Camera>>,
    spatial: SpatialQuery,
) -> Result {
    let (walker, player) = *player;
    let (subject, distance) = player.seat.map_or((walker, 5.0), |seat| (seat, 8.0));
    let eye = places.get(subject)?.translation + Vec3::Y * 1.6;
    let rotation = player.facing() * Quat::from_euler(EulerRot::YXZ, 0.2, -0.35, 0.0);
    // A ray cast brings the camera closer when a wall is in the way.
    let (back, others) =
        (rotation * Dir3::Z, SpatialQueryFilter::default().with_excluded_bodies([subject]));
    let room = spatial
        .cast_ray(eye, back, distance, true, &others)
        .map_or(distance, |hit| 0.9 * hit.distance);
    **camera = Transform::from_translation(eye + back * room).with_rotation(rotation);
    Ok(())
}

fn help(
    mut contexts: EguiContexts,
    player: Single<(Entity, &Player, &CharacterState)>,
    bodies: Query<(&Position, &LinearVelocity)>,
    (names, seats): (Query<&Name>, Query<&Seat>),
    parents: Query<&ChildOf>,
) -> Result {
    let (walker, player, state) = *player;
    let (position, velocity) = bodies.get(player.seat.unwrap_or(walker))?;
    // A collider is on a mesh, whose node has the name.
    let ground =
        state.ground().and_then(|ground| names.get(parents.get(ground.entity).ok()?.parent()).ok());
    egui::Window::new("Playground").resizable(false).show(contexts.ctx_mut()?, |ui| {
        ui.label(if player.seat.is_some() { DRIVING } else { ON_FOOT });
        ui.separator();
        if let Some(Seat(name)) = player.seat.and_then(|seat| seats.get(seat).ok()) {
            ui.label(*name);
        }
        ui.label(format!("At {:.1}, {:.1} m/s", position.0, velocity.length()));
        if let Some(name) = ground.filter(|_| player.seat.is_none()) {
            ui.label(format!("Ground: {name}"));
        }
    });
    Ok(())
}
