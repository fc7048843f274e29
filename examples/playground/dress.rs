//! Gives meshes to characters, limbs and cars as they are spawned.

use std::f32::consts::FRAC_PI_2;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::props::CAR_SIZE;

pub fn plugin(app: &mut App) {
    app.add_systems(Update, (characters, crouch, limbs, cars, wheels));
}

/// What a system needs to attach meshes to entities.
#[derive(SystemParam)]
struct Tailor<'w, 's> {
    meshes: ResMut<'w, Assets<Mesh>>,
    materials: ResMut<'w, Assets<StandardMaterial>>,
    commands: Commands<'w, 's>,
}

impl Tailor<'_, '_> {
    /// Spawns a mesh of this colour as a child of `parent`, with the components `rest`.
    fn attach(
        &mut self,
        parent: Entity,
        mesh: impl Into<Mesh>,
        [r, g, b]: [u8; 3],
        rest: impl Bundle,
    ) {
        let (mesh, paint) = (self.meshes.add(mesh), self.materials.add(Color::srgb_u8(r, g, b)));
        let part = (Mesh3d(mesh), MeshMaterial3d(paint), rest);
        // The scene may be cleared in this very frame.
        self.commands.entity(parent).queue_silenced(|mut parent: EntityWorldMut| {
            parent.insert_if_new(Visibility::default()).with_child(part);
        });
    }
}

/// The mesh of a character, made for this height.
#[derive(Component)]
struct Figure(f32);

fn characters(
    new: Query<(Entity, &CharacterController), Added<CharacterController>>,
    mut tailor: Tailor,
) {
    for (entity, &CharacterController { radius, height, .. }) in &new {
        let capsule = Mesh::from(Capsule3d::new(radius, height - 2.0 * radius));
        tailor.attach(
            entity,
            capsule.translated_by(Vec3::Y * height / 2.0),
            [70, 118, 190],
            Figure(height),
        );
    }
}

/// Scales each character's mesh to its present height.
fn crouch(mut figures: Query<(&Figure, &ChildOf, &mut Transform)>, states: Query<&CharacterState>) {
    for (figure, parent, mut transform) in &mut figures {
        if let Some(state) = states.get(parent.parent()).ok().filter(|state| state.height() > 0.0) {
            transform.scale.y = state.height() / figure.0;
        }
    }
}

fn limbs(new: Query<(Entity, &Limb), Added<Limb>>, mut tailor: Tailor) {
    for (entity, &Limb { ends: [a, b], radius, .. }) in &new {
        let turn = Quat::from_rotation_arc(Vec3::Y, (b - a).normalize_or(Vec3::Y));
        let capsule = Capsule3d::new(radius, a.distance(b)).mesh().longitudes(12).latitudes(6);
        let place = Transform::from_translation(a.midpoint(b)).with_rotation(turn);
        tailor.attach(entity, capsule, [240, 176, 84], place);
    }
}

fn cars(new: Query<Entity, Added<Vehicle>>, mut tailor: Tailor) {
    for entity in &new {
        tailor.attach(entity, Cuboid::from_size(CAR_SIZE), [210, 70, 60], ());
        tailor.attach(
            entity,
            Cuboid::new(1.3, 0.45, 1.6),
            [50, 60, 80],
            Transform::from_xyz(0.0, 0.47, 0.4),
        );
    }
}

fn wheels(new: Query<(Entity, &Wheel), Added<Wheel>>, mut tailor: Tailor) {
    for (entity, &Wheel { radius, .. }) in &new {
        let lying = Transform::from_rotation(Quat::from_rotation_z(FRAC_PI_2));
        tailor.attach(entity, Cylinder::new(radius, 0.22), [40, 40, 45], lying);
        tailor.attach(entity, Cuboid::new(0.24, 0.08, 1.5 * radius), [200, 200, 205], ());
    }
}
