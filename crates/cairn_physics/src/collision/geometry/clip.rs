//! Contact points from two facing features: the incident feature is clipped against the sides of
//! the reference face, as seen along the normal.
//!
//! A *feature* is the vertex, edge or face of a solid that lies farthest along a direction. A face
//! is *uneven* if it is only nearly flat. Points are in the first solid's frame, and results lie on
//! the second solid.

use std::mem::{replace, swap};

use glam::Vec3A;
use smallvec::SmallVec;

use super::{ContactPoint, ConvexQuery, Separation};
use crate::math::max;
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

/// Fills the empty `candidates` with the points at which the solids' support features overlap, with
/// a gap of at most `range`.
pub(super) fn facing_points(
    query: &ConvexQuery,
    separation: &Separation,
    range: f32,
    candidates: &mut Candidates,
) {
    let Separation { normal, gap, witness } = *separation;
    let (mut first, mut second) = (Feature::default(), Feature::default());
    query.first.support_feature(normal, &mut first);
    query
        .second
        .support_feature(query.placement.rotation.mul_transpose_vec3a(-normal), &mut second);
    second.normal = query.placement.rotation * second.normal;
    let place = |point: &mut Vec3A| *point = query.placement.transform_point(*point);
    second.points.iter_mut().for_each(place);
    second.uneven_points.iter_mut().for_each(place);

    let mut add = |position, gap| {
        if gap <= range {
            candidates.push(ContactPoint { position, gap });
        }
    };
    let (facing1, facing2) = (first.normal.dot(normal), -second.normal.dot(normal));
    if facing1 >= MIN_REFERENCE_COSINE && facing1 + REFERENCE_TIE_MARGIN >= facing2 {
        let anchor = first.anchor();
        clip_feature(&mut second, &first.points, normal, |point| {
            add(point, (point - anchor).dot(first.normal) / facing1)
        });
    } else if facing2 >= MIN_REFERENCE_COSINE {
        let anchor = second.anchor();
        clip_feature(&mut first, &second.points, -normal, |point| {
            let gap = (point - anchor).dot(second.normal) / facing2;
            add(point + normal * gap, gap);
        });
    } else if let [start, end] = first.points[..]
        && second.points.len() == 2
    {
        let along = end - start;
        let (mut segment, mut spare) = (&mut second.points, &mut Polygon::new());
        clip(&mut segment, &mut spare, start, -along);
        clip(&mut segment, &mut spare, end, along);
        for &point in &*segment {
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
}

/// Visits the corners of the part of a feature that lies over `outline`, and then the inner points
/// of an uneven face that lie there. The outline runs anticlockwise about `axis`.
#[inline(always)]
fn clip_feature(
    feature: &mut Feature,
    outline: &[Vec3A],
    axis: Vec3A,
    mut visit: impl FnMut(Vec3A),
) {
    let sides = || {
        let mut previous = outline.last().copied().unwrap_or_default();
        outline
            .iter()
            .map(move |&corner| (corner, (corner - replace(&mut previous, corner)).cross(axis)))
    };
    let (mut subject, mut spare) = (&mut feature.points, &mut Polygon::new());
    sides().for_each(|(corner, outward)| clip(&mut subject, &mut spare, corner, outward));
    subject.iter().for_each(|&point| visit(point));
    for &point in &feature.uneven_points {
        if sides().all(|(corner, outward)| (point - corner).dot(outward) <= 0.0) {
            visit(point);
        }
    }
}

/// Cuts away the part of a polygon or segment that lies beyond a plane (Sutherland and Hodgman).
/// The result is written to `spare`, which then changes places with `subject`.
#[inline(always)]
fn clip<'a>(
    subject: &mut &'a mut Polygon,
    spare: &mut &'a mut Polygon,
    origin: Vec3A,
    outward: Vec3A,
) {
    let height = |point: Vec3A| (point - origin).dot(outward);
    let highest = subject.iter().fold(0.0, |highest, &point| max(height(point), highest));
    if highest <= 0.0 {
        return;
    }
    spare.clear();
    let count = subject.len();
    let (mut previous, mut previous_height) = (subject[count - 1], height(subject[count - 1]));
    for (i, &point) in subject.iter().enumerate() {
        let point_height = height(point);
        // The loop passes along a segment in both directions, and must cut it only once.
        if (previous_height > 0.0) != (point_height > 0.0) && (count > 2 || i == 1) {
            spare.push(previous.lerp(point, previous_height / (previous_height - point_height)));
        }
        if point_height <= 0.0 {
            spare.push(point);
        }
        (previous, previous_height) = (point, point_height);
    }
    swap(subject, spare);
}
