//! Custom constraints: rows that the user describes as data, anew for each step if need be.
//!
//! This file stores them, carries their forces over from one description to the next, and lists the
//! constraints of each body. The only thing that it writes to a body is `has_custom_constraints`. A
//! *side* is one of a constraint's three places for a body.

mod desc;
mod row;

use glam::{DVec3, Vec3, Vec3A};

pub(crate) use desc::check_rows;
pub use desc::{ConstraintBodies, ConstraintRow, Jacobian, RowSet, RowState};
pub(crate) use row::{CustomRow, JacobianRate};

use crate::body::{Body, GROUND};
use crate::error::{Error, check_vector};
use crate::limits::MAX_LENGTH;
use crate::math::Twist;
use crate::pool::{Adjacency, Handle, Pool, Slot};

/// Names a custom constraint of one [`World`](crate::World), until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct ConstraintId(pub(crate) Handle);

/// Rows on the same three bodies.
#[derive(Clone, Debug, Default)]
pub(crate) struct CustomConstraint {
    /// The bodies, with the [`GROUND`] in each spare place. No other body occurs twice, and the
    /// third place is used only if the others are.
    pub bodies: [Slot<Body>; 3],
    /// The point of each body that its Jacobians are about, in its frame, unless that is its centre
    /// of mass.
    pub anchors: [Option<Vec3>; 3],
    pub rows: Vec<CustomRow>,
    /// How fast each row's Jacobian changes. The list is empty if no row [may
    /// turn](ConstraintRow::extrapolates_jacobian).
    pub rates: Vec<JacobianRate>,
    /// The time that has been simulated since the rows were described, in seconds.
    pub age: f32,
    /// The vector in the world from the first body's anchor or centre of mass to the second's, when
    /// the rows were described.
    pub separation: DVec3,
    /// Whether the direct solver for trees of joints can take the constraint: it acts on no third
    /// body, has no friction, and has a rigid row whose set is a line or a half-line.
    pub suits_tree: bool,
    /// Whether the constraint suits a tree and also holds its bodies together as a joint would: one
    /// of those rigid rows has a linear part for every body but the ground.
    pub is_tie: bool,
}

/// The bodies of a custom constraint as the user gave them, with repeats merged.
#[derive(Clone, Copy)]
pub(crate) struct Participants {
    /// As [`CustomConstraint::bodies`].
    pub bodies: [Slot<Body>; 3],
    /// As [`CustomConstraint::anchors`].
    anchors: [Option<Vec3>; 3],
    /// For each body that was given, its place in `bodies`.
    sides: [usize; 3],
}

impl Participants {
    /// Refuses an anchor that is out of range, or on a body that occurs twice.
    pub fn new(given: [Slot<Body>; 3], mut anchors: [Option<Vec3>; 3]) -> Result<Self, Error> {
        let mut sides = [0, 1, 2].map(|i| (0..i).find(|&j| given[j] == given[i]).unwrap_or(i));
        for (body, anchor) in given.into_iter().zip(anchors) {
            let Some(anchor) = anchor else { continue };
            check_vector("constraint anchor", anchor, MAX_LENGTH)?;
            if body != GROUND && given.iter().filter(|&&other| other == body).count() > 1 {
                return Err(Error::invalid(
                    "constraint anchor",
                    anchor,
                    "on a body that occurs once",
                ));
            }
        }
        let mut bodies = [0, 1, 2].map(|i| if sides[i] == i { given[i] } else { GROUND });
        // A constraint on two bodies has them in the first two places, where the direct solver
        // looks.
        let spare = bodies[..2].iter().position(|&body| body == GROUND);
        if let Some(spare) = spare.filter(|_| bodies[2] != GROUND) {
            bodies.swap(spare, 2);
            anchors.swap(spare, 2);
            let mut places = [0, 1, 2];
            places.swap(spare, 2);
            sides = sides.map(|side| places[side]);
        }
        Ok(Self { bodies, anchors, sides })
    }

    /// The bodies of a constraint from a saved world, or `None` unless they are valid and already
    /// merged.
    #[cfg(feature = "serialize")]
    pub fn stored(bodies: [Slot<Body>; 3], anchors: [Option<Vec3>; 3]) -> Option<Self> {
        let merged = Self::new(bodies, anchors).ok().filter(|merged| merged.bodies == bodies)?;
        Some(Self { sides: [0, 1, 2], ..merged })
    }
}

impl CustomConstraint {
    /// Whether these rows differ from the present ones by too little to wake anything.
    pub fn is_like(&self, new: Participants, rows: &[ConstraintRow], bodies: &Pool<Body>) -> bool {
        let is_like = |(old, row): (&CustomRow, _)| {
            old.is_like(&CustomRow::new(row, new.sides), self.bodies, bodies)
        };
        (self.bodies, self.anchors) == (new.bodies, new.anchors)
            && self.rows.len() == rows.len()
            && self.rows.iter().zip(rows).all(is_like)
    }

