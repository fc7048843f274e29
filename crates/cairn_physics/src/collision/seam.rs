//! Seams between flush solids.
//!
//! A body that slides from one solid to the next meets the edge of the next, and a face that is
//! really buried in the first. Where a contact lies on such an edge, it takes the normal of an open
//! face instead. That is safe, since it is only done where that face's plane separates the pair too.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::encounter::Meeting;
use super::geometry::{Candidates, ContactPoint, Separation};
use super::{Attachments, BroadPhase, Proxy, TreeFilter, probe};
use crate::BodyKind;
use crate::math::{Aabb, Norm, Placement, Pose, SweptAabb, best_by};
use crate::pool::Pool;
use crate::shape::{Convex, Geometry, Mesh, Plane, Polyhedron};

/// A contact within this share of the body's size or radius of a face is on it, and a body may have sunk that far.
const NEAR: f32 = 0.05;

/// A face is buried if a ball of the second radius, held at the first height over it, meets a solid.
/// So solids count as flush within 0.5% of the size.
const FEELER: (f32, f32) = (0.02, 0.015);

/// A body's underside is what would touch a floor at up to this tilt. It bridges a crack of half the length of that,
/// which is too narrow to tip into: half of a box, or a tenth of a ball.
const TILT: f32 = 0.2;

/// Normals with a cosine above this are the same.
const ALIKE: f32 = 1.0 - 1e-6;

/// The faces that meet near a point: those that are turned to the other solid, and the rest.
#[derive(Default)]
pub(super) struct Faces {
    facing: ArrayVec<Plane, 6>,
    averted: ArrayVec<Plane, 6>,
}

impl Faces {
    fn add(&mut self, face: Plane, is_facing: bool) {
        let faces = if is_facing { &mut self.facing } else { &mut self.averted };
        match faces.iter_mut().find(|known| known.normal.dot(face.normal) >= ALIKE) {
            // The far side of a thin slab of triangles seems to face the same way.
            Some(known) => known.offset = known.offset.max(face.offset),
            None => _ = faces.try_push(face),
        }
    }
}

/// What a pair may need to know of other proxies, such as those that a seam lies between.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub broad_phase: &'a BroadPhase,
    pub proxies: &'a Pool<Proxy>,
    pub attachments: &'a Attachments,
}

impl Surroundings<'_> {
    /// All proxies of the body that has this one.
    pub fn siblings(&self, proxy: &Proxy) -> impl Iterator<Item = &Proxy> {
        self.attachments.proxies_of(proxy.body).map(|slot| &self.proxies[slot])
    }

    /// Whether something that is fixed to `ground`, and stops `body`, lies within `radius` of the `way` from a point.
    fn fill(&self, [ground, body]: [&Proxy; 2], point: Vec3A, way: Vec3A, radius: f32) -> bool {
        let (beam, mut filled) = (SweptAabb::new(Aabb::at(point).grown(radius), way), false);
        let feeler = (&Geometry::Convex(Convex::Sphere { radius }), &Pose::at(point));
        let scenery = ground.kind != BodyKind::Dynamic;
        let among = match ground.kind {
            BodyKind::Static => TreeFilter::Static,
            BodyKind::Kinematic => TreeFilter::All,
            BodyKind::Dynamic => TreeFilter::Moving,
        };
        self.broad_phase.query(among, &beam, &mut 1.0, |slot, limit| {
            let other = &self.proxies[slot];
            let beside = other.body == ground.body || (scenery && other.kind != BodyKind::Dynamic);
            if beside
                && other.is_solid()
                && other.may_collide(body)
                && probe::sweep([other.solid(), feeler], way, 1.0, 0.0, |_| true).is_some()
            {
                (filled, *limit) = (true, -1.0);
            }
        });
        filled
    }

    /// A better separation for a meeting whose deepest `point` lies on a seam.
    ///
    /// The first solid lies at `frame` in its proxy. `faces` finds its faces, in its own frame, near a
    /// point and within a distance.
    #[inline]
    pub fn smooth(
        &self,
        proxies: [&Proxy; 2],
        frame: &Placement,
        (meeting, point): (&Meeting, &ContactPoint),
        faces: impl FnOnce(Vec3A, f32) -> Faces,
    ) -> Option<Separation> {
        let Meeting { query, separation: Separation { normal, gap, .. }, .. } = *meeting;
        let mut spot = point.position - normal * point.gap;
        let size = proxies[1].size;
        let near = NEAR * size.max(proxies[1].geometry.core_radius());
        // At a few lengths a step, even a slight tilt would be a ramp.
        let is_normal = |face: &Vec3A| face.abs_diff_eq(normal, 1e-4);
        let Faces { facing: faces, averted } = faces(spot, near);
        if faces.iter().all(|face| is_normal(&face.normal)) {
            return None;
        }
        faces.iter().for_each(|face| spot -= face.normal * face.height_of(spot));
        let is_buried = |outward: Vec3A| {
            let feeler = frame.apply(spot + outward * (FEELER.0 * size));
            let in_world = |normal| proxies[0].pose.rotation * (frame.rotation * normal);
            let (way, top) =
                (in_world(outward), faces.iter().find(|it| it.normal.dot(outward) < 0.5));
            let crack = top
                .map_or(0.0, |top| 0.5 * underside(proxies[1], in_world(top.normal), way))
                - (FEELER.0 + FEELER.1) * size;
            self.fill(
                proxies,
                proxies[0].pose.transform_point(feeler),
                way * crack.max(0.0),
                FEELER.1 * size,
            )
        };
        let open: ArrayVec<_, 6> =
            faces.iter().map(|face| face.normal).filter(|&face| !is_buried(face)).collect();
        // A tilted body may lie on the edge behind it, whose other face it cannot see.
        let leans_to = |face: &&Plane| face.normal.dot(normal - faces[0].normal) > 0.0;
        let is_real = || {
            !is_buried(normal)
                && !averted.iter().filter(leans_to).any(|face| is_buried(face.normal))
        };
        if open.iter().any(is_normal) || (open.len() == faces.len() && is_real()) {
            return None;
        }

        // Two open faces meet in a real edge, which runs on across the seam. Under a sharp edge,
        // the second may be turned away.
        let is_sharp = |cosine: f32| -ALIKE < cosine && cosine < ALIKE - 1.0;
        let sides = match open[..] {
            [a, b] => Some((a, b)),
            [a] => (averted.iter().map(|face| (a, face.normal)))
                .find(|&(a, b)| is_sharp(a.dot(b)) && !is_buried(b)),
            _ => None,
        };
        let edge = sides.and_then(|(a, b)| a.cross(b).try_normalize());
        let on_edge = edge.and_then(|edge| normal.reject_from_normalized(edge).try_normalize());
        let choices = open.iter().copied().chain(on_edge).map(|normal| query.along(normal));
        let (best, _) = best_by(choices, |choice| choice.gap)?;
        (best.gap >= gap.min(0.0) - near && !meeting.is_ghost(&best)).then_some(best)
    }
}

