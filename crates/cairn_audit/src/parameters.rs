//! The parameters from which a trial is built, their ranges, and how they are drawn at random.

use std::ops::RangeInclusive;

use fastrand::Rng;
use glam::{DVec3, EulerRot, Quat};

use crate::random::Distributions;
use crate::scale::Scale;
use crate::{Family, Frame, Topic, script};

/// The range of a body's length, in metres.
pub(crate) const SIZE: RangeInclusive<f32> = 0.01..=10.0;
/// The range of the number of bodies. Its end also bounds all copies together.
pub(crate) const COUNT: RangeInclusive<u32> = 2..=2000;
/// The range of [`Parameters::mass_ratio`].
pub(crate) const MASS_RATIO: RangeInclusive<f32> = 1.0..=1e5;
/// The range of steps a second.
pub(crate) const RATE: RangeInclusive<u32> = 30..=144;
/// The range of gravity, in m/s². Under less gravity, a run of a few seconds would show nothing of
/// a large structure's statics.
pub(crate) const GRAVITY: RangeInclusive<f32> = 1.0..=30.0;
/// The range of a mechanism's speed, in sizes a second or radians a second.
pub(crate) const SPEED: RangeInclusive<f32> = 0.3..=200.0;
/// The highest speed that is drawn, in m/s.
const MAX_SPEED: f32 = 100.0;
/// The density that sets the unit of mass, in kg/m³: that of water.
const DENSITY: f32 = 1000.0;
/// The most bodies in a scene that is run again at a finer rate.
const MAX_FINER_TWIN_BODIES: u32 = 100;
/// The range of the offsets that are drawn, in metres.
pub(crate) const OFFSET: RangeInclusive<f32> = 1e3..=1e7;
/// The most copies of a structure in a scene.
pub(crate) const MAX_COPIES: u32 = 32;
/// The upper bound of [`Parameters::crowd`].
pub(crate) const MAX_CROWD: u32 = 200;

/// Everything that decides a [`Trial`](crate::Trial). It prints as one word, such as
/// `arch,count=21`, and parses from that word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    /// The kind of structure or mechanism.
    pub family: &'static Family,
    /// The length of one body, in metres.
    pub size: f32,
    /// About how many bodies one copy of the structure or mechanism has.
    pub count: u32,
    /// The mass of the payload over the mass of one ordinary body. The payload is the body that
    /// loads a structure, or the heavy part of a mechanism.
    pub mass_ratio: f32,
    /// How fast a mechanism moves: in sizes a second, or radians a second.
    pub speed: f32,
    /// Steps a second.
    pub rate: u32,
    /// The acceleration of gravity, in m/s².
    pub gravity: f32,
    /// How far the scene and its gravity are tilted from upright, in degrees.
    pub tilt: u32,
    /// How far the scene and its gravity are turned about the Y axis, both before and after the
    /// tilt, in degrees.
    pub heading: u32,
    /// How far the scene is from the world's first origin, in metres. The seed gives the direction.
    pub offset: f32,
    /// How many copies of the structure there are.
    pub copies: u32,
    /// How many loose bodies tumble into a pit, out of the structure's reach.
    pub crowd: u32,
    /// What happens to the payload.
    pub load: Load,
    /// How much time the engine gets.
    pub budget: Budget,
    /// How a second run differs, which must have the same outcome as the first.
    pub twin: Twin,
    /// Decides the details: proportions, friction, and when things happen.
    pub seed: u32,
}

/// What happens to a structure's payload during a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Load {
    /// The payload is there throughout.
    Steady,
    /// The payload is set down on the structure or, if it hangs from a joint, filled.
    Added,
    /// The payload is taken off or emptied.
    Removed,
}

/// How much time an engine gets. All variants but the first use the engine's default time budget,
/// on a scripted clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// The engine gets all the time that it wants.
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
    /// The scene is rotated, with its gravity.
    Turned,
    /// Lengths and gravity are three times as great, or a third as great.
    Scaled,
    /// The whole scene moves at a constant velocity.
    Moving,
    /// Far away, a platform carries a crate.
    Bystander,
    /// Bodies may sleep if those of the first run may not, and the other way round.
    Sleep,
    /// The step rate is 16 times as high.
    Finer,
}

