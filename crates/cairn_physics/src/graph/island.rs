//! A connected group of dynamic bodies, and what the solver remembers of it.

use smallvec::SmallVec;

use super::Link;
use crate::Method;
use crate::body::Body;
use crate::kernel::Kernel;
use crate::pool::Slot;
use crate::tuning::{GIVING_WAY, MAX_CREDIT, TOLERANCE};

#[derive(Clone, Debug, Default)]
pub(crate) struct Island {
    pub bodies: SmallVec<[Slot<Body>; 2]>,
    pub links: Vec<Link>,
    /// How many of those each [`Kernel`] takes.
    pub constraint_counts: [u32; Kernel::ALL.len()],
    pub history: History,
    /// The steps since a link was lost, if the island may have come apart.
    pub(super) needs_split: Option<u32>,
}

/// What the solver's schedule remembers of an island. Its parts inherit this.
#[derive(Clone, Copy, Debug)]
pub(crate) struct History {
    /// What solved it in its last step.
    pub method: Method,
    /// How far its softest row would give under the loads that refinement last found, were they not
    /// remembered. As a share of a body's size.
    pub predicted_error: f32,
    /// How far its bodies have moved since those loads were found, as a share of their size.
    pub drift: f32,
    /// The refinement that it has saved up by standing still, in base steps.
    pub credit: f32,
    /// Whether shock propagation has failed on it since it last moved or had its loads found.
    pub propagation_failed: bool,
    /// The work that its links have done on it of late, in joules.
    pub constraint_work: f32,
    /// The length of its last substep, if it has taken any.
    pub substep: f32,
    /// The deepest overlap or widest joint gap that its last step left, as a share of a size.
    pub error: f32,
    /// Whether its joints ask for what no step can do: the last resort has held them back, and they are still open.
    pub has_infeasible_joints: bool,
}

impl Default for History {
    fn default() -> Self {
        Self {
            method: Method::Sweep,
            predicted_error: 0.0,
            drift: 0.0,
            credit: MAX_CREDIT,
            propagation_failed: false,
            constraint_work: 0.0,
            substep: 0.0,
            error: 0.0,
            has_infeasible_joints: false,
        }
    }
}

impl History {
    /// Whether the island has been still for some steps, and has stayed where its loads were found.
    pub fn is_standing(&self) -> bool {
        self.credit >= 1.0 && self.drift < TOLERANCE
    }
}

impl Island {
    /// Its bodies and links, to which the time of a substep is about proportional.
    pub fn size(&self) -> usize {
        self.bodies.len() + self.links.len()
    }

    pub fn joint_count(&self) -> usize {
        self.constraint_counts[Kernel::Joint as usize] as usize
    }

    pub fn contact_count(&self) -> usize {
        self.links.len() - self.joint_count()
    }

    pub fn has_joints(&self) -> bool {
        self.joint_count() > 0
    }

    /// How much of an `error` a step is to blame for. Joints can ask for the impossible, and most likely do if the
    /// last step could not close a large one.
    pub fn new_error(&self, error: f32) -> f32 {
        match self.history.error {
            _ if self.history.has_infeasible_joints => 0.0,
            old if self.has_joints() && old > GIVING_WAY => (error - old).max(0.0),
            _ => error,
        }
    }
}
