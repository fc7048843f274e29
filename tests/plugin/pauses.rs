//! Physics while the fixed loop stands still, and outside it.

use std::time::Duration;

use bevy::ecs::schedule::ScheduleLabel;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

fn clock(sim: &mut Sim) -> Mut<'_, Time<Virtual>> {
    sim.world_mut().resource_mut()
}

#[test]
fn queries_follow_edits_while_virtual_time_stands_or_crawls() {
    for speed in [None, Some(0.0), Some(1e-6)] {
        let mut sim = Sim::new();
        sim.frames_at(100.0);
        let block = |x| (Collider::cuboid(1.0, 1.0, 1.0), at(x, 0.0, 0.0));
        let [old, moved] = [0.0, 10.0].map(|x| sim.spawn((RigidBody::Static, block(x))));
        let eased = sim.cube(1.0, (TransformInterpolation, at(0.0, 0.0, 10.0)));
        sim.steps(20);
        match speed {
            None => clock(&mut sim).pause(),
            Some(speed) => clock(&mut sim).set_relative_speed(speed),
        }
        let before = (*sim.get::<Position>(eased), sim.position(eased));
        sim.edit(old).despawn();
        sim.spawn(block(5.0));
        sim.edit(moved).insert(at(15.0, 0.0, 0.0));
        sim.steps(3);
        assert_eq!([0.0, 5.0, 10.0, 15.0].map(|x| sim.top(x)), [None, Some(0.5), None, Some(0.5)]);
        assert_eq!(*sim.get::<Position>(eased), before.0);
        assert_under(sim.position(eased).distance(before.1), 1e-5);
    }
}

#[test]
fn a_kinematic_body_that_is_dragged_in_a_pause_is_there_at_once() {
    let mut sim = Sim::new();
    sim.frames_at(64.0);
    let lift = sim.spawn((RigidBody::Kinematic, Collider::cuboid(1.0, 1.0, 1.0)));
    sim.steps(3);
    clock(&mut sim).pause();
    sim.update();
    sim.edit(lift).insert(at(0.0, 0.2, 0.0));
    sim.update();
    assert_eq!(sim.top(0.0), Some(0.7));
    assert!(!sim.world().resource::<Time<Physics>>().is_paused());
}

/// The hash, and how far the rider has come, after a second on an animated platform. `pause` is called after each
/// frame, and then again to end the pause.
fn ride(
    schedule: impl ScheduleLabel,
    rate: f64,
    easing: impl Bundle + Copy,
    pause: Option<fn(&mut Sim, bool)>,
) -> (u64, f32) {
    let mut sim = Sim::new();
    sim.frames_at(rate);
    // It writes the `Transform` in a pause too, with the same value.
    let animate = |time: Res<Time>,
                   physics: Res<Time<Physics>>,
                   mut deck: Single<&mut Transform, Without<Mass>>| {
        let distance = if physics.is_paused() { 0.0 } else { time.delta_secs() };
        deck.translation.x += distance;
        deck.rotate_y(0.1 * distance);
    };
    sim.add_systems(schedule, animate);
    sim.spawn((RigidBody::Kinematic, Collider::cuboid(5.0, 1.0, 5.0)));
    let rider = sim.cube(1.0, (Mass(1.0), at(0.0, 1.0, 0.0), easing));
    for _ in 0..rate as usize {
        sim.update();
        if let Some(pause) = pause {
            pause(&mut sim, true);
            sim.steps(3);
            pause(&mut sim, false);
        }
    }
    assert_eq!(sim.errors(), []);
    (sim.world().physics_hash(), sim.get::<Position>(rider).x)
}

fn pause_virtual_time(sim: &mut Sim, paused: bool) {
    if paused { clock(sim).pause() } else { clock(sim).unpause() }
}

