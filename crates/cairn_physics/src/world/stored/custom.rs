//! Version 1 of the stored form of a custom constraint, which is the user's rows on up to three
//! bodies. `of` copies a live constraint, and `open` checks a stored one and rebuilds it. Neither
//! changes a world. Fields mean what they do in [`CustomConstraint`] and [`ConstraintRow`].

use glam::{DVec3, Vec3, Vec3A};
use serde::{Deserialize, Serialize};

use super::linear_and_angular;
use crate::body::Body;
use crate::custom::{CustomConstraint, JacobianRate, Participants, check_rows};
use crate::math::Twist;
use crate::pool::{Pool, Slot};
use crate::{ConstraintRow, Jacobian, RowSet};

#[derive(Serialize, Deserialize)]
pub(super) struct CustomV1 {
    bodies: [Slot<Body>; 3],
    /// The point in each body's frame that its Jacobians are about, or `None` for its centre of
    /// mass.
    anchors: [Option<Vec3>; 3],
    rows: Vec<RowV1>,
    /// For each row: the last rate of change of its Jacobian, the share of that rate that is
    /// expected to go on, and the row's curvature in rad/m. It is empty if no row's Jacobian is
    /// tracked.
    rates: Vec<([[Vec3A; 2]; 3], f32, f32)>,
    /// The seconds that have been simulated since the user gave the rows.
    age: f32,
    /// From the first body's anchor to the second's, when the user gave the rows.
    separation: DVec3,
}

#[derive(Serialize, Deserialize)]
struct RowV1 {
    /// The linear and the angular part for each body.
    jacobian: [[Vec3A; 2]; 3],
    #[serde(with = "RowSetV1")]
    set: RowSet,
    error: Option<f32>,
    speed: f32,
    compliance: f32,
    damping: f32,
    /// The force in the last substep, which warm-starts the next step.
    force: f32,
    /// The impulse of the last step.
    impulse: f32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "RowSet")]
enum RowSetV1 {
    Line,
    HalfLine,
    Interval { min: f32, max: f32 },
    Cone { friction: f32 },
    Tangent,
}

impl CustomV1 {
    pub fn of(
        CustomConstraint { bodies, anchors, rows, rates, age, separation, .. }: &CustomConstraint,
    ) -> Self {
        let rows = rows.iter().map(|row| RowV1 {
            jacobian: row.jacobian.map(linear_and_angular),
            set: row.set,
            error: row.error,
            speed: row.speed,
            compliance: row.compliance,
            damping: row.damping,
            force: row.force,
            impulse: row.impulse,
        });
        let rates = rates
            .iter()
            .map(|it| (it.difference.map(linear_and_angular), it.smooth_share, it.curvature));
        Self {
            bodies: *bodies,
            anchors: *anchors,
            rows: rows.collect(),
            rates: rates.collect(),
            age: *age,
            separation: *separation,
        }
    }

    /// The constraint, unless a number is out of range or one of its `bodies` is missing.
    pub fn open(self, bodies: &Pool<Body>) -> Option<CustomConstraint> {
        let rows = self.rows.iter().map(|row| ConstraintRow {
            jacobian: row.jacobian.map(|[linear, angular]| Jacobian {
                linear: linear.into(),
                angular: angular.into(),
            }),
            set: row.set,
            error: row.error,
            speed: row.speed,
            compliance: row.compliance,
            damping: row.damping,
        });
        let rows: Vec<_> = rows.collect();
        let is_valid = check_rows(&rows).is_ok()
            && self.bodies.iter().all(|&body| bodies.contains(body))
            && self.rows.iter().all(|row| (row.force + row.impulse).is_finite())
            && self.rates.iter().all(|(rate, share, curvature)| {
                rate.as_flattened().iter().all(|part| part.is_finite())
                    && (0.0..=1.0).contains(share)
                    && (0.0..=f32::MAX).contains(curvature)
            })
            && self.age >= 0.0
            && self.separation.is_finite();
        let mut constraint = is_valid.then(CustomConstraint::default)?;
        constraint.describe(Participants::stored(self.bodies, self.anchors)?, &rows, bodies);
        for (row, stored) in constraint.rows.iter_mut().zip(&self.rows) {
            (row.force, row.impulse) = (stored.force, stored.impulse);
        }
        for (rate, (difference, smooth_share, curvature)) in
            constraint.rates.iter_mut().zip(self.rates)
        {
            let difference = difference.map(|[linear, angular]| Twist::new(linear, angular));
            *rate = JacobianRate { difference, smooth_share, curvature };
        }
        Some(CustomConstraint { age: self.age, separation: self.separation, ..constraint })
    }
}
