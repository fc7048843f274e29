//! The parts of a step, for islands whose contacts do not hold for the whole of it.
//!
//! Such an island takes each half as a step of its own, with collision, and may be divided again. All else has by
//! then taken the whole step, so its [`neighbours`] are put back along their way for the time being.

mod neighbours;
mod tally;
mod track;

use std::mem::{swap, take};
use std::time::Duration;

use rustc_hash::FxHashMap;
use tally::Tally;
use track::Track;

use super::World;
use super::breaking::RETAKES;
use super::guard::Attempt;
use super::step::scene;
use crate::StepStats;
use crate::body::Body;
use crate::collision::{Pair, PairChange, Prediction, Proxy};
use crate::graph::Island;
use crate::pool::{Slot, SlotSet};
use crate::solver::{Overload, Solver};

/// Working memory.
#[derive(Clone, Default)]
pub(super) struct Parts {
    stats: StepStats,
    /// The length of the whole step.
    dt: f32,
    /// The bodies that take part, and those that have been put back near them.
    tracks: FxHashMap<Slot<Body>, Track>,
    /// Those that have been put back for the part in hand.
    neighbours: Vec<Slot<Body>>,
    tally: Tally,
    /// The solver and what is awake in the whole step, while the world's own are those of a part.
    solver: Solver,
    islands: SlotSet<Island>,
    proxies: SlotSet<Proxy>,
    pairs: SlotSet<Pair>,
    /// The bodies that have taken this step in parts.
    pub divided: SlotSet<Body>,
    /// The pairs of those with a sensor that they have crossed.
    pub crossed: SlotSet<Pair>,
}

impl Parts {
    pub fn begin_step(&mut self) {
        self.divided.clear();
        self.crossed.clear();
    }
}

/// A part of a step, in shares of it.
#[derive(Clone, Copy)]
struct Part {
    start: f32,
    halvings: u32,
}

impl Part {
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

impl World {
    /// Takes the step for islands that stand where they began it. Returns the time that this took.
    pub(super) fn take_step_in_parts(&mut self, islands: &[Slot<Island>]) -> Duration {
        if islands.is_empty() {
            return Duration::ZERO;
        }
        let start = self.executor.now();
        let (mut parts, whole) = (take(&mut self.parts), self.prediction);
        parts.dt = whole.dt;
        for &slot in islands.iter().flat_map(|&island| &self.graph.islands[island].bodies) {
            parts.tracks.insert(slot, Track::waiting(&self.bodies[slot]));
        }
        self.swap_context(&mut parts);
        Part::WHOLE.halves().into_iter().for_each(|half| self.take_part(&mut parts, half));
        self.prediction = whole;
        self.end_tracks(&parts);
        self.follow_awake_bodies(false);
        self.scratch.strays.clear();
        self.swap_context(&mut parts);

        // Islands have merged meanwhile, and sleepers have woken.
        let gone: Vec<_> =
            self.graph.awake.iter().filter(|&it| !self.graph.islands.contains(it)).collect();
        gone.into_iter().for_each(|island| self.graph.awake.remove(island));
        for (slot, _) in parts.tracks.drain().filter(|(_, track)| track.has_taken_parts) {
            parts.divided.insert(slot);
            self.include(slot);
        }
        parts.tally.publish(self);
        self.parts = parts;
        self.executor.since(start)
    }

    fn take_part(&mut self, parts: &mut Parts, part: Part) {
        self.prediction = Prediction::new(&self.settings, parts.dt * part.length());
        loop {
            self.begin_part(parts, part.start);
            self.add_pairs_of_part(parts);
            self.put_neighbours_back(parts, part.start);
            self.find_contacts_of_part();
            if !self.admit_newcomers(parts, part.start) {
                break;
            }
        }

        self.solve_part(parts, part);
        let mut divided = self.solver.divide(&scene!(self, part.halvings), &mut parts.stats);
        self.stats.add_part(&parts.stats, self.graph.awake.len());
        self.commit(true);
        for slot in self.graph.awake_islands().flat_map(|(_, island)| &island.bodies) {
            parts.tracks.entry(*slot).and_modify(|track| track.attempts += 1);
        }
        divided.iter().for_each(|&island| self.leave_out(island));

        self.follow_awake_bodies(true);
        if self.enclose_strays() {
            self.add_pairs_of_part(parts);
            self.put_neighbours_back(parts, part.start);
        }
        self.put_neighbours_ahead(parts, part.end());
        let recalled = self.guard_strays(&Attempt {
            halvings: part.halvings,
            withheld: divided.iter().copied().collect(),
            parts_of: &|body| parts.tracks.get(&body).map_or(0, |track| track.attempts),
        });
        recalled.iter().for_each(|&island| self.leave_out(island));
        divided.extend(recalled);
        self.crossed_sensors(&divided.iter().copied().collect())
            .for_each(|pair| parts.crossed.insert(pair));
        for (_, island) in self.graph.awake_islands() {
            parts.tally.add(self, &island.links, part.length());
            for &slot in &island.bodies {
                let extend =
                    |track: &mut Track| track.extend(&self.bodies[slot], [part.start, part.end()]);
                parts.tracks.entry(slot).and_modify(extend);
            }
        }
        if !divided.is_empty() {
            part.halves().into_iter().for_each(|half| self.take_part(parts, half));
        }
    }

