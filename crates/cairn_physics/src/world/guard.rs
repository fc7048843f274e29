//! The last guard against tunnelling.
//!
//! Contacts are found along the path that a body is on when a step begins. A blow, a ricochet or a
//! large force can put it on another. Such a body is swept along the path that it really took, and
//! held back at the first thing in its way. It keeps its velocity, for the contact of the next step.

use glam::Vec3A;

use super::World;
use super::joints::exclusion_key;
use crate::BodyKind;
use crate::collision::{Piece, probe};
use crate::math::{Beam, Pose};
use crate::shape::{Convex, Geometry};

/// What is swept is a ball of this share of the piece's size: small enough to clear what the piece
/// slides on, and enough to keep its centre on the right side.
const CORE: f32 = 0.25;

impl World {
    pub(super) fn hold_back_strays(&mut self) {
        if !self.horizon.swept {
            self.scratch.strays.clear();
        }
        while let Some(slot) = self.scratch.strays.pop() {
            let piece = &self.pieces[slot];
            let Some(excess) = self.overshoot(piece) else { continue };
            let body = &mut self.bodies[piece.body];
            body.place(Pose { position: body.pose.position - excess, ..body.pose });
            self.edited.insert(piece.body);
            for &sibling in
                body.colliders.iter().flat_map(|&collider| &self.colliders[collider].pieces)
            {
                let sibling = &mut self.pieces[sibling];
                (sibling.pose, sibling.travel) =
                    (body.pose * sibling.local, sibling.travel - excess);
            }
        }
        self.apply_edits();
    }

    /// How far a piece went past the first thing in its way.
    fn overshoot(&self, piece: &Piece) -> Option<Vec3A> {
        // Whatever is under review may have been let through.
        let blocks =
            |piece: &Piece| piece.is_solid() && !self.colliders[piece.collider].desc.reviewed;
        if piece.kind != BodyKind::Dynamic || piece.is_unbounded() || !blocks(piece) {
            return None;
        }
        let core = Geometry::Convex(Convex::Sphere { radius: CORE * piece.size });
        let middle = match &piece.geometry {
            Geometry::Convex(_) => piece.pose.position,
            Geometry::Mesh(mesh) => piece.pose.transform_point(mesh.mass.center.into()),
        };
        let start = |travel| Pose::at(middle - travel);
        let (beam, mut excess) = (Beam::new(core.bounds(&start(piece.travel)), piece.travel), None);
        self.broad_phase.search_in([true; 2], &beam, &mut 1.0, |slot, limit| {
            let (other, travel) = (&self.pieces[slot], piece.travel - self.pieces[slot].travel);
            if piece.may_collide(other)
                && blocks(other)
                && !self.exclusions.contains_key(&exclusion_key([piece.body, other.body]))
                && let Some(hit) = probe::sweep(
                    [other.solid(), (&core, &start(travel))],
                    travel,
                    *limit,
                    0.0,
                    probe::approaches,
                )
            {
                (excess, *limit) = (Some(piece.travel * (1.0 - hit.distance)), hit.distance);
            }
        });
        excess
    }
}
