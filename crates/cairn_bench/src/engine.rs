//! Builds each engine's runner by itself, and drives it as a child process.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use bench_protocol::audit::{Request, Verdict};
use bench_protocol::{BARE, Report, WHOLE, WITHOUT_PHYSICS};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EngineKind {
    /// Cairn through the plugin.
    Cairn,
    /// Cairn's engine alone.
    CairnBare,
    /// Rapier with `simd8` and AVX2, and `parallel` on more than one thread.
    Rapier,
    /// Rapier's default build, on one thread.
    RapierDefault,
    /// Avian with `simd` and `parallel`.
    Avian,
    /// A runner that was built elsewhere, by the name of its executable.
    Outside(&'static str),
}

impl From<&str> for EngineKind {
    fn from(name: &str) -> Self {
        let own = [Self::Cairn, Self::CairnBare, Self::Rapier, Self::RapierDefault, Self::Avian];
        let own = own.into_iter().find(|engine| engine.name() == name);
        own.unwrap_or_else(|| Self::Outside(name.to_owned().leak()))
    }
}

impl Serialize for EngineKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for EngineKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Ok(String::deserialize(deserializer)?.as_str().into())
    }
}

impl EngineKind {
    /// The name on the command line and in `results.json`.
    fn name(self) -> &'static str {
        match self {
            Self::Cairn => "cairn",
            Self::CairnBare => "cairn-bare",
            Self::Rapier => "rapier",
            Self::RapierDefault => "rapier-default",
            Self::Avian => "avian",
            Self::Outside(name) => name,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Cairn => "Cairn",
            Self::CairnBare => "Cairn, bare",
            Self::Rapier => "Rapier",
            Self::RapierDefault => "Rapier, default",
            Self::Avian => "Avian",
            Self::Outside(name) => name,
        }
    }

    /// The runner's package, and its features.
    fn recipe(self, threads: usize) -> (&'static str, &'static str) {
        match self {
            Self::Cairn | Self::CairnBare => ("run_cairn", ""),
            Self::Rapier => ("run_rapier", if threads == 1 { "simd8" } else { "simd8,parallel" }),
            Self::RapierDefault => ("run_rapier", ""),
            Self::Avian => ("run_avian", ""),
            Self::Outside(name) => (name, ""),
        }
    }

    /// Where the runner is kept. Each build is copied there, since builds of one package with
    /// different features would overwrite each other.
    fn executable(self, threads: usize, target: &Path) -> PathBuf {
        let (package, features) = self.recipe(threads);
        let name = format!("{package}-{}", features.replace(',', "-"));
        let name = name.trim_end_matches('-').to_owned() + std::env::consts::EXE_SUFFIX;
        target.join("runners").join(name)
    }

    /// Builds the runner in release mode, and copies it to where it is kept.
    pub fn build(self, threads: usize, target: &Path) -> Result<()> {
        if let Self::Outside(_) = self {
            return Ok(());
        }
        let (package, features) = self.recipe(threads);
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(env!("CARGO_MANIFEST_DIR")).env_remove("RUSTFLAGS");
        let mut folder = target.to_owned();
        if self == Self::Rapier && cfg!(target_arch = "x86_64") {
            cargo.env("RUSTFLAGS", "-C target-feature=+avx2,+fma");
            folder.push("rapier-avx2");
        }
        cargo.args([
            "build",
            "--release",
            "--package",
            package,
            "--features",
            features,
            "--target-dir",
        ]);
        if !cargo.arg(&folder).status()?.success() {
            return Err(format!("{package} did not build").into());
        }
        std::fs::create_dir_all(target.join("runners"))?;
        let built =
            folder.join("release").join(package).with_extension(std::env::consts::EXE_EXTENSION);
        std::fs::copy(built, self.executable(threads, target))?;
        Ok(())
    }

    fn variant(self) -> &'static str {
        if self == Self::CairnBare { BARE } else { WHOLE }
    }

    fn spawn(self, task: &str, threads: usize, variant: &str, target: &Path) -> Result<Child> {
        let executable = self.executable(threads, target);
        let mut command = Command::new(&executable);
        command.args([task, &threads.to_string(), variant]);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        Ok(child.map_err(|error| format!("cannot run {}: {error}", executable.display()))?)
    }

    pub fn audit(self, request: Request, target: &Path) -> Result<Vec<Verdict>> {
        eprintln!("Auditing {}", self.label());
        let task = serde_json::to_string(&request)?;
        let output = self.spawn(&task, 1, self.variant(), target)?.wait_with_output()?;
        match output.status.success() {
            true => Ok(serde_json::from_slice(&output.stdout)?),
            false => Err(format!("{} stopped early", self.label()).into()),
        }
    }

    /// Starts the engine on a benchmark, and waits until it has built the scene and warmed up.
    pub fn start(self, benchmark: &str, threads: usize, target: &Path) -> Result<Contestant> {
        let start = |variant| {
            let mut child = self.spawn(benchmark, threads, variant, target)?;
            let output = BufReader::new(child.stdout.take().ok_or("no pipe")?);
            let mut runner = Runner { engine: self, child, output };
            runner.reply().map(|_| runner)
        };
        let is_plugin = matches!(self, Self::Cairn | Self::Avian);
        let without_physics = is_plugin.then(|| start(WITHOUT_PHYSICS)).transpose()?;
        Ok(Contestant { runner: start(self.variant())?, without_physics })
    }
}

/// An engine that is in the middle of a benchmark. A plugin's app without physics is a process of
/// its own, so that it takes its turns too and yet does not count in the plugin's memory.
pub struct Contestant {
    runner: Runner,
    without_physics: Option<Runner>,
}

impl Contestant {
    /// Takes `count` steps, and waits for them.
    pub fn step(&mut self, count: usize) -> Result<()> {
        self.runner.step(count)?;
        self.without_physics.iter_mut().try_for_each(|runner| runner.step(count))
    }

    /// Ends the benchmark, and returns the engine's report and that of the app without physics.
    pub fn finish(self) -> Result<(Report, Option<Report>)> {
        Ok((self.runner.finish()?, self.without_physics.map(Runner::finish).transpose()?))
    }
}

/// A runner's process.
struct Runner {
    engine: EngineKind,
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Runner {
    fn step(&mut self, count: usize) -> Result<()> {
        writeln!(self.child.stdin.as_mut().ok_or("no pipe")?, "{count}")?;
        self.reply().map(drop)
    }

    fn finish(mut self) -> Result<Report> {
        drop(self.child.stdin.take());
        let report = serde_json::from_str(&self.reply()?)?;
        self.child.wait()?;
        Ok(report)
    }

    fn reply(&mut self) -> Result<String> {
        let mut line = String::new();
        match self.output.read_line(&mut line)? {
            0 => Err(format!("{} stopped early", self.engine.label()).into()),
            _ => Ok(line),
        }
    }
}
