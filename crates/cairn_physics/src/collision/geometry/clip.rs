//! The points at which two facing features overlap, seen along the normal.

use glam::Vec3A;
use smallvec::SmallVec;

use super::{ContactPoint, Query, Separation};
use crate::shape::{Feature, Polygon};

pub(crate) type Candidates = SmallVec<[ContactPoint; 8]>;

/// A face that is turned further from the normal than this cosine is no guide to the gap.
const MIN_FACING: f32 = 0.5;

/// Two segments lie along each other where they are within this share of the pair's size, sideways.
const ALONGSIDE: f32 = 0.05;

pub(super) fn facing_points(query: &Query, separation: &Separation, range: f32) -> Candidates {
    let Separation { normal, gap, witness } = *separation;
    let (mut first, mut second) = (Feature::default(), Feature::default());
    query.first.feature(normal, &mut first);
    query.second.feature(query.placement.rotation.mul_transpose_vec3a(-normal), &mut second);
    second.normal = query.placement.rotation * second.normal;
    second
        .points
        .iter_mut()
        .chain(&mut second.relief)
        .for_each(|it| *it = query.placement.apply(*it));

    let mut candidates = Candidates::new();
    let mut add = |position, gap| {
        if gap <= range {
            candidates.push(ContactPoint { position, gap });
        }
    };
    let (facing1, facing2) = (first.normal.dot(normal), -second.normal.dot(normal));
    if facing1 >= MIN_FACING && facing1 + 1e-4 >= facing2 {
        let anchor = first.anchor();
        clip_feature(&mut second, &first.points, normal);
        for &point in &second.points {
            add(point, (point - anchor).dot(first.normal) / facing1);
        }
    } else if facing2 >= MIN_FACING {
        let anchor = second.anchor();
        clip_feature(&mut first, &second.points, -normal);
        for &point in &first.points {
            let gap = (point - anchor).dot(second.normal) / facing2;
            add(point + normal * gap, gap);
        }
    } else if let [start, end] = first.points[..]
        && second.points.len() == 2
    {
        let along = end - start;
        clip(&mut second.points, start, -along);
        clip(&mut second.points, end, along);
        for &point in &second.points {
            let span = (point - start).reject_from(along);
            if span.reject_from_normalized(normal).length() < ALONGSIDE * query.size {
                add(point, span.dot(normal));
            }
        }
    }

    // Where the features miss the nearest point, as crossed edges may, it is added itself.
    if let Some(position) = witness
        && candidates.iter().all(|point| point.gap > gap + query.face_preference())
    {
        candidates.push(ContactPoint { position, gap });
    }
    candidates
}

/// Leaves a feature with those of its points, and of its relief, that are over `outline`.
#[inline]
fn clip_feature(feature: &mut Feature, outline: &[Vec3A], axis: Vec3A) {
    clip_to_prism(&mut feature.points, outline, axis);
    for &point in &feature.relief {
        let mut alone = Polygon::from_slice(&[point]);
        clip_to_prism(&mut alone, outline, axis);
        feature.points.extend(alone);
    }
}

/// Keeps the part of `subject` over `outline`, which runs anticlockwise about `axis`.
#[inline]
fn clip_to_prism(subject: &mut Polygon, outline: &[Vec3A], axis: Vec3A) {
    let Some(mut previous) = outline.last().copied() else { return };
    for &corner in outline {
        clip(subject, corner, (corner - previous).cross(axis));
        previous = corner;
    }
}

/// Cuts away the part of a polygon or segment that lies beyond a plane (Sutherland and Hodgman).
#[inline]
fn clip(subject: &mut Polygon, origin: Vec3A, outward: Vec3A) {
    let height = |point: Vec3A| (point - origin).dot(outward);
    if subject.iter().all(|&point| height(point) <= 0.0) {
        return;
    }
    let count = subject.len();
    let (mut previous, mut before) = (subject[count - 1], height(subject[count - 1]));
    for i in 0..count {
        let (point, now) = (subject[i], height(subject[i]));
        // A segment has one side, not two.
        if (before > 0.0) != (now > 0.0) && (count > 2 || i == 1) {
            subject.push(previous.lerp(point, before / (before - now)));
        }
        if now <= 0.0 {
            subject.push(point);
        }
        (previous, before) = (point, now);
    }
    let kept = subject.len() - count;
    subject.copy_within(count.., 0);
    subject.truncate(kept);
}
