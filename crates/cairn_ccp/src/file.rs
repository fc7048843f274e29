//! Reads and writes the cone complementarity problems (CCP) of frictional contact as JSON.
//! [`ProblemFile`] gives the format.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{check_length, check_numbers};
use crate::{Cone, Error, Problem};

/// The version of the format that is written, and the only one that is read.
const VERSION: u64 = 1;

/// A problem as it is stored, and what is known of its solution. The problem maps impulses γ to the
/// velocities `u = Wγ + q`, with one row for each scalar constraint. W is the Delassus matrix
/// `JM⁻¹Jᵀ` of the Jacobian J and the mass matrix M.
///
/// | Key | Meaning |
/// |---|---|
/// | `version` | 1. It may be absent |
/// | `contacts`, `mu` | The number n of contact points, and the friction coefficient of each. The points take the first 3n rows, normal first |
/// | `bounds` | For each further row, which is a joint's, `[least, greatest]` impulse, with `null` for none. Absent without joints |
/// | `w` | W, as `rows`, `cols` and `values`, counting from zero |
/// | `q` | The free velocity: u without any impulse |
/// | `impulses`, `ccp_objective` | Optional: see the fields |
///
/// Other keys are ignored.
///
/// ```
/// use cairn_ccp::{Iteration, ProblemFile};
///
/// let json = r#"{
///     "contacts": 1, "mu": [0.5], "q": [-1, 0, 0],
///     "w": {"rows": [0, 1, 2], "cols": [0, 1, 2], "values": [1, 1, 1]}
/// }"#;
/// let file = ProblemFile::read(json.as_bytes())?;
/// assert_eq!(Iteration::default().solve(&file.problem)?.impulses, [1.0, 0.0, 0.0]);
/// # Ok::<(), cairn_ccp::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ProblemFile {
    /// The problem.
    pub problem: Problem,
    /// The impulses γ that the file's writer found.
    pub impulses: Option<Vec<f64>>,
    /// The least value of `½γᵀWγ + qᵀγ` for impulses within the friction cones and the bounds. It
    /// is attained by a solution under [`FrictionLaw::Convex`](crate::FrictionLaw::Convex).
    pub ccp_objective: Option<f64>,
}

/// The JSON object of a file. Its field names are the format's keys.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with contacts, mu, w and q")]
struct Stored {
    #[serde(default, deserialize_with = "known_version")]
    version: u64,
    #[serde(deserialize_with = "contact_count")]
    contacts: usize,
    mu: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    bounds: Vec<[Option<f64>; 2]>,
    q: Vec<f64>,
    w: Triplets,
    #[serde(skip_serializing_if = "Option::is_none")]
    impulses: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ccp_objective: Option<f64>,
}

/// A sparse matrix in coordinate form: entry i is `values[i]` at `rows[i]` and `cols[i]`.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with rows, cols and values")]
struct Triplets {
    rows: Vec<u32>,
    cols: Vec<u32>,
    values: Vec<f64>,
}

impl ProblemFile {
    /// The most contacts that a file may have, to be read.
    pub const MAX_CONTACTS: usize = 1_000_000;

    /// The most bytes that a file may have, to be read.
    pub const MAX_BYTES: u64 = 1 << 30;

    /// A problem with nothing known of its solution.
    pub fn new(problem: Problem) -> Self {
        Self { problem, impulses: None, ccp_objective: None }
    }

    /// Reads the file at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let file = File::open(path).map_err(|error| Error::new("file", error))?;
        match file.metadata() {
            Ok(metadata) if metadata.len() > Self::MAX_BYTES => Err(oversized_error()),
            _ => Self::read(file),
        }
    }

    /// Reads JSON in UTF-8, with or without a byte-order mark. An error names the field at fault.
    pub fn read(reader: impl Read) -> Result<Self, Error> {
        let mut reader = BufReader::new(reader.take(Self::MAX_BYTES + 1));
        let stored = parse(&mut reader);
        if reader.get_ref().limit() == 0 {
            return Err(oversized_error());
        }
        stored?.validate()
    }

    /// Writes JSON. The problem must have only [`Cone::Friction`] and [`Cone::Interval`] cones, with
    /// all of the friction cones first.
    pub fn write(&self, writer: impl Write) -> io::Result<()> {
        let stored =
            self.to_stored().map_err(|e| io::Error::new(io::ErrorKind::InvalidInput, e))?;
        let mut writer = BufWriter::new(writer);
        serde_json::to_writer(&mut writer, &stored)?;
        writeln!(writer)?;
        writer.flush()
    }

    /// Converts the problem to its JSON object, and forms the matrix W to do so.
    fn to_stored(&self) -> Result<Stored, Error> {
        let (mut mu, mut bounds) = (Vec::new(), Vec::new());
        for (index, &cone) in self.problem.cones().iter().enumerate() {
            match cone {
                Cone::Friction { coefficient } if bounds.is_empty() => mu.push(coefficient),
                Cone::Interval { min, max } => {
                    bounds.push([min, max].map(|bound| bound.is_finite().then_some(bound)));
                }
                _ => {
                    let fault = "a file holds contact points, and then intervals";
                    return Err(Error::new(format_args!("cones[{index}]"), fault));
                }
            }
        }
        if let Some(impulses) = &self.impulses {
            check_numbers("impulses", impulses, self.problem.dimension())?;
        }
        // Rounding leaves W slightly asymmetric, so each entry is averaged with its mirror image.
        // An entry whose mirror image is zero is dropped.
        let matrix = self.problem.matrix();
        let entries = matrix.entries().filter_map(|(i, j, value)| {
            let mirrored = matrix.get(j, i);
            (mirrored != 0.0).then_some((i as u32, j as u32, value.midpoint(mirrored)))
        });
        let (rows, cols, values) = entries.collect();
        Ok(Stored {
            version: VERSION,
            contacts: mu.len(),
            mu,
            bounds,
            q: self.problem.free_velocity().to_vec(),
            w: Triplets { rows, cols, values },
            impulses: self.impulses.clone(),
            ccp_objective: self.ccp_objective,
        })
    }
}

