//! The user's say in a contact, between the narrow phase and the solver.
//!
//! Contacts are handed out and taken back as data. So no user code runs inside a stage or on a helper
//! thread, and whoever reviews a contact can query the world meanwhile.

use glam::{Vec3A, Vec4};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::World;
use crate::collision::{self, MAX_POINTS, Manifold, Pair, PairKind};
use crate::error::{check_range, check_vector};
use crate::limits::{MAX_COORDINATE, MAX_SPEED};
use crate::math::Norm;
use crate::pool::Slot;
use crate::{Contact, ContactManifold, Error};

impl World {
    /// After [`find_contacts`](Self::find_contacts): the awake contacts of
    /// [`reviewed`](crate::ColliderDesc::reviewed) colliders that have points or a sensor.
    ///
    /// Each stands as it is unless it is given to [`amend_contact`](Self::amend_contact) or
    /// [`reject_contact`](Self::reject_contact) before [`assemble`](Self::assemble).
    pub fn contacts_for_review(&self) -> Vec<Contact> {
        let pairs = self.under_review.iter().copied().filter(|&pair| self.is_under_review(pair));
        let mut contacts = self.gather(pairs);
        contacts.retain(|contact| contact.sensor || !contact.manifolds.is_empty());
        contacts
    }

    /// Has the two colliders pass through each other, unnoticed, in this step.
    pub fn reject_contact(&mut self, contact: &Contact) {
        for slot in self.slots_of(contact) {
            if let PairKind::Sensor { muted, .. } = &mut self.pairs.pool[slot].kind {
                *muted = true;
            }
            self.amend(slot, None);
        }
        self.overrule(contact);
    }

    /// Takes back a contact for this step. Manifolds and points may have been removed, and normals,
    /// penetrations, coefficients and tangent velocities changed.
    pub fn amend_contact(&mut self, contact: &Contact) -> Result<(), Error> {
        contact.manifolds.iter().try_for_each(ContactManifold::check)?;
        let offer = self.gather(self.open_pairs(contact));
        if offer.first().is_none_or(|offer| offer.manifolds != contact.manifolds) {
            self.overrule(contact);
        }
        for slot in self.slots_of(contact) {
            let edit =
                contact.manifolds.iter().find(|edit| edit.slot == slot && !edit.points.is_empty());
            self.amend(slot, edit);
        }
        Ok(())
    }

    /// Two colliders whose contact stands as it was are like any others for the rest of the step.
    pub(super) fn close_review(&mut self) {
        let colliders = |world: &Self, pair| world.sides(pair).0.map(|side| side.collider);
        let stands = |&&pair: &&Slot<Pair>| {
            self.is_under_review(pair)
                && self.pairs.has_points(pair)
                && !self.overruled.contains(pair)
        };
        let standing: FxHashSet<_> =
            self.under_review.iter().filter(stands).map(|&pair| colliders(self, pair)).collect();
        while let Some(pair) = self.under_review.pop() {
            if self.is_under_review(pair) {
                if standing.contains(&colliders(self, pair)) {
                    self.pairs.pool[pair].has_hook = false;
                    self.accepted.insert(pair);
                }
                let family: SmallVec<[_; 4]> = self.pairs.manifold_slots(pair).collect();
                for slot in family {
                    self.relink(slot);
                    self.reviewed_gaps.0.insert(slot, Default::default());
                }
            }
        }
    }

    pub(super) fn reopen_review(&mut self) {
        self.accepted.iter().for_each(|pair| self.pairs.pool[pair].has_hook = true);
        self.accepted.clear();
        self.overruled.clear();
    }

    /// An edit between the stages may have removed it.
    fn is_under_review(&self, pair: Slot<Pair>) -> bool {
        self.pairs.pool.contains(pair) && self.pairs.pool[pair].has_hook
    }

