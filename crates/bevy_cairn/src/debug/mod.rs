//! Gizmos that show what the engine has.

mod config;
mod joints;

use std::collections::BTreeMap;

use bevy::color::palettes::css;
use bevy::prelude::*;
use cairn_physics::{BodyKind, BodyRef, Pose};
pub use config::{ContactGizmoScale, DebugRender, PhysicsGizmos};

use crate::engine::{Engine, entity};
use crate::prelude::*;
use crate::sync::Registry;

/// Draws shapes, contacts and their forces, joints and their limits, bounds, sleep, islands and casters,
/// as [`PhysicsGizmos`] and the overlay's switches say. Needs the feature `debug-plugin`, and Bevy's
/// `bevy_gizmos_render` to be seen.
#[derive(Clone, Default)]
pub struct PhysicsDebugPlugin;

impl Plugin for PhysicsDebugPlugin {
    fn build(&self, app: &mut App) {
        let enabled = |store: Res<GizmoConfigStore>| store.config::<PhysicsGizmos>().0.enabled;
        let draw = (colliders, axes, islands, contacts, joints::draw, casters);
        app.init_gizmo_group::<PhysicsGizmos>().register_type::<DebugRender>().add_systems(
            PostUpdate,
            draw.after(PhysicsSystems::Last).run_if(resource_exists::<Engine>.and_then(enabled)),
        );
    }

    fn finish(&self, app: &mut App) {
        crate::error::expect_physics::<Self>(app);
    }
}

type Pen<'w, 's> = Gizmos<'w, 's, PhysicsGizmos>;

fn style(pen: &Pen, own: &Query<&DebugRender>, user_data: u64) -> DebugRender {
    entity(user_data)
        .and_then(|entity| own.get(entity).ok().copied())
        .unwrap_or_else(|| pen.config_ext.into())
}

fn shaded(color: Color, style: &DebugRender, body: BodyRef) -> Color {
    match style.sleeping_color_multiplier.filter(|_| body.is_asleep()) {
        Some(factors) => Hsla::from_vec4(Hsla::from(color).to_vec4() * Vec4::from(factors)).into(),
        None => color,
    }
}

fn draw_box(pen: &mut Pen, ColliderAabb { min, max }: ColliderAabb, color: Color) {
    // That of a half-space is not.
    if (max - min).is_finite() {
        pen.cube(Transform::from_translation(min.midpoint(max)).with_scale(max - min), color);
    }
}

fn colliders(mut pen: Pen, engine: Res<Engine>, own: Query<&DebugRender>) {
    for collider in
        engine.colliders().filter(|collider| collider.desc().role != cairn_physics::Role::Inert)
    {
        let (style, shape) = (style(&pen, &own, collider.desc().user_data), &collider.desc().shape);
        if let Some(color) =
            style.collider_color.map(|color| shaded(color, &style, collider.body()))
        {
            shape.outline(collider.pose(), |a, b| pen.line(a, b, color));
        }
        if let Some(color) = style.aabb_color {
            let [min, max] = shape.bounds(collider.pose());
            draw_box(&mut pen, ColliderAabb { min, max }, shaded(color, &style, collider.body()));
        }
    }
}

fn axes(
    mut pen: Pen,
    engine: Res<Engine>,
    registry: Res<Registry>,
    bodies: Query<(Entity, &ComputedCenterOfMass)>,
    own: Query<&DebugRender>,
) {
    for (entity, center) in &bodies {
        let style = style(&pen, &own, entity.to_bits());
        let Some((lengths, body)) =
            style.axis_lengths.zip(registry.body(entity).and_then(|id| engine.body(id)))
        else {
            continue;
        };
        let origin = Vec3::from(body.pose().transform_point(center.0.into()));
        for (axis, color) in Vec3::AXES.into_iter().zip([css::RED, css::LIME, css::BLUE]) {
            pen.ray(
                origin,
                body.pose().rotation * (axis * lengths),
                shaded(color.into(), &style, body),
            );
        }
    }
}

fn islands(mut pen: Pen, engine: Res<Engine>) {
    let Some(color) = pen.config_ext.island_color else { return };
    let (mut islands, style) = (BTreeMap::new(), DebugRender::from(pen.config_ext));
    for collider in
        engine.colliders().filter(|collider| collider.body().desc().kind == BodyKind::Dynamic)
    {
        let ([min, max], body) = (collider.desc().shape.bounds(collider.pose()), collider.body());
        let (bounds, _) = islands
            .entry(body.island())
            .or_insert((ColliderAabb::INVALID, shaded(color, &style, body)));
        *bounds = bounds.merged(ColliderAabb { min, max });
    }
    islands.into_values().for_each(|(bounds, color)| draw_box(&mut pen, bounds, color));
}

fn contacts(mut pen: Pen, collisions: Collisions, time: Res<Time<Fixed>>) {
    let &PhysicsGizmos { contact_point_color, contact_normal_color, contact_normal_scale, .. } =
        pen.config_ext;
    if contact_point_color.or(contact_normal_color).is_none() {
        return;
    }
    for manifold in collisions.iter().flat_map(|pair| pair.manifolds) {
        for point in &manifold.points {
            if let Some(color) = contact_point_color {
                pen.cross(
                    point.point,
                    0.1 * point.anchor1.length().min(point.anchor2.length()).min(0.6),
                    color,
                );
            }
            let length = match contact_normal_scale {
                ContactGizmoScale::Constant(length) => length,
                ContactGizmoScale::Scaled(scale) => {
                    scale * point.normal_impulse / time.timestep().as_secs_f32()
                }
            };
            if let Some(color) = contact_normal_color.filter(|_| length > 0.0) {
                pen.arrow(point.point, point.point + manifold.normal * length, color);
            }
        }
    }
}

fn casters(
    mut pen: Pen,
    rays: Query<(&RayCaster, &RayHits)>,
    shapes: Query<(&ShapeCaster, &ShapeHits)>,
) {
    /// How far a cast without end is drawn.
    const FAR: f32 = 1000.0;
    for ((caster, hits), color) in rays
        .iter()
        .filter(|ray| ray.0.enabled)
        .zip(pen.config_ext.raycast_color.into_iter().cycle())
    {
        let end = hits.last().map_or(caster.max_distance.min(FAR), |hit| hit.distance);
        pen.line(caster.global_origin(), caster.get_global_point(end), color);
        hits.iter().for_each(|hit| {
            pen.ray(caster.get_global_point(hit.distance), hit.normal * 0.3, color)
        });
    }
    for ((caster, hits), color) in shapes
        .iter()
        .filter(|shape| shape.0.enabled)
        .zip(pen.config_ext.shapecast_color.into_iter().cycle())
    {
        let end = hits.last().map_or(caster.max_distance.min(FAR), |hit| hit.distance);
        pen.line(caster.global_origin(), caster.get_global_point(end), color);
        for (hit, shape) in hits.iter().zip(caster.shape.0.iter().cycle()) {
            let pose =
                Pose::new(caster.get_global_point(hit.distance), caster.global_shape_rotation());
            shape.outline(pose, |a, b| pen.line(a, b, color));
            pen.ray(hit.point1, hit.normal1 * 0.3, color);
        }
    }
}
