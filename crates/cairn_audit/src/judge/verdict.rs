//! Keeps the worst fault that the checks of a run have found.

use crate::fault::Finding;
use crate::{Fault, Severity};

/// The worst fault so far, and the clock that dates it.
pub struct Verdict {
    /// The worst fault so far.
    pub worst: Option<Fault>,
    /// The steps that have been taken.
    pub step: u32,
    /// Steps a second.
    rate: f32,
}

impl Verdict {
    /// No fault yet, in a run of this many steps a second.
    pub fn new(rate: f64) -> Self {
        Self { worst: None, step: 0, rate: rate as f32 }
    }

    /// The simulated time so far, in seconds.
    pub fn time(&self) -> f32 {
        self.step as f32 / self.rate
    }

    /// Keeps a finding if it is the worst so far: by kind, and then by amount.
    pub fn note(&mut self, finding: Option<Finding>) {
        let Some(Finding { kind, amount, body }) = finding else { return };
        if self.worst.is_none_or(|worst| (kind, amount) > (worst.kind, worst.amount)) {
            self.worst = Some(Fault { kind, amount, body, time: self.time() });
        }
    }

    pub(crate) fn note_all(&mut self, findings: impl IntoIterator<Item = Option<Finding>>) {
        findings.into_iter().for_each(|finding| self.note(finding));
    }

    /// Whether there has been a catastrophe, which ends a run.
    pub fn is_final(&self) -> bool {
        self.worst.is_some_and(|fault| fault.severity() == Severity::Catastrophe)
    }
}
