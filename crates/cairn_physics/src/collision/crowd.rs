//! Crowds: many proxies in one place, as when thousands of bodies are spawned at one point.
//!
//! Pairing them all would cost the square of their number. So they come apart a few at a time,
//! while the rest *wait*. A waiting proxy is paired with everything but the other members of a
//! crowd.
//!
//! The broad phase applies these rules as it looks for pairs. They only read the proxies.

use glam::{DVec3, Vec3A};

use super::Proxy;
use crate::limits::MAX_OVERLAPS;
use crate::pool::{Pool, Slot, SlotSet};

/// How many times as many deep overlaps a sensor may have as a solid. Overlaps of sensors are
/// intended, and need no solving.
const SENSOR_CAPACITY_FACTOR: usize = 16;

/// Two proxies overlap deeply if their origins are within this fraction of the thinner one's width.
const DEEP_OVERLAP_DISTANCE: f32 = 0.75;

/// The length of a [`tie_break_offset`], as a fraction of the thinner proxy's width.
const TIE_BREAK_DISTANCE: f32 = 1e-3;

/// The proxies that belong to a crowd.
#[derive(Clone, Default)]
pub(crate) struct Crowds {
    /// The proxies that have too many deep overlaps, and get no pairs with other members.
    pub waiting: SlotSet<Proxy>,
    /// The waiting proxies, and those that have stopped waiting but have yet to get clear of them.
    pub members: SlotSet<Proxy>,
}

impl Crowds {
    /// How many proxies in lower slots `proxy` may overlap deeply before it must wait.
    pub(super) fn capacity(proxy: &Proxy) -> usize {
        MAX_OVERLAPS * if proxy.is_solid() { 1 } else { SENSOR_CAPACITY_FACTOR }
    }

    /// Removes the waiting members of a proxy's crowd from the list of proxies `near` it. Returns
    /// whether the proxy, which must not be waiting itself, is a member of a crowd.
    pub(super) fn remove_waiting_members(
        &self,
        slot: Slot<Proxy>,
        proxies: &Pool<Proxy>,
        near: &mut Vec<Slot<Proxy>>,
    ) -> bool {
        let (proxy, was_member) = (&proxies[slot], self.members.contains(slot));
        let is_waiting_alike =
            |other| self.waiting.contains(other) && are_alike(proxy, &proxies[other]);
        let is_member = near.iter().any(|&other| {
            is_waiting_alike(other) && (was_member || overlap_deeply(proxy, &proxies[other]))
        });
        if is_member {
            near.retain(|&other| !is_waiting_alike(other));
        }
        is_member
    }

    pub(super) fn remove(&mut self, slot: Slot<Proxy>) {
        self.waiting.remove(slot);
        self.members.remove(slot);
    }
}

/// Whether two proxies have the same kind of body and the same role (solid or sensor), as the
/// members of one crowd do.
fn are_alike(a: &Proxy, b: &Proxy) -> bool {
    (a.kind, a.role) == (b.kind, b.role)
}

/// Whether two proxies that could be in one crowd, and may collide, overlap deeply.
#[inline]
pub(super) fn overlap_deeply(a: &Proxy, b: &Proxy) -> bool {
    let depth = DEEP_OVERLAP_DISTANCE * a.size.min(b.size);
    ((b.center - a.center) + (b.arm - a.arm)).length_squared() < depth * depth
        && are_alike(a, b)
        && !a.is_unbounded()
        && a.may_collide(b)
}

/// A slight offset for the second of two proxies that lie at exactly one point. It is in world
/// axes, and a fraction of the thinner proxy's width.
///
/// It gives each pair its own direction to separate in, since with one direction for all they would
/// stack up in a line. It is the difference of a fixed point for each proxy, so the directions
/// agree: one expansion of those points separates every pair.
pub(super) fn tie_break_offset(proxies: [Slot<Proxy>; 2]) -> Vec3A {
    // The fractional parts of this vector's multiples spread evenly over the unit cube.
    const STRIDES: DVec3 = DVec3::new(0.819_172_513, 0.671_043_607, 0.549_700_478);
    let [a, b] = proxies.map(|proxy| (STRIDES * proxy.index() as f64).fract().as_vec3a());
    (b - a).normalize_or(Vec3A::Y) * TIE_BREAK_DISTANCE
}
