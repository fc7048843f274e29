//! Joints. Every kind is the same thing: a list of coordinates, each locked, limited or driven.

mod desc;
mod geometry;
mod row;

pub use desc::{Axis, Coordinate, Drive, JointDesc, Rule};
pub(crate) use geometry::{End, Gauge, Geometry, Reading};
use glam::Vec3;
pub(crate) use row::{Law, MAX_LOCKS, Row};

use crate::body::Body;
use crate::math::Twist;
use crate::pool::{Handle, Pool, Slot};

/// Names a joint of one [`World`](crate::World), until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct JointId(pub(crate) Handle);

/// What a joint did in the last step in which it was awake, and how it lies now.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct JointState {
    /// The mean force on the second body, in world axes.
    pub force: Vec3,
    /// The mean torque on the second body about its frame's origin, in world axes.
    pub torque: Vec3,
    /// The second frame's origin in the first frame.
    pub offset: Vec3,
    /// The angle about the X axis, counting whole turns.
    pub angle: f32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Joint {
    pub desc: JointDesc,
    pub bodies: [Slot<Body>; 2],
    pub rows: Vec<Row>,
    /// How many of the first rows are locks.
    pub locks: usize,
    /// The mean force on the second body, and the torque about its frame.
    pub load: Twist,
    /// Roughly the angle about X: near enough to tell which turn it is.
    pub turns: f32,
    /// The size of the smaller dynamic body.
    pub size: f32,
}

pub(crate) const TWIST: Gauge = Gauge::Of(Coordinate::Angular(Axis::X));

impl Joint {
    /// Takes a new description, keeping what it can of the state.
    pub fn describe(&mut self, desc: JointDesc) {
        let mut rows = row::rows(&desc);
        let mut old_rows = std::mem::take(&mut self.rows);
        for row in &mut rows {
            if let Some(index) = old_rows.iter().position(|old| old.continues(row)) {
                let old = old_rows.remove(index);
                (row.value, row.force) = (old.value, old.force);
            } else if row.gauge == TWIST {
                row.value = self.turns;
            }
        }
        self.locks = rows.iter().take_while(|row| matches!(row.law, Law::Lock(_))).count();
        (self.desc, self.rows) = (desc, rows);
    }

    /// How the frames lie between steps.
    pub fn geometry(&self, bodies: &Pool<Body>) -> Geometry {
        let end = |slot| {
            let body: &Body = &bodies[slot];
            let (rotation, local_center) = (body.pose.rotation, body.inertia.local_center);
            End {
                center: body.center,
                motion: Twist::ZERO,
                rotation,
                local_center,
                velocity: body.motion(),
            }
        };
        Geometry::new(&self.desc.frames, self.bodies.map(end))
    }

    pub fn state(&self, bodies: &Pool<Body>) -> JointState {
        let geometry = self.geometry(bodies);
        JointState {
            force: self.load.linear.into(),
            torque: self.load.angular.into(),
            offset: (geometry.axes[0].conjugate() * geometry.span).into(),
            angle: geometry.read(TWIST, self.turns).value,
        }
    }

    /// What an error in `row` is measured against. A radian counts like a few sizes, since the eye
    /// forgives a bend more readily than a gap.
    pub fn scale_of(&self, row: &Row) -> f32 {
        if row.is_angular() { 2.0 } else { self.size }
    }

    pub fn is_overloaded(&self) -> bool {
        self.desc.break_force.is_some_and(|limit| self.load.linear.length() > limit)
            || self.desc.break_torque.is_some_and(|limit| self.load.angular.length() > limit)
    }
}
