//! Some islands that are solved together, with their bodies and bundles.

use super::bodies::{Kick, SolverBodies};
use super::constraints::Context;
use super::direct::DirectSolver;
use super::layout::Layout;
use super::model::{SolverInput, Substep, System};
use super::pgs::{Bundles, Greatest, ImpactPhase, Pass};
use crate::Method;
use crate::graph::Island;
use crate::kernel::Kernel;
use crate::math::Twist;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::tuning::{BATCH_SIZE, IMPACT_ITERATIONS, IMPACT_ROUNDS};

pub(super) struct Batch {
    pub islands: Vec<Slot<Island>>,
    /// For each island, whether this batch's result is the one that stands.
    pub stands: Vec<bool>,
    /// The bodies and links in those islands.
    pub size: usize,
    pub substep: Substep,
    pub layout: Layout,
    pub bodies: SolverBodies,
    pub bundles: Box<dyn Bundles>,
    pub direct: DirectSolver,
    bouncy: bool,
    /// For each island, whether anything bounced.
    pub bounced: Vec<bool>,
    /// What solved it.
    pub method: Method,
    /// The worst error in each island, and that of its joints.
    pub errors: Vec<Greatest>,
    pub joint_errors: Vec<f32>,
    /// The PGS iterations that were run.
    pub sweeps: u32,
    /// For each iteration, if they are measured.
    pub residuals: Vec<f32>,
}

