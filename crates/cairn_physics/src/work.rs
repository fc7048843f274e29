//! The amount of work that a step may do, which is how a real-time budget reaches the engine.

use crate::Settings;

/// The work of one step. The engine never reads a clock to decide it, so the same work gives the
/// same result on any machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Work {
    /// The number of substeps, up to [`Settings::substeps`].
    pub substeps: u32,
    /// The cap on refinement, which solves islands again more accurately, up to
    /// [`Settings::refinement_work`]. One unit is one contact point through one substep. Essential
    /// refinement, without which an island would sag or collapse, counts first and is done even
    /// beyond the cap.
    pub refinement: u32,
}

impl Work {
    /// All that these settings ask for.
    pub fn of(settings: &Settings) -> Self {
        Self { substeps: settings.substeps, refinement: settings.refinement_work }
    }

    /// This work, clamped to what the settings ask for.
    pub(crate) fn within(self, settings: &Settings) -> Self {
        Self {
            substeps: self.substeps.clamp(1, settings.substeps),
            refinement: self.refinement.min(settings.refinement_work),
        }
    }
}
