//! The option `--screenshot`: runs for some steps, saves a picture, and exits.

use std::path::{Path, PathBuf};

use bevy::prelude::*;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured};
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;

/// The frames in which windows are laid out and faded in, before the picture.
const SETTLING_FRAMES: u32 = 12;

/// Accepts the path of a PNG file in a folder that exists.
pub fn parse_path(text: &str) -> Result<PathBuf, &'static str> {
    let path = PathBuf::from(text);
    if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png")) {
        return Err("the file's name must end in .png");
    }
    let has_folder =
        path.parent().is_none_or(|folder| folder.as_os_str().is_empty() || folder.is_dir());
    if has_folder { Ok(path) } else { Err("its folder does not exist") }
}

/// Where to save the picture, and after how many steps.
#[derive(Resource)]
struct Request {
    path: PathBuf,
    steps: u64,
}

pub fn schedule(app: &mut App, path: PathBuf, steps: u64) {
    app.insert_resource(Request { path, steps })
        .insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
        .add_systems(Update, wait);
}

/// Waits for the steps, and then requests the picture. Nothing is drawn before that, since a
/// software renderer would take minutes over it.
fn wait(
    request: Res<Request>,
    stats: Res<SolverStats>,
    mut time: ResMut<Time<Physics>>,
    mut camera: Single<&mut Camera>,
    mut frames: Local<u32>,
    mut commands: Commands,
) {
    camera.is_active = stats.step >= request.steps;
    if camera.is_active {
        time.pause();
        *frames += 1;
        if *frames == SETTLING_FRAMES {
            commands.spawn(Screenshot::primary_window()).observe(finish);
        }
    }
}

fn finish(shot: On<ScreenshotCaptured>, request: Res<Request>, mut exit: MessageWriter<AppExit>) {
    let saved = save(&shot.image, &request.path);
    if let Err(error) = &saved {
        eprintln!("Cannot save {}: {error}", request.path.display());
    }
    exit.write(saved.map_or(AppExit::error(), |()| AppExit::Success));
}

fn save(image: &Image, path: &Path) -> Result {
    Ok(image.clone().try_into_dynamic()?.to_rgb8().save(path)?)
}
