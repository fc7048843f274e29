//! Builds a [`Hull`] from a cloud of points: triangulates it by Quickhull, and merges coplanar
//! triangles into faces. It also groups faces that are nearly parallel into *nearly flat sides*,
//! which touch a floor as one face.

use std::sync::Arc;

use arrayvec::ArrayVec;
use glam::{Mat3A, Vec3A};
use rustc_hash::{FxHashMap, FxHashSet};

use super::hull::Hull;
use super::quickhull::{self, Triangle, sides};
use super::{Convex, Edge, Edge4, MassProperties, Part, Plane, Plane4};
use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_HULL_POINTS, MAX_LENGTH, MIN_LENGTH};
use crate::math::{MinMax, Norm, Pose, Vec3x4, best_by, in_fours};

/// A cloud thinner than this share of its length counts as flat.
const FLATNESS: f32 = 1e-4;

/// Triangles within this share of the hull's radius of one plane make one face.
pub(super) const COPLANARITY: f32 = 2e-5;

/// Faces within this many radians of a larger face make one nearly flat side with it.
const MAX_SIDE_ANGLE: f32 = 0.03;

/// The hull of a flat cloud is as thick as this share of its length.
const PLATE_THICKNESS_RATIO: f32 = 0.01;
/// The hull of a flat cloud is at most this thick, in metres.
const MAX_PLATE_THICKNESS: f32 = 0.01;

/// The hull of a user's points, whose count is checked. A flat cloud gives a thin plate.
pub(super) fn build(points: &[Vec3A]) -> Result<Part, Error> {
    check_range("hull point count", points.len(), 3..=MAX_HULL_POINTS)?;
    build_from_any_number(points)
}

/// As [`build`], for a cloud whose point count the caller has bounded.
pub(super) fn build_from_any_number(points: &[Vec3A]) -> Result<Part, Error> {
    points.iter().try_for_each(|&point| check_vector("hull point", point, MAX_LENGTH))?;
    let [along, across] = match spans(points).1[..] {
        [along, across] => [along, across],
        // Rounding would decide whether a cloud near the bound of flatness has a volume, so that
        // becomes a plate too.
        [along, across, up] if up.length() < 2.0 * FLATNESS * along.length() => [along, across],
        _ => return build_solid(points),
    };
    let length = along.length();
    let least = 4.0 * (FLATNESS * length).max(MIN_LENGTH);
    let thickness =
        (PLATE_THICKNESS_RATIO * length).min(MAX_PLATE_THICKNESS).min(across.length()).max(least);
    let half = along.cross(across).unit() * (0.5 * thickness);
    build_solid(&points.iter().flat_map(|&point| [point - half, point + half]).collect::<Vec<_>>())
}

/// The hull of a cloud that has a volume. A flat cloud is refused.
pub(super) fn build_solid(points: &[Vec3A]) -> Result<Part, Error> {
    let (mut center, mut hull) = from_corners(points)?;
    if hull.vertices.len() < points.len() {
        // The hull is built again from its corners alone, so that it need not keep the whole cloud.
        let corners: Vec<_> = hull.vertices.iter().map(|&vertex| vertex + center).collect();
        (center, hull) = from_corners(&corners)?;
    }
    Part::convex(Pose::at(center), Convex::Hull(Arc::new(hull)))
}

/// The centroid of the hull, and the hull with that centroid as its origin.
pub(super) fn from_corners(points: &[Vec3A]) -> Result<(Vec3A, Hull), Error> {
    points.iter().try_for_each(|&point| check_vector("hull point", point, MAX_LENGTH))?;
    let (mut vertices, triangles) = triangulate(points).ok_or(Error::FlatHull)?;
    let mass = MassProperties::of_mesh(&vertices, &triangles);
    let center = Vec3A::from(mass.center);
    vertices.iter_mut().for_each(|vertex| *vertex -= center);
    let hull =
        merge_faces(vertices, &triangles, MassProperties { center: glam::Vec3::ZERO, ..mass });
    Ok((center, Hull { corners: points.to_vec(), ..hull }))
}

/// The corners of the hull, in the order of the cloud, and its outward triangles.
///
/// Quickhull needs a cloud that is about one unit wide in every direction, so it is given a linear
/// map of this one. That does not change which points form the triangles.
fn triangulate(points: &[Vec3A]) -> Option<(Vec<Vec3A>, Vec<Triangle>)> {
    let (origin, span) = spanning_frame(points)?;
    let inverse = span.as_dmat3().inverse();
    let rounded = points.iter().map(|point| inverse * (point.as_dvec3() - origin.as_dvec3()));
    let triangles = quickhull::triangles(rounded)?;
    let mut used = triangles.as_flattened().to_vec();
    used.sort_unstable();
    used.dedup();
    let rank = |point| used.partition_point(|&other| other < point) as u32;
    let corners = used.iter().map(|&point| points[point as usize]).collect();
    Some((corners, triangles.iter().map(|triangle| triangle.map(rank)).collect()))
}

