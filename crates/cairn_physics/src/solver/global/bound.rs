//! The set that a block's impulses lie in.

/// The most rows in a block: four points, two tangents and a twist.
pub(super) const MAX_ROWS: usize = 7;

pub(super) type Rows = [f64; MAX_ROWS];

/// Each of the first `scalars` rows lies in an interval, and the others together in a ball.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bound {
    pub scalars: usize,
    pub min: f64,
    pub max: f64,
    pub radius: f64,
}

#[inline]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Bound {
    /// Whether this row may have any impulse but zero.
    pub fn allows(&self, row: usize) -> bool {
        if row < self.scalars { self.min < self.max } else { self.radius > 0.0 }
    }

    /// Whether it allows any impulse, as for a joint's lock.
    pub fn is_free(&self) -> bool {
        self.min == f64::NEG_INFINITY && self.max == f64::INFINITY
    }

    #[inline]
    pub fn project(&self, rows: &mut [f64]) {
        let (scalars, ball) = rows.split_at_mut(self.scalars);
        for x in scalars {
            *x = if *x < self.min {
                self.min
            } else if *x > self.max {
                self.max
            } else {
                *x
            };
        }
        let square = dot(ball, ball);
        if square > self.radius * self.radius {
            let kept = self.radius / square.sqrt();
            ball.iter_mut().for_each(|x| *x *= kept);
        }
    }
}
