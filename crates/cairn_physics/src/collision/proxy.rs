//! Proxies, as collision sees the parts of colliders: their fat bounds, their motion in the last
//! step for CCD, and the rules for pairing them. A proxy's *size* is the width of its geometry.
//!
//! A proxy copies its body's state after each step or edit, and its methods write only the proxy.
//! Contacts are *predicted*: they are made before a step, for the motion that the velocities then
//! give. CCD checks the proxies that *deviate* from that motion.

use std::f32::consts::SQRT_2;

use glam::{Quat, Vec2, Vec3A};

use super::motion::{Motion, rotation_vector};
use crate::body::Body;
use crate::collider::Collider;
use crate::math::{Aabb, MinMax, Pose, Twist, WorldAabb, WorldPoint, large_rotation_by, max, min};
use crate::pool::Slot;
use crate::shape::{Convex, Geometry, Mesh};
use crate::simd::prefetch_start;
use crate::tuning::{AABB_LOOKAHEAD_STEPS, AABB_MARGIN, CONTACT_MARGIN};
use crate::{BodyKind, Layers, Role, Settings};

/// How far ahead speculative contacts look, which is one step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prediction {
    /// The length of the step, in seconds.
    pub dt: f32,
    /// A distance in metres that is added to every contact margin: more than a body at rest falls
    /// in a step, plus any further distance that the settings ask for.
    pub envelope: f32,
    /// Whether fast pairs are swept to find where they meet. The scheme of Anitescu and Tasora
    /// takes every contact at the present poses.
    pub swept: bool,
}

impl Prediction {
    /// The prediction for a step of `dt` seconds, in which gravity fields give at most
    /// `field_gravity` m/s².
    pub fn new(settings: &Settings, field_gravity: f32, dt: f32) -> Self {
        let envelope = settings.gravity.length().max(field_gravity) * dt * dt + settings.envelope();
        Self { dt, envelope, swept: !settings.is_paper_mode() }
    }

    /// The gap within which shapes of this size get contact points even at rest.
    #[inline]
    pub fn margin(self, size: f32) -> f32 {
        CONTACT_MARGIN * size + self.envelope
    }
}

/// A body is deflected if it ends a step further from its predicted position than this fraction of
/// a proxy's size.
pub(crate) const MAX_DEVIATION: f32 = 0.25;

/// The largest rotation of a convex kinematic solid in one step, in radians, for which its contacts
/// can be predicted.
const MAX_PREDICTED_ROTATION: f32 = 0.5;

/// Fat bounds are too loose once they exceed what is needed by this many times [`AABB_MARGIN`],
/// besides their extension along the velocity, the *lookahead*.
const MAX_SPARE_MARGINS: f32 = 4.0;

/// One part of a collider, with a copy of all that collision needs from its body. The fields that
/// every pair reads in every step come first, in two cache lines.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub(crate) struct Proxy {
    /// The body's linear and angular velocity.
    pub velocity: Twist,
    /// The fat bounds, which hold the proxy throughout the coming step and usually for several.
    pub bounds: WorldAabb,
    /// The rotation of the geometry in the world.
    pub rotation: Quat,
    /// The body's centre of mass. A static proxy uses its own origin, so that it does not depend on
    /// the body's other proxies.
    pub center: WorldPoint,
    /// A rotation of the body by θ moves the surface by at most θ times this length.
    pub max_extent: f32,
    /// The highest speed that the body's rotation gives the surface, in m/s.
    pub spin_speed: f32,
    /// The width of the geometry, of which tolerances are fractions.
    pub size: f32,
    /// Whether the geometry is a half-space.
    pub unbounded: bool,
    pub kind: BodyKind,
    pub role: Role,
    /// Whether other solids may be fixed flush against this one: its body is not dynamic, or has
    /// several proxies.
    pub has_seams: bool,
    /// The vector from `center` to the origin of the geometry.
    pub arm: Vec3A,
    pub geometry: Geometry,
    pub body: Slot<Body>,
    pub layers: Layers,
    pub collider: Slot<Collider>,
    /// The index among the collider's parts.
    pub part_index: u32,
    /// The collider's margin: how far outside the geometry its surface counts as lying, in metres.
    pub skin: f32,
    /// Whether, in the last step, the body left its predicted path by more than [`MAX_DEVIATION`]
    /// allows, or spun too fast for the prediction.
    pub is_deflected: bool,
    /// How far the surface left its predicted path in the last step, in metres.
    pub deviation: f32,
    /// How far `center` moved in the last step, in world axes.
    pub last_displacement: Vec3A,
    /// How the proxy rotated in the last step, in world axes.
    pub last_rotation: Quat,
    /// The pose of the geometry in the frame of the body.
    pub local_pose: Pose,
}

