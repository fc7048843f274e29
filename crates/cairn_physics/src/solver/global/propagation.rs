//! Shock propagation (Guendelman, Bridson and Fedkiw, 2003), with the loads passed back down.
//!
//! Bodies are ordered so that each comes after those that it rests on. Going up, each body's velocity is
//! found with its supports held at theirs. Going down, each body finds the impulses at its supports that
//! bear it and all that it carries. If the result is complementary it is the solution, as it is for any
//! stack, wall or pyramid that stands. An arch, or anything else that leans on its neighbours, needs
//! Newton's method.

use std::ops::Range;

use glam::Vec3A;

use super::bound::dot;
use super::problem::{Block, Guess, PENALTY, Problem, Row, Source, is_contact};
use super::single_body::SingleBody;
use crate::SimdLevel;
use crate::math::{MinMax, Twist};
use crate::solver::dense::{self, Vector, ZERO};
use crate::solver::model::{Goal, System};

/// A contact is a support if its normal rises by at least this much, as a sine.
const MIN_RISE: f32 = 0.1;

/// Stands for a body that has no place yet.
const UNPLACED: u32 = u32::MAX;

/// A contact on which one body rests. Bodies are given by their index in the island.
#[derive(Clone, Copy)]
struct Support {
    block: usize,
    upper: u32,
    /// Absent for what cannot move.
    lower: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Propagation {
    level: SimdLevel,
    problem: Problem,
    guess: Guess,
    /// The island's bodies from the bottom up, and each one's place in that order.
    order: Vec<u32>,
    places: Vec<u32>,
    /// In the order of the places of their upper bodies.
    supports: Vec<Support>,
    /// For each body, how many of its supports have no place yet.
    waiting: Vec<u32>,
    /// By place, the impulse from what a body carries.
    loads: Vec<Vector>,
    local: SingleBody,
}

impl Propagation {
    /// Solves a problem without its push-out. Returns whether that succeeded.
    pub fn solve(&mut self, source: Source, count: usize, level: SimdLevel) -> bool {
        self.level = level;
        self.find_supports(source, count);
        self.find_order(count);
        self.problem.load(source, (&self.order, &self.places), Goal::Relax);

        // Joints keep the impulses that they have. Contacts that are no support bear nothing.
        let System { blocks, rows, .. } = source.system;
        self.guess.impulses.clear();
        for block in blocks {
            let given = f64::from(!is_contact(block.cone));
            let impulses =
                rows[block.rows.clone()].iter().map(|row| given * f64::from(row.impulse));
            self.guess.impulses.extend(impulses);
        }
        self.guess.x.clear();
        self.guess.x.resize(count, ZERO);

        self.apply_given_impulses();
        let mut start = 0;
        for place in 0..count {
            let own = |support: &&Support| self.places[support.upper as usize] as usize == place;
            let end = start + self.supports[start..].iter().take_while(own).count();
            self.guess.x[place] = self.rest(place, start..end);
            start = end;
        }
        let holds = self.pass_down();
        self.problem.speeds(&self.guess.x, &mut self.guess.speeds);
        let finite = self.guess.impulses.iter().all(|impulse| impulse.is_finite());
        holds && finite && self.problem.is_complementary(&self.guess, Block::allowed_lift)
    }

    /// The share of the impulses that is a load to remember.
    pub fn lasting_share(&self) -> f32 {
        self.problem.lasting_share(&self.guess)
    }

    pub fn write_velocities(&self, velocities: &mut [Twist]) {
        self.problem.write_velocities(&self.guess, velocities);
    }

    pub fn write_impulses(&mut self, system: &mut System) {
        self.problem.write_impulses(&mut self.guess.impulses, system);
    }

    /// Down is the way that gravity and applied forces pull the island as a whole.
    fn find_supports(&mut self, Source { system, bodies, first_row, .. }: Source, count: usize) {
        let owned = first_row..first_row + count;
        let weight = |row: usize| {
            let inverse_mass = bodies.inverse_masses[row].linear.greatest();
            if inverse_mass > 0.0 {
                bodies.rows[row].gained(1).linear / inverse_mass
            } else {
                Vec3A::ZERO
            }
        };
        let up = -owned.clone().map(weight).sum::<Vec3A>().normalize_or_zero();
        self.supports.clear();
        for (index, block) in system.blocks.iter().enumerate() {
            let rise = system.rows[block.rows.start].jacobian[1].linear.dot(up);
            let side = usize::from(rise > 0.0);
            let body = |side: usize| {
                let row = block.bodies[side];
                owned.contains(&row).then(|| (row - first_row) as u32)
            };
            if let Some(upper) =
                body(side).filter(|_| is_contact(block.cone) && rise.abs() >= MIN_RISE)
            {
                self.supports.push(Support { block: index, upper, lower: body(1 - side) });
            }
        }
    }

