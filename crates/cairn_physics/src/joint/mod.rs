//! Joints. Every kind is the same thing: a list of coordinates, each locked, limited or driven.
//!
//! This file has [`Joint`], the record that the engine keeps of each, in which the user's rules
//! have become scalar constraints called *rows*. The solver writes its forces. The methods here
//! change only the joint or a description of it, and only read bodies.

mod carrier;
mod desc;
mod row;
mod set;

use std::f32::consts::TAU;

pub use desc::{Axis, Coordinate, Drive, JointDesc, Rule};
use glam::{Quat, Vec3, Vec3A};
pub(crate) use row::{MAX_LOCKS, Row, RowCoordinate, RowMode};
pub(crate) use set::Joints;

use crate::body::{Body, GeometricStiffness};
use crate::math::{Pose, Twist, WorldPoint};
use crate::pool::{Handle, Pool, Slot};
use crate::tuning::ANGLE_SCALE;

/// Names a joint of one [`World`](crate::World), until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct JointId(pub(crate) Handle);

/// What a joint did in the last step in which it was awake, and how it lies now.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct JointState {
    /// The mean force on the second body, in N and world axes.
    pub force: Vec3,
    /// The mean torque on the second body about its frame's origin, in N·m and world axes.
    pub torque: Vec3,
    /// The second frame's origin in the first frame.
    pub offset: Vec3,
    /// The angle about the X axis in radians, counting whole turns.
    pub angle: f32,
}

/// A joint as the engine keeps it: its rules as rows, with their forces from the last step.
#[derive(Clone, Debug, Default)]
pub(crate) struct Joint {
    pub desc: JointDesc,
    /// The point that a pulley's wheels in `desc` are relative to: the world's origin when they
    /// were given.
    pub origin: WorldPoint,
    pub bodies: [Slot<Body>; 2],
    /// The point-to-point constraint, if the joint holds the origins of its frames together.
    pub pivot: Option<Pivot>,
    /// All other rows: locks, then drives, then limits.
    pub rows: Vec<Row>,
    /// How many of the first rows are locks.
    pub locks: usize,
    /// The mean force on the second body in the last step, and the torque about its frame's origin,
    /// in world axes.
    pub load: Twist,
    /// The geometric stiffness that the joint's load gives each body, which is how hard the load
    /// pulls the body back into line.
    pub geometric_stiffness: [GeometricStiffness; 2],
    /// An estimate of the angle about X in radians, with whole turns. The poses give the exact
    /// angle but for whole turns, and this chooses the turn.
    pub turns: f32,
    /// The size of the smaller dynamic body, which is the width of its widest part in metres.
    pub size: f32,
}

/// The state of a point-to-point constraint, in world axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pivot {
    /// The vector from the first frame's origin to the second's.
    pub gap: Vec3A,
    /// The force on the second body, in the last substep.
    pub force: Vec3A,
    /// The remembered load λ̄: the force that the joint carries with no gap.
    pub remembered: Vec3A,
}

/// The angle about the X axis, whose whole turns a joint counts.
const TWIST: RowCoordinate = RowCoordinate::Of(Coordinate::Angular(Axis::X));

impl Joint {
    /// Takes a new description, and builds its rows. A row that only changes its numbers keeps its
    /// value and forces.
    fn describe(&mut self, desc: JointDesc) {
        let (pivoted, mut rows) = row::rows(&desc);
        self.pivot = pivoted.then(|| self.pivot.unwrap_or_default());
        let mut old_rows = std::mem::take(&mut self.rows);
        for row in &mut rows {
            if let Some(index) = old_rows.iter().position(|old| old.continues(row)) {
                let old = old_rows.remove(index);
                (row.value, row.force, row.remembered) = (old.value, old.force, old.remembered);
            } else if row.coordinate == TWIST {
                row.value = self.turns;
            }
        }
        self.locks = rows.iter().take_while(|row| matches!(row.mode, RowMode::Lock(_))).count();
        (self.desc, self.rows) = (desc, rows);
    }

