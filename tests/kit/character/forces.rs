//! Wind, hands, rows and steady pushes on a character.

use super::*;

#[test]
fn it_stands_against_a_wind_of_up_to_its_weight_and_is_blown_away_by_more() {
    for (rate, force) in [(64.0, 700.0), (30.0, 900.0), (64.0, 2000.0), (144.0, 50_000.0)] {
        let (mut sim, character) = on_a_floor_at(rate);
        sim.edit(character).insert(ConstantForce(Vec3::new(0.6, 0.0, 0.8) * force));
        sim.run(0.5);
        let expected = 0.5 * (force / 80.0 - G).max(0.0);
        assert_near(sim.velocity(character).length(), expected, 0.01 + 0.02 * expected);
    }
}

#[test]
fn it_walks_into_a_wind_that_it_can_hold() {
    let (mut sim, character) = on_a_floor();
    sim.edit(character).insert(ConstantForce(Vec3::X * 600.0));
    sim.head(character, Vec3::NEG_X * 2.0);
    sim.run(0.5);
    assert_near(sim.velocity(character).x, -2.0, 0.02);
}

#[test]
fn a_winch_lifts_it_however_slowly_if_it_is_strong_enough() {
    for rate in RATES {
        for (speed, force) in [(0.02, 900.0), (0.3, 5000.0), (1.0, 5000.0), (1.0, 700.0)] {
            let (mut sim, character) = on_a_floor_at(rate);
            let row = ConstraintRow::speed([Jacobian::along(Vec3::Y, Vec3::ZERO)], speed);
            let winch = Constraint::new([character], [row.within(0.0, force)]);
            sim.spawn(CustomConstraints::from(winch));
            sim.run(2.0);
            let expected = if force > 80.0 * G { 2.0 * speed } else { 0.0 };
            assert_near(sim.position(character).y, expected, 0.005 + 0.03 * expected);
        }
    }
}

#[test]
fn a_strong_hand_drags_it_or_lifts_it() {
    for way in [Vec3::X, Vec3::Y, Vec3::new(0.0, 0.6, 0.8)] {
        let (mut sim, character) = on_a_floor();
        let hand = sim.spawn((at(0.0, 1.0, 0.0), Grab::new(character).with_max_force(1500.0)));
        sim.play(2.0, |sim, time| {
            sim.change::<Transform>(hand).translation = Vec3::Y + way * 0.3 * time
        });
        sim.run(0.5);
        assert_under(sim.position(character).distance(way * 0.6), 0.02);
    }
}

#[test]
fn walking_against_a_push_holds_as_well_as_standing() {
    for (rate, pace) in [(64.0, 0.0), (30.0, 0.1), (64.0, 2.0), (144.0, 5.0)] {
        let (mut sim, character) = on_a_floor_at(rate);
        let slick = Friction::ZERO.with_combine_rule(CoefficientCombine::Min);
        let block = (Mass(200.0), slick, LockedAxes::ROTATION_LOCKED, at(-0.5 - REACH, 0.5, 0.0));
        sim.cube(1.0, (block, ConstantForce(Vec3::X * 600.0)));
        sim.head(character, Vec3::NEG_X * pace);
        assert_under(sim.peak(4.0, |sim| sim.position(character).x.abs()), 0.05);
    }
}

#[test]
fn it_stands_up_under_a_light_box_unless_that_is_bolted_down() {
    for is_bolted in [false, true] {
        let (mut sim, character) = on_a_floor();
        sim.change::<CharacterController>(character).height = 1.0;
        let (hat, world) = (sim.cube(0.3, (Mass(0.05), at(0.0, 1.17, 0.0))), sim.anchor());
        if is_bolted {
            sim.spawn(Joint::fixed(world, hat).with_anchor(Vec3::Y * 1.17));
        }
        sim.run(0.2);
        sim.change::<CharacterController>(character).height = 1.8;
        sim.run(1.0);
        let height = sim.get::<CharacterState>(character).height();
        assert_near(height, if is_bolted { 1.0 } else { 1.8 }, 0.02);
        assert_under(sim.position(character).length(), 0.01);
    }
}

#[test]
fn it_wakes_and_slides_when_its_slope_becomes_too_steep_for_it() {
    let mut sim = Sim::with_kit();
    sim.block([20.0, 0.2, 20.0], at(0.0, -0.2, 0.0).with_rotation(Quat::from_rotation_z(0.5)));
    let character = sim.character(at(0.0, 0.0, 0.0));
    sim.run(3.0);
    assert!(sim.is_asleep(character));
    sim.change::<CharacterController>(character).max_slope = 0.3;
    sim.run(1.0);
    assert_under(sim.position(character).x, -1.0);
}

#[test]
fn it_wades_through_shallow_water_and_floats_in_deep() {
    let [shallow, deep] = [0.2, 5.0].map(|level| {
        let (mut sim, character) = on_a_floor();
        sim.spawn((Water::default(), at(0.0, level, 0.0)));
        sim.head(character, Vec3::X * 2.0);
        sim.run(8.0);
        (
            sim.position(character).y,
            sim.velocity(character).x,
            sim.get::<CharacterState>(character).ground().is_some(),
        )
    });
    assert!(shallow.2 && !deep.2, "{shallow:?} and {deep:?}");
    assert_near(shallow.1, 2.0, 0.1);
    assert!((4.0..5.0).contains(&deep.0), "{deep:?}");
}