/// An outermost point of the cloud, and perpendicular vectors that span the cloud from there, the
/// longest first: three for a solid, two for a flat cloud, and one for a line.
fn spans(points: &[Vec3A]) -> (Vec3A, ArrayVec<Vec3A, 3>) {
    let farthest = best_by(points, |point| point.distance_squared(points[0]));
    let (origin, mut spans) =
        (farthest.map_or(Vec3A::ZERO, |(&point, _)| point), ArrayVec::<Vec3A, 3>::new());
    while !spans.is_full() {
        let rest = |point: &Vec3A| spans.iter().fold(*point - origin, |v, &s| v.reject_from(s));
        let least = spans.first().map_or(0.0, |first| FLATNESS * first.length()).max(MIN_LENGTH);
        match best_by(points.iter().map(rest), |span| span.length()) {
            Some((span, length)) if length >= least => spans.push(span),
            _ => break,
        }
    }
    (origin, spans)
}

/// The cloud's [`spans`] as a right-handed frame, unless the cloud is flat.
fn spanning_frame(points: &[Vec3A]) -> Option<(Vec3A, Mat3A)> {
    let (origin, spans) = spans(points);
    let [x, y, z] = spans.into_inner().ok()?;
    Some((origin, Mat3A::from_cols(x, y, z * x.cross(y).dot(z).signum())))
}

/// Makes a hull of `triangles`, with its faces, edges and nearly flat sides. Each face grows from
/// its largest triangle, whose normal is the most accurate. The caller fills in `corners`.
fn merge_faces(vertices: Vec<Vec3A>, triangles: &[Triangle], mass: MassProperties) -> Hull {
    let at = |index: u32| vertices[index as usize];
    let outer_radius = vertices.iter().map(|vertex| vertex.length()).fold(0.0, f32::max);
    let area_normals: Vec<_> = triangles
        .iter()
        .map(|&[a, b, c]| (at(b) - at(a)).as_dvec3().cross((at(c) - at(a)).as_dvec3()))
        .collect();
    let left_of: FxHashMap<_, _> =
        (0..triangles.len()).flat_map(|t| sides(triangles[t]).map(|side| (side, t))).collect();
    let across = |[a, b]: [u32; 2]| left_of.get(&[b, a]).copied();
    let mut seeds: Vec<_> = (0..triangles.len()).collect();
    seeds.sort_by(|&a, &b| area_normals[b].length().total_cmp(&area_normals[a].length()));

    let mut face_of = vec![None; triangles.len()];
    let (mut planes, mut faces, mut outlines) = (Vec::new(), Vec::new(), Vec::new());
    for seed in seeds {
        let longest = sides(triangles[seed])
            .map(|[a, b]| at(a).distance(at(b)))
            .into_iter()
            .fold(0.0, f32::max);
        let is_sliver = area_normals[seed].length() as f32 <= COPLANARITY * outer_radius * longest;
        if face_of[seed].is_some() {
            continue;
        }
        if is_sliver {
            // A sliver's normal is noise, so it joins a neighbour.
            face_of[seed] =
                sides(triangles[seed]).into_iter().find_map(|side| face_of[across(side)?]);
            continue;
        }
        let normal = area_normals[seed].normalize().as_vec3a();
        let plane = Plane { normal, offset: normal.dot(at(triangles[seed][0])) };
        let in_plane =
            |&index: &u32| plane.height_of(at(index)).abs() <= COPLANARITY * outer_radius;
        let (mut frontier, mut corners) = (vec![seed], Vec::new());
        face_of[seed] = Some(planes.len());
        while let Some(triangle) = frontier.pop() {
            corners.extend(triangles[triangle].map(at));
            for next in sides(triangles[triangle]).into_iter().filter_map(across) {
                if face_of[next].is_none() && triangles[next].iter().all(in_plane) {
                    face_of[next] = Some(planes.len());
                    frontier.push(next);
                }
            }
        }
        let start = outlines.len();
        outlines.extend(outline(corners, normal, COPLANARITY * outer_radius));
        faces.push(start..outlines.len());
        planes.push(plane);
    }

    let edge = |(triangle, side): (usize, [u32; 2])| {
        let pair = [face_of[triangle]?, face_of[across(side)?]?];
        let normals = pair.map(|face| planes[face].normal);
        (pair[0] < pair[1]).then(|| (pair, Edge { ends: side.map(at), normals }))
    };
    let all_sides = (0..triangles.len()).flat_map(|t| sides(triangles[t]).map(|side| (t, side)));
    let edges: Vec<_> = all_sides.filter_map(edge).collect();
    let (mut sides, bits) =
        (vec![None; planes.len()], |it: &Vec3A| it.to_array().map(f32::to_bits));
    for [side, whole] in nearly_flat_sides(&planes, edges.iter().map(|&(pair, _)| pair)) {
        let mut corners: Vec<_> =
            whole.iter().flat_map(|&face| &outlines[faces[face].clone()]).copied().collect();
        let rim = outline(corners.clone(), planes[side[0]].normal, COPLANARITY * outer_radius);
        let mut seen: FxHashSet<_> = rim.iter().map(bits).collect();
        corners.retain(|corner| seen.insert(bits(corner)));
        let ranges = [rim, corners].map(|points| {
            outlines.extend_from_slice(&points);
            outlines.len() - points.len()..outlines.len()
        });
        side.into_iter().for_each(|face| sides[face] = Some(ranges.clone()));
    }
    let edges: Vec<_> = edges.into_iter().map(|(_, edge)| edge).collect();
    Hull {
        vertex_groups: in_fours(&vertices).map(Vec3x4::new).collect(),
        plane_groups: in_fours(&planes).map(Plane4::new).collect(),
        edge_groups: in_fours(&edges).map(Edge4::new).collect(),
        edges,
        has_uneven_side: sides.iter().any(Option::is_some),
        sides,
        inner_radius: planes.iter().map(|plane| plane.offset).fold(outer_radius, f32::min),
        half_extents: vertices.iter().fold(Vec3A::ZERO, |half, vertex| half.at_least(vertex.abs())),
        corners: Vec::new(),
        outer_radius,
        vertices,
        planes,
        faces,
        outlines,
        mass,
    }
}