    /// Sets `size` from the sizes of the joint's bodies.
    pub fn update_size(&mut self, bodies: &Pool<Body>) {
        let dynamic = self.bodies.iter().map(|&body| &bodies[body]).filter(|it| it.is_dynamic());
        self.size = dynamic.map(|body| body.size).reduce(f32::min).unwrap_or(1.0);
    }

    /// The joint's load and position, as users read them.
    pub fn state(&self, bodies: &Pool<Body>) -> JointState {
        let [first, second] = [0, 1].map(|side| bodies[self.bodies[side]].pose);
        // Relative to the first body, so that a joint far from the origin keeps its digits.
        let second = Pose::new(
            first.inverse_transform_point(second.position),
            first.rotation.conjugate() * second.rotation,
        );
        let relative = self.desc.frames[0].inverse() * second * self.desc.frames[1];
        let angle = 2.0 * libm::atan2f(relative.rotation.x, relative.rotation.w);
        JointState {
            force: self.load.linear.into(),
            torque: self.load.angular.into(),
            offset: relative.position.into(),
            angle: angle + TAU * ((self.turns - angle) / TAU).round(),
        }
    }

    /// Takes out of the joint's angle about X what one of its bodies has turned in the last
    /// `seconds`, at its present angular velocity. This is for a body that CCD or a subdivided step
    /// has put back in time.
    pub fn rewind_turns(&mut self, slot: Slot<Body>, body: &Body, seconds: f32) {
        let side = usize::from(self.bodies[1] == slot);
        let axis = body.pose.rotation * (self.desc.frames[side].rotation * Vec3A::X);
        let turned = body.velocity.angular.dot(axis) * seconds * [-1.0, 1.0][side];
        self.turns -= turned;
        self.rows
            .iter_mut()
            .filter(|row| row.coordinate == TWIST)
            .for_each(|row| row.value -= turned);
    }

    /// The scale against which an error in `row` is measured, in metres or radians.
    pub fn scale_of(&self, row: &Row) -> f32 {
        if row.is_angular() { ANGLE_SCALE } else { self.size }
    }

    /// Where the wheels are, if the joint is a pulley.
    pub fn pulley_wheels(&self) -> Option<[WorldPoint; 2]> {
        self.desc.rules.iter().find_map(|(coordinate, _)| match coordinate {
            Coordinate::Pulley { wheels, .. } => Some(wheels.map(|it| self.origin + it.into())),
            _ => None,
        })
    }

    /// If the pulley wheels of a new `desc`, which are relative to `origin`, are this joint's but
    /// for rounding, replaces them with the joint's exact ones, which are relative to
    /// `self.origin`. Returns false, and changes nothing, if any wheel has moved.
    pub fn keep_wheels(&self, desc: &mut JointDesc, origin: WorldPoint) -> bool {
        let wheels_of = |(coordinate, _): &(Coordinate, Rule)| match *coordinate {
            Coordinate::Pulley { wheels, .. } => Some(wheels),
            _ => None,
        };
        let own = self.desc.rules.iter().find_map(wheels_of);
        let rounded = self.pulley_wheels().map(|wheels| wheels.map(|it| Vec3::from(it - origin)));
        let are_kept =
            desc.rules.iter().filter_map(wheels_of).all(|wheels| Some(wheels) == rounded);
        for (coordinate, _) in desc.rules.iter_mut().filter(|_| are_kept) {
            if let (Coordinate::Pulley { wheels, .. }, Some(own)) = (coordinate, own) {
                *wheels = own;
            }
        }
        are_kept
    }

    pub fn has_running_motor(&self) -> bool {
        self.rows.iter().any(|row| matches!(row.mode, RowMode::Drive(drive) if drive.speed != 0.0))
    }

