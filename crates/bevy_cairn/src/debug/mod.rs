//! Draws the engine's state with Bevy's gizmos, in `PostUpdate`. It reads the engine and the
//! *casters*, which are the `RayCaster` and `ShapeCaster` components, and writes only gizmos.

mod config;
mod custom;
mod joints;

use std::collections::BTreeMap;

use bevy::color::palettes::css;
use bevy::prelude::*;
use cairn_physics::{BodyKind, BodyRef, Pose};
pub use config::{ContactGizmoScale, DebugRender, PhysicsGizmos};

use crate::engine::entity;
use crate::prelude::*;
use crate::worlds::{WorldState, Worlds};

/// Draws shapes, contacts and their forces, joints and their limits, bounds, sleep, islands and
/// casters, as [`PhysicsGizmos`] and the overlay's switches say. Needs the feature `debug-plugin`.
/// Nothing is visible without Bevy's feature `bevy_gizmos_render`.
#[derive(Clone, Default)]
pub struct PhysicsDebugPlugin;

impl Plugin for PhysicsDebugPlugin {
    fn build(&self, app: &mut App) {
        let enabled = |store: Res<GizmoConfigStore>| store.config::<PhysicsGizmos>().0.enabled;
        let draw = (colliders, axes, islands, contacts, joints::draw, custom::draw, casters);
        app.init_gizmo_group::<PhysicsGizmos>().register_type::<DebugRender>().add_systems(
            PostUpdate,
            draw.after(PhysicsSystems::Last).run_if(resource_exists::<Worlds>.and_then(enabled)),
        );
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}

type DebugGizmos<'w, 's> = Gizmos<'w, 's, PhysicsGizmos>;

/// The entity's own [`DebugRender`], or else the global settings. `user_data` is the entity as the
/// engine stores it.
fn style(gizmos: &DebugGizmos, own: &Query<&DebugRender>, user_data: u64) -> DebugRender {
    entity(user_data)
        .and_then(|entity| own.get(entity).ok().copied())
        .unwrap_or_else(|| gizmos.config_ext.into())
}

/// `color`, changed as the style says if the body is asleep.
fn sleep_tinted(color: Color, style: &DebugRender, body: BodyRef) -> Color {
    match style.sleeping_color_multiplier.filter(|_| body.is_asleep()) {
        Some(factors) => Hsla::from_vec4(Hsla::from(color).to_vec4() * Vec4::from(factors)).into(),
        None => color,
    }
}

fn draw_box(gizmos: &mut DebugGizmos, ColliderAabb { min, max }: ColliderAabb, color: Color) {
    // The box of a half-space is infinite, and is left out.
    if (max - min).is_finite() {
        gizmos.cube(Transform::from_translation(min.midpoint(max)).with_scale(max - min), color);
    }
}

/// Draws the outline and the bounding box of each collider that is not disabled.
fn colliders(mut gizmos: DebugGizmos, worlds: Res<Worlds>, own: Query<&DebugRender>) {
    let all = worlds.states.iter().flat_map(|world| world.engine.colliders());
    for collider in all.filter(|collider| collider.desc().role != cairn_physics::Role::Inert) {
        let (style, shape) =
            (style(&gizmos, &own, collider.desc().user_data), &collider.desc().shape);
        if let Some(color) =
            style.collider_color.map(|color| sleep_tinted(color, &style, collider.body()))
        {
            shape.outline(collider.pose(), |a, b| gizmos.line(a, b, color));
        }
        if let Some(color) = style.aabb_color {
            let [min, max] = shape.bounds(collider.pose());
            draw_box(
                &mut gizmos,
                ColliderAabb { min, max },
                sleep_tinted(color, &style, collider.body()),
            );
        }
    }
}

/// Draws each body's axes at its centre of mass.
fn axes(
    mut gizmos: DebugGizmos,
    worlds: Res<Worlds>,
    bodies: Query<(Entity, &ComputedCenterOfMass)>,
    own: Query<&DebugRender>,
) {
    for (entity, center) in &bodies {
        let style = style(&gizmos, &own, entity.to_bits());
        let Some((lengths, body)) = style.axis_lengths.zip(worlds.body(entity)) else {
            continue;
        };
        let origin = Vec3::from(body.pose().transform_point(center.0.into()));
        for (axis, color) in Vec3::AXES.into_iter().zip([css::RED, css::LIME, css::BLUE]) {
            gizmos.ray(
                origin,
                body.pose().rotation * (axis * lengths),
                sleep_tinted(color.into(), &style, body),
            );
        }
    }
}

/// Draws a box around the colliders of each island.
fn islands(mut gizmos: DebugGizmos, worlds: Res<Worlds>) {
    let Some(color) = gizmos.config_ext.island_color else { return };
    let (mut islands, style) = (BTreeMap::new(), DebugRender::from(gizmos.config_ext));
    let all = (0..).zip(worlds.states.iter());
    let all = all.flat_map(|(index, it)| it.engine.colliders().map(move |it| (index, it)));
    for (world, collider) in
        all.filter(|(_, collider)| collider.body().desc().kind == BodyKind::Dynamic)
    {
        let ([min, max], body) = (collider.desc().shape.bounds(collider.pose()), collider.body());
        let (bounds, _) = islands
            .entry((world, body.island()))
            .or_insert((ColliderAabb::INVALID, sleep_tinted(color, &style, body)));
        *bounds = bounds.merged(ColliderAabb { min, max });
    }
    islands.into_values().for_each(|(bounds, color)| draw_box(&mut gizmos, bounds, color));
}

/// Draws a cross at each contact point, and an arrow along its normal.
fn contacts(mut gizmos: DebugGizmos, collisions: Collisions, worlds: Res<Worlds>) {
    let &PhysicsGizmos { contact_point_color, contact_normal_color, contact_normal_scale, .. } =
        gizmos.config_ext;
    if contact_point_color.or(contact_normal_color).is_none() {
        return;
    }
    let manifolds_of = |world: &WorldState| {
        let (pairs, dt) = (collisions.iter_in(world.name), world.engine.timestep());
        pairs.flat_map(|pair| pair.manifolds).map(move |manifold| (manifold, dt))
    };
    for (manifold, dt) in worlds.states.iter().flat_map(manifolds_of) {
        for point in &manifold.points {
            if let Some(color) = contact_point_color {
                gizmos.cross(
                    point.point,
                    0.1 * point.anchor1.length().min(point.anchor2.length()).min(0.6),
                    color,
                );
            }
            let length = match contact_normal_scale {
                ContactGizmoScale::Constant(length) => length,
                ContactGizmoScale::Scaled(scale) => scale * point.normal_impulse / dt,
            };
            if let Some(color) = contact_normal_color.filter(|_| length > 0.0) {
                gizmos.arrow(point.point, point.point + manifold.normal * length, color);
            }
        }
    }
}

/// Draws the path of each caster as far as its last hit, and the normal at each hit.
fn casters(
    mut gizmos: DebugGizmos,
    rays: Query<(&RayCaster, &RayHits)>,
    shapes: Query<(&ShapeCaster, &ShapeHits)>,
) {
    /// The length in metres at which an endless cast is drawn.
    const FAR: f32 = 1000.0;
    for ((caster, hits), color) in rays
        .iter()
        .filter(|ray| ray.0.enabled)
        .zip(gizmos.config_ext.raycast_color.into_iter().cycle())
    {
        let end = hits.last().map_or(caster.max_distance.min(FAR), |hit| hit.distance);
        gizmos.line(caster.global_origin(), caster.get_global_point(end), color);
        hits.iter().for_each(|hit| {
            gizmos.ray(caster.get_global_point(hit.distance), hit.normal * 0.3, color)
        });
    }
    for ((caster, hits), color) in shapes
        .iter()
        .filter(|shape| shape.0.enabled)
        .zip(gizmos.config_ext.shapecast_color.into_iter().cycle())
    {
        let end = hits.last().map_or(caster.max_distance.min(FAR), |hit| hit.distance);
        gizmos.line(caster.global_origin(), caster.get_global_point(end), color);
        for (hit, shape) in hits.iter().zip(caster.shape.0.iter().cycle()) {
            let pose =
                Pose::new(caster.get_global_point(hit.distance), caster.global_shape_rotation());
            shape.outline(pose, |a, b| gizmos.line(a, b, color));
            gizmos.ray(hit.point1, hit.normal1 * 0.3, color);
        }
    }
}
