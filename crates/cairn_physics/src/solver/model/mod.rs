//! The problem that every method solves: what it is read from, its rows, and their softness.

mod substep;
mod system;

pub(super) use substep::{Relaxation, Softness, Substep, Tension};
pub(super) use system::{Block, Goal, Impulses, JointRow, Row, System};

use crate::body::Body;
use crate::collision::Manifold;
use crate::graph::Graph;
use crate::joint::Joint;
use crate::parallel::Executor;
use crate::pool::Pool;
use crate::{Settings, Work};

/// What the solver reads.
pub(crate) struct Scene<'a> {
    pub bodies: &'a Pool<Body>,
    pub manifolds: &'a [Manifold],
    pub joints: &'a Pool<Joint>,
    pub graph: &'a Graph,
    pub settings: &'a Settings,
    pub work: Work,
    pub executor: &'a dyn Executor,
    pub dt: f32,
}
