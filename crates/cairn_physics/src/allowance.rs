//! How long a step may take.

use std::time::Duration;

use web_time::Instant;

/// The time that one step may take, and what gives way to keep to it.
///
/// Refinement is also capped by counted work, whatever the allowance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Allowance {
    /// Nothing gives way, and no result depends on the clock.
    #[default]
    Unlimited,
    /// Refinement gives way.
    Soft(Duration),
    /// Refinement gives way, and then substeps, down to two.
    Strict(Duration),
}

/// An [`Allowance`] that has started to run.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Deadline {
    end: Option<Instant>,
    pub strict: bool,
}

impl Deadline {
    /// Starts the clock. The last `reserve` of the time is kept back for finishing the step.
    pub fn start(allowance: Allowance, reserve: Duration) -> Self {
        let end = |time: Duration| Instant::now().checked_add(time.saturating_sub(reserve));
        match allowance {
            Allowance::Unlimited => Self::default(),
            Allowance::Soft(time) => Self { end: end(time), strict: false },
            Allowance::Strict(time) => Self { end: end(time), strict: true },
        }
    }

    /// In seconds. Infinite, without a look at the clock, if there is no limit.
    pub fn remaining(&self) -> f32 {
        self.end.map_or(f32::INFINITY, |end| {
            end.saturating_duration_since(Instant::now()).as_secs_f32()
        })
    }
}