/// A proxy's predicted motion over a step, as a straight line and a bound on what that leaves out.
#[derive(Clone, Copy)]
pub(crate) struct PredictedPath {
    /// The displacement, in world axes.
    pub linear: Vec3A,
    /// The farthest that rotation takes the surface from that displacement, in metres.
    pub angular: f32,
}

impl Proxy {
    /// Starts to bring the fields that every pair reads into the cache.
    #[inline(always)]
    pub fn prefetch_motion(&self) {
        prefetch_start(self, std::mem::offset_of!(Self, size));
    }

    #[inline]
    pub fn is_unbounded(&self) -> bool {
        self.unbounded
    }

    /// Whether the proxy makes contacts, unlike a sensor.
    pub fn is_solid(&self) -> bool {
        self.role == Role::Solid
    }

    pub fn is_mesh(&self) -> bool {
        matches!(self.geometry, Geometry::Mesh(_))
    }

    /// The proxy's mesh, if the mesh is a heightfield.
    pub fn heightfield(&self) -> Option<&Mesh> {
        match &self.geometry {
            Geometry::Mesh(mesh) if mesh.as_heightfield().is_some() => Some(mesh),
            _ => None,
        }
    }

    /// The pose of the geometry relative to `center`.
    #[inline]
    pub fn pose(&self) -> Pose {
        Pose::new(self.arm, self.rotation)
    }

    /// The pose of the geometry relative to `origin`. A half-space is slid along its plane to be
    /// next to `origin`, so that it is as precise there as at its own origin.
    #[inline]
    pub fn pose_about(&self, origin: WorldPoint) -> Pose {
        if self.is_unbounded() {
            let normal = self.rotation * Vec3A::Y;
            let height = ((self.center + self.arm).0 - origin.0).dot(normal.as_dvec3());
            return Pose::new(normal * height as f32, self.rotation);
        }
        Pose::new((self.center - origin) + self.arm, self.rotation)
    }

    /// Recomputes `size` and `max_extent`, after an edit of the body.
    pub fn update_extents(&mut self, body: &Body) {
        self.size = self.geometry.width();
        self.max_extent = self.geometry.core_bounding_radius();
        if self.kind != BodyKind::Static {
            self.max_extent += self.local_pose.position.distance(body.inertia.local_center);
        }
    }

    /// Copies the body's pose and velocity.
    #[inline]
    pub fn copy_body_state(&mut self, body: &Body) {
        let (turn, local) = (body.pose.rotation, &self.local_pose);
        self.rotation = turn * local.rotation;
        (self.center, self.arm) = match self.kind {
            BodyKind::Static => (body.pose.transform_point(local.position), Vec3A::ZERO),
            _ => (body.center, turn * (local.position - body.inertia.local_center)),
        };
        self.velocity = body.motion();
        self.spin_speed = self.velocity.angular.length() * self.max_extent;
    }

    /// Copies the body's pose and velocity, and refits the bounds. Returns whether they were
    /// replaced.
    pub fn sync_with_body(&mut self, body: &Body, prediction: Prediction) -> bool {
        self.copy_body_state(body);
        self.fit_bounds(prediction)
    }

    /// Replaces the fat bounds if they no longer suit the coming step, and returns whether it did.
    pub fn fit_bounds(&mut self, prediction: Prediction) -> bool {
        self.new_bounds(prediction).map(|bounds| self.bounds = bounds).is_some()
    }

