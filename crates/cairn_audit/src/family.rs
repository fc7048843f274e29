//! The list of families.

use std::fmt;
use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::Parameters;
use crate::enclosures::{containers, gates, layers, projectiles, tracks};
use crate::mechanism::Mechanism;
use crate::mechanisms::{
    blows, breakables, drives, landings, misfits, orbits, pendulums, spinners,
};
use crate::parameters::{COUNT, MASS_RATIO, MAX_COPIES, SPEED};
use crate::structure::Structure;
use crate::structures::{frames, hanging, overhang, piles, vaults};

/// A kind of structure or mechanism, of any size and count.
pub struct Family {
    /// What commands call it.
    pub name: &'static str,
    /// The most bodies in one of them. A slender one has fewer than a bulky one, so that the rounding
    /// of its coordinates stays far under the tolerance.
    max_count: u32,
    max_mass_ratio: f32,
    /// In sizes a second.
    max_speed: f32,
    topic: Topic,
    /// One, if it throws things that could hit a copy.
    pub(crate) max_copies: u32,
    /// Whether it keeps its shape with its weight and without.
    pub(crate) bears_any_load: bool,
    pub(crate) build: Build,
}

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

const fn structure(
    name: &'static str,
    max_count: u32,
    build: fn(&Parameters, &mut Rng) -> Structure,
) -> Family {
    Family {
        bears_any_load: true,
        topic: Topic::Statics,
        ..Family::new(name, max_count, Build::Structure(build))
    }
}

const fn mechanism(
    name: &'static str,
    max_count: u32,
    build: fn(&Parameters, &mut Rng) -> Mechanism,
) -> Family {
    Family::new(name, max_count, Build::Mechanism(build))
}

/// The heaviest thing in one has up to a hundred times the mass of another.
const fn enclosure(
    name: &'static str,
    max_count: u32,
    max_speed: f32,
    build: fn(&Parameters, &mut Rng) -> Mechanism,
) -> Family {
    Family {
        topic: Topic::Containment,
        max_speed,
        ..mechanism(name, max_count, build).alone().up_to_ratio(100.0)
    }
}

/// All families.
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
    Family { bears_any_load: false, ..structure("net", 2000, hanging::net) },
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
    mechanism("catapult", 2, blows::catapult).alone(),
    mechanism("bat", 2, blows::bat).alone(),
    mechanism("blow", 2, blows::off_centre).alone(),
    mechanism("gears", 12, drives::gears),
    mechanism("car", 8, drives::car).up_to_ratio(1000.0),
    mechanism("trampoline", 400, landings::trampoline).up_to_ratio(1000.0).alone(),
    mechanism("bridge", 100, landings::bridge).up_to_ratio(1000.0).alone(),
    mechanism("ragdoll", 12, landings::ragdoll).up_to_ratio(100.0).alone(),
    mechanism("stick", 2, landings::stick).alone(),
    mechanism("fence", 8, breakables::fence).alone(),
    mechanism("shelf", 16, breakables::shelf),
    mechanism("misfit", 10, misfits::out_of_line),
    mechanism("contradiction", 20, misfits::contradiction),
    mechanism("wedge", 20, misfits::wedge),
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
            bears_any_load: false,
            build,
        }
    }

    const fn alone(self) -> Self {
        Self { max_copies: 1, ..self }
    }

    const fn up_to_ratio(self, max_mass_ratio: f32) -> Self {
        Self { max_mass_ratio, ..self }
    }

    /// The family with this name, or a message that lists the names.
    pub fn find(name: &str) -> Result<&'static Self, String> {
        FAMILIES.iter().find(|family| family.name == name).ok_or_else(|| {
            let names: Vec<_> = FAMILIES.iter().map(|family| family.name).collect();
            format!("there is no family \"{name}\"; the families are {}", names.join(", "))
        })
    }

    /// What it puts to the test.
    pub fn topic(&self) -> Topic {
        self.topic
    }

    pub(crate) fn counts(&self) -> RangeInclusive<u32> {
        *COUNT.start()..=self.max_count
    }

    /// Nothing is in danger of passing through anything at a crawl.
    pub(crate) fn speeds(&self) -> RangeInclusive<f32> {
        SPEED.start() * if self.topic == Topic::Containment { 10.0 } else { 1.0 }..=self.max_speed
    }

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

    /// Its families.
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
