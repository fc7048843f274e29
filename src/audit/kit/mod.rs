//! The audit's topic `kit`: builds, plays and judges the scenes that need the plugin's own
//! components. Their names and ranges are in [`cairn_audit::Family`].

mod character;
mod coaster;
mod energy;
pub mod grab;
mod rows;
mod stage;
mod vehicle;

use bevy::prelude::*;
use cairn_audit::{Fault, Parameters};
use fastrand::Rng;
use stage::Stage;

/// Plays a scene of the kit, and returns its worst fault. `prepare` may change the app first.
///
/// # Panics
///
/// If the scene's family is of another topic.
pub fn judge(parameters: &Parameters, prepare: impl FnOnce(&mut App)) -> Option<Fault> {
    let play: fn(&mut Stage, &Parameters, &mut Rng) = match parameters.family.name {
        "character" => character::room,
        "effort" => grab::effort,
        "throw" => grab::throw,
        "teleport" => grab::teleport,
        "parked" => vehicle::parked,
        "braking" => vehicle::braking,
        "pulling" => vehicle::pulling,
        "drop" => vehicle::drop,
        "rough" => vehicle::rough,
        "litter" => vehicle::litter,
        "deck" => vehicle::deck,
        "bob" => rows::bob,
        "linkage" => rows::linkage,
        "spring" => rows::spring,
        "shafts" => rows::shafts,
        "coaster" => coaster::coaster,
        name => panic!("{name} is not a family of the kit"),
    };
    Fault::catching_panics(|| {
        let mut stage = Stage::new(parameters);
        prepare(&mut stage.app);
        play(&mut stage, parameters, &mut Rng::with_seed(parameters.seed.into()));
        stage.verdict.worst
    })
}

fn at(x: f32, y: f32, z: f32) -> Transform {
    Transform::from_xyz(x, y, z)
}
