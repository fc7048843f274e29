//! Shows rollback with bevy_ggrs, in its sync test, and counts the desyncs. `game.rs` has the part
//! that a game would copy. No window is needed.
//!
//! ```sh
//! cargo run --example rollback
//! ```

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
