//! Shows the gameplay kit in one glTF level: walk, open a door, throw things, take a lift, knock
//! over a dummy, drive a car, a tank or a motorcycle, cross a rope bridge, and ride a roller
//! coaster. It opens a window, which lists the keys.
//!
//! ```sh
//! cargo run --example playground --features gallery
//! ```

// Bevy's systems take many arguments, and its queries have long types.
#![allow(clippy::too_many_arguments, clippy::type_complexity)]

mod dress;
mod hand;
mod level;
mod player;
mod props;
mod rides;
mod vehicles;
mod view;
mod walker;

use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> AppExit {
    if cfg!(target_os = "linux")
        && std::env::var_os("DISPLAY").is_none_or(|display| display.is_empty())
    {
        eprintln!("The playground needs a display, and DISPLAY is not set.");
        return AppExit::error();
    }
    let window =
        Window { title: "Cairn playground".into(), resolution: (1100, 700).into(), ..default() };
    let assets = concat!(env!("CARGO_MANIFEST_DIR"), "/assets").into();
    App::new()
        .add_plugins(
            DefaultPlugins
                .set(WindowPlugin { primary_window: Some(window), ..default() })
                .set(AssetPlugin { file_path: assets, ..default() }),
        )
        .add_plugins(PhysicsPlugins::default().set(PhysicsInterpolationPlugin::interpolate_all()))
        .add_plugins((
            CharacterPlugin,
            GrabPlugin::default(),
            RagdollPlugin::default(),
            PathJointPlugin,
            VehiclePlugin,
        ))
        .add_plugins((dress::plugin, hand::plugin, level::plugin, player::plugin, view::plugin))
        .add_plugins((rides::plugin, vehicles::plugin, walker::plugin))
        .run()
}
