//! Speculative contacts: the instant within the coming step at which two convex solids are
//! examined.
//!
//! A contact is a plane that the solver keeps the second solid from crossing. For a slow pair the
//! plane that separates them now will do. A fast pair might cross that plane and still miss, or hit
//! somewhere else, so it is swept, and gets the plane of its impact or none at all. The narrow
//! phase finds the contact points at that instant, and *rewinds* them to the start of the step.
//! This file only reads the two proxies.
//!
//! A *proxy* is one part of a collider, with its pose and its body's velocity. Its geometry is one
//! convex *solid*, or many, such as a mesh's triangles. Its *skin* is a margin by which its surface
//! lies outside that geometry. A pair's *size* is the width of its thinner proxy.

use glam::Vec3A;

use super::geometry::{ContactPoint, ContactPoints, ConvexQuery, Separation, Sweep};
use super::proxy::MAX_DEVIATION;
use super::{Prediction, Proxy};
use crate::math::{Placement, Pose, max, min};
use crate::shape::Facet;
use crate::{MaterialIndices, TriangleMaterials};

/// A pair that moves by more than this fraction of its size in a step is swept. A slower ball that
/// passes an edge crosses that edge's plane by at most the square of this fraction.
const MAX_UNSWEPT_MOTION: f32 = 0.05;

/// The tolerance of a sweep, as a fraction of the pair's size.
const SWEEP_TOLERANCE: f32 = 0.002;

/// The most steps of conservative advancement that are spent on showing that a rotating pair
/// misses.
const MAX_ADVANCEMENT_STEPS: usize = 48;

/// The relative motion of two proxies over the coming step.
pub(super) struct PairMotion<'a> {
    pub proxies: [&'a Proxy; 2],
    /// The length of the step, and the margins within which contacts are made.
    prediction: Prediction,
    /// The width of the thinner proxy.
    pub size: f32,
    /// The pose of the first proxy, relative to the second's centre of mass.
    pub first_pose: Pose,
    /// The transform from the second proxy's frame to the first's.
    pub placement: Placement,
    /// How far the second proxy moves relative to the first, in the first's frame.
    pub path: Vec3A,
    /// The most that rotation brings the surfaces nearer, in metres.
    angular_motion: f32,
    /// The sum of the proxies' skins, which is the gap at which they touch.
    pub skin: f32,
    /// The gap in metres within which the proxies get contact points even without moving along
    /// `path`.
    pub base_range: f32,
    /// The materials of each proxy's triangles, if it has any.
    pub materials: [Option<&'a TriangleMaterials>; 2],
}

/// Two solids at the instant of the step at which their contact points are found.
#[derive(Clone, Copy)]
pub(super) struct ContactInstant<'a> {
    /// The solids as they lie at that instant.
    pub query: ConvexQuery<'a>,
    /// The solids' separating axis at that instant.
    pub separation: Separation,
    /// How far the second solid has moved since the start of the step, in the first solid's frame.
    pub shift: Vec3A,
    /// How far the second solid has yet to move in the step, in the first solid's frame.
    pub remaining_path: Vec3A,
    /// If rotation matters, the fraction of the step at which the rotating solids meet.
    pub rotating_toi: Option<f32>,
}

impl<'a> ContactInstant<'a> {
    /// The start of the step. `path` is the second solid's relative displacement over the step, in
    /// the frame of the first solid.
    #[inline(always)]
    pub fn at_start(query: ConvexQuery<'a>, separation: Separation, path: Vec3A) -> Self {
        Self { query, separation, shift: Vec3A::ZERO, remaining_path: path, rotating_toi: None }
    }

    /// Whether the plane of `other` would cause a ghost collision: the rest of the path stays clear
    /// of the solids' own separating plane, but would run into the plane of `other`.
    pub fn is_ghost_plane(&self, other: &Separation) -> bool {
        let closing = |plane: &Separation| max(0.0, -self.remaining_path.dot(plane.normal));
        self.separation.gap > closing(&self.separation)
            && closing(other) > max(0.0, other.gap) + SWEEP_TOLERANCE * self.query.size
    }
}

/// Contact points with one normal, in the frame of the first proxy. The normal points towards the
/// second.
#[derive(Clone, Debug)]
pub(super) struct Patch {
    pub normal: Vec3A,
    pub points: ContactPoints,
    pub materials: MaterialIndices,
}

