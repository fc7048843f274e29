//! A body that is let go flies on as the hand moved.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::audit::kit::grab::{Rates, Throw};

use super::holding;
use crate::sim::*;

#[track_caller]
fn assert_leaves_along_the_path(throw: Throw) {
    let [launch, path] = throw.run();
    let degrees = launch.angle_between(path).to_degrees();
    println!("{throw:?}: {degrees}° off, at {} m/s", launch.length());
    assert_under(degrees, 3.0);
    assert_within_percent(launch.length(), path.length(), 5.0);
}

#[test]
fn a_throw_leaves_in_the_direction_of_the_hand() {
    let rates =
        [(60.0, 60.0), (30.0, 30.0), (144.0, 144.0), (30.0, 144.0), (64.0, 90.0), (144.0, 45.0)];
    for (steps, frames) in rates {
        for reports_velocity in [true, false] {
            let rates = Rates { steps, frames };
            assert_leaves_along_the_path(Throw { rates, reports_velocity, ..Throw::OVERARM });
        }
    }
}

#[test]
fn so_does_one_with_two_hands_a_solid_hand_a_long_reach_or_a_heavy_ball() {
    assert_leaves_along_the_path(Throw { is_two_handed: true, ..Throw::OVERARM });
    assert_leaves_along_the_path(Throw { is_solid: true, ..Throw::OVERARM });
    let rates = Rates::even(30.0);
    assert_leaves_along_the_path(Throw { rates, is_solid: true, reach: 0.1, ..Throw::OVERARM });
    assert_leaves_along_the_path(Throw { reach: 0.4, ..Throw::OVERARM });
    assert_leaves_along_the_path(Throw { mass: 5.0, ..Throw::OVERARM });
}

#[test]
fn so_does_one_just_after_a_frame_with_an_extra_step() {
    // One frame in twenty takes two steps.
    let rates = Rates { steps: 63.0, frames: 60.0 };
    for frames in 18..38u8 {
        let seconds = f32::from(frames) / 60.0;
        assert_leaves_along_the_path(Throw { rates, seconds, ..Throw::OVERARM });
    }
}

#[test]
fn a_throw_has_the_speed_of_the_hand_in_uneven_frames_from_any_schedule() {
    #[derive(Component)]
    struct Swung;
    let swing = |hand: Single<(Entity, &mut Transform), With<Swung>>,
                 time: Res<Time>,
                 mut commands: Commands| {
        let (hand, mut transform) = hand.into_inner();
        transform.translation.x += 5.0 * time.delta_secs();
        if transform.translation.x > 1.0 {
            commands.entity(hand).remove::<Grab>();
        }
    };
    for schedule in 0..3 {
        let (mut sim, hand, cube) = holding(Vec3::ZERO);
        sim.edit(hand).insert(Swung);
        match schedule {
            0 => sim.add_systems(PreUpdate, swing),
            1 => sim.add_systems(FixedUpdate, swing),
            _ => sim.add_systems(Update, swing),
        };
        for rate in [50.0, 140.0, 75.0].into_iter().cycle().take(30) {
            sim.frames_at(rate);
            sim.update();
        }
        assert!(!sim.has::<Grab>(hand));
        assert_within_percent(sim.velocity(cube).x, 5.0, 1.0);
    }
}

#[test]
fn a_flick_gives_a_heavy_body_no_more_than_the_hand_could() {
    let mut sim = Sim::with_kit().at_rate(90.0).weightless();
    let anvil = sim.cube(0.3, Mass(250.0));
    let hand = sim.hand(Vec3::ZERO, Grab::new(anvil));
    sim.reach(hand, Vec3::X * 0.5, 0.1);
    sim.edit(hand).remove::<Grab>();
    sim.steps(2);
    assert_within_percent(sim.velocity(anvil).x, 1000.0 * 0.1 / 250.0, 20.0);
}

#[test]
fn a_body_drops_from_a_hand_that_has_stopped_and_keeps_a_velocity_that_the_game_gives() {
    for (rest, given) in [(0.05, None), (0.0, Some(-3.0))] {
        let (mut sim, hand, cube) = holding(Vec3::ZERO);
        sim.reach(hand, Vec3::X * 0.4, 0.2);
        sim.run(rest);
        sim.edit(hand).remove::<Grab>();
        given.into_iter().for_each(|speed| sim.change::<LinearVelocity>(cube).x = speed);
        sim.steps(2);
        assert_near(sim.velocity(cube).x, given.unwrap_or(0.0), 0.02);
    }
}

#[test]
fn a_solid_hand_collides_again_with_a_body_that_has_left_it() {
    let (mut sim, hand, cube) = holding(Vec3::ZERO);
    sim.edit(hand).insert(Collider::cuboid(0.3, 0.1, 0.3));
    sim.steps(2);
    sim.edit(hand).remove::<Grab>();
    sim.run(0.3);
    assert_within_percent(sim.velocity(cube).y, -G * 0.3, 1.0);
    sim.edit(cube).insert((at(0.0, 0.2, 0.0), LinearVelocity::ZERO));
    sim.run(0.5);
    assert_near(sim.position(cube).y, 0.1, 2e-3);
    assert_eq!(sim.stats().joints, 0);
}
