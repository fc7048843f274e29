//! Continuous collision detection (CCD): checks a step for tunnelling, once its result has been
//! written to the scene.
//!
//! Speculative contacts are found along the path that a body is on when a step begins, and take its
//! surface to move in straight lines. A blow, a ricochet, a large force or a fast spin can deflect
//! the body from that path. The body is then paired with all that lies along the path that it
//! really took. If it has [sunk into something or met a ghost contact](verify) there, its island
//! takes the step again in shorter intervals.
//!
//! An island that is too large to be subdivided, or whose intervals are as short as they get, has
//! its fast bodies [clamped](clamp) to their time of impact. Clamping is the last resort.
//!
//! An *attempt* is the solved step or interval that is checked. The check only reads the scene.
//! `Corrections::apply` then clamps bodies, and puts the retried islands' bodies back, with their
//! manifolds and their joints' angles.

mod attempt;
mod candidates;
mod clamp;
mod verify;

pub(crate) use attempt::Attempt;
pub(crate) use candidates::bodies_near_fast_spinners;
use clamp::Clamp;
pub(crate) use verify::imminent_manifolds;

use super::pre_solve::GapRates;
use crate::body::Body;
use crate::collision::Proxy;
use crate::graph::Island;
use crate::pool::{Slot, SlotSet};
use crate::scene::Scene;
use crate::settings::Settings;
use crate::solver::{may_halve, may_halve_for_ccd};

/// The working memory of the stage.
#[derive(Clone, Default)]
pub(crate) struct Ccd {
    /// Scratch space for the bodies to check. It is empty between calls.
    candidates: Vec<Slot<Body>>,
}

/// What must be undone of an attempt.
#[derive(Default)]
pub(crate) struct Corrections {
    /// The islands that go back to the start of the attempt, and repeat it in halves.
    retried: SlotSet<Island>,
    /// The bodies of other islands that stop at their time of impact.
    clamps: Vec<Clamp>,
}

impl Ccd {
    /// Checks the bodies that may have passed through something. `fast` are the attempt's fast
    /// proxies.
    pub fn check(
        &mut self,
        scene: &Scene,
        fast: &[Slot<Proxy>],
        attempt: &Attempt,
        settings: &Settings,
    ) -> Corrections {
        let Corrections { mut retried, mut clamps } = Corrections::default();
        // `swept` is false in the papers' scheme, which has no CCD.
        if scene.prediction.swept {
            candidates::collect(scene, fast, attempt, &mut self.candidates);
        }
        for body in self.candidates.drain(..) {
            let slot = scene.graph.island_of(body);
            if attempt.rejected.contains(slot) || retried.contains(slot) {
                continue;
            }
            let (island, clamp) = (&scene.graph.islands[slot], clamp::find(scene, body, attempt));
            // The cost of halving is capped. A body that would tunnel gets a higher cap below.
            let is_affordable = may_halve(island, attempt.halvings, settings);
            let subdivides = match clamp {
                None => is_affordable && !verify::contacts_held(scene, body, attempt),
                // A pre-solve hook cannot run within an interval, so intervals would not make this
                // contact.
                Some(clamp) if scene.pairs.pool[clamp.pair].has_hook => false,
                Some(_) if is_affordable => true,
                Some(_) => {
                    let tried = island.bodies.iter().map(|&it| (attempt.attempts_of)(it)).max();
                    may_halve_for_ccd(island, attempt.halvings, tried.unwrap_or(0), settings)
                }
            };
            if subdivides && !clamp::starts_deep_in_static(scene, body) {
                retried.insert(slot);
            } else {
                clamps.extend(clamp);
            }
        }
        clamps.retain(|clamp| !retried.contains(scene.graph.island_of(clamp.body)));
        Corrections { retried, clamps }
    }
}

impl Corrections {
    /// How many bodies are clamped to their own time of impact.
    pub fn clamped_bodies(&self) -> usize {
        self.clamps.len()
    }

    /// Moves the clamped bodies and the retried islands back. Returns the retried islands, which
    /// are now where they began the attempt.
    pub fn apply(self, scene: &mut Scene, gap_rates: &mut GapRates) -> Vec<Slot<Island>> {
        clamp::apply(scene, self.clamps);
        for island in self.retried.iter() {
            for index in 0..scene.graph.islands[island].bodies.len() {
                let slot = scene.graph.islands[island].bodies[index];
                let body = &mut scene.bodies[slot];
                body.set_state(body.previous);
                rewind_constraints(scene, gap_rates, slot, scene.prediction.dt);
            }
        }
        self.retried.iter().collect()
    }
}

/// Updates the manifolds and joints of a body that has been put back in time by `seconds`.
pub(crate) fn rewind_constraints(
    scene: &mut Scene,
    gap_rates: &mut GapRates,
    body: Slot<Body>,
    seconds: f32,
) {
    scene.attachments.proxies_of(body).for_each(|proxy| scene.pairs.invalidate_all_of(proxy));
    for &joint in scene.joints.by_body.of(body) {
        scene.joints.pool[joint].rewind_turns(body, &scene.bodies[body], seconds);
    }
    // A new manifold would lose a pre-solve hook's changes, so its gaps are run backwards instead.
    let hooked = scene.pairs_of(body).filter(|&pair| scene.pairs.pool[pair].has_hook);
    for slot in hooked.flat_map(|pair| scene.pairs.manifold_slots(pair)).collect::<Vec<_>>() {
        gap_rates.rewind(slot, &mut scene.pairs.manifolds[slot.index()], seconds);
    }
}
