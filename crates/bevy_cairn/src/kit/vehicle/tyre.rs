//! The tyre: its slip curve, and the two tangent rows of a friction cone by which it grips. These
//! are pure functions, which `rows` calls for each wheel before a step.
//!
//! A tyre is a spring, its carcass, in series with a tread that creeps as it rolls. At rest the
//! carcass holds a load without any creep. At speed the force is in proportion to the *slip*, which
//! is the speed of sliding over the speed of rolling, until the friction cone caps it.

use bevy::prelude::*;

use crate::kit::check::{Checked, within};
use crate::prelude::*;

/// The acceleration, in m/s², at which a vehicle would deflect its tyres' carcasses by their radius.
/// A car then rocks on them at 40 rad/s.
const CARCASS_ACCELERATION: f32 = 560.0;

/// The damping ratio of that rocking.
const CARCASS_DAMPING_RATIO: f32 = 0.7;

/// The grip has fallen to that of sliding at this many times the peak slip.
const SLIDING_SLIP: f32 = 4.0;

/// The least speed of rolling, in m/s, that [`SlipCurve::grip`] divides by, so that slip stays
/// finite at rest.
const MIN_SLIP_SPEED: f32 = 1.0;

/// The least damping of a tyre that bears no load, as a share of its carcass's.
const MIN_DAMPING_SHARE: f32 = 1e-4;

/// How a tyre's force depends on its slip. The force rises in a straight line to the full grip of
/// the tyre's [`Friction`] at the peak slip, and falls to the sliding grip by four times that.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Default)]
pub struct SlipCurve {
    /// The slip ratio at which drive and braking peak: the speed of sliding along the wheel over the
    /// speed of rolling. By default 0.06.
    pub peak_ratio: f32,
    /// The slip angle at which cornering peaks, in radians. By default 0.06.
    pub peak_angle: f32,
    /// The share of its peak grip that a sliding tyre has. By default 1.
    pub sliding_grip: f32,
}

impl Default for SlipCurve {
    fn default() -> Self {
        Self { peak_ratio: 0.06, peak_angle: 0.06, sliding_grip: 1.0 }
    }
}

impl SlipCurve {
    pub(super) fn check(&self) -> Checked {
        within("slip curve peak_ratio", self.peak_ratio, 1e-4..=1.0)?;
        within("slip curve peak_angle", self.peak_angle, 1e-4..=1.0)?;
        within("slip curve sliding_grip", self.sliding_grip, 0.0..=10.0)
    }

    /// The slip of the peak force, along the wheel and across it.
    pub(super) fn peaks(&self) -> Vec2 {
        Vec2::new(self.peak_ratio, ops::tan(self.peak_angle))
    }

    /// The share of the peak grip that is left at this velocity of `sliding` and speed of `rolling`.
    pub(super) fn grip(&self, sliding: Vec2, rolling: f32) -> f32 {
        let slip = (sliding / self.peaks()).length() / rolling.max(MIN_SLIP_SPEED);
        1f32.lerp(self.sliding_grip, ((slip - 1.0) / (SLIDING_SLIP - 1.0)).clamp(0.0, 1.0))
    }
}

/// The spring and the damper of a tyre's carcass.
#[derive(Clone, Copy)]
pub(super) struct Carcass {
    /// In N/m.
    pub stiffness: f32,
    /// In N·s/m.
    damping: f32,
}

impl Carcass {
    /// The carcass of a tyre of this radius that carries this mass.
    pub fn new(radius: f32, mass: f32) -> Self {
        let stiffness = CARCASS_ACCELERATION * mass / radius;
        Self { stiffness, damping: 2.0 * CARCASS_DAMPING_RATIO * (stiffness * mass).sqrt() }
    }

    /// Makes `row` a tangent whose steady force is `slope` newtons for each m/s of sliding, over
    /// steps of `dt` seconds. The carcass had this `deflection` after the last step, in metres.
    ///
    /// The damper gives as much of the slope as it can. The spring, of stiffness k, gives the rest,
    /// E. The tread's creep is modelled by keeping only the share ρ of the deflection from step to
    /// step. In steady sliding `E = k·dt·(ρ/(1 − ρ) + ½)`, which is solved for ρ. If E is too small
    /// even for ρ = 0, the spring is softened.
    pub fn tangent(
        self,
        row: ConstraintRow,
        slope: f32,
        deflection: f32,
        dt: f32,
    ) -> ConstraintRow {
        let mut row = row.with_set(RowSet::Tangent);
        let rest = slope - self.damping;
        if rest <= 0.0 {
            return row.with_compliance(slope.max(MIN_DAMPING_SHARE * self.damping).recip());
        }
        let kept = (1.0 - (rest / (self.stiffness * dt) + 0.5).recip()).max(0.0);
        row.error = Some(kept * deflection);
        row.with_compliance(self.stiffness.min(2.0 * rest / dt).recip()).with_damping(self.damping)
    }
}
