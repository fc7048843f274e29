//! Islands merge at once, but split lazily: finding a split means visiting every link.

use super::{Graph, History, Island};
use crate::BodyKind;
use crate::pool::Slot;
use crate::tuning::SPLIT_INTERVAL;

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    due: Vec<Slot<Island>>,
    /// A union-find forest over the local indices of one island. A parent always has the lower local index.
    parents: Vec<u32>,
    /// By the local index of each root: how many bodies its part has, and the island that it gets.
    parts: Vec<(u32, Option<Slot<Island>>)>,
    /// For each link, the local index of one of its bodies.
    ends: Vec<u32>,
}

fn root(parents: &mut [u32], mut local_index: u32) -> u32 {
    while parents[local_index as usize] != local_index {
        parents[local_index as usize] = parents[parents[local_index as usize] as usize];
        local_index = parents[local_index as usize];
    }
    local_index
}

impl Graph {
    /// Counts a step, and splits the awake islands that lost a link long enough ago.
    pub fn split_due(&mut self) {
        let mut scratch = std::mem::take(&mut self.scratch);
        for slot in self.awake.iter() {
            if let Some(steps) = &mut self.islands[slot].needs_split {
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
        self.islands[slot].needs_split = None;
        let island = &self.islands[slot];
        let count = island.bodies.len();
        parents.clear();
        parents.extend(0..count as u32);
        ends.clear();
        for link in &island.links {
            let [a, b] = link.bodies.map(|body| self.node(body));
            ends.push(if a.kind == BodyKind::Dynamic { a.local_index } else { b.local_index });
            if a.kind == b.kind {
                let (a, b) = (root(parents, a.local_index), root(parents, b.local_index));
                parents[a.max(b) as usize] = a.min(b);
            }
        }
        parts.clear();
        parts.resize(count, (0, None));
        for local_index in 0..count {
            parents[local_index] = parents[parents[local_index] as usize];
            parts[parents[local_index] as usize].0 += 1;
        }
        let largest =
            (0..count as u32).max_by_key(|&local_index| parts[local_index as usize].0).unwrap_or(0);

        // From the back, so that what takes a vacated local index is something that stays.
        // A small part must not answer for the energy of the whole.
        let history = History { constraint_work: 0.0, ..island.history };
        for local_index in (0..count).rev().filter(|&local_index| parents[local_index] != largest) {
            let home =
                *parts[parents[local_index] as usize].1.get_or_insert_with(|| self.new_island());
            self.islands[home].history = history;
            let body = self.take_body(slot, local_index as u32);
            self.push_body(home, body);
        }
        for (local_index, &end) in ends.iter().enumerate().rev() {
            if let Some(home) = parts[parents[end as usize] as usize].1 {
                let link = self.take_link(slot, local_index);
                self.push_link(home, &link);
            }
        }
    }
}
