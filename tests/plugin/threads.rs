//! Physics shares a process with the game's threads, and with other apps.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use bevy::tasks::ComputeTaskPool;
use bevy_cairn::prelude::*;
use cairn_examples::spawn_scene;
use cairn_scenes::{Scene, speed};

use crate::sim::*;

/// Large enough for every stage to ask for helpers.
fn hash_of_a_pile(gravity: f32, between_steps: impl Fn()) -> u64 {
    let mut sim = Sim::of(&Scene { gravity: Vec3::Y * gravity, ..speed::mixed_pile(24, 1200) });
    sim.watch(0.7, |_| between_steps());
    sim.world().physics_hash()
}

#[test]
fn apps_in_one_process_do_not_disturb_each_other() {
    let gravities = [-9.81, -20.0, -30.0];
    let alone = gravities.map(|gravity| hash_of_a_pile(gravity, || {}));
    let together = std::thread::scope(|scope| {
        let runs = gravities
            .map(|gravity| scope.spawn(move || hash_of_a_pile(gravity, std::thread::yield_now)));
        runs.map(|run| run.join().unwrap())
    });
    assert!(alone == together && alone[0] != alone[1]);
}

#[test]
fn a_step_does_not_wait_for_a_busy_compute_pool() {
    let mut sim = Sim::of(&speed::pyramids(1, 40));
    sim.steps(1);
    let pool = ComputeTaskPool::get();
    let (started, all_started) = mpsc::channel();
    let hog = |_| {
        let ((release, released), started) = (mpsc::channel::<()>(), started.clone());
        let wait = async move {
            _ = started.send(());
            _ = released.recv();
        };
        pool.spawn(wait).detach();
        release
    };
    let releases: Vec<_> = (0..pool.thread_num()).map(hog).collect();
    releases.iter().for_each(|_| all_started.recv().unwrap());
    sim.world_mut().step_physics(std::time::Duration::from_millis(10));
    assert_eq!(sim.stats().step, 2);
}

#[test]
fn many_casters_and_shared_queries_find_the_same_on_any_number_of_threads() {
    let distances = |threads| {
        let mut sim = Sim::new();
        sim.config().max_threads = Some(threads);
        sim.floor();
        let ball = ShapeCaster::new(Collider::sphere(0.5), Vec3::ZERO, default(), Dir3::NEG_Y);
        let both = (RayCaster::new(Vec3::ZERO, Dir3::NEG_Y), ball);
        let casters: Vec<_> =
            (1..=500).map(|y| sim.spawn((both.clone(), at(0.0, y as f32, 0.0)))).collect();
        sim.steps(1);
        let shared = sim.ask(|spatial| {
            let cast = |y| spatial.cast_ray(Vec3::Y * y as f32, Dir3::NEG_Y, 1e3, true, &default());
            ComputeTaskPool::get()
                .scope(|scope| (1..=500).for_each(|y| scope.spawn(async move { cast(y) })))
        });
        let found = casters.iter().zip(shared).map(|(&caster, shared)| {
            let ray = sim.get::<RayHits>(caster)[0].distance;
            assert_eq!(shared.map(|hit| hit.distance), Some(ray));
            [ray, sim.get::<ShapeHits>(caster)[0].distance]
        });
        found.collect::<Vec<_>>()
    };
    assert_eq!(distances(1), distances(4));
}

#[test]
fn a_panic_in_a_hook_surfaces_and_harms_no_other_app() {
    #[derive(SystemParam)]
    struct Faulty;

    impl CollisionHooks for Faulty {
        fn filter_pairs(&self, _: Entity, _: Entity, _: &mut Commands) -> bool {
            panic!("in the game's hook")
        }
    }

    let mut sim = Sim::with(PhysicsPlugins::default().with_collision_hooks::<Faulty>());
    let floor = spawn_scene(sim.world_mut(), &speed::pyramids(1, 50)).bodies[0];
    sim.edit(floor).insert(ActiveCollisionHooks::FILTER_PAIRS);
    let panic = catch_unwind(AssertUnwindSafe(|| sim.steps(1))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"in the game's hook"));

    let mut next = Sim::of(&speed::pyramids(1, 50));
    next.steps(2);
    assert_eq!(next.stats().step, 2);
}
