//! The stages of a step, in order.

use super::breaking::RETAKES;
use super::guard::Attempt;
use super::joints::exclusion_key;
use super::{Assembly, World};
use crate::collision::{NarrowPhase, NarrowPhaseInput, Pair, PairChange, Prediction};
use crate::error::check_range;
use crate::graph::Constraint;
use crate::limits::{MAX_TIMESTEP, MIN_TIMESTEP};
use crate::pool::Slot;
use crate::simd::{AHEAD, prefetch};
use crate::solver::SolverOutput;
use crate::tuning::ITEMS_PER_THREAD;
use crate::{Accuracy, BodyId, Error, StepStats, Work};

const BLOCK: usize = 256;

/// A new contact wakes a sleeper only if it is deeper than this share of the size, or with what is awake.
const WAKING_OVERLAP: f32 = 0.01;

/// What the solver reads. A macro, so that it borrows only those fields.
macro_rules! scene {
    ($world:ident) => {
        scene!($world, 0)
    };
    ($world:ident, $halvings:expr) => {
        $crate::solver::SolverInput {
            halvings: $halvings,
            bodies: &$world.bodies,
            manifolds: &$world.pairs.manifolds,
            joints: &$world.joints,
            graph: &$world.graph,
            settings: &$world.settings,
            work: $world.limited.unwrap_or($crate::Work::of(&$world.settings)),
            executor: &*$world.executor,
            has_breakable_joints: !$world.breakable.is_empty(),
            dt: $world.prediction.dt,
        }
    };
}
pub(super) use scene;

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
        self.limited = None;
        self.assembly = Assembly::Stale;
        let mut refined = std::mem::take(&mut self.stats.refined);
        refined.clear();
        let accuracy = self.settings.measure_accuracy.then(Accuracy::default);
        self.stats = StepStats {
            refined,
            accuracy,
            threads: self.executor.threads(),
            ..StepStats::default()
        };

        let prediction = Prediction::new(&self.settings, dt);
        let longer = dt > self.prediction.dt || prediction.envelope > self.prediction.envelope;
        self.prediction = prediction;
        self.apply_edits();
        if longer {
            self.graph
                .awake_islands()
                .flat_map(|(_, island)| &island.bodies)
                .for_each(|&body| self.edited.insert(body));
            self.apply_edits();
        }
        Ok(())
    }

    /// Takes in the edits since the last step, so that queries see them. A step does this by itself.
    pub fn apply_edits(&mut self) {
        if self.edited.is_empty() && self.edited_proxies.is_empty() {
            return;
        }
        let mut proxies = std::mem::take(&mut self.scratch.proxies);
        let mut edited = std::mem::take(&mut self.scratch.edited);
        edited.extend(self.edited.iter());
        for slot in edited.drain(..) {
            self.weigh(slot);
            let body = &self.bodies[slot];
            for proxy in body.proxies(&self.colliders) {
                if self.proxies[proxy].follow(body, self.prediction) {
                    proxies.push(proxy);
                }
            }
        }
        self.edited.clear();
        for slot in self.edited_proxies.iter() {
            let proxy = &mut self.proxies[slot];
            proxy.follow(&self.bodies[proxy.body], self.prediction);
            proxies.push(slot);
        }
        self.edited_proxies.clear();
        self.broad_phase.update(&proxies, &self.proxies);
        proxies.clear();
        (self.scratch.proxies, self.scratch.edited) = (proxies, edited);
    }

    /// The broad phase: finds the shapes that have come near each other.
    pub fn find_pairs(&mut self) {
        let start = self.executor.now();
        self.apply_edits();
        self.broad_phase.revisit_crowds();
        self.add_near_pairs();
        self.stats.times.broad_phase += self.executor.since(start);
    }

    pub(super) fn add_near_pairs(&mut self) {
        let team =
            self.workers.team(&*self.executor, self.broad_phase.backlog() / (ITEMS_PER_THREAD / 4));
        self.broad_phase.search(team, &self.proxies, &self.pairs, |bodies| {
            self.exclusions.contains_key(&exclusion_key(bodies))
        });
        for proxies in self.broad_phase.found() {
            let pair = self.pairs.insert(self.new_pair(proxies));
            if self.reports(&self.pairs.pool[pair]) {
                self.reporting.insert(pair);
            }
        }
    }

    /// The narrow phase: finds contact points, and joins, wakes and splits islands by them.
    pub fn find_contacts(&mut self) {
        let start = self.executor.now();
        self.apply_edits();
        self.reopen_review();
        let narrow_phase = self.run_narrow_phase();
        self.stats.times.narrow_phase = self.executor.since(start);

        // First, so that an island that wakes below gets all its pairs back.
        let dormant = narrow_phase.changes().filter(|&(_, change)| change == PairChange::Asleep);
        dormant.for_each(|(pair, _)| self.pairs.awake.remove(pair));
        self.under_review.clear();
        self.reviewed_gaps.clear();
        for (pair, change) in narrow_phase.changes() {
            match change {
                PairChange::Asleep => {}
                PairChange::Separated => self.drop_pair(pair),
                PairChange::KernelChanged => self.relink(pair),
                PairChange::NeedsHook => self.under_review.push(pair),
            }
        }
        self.narrow_phase = narrow_phase;
        self.wake_around_kinematic_bodies();
        self.graph.split_due();
        self.assembly = Assembly::Stale;
        self.stats.times.islands =
            self.executor.since(start).saturating_sub(self.stats.times.narrow_phase);
    }

    /// The caller is to see to its changes, and give it back.
    pub(super) fn run_narrow_phase(&mut self) -> NarrowPhase {
        let mut narrow_phase = std::mem::take(&mut self.narrow_phase);
        let sources = NarrowPhaseInput {
            proxies: &self.proxies,
            awake: &self.awake_proxies,
            colliders: &self.colliders,
            bodies: &self.bodies,
            broad_phase: &self.broad_phase,
            prediction: self.prediction,
        };
        let team = self.workers.team(&*self.executor, self.pairs.awake.len() / ITEMS_PER_THREAD);
        narrow_phase.run(team, &mut self.pairs, sources);
        narrow_phase
    }

    /// Makes the graph agree with one manifold.
    pub(super) fn relink(&mut self, slot: Slot<Pair>) {
        let (contact, bodies) = (Constraint::Contact(slot), self.bodies_of(slot));
        let Some(kernel) = self.pairs.pool[slot].kernel else { return self.graph.unlink(contact) };
        let manifold = &self.pairs.manifolds[slot.index()];
        let disturbs = bodies.iter().any(|&body| self.graph.is_awake(body))
            || manifold.state.least_gap() < -WAKING_OVERLAP * manifold.coefficients.size;
        if disturbs && !self.graph.is_linked(contact) {
            bodies.into_iter().for_each(|body| self.wake(body));
        }
        self.graph.link(contact, bodies, kernel);
    }

    /// The awake bodies, contacts and joints, to which the time of a substep is about proportional.
    pub fn problem_size(&self) -> usize {
        self.graph.awake_islands().map(|(_, island)| island.size()).sum()
    }

    /// How many threads the awake islands are worth.
    pub(super) fn solver_shares(&self) -> usize {
        self.problem_size() / ITEMS_PER_THREAD
    }

    /// Before [`assemble`](Self::assemble): has this step do no more than `work`.
    pub fn limit_work(&mut self, work: Work) {
        let limited = work.within(&self.settings);
        self.stats.cut_substeps = self.settings.substeps - limited.substeps;
        (self.limited, self.assembly) = (Some(limited), Assembly::Stale);
    }

    /// Builds the complementarity problem of the awake islands.
    pub fn assemble(&mut self) {
        let start = self.executor.now();
        self.apply_edits();
        self.close_review();
        if self.prediction.dt > 0.0 {
            self.find_carriers();
            let team = self.workers.team(&*self.executor, self.solver_shares());
            self.solver.assemble(team, &scene!(self), &mut self.stats);
            self.assembly = Assembly::Current;
        }
        self.stats.times.assemble += self.executor.since(start);
    }

    /// Solves the problem, and moves the bodies and their bounds. After an edit it assembles again first.
    pub fn solve(&mut self) {
        if self.assembly == Assembly::Stale {
            self.assemble();
        }
        if std::mem::take(&mut self.assembly) == Assembly::Stale {
            return;
        }
        let shares = self.solver_shares();
        for retake in 1.. {
            let team = self.workers.team(&*self.executor, shares);
            self.solver.solve(team, &scene!(self), &mut self.stats);
            let overloads = self.overloads();
            if retake > RETAKES || !self.yield_joints(overloads, retake) {
                break;
            }
            self.assemble();
        }
        self.assembly = Assembly::Stale;

        let start = self.executor.now();
        let mut divided = self.solver.divide(&scene!(self), &mut self.stats);
        self.runaways.clear();
        self.commit(false);
        self.moved.clear();
        let awake = self.graph.awake_islands().flat_map(|(_, island)| &island.bodies);
        awake.for_each(|&body| self.moved.insert(body));

        for &body in divided.iter().flat_map(|&island| &self.graph.islands[island].bodies) {
            self.bodies[body].consume_input();
        }
        self.parts.begin_step();
        self.follow_awake_bodies(false);
        if self.enclose_strays() {
            self.add_near_pairs();
        }
        let withheld = divided.iter().copied().collect();
        divided.extend(self.guard_strays(&Attempt { halvings: 0, withheld, parts_of: &|_| 0 }));
        let in_parts = self.take_step_in_parts(&divided);
        self.fit_bounds();
        self.stats.times.refine += in_parts;
        self.stats.times.finish = self.executor.since(start).saturating_sub(in_parts);
    }

    /// Writes the result of the step, or of a part, to the world.
    pub(super) fn commit(&mut self, is_part: bool) {
        let team = self.workers.team(&*self.executor, self.solver_shares());
        self.reviewed_gaps.note_start(&self.pairs.manifolds);
        let target = SolverOutput {
            bodies: self.bodies.slots_mut(),
            manifolds: &mut self.pairs.manifolds,
            joints: self.joints.slots_mut(),
            runaways: &mut self.scratch.bodies,
            is_part,
        };
        self.solver.commit(team, &mut self.graph, target);
        self.reviewed_gaps.note_end(&self.pairs.manifolds, self.prediction.dt);
        let id = |slot| BodyId(self.bodies.handle(slot));
        self.runaways.extend(self.scratch.bodies.drain(..).map(id));
    }

    /// Ends a step: breaks joints, reports contacts and puts still islands to sleep.
    pub fn finish_step(&mut self) {
        let start = self.executor.now();
        self.apply_edits();
        self.stats.helper_time = self.workers.dismiss();
        self.measure_accuracy();
        self.sense();
        self.report_contacts();
        self.report_impacts();
        let stats = &mut self.stats;
        (stats.bodies, stats.awake_bodies) = (self.bodies.len() - 1, self.moved.len());
        (stats.islands, stats.awake_islands) = (self.graph.islands.len(), self.graph.awake.len());
        (stats.joints, stats.potential_contacts) = (self.joints.len(), self.pairs.len());
        self.break_joints();
        self.sleep_still_islands();
        self.assembly = Assembly::Stale;
        self.stats.times.finish += self.executor.since(start);
    }

    #[cfg(test)]
    pub(crate) fn scene(&self) -> crate::solver::SolverInput<'_> {
        scene!(self)
    }

    /// Moves the awake proxies with their bodies. Their bounds stay those of the step that they have taken.
    pub(super) fn follow_awake_bodies(&mut self, is_part: bool) {
        let (all, blocks) = (self.proxies.slots_mut(), &mut self.scratch.blocks);
        blocks.resize_with(all.len().div_ceil(BLOCK), Default::default);
        let team = self.workers.team(&*self.executor, self.awake_proxies.len() / ITEMS_PER_THREAD);
        let chunks = all.chunks_mut(BLOCK).zip(blocks.iter_mut()).enumerate();
        team.for_each(chunks, |(block, (proxies, [unfitted, strays]))| {
            for (i, slot) in self.awake_proxies.iter_chunk(block * BLOCK, BLOCK) {
                proxies.get(i + AHEAD).inspect(|next| prefetch(&self.bodies[next.body]));
                proxies.get(i + 2 * AHEAD).inspect(|&next| prefetch(next));
                let proxy = &mut proxies[i];
                proxy.follow_step(&self.bodies[proxy.body], self.prediction);
                unfitted.extend(proxy.new_bounds(self.prediction).map(|_| slot));
                // What needs parts may have sunk in already, and then have missed a contact on its path.
                let is_stray = proxy.is_deflected || proxy.is_fast(is_part);
                strays
                    .extend((is_stray || proxy.may_sweep_smaller(self.prediction)).then_some(slot));
            }
        });
        for [unfitted, strays] in blocks {
            self.scratch.unfitted.append(unfitted);
            self.scratch.strays.append(strays);
        }
    }

    /// Gives the proxies their bounds for the next step.
    fn fit_bounds(&mut self) {
        let proxies = &mut self.scratch.unfitted;
        proxies.retain(|&proxy| self.proxies[proxy].fit_bounds(self.prediction));
        self.broad_phase.update(proxies, &self.proxies);
        proxies.clear();
    }
}
