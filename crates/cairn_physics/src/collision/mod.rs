//! Finding contacts: from boxes that overlap, to pairs, to manifolds.
//!
//! Collision knows only [`Piece`]s, and a compound is as many pieces as it has parts. Every [`Pair`]
//! has exactly one [`Manifold`]; where a mesh needs more, the pair has followers.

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
mod piece;
pub(crate) mod probe;
mod seam;
mod tree;

pub(crate) use broad_phase::{Among, BroadPhase};
pub(crate) use events::Touches;
pub use events::{ContactChange, ContactEvent, ContactSide};
pub(crate) use geometry::{ContactPoint, MAX_POINTS};
pub(crate) use manifold::{ContactState, Manifold};
pub(crate) use motion::{Motion, Passage};
pub(crate) use narrow_phase::{Change, NarrowPhase, Sources};
pub(crate) use pairs::{Nature, Pair, Pairs};
pub(crate) use piece::{Horizon, Piece, STRAY};
pub use probe::{Hit, Probe};
#[cfg(feature = "serialize")]
pub(crate) use {events::TouchesV1, pairs::stored::PairV1};
