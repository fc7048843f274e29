//! The world's methods that read contacts, and those of the pre-solve hook, which change them.
//!
//! The hook lets the user review contacts before they are solved. `reject_contact` and
//! `amend_contact` write only that contact's pairs of shapes and their manifolds, and the hook's
//! list of decisions. `adjust_contact` needs no hook. It also updates the contact's links in the
//! constraint graph, and marks the solver's assembled constraints as stale.

use super::World;
use crate::collider::{Collider, ColliderId};
use crate::collision::Pair;
use crate::error::Error;
use crate::pipeline::pre_solve;
use crate::pool::Slot;
use crate::scene::Scene;
use crate::scene::contacts::{Contact, gather};

impl World {
    /// Every two colliders that touch, asleep or awake.
    pub fn contacts(&self) -> Vec<Contact> {
        let Scene { proxies, pairs, .. } = &self.scene;
        // Each pair is in the lists of both its proxies, and is taken from the list of the first.
        let all = proxies.iter().flat_map(|(proxy, _)| {
            let listed = pairs.of(proxy).iter().map(|neighbour| neighbour.pair);
            listed.filter(move |&pair| pairs.pool[pair].proxies[0] == proxy)
        });
        gather(&self.scene, all.filter(|&pair| pairs.is_touching(pair)))
    }

    /// The contacts of one collider with all that touches it.
    pub fn contacts_of(&self, collider: ColliderId) -> Vec<Contact> {
        let slot = self.scene.colliders.resolve(collider.0);
        gather(&self.scene, slot.into_iter().flat_map(|slot| touching_pairs(&self.scene, slot)))
    }

    /// The contacts of one collider that have points, whether or not they touch yet.
    pub fn near_contacts_of(&self, collider: ColliderId) -> Vec<Contact> {
        let scene = &self.scene;
        let pairs =
            scene.colliders.resolve(collider.0).into_iter().flat_map(|it| pairs_of(scene, it));
        gather(scene, pairs.filter(|&pair| scene.pairs.has_points(pair)))
    }

    /// The contact between two colliders, if they touch.
    pub fn contact_between(&self, [a, b]: [ColliderId; 2]) -> Option<Contact> {
        let scene = &self.scene;
        let (a, b) = (scene.colliders.resolve(a.0)?, scene.colliders.resolve(b.0)?);
        // A floor has far more pairs than what stands on it, so the pairs of a dynamic body are
        // searched.
        let (searched, other) =
            if scene.bodies[scene.colliders[b].body].is_dynamic() { (b, a) } else { (a, b) };
        let pairs = touching_pairs(scene, searched)
            .filter(|&pair| scene.proxies_of(pair).iter().any(|proxy| proxy.collider == other));
        gather(scene, pairs).pop().filter(|_| a != b)
    }

    /// The awake contacts of [`reviewed`](crate::ColliderDesc::reviewed) colliders that have points
    /// or a sensor. Call it after [`find_contacts`](Self::find_contacts).
    ///
    /// Each contact stays as it is unless it is given to [`amend_contact`](Self::amend_contact) or
    /// [`reject_contact`](Self::reject_contact) before [`assemble`](Self::assemble).
    pub fn contacts_for_review(&self) -> Vec<Contact> {
        self.pre_solve.contacts(&self.scene)
    }

    /// Has the two colliders pass through each other, unnoticed, in this step.
    pub fn reject_contact(&mut self, contact: &Contact) {
        self.pre_solve.reject(&mut self.scene, contact);
    }

    /// Applies the user's changes to a contact, for this step. Manifolds and points may have been
    /// removed, and normals, penetrations, coefficients and tangent velocities changed.
    pub fn amend_contact(&mut self, contact: &Contact) -> Result<(), Error> {
        self.pre_solve.amend(&mut self.scene, contact)
    }

    /// Changes the normals, penetrations, coefficients and tangent velocities of any contact from
    /// [`near_contacts_of`](Self::near_contacts_of), for this step. Call it between
    /// [`find_contacts`](Self::find_contacts) and [`assemble`](Self::assemble).
    ///
    /// Unlike an amended contact, an adjusted one is still checked by CCD. If its island has to
    /// subdivide the step, the contact is found anew, without the changes.
    pub fn adjust_contact(&mut self, contact: &Contact) -> Result<(), Error> {
        pre_solve::adjust(self.edit(), contact)
    }
}

fn pairs_of(scene: &Scene, collider: Slot<Collider>) -> impl Iterator<Item = Slot<Pair>> {
    let proxies = scene.attachments.proxies.of(collider).iter();
    proxies.flat_map(|&proxy| scene.pairs.of(proxy)).map(|neighbour| neighbour.pair)
}

fn touching_pairs(scene: &Scene, collider: Slot<Collider>) -> impl Iterator<Item = Slot<Pair>> {
    pairs_of(scene, collider).filter(|&pair| scene.pairs.is_touching(pair))
}