    /// New fat bounds for the coming step, unless the present ones hold the proxy's motion and are
    /// not too loose.
    #[inline]
    pub fn new_bounds(&self, prediction: Prediction) -> Option<WorldAabb> {
        let tight = self.tight_bounds();
        if self.kind == BodyKind::Static || self.is_unbounded() {
            return Some(WorldAabb::around(self.center, tight));
        }
        let PredictedPath { linear: path, angular } = self.predicted_path(prediction);
        let needed = tight.swept(path).grown(angular + prediction.margin(self.size));
        let slack = AABB_MARGIN * self.size;
        // The lookahead is capped at the size, or a very fast shape's box would pair it with half
        // the world.
        let ahead = (path * AABB_LOOKAHEAD_STEPS).clamp_length_max(self.size);
        let WorldAabb { local: present, sector } = self.bounds;
        let placed = WorldAabb::in_sector(sector, self.center, needed).local;
        let too_loose =
            !placed.grown(MAX_SPARE_MARGINS * slack + ahead.length()).contains(&present);
        (too_loose || !present.contains(&placed))
            .then(|| WorldAabb::around(self.center, needed.grown(slack).swept(ahead)))
    }

    /// The bounds at the present pose, with the skin, relative to `center`.
    #[inline]
    fn tight_bounds(&self) -> Aabb {
        self.geometry.bounds(&self.pose()).grown(self.skin)
    }

    /// Copies the pose and velocity of a body that has just taken a step, and records that motion.
    #[inline]
    pub fn record_step(&mut self, body: &Body) {
        let (center, rotation) = (self.center, self.rotation);
        self.copy_body_state(body);
        (self.last_displacement, self.last_rotation) =
            (self.center - center, self.rotation * rotation.conjugate());
        (self.is_deflected, self.deviation) = (false, 0.0);
    }

    /// Copies the state of a body after a step for which its contacts were predicted, and measures
    /// how far it deviated from the prediction.
    #[inline]
    pub fn record_predicted_step(&mut self, body: &Body, prediction: Prediction) {
        let (predicted, spin) = (self.predicted_path(prediction), self.velocity.angular);
        self.record_step(body);
        if self.kind == BodyKind::Dynamic {
            // An impact late in the step shows only in the velocity.
            let heading = self.predicted_path(prediction);
            let [so_far, to_come] = [self.last_travel(), heading.linear]
                .map(|path| path.distance_squared(predicted.linear));
            let shift = max(so_far, to_come).sqrt();
            let turn = self.velocity.angular.distance(spin) * prediction.dt;
            self.deviation = shift + turn * self.max_extent;
            // Contacts assume that a surface moves in straight lines, which a fast spin does not.
            let rotation = max(predicted.angular, heading.angular);
            self.is_deflected = max(shift, rotation) > MAX_DEVIATION * self.size;
        }
    }

    /// Whether the last step deviated enough for CCD to check whether it ran over smaller proxies.
    /// A convex solid that stays within its margin cannot get past one, but a mesh has no
    /// thickness.
    #[inline]
    pub fn may_have_run_over_smaller(&self, prediction: Prediction) -> bool {
        self.deviation > if self.is_mesh() { 0.0 } else { prediction.margin(self.size) }
    }

    /// Whether this proxy deviated enough to have run over `other`, a smaller dynamic proxy.
    pub fn may_have_run_over(&self, other: &Self) -> bool {
        other.kind == BodyKind::Dynamic
            && other.size < 0.5 * self.size
            && self.deviation > MAX_DEVIATION * other.size
    }

    /// Whether the proxy is dynamic, and moved far enough in the last step to have tunnelled. The
    /// threshold is lower if that step was one of the shorter intervals in which an island takes a
    /// failed step again.
    #[inline]
    pub fn is_fast(&self, is_interval: bool) -> bool {
        let far = if is_interval { MAX_DEVIATION * self.size } else { self.size };
        self.kind == BodyKind::Dynamic && self.last_travel().length_squared() > far * far
    }

    /// Whether this proxy is dynamic, and `other` is kinematic and rotates too fast for their
    /// contact to be predicted. A contact with a mesh is predicted only along a straight line.
    pub fn is_near_fast_spinner(&self, other: &Self, prediction: Prediction) -> bool {
        (self.kind, other.kind) == (BodyKind::Dynamic, BodyKind::Kinematic)
            && (self.is_mesh()
                || other.is_mesh()
                || other.spin_speed * prediction.dt > MAX_PREDICTED_ROTATION * other.max_extent)
            && other.is_solid()
            && other.angular_motion(prediction) > MAX_DEVIATION * self.size
    }

    /// Copies the state of a body whose pose was corrected after its last step, and adds the
    /// correction to the recorded motion.
    pub fn amend_last_step(&mut self, body: &Body) {
        let Self { last_displacement: travel, last_rotation: turn, .. } = *self;
        self.record_step(body);
        (self.last_displacement, self.last_rotation) =
            (travel + self.last_displacement, self.last_rotation * turn);
    }