/// The points of a meeting whose separation has been [smoothed](Surroundings::smooth). Where no part of a rounded body is
/// over the open face, as in a crack, it keeps the points that it had `before`.
pub(super) fn smoothed_points(
    meeting: &Meeting,
    range: f32,
    before: &[ContactPoint],
) -> Candidates {
    let (Meeting { query, separation, .. }, normal) = (meeting, meeting.separation.normal);
    let mut points = query.candidates(separation, range);
    if points.is_empty() {
        let face = query.first.core_support(normal);
        let restated =
            before.iter().map(|it| ContactPoint { gap: (it.position - face).dot(normal), ..*it });
        points.extend(restated.filter(|point| point.gap <= range));
    }
    points
}

/// How far the side of a proxy that is away from `up` reaches along `way`.
fn underside(proxy: &Proxy, up: Vec3A, way: Vec3A) -> f32 {
    let [front, back] = [TILT, -TILT].map(|tilt| proxy.support((way * tilt - up).unit()));
    (front - back).dot(way)
}

/// The faces of a solid within `near` of `spot`, as seen from `eye`.
#[inline]
pub(super) fn faces_of_solid(solid: &Convex, eye: Vec3A, spot: Vec3A, near: f32) -> Faces {
    let mut faces = Faces::default();
    let consider = |face: Plane| {
        if face.height_of(spot) > -near {
            faces.add(face, face.height_of(eye) > 0.0);
        }
    };
    match *solid {
        Convex::Cuboid(ref cuboid) => cuboid.planes().for_each(consider),
        Convex::Hull(ref hull) => hull.planes().for_each(consider),
        Convex::Cylinder { radius, half_height } => {
            let side = (spot.with_y(0.0).normalize_or(Vec3A::X), radius);
            [side, (Vec3A::Y, half_height), (Vec3A::NEG_Y, half_height)]
                .map(|(normal, offset)| Plane { normal, offset })
                .into_iter()
                .for_each(consider);
        }
        _ => {}
    }
    faces
}

/// The same for a mesh, in a `frame` that lies in it. A rim counts as a face.
pub(super) fn faces_of_mesh(
    mesh: &Mesh,
    frame: &Placement,
    eye: Vec3A,
    spot: Vec3A,
    near: f32,
) -> Faces {
    let (mut faces, eye, spot) = (Faces::default(), frame.apply(eye), frame.apply(spot));
    mesh.search(&SweptAabb::still(Aabb::at(spot).grown(near)), &mut 0.0, |facet, _| {
        let own = (facet.corners()[0], facet.normal_towards(eye));
        for (origin, normal) in std::iter::once(own).chain(facet.rims()) {
            if normal.dot(spot - origin).abs() < near {
                let offset = normal.dot(origin - frame.position);
                faces.add(
                    Plane { normal: frame.unturn(normal), offset },
                    normal.dot(eye - origin) > 0.0,
                );
            }
        }
    });
    faces
}
