//! The world's methods that take a step, whole or phase by phase. Each calls its
//! [stages](crate::pipeline) in order, and lends them the state that they read or write. Together
//! they may write all of the world's simulated state, and its statistics.

use super::{Assembly, World};
use crate::collision::Prediction;
use crate::error::{Error, check_range};
use crate::graph::Island;
use crate::limits::{MAX_TIMESTEP, MIN_TIMESTEP};
use crate::pipeline::subdivision::Stages;
use crate::pipeline::{accuracy, collide, dynamics, events};
use crate::pool::Slot;
use crate::scene::Scene;
use crate::stats::{Accuracy, StepStats};
use crate::work::Work;

impl World {
    /// Advances the world by `dt` seconds.
    ///
    /// This is [`begin_step`](Self::begin_step), [`find_pairs`](Self::find_pairs),
    /// [`find_contacts`](Self::find_contacts), [`assemble`](Self::assemble), [`solve`](Self::solve)
    /// and [`finish_step`](Self::finish_step).
    pub fn step(&mut self, dt: f32) -> Result<(), Error> {
        self.begin_step(dt)?;
        self.find_pairs();
        self.find_contacts();
        self.assemble();
        self.solve();
        self.finish_step();
        Ok(())
    }

    /// Starts a step of `dt` seconds.
    pub fn begin_step(&mut self, dt: f32) -> Result<(), Error> {
        check_range("timestep", dt, MIN_TIMESTEP..=MAX_TIMESTEP)?;
        (self.config.limited_work, self.assembly) = (None, Assembly::Stale);
        let mut refined = std::mem::take(&mut self.stats.refined);
        refined.clear();
        self.stats = StepStats {
            refined,
            accuracy: self.config.settings.measure_accuracy.then(Accuracy::default),
            threads: self.config.executor.threads(),
            ..StepStats::default()
        };
        let field_gravity = self.scene.fields.strongest_gravity();
        self.scene.set_prediction(Prediction::new(&self.config.settings, field_gravity, dt));
        Ok(())
    }

    /// Takes in the edits since the last step, so that queries see them. A step does this by
    /// itself.
    pub fn apply_edits(&mut self) {
        self.scene.apply_edits();
    }

    /// The broad phase: finds the shapes that have come near each other.
    pub fn find_pairs(&mut self) {
        let (scene, context) = (&mut self.scene, self.config.context());
        let start = context.executor.now();
        scene.apply_edits();
        // A crowd is many shapes in one place, most of whose pairs have been put off.
        scene.broad_phase.revisit_crowds();
        scene.add_new_pairs(context.team);
        self.stats.times.broad_phase += context.executor.since(start);
    }

    /// The narrow phase: finds contact points, and joins, wakes and splits islands by them. Then it
    /// finds what fields do to the bodies that are awake.
    pub fn find_contacts(&mut self) {
        let (scene, context) = (&mut self.scene, self.config.context());
        let (start, times) = (context.executor.now(), &mut self.stats.times);
        scene.apply_edits();
        self.pre_solve.reset(&mut scene.pairs);
        collide::update_manifolds(&mut self.narrow_phase, scene, context.team);
        times.narrow_phase = context.executor.since(start);

        collide::update_graph(&self.narrow_phase, scene, &mut self.pre_solve);
        self.sleep.wake_around_kinematic_bodies(scene);
        scene.graph.split_due_islands(&|body| scene.bodies[body].center);
        if scene.prediction.dt > 0.0 {
            self.environments.update(scene, context.team, context.settings.gravity.into());
        }
        self.assembly = Assembly::Stale;
        times.islands = context.executor.since(start).saturating_sub(times.narrow_phase);
    }

    /// The number of awake bodies, contacts and joints, to which the time of a substep is about
    /// proportional.
    pub fn problem_size(&self) -> usize {
        dynamics::problem_size(&self.scene.graph)
    }

    /// Has this step do no more than `work`. Call it before [`assemble`](Self::assemble).
    pub fn limit_work(&mut self, work: Work) {
        let limited = work.within(&self.config.settings);
        self.stats.cut_substeps = self.config.settings.substeps - limited.substeps;
        (self.config.limited_work, self.assembly) = (Some(limited), Assembly::Stale);
    }

    /// Builds the complementarity problem of the awake islands.
    pub fn assemble(&mut self) {
        let (scene, context) = (&mut self.scene, self.config.context());
        let start = context.executor.now();
        scene.apply_edits();
        self.pre_solve.finish(scene);
        if scene.prediction.dt > 0.0 {
            // A carrier is the body that holds the axles of a gear joint.
            dynamics::update_carriers(&mut scene.graph, &scene.joints, &scene.bodies);
            let team = dynamics::team(&scene.graph, context);
            // The whole step is solved, so it has been halved zero times.
            self.solver.assemble(team, &dynamics::input(scene, context, 0), &mut self.stats);
            self.assembly = Assembly::Current;
        }
        self.stats.times.assemble += context.executor.since(start);
    }

