//! Finds which colliders have started or stopped touching, at the end of a step. It writes only
//! `pairs.touches`, which holds the contact events. A *pair* is two shapes that are near each
//! other.

use crate::body::Body;
use crate::collider::Collider;
use crate::collision::{Pairs, Proxy};
use crate::pool::Pool;
use crate::scene::contacts::Sides;

/// Updates `pairs.touches`, and replaces its events with those of the step that has been solved.
pub(crate) fn update(
    pairs: &mut Pairs,
    proxies: &Pool<Proxy>,
    colliders: &Pool<Collider>,
    bodies: &Pool<Body>,
) {
    let mut touches = std::mem::take(&mut pairs.touches);
    // `reporting` holds the pairs with a sensor, or with a collider that asks for events or
    // impacts.
    for slot in pairs.reporting.intersection(&pairs.awake) {
        let both = pairs.pool[slot].proxies.map(|proxy| &proxies[proxy]);
        if both.iter().any(|proxy| colliders[proxy.collider].desc.events) {
            let sides = || Sides::new(both, colliders, bodies).colliders;
            touches.observe(slot, |before| pairs.touches_after(slot, before), sides);
        }
    }
    touches.publish();
    pairs.touches = touches;
}