    /// A joint's rating is for its mean load over the whole step.
    fn solve_part(&mut self, parts: &mut Parts, part: Part) {
        for retake in 1.. {
            self.find_carriers();
            let team = self.workers.team(&*self.executor, self.solver_shares());
            let scene = scene!(self, part.halvings);
            self.solver.assemble(team, &scene, &mut parts.stats);
            self.solver.solve(team, &scene, &mut parts.stats);
            let mut overloads = self.overloads();
            overloads.retain(|&Overload { joint, load, .. }| {
                self.joints[joint].overload(parts.tally.load_of(joint) + load * part.length()) > 1.0
            });
            if retake > RETAKES || !self.yield_joints(overloads, retake) {
                break;
            }
            // That has woken any kinematic body that they hold on to.
            self.admit_newcomers(parts, part.start);
        }
    }

    /// Has just those bodies be awake that have come as far as `time`, and no further.
    fn begin_part(&mut self, parts: &Parts, time: f32) {
        self.graph.awake.clear();
        self.awake_proxies.clear();
        self.pairs.awake.clear();
        for (&slot, track) in parts.tracks.iter().filter(|(_, track)| track.ends_at(time)) {
            track.arrive(&mut self.bodies[slot]);
            self.include(slot);
            self.edited.insert(slot);
        }
        self.apply_edits();
    }

    /// The search also finds pairs of what has moved in the whole step. Those are for the next one.
    fn add_pairs_of_part(&mut self, parts: &mut Parts) {
        self.add_near_pairs();
        let takes_part = |&proxy: &Slot<Proxy>| self.awake_proxies.contains(proxy);
        let others = self
            .pairs
            .awake
            .iter()
            .filter(|&it| !self.pairs.pool[it].proxies.iter().any(takes_part));
        for pair in others.collect::<Vec<_>>() {
            self.pairs.awake.remove(pair);
            parts.pairs.insert(pair);
        }
    }

    /// Whatever is under review keeps the points that the user has left it. No pair is dropped, since it may have an impulse
    /// to report.
    fn find_contacts_of_part(&mut self) {
        let reviewed: Vec<_> =
            self.pairs.awake.iter().filter(|&it| self.pairs.pool[it].has_hook).collect();
        reviewed.into_iter().for_each(|pair| self.pairs.awake.remove(pair));
        let narrow_phase = self.run_narrow_phase();
        for (pair, change) in narrow_phase.changes() {
            match change {
                PairChange::KernelChanged => self.relink(pair),
                PairChange::Separated => self.empty_pair(pair),
                PairChange::Asleep | PairChange::NeedsHook => {}
            }
        }
        self.narrow_phase = narrow_phase;
    }

    /// Leaves every body at the end of the step and its proxies at the start, as a whole step does. Just those
    /// proxies are awake.
    fn end_tracks(&mut self, parts: &Parts) {
        self.awake_proxies.clear();
        for (&slot, track) in &parts.tracks {
            self.bodies[slot].set_state(track.origin);
            self.place_proxies(slot);
            track.arrive(&mut self.bodies[slot]);
            self.bodies[slot].previous = track.origin;
            self.bodies[slot]
                .proxies(&self.colliders)
                .for_each(|proxy| self.awake_proxies.insert(proxy));
        }
    }

    fn swap_context(&mut self, parts: &mut Parts) {
        swap(&mut self.solver, &mut parts.solver);
        swap(&mut self.graph.awake, &mut parts.islands);
        swap(&mut self.awake_proxies, &mut parts.proxies);
        swap(&mut self.pairs.awake, &mut parts.pairs);
    }

    /// Puts a body, its island and its pairs among what is awake.
    fn include(&mut self, body: Slot<Body>) {
        self.graph.awake.insert(self.graph.island_of(body));
        for proxy in self.bodies[body].proxies(&self.colliders) {
            self.awake_proxies.insert(proxy);
            self.pairs.wake_all_of(proxy);
        }
    }

    /// Takes an island out of the part in hand.
    fn leave_out(&mut self, island: Slot<Island>) {
        self.graph.awake.remove(island);
        for &body in &self.graph.islands[island].bodies {
            self.bodies[body]
                .proxies(&self.colliders)
                .for_each(|proxy| self.awake_proxies.remove(proxy));
        }
    }
}
