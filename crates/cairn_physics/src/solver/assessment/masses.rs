//! Running statistics of an island's masses. Their ratios show how slowly PGS will converge.

use crate::math::{max, min};

/// A summary of an island's masses, in kilograms.
pub(super) struct Masses {
    pub least: f32,
    pub greatest: f32,
    pub sum: f32,
    /// The sum of the masses' bit patterns. The bits of a float are about linear in its logarithm.
    sum_of_bits: u64,
    count: u64,
}

impl Default for Masses {
    fn default() -> Self {
        Self { least: f32::INFINITY, greatest: 0.0, sum: 0.0, sum_of_bits: 0, count: 0 }
    }
}

impl Masses {
    #[inline]
    pub fn add(&mut self, mass: f32) {
        (self.least, self.greatest) = (min(mass, self.least), max(mass, self.greatest));
        self.sum += mass;
        self.sum_of_bits += u64::from(mass.to_bits());
        self.count += 1;
    }

    /// The summary of two groups of bodies together.
    pub fn union(self, other: Self) -> Self {
        Self {
            least: min(self.least, other.least),
            greatest: max(self.greatest, other.greatest),
            sum: self.sum + other.sum,
            sum_of_bits: self.sum_of_bits + other.sum_of_bits,
            count: self.count + other.count,
        }
    }

    /// About the geometric mean of all masses but the greatest. With one mass, it is that mass.
    pub fn typical(&self) -> f32 {
        let rest = self.sum_of_bits - u64::from(self.greatest.to_bits());
        rest.checked_div(self.count.saturating_sub(1))
            .map_or(self.least, |bits| f32::from_bits(bits as u32))
    }
}