impl Patch {
    pub fn least_gap(&self) -> f32 {
        self.points.iter().fold(f32::MAX, |least, point| min(point.gap, least))
    }
}

/// The result of conservative advancement on a rotating pair.
enum Advancement {
    Misses,
    /// The solids touch at this fraction of the step.
    MeetsAt(f32),
    /// The advancement ran out of steps.
    Unknown,
}

impl<'a> PairMotion<'a> {
    /// The relative motion of two proxies at their present velocities, in a frame that does not
    /// rotate with the first.
    #[inline]
    pub fn new(proxies @ [a, b]: [&'a Proxy; 2], prediction: Prediction) -> Self {
        let (size, skin) = (min(a.size, b.size), a.skin + b.skin);
        let paths = [a.predicted_path(prediction), b.predicted_path(prediction)];
        let angular_motion = paths[0].angular + paths[1].angular;
        let first_pose = a.pose_about(b.center);
        Self {
            proxies,
            first_pose,
            prediction,
            size,
            placement: Placement::between(&first_pose, &b.pose()),
            path: a.rotation.conjugate() * (paths[1].linear - paths[0].linear),
            angular_motion,
            skin,
            base_range: prediction.margin(size) + angular_motion + skin,
            materials: [None; 2],
        }
    }

    /// The motion of a pair with a mesh. A longer [`range`](Self::range) means more triangles to
    /// examine, and a body that rides in a rotating drum hardly moves relative to the drum. So the
    /// motion is taken in the rotating frame of the first proxy if that leaves less angular motion.
    pub fn with_mesh(proxies @ [a, b]: [&'a Proxy; 2], prediction: Prediction) -> Self {
        let mut motion = Self::new(proxies, prediction);
        let frame_velocity = a.velocity.at(b.center - a.center);
        let (path, frame_angle) = (
            (b.velocity.linear - frame_velocity) * prediction.dt,
            a.velocity.angular.length() * prediction.dt,
        );
        // How far the path may curve away from a straight line in the rotating frame, in metres.
        let bend = 0.5 * frame_angle * (motion.path_of_centers().length() + path.length());
        let mut angular_motion =
            b.velocity.angular.distance(a.velocity.angular) * prediction.dt * b.max_extent + bend;
        if angular_motion < motion.angular_motion {
            motion.path = a.rotation.conjugate() * path;
        }
        angular_motion = min(angular_motion, motion.angular_motion);
        // Without a cap on the angular motion, each triangle of one mesh would be near each of the
        // other. If a step exceeds the cap, CCD makes the island take it again in shorter
        // intervals.
        if b.is_mesh() {
            angular_motion = min(angular_motion, MAX_DEVIATION * b.size);
        }
        Self {
            angular_motion,
            base_range: motion.base_range + angular_motion - motion.angular_motion,
            ..motion
        }
    }

    /// The materials of a contact on these triangles of the two proxies.
    #[inline]
    pub fn materials_at(&self, facets: [Option<Facet>; 2]) -> MaterialIndices {
        [0, 1].map(|side| self.materials[side]?.index_of(facets[side]?.source_index()))
    }

    /// This motion with the second proxy moved away by `retreat`, in the first's frame, and a range
    /// that allows for that.
    pub fn retracted(&self, retreat: Vec3A) -> Self {
        let base_range = self.base_range + retreat.length();
        Self { placement: self.placement.translated(retreat), base_range, ..*self }
    }

    /// How far the second centre of mass moves relative to the first, in world axes.
    #[inline]
    fn path_of_centers(&self) -> Vec3A {
        let [a, b] = self.proxies;
        (b.velocity.linear - a.velocity.linear) * self.prediction.dt
    }

    /// The gap beyond which nothing can touch in this step.
    #[inline]
    pub fn range(&self) -> f32 {
        self.base_range + self.path.length()
    }

    /// The most that the surfaces move relative to each other in the step.
    #[inline]
    pub fn max_motion(&self) -> f32 {
        self.path.length() + self.angular_motion
    }

    /// Moves an `instant` from the start of the step to when its solids should be examined. Returns
    /// false if they pass each other by. `frames` places each solid in its proxy.
    #[inline(always)]
    pub fn advance(&self, instant: &mut ContactInstant, frames: [&Placement; 2]) -> bool {
        let (now, path) = (&instant.separation, instant.remaining_path);
        let (clearance, closing) = (now.gap - self.skin, -now.normal.dot(path));
        let (tolerance, max_unswept) =
            (SWEEP_TOLERANCE * self.size, MAX_UNSWEPT_MOTION * self.size);
        // A pair beyond `base_range` is in range only because of its path. Its sweep goes on past
        // the end of the step, until the gap has closed by up to `base_range` more.
        let overshoot = if clearance > self.base_range { self.base_range } else { 0.0 };
        let may_touch = clearance < closing + overshoot
            || (clearance < closing + self.angular_motion && self.angular_motion > max_unswept);
        !self.prediction.swept
            || clearance <= tolerance
            || !may_touch
            || self.max_motion() <= max_unswept
            || self.sweep(instant, 1.0 + overshoot / max(closing, self.base_range), frames)
    }

    /// As [`advance`](Self::advance), for a pair that is fast enough to be swept for this many
    /// steps.
    fn sweep(&self, instant: &mut ContactInstant, duration: f32, frames: [&Placement; 2]) -> bool {
        let ContactInstant { query, separation: now, remaining_path: path, .. } = *instant;
        let (tolerance, max_unswept) =
            (SWEEP_TOLERANCE * self.size, MAX_UNSWEPT_MOTION * self.size);
        // A hit is `Ok` and a miss is `Err`. Each has a time, and the separation at that time.
        let impact = query.sweep(now, Sweep { path, duration, target: self.skin, tolerance });
        let spin_matters =
            self.angular_motion > if impact.is_ok() { max_unswept } else { tolerance };
        // Following the rotation would be slow over the triangles of a rotating mesh, so those
        // triangles keep the planes that they have now. A barrier is a proxy that is not dynamic,
        // or is much longer than the other.
        let [a, b] = self.proxies;
        let follows_spin = spin_matters
            && !b.is_mesh()
            && !(a.is_mesh() && a.spin_speed > b.spin_speed && a.is_barrier_to(b));
        // The path skims if it misses by less than the envelope, a margin that covers a step's fall.
        let skims = impact.is_err_and(|(_, pass)| pass.gap - self.skin < self.prediction.envelope);
        instant.rotating_toi = match follows_spin.then(|| self.advance_rotating(query, now, frames))
        {
            // The path leaves gravity out, so a surface that the path skims may yet have to support
            // the solid.
            Some(Advancement::Misses) if !skims => return false,
            Some(Advancement::MeetsAt(time)) => Some(time),
            _ => None,
        };
        let (time, separation) = match impact {
            Ok(impact) => impact,
            Err(pass) if skims && instant.rotating_toi.is_none() => pass,
            Err(_) => return spin_matters,
        };
        (instant.separation, instant.shift) = (separation, path * time);
        instant.query.placement.position += instant.shift;
        instant.remaining_path -= instant.shift;
        true
    }

    /// Finds when two rotating solids touch, by conservative advancement.
    ///
    /// No gap closes faster than the linear and the angular motion together. Also, the gap along
    /// one normal is the least height of any point, so it would be concave in time if points went
    /// straight. It therefore stays above its chord to the end of the step, but for their
    /// acceleration. That bound is far tighter where a solid rolls or passes by.
    fn advance_rotating(
        &self,
        query: ConvexQuery,
        mut separation: Separation,
        frames: [&Placement; 2],
    ) -> Advancement {
        let ([a, b], path) = (self.proxies, self.path_of_centers());
        let angular_motion = (a.spin_speed + b.spin_speed) * self.prediction.dt;
        let query_at = |[first, second]: [Pose; 2]| {
            let placement = Placement::between(&first, &second) * *frames[1];
            ConvexQuery { placement: frames[0].inverse_mul(&placement), ..query }
        };
        let (at_end, acceleration) = (query_at(self.poses_at(1.0)), self.max_acceleration());
        let (mut time, mut rotation) = (0.0, a.rotation);
        for _ in 0..MAX_ADVANCEMENT_STEPS {
            let (clearance, left) = (separation.gap - self.skin, 1.0 - time);
            if clearance <= SWEEP_TOLERANCE * self.size {
                return Advancement::MeetsAt(time);
            }
            // Two bounds on how far the gap closes in the rest of the step.
            let normal = rotation * (frames[0].rotation * separation.normal);
            let by_speed = (angular_motion - normal.dot(path)) * left;
            let by_chord = separation.gap - at_end.separation_along(separation.normal).gap
                + 0.5 * acceleration * left * left;
            let closing = min(by_chord, by_speed);
            if closing < clearance {
                return Advancement::Misses;
            }
            time += left * clearance / closing;
            let poses = self.poses_at(time);
            (rotation, separation) =
                (poses[0].rotation, query_at(poses).separation(separation.normal));
        }
        Advancement::Unknown
    }

    /// An upper bound on the acceleration of the second proxy's surface in the rotating frame of the
    /// first, in metres per step squared.
    fn max_acceleration(&self) -> f32 {
        let ([a, b], travel) = (self.proxies, self.path_of_centers().length());
        let [frame_angle, own_angle] =
            [a, b].map(|it| it.velocity.angular.length() * self.prediction.dt);
        let centrifugal = frame_angle * frame_angle * ((b.center - a.center).length() + travel);
        centrifugal + 2.0 * frame_angle * travel + (frame_angle + own_angle).powi(2) * b.max_extent
    }

    /// The proxies' poses at the fraction `time` of the step, relative to where the second's centre
    /// of mass starts.
    fn poses_at(&self, time: f32) -> [Pose; 2] {
        let (seconds, origin) = (time * self.prediction.dt, self.proxies[1].center);
        [self.proxies[0].pose_after(seconds, origin), self.proxies[1].pose_after(seconds, origin)]
    }

    /// The instant at which two convex proxies have moved and rotated for the fraction `time` of
    /// the step.
    pub fn instant_at<'q>(&self, time: f32, instant: &ContactInstant<'q>) -> ContactInstant<'q> {
        let [first, second] = self.poses_at(time);
        let query = ConvexQuery { placement: Placement::between(&first, &second), ..instant.query };
        let start_to_instant = first.rotation.conjugate() * self.proxies[0].rotation;
        let (separation, remaining_path) = (
            query.separation(instant.separation.normal),
            start_to_instant * self.path * (1.0 - time),
        );
        ContactInstant {
            query,
            separation,
            shift: Vec3A::ZERO,
            remaining_path,
            rotating_toi: Some(time),
        }
    }

