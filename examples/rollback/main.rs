//! Rollback with bevy_ggrs, in its sync test. No window is needed.

mod game;

use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> Result {
    let mut app = game::app()?;
    (0..300).for_each(|_| app.update());
    let (steps, desyncs) =
        (app.world().resource::<SolverStats>().step, &app.world().resource::<game::Desyncs>().0);
    println!("{steps} frames, each replayed eight times, with {} desyncs.", desyncs.len());
    Ok(())
}