    /// Solves the problem, moves the bodies and their bounds, and runs continuous collision
    /// detection (CCD). An island whose step went wrong takes it again in shorter intervals. After
    /// an edit it assembles again first.
    pub fn solve(&mut self) {
        if self.assembly == Assembly::Stale {
            self.assemble();
        }
        // The assembly is still stale if no step has begun.
        if self.assembly == Assembly::Stale {
            return;
        }
        self.solve_until_joints_hold();
        self.assembly = Assembly::Stale;

        let start = self.config.executor.now();
        let rejected = self.commit();
        let subdivision_time = self.check_and_subdivide(rejected);
        let Scene { proxies, broad_phase, prediction, .. } = &mut self.scene;
        self.bounds.refit(proxies, broad_phase, *prediction);
        self.stats.times.refine += subdivision_time;
        self.stats.times.finish =
            self.config.executor.since(start).saturating_sub(subdivision_time);
    }

    /// Ends a step: breaks joints, reports contacts and puts still islands to sleep.
    pub fn finish_step(&mut self) {
        let (scene, stats) = (&mut self.scene, &mut self.stats);
        let start = self.config.executor.now();
        scene.apply_edits();
        stats.helper_time = self.config.workers.dismiss();
        if let Some(accuracy) = &mut stats.accuracy {
            accuracy::measure(scene, accuracy);
        }
        self.sensors.detect(scene, &self.subdivision.crossings);
        self.sensors.store(&mut scene.pairs, &scene.proxies);
        events::update(&mut scene.pairs, &scene.proxies, &scene.colliders, &scene.bodies);
        self.impacts.update(scene);
        count_objects(scene, stats);
        scene.advance_custom(scene.prediction.dt);
        scene.time += f64::from(scene.prediction.dt);
        self.breaking.remove_broken(scene);
        self.sleep.sleep_still_islands(scene, self.config.settings.time_to_sleep);
        self.assembly = Assembly::Stale;
        stats.times.finish += self.config.executor.since(start);
    }

    /// Solves the assembled problem, again for as long as overloaded joints start to slip. Such a
    /// joint acts as dry friction until `finish_step` removes it.
    fn solve_until_joints_hold(&mut self) {
        for solve_number in 1.. {
            let (scene, context) = (&mut self.scene, self.config.context());
            let team = dynamics::team(&scene.graph, context);
            self.solver.solve(team, &dynamics::input(scene, context, 0), &mut self.stats);
            if !self.breaking.yield_joints(
                scene,
                self.solver.overloads(&scene.joints),
                solve_number,
            ) {
                break;
            }
            self.assemble();
        }
    }

    /// Stores the solver's result. Returns the islands whose result it rejects, to be subdivided.
    fn commit(&mut self) -> Vec<Slot<Island>> {
        let (scene, context) = (&mut self.scene, self.config.context());
        let rejected = self
            .solver
            .reject_for_subdivision(&dynamics::input(scene, context, 0), &mut self.stats);
        let gap_rates = &mut self.pre_solve.gap_rates;
        self.runaways = dynamics::commit(&mut self.solver, scene, gap_rates, context, 0);
        scene.moved.clear();
        let awake = scene.graph.awake_islands().flat_map(|(_, island)| &island.bodies);
        awake.for_each(|&body| scene.moved.insert(body));
        // Storing a result uses up a body's applied load. The rejected islands stored none, but
        // their intervals expect the load to have been used up too.
        for &body in rejected.iter().flat_map(|&island| &scene.graph.islands[island].bodies) {
            scene.bodies[body].consume_input();
        }
        rejected
    }

    /// Runs CCD, and takes the step again in intervals for the islands that CCD or the solver has
    /// `rejected`. Returns the time that the intervals took.
    fn check_and_subdivide(&mut self, mut rejected: Vec<Slot<Island>>) -> std::time::Duration {
        let context = self.config.context();
        let mut stages = Stages {
            context,
            narrow_phase: &mut self.narrow_phase,
            gap_rates: &mut self.pre_solve.gap_rates,
            breaking: &mut self.breaking,
            bounds: &mut self.bounds,
            ccd: &mut self.ccd,
            runaways: &mut self.runaways,
            stats: &mut self.stats,
        };
        rejected.extend(stages.run_ccd(&mut self.scene, &rejected, None));
        self.subdivision.crossings.clear();
        if rejected.is_empty() {
            return std::time::Duration::ZERO;
        }
        let start = context.executor.now();
        self.subdivision.run(&mut self.scene, &mut stages, &rejected);
        context.executor.since(start)
    }

    #[cfg(test)]
    pub(crate) fn solver_input(&mut self) -> crate::solver::SolverInput<'_> {
        dynamics::input(&self.scene, self.config.context(), 0)
    }
}

fn count_objects(scene: &Scene, stats: &mut StepStats) {
    // The ground does not count as a body.
    (stats.bodies, stats.awake_bodies) = (scene.bodies.len() - 1, scene.moved.len());
    (stats.islands, stats.awake_islands) = (scene.graph.islands.len(), scene.graph.awake.len());
    (stats.joints, stats.potential_contacts) = (scene.joints.pool.len(), scene.pairs.len());
}
