//! Runs the narrow phase, and applies what it found to the pairs and the constraint graph.
//!
//! A *proxy* is one convex solid or mesh of a collider, and a *pair* is two proxies that are near
//! each other.

use super::pre_solve::PreSolve;
use crate::collision::{NarrowPhase, NarrowPhaseInput, PairChange};
use crate::parallel::Team;
use crate::scene::Scene;
use crate::simd::PREFETCH_DISTANCE;
use crate::tuning::ITEMS_PER_THREAD;

/// Updates the manifolds of the awake pairs. Of the scene it writes only `pairs`.
pub(crate) fn update_manifolds(narrow_phase: &mut NarrowPhase, scene: &mut Scene, team: Team) {
    let input = NarrowPhaseInput {
        proxies: &scene.proxies,
        awake: &scene.awake_proxies,
        colliders: &scene.colliders,
        attachments: &scene.attachments,
        broad_phase: &scene.broad_phase,
        prediction: scene.prediction,
    };
    let team = team.sized_for(scene.pairs.awake.len() / ITEMS_PER_THREAD);
    narrow_phase.run(team, &mut scene.pairs, input);
}

/// Links the contacts that have begun into the graph, which merges and wakes islands, and unlinks
/// those that have ended. It also removes the pairs that are no longer near, and takes sleeping
/// ones out of the awake set. A pair with a pre-solve hook is left to `pre_solve`.
pub(crate) fn update_graph(
    narrow_phase: &NarrowPhase,
    scene: &mut Scene,
    pre_solve: &mut PreSolve,
) {
    // Sleeping pairs go first, so that an island that wakes below gets all its pairs back.
    let asleep = narrow_phase.changes().filter(|&(_, change)| change == PairChange::Asleep);
    asleep.for_each(|(pair, _)| scene.pairs.awake.remove(pair));
    let ahead = |distance| narrow_phase.changes().map(|(pair, _)| pair).skip(distance);
    let (mut near, mut far) = (ahead(PREFETCH_DISTANCE), ahead(2 * PREFETCH_DISTANCE));
    for (pair, change) in narrow_phase.changes() {
        far.next().inspect(|&next| scene.pairs.prefetch(next));
        near.next().inspect(|&next| scene.pairs.prefetch_lists(scene.pairs.pool[next].proxies));
        match change {
            PairChange::Asleep => {}
            PairChange::Separated => scene.remove_pair(pair),
            PairChange::KernelChanged => scene.relink(pair),
            PairChange::NeedsHook => pre_solve.offer(pair),
        }
    }
}
