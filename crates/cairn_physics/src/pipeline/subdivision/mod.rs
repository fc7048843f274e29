//! Step subdivision, for islands whose contacts go out of date within a step.
//!
//! Such an island takes each half of the step as a step of its own, with collision and CCD, and
//! either half may be halved again. Each such part is an *interval*. The ordinary stages do the
//! work, with only the island [awake]. So an interval may write all that they do: bodies, joints,
//! the constraint graph, and the state of collision. The scene's `prediction` and awake sets are
//! the interval's meanwhile, and are those of the whole step again when `run` returns.
//!
//! `Stages::run_ccd` is here too. It runs continuous collision detection (CCD) after the whole step
//! and after each interval. An island is *rejected* if the solver discards its result, and
//! *retried* if it must take the step or interval again in halves, for that reason or because of
//! CCD.

mod awake;
mod loads;
mod timeline;
mod trajectory;

use awake::AwakeSets;
use loads::LoadSums;
use timeline::Timeline;

use super::bounds::Bounds;
use super::breaking::Breaking;
use super::ccd::{Attempt, Ccd};
use super::context::StepContext;
use super::pre_solve::GapRates;
use super::sensors::Crossings;
use super::{collide, dynamics};
use crate::body::BodyId;
use crate::collision::{NarrowPhase, PairChange, Prediction};
use crate::graph::Island;
use crate::pool::Slot;
use crate::scene::Scene;
use crate::solver::{Overload, Solver};
use crate::stats::StepStats;

/// The state of the stage. Only `crossings` means anything between two calls.
#[derive(Clone, Default)]
pub(crate) struct Subdivision {
    /// Where each body is in time, and the path by which it got there.
    timeline: Timeline,
    /// The constraints' loads, summed over the intervals so far.
    loads: LoadSums,
    /// What is awake in the whole step, while the scene holds what is awake in an interval.
    whole_step: AwakeSets,
    /// A separate solver for intervals, so that the world's solver keeps the memory of the whole
    /// step.
    solver: Solver,
    /// The figures of the present interval.
    stats: StepStats,
    /// The bodies that were subdivided, and the sensor pairs that overlapped in an interval.
    pub crossings: Crossings,
}

/// The stages that each interval runs again, and the step's results that it adds to.
pub(crate) struct Stages<'a> {
    pub context: StepContext<'a>,
    pub narrow_phase: &'a mut NarrowPhase,
    /// Lets the manifolds that went through the pre-solve hook be rewound with their bodies.
    pub gap_rates: &'a mut GapRates,
    pub breaking: &'a mut Breaking,
    pub bounds: &'a mut Bounds,
    pub ccd: &'a mut Ccd,
    /// Gets the bodies that were stopped because they would have left the engine's limits.
    pub runaways: &'a mut Vec<BodyId>,
    pub stats: &'a mut StepStats,
}

/// An interval of a step. Its times are shares of the step.
#[derive(Clone, Copy)]
pub(crate) struct Interval {
    start: f32,
    /// How many times the step has been halved to give this interval.
    halvings: u32,
}

impl Interval {
    const WHOLE: Self = Self { start: 0.0, halvings: 0 };

    fn length(self) -> f32 {
        1.0 / (1 << self.halvings) as f32
    }

    fn end(self) -> f32 {
        self.start + self.length()
    }

    fn halves(self) -> [Self; 2] {
        let first = Self { halvings: self.halvings + 1, ..self };
        [first, Self { start: first.end(), ..first }]
    }
}

impl Subdivision {
    /// Takes the step in intervals for these islands, which are back at the start of the step.
    pub fn run(&mut self, scene: &mut Scene, stages: &mut Stages, islands: &[Slot<Island>]) {
        let prediction = scene.prediction;
        self.timeline.begin(scene, islands);
        self.whole_step.swap_with(scene);
        Interval::WHOLE.halves().into_iter().for_each(|half| self.take(scene, stages, half));
        scene.prediction = prediction;
        self.timeline.put_at_end(scene);
        follow_bodies(scene, stages, Interval::WHOLE);
        self.whole_step.swap_with(scene);

        // Islands have merged meanwhile, and sleeping ones have woken.
        let merged = scene.graph.awake.iter().filter(|&it| !scene.graph.islands.contains(it));
        merged.collect::<Vec<_>>().into_iter().for_each(|island| scene.graph.awake.remove(island));
        for body in self.timeline.drain_subdivided() {
            self.crossings.subdivided.insert(body);
            awake::include(scene, body);
        }
        self.loads.publish(scene);
    }

    /// Takes one interval, and then its halves for the islands that need them.
    fn take(&mut self, scene: &mut Scene, stages: &mut Stages, interval: Interval) {
        let (context, halvings) = (stages.context, interval.halvings);
        scene.prediction = Prediction::new(
            context.settings,
            scene.fields.strongest_gravity(),
            self.timeline.dt() * interval.length(),
        );
        self.collide(scene, stages, interval);
        self.solve(scene, stages, interval);

        let input = dynamics::input(scene, context, halvings);
        let rejected = self.solver.reject_for_subdivision(&input, &mut self.stats);
        stages.stats.add_interval(&self.stats, scene.graph.awake.len());
        let runaways =
            dynamics::commit(&mut self.solver, scene, stages.gap_rates, context, halvings);
        stages.runaways.extend(runaways);
        self.timeline.count_attempt(scene);
        rejected.iter().for_each(|&island| awake::exclude(scene, island));
        let mut retried = stages.run_ccd(scene, &rejected, Some((self, interval)));
        retried.iter().for_each(|&island| awake::exclude(scene, island));
        retried.extend(rejected);

        self.crossings.add_interval(scene, &retried.iter().copied().collect());
        self.loads.add_interval(scene, interval.length());
        self.timeline.extend(scene, [interval.start, interval.end()]);
        if !retried.is_empty() {
            interval.halves().into_iter().for_each(|half| self.take(scene, stages, half));
        }
    }

