//! Prints and parses [`Parameters`] as one word of a command line, such as
//! `arch,count=21,budget=stalls`.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::parameters::{COUNT, MAX_CROWD, OFFSET, RATE};
use crate::{Budget, Family, Load, Parameters, Topic, Twin};

const UNUSED: &str = "the family does not use this key";

const LOADS: [(&str, Load); 3] =
    [("steady", Load::Steady), ("added", Load::Added), ("removed", Load::Removed)];

const BUDGETS: [(&str, Budget); 4] = [
    ("deterministic", Budget::Deterministic),
    ("stalls", Budget::Stalls),
    ("catch-up", Budget::CatchUp),
    ("slow-spell", Budget::SlowSpell),
];

const TWINS: [(&str, Twin); 7] = [
    ("none", Twin::None),
    ("turned", Twin::Turned),
    ("scaled", Twin::Scaled),
    ("moving", Twin::Moving),
    ("bystander", Twin::Bystander),
    ("sleep", Twin::Sleep),
    ("finer", Twin::Finer),
];

impl Parameters {
    /// Every key with its printed value, in the order of a replay line.
    fn fields(&self) -> [(&'static str, String); 15] {
        [
            ("size", self.size.to_string()),
            ("count", self.count.to_string()),
            ("ratio", self.mass_ratio.to_string()),
            ("speed", self.speed.to_string()),
            ("rate", self.rate.to_string()),
            ("gravity", self.gravity.to_string()),
            ("tilt", self.tilt.to_string()),
            ("heading", self.heading.to_string()),
            ("offset", self.offset.to_string()),
            ("copies", self.copies.to_string()),
            ("crowd", self.crowd.to_string()),
            ("load", name_of(self.load, &LOADS)),
            ("budget", name_of(self.budget, &BUDGETS)),
            ("twin", name_of(self.twin, &TWINS)),
            ("seed", self.seed.to_string()),
        ]
    }

    /// Parses the value of one key, and checks it against the family's range.
    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        match key {
            "tilt" | "heading" | "budget" if self.family.is_plain() => return Err(UNUSED.into()),
            "crowd" | "twin" if self.family.topic() == Topic::Kit => return Err(UNUSED.into()),
            "size" => self.size = parse_number(value, self.family.sizes.clone())?,
            "count" => self.count = parse_number(value, self.family.counts.clone())?,
            "ratio" => self.mass_ratio = parse_number(value, self.family.mass_ratios())?,
            "speed" => self.speed = parse_number(value, self.family.speeds.clone())?,
            "rate" => self.rate = parse_number(value, RATE)?,
            "gravity" => self.gravity = parse_number(value, self.family.gravities.clone())?,
            "tilt" => self.tilt = parse_number(value, 0..=180)?,
            "heading" => self.heading = parse_number(value, 0..=360)?,
            "offset" => self.offset = parse_number(value, 0.0..=*OFFSET.end())?,
            "copies" => self.copies = parse_number(value, 1..=self.family.max_copies)?,
            "crowd" => self.crowd = parse_number(value, 0..=MAX_CROWD)?,
            "load" if self.family.allows_load_change => self.load = parse_name(value, &LOADS)?,
            "load" => self.load = parse_name(value, &LOADS[..1])?,
            "budget" => self.budget = parse_name(value, &BUDGETS)?,
            "twin" => self.twin = parse_name(value, &TWINS)?,
            "seed" => self.seed = parse_number(value, 0..=u32::MAX)?,
            _ => return Err(format!("the keys are {}", self.fields().map(|f| f.0).join(", "))),
        }
        Ok(())
    }
}

/// Leaves out the keys whose values are those of the family's [simplest](Parameters::simplest)
/// scene.
impl Display for Parameters {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let simplest = Self::simplest(self.family).fields();
        let mut fields = self.fields().into_iter().filter(|field| !simplest.contains(field));
        write!(out, "{}", self.family.name)?;
        fields.try_for_each(|(key, value)| write!(out, ",{key}={value}"))
    }
}

/// Parses a scene that makes a [`Trial`](crate::Trial), and refuses one of the kit.
impl FromStr for Parameters {
    type Err = String;

    fn from_str(line: &str) -> Result<Self, String> {
        let parameters = Self::parse_any(line)?;
        match parameters.family.topic() {
            Topic::Kit => Err(format!(
                "only the audit runs scenes of the kit: cargo run --example audit -- {line}"
            )),
            _ => Ok(parameters),
        }
    }
}

impl Parameters {
    /// Parses a scene of any topic, including the kit.
    pub fn parse_any(line: &str) -> Result<Self, String> {
        let mut parts = line.split(',');
        let mut parameters = Self::simplest(Family::find(parts.next().unwrap_or_default())?);
        for part in parts {
            let (key, value) = part.split_once('=').unwrap_or((part, ""));
            parameters.set(key, value).map_err(|reason| format!("in \"{part}\": {reason}"))?;
        }
        if parameters.copies > parameters.max_copies() {
            return Err(format!("copies times count is over {}", COUNT.end()));
        }
        Ok(parameters)
    }
}

/// The number in `text`, or a message that gives the range.
fn parse_number<T>(text: &str, range: RangeInclusive<T>) -> Result<T, String>
where
    T: FromStr + PartialOrd + Display,
{
    let value = text.parse().ok().filter(|value| range.contains(value));
    value.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
}

/// The value that `text` names, or a message that lists the names.
fn parse_name<T: Copy>(text: &str, names: &[(&str, T)]) -> Result<T, String> {
    names.iter().find(|(name, _)| *name == text).map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = names.iter().map(|&(name, _)| name).collect();
        format!("expected {}", names.join(" or "))
    })
}

fn name_of<T: PartialEq>(value: T, names: &[(&str, T)]) -> String {
    names.iter().find(|(_, named)| *named == value).expect("every value has a name").0.into()
}