    /// Takes new bodies and rows. A row keeps the force of the old row at its index, if both have
    /// the same kind of set. Also updates `rates`, `suits_tree` and `is_tie`, and resets `age`.
    pub fn describe(&mut self, new: Participants, rows: &[ConstraintRow], bodies: &Pool<Body>) {
        if self.bodies != new.bodies {
            self.rates.clear();
        }
        (self.bodies, self.anchors) = (new.bodies, new.anchors);
        let last_separation = self.separation;
        let point = |side: usize| {
            let body = &bodies[new.bodies[side]];
            body.pose.transform_point(body.inertia.local_center + self.local_arm(side, body))
        };
        self.separation = point(1).0 - point(0).0;
        let known = self.rates.len();
        self.rates.resize(
            if rows.iter().any(ConstraintRow::extrapolates_jacobian) { rows.len() } else { 0 },
            Default::default(),
        );
        self.rows.resize(rows.len(), CustomRow::default());
        for (index, (kept, given)) in self.rows.iter_mut().zip(rows).enumerate() {
            let old = std::mem::replace(kept, CustomRow::new(given, new.sides));
            let continues = old.continues_as(kept);
            if continues {
                (kept.force, kept.impulse) = (old.force, old.impulse);
            }
            let Some(rate) = self.rates.get_mut(index) else { continue };
            if !(continues && index < known && given.extrapolates_jacobian()) {
                *rate = JacobianRate::default();
            } else if self.age > 0.0 {
                *rate = rate.after(&old.jacobian, &kept.jacobian, self.age);
                let ends = [0, 1].map(|side| &bodies[new.bodies[side]]);
                let travel = (self.separation - last_separation).as_vec3a();
                rate.measure_curvature(&kept.jacobian, ends, travel, self.age);
            }
        }
        self.age = 0.0;
        let pushes = |row: &CustomRow| {
            let mut ends = new.bodies.into_iter().zip(row.jacobian);
            ends.all(|(body, part)| part.linear != Vec3A::ZERO || body == GROUND)
        };
        let mut rigid = self.rows.iter().filter(|row| row.set.is_smooth() && row.compliance == 0.0);
        let leaves_out_third = |row: &CustomRow| row.jacobian[2] == Twist::ZERO;
        self.suits_tree = (new.bodies[2] == GROUND || self.rows.iter().all(leaves_out_third))
            && rigid.clone().next().is_some()
            && self.rows.iter().all(|row| row.set != RowSet::Tangent);
        self.is_tie = self.suits_tree && rigid.any(pushes);
    }

    /// How many times its own inertia one of the first two bodies may feel through the rows, if
    /// they act as gears: the square of the greatest ratio between the two parts of a Jacobian.
    pub fn leverage(&self) -> f32 {
        let ratios = self.rows.iter().map(|row| {
            let [a, b] = [0, 1].map(|side| row.jacobian[side].dot(row.jacobian[side]));
            (a / b).max(b / a)
        });
        ratios.filter(|ratio| ratio.is_finite()).fold(1.0, f32::max)
    }

    /// The force of all rows on one of the constraint's bodies in the last substep, in N.
    pub fn force_on(&self, body: Slot<Body>) -> Vec3A {
        let side = self.bodies.iter().position(|&it| it == body).unwrap_or_default();
        self.rows.iter().map(|row| row.jacobian[side].linear * row.force).sum()
    }

    /// The constraint's bodies if it holds a position, by a row with an error, and has no friction.
    /// Otherwise none. The [`GROUND`] is among them only if there is no second body.
    pub fn tied_bodies(&self) -> impl Iterator<Item = Slot<Body>> + use<> {
        let ties = self.rows.iter().any(|row| row.error.is_some())
            && self.rows.iter().all(|row| row.set != RowSet::Tangent);
        let count = if self.bodies[2] == GROUND { 2 } else { 3 };
        self.bodies.into_iter().take(if ties { count } else { 0 })
    }

    /// From the centre of mass of the `body` on one side to its anchor, in the body's frame.
    #[inline]
    pub fn local_arm(&self, side: usize, body: &Body) -> Vec3A {
        self.anchors[side].map_or(Vec3A::ZERO, |at| Vec3A::from(at) - body.inertia.local_center)
    }

    /// Advances each row's error by `share` of its `drift`, which is the change of error in the
    /// last solve, and clears the drift. The share is under one if only part of the solved time is
    /// kept.
    pub fn advance_errors(&mut self, share: f32) {
        for row in &mut self.rows {
            let drift = std::mem::take(&mut row.drift);
            row.error = row.error.map(|error| error + share * drift);
        }
    }
}

/// All the custom constraints of a world.
#[derive(Clone, Debug, Default)]
pub(crate) struct CustomConstraints {
    pub pool: Pool<CustomConstraint>,
    /// The constraints of each body but the ground.
    by_body: Adjacency<Body, CustomConstraint>,
}

impl CustomConstraints {
    /// A body's constraints, in an order that does not depend on their history.
    pub fn of(&self, body: Slot<Body>) -> Vec<Slot<CustomConstraint>> {
        let mut constraints = self.by_body.of(body).to_vec();
        constraints.sort_unstable_by_key(|slot| slot.index());
        constraints
    }

    /// All three bodies of each constraint of `body`, so `body` itself is among them.
    pub fn bodies_joined_to(&self, body: Slot<Body>) -> impl Iterator<Item = Slot<Body>> {
        self.by_body.of(body).iter().flat_map(|&slot| self.pool[slot].bodies)
    }

    /// Lists a constraint with each of its bodies, or takes it off their lists, and updates their
    /// `has_custom_constraints`.
    pub fn set_listed(
        &mut self,
        slot: Slot<CustomConstraint>,
        listed: bool,
        bodies: &mut Pool<Body>,
    ) {
        for body in self.pool[slot].bodies.into_iter().filter(|&body| body != GROUND) {
            if listed {
                self.by_body.push(body, slot)
            } else {
                self.by_body.remove(body, slot)
            }
            bodies[body].has_custom_constraints = !self.by_body.of(body).is_empty();
        }
    }
}
