//! The world's methods that add, change, read and remove custom constraints.
//!
//! A *row* is one scalar constraint, whose Jacobian the user gives. Each edit checks its input, and
//! writes only the scene, through `edit`, which marks the solver's assembled constraints as stale.

use super::World;
use crate::custom::{Participants, check_rows};
use crate::{ConstraintBodies, ConstraintId, ConstraintRow, Error, RowState};

impl World {
    /// Adds a custom constraint: rows on up to three bodies, with the [`ground`](Self::ground) in
    /// each spare place. It wakes the bodies, and is removed with any of them.
    ///
    /// ```
    /// use cairn_physics::{BodyDesc, ConstraintRow, Jacobian, Pose, Velocity, World, glam::Vec3};
    ///
    /// // A differential: the carrier turns at the mean speed of the two shafts.
    /// let mut world = World::new();
    /// let mut shaft = || world.add_body(BodyDesc::dof(1.0), Pose::IDENTITY, Velocity::ZERO);
    /// let [carrier, left, right] = [shaft()?, shaft()?, shaft()?];
    /// let part = |factor| Jacobian { linear: Vec3::ZERO, angular: Vec3::X * factor };
    /// let row = ConstraintRow { jacobian: [-1.0, 0.5, 0.5].map(part), ..Default::default() };
    /// world.add_constraint([carrier, left, right], &[row])?;
    ///
    /// world.set_velocity(left, Velocity { angular: Vec3::X * 6.0, ..Velocity::ZERO })?;
    /// world.step(1.0 / 60.0)?;
    /// assert!((world.body(carrier).unwrap().velocity().angular.x - 2.0).abs() < 1e-4);
    /// # Ok::<(), cairn_physics::Error>(())
    /// ```
    pub fn add_constraint(
        &mut self,
        bodies: impl Into<ConstraintBodies>,
        rows: &[ConstraintRow],
    ) -> Result<ConstraintId, Error> {
        let bodies = self.participants(bodies.into())?;
        check_rows(rows)?;
        let slot = self.edit().add_custom(bodies, rows);
        Ok(ConstraintId(self.scene.custom.pool.handle(slot)))
    }

    /// Replaces a custom constraint's bodies and rows. Each row starts from the force of the old
    /// row at its index. The bodies wake unless the rows are nearly the same as before, so this may
    /// be called for every step.
    pub fn set_constraint(
        &mut self,
        id: ConstraintId,
        bodies: impl Into<ConstraintBodies>,
        rows: &[ConstraintRow],
    ) -> Result<(), Error> {
        let slot = self.scene.custom.pool.resolve(id.0).ok_or(Error::Removed("constraint"))?;
        let bodies = self.participants(bodies.into())?;
        check_rows(rows)?;
        self.edit().set_custom(slot, bodies, rows);
        Ok(())
    }

    /// Removes a custom constraint, if it is there, and wakes its bodies.
    pub fn remove_constraint(&mut self, id: ConstraintId) {
        if let Some(slot) = self.scene.custom.pool.resolve(id.0) {
            self.edit().remove_custom(slot);
        }
    }

    /// What each row of a custom constraint did, unless the constraint was removed.
    pub fn constraint_state(&self, id: ConstraintId) -> Option<impl Iterator<Item = RowState>> {
        let slot = self.scene.custom.pool.resolve(id.0)?;
        Some(self.scene.custom.pool[slot].rows.iter().map(|row| row.state()))
    }

    /// Resolves the ids of a constraint's bodies, and merges any that occur twice.
    fn participants(&self, given: ConstraintBodies) -> Result<Participants, Error> {
        let ConstraintBodies { bodies: [a, b, c], anchors } = given;
        Participants::new([self.body_slot(a)?, self.body_slot(b)?, self.body_slot(c)?], anchors)
    }
}
