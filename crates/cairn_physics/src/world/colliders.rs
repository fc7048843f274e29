//! Adding, changing and removing colliders, and the pieces and pairs that they bring.

use super::World;
use crate::collider::Collider;
use crate::collision::{Pair, Piece};
use crate::graph::Constraint;
use crate::pool::Slot;
use crate::{BodyId, ColliderDesc, ColliderId, Error};

impl World {
    /// Fixes a collider to a body.
    pub fn add_collider(&mut self, body: BodyId, desc: ColliderDesc) -> Result<ColliderId, Error> {
        let (body, desc) = (self.slot_of(body)?, desc.checked()?);
        let slot = self.colliders.insert(Collider { desc, body, pieces: Default::default() });
        self.bodies[body].colliders.push(slot);
        self.add_pieces(slot);
        Ok(ColliderId(self.colliders.handle(slot)))
    }

    /// Removes a collider, if it is there, and wakes what it touched.
    pub fn remove_collider(&mut self, id: ColliderId) {
        self.colliders.resolve(id.0).into_iter().for_each(|slot| self.drop_collider(slot));
    }

    /// A collider's description, unless it was removed.
    pub fn collider(&self, id: ColliderId) -> Option<&ColliderDesc> {
        self.colliders.resolve(id.0).map(|slot| &self.colliders[slot].desc)
    }

    /// Replaces a collider's description, and wakes what it touches if that differs.
    pub fn set_collider(&mut self, id: ColliderId, desc: ColliderDesc) -> Result<(), Error> {
        let slot = self.colliders.resolve(id.0).ok_or(Error::Removed("collider"))?;
        let (desc, old) = (desc.checked()?, &self.colliders[slot].desc);
        if desc == *old {
            return Ok(());
        }
        if (&desc.shape, desc.layers, desc.events) != (&old.shape, old.layers, old.events) {
            self.drop_pieces(slot);
            self.colliders[slot].desc = desc;
            self.add_pieces(slot);
            return Ok(());
        }
        // The pairs stay, and with them the forces that hold up whatever rests here.
        for (&piece, part) in self.colliders[slot].pieces.iter().zip(desc.shape.parts()) {
            self.pieces[piece].local = desc.pose * part.pose;
        }
        self.colliders[slot].desc = desc;
        self.mark_reweigh(self.colliders[slot].body);
        Ok(())
    }

    pub(super) fn drop_collider(&mut self, slot: Slot<Collider>) {
        self.drop_pieces(slot);
        let body = self.colliders.remove(slot).body;
        let colliders = &mut self.bodies[body].colliders;
        if let Some(index) = colliders.iter().rposition(|&other| other == slot) {
            colliders.swap_remove(index);
        }
    }

    pub(super) fn add_pieces(&mut self, slot: Slot<Collider>) {
        let Collider { desc, body, pieces } = &mut self.colliders[slot];
        let (body, awake) = (*body, self.graph.is_awake(*body));
        for part in desc.shape.parts() {
            let piece = self.pieces.insert(Piece {
                convex: part.convex.clone(),
                local: desc.pose * part.pose,
                layers: desc.layers,
                kind: self.bodies[body].desc.kind,
                collider: slot,
                body,
                ..Piece::default()
            });
            pieces.push(piece);
            if awake {
                self.awake_pieces.insert(piece);
            }
        }
        self.mark_reweigh(body);
    }

    pub(super) fn drop_pieces(&mut self, slot: Slot<Collider>) {
        for piece in std::mem::take(&mut self.colliders[slot].pieces) {
            while let Some(&pair) = self.pairs.of(piece).last() {
                self.disturb_pair(pair);
                self.drop_pair(pair);
            }
            self.awake_pieces.remove(piece);
            self.broad_phase.remove(piece, &self.pieces.remove(piece));
        }
        self.mark_reweigh(self.colliders[slot].body);
    }

    pub(super) fn drop_pair(&mut self, pair: Slot<Pair>) {
        self.graph.unlink(Constraint::Contact(pair));
        if self.reporting.contains(pair) {
            self.reporting.remove(pair);
            self.touches.release(pair);
        }
        self.pairs.remove(pair);
    }
}
