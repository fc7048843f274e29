//! Deep overlap of two closed meshes.
//!
//! Where their surfaces cross deeply, their triangles would push in every direction. So the meshes
//! get one normal for all points, which separates them as solids.
//!
//! The *size* is the width of the thinner mesh. This code runs after the triangles have been
//! collided in pairs. It reads the `crossings` that they left in the [`PatchFinder`], and may
//! replace its contact points, `found`. Vectors are in the first mesh's frame, and normals of
//! contacts point towards the second mesh.

use glam::Vec3A;

use super::{Approach, PatchFinder};
use crate::collision::geometry::ContactPoint;
use crate::collision::probe;
use crate::collision::speculative::PairMotion;
use crate::math::Pose;
use crate::shape::{Facet, Mesh};

/// The depth from which two meshes are separated as solids, as a fraction of the size.
const DEEP_OVERLAP: f32 = 0.15;

/// The depth from which two meshes are separated as solids if no pair of triangles has given a
/// contact that deep, as a fraction of the size. That happens between two boxes whose sides lie in
/// one plane.
const SLIGHT_OVERLAP: f32 = 0.015;

/// The most crossings at which the depth of the overlap is tested.
const MAX_SAMPLES: usize = 16;

/// Triangles within this fraction of the size of each other count as crossing.
const CROSSING_TOLERANCE: f32 = 1e-4;

/// Two surfaces lie against each other if the cosine between their outward normals is at most this.
const OPPOSED_COSINE: f32 = -0.5;

/// The weight, in the normal of a pair that had no contact before, of the direction between the
/// meshes' centres.
const CENTER_WEIGHT: f32 = 0.1;

/// Where two triangles cross, in the frame of the first proxy.
#[derive(Clone, Copy, Debug)]
pub(super) struct Crossing {
    /// The mean of the points at which the sides of each triangle pierce the other.
    pub point: Vec3A,
    /// The outward normal of each triangle, if both meshes are closed.
    outward: Option<[Vec3A; 2]>,
}

impl Crossing {
    /// The crossing of a triangle of the first proxy with one of the second, if they cross.
    pub fn of(motion: &PairMotion, first: Facet, second: Facet) -> Option<Self> {
        let placement = &motion.placement;
        let [a, b] =
            [first.corners(), second.corners().map(|corner| placement.transform_point(corner))];
        let (near, mut sum, mut count) = (CROSSING_TOLERANCE * motion.size, Vec3A::ZERO, 0.0);
        for point in piercings(a, b, near).chain(piercings(b, a, near)) {
            (sum, count) = (sum + point, count + 1.0);
        }
        let outward =
            || Some([first.outward_normal()?, placement.rotation * second.outward_normal()?]);
        (count > 0.0).then(|| Self { point: sum / count, outward: outward() })
    }
}

/// The points at which the sides of the triangle `sides` go through the triangle (a, b, c), or come
/// within `near` of doing so.
fn piercings([a, b, c]: [Vec3A; 3], sides: [Vec3A; 3], near: f32) -> impl Iterator<Item = Vec3A> {
    let normal = (b - a).cross(c - a).normalize_or_zero();
    let heights = sides.map(|corner| (corner - a).dot(normal));
    let is_inside = move |point: &Vec3A| {
        [[a, b], [b, c], [c, a]].iter().all(|&[from, to]| {
            (to - from).cross(*point - from).dot(normal) >= -near * from.distance(to)
        })
    };
    let through_plane = [[0, 1], [1, 2], [2, 0]].into_iter().filter_map(move |[i, j]| {
        let (from, to) = (heights[i], heights[j]);
        let goes_through =
            from.min(to) <= near && from.max(to) >= -near && (from - to).abs() > 2.0 * near;
        goes_through.then(|| sides[i].lerp(sides[j], (from / (from - to)).clamp(0.0, 1.0)))
    });
    through_plane.filter(is_inside)
}

impl PatchFinder {
    /// Replaces all points that were found with one at each crossing, if the meshes overlap deeply.
    pub(super) fn separate_as_solids(
        &mut self,
        motion: &PairMotion,
        meshes: [&Mesh; 2],
        Approach { retreat, normal: last, .. }: Approach,
    ) {
        let closed = || {
            self.crossings.iter().filter_map(|crossing| Some((crossing.point, crossing.outward?)))
        };
        if closed().next().is_none() {
            return;
        }
        let to_second = motion.placement.inverse();
        let both_contain_ball = |point: Vec3A, radius: f32| {
            [point, to_second.transform_point(point)].into_iter().enumerate().all(
                |(side, point)| {
                    meshes[side].encloses(point)
                        && !probe::is_within(
                            (&motion.proxies[side].geometry, &Pose::IDENTITY),
                            point,
                            radius,
                        )
                },
            )
        };
        // The meshes overlap by `depth` if both contain a ball of that diameter, whose centre lies
        // `depth` behind both triangles of a crossing.
        let overlaps_by = |&depth: &f32| {
            // Where the surfaces lie against each other, a crossing tells nothing of the depth.
            let mut samples = closed()
                .filter(|(_, [a, b])| a.dot(*b) > OPPOSED_COSINE)
                .step_by(self.crossings.len().div_ceil(MAX_SAMPLES));
            samples.any(|(point, [a, b])| {
                both_contain_ball(point - (a + b) * (depth / (1.0 + a.dot(b))), 0.5 * depth)
            })
        };
        let [deep, slight] = [DEEP_OVERLAP, SLIGHT_OVERLAP].map(|depth| depth * motion.size);
        let is_unnoticed = self.found.iter().all(|(_, point, _)| point.gap > -slight);
        let Some(depth) =
            [deep].into_iter().chain(is_unnoticed.then_some(slight)).find(overlaps_by)
        else {
            return;
        };

        let mean = closed().map(|(_, [a, b])| a - b).sum::<Vec3A>() / self.crossings.len() as f32;
        let apart = motion.placement.transform_point(meshes[1].mass.center.into())
            - Vec3A::from(meshes[0].mass.center);
        // The two faces of a thin mesh cancel in the mean, and then only the last contact tells the
        // side.
        let side = last.unwrap_or(CENTER_WEIGHT * apart.normalize_or(Vec3A::Y));
        let normal = (mean + side).normalize_or(Vec3A::Y);
        // The second mesh has been drawn back by `retreat`, which the caller takes off every gap.
        // This depth is only a guess and must not grow by that, so the retreat is added here.
        let gap = retreat.dot(normal) - 2.0 * depth;
        let materials = self.found.first().map_or([None; 2], |&(.., materials)| materials);
        self.found.clear();
        self.found.extend(
            closed().map(|(position, _)| (normal, ContactPoint { position, gap }, materials)),
        );
    }
}
