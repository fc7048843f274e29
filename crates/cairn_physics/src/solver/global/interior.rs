//! The iteration: a primal-dual interior-point method with Mehrotra's corrector and a warm start.
//!
//! Every bound on an impulse is relaxed from `room·speed = 0` to `room·speed = τ`, and τ is driven
//! to zero. No contact is ever declared open or closed, so all of them find out together.
//!
//! On the same path, friction is `γₜ = −g·uₜ/(ε + √(ε² + ‖uₜ‖²))` with ε = τ/g. Its bound g = μΣγₙ is
//! taken from the step before, which keeps the matrix symmetric and makes the limit Coulomb's law.

use super::bound::{MAX_ROWS, Slope, dot};
use super::linear::Pattern;
use super::newton::{Failure, MAX_ITERATIONS, Newton};
use super::problem::Block;

/// τ starts at this share of the energy in the first guess's error.
const INITIAL_BARRIER: f64 = 0.1;

/// The share of the first guess's imbalance that a solution may still have.
const BALANCE: f64 = 0.02;

/// How much of the way to the nearest bound a step may go.
const FRACTION_TO_BOUNDARY: f64 = 0.99;

/// In a wedge, more friction makes more load and that more friction, without end. After this many
/// iterations the friction bounds stop growing, which leaves a convex problem.
const PATIENCE: u32 = 12;

/// A bound beyond this many times the island's momentum cannot be reached.
const OUT_OF_REACH: f64 = 1e6;

/// One finite end of one row's interval.
#[derive(Clone, Copy, Debug)]
pub(super) struct Barrier {
    row: usize,
    block: usize,
    /// +1 for a lower end, −1 for an upper.
    sign: f64,
    /// From the impulse to that end. Always positive.
    room: f64,
    /// The part of the row's speed that this end permits. Always positive.
    speed: f64,
    /// What the step aims to make of `room·speed`.
    target: f64,
}

impl Newton {
    /// Returns whether the guess now solves the problem. If not, it is still inside its bounds.
    pub(super) fn iterate(&mut self, pattern: &Pattern) -> Result<bool, Failure> {
        let (mut level, mut unbalanced) = (self.enter(), 1.0);
        for iteration in 0..MAX_ITERATIONS {
            if iteration == PATIENCE {
                self.problem.cap_friction();
            }
            self.set_slopes(level);
            self.factor(pattern)?;

            // A step straight for the solution shows how far τ can fall, and how the path curves.
            self.barriers.iter_mut().for_each(|barrier| barrier.target = 0.0);
            self.aim(pattern, level);
            let share = self.longest_step().min(1.0);
            let product = |barrier: &Barrier| {
                let (room, speed) = self.change_of(barrier);
                (barrier.room + share * room) * (barrier.speed + share * speed)
            };
            let (now, reachable) =
                (self.mean(|barrier| barrier.room * barrier.speed), self.mean(product));
            let aim = if now > 0.0 {
                (now * (reachable / now).powi(3)).max(0.01 * now)
            } else {
                0.1 * level
            };
            for index in 0..self.barriers.len() {
                let (room, speed) = self.change_of(&self.barriers[index]);
                self.barriers[index].target = aim - share * room * speed;
            }
            self.aim(pattern, level);

            let share = (FRACTION_TO_BOUNDARY * self.longest_step()).min(1.0);
            for index in 0..self.barriers.len() {
                let (room, speed) = self.change_of(&self.barriers[index]);
                self.barriers[index].room += share * room;
                self.barriers[index].speed += share * speed;
            }
            self.advance(share);
            level = if now > 0.0 { self.mean(|barrier| barrier.room * barrier.speed) } else { aim };
            unbalanced *= 1.0 - share;
            let solved = unbalanced < BALANCE && self.problem.is_complementary(&self.guess);
            if let Some(residuals) = &mut self.residuals {
                residuals.push(self.problem.residual(&self.guess));
            }
            if solved && share > FRACTION_TO_BOUNDARY - BALANCE {
                // The sliver of the step that caution held back would be lost from every substep.
                self.advance_bodies(1.0 - share);
            }
            if solved || !self.can_afford(1) {
                return Ok(solved);
            }
            self.problem.confine(&mut self.guess.impulses);
        }
        Ok(false)
    }

