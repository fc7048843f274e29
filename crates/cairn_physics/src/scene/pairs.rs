//! Makes and removes the pairs of nearby proxies, and keeps the constraint graph in step with their
//! manifolds.
//!
//! A *proxy* is one convex solid or mesh of a collider. These methods write the pairs, their
//! manifolds, the graph and the broad phase's search state. A new link may merge and wake islands.

use super::Scene;
use crate::collision::{Pair, PairKind, Proxy};
use crate::graph::Constraint;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::tuning::ITEMS_PER_THREAD;

/// A new contact between sleeping bodies wakes them if it is deeper than this share of the thinner
/// shape's width.
const WAKING_OVERLAP: f32 = 0.01;

/// A broad-phase query costs about as much as this many items of another stage.
const QUERY_COST: usize = 4;

impl Scene {
    /// Runs the broad phase for the proxies that have new bounds, and adds the pairs that it finds.
    pub fn add_new_pairs(&mut self, team: Team) {
        let team = team.sized_for(self.broad_phase.moved_count() / (ITEMS_PER_THREAD / QUERY_COST));
        let is_excluded = |bodies| self.joints.excludes(bodies);
        self.broad_phase.search(team, &self.proxies, &self.pairs, is_excluded);
        for proxies in self.broad_phase.found() {
            let pair = self.pairs.insert(self.new_pair(proxies));
            if self.is_reporting(&self.pairs.pool[pair]) {
                self.pairs.reporting.insert(pair);
            }
        }
    }

    /// The pair that two proxies make, before the narrow phase has seen it.
    pub fn new_pair(&self, proxies: [Slot<Proxy>; 2]) -> Pair {
        let [a, b] = proxies.map(|proxy| &self.proxies[proxy]);
        let [first, second] = [a, b].map(|proxy| &self.colliders[proxy.collider].desc);
        let has_hook = first.reviewed || second.reviewed;
        let reports_impacts = first.impacts.or(second.impacts).is_some();
        let kind = match a.is_solid() && b.is_solid() {
            // A sensor pair with a pre-solve hook starts muted, so that one that is found late in a
            // step reports nothing before the hook has run.
            false => PairKind::Sensor { inside: false, muted: has_hook },
            true if a.is_mesh() || b.is_mesh() => PairKind::Mesh,
            true => PairKind::Convex,
        };
        Pair { proxies, kind, has_hook, reports_impacts, ..Pair::default() }
    }

    /// Whether a pair has a sensor, or a collider that asks for events or impacts.
    pub fn is_reporting(&self, pair: &Pair) -> bool {
        let has_events =
            |&proxy: &Slot<Proxy>| self.colliders[self.proxies[proxy].collider].desc.events;
        matches!(pair.kind, PairKind::Sensor { .. })
            || pair.reports_impacts
            || pair.proxies.iter().any(has_events)
    }

    pub fn remove_pair(&mut self, pair: Slot<Pair>) {
        let manifolds = self.pairs.manifold_slots(pair);
        manifolds.for_each(|slot| self.graph.unlink(Constraint::Contact(slot)));
        self.pairs.remove(pair);
    }

    /// Removes all the contact points of a pair, and keeps the pair.
    pub fn clear_pair(&mut self, pair: Slot<Pair>) {
        for slot in self.pairs.manifold_slots(pair).collect::<smallvec::SmallVec<[_; 4]>>() {
            self.graph.unlink(Constraint::Contact(slot));
            self.pairs.manifolds[slot.index()].clear();
            (self.pairs.pool[slot].kernel, self.pairs.pool[slot].slack) = (None, Pair::STALE);
        }
    }

    /// Links a manifold into the constraint graph if it has points, and otherwise unlinks it. Only
    /// a manifold with points has a `kernel`, which is the solver's routine for it.
    pub fn relink(&mut self, slot: Slot<Pair>) {
        let (contact, bodies) = (Constraint::Contact(slot), self.bodies_of(slot));
        let Some(kernel) = self.pairs.pool[slot].kernel else { return self.graph.unlink(contact) };
        let manifold = &self.pairs.manifolds[slot.index()];
        let wakes = bodies.iter().any(|&body| self.graph.is_awake(body))
            || manifold.state.least_gap() < -WAKING_OVERLAP * manifold.coefficients.size;
        if wakes && !self.graph.is_linked(contact) {
            bodies.into_iter().for_each(|body| self.wake_island_of(body));
        }
        self.graph.link(contact, bodies, kernel);
    }
}
