//! Builds each engine's runner by itself, and drives it as a child process.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use bench_protocol::Report;
use bench_protocol::audit::{Request, Verdict};
use clap::ValueEnum;
use serde::Serialize;

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EngineKind {
    /// Cairn through the plugin
    Cairn,
    /// Cairn's engine alone
    CairnBare,
    /// Rapier with `simd8` and AVX2, and `parallel` on more than one thread
    Rapier,
    /// Rapier's default build, on one thread
    RapierDefault,
    /// Avian with `simd` and `parallel`
    Avian,
}

impl EngineKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Cairn => "Cairn",
            Self::CairnBare => "Cairn, bare",
            Self::Rapier => "Rapier",
            Self::RapierDefault => "Rapier, default",
            Self::Avian => "Avian",
        }
    }

    /// The runner's package, and its features.
    fn recipe(self, threads: usize) -> (&'static str, &'static str) {
        match self {
            Self::Cairn | Self::CairnBare => ("run_cairn", ""),
            Self::Rapier => ("run_rapier", if threads == 1 { "simd8" } else { "simd8,parallel" }),
            Self::RapierDefault => ("run_rapier", ""),
            Self::Avian => ("run_avian", ""),
        }
    }

    /// Where the runner is kept. Each build is copied there, since builds of one package with
    /// different features would overwrite each other.
    fn executable(self, threads: usize, target: &Path) -> PathBuf {
        let (package, features) = self.recipe(threads);
        target.join("runners").join(format!("{package}-{features}{}", std::env::consts::EXE_SUFFIX))
    }

    /// Builds the runner in release mode, and copies it to where it is kept.
    pub fn build(self, threads: usize, target: &Path) -> Result<()> {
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

    fn command(self, task: &str, threads: usize, target: &Path) -> Command {
        let mut command = Command::new(self.executable(threads, target));
        let variant = if self == Self::CairnBare { "bare" } else { "whole" };
        command.args([task, &threads.to_string(), variant]).stdout(Stdio::piped());
        command
    }

    pub fn audit(self, request: Request, target: &Path) -> Result<Vec<Verdict>> {
        eprintln!("Auditing {}", self.label());
        let task = serde_json::to_string(&request)?;
        let output = self.command(&task, 1, target).spawn()?.wait_with_output()?;
        match output.status.success() {
            true => Ok(serde_json::from_slice(&output.stdout)?),
            false => Err(format!("{} stopped early", self.label()).into()),
        }
    }

    /// Starts the runner on a benchmark, and waits until it has built the scene and warmed up.
    pub fn start(self, benchmark: &str, threads: usize, target: &Path) -> Result<Runner> {
        let mut child = self.command(benchmark, threads, target).stdin(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().ok_or("no pipe")?);
        let mut runner = Runner { engine: self, child, output };
        runner.reply()?;
        Ok(runner)
    }
}

/// A runner process that is in the middle of a benchmark.
pub struct Runner {
    engine: EngineKind,
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Runner {
    /// Takes `count` steps, and waits for them.
    pub fn step(&mut self, count: usize) -> Result<()> {
        writeln!(self.child.stdin.as_mut().ok_or("no pipe")?, "{count}")?;
        self.reply().map(drop)
    }

    /// Ends the benchmark, and returns the runner's report.
    pub fn finish(mut self) -> Result<Report> {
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