impl Stored {
    /// Checks every field, and builds the problem.
    fn validate(self) -> Result<ProblemFile, Error> {
        let Self { contacts, mu, bounds, q, w, impulses, ccp_objective, .. } = self;
        check_numbers("mu", &mu, contacts)?;
        if let Some(i) = mu.iter().position(|&mu| mu < 0.0) {
            return Err(Error::unexpected(format_args!("mu[{i}]"), mu[i], "zero or more"));
        }
        let mut cones: Vec<_> = mu.iter().map(|&mu| Cone::Friction { coefficient: mu }).collect();
        for (i, [min, max]) in bounds.into_iter().enumerate() {
            let (min, max) = (min.unwrap_or(f64::NEG_INFINITY), max.unwrap_or(f64::INFINITY));
            if min > max {
                return Err(Error::new(format_args!("bounds[{i}]"), "ends before it starts"));
            }
            cones.push(Cone::Interval { min, max });
        }
        check_length("w.cols", w.cols.len(), w.rows.len())?;
        check_length("w.values", w.values.len(), w.rows.len())?;
        let entries = (0..w.rows.len()).map(|i| (w.rows[i] as _, w.cols[i] as _, w.values[i]));
        let problem = Problem::new(cones, entries, q)?;
        if let Some(impulses) = &impulses {
            check_numbers("impulses", impulses, problem.dimension())?;
        }
        Ok(ProblemFile { problem, impulses, ccp_objective })
    }
}

/// Parses the JSON object. A file in UTF-16 or UTF-32 is refused, with an error that names the
/// encoding.
fn parse(mut reader: impl Read) -> Result<Stored, Error> {
    let mut head = Vec::new();
    reader.by_ref().take(4).read_to_end(&mut head).map_err(|error| Error::new("file", error))?;
    // The opening brace tells the encoding even without a byte-order mark.
    let wrong = |encoding| Err(Error::unexpected("file", encoding, "in UTF-8"));
    let head = match &head[..] {
        [0xEF, 0xBB, 0xBF, rest @ ..] => rest,
        [0xFF, 0xFE, 0, 0] | [0, 0, 0xFE, 0xFF] | [b'{', 0, 0, 0] | [0, 0, 0, b'{'] => {
            return wrong("in UTF-32");
        }
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
            return wrong("in UTF-16");
        }
        head => head,
    };
    let mut json = serde_json::Deserializer::from_reader(head.chain(reader));
    let stored = serde_path_to_error::deserialize(&mut json).map_err(|error| {
        let path = error.path().to_string();
        let field = path.trim_end_matches(['.', '?']);
        match error.inner().to_string() {
            fault if fault.starts_with("invalid unicode") => {
                Error::new("file", format_args!("must be in UTF-8, but has an {fault}"))
            }
            fault => Error::new(if field.is_empty() { "file" } else { field }, fault),
        }
    })?;
    json.end().map_err(|error| Error::new("file", error))?;
    Ok(stored)
}

fn oversized_error() -> Error {
    Error::new("file", format_args!("is larger than the limit of {} bytes", ProblemFile::MAX_BYTES))
}

/// Deserializes `version`, and refuses an unknown one at once, before the long arrays are read.
fn known_version<'de, D: serde::Deserializer<'de>>(json: D) -> Result<u64, D::Error> {
    match u64::deserialize(json)? {
        VERSION => Ok(VERSION),
        other => Err(serde::de::Error::custom(format_args!("is {other}, but must be {VERSION}"))),
    }
}

/// Deserializes `contacts`, and refuses too many at once, before the long arrays are read.
fn contact_count<'de, D: serde::Deserializer<'de>>(json: D) -> Result<usize, D::Error> {
    match (usize::deserialize(json)?, ProblemFile::MAX_CONTACTS) {
        (count, limit) if count > limit => {
            Err(serde::de::Error::custom(format_args!("is {count}, but must be at most {limit}")))
        }
        (count, _) => Ok(count),
    }
}
