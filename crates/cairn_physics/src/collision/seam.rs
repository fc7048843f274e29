//! Suppresses ghost collisions at the seams between flush colliders.
//!
//! A body that slides from one solid to the next meets the edge of the next, and a face that is
//! really *buried*: the first solid covers it. Where a contact lies on such an edge, it takes the
//! normal of an *open* face instead, one that nothing covers. An edge between two open faces is a
//! *real* edge. This is safe, since it is done only where the open face's plane separates the pair
//! too.
//!
//! To tell which faces are buried, this module reads the broad phase and the proxies around the
//! pair. It writes only the separation of the contact that the narrow phase gives it.
//!
//! The *size* is the width of the second proxy, which is called the *body*. The first proxy, which
//! has the seam, is called the *ground*.

use arrayvec::ArrayVec;
use glam::Vec3A;

use super::geometry::{Candidates, ContactPoint, Separation};
use super::speculative::{ContactInstant, PairMotion};
use super::{Attachments, BroadPhase, Proxy, TreeFilter, probe};
use crate::BodyKind;
use crate::math::{Aabb, Norm, Placement, Pose, SweptAabb, best_by};
use crate::pool::Pool;
use crate::shape::{Convex, Geometry, Mesh, Plane, Polyhedron};

/// A contact counts as lying on a face within this fraction of the body's size or radius, whichever
/// is larger. A body may have sunk in that far.
const FACE_TOLERANCE: f32 = 0.05;

/// How high over a face the probing ball is held, as a fraction of the size. The face is buried if
/// the ball meets a solid.
const PROBE_HEIGHT: f32 = 0.02;

/// The radius of the ball that probes for a buried face, as a fraction of the size. It falls short
/// of [`PROBE_HEIGHT`] by 0.5% of the size, within which solids count as flush.
const PROBE_RADIUS: f32 = 0.015;

/// A body's *underside* is the part that would touch a floor if the body tilted by up to this
/// slope. A crack of up to half the underside's length is too narrow to tip into, and counts as a
/// seam. That is half the length of a box, or a tenth of the width of a ball.
const UNDERSIDE_TILT: f32 = 0.2;

/// Two normals count as the same if their cosine is above this.
const SAME_NORMAL_COSINE: f32 = 1.0 - 1e-6;

/// A contact normal is that of a face if no component differs by more than this.
const NORMAL_TOLERANCE: f32 = 1e-4;

/// Another face counts as the floor at the top of a crack's wall if the cosine between their
/// normals is below this.
const MAX_ADJOINING_COSINE: f32 = 0.5;

/// The distinct faces of the first proxy that meet near a contact point.
#[derive(Default)]
pub(super) struct NearbyFaces {
    /// The faces that are turned towards the second solid.
    facing: ArrayVec<Plane, 6>,
    /// The faces that are turned away from the second solid.
    averted: ArrayVec<Plane, 6>,
}

impl NearbyFaces {
    fn add(&mut self, face: Plane, is_facing: bool) {
        let faces = if is_facing { &mut self.facing } else { &mut self.averted };
        match faces.iter_mut().find(|known| known.normal.dot(face.normal) >= SAME_NORMAL_COSINE) {
            // The far side of a thin slab of triangles seems to face the same way, so the outermost
            // plane is kept.
            Some(known) => known.offset = known.offset.max(face.offset),
            None => _ = faces.try_push(face),
        }
    }
}

/// Read-only access to the proxies around a pair, such as the ones that a seam lies between.
#[derive(Clone, Copy)]
pub(super) struct Surroundings<'a> {
    pub broad_phase: &'a BroadPhase,
    pub proxies: &'a Pool<Proxy>,
    pub attachments: &'a Attachments,
}