/// The groups of adjoining faces that are nearly parallel to the group's first and largest face.
/// The rounding in a file breaks a flat side into such facets, none of which could bear the hull
/// alone. Each group is returned as two lists of faces: its own, and those together with their
/// nearly parallel neighbours, onto which the hull may rock. `adjoining` gives the pairs of faces
/// that share an edge.
fn nearly_flat_sides(
    planes: &[Plane],
    adjoining: impl Iterator<Item = [usize; 2]>,
) -> Vec<[Vec<usize>; 2]> {
    let mut neighbours = vec![Vec::new(); planes.len()];
    for [a, b] in adjoining {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    let is_parallel =
        |a: usize, b: usize| planes[a].normal.distance(planes[b].normal) < MAX_SIDE_ANGLE;
    let (mut is_free, mut sides) = (vec![true; planes.len()], Vec::new());
    for seed in 0..planes.len() {
        let (mut side, mut frontier) = (Vec::new(), vec![seed]);
        while let Some(face) = frontier.pop() {
            if is_free[face] && is_parallel(face, seed) {
                is_free[face] = false;
                side.push(face);
                frontier.extend(&neighbours[face]);
            }
        }
        let near =
            |face: usize| neighbours[face].iter().filter(move |&&next| is_parallel(face, next));
        let mut whole: Vec<_> =
            side.iter().flat_map(|&face| near(face)).chain(&side).copied().collect();
        whole.sort_unstable();
        whole.dedup();
        sides.extend((whole.len() > 1).then_some([side, whole]));
    }
    sides
}

/// The corners of a face in order about `normal`, without repeats or points along its sides
/// (Andrew's monotone chain).
fn outline(mut points: Vec<Vec3A>, normal: Vec3A, tolerance: f32) -> Vec<Vec3A> {
    let (u, v) = normal.any_orthonormal_pair();
    points.sort_by(|a, b| a.dot(u).total_cmp(&b.dot(u)).then(a.dot(v).total_cmp(&b.dot(v))));
    points.dedup();
    let bulge = |a: Vec3A, b: Vec3A, c: Vec3A| (b - a).cross(c - b).dot(normal);
    let mut outline = Vec::new();
    for _ in 0..2 {
        let start = outline.len();
        for &point in &points {
            while matches!(outline[start..], [.., a, b] if bulge(a, b, point) <= 0.0) {
                outline.pop();
            }
            outline.push(point);
        }
        outline.pop();
        points.reverse();
    }
    let mut corner = 0;
    while corner < outline.len() && outline.len() > 3 {
        let [a, b, c] = [outline.len() - 1, 0, 1].map(|i| outline[(corner + i) % outline.len()]);
        if bulge(a, b, c) <= tolerance * a.distance(c) {
            outline.remove(corner);
        } else {
            corner += 1;
        }
    }
    outline
}