    /// Whether the joint has a running motor or a spring. A brake or a damper only takes energy.
    pub fn can_do_work(&self) -> bool {
        let works = |drive: Drive| drive.speed != 0.0 || drive.stiffness > 0.0;
        self.rows.iter().any(|row| matches!(row.mode, RowMode::Drive(drive) if works(drive)))
    }

    /// Whether the joint does nothing but couple the rotations of two bodies.
    pub fn is_gear(&self) -> bool {
        let is_gear =
            |row: &Row| matches!(row.coordinate, RowCoordinate::Of(Coordinate::Gear { .. }));
        self.pivot.is_none() && !self.rows.is_empty() && self.rows.iter().all(is_gear)
    }

    /// How many times its own inertia a body may feel through the joint: the square of a gear's
    /// ratio, or else one.
    pub fn leverage(&self) -> f32 {
        match self.rows.first().map(|row| row.coordinate) {
            Some(RowCoordinate::Of(Coordinate::Gear { ratio })) if ratio != 0.0 => {
                ratio.abs().max(ratio.abs().recip()).powi(2)
            }
            _ => 1.0,
        }
    }

    pub fn is_breakable(&self) -> bool {
        self.desc.break_force.or(self.desc.break_torque).is_some()
    }

    /// Whether the joint has a motor, spring, damper or brake.
    pub fn has_drive(&self) -> bool {
        self.rows.iter().any(|row| matches!(row.mode, RowMode::Drive(_)))
    }

    /// Whether the joint has three springs or more, like the joint by which a player holds a
    /// grabbed object. The direct solver for trees of joints takes such a joint too.
    pub fn has_three_springs(&self) -> bool {
        let is_spring = |row: &&Row| matches!(row.mode, RowMode::Drive(it) if it.stiffness > 0.0);
        self.rows.iter().filter(is_spring).count() >= 3
    }

    /// Whether the joint locks or limits the distance of its frames, as a rod or a rope does.
    pub fn bounds_distance(&self) -> bool {
        let distance = RowCoordinate::Of(Coordinate::Distance);
        self.rows
            .iter()
            .any(|row| row.coordinate == distance && !matches!(row.mode, RowMode::Drive(_)))
    }

    /// The ratio of a load to the joint's break force or break torque. Above one, it breaks.
    pub fn overload(&self, load: Twist) -> f32 {
        let ratio = |load: Vec3A, rating: Option<f32>| {
            rating.map_or(0.0, |rating| load.length() / rating.max(f32::MIN_POSITIVE))
        };
        ratio(load.linear, self.desc.break_force).max(ratio(load.angular, self.desc.break_torque))
    }

    /// The description that replaces the joint's own in the step in which `load` breaks it: dry
    /// friction, as strong as that load scaled down to the break force or torque.
    pub fn yielding(&self, load: Twist, bodies: &Pool<Body>) -> JointDesc {
        let load = load * self.overload(load).recip();
        let cap = |side: usize, load: Vec3A, axis: Axis| {
            let frame = bodies[self.bodies[side]].pose.rotation * self.desc.frames[side].rotation;
            Rule::Drive(Drive::motor(0.0, (frame.conjugate() * load)[axis as usize].abs()))
        };
        let rules = Axis::ALL.into_iter().flat_map(|axis| {
            [
                (Coordinate::Linear(axis), cap(0, load.linear, axis)),
                (Coordinate::Orientation(axis, Quat::IDENTITY), cap(1, load.angular, axis)),
            ]
        });
        // A rope or rod pulls only along itself.
        let along = [(Coordinate::Distance, Rule::Drive(Drive::motor(0.0, load.linear.length())))];
        let is_rope = self.pivot.is_none() && self.rows.len() == 1 && self.bounds_distance();
        JointDesc {
            rules: if is_rope { along.into() } else { rules.collect() },
            break_force: None,
            break_torque: None,
            ..self.desc.clone()
        }
    }
}
