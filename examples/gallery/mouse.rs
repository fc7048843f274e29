//! Drags bodies with the mouse, through `Grab`, and throws balls.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use bevy_egui::input::EguiWantsInput;

use crate::actors::SceneEntity;
use crate::camera::Orbit;
use crate::visuals::Palette;

/// The hand with which the mouse holds a body, and the hand's distance along the cursor's ray.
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

/// The ray from the camera through the cursor, or through the middle of the window if the cursor is
/// outside.
fn cursor_ray(
    windows: Query<&Window>,
    cameras: Query<(&Camera, &GlobalTransform)>,
) -> Option<Ray3d> {
    let (window, (camera, transform)) = (windows.single().ok()?, cameras.single().ok()?);
    camera
        .viewport_to_world(transform, window.cursor_position().unwrap_or(window.size() / 2.0))
        .ok()
}

/// Grabs the dynamic body under the cursor, moves it while the left button is down, and lets go.
fn drag(
    In(ray): In<Option<Ray3d>>,
    buttons: Res<ButtonInput<MouseButton>>,
    egui: Res<EguiWantsInput>,
    spatial: SpatialQuery,
    bodies: Query<(&RigidBody, &ComputedMass)>,
    mut held: ResMut<Held>,
    mut commands: Commands,
) {
    let Some(ray) = ray else { return };
    if let Some((hand, distance)) = held.0 {
        if buttons.pressed(MouseButton::Left) {
            commands.entity(hand).insert(Transform::from_translation(ray.get_point(distance)));
        } else {
            commands.entity(hand).despawn();
            held.0 = None;
        }
    } else if buttons.just_pressed(MouseButton::Left) && !egui.wants_any_pointer_input() {
        let mass = |body| {
            bodies
                .get(body)
                .ok()
                .filter(|(kind, _)| kind.is_dynamic())
                .map(|(_, mass)| mass.value())
        };
        let is_dynamic = |entity| mass(entity).is_some();
        let hit = spatial.cast_ray_predicate(
            ray.origin,
            ray.direction,
            f32::MAX,
            true,
            &default(),
            &is_dynamic,
        );
        if let Some(hit) = hit
            && let Some(mass) = mass(hit.entity)
        {
            // The grab is soft and holds one point. Its force scales with the mass, so that a die
            // and an anvil feel alike.
            let grab = Grab::new(hit.entity)
                .with_frequency(5.0)
                .with_max_force(500.0 * mass)
                .with_max_torque(0.0)
                .with_follows_teleports(false);
            let calm = JointDamping { linear: 0.0, angular: 5.0 };
            let hand = commands.spawn((
                grab,
                calm,
                Transform::from_translation(ray.get_point(hit.distance)),
            ));
            held.0 = Some((hand.id(), hit.distance));
        }
    }
}

/// Draws a line from each hand to the point that it holds.
fn draw_tethers(hands: Query<(&GrabLag, &Transform)>, mut gizmos: Gizmos) {
    for (lag, hand) in &hands {
        gizmos.line(hand.translation, hand.transform_point(lag.offset), Color::BLACK);
    }
}

/// Throws a ball along the cursor's ray on Space. The ball's size, mass and speed suit the scene.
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

/// Marks a thrown ball, whose mass does not count towards that of the next.
#[derive(Component)]
#[require(SceneEntity)]
struct Thrown;
