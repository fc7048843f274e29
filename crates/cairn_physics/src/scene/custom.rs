//! Adds, changes and removes custom constraints, which are rows that the user gives for up to three
//! bodies. An edit writes the constraint, its bodies' lists and its link in the graph, and wakes
//! the dynamic bodies. `advance_custom` updates the rows' errors at the end of each step.

use super::Scene;
use crate::custom::{ConstraintRow, CustomConstraint, Participants};
use crate::graph::Constraint;
use crate::pool::Slot;

impl Scene {
    /// Adds a custom constraint, and wakes its bodies.
    pub fn add_custom(
        &mut self,
        bodies: Participants,
        rows: &[ConstraintRow],
    ) -> Slot<CustomConstraint> {
        let slot = self.custom.pool.insert(CustomConstraint::default());
        self.custom.pool[slot].describe(bodies, rows, &self.bodies);
        self.attach_custom(slot);
        slot
    }

    /// Removes a custom constraint, and wakes its bodies.
    pub fn remove_custom(&mut self, slot: Slot<CustomConstraint>) {
        self.detach_custom(slot);
        self.custom.pool.remove(slot);
    }

    /// Replaces a custom constraint's bodies and rows, and wakes the bodies unless the rows are
    /// about the same. A sleeping constraint then keeps its old rows, so that slow changes add up.
    pub fn set_custom(
        &mut self,
        slot: Slot<CustomConstraint>,
        new: Participants,
        rows: &[ConstraintRow],
    ) {
        let old = &self.custom.pool[slot];
        if old.bodies != new.bodies {
            self.detach_custom(slot);
            self.custom.pool[slot].describe(new, rows, &self.bodies);
            return self.attach_custom(slot);
        }
        if !old.is_like(new, rows, &self.bodies) {
            self.wake_custom(slot);
        }
        if new.bodies.iter().any(|&body| self.graph.is_awake(body)) {
            self.custom.pool[slot].describe(new, rows, &self.bodies);
        }
    }

    /// Ends a step of `dt` seconds. Each row's position error gains its drift, which is the change
    /// that the solver found for it, and each constraint's rows grow older by `dt`.
    pub fn advance_custom(&mut self, dt: f32) {
        for constraint in self.custom.pool.slots_mut() {
            constraint.advance_errors(1.0);
            constraint.age += dt;
        }
    }

    /// Enters a custom constraint in its bodies' lists and in the graph.
    pub(super) fn attach_custom(&mut self, slot: Slot<CustomConstraint>) {
        self.wake_custom(slot);
        self.custom.set_listed(slot, true, &mut self.bodies);
        self.graph.link_custom(slot, self.custom.pool[slot].bodies);
    }

    /// Takes a custom constraint out of its bodies' lists and the graph.
    pub(super) fn detach_custom(&mut self, slot: Slot<CustomConstraint>) {
        self.wake_custom(slot);
        self.custom.set_listed(slot, false, &mut self.bodies);
        self.graph.unlink(Constraint::Custom(slot));
    }

    fn wake_custom(&mut self, slot: Slot<CustomConstraint>) {
        for body in self.custom.pool[slot].bodies {
            if self.bodies[body].is_dynamic() {
                self.wake(body);
            }
        }
    }
}
