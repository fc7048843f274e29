//! Turns a joint's rules into *rows*, the scalar constraints that the solver works on, and gives
//! the coefficients of a motor or spring for one substep. It reads only the joint's description.

use super::{Axis, Coordinate, Drive, JointDesc, Rule};
use crate::limits::{MAX_COORDINATE, MAX_LOAD};

/// The most locks in a joint, which are solved as one block: the six ways in which two bodies can
/// move. A further lock becomes a limit with equal ends.
pub(crate) const MAX_LOCKS: usize = 6;

/// A drive does nothing if its *gain*, `damping + h·stiffness` for a substep of h seconds, is under
/// this, since the inverse could overflow.
const MIN_GAIN: f32 = 1e-20;

/// One row of a joint, with what it remembers between steps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub coordinate: RowCoordinate,
    pub mode: RowMode,
    /// The coordinate's value after the last step in metres or radians, if the row counts turns or
    /// is limited.
    pub value: f32,
    /// The force in the last substep, to start the next step from.
    pub force: f32,
    /// The remembered load λ̄: the force that a lock or limit carries with no error.
    pub remembered: f32,
}

/// What a row measures. An angle that is locked at zero has a form of its own, which has no
/// singular pose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RowCoordinate {
    /// A coordinate as the user gave it.
    Of(Coordinate),
    /// A locked angle, as twice one component of the quaternion between the frames.
    Tilt(Axis),
}

/// What a row asks of its coordinate, and so the set in which its impulse lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RowMode {
    /// An equation, with the value to hold. The impulse is unbounded.
    Lock(f32),
    /// A least and a greatest value, of which at most one is active. The impulse only pushes away
    /// from that one.
    Limit(f32, f32),
    /// A motor or spring: the impulse lies in an interval.
    Drive(Drive),
}

/// A drive over one substep, by implicit Euler:
/// `u + (softness/m + compliance)·γ = speed − bias_rate·error`, where u is the row's speed, m its
/// effective mass, γ the impulse, which is capped, and `error` the coordinate minus its target. The
/// default has a cap of zero, and so does nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct DriveStep {
    /// The target speed, in m/s or rad/s.
    pub speed: f32,
    /// The speed that is asked for each unit of error in position, in 1/s.
    pub bias_rate: f32,
    /// 1/(h·gain) if the drive is given per unit of mass, and otherwise zero. It has no unit.
    pub softness: f32,
    /// 1/(h·gain) if the drive is given as a force, and otherwise zero. It is an inverse mass or
    /// inertia. If both this and `softness` are zero, the drive holds its speed rigidly.
    pub compliance: f32,
    /// The cap on the impulse of one substep, in N·s or N·m·s.
    pub max_impulse: f32,
}

impl Drive {
    /// The drive over a substep of `h` seconds.
    pub(crate) fn over(&self, h: f32) -> DriveStep {
        let max_impulse = self.max_force.min(MAX_LOAD) * h;
        let gain = self.damping + h * self.stiffness;
        if gain < MIN_GAIN {
            return DriveStep::default();
        }
        if gain > MAX_LOAD {
            return DriveStep { speed: self.speed, max_impulse, ..DriveStep::default() };
        }
        let (speed, bias_rate) = (self.damping / gain * self.speed, self.stiffness / gain);
        let inverse_gain = 1.0 / (h * gain);
        let (softness, compliance) =
            if self.per_unit_mass { (inverse_gain, 0.0) } else { (0.0, inverse_gain) };
        DriveStep { speed, bias_rate, softness, compliance, max_impulse }
    }
}

