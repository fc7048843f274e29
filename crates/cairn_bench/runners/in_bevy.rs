//! What the runners of both Bevy plugins share. Each plugin is timed from its first system set to
//! its last.

use std::time::{Duration, Instant};

use bevy::prelude::*;

/// When the last step began, and how long it took.
#[derive(Resource)]
struct Stopwatch(Instant, Duration);

pub fn add_stopwatch(app: &mut App, first: impl SystemSet, last: impl SystemSet) {
    let start = |mut watch: ResMut<Stopwatch>| watch.0 = Instant::now();
    let stop = |mut watch: ResMut<Stopwatch>| watch.1 = watch.0.elapsed();
    app.insert_resource(Stopwatch(Instant::now(), Duration::ZERO))
        .add_systems(FixedPostUpdate, (start.before(first), stop.after(last)));
}

/// Takes a step, and returns the time that physics took.
pub fn step(app: &mut App) -> Duration {
    app.update();
    app.world().resource::<Stopwatch>().1
}

pub fn pose(app: &App, body: Entity) -> cairn_scenes::Pose {
    let transform = app.world().get::<Transform>(body).expect("a body");
    cairn_scenes::Pose::new(transform.translation, transform.rotation)
}

/// Despawns the bodies, and returns the time of that and of the next step.
pub fn clear(app: &mut App, bodies: &[Entity]) -> Option<Duration> {
    let despawn =
        bench_protocol::timed(|| bodies.iter().for_each(|&body| _ = app.world_mut().despawn(body)));
    Some(despawn + step(app))
}

/// Makes the casts in either plugin. It is a macro because their queries have the same names, but
/// no trait in common.
macro_rules! cast {
    ($app:expr, $casts:expr, $hits:expr) => {
        if !$casts.is_empty() {
            let mut state = bevy::ecs::system::SystemState::<SpatialQuery>::new($app.world_mut());
            let (spatial, all) =
                (state.get($app.world()).expect("physics"), SpatialQueryFilter::default());
            let config = ShapeCastConfig::from_max_distance(REACH);
            $hits.extend($casts.iter().map(|&Cast { origin, direction, radius }| {
                let direction = Dir3::new_unchecked(direction);
                match radius.map(Collider::sphere) {
                    None => spatial
                        .cast_ray(origin, direction, REACH, true, &all)
                        .map(|hit| hit.distance),
                    Some(ball) => spatial
                        .cast_shape(&ball, origin, Quat::IDENTITY, direction, &config, &all)
                        .map(|hit| hit.distance),
                }
            }));
        }
    };
}
pub(crate) use cast;
