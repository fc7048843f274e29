use glam::{Mat3A, Quat, Vec3A};

use super::probe::Solid;
use crate::body::Body;
use crate::collider::Collider;
use crate::math::{Aabb, Pose, Twist, turn_by};
use crate::pool::Slot;
use crate::shape::Geometry;
use crate::tuning::{BOX_LOOKAHEAD, BOX_SLACK, CONTACT_MARGIN};
use crate::{BodyKind, Layers, Role, Settings};

/// How far ahead collision looks: one step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Horizon {
    pub dt: f32,
    /// More than a body at rest falls in a step, and any envelope that the settings ask for.
    pub envelope: f32,
    /// Whether fast pairs are swept. The papers' scheme takes every contact as it stands.
    pub swept: bool,
}

impl Horizon {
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

/// A body has strayed if it ends a step this share of a piece's size from where it was heading.
const STRAY: f32 = 0.25;

/// One part of a collider, with a copy of all that collision needs from its body. What every pair
/// reads in every step comes first, in two cache lines.
#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub(crate) struct Piece {
    /// Holds the piece throughout the coming step, and usually for several.
    pub bounds: Aabb,
    pub velocity: Twist,
    /// The body's centre of mass. A static piece has its own, and so is free of its siblings.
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
    pub seamed: bool,
    pub pose: Pose,
    pub geometry: Geometry,
    pub body: Slot<Body>,
    pub layers: Layers,
    pub collider: Slot<Collider>,
    /// Its index among the collider's parts.
    pub child: u32,
    pub skin: f32,
    /// How far `center` moved in the last step.
    pub travel: Vec3A,
    /// Where the piece lies in its body.
    pub local: Pose,
}

/// What a piece found on catching up with a step.
pub(crate) struct Followed {
    pub new_bounds: bool,
    /// Whether its body left the path along which its contacts were looked for.
    pub strayed: bool,
}

impl Piece {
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

    #[inline]
    pub fn solid(&self) -> Solid<'_> {
        (&self.geometry, &self.pose)
    }

    /// Catches up with the body's mass, after an edit.
    pub fn measure(&mut self, body: &Body) {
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
    #[inline]
    pub fn follow(&mut self, body: &Body, horizon: Horizon) -> bool {
        self.place(body);
        let tight = self.geometry.bounds(&self.pose).grown(self.skin);
        if self.kind == BodyKind::Static || self.is_unbounded() {
            self.bounds = tight;
            return true;
        }
        let path = self.velocity.linear * horizon.dt;
        let needed = tight.swept(path).grown(self.swing(horizon) + horizon.margin(self.size));
        let slack = BOX_SLACK * self.size;
        // A very fast shape gets no lookahead: its box would pair it with half the world.
        let ahead = (path * BOX_LOOKAHEAD).clamp_length_max(self.size);
        let too_loose = !needed.grown(4.0 * slack + ahead.length()).contains(&self.bounds);
        let outgrown = !self.bounds.contains(&needed);
        if outgrown || too_loose {
            self.bounds = needed.grown(slack).swept(ahead);
        }
        outgrown || too_loose
    }

    /// The same, where a step is what moved the body.
    #[inline]
    pub fn follow_step(&mut self, body: &Body, horizon: Horizon) -> Followed {
        self.travel = body.center - self.center;
        let detour = self.travel.distance_squared(self.velocity.linear * horizon.dt);
        let spin = self.spin;
        let (new_bounds, limit) = (self.follow(body, horizon), STRAY * self.size);
        // Contacts take spin to move a surface in straight lines.
        let wild = crate::math::max(spin, self.spin) * horizon.dt > limit;
        let strayed = self.kind == BodyKind::Dynamic && (detour > limit * limit || wild);
        Followed { new_bounds, strayed }
    }

    pub fn stop(&mut self) {
        (self.velocity, self.spin, self.travel) = (Twist::ZERO, 0.0, Vec3A::ZERO);
    }

    /// Where it would be after `time` at its present velocity.
    pub fn pose_after(&self, time: f32) -> Pose {
        let turn = self.turn_in(time);
        let position =
            self.center + self.velocity.linear * time + turn * (self.pose.position - self.center);
        Pose::new(position, turn * self.pose.rotation)
    }

    /// How far a point that began the last step here went, had it been fixed to the piece. A turn of over a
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
    pub fn swing(&self, horizon: Horizon) -> f32 {
        crate::math::min(self.spin * horizon.dt, 2.0 * self.reach)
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

    /// Whether two that may collide have their middles well inside each other.
    #[inline]
    pub fn is_deep_in(&self, other: &Self) -> bool {
        let depth = 0.75 * self.size.min(other.size);
        self.pose.position.distance_squared(other.pose.position) < depth * depth
            && !(self.is_mesh() || other.is_mesh() || self.unbounded)
            && self.may_collide(other)
    }

    pub fn may_collide(&self, other: &Self) -> bool {
        self.body != other.body
            && (self.kind != BodyKind::Static || other.kind != BodyKind::Static)
            && self.layers.interacts_with(other.layers)
            && !(self.is_unbounded() && other.is_unbounded())
    }

    /// Whether this piece should be the first of a pair, in whose frame the geometry is done.
    pub fn leads(&self, other: &Self) -> bool {
        let rank = |piece: &Self| {
            let form = (piece.is_unbounded(), piece.is_mesh(), !piece.geometry.is_round());
            (form, piece.kind != BodyKind::Dynamic, piece.seamed, piece.reach)
        };
        rank(self) > rank(other)
    }
}