/// Turns rules into rows. Returns whether the joint has a point-to-point constraint, which replaces
/// the locks that hold the frames' origins together, and its other rows: locks, then drives, then
/// limits, so that limits have the last word in a PGS iteration.
pub(super) fn rows(desc: &JointDesc) -> (bool, Vec<Row>) {
    let mut modes: Vec<(RowCoordinate, RowMode)> = Vec::new();
    let mut add = |coordinate, mode| {
        if matches!(mode, RowMode::Drive(_)) || !modes.contains(&(coordinate, mode)) {
            modes.push((coordinate, mode));
        }
    };
    let mode_of = |coordinate: Coordinate, rule| match rule {
        Rule::Lock => RowMode::Lock(0.0),
        Rule::Drive(drive) => RowMode::Drive(drive),
        // A coordinate that cannot be negative needs no lower limit at zero.
        Rule::Limit { min, max } if coordinate.is_magnitude() && min <= 0.0 => {
            if max == 0.0 {
                RowMode::Lock(0.0)
            } else {
                RowMode::Limit(-MAX_COORDINATE, max.min(MAX_COORDINATE))
            }
        }
        Rule::Limit { min, max } if min == max => RowMode::Lock(min),
        Rule::Limit { min, max } => {
            RowMode::Limit(min.max(-MAX_COORDINATE), max.min(MAX_COORDINATE))
        }
    };
    let locked = |wanted| {
        desc.rules.iter().any(|&(c, rule)| c == wanted && mode_of(c, rule) == RowMode::Lock(0.0))
    };
    let pivoted =
        Axis::ALL.map(Coordinate::Linear).into_iter().all(locked) || locked(Coordinate::Distance);
    for &(coordinate, rule) in &desc.rules {
        match (coordinate, mode_of(coordinate, rule)) {
            (Coordinate::Linear(_) | Coordinate::Distance, RowMode::Lock(0.0)) if pivoted => {}
            (Coordinate::Angular(axis), mode @ RowMode::Lock(0.0)) => {
                add(RowCoordinate::Tilt(axis), mode)
            }
            // The swing angle has no gradient at zero, so the tilts about Y and Z are locked
            // instead.
            (Coordinate::Swing, mode @ RowMode::Lock(0.0)) => {
                [Axis::Y, Axis::Z]
                    .into_iter()
                    .for_each(|axis| add(RowCoordinate::Tilt(axis), mode));
            }
            (_, mode) => add(RowCoordinate::Of(coordinate), mode),
        }
    }

    modes.sort_by_key(|(_, mode)| match mode {
        RowMode::Lock(_) => 0,
        RowMode::Drive(_) => 1,
        RowMode::Limit(..) => 2,
    });
    let row = |(index, (coordinate, mode))| {
        let mode = match mode {
            RowMode::Lock(value) if index >= MAX_LOCKS => RowMode::Limit(value, value),
            mode => mode,
        };
        Row { coordinate, mode, value: 0.0, force: 0.0, remembered: 0.0 }
    };
    (pivoted, modes.into_iter().enumerate().map(row).collect())
}

impl Row {
    /// How far `value` lies outside what the row allows.
    pub fn violation(&self, value: f32) -> f32 {
        match self.mode {
            RowMode::Lock(target) => (value - target).abs(),
            RowMode::Limit(min, max) => (min - value).max(value - max).max(0.0),
            RowMode::Drive(_) => 0.0,
        }
    }

    /// Whether the row's value is in radians, and not in metres.
    pub fn is_angular(&self) -> bool {
        match self.coordinate {
            RowCoordinate::Of(coordinate) => coordinate.is_angular(),
            RowCoordinate::Tilt(_) => true,
        }
    }

    /// Whether `other` is this row with other numbers, so that its state carries over.
    pub(super) fn continues(&self, other: &Self) -> bool {
        use std::mem::discriminant;
        let same_coordinate = match (self.coordinate, other.coordinate) {
            (
                RowCoordinate::Of(Coordinate::Orientation(a, _)),
                RowCoordinate::Of(Coordinate::Orientation(b, _)),
            ) => a == b,
            (a, b) => a == b,
        };
        same_coordinate && discriminant(&self.mode) == discriminant(&other.mode)
    }
}
