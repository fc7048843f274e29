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
use crate::parameters::{COUNT, GRAVITY, MASS_RATIO, MAX_COPIES, SIZE, SPEED};
use crate::structure::Structure;
use crate::structures::{frames, hanging, overhang, piles, vaults};

/// A kind of structure or mechanism, of any size and count.
pub struct Family {
    /// The family's name on command lines and in reports.
    pub name: &'static str,
    /// The range of [`Parameters::size`].
    pub(crate) sizes: RangeInclusive<f32>,
    /// The range of [`Parameters::count`]. A slender structure has a lower maximum than a bulky
    /// one, so that the rounding of its coordinates stays far under the judge's tolerance.
    pub(crate) counts: RangeInclusive<u32>,
    /// The upper bound of [`Parameters::mass_ratio`].
    max_mass_ratio: f32,
    /// The range of [`Parameters::speed`], in body lengths a second or in rad/s.
    pub(crate) speeds: RangeInclusive<f32>,
    /// The range of [`Parameters::gravity`].
    pub(crate) gravities: RangeInclusive<f32>,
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
    /// The scene is built outside this crate. A plain one is upright, and has all the time it wants.
    Kit {
        is_plain: bool,
    },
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
    /// The plugin's characters, hands, vehicles and custom rows. They need Bevy, so this crate only
    /// draws their [`Parameters`], and makes no [`Trial`](crate::Trial) of them.
    Kit,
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
        // A slow body is in no danger of tunnelling.
        speeds: *SPEED.start() * 10.0..=max_speed,
        ..mechanism(name, max_count, build).without_copies().with_max_mass_ratio(100.0)
    }
}

/// A family of [`Topic::Kit`] with one size, count, mass ratio, speed and gravity, since most use
/// only some of these.
const fn kit(name: &'static str) -> Family {
    Family {
        topic: Topic::Kit,
        sizes: 1.0..=1.0,
        speeds: 10.0..=10.0,
        gravities: 9.81..=9.81,
        ..Family::new(name, 2, Build::Kit { is_plain: false })
            .without_copies()
            .with_max_mass_ratio(1.0)
    }
}

/// A family of the kit with hands, whose frames come at a rate of their own.
const fn grab(name: &'static str) -> Family {
    Family { build: Build::Kit { is_plain: true }, ..kit(name) }
}

/// A family of the kit with any gravity, and any size from a toy's to a lorry's.
const fn machine(name: &'static str) -> Family {
    Family { sizes: 0.1..=10.0, gravities: GRAVITY, ..kit(name) }
}

/// A family of the kit whose count is that of a vehicle's wheels.
const fn vehicle(name: &'static str) -> Family {
    Family { counts: 3..=12, ..machine(name) }
}

/// The speeds of the kit's machines.
const MACHINE_SPEED: RangeInclusive<f32> = 0.3..=30.0;

/// The families of [`Topic::Kit`].
static KIT_FAMILIES: &[Family] = &[
    Family { counts: 2..=9, ..kit("character") },
    grab("effort"),
    Family { speeds: 2.0..=14.0, ..grab("throw") },
    grab("teleport"),
    vehicle("parked").with_max_mass_ratio(1000.0),
    Family { speeds: MACHINE_SPEED, ..vehicle("braking") },
    vehicle("pulling"),
    Family { speeds: MACHINE_SPEED, ..vehicle("drop") },
    Family { speeds: MACHINE_SPEED, ..vehicle("rough") },
    Family { speeds: MACHINE_SPEED, ..vehicle("litter").with_max_mass_ratio(1e5) },
    vehicle("deck").with_max_mass_ratio(1000.0),
    machine("bob"),
    Family { counts: 2..=30, ..machine("linkage").with_max_mass_ratio(1e5) },
    Family { speeds: MACHINE_SPEED, ..machine("spring") },
    Family { counts: 2..=12, ..machine("shafts").with_max_mass_ratio(1e5) },
    Family {
        counts: 1..=4,
        speeds: MACHINE_SPEED,
        ..machine("coaster").with_max_mass_ratio(1000.0)
    },
];

/// The families whose scenes make a [`Trial`](crate::Trial), which are all but those of the kit.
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
        Self {
            name,
            sizes: SIZE,
            counts: *COUNT.start()..=max_count,
            max_mass_ratio,
            speeds: SPEED,
            gravities: GRAVITY,
            topic: Topic::Motion,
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

    /// The families of every topic.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        FAMILIES.iter().chain(KIT_FAMILIES)
    }

    /// The family with this name, or a message that lists the names.
    pub fn find(name: &str) -> Result<&'static Self, String> {
        Self::all().find(|family| family.name == name).ok_or_else(|| {
            let names: Vec<_> = Self::all().map(|family| family.name).collect();
            format!("there is no family \"{name}\"; the families are {}", names.join(", "))
        })
    }

    /// What the family puts to the test.
    pub fn topic(&self) -> Topic {
        self.topic
    }

    /// Whether the family's scenes are all upright and on the deterministic budget.
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.build, Build::Kit { is_plain: true })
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
            "kit" => Ok(Self::Kit),
            _ => Err("the topics are statics, motion, containment and kit".into()),
        }
    }

    /// The families of this topic.
    pub fn families(self) -> impl Iterator<Item = &'static Family> {
        Family::all().filter(move |family| family.topic() == self)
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
