use bevy::picking::PickingSystems;
use bevy::picking::backend::ray::RayMap;
use bevy::picking::backend::{HitData, PointerHits};
use bevy::prelude::*;

use crate::prelude::*;

/// Lets Bevy's picking find colliders, so that they get `Pointer` events. Needs the feature
/// `bevy_picking`.
///
/// A ray goes on through colliders whose `Pickable` does not block what lies behind them.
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
    /// Has a camera or collider take part in picking where [`PhysicsPickingSettings`] asks for that.
    PhysicsPickable
}

/// What the camera that has this can pick.
#[derive(Component, Clone, Debug, Default, PartialEq, Deref, DerefMut, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
pub struct PhysicsPickingFilter(pub SpatialQueryFilter);

impl PhysicsPickingFilter {
    /// Picks only in these layers.
    pub fn from_mask(mask: impl Into<LayerMask>) -> Self {
        Self(SpatialQueryFilter::from_mask(mask))
    }

    /// Picks all but these colliders.
    pub fn from_excluded_entities(entities: impl IntoIterator<Item = Entity>) -> Self {
        Self(SpatialQueryFilter::from_excluded_entities(entities))
    }
}

impl Plugin for PhysicsPickingPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<PhysicsPickingSettings>()
            .register_type::<(PhysicsPickingSettings, PhysicsPickable, PhysicsPickingFilter)>()
            .add_systems(PreUpdate, pick.in_set(PickingSystems::Backend));
    }
}

fn pick(
    rays: If<Res<RayMap>>,
    settings: Res<PhysicsPickingSettings>,
    cameras: Query<(&Camera, Option<&PhysicsPickingFilter>)>,
    (marked, pickables): (Query<(), With<PhysicsPickable>>, Query<&Pickable>),
    spatial: SpatialQuery,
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
                if !takes_part(hit.entity) || pickable == Pickable::IGNORE {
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
