//! Recovery from deep penetration of a heightfield. Unlike other meshes a heightfield has an upper
//! side, so a proxy that lies across the surface is lifted out.
//!
//! This file only computes the lift. The caller finds the contacts at the lifted position, and
//! deepens them by as much, so that the solver pushes the proxy out.

use glam::Vec3A;

use super::{DeepestContact, MAX_DEPTH_BEHIND, MAX_RETREAT_DEPTH};
use crate::collision::Proxy;
use crate::collision::seam::Surroundings;
use crate::collision::speculative::PairMotion;
use crate::shape::{Facet, Mesh};

/// The displacement that lifts the second proxy clear of the first, if the first is a heightfield
/// in which the second lies deep. It is along +Y of the heightfield's frame. `last` is the pair's
/// deepest contact when it was last examined, with its normal in that frame and towards the second
/// proxy. `size` is the width of the pair's thinner shape.
///
/// A proxy is lifted only if it reaches above the surface and has not come from beneath, or if
/// another proxy of its body is above the surface. Neither applies if its centre or lowest point is
/// beyond the heightfield's edge.
pub(super) fn depenetration(
    motion: &PairMotion,
    surroundings: Surroundings,
    last: Option<DeepestContact>,
) -> Option<Vec3A> {
    let ([ground, proxy], size) = (motion.proxies, motion.size);
    let mesh = ground.heightfield()?;
    // A shallow contact from above needs no lift. The caller *retreats* from it instead: it moves
    // the proxy back along `last.normal`, for depths up to `MAX_RETREAT_DEPTH` sizes.
    if last.is_some_and(|last| last.normal.y > 0.0 && last.depth < MAX_RETREAT_DEPTH * size) {
        return None;
    }
    // The centre of a proxy's bounds, in the heightfield's frame.
    let center = |proxy: &Proxy| {
        let center = proxy.geometry.bounds(&proxy.pose()).center();
        ground.pose_about(proxy.center).inverse_transform_point(center)
    };
    let (facet, _) = surface_at(mesh, center(proxy))?;
    // The surface's upward normal, in world axes. Any point above the triangle picks that side, and
    // `mesh.width` is only a distance that suits the mesh's scale.
    let up = ground.rotation * facet.normal_towards(facet.center() + Vec3A::Y * mesh.width);
    let height = |point| surface_at(mesh, point).map(|(_, height)| height);
    // The height above the surface of the proxy's farthest point along a direction in world axes.
    // That point and `first_pose`, the heightfield's pose, are relative to `proxy.center`.
    let support_height = |direction| {
        height(motion.first_pose.inverse_transform_point(proxy.arm + proxy.support(direction)))
    };
    let depth = -support_height(-up).filter(|&height| height < -MAX_RETREAT_DEPTH * size)?;

    // `MAX_DEPTH_BEHIND` serves as a small tolerance twice: the proxy must stick out by that much,
    // and is lifted clear by that much.
    let crosses = last.is_none_or(|last| last.normal.y > 0.0)
        && support_height(up).is_some_and(|height| height > MAX_DEPTH_BEHIND * size);
    let is_above =
        |other: &Proxy| other.is_solid() && height(center(other)).is_some_and(|it| it > 0.0);
    let mut others = surroundings.siblings(proxy).filter(|&other| !std::ptr::eq(other, proxy));
    (crosses || others.any(is_above)).then_some(Vec3A::Y * (depth + MAX_DEPTH_BEHIND * size))
}

/// The triangle over or under a point in the heightfield's frame, and the height of the point above
/// it.
fn surface_at(mesh: &Mesh, point: Vec3A) -> Option<(Facet<'_>, f32)> {
    let top = mesh.bounds.max.y + 1.0;
    let (facet, distance) = mesh.cast_ray(point.with_y(top), Vec3A::NEG_Y, f32::MAX)?;
    Some((facet, point.y - top + distance))
}
