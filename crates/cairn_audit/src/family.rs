//! The table of families: each one's name, its ranges of parameters, and the function that builds
//! its scenes.

use std::fmt;
use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::Parameters;
use crate::enclosures::{containers, gates, layers, projectiles, tracks};
use crate::mechanism::Mechanism;
use crate::mechanisms::{
    bad_spawns, breakables, drives, impacts, landings, orbits, pendulums, spinners,
};
use crate::parameters::{COUNT, MASS_RATIO, MAX_COPIES, SPEED};
use crate::structure::Structure;
use crate::structures::{frames, hanging, overhang, piles, vaults};

/// A kind of structure or mechanism, of any size and count.
pub struct Family {
    /// The family's name on command lines and in reports.
    pub name: &'static str,
    /// The upper bound of [`Parameters::count`]. A slender structure has a lower bound than a bulky
    /// one, so that the rounding of its coordinates stays far under the judge's tolerance.
    max_count: u32,
    /// The upper bound of [`Parameters::mass_ratio`].
    max_mass_ratio: f32,
    /// The upper bound of [`Parameters::speed`], in body lengths a second or in rad/s.
    max_speed: f32,
    topic: Topic,
    /// The most copies of the structure or mechanism in a scene. It is one for a family that throws
    /// things, which could hit a copy.
    pub(crate) max_copies: u32,
    /// Whether the structure keeps its shape with and without its payload, the extra body that
    /// loads it, so that the [`Load`](crate::Load) may change during a run.
    pub(crate) allows_load_change: bool,
    pub(crate) build: Build,
}

/// The function that builds one of a family's structures or mechanisms.
#[derive(Clone, Copy)]
pub(crate) enum Build {
    Structure(fn(&Parameters, &mut Rng) -> Structure),
    Mechanism(fn(&Parameters, &mut Rng) -> Mechanism),
}

/// What a [`Family`] puts to the test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Structures, which stand or fall.
    Statics,
    /// Mechanisms, which move.
    Motion,
    /// Thin walls and sensors, and fast things among them.
    Containment,
}

/// A family of [`Topic::Statics`], whose load may change.
const fn structure(
    name: &'static str,
    max_count: u32,
    build: fn(&Parameters, &mut Rng) -> Structure,
) -> Family {
    Family {
        allows_load_change: true,
        topic: Topic::Statics,
        ..Family::new(name, max_count, Build::Structure(build))
    }
}

/// A family of [`Topic::Motion`].
const fn mechanism(
    name: &'static str,
    max_count: u32,
    build: fn(&Parameters, &mut Rng) -> Mechanism,
) -> Family {
    Family::new(name, max_count, Build::Mechanism(build))
}

/// A family of [`Topic::Containment`]. Its scenes have no copies, and mass ratios of up to 100.
const fn enclosure(
    name: &'static str,
    max_count: u32,
    max_speed: f32,
    build: fn(&Parameters, &mut Rng) -> Mechanism,
) -> Family {
    Family {
        topic: Topic::Containment,
        max_speed,
        ..mechanism(name, max_count, build).without_copies().with_max_mass_ratio(100.0)
    }
}

