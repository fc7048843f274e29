//! Finding contacts: from boxes that overlap, to pairs, to manifolds.
//!
//! Collision knows only convex [`Piece`]s. A compound is as many pieces as it has parts, so every
//! [`Pair`] has exactly one [`Manifold`].

mod broad_phase;
mod events;
mod geometry;
mod manifold;
mod narrow_phase;
mod pairs;
mod piece;
mod tree;

pub(crate) use broad_phase::BroadPhase;
pub(crate) use events::Touches;
pub use events::{ContactChange, ContactEvent, ContactSide};
pub(crate) use geometry::MAX_POINTS;
pub(crate) use manifold::{ContactState, Manifold};
pub(crate) use narrow_phase::{Change, NarrowPhase};
pub(crate) use pairs::{Pair, Pairs};
pub(crate) use piece::{Horizon, Piece};
