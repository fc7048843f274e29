//! A soak test: random spawns, edits, impulses and despawns in a closed room, for a million steps
//! by default. No window is needed.
//!
//! ```sh
//! cargo run --example soak -- --steps 10000
//! ```

mod room;

use std::alloc::System;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The run is reported in this many parts.
const PARTS: u64 = 10;

/// The factor by which the heap may grow in the second half of the run. Some growth is sound, since
/// lists keep the largest capacity that they have needed.
const ALLOWED_GROWTH: f64 = 1.25;

/// Random spawns, edits, blows and despawns in a closed room. It fails if physics reports an error,
/// if a body escapes or is no longer finite, or if memory keeps growing.
#[derive(Parser)]
struct Options {
    /// How many steps to take
    #[arg(long, default_value_t = 1_000_000)]
    steps: u64,
    /// The same seed gives the same run
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// Runs the test, and returns its first fault.
fn soak(Options { steps, seed }: Options) -> Result<(), String> {
    let (mut room, mut heap) = (room::Room::new(seed), Vec::new());
    for part in 0..PARTS {
        let (end, mut slowest) = (steps * (part + 1) / PARTS, Duration::ZERO);
        for step in steps * part / PARTS..end {
            let start = Instant::now();
            room.step().map_err(|fault| format!("in step {step}, {fault}"))?;
            slowest = slowest.max(start.elapsed());
        }
        let megabytes =
            (HEAP.stats().bytes_allocated - HEAP.stats().bytes_deallocated) as f64 / 1e6;
        println!("{end:>9} steps: heap {megabytes:.2} MB, slowest step {slowest:.1?}");
        heap.push(megabytes);
    }
    match heap[heap.len() - 1] / heap[heap.len() / 2 - 1] {
        growth if growth > ALLOWED_GROWTH => {
            Err(format!("the heap grew {growth:.2} times in the second half"))
        }
        _ => Ok(()),
    }
}

fn main() -> ExitCode {
    let result = soak(Options::parse()).inspect_err(|fault| eprintln!("error: {fault}"));
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
