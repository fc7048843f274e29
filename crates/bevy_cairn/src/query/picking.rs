//! A backend for Bevy's picking. In `PreUpdate` it casts the pointers' rays at the colliders, and
//! writes `PointerHits`. It reads the engine, the cameras, and the colliders' visibility.

use bevy::camera::visibility::{RenderLayers, VisibilityClass};
use bevy::ecs::system::SystemParam;
use bevy::picking::PickingSystems;
use bevy::picking::backend::ray::RayMap;
use bevy::picking::backend::{HitData, PointerHits};
use bevy::prelude::*;

use crate::collider::{ColliderOf, LayerMask};
use crate::limits::MAX_NESTING;
use crate::query::{SpatialQuery, SpatialQueryFilter};
use crate::worlds::Worlds;

/// Lets Bevy's picking find colliders, so that they get `Pointer` events. Needs the feature
/// `bevy_picking`.
///
/// A ray goes on through colliders whose `Pickable` does not block what lies behind them. As with
/// meshes, it also passes through colliders that are hidden or share none of the camera's
/// `RenderLayers`. A collider that is not drawn itself is on the render layers of its body.
#[derive(Clone, Default)]
pub struct PhysicsPickingPlugin;

/// The settings of [`PhysicsPickingPlugin`].
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Resource, Default)]
pub struct PhysicsPickingSettings {
    /// Whether only cameras and colliders with [`PhysicsPickable`] take part. By default all do.
    pub require_markers: bool,
}

marker_component! {
    /// Makes a camera or collider take part in picking when [`PhysicsPickingSettings`] requires
    /// markers.
    PhysicsPickable
}

/// Limits which colliders a camera can pick. Add it to the camera.
#[derive(Component, Clone, Debug, Default, PartialEq, Deref, DerefMut, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct PhysicsPickingFilter(#[entities] pub SpatialQueryFilter);

impl PhysicsPickingFilter {
    /// Creates a filter that picks only in these layers.
    pub fn from_mask(mask: impl Into<LayerMask>) -> Self {
        Self(SpatialQueryFilter::from_mask(mask))
    }

    /// Creates a filter that picks all but these colliders.
    pub fn from_excluded_entities(entities: impl IntoIterator<Item = Entity>) -> Self {
        Self(SpatialQueryFilter::from_excluded_entities(entities))
    }
}

impl Plugin for PhysicsPickingPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<PhysicsPickingSettings>()
            .register_type::<(PhysicsPickingSettings, PhysicsPickable, PhysicsPickingFilter)>()
            .add_systems(
                PreUpdate,
                pick.in_set(PickingSystems::Backend).run_if(resource_exists::<Worlds>),
            );
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}

/// The components that decide whether a camera would show a collider's entity.
#[derive(SystemParam)]
struct CameraVisibility<'w, 's> {
    layers: Query<'w, 's, &'static RenderLayers>,
    /// The colliders that have nothing to draw and no render layers, and so use their body's
    /// layers.
    undrawn: Query<'w, 's, &'static ColliderOf, (Without<VisibilityClass>, Without<RenderLayers>)>,
    visibilities: Query<'w, 's, &'static Visibility>,
    parents: Query<'w, 's, &'static ChildOf>,
}

impl CameraVisibility<'_, '_> {
    /// Whether the collider's entity is not hidden, and shares a render layer with the camera.
    fn shows(&self, camera: Entity, collider: Entity) -> bool {
        let layers = |entity| self.layers.get(entity).unwrap_or_default();
        let drawn = self.undrawn.get(collider).map_or(collider, |of| of.body);
        // A collider need not have a `Visibility`, so Bevy may not have worked out what it
        // inherits.
        let self_and_ancestors = std::iter::once(collider)
            .chain(self.parents.iter_ancestors(collider).take(MAX_NESTING));
        let explicit = self
            .visibilities
            .iter_many(self_and_ancestors)
            .find(|it| **it != Visibility::Inherited);
        explicit != Some(&Visibility::Hidden) && layers(camera).intersects(layers(drawn))
    }
}

/// Sends the hits along each pointer's ray, up to the first collider that blocks what is behind it.
fn pick(
    rays: If<Res<RayMap>>,
    settings: If<Res<PhysicsPickingSettings>>,
    cameras: Query<(&Camera, Option<&PhysicsPickingFilter>)>,
    (marked, pickables): (Query<(), With<PhysicsPickable>>, Query<&Pickable>),
    (spatial, visibility): (SpatialQuery, CameraVisibility),
    mut output: MessageWriter<PointerHits>,
) {
    let takes_part = |entity| !settings.require_markers || marked.contains(entity);
    for (id, ray) in rays.iter().filter(|(id, _)| takes_part(id.camera)) {
        let Ok((camera, filter)) = cameras.get(id.camera) else { continue };
        let (all, mut picks) = (SpatialQueryFilter::DEFAULT, Vec::new());
        spatial.ray_hits_callback(
            ray.origin,
            ray.direction,
            f32::MAX,
            true,
            filter.map_or(&all, |filter| filter),
            |hit| {
                let pickable = pickables.get(hit.entity).copied().unwrap_or_default();
                if !takes_part(hit.entity)
                    || pickable == Pickable::IGNORE
                    || !visibility.shows(id.camera, hit.entity)
                {
                    return true;
                }
                let point = ray.get_point(hit.distance);
                picks.push((
                    hit.entity,
                    HitData::new(id.camera, hit.distance, Some(point), Some(hit.normal)),
                ));
                !pickable.should_block_lower
            },
        );
        if camera.is_active && !picks.is_empty() {
            output.write(PointerHits::new(id.pointer, picks, camera.order as f32));
        }
    }
}
