//! The faults that the judge can find in an engine, their severity, and their wording in reports.

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The greatest relative error that passes: about the least difference of speed that an eye can
/// tell.
const MAX_PASSING_ERROR: f32 = 0.05;

/// The greatest relative error that is only a [`Severity::Miss`].
const MAX_MISS_ERROR: f32 = 0.5;

/// An error past the judge's tolerance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The magnitude of the error, in the unit that its [`FaultKind`] gives.
    pub amount: f32,
    /// The index of the body in the scene, unless the fault is that of a whole structure or
    /// mechanism.
    pub body: Option<usize>,
    /// The simulated time at which the error was worst, in seconds.
    pub time: f32,
}

/// A [`Fault`] as a check finds it, without its time.
pub struct Finding {
    /// See [`Fault::kind`].
    pub kind: FaultKind,
    /// See [`Fault::amount`].
    pub amount: f32,
    /// See [`Fault::body`].
    pub body: Option<usize>,
}

impl Finding {
    /// Grades the relative error `amount` of a quantity of motion. It is `None` if the error
    /// passes.
    pub fn from_error(quantity: &'static str, amount: f32, body: Option<usize>) -> Option<Self> {
        let kind = match amount {
            ..=MAX_PASSING_ERROR => return None,
            ..=MAX_MISS_ERROR => FaultKind::Inexact(quantity),
            ..f32::INFINITY => FaultKind::Wrong(quantity),
            _ => FaultKind::Burst,
        };
        Some(Self { kind, amount, body })
    }

    /// Grades a quantity that may be up to `tolerance`. As with a relative error, ten times the
    /// tolerance is a catastrophe.
    pub fn from_tolerance(quantity: &'static str, value: f32, tolerance: f32) -> Option<Self> {
        let amount = value / tolerance;
        let kind = match Self::from_error(quantity, amount * MAX_PASSING_ERROR, None)?.kind {
            FaultKind::Inexact(_) => FaultKind::Over(quantity),
            FaultKind::Wrong(_) => FaultKind::FarOver(quantity),
            kind => kind,
        };
        Some(Self { kind, amount, body: None })
    }
}

/// The kinds of [`Fault`], ordered from the least severe. Each says what [`Fault::amount`]
/// measures. A size is the length of one of the scene's bodies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FaultKind {
    /// The reported forces do not balance, by this share of the load.
    Imbalance,
    /// A joint reports this many times the force that the loads explain.
    SelfStress,
    /// The named quantity is off by this share.
    Inexact(&'static str),
    /// The named quantity is this many times its tolerance.
    Over(&'static str),
    /// A body that should stand has moved by this many sizes.
    Shift,
    /// A body that should stand has moved by this many sizes, which is so far that the structure
    /// has lost its shape.
    Collapse,
    /// The named quantity is off by this share, which is so great that the outcome is a different
    /// one.
    Wrong(&'static str),
    /// The named quantity is this many times its tolerance, which is over ten.
    FarOver(&'static str),
    /// What this sentence says has happened, and never may. It has no amount.
    Outcome(&'static str),
    /// A body has gone through a sensor unnoticed, or was noticed by one that it cannot reach.
    Sensor,
    /// With nothing to power it, the scene has gained this share of its energy.
    EnergyGain,
    /// The engine has overridden the physics this many times. See
    /// [`Engine::last_resorts`](crate::Engine::last_resorts).
    LastResort,
    /// A body has passed through something.
    Escape,
    /// A body that should fall has moved by only this share of a free fall, or of the distance that
    /// counts as toppling.
    Freeze,
    /// A pose is not finite.
    Burst,
    /// The engine panicked.
    Panic,
}

/// How severe a [`Fault`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The right thing happened, but not accurately enough.
    Miss,
    /// Something else happened than should have.
    Catastrophe,
}

impl Fault {
    /// The fault that `run` returns, or [`FaultKind::Panic`] if it panics.
    pub fn catching_panics(run: impl FnOnce() -> Option<Self>) -> Option<Self> {
        let panic = Self { kind: FaultKind::Panic, amount: 0.0, body: None, time: 0.0 };
        catch_unwind(AssertUnwindSafe(run)).unwrap_or(Some(panic))
    }

    /// Whether the fault is a miss or a catastrophe.
    pub fn severity(&self) -> Severity {
        if self.kind < FaultKind::Collapse { Severity::Miss } else { Severity::Catastrophe }
    }
}

impl Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(if *self == Self::Miss { "miss" } else { "catastrophe" })
    }
}

impl Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { kind, amount, body, time } = *self;
        let what = body.map_or("the whole".into(), |body| format!("body {body}"));
        let percent = 100.0 * amount;
        match kind {
            FaultKind::Imbalance => write!(out, "the forces on {what} are off by {percent:.0}%"),
            FaultKind::SelfStress => {
                write!(out, "a joint of {what} bears {amount:.1} times what the loads explain")
            }
            FaultKind::Shift => write!(out, "{what} is {percent:.2}% of a size from its place"),
            FaultKind::Collapse => {
                write!(out, "a collapse has taken {what} {amount:.2} sizes away")
            }
            FaultKind::Inexact(quantity) | FaultKind::Wrong(quantity) => {
                write!(out, "the {quantity} of {what} is off by {percent:.1}%")
            }
            FaultKind::Over(quantity) | FaultKind::FarOver(quantity) => {
                write!(out, "{quantity} is {amount:.1} times its tolerance")
            }
            FaultKind::Outcome(sentence) => out.write_str(sentence),
            FaultKind::EnergyGain => write!(out, "{what} has gained {percent:.1}% of its energy"),
            FaultKind::LastResort => write!(out, "the engine has used its last resort"),
            FaultKind::Sensor => write!(out, "a sensor is wrong about {what}"),
            FaultKind::Escape => write!(out, "{what} has passed through something"),
            FaultKind::Freeze => write!(out, "{what} has made only {percent:.0}% of its fall"),
            FaultKind::Burst => write!(out, "the pose of {what} is not finite"),
            FaultKind::Panic => return write!(out, "the engine panicked"),
        }?;
        write!(out, " at {time:.2} s")
    }
}
