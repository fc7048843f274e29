//! The [`Problem`] and the checks of its input. A problem has a *row* for each scalar constraint,
//! and its Delassus matrix `W = JM⁻¹Jᵀ` takes the rows' impulses γ to the changes in their
//! velocities. J is the Jacobian, and M the mass matrix.
//!
//! W is stored as a product of two sparse matrices, so that one code path serves both an explicit W
//! and a matrix-free one. A problem does not change once it is built.

use std::ops::Range;

use crate::error::{check_number, check_numbers};
use crate::sparse::{Entry, Sparse};
use crate::{Cone, Error};

/// How far the entries (i, j) and (j, i) of a symmetric matrix may differ, as a share of the
/// geometric mean of the entries (i, i) and (j, j).
const MAX_ASYMMETRY: f64 = 1e-6;

/// One problem: the cones that bound the impulses γ, and the map `u = Wγ + q` from impulses to
/// velocities. q is the *free velocity*, which the rows have without any impulse.
///
/// See the [crate's page](crate) for an example.
#[derive(Clone, Debug)]
pub struct Problem {
    cones: Vec<Cone>,
    /// The left factor of `W = reads·writesᵀ`. A solver keeps the *state* `writesᵀγ`, and reads the
    /// rows' velocities from it through this matrix. It is the Jacobian J, or W itself where only W
    /// is known.
    pub(crate) reads: Sparse,
    /// The right factor of W, whose row i is what a unit impulse on the row i adds to the state. It
    /// is JM⁻¹, so that the state is the change in the bodies' velocities. Where only W is known it
    /// is the identity, and the state is γ.
    pub(crate) writes: Sparse,
    free_velocity: Vec<f64>,
}

impl Problem {
    /// Builds a problem from its cones, the entries of W as (row, column, value), and q.
    ///
    /// W must be symmetric, and should be positive semi-definite. Repeated entries add up.
    pub fn new(
        cones: Vec<Cone>,
        w: impl IntoIterator<Item = (usize, usize, f64)>,
        free_velocity: Vec<f64>,
    ) -> Result<Self, Error> {
        let size = check_rows(&cones, &free_velocity)?;
        let reads = checked_symmetric("w", size, w)?;
        let writes = Sparse::new([size; 2], (0..size).map(|i| (i, i, 1.0)).collect());
        Ok(Self { cones, reads, writes, free_velocity })
    }

    /// Builds a problem with `W = JM⁻¹Jᵀ`, from the entries of the Jacobian J and the inverse mass
    /// matrix M⁻¹, each as (row, column, value). `freedoms` is the number of degrees of freedom,
    /// which are the columns of J.
    ///
    /// W is never formed, so a sweep costs the same for each contact however many share a body.
    pub fn matrix_free(
        cones: Vec<Cone>,
        freedoms: u32,
        jacobian: impl IntoIterator<Item = (usize, usize, f64)>,
        inverse_mass: impl IntoIterator<Item = (usize, usize, f64)>,
        free_velocity: Vec<f64>,
    ) -> Result<Self, Error> {
        let size = check_rows(&cones, &free_velocity)?;
        let reads = checked_matrix("jacobian", [size, freedoms as usize], jacobian)?;
        let writes = reads.times(&checked_symmetric("inverse_mass", reads.width, inverse_mass)?);
        Ok(Self { cones, reads, writes, free_velocity })
    }

    /// The cones, in the order of their rows.
    pub fn cones(&self) -> &[Cone] {
        &self.cones
    }

    /// The free velocity q: the velocity of each row without any impulse.
    pub fn free_velocity(&self) -> &[f64] {
        &self.free_velocity
    }

    /// The number of rows.
    pub fn dimension(&self) -> usize {
        self.free_velocity.len()
    }

    /// The state `writesᵀγ` of these impulses.
    pub(crate) fn state(&self, impulses: &[f64]) -> Vec<f64> {
        let mut state = vec![0.0; self.writes.width];
        (0..impulses.len()).for_each(|row| self.writes.add_row(row, impulses[row], &mut state));
        state
    }

    /// One row of `u = Wγ + q`, given the state of γ.
    #[inline]
    pub(crate) fn velocity(&self, row: usize, state: &[f64]) -> f64 {
        self.reads.dot(row, state) + self.free_velocity[row]
    }

    /// The entry of W at (`row`, `to`): the velocity of `row` for a unit impulse on the row `to`.
    pub(crate) fn response(&self, row: usize, to: usize) -> f64 {
        self.writes.row(to).map(|(k, value)| self.reads.get(row, k) * value).sum()
    }

    /// Forms all of W.
    #[cfg(feature = "file")]
    pub(crate) fn matrix(&self) -> Sparse {
        self.reads.times(&self.writes.transposed())
    }

    /// Each cone with the rows that it covers.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (Cone, Range<usize>)> {
        self.cones.iter().scan(0, |start, &cone| {
            let rows = *start..*start + cone.dimension();
            *start = rows.end;
            Some((cone, rows))
        })
    }
}

/// Checks the cones and q, and returns the number of rows.
fn check_rows(cones: &[Cone], free_velocity: &[f64]) -> Result<usize, Error> {
    if let Some(index) = cones.iter().position(|cone| !cone.is_valid()) {
        let fault = "has a negative or non-finite coefficient, or empty bounds";
        return Err(Error::new(format_args!("cones[{index}]"), fault));
    }
    let size = cones.iter().map(|cone| cone.dimension()).sum();
    check_numbers("q", free_velocity, size)?;
    Ok(size)
}

/// Builds a matrix, and refuses an entry that is outside it or not a usable number. Errors name the
/// field `name`.
fn checked_matrix(
    name: &str,
    [height, width]: [usize; 2],
    entries: impl IntoIterator<Item = Entry>,
) -> Result<Sparse, Error> {
    let entries: Vec<_> = entries.into_iter().collect();
    for (i, &(row, column, value)) in entries.iter().enumerate() {
        for (part, index, end) in [("rows", row, height), ("cols", column, width)] {
            if index >= end {
                let field = format_args!("{name}.{part}[{i}]");
                return Err(Error::unexpected(field, index, format_args!("under {end}")));
            }
        }
        check_number(format_args!("{name}.values[{i}]"), value)?;
    }
    Ok(Sparse::new([height, width], entries))
}

/// Builds a square matrix, and refuses one that is not symmetric or has a negative diagonal entry.
fn checked_symmetric(
    name: &str,
    size: usize,
    entries: impl IntoIterator<Item = Entry>,
) -> Result<Sparse, Error> {
    let matrix = checked_matrix(name, [size; 2], entries)?;
    let diagonal: Vec<_> = (0..size).map(|i| matrix.get(i, i)).collect();
    if let Some(i) = diagonal.iter().position(|&value| value < 0.0) {
        let fault = format_args!("is not positive semi-definite: entry ({i}, {i}) is negative");
        return Err(Error::new(name, fault));
    }
    for (i, j, value) in matrix.entries() {
        let mirrored = matrix.get(j, i);
        if (value - mirrored).abs() > MAX_ASYMMETRY * (diagonal[i] * diagonal[j]).sqrt() {
            let fault = format_args!(
                "is not symmetric: entry ({i}, {j}) is {value:?}, but ({j}, {i}) is {mirrored:?}"
            );
            return Err(Error::new(name, fault));
        }
    }
    Ok(matrix)
}