impl Parameters {
    /// The simplest scene of a family.
    pub fn simplest(family: &'static Family) -> Self {
        Self {
            family,
            size: 1.0,
            count: *family.counts.start(),
            mass_ratio: 1.0,
            speed: 10.0,
            rate: 60,
            gravity: 9.81,
            tilt: 0,
            heading: 0,
            offset: 0.0,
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
            size: rng.log_uniform(family.sizes.clone()),
            count: rng.log_uniform_count(family.counts.clone()),
            rate: rng.log_uniform_count(RATE),
            gravity: rng.log_uniform(family.gravities.clone()),
            seed: rng.u32(..1_000_000),
            ..Self::simplest(family)
        };
        // Equal masses and upright gravity are the commonest in games, and chance would never draw
        // them.
        if rng.chance(0.75) {
            drawn.mass_ratio = rng.log_uniform(family.mass_ratios());
        }
        if !family.is_plain() && rng.chance(0.67) {
            // A uniform cosine makes every direction of gravity as likely.
            drawn.tilt = rng.uniform(-1.0..=1.0).acos().to_degrees().round() as u32;
            drawn.heading = rng.u32(..360);
        }
        let is_trial = family.topic() != Topic::Kit;
        match rng.u32(..4) {
            _ if !is_trial => {}
            0 => drawn.copies = rng.log_uniform_count(2..=MAX_COPIES).min(drawn.max_copies()),
            1 => drawn.crowd = rng.log_uniform_count(20..=MAX_CROWD),
            _ => {}
        }
        if family.allows_load_change && rng.chance(0.4) {
            drawn.load = if rng.bool() { Load::Added } else { Load::Removed };
        }
        if !family.is_plain() && rng.chance(0.6) {
            drawn.budget =
                [Budget::Stalls, Budget::CatchUp, Budget::SlowSpell][rng.u32(..3) as usize];
        }
        if family.topic() != Topic::Statics {
            let (least, most) = family.speeds.clone().into_inner();
            drawn.speed = rng.log_uniform(least..=most.min(MAX_SPEED / drawn.size));
        }
        if is_trial && rng.chance(0.4) {
            use Twin::*;
            drawn.twin = match rng.pick([Turned, Scaled, Moving, Bystander, Sleep, Finer]) {
                Finer if drawn.count * drawn.copies + drawn.crowd > MAX_FINER_TWIN_BODIES => None,
                twin => twin,
            };
        }
        let rng = &mut Rng::with_seed(drawn.seed.into());
        if rng.bool() {
            drawn.offset = rng.log_uniform(OFFSET);
        }
        drawn
    }

    /// Where in the world the scene is.
    pub fn origin(&self) -> DVec3 {
        Rng::with_seed(self.seed.into()).fork().direction().as_dvec3() * f64::from(self.offset)
    }

    /// The units in which a scene is built: the size and the mass of one body, and a gravity of
    /// one.
    pub(crate) fn units(&self) -> Scale {
        let Self { size, gravity, .. } = *self;
        Scale { length: size, mass: DENSITY * size.powi(3), time: (size / gravity).sqrt() }
    }

    /// [`Self::speed`] in the scene's [units](Self::units).
    pub(crate) fn scaled_speed(&self) -> f32 {
        self.speed * self.units().time
    }

    /// The timestep in the scene's [units](Self::units).
    pub(crate) fn timestep(&self) -> f32 {
        (self.rate as f32 * self.units().time).recip()
    }

    /// The most copies that keep the whole scene within [`COUNT`].
    pub(crate) fn max_copies(&self) -> u32 {
        (COUNT.end() / self.count).min(self.family.max_copies)
    }

    /// Frames that take this many steps in all, with the troubles of the [`Budget`].
    pub fn frames(&self, steps: u32, rng: &mut Rng) -> Vec<Frame> {
        script::frames(self.budget, steps, 0, self.rate, rng)
    }

    /// The rotation from the frame in which the structure is upright to the world.
    pub fn rotation(&self) -> Quat {
        let [tilt, heading] = [self.tilt, self.heading].map(|angle| (angle as f32).to_radians());
        Quat::from_euler(EulerRot::YXY, heading, tilt, heading)
    }
}
