//! Some islands that are solved together, and the loop of substeps.

use super::bodies::{Kick, SolverBodies};
use super::constraints::Context;
use super::global::{Failure, Newton};
use super::layout::Layout;
use super::model::{Goal, Scene, Substep, System};
use super::pgs::{Bundles, Greatest, Pass};
use crate::Method;
use crate::graph::{Island, Kernel};
use crate::parallel::Team;
use crate::pool::Slot;
use crate::tuning::{BATCH_SIZE, IMPACT_SWEEPS, TENSION_ROUNDS};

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
    /// Working memory, for the problem as plain rows.
    pub restated: System,
    bouncy: bool,
    /// Whether anything bounced.
    pub bounced: bool,
    /// What solved it.
    pub method: Method,
    /// The share of its contact forces that the next step starts from.
    pub lasting_share: f32,
    /// The worst error in each island.
    pub errors: Vec<Greatest>,
    /// The sweeps that were run.
    pub sweeps: u32,
    /// For each sweep, if they are measured.
    pub residuals: Vec<f32>,
}

/// A macro, so that the context borrows only the fields that it holds.
macro_rules! context {
    ($batch:ident, $scene:ident) => {
        &Context {
            scene: $scene,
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
            restated: System::default(),
            bouncy: false,
            bounced: false,
            method: Method::Sweep,
            lasting_share: 1.0,
            errors: Vec::new(),
            sweeps: 0,
            residuals: Vec::new(),
        }
    }

    /// Whether it is worth sharing among threads. Such a batch is one island.
    pub fn is_large(&self) -> bool {
        self.size >= 2 * BATCH_SIZE
    }

    pub fn assemble(&mut self, team: Team, scene: &Scene, substep: Substep) {
        self.substep = substep;
        self.stands.clear();
        self.stands.resize(self.islands.len(), true);
        self.layout.build(team, scene.graph, &self.islands);
        self.bodies.load(team, &self.layout, scene.bodies, &substep);
        self.bouncy = self.bundles.assemble(team, context!(self, scene), &self.bodies.velocities);
        (self.bounced, self.lasting_share) = (false, 1.0);
    }

    /// Takes the step by projected Gauss-Seidel.
    ///
    /// Each substep sweeps with errors of position pushed out, moves the bodies, and sweeps again
    /// without the push, so that the push leaves no speed behind.
    pub fn sweep_substeps(&mut self, team: Team, scene: &Scene) {
        self.residuals.clear();
        self.sweeps = self.substep.sweeps();
        for substep in 0..self.substep.count {
            self.integrate_velocities(team, scene);
            if substep == 0 {
                self.iterate(team, scene, Pass::WarmStart);
            }
            self.solve_rows(team, scene, Goal::Push);
            self.integrate_positions(team, scene);
            self.solve_rows(team, scene, Goal::Relax);
        }
        self.measure_error(team, scene, Method::Sweep);
    }

    /// Takes the same step with each substep's problem solved outright.
    pub fn solve_by_newton(
        &mut self,
        scene: &Scene,
        newton: &mut Newton,
        system: &mut System,
    ) -> Result<(), Failure> {
        let team = Team::SOLO;
        for _ in 0..self.substep.count {
            self.integrate_velocities(team, scene);
            self.iterate(team, scene, Pass::Relinearise);
            self.export_rows(scene, system);
            newton.next_substep();
            self.solve_substep(scene, newton, system)?;
            newton.write_velocities(&mut self.bodies.velocities);
            self.integrate_positions(team, scene);
            if newton.needs_relaxing(system) {
                newton.relax(system);
                newton.write_velocities(&mut self.bodies.velocities);
            }
            newton.write_impulses(system);
            self.import_impulses(scene, system);
            self.iterate(team, scene, Pass::UpdateGaps);
        }
        self.measure_error(team, scene, Method::Newton);
        if self.substep.count == 1 {
            self.lasting_share = newton.lasting_share(&self.bodies.state);
        }
        Ok(())
    }

    /// A joint's geometric stiffness comes from its tension in the last substep. Where that has leapt,
    /// as when a chain snaps taut, the substep is solved again with the tension that was found.
    fn solve_substep(
        &mut self,
        scene: &Scene,
        newton: &mut Newton,
        system: &mut System,
    ) -> Result<(), Failure> {
        for round in 1..=TENSION_ROUNDS {
            let before = newton.factorisations;
            newton.solve(system, &self.bodies.state, self.layout.owned(), self.substep.h)?;
            // A second solve that is cut short is far worse than none.
            let affordable = newton.can_afford(2 * (newton.factorisations - before));
            if round == TENSION_ROUNDS || !affordable || self.layout.lanes(Kernel::Joint).is_empty()
            {
                break;
            }
            newton.write_impulses(system);
            self.import_impulses(scene, system);
            self.bundles.export_rows(context!(self, scene), &mut self.restated);
            if self.restated.damping() <= 1.5 * system.damping() {
                break;
            }
            std::mem::swap(system, &mut self.restated);
        }
        Ok(())
    }

    /// The problem as it stands, as plain rows.
    pub fn export_rows(&mut self, scene: &Scene, system: &mut System) {
        self.bundles.export_rows(context!(self, scene), system);
    }

    /// Takes back the impulses of those rows.
    pub fn import_impulses(&mut self, scene: &Scene, system: &System) {
        self.bundles.import_impulses(context!(self, scene), system);
    }

    pub fn integrate_velocities(&mut self, team: Team, scene: &Scene) {
        let h = self.substep.h;
        if !self.bouncy {
            return self.bodies.integrate_velocities(team, Kick::Whole, scene.bodies, h);
        }
        self.bodies.integrate_velocities(team, Kick::FirstHalf, scene.bodies, h);
        for _ in 0..IMPACT_SWEEPS {
            if self.iterate(team, scene, Pass::Impact) == 0.0 {
                break;
            }
            self.bounced = true;
        }
        self.bodies.integrate_velocities(team, Kick::SecondHalf, scene.bodies, h);
    }

    pub fn integrate_positions(&mut self, team: Team, scene: &Scene) {
        self.bodies.integrate_positions(team, scene.settings.max_simd_level, self.substep.h);
    }

    fn solve_rows(&mut self, team: Team, scene: &Scene, goal: Goal) {
        for iteration in 0..self.substep.iterations {
            let residual = self.iterate(team, scene, Pass::Solve { goal, first: iteration == 0 });
            if self.substep.measure {
                self.residuals.push(residual);
            }
        }
    }

    pub fn iterate(&mut self, team: Team, scene: &Scene, pass: Pass) -> f32 {
        self.bundles.iterate(team, pass, context!(self, scene), &mut self.bodies.velocities)
    }

    /// After the last substep: finds each island's error.
    pub fn measure_error(&mut self, team: Team, scene: &Scene, method: Method) {
        self.method = method;
        self.errors.clear();
        self.errors.resize_with(self.islands.len(), Greatest::default);
        self.bundles.measure_error(team, context!(self, scene), &self.errors);
    }
}
