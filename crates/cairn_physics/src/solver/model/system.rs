//! One substep's cone complementarity problem as scalar rows and cones, exported from the SIMD
//! bundles of constraints.
//!
//! Newton's method works on this form, and so does the reference iteration in the tests. Both
//! therefore solve the very problem that PGS does.
//!
//! J is the Jacobian, v the bodies' velocities, γ an impulse, and Π the projection on the cones.
//! The *body table* is the solver's array of bodies. A *carrier* is the third body of a gear, which
//! holds its axles. A *damper* is a soft row that integrates geometric stiffness implicitly: the
//! stiffness with which a loaded constraint pulls its bodies into line.

use std::ops::Range;

use cairn_ccp::Cone;

use crate::math::Twist;

/// Whether a solve corrects position errors. Arrays of biases are indexed by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    /// The biases push errors out. The resulting velocities move the bodies.
    Push,
    /// The biases leave errors alone. The bodies keep the resulting velocities, so that a
    /// correction adds no energy.
    Relax,
}

/// One scalar constraint, whose velocity is `u = Jv + bias + compliance·γ`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Row {
    /// J, for each of the two bodies.
    pub jacobian: [Twist; 2],
    /// The bias for each [`Goal`], in m/s or rad/s.
    pub bias: [f32; 2],
    /// The part of the pushing bias that is due to a small position error, and that may be left to
    /// a least-squares correction of the positions after the solve.
    pub correction: f32,
    /// The velocity per unit of impulse. It is zero for a rigid row.
    pub compliance: f32,
    /// γ: the warm start before a solve, and the result after it.
    pub impulse: f32,
    /// How far the row would deflect under PGS, which makes it a spring, for each newton beyond its
    /// remembered load, as a share of [`Block::size`]. It is zero if no deflection is predicted.
    pub relative_compliance: f32,
}

impl Row {
    /// Leaves the row's position correction, up to `max_speed`, to the least-squares step after the
    /// solve.
    pub fn with_correction(self, max_speed: f32) -> Self {
        Self { correction: self.push_bias().clamp(-max_speed, max_speed), ..self }
    }

    /// The part of the bias that corrects a position error in the solve, so without the
    /// `correction`.
    pub fn push_bias(&self) -> f32 {
        self.bias[Goal::Push as usize] - self.bias[Goal::Relax as usize] - self.correction
    }
}

/// Consecutive rows whose impulses lie together in one cone.
#[derive(Clone, Debug)]
pub(crate) struct Block {
    /// The set that the rows' impulses lie in.
    pub cone: Cone,
    /// Indices into [`System::rows`].
    pub rows: Range<usize>,
    /// The indices of the two bodies in the body table.
    pub bodies: [usize; 2],
    /// A gear's carrier, or the third body that every block of a custom constraint has.
    pub third: Option<ThirdBody>,
    /// The scale that errors in this block are measured against, in the unit of its rows: metres,
    /// or radians for an angle.
    pub size: f32,
}

/// A further body that the rows of a block act on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ThirdBody {
    /// The body's index in the body table.
    pub body_index: usize,
    /// Where the rows' Jacobians for the body start in [`System::third_jacobians`].
    first_jacobian: usize,
}

/// The problem of one substep: find impulses in the cones with `γ = Π(γ − u)`.
#[derive(Clone, Debug, Default)]
pub(crate) struct System {
    pub blocks: Vec<Block>,
    pub rows: Vec<Row>,
    /// The Jacobians for third bodies, one for each row of each block that has such a body.
    pub third_jacobians: Vec<Twist>,
    /// Damper rows for geometric stiffness, each with its bodies, that wait to be appended. They
    /// belong to no constraint, and so come last.
    pub dampers: Vec<(Row, [usize; 2])>,
    /// How many of the last rows and blocks are dampers.
    damper_count: usize,
    /// The most by which any gear multiplies the inertia that a body feels: the square of its
    /// ratio, or else one.
    pub leverage: f32,
}

impl System {
    /// The set of an equality row (a *lock*), whose impulse has no bound.
    pub const UNBOUNDED: Cone = Cone::Interval { min: f64::NEG_INFINITY, max: f64::INFINITY };

    pub fn clear(&mut self) {
        self.blocks.clear();
        self.rows.clear();
        self.third_jacobians.clear();
        self.leverage = 1.0;
    }

    /// Whether any row pushes an error out in the solve.
    pub fn has_push(&self) -> bool {
        self.rows.iter().any(|row| row.push_bias() != 0.0)
    }

    /// Appends the dampers, once the rows of all constraints have been added.
    pub fn append_dampers(&mut self) {
        self.damper_count = self.dampers.len();
        while let Some((row, bodies)) = self.dampers.pop() {
            self.add_row(row, Self::UNBOUNDED, bodies, 1.0);
        }
    }

    /// Makes a block of the last rows that were pushed, as many as `cone` has dimensions.
    pub fn end_block(&mut self, cone: Cone, bodies: [usize; 2], size: f32) {
        let rows = self.rows.len() - cone.dimension()..self.rows.len();
        self.blocks.push(Block { cone, rows, bodies, third: None, size });
    }

    /// Gives the block with this index a third body, whose Jacobians start at `first_jacobian`.
    pub fn set_third_body(&mut self, block: usize, body_index: usize, first_jacobian: usize) {
        self.blocks[block].third = Some(ThirdBody { body_index, first_jacobian });
    }

    /// The index of a block's third body in the body table, and each row's Jacobian for that body.
    pub fn third_body(&self, block: &Block) -> Option<(usize, &[Twist])> {
        let ThirdBody { body_index, first_jacobian } = block.third?;
        Some((body_index, &self.third_jacobians[first_jacobian..][..block.rows.len()]))
    }

    /// Whether any constraint has an equality row.
    pub fn has_locks(&self) -> bool {
        self.constraint_blocks().iter().any(|block| block.cone == Self::UNBOUNDED)
    }

    /// All blocks but the dampers.
    pub fn constraint_blocks(&self) -> &[Block] {
        &self.blocks[..self.blocks.len() - self.damper_count]
    }

    /// The sum of the dampers' coefficients, 1/compliance.
    pub fn total_damping(&self) -> f32 {
        self.rows[self.rows.len() - self.damper_count..]
            .iter()
            .map(|row| row.compliance.recip())
            .sum()
    }

    /// The largest deflection that any row's spring would have under its impulse in a substep of
    /// `h` seconds, as a share of its size.
    pub fn predicted_error(&self, h: f32) -> f32 {
        self.rows
            .iter()
            .map(|row| row.impulse.abs() * row.relative_compliance / h)
            .fold(0.0, f32::max)
    }

    pub fn scale_impulses(&mut self, factor: f32) {
        self.rows.iter_mut().for_each(|row| row.impulse *= factor);
    }

    /// Adds a block of one row.
    pub fn add_row(&mut self, row: Row, cone: Cone, bodies: [usize; 2], size: f32) {
        self.rows.push(row);
        self.end_block(cone, bodies, size);
    }
}

/// Reads the impulses of a solved system, in the order in which their rows were added.
pub(crate) struct ImpulseReader<'a>(pub std::slice::Iter<'a, Row>);

impl ImpulseReader<'_> {
    /// The impulse of the next row.
    pub fn take(&mut self) -> f32 {
        self.0.next().expect("bundles take back the rows that they gave").impulse
    }
}