    /// Takes a patch that was found at the fraction `time` of the step back to the step's start.
    /// The patch keeps the normal and the lever arms that it will have at `time`, and gets gaps that
    /// close by then.
    ///
    /// Returns the second proxy's relative displacement until `time`. The points are placed on the
    /// second body, so the first body's lever arms are off by that displacement.
    pub fn rewind_rotating(&self, time: f32, patch: &mut Patch) -> Vec3A {
        let ([a, b], seconds) = (self.proxies, time * self.prediction.dt);
        let (pose_at_time, to_first_frame) =
            (a.pose_after(seconds, b.center), a.rotation.conjugate());
        let centers = [a, b].map(|proxy| proxy.center - b.center + proxy.velocity.linear * seconds);
        let (normal, gap_at_time) = (pose_at_time.rotation * patch.normal, patch.least_gap());
        for point in &mut patch.points {
            let arms = centers.map(|center| {
                pose_at_time.position - center + pose_at_time.rotation * point.position
            });
            let closing = (a.velocity.at(arms[0]) - b.velocity.at(arms[1])).dot(normal);
            point.position = to_first_frame * (arms[1] - self.first_pose.position);
            point.gap += max(0.0, closing) * seconds - self.skin;
        }
        patch.normal = to_first_frame * normal;
        to_first_frame * self.path_of_centers() * time
            + patch.normal * (patch.least_gap() + self.skin - gap_at_time)
    }

    /// The largest gap at this instant that may still close within the step.
    #[inline]
    pub fn max_gap(&self, instant: &ContactInstant) -> f32 {
        self.base_range + max(0.0, -instant.remaining_path.dot(instant.separation.normal))
    }

    /// Takes a point that was found at this instant back to the start of the step, and subtracts
    /// the skin from its gap.
    #[inline]
    pub fn rewind(&self, instant: &ContactInstant, point: ContactPoint) -> ContactPoint {
        let closed = max(0.0, -instant.shift.dot(instant.separation.normal));
        ContactPoint {
            position: point.position - instant.shift,
            gap: point.gap + closed - self.skin,
        }
    }
}
