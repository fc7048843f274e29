//! The four points that best stand for a contact area.

use glam::Vec3A;
use smallvec::SmallVec;

use super::{ContactPoint, ContactPoints, MAX_POINTS};
use crate::math::best_by;
use crate::tuning::FACE_PREFERENCE;

/// Points nearer to each other than this share of the pair's size are one point.
const MERGE_DISTANCE: f32 = 0.01;

/// A point that is higher than another counts as nearly level with it up to these shares of the size, and of the
/// extent of all points.
const LEVEL: [f32; 2] = [0.01, 0.001];

pub(crate) fn reduce(candidates: &[ContactPoint], normal: Vec3A, size: f32) -> ContactPoints {
    let mut points = ContactPoints::new();
    let mut keep = |new: &ContactPoint| {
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
        candidates.iter().for_each(keep);
        return points;
    }

    // The two ends of the area, and the widest point to either side of them. An earlier point wins
    // a near tie, so that the choice holds still from step to step.
    let highest = |score: &dyn Fn(Vec3A) -> f32| {
        let scored = candidates.iter().map(|point| (point, score(point.position)));
        let best = scored
            .reduce(|best, next| if next.1 > best.1 + 0.01 * best.1.abs() { next } else { best });
        best.map_or(&candidates[0], |(point, _)| point)
    };
    let a = highest(&|point| point.distance_squared(candidates[0].position));
    let b = highest(&|point| point.distance_squared(a.position));
    let sideways = (b.position - a.position).cross(normal);
    let sides =
        [sideways, -sideways].map(|side| highest(&move |point| (point - a.position).dot(side)));
    [a, b, sides[0], sides[1]].into_iter().for_each(&mut keep);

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

/// The deepest of some points, and those that would touch first if they rocked about that. On a curved surface those are
/// not the outermost, which are far up its side.
pub(crate) fn next_to_touch(points: &[ContactPoint], normal: Vec3A, size: f32) -> ContactPoints {
    let Some((&pivot, _)) = best_by(points, |point| -point.gap) else {
        return ContactPoints::new();
    };
    let extent = points.iter().map(|it| it.position.distance(pivot.position)).fold(0.0, f32::max);
    let level = (LEVEL[0] * size).min(LEVEL[1] * extent).max(f32::MIN_POSITIVE);
    // A point touches after a tilt of its height over its distance.
    let nearer = |point: &ContactPoint| {
        let share = level / (point.gap - pivot.gap + level);
        (point.position - pivot.position).reject_from_normalized(normal) * share
    };
    let images: SmallVec<[_; 32]> =
        points.iter().map(|point| ContactPoint { position: nearer(point), gap: 0.0 }).collect();
    let original = |image: ContactPoint| {
        images.iter().position(|it| it.position == image.position).map(|index| points[index])
    };
    // The pivot may take the place of the point that is really nearest to it, and not of one that only seems so.
    let chosen = reduce(&images, normal, 0.0).into_iter().filter_map(original).chain([pivot]);
    reduce(&chosen.collect::<SmallVec<[_; 8]>>(), normal, size)
}
