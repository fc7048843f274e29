//! Adds, changes and removes *fields*, which are regions of gravity, wind or water. An edit writes
//! the field and the index that finds fields by place, and wakes the dynamic bodies that it
//! reaches. Those that the broad phase cannot find are noted in `dirty.unwoken`, and woken by the
//! next `Scene::apply_edits`.

use super::Scene;
use crate::field::FieldDesc;
use crate::pool::Slot;

/// The bodies that edits of fields have yet to wake, besides those that the broad phase has found.
/// They take a pass over all bodies, which is made once for all edits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unwoken {
    #[default]
    None,
    /// The bodies that have no shape, and so are not in the broad phase.
    Shapeless,
    /// All bodies, after the edit of a field without bounds.
    All,
}

impl Scene {
    pub fn add_field(&mut self, desc: FieldDesc) -> Slot<FieldDesc> {
        let slot = self.fields.pool.insert(desc);
        self.fields.index(slot);
        self.wake_in_field(slot);
        slot
    }

    pub fn set_field(&mut self, slot: Slot<FieldDesc>, desc: FieldDesc) {
        self.wake_in_field(slot);
        self.fields.pool[slot] = desc;
        self.fields.index(slot);
        self.wake_in_field(slot);
    }

    pub fn remove_field(&mut self, slot: Slot<FieldDesc>) {
        self.wake_in_field(slot);
        self.fields.pool.remove(slot);
        // Indexing an empty slot takes it out of the index.
        self.fields.index(slot);
    }

    fn wake_in_field(&mut self, slot: Slot<FieldDesc>) {
        let bounds = self.fields.pool[slot].bounds();
        let unwoken = if bounds.is_some() { Unwoken::Shapeless } else { Unwoken::All };
        self.dirty.unwoken = self.dirty.unwoken.max(unwoken);
        let mut bodies = Vec::new();
        if let Some(bounds) = bounds {
            self.broad_phase.visit_moving(&bounds, |proxy| bodies.push(self.proxies[proxy].body));
        }
        bodies.retain(|&body| self.bodies[body].is_dynamic());
        bodies.into_iter().for_each(|body| self.wake(body));
    }

    /// Wakes the [`Unwoken`] bodies.
    pub(super) fn wake_for_fields(&mut self) {
        let unwoken = std::mem::take(&mut self.dirty.unwoken);
        if unwoken == Unwoken::None {
            return;
        }
        let dynamic =
            self.bodies.iter().filter(|(_, body)| body.is_dynamic()).map(|(slot, _)| slot);
        let is_due = |&slot: &_| {
            unwoken == Unwoken::All || self.attachments.proxies_of(slot).next().is_none()
        };
        dynamic.filter(is_due).collect::<Vec<_>>().into_iter().for_each(|body| self.wake(body));
    }
}
