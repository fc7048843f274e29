//! Which colliders are on each body, and which proxies stand for each collider.

use super::Proxy;
use crate::body::Body;
use crate::collider::Collider;
use crate::pool::{Adjacency, Slot};

/// The lists that lead from a body to its colliders, and from a collider to its proxies. Each
/// collider and proxy holds the reference in the other direction itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Attachments {
    /// The colliders of each body.
    pub colliders: Adjacency<Body, Collider>,
    /// The proxies of each collider: one for each part of its shape, in the order of the parts.
    pub proxies: Adjacency<Collider, Proxy>,
}

impl Attachments {
    /// The proxies of all the colliders of a body.
    #[inline]
    pub fn proxies_of(&self, body: Slot<Body>) -> impl Iterator<Item = Slot<Proxy>> + Clone {
        self.colliders.of(body).iter().flat_map(|&collider| self.proxies.of(collider)).copied()
    }
}
