//! The world's methods that apply forces and impulses.
//!
//! A force adds to a body's `applied_load`, and an impulse brings its mass up to date and changes
//! its velocity. Either may wake the body, and marks the solver's assembled constraints as stale.

use glam::Vec3;

use super::World;
use crate::body::Body;
use crate::error::{check_range, check_vector};
use crate::limits::{MAX_LOAD, MAX_MASS, MAX_SPEED};
use crate::math::Twist;
use crate::pool::Slot;
use crate::{BodyId, Error};

/// Whether a force or an impulse keeps its body awake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub enum Waking {
    /// The load wakes the body, and keeps it from falling asleep.
    Wake,
    /// Like gravity, the load lets the body sleep, and has no effect on a sleeping body.
    LetSleep,
}

impl World {
    /// Adds a force at the centre of mass, and a torque, for the next step only. They are in N and
    /// N·m, in world axes.
    pub fn apply_force(
        &mut self,
        id: BodyId,
        force: Vec3,
        torque: Vec3,
        waking: Waking,
    ) -> Result<(), Error> {
        check_vector("force", force, MAX_LOAD)?;
        check_vector("torque", torque, MAX_LOAD)?;
        let load = Twist::new(force.into(), torque.into());
        if let Some(slot) = self.prepare_for_load(id, load, waking)? {
            self.scene.bodies[slot].applied_load += load;
        }
        Ok(())
    }

    /// Changes the velocity at once, by an impulse at the centre of mass and an angular impulse.
    /// They are in N·s and N·m·s, in world axes.
    pub fn apply_impulse(
        &mut self,
        id: BodyId,
        linear: Vec3,
        angular: Vec3,
        waking: Waking,
    ) -> Result<(), Error> {
        check_vector("impulse", linear, MAX_LOAD)?;
        check_vector("angular impulse", angular, MAX_LOAD)?;
        let impulse = Twist::new(linear.into(), angular.into());
        if let Some(slot) = self.prepare_for_load(id, impulse, waking)? {
            self.scene.update_mass(slot);
            let body = &mut self.scene.bodies[slot];
            let velocity = body.velocity + body.inverse_mass().respond(impulse);
            check_vector("velocity after the impulse", velocity.linear, MAX_SPEED)?;
            check_vector("angular velocity after the impulse", velocity.angular, MAX_SPEED)?;
            body.velocity = velocity;
            self.scene.dirty.bodies.insert(slot);
        }
        Ok(())
    }

    /// Wakes a body, and gives it the load of a medium that is simulated elsewhere, such as sand,
    /// for the next step only. `added_mass` kilograms of the medium move with the body, spread as
    /// its own mass is. They resist acceleration, and have no weight.
    pub fn apply_medium_load(
        &mut self,
        id: BodyId,
        force: Vec3,
        torque: Vec3,
        added_mass: f32,
    ) -> Result<(), Error> {
        check_vector("force", force, MAX_LOAD)?;
        check_vector("torque", torque, MAX_LOAD)?;
        check_range("added mass", added_mass, 0.0..=MAX_MASS)?;
        let (slot, load) = (self.body_slot(id)?, Twist::new(force.into(), torque.into()));
        if self.scene.bodies[slot].is_dynamic() {
            self.edit().wake(slot);
            self.environments.add_medium(&mut self.scene, slot, load, added_mass);
        }
        Ok(())
    }

    /// Wakes a body as `waking` asks. Returns its slot, if the load has any effect on it.
    fn prepare_for_load(
        &mut self,
        id: BodyId,
        load: Twist,
        waking: Waking,
    ) -> Result<Option<Slot<Body>>, Error> {
        let slot = self.body_slot(id)?;
        let moves = self.scene.bodies[slot].is_dynamic() && load != Twist::ZERO;
        if moves && waking == Waking::Wake {
            self.scene.wake(slot);
        }
        Ok((moves && self.edit().graph.is_awake(slot)).then_some(slot))
    }
}
