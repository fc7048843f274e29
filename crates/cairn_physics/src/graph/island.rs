//! A connected group of dynamic bodies, and what the solver remembers of it.
//!
//! Every island gets the *base step*, a fixed count of substeps and iterations. *Refinement* solves
//! an island again more accurately, to find the loads that its constraints then remember. A *size*
//! is the width of a shape. A *link* is a contact, a joint or a custom constraint, and a *row* is
//! one scalar equation of a link.

use smallvec::SmallVec;

use super::Link;
use crate::Method;
use crate::body::Body;
use crate::kernel::Kernel;
use crate::pool::Slot;
use crate::tuning::{CRITICAL_ERROR, MAX_CREDIT, POSITION_TOLERANCE};

/// Dynamic bodies that links connect, or one kinematic body. An island that has lost a link may
/// hold several connected components until it is split.
#[derive(Clone, Debug, Default)]
pub(crate) struct Island {
    pub bodies: SmallVec<[Slot<Body>; 2]>,
    pub links: Vec<Link>,
    /// How many of the links go to each [`Kernel`], the solver's routine for one kind of
    /// constraint.
    pub constraint_counts: [u32; Kernel::ALL.len()],
    pub history: History,
    /// Changes whenever the bodies or the links do, to a value that this slot has never had.
    pub revision: u64,
    /// The steps since a link was lost, if the island may have come apart.
    pub(super) needs_split: Option<u32>,
}

/// What the solver keeps of an island from step to step, to decide when and how to refine it. The
/// islands that split off inherit it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct History {
    /// The method that solved the island in its last step.
    pub method: Method,
    /// How far the island's softest row would deflect under the loads that refinement last found,
    /// were they not remembered, as a share of a body's size.
    pub predicted_error: f32,
    /// How far the bodies have moved since refinement last found the loads, as a share of their
    /// size.
    pub drift: f32,
    /// The computing effort for refinement that the island has saved up by being at rest, in base
    /// steps.
    pub credit: f32,
    /// Whether shock propagation, a cheap refinement that passes loads down a pile, has failed
    /// since the island last moved or had its loads found.
    pub propagation_failed: bool,
    /// A decaying sum of the mechanical work that the constraints have done on the island, in
    /// joules.
    pub constraint_work: f32,
    /// The length of the island's last substep in seconds, or zero if it has taken none.
    pub substep: f32,
    /// The deepest overlap or widest joint gap that the last step left, as a share of a size.
    pub error: f32,
    /// Whether the joints seem impossible to satisfy: CCD has moved the island's bodies back as a
    /// last resort, and its joints still have a large gap.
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
    /// Whether the island has been at rest for some steps, and is still where its loads were found.
    pub fn is_settled(&self) -> bool {
        self.credit >= 1.0 && self.drift < POSITION_TOLERANCE
    }
}

impl Island {
    /// The number of bodies and links, to which the time of a substep is about proportional.
    pub fn size(&self) -> usize {
        self.bodies.len() + self.links.len()
    }

    pub fn joint_count(&self) -> usize {
        self.constraint_counts[Kernel::Joint as usize] as usize
    }

    /// The number of links that are not joints. Custom constraints count as contacts, since their
    /// rows, too, are computed once a step and stay the same through the substeps.
    pub fn contact_count(&self) -> usize {
        self.links.len() - self.joint_count()
    }

    /// Whether the island has a joint or a custom constraint, which unlike a contact can pull.
    pub fn has_joints(&self) -> bool {
        self.joint_count() > 0 || self.constraint_counts[Kernel::Custom as usize] > 0
    }

    /// How much of an `error`, which is an overlap or joint gap in sizes, the present step has
    /// caused. Joints can be impossible to satisfy, and most likely are if the last step left a
    /// large gap, so that gap does not count.
    pub fn new_error(&self, error: f32) -> f32 {
        match self.history.error {
            _ if self.history.has_infeasible_joints => 0.0,
            old if self.has_joints() && old > CRITICAL_ERROR => (error - old).max(0.0),
            _ => error,
        }
    }
}
