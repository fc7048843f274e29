use std::ops::Range;

use crate::Cone;

/// Why a [`Problem`] was refused.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ProblemError {
    /// The cone at this index has a negative or non-finite coefficient, or empty bounds.
    #[error("cone {0} has a negative or non-finite coefficient, or empty bounds")]
    Cone(usize),
    /// `q` does not have one finite value for each of this many rows.
    #[error("q must hold {0} finite values, one for each row of the cones")]
    FreeVelocity(usize),
    /// The entry of W at this row and column is not finite, or lies outside the matrix.
    #[error("entry ({0}, {1}) of W is not finite, or lies outside the matrix")]
    Entry(usize, usize),
}

/// One problem: cones, and the map `u = Wγ + q` from impulses to velocities.
#[derive(Clone, Debug)]
pub struct Problem {
    cones: Vec<Cone>,
    /// W by rows, as (column, value).
    rows: Vec<Vec<(usize, f64)>>,
    free_velocity: Vec<f64>,
}

impl Problem {
    /// Builds a problem from its cones, the entries of W as (row, column, value), and q.
    ///
    /// W should be symmetric and positive semi-definite. Repeated entries add up.
    pub fn new(
        cones: Vec<Cone>,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
        free_velocity: Vec<f64>,
    ) -> Result<Self, ProblemError> {
        if let Some(index) = cones.iter().position(|cone| !cone.is_valid()) {
            return Err(ProblemError::Cone(index));
        }
        let size = cones.iter().map(|cone| cone.dimension()).sum();
        if free_velocity.len() != size || !free_velocity.iter().all(|q| q.is_finite()) {
            return Err(ProblemError::FreeVelocity(size));
        }
        let mut rows = vec![Vec::new(); size];
        for (row, column, value) in entries {
            if row >= size || column >= size || !value.is_finite() {
                return Err(ProblemError::Entry(row, column));
            }
            rows[row].push((column, value));
        }
        Ok(Self { cones, rows, free_velocity })
    }

    /// The number of rows.
    pub fn dimension(&self) -> usize {
        self.rows.len()
    }

    /// The objective `½γᵀWγ + qᵀγ`, which a solution of the convex problem minimises.
    ///
    /// # Panics
    ///
    /// If `impulses` is shorter than [`dimension`](Self::dimension).
    pub fn objective(&self, impulses: &[f64]) -> f64 {
        (0..self.dimension())
            .map(|row| {
                0.5 * impulses[row] * (self.velocity(row, impulses) + self.free_velocity[row])
            })
            .sum()
    }

    pub(crate) fn velocity(&self, row: usize, impulses: &[f64]) -> f64 {
        let response: f64 = self.rows[row].iter().map(|&(column, w)| w * impulses[column]).sum();
        response + self.free_velocity[row]
    }

    pub(crate) fn free_velocity(&self) -> &[f64] {
        &self.free_velocity
    }

    /// Each cone with the rows that it covers.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (Cone, Range<usize>)> {
        self.cones.iter().scan(0, |start, &cone| {
            let rows = *start..*start + cone.dimension();
            *start = rows.end;
            Some((cone, rows))
        })
    }

    /// Gershgorin's bound on the largest eigenvalue of the diagonal block of W over `rows`.
    pub(crate) fn eigenvalue_bound(&self, rows: Range<usize>) -> f64 {
        let row_sum = |row: &Vec<(usize, f64)>| {
            let inside = row.iter().filter(|(column, _)| rows.contains(column));
            inside.map(|(_, w)| w.abs()).sum::<f64>()
        };
        self.rows[rows.clone()].iter().map(row_sum).fold(0.0, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_problems_are_refused_with_the_cause() {
        let cone = |coefficient| vec![Cone::Friction { coefficient }];
        let refusal = |cones, entry, q| Problem::new(cones, [entry], q).unwrap_err();
        assert_eq!(refusal(cone(-1.0), (0, 0, 1.0), vec![0.0; 3]), ProblemError::Cone(0));
        assert_eq!(refusal(cone(1.0), (0, 0, 1.0), vec![0.0; 2]), ProblemError::FreeVelocity(3));
        assert_eq!(refusal(cone(1.0), (0, 3, 1.0), vec![0.0; 3]), ProblemError::Entry(0, 3));
        assert_eq!(refusal(cone(1.0), (1, 1, f64::NAN), vec![0.0; 3]), ProblemError::Entry(1, 1));
    }
}
