//! One substep's problem as plain rows and cones, read out of the bundles.
//!
//! Newton's method works on this, and so does the reference iteration in the tests. Both therefore
//! solve the very problem that PGS does.

use std::ops::Range;

use cairn_ccp::Cone;
use glam::Vec3A;

use crate::math::Twist;

/// Whether a solve corrects errors of position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    /// It does. The bodies move by the result.
    Push,
    /// It does not. The bodies keep the result, so that a correction adds no energy.
    Relax,
}

/// `u = Jv + bias + compliance·γ`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Row {
    pub jacobian: [Twist; 2],
    /// For each [`Goal`].
    pub bias: [f32; 2],
    /// The part of the push that is for a shallow error, and that may be left to a later least-squares step.
    pub correction: f32,
    pub compliance: f32,
    pub impulse: f32,
    /// How far the row gives under PGS for each newton that it does not remember, as a share of the size.
    pub sag: f32,
}

impl Row {
    /// A carrier takes the opposite of the torques on its gears.
    pub fn on_carrier(&self) -> Twist {
        Twist::about(-(self.jacobian[0].angular + self.jacobian[1].angular))
    }

    /// The part of the bias that corrects an error of position, less the `correction`.
    pub fn push(&self) -> f32 {
        self.bias[Goal::Push as usize] - self.bias[Goal::Relax as usize] - self.correction
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub cone: Cone,
    pub rows: Range<usize>,
    /// Rows of the body table.
    pub bodies: [usize; 2],
    /// The row of a gear's carrier, whose part of each Jacobian is [`Row::on_carrier`].
    pub carrier: Option<usize>,
    /// The length that errors in this block are measured against: one for angles.
    pub size: f32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct System {
    pub blocks: Vec<Block>,
    pub rows: Vec<Row>,
    /// Rows that belong to no link, and so come last, each with its bodies.
    pub dampers: Vec<(Row, [usize; 2])>,
    damper_count: usize,
    /// The greatest [`leverage`](crate::joint::Joint::leverage) of its joints.
    pub leverage: f32,
}

impl System {
    pub const FREE: Cone = Cone::Interval { min: f64::NEG_INFINITY, max: f64::INFINITY };

    pub fn clear(&mut self) {
        self.blocks.clear();
        self.rows.clear();
        self.leverage = 1.0;
    }

    /// Whether any row pushes an error out in the solve.
    pub fn has_push(&self) -> bool {
        self.rows.iter().any(|row| row.push() != 0.0)
    }

    /// Appends the dampers, once all links are in.
    pub fn finish(&mut self) {
        self.damper_count = self.dampers.len();
        while let Some((row, bodies)) = self.dampers.pop() {
            self.add(row, Self::FREE, bodies, 1.0);
        }
    }

    /// Makes a block of the last rows that were added.
    pub fn close(&mut self, cone: Cone, bodies: [usize; 2], size: f32) {
        let rows = self.rows.len() - cone.dimension()..self.rows.len();
        self.blocks.push(Block { cone, rows, bodies, carrier: None, size });
    }

    /// Whether any row is rigid both ways.
    pub fn has_locks(&self) -> bool {
        self.link_blocks().iter().any(|block| block.cone == Self::FREE)
    }

    /// All blocks but the dampers.
    pub fn link_blocks(&self) -> &[Block] {
        &self.blocks[..self.blocks.len() - self.damper_count]
    }

    /// How much the joints are damped against their tension, in all.
    pub fn damping(&self) -> f32 {
        self.rows[self.rows.len() - self.damper_count..]
            .iter()
            .map(|row| row.compliance.recip())
            .sum()
    }

    /// How far the softest row would give under its impulse, as a share of its size.
    pub fn strain(&self, h: f32) -> f32 {
        self.rows.iter().map(|row| row.impulse.abs() * row.sag / h).fold(0.0, f32::max)
    }

    pub fn scale_impulses(&mut self, factor: f32) {
        self.rows.iter_mut().for_each(|row| row.impulse *= factor);
    }

    pub fn add(&mut self, row: Row, cone: Cone, bodies: [usize; 2], size: f32) {
        self.rows.push(row);
        self.close(cone, bodies, size);
    }
}

/// The impulses of a solved system, in the order in which their rows were added.
pub(crate) struct Impulses<'a>(pub std::slice::Iter<'a, Row>);

impl Impulses<'_> {
    pub fn take(&mut self) -> f32 {
        self.0.next().expect("bundles take back the rows that they gave").impulse
    }
}

/// A row of a joint that is solved directly.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JointRow {
    pub jacobian: [Twist; 2],
    /// `u = Jv + bias + compliance·γ`.
    pub bias: f32,
    pub compliance: f32,
    /// The speed at which the row's error of position is to be closed.
    pub push: f32,
    pub impulse: f32,
    /// The least and greatest impulse.
    pub bounds: [f32; 2],
    /// Whether the impulse is expected to stay at a bound.
    pub held: bool,
    /// Which of its joint's rows this is.
    pub index: usize,
}

impl JointRow {
    /// The bounds of a lock.
    pub const FREE: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

    /// A row along `axis` between the ends of two arms, which is held at no impulse.
    #[inline]
    pub fn between(arms: [Vec3A; 2], axis: Vec3A) -> Self {
        Self {
            jacobian: [-Twist::along(axis, arms[0]), Twist::along(axis, arms[1])],
            bias: 0.0,
            compliance: 0.0,
            push: 0.0,
            impulse: 0.0,
            bounds: Self::FREE,
            held: true,
            index: 0,
        }
    }

    /// Whether it is a limit or a drive.
    #[inline]
    pub fn is_bounded(&self) -> bool {
        self.bounds != Self::FREE
    }

    /// Whether it is a limit, which pushes one way and as hard as it must.
    #[inline]
    pub fn is_limit(&self) -> bool {
        self.bounds[0].is_finite() != self.bounds[1].is_finite()
    }
}
