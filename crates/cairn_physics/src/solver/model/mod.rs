//! The problem that every method solves: what it is read from, its rows, and their softness.

mod substep;
mod system;

pub(super) use substep::{Relaxation, Softness, Substep, Tension};
pub(super) use system::{Block, Goal, Impulses, JointRow, Row, System};

use glam::Vec3A;

use crate::body::Body;
use crate::collision::Manifold;
use crate::graph::{Constraint, Graph, Island, Link};
use crate::joint::Joints;
use crate::math::Twist;
use crate::parallel::Executor;
use crate::pool::Pool;
use crate::{Settings, Work};

/// An overlap that grows by under this share of a size in a step is holding.
const MIN_CRUSH: f32 = 0.01;

/// What the solver reads.
pub(crate) struct SolverInput<'a> {
    pub bodies: &'a Pool<Body>,
    pub manifolds: &'a [Manifold],
    pub joints: &'a Joints,
    pub graph: &'a Graph,
    pub settings: &'a Settings,
    pub work: Work,
    pub executor: &'a dyn Executor,
    pub dt: f32,
    /// How many times a step has been halved, if this is a part of one.
    pub halvings: u32,
}

impl SolverInput<'_> {
    /// The cap on refinement. A part of a step gets its share of that.
    pub fn cap(&self) -> u32 {
        self.settings.refinement_work >> self.halvings
    }

    /// What is left of it for optional work. A part gets none.
    pub fn budget(&self) -> u32 {
        if self.halvings > 0 { 0 } else { self.work.refinement }
    }

    /// Whether a step has left an island an `error` of over this many sizes, and deeper than any overlap before it.
    pub fn has_crushed(&self, island: &Island, error: f32, least: f32) -> bool {
        let is_as_deep = |link: &Link| match link.constraint {
            Constraint::Contact(pair) => {
                let manifold = &self.manifolds[pair.index()];
                -manifold.state.least_gap() / manifold.coefficients.size > error - MIN_CRUSH
            }
            Constraint::Joint(_) => false,
        };
        island.new_error(error) > least && !island.links.iter().any(is_as_deep)
    }

    /// Whether a motor, a spring, a belt or a body that it cannot move may do work on an island.
    /// What moves with its `frame` does none.
    pub fn is_powered(&self, island: &Island, frame: Vec3A) -> bool {
        let home = self.graph.node(island.bodies[0]).island;
        let pushes = |&body: &_| {
            self.graph.node(body).island != home
                && self.bodies[body].motion() != Twist::new(frame, Vec3A::ZERO)
        };
        island.links.iter().any(|Link { constraint, bodies, .. }| {
            bodies.iter().any(pushes)
                || match *constraint {
                    Constraint::Joint(joint) => self.joints[joint].can_do_work(),
                    Constraint::Contact(pair) => {
                        self.manifolds[pair.index()].has_surface_velocity()
                    }
                }
        })
    }
}