    /// Finds the contacts at the start of an interval, again for as long as they bring in more
    /// bodies.
    fn collide(
        &mut self,
        scene: &mut Scene,
        stages: &mut Stages,
        Interval { start, .. }: Interval,
    ) {
        loop {
            self.timeline.resume_at(scene, start);
            self.add_new_pairs(scene, stages.context, start);
            update_contacts(scene, stages);
            if !self.timeline.admit_woken(scene, &mut self.loads, stages.gap_rates, start) {
                break;
            }
        }
    }

    /// Runs the broad phase, and puts the new neighbours back to `time`.
    fn add_new_pairs(&mut self, scene: &mut Scene, context: StepContext, time: f32) {
        scene.add_new_pairs(context.team);
        self.whole_step.take_other_pairs(scene);
        self.timeline.rewind_neighbours(scene, time);
    }

    /// Solves an interval, again for as long as overloaded joints start to slip in it. Such a joint
    /// acts as dry friction until the step ends, and is then removed.
    fn solve(&mut self, scene: &mut Scene, stages: &mut Stages, interval: Interval) {
        for solve_number in 1.. {
            dynamics::update_carriers(&mut scene.graph, &scene.joints, &scene.bodies);
            let team = dynamics::team(&scene.graph, stages.context);
            let input = dynamics::input(scene, stages.context, interval.halvings);
            self.solver.assemble(team, &input, &mut self.stats);
            self.solver.solve(team, &input, &mut self.stats);
            let mut overloads = self.solver.overloads(&scene.joints);
            // A joint's break force and torque apply to its mean load over the whole step.
            overloads.retain(|&Overload { joint, load, .. }| {
                let mean = self.loads.joint_load(joint) + load * interval.length();
                scene.joints[joint].overload(mean) > 1.0
            });
            if !stages.breaking.yield_joints(scene, overloads, solve_number) {
                break;
            }
            // A joint that has started to slip has woken any kinematic body that it is attached to.
            self.timeline.admit_woken(scene, &mut self.loads, stages.gap_rates, interval.start);
        }
    }
}

impl Stages<'_> {
    /// Moves the proxies, which are the shapes that collide, after a step's result has been stored,
    /// and checks the fast ones for tunnelling. It may add pairs, and put bodies back. Returns the
    /// islands that must be taken again in halves, besides those that the solver has `rejected`.
    /// `within` is `None` for the whole step.
    pub fn run_ccd(
        &mut self,
        scene: &mut Scene,
        rejected: &[Slot<Island>],
        within: Option<(&mut Subdivision, Interval)>,
    ) -> Vec<Slot<Island>> {
        let interval = within.as_ref().map_or(Interval::WHOLE, |&(_, interval)| interval);
        follow_bodies(scene, self, interval);
        let Scene { proxies, broad_phase, prediction, .. } = scene;
        let any_grew = self.bounds.enclose_fast_paths(proxies, broad_phase, *prediction);
        let timeline = match within {
            Some((subdivision, _)) => {
                if any_grew {
                    subdivision.add_new_pairs(scene, self.context, interval.start);
                }
                subdivision.timeline.move_neighbours_to(scene, interval.end());
                Some(&subdivision.timeline)
            }
            None => {
                if any_grew {
                    scene.add_new_pairs(self.context.team);
                }
                None
            }
        };
        let attempt = Attempt {
            halvings: interval.halvings,
            rejected: rejected.iter().copied().collect(),
            attempts_of: &|body| timeline.map_or(0, |timeline| timeline.attempts(body)),
        };
        let fast = self.bounds.fast_proxies();
        let corrections = self.ccd.check(scene, fast, &attempt, self.context.settings);
        self.stats.clamped_bodies += corrections.clamped_bodies();
        corrections.apply(scene, self.gap_rates)
    }
}

/// The narrow phase of an interval. A pair with a pre-solve hook keeps the points that the user
/// gave it. No pair is removed, since it may have an impulse to report.
fn update_contacts(scene: &mut Scene, stages: &mut Stages) {
    let hooked = scene.pairs.awake.iter().filter(|&pair| scene.pairs.pool[pair].has_hook);
    hooked.collect::<Vec<_>>().into_iter().for_each(|pair| scene.pairs.awake.remove(pair));
    collide::update_manifolds(stages.narrow_phase, scene, stages.context.team);
    for (pair, change) in stages.narrow_phase.changes() {
        match change {
            PairChange::KernelChanged => scene.relink(pair),
            PairChange::Separated => scene.clear_pair(pair),
            PairChange::Asleep | PairChange::NeedsHook => {}
        }
    }
}

/// Moves the awake proxies to their bodies after `interval`, and notes the fast ones.
fn follow_bodies(scene: &mut Scene, stages: &mut Stages, interval: Interval) {
    let Scene { proxies, awake_proxies, bodies, prediction, .. } = scene;
    let (team, is_interval) = (stages.context.team, interval.halvings > 0);
    stages.bounds.follow_bodies(team, proxies, awake_proxies, bodies, *prediction, is_interval);
}
