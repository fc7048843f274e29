//! Which colliders are on each body, and which proxies stand for each collider.

use super::Proxy;
use crate::body::Body;
use crate::collider::Collider;
use crate::pool::{Adjacency, Slot};

/// The way down from a body to its proxies. Each collider and proxy itself holds the way up.
#[derive(Clone, Debug, Default)]
pub(crate) struct Attachments {
    pub colliders: Adjacency<Body, Collider>,
    /// One for each part of the collider's shape, in the order of the parts.
    pub proxies: Adjacency<Collider, Proxy>,
}

impl Attachments {
    /// The proxies of all the colliders of a body.
    #[inline]
    pub fn proxies_of(&self, body: Slot<Body>) -> impl Iterator<Item = Slot<Proxy>> + Clone {
        self.colliders.of(body).iter().flat_map(|&collider| self.proxies.of(collider)).copied()
    }
}
