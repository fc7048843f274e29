//! Some islands that are solved together, with their bodies and bundles.

use super::bodies::{Kick, SolverBodies};
use super::constraints::Context;
use super::direct::DirectSolver;
use super::layout::Layout;
use super::model::{Scene, Substep, System};
use super::pgs::{Bundles, Greatest, Pass};
use crate::Method;
use crate::graph::Island;
use crate::parallel::Team;
use crate::pool::Slot;
use crate::tuning::{BATCH_SIZE, IMPACT_SWEEPS};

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
    /// Whether anything bounced.
    pub bounced: bool,
    /// The indices of the islands that burst in its base step.
    pub bursts: Vec<usize>,
    /// What solved it.
    pub method: Method,
    /// The worst error in each island.
    pub errors: Vec<Greatest>,
    /// The PGS iterations that were run.
    pub sweeps: u32,
    /// For each iteration, if they are measured.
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
            direct: DirectSolver::default(),
            bouncy: false,
            bounced: false,
            bursts: Vec::new(),
            method: Method::Sweep,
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
        self.bodies.load(team, &self.layout, scene, &substep);
        for (index, &island) in self.islands.iter().enumerate() {
            let island = &scene.graph.islands[island];
            if scene.settings.paper.is_none() && island.has_joints() && island.history.is_standing()
            {
                self.bodies.scale_masses(self.layout.rows_of(index), scene);
            }
        }
        self.bouncy = self.bundles.assemble(team, context!(self, scene), &self.bodies.velocities);
        self.direct.assemble(scene, &self.layout, &mut *self.bundles);
        self.bounced = false;
        self.bursts.clear();
    }

    /// The problem as it stands, as plain rows.
    pub fn export_rows(&mut self, scene: &Scene, system: &mut System) {
        self.bundles.export_rows(context!(self, scene), system);
    }

    /// Takes back the impulses of those rows.
    pub fn import_impulses(&mut self, scene: &Scene, system: &System) {
        self.bundles.import_impulses(context!(self, scene), system);
    }

    /// Takes the present impulses as the loads to remember.
    pub fn remember_loads(&mut self, scene: &Scene) {
        self.substep.restores_loads = false;
        self.bundles.remember(context!(self, scene));
    }

    /// Applies gravity, forces and restitution, and the last substep's impulses.
    pub fn integrate_velocities(&mut self, team: Team, scene: &Scene) {
        if !self.bouncy {
            return self.bodies.integrate_velocities(team, Kick::Whole);
        }
        self.bodies.integrate_velocities(team, Kick::FirstHalf);
        for _ in 0..IMPACT_SWEEPS {
            if self.iterate(team, scene, Pass::Impact) == 0.0 {
                break;
            }
            self.bounced = true;
        }
        self.bodies.integrate_velocities(team, Kick::SecondHalf);
    }

    /// Drops as much of the warm start of each island with joints as would add energy. Contacts alone do not need
    /// that, since none can pull against another.
    pub fn trim_warm_start(&mut self, team: Team, scene: &Scene) {
        let mut trimmed = false;
        for (index, &island) in self.islands.iter().enumerate() {
            trimmed |= scene.graph.islands[island].has_joints()
                && self.bodies.trim_warm_start(self.layout.rows_of(index));
        }
        if trimmed {
            self.iterate(team, scene, Pass::TrimWarmStart);
            self.bodies.forget_trimming();
        }
    }

    pub fn integrate_positions(&mut self, team: Team, scene: &Scene) {
        self.bodies.integrate_positions(
            team,
            scene.settings.max_simd_level,
            scene.bodies,
            self.substep.h,
        );
    }

    /// At the end of a substep: has spins and inertias follow the bodies that have tumbled.
    pub fn finish_tumbling(&mut self, team: Team, scene: &Scene, is_last: bool) {
        if self.bodies.finish_tumbling(team, scene.bodies, self.substep.h) && !is_last {
            self.iterate(team, scene, Pass::UpdateInertia);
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