impl Surroundings<'_> {
    /// All proxies of the body that `proxy` belongs to, itself included.
    pub fn siblings(&self, proxy: &Proxy) -> impl Iterator<Item = &Proxy> {
        self.attachments.proxies_of(proxy.body).map(|slot| &self.proxies[slot])
    }

    /// Whether a ball of this `radius`, swept from `point` along `path`, meets a solid that is
    /// fixed to `ground` and collides with `body`. Both vectors are in world axes, and the point is
    /// relative to the centre of `body`.
    fn is_filled(
        &self,
        [ground, body]: [&Proxy; 2],
        point: Vec3A,
        path: Vec3A,
        radius: f32,
    ) -> bool {
        let (swept, mut filled) =
            (SweptAabb::new(Aabb::from_point(point).grown(radius), path), false);
        let ball = (&Geometry::Convex(Convex::Sphere { radius }), &Pose::at(point));
        let is_scenery = ground.kind != BodyKind::Dynamic;
        let among = match ground.kind {
            BodyKind::Static => TreeFilter::Static,
            BodyKind::Kinematic => TreeFilter::All,
            BodyKind::Dynamic => TreeFilter::Moving,
        };
        self.broad_phase.query(among, body.center, &swept, &mut 1.0, |slot, limit| {
            let other = &self.proxies[slot];
            let is_fixed_to_ground =
                other.body == ground.body || (is_scenery && other.kind != BodyKind::Dynamic);
            if is_fixed_to_ground
                && other.is_solid()
                && other.may_collide(body)
                && probe::sweep(
                    [(&other.geometry, &other.pose_about(body.center)), ball],
                    path,
                    1.0,
                    0.0,
                    |_| true,
                )
                .is_some()
            {
                // A negative limit ends the search.
                (filled, *limit) = (true, -1.0);
            }
        });
        filled
    }

    /// If the deepest of a contact's `points` lies on a seam, turns the separation of `instant` to
    /// an open face or a real edge, and returns the new points. `None` if the contact should stay.
    ///
    /// The first solid lies at `frame` in its proxy. `faces` finds that solid's faces, in its own
    /// frame, within a distance of a point.
    #[inline]
    pub fn correct_for_seam(
        &self,
        motion: &PairMotion,
        frame: &Placement,
        instant: &mut ContactInstant,
        points: &[ContactPoint],
        faces: impl FnOnce(Vec3A, f32) -> NearbyFaces,
    ) -> Option<Candidates> {
        let (deepest, _) = best_by(points, |point| -point.gap)?;
        instant.separation = self.open_separation(motion, frame, instant, deepest, faces)?;
        Some(corrected_points(instant, motion.max_gap(instant), points))
    }

    /// The separation along an open face or a real edge, for a contact whose deepest `point` lies
    /// on a seam. `None` if the contact's own normal should stay.
    #[inline]
    fn open_separation(
        &self,
        &PairMotion { proxies, first_pose, .. }: &PairMotion,
        frame: &Placement,
        instant: &ContactInstant,
        point: &ContactPoint,
        faces: impl FnOnce(Vec3A, f32) -> NearbyFaces,
    ) -> Option<Separation> {
        let ContactInstant { query, separation: Separation { normal, gap, .. }, .. } = *instant;
        let mut spot = point.position - normal * point.gap;
        let size = proxies[1].size;
        let near = FACE_TOLERANCE * size.max(proxies[1].geometry.core_bounding_radius());
        // The tolerance is tight: for a body that moves a few of its lengths in a step, even a
        // slightly tilted normal would act as a ramp.
        let is_normal = |face: &Vec3A| face.abs_diff_eq(normal, NORMAL_TOLERANCE);
        let NearbyFaces { facing: faces, averted } = faces(spot, near);
        if faces.iter().all(|face| is_normal(&face.normal)) {
            return None;
        }
        faces.iter().for_each(|face| spot -= face.normal * face.height_of(spot));
        let is_buried = |outward: Vec3A| {
            let ball = frame.transform_point(spot + outward * (PROBE_HEIGHT * size));
            let in_world = |normal| first_pose.rotation * (frame.rotation * normal);
            let (path, top) = (
                in_world(outward),
                faces.iter().find(|face| face.normal.dot(outward) < MAX_ADJOINING_COSINE),
            );
            let crack = top
                .map_or(0.0, |top| 0.5 * underside_length(proxies[1], in_world(top.normal), path))
                - (PROBE_HEIGHT + PROBE_RADIUS) * size;
            self.is_filled(
                proxies,
                first_pose.transform_point(ball),
                path * crack.max(0.0),
                PROBE_RADIUS * size,
            )
        };
        let open: ArrayVec<_, 6> =
            faces.iter().map(|face| face.normal).filter(|&face| !is_buried(face)).collect();
        // A tilted body may lie on the edge behind it, whose other face is turned away from it.
        let leans_to = |face: &&Plane| face.normal.dot(normal - faces[0].normal) > 0.0;
        let is_real = || {
            !is_buried(normal)
                && !averted.iter().filter(leans_to).any(|face| is_buried(face.normal))
        };
        if open.iter().any(is_normal) || (open.len() == faces.len() && is_real()) {
            return None;
        }

        // Two open faces meet in a real edge, which runs on across the seam. At an edge sharper
        // than a right angle, the second face may be turned away from the body.
        let is_sharp =
            |cosine: f32| -SAME_NORMAL_COSINE < cosine && cosine < SAME_NORMAL_COSINE - 1.0;
        let sides = match open[..] {
            [a, b] => Some((a, b)),
            [a] => (averted.iter().map(|face| (a, face.normal)))
                .find(|&(a, b)| is_sharp(a.dot(b)) && !is_buried(b)),
            _ => None,
        };
        let edge = sides.and_then(|(a, b)| a.cross(b).try_normalize());
        let on_edge = edge.and_then(|edge| normal.reject_from_normalized(edge).try_normalize());
        let choices =
            open.iter().copied().chain(on_edge).map(|normal| query.separation_along(normal));
        let (best, _) = best_by(choices, |choice| choice.gap)?;
        (best.gap >= gap.min(0.0) - near && !instant.is_ghost_plane(&best)).then_some(best)
    }
}

