//! Runs for some steps, saves a picture, and exits.

use std::path::{Path, PathBuf};

use bevy::prelude::*;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;

/// The frames for shaders to be compiled and windows laid out, before the picture.
const SETTLING_FRAMES: u32 = 20;

pub fn parse_path(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
        return Err("the file's name must end in .png");
    }
    let has_folder =
        path.parent().is_none_or(|folder| folder.as_os_str().is_empty() || folder.is_dir());
    if has_folder { Ok(path) } else { Err("its folder does not exist") }
}

pub fn schedule(app: &mut App, path: PathBuf, steps: u64) {
    let shoot = move |stats: Res<SolverStats>,
                      mut time: ResMut<Time<Physics>>,
                      mut frames: Local<u32>,
                      mut commands: Commands| {
        *frames += 1;
        if stats.step < steps {
            return;
        }
        time.pause();
        if *frames >= SETTLING_FRAMES {
            let path = path.clone();
            commands.spawn(Screenshot::primary_window()).observe(
                move |shot: On<ScreenshotCaptured>, mut exit: MessageWriter<AppExit>| {
                    let saved = save(&shot.image, &path)
                        .inspect_err(|error| eprintln!("Cannot save {}: {error}", path.display()));
                    exit.write(saved.map_or(AppExit::error(), |()| AppExit::Success));
                },
            );
        }
    };
    let waiting = |shots: Query<(), With<Screenshot>>| shots.is_empty();
    app.insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
        .add_systems(Update, shoot.run_if(waiting));
}

fn save(image: &Image, path: &Path) -> Result {
    Ok(image.clone().try_into_dynamic()?.to_rgb8().save(path)?)
}
