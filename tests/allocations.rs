//! What a steady step allocates. This is one test in a program of its own, since the count is the process's.

use std::alloc::System;

use bevy_cairn::prelude::*;
use cairn_examples::{headless_app, spawn_scene};
use cairn_scenes::{Run, Scene, hard, machines, speed};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The allocations in 30 steps, after `settling` others.
fn count(settling: usize, mut step: impl FnMut()) -> usize {
    (0..settling).for_each(|_| step());
    let region = Region::new(HEAP);
    (0..30).for_each(|_| step());
    region.change().allocations + region.change().reallocations
}

fn through_the_plugin(scene: &Scene) -> usize {
    let mut app = headless_app(scene.rate, 1);
    app.world_mut().resource_mut::<SolverConfig>().max_threads = Some(1);
    spawn_scene(app.world_mut(), scene);
    count(150, || app.update())
}

#[test]
fn the_engine_allocates_nothing_and_the_plugin_nothing_for_each_body() {
    let steady = [
        ("stacks", speed::pyramids(3, 10), 60),
        ("one large island", speed::pyramids(1, 40), 120),
        ("a pile", speed::mixed_pile(5, 150), 600),
        ("a refined tower", hard::tower(30, 1.0, 0.0), 30),
        ("a swinging chain", hard::chain(), 900),
        ("a machine", machines::gear_train(), 300),
    ];
    for (name, scene, settling) in steady {
        let mut run = Run::new(&scene);
        assert_eq!(count(settling, || run.step()), 0, "{name}");
    }

    // Bevy's own count varies a little from frame to frame. One allocation a body would add 58,000.
    let [few, many] = [1, 6].map(|side| through_the_plugin(&speed::pyramids(side, 10)));
    assert!(many <= few + 30, "{few} allocations with 55 bodies, and {many} with 1,980");
}
