use glam::{Mat3A, Vec3A};

use crate::body::Body;
use crate::collider::Collider;
use crate::math::{Aabb, Pose};
use crate::pool::Slot;
use crate::shape::Convex;
use crate::tuning::{BOX_LOOKAHEAD, BOX_SLACK, CONTACT_MARGIN};
use crate::{BodyKind, Layers};

/// How far ahead collision looks: one step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Horizon {
    pub dt: f32,
    /// More than a body at rest falls in a step, and any envelope that the settings ask for.
    pub envelope: f32,
}

impl Horizon {
    /// The gap within which shapes of this size get contact points even at rest.
    #[inline]
    pub fn margin(self, size: f32) -> f32 {
        CONTACT_MARGIN * size + self.envelope
    }
}

/// One convex part of a collider, with a copy of all that collision needs from its body.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(crate) struct Piece {
    /// Holds the piece throughout the coming step, and usually for several.
    pub bounds: Aabb,
    /// The body's centre of mass.
    pub center: Vec3A,
    pub velocity: Vec3A,
    pub pose: Pose,
    /// Turning the body by θ moves the surface by at most θ times this.
    pub reach: f32,
    /// The most speed that the body's spin gives the surface.
    pub spin: f32,
    pub size: f32,
    pub body: Slot<Body>,
    pub convex: Convex,
    pub layers: Layers,
    pub collider: Slot<Collider>,
    pub kind: BodyKind,
    /// Where the piece lies in its body.
    pub local: Pose,
}

impl Piece {
    pub fn is_unbounded(&self) -> bool {
        matches!(self.convex, Convex::HalfSpace)
    }

    /// Catches up with the body's mass, after an edit.
    pub fn measure(&mut self, body: &Body) {
        self.size = self.convex.width();
        self.reach =
            self.local.position.distance(body.inertia.local_center) + self.convex.core_radius();
    }

    /// Catches up with the body's pose and velocity. Returns whether that needed new `bounds`.
    #[inline]
    pub fn follow(&mut self, body: &Body, horizon: Horizon) -> bool {
        let velocity = body.motion();
        self.pose = body.pose * self.local;
        self.center = body.center;
        self.velocity = velocity.linear;
        self.spin = velocity.angular.length() * self.reach;

        let tight = self.convex.bounds(&self.pose);
        if self.kind == BodyKind::Static || self.is_unbounded() {
            self.bounds = tight;
            return true;
        }
        let path = self.velocity * horizon.dt;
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

    pub fn stop(&mut self) {
        (self.velocity, self.spin) = (Vec3A::ZERO, 0.0);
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
        self.kind != BodyKind::Static || (lowest - self.pose.position).dot(normal) <= 0.0
    }

    pub fn may_collide(&self, other: &Self) -> bool {
        self.body != other.body
            && (self.kind == BodyKind::Dynamic || other.kind == BodyKind::Dynamic)
            && self.layers.interacts_with(other.layers)
            && !(self.is_unbounded() && other.is_unbounded())
    }

    /// Whether this piece should be the first of a pair, in whose frame the geometry is done.
    pub fn leads(&self, other: &Self) -> bool {
        let rank =
            |piece: &Self| (piece.is_unbounded(), piece.convex.rounding() == 0.0, piece.reach);
        rank(self) > rank(other)
    }
}
