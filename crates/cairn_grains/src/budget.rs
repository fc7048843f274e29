//! Chooses how many of its neighbour searches, each with its substeps, a step has time for.

use std::time::Duration;

/// The weight of the latest step in the mean cost.
const SMOOTHING: f32 = 0.2;

/// A search that was cut comes back once this share of the limit would still be free. Each change
/// alters the stiffness of piles, so the count should not flicker.
const HEADROOM: f32 = 0.15;

#[derive(Default)]
pub(crate) struct Budget {
    pub limit: Option<Duration>,
    /// The mean seconds of a search and its substeps.
    cost: f32,
    /// The count of the last step.
    searches: u32,
}

impl Budget {
    pub fn learn(&mut self, time: Duration, searches: u32) {
        self.cost += SMOOTHING * (time.as_secs_f32() / searches as f32 - self.cost);
    }

    /// At least half of the `wanted` searches.
    pub fn plan(&mut self, wanted: u32) -> u32 {
        let fitting = |share: f32| {
            self.limit.map_or(wanted, |it| (share * it.as_secs_f32() / self.cost) as u32)
        };
        self.searches = self
            .searches
            .clamp(fitting(1.0 - HEADROOM), fitting(1.0))
            .clamp(wanted.div_ceil(2), wanted);
        self.searches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_cuts_up_to_half_the_searches_and_gives_them_back_with_headroom() {
        let mut budget = Budget { limit: Some(Duration::from_micros(6500)), ..Budget::default() };
        let mut searches_at = |micros| {
            for _ in 0..50 {
                let searches = budget.plan(8);
                budget.learn(Duration::from_micros(micros) * searches, searches);
            }
            budget.plan(8)
        };
        assert_eq!([500, 1000, 5000, 1000, 600].map(&mut searches_at), [8, 6, 4, 5, 8]);
    }
}
