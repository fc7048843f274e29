//! Groups the contact points of many triangles by material and normal, and reduces each group to a
//! *patch*: up to four points with one normal.
//!
//! A pair's *size* is the width of its thinner shape. The merge is the last step for a pair with a
//! mesh. Of the [`PatchFinder`], it reorders the points in `found`, and overwrites the scratch lists
//! `owners` and `group`.

use std::hint::select_unpredictable;

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::{OrientedPoint, PatchFinder};
use crate::collision::geometry::{ContactPoint, reduce, reduce_around_deepest};
use crate::collision::speculative::Patch;
use crate::math::{max, min};

/// Normals share a patch if one minus their cosine is below this, which is about two degrees.
const NORMAL_SPREAD: f32 = 5e-4;

/// The most normals for the points of one pair of materials. If there are more, the grouping starts
/// again with a wider [`NORMAL_SPREAD`].
const MAX_NORMALS: usize = 8;

/// A point carries load if its gap exceeds the least gap of its patch by at most this fraction of
/// the size.
const MAX_LOADED_HEIGHT: f32 = 0.003;

/// The *outer* points of a patch are reduced from all its points, and the *inner* ones from those
/// that carry load. An outer point that carries load stands in for an inner one within this
/// fraction of the size.
const SAME_POINT_DISTANCE: f32 = 0.25;

/// The patch normal that is most like a point's own.
#[derive(Clone, Copy, Debug)]
pub(super) struct Owner {
    index: usize,
    cosine: f32,
}

impl PatchFinder {
    /// Calls `emit` with the patches of the points that were found. `is_uneven` tells that the second
    /// proxy's surface may be curved or only nearly flat.
    pub(super) fn merge(&mut self, size: f32, is_uneven: bool, mut emit: impl FnMut(Patch)) {
        if !self.found.is_sorted_by_key(|&(.., materials)| materials) {
            self.found.sort_by_key(|&(.., materials)| materials);
        }
        for alike in self.found.chunk_by(|a, b| a.2 == b.2) {
            merge_by_normal(alike, (&mut self.owners, &mut self.group), size, is_uneven, &mut emit);
        }
    }
}

/// Calls `emit` with the patches of points that have the same materials.
fn merge_by_normal(
    found: &[OrientedPoint],
    (owners, group): (&mut Vec<Owner>, &mut Vec<ContactPoint>),
    size: f32,
    is_uneven: bool,
    mut emit: impl FnMut(Patch),
) {
    let (.., materials) = found[0];
    let normals = assign_normals(found, owners);
    for (index, &normal) in normals.iter().enumerate() {
        // Each point is written and then counted or not, since no branch could predict that.
        group.resize(found.len(), found[0].1);
        let mut count = 0;
        for (&(_, point, _), owner) in found.iter().zip(&*owners) {
            group[count] = point;
            count += usize::from(owner.index == index);
        }
        group.truncate(count);
        let outer = match is_uneven {
            true => reduce_around_deepest(group, normal, size),
            false => reduce(group, normal, size),
        };
        let least = group.iter().map(|point| point.gap).fold(f32::INFINITY, min);
        // On a ridge the outermost points are not the ones that carry the load, and each set
        // becomes a patch.
        let carries_load = |point: &ContactPoint| point.gap <= least + MAX_LOADED_HEIGHT * size;
        if outer.iter().all(carries_load) {
            emit(Patch { materials, normal, points: outer });
            continue;
        }
        group.retain(carries_load);
        let inner = reduce(group, normal, size);
        let is_outer = |point: &ContactPoint| {
            outer.iter().any(|other| {
                carries_load(other)
                    && other.position.distance(point.position) < SAME_POINT_DISTANCE * size
            })
        };
        if inner.iter().all(is_outer) {
            emit(Patch { materials, normal, points: outer });
        } else {
            emit(Patch { materials, normal, points: inner });
            emit(Patch {
                normal,
                materials,
                points: outer.into_iter().filter(|point| !carries_load(point)).collect(),
            });
        }
    }
}

/// Chooses the normals of the patches, and fills `owners` with the owner of each point. Each normal
/// is that of the deepest point which is unlike all the earlier ones.
fn assign_normals(
    found: &[OrientedPoint],
    owners: &mut Vec<Owner>,
) -> ArrayVec<Vec3A, MAX_NORMALS> {
    let (mut normals, mut spread) = (ArrayVec::new(), NORMAL_SPREAD);
    loop {
        if normals.is_empty() {
            owners.clear();
            owners.resize(found.len(), Owner { index: 0, cosine: f32::NEG_INFINITY });
        }
        let (mut deepest, mut least) = (None, f32::INFINITY);
        for ((normal, point, _), owner) in found.iter().zip(&*owners) {
            let gap = select_unpredictable(owner.cosine < 1.0 - spread, point.gap, f32::INFINITY);
            (deepest, least) =
                (select_unpredictable(gap < least, Some(normal), deepest), min(gap, least));
        }
        let (Some(&normal), index) = (deepest, normals.len()) else { return normals };
        if normals.try_push(normal).is_err() {
            (normals, spread) = (ArrayVec::new(), 4.0 * spread);
            continue;
        }
        for ((own, ..), owner) in found.iter().zip(&mut *owners) {
            let cosine = normal.dot(*own);
            owner.index = select_unpredictable(cosine > owner.cosine, index, owner.index);
            owner.cosine = max(cosine, owner.cosine);
        }
    }
}
