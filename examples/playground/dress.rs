//! Gives meshes to blocks, characters, bones and vehicles as they are spawned.

use std::f32::consts::FRAC_PI_2;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

pub fn plugin(app: &mut App) {
    app.add_systems(Update, (blocks, characters, crouch, bones, cars, wheels));
    app.register_required_components::<Ragdoll, Visibility>();
}

/// What a system needs to attach meshes to entities.
#[derive(SystemParam)]
struct MeshSpawner<'w, 's> {
    meshes: ResMut<'w, Assets<Mesh>>,
    materials: ResMut<'w, Assets<StandardMaterial>>,
    commands: Commands<'w, 's>,
}

impl MeshSpawner<'_, '_> {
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

/// Shows an entity as a box of this size and colour.
#[derive(Component)]
pub struct Block(pub Vec3, pub [u8; 3]);

fn blocks(new: Query<(Entity, &Block), Added<Block>>, mut spawner: MeshSpawner) {
    for (entity, &Block(size, colour)) in &new {
        spawner.attach(entity, Cuboid::from_size(size), colour, ());
    }
}

/// The mesh of a character, made for this height.
#[derive(Component)]
struct Figure(f32);

fn characters(
    new: Query<(Entity, &CharacterController), (Added<CharacterController>, Without<Ragdoll>)>,
    mut spawner: MeshSpawner,
) {
    for (entity, &CharacterController { radius, height, .. }) in &new {
        let capsule = Mesh::from(Capsule3d::new(radius, height - 2.0 * radius));
        spawner.attach(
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

/// Marks a bone that has a mesh.
#[derive(Component)]
struct Dressed;

/// Gives each bone the capsule of its first limb, which it keeps when the ragdoll gets up.
fn bones(
    new: Query<&Limb, Added<Limb>>,
    dressed: Query<(), With<Dressed>>,
    mut spawner: MeshSpawner,
) {
    for &Limb { bone, ends: [a, b], radius, .. } in
        new.iter().filter(|it| !dressed.contains(it.bone))
    {
        let turn = Quat::from_rotation_arc(Vec3::Y, (b - a).normalize_or(Vec3::Y));
        let capsule = Capsule3d::new(radius, a.distance(b)).mesh().longitudes(12).latitudes(6);
        let place = Transform::from_translation(a.midpoint(b)).with_rotation(turn);
        spawner.attach(bone, capsule, [240, 176, 84], place);
        spawner.commands.entity(bone).try_insert(Dressed);
    }
}

/// Gives each vehicle the box of its collider, with a cabin on top.
fn cars(new: Query<(Entity, &Collider), Added<Vehicle>>, mut spawner: MeshSpawner) {
    for (entity, collider) in &new {
        let size = collider.aabb(Vec3::ZERO, Quat::IDENTITY).size();
        spawner.attach(entity, Cuboid::from_size(size), [210, 70, 60], ());
        let (cabin, place) = (size * vec3(0.85, 0.9, 0.42), size * vec3(0.0, 0.94, 0.1));
        spawner.attach(
            entity,
            Cuboid::from_size(cabin),
            [50, 60, 80],
            Transform::from_translation(place),
        );
    }
}

fn wheels(new: Query<(Entity, &Wheel), Added<Wheel>>, mut spawner: MeshSpawner) {
    for (entity, &Wheel { radius, .. }) in &new {
        let lying = Transform::from_rotation(Quat::from_rotation_z(FRAC_PI_2));
        spawner.attach(entity, Cylinder::new(radius, 0.22), [40, 40, 45], lying);
        spawner.attach(entity, Cuboid::new(0.24, 0.08, 1.5 * radius), [200, 200, 205], ());
    }
}
