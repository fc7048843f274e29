//! Projected Gauss-Seidel (PGS), also known as sequential impulses, on eight constraints at a time.
//!
//! An iteration takes these *bundles* of eight colour by colour. Each constraint updates its
//! accumulated impulses by `γ ← Π(γ − m(Jv + b))`, with the projection Π on the allowed impulses,
//! the effective mass m, the Jacobian J and the bias b, and applies the change to its bodies'
//! velocities v. Nothing but the bundles and the velocities is written, until the results are
//! stored.
//!
//! [`tables`] holds the bundles and loops over them, and [`pass`] lists what a loop can do. The
//! other modules are the SIMD kernels for each kind of constraint, and for restitution.

// Indexed loops read like the equations, and unlike iterator adaptors they are always inlined.
#![allow(clippy::needless_range_loop)]

mod contact;
mod custom;
mod extended;
mod impact;
mod joint;
mod pass;
mod tables;

#[cfg(feature = "papers")]
pub(super) use contact::clamp_length;
#[cfg(feature = "papers")]
pub(super) use pass::PgsBundle;
pub(super) use pass::{ImpactPhase, Pass};
pub(super) use tables::{AtomicMax, Bundles, Tables, Writers};

use super::constraints::contact::{ContactBundle, ExtendedBundle};
use super::constraints::joint::JointBundle;
use crate::SimdLevel;
use crate::collision::MAX_POINTS;
use crate::simd::{Simd, WithSimd};

/// Creates empty tables of bundles, whose kernels run at this SIMD level.
pub(super) fn bundles(level: SimdLevel) -> Box<dyn Bundles> {
    type All<S> = Tables<
        S,
        JointBundle<S>,
        ContactBundle<S, 1>,
        ContactBundle<S, MAX_POINTS>,
        ExtendedBundle<S>,
    >;
    struct New;
    impl WithSimd for New {
        type Output = Box<dyn Bundles>;

        fn with<S: Simd>(self, simd: S, _: SimdLevel) -> Self::Output {
            Box::new(All::new(simd))
        }
    }
    level.dispatch(New)
}
