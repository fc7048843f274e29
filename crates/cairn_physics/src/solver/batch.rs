//! A batch of islands that are solved together, and the operations of a substep on it.
//!
//! A batch reads the world through [`SolverInput`], and writes only to itself. `stepper::step`
//! calls the operations in order. Each island's result stays here until the solver stores it.
//!
//! A *bundle* holds eight constraints of one kind, one in each SIMD lane. A *size* is the width of
//! the thinner shape involved. A *remembered load* is the force that a constraint carries with no
//! position error.

use super::bodies::{IntegrationPart, SolverBodies};
use super::constraints::Context;
use super::direct::DirectSolver;
use super::layout::Layout;
use super::model::{SolverInput, Substep, System};
use super::pgs::{AtomicMax, Bundles, ImpactPhase, Pass};
use crate::Method;
use crate::graph::Island;
use crate::kernel::Kernel;
use crate::math::Twist;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::tuning::{MAX_IMPACT_ITERATIONS, MAX_IMPACT_ROUNDS, MIN_SHARED_SIZE};

/// Some islands, with their solver bodies, their bundles of constraints and their results.
pub(super) struct Batch {
    pub islands: Vec<Slot<Island>>,
    /// For each island, whether this batch's result is *accepted*, and so will be stored. It is not
    /// if a refined result replaces it, or if the island must take the step again in shorter
    /// intervals.
    pub accepted: Vec<bool>,
    /// The number of bodies and constraints in the islands.
    pub size: usize,
    /// The greatest `size` that the batch has been assembled for, and so has the memory for.
    pub capacity: usize,
    /// The parameters of the substeps that the batch was assembled for.
    pub substep: Substep,
    /// The index of each body, and the SIMD lane of each constraint.
    pub layout: Layout,
    pub bodies: SolverBodies,
    pub bundles: Box<dyn Bundles>,
    /// The solver for the trees of joints.
    pub direct: DirectSolver,
    /// Whether any contact can bounce.
    can_bounce: bool,
    /// For each island, whether anything bounced.
    pub bounced: Vec<bool>,
    /// The method that solved the batch.
    pub method: Method,
    /// For each island, its deepest overlap or widest joint gap, as a share of a size.
    pub errors: Vec<AtomicMax>,
    /// For each island, its widest joint gap, as a share of a size.
    pub joint_errors: Vec<f32>,
    /// How many PGS iterations were run.
    pub iterations: u32,
    /// The residual of each iteration in m/s. It is empty unless residuals are measured.
    pub residuals: Vec<f32>,
}

/// The [`Context`] that a batch's kernels read. A *kernel* is the SIMD code for one kind of
/// constraint. This is a macro so that it borrows only the fields that the context needs.
macro_rules! context {
    ($batch:ident, $input:ident) => {
        &Context {
            input: $input,
            substep: &$batch.substep,
            layout: &$batch.layout,
            bodies: &$batch.bodies.state,
        }
    };
}

impl Batch {
    /// An empty batch, which runs the kernels of these bundles.
    pub fn new(bundles: Box<dyn Bundles>) -> Self {
        Self {
            islands: Vec::new(),
            size: 0,
            capacity: 0,
            substep: Substep::default(),
            layout: Layout::default(),
            bodies: SolverBodies::default(),
            bundles,
            accepted: Vec::new(),
            direct: DirectSolver::default(),
            can_bounce: false,
            bounced: Vec::new(),
            method: Method::Sweep,
            errors: Vec::new(),
            joint_errors: Vec::new(),
            iterations: 0,
            residuals: Vec::new(),
        }
    }

    /// Whether the batch is worth sharing among threads. A large batch is one island.
    pub fn is_large(&self) -> bool {
        self.size >= MIN_SHARED_SIZE
    }

    /// Lays out the islands, and builds their solver bodies and rows. Every result starts accepted.
    pub fn assemble(&mut self, team: Team, input: &SolverInput, substep: Substep) {
        (self.substep, self.capacity) = (substep, self.capacity.max(self.size));
        self.accepted.clear();
        self.accepted.resize(self.islands.len(), true);
        self.layout.build(team, input.graph, &self.islands);
        self.bodies.load(team, &self.layout, input, &substep);
        self.adjust_bodies(input);
        self.can_bounce =
            self.bundles.assemble(team, context!(self, input), &self.bodies.velocities);
        self.direct.assemble(input, &self.layout, &mut *self.bundles, &substep);
        self.bounced.clear();
        self.bounced.resize(self.islands.len(), false);
    }

    /// Adjusts the solver bodies of each island. An island on a steadily moving platform takes the
    /// platform as its frame of reference.
    ///
    /// An island with joints that is at rest gets greater masses at the ends of its ropes and rods,
    /// so that they stretch less. One that moves without contacts has its velocities corrected if
    /// the substep's length differs from the last step's.
    fn adjust_bodies(&mut self, input: &SolverInput) {
        let substep = self.substep;
        // The bodies after the islands' own are those that the batch cannot move, such as
        // platforms.
        let mut copies = self.layout.bodies()[self.layout.owned().end..].iter();
        let has_platforms = copies.any(|&body| input.bodies[body].steady_velocity().is_some());
        for (index, &island) in self.islands.iter().enumerate() {
            let island = &input.graph.islands[island];
            let mut linked_bodies =
                island.links.iter().flat_map(|link| link.ends()).take_while(|_| has_platforms);
            if let Some(frame) = linked_bodies.find_map(|body| input.bodies[body].steady_velocity())
            {
                self.bodies.set_platform_velocity(self.layout.body_range(index), frame, &substep);
            }
            if input.settings.is_paper_mode() || !island.has_joints() {
                continue;
            }
            let (body_range, last_h) = (self.layout.body_range(index), island.history.substep);
            if island.history.is_settled() {
                self.bodies.scale_masses(body_range, input);
            } else if last_h > 0.0 && last_h != substep.h && !input.touches(island) {
                self.bodies.adjust_for_substep_change(body_range, last_h / substep.h);
            }
        }
    }

