//! Finding contacts: from boxes that overlap, to pairs, to manifolds.
//!
//! Collision knows only [`Proxy`]s, and a compound is as many proxies as it has parts. Every [`Pair`]
//! has exactly one [`Manifold`]; where a mesh needs more, the pair has followers.

mod attachments;
mod broad_phase;
mod crowd;
mod encounter;
mod events;
mod geometry;
mod manifold;
mod motion;
mod narrow_phase;
mod pairs;
mod patches;
pub(crate) mod probe;
mod proxy;
mod seam;
mod tree;

pub(crate) use attachments::Attachments;
pub(crate) use broad_phase::{BroadPhase, TreeFilter};
pub(crate) use events::TouchTracker;
pub use events::{ContactChange, ContactEvent, ContactSide};
pub(crate) use geometry::{ContactPoint, MAX_POINTS};
pub(crate) use manifold::{ContactState, Manifold};
pub(crate) use motion::{Motion, SweptPair};
pub(crate) use narrow_phase::{NarrowPhase, NarrowPhaseInput, PairChange};
pub(crate) use pairs::{Pair, PairKind, Pairs};
pub use probe::{Hit, Probe};
pub(crate) use proxy::{MAX_DEVIATION, Prediction, Proxy};
#[cfg(feature = "serialize")]
pub(crate) use {events::TouchesV1, pairs::stored::PairV1};