    /// Grows the bounds to hold the proxy at the end of the last step as well as at its start.
    /// Returns whether they had to grow.
    pub fn enclose_last_step(&mut self, prediction: Prediction) -> bool {
        // An arc of the angle θ leaves its chord by at most θ²/8 radii.
        let angle = self.velocity.angular.length() * prediction.dt;
        let end = self.tight_bounds().grown(self.max_extent * min(angle * angle / 8.0, 2.0));
        let end = WorldAabb::in_sector(self.bounds.sector, self.center, end);
        let grows = !self.is_unbounded() && !self.bounds.local.contains(&end.local);
        if grows {
            self.bounds = self.bounds.union(end);
        }
        grows
    }

    /// The last step, of `dt` seconds, as a motion at constant velocity relative to `origin`.
    pub fn last_motion(&self, dt: f32, origin: WorldPoint) -> Motion {
        let (center, back) = (self.center - origin, self.last_rotation.conjugate());
        let start = self.pose_about(origin).moved(center, back, -self.last_displacement);
        let turn = rotation_vector(self.last_rotation, self.velocity.angular * dt);
        Motion {
            start,
            center: center - self.last_displacement,
            shift: Twist::new(self.last_displacement, turn),
            max_extent: self.max_extent,
        }
    }

    /// Clears the velocity and the recorded motion.
    pub fn stop(&mut self) {
        (self.velocity, self.spin_speed, self.is_deflected, self.deviation) =
            (Twist::ZERO, 0.0, false, 0.0);
        (self.last_displacement, self.last_rotation) = (Vec3A::ZERO, Quat::IDENTITY);
    }

    /// The pose after `time` seconds at the present velocity, relative to `origin`.
    pub fn pose_after(&self, time: f32, origin: WorldPoint) -> Pose {
        if self.kind == BodyKind::Static {
            return self.pose_about(origin);
        }
        let (turn, travel) = (self.rotation_in(time), self.velocity.linear * time);
        self.pose_about(origin).moved(self.center - origin, turn, travel)
    }

    /// How far `point` would have moved in the last step, had it been fixed to the proxy from the
    /// start. A rotation of over a radian is left out, since its chord would cut through places
    /// where the point never was.
    pub fn last_displacement_at(&self, point: WorldPoint, dt: f32) -> Vec3A {
        let arm = point - (self.center - self.last_displacement);
        let follows_arc = self.velocity.angular.length() * dt < 1.0;
        self.last_displacement
            + if follows_arc { self.rotation_in(dt) * arm - arm } else { Vec3A::ZERO }
    }

    /// The rotation in `time` seconds at the present angular velocity.
    fn rotation_in(&self, time: f32) -> Quat {
        large_rotation_by(self.velocity.angular * time)
    }

    /// The path of the proxy's origin or of the centre of mass, whichever the surface keeps nearer
    /// to. A part far out on a long body swings fast about the centre, and yet goes nearly straight.
    #[inline]
    pub fn predicted_path(&self, prediction: Prediction) -> PredictedPath {
        let (shift, about_center) =
            (self.velocity * prediction.dt, self.angular_motion(prediction));
        if self.arm != Vec3A::ZERO {
            // An arc of the angle θ leaves its tangent by at most θ²/2 radii.
            let (angle, offset) = (shift.angular.length(), self.arm.length());
            let angular = angle * max(self.max_extent - offset, 0.0) + 0.5 * angle * angle * offset;
            if angular < about_center {
                return PredictedPath { linear: shift.at(self.arm), angular };
            }
        }
        PredictedPath { linear: shift.linear, angular: about_center }
    }

    /// How far the proxy's origin moved in the last step.
    #[inline]
    fn last_travel(&self) -> Vec3A {
        match self.arm == Vec3A::ZERO {
            true => self.last_displacement,
            false => self.last_displacement + self.arm - self.last_rotation.conjugate() * self.arm,
        }
    }

    /// The farthest that rotation about the centre of mass moves the surface in a step, in metres.
    #[inline]
    pub fn angular_motion(&self, prediction: Prediction) -> f32 {
        min(self.spin_speed * prediction.dt, 2.0 * self.max_extent)
    }