#[test]
fn a_pause_changes_nothing_about_a_move_that_was_made_before_it() {
    let pause_physics: fn(&mut Sim, bool) = |sim, paused| {
        let mut time = sim.world_mut().resource_mut::<Time<Physics>>();
        if paused { time.pause() } else { time.unpause() }
    };
    for schedule in [Update.intern(), FixedUpdate.intern()] {
        for rate in [32.0, 64.0] {
            let unbroken = ride(schedule, rate, (), None);
            assert!(unbroken.1 > 0.8, "the rider was left at {}", unbroken.1);
            assert_eq!(ride(schedule, rate, (), Some(pause_virtual_time)), unbroken);
            assert_eq!(ride(schedule, rate, (), Some(pause_physics)), unbroken);
        }
    }
}

#[test]
fn a_snapshot_from_the_start_of_a_pause_keeps_the_move_that_was_pending() {
    let pause_and_restore: fn(&mut Sim, bool) = |sim, paused| {
        pause_virtual_time(sim, paused);
        if paused {
            let snapshot = sim.world_mut().snapshot_physics();
            sim.steps(2);
            sim.world_mut().restore_physics(&snapshot);
        }
    };
    assert_eq!(ride(Update, 32.0, (), Some(pause_and_restore)), ride(Update, 32.0, (), None));
}

#[test]
fn a_pause_changes_nothing_for_an_eased_body() {
    let (unbroken, pause) = (ride(Update, 100.0, (), None), Some(pause_virtual_time as _));
    assert_eq!(ride(Update, 100.0, TransformInterpolation, pause), unbroken);
    assert_eq!(ride(Update, 100.0, TransformExtrapolation, pause), unbroken);
}

/// At this frame rate most frames have no step, so the pause begins before physics has seen the move.
#[test]
fn a_pause_does_not_undo_the_move_of_an_eased_body() {
    let mut sim = Sim::new().weightless();
    sim.frames_at(1000.0);
    let body = sim.cube(1.0, TransformInterpolation);
    sim.steps(40);
    let target = at(5.0, 0.0, 0.0).with_rotation(Quat::from_rotation_x(1.0));
    sim.edit(body).insert(target);
    sim.update();
    clock(&mut sim).pause();
    sim.steps(2);
    assert_eq!(sim.get::<Position>(body).0, target.translation);
    assert!(sim.get::<Rotation>(body).abs_diff_eq(target.rotation, 1e-5));
}

#[test]
fn forces_do_not_pile_up_while_virtual_time_stands() {
    let mut sim = Sim::new().weightless();
    sim.frames_at(64.0);
    sim.add_systems(Update, |mut body: Single<Forces>| body.apply_force(Vec3::X));
    let body = sim.cube(1.0, Mass(1.0));
    clock(&mut sim).pause();
    sim.run(5.0);
    sim.push(body, |body| body.apply_linear_impulse(Vec3::Y));
    sim.run(5.0);
    clock(&mut sim).unpause();
    sim.run(1.0);
    assert_under(sim.velocity(body).distance(Vec3::new(1.0, 1.0, 0.0)), 0.02);
}

#[test]
fn easing_changes_nothing_where_physics_runs_once_a_frame() {
    for rate in [30.0, 144.0] {
        let mut sim = Sim::with(PhysicsPlugins::new(PostUpdate)).weightless();
        sim.frames_at(rate);
        let flight = |z| (LinearVelocity(Vec3::X * 10.0), at(0.0, 0.0, z));
        let bodies = [
            sim.cube(1.0, flight(0.0)),
            sim.cube(1.0, (flight(5.0), TransformInterpolation)),
            sim.cube(1.0, (flight(9.0), TransformExtrapolation)),
        ];
        sim.steps(2 * rate as usize);
        for body in bodies {
            assert_near(sim.get::<Position>(body).x, 20.0, 1e-2);
            assert_near(sim.position(body).x, 20.0, 1e-2);
        }
    }
}

#[test]
fn a_step_by_hand_starts_from_where_an_eased_body_really_is() {
    let mut sim = Sim::new().weightless();
    sim.frames_at(100.0);
    let body = sim.cube(1.0, (LinearVelocity(Vec3::X * 10.0), TransformInterpolation));
    sim.steps(21);
    let before = sim.get::<Position>(body).x;
    assert_under(sim.position(body).x, before - 0.01);
    sim.world_mut().step_physics(Duration::from_millis(10));
    assert_near(sim.get::<Position>(body).x, before + 0.1, 1e-4);
}

