//! How much a step solves.

use crate::Settings;

/// The work of one step. The engine never reads a clock to decide it, so the same work gives the same
/// result on any machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Work {
    /// As [`Settings::substeps`].
    pub substeps: u32,
    /// As [`Settings::refinement_work`].
    pub refinement: u32,
}

impl Work {
    /// All that these settings ask for.
    pub fn of(settings: &Settings) -> Self {
        Self { substeps: settings.substeps, refinement: settings.refinement_work }
    }

    pub(crate) fn limiting(self, settings: &Settings) -> Settings {
        Settings {
            substeps: self.substeps.clamp(1, settings.substeps),
            refinement_work: self.refinement.min(settings.refinement_work),
            ..settings.clone()
        }
    }
}
