//! Contact points from two facing features: the incident feature is clipped against the sides of
//! the reference face, as seen along the normal.
//!
//! A *feature* is the vertex, edge or face of a solid that lies farthest along a direction. A face
//! is *uneven* if it is only nearly flat. Points are in the first solid's frame, and results lie on
//! the second solid.

use glam::Vec3A;
use smallvec::SmallVec;

use super::{ContactPoint, ConvexQuery, Separation};
use crate::shape::{Feature, Polygon};

/// Contact points before they are reduced to four.
pub(crate) type Candidates = SmallVec<[ContactPoint; 8]>;

/// The least cosine between a reference face's normal and the contact normal. Gaps that were
/// measured from a face that is turned further would be unreliable.
const MIN_REFERENCE_COSINE: f32 = 0.5;

/// Two edges count as lying along each other where their sideways distance is under this fraction
/// of the thinner solid's width.
const MAX_SEGMENT_OFFSET: f32 = 0.05;

/// The first solid's face stays the reference unless the second's cosine with the contact normal is
/// greater by more than this.
const REFERENCE_TIE_MARGIN: f32 = 1e-4;

/// The points at which the solids' support features overlap, with a gap of at most `range`.
pub(super) fn facing_points(
    query: &ConvexQuery,
    separation: &Separation,
    range: f32,
) -> Candidates {
    let Separation { normal, gap, witness } = *separation;
    let (mut first, mut second) = (Feature::default(), Feature::default());
    query.first.support_feature(normal, &mut first);
    query
        .second
        .support_feature(query.placement.rotation.mul_transpose_vec3a(-normal), &mut second);
    second.normal = query.placement.rotation * second.normal;
    second
        .points
        .iter_mut()
        .chain(&mut second.uneven_points)
        .for_each(|point| *point = query.placement.transform_point(*point));

    let mut candidates = Candidates::new();
    let mut add = |position, gap| {
        if gap <= range {
            candidates.push(ContactPoint { position, gap });
        }
    };
    let (facing1, facing2) = (first.normal.dot(normal), -second.normal.dot(normal));
    if facing1 >= MIN_REFERENCE_COSINE && facing1 + REFERENCE_TIE_MARGIN >= facing2 {
        let anchor = first.anchor();
        clip_feature(&mut second, &first.points, normal);
        for &point in &second.points {
            add(point, (point - anchor).dot(first.normal) / facing1);
        }
    } else if facing2 >= MIN_REFERENCE_COSINE {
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
            if span.reject_from_normalized(normal).length() < MAX_SEGMENT_OFFSET * query.size {
                add(point, span.dot(normal));
            }
        }
    }

    // Clipping may miss the nearest point, as with crossed edges. The nearest point that the
    // separation found, its witness, is then added.
    if let Some(position) = witness
        && candidates.iter().all(|point| point.gap > gap + query.face_preference())
    {
        candidates.push(ContactPoint { position, gap });
    }
    candidates
}

/// Replaces a feature's points with the part of it that lies over `outline`, together with the
/// inner points of an uneven face that lie there.
#[inline]
fn clip_feature(feature: &mut Feature, outline: &[Vec3A], axis: Vec3A) {
    clip_to_prism(&mut feature.points, outline, axis);
    for &point in &feature.uneven_points {
        let mut alone = Polygon::from_slice(&[point]);
        clip_to_prism(&mut alone, outline, axis);
        feature.points.extend(alone);
    }
}

/// Keeps the part of `subject` that lies within `outline` as seen along `axis`. The outline runs
/// anticlockwise about `axis`.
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
    let (mut previous, mut previous_height) = (subject[count - 1], height(subject[count - 1]));
    for i in 0..count {
        let (point, point_height) = (subject[i], height(subject[i]));
        // The loop passes along a segment in both directions, and must cut it only once.
        if (previous_height > 0.0) != (point_height > 0.0) && (count > 2 || i == 1) {
            subject.push(previous.lerp(point, previous_height / (previous_height - point_height)));
        }
        if point_height <= 0.0 {
            subject.push(point);
        }
        (previous, previous_height) = (point, point_height);
    }
    let kept = subject.len() - count;
    subject.copy_within(count.., 0);
    subject.truncate(kept);
}
