//! Islands merge at once, but split lazily: finding a split means visiting every link.

use super::{Graph, Island};
use crate::pool::Slot;
use crate::tuning::SPLIT_INTERVAL;

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    due: Vec<Slot<Island>>,
    /// A union-find forest over the seats of one island. A parent always has the lower seat.
    parents: Vec<u32>,
    homes: Vec<Slot<Island>>,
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

    fn split(&mut self, slot: Slot<Island>, Scratch { parents, homes, .. }: &mut Scratch) {
        self.islands[slot].frayed = None;
        let island = &self.islands[slot];
        let mut parts = island.bodies.len();
        parents.clear();
        parents.extend(0..parts as u32);
        for link in &island.links {
            if let [a, b] = self.dynamic_ends(link.bodies)[..] {
                let [a, b] = [a, b].map(|body| root(parents, self.node(body).seat));
                parents[a.max(b) as usize] = a.min(b);
                parts -= usize::from(a != b);
            }
        }
        if parts == 1 {
            return;
        }

        let Island { bodies, links, .. } = std::mem::take(&mut self.islands[slot]);
        homes.clear();
        for (seat, &body) in bodies.iter().enumerate() {
            let home = match homes.get(parents[seat] as usize) {
                Some(&home) => home,
                None if seat == 0 => slot,
                None => self.new_island(),
            };
            homes.push(home);
            self.seat_body(home, body);
        }
        for link in &links {
            self.seat_link(self.island_of(self.dynamic_ends(link.bodies)[0]), link);
        }
    }
}
