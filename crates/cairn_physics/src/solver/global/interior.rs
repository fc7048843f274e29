//! The iteration: a primal-dual interior-point method with Mehrotra's corrector and a warm start.
//!
//! Every bound on an impulse is relaxed from `room·speed = 0` to `room·speed = τ`, and τ is driven
//! to zero. No contact is ever declared open or closed, so all of them find out together.
//!
//! A contact that sticks keeps to its second-order cone, which is convex. That would lift one that slides,
//! so there the bound μΣγₙ on friction is taken from the iteration before. Either way the matrix is
//! symmetric, and the limit is Coulomb's law.

use super::barrier::{Barrier, Cone, End, shear};
use super::bound::{MAX_ROWS, dot};
use super::linear::Pattern;
use super::newton::{Failure, Newton};
use super::problem::{Block, Body};
use super::stiffness::Stiffness;
use crate::solver::dense::{self, Vector};

/// τ starts at this share of the energy in the first guess's error.
const INITIAL_BARRIER: f64 = 0.1;

/// The share of the first guess's imbalance that a solution may still have.
const BALANCE: f64 = 0.02;

/// How much of the way to the nearest bound a step may go.
const FRACTION_TO_BOUNDARY: f64 = 0.99;

/// Lagging bounds are given up after this many iterations that do not halve τ. Among redundant contacts they can go round in
/// circles, and in a wedge more friction makes more load and that more friction, without end.
const PATIENCE: u32 = 10;

/// An unfinished guess under Coulomb's law stands if its error is under this share of the convex solution's lift.
const NEARLY: f32 = 0.02;

/// A bound beyond this many times the island's momentum cannot be reached.
const OUT_OF_REACH: f64 = 1e6;

/// Evaluates an expression for every barrier, of either kind.
macro_rules! each_barrier {
    ($newton:ident, $barrier:ident => $body:expr) => {
        $newton.ends.iter_mut().for_each(|$barrier| $body);
        $newton.cones.iter_mut().for_each(|$barrier| $body);
    };
}

impl Newton {
    /// Returns whether the guess now solves the problem. If not, it is still inside its bounds.
    ///
    /// Contacts start convex unless they were sliding. Each solution in which more of them slide is the warm
    /// start for another, and stands if that is not found: it lifts them a little, and adds no energy.
    pub(super) fn iterate(&mut self, pattern: &Pattern) -> Result<bool, Failure> {
        self.problem.blocks.iter_mut().for_each(|block| block.convex = true);
        let mut lagging = self.find_sliding();
        let mut solved = false;
        while self.follow_path(pattern, if lagging { PATIENCE } else { u32::MAX })? {
            if !(self.find_sliding() && self.can_afford(1)) {
                return Ok(true);
            }
            self.fallback.copy_from(&self.guess);
            (solved, lagging) = (true, true);
        }
        if solved {
            self.problem.blocks.iter_mut().for_each(|block| block.convex = false);
            if self.problem.residual(&self.guess) > NEARLY * self.problem.residual(&self.fallback) {
                self.guess.copy_from(&self.fallback);
            }
            return Ok(true);
        }
        self.problem.blocks.iter_mut().for_each(|block| block.convex = true);
        if lagging && self.can_afford(1) { self.follow_path(pattern, u32::MAX) } else { Ok(false) }
    }

    /// Has every convex contact that slides lag instead. Returns whether there was any.
    fn find_sliding(&mut self) -> bool {
        let mut found = false;
        for index in 0..self.problem.blocks.len() {
            let block = &self.problem.blocks[index];
            if block.convex && self.problem.slides(&self.guess, block) {
                (self.problem.blocks[index].convex, found) = (false, true);
            }
        }
        found
    }

