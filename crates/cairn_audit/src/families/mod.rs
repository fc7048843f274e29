//! The families of structures. Each says why physics has it stand, or fall.

mod frames;
mod grid;
mod hanging;
mod overhang;
mod piles;
mod thrust_line;
mod vaults;

use std::fmt;
use std::ops::RangeInclusive;

use fastrand::Rng;

use crate::Parameters;
use crate::parameters::COUNT;
use crate::structure::Structure;

/// A kind of structure, of any size and count.
pub struct Family {
    /// What commands call it.
    pub name: &'static str,
    /// The most bodies in one structure. A slender one has fewer than a bulky one, so that the rounding
    /// of its coordinates stays far under the tolerance.
    max_count: u32,
    /// Whether it keeps its shape with its weight and without.
    pub(crate) bears_any_load: bool,
    pub(crate) build: fn(&Parameters, &mut Rng) -> Structure,
}

const fn family(
    name: &'static str,
    max_count: u32,
    build: fn(&Parameters, &mut Rng) -> Structure,
) -> Family {
    Family { name, max_count, bears_any_load: true, build }
}

/// All families.
pub static FAMILIES: &[Family] = &[
    family("stack", 100, piles::stack),
    family("pyramid", 2000, piles::pyramid),
    family("square_pyramid", 2000, piles::square_pyramid),
    family("wall", 2000, piles::wall),
    family("pallet", 1000, piles::pallet),
    family("logs", 500, piles::logs),
    family("arch", 61, vaults::arch),
    family("dome", 500, vaults::dome),
    family("overhang", 20, overhang::standing),
    family("toppling", 20, overhang::toppling),
    family("chain", 1000, hanging::chain),
    family("rope", 1000, hanging::rope),
    family("crane", 200, hanging::crane),
    Family { bears_any_load: false, ..family("net", 2000, hanging::net) },
    family("welded", 2000, frames::welded),
    family("truss", 1000, frames::truss),
];

impl Family {
    /// The family with this name, or a message that lists the names.
    pub fn find(name: &str) -> Result<&'static Self, String> {
        FAMILIES.iter().find(|family| family.name == name).ok_or_else(|| {
            let names: Vec<_> = FAMILIES.iter().map(|family| family.name).collect();
            format!("there is no family \"{name}\"; the families are {}", names.join(", "))
        })
    }

    pub(crate) fn counts(&self) -> RangeInclusive<u32> {
        *COUNT.start()..=self.max_count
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
