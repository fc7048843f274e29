//! What has moved on ahead of a part, as that sees it.
//!
//! A kinematic body keeps to its track. A dynamic one that is touched joins in with its island, and takes the
//! rest of the step again.

use super::{Parts, Track};
use crate::World;
use crate::body::Body;
use crate::pool::Slot;

impl World {
    /// Puts all that is near an awake body, or joined to it, where it was at `time`.
    pub(super) fn put_neighbours_back(&mut self, parts: &mut Parts, time: f32) {
        let mut near: Vec<_> =
            self.pairs.awake.iter().flat_map(|pair| self.bodies_of(pair)).collect();
        near.extend(
            self.graph.awake_islands().flat_map(|(_, it)| &it.links).flat_map(|link| link.bodies),
        );
        near.retain(|&body| self.moved.contains(body) && !parts.has_reached(body, time));
        near.sort_unstable_by_key(|body| body.index());
        near.dedup();
        for &slot in &near {
            let track =
                parts.tracks.entry(slot).or_insert_with(|| Track::moved(&self.bodies[slot]));
            track.put_at(&mut self.bodies[slot], time, parts.dt);
            self.place_proxies(slot);
        }
        parts.neighbours = near;
    }

    /// Moves them on to the end of a part, where the guard expects them.
    pub(super) fn put_neighbours_ahead(&mut self, parts: &Parts, time: f32) {
        for &slot in &parts.neighbours {
            parts.tracks[&slot].put_at(&mut self.bodies[slot], time, parts.dt);
            self.place_proxies(slot);
        }
    }

    /// Has the dynamic bodies that a new contact has woken or linked go on from `time`. Returns whether there were
    /// any, whose contacts have yet to be found.
    pub(super) fn admit_newcomers(&mut self, parts: &mut Parts, time: f32) -> bool {
        let awake = self.graph.awake_islands().flat_map(|(_, island)| &island.bodies);
        let new = awake.copied().filter(|&body| !parts.has_reached(body, time));
        let (dynamic, kinematic): (Vec<_>, Vec<_>) =
            new.partition(|&body| self.bodies[body].is_dynamic());
        kinematic.into_iter().for_each(|body| self.leave_out(self.graph.island_of(body)));
        for &slot in &dynamic {
            let begin = if self.moved.contains(slot) { Track::moved } else { Track::waiting };
            let track = parts.tracks.entry(slot).or_insert_with(|| begin(&self.bodies[slot]));
            if !track.has_taken_parts {
                parts.tally.admit(self, slot, time);
            }
            let undone = track.cut_short(&mut self.bodies[slot], time, parts.dt);
            self.moved.insert(slot);
            self.undo_links(slot, undone);
        }
        !dynamic.is_empty()
    }

    /// Moves a body's proxies to it, and leaves their bounds.
    pub(super) fn place_proxies(&mut self, slot: Slot<Body>) {
        let body = &self.bodies[slot];
        for proxy in body.proxies(&self.colliders) {
            self.proxies[proxy].step_to(body);
        }
    }
}

impl Parts {
    fn has_reached(&self, body: Slot<Body>, time: f32) -> bool {
        self.tracks.get(&body).is_some_and(|track| track.ends_at(time))
    }
}