    /// Follows the central path from the present guess. Returns whether that led to a solution.
    fn follow_path(&mut self, pattern: &Pattern, patience: u32) -> Result<bool, Failure> {
        self.enter();
        let (mut unbalanced, mut goal, mut stalled) = (1.0, f64::INFINITY, 0);
        while stalled < patience {
            self.update_cones();
            self.linearise();
            self.factor(pattern)?;

            // A step straight for the solution shows how far τ can fall, and how the path curves.
            let mut reach = self.aim(pattern);
            let level = self.level_after(0.0);
            (goal, stalled) = if level < goal { (0.5 * level, 0) } else { (goal, stalled + 1) };
            if level > 0.0 {
                let share = reach.min(1.0);
                let target = level * (self.level_after(share) / level).powi(3).clamp(0.01, 1.0);
                each_barrier!(self, barrier => barrier.correct(target, share));
                reach = self.aim(pattern);
            }
            let share = (FRACTION_TO_BOUNDARY * reach).min(1.0);
            each_barrier!(self, barrier => barrier.advance(share));
            self.advance(share);

            unbalanced *= 1.0 - share;
            let solved = unbalanced < BALANCE
                && self.problem.is_complementary(&self.guess, |block| block.tolerance);
            if let Some(residuals) = &mut self.residuals {
                residuals.push(self.problem.residual(&self.guess));
            }
            if solved && share > FRACTION_TO_BOUNDARY - BALANCE {
                // The sliver of the step that was held back would be lost from every substep.
                self.advance_bodies(1.0 - share);
            }
            if solved || !self.can_afford(1) {
                return Ok(solved);
            }
        }
        Ok(false)
    }

    /// Moves the guess onto the central path, at the τ that its distance from a solution calls for. A good
    /// warm start is hardly moved, and a useless one is forgotten.
    fn enter(&mut self) {
        self.problem.confine(&mut self.guess.impulses);
        let mut unbalanced = self.imbalance();
        let momentum = |(body, x): (&Body, &Vector)| length(&dense::apply(&body.mass, x));
        let unaided: f64 = self.problem.bodies.iter().zip(&self.guess.x).map(momentum).sum();
        if unbalanced > 2.0 * unaided {
            self.guess.impulses.fill(0.0);
            unbalanced = unaided;
        }
        let mut level = unbalanced * unbalanced / self.problem.mass;
        for block in &self.problem.blocks {
            let error = self.problem.error(&self.guess, block, block.held_mass) / block.held_mass;
            level = level.max(block.held_mass * error.max(block.tolerance).powi(2));
        }
        level *= INITIAL_BARRIER;

        self.ends.clear();
        self.cones.clear();
        (0..self.problem.blocks.len()).for_each(|block| self.enter_block(block, level));
    }

    /// The sum over the bodies of the momentum that the guess's impulses do not account for.
    fn imbalance(&mut self) -> f64 {
        self.offsets.fill(0.0);
        self.find_imbalance();
        self.step.x.iter().map(length).sum()
    }

    fn enter_block(&mut self, index: usize, level: f64) {
        let block = &self.problem.blocks[index];
        let (bound, momentum) = (block.bound, (level * block.held_mass).sqrt());
        // max(0, x) with its corner rounded, in a form that keeps its digits for x < 0.
        let ramp = |x: f64| {
            let outer = 0.5 * (x.abs() + (x * x + 4.0 * momentum * momentum).sqrt());
            if x > 0.0 { outer } else { momentum * momentum / outer }
        };
        // The rooms to both ends of an interval.
        let between = |min: f64, x: f64, max: f64| {
            let rooms = [ramp(x - min), ramp(max - x)];
            rooms.map(|room| room * (max - min) / (rooms[0] + rooms[1]))
        };
        let mut trials = [0.0; MAX_ROWS];
        for (trial, row) in trials.iter_mut().zip(block.rows.clone()) {
            *trial =
                self.guess.impulses[row] - block.held_mass * self.problem.speed(&self.guess, row);
        }

        let impulses = &mut self.guess.impulses[block.rows.clone()];
        for (i, &trial) in
            trials[..bound.scalars].iter().enumerate().filter(|_| bound.min < bound.max)
        {
            let reach = OUT_OF_REACH * (momentum + trial.abs());
            let rooms = match [bound.min > -reach, bound.max < reach] {
                [false, false] => continue,
                [true, false] => [Some(ramp(trial - bound.min)), None],
                [false, true] => [None, Some(ramp(bound.max - trial))],
                [true, true] => between(bound.min, trial, bound.max).map(Some),
            };
            impulses[i] =
                rooms[0].map_or(bound.max - rooms[1].unwrap_or(0.0), |room| bound.min + room);
            for (sign, room) in [1.0, -1.0].into_iter().zip(rooms) {
                self.ends.extend(room.map(|room| End::new([index, i], sign, room, level)));
            }
        }
        let radius = block.fitted_to(impulses).radius;
        if radius > 0.0 {
            let trial = shear(&trials[bound.scalars..block.rows.len()]);
            let room = between(-radius, trial.length(), radius)[1].max(1e-6 * radius);
            self.cones.push(Cone::new(
                index,
                block.friction.filter(|_| block.convex).unwrap_or(0.0),
                radius,
                trial.normalize_or_zero() * (radius - room),
                level,
            ));
        }
    }

