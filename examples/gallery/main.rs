//! Shows every built-in scene in a window, with the overlay, a budget slider and a rewind bar. It
//! also replays the audit's scenes.
//!
//! ```sh
//! cargo run --example gallery --features gallery
//! cargo run --example gallery --features gallery -- --scene ragdoll
//! ```

// Bevy's systems take many arguments, and its queries have long types.
#![allow(clippy::too_many_arguments, clippy::type_complexity)]

mod actors;
mod camera;
mod catalogue;
#[path = "../playground/dress.rs"]
mod dress;
mod grains;
mod kit;
mod loader;
mod menu;
mod mouse;
#[path = "../playground/props.rs"]
mod props;
mod replay;
mod screenshot;
mod timeline;
mod visuals;
mod worlds;

use std::path::PathBuf;

use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy_cairn::prelude::*;
use cairn_audit::Parameters;
use cairn_scenes::Entry;
use clap::Parser;
use loader::SelectedScene;

/// Shows Cairn's built-in scenes in a window, with the overlay.
#[derive(Parser)]
#[command(name = "gallery")]
struct Options {
    /// The scene to open.
    #[arg(long, default_value = "shapes", value_parser = catalogue::find)]
    scene: &'static Entry,
    /// A scene of the audit to replay, as the audit prints it.
    #[arg(long, value_name = "PARAMETERS", conflicts_with = "scene")]
    audit: Option<Parameters>,
    /// Save a picture to this PNG file, and exit.
    #[arg(long, value_name = "FILE", value_parser = screenshot::parse_path)]
    screenshot: Option<PathBuf>,
    /// The steps to take before the picture.
    #[arg(long, default_value_t = 150, requires = "screenshot")]
    steps: u64,
    /// Colour bodies by the method that solved them.
    #[arg(long)]
    by_method: bool,
}

fn main() -> AppExit {
    let options = Options::parse();
    if cfg!(target_os = "linux")
        && std::env::var_os("DISPLAY").is_none_or(|display| display.is_empty())
    {
        eprintln!("The gallery needs a display, and DISPLAY is not set.");
        let name = options.scene.name;
        match (options.audit, cairn_scenes::find(name)) {
            (Some(line), _) => {
                eprintln!("To judge the scene without one: cargo run --example audit -- {line}")
            }
            (_, Ok(_)) => eprintln!(
                "To run a scene without one: cargo run --example simulate -- --scene {name}"
            ),
            (_, Err(_)) => {
                eprintln!("For examples without one, see the list of: cargo run --example")
            }
        }
        return AppExit::error();
    }

    let window =
        Window { title: "Cairn gallery".into(), resolution: (1400, 860).into(), ..default() };
    let window = WindowPlugin { primary_window: Some(window), ..default() };
    // A picture must not be taken before the shaders are ready.
    let render = RenderPlugin {
        synchronous_pipeline_compilation: options.screenshot.is_some(),
        ..default()
    };
    let mut app = App::new();
    app.add_plugins(DefaultPlugins.set(window).set(render))
        .add_plugins((PhysicsPlugins::default(), PhysicsOverlayPlugin::default()))
        .add_plugins((camera::plugin, mouse::plugin, visuals::plugin, menu::plugin, loader::plugin))
        .add_plugins((
            cairn_examples::drive_scenes,
            dress::plugin,
            grains::plugin,
            kit::plugin,
            replay::plugin,
            timeline::plugin,
            worlds::plugin,
            PhysicsDebugPlugin,
        ))
        .insert_gizmo_config(PhysicsGizmos::none(), default())
        .insert_resource(
            options.audit.map_or(SelectedScene::Named(options.scene), SelectedScene::Audit),
        )
        .insert_resource(visuals::ColourByMethod(options.by_method));
    if let Some(path) = options.screenshot {
        screenshot::schedule(&mut app, path, options.steps);
    }
    app.run()
}
