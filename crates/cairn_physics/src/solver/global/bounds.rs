//! The convex set that a block's impulses lie in, and the projection Π on that set.
//!
//! A *block* is a group of rows whose impulses share one feasible set, such as those of a contact.
//! The global solvers use these bounds to project their iterates, and to measure residuals.

/// The most rows in a block: four points, two tangents and the friction about the normal.
pub(super) const MAX_ROWS: usize = 7;

/// One number for each row of a block.
pub(super) type RowValues = [f64; MAX_ROWS];

/// The feasible set of a block: an interval for each of its first rows, and one ball for the rest.
#[derive(Clone, Copy, Debug)]
pub(super) struct ImpulseBounds {
    /// How many rows lie in `min..=max`: a contact's normal rows, or a joint's one row.
    pub interval_rows: usize,
    /// The least impulse of an interval row.
    pub min: f64,
    /// The greatest impulse of an interval row.
    pub max: f64,
    /// The radius of the ball that holds the friction rows, which is the greatest friction impulse.
    /// With zero there is no friction.
    pub radius: f64,
}

#[inline]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl ImpulseBounds {
    /// Whether the impulse of this row of the block has any room to vary.
    pub fn has_room(&self, row: usize) -> bool {
        if row < self.interval_rows { self.min < self.max } else { self.radius > 0.0 }
    }

    /// Whether the interval allows any impulse, as for a joint's equality row.
    pub fn is_unbounded(&self) -> bool {
        self.min == f64::NEG_INFINITY && self.max == f64::INFINITY
    }

    /// Π: moves a block's impulses to the nearest point of the set.
    #[inline]
    pub fn project(&self, rows: &mut [f64]) {
        let (scalars, ball) = rows.split_at_mut(self.interval_rows);
        for x in scalars {
            *x = if *x < self.min {
                self.min
            } else if *x > self.max {
                self.max
            } else {
                *x
            };
        }
        let squared_norm = dot(ball, ball);
        if squared_norm > self.radius * self.radius {
            let scale = self.radius / squared_norm.sqrt();
            ball.iter_mut().for_each(|x| *x *= scale);
        }
    }
}
