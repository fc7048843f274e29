//! Piles come to rest, sleep, and wake.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_scenes::{Scene, speed};

use crate::sim::*;

fn assert_sleeps_and_wakes_when_hit(scene: Scene) {
    let mut sim = Sim::of(&Scene { sleeping: true, ..scene });
    sim.run(20.0);
    let dynamic: Vec<_> = sim
        .bodies
        .iter()
        .copied()
        .filter(|&body| sim.get::<RigidBody>(body).is_dynamic())
        .collect();
    for &body in &dynamic {
        let state = (sim.position(body), sim.velocity(body), sim.spin(body));
        // Nothing stops a ball that rolls over the floor by itself.
        let rolls = state.1.length() > 1e-3 && state.2.length() > 1e-3 && state.0.y < 0.6;
        assert!((sim.is_asleep(body) || rolls) && state.0.y > 0.2, "{state:?}");
    }
    assert!(sim.stats().awake_bodies.max(sim.stats().active_contacts) <= dynamic.len() / 100);

    let top =
        dynamic.iter().map(|&body| sim.position(body)).max_by(|a, b| a.y.total_cmp(&b.y)).unwrap();
    sim.ball(
        0.5,
        (Transform::from_translation(top + Vec3::Y * 2.0), LinearVelocity(Vec3::NEG_Y * 10.0)),
    );
    sim.run(0.3);
    assert!(dynamic.iter().filter(|&&body| !sim.is_asleep(body)).count() > dynamic.len() * 9 / 10);
}

#[test]
fn a_pit_of_a_thousand_balls_sleeps_and_wakes() {
    assert_sleeps_and_wakes_when_hit(speed::ball_pit(10, 10));
}

#[test]
fn a_mixed_pile_of_five_hundred_sleeps_and_wakes() {
    assert_sleeps_and_wakes_when_hit(speed::mixed_pile(8, 500));
}

#[test]
fn a_pyramid_of_base_twenty_sleeps_and_wakes() {
    assert_sleeps_and_wakes_when_hit(speed::pyramids(1, 20));
}

#[test]
fn a_sleeper_wakes_when_its_support_goes_in_any_way() {
    let edits: [fn(EntityWorldMut); 5] = [
        |floor| floor.despawn(),
        |mut floor| _ = floor.remove::<Collider>(),
        |mut floor| _ = floor.insert(at(0.0, -50.0, 0.0)),
        |mut floor| _ = floor.insert(CollisionLayers::NONE),
        |mut floor| _ = floor.insert(RigidBody::Dynamic),
    ];
    for edit in edits {
        let mut sim = Sim::new();
        let (floor, _, top) =
            (sim.floor(), sim.cube(1.0, at(0.0, 0.5, 0.0)), sim.cube(1.0, at(0.0, 1.5, 0.0)));
        sim.run(1.5);
        assert!(sim.is_asleep(top));
        edit(sim.edit(floor));
        sim.run(0.5);
        assert_within_percent(sim.velocity(top).y, -0.5 * G, 5.0);
    }
}

#[test]
fn the_game_can_put_to_sleep_wake_and_keep_awake() {
    let mut sim = Sim::new();
    sim.floor();
    let (ball, restless) = (
        sim.ball(0.5, (Sleeping, at(0.0, 9.0, 0.0))),
        sim.cube(1.0, (SleepingDisabled, at(5.0, 0.5, 0.0))),
    );
    sim.run(2.0);
    assert!(sim.position(ball).y == 9.0 && !sim.is_asleep(restless));
    sim.edit(ball).remove::<Sleeping>();
    sim.run(0.5);
    assert_under(sim.position(ball).y, 8.0);
}

#[test]
fn a_ball_that_spins_in_place_sleeps_in_the_end_and_later_the_faster_it_spins() {
    let mut sim = Sim::new();
    sim.floor();
    let [slow, fast] = [3.0, 10.0]
        .map(|spin| sim.ball(0.5, (at(spin, 0.5, 0.0), AngularVelocity(Vec3::Y * spin))));
    sim.run(10.0);
    assert!(sim.is_asleep(slow) && !sim.is_asleep(fast));
    sim.run(30.0);
    assert!(sim.is_asleep(fast));
}

#[test]
fn a_body_that_sets_off_slowly_does_not_fall_asleep() {
    let mut sim = Sim::new();
    sim.insert_resource(Gravity(Vec3::NEG_Y * 0.1));
    let ball = sim.ball(0.5, ());
    sim.run(3.0);
    assert_within_percent(sim.velocity(ball).y, -0.3, 0.1);
}
