//! The state that lasts from one step to the next, and the edits that keep it consistent.
//!
//! The stages of a step are in [`pipeline`](crate::pipeline). Each borrows from here what it needs.
//! The edits are in the submodules. A *proxy* is one convex solid or mesh of a collider, and a
//! *pair* is two proxies that are near each other.

mod bodies;
mod colliders;
pub(crate) mod contacts;
mod custom;
mod dirty;
mod fields;
mod joints;
mod pairs;
mod terrain;
mod wake;

use dirty::Dirty;

use crate::body::{Body, BodyDesc, BodyKind};
use crate::collider::Collider;
use crate::collision::{Attachments, BroadPhase, Pair, Pairs, Prediction, Proxy};
use crate::custom::CustomConstraints;
use crate::field::Fields;
use crate::graph::Graph;
use crate::joint::Joints;
use crate::math::WorldPoint;
use crate::pool::{Pool, Slot, SlotSet};

/// Bodies, colliders and joints, with the contacts and islands among them.
#[derive(Clone)]
pub(crate) struct Scene {
    pub bodies: Pool<Body>,
    pub colliders: Pool<Collider>,
    pub proxies: Pool<Proxy>,
    /// The colliders of each body, and the proxies of each collider.
    pub attachments: Attachments,
    pub joints: Joints,
    pub custom: CustomConstraints,
    /// The regions of gravity, wind and water.
    pub fields: Fields,
    /// The simulated time in seconds, which sets the phase of waves.
    pub time: f64,
    pub broad_phase: BroadPhase,
    pub pairs: Pairs,
    /// The constraint graph, with its islands and colours.
    pub graph: Graph,
    /// The proxies of the bodies in awake islands.
    pub awake_proxies: SlotSet<Proxy>,
    /// The bodies that were awake in the last solve.
    pub moved: SlotSet<Body>,
    /// The step length and extra contact margin that the bounds of the proxies were fitted for.
    pub prediction: Prediction,
    /// The point that the `f32` positions of the public interface are relative to. A step reads it
    /// only to report positions.
    pub origin: WorldPoint,
    /// The edits that have yet to be applied.
    pub dirty: Dirty,
    /// Scratch space for the bodies to wake. It is empty between calls.
    neighbours: Vec<Slot<Body>>,
}

impl Default for Scene {
    /// A scene with only the [`GROUND`](crate::body::GROUND).
    fn default() -> Self {
        let (mut bodies, mut graph) = (Pool::default(), Graph::default());
        let desc = BodyDesc::new(BodyKind::Static);
        graph.add_body(bodies.insert(Body { desc, ..Body::default() }), BodyKind::Static);
        Self {
            bodies,
            graph,
            colliders: Pool::default(),
            proxies: Pool::default(),
            attachments: Attachments::default(),
            joints: Joints::default(),
            custom: CustomConstraints::default(),
            fields: Fields::default(),
            time: 0.0,
            broad_phase: BroadPhase::default(),
            pairs: Pairs::default(),
            awake_proxies: SlotSet::default(),
            moved: SlotSet::default(),
            prediction: Prediction::default(),
            origin: WorldPoint::ZERO,
            dirty: Dirty::default(),
            neighbours: Vec::new(),
        }
    }
}

impl Scene {
    /// The pairs of all the proxies of a body.
    pub fn pairs_of(&self, body: Slot<Body>) -> impl Iterator<Item = Slot<Pair>> {
        let neighbours = self.attachments.proxies_of(body).flat_map(|proxy| self.pairs.of(proxy));
        neighbours.map(|neighbour| neighbour.pair)
    }

    /// The two proxies of a pair, in the pair's order.
    pub fn proxies_of(&self, pair: Slot<Pair>) -> [&Proxy; 2] {
        self.pairs.pool[pair].proxies.map(|proxy| &self.proxies[proxy])
    }

    /// The two bodies of a pair, in the pair's order.
    pub fn bodies_of(&self, pair: Slot<Pair>) -> [Slot<Body>; 2] {
        self.proxies_of(pair).map(|proxy| proxy.body)
    }
}
