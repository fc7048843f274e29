use glam::{Mat3A, Quat, Vec3A};

use super::motion::{Motion, scaled_axis};
use super::probe::Solid;
use crate::body::Body;
use crate::collider::Collider;
use crate::math::{Aabb, Pose, Twist, max, min, turn_by};
use crate::pool::Slot;
use crate::shape::{Geometry, Mesh};
use crate::tuning::{BOX_LOOKAHEAD, BOX_SLACK, CONTACT_MARGIN};
use crate::{BodyKind, Layers, Role, Settings};

/// How far ahead collision looks: one step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Prediction {
    pub dt: f32,
    /// More than a body at rest falls in a step, and any envelope that the settings ask for.
    pub envelope: f32,
    /// Whether fast pairs are swept. The papers' scheme takes every contact as it stands.
    pub swept: bool,
}

impl Prediction {
    pub fn new(settings: &Settings, dt: f32) -> Self {
        let envelope = settings.gravity.length() * dt * dt + settings.envelope();
        Self { dt, envelope, swept: settings.paper.is_none() }
    }

    /// The gap within which shapes of this size get contact points even at rest.
    #[inline]
    pub fn margin(self, size: f32) -> f32 {
        CONTACT_MARGIN * size + self.envelope
    }
}

/// A body has strayed if it ends a step this share of a proxy's size from where it was heading.
pub(crate) const MAX_DEVIATION: f32 = 0.25;

/// The contacts of a solid are found for a turn of up to this many radians in a step.
const FORESEEN_TURN: f32 = 0.5;

/// One part of a collider, with a copy of all that collision needs from its body. What every pair
/// reads in every step comes first, in two cache lines.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub(crate) struct Proxy {
    /// Holds the proxy throughout the coming step, and usually for several.
    pub bounds: Aabb,
    pub velocity: Twist,
    /// The body's centre of mass. A static proxy has its own, and so is free of its siblings.
    pub center: Vec3A,
    /// Turning the body by θ moves the surface by at most θ times this.
    pub reach: f32,
    /// The most speed that the body's spin gives the surface.
    pub spin: f32,
    pub size: f32,
    /// Whether it is a half-space.
    pub unbounded: bool,
    pub kind: BodyKind,
    pub role: Role,
    /// Whether other solids may be fixed flush against it.
    pub has_seams: bool,
    pub pose: Pose,
    pub geometry: Geometry,
    pub body: Slot<Body>,
    pub layers: Layers,
    pub collider: Slot<Collider>,
    /// Its index among the collider's parts.
    pub child: u32,
    pub skin: f32,
    /// Whether its body left the path along which its contacts were looked for, in the last step.
    pub is_deflected: bool,
    /// By how much its surface did so, in metres.
    pub deviation: f32,
    /// How far `center` moved in the last step, and how the proxy turned.
    pub travel: Vec3A,
    pub turn: Quat,
    /// Where the proxy lies in its body.
    pub local: Pose,
}

impl Proxy {
    #[inline]
    pub fn is_unbounded(&self) -> bool {
        self.unbounded
    }

    pub fn is_solid(&self) -> bool {
        self.role == Role::Solid
    }

    pub fn is_mesh(&self) -> bool {
        matches!(self.geometry, Geometry::Mesh(_))
    }

    /// Its mesh, if that is a heightfield.
    pub fn heightfield(&self) -> Option<&Mesh> {
        match &self.geometry {
            Geometry::Mesh(mesh) if mesh.as_heightfield().is_some() => Some(mesh),
            _ => None,
        }
    }

