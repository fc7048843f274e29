//! Keeps the bodies of a subdivided step at the right moment. Such a step is taken in parts, called
//! *intervals*, and only by the islands that need it.
//!
//! All other bodies have taken the whole step by now, so the neighbours of an interval are put back
//! along their paths for as long as the interval lasts. A kinematic neighbour keeps to its path. A
//! dynamic neighbour that is touched joins in with its island, and takes the rest of the step
//! again.
//!
//! The timeline writes the states of these bodies, their proxies (the shapes that collide), and the
//! scene's sets of what is awake, dirty and has moved. For a body that joins in, it also rewinds
//! the manifolds and joints, and adds their loads so far to the sums.

use rustc_hash::FxHashMap;

use super::awake;
use super::loads::LoadSums;
use super::trajectory::Trajectory;
use crate::body::Body;
use crate::graph::Island;
use crate::pipeline::ccd::rewind_constraints;
use crate::pipeline::pre_solve::GapRates;
use crate::pool::Slot;
use crate::scene::Scene;

/// The trajectories of the subdivided bodies and their neighbours. Times are shares of the step.
#[derive(Clone, Default)]
pub(super) struct Timeline {
    /// The length of the whole step, in seconds.
    dt: f32,
    trajectories: FxHashMap<Slot<Body>, Trajectory>,
    /// The bodies that have been put back for the present interval.
    neighbours: Vec<Slot<Body>>,
}

impl Timeline {
    /// Starts with these islands, which are back at the start of the step.
    pub fn begin(&mut self, scene: &Scene, islands: &[Slot<Island>]) {
        self.dt = scene.prediction.dt;
        for &slot in islands.iter().flat_map(|&island| &scene.graph.islands[island].bodies) {
            self.trajectories.insert(slot, Trajectory::at_start(&scene.bodies[slot]));
        }
    }

    /// The length of the whole step, in seconds.
    pub fn dt(&self) -> f32 {
        self.dt
    }

    /// How many intervals a body has tried.
    pub fn attempts(&self, body: Slot<Body>) -> u32 {
        self.trajectories.get(&body).map_or(0, |trajectory| trajectory.attempts)
    }

    /// Counts one more tried interval for each awake body.
    pub fn count_attempt(&mut self, scene: &Scene) {
        for slot in scene.graph.awake_islands().flat_map(|(_, island)| &island.bodies) {
            self.trajectories.entry(*slot).and_modify(|trajectory| trajectory.attempts += 1);
        }
    }

    /// Notes that the awake bodies have gone from the first of `times` to the second.
    pub fn extend(&mut self, scene: &Scene, times: [f32; 2]) {
        for &slot in scene.graph.awake_islands().flat_map(|(_, island)| &island.bodies) {
            self.trajectories.entry(slot).and_modify(|it| it.extend(&scene.bodies[slot], times));
        }
    }

    /// Leaves awake just those bodies whose trajectories end at `time`, and puts them there.
    pub fn resume_at(&self, scene: &mut Scene, time: f32) {
        awake::clear(scene);
        for (&slot, trajectory) in self.trajectories.iter().filter(|(_, it)| it.ends_at(time)) {
            trajectory.put_at_end(&mut scene.bodies[slot]);
            awake::include(scene, slot);
            scene.dirty.bodies.insert(slot);
        }
        scene.apply_edits();
    }

    /// Puts all that is near an awake body, or joined to it, where it was at `time`.
    pub fn rewind_neighbours(&mut self, scene: &mut Scene, time: f32) {
        let links = scene.graph.awake_islands().flat_map(|(_, island)| &island.links);
        let paired = scene.pairs.awake.iter().flat_map(|pair| scene.bodies_of(pair));
        let mut near: Vec<_> = paired.chain(links.flat_map(|link| link.ends())).collect();
        near.retain(|&body| scene.moved.contains(body) && !self.ends_at(body, time));
        near.sort_unstable_by_key(|body| body.index());
        near.dedup();
        for &slot in &near {
            let whole_step = || Trajectory::whole_step(&scene.bodies[slot]);
            self.trajectories.entry(slot).or_insert_with(whole_step);
        }
        self.neighbours = near;
        self.move_neighbours_to(scene, time);
    }

    /// Puts the neighbours of the present interval where they were at `time`.
    pub fn move_neighbours_to(&self, scene: &mut Scene, time: f32) {
        for &slot in &self.neighbours {
            self.trajectories[&slot].put_at(&mut scene.bodies[slot], time, self.dt);
            move_proxies(scene, slot);
        }
    }

    /// Makes the dynamic bodies that a new constraint has woken or linked take intervals from
    /// `time` on. Returns whether there were any, in which case their contacts have yet to be
    /// found.
    pub fn admit_woken(
        &mut self,
        scene: &mut Scene,
        loads: &mut LoadSums,
        gap_rates: &mut GapRates,
        time: f32,
    ) -> bool {
        let awake = scene.graph.awake_islands().flat_map(|(_, island)| &island.bodies);
        let woken = awake.copied().filter(|&body| !self.ends_at(body, time));
        let (dynamic, kinematic): (Vec<_>, Vec<_>) =
            woken.partition(|&body| scene.bodies[body].is_dynamic());
        kinematic.into_iter().for_each(|body| awake::exclude(scene, scene.graph.island_of(body)));
        for &slot in &dynamic {
            let has_moved = scene.moved.contains(slot);
            let new = if has_moved { Trajectory::whole_step } else { Trajectory::at_start };
            let trajectory =
                self.trajectories.entry(slot).or_insert_with(|| new(&scene.bodies[slot]));
            if !trajectory.is_subdivided {
                loads.add_step_until(scene, slot, time);
            }
            let undone = trajectory.truncate(&mut scene.bodies[slot], time, self.dt);
            scene.moved.insert(slot);
            rewind_constraints(scene, gap_rates, slot, undone);
        }
        !dynamic.is_empty()
    }

    /// Leaves every body at the end of the step and its proxies at the start, as the solver does
    /// after a whole step. Just those proxies are then awake, so that the caller can move them.
    pub fn put_at_end(&self, scene: &mut Scene) {
        scene.awake_proxies.clear();
        for (&slot, trajectory) in &self.trajectories {
            scene.bodies[slot].set_state(trajectory.origin);
            move_proxies(scene, slot);
            trajectory.put_at_end(&mut scene.bodies[slot]);
            scene.bodies[slot].previous = trajectory.origin;
            scene.attachments.proxies_of(slot).for_each(|proxy| scene.awake_proxies.insert(proxy));
        }
    }

    /// Forgets all trajectories, and returns the bodies that took intervals, in no fixed order.
    pub fn drain_subdivided(&mut self) -> impl Iterator<Item = Slot<Body>> {
        self.trajectories.drain().filter(|(_, it)| it.is_subdivided).map(|(slot, _)| slot)
    }

    fn ends_at(&self, body: Slot<Body>, time: f32) -> bool {
        self.trajectories.get(&body).is_some_and(|trajectory| trajectory.ends_at(time))
    }
}

/// Moves proxies to the pose of their body, and leaves their boxes as they are.
fn move_proxies(scene: &mut Scene, body: Slot<Body>) {
    for proxy in scene.attachments.proxies_of(body) {
        scene.proxies[proxy].record_step(&scene.bodies[body]);
    }
}
