//! Some islands that are solved together, and the loop of substeps.

use super::Scene;
use super::kernels::{self, Bundles, Context, Greatest, Kernels, Pass};
use super::layout::Layout;
use super::movers::{Kick, Movers};
use super::newton::{Failure, Newton};
use super::substep::Substep;
use super::system::{Goal, System};
use crate::Method;
use crate::graph::{Island, Kernel};
use crate::parallel::Team;
use crate::pool::Slot;
use crate::tuning::{BATCH_SIZE, IMPACT_SWEEPS, TENSION_ROUNDS};

pub(super) struct Batch {
    pub islands: Vec<Slot<Island>>,
    /// The bodies and links in those islands.
    pub size: usize,
    pub substep: Substep,
    pub layout: Layout,
    pub movers: Movers,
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
            movers: &$batch.movers.state,
        }
    };
}

impl Batch {
    pub fn new(kernels: Kernels) -> Self {
        Self {
            islands: Vec::new(),
            size: 0,
            substep: Substep::default(),
            layout: Layout::default(),
            movers: Movers::default(),
            bundles: kernels::bundles(kernels),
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
        self.layout.build(team, scene.graph, &self.islands);
        self.movers.load(team, &self.layout, scene.bodies, &substep);
        self.bouncy = self.bundles.assemble(team, context!(self, scene), &self.movers.velocities);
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
            self.kick(team, scene);
            if substep == 0 {
                self.sweep(team, scene, Pass::WarmStart);
            }
            self.iterate(team, scene, Goal::Push);
            self.drift(team, scene);
            self.iterate(team, scene, Goal::Relax);
        }
        self.conclude(team, scene, Method::Sweep);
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
            self.kick(team, scene);
            self.sweep(team, scene, Pass::Relinearise);
            self.state(scene, system);
            newton.next_substep();
            self.solve_substep(scene, newton, system)?;
            newton.write_velocities(&mut self.movers.velocities);
            self.drift(team, scene);
            if newton.needs_relaxing(system) {
                newton.relax(system);
                newton.write_velocities(&mut self.movers.velocities);
            }
            newton.write_impulses(system);
            self.absorb(scene, system);
            self.sweep(team, scene, Pass::Follow);
        }
        self.conclude(team, scene, Method::Newton);
        if self.substep.count == 1 {
            self.lasting_share = newton.lasting_share(&self.movers.state);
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
            newton.solve(system, &self.movers.state, self.layout.owned(), self.substep.h)?;
            // A second solve that is cut short is far worse than none.
            let affordable = newton.can_afford(2 * (newton.factorisations - before));
            if round == TENSION_ROUNDS || !affordable || self.layout.lanes(Kernel::Joint).is_empty()
            {
                break;
            }
            newton.write_impulses(system);
            self.absorb(scene, system);
            self.bundles.state(context!(self, scene), &mut self.restated);
            if self.restated.damping() <= 1.5 * system.damping() {
                break;
            }
            std::mem::swap(system, &mut self.restated);
        }
        Ok(())
    }

    /// The problem as it stands, as plain rows.
    pub fn state(&mut self, scene: &Scene, system: &mut System) {
        self.bundles.state(context!(self, scene), system);
    }

    /// Takes back the impulses of those rows.
    pub fn absorb(&mut self, scene: &Scene, system: &System) {
        self.bundles.absorb(context!(self, scene), system);
    }

    pub fn kick(&mut self, team: Team, scene: &Scene) {
        let h = self.substep.h;
        if !self.bouncy {
            return self.movers.kick(team, Kick::Whole, scene.bodies, h);
        }
        self.movers.kick(team, Kick::FirstHalf, scene.bodies, h);
        for _ in 0..IMPACT_SWEEPS {
            if self.sweep(team, scene, Pass::Impact) == 0.0 {
                break;
            }
            self.bounced = true;
        }
        self.movers.kick(team, Kick::SecondHalf, scene.bodies, h);
    }

    pub fn drift(&mut self, team: Team, scene: &Scene) {
        self.movers.drift(team, scene.settings.max_simd_level, self.substep.h);
    }

    fn iterate(&mut self, team: Team, scene: &Scene, goal: Goal) {
        for iteration in 0..self.substep.iterations {
            let residual = self.sweep(team, scene, Pass::Solve { goal, first: iteration == 0 });
            if self.substep.measure {
                self.residuals.push(residual);
            }
        }
    }

    pub fn sweep(&mut self, team: Team, scene: &Scene, pass: Pass) -> f32 {
        self.bundles.sweep(team, pass, context!(self, scene), &mut self.movers.velocities)
    }

    /// After the last substep: finds each island's error.
    pub fn conclude(&mut self, team: Team, scene: &Scene, method: Method) {
        self.method = method;
        self.errors.clear();
        self.errors.resize_with(self.islands.len(), Greatest::default);
        self.bundles.conclude(team, context!(self, scene), &self.errors);
    }
}