#[test]
fn a_step_by_hand_from_within_a_step_is_refused() {
    let mut sim = Sim::new();
    sim.floor();
    let body = sim.cube(1.0, (CollisionEventsEnabled, at(0.0, 1.0, 0.0)));
    sim.edit(body).observe(|_: On<CollisionStart>, mut commands: Commands| {
        commands.queue(|world: &mut World| world.step_physics(Duration::from_millis(16)));
    });
    sim.run(1.0);
    assert_eq!((sim.stats().step, sim.top(0.0)), (64, Some(1.0)));
    assert!(matches!(sim.errors(), [error] if error.subject == "step_physics"));
}

#[test]
fn a_platform_that_is_moved_after_physics_in_the_fixed_loop_is_the_same_at_any_frame_rate() {
    let hashes = [32.0, 64.0, 256.0].map(|rate| {
        let mut sim = Sim::new();
        sim.frames_at(rate);
        let swing = |time: Res<Time>, mut deck: Single<&mut Transform, Without<Mass>>| {
            deck.translation.x = (2.0 * time.elapsed_secs()).sin();
        };
        sim.add_systems(FixedPostUpdate, swing.in_set(PhysicsSystems::Last));
        sim.spawn((RigidBody::Kinematic, Collider::cuboid(5.0, 1.0, 5.0)));
        sim.cube(1.0, (Mass(1.0), at(0.0, 1.0, 0.0)));
        sim.steps(rate as usize);
        (sim.stats().step, sim.world().physics_hash())
    });
    assert_eq!(hashes, [hashes[0]; 3]);
}

#[test]
fn nothing_that_leaves_an_eased_transform_as_it_is_holds_a_body_back() {
    let touches: [fn(&mut Sim, Entity); 3] = [
        |sim, body| sim.edit(body).get_mut::<Transform>().unwrap().scale = Vec3::ONE,
        |sim, _| {
            let snapshot = sim.world_mut().snapshot_physics();
            sim.world_mut().restore_physics(&snapshot);
        },
        |sim, body| {
            _ = sim
                .edit(body)
                .remove_with_requires::<TransformInterpolation>()
                .insert(TransformInterpolation)
        },
    ];
    for touch in touches {
        let mut sim = Sim::new().weightless();
        sim.frames_at(100.0);
        let body = sim.cube(1.0, (LinearVelocity(Vec3::X * 10.0), TransformInterpolation));
        for _ in 0..50 {
            sim.update();
            touch(&mut sim, body);
        }
        assert_near(sim.get::<Position>(body).x, 10.0 * sim.stats().step as f32 / 64.0, 1e-3);
    }
}

#[test]
fn an_eased_body_that_is_given_a_position_in_a_pause_stays_there() {
    let mut sim = Sim::new().weightless();
    sim.frames_at(100.0);
    let body = sim.cube(1.0, (LinearVelocity(Vec3::X), TransformInterpolation));
    sim.steps(10);
    clock(&mut sim).pause();
    sim.edit(body).insert(Position::from_xyz(50.0, 0.0, 0.0));
    sim.steps(3);
    assert_near(sim.position(body).x, 50.0, 0.02);
    clock(&mut sim).unpause();
    sim.steps(10);
    assert_near(sim.get::<Position>(body).x, 50.1, 0.02);
}

#[test]
fn a_ragdoll_that_is_despawned_in_a_pause_takes_its_limbs_along() {
    let mut sim = Sim::with_assets();
    sim.frames_at(64.0);
    let root = sim.spawn(leg());
    sim.steps(3);
    let limb = sim.get::<RagdollLimbs>(root)[0];
    clock(&mut sim).pause();
    sim.edit(root).despawn();
    sim.update();
    assert!(!sim.exists(limb));
}
