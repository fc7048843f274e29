//! Random structures and mechanisms for any rigid-body engine, judged by physics and with no stored
//! answer.
//!
//! [`Parameters`] are drawn from a seed. A [`Family`] makes a [`Trial`] of them: a scene, what
//! happens to it, and what must come of it. [`Trial::run`] plays that on an [`Engine`], and returns
//! the worst [`Fault`] that it saw.
//!
//! ```
//! use cairn_audit::{Bare, Parameters, Trial};
//!
//! let parameters: Parameters = "stack,count=3,size=0.5".parse()?;
//! assert_eq!(Trial::new(&parameters).run(Bare::new), None);
//! # Ok::<(), String>(())
//! ```

mod bare;
mod enclosures;
mod engine;
mod family;
mod fault;
mod judge;
mod mechanism;
mod mechanisms;
mod parameters;
mod plan;
mod populate;
mod random;
mod replay;
mod scale;
mod script;
mod shrink;
mod staging;
mod structure;
mod structures;
mod survey;
mod trial;

pub use bare::Bare;
pub use engine::{Edit, Engine, Force, Frame, Source};
pub use family::{FAMILIES, Family, Topic};
pub use fault::{Fault, FaultKind, Finding, Severity};
pub use judge::Verdict;
pub use parameters::{Budget, Load, Parameters, Twin};
pub use random::Distributions;
pub use shrink::shrink;
pub use survey::{Outcome, Survey, Tally};
pub use trial::Trial;
