//! What the examples and the tests share. Like them, it sees only what a game sees.

pub mod audit;
#[cfg(feature = "grains")]
pub mod grains;
mod scene;

use bevy::prelude::*;
pub use scene::{
    Spawned, collider, drive_scenes, edit_body, headless_app, headless_app_with, spawn_scene,
};

/// A plugin for the types that a glTF scene holds. Bevy's feature `reflect_auto_register` does this
/// in most games.
pub fn register_scene_types(app: &mut App) {
    use bevy::camera::{primitives::Aabb, visibility::VisibilityClass};
    use bevy::gltf::{GltfMaterialName, GltfMeshName, GltfSceneName};
    app.register_type::<(Transform, GlobalTransform, TransformTreeChanged, ChildOf, Children, Name)>()
        .register_type::<(Visibility, InheritedVisibility, ViewVisibility, VisibilityClass)>()
        .register_type::<(Mesh3d, Aabb, GltfMeshName, GltfMaterialName, GltfSceneName)>();
}

/// Compiles and runs the code in the README and the docs.
#[cfg(doctest)]
mod pages {
    #[doc = include_str!("../README.md")]
    struct Readme;
    #[doc = include_str!("../docs/guide.md")]
    struct Guide;
    #[doc = include_str!("../docs/joints.md")]
    struct Joints;
    #[doc = include_str!("../docs/kit.md")]
    struct Kit;
    #[cfg(feature = "grains")]
    #[doc = include_str!("../docs/grains.md")]
    struct Grains;
    #[doc = include_str!("../docs/papers.md")]
    struct Papers;
}
