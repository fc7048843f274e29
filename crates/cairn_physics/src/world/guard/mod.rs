//! The guard against tunnelling.
//!
//! Contacts are found along the path that a body is on when a step begins, and take its surface to move in straight
//! lines. A blow, a ricochet, a large force or a wild spin can put it on another path. Such a *stray* is paired with
//! all that lies along the way that it really took. If [its contacts have not held](verify) there, its island takes
//! the step again in parts.
//!
//! The [last resort](clamp) is for an island that is too large for that, or whose parts are as short as they get.

mod clamp;
mod verify;

use super::World;
use crate::BodyKind;
use crate::body::Body;
use crate::collision::{Pair, PairKind, Proxy};
use crate::graph::{Constraint, Island};
use crate::pool::{Slot, SlotSet};
use crate::solver::{may_halve, may_halve_further};

/// The overlap, as a share of its size, at which a ball has its centre on the surface.
const BURIED: f32 = 0.5;

/// What the guard must know of the step, or the part of one, that it checks.
pub(super) struct Attempt<'a> {
    /// How often the step has been halved.
    pub halvings: u32,
    /// The islands that have not taken it, and will take it in halves.
    pub withheld: SlotSet<Island>,
    /// How many parts a body has tried so far.
    pub parts_of: &'a dyn Fn(Slot<Body>) -> u32,
}

impl World {
    /// Has the bounds of the strays hold the way that they took. Returns whether any had to grow.
    pub(super) fn enclose_strays(&mut self) -> bool {
        let mut grown = std::mem::take(&mut self.scratch.proxies);
        let strays = self.scratch.strays.iter().filter(|_| self.prediction.swept);
        grown.extend(
            strays.filter(|&&proxy| self.proxies[proxy].enclose_last_step(self.prediction)),
        );
        self.broad_phase.update(&grown, &self.proxies);
        let any = !grown.is_empty();
        self.scratch.unfitted.append(&mut grown);
        self.scratch.proxies = grown;
        any
    }

    /// Checks the strays. Returns the islands that it has put back to the start.
    pub(super) fn guard_strays(&mut self, attempt: &Attempt) -> Vec<Slot<Island>> {
        let mut suspects = std::mem::take(&mut self.scratch.bodies);
        for &proxy in &self.scratch.strays {
            let own = &self.proxies[proxy];
            let near = || self.obstacles(proxy, attempt).map(|(_, other)| other);
            // What keeps to its path needs no check among solids. Triangles can miss it if it starts in one of them.
            let is_suspect = own.is_deflected
                || own.is_fast(attempt.halvings > 0)
                    && (attempt.halvings > 0 || near().any(Proxy::is_mesh));
            suspects.extend(is_suspect.then_some(own.body));
            // A sleeper cannot be checked, so the proxy stands in for it.
            let awake =
                |other: &Proxy| if self.graph.is_awake(other.body) { other.body } else { own.body };
            suspects.extend(near().filter(|other| own.may_have_swept(other)).map(awake));
        }
        self.scratch.strays.clear();
        suspects.extend(self.buried_bodies());
        match attempt.halvings {
            0 => suspects.extend(self.bodies_at_rotors().filter(|&it| self.graph.is_awake(it))),
            _ => suspects.extend(self.exposed_in_part()),
        }
        suspects.sort_by_key(|body| body.index());
        suspects.dedup();

        let (mut recalled, mut clamps) = (SlotSet::default(), Vec::new());
        for slot in suspects.drain(..).filter(|_| self.prediction.swept) {
            let (body, id) = (&self.bodies[slot], self.graph.island_of(slot));
            if attempt.withheld.contains(id) || recalled.contains(id) {
                continue;
            }
            let (island, clamp) = (&self.graph.islands[id], self.clamp(slot, attempt));
            let is_cheap = may_halve(island, attempt.halvings, &self.settings);
            let divides = match clamp {
                None => is_cheap && !self.contacts_held(slot, attempt),
                // A contact that the user has a say in cannot be made within a step.
                Some(clamp) if self.pairs.pool[clamp.pair].has_hook => false,
                Some(_) => {
                    let parts = || island.bodies.iter().map(|&it| (attempt.parts_of)(it)).max();
                    is_cheap
                        || may_halve_further(
                            island,
                            attempt.halvings,
                            parts().unwrap_or(0),
                            &self.settings,
                        )
                }
            };
            if divides && !self.starts_buried(body) {
                recalled.insert(id);
            } else {
                clamps.extend(clamp);
            }
        }
        self.scratch.bodies = suspects;
        clamps.retain(|clamp| !recalled.contains(self.graph.island_of(clamp.body)));
        self.hold_back_together(clamps);
        recalled.iter().for_each(|island| self.recall(island));
        recalled.iter().collect()
    }