    /// The guard then leaves the two colliders to the user.
    fn overrule(&mut self, contact: &Contact) {
        for pair in self.open_pairs(contact).collect::<SmallVec<[_; 4]>>() {
            self.overruled.insert(pair);
        }
    }

    fn slots_of(&self, contact: &Contact) -> SmallVec<[Slot<Pair>; 4]> {
        self.open_pairs(contact).flat_map(|pair| self.pairs.manifold_slots(pair)).collect()
    }

    fn open_pairs(&self, contact: &Contact) -> impl Iterator<Item = Slot<Pair>> {
        let is_open = |&pair: &Slot<Pair>| {
            !self.under_review.is_empty()
                && self.is_under_review(pair)
                && self.sides(pair).0 == contact.sides
        };
        contact.pairs.iter().copied().filter(is_open)
    }

    fn amend(&mut self, slot: Slot<Pair>, edit: Option<&ContactManifold>) {
        let (_, sign) = self.sides(slot);
        let (pair, manifold) =
            (&mut self.pairs.pool[slot], &mut self.pairs.manifolds[slot.index()]);
        let Some(edit) = edit.filter(|_| pair.kernel.is_some()) else {
            pair.kernel = None;
            return manifold.clear();
        };
        let points: SmallVec<[_; MAX_POINTS]> = edit
            .points
            .iter()
            .map(|point| collision::ContactPoint { position: point.arm, gap: -point.penetration })
            .collect();
        let centers = manifold.offset + manifold.normal * manifold.state.least_gap();
        manifold.set_points(Vec3A::from(edit.normal).unit() * sign, centers, &points);
        let coefficients = &mut manifold.coefficients;
        if edit.friction != coefficients.dynamic_friction {
            (coefficients.static_friction, coefficients.dynamic_friction) =
                (edit.friction, edit.friction);
        }
        coefficients.restitution = edit.restitution;
        manifold.extended.surface_velocity = Vec3A::from(edit.tangent_velocity) * sign;
        pair.is_extended |= manifold.extended.surface_velocity != Vec3A::ZERO;
        pair.choose_kernel(points.len());
    }
}

/// The gaps of reviewed manifolds, and how fast the last solve changed them. The narrow phase cannot find those
/// again when a body is put back, since the user has had a say.
#[derive(Clone, Debug, Default)]
pub(super) struct ReviewedGaps(FxHashMap<Slot<Pair>, (Vec4, Vec4)>);

impl ReviewedGaps {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn note_start(&mut self, manifolds: &[Manifold]) {
        self.0
            .iter_mut()
            .for_each(|(pair, (start, _))| *start = manifolds[pair.index()].state.gaps);
    }

    pub fn note_end(&mut self, manifolds: &[Manifold], dt: f32) {
        for (pair, (start, rates)) in &mut self.0 {
            let change = manifolds[pair.index()].state.gaps - *start;
            if change != Vec4::ZERO {
                *rates = change / dt;
            }
        }
    }

    /// Takes a manifold back by these seconds, once for both its bodies.
    pub fn undo(&mut self, pair: Slot<Pair>, manifold: &mut Manifold, seconds: f32) {
        if let Some((_, rates)) = self.0.get_mut(&pair) {
            manifold.state.gaps -= std::mem::take(rates) * seconds;
        }
    }
}

impl ContactManifold {
    fn check(&self) -> Result<(), Error> {
        check_range("contact point count", self.points.len(), 0..=MAX_POINTS)?;
        check_range("length of the contact normal", self.normal.length(), 1e-6..=1e6)?;
        check_range("contact friction", self.friction, 0.0..=1e6)?;
        check_range("contact restitution", self.restitution, 0.0..=1.0)?;
        check_vector("tangent velocity", self.tangent_velocity, MAX_SPEED)?;
        let range = -0.1 * MAX_COORDINATE..=0.1 * MAX_COORDINATE;
        self.points
            .iter()
            .try_for_each(|point| check_range("penetration", point.penetration, range.clone()))
    }
}
