//! Collision detection: the broad phase turns overlapping boxes into pairs, and the narrow phase
//! turns pairs into contact manifolds. The module also has the spatial queries, the sweeps for CCD
//! and sensors, and the tracking of contact events.
//!
//! Collision works on [`Proxy`]s, each of which is one convex solid or mesh of a collider. Every
//! [`Pair`] has exactly one [`Manifold`]. A pair with a mesh may need more, and keeps them in extra
//! slots of the table of pairs.

mod attachments;
mod broad_phase;
mod crowd;
mod events;
mod forest;
mod geometry;
mod manifold;
mod motion;
mod narrow_phase;
mod pairs;
mod patches;
pub(crate) mod probe;
mod proxy;
mod seam;
mod speculative;

pub(crate) use attachments::Attachments;
pub(crate) use broad_phase::{BroadPhase, TreeFilter};
pub(crate) use events::TouchTracker;
pub use events::{ContactChange, ContactEvent, ContactSide};
pub(crate) use forest::Forest;
pub(crate) use geometry::{ContactPoint, MAX_POINTS};
pub(crate) use manifold::{ContactState, Manifold};
pub(crate) use motion::{Motion, SweptPair};
pub(crate) use narrow_phase::{NarrowPhase, NarrowPhaseInput, PairChange};
pub(crate) use pairs::{NewPair, Pair, PairKind, Pairs};
pub use probe::{Hit, Probe};
pub(crate) use proxy::{MAX_DEVIATION, Prediction, Proxy};
#[cfg(feature = "serialize")]
pub(crate) use {events::stored::TouchesV1, pairs::stored::PairV1};

#[cfg(test)]
mod tests;