    #[inline]
    pub fn solid(&self) -> Solid<'_> {
        (&self.geometry, &self.pose)
    }

    /// Catches up with the body's mass, after an edit.
    pub fn update_extents(&mut self, body: &Body) {
        self.size = self.geometry.width();
        self.reach = self.geometry.core_radius();
        if self.kind != BodyKind::Static {
            self.reach += self.local.position.distance(body.inertia.local_center);
        }
    }

    /// Catches up with the body's pose and velocity.
    #[inline]
    pub fn place(&mut self, body: &Body) {
        self.pose = body.pose * self.local;
        self.center = if self.kind == BodyKind::Static { self.pose.position } else { body.center };
        self.velocity = body.motion();
        self.spin = self.velocity.angular.length() * self.reach;
    }

    /// The same, and keeps its `bounds` around it. Returns whether that needed new ones.
    pub fn follow(&mut self, body: &Body, prediction: Prediction) -> bool {
        self.place(body);
        self.fit_bounds(prediction)
    }

    /// Returns whether it needed new ones.
    pub fn fit_bounds(&mut self, prediction: Prediction) -> bool {
        self.new_bounds(prediction).map(|bounds| self.bounds = bounds).is_some()
    }

    /// Its bounds for the coming step, unless the present ones will do.
    #[inline]
    pub fn new_bounds(&self, prediction: Prediction) -> Option<Aabb> {
        let tight = self.tight_bounds();
        if self.kind == BodyKind::Static || self.is_unbounded() {
            return Some(tight);
        }
        let path = self.velocity.linear * prediction.dt;
        let needed = tight.swept(path).grown(self.swing(prediction) + prediction.margin(self.size));
        let slack = BOX_SLACK * self.size;
        // A very fast shape gets no lookahead: its box would pair it with half the world.
        let ahead = (path * BOX_LOOKAHEAD).clamp_length_max(self.size);
        let too_loose = !needed.grown(4.0 * slack + ahead.length()).contains(&self.bounds);
        (too_loose || !self.bounds.contains(&needed)).then(|| needed.grown(slack).swept(ahead))
    }

    #[inline]
    fn tight_bounds(&self) -> Aabb {
        self.geometry.bounds(&self.pose).grown(self.skin)
    }

    /// Catches up with a body that has moved there by itself.
    #[inline]
    pub fn step_to(&mut self, body: &Body) {
        let (center, rotation) = (self.center, self.pose.rotation);
        self.place(body);
        (self.travel, self.turn) =
            (self.center - center, self.pose.rotation * rotation.conjugate());
        (self.is_deflected, self.deviation) = (false, 0.0);
    }

    /// The same after a step for which its contacts were predicted.
    #[inline]
    pub fn follow_step(&mut self, body: &Body, prediction: Prediction) {
        let (foreseen, spin, limit) =
            (self.velocity * prediction.dt, self.spin, MAX_DEVIATION * self.size);
        self.step_to(body);
        // Contacts take spin to move a surface in straight lines.
        let wild = max(spin, self.spin) * prediction.dt > limit;
        // A blow late in the step shows only in the velocity.
        let heading = self.velocity * prediction.dt;
        let [so_far, to_come] =
            [self.travel, heading.linear].map(|way| way.distance_squared(foreseen.linear));
        if self.kind == BodyKind::Dynamic {
            let shift = max(so_far, to_come).sqrt();
            self.deviation = shift + heading.angular.distance(foreseen.angular) * self.reach;
            self.is_deflected = shift > limit || wild;
        }
    }

    /// Whether its last step is worth a look for the sake of smaller things. Within its margin a solid cannot get past
    /// one, but a mesh has no thickness.
    #[inline]
    pub fn may_sweep_smaller(&self, prediction: Prediction) -> bool {
        self.deviation > if self.is_mesh() { 0.0 } else { prediction.margin(self.size) }
    }

    /// Whether it has left its path by enough to have run over a smaller, loose proxy.
    pub fn may_have_swept(&self, other: &Self) -> bool {
        other.kind == BodyKind::Dynamic
            && other.size < 0.5 * self.size
            && self.deviation > MAX_DEVIATION * other.size
    }

    /// Whether it is dynamic, and went far enough to have crossed something in the last step, or strayed in a part of one.
    #[inline]
    pub fn is_fast(&self, is_part: bool) -> bool {
        let far = if is_part { MAX_DEVIATION * self.size } else { self.size };
        self.kind == BodyKind::Dynamic && self.travel.length_squared() > far * far
    }

    /// Whether it is loose, and `other` is kinematic and turns too fast for their contact to be foreseen. That of a mesh
    /// is predicted along a straight line.
    pub fn is_near_fast_spinner(&self, other: &Self, prediction: Prediction) -> bool {
        (self.kind, other.kind) == (BodyKind::Dynamic, BodyKind::Kinematic)
            && (self.is_mesh()
                || other.is_mesh()
                || other.spin * prediction.dt > FORESEEN_TURN * other.reach)
            && other.is_solid()
            && other.swing(prediction) > MAX_DEVIATION * self.size
    }

    /// For a body whose last step has been made to end elsewhere.
    pub fn amend_last_step(&mut self, body: &Body) {
        let Self { travel, turn, .. } = *self;
        self.step_to(body);
        (self.travel, self.turn) = (travel + self.travel, self.turn * turn);
    }

    /// Has its bounds hold it at the end of the last step, as they did at the start. Returns whether they had to grow.
    pub fn enclose_last_step(&mut self, prediction: Prediction) -> bool {
        // An arc of the angle θ leaves its chord by at most θ²/8 radii.
        let angle = self.velocity.angular.length() * prediction.dt;
        let end = self.tight_bounds().grown(self.reach * min(angle * angle / 8.0, 2.0));
        let grows = !self.is_unbounded() && !self.bounds.contains(&end);
        if grows {
            self.bounds = self.bounds.union(end);
        }
        grows
    }

    /// The last step, of `dt`, as if it had been steady.
    pub fn last_motion(&self, dt: f32) -> Motion {
        let (center, back) = (self.center - self.travel, self.turn.conjugate());
        let start = Pose::new(
            center + back * (self.pose.position - self.center),
            back * self.pose.rotation,
        );
        let turn = scaled_axis(self.turn, self.velocity.angular * dt);
        Motion { start, center, shift: Twist::new(self.travel, turn), reach: self.reach }
    }

    pub fn stop(&mut self) {
        (self.velocity, self.spin, self.is_deflected, self.deviation) =
            (Twist::ZERO, 0.0, false, 0.0);
        (self.travel, self.turn) = (Vec3A::ZERO, Quat::IDENTITY);
    }

    /// Where it would be after `time` at its present velocity.
    pub fn pose_after(&self, time: f32) -> Pose {
        let turn = self.turn_in(time);
        let position =
            self.center + self.velocity.linear * time + turn * (self.pose.position - self.center);
        Pose::new(position, turn * self.pose.rotation)
    }

    /// How far a point that began the last step here went, had it been fixed to the proxy. A turn of over a
    /// radian is left out, since its chord would cut through where the point never was.
    pub fn travel_at(&self, point: Vec3A, dt: f32) -> Vec3A {
        let arm = point - (self.center - self.travel);
        let follows_arc = self.velocity.angular.length() * dt < 1.0;
        self.travel + if follows_arc { self.turn_in(dt) * arm - arm } else { Vec3A::ZERO }
    }

    fn turn_in(&self, time: f32) -> Quat {
        turn_by(self.velocity.angular * time)
    }

    /// The most that spin moves the surface in a step.
    #[inline]
    pub fn swing(&self, prediction: Prediction) -> f32 {
        min(self.spin * prediction.dt, 2.0 * self.reach)
    }

    /// Whether the two are near enough to be a pair. Only `self` may be unbounded.
    #[inline]
    pub fn is_near(&self, other: &Self) -> bool {
        if !self.is_unbounded() {
            return self.bounds.intersects(&other.bounds);
        }
        let normal = Mat3A::from_quat(self.pose.rotation).y_axis;
        let lowest = Vec3A::select(normal.cmpgt(Vec3A::ZERO), other.bounds.min, other.bounds.max);
        // A plane that moves is paired with everything, since it has no box to sweep.
        self.kind != BodyKind::Static || (lowest - self.pose.position).dot(normal) <= self.skin
    }

    /// The point that lies farthest along a unit vector, from its origin.
    pub fn support(&self, direction: Vec3A) -> Vec3A {
        let local = self.pose.rotation.conjugate() * direction;
        let point = match &self.geometry {
            Geometry::Convex(solid) => solid.core_support(local) + local * solid.rounding(),
            Geometry::Mesh(mesh) => mesh.support(local),
        };
        self.pose.rotation * point
    }

    /// Whether it does not give way, or is much longer than the other.
    #[inline]
    pub fn is_barrier_to(&self, other: &Self) -> bool {
        self.kind != BodyKind::Dynamic || self.reach > 2.0 * max(other.reach, other.size)
    }

    /// Whether it is a platform or a container to the other, which its turning then takes along.
    #[inline]
    pub fn carries(&self, other: &Self) -> bool {
        (self.has_seams || self.is_mesh()) && self.is_barrier_to(other)
    }

    pub fn may_collide(&self, other: &Self) -> bool {
        self.body != other.body
            && (self.kind != BodyKind::Static || other.kind != BodyKind::Static)
            && self.layers.interacts_with(other.layers)
            && !(self.is_unbounded() && other.is_unbounded())
    }

    /// Whether this proxy should be the first of a pair, in whose frame the geometry is done.
    pub fn leads(&self, other: &Self) -> bool {
        let rank = |proxy: &Self| {
            let form = (proxy.is_unbounded(), proxy.is_mesh(), !proxy.geometry.is_round());
            (form, proxy.kind != BodyKind::Dynamic, proxy.has_seams, proxy.reach)
        };
        // A loose mesh lands on a larger solid with its corners, as a hull would.
        let bears = |solid: &Self, mesh: &Self| {
            matches!(&solid.geometry, Geometry::Convex(convex) if convex.rounding() == 0.0)
                && mesh.is_mesh()
                && mesh.kind == BodyKind::Dynamic
                && solid.geometry.core_radius() > mesh.geometry.core_radius()
        };
        bears(self, other) || !bears(other, self) && rank(self) > rank(other)
    }
}