    /// Those that lie deep in something that does not give way. Joints or a wedge could drag them through it, however
    /// slowly.
    fn buried_bodies(&self) -> impl Iterator<Item = Slot<Body>> {
        let islands =
            self.graph.awake_islands().filter(|(_, island)| island.history.error > BURIED);
        islands.flat_map(|(_, island)| &island.links).filter_map(|link| {
            let Constraint::Contact(pair) = link.constraint else { return None };
            let manifold = &self.pairs.manifolds[pair.index()];
            let side = link.bodies.iter().position(|&it| !self.bodies[it].is_dynamic())?;
            (manifold.state.least_gap() < -BURIED * manifold.coefficients.size)
                .then_some(link.bodies[1 - side])
        })
    }

    /// Those that an awake kinematic body [may hit unforeseen](Proxy::is_at_rotor).
    pub(super) fn bodies_at_rotors(&self) -> impl Iterator<Item = Slot<Body>> {
        let bodies = self.graph.awake_islands().map(|(_, island)| island.bodies[0]);
        let rotors = bodies.filter(|&body| self.graph.node(body).kind == BodyKind::Kinematic);
        rotors.flat_map(|body| self.bodies[body].proxies(&self.colliders)).flat_map(move |rotor| {
            let near = self.pairs.of(rotor).iter().map(|it| &self.proxies[it.proxy]);
            near.filter(move |it| it.is_near_fast_spinner(&self.proxies[rotor], self.prediction))
                .map(|it| it.body)
        })
    }

    /// Those that a part of a step may let through something, however slowly they move. They are at a rotor, which is
    /// not awake in a part, or near something that their hook has not been asked about.
    fn exposed_in_part(&self) -> impl Iterator<Item = Slot<Body>> {
        let is_exposed = |&proxy: &Slot<Proxy>| {
            self.pairs.of(proxy).iter().any(|it| {
                self.pairs.pool[it.pair].has_hook
                    || self.proxies[proxy]
                        .is_near_fast_spinner(&self.proxies[it.proxy], self.prediction)
            })
        };
        self.awake_proxies.iter().filter(is_exposed).map(|proxy| self.proxies[proxy].body)
    }

    /// The pairs of a proxy in which something should have stopped it, each with the other proxy.
    fn obstacles(
        &self,
        proxy: Slot<Proxy>,
        attempt: &Attempt,
    ) -> impl Iterator<Item = (Slot<Pair>, &Proxy)> {
        let all = self.pairs.of(proxy).iter().map(|it| (it.pair, &self.proxies[it.proxy]));
        all.filter(|&(pair, other)| {
            let is_withheld = other.kind == BodyKind::Dynamic
                && attempt.withheld.contains(self.graph.island_of(other.body));
            // The user may have let it through.
            !is_withheld
                && !self.overruled.contains(pair)
                && !matches!(self.pairs.pool[pair].kind, PairKind::Sensor { .. })
        })
    }

    /// Puts an island back where it began the step.
    fn recall(&mut self, island: Slot<Island>) {
        for index in 0..self.graph.islands[island].bodies.len() {
            let slot = self.graph.islands[island].bodies[index];
            let body = &mut self.bodies[slot];
            body.set_state(body.previous);
            self.undo_links(slot, self.prediction.dt);
        }
    }

    /// For a body that has been put back by these seconds.
    pub(super) fn undo_links(&mut self, slot: Slot<Body>, seconds: f32) {
        let body = &self.bodies[slot];
        body.proxies(&self.colliders).for_each(|proxy| self.pairs.invalidate_all_of(proxy));
        body.joints.iter().for_each(|&joint| self.joints[joint].turn_back(slot, body, seconds));
        let reviewed = self.pairs_of(slot).filter(|&pair| self.pairs.pool[pair].has_hook);
        for pair in reviewed.flat_map(|pair| self.pairs.manifold_slots(pair)).collect::<Vec<_>>() {
            self.reviewed_gaps.undo(pair, &mut self.pairs.manifolds[pair.index()], seconds);
        }
    }
}
