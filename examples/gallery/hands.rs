//! Dragging bodies with the mouse, and throwing balls.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use bevy_egui::input::EguiWantsInput;

use crate::camera::Orbit;
use crate::looks::Palette;
use crate::stage::Prop;

/// The body that the mouse holds, and how far along the cursor's ray.
#[derive(Resource, Default)]
pub struct Held(Option<(Entity, f32)>);

impl Held {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }
}

pub fn plugin(app: &mut App) {
    app.init_resource::<Held>()
        .add_systems(Update, (cursor_ray.pipe(drag), cursor_ray.pipe(throw), draw_tethers));
}

fn cursor_ray(
    windows: Query<&Window>,
    cameras: Query<(&Camera, &GlobalTransform)>,
) -> Option<Ray3d> {
    let (window, (camera, transform)) = (windows.single().ok()?, cameras.single().ok()?);
    camera
        .viewport_to_world(transform, window.cursor_position().unwrap_or(window.size() / 2.0))
        .ok()
}

fn drag(
    In(ray): In<Option<Ray3d>>,
    buttons: Res<ButtonInput<MouseButton>>,
    egui: Res<EguiWantsInput>,
    spatial: SpatialQuery,
    mut bodies: Query<(&RigidBody, &Position, &Rotation, Option<&mut MouseDrag>)>,
    mut held: ResMut<Held>,
    mut commands: Commands,
) {
    let Some(ray) = ray else { return };
    if buttons.just_pressed(MouseButton::Left) && !egui.wants_any_pointer_input() {
        let is_dynamic = |entity| bodies.get(entity).is_ok_and(|(kind, ..)| kind.is_dynamic());
        let hit = spatial.cast_ray_predicate(
            ray.origin,
            ray.direction,
            f32::MAX,
            true,
            &default(),
            &is_dynamic,
        );
        if let Some((hit, (_, position, rotation, _))) =
            hit.and_then(|hit| Some((hit, bodies.get(hit.entity).ok()?)))
        {
            let point = ray.get_point(hit.distance);
            commands
                .entity(hit.entity)
                .try_insert(MouseDrag::new(rotation.inverse() * (point - position.0), point));
            held.0 = Some((hit.entity, hit.distance));
        }
    }
    let Some((body, distance)) = held.0 else { return };
    if !buttons.pressed(MouseButton::Left) {
        commands.entity(body).try_remove::<MouseDrag>();
        held.0 = None;
    } else if let Ok((.., Some(mut drag))) = bodies.get_mut(body) {
        drag.target = ray.get_point(distance);
    }
}

fn draw_tethers(drags: Query<(&MouseDrag, &Position, &Rotation)>, mut gizmos: Gizmos) {
    for (drag, position, rotation) in &drags {
        gizmos.line(position.0 + rotation * drag.local_point, drag.target, Color::BLACK);
    }
}

/// The ball's size, mass and speed suit the scene.
fn throw(
    In(ray): In<Option<Ray3d>>,
    keys: Res<ButtonInput<KeyCode>>,
    orbit: Res<Orbit>,
    palette: Res<Palette>,
    bodies: Query<(&RigidBody, &ComputedMass), Without<Thrown>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut commands: Commands,
) {
    let Some(ray) = ray.filter(|_| keys.just_pressed(KeyCode::Space)) else { return };
    let masses = bodies.iter().filter(|(kind, _)| kind.is_dynamic()).map(|(_, mass)| mass.value());
    let (radius, speed) = (0.025 * orbit.distance, 10.0 * orbit.distance.sqrt());
    commands.spawn((
        (
            Thrown,
            RigidBody::Dynamic,
            Collider::sphere(radius),
            Mass(10.0 * masses.reduce(f32::max).unwrap_or(1.0)),
        ),
        Transform::from_translation(ray.get_point(0.2 * orbit.distance)),
        LinearVelocity(ray.direction * speed),
        (Mesh3d(meshes.add(Sphere::new(radius))), MeshMaterial3d(palette.iron.clone())),
    ));
}

#[derive(Component)]
#[require(Prop)]
struct Thrown;
