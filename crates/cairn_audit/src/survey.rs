//! Runs many trials from one seed on all cores, and tallies their faults.

use std::fmt::{self, Display};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::{Family, Fault, Parameters, Severity};

/// How one scene went.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The scene.
    pub parameters: Parameters,
    /// The scene's worst fault, if it had any.
    pub fault: Option<Fault>,
    /// How long the scene took to build, run and judge.
    pub time: Duration,
}

/// The outcomes of many scenes, in the order in which they were given. It prints as a table by
/// family.
#[derive(Clone, Debug)]
pub struct Survey(pub Vec<Outcome>);

/// Counts of scenes by their worst fault. No scene counts as both a miss and a catastrophe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The number of scenes.
    pub scenes: usize,
    /// The scenes whose worst fault is a [`Severity::Miss`].
    pub misses: usize,
    /// The scenes with a [`Severity::Catastrophe`].
    pub catastrophes: usize,
    /// How long the scenes took, in all.
    pub time: Duration,
}

impl Survey {
    /// The endless scenes of a seed, from each of these families in turn. A family's scenes do not
    /// depend on which other families are given.
    pub fn scenes(
        seed: u64,
        families: impl IntoIterator<Item = &'static Family>,
    ) -> impl Iterator<Item = Parameters> {
        let families: Vec<_> = families.into_iter().collect();
        let stream = |family: &Family| {
            let hash_byte = |state, byte| Rng::with_seed(state ^ u64::from(byte)).u64(..);
            Rng::with_seed(family.name.bytes().fold(seed, hash_byte))
        };
        let mut streams: Vec<_> = families.iter().copied().map(stream).collect();
        (0..families.len()).cycle().map(move |i| Parameters::draw(families[i], &mut streams[i]))
    }

    /// Judges every scene with `run`, on all cores.
    pub fn run(scenes: &[Parameters], run: impl Fn(&Parameters) -> Option<Fault> + Sync) -> Self {
        let next = AtomicUsize::new(0);
        let take_next = || {
            let (index, start) = (next.fetch_add(1, Relaxed), Instant::now());
            let parameters = *scenes.get(index)?;
            Some((index, Outcome { parameters, fault: run(&parameters), time: start.elapsed() }))
        };
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let mut outcomes: Vec<_> = thread::scope(|scope| {
            let work = || std::iter::from_fn(take_next).collect::<Vec<_>>();
            let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("a sound trial")).collect()
        });
        outcomes.sort_by_key(|&(index, _)| index);
        Self(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
    }

    /// The scenes that had a fault.
    pub fn failures(&self) -> impl Iterator<Item = (Parameters, Fault)> {
        self.0.iter().filter_map(|outcome| Some((outcome.parameters, outcome.fault?)))
    }

    /// The tally of all scenes.
    pub fn total(&self) -> Tally {
        Tally::of(&self.0)
    }

    /// The tally of each family that had a scene.
    pub fn by_family(&self) -> impl Iterator<Item = (&'static Family, Tally)> {
        let tally = |family| Tally::of(self.0.iter().filter(|it| it.parameters.family == family));
        Family::all().map(move |family| (family, tally(family))).filter(|row| row.1.scenes > 0)
    }

    /// The rows of the printed table: each family by name, and then "all".
    pub fn rows(&self) -> impl Iterator<Item = (&'static str, Tally)> {
        self.by_family().map(|(family, tally)| (family.name, tally)).chain([("all", self.total())])
    }
}

impl Tally {
    fn of<'a>(outcomes: impl IntoIterator<Item = &'a Outcome>) -> Self {
        let mut tally = Self::default();
        for outcome in outcomes {
            let severity = outcome.fault.map(|fault| fault.severity());
            tally.scenes += 1;
            tally.misses += usize::from(severity == Some(Severity::Miss));
            tally.catastrophes += usize::from(severity == Some(Severity::Catastrophe));
            tally.time += outcome.time;
        }
        tally
    }

    /// Whether there is no catastrophe, and at most one scene in a hundred is a miss.
    pub fn passes(&self) -> bool {
        self.catastrophes == 0 && 100 * self.misses <= self.scenes
    }

    /// The share of the scenes that had no fault.
    pub fn share_right(&self) -> f64 {
        1.0 - (self.misses + self.catastrophes) as f64 / self.scenes as f64
    }
}

impl Display for Survey {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "family           scenes  misses  catastrophes   right  seconds")?;
        self.rows().try_for_each(|(name, tally)| {
            let Tally { scenes, misses, catastrophes, time } = tally;
            let (right, time) = (100.0 * tally.share_right(), time.as_secs_f64());
            writeln!(out, "{name:16}{scenes:7}{misses:8}{catastrophes:14}{right:7.1}%{time:9.1}")
        })
    }
}
