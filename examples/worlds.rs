//! Times many small worlds against one world of the same bodies, and the preview of a shot beside a
//! large world. No window is needed.
//!
//! ```sh
//! cargo run --example worlds
//! ```

use std::time::{Duration, Instant};

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::headless_app;

const PILES: i32 = 64;
const STEPS: u32 = 300;
const TURN: u32 = 20;

fn main() {
    // Bevy's pool is made once, so the first app asks for all the threads.
    let cores = bevy::tasks::available_parallelism();
    for threads in [cores, 1] {
        let mut apps = [false, true].map(|is_split| piles(is_split, threads));
        // The two take turns, so that both meet the same slow spells of the machine.
        let mut times = [Duration::ZERO; 2];
        for _ in 0..STEPS / TURN {
            for (app, time) in apps.iter_mut().zip(&mut times) {
                *time += timed(|| (0..TURN).for_each(|_| app.update()));
            }
        }
        let [one, many] = times.map(|time| 1e3 * time.as_secs_f32() / STEPS as f32);
        println!(
            "{threads} threads: one world {one:.2} ms a step, {PILES} worlds {many:.2} ms, ratio {:.2}",
            many / one
        );
    }
    let (mut app, mut path) = (piles(false, 1), Vec::new());
    let preview = app.world_mut().spawn((SubWorld::default(), WorldTime::paused())).id();
    app.world_mut().spawn((Collider::half_space(Vec3::Y), InWorld::Sub(preview)));
    app.update();
    preview_shot(app.world_mut(), preview, &mut path);
    let time = timed(|| preview_shot(app.world_mut(), preview, &mut path));
    println!("a preview of {} steps beside {} bodies: {time:.1?}", path.len(), 100 * PILES);
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

/// Piles of 100 cubes and balls that fall on floors of their own and never sleep, each in a world of
/// its own if `is_split`.
fn piles(is_split: bool, threads: usize) -> App {
    let (mut app, mut rng) = (headless_app(60.0, threads), fastrand::Rng::with_seed(1));
    let world = app.insert_resource(TimeToSleep(f32::INFINITY)).world_mut();
    world.resource_mut::<SolverConfig>().max_threads = Some(threads);
    let mut sleepless = SubWorld::default();
    sleepless.time_to_sleep = f32::INFINITY;
    for pile in 0..PILES {
        let center = 200.0 * IVec3::new(pile % 8, 0, pile / 8).as_vec3();
        let home = is_split.then(|| InWorld::Sub(world.spawn(sleepless).id()));
        let mut parts = vec![(RigidBody::Static, Collider::cuboid(180.0, 1.0, 180.0), center)];
        parts.extend((0..100).map(|i| {
            let cell = IVec3::new(i % 5, 1 + i / 25, i / 5 % 5).as_vec3();
            let shape =
                if i % 2 == 0 { Collider::cuboid(1.0, 1.0, 1.0) } else { Collider::sphere(0.5) };
            (
                RigidBody::Dynamic,
                shape,
                center + 1.2 * cell + 0.15 * vec3(rng.f32(), 0.0, rng.f32()),
            )
        }));
        for (kind, shape, place) in parts {
            let body = (kind, shape, Transform::from_translation(place));
            match home {
                Some(home) => world.spawn((body, home)),
                None => world.spawn(body),
            };
        }
    }
    app
}

/// Throws a ball in the world `preview`, and lists where it is in each step of two seconds.
fn preview_shot(world: &mut World, preview: Entity, path: &mut Vec<Vec3>) {
    let ball = (RigidBody::Dynamic, Collider::sphere(0.1), LinearVelocity(vec3(10.0, 5.0, 0.0)));
    let ball = world.spawn((ball, Transform::from_xyz(0.0, 1.5, 0.0), InWorld::Sub(preview))).id();
    path.clear();
    for _ in 0..120 {
        world.step_world(preview, Duration::from_secs(1) / 60);
        path.extend(world.get::<Position>(ball).map(|position| position.0));
    }
    world.despawn(ball);
}