/// The contact points once the separation has been corrected for a seam. Where no part of a rounded
/// body is over the open face, as in a crack, the points from `before` are kept, with their gaps
/// measured along the new normal.
fn corrected_points(instant: &ContactInstant, range: f32, before: &[ContactPoint]) -> Candidates {
    let (ContactInstant { query, separation, .. }, normal) = (instant, instant.separation.normal);
    let mut points = Candidates::new();
    query.add_candidates(separation, range, &mut points);
    if points.is_empty() {
        let face = query.first.core_support(normal);
        let restated = before
            .iter()
            .map(|old| ContactPoint { gap: (old.position - face).dot(normal), ..*old });
        points.extend(restated.filter(|point| point.gap <= range));
    }
    points
}

/// The length along `direction` of a proxy's underside, which is the side that faces away from
/// `up`.
fn underside_length(proxy: &Proxy, up: Vec3A, direction: Vec3A) -> f32 {
    let [front, back] =
        [UNDERSIDE_TILT, -UNDERSIDE_TILT].map(|tilt| proxy.support((direction * tilt - up).unit()));
    (front - back).dot(direction)
}

/// The faces of a convex solid within `near` of `spot`, grouped by whether they face `viewpoint`.
#[inline]
pub(super) fn faces_of_solid(
    solid: &Convex,
    viewpoint: Vec3A,
    spot: Vec3A,
    near: f32,
) -> NearbyFaces {
    let mut faces = NearbyFaces::default();
    let consider = |face: Plane| {
        if face.height_of(spot) > -near {
            faces.add(face, face.height_of(viewpoint) > 0.0);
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

/// The faces of a mesh within `near` of `spot`, grouped by whether they face `viewpoint`. An edge
/// of only one triangle counts as a face. The points and the result are in the local frame that
/// `frame` places in the mesh.
pub(super) fn faces_of_mesh(
    mesh: &Mesh,
    frame: &Placement,
    viewpoint: Vec3A,
    spot: Vec3A,
    near: f32,
) -> NearbyFaces {
    let (mut faces, viewpoint, spot) =
        (NearbyFaces::default(), frame.transform_point(viewpoint), frame.transform_point(spot));
    mesh.search(
        &SweptAabb::stationary(Aabb::from_point(spot).grown(near)),
        &mut 0.0,
        |facet, _| {
            let own = (facet.corners()[0], facet.normal_towards(viewpoint));
            for (origin, normal) in std::iter::once(own).chain(facet.boundary_edges()) {
                if normal.dot(spot - origin).abs() < near {
                    let offset = normal.dot(origin - frame.position);
                    faces.add(
                        Plane { normal: frame.inverse_rotate(normal), offset },
                        normal.dot(viewpoint - origin) > 0.0,
                    );
                }
            }
        },
    );
    faces
}