/// A macro, so that the context borrows only the fields that it holds.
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
    pub fn new(bundles: Box<dyn Bundles>) -> Self {
        Self {
            islands: Vec::new(),
            size: 0,
            substep: Substep::default(),
            layout: Layout::default(),
            bodies: SolverBodies::default(),
            bundles,
            stands: Vec::new(),
            direct: DirectSolver::default(),
            bouncy: false,
            bounced: Vec::new(),
            method: Method::Sweep,
            errors: Vec::new(),
            joint_errors: Vec::new(),
            sweeps: 0,
            residuals: Vec::new(),
        }
    }

    /// Whether it is worth sharing among threads. Such a batch is one island.
    pub fn is_large(&self) -> bool {
        self.size >= 2 * BATCH_SIZE
    }

    pub fn assemble(&mut self, team: Team, input: &SolverInput, substep: Substep) {
        self.substep = substep;
        self.stands.clear();
        self.stands.resize(self.islands.len(), true);
        self.layout.build(team, input.graph, &self.islands);
        self.bodies.load(team, &self.layout, input, &substep);
        let mut borrowed = self.layout.bodies()[self.layout.owned().end..].iter();
        let has_platforms = borrowed.any(|&body| input.bodies[body].steady_velocity().is_some());
        for (index, &island) in self.islands.iter().enumerate() {
            let island = &input.graph.islands[island];
            let mut ends =
                island.links.iter().flat_map(|link| link.bodies).take_while(|_| has_platforms);
            if let Some(frame) = ends.find_map(|body| input.bodies[body].steady_velocity()) {
                self.bodies.set_frame(self.layout.rows_of(index), frame, &substep);
            }
            if input.settings.paper.is_some() || !island.has_joints() {
                continue;
            }
            let (rows, before) = (self.layout.rows_of(index), island.history.substep);
            if island.history.is_standing() {
                self.bodies.scale_masses(rows, input);
            } else if island.contact_count() == 0 && before > 0.0 && before != substep.h {
                self.bodies.restagger(rows, before / substep.h);
            }
        }
        self.bouncy = self.bundles.assemble(team, context!(self, input), &self.bodies.velocities);
        self.direct.assemble(input, &self.layout, &mut *self.bundles);
        self.bounced.clear();
        self.bounced.resize(self.islands.len(), false);
    }

    /// The problem as it stands, as plain rows.
    pub fn export_rows(&mut self, input: &SolverInput, system: &mut System) {
        self.bundles.export_rows(context!(self, input), system);
    }

    /// Takes back the impulses of those rows.
    pub fn import_impulses(&mut self, input: &SolverInput, system: &System) {
        self.bundles.import_impulses(context!(self, input), system);
    }

    /// Takes the present impulses as the loads to remember.
    pub fn remember_loads(&mut self, input: &SolverInput) {
        self.substep.restores_loads = false;
        self.bundles.remember(context!(self, input));
    }

    /// Applies gravity, forces and restitution, and the last substep's impulses.
    pub fn integrate_velocities(&mut self, team: Team, input: &SolverInput) {
        if !self.bouncy {
            return self.bodies.integrate_velocities(team, Kick::Whole);
        }
        self.bodies.integrate_velocities(team, Kick::FirstHalf);
        let rounds = (0..IMPACT_ROUNDS).take_while(|_| self.reflect(team, input)).count();
        for (index, bounced) in self.bounced.iter_mut().enumerate().filter(|_| rounds > 0) {
            *bounced |=
                self.layout.rows_of(index).any(|row| self.bodies.bounce(row) != Twist::ZERO);
        }
        if rounds > 0 && input.settings.paper.is_none() && self.direct.has_trees() {
            self.strengthen_bounces(team, input);
        }
        self.bodies.integrate_velocities(team, Kick::SecondHalf);
    }

    /// One round of impacts. Returns whether there were any.
    fn reflect(&mut self, team: Team, input: &SolverInput) -> bool {
        let mut changes = |phase| self.iterate(team, input, Pass::Impact(phase)) != 0.0;
        let any = changes(ImpactPhase::Select);
        for phase in [ImpactPhase::Reflect, ImpactPhase::Friction].into_iter().filter(|_| any) {
            (0..IMPACT_ITERATIONS).take_while(|_| changes(phase)).for_each(drop);
        }
        any
    }

    /// Makes up for what joints will take from the bounces of this substep.
    fn strengthen_bounces(&mut self, team: Team, input: &SolverInput) {
        let resisted = self.direct.resistance(&mut *self.bundles, &self.bodies, self.substep.h);
        for rows in (0..self.islands.len()).map(|index| self.layout.rows_of(index)) {
            let resisted: f32 = resisted[rows.clone()].iter().sum();
            if resisted > 0.0 {
                self.bodies.strengthen_bounces(rows, resisted);
            }
        }
        self.iterate(team, input, Pass::ScaleBounces);
        self.bodies.forget_rescaling();
    }

    /// Drops as much of the warm start of each island with joints as would add energy. Contacts alone do not need
    /// that, since none can pull against another, unless the step [is wary](Substep::is_wary).
    pub fn trim_warm_start(&mut self, team: Team, input: &SolverInput) {
        let mut trimmed = false;
        for (index, &island) in self.islands.iter().enumerate() {
            let is_wary = self.substep.is_wary;
            trimmed |= (is_wary || input.graph.islands[island].has_joints())
                && self.bodies.trim_warm_start(self.layout.rows_of(index), is_wary);
        }
        if trimmed {
            self.iterate(team, input, Pass::TrimWarmStart);
            self.bodies.forget_rescaling();
        }
    }

    pub fn integrate_positions(&mut self, team: Team, input: &SolverInput) {
        self.bodies.integrate_positions(
            team,
            input.settings.max_simd_level,
            input.bodies,
            self.substep.h,
        );
    }

    /// At the end of a substep: has spins and inertias follow the bodies that have tumbled.
    pub fn finish_tumbling(&mut self, team: Team, input: &SolverInput, is_last: bool) {
        if self.bodies.finish_tumbling(team, input.bodies, self.substep.h) && !is_last {
            self.iterate(team, input, Pass::UpdateInertia);
        }
    }

    pub fn iterate(&mut self, team: Team, input: &SolverInput, pass: Pass) -> f32 {
        self.bundles.iterate(team, pass, context!(self, input), &mut self.bodies.velocities)
    }

    /// After the last substep: finds each island's error.
    pub fn measure_error(&mut self, team: Team, input: &SolverInput, method: Method) {
        self.method = method;
        self.errors.clear();
        self.errors.resize_with(self.islands.len(), Greatest::default);
        for kernel in Kernel::ALL {
            self.bundles.measure_error(team, context!(self, input), kernel, &self.errors);
            if kernel == Kernel::Joint {
                self.joint_errors.clear();
                self.joint_errors.extend(self.errors.iter().map(Greatest::get));
            }
        }
    }
}
