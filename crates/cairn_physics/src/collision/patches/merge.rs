//! Groups the contact points of many triangles by material and normal, and reduces each group to a
//! *patch*: up to four points with one normal.
//!
//! A pair's *size* is the width of its thinner shape. The merge is the last step for a pair with a
//! mesh. Of the [`PatchFinder`], it reorders the points in `found`, and overwrites the scratch list
//! `group`.

use glam::Vec3A;
use smallvec::SmallVec;

use super::{OrientedPoint, PatchFinder};
use crate::collision::geometry::{ContactPoint, reduce, reduce_around_deepest};
use crate::collision::speculative::Patch;
use crate::math::best_by;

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

impl PatchFinder {
    /// Calls `emit` with the patches of the points that were found. `is_uneven` tells that the second
    /// proxy's surface may be curved or only nearly flat.
    pub(super) fn merge(&mut self, size: f32, is_uneven: bool, mut emit: impl FnMut(Patch)) {
        if !self.found.is_sorted_by_key(|&(.., materials)| materials) {
            self.found.sort_by_key(|&(.., materials)| materials);
        }
        for alike in self.found.chunk_by(|a, b| a.2 == b.2) {
            merge_by_normal(alike, &mut self.group, size, is_uneven, &mut emit);
        }
    }
}

/// Calls `emit` with the patches of points that have the same materials. The deepest points give the
/// patches their normals, and every other point joins the patch whose normal is most like its own.
fn merge_by_normal(
    found: &[OrientedPoint],
    group: &mut Vec<ContactPoint>,
    size: f32,
    is_uneven: bool,
    mut emit: impl FnMut(Patch),
) {
    let (.., materials) = found[0];
    let mut normals = SmallVec::<[Vec3A; MAX_NORMALS]>::new();
    let mut spread = NORMAL_SPREAD;
    loop {
        let is_new = |(normal, ..): &&OrientedPoint| {
            normals.iter().all(|known| known.dot(*normal) < 1.0 - spread)
        };
        match best_by(found.iter().filter(is_new), |(_, point, _)| -point.gap) {
            None => break,
            Some(_) if normals.len() == MAX_NORMALS => {
                (normals, spread) = (SmallVec::new(), 4.0 * spread)
            }
            Some((&(normal, ..), _)) => normals.push(normal),
        }
    }

    for &normal in &normals {
        let belongs = |(own, ..): &&OrientedPoint| {
            best_by(&normals, |known| known.dot(*own)).is_some_and(|(best, _)| *best == normal)
        };
        group.clear();
        group.extend(found.iter().filter(belongs).map(|&(_, point, _)| point));
        let outer = match is_uneven {
            true => reduce_around_deepest(group, normal, size),
            false => reduce(group, normal, size),
        };
        let least = group.iter().map(|point| point.gap).fold(f32::INFINITY, f32::min);
        // On a ridge the outermost points are not the ones that carry the load, and each set
        // becomes a patch.
        let carries_load = |point: &ContactPoint| point.gap <= least + MAX_LOADED_HEIGHT * size;
        group.retain(carries_load);
        let inner = reduce(group, normal, size);
        let is_outer = |point: &ContactPoint| {
            outer.iter().any(|other| {
                carries_load(other)
                    && other.position.distance(point.position) < SAME_POINT_DISTANCE * size
            })
        };
        if outer.iter().all(carries_load) || inner.iter().all(is_outer) {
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
