//! Edits of a static heightfield, which concern only what is near them.

use glam::Vec3A;

use super::{Assembly, World};
use crate::body::Body;
use crate::collider::Collider;
use crate::collision::Among;
use crate::math::{Aabb, Beam, Placement, Pose};
use crate::pool::{Slot, SlotSet};
use crate::shape::Mesh;
use crate::{BodyKind, ColliderDesc};

/// Contacts push a body out of ground that has risen into it by up to this share of its size.
const MAX_INTRUSION: f32 = 0.25;

impl World {
    /// If `desc` differs from a collider's only in the heights of a static heightfield, a box in the frame of that
    /// around the difference.
    pub(super) fn changed_heights(
        &self,
        slot: Slot<Collider>,
        desc: &ColliderDesc,
    ) -> Option<Aabb> {
        let Collider { desc: old, body, pieces } = &self.colliders[slot];
        let [(before, old_mesh), (after, new_mesh)] = [old.shape.as_mesh()?, desc.shape.as_mesh()?];
        let is_alike =
            before == after && *old == ColliderDesc { shape: old.shape.clone(), ..desc.clone() };
        (is_alike && !pieces.is_empty() && self.bodies[*body].desc.kind == BodyKind::Static)
            .then_some(())?;
        new_mesh.as_heightfield()?.changes_from(old_mesh.as_heightfield()?)
    }

    /// Gives a collider such a description, and keeps its pairs.
    pub(super) fn set_heights(&mut self, slot: Slot<Collider>, desc: ColliderDesc, changes: Aabb) {
        self.apply_edits();
        self.assembly = Assembly::Stale;
        let (id, shape) = (self.colliders[slot].pieces[0], desc.shape.clone());
        let old = std::mem::replace(&mut self.colliders[slot].desc, desc).shape;
        let piece = &mut self.pieces[id];
        piece.geometry = shape.parts()[0].geometry.clone();
        piece.measure(&self.bodies[piece.body]);
        if piece.new_bounds(self.horizon) != Some(piece.bounds) {
            self.edited_pieces.insert(id);
        }

        let (ground, mut near) = (&self.pieces[id], Vec::new());
        let around = Beam::still(changes.placed(&Placement::of(&ground.pose)).grown(ground.skin));
        self.broad_phase.seek(Among::Moving, &around, &mut 0.0, |piece, _| near.push(piece));
        near.retain(|&piece| self.pieces[piece].may_collide(ground));
        near.sort_unstable_by_key(|piece| piece.index());
        let (pose, is_solid) = (ground.pose, ground.is_solid());
        for &piece in &near {
            self.pairs.invalidate_all_of(piece);
            self.disturb(self.pieces[piece].body);
        }
        if let (true, Some((_, before)), Some((_, after))) =
            (is_solid, old.as_mesh(), shape.as_mesh())
        {
            let bodies =
                near.iter().map(|&piece| &self.pieces[piece]).filter(|piece| piece.is_solid());
            let edit = Edit { pose, meshes: [before, after] };
            let engulfed = bodies.filter(|piece| {
                let [old, new] = edit.heights_of(piece.pose.position).unwrap_or([-1.0; 2]);
                let clearance = new - 0.5 * piece.extent_along(edit.up());
                piece.kind == BodyKind::Dynamic
                    && old > 0.0
                    && new < old
                    && clearance < -MAX_INTRUSION * piece.size
            });
            self.lift(engulfed.map(|piece| piece.body).collect(), &edit);
        }
    }

    /// Has these bodies, and what lies on them, rise with the ground. They would fall through it from below.
    fn lift(&mut self, bodies: Vec<Slot<Body>>, edit: &Edit) {
        let islands: SlotSet<_> =
            bodies.into_iter().map(|body| self.graph.island_of(body)).collect();
        let bodies = islands.iter().flat_map(|island| &self.graph.islands[island].bodies);
        for slot in bodies.copied().collect::<Vec<_>>() {
            let body = &mut self.bodies[slot];
            if let Some([old, new]) =
                edit.heights_of(body.center).filter(|&[old, new]| old > new.max(0.0))
            {
                body.place(Pose::new(
                    body.pose.position + edit.up() * (old - new),
                    body.pose.rotation,
                ));
                self.mark_moved(slot);
            }
        }
    }
}

/// A heightfield in the world, before an edit and after it.
struct Edit<'a> {
    pose: Pose,
    meshes: [&'a Mesh; 2],
}

impl Edit<'_> {
    fn up(&self) -> Vec3A {
        let map = self.meshes[0].as_heightfield().map(|field| field.map.y_axis);
        self.pose.rotation * map.unwrap_or_default().normalize_or(Vec3A::Y)
    }

    /// How high a point is over either, if it is over or under them.
    fn heights_of(&self, point: Vec3A) -> Option<[f32; 2]> {
        let (point, up) =
            (self.pose.inverse_transform_point(point), self.pose.rotation.conjugate() * self.up());
        let [before, after] = self.meshes.map(|mesh| {
            [1.0, -1.0]
                .into_iter()
                .find_map(|side| Some(side * mesh.cast_ray(point, -side * up, f32::MAX)?.1))
        });
        Some([before?, after?])
    }
}
