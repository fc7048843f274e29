//! Islands merge at once, but split lazily: finding a split means visiting every link.

use super::{Graph, Island};
use crate::BodyKind;
use crate::pool::Slot;
use crate::tuning::SPLIT_INTERVAL;

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    due: Vec<Slot<Island>>,
    /// A union-find forest over the seats of one island. A parent always has the lower seat.
    parents: Vec<u32>,
    /// By the seat of each root: how many bodies its part has, and the island that it gets.
    parts: Vec<(u32, Option<Slot<Island>>)>,
    /// For each link, the seat of one of its bodies.
    ends: Vec<u32>,
}

fn root(parents: &mut [u32], mut seat: u32) -> u32 {
    while parents[seat as usize] != seat {
        parents[seat as usize] = parents[parents[seat as usize] as usize];
        seat = parents[seat as usize];
    }
    seat
}

impl Graph {
    /// Counts a step, and splits the awake islands that lost a link long enough ago.
    pub fn split_frayed(&mut self) {
        let mut scratch = std::mem::take(&mut self.scratch);
        for slot in self.awake.iter() {
            if let Some(steps) = &mut self.islands[slot].frayed {
                *steps += 1;
                if *steps >= SPLIT_INTERVAL {
                    scratch.due.push(slot);
                }
            }
        }
        while let Some(slot) = scratch.due.pop() {
            self.split(slot, &mut scratch);
        }
        self.scratch = scratch;
    }

    /// The largest part stays where it is, so a pile that sheds one body moves only that.
    fn split(&mut self, slot: Slot<Island>, Scratch { parents, parts, ends, .. }: &mut Scratch) {
        self.islands[slot].frayed = None;
        let island = &self.islands[slot];
        let count = island.bodies.len();
        parents.clear();
        parents.extend(0..count as u32);
        ends.clear();
        for link in &island.links {
            let [a, b] = link.bodies.map(|body| self.node(body));
            ends.push(if a.kind == BodyKind::Dynamic { a.seat } else { b.seat });
            if a.kind == b.kind {
                let (a, b) = (root(parents, a.seat), root(parents, b.seat));
                parents[a.max(b) as usize] = a.min(b);
            }
        }
        parts.clear();
        parts.resize(count, (0, None));
        for seat in 0..count {
            parents[seat] = parents[parents[seat] as usize];
            parts[parents[seat] as usize].0 += 1;
        }
        let largest = (0..count as u32).max_by_key(|&seat| parts[seat as usize].0).unwrap_or(0);

        // From the back, so that what takes a vacated seat is something that stays.
        let history = island.history;
        for seat in (0..count).rev().filter(|&seat| parents[seat] != largest) {
            let home = *parts[parents[seat] as usize].1.get_or_insert_with(|| self.new_island());
            self.islands[home].history = history;
            let body = self.unseat_body(slot, seat as u32);
            self.seat_body(home, body);
        }
        for (seat, &end) in ends.iter().enumerate().rev() {
            if let Some(home) = parts[parents[end as usize] as usize].1 {
                let link = self.unseat_link(slot, seat);
                self.seat_link(home, &link);
            }
        }
    }
}