    /// Gives each cone the radius that its normal impulses allow.
    fn update_cones(&mut self) {
        for cone in &mut self.cones {
            let block = &mut self.problem.blocks[cone.block()];
            let impulses = &mut self.guess.impulses[block.rows.clone()];
            block.bound = block.fitted_to(impulses);
            cone.set_radius(block.bound.radius);
            let shears = impulses[block.bound.scalars..].iter_mut();
            shears.zip(cone.shear().to_array()).for_each(|(impulse, shear)| *impulse = shear);
        }
    }

    /// Finds D. No row is stiffer than its penalty, which keeps redundant ones from making the matrix singular.
    fn linearise(&mut self) {
        let blocks = &self.problem.blocks;
        self.stiffnesses.clear();
        self.stiffnesses.extend(blocks.iter().map(|block: &Block| {
            let mut stiffness = Stiffness { rows: block.rows.len(), ..Stiffness::default() };
            for i in (0..stiffness.rows).filter(|&i| block.bound.allows(i)) {
                stiffness.lower[i][i] = block.penalty.recip();
            }
            stiffness
        }));
        each_barrier!(self, barrier => {
            barrier.linearise(&blocks[barrier.block()], &mut self.stiffnesses[barrier.block()])
        });
        self.stiffnesses.iter_mut().for_each(Stiffness::factor);
    }

    /// Finds the step to the barriers' targets. Returns the share of it at which one would be reached.
    fn aim(&mut self, pattern: &Pattern) -> f64 {
        let (blocks, speeds) = (&self.problem.blocks, &mut self.block_speeds);
        speeds.clear();
        speeds.resize(blocks.len(), [0.0; MAX_ROWS]);
        each_barrier!(self, barrier => barrier.permit(&blocks[barrier.block()], &mut speeds[barrier.block()]));
        for ((block, stiffness), speeds) in blocks.iter().zip(&self.stiffnesses).zip(speeds) {
            for (speed, row) in speeds.iter_mut().zip(block.rows.clone()) {
                *speed += self.problem.speed(&self.guess, row);
            }
            for (row, change) in block.rows.clone().zip(stiffness.apply(speeds)) {
                self.offsets[row] = -change;
            }
        }
        self.find_step(pattern);

        let mut rate = 1e-9f64;
        each_barrier!(self, barrier => {
            let block = &self.problem.blocks[barrier.block()];
            rate = rate.max(barrier.follow(block, &self.step.impulses[block.rows.clone()]));
        });
        rate.recip()
    }

    /// τ, as the mean of s·z after this share of the step.
    fn level_after(&self, share: f64) -> f64 {
        let gaps = self
            .ends
            .iter()
            .map(|end| end.gap(share))
            .chain(self.cones.iter().map(|cone| cone.gap(share)));
        gaps.sum::<f64>() / (self.ends.len() + self.cones.len()).max(1) as f64
    }
}

/// That of the linear part.
fn length(v: &Vector) -> f64 {
    dot(&v[..3], &v[..3]).sqrt()
}
