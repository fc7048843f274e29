//! Eased `Transform`s, with physics at 10 Hz and frames at 100.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

fn eased_ball(easing: impl Bundle) -> (Sim, Entity) {
    let mut sim = Sim::new().weightless();
    sim.insert_resource(Time::<Fixed>::from_hz(10.0));
    sim.frames_at(100.0);
    let ball = sim.ball(0.5, (easing, LinearVelocity(Vec3::X)));
    sim.steps(20);
    (sim, ball)
}

#[track_caller]
fn assert_steady(sim: &mut Sim, ball: Entity, frames: usize, before_each: impl Fn(&mut Sim)) {
    for _ in 0..frames {
        let x = sim.position(ball).x;
        before_each(sim);
        sim.update();
        assert_near(sim.position(ball).x - x, 0.01, 1e-3);
        assert_eq!(sim.velocity(ball), Vec3::X);
    }
}

#[test]
fn a_teleport_is_not_eased_and_easing_is_not_a_teleport() {
    for phase in 0..10 {
        let (mut sim, ball) = eased_ball(TransformInterpolation);
        assert_steady(&mut sim, ball, 180 + phase, |_| {});
        sim.edit(ball).get_mut::<Transform>().unwrap().translation.x = 100.0;
        sim.update();
        assert!((99.9..=100.011).contains(&sim.position(ball).x), "{}", sim.position(ball));
        assert_steady(&mut sim, ball, 50, |_| {});
    }
}

#[test]
fn a_teleport_by_position_is_not_eased() {
    let (mut sim, ball) = eased_ball(TransformInterpolation);
    sim.edit(ball).insert(Position(Vec3::X * 100.0));
    for _ in 0..30 {
        sim.update();
        assert!(!(3.0..99.9).contains(&sim.position(ball).x));
    }
    assert_steady(&mut sim, ball, 30, |_| {});
    assert!(sim.position(ball).x > 100.0);
}

#[test]
fn turning_an_eased_body_each_frame_does_not_hold_it_back() {
    let turn =
        |ball| move |sim: &mut Sim| sim.edit(ball).get_mut::<Transform>().unwrap().rotate_y(0.01);
    let (mut sim, ball) = eased_ball(TransformInterpolation);
    assert_steady(&mut sim, ball, 100, turn(ball));
    assert_near(sim.rotation(ball).angle_between(Quat::IDENTITY), 1.0, 1e-3);
    let (mut sim, ball) = eased_ball(TransformExtrapolation);
    assert_steady(&mut sim, ball, 100, turn(ball));
}

#[test]
fn interpolation_shows_the_last_step_and_extrapolation_the_next() {
    let (mut behind, a) = eased_ball((TransformInterpolation, TransformHermiteEasing));
    let (mut ahead, b) = eased_ball(TransformExtrapolation);
    assert_steady(&mut behind, a, 85, |_| {});
    assert_steady(&mut ahead, b, 85, |_| {});
    assert_near(behind.position(a).x, 0.95, 1e-3);
    assert_near(ahead.position(b).x, 1.05, 1e-3);
    assert_eq!(behind.get::<Position>(a), ahead.get::<Position>(b));
}
