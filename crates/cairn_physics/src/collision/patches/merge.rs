//! From many points with normals of their own, to a few patches.

use glam::Vec3A;
use smallvec::SmallVec;

use super::{Found, PatchFinder};
use crate::collision::encounter::Patch;
use crate::collision::geometry::{ContactPoint, next_to_touch, reduce};
use crate::math::best_by;

/// Normals within this of each other, in 1 − cosine, share a patch: about two degrees.
const SPREAD: f32 = 5e-4;

/// With more normals than this, wider spreads are merged.
const MAX_NORMALS: usize = 8;

/// Points within this share of the size of a patch's deepest carry its load.
const BEARING: f32 = 0.003;

impl PatchFinder {
    /// Deeper points found the patches, and the others join the one that is most alike.
    pub(super) fn merge(&mut self, size: f32, is_uneven: bool, mut keep: impl FnMut(Patch)) {
        let mut normals = SmallVec::<[Vec3A; MAX_NORMALS]>::new();
        let mut spread = SPREAD;
        loop {
            let is_new = |(normal, _): &&Found| {
                normals.iter().all(|known| known.dot(*normal) < 1.0 - spread)
            };
            match best_by(self.found.iter().filter(is_new), |(_, point)| -point.gap) {
                None => break,
                Some(_) if normals.len() == MAX_NORMALS => {
                    (normals, spread) = (SmallVec::new(), 4.0 * spread)
                }
                Some((&(normal, _), _)) => normals.push(normal),
            }
        }

        for &normal in &normals {
            let belongs = |(own, _): &&Found| {
                best_by(&normals, |known| known.dot(*own)).is_some_and(|(best, _)| *best == normal)
            };
            self.group.clear();
            self.group.extend(self.found.iter().filter(belongs).map(|&(_, point)| point));
            let outer = match is_uneven {
                true => next_to_touch(&self.group, normal, size),
                false => reduce(&self.group, normal, size),
            };
            let least = self.group.iter().map(|point| point.gap).fold(f32::INFINITY, f32::min);
            // On a ridge the outermost points are not those that carry the load, and both are needed.
            let bears = |point: &ContactPoint| point.gap <= least + BEARING * size;
            self.group.retain(bears);
            let inner = reduce(&self.group, normal, size);
            let is_outer = |point: &ContactPoint| {
                outer.iter().any(|other| {
                    bears(other) && other.position.distance(point.position) < 0.25 * size
                })
            };
            if outer.iter().all(bears) || inner.iter().all(is_outer) {
                keep(Patch { normal, points: outer });
            } else {
                keep(Patch { normal, points: inner });
                keep(Patch {
                    normal,
                    points: outer.into_iter().filter(|point| !bears(point)).collect(),
                });
            }
        }
    }
}