    /// Writes the batch's present problem to `system`, as plain rows.
    pub fn export_rows(&mut self, input: &SolverInput, system: &mut System) {
        self.bundles.export_rows(context!(self, input), system);
    }

    /// Takes back the impulses of the rows that [`export_rows`](Self::export_rows) wrote.
    pub fn import_impulses(&mut self, input: &SolverInput, system: &System) {
        self.bundles.import_impulses(context!(self, input), system);
    }

    /// Takes the present impulses as the loads to remember.
    pub fn remember_loads(&mut self, input: &SolverInput) {
        self.substep.restores_loads = false;
        self.bundles.remember_loads(context!(self, input));
    }

    /// Applies gravity, forces and restitution, and the last substep's impulses.
    pub fn integrate_velocities(&mut self, team: Team, input: &SolverInput) {
        if !self.can_bounce {
            return self.bodies.integrate_velocities(team, IntegrationPart::Whole);
        }
        self.bodies.integrate_velocities(team, IntegrationPart::FirstHalf);
        let rounds = (0..MAX_IMPACT_ROUNDS).take_while(|_| self.solve_impacts(team, input)).count();
        for (index, bounced) in self.bounced.iter_mut().enumerate().filter(|_| rounds > 0) {
            *bounced |= self
                .layout
                .body_range(index)
                .any(|body_index| self.bodies.bounce_velocity_change(body_index) != Twist::ZERO);
        }
        if rounds > 0 && !input.settings.is_paper_mode() && self.direct.has_trees() {
            self.strengthen_bounces(team, input);
        }
        self.bodies.integrate_velocities(team, IntegrationPart::SecondHalf);
    }

    /// Runs one round of impacts. Returns whether there were any.
    fn solve_impacts(&mut self, team: Team, input: &SolverInput) -> bool {
        let mut has_effect = |phase| self.iterate(team, input, Pass::Impact(phase)) != 0.0;
        let has_impacts = has_effect(ImpactPhase::Select);
        for phase in
            [ImpactPhase::Reflect, ImpactPhase::Friction].into_iter().filter(|_| has_impacts)
        {
            (0..MAX_IMPACT_ITERATIONS).take_while(|_| has_effect(phase)).for_each(drop);
        }
        has_impacts
    }

    /// Scales up this substep's bounces. Contacts bounce as if their bodies had no joints, and the
    /// joints will then absorb a part.
    fn strengthen_bounces(&mut self, team: Team, input: &SolverInput) {
        let absorbed =
            self.direct.absorbed_bounce_norms(&*self.bundles, &self.bodies, self.substep.h);
        for body_range in (0..self.islands.len()).map(|index| self.layout.body_range(index)) {
            let absorbed: f32 = absorbed[body_range.clone()].iter().sum();
            if absorbed > 0.0 {
                self.bodies.strengthen_bounces(body_range, absorbed);
            }
        }
        self.iterate(team, input, Pass::ScaleBounces);
        self.bodies.clear_impulse_scales();
    }

    /// Drops as much of the warm start of each island with joints as would add energy. Contacts
    /// cannot pull against each other, so an island without joints is left alone, unless the
    /// substep asks for every island to be trimmed.
    pub fn trim_warm_start(&mut self, team: Team, input: &SolverInput) {
        let mut trimmed = false;
        for (index, &island) in self.islands.iter().enumerate() {
            let is_strict = self.substep.strict_warm_start;
            trimmed |= (is_strict || input.graph.islands[island].has_joints())
                && self.bodies.trim_warm_start(team, self.layout.body_range(index), is_strict);
        }
        if trimmed {
            self.iterate(team, input, Pass::TrimWarmStart);
            self.bodies.clear_impulse_scales();
        }
    }

    /// Moves the solver bodies by their velocities, over one substep.
    pub fn integrate_positions(&mut self, team: Team, input: &SolverInput) {
        self.bodies.integrate_positions(
            team,
            input.settings.max_simd_level,
            input.bodies,
            self.substep.h,
        );
    }

    /// Ends a substep by updating the angular velocity and inertia of each body that has tumbled:
    /// rotated with an inertia that differs between its axes.
    pub fn finish_tumbling(&mut self, team: Team, input: &SolverInput, is_last: bool) {
        if self.bodies.finish_tumbling(
            team,
            input.settings.max_simd_level,
            input.bodies,
            self.substep.h,
        ) && !is_last
        {
            self.iterate(team, input, Pass::UpdateInertia);
        }
    }

    /// Runs one pass over every constraint. Returns the greatest speed that a constraint removed,
    /// which is measured only in an impact pass or if the substep measures residuals.
    pub fn iterate(&mut self, team: Team, input: &SolverInput, pass: Pass) -> f32 {
        self.bundles.iterate(team, pass, context!(self, input), &mut self.bodies.velocities)
    }

    /// Finds each island's error after the last substep, and notes the method that was used.
    pub fn measure_error(&mut self, team: Team, input: &SolverInput, method: Method) {
        self.method = method;
        self.errors.clear();
        self.errors.resize_with(self.islands.len(), AtomicMax::default);
        for kernel in Kernel::ALL {
            self.bundles.measure_error(team, context!(self, input), kernel, &self.errors);
            if kernel == Kernel::Joint {
                self.joint_errors.clear();
                self.joint_errors.extend(self.errors.iter().map(AtomicMax::get));
            }
        }
    }
}
