//! A heightfield has an up, so what lies across one is lifted out of it.

use glam::Vec3A;

use super::{BEHIND, MAX_DEPTH, Overlap};
use crate::collision::Proxy;
use crate::collision::encounter::Encounter;
use crate::collision::seam::Surroundings;
use crate::shape::{Facet, Mesh};

/// How far the second proxy must rise to be clear of the first, if that is a heightfield in which it lies deep.
///
/// It does if it reaches above the surface and has not come from beneath, or if another proxy of its body is above.
pub(super) fn way_out(
    encounter: &Encounter,
    around: Surroundings,
    last: Option<Overlap>,
) -> Option<Vec3A> {
    let ([ground, proxy], size) = (encounter.proxies, encounter.size);
    let mesh = ground.heightfield()?;
    if last.is_some_and(|last| last.normal.y > 0.0 && last.depth < MAX_DEPTH * size) {
        return None;
    }
    let middle = |proxy: &Proxy| {
        ground.pose.inverse_transform_point(proxy.geometry.bounds(&proxy.pose).center())
    };
    let (facet, _) = surface_at(mesh, middle(proxy))?;
    let up = ground.pose.rotation * facet.normal_towards(facet.center() + Vec3A::Y * mesh.width);
    let height = |point| surface_at(mesh, point).map(|(_, height)| height);
    let end =
        |way| height(ground.pose.inverse_transform_point(proxy.pose.position + proxy.support(way)));
    let depth = -end(-up).filter(|&height| height < -MAX_DEPTH * size)?;

    let crosses = last.is_none_or(|last| last.normal.y > 0.0) && end(up)? > BEHIND * size;
    let is_above =
        |other: &Proxy| other.is_solid() && height(middle(other)).is_some_and(|it| it > 0.0);
    let mut others = around.siblings(proxy).filter(|&other| !std::ptr::eq(other, proxy));
    (crosses || others.any(is_above)).then_some(Vec3A::Y * (depth + BEHIND * size))
}

/// The triangle over or under a point, and the height of the point above it.
fn surface_at(mesh: &Mesh, point: Vec3A) -> Option<(Facet<'_>, f32)> {
    let top = mesh.bounds.max.y + 1.0;
    let (facet, distance) = mesh.cast_ray(point.with_y(top), Vec3A::NEG_Y, f32::MAX)?;
    Some((facet, point.y - top + distance))
}