    /// A topological sort. Bodies that rest on each other in a ring lose a support.
    fn find_order(&mut self, count: usize) {
        let Self { order, places, supports, waiting, .. } = self;
        waiting.clear();
        waiting.resize(count, 0);
        supports.iter().for_each(|support| {
            waiting[support.upper as usize] += u32::from(support.lower.is_some())
        });
        supports.sort_unstable_by_key(|support| (support.lower, support.block));
        order.clear();
        order.extend((0..count as u32).filter(|&body| waiting[body as usize] == 0));
        places.clear();
        places.resize(count, UNPLACED);
        let mut unplaced = 0..count as u32;
        for place in 0..count {
            if place == order.len() {
                let body = unplaced.find(|&body| places[body as usize] == UNPLACED);
                order.extend(body.inspect(|&body| waiting[body as usize] = u32::MAX));
            }
            let body = Some(order[place]);
            places[order[place] as usize] = place as u32;
            let first = supports.partition_point(|support| support.lower < body);
            for support in supports[first..].iter().take_while(|support| support.lower == body) {
                waiting[support.upper as usize] -= 1;
                order.extend((waiting[support.upper as usize] == 0).then_some(support.upper));
            }
        }
        let place = |body: u32| places[body as usize];
        supports.retain(|support| support.lower.map(place) < Some(place(support.upper)));
        supports.sort_unstable_by_key(|support| (place(support.upper), support.block));
    }

    /// Starts `loads` from the impulses of the rows that are no support.
    fn apply_given_impulses(&mut self) {
        for support in &self.supports {
            self.guess.impulses[self.problem.blocks[support.block].rows.clone()].fill(0.0);
        }
        self.loads.clear();
        self.loads.resize(self.order.len(), ZERO);
        (0..self.problem.blocks.len()).for_each(|block| self.apply(block));
        self.problem.load_carriers(|row| self.guess.impulses[row], &mut self.loads);
    }

    /// Adds a block's impulses to the loads of its bodies.
    fn apply(&mut self, block: usize) {
        let Block { rows, places, .. } = &self.problem.blocks[block];
        for row in rows.clone().filter(|&row| self.guess.impulses[row] != 0.0) {
            let places = std::iter::once(places.0).chain(places.1);
            for (place, jacobian) in places.zip(&self.problem.rows[row].jacobian) {
                dense::add_scaled(&mut self.loads[place], jacobian, self.guess.impulses[row]);
            }
        }
    }

    /// From the top down. Returns whether every body keeps its velocity under what it carries.
    fn pass_down(&mut self) -> bool {
        let mut holds = true;
        self.apply_given_impulses();
        let mut end = self.supports.len();
        for place in (0..self.order.len()).rev() {
            let own = |support: &&Support| self.places[support.upper as usize] as usize == place;
            let start = end - self.supports[..end].iter().rev().take_while(own).count();
            let mut change = self.rest(place, start..end);
            dense::add_scaled(&mut change, &self.guess.x[place], -1.0);
            holds &= self.supports[start..end].iter().all(|support| {
                let block = &self.problem.blocks[support.block];
                let speed = |row: &Row| {
                    dense::dot(&row.jacobian[usize::from(block.places.1.is_some())], &change)
                };
                self.problem.rows[block.rows.clone()]
                    .iter()
                    .all(|row| speed(row).abs() < block.allowed_lift())
            });
            (start..end).for_each(|support| self.apply(self.supports[support].block));
            end = start;
        }
        holds
    }

    /// Finds the impulses at one body's supports, whose own velocities are held. Returns the body's x.
    fn rest(&mut self, place: usize, supports: Range<usize>) -> Vector {
        let load = self.loads[place];
        let Self { problem, guess, local, .. } = self;
        let blocks = self.supports[supports].iter().map(|support| &problem.blocks[support.block]);
        local.clear();
        for block in blocks.clone() {
            let (side, lower) =
                block.places.1.map_or((0, &ZERO), |_| (1, &guess.x[block.places.0]));
            let rows = problem.rows[block.rows.clone()].iter();
            local.add(
                block,
                rows.map(|row| {
                    (row.jacobian[side], row.bias + dense::dot(&row.jacobian[0], lower))
                }),
            );
        }
        let (body, start) = (&problem.bodies[place], guess.x[place]);
        let length = |v: &Vector| dot(&v[..3], &v[..3]).sqrt();
        let carried = length(&load) / length(&body.gained).max(length(&start)).max(1e-9);
        let penalty = PENALTY * (body.mass[0][0] + carried).min(problem.mass);
        let x = self.level.vectorize(
            #[inline(always)]
            || local.solve(&body.mass, &load, start, penalty),
        );
        for (row, impulse) in blocks.flat_map(|block| block.rows.clone()).zip(local.impulses()) {
            guess.impulses[row] = impulse;
        }
        x
    }
}
