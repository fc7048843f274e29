//! Manifold reduction: choosing the four points that best represent a contact area.
//!
//! A pair's *size* is the width of its thinner shape. Both functions take the contact's unit
//! `normal`, in the frame of the points.

use std::hint::select_unpredictable;

use glam::Vec3A;
use smallvec::SmallVec;

use super::{ContactPoint, ContactPoints, MAX_POINTS};
use crate::math::best_by;
use crate::tuning::FACE_PREFERENCE;

/// Points nearer to each other than this fraction of the pair's size are merged.
const MERGE_DISTANCE: f32 = 0.01;

/// The most that a point may lie above the deepest and count as nearly level with it, as a fraction
/// of the pair's size.
const LEVEL_HEIGHT_PER_SIZE: f32 = 0.01;

/// The most that a point may lie above the deepest and count as nearly level with it, as a fraction
/// of the extent of all points.
const LEVEL_HEIGHT_PER_EXTENT: f32 = 0.001;

/// A later point must score this fraction more than an earlier one to be chosen in its place.
const TIE_MARGIN: f32 = 0.01;

/// Up to four of `candidates` that span the contact area. The deepest candidate is among them
/// unless a chosen one is nearly as deep. Points that nearly coincide are merged, unless `size` is
/// zero.
pub(crate) fn reduce(candidates: &[ContactPoint], normal: Vec3A, size: f32) -> ContactPoints {
    let mut points = ContactPoints::new();
    let mut add = |new: &ContactPoint| {
        let near = |old: &&mut ContactPoint| {
            old.position.distance_squared(new.position) < (MERGE_DISTANCE * size).powi(2)
        };
        match points.iter_mut().find(near) {
            Some(old) if new.gap < old.gap => *old = *new,
            Some(_) => {}
            None => points.push(*new),
        }
    };
    if candidates.len() <= MAX_POINTS {
        candidates.iter().for_each(add);
        return points;
    }

    // Take the two ends of the area, and the farthest point to either side of the line between
    // them.
    let a = highest(candidates, |point| point.distance_squared(candidates[0].position));
    let b = highest(candidates, |point| point.distance_squared(a.position));
    let sideways = (b.position - a.position).cross(normal);
    let left = highest(candidates, |point| (point - a.position).dot(sideways));
    let right = highest(candidates, |point| (point - a.position).dot(-sideways));
    [a, b, left, right].into_iter().for_each(&mut add);

    if let Some((&deepest, _)) = best_by(candidates, |point| -point.gap)
        && points.iter().all(|point| point.gap > deepest.gap + FACE_PREFERENCE * size)
        && points.try_push(deepest).is_err()
        && let Some((nearest, _)) =
            best_by(&mut points, |point| -point.position.distance(deepest.position))
    {
        *nearest = deepest;
    }
    points
}

/// The point whose position has the highest score. An earlier point wins a near tie, so that the
/// choice is stable from step to step.
#[inline(always)]
fn highest(points: &[ContactPoint], score: impl Fn(Vec3A) -> f32) -> &ContactPoint {
    let scored = points.iter().map(|point| (point, score(point.position)));
    let best = scored.reduce(|best, next| {
        select_unpredictable(next.1 > best.1 + TIE_MARGIN * best.1.abs(), next, best)
    });
    best.map_or(&points[0], |(point, _)| point)
}

/// The deepest of `points`, and the points that would touch first if the surface rocked about it.
/// On a curved surface these are not the outermost points, which lie far up its side.
pub(crate) fn reduce_around_deepest(
    points: &[ContactPoint],
    normal: Vec3A,
    size: f32,
) -> ContactPoints {
    let Some((&pivot, _)) = best_by(points, |point| -point.gap) else {
        return ContactPoints::new();
    };
    let extent = points.iter().map(|it| it.position.distance(pivot.position)).fold(0.0, f32::max);
    let level =
        (LEVEL_HEIGHT_PER_SIZE * size).min(LEVEL_HEIGHT_PER_EXTENT * extent).max(f32::MIN_POSITIVE);
    // A point touches after a tilt of its height over its distance from the pivot. So each point
    // gets an *image* in the contact plane, which is nearer to the pivot the higher the point is,
    // and the images are reduced.
    let image_of = |point: &ContactPoint| {
        let share = level / (point.gap - pivot.gap + level);
        (point.position - pivot.position).reject_from_normalized(normal) * share
    };
    let images: SmallVec<[_; 32]> =
        points.iter().map(|point| ContactPoint { position: image_of(point), gap: 0.0 }).collect();
    let original = |image: ContactPoint| {
        images.iter().position(|it| it.position == image.position).map(|index| points[index])
    };
    // The pivot joins among the original points, so that it replaces the point that is really
    // nearest to it and not one whose image is.
    let chosen = reduce(&images, normal, 0.0).into_iter().filter_map(original).chain([pivot]);
    reduce(&chosen.collect::<SmallVec<[_; 8]>>(), normal, size)
}