    /// Moves the guess onto the central path, at the τ that its distance from a solution calls for,
    /// and returns that τ. A good warm start is hardly moved, and a useless one is forgotten.
    fn enter(&mut self) -> f64 {
        self.problem.confine(&mut self.guess.impulses);
        let mut level = 0.0f64;
        for block in &self.problem.blocks {
            let error = self.problem.error(&self.guess, block, block.held_mass) / block.held_mass;
            level = level.max(block.held_mass * error.max(block.tolerance).powi(2));
        }
        self.offsets.copy_from_slice(&self.guess.impulses);
        self.find_imbalance();
        let unbalanced: f64 =
            self.step.x.iter().map(|force| dot(&force[..3], &force[..3]).sqrt()).sum();
        level = level.max(unbalanced * unbalanced / self.problem.mass) * INITIAL_BARRIER;

        self.barriers.clear();
        for (index, block) in self.problem.blocks.iter().enumerate() {
            let (bound, momentum) = (block.bound, (level * block.held_mass).sqrt());
            for row in (block.rows.start..block.rows.start + bound.scalars)
                .filter(|_| bound.min < bound.max)
            {
                let trial = self.guess.impulses[row] - block.held_mass * self.speed(row);
                // max(0, x) with its corner rounded, in a form that keeps its digits for x < 0.
                let ramp = |x: f64| {
                    let outer = 0.5 * (x.abs() + (x * x + 4.0 * momentum * momentum).sqrt());
                    if x > 0.0 { outer } else { momentum * momentum / outer }
                };
                let reach = OUT_OF_REACH * (momentum + trial.abs());
                let span = bound.max - bound.min;
                let rooms = [ramp(trial - bound.min), ramp(bound.max - trial)];
                let (rooms, impulse) = match [bound.min > -reach, bound.max < reach] {
                    [false, false] => continue,
                    [true, false] => ([Some(rooms[0]), None], bound.min + rooms[0]),
                    [false, true] => ([None, Some(rooms[1])], bound.max - rooms[1]),
                    [true, true] => {
                        let rooms = rooms.map(|room| room * span / (rooms[0] + rooms[1]));
                        (rooms.map(Some), bound.min + rooms[0])
                    }
                };
                self.guess.impulses[row] = impulse;
                for (sign, room) in [1.0, -1.0].into_iter().zip(rooms) {
                    let barrier = |room| Barrier {
                        row,
                        block: index,
                        sign,
                        room,
                        speed: level / room,
                        target: 0.0,
                    };
                    self.barriers.extend(room.map(barrier));
                }
            }
        }
        self.problem.confine(&mut self.guess.impulses);
        level
    }

    fn mean(&self, of: impl Fn(&Barrier) -> f64) -> f64 {
        self.barriers.iter().map(of).sum::<f64>() / self.barriers.len().max(1) as f64
    }

    fn speed(&self, row: usize) -> f64 {
        self.problem.speed(&self.guess, row)
    }

    /// The slip of a block, and the speed φ of its friction law `γₜ = −g·uₜ/φ`, with `√(ε² + ‖uₜ‖²)`.
    fn slip(&self, block: &Block, level: f64) -> ([f64; MAX_ROWS], f64, f64) {
        let mut slip = [0.0; MAX_ROWS];
        (block.bound.scalars..block.rows.len())
            .for_each(|i| slip[i] = self.speed(block.rows.start + i));
        let smoothing = (level / block.bound.radius).max(0.01 * block.tolerance);
        let root = (smoothing * smoothing + dot(&slip, &slip)).sqrt();
        (slip, smoothing + root, root)
    }

    /// No row is stiffer than its penalty, which keeps redundant ones from making the matrix singular.
    fn set_slopes(&mut self, level: f64) {
        self.slopes.clear();
        for block in &self.problem.blocks {
            let mut slope = Slope::default();
            if block.bound.min < block.bound.max {
                slope.diagonal[..block.bound.scalars].fill(1.0);
            }
            if block.bound.radius > 0.0 {
                let (slip, phi, root) = self.slip(block, level);
                let stiffness = 1.0 / (1.0 + block.penalty * phi / block.bound.radius);
                slope.diagonal[block.bound.scalars..block.rows.len()].fill(stiffness);
                // Without stiffness along its slip, a step would carry a contact right through
                // sticking. So it is softened only as far as friction already opposes the slip
                // (Chan, Golub and Mulet).
                let opposition =
                    -dot(&slip, &self.guess.impulses[block.rows.clone()]) / block.bound.radius;
                let square = dot(&slip, &slip);
                slope.sliding =
                    (square > 0.0).then(|| (slip, stiffness * opposition / (root * square)));
            }
            self.slopes.push(slope);
        }
        for barrier in &self.barriers {
            let block = &self.problem.blocks[barrier.block];
            let stiffness =
                &mut self.slopes[barrier.block].diagonal[barrier.row - block.rows.start];
            *stiffness = 1.0 / (1.0 / *stiffness + block.penalty * barrier.speed / barrier.room);
        }
    }

    /// Finds the step to the barriers' targets.
    fn aim(&mut self, pattern: &Pattern, level: f64) {
        for (block, slope) in self.problem.blocks.iter().zip(&self.slopes) {
            let phi = if block.bound.radius > 0.0 {
                self.slip(block, level).1 / block.bound.radius
            } else {
                0.0
            };
            for (i, row) in block.rows.clone().enumerate() {
                let impulse = self.guess.impulses[row];
                let excess =
                    self.speed(row) + if i < block.bound.scalars { 0.0 } else { phi * impulse };
                self.offsets[row] = impulse - block.penalty * slope.diagonal[i] * excess;
            }
        }
        for barrier in &self.barriers {
            let block = &self.problem.blocks[barrier.block];
            let stiffness =
                block.penalty * self.slopes[barrier.block].diagonal[barrier.row - block.rows.start];
            self.offsets[barrier.row] += stiffness * barrier.sign * barrier.target / barrier.room;
        }
        self.find_step(pattern);
    }

    /// What the whole step adds to a barrier's room and speed.
    fn change_of(&self, barrier: &Barrier) -> (f64, f64) {
        let room =
            barrier.sign * (self.step.impulses[barrier.row] - self.guess.impulses[barrier.row]);
        (room, (barrier.target - barrier.speed * room) / barrier.room - barrier.speed)
    }

    /// The share of the step at which some room or speed would reach zero.
    fn longest_step(&self) -> f64 {
        let rate = |barrier: &Barrier| {
            let (room, speed) = self.change_of(barrier);
            (-room / barrier.room).max(-speed / barrier.speed)
        };
        1.0 / self.barriers.iter().map(rate).fold(1e-9, f64::max)
    }
}
