//! The solver's read-only view of the world, and the questions about an island that it answers.
//!
//! A *size* is the width of the thinner shape involved. *Refinement* takes an island's step again
//! by a costlier method. Its *work* is counted computation, and the *budget* is the work that this
//! step has the time for.

use glam::Vec3A;

use crate::body::Body;
use crate::collision::Manifold;
use crate::custom::{CustomConstraint, CustomRow};
use crate::graph::{Constraint, Graph, Island, Link};
use crate::joint::Joints;
use crate::math::Twist;
use crate::parallel::Executor;
use crate::pool::Pool;
use crate::{Settings, Work};

/// An overlap that grows by under this share of a size in a step does not count as deepening.
const MIN_OVERLAP_GROWTH: f32 = 0.01;

/// Everything that the solver reads from the world in a step.
pub(crate) struct SolverInput<'a> {
    pub bodies: &'a Pool<Body>,
    pub manifolds: &'a [Manifold],
    pub joints: &'a Joints,
    pub custom: &'a Pool<CustomConstraint>,
    pub graph: &'a Graph,
    pub settings: &'a Settings,
    /// The substeps and the optional refinement that the budget grants this step.
    pub work: Work,
    pub executor: &'a dyn Executor,
    /// The length of the step, or of the interval of a subdivided step, in seconds.
    pub dt: f32,
    /// How many times the step was halved to give this interval. It is zero for a whole step.
    pub halvings: u32,
}

impl SolverInput<'_> {
    /// The cap on refinement work. An interval of a subdivided step gets its share of the cap.
    pub fn refinement_cap(&self) -> u32 {
        self.settings.refinement_work >> self.halvings
    }

    /// The work that the budget allows for optional refinement. An interval of a subdivided step
    /// gets none.
    pub fn optional_budget(&self) -> u32 {
        if self.halvings > 0 { 0 } else { self.work.refinement }
    }

    /// Whether anything in `island` touches: whether it has a contact, or a custom constraint that
    /// does not tie its bodies together as a joint would.
    pub fn touches(&self, island: &Island) -> bool {
        island.contact_count() > 0
            && island.links.iter().any(|link| match link.constraint {
                Constraint::Contact(_) => true,
                Constraint::Custom(custom) => !self.custom[custom].is_tie,
                Constraint::Joint(_) => false,
            })
    }

    /// Whether a step has left `island` an `error` that is deeper than any overlap that its
    /// contacts had before, and of which over `min_error` is new. An old gap in joints that cannot
    /// close is not new. Both errors are shares of a size.
    pub fn has_deepened_overlap(&self, island: &Island, error: f32, min_error: f32) -> bool {
        let is_as_deep = |link: &Link| match link.constraint {
            Constraint::Contact(pair) => {
                let manifold = &self.manifolds[pair.index()];
                -manifold.state.least_gap() / manifold.coefficients.size
                    > error - MIN_OVERLAP_GROWTH
            }
            Constraint::Joint(_) | Constraint::Custom(_) => false,
        };
        island.new_error(error) > min_error && !island.links.iter().any(is_as_deep)
    }

    /// Whether a motor, a spring, a surface velocity or a moving body of another island may do work
    /// on `island`. A body that moves at the `platform_velocity`, which is that of the steady
    /// platform that carries the island, does none.
    pub fn is_powered(&self, island: &Island, platform_velocity: Vec3A) -> bool {
        let own_island = self.graph.node(island.bodies[0]).island;
        let is_moving_neighbour = |body| {
            self.graph.node(body).island != own_island
                && self.bodies[body].motion() != Twist::new(platform_velocity, Vec3A::ZERO)
        };
        island.links.iter().any(|link| {
            link.ends().any(is_moving_neighbour)
                || match link.constraint {
                    Constraint::Custom(custom) => {
                        self.custom[custom].rows.iter().any(CustomRow::can_do_work)
                    }
                    Constraint::Joint(joint) => self.joints[joint].can_do_work(),
                    Constraint::Contact(pair) => {
                        self.manifolds[pair.index()].has_surface_velocity()
                    }
                }
        })
    }
}
