//! An orbit camera, and a sun whose shadows follow it.

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::input::mouse::{AccumulatedMouseMotion, AccumulatedMouseScroll, MouseScrollUnit};
use bevy::light::CascadeShadowConfigBuilder;
use bevy::prelude::*;
use bevy_egui::input::EguiWantsInput;

use crate::mouse::Held;

const SKY: Color = Color::srgb(0.72, 0.80, 0.88);

/// The camera's place: it looks at `target` from `distance` metres, with angles in radians.
#[derive(Resource, Default)]
pub struct Orbit {
    target: Vec3,
    pub distance: f32,
    yaw: f32,
    pitch: f32,
}

impl Orbit {
    pub fn looking_at(target: Vec3, distance: f32) -> Self {
        Self { target, distance, yaw: 0.4, pitch: -0.3 }
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Orbit>()
        .insert_resource(ClearColor(SKY))
        .insert_resource(GlobalAmbientLight { color: SKY, brightness: 520.0, ..default() })
        .add_systems(Startup, spawn)
        .add_systems(Update, (steer, follow.run_if(resource_changed::<Orbit>)).chain());
}

fn spawn(mut commands: Commands) {
    commands.spawn((
        Camera3d::default(),
        Tonemapping::None,
        DistanceFog { color: SKY, ..default() },
    ));
    commands.spawn((
        DirectionalLight {
            color: Color::srgb(1.0, 0.96, 0.88),
            illuminance: 2900.0,
            shadow_maps_enabled: true,
            ..default()
        },
        Transform::from_xyz(-0.45, 1.0, 0.7).looking_at(Vec3::ZERO, Vec3::Y),
    ));
}

/// Orbits, pans and zooms by the mouse, unless the pointer is over a window.
fn steer(
    mut orbit: ResMut<Orbit>,
    buttons: Res<ButtonInput<MouseButton>>,
    (motion, scroll): (Res<AccumulatedMouseMotion>, Res<AccumulatedMouseScroll>),
    egui: Res<EguiWantsInput>,
    held: Res<Held>,
) {
    if egui.wants_any_pointer_input() {
        return;
    }
    if buttons.pressed(MouseButton::Right) || buttons.pressed(MouseButton::Left) && held.is_empty()
    {
        orbit.yaw -= 0.006 * motion.delta.x;
        orbit.pitch = (orbit.pitch - 0.006 * motion.delta.y).clamp(-1.5, 1.5);
    }
    if buttons.pressed(MouseButton::Middle) {
        let shift = Vec3::new(-motion.delta.x, motion.delta.y, 0.0) * 0.001 * orbit.distance;
        orbit.target =
            orbit.target + Quat::from_euler(EulerRot::YXZ, orbit.yaw, orbit.pitch, 0.0) * shift;
    }
    if scroll.delta.y != 0.0 {
        let lines = if scroll.unit == MouseScrollUnit::Line {
            scroll.delta.y
        } else {
            scroll.delta.y / 40.0
        };
        orbit.distance = (orbit.distance * 0.9f32.powf(lines)).clamp(0.05, 2000.0);
    }
}

/// Places the camera, and fits the fog and the shadows to it. Scenes range from dice to pyramids,
/// so every distance here is in proportion to the camera's.
fn follow(
    orbit: Res<Orbit>,
    camera: Single<(&mut Transform, &mut Projection, &mut DistanceFog)>,
    sun: Single<(Entity, &mut DirectionalLight)>,
    mut commands: Commands,
) {
    let ((mut transform, mut projection, mut fog), distance) =
        (camera.into_inner(), orbit.distance.max(0.05));
    transform.rotation = Quat::from_euler(EulerRot::YXZ, orbit.yaw, orbit.pitch, 0.0);
    transform.translation = orbit.target + transform.back() * distance;
    *projection =
        PerspectiveProjection { near: 0.01 * distance, far: 50.0 * distance, ..default() }.into();
    fog.falloff = FogFalloff::Linear { start: 1.5 * distance, end: 4.5 * distance };

    let (sun, mut light) = sun.into_inner();
    light.shadow_depth_bias = 0.001 * distance;
    let shadows = CascadeShadowConfigBuilder {
        num_cascades: 2,
        minimum_distance: 0.01 * distance,
        first_cascade_far_bound: 1.4 * distance,
        maximum_distance: 3.5 * distance,
        ..default()
    };
    commands.entity(sun).insert(shadows.build());
}
