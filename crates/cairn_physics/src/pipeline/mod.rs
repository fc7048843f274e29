//! The stages of a step. Each owns its state, and its signature shows what it borrows from the
//! [`Scene`](crate::scene::Scene). `world/step.rs` calls them in this order:
//!
//! | Module | Job |
//! |---|---|
//! | [`collide`] | Updates manifolds, and the islands that they join |
//! | [`environment`] | Finds the gravity, buoyancy and drag that fields give bodies |
//! | [`pre_solve`] | Lets the user change contacts |
//! | [`dynamics`], [`breaking`] | Runs the solver, again if a joint breaks, and stores its result |
//! | [`bounds`] | Moves proxies with their bodies |
//! | [`ccd`] | Checks the paths of fast bodies |
//! | [`subdivision`] | Takes the step again in intervals, for the islands that need it |
//! | [`accuracy`], [`sensors`], [`events`], [`impacts`] | Reports on the step |
//! | [`sleep`] | Puts still islands to sleep |
//!
//! [`context`] holds the settings and threads that the stages share. A *proxy* is one convex solid
//! or mesh of a collider, and a *field* is a region of gravity, wind or water.

pub(crate) mod accuracy;
pub(crate) mod bounds;
pub(crate) mod breaking;
pub(crate) mod ccd;
pub(crate) mod collide;
pub(crate) mod context;
pub(crate) mod dynamics;
pub(crate) mod environment;
pub(crate) mod events;
pub(crate) mod impacts;
pub(crate) mod pre_solve;
pub(crate) mod sensors;
pub(crate) mod sleep;
pub(crate) mod subdivision;

pub use impacts::Impact;
