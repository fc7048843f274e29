//! Connects the solver to the scene: gives it its input, and stores its result. `world/step.rs`
//! calls it for a whole step, and `subdivision` for each *interval*, which is one part of a
//! subdivided step.
//!
//! Only `commit` and `update_carriers` write anything, and the latter writes only the graph.

use super::context::StepContext;
use super::pre_solve::GapRates;
use crate::body::{Body, BodyId};
use crate::graph::Graph;
use crate::joint::Joints;
use crate::parallel::Team;
use crate::pool::Pool;
use crate::scene::Scene;
use crate::solver::{Solver, SolverInput, SolverOutput};
use crate::tuning::ITEMS_PER_THREAD;

/// What the solver reads for a step, or for an interval of a step that has been halved `halvings`
/// times.
pub(crate) fn input<'a>(
    scene: &'a Scene,
    context: StepContext<'a>,
    halvings: u32,
) -> SolverInput<'a> {
    SolverInput {
        bodies: &scene.bodies,
        manifolds: &scene.pairs.manifolds,
        joints: &scene.joints,
        custom: &scene.custom.pool,
        graph: &scene.graph,
        settings: context.settings,
        work: context.work,
        executor: context.executor,
        dt: scene.prediction.dt,
        halvings,
    }
}

/// The number of awake bodies, contacts and joints, to which the time of a substep is about
/// proportional.
pub(crate) fn problem_size(graph: &Graph) -> usize {
    graph.awake_islands().map(|(_, island)| island.size()).sum()
}

/// The team of threads, sized for the awake islands.
pub(crate) fn team<'a>(graph: &Graph, context: StepContext<'a>) -> Team<'a> {
    context.team.sized_for(problem_size(graph) / ITEMS_PER_THREAD)
}

/// Tells the graph the carrier of each gear joint, which is the body that holds the axles. The
/// carrier changes with any hinge of the gear's wheels, so it is found before each assembly.
pub(crate) fn update_carriers(graph: &mut Graph, joints: &Joints, bodies: &Pool<Body>) {
    let carrier = |gear| Some((gear, joints[gear].carrier(joints, bodies)?));
    graph.set_carriers(joints.gears.iter().filter_map(carrier));
}

/// Writes the solver's result to the bodies, manifolds, joints, custom constraints and island
/// histories of the scene. `gap_rates` notes how fast the gaps changed in the manifolds that went
/// through the pre-solve hook. Returns the bodies that would have left the engine's limits, and
/// were stopped.
pub(crate) fn commit(
    solver: &mut Solver,
    scene: &mut Scene,
    gap_rates: &mut GapRates,
    context: StepContext,
    halvings: u32,
) -> Vec<BodyId> {
    let (team, mut runaways) = (team(&scene.graph, context), Vec::new());
    gap_rates.note_start(&scene.pairs.manifolds);
    let output = SolverOutput {
        bodies: scene.bodies.slots_mut(),
        manifolds: &mut scene.pairs.manifolds,
        joints: &mut scene.joints,
        custom: scene.custom.pool.slots_mut(),
        runaways: &mut runaways,
        is_interval: halvings > 0,
    };
    solver.commit(team, &mut scene.graph, output);
    gap_rates.note_end(&scene.pairs.manifolds, scene.prediction.dt);
    runaways.into_iter().map(|slot| BodyId(scene.bodies.handle(slot))).collect()
}
