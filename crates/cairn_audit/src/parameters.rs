//! The numbers from which a trial is built, and how they are drawn.

use std::ops::RangeInclusive;

use fastrand::Rng;
use glam::{EulerRot, Quat};

use crate::random::Spread;
use crate::scale::Scale;
use crate::{Family, Topic};

pub(crate) const SIZE: RangeInclusive<f32> = 0.01..=10.0;
pub(crate) const COUNT: RangeInclusive<u32> = 2..=2000;
pub(crate) const MASS_RATIO: RangeInclusive<f32> = 1.0..=1e5;
pub(crate) const RATE: RangeInclusive<u32> = 30..=144;
/// Under less gravity, a run of a few seconds would show nothing of a large structure's statics.
pub(crate) const GRAVITY: RangeInclusive<f32> = 1.0..=30.0;
/// In sizes a second, or radians a second.
pub(crate) const SPEED: RangeInclusive<f32> = 0.3..=200.0;
/// In m/s.
const MAX_SPEED: f32 = 100.0;
/// That of water, in kg/m³.
const DENSITY: f32 = 1000.0;
/// The most bodies in a scene that is run again at a finer rate.
const MAX_FINER: u32 = 100;
pub(crate) const MAX_COPIES: u32 = 32;
pub(crate) const MAX_CROWD: u32 = 200;

/// All that decides a [`Trial`](crate::Trial). It prints as one word, and parses from that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    /// The kind of structure or mechanism.
    pub family: &'static Family,
    /// The length of one of its bodies, in metres.
    pub size: f32,
    /// About how many bodies it has.
    pub count: u32,
    /// The mass of the weight that it bears, over that of one of its bodies.
    pub mass_ratio: f32,
    /// How fast a mechanism moves: in sizes a second, or radians a second.
    pub speed: f32,
    /// Steps a second.
    pub rate: u32,
    /// In m/s².
    pub gravity: f32,
    /// How far the scene and its gravity are tilted from upright, in degrees.
    pub tilt: u32,
    /// How far they are turned about the Y axis, both before and after that, in degrees.
    pub heading: u32,
    /// How many of the structure there are.
    pub copies: u32,
    /// How many loose bodies tumble out of its reach.
    pub crowd: u32,
    /// What happens to the weight.
    pub load: Load,
    /// What time the engine gets.
    pub budget: Budget,
    /// The second run, which must have the same outcome.
    pub twin: Twin,
    /// Decides the details: proportions, friction, and when things happen.
    pub seed: u32,
}

/// What happens to a structure's weight during a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// It is there throughout.
    Steady,
    /// It is set down on the structure or, if it hangs from a joint, filled.
    Added,
    /// It is taken off or emptied.
    Removed,
}

/// What time an engine gets. All but the first are its default budget, on a scripted clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// All that it wants.
    Deterministic,
    /// Single steps are held up.
    Stalls,
    /// Single frames take many steps, as after a hitch.
    CatchUp,
    /// For part of the run, every step is held up.
    SlowSpell,
}

/// How a second run differs from the first, in a way that physics does not care about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Twin {
    /// There is no second run.
    None,
    /// It is turned, with its gravity.
    Turned,
    /// Its lengths and its gravity are three times as great, or as small.
    Scaled,
    /// All of it moves at a steady speed.
    Moving,
    /// Far away, a platform carries a crate.
    Bystander,
    /// Its bodies may sleep if those of the first may not, and the other way round.
    Sleep,
    /// It has 16 times the rate.
    Finer,
}

impl Parameters {
    /// The simplest scene of a family.
    pub fn simplest(family: &'static Family) -> Self {
        Self {
            family,
            size: 1.0,
            count: *COUNT.start(),
            mass_ratio: 1.0,
            speed: 10.0,
            rate: 60,
            gravity: 9.81,
            tilt: 0,
            heading: 0,
            copies: 1,
            crowd: 0,
            load: Load::Steady,
            budget: Budget::Deterministic,
            twin: Twin::None,
            seed: 0,
        }
    }

    /// A random scene of a family.
    pub(crate) fn draw(family: &'static Family, rng: &mut Rng) -> Self {
        let mut drawn = Self {
            size: rng.log_uniform(SIZE),
            count: rng.log_uniform_count(family.counts()),
            rate: rng.log_uniform_count(RATE),
            gravity: rng.log_uniform(GRAVITY),
            seed: rng.u32(..1_000_000),
            ..Self::simplest(family)
        };
        // Equal masses and upright gravity are the commonest in games, and chance would never draw them.
        if rng.chance(0.75) {
            drawn.mass_ratio = rng.log_uniform(family.mass_ratios());
        }
        if rng.chance(0.67) {
            drawn.tilt = rng.uniform(-1.0..=1.0).acos().to_degrees().round() as u32;
            drawn.heading = rng.u32(..360);
        }
        match rng.u32(..4) {
            0 => drawn.copies = rng.log_uniform_count(2..=MAX_COPIES).min(drawn.max_copies()),
            1 => drawn.crowd = rng.log_uniform_count(20..=MAX_CROWD),
            _ => {}
        }
        if family.bears_any_load && rng.chance(0.4) {
            drawn.load = if rng.bool() { Load::Added } else { Load::Removed };
        }
        if rng.chance(0.6) {
            drawn.budget =
                [Budget::Stalls, Budget::CatchUp, Budget::SlowSpell][rng.u32(..3) as usize];
        }
        if family.topic() != Topic::Statics {
            let (least, most) = family.speeds().into_inner();
            drawn.speed = rng.log_uniform(least..=most.min(MAX_SPEED / drawn.size));
        }
        if rng.chance(0.4) {
            use Twin::*;
            drawn.twin = match rng.pick([Turned, Scaled, Moving, Bystander, Sleep, Finer]) {
                Finer if drawn.count * drawn.copies + drawn.crowd > MAX_FINER => None,
                twin => twin,
            };
        }
        drawn
    }

    /// The units in which a scene is built: the size and the mass of one body, and a gravity of one.
    pub(crate) fn units(&self) -> Scale {
        let Self { size, gravity, .. } = *self;
        Scale { length: size, mass: DENSITY * size.powi(3), time: (size / gravity).sqrt() }
    }

    /// The speed, in those units.
    pub(crate) fn pace(&self) -> f32 {
        self.speed * self.units().time
    }

    /// The timestep, in those units.
    pub(crate) fn timestep(&self) -> f32 {
        (self.rate as f32 * self.units().time).recip()
    }

    /// The most copies that keep the whole scene within [`COUNT`].
    pub(crate) fn max_copies(&self) -> u32 {
        (COUNT.end() / self.count).min(self.family.max_copies)
    }

    /// From the frame in which the structure is upright, to the world.
    pub(crate) fn rotation(&self) -> Quat {
        let [tilt, heading] = [self.tilt, self.heading].map(|angle| (angle as f32).to_radians());
        Quat::from_euler(EulerRot::YXY, heading, tilt, heading)
    }
}
