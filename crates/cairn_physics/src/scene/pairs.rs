//! Makes and removes the pairs of nearby proxies, and keeps the constraint graph in step with their
//! manifolds.
//!
//! A *proxy* is one convex solid or mesh of a collider. These methods write the pairs, their
//! manifolds, the graph and the broad phase's search state. A new link may merge and wake islands.

use super::Scene;
use crate::collider::Collider;
use crate::collision::{NewPair, Pair, PairKind, Proxy};
use crate::graph::Constraint;
use crate::parallel::Team;
use crate::pool::{Pool, Slot};
use crate::simd::PREFETCH_DISTANCE;
use crate::tuning::ITEMS_PER_THREAD;

/// A new contact between sleeping bodies wakes them if it is deeper than this share of the thinner
/// shape's width.
const WAKING_OVERLAP: f32 = 0.01;

/// A broad-phase query costs about as much as this many items of another stage.
const QUERY_COST: usize = 4;

/// The pair that two proxies make.
fn new_pair(proxies: &Pool<Proxy>, colliders: &Pool<Collider>, pair: [Slot<Proxy>; 2]) -> NewPair {
    let [a, b] = pair.map(|proxy| &proxies[proxy]);
    let [first, second] = [a, b].map(|proxy| &colliders[proxy.collider].desc);
    let has_hook = first.reviewed || second.reviewed;
    let reports_impacts = first.impacts.or(second.impacts).is_some();
    let has_sensor = !(a.is_solid() && b.is_solid());
    let kind = match has_sensor {
        // A sensor pair with a pre-solve hook starts muted, so that one that is found late in a
        // step reports nothing before the hook has run.
        true => PairKind::Sensor { inside: false, muted: has_hook },
        false if a.is_mesh() || b.is_mesh() => PairKind::Mesh,
        false => PairKind::Convex,
    };
    let is_reporting = has_sensor || reports_impacts || first.events || second.events;
    NewPair { proxies: pair, kind, has_hook, reports_impacts, is_reporting }
}

impl Scene {
    /// Runs the broad phase for the proxies that have new bounds, and adds the pairs that it finds.
    pub fn add_new_pairs(&mut self, team: Team) {
        let team = team.sized_for(self.broad_phase.moved_count() / (ITEMS_PER_THREAD / QUERY_COST));
        let (proxies, colliders) = (&self.proxies, &self.colliders);
        self.broad_phase.search(team, proxies, &self.pairs, |pair| {
            let is_excluded = self.joints.excludes(pair.map(|proxy| proxies[proxy].body));
            (!is_excluded).then(|| new_pair(proxies, colliders, pair))
        });
        let mut ahead = self.broad_phase.found().skip(PREFETCH_DISTANCE);
        for new in self.broad_phase.found() {
            ahead.next().inspect(|next| self.pairs.prefetch_lists(next.proxies));
            self.pairs.insert(new);
        }
    }

    /// The pair that two proxies make.
    #[cfg(feature = "serialize")]
    pub fn new_pair(&self, proxies: [Slot<Proxy>; 2]) -> NewPair {
        new_pair(&self.proxies, &self.colliders, proxies)
    }

    pub fn remove_pair(&mut self, pair: Slot<Pair>) {
        // Most pairs part without points, and so without a link. A hook's edits are linked later.
        if self.pairs.has_points(pair) || self.pairs.pool[pair].has_hook {
            let manifolds = self.pairs.manifold_slots(pair);
            manifolds.for_each(|slot| self.graph.unlink(Constraint::Contact(slot)));
        }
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
