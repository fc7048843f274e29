//! Defines an *attempt*, which is the solved step that continuous collision detection (CCD) checks
//! and may undo, and lists the obstacles of a proxy in it. It only reads the scene.
//!
//! A *proxy* is one convex solid or mesh of a collider, and a *pair* is two proxies that are near
//! each other. A pair's *size* is the width of its thinner shape. An *interval* is one part of a
//! step that has been subdivided by halving.

use crate::body::{Body, BodyKind};
use crate::collision::{Pair, PairKind, Proxy};
use crate::graph::Island;
use crate::pool::{Slot, SlotSet};
use crate::scene::Scene;

/// An overlap of this share of the size is deep. A ball then has its centre on the other's surface.
pub(super) const DEEP_OVERLAP: f32 = 0.5;

/// An overlap may grow by this share of the size from the softness of contacts alone.
pub(super) const OVERLAP_TOLERANCE: f32 = 0.02;

/// A step, or one interval of a subdivided step, that has been solved and written to the scene.
pub(crate) struct Attempt<'a> {
    /// How many times the step has been halved.
    pub halvings: u32,
    /// The islands whose result the solver has rejected. They will take the step again in halves.
    pub rejected: SlotSet<Island>,
    /// How many intervals a body has tried in this step.
    pub attempts_of: &'a dyn Fn(Slot<Body>) -> u32,
}

impl Attempt<'_> {
    /// The pairs in which something should have stopped a proxy, each with the other proxy. Sensors
    /// and the bodies of rejected islands stop nothing, and nor does a pair that the pre-solve hook
    /// has modified.
    pub(super) fn obstacles<'a>(
        &self,
        scene: &'a Scene,
        proxy: Slot<Proxy>,
    ) -> impl Iterator<Item = (Slot<Pair>, &'a Proxy)> {
        let near = scene.pairs.of(proxy).iter().map(|it| (it.pair, &scene.proxies[it.proxy]));
        near.filter(|&(pair, other)| {
            let is_rejected = other.kind == BodyKind::Dynamic
                && self.rejected.contains(scene.graph.island_of(other.body));
            let Pair { is_modified, kind, .. } = scene.pairs.pool[pair];
            !is_rejected && !is_modified && !matches!(kind, PairKind::Sensor { .. })
        })
    }
}