/// All families.
// Each row has the name, the greatest count of bodies and the builder.
pub static FAMILIES: &[Family] = &[
    structure("stack", 100, piles::stack),
    structure("pyramid", 2000, piles::pyramid),
    structure("square_pyramid", 2000, piles::square_pyramid),
    structure("wall", 2000, piles::wall),
    structure("pallet", 1000, piles::pallet),
    structure("logs", 500, piles::logs),
    structure("arch", 61, vaults::arch),
    structure("dome", 500, vaults::dome),
    structure("overhang", 20, overhang::standing),
    structure("toppling", 20, overhang::toppling),
    structure("chain", 1000, hanging::chain),
    structure("rope", 1000, hanging::rope),
    structure("crane", 200, hanging::crane),
    Family { allows_load_change: false, ..structure("net", 2000, hanging::net) },
    structure("welded", 2000, frames::welded),
    structure("truss", 1000, frames::truss),
    mechanism("tumbler", 16, spinners::tumbler),
    mechanism("satellite", 30, spinners::satellite),
    mechanism("top", 2, spinners::top),
    mechanism("rotor", 16, spinners::rotor),
    mechanism("governor", 8, spinners::governor),
    mechanism("orbit", 2, orbits::orbit),
    mechanism("pendulum", 8, pendulums::rigid),
    mechanism("swing", 100, pendulums::chain),
    mechanism("catapult", 2, impacts::catapult).without_copies(),
    mechanism("bat", 2, impacts::bat).without_copies(),
    mechanism("blow", 2, impacts::off_centre).without_copies(),
    mechanism("gears", 12, drives::gears),
    mechanism("car", 8, drives::car).with_max_mass_ratio(1000.0),
    mechanism("trampoline", 400, landings::trampoline).with_max_mass_ratio(1000.0).without_copies(),
    mechanism("bridge", 100, landings::bridge).with_max_mass_ratio(1000.0).without_copies(),
    mechanism("ragdoll", 12, landings::ragdoll).with_max_mass_ratio(100.0).without_copies(),
    mechanism("stick", 2, landings::stick).without_copies(),
    mechanism("fence", 8, breakables::fence).without_copies(),
    mechanism("shelf", 16, breakables::shelf),
    mechanism("misfit", 10, bad_spawns::out_of_line),
    mechanism("contradiction", 20, bad_spawns::contradiction),
    mechanism("wedge", 20, bad_spawns::wedge),
    // In these rows the greatest speed follows the greatest count.
    enclosure("drawer", 60, 500.0, containers::drawer),
    enclosure("drum", 60, 300.0, containers::drum),
    enclosure("paddle", 8, 500.0, containers::paddle),
    enclosure("bend", 2, 1000.0, tracks::bend),
    enclosure("chute", 12, 500.0, tracks::chute),
    enclosure("seams", 2, 200.0, tracks::seams),
    enclosure("plates", 20, 50.0, layers::plates),
    enclosure("crossed", 2, 200.0, layers::crossed),
    enclosure("target", 2, 10_000.0, projectiles::target),
    enclosure("volley", 200, 10_000.0, projectiles::volley),
    enclosure("corridor", 2, 2000.0, projectiles::corridor),
    enclosure("ricochet", 12, 10_000.0, projectiles::ricochet),
    enclosure("meshes", 8, 2000.0, projectiles::meshes),
    enclosure("gate", 12, 10_000.0, gates::gate),
];

impl Family {
    /// A family of [`Topic::Motion`] with the widest ranges of parameters.
    const fn new(name: &'static str, max_count: u32, build: Build) -> Self {
        let (max_mass_ratio, max_copies) = (*MASS_RATIO.end(), MAX_COPIES);
        let (max_speed, topic) = (*SPEED.end(), Topic::Motion);
        Self {
            name,
            max_count,
            max_mass_ratio,
            max_speed,
            topic,
            max_copies,
            allows_load_change: false,
            build,
        }
    }

    const fn without_copies(self) -> Self {
        Self { max_copies: 1, ..self }
    }

    const fn with_max_mass_ratio(self, max_mass_ratio: f32) -> Self {
        Self { max_mass_ratio, ..self }
    }

    /// The family with this name, or a message that lists the names.
    pub fn find(name: &str) -> Result<&'static Self, String> {
        FAMILIES.iter().find(|family| family.name == name).ok_or_else(|| {
            let names: Vec<_> = FAMILIES.iter().map(|family| family.name).collect();
            format!("there is no family \"{name}\"; the families are {}", names.join(", "))
        })
    }

    /// What the family puts to the test.
    pub fn topic(&self) -> Topic {
        self.topic
    }

    /// The range of [`Parameters::count`].
    pub(crate) fn counts(&self) -> RangeInclusive<u32> {
        *COUNT.start()..=self.max_count
    }

    /// The range of [`Parameters::speed`]. For containment it starts ten times higher, since a slow
    /// body is in no danger of tunnelling.
    pub(crate) fn speeds(&self) -> RangeInclusive<f32> {
        SPEED.start() * if self.topic == Topic::Containment { 10.0 } else { 1.0 }..=self.max_speed
    }

    /// The range of [`Parameters::mass_ratio`].
    pub(crate) fn mass_ratios(&self) -> RangeInclusive<f32> {
        *MASS_RATIO.start()..=self.max_mass_ratio
    }
}

impl Topic {
    /// The topic with this name, or a message that lists the names.
    pub fn find(name: &str) -> Result<Self, String> {
        match name {
            "statics" => Ok(Self::Statics),
            "motion" => Ok(Self::Motion),
            "containment" => Ok(Self::Containment),
            _ => Err("the topics are statics, motion and containment".into()),
        }
    }

    /// The families of this topic.
    pub fn families(self) -> impl Iterator<Item = &'static Family> {
        FAMILIES.iter().filter(move |family| family.topic() == self)
    }
}

impl PartialEq for Family {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Family {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name)
    }
}
