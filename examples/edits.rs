//! Times two kinds of edit through the plugin: teleporting many bodies, and changing a heightfield.
//! Each runs at several sizes, to show how its cost grows. No window is needed.
//!
//! ```sh
//! cargo run --example edits
//! ```

use std::time::Instant;

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::headless_app;

fn main() {
    for count in [2_000, 16_000, 128_000] {
        println!("teleporting {count} cubes: {:.2} µs each", 1e3 * teleports(count) / count as f32);
    }
    for side in [513, 2049] {
        let [drawing, building, patching] = terrain(side);
        println!(
            "{side} by {side} heights: Bevy's mesh {drawing:.1} ms, the collider {building:.2} ms, a patch of 9 by 9 \
             {patching:.2} ms"
        );
    }
}

/// The least time of three rounds of `work`, in milliseconds. `work` gets the round's number.
fn timed(mut work: impl FnMut(f32)) -> f32 {
    let time = |round: f32| {
        let start = Instant::now();
        work(round);
        1e3 * start.elapsed().as_secs_f32()
    };
    [1.0, 2.0, 3.0].map(time).into_iter().fold(f32::MAX, f32::min)
}

/// The milliseconds that it takes for all the cubes of a grid to swap places at random, with the
/// two steps after that.
fn teleports(count: i32) -> f32 {
    let (mut app, mut rng) = (headless_app(60.0, 1), fastrand::Rng::with_seed(1));
    app.insert_resource(Gravity(Vec3::ZERO));
    let mut places: Vec<_> =
        (0..count).map(|i| 2.0 * IVec3::new(i % 50, i / 50 % 50, i / 2500).as_vec3()).collect();
    let cube = |&place: &Vec3| {
        (RigidBody::Dynamic, Collider::cuboid(1.0, 1.0, 1.0), Transform::from_translation(place))
    };
    let cubes: Vec<_> = app.world_mut().spawn_batch(places.iter().map(cube)).collect();
    app.update();
    timed(|_| {
        rng.shuffle(&mut places);
        app.world_mut()
            .insert_batch(cubes.iter().copied().zip(places.iter().copied().map(Position)));
        (0..2).for_each(|_| app.update());
    })
}

/// The milliseconds that it takes to make a terrain's render mesh with normals, to make its
/// collider, and to edit a patch of the collider. The last two include a step.
fn terrain(side: usize) -> [f32; 3] {
    let (mut app, length) = (headless_app(60.0, 1), side as f32 - 1.0);
    let ground = app.world_mut().spawn(RigidBody::Static).id();
    let row =
        |i: usize| (0..side).map(|j| (0.05 * i as f32).sin() * (0.07 * j as f32).sin()).collect();
    let heights: Vec<Vec<f32>> = (0..side).map(row).collect();
    let drawing = timed(|_| {
        Plane3d::default()
            .mesh()
            .size(length, length)
            .subdivisions(side as u32 - 2)
            .build()
            .compute_smooth_normals()
    });
    let building = timed(|round| {
        let collider = Collider::heightfield(heights.clone(), Vec3::new(length, round, length));
        app.world_mut().entity_mut(ground).insert(collider);
        app.update();
    });
    let patching = timed(|round| {
        let mut collider = app.world_mut().get_mut::<Collider>(ground).expect("the ground");
        collider.set_heights([60, 60], &vec![vec![-0.1 * round; 9]; 9]).expect("a patch that fits");
        app.update();
    });
    [drawing, building, patching]
}
