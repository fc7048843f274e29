//! Shows `ColliderConstructorHierarchy`: a glTF level gets its colliders from its meshes, and props
//! are dropped on it once they are ready. The overlay's switches choose what is drawn. It opens a
//! window.
//!
//! ```sh
//! cargo run --example level --features gallery
//! ```

use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins((DefaultPlugins, cairn_examples::register_scene_types))
        .add_plugins((
            PhysicsPlugins::default(),
            PhysicsDebugPlugin,
            PhysicsOverlayPlugin::default(),
        ))
        .add_systems(Startup, setup)
        .run()
}

fn setup(mut commands: Commands, assets: Res<AssetServer>) {
    let scene = WorldAssetRoot(assets.load(GltfAssetLabel::Scene(0).from_asset("level.glb")));
    let colliders = ColliderConstructorHierarchy::new(ColliderConstructor::TrimeshFromMesh)
        .with_constructor_for_name("Ring", ColliderConstructor::ConvexDecompositionFromMesh)
        .with_constructor_for_name("Crate", ColliderConstructor::ConvexHullFromMesh)
        .without_constructor_for_name("Awning");
    commands.spawn((scene, RigidBody::Static, colliders)).observe(drop_props);

    let eye = Transform::from_xyz(2.0, 8.0, 13.0).looking_at(Vec3::X * 2.0, Vec3::Y);
    commands.spawn((Camera3d::default(), bevy::core_pipeline::tonemapping::Tonemapping::None, eye));
    commands.spawn((
        DirectionalLight { illuminance: 3000.0, ..default() },
        Transform::default().looking_to(Vec3::new(1.0, -3.0, -2.0), Vec3::Y),
    ));
}

/// Drops props on the level, and hinges a gate to it. They have no meshes, so only their debug
/// gizmos show them.
fn drop_props(ready: On<ColliderConstructorHierarchyReady>, mut commands: Commands) {
    let shapes = [
        Collider::sphere(0.4),
        Collider::cuboid(0.8, 0.8, 0.8),
        Collider::capsule(0.3, 0.6),
        Collider::cone(0.4, 0.9),
    ];
    for (i, shape) in shapes.into_iter().cycle().take(16).enumerate() {
        let place = Transform::from_xyz(
            2.4 * (i % 5) as f32 - 4.8,
            4.0 + 0.3 * i as f32,
            2.0 * (i / 5) as f32 - 2.0,
        );
        commands.spawn((
            RigidBody::Dynamic,
            shape,
            place,
            AngularDamping(1.0),
            TransformInterpolation,
        ));
    }

    let hinge = Vec3::new(-1.4, 1.1, -4.0);
    let gate = (RigidBody::Dynamic, Collider::cuboid(1.5, 1.6, 0.1), AngularVelocity(Vec3::NEG_Y));
    let gate = commands.spawn((gate, Transform::from_translation(hinge + Vec3::X * 0.8))).id();
    commands.spawn(
        Joint::revolute(ready.entity, gate)
            .with_hinge_axis(Vec3::Y)
            .with_anchor(hinge)
            .with_angle_limits(-1.5, 1.0),
    );
}