    /// Whether the two are near enough to be a pair. Only `self` may be unbounded.
    #[inline]
    pub fn is_near(&self, other: &Self) -> bool {
        // Only a half-space has endless bounds. Testing them, and not `unbounded`, spares the load
        // of another cache line.
        if self.bounds.local.max.x < f32::MAX {
            return self.bounds.intersects(&other.bounds);
        }
        let (normal, WorldAabb { local, sector }) = (self.rotation * Vec3A::Y, other.bounds);
        let lowest = Vec3A::select(normal.cmpgt(Vec3A::ZERO), local.min, local.max);
        let height = ((sector.center() + lowest).0 - self.center.0).dot(normal.as_dvec3());
        // A plane that moves is paired with everything, since it has no box to sweep.
        self.kind != BodyKind::Static || height <= self.skin.into()
    }

    /// As [`is_near`](Self::is_near), with the corners of the bounds rounded. A ball never reaches
    /// those corners, which make half the pairs of a pile of balls or of pebbles.
    #[inline]
    pub fn may_touch(&self, other: &Self) -> bool {
        // The bounds, shrunk by the first length, hold a core that the solid is within the second
        // length of. A hull's core is its centre, which rounds nothing off unless the hull is
        // rounder than a square.
        let rounding = |proxy: &Self| match &proxy.geometry {
            Geometry::Convex(Convex::Hull(hull))
                if hull.outer_radius < SQRT_2 * hull.half_extents.least() =>
            {
                Vec2::new(hull.half_extents.least(), hull.outer_radius)
            }
            Geometry::Convex(solid) => Vec2::splat(solid.convex_radius()),
            Geometry::Mesh(_) => Vec2::ZERO,
        };
        let (own, theirs) = (self.bounds.local, other.bounds.seen_from(self.bounds.sector));
        let Vec2 { x: inset, y: radii } = rounding(self) + rounding(other);
        let gaps = (own.min - theirs.max).at_least(theirs.min - own.max) + inset;
        self.is_near(other) && gaps.at_least(Vec3A::ZERO).length_squared() <= radii * radii
    }

    /// The support point along a unit `direction`, in world axes and relative to the proxy's
    /// origin.
    pub fn support(&self, direction: Vec3A) -> Vec3A {
        let local = self.rotation.conjugate() * direction;
        let point = match &self.geometry {
            Geometry::Convex(solid) => solid.core_support(local) + local * solid.convex_radius(),
            Geometry::Mesh(mesh) => mesh.support(local),
        };
        self.rotation * point
    }

    /// Whether this proxy acts as a wall or a floor to `other`: it is not dynamic, or is much
    /// longer.
    #[inline]
    pub fn is_barrier_to(&self, other: &Self) -> bool {
        self.kind != BodyKind::Dynamic || self.max_extent > 2.0 * max(other.max_extent, other.size)
    }

    /// Whether this proxy is a platform or a container for `other`, so that its rotation takes
    /// `other` along.
    #[inline]
    pub fn carries(&self, other: &Self) -> bool {
        (self.has_seams || self.is_mesh()) && self.is_barrier_to(other)
    }

    /// Whether the bodies, their kinds and the layers allow the two proxies to be a pair.
    pub fn may_collide(&self, other: &Self) -> bool {
        self.body != other.body
            && (self.kind != BodyKind::Static || other.kind != BodyKind::Static)
            && self.layers.interacts_with(other.layers)
            && !(self.is_unbounded() && other.is_unbounded())
    }

    /// Whether this proxy should be the first of its pair with `other`. Contacts are found in the
    /// frame of the first.
    pub fn goes_before(&self, other: &Self) -> bool {
        let rank = |proxy: &Self| {
            let form = (proxy.is_unbounded(), proxy.is_mesh(), !proxy.geometry.is_round());
            (form, proxy.kind != BodyKind::Dynamic, proxy.has_seams, proxy.max_extent)
        };
        // A dynamic mesh lands on a larger solid with its vertices, as a hull would.
        let is_floor_for = |solid: &Self, mesh: &Self| {
            matches!(&solid.geometry, Geometry::Convex(convex) if convex.convex_radius() == 0.0)
                && mesh.is_mesh()
                && mesh.kind == BodyKind::Dynamic
                && solid.geometry.core_bounding_radius() > mesh.geometry.core_bounding_radius()
        };
        is_floor_for(self, other) || !is_floor_for(other, self) && rank(self) > rank(other)
    }
}
