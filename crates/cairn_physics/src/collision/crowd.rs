//! Crowds: many proxies in one place, as when thousands of bodies are spawned at one point.
//!
//! To pair them all would cost the square of their number. So they come apart a few at a time, while the rest *wait*.
//! A proxy that waits is paired with everything but the other members of a crowd.

use glam::{DVec3, Vec3A};

use super::Proxy;
use crate::limits::MAX_OVERLAPS;
use crate::pool::{Pool, Slot, SlotSet};

/// An overlap of sensors is meant to be, and needs no solving, so a crowd of them is this many times as thick.
const SENSORS_TO_A_SOLID: usize = 16;

/// A proxy lies deep in another if their middles are within this share of the size.
const DEEP: f32 = 0.75;

#[derive(Clone, Default)]
pub(crate) struct Crowds {
    pub waiting: SlotSet<Proxy>,
    /// Those that wait, and those that have yet to get clear of them.
    pub members: SlotSet<Proxy>,
}

impl Crowds {
    /// How many older proxies this one may lie deep in, and not wait.
    pub(super) fn capacity(proxy: &Proxy) -> usize {
        MAX_OVERLAPS * if proxy.is_solid() { 1 } else { SENSORS_TO_A_SOLID }
    }

    /// For a proxy that does not wait: takes its fellow members out of those `near` it. Returns whether there were any.
    pub(super) fn leave_out_fellows(
        &self,
        slot: Slot<Proxy>,
        proxies: &Pool<Proxy>,
        near: &mut Vec<(Slot<Proxy>, bool)>,
    ) -> bool {
        let (proxy, was_member) = (&proxies[slot], self.members.contains(slot));
        let is_fellow = |other| self.waiting.contains(other) && are_alike(proxy, &proxies[other]);
        let is_member = near.iter().any(|&(other, _)| {
            is_fellow(other) && (was_member || is_deep_in(proxy, &proxies[other]))
        });
        if is_member {
            near.retain(|&(other, _)| !is_fellow(other));
        }
        is_member
    }

    pub(super) fn remove(&mut self, slot: Slot<Proxy>) {
        self.waiting.remove(slot);
        self.members.remove(slot);
    }
}

/// Whether two proxies could be of one crowd.
fn are_alike(a: &Proxy, b: &Proxy) -> bool {
    (a.kind, a.role) == (b.kind, b.role)
}

/// Whether two that are alike, and may collide, have their middles well inside each other.
#[inline]
pub(super) fn is_deep_in(a: &Proxy, b: &Proxy) -> bool {
    let depth = DEEP * a.size.min(b.size);
    a.pose.position.distance_squared(b.pose.position) < depth * depth
        && are_alike(a, b)
        && !a.is_unbounded()
        && a.may_collide(b)
}

/// For two proxies at exactly one point: a slight offset, in sizes, that gives each pair a way of its own to part. Were
/// that the same for all, they would stack up in a line. It is the difference of a place for each proxy, so that one
/// expansion opens every pair.
pub(super) fn nudge(proxies: [Slot<Proxy>; 2]) -> Vec3A {
    // The multiples of these spread evenly over a cube.
    const STRIDES: DVec3 = DVec3::new(0.819_172_513, 0.671_043_607, 0.549_700_478);
    let [a, b] = proxies.map(|proxy| (STRIDES * proxy.index() as f64).fract().as_vec3a());
    (b - a).normalize_or(Vec3A::Y) * 1e-3
}
