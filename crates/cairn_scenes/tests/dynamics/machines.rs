//! Joints keep their axes, ratios and limits under load and at speed, and platforms carry their riders.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_3};

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{Axis, BodyKind, Coordinate, Drive, JointDesc, Material, Pose, Rule, Waking};

use crate::figures::{assert_at_most, assert_near, greatest};
use crate::rig::{Part, Rig, degrees};

const TWIST: Coordinate = Coordinate::Angular(Axis::X);

pub fn motor(speed: f32, torque: f32) -> impl Fn([Pose; 2]) -> JointDesc {
    move |frames| JointDesc::revolute(frames).with(TWIST, Rule::Drive(Drive::motor(speed, torque)))
}

#[test]
fn hinged_wheels_run_true_at_speed() {
    let (mut rig, grippy) = (Rig::on_earth(), Material::new(1.0, 0.0));
    rig.add(Part::floor().made_of(grippy.clone()));
    let car = rig.add(Part::cuboid(3.6, 0.4, 1.4, 1200.0).at(Vec3::Y * 0.5));
    let wheels = [(-1.3, -0.9), (-1.3, 0.9), (1.3, -0.9), (1.3, 0.9)].map(|(x, z)| {
        let (at, upright) = (Vec3::new(x, 0.3, z), Quat::from_rotation_x(FRAC_PI_2));
        let wheel =
            rig.add(Part::disc(0.3, 0.2, 6.0).at(at).turned(upright).made_of(grippy.clone()));
        rig.join([car, wheel], at, Vec3::Z, motor(-40.0 / 0.3, 700.0));
        wheel
    });
    let flap = rig.peak(10.0, |rig| {
        greatest(wheels.map(|wheel| degrees(rig.axis(wheel, Vec3::Y), rig.axis(car, Vec3::Z))))
    });
    assert_at_most("degrees of flap", flap, 1.5);
    assert_near("speed", rig.velocity(car).length(), 40.0, 1.0);
}

/// A motor turns a crank at 3 rad/s, and two stages step that up to a flywheel under a load.
#[test]
fn a_gear_train_does_not_slip() {
    for ratio in [8.0, 3.0, 20.0] {
        let mut rig = Rig::weightless();
        let [crank, idler, flywheel] = [(0.0, 0.1), (2.0, 0.2), (4.0, 0.5)].map(|(x, radius)| {
            let wheel = rig.add(Part::disc(radius, 0.1, 1.0).at(Vec3::X * x));
            let frames = rig.frames([rig.ground, wheel], Vec3::X * x, Vec3::Y);
            let hinge = if x == 0.0 {
                motor(3.0, f32::INFINITY)(frames)
            } else {
                JointDesc::revolute(frames)
            };
            (wheel, rig.link([rig.ground, wheel], hinge))
        });
        for wheels in [[crank.0, idler.0], [idler.0, flywheel.0]] {
            let gear =
                |frames| JointDesc::free(frames).with(Coordinate::Gear { ratio }, Rule::Lock);
            rig.join(wheels, Vec3::ZERO, Vec3::Y, gear);
        }
        let angle = |rig: &Rig, hinge| rig.world.joint_state(hinge).unwrap().angle;
        let slip = rig.peak(3.0, |rig| {
            rig.world.apply_force(flywheel.0, Vec3::ZERO, Vec3::Y * -10.0, Waking::Wake).unwrap();
            (angle(rig, crank.1) - angle(rig, flywheel.1) / (ratio * ratio)).abs()
        });
        assert_at_most("slip at the crank", slip, 0.01);
        assert_near("turn of the crank", angle(&rig, crank.1), 9.0, 0.2);
    }
}

/// The platform heaves, sways and turns, at under half of what friction allows.
#[test]
fn a_rider_keeps_its_place_on_a_swinging_platform() {
    for (sway, yaw) in [(Vec3::new(2.0, 1.0, 0.0), 0.8), (Vec3::ZERO, 1.5), (Vec3::Z * 4.0, 0.0)] {
        let (mut rig, seat) = (Rig::on_earth(), Vec3::new(1.0, 0.35, 0.0));
        let deck = Part::cuboid(4.0, 0.2, 4.0, 1.0).of_kind(BodyKind::Kinematic);
        let [platform, rider] = [deck, Part::cube(0.5, 10.0).at(seat)]
            .map(|part| rig.add(part.made_of(Material::new(1.0, 0.0))));
        rig.run(0.3);
        let mut time = 0.0;
        let slip = rig.peak(10.0, |rig| {
            time += rig.dt;
            let phase = 1.0 - f32::cos(time);
            let next = Pose::new(sway * phase, Quat::from_rotation_y(yaw * phase));
            let velocity = rig.body(platform).velocity_to_reach(next, rig.dt);
            rig.world.set_velocity(platform, velocity).unwrap();
            rig.position(rider).distance(rig.point(platform, seat))
        });
        assert_at_most("slip", slip, 0.01);
    }
}

/// A doll with cones of 60° is thrown at the ground in twelve poses.
#[test]
fn limbs_stay_in_their_cones_on_a_hard_landing() {
    let socket = |frames| {
        JointDesc::spherical(frames)
            .with(Coordinate::Swing, Rule::Limit { min: 0.0, max: FRAC_PI_3 })
            .with(TWIST, Rule::Limit { min: -0.3, max: 0.3 })
    };
    let widest = (0..12u8).map(f32::from).map(|pose| {
        let mut rig = Rig::on_earth();
        rig.add(Part::floor());
        let turn = Quat::from_rotation_x(0.5 * pose) * Quat::from_rotation_z(0.9 * pose);
        let (middle, thrown) = (Vec3::Y * 2.0, Vec3::new(20.0, -20.0, 0.0));
        let torso =
            rig.add(Part::cuboid(0.36, 0.6, 0.2, 35.0).at(middle).turned(turn).moving(thrown));
        let legs = [-0.1, 0.1].map(|x| (Vec3::new(x, -0.32, 0.0), Vec3::NEG_Y, 0.42, 7.0));
        let arms =
            [-1.0, 1.0].map(|side| (Vec3::new(0.22 * side, 0.25, 0.0), Vec3::X * side, 0.3, 2.0));
        let mut cones = Vec::new();
        for (root, along, length, mass) in legs.into_iter().chain(arms) {
            let (rotation, mut parent) =
                (turn * Quat::from_rotation_arc(Vec3::Y, along), (torso, along));
            for index in [0.0, 1.0] {
                let place = |lengths: f32| middle + turn * (root + lengths * length * along);
                let limb = Part::capsule(0.05, length - 0.1, mass / (1.0 + index));
                let limb = rig.add(limb.at(place(index + 0.5)).turned(rotation).moving(thrown));
                rig.join([parent.0, limb], place(index), turn * along, socket);
                cones.push((std::mem::replace(&mut parent, (limb, Vec3::Y)), limb));
            }
        }
        rig.peak(1.5, |rig| {
            let swing =
                |&((parent, axis), limb)| degrees(rig.axis(parent, axis), rig.axis(limb, Vec3::Y));
            greatest(cones.iter().map(swing))
        })
    });
    assert_near("widest swing in degrees", greatest(widest), 60.0, 8.0);
}

/// A motor turns a carrier, on which a planet rolls round a sun that stands still. By Willis's equation the planet
/// turns on its pin as many times as the sun has more teeth. It is so whether the two are spur or bevel gears.
#[test]
fn a_planet_counts_its_turns_against_its_carrier() {
    for (ratio, axle, speed) in
        [(1.0, Vec3::Y, 2.0), (5.0, Vec3::Y, 9.0), (3.0, Vec3::X, 2.0), (-2.0, Vec3::Y, 4.0)]
    {
        let mut rig = Rig::on_earth();
        let sun = rig.add(Part::disc(0.5, 0.1, 1.0));
        rig.join([rig.ground, sun], Vec3::ZERO, Vec3::Y, motor(0.0, f32::INFINITY));
        let carrier = rig.add(Part::cuboid(2.0, 0.05, 0.1, 1.0).at(Vec3::Y));
        let shaft =
            rig.join([rig.ground, carrier], Vec3::ZERO, Vec3::Y, motor(speed, f32::INFINITY));
        // Its mass is off its pin, as that of a geared lever is.
        let planet = rig.add(Part::cube(0.2, 1.0).at(Vec3::new(1.0, 0.0, 0.1)));
        let pin = rig.join([carrier, planet], Vec3::X, axle, JointDesc::revolute);
        let frames = [Vec3::Y, axle]
            .map(|axis| Pose::new(Vec3::ZERO, Quat::from_rotation_arc(Vec3::X, axis)));
        rig.link(
            [sun, planet],
            JointDesc::free(frames).with(Coordinate::Gear { ratio }, Rule::Lock),
        );
        let angle = |rig: &Rig, hinge| rig.world.joint_state(hinge).unwrap().angle;
        let slip = rig.peak(4.0, |rig| (angle(rig, pin) - ratio * angle(rig, shaft)).abs());
        assert_at_most("slip", slip, 0.05);
        assert_near(
            "turn of the carrier, as a share",
            angle(&rig, shaft) / (4.0 * speed),
            1.0,
            0.02,
        );
    }
}

/// Two wheels that mesh stay as they are in a kinematic case, however that is turned.
#[test]
fn a_gearbox_that_is_carried_round_keeps_its_mesh() {
    for spin in [Vec3::Y * 3.0, Vec3::new(1.0, -2.0, 0.5)] {
        let mut rig = Rig::weightless();
        let case =
            rig.add(Part::cube(0.1, 1.0).of_kind(BodyKind::Kinematic).at(Vec3::Y).spinning(spin));
        let [(small, first), (large, second)] = [(0.0, 0.1), (0.5, 0.4)].map(|(x, radius)| {
            let wheel = rig.add(Part::disc(radius, 0.05, 1.0).at(Vec3::X * x));
            let hinge = rig.frames([case, wheel], Vec3::X * x, Vec3::Y);
            let hinge = if x == 0.0 {
                motor(0.0, f32::INFINITY)(hinge)
            } else {
                JointDesc::revolute(hinge)
            };
            (wheel, rig.link([case, wheel], hinge))
        });
        let gear =
            |frames| JointDesc::free(frames).with(Coordinate::Gear { ratio: 0.25 }, Rule::Lock);
        rig.join([small, large], Vec3::ZERO, Vec3::Y, gear);
        let angle = |rig: &Rig, hinge| rig.world.joint_state(hinge).unwrap().angle.abs();
        assert_at_most(
            "turn in the case",
            rig.peak(3.0, |rig| angle(rig, first).max(angle(rig, second))),
            0.02,
        );
    }
}

#[test]
fn a_crank_pin_is_not_taken_for_an_axle() {
    let mut rig = Rig::weightless();
    let places = [Vec3::ZERO, Vec3::X * 1.5, Vec3::X * 1.8];
    let [driver, wheel, rod] = places.map(|place| rig.add(Part::disc(0.4, 0.1, 1.0).at(place)));
    rig.join([wheel, rod], places[2], Vec3::Y, JointDesc::revolute);
    rig.join([rig.ground, driver], places[0], Vec3::Y, motor(2.0, 100.0));
    rig.join([rig.ground, wheel], places[1], Vec3::Y, JointDesc::revolute);
    let gear = |frames| JointDesc::free(frames).with(Coordinate::Gear { ratio: 1.0 }, Rule::Lock);
    rig.join([driver, wheel], Vec3::ZERO, Vec3::Y, gear);
    rig.run(0.5);
    assert_at_most("error of the spin", rig.peak(4.0, |rig| (rig.spin(wheel).y + 2.0).abs()), 0.01);
}

/// Friction is under one, so no cube can tip.
#[test]
fn a_plough_pushes_a_row_of_crates_along_the_floor() {
    for (count, speed, friction) in [(5, 2.0, 0.5), (8, 2.0, 0.5), (12, 5.0, 0.3), (12, 1.0, 0.9)] {
        let (mut rig, material) = (Rig::on_earth(), Material::new(friction, 0.0));
        rig.add(Part::floor().made_of(material.clone()));
        let plough =
            Part::cuboid(0.3, 2.0, 4.0, 1.0).at(Vec3::new(-0.4, 1.0, 0.0)).moving(Vec3::X * speed);
        rig.add(plough.of_kind(BodyKind::Kinematic).made_of(material.clone()));
        let place = |i| Vec3::new(0.5 * i as f32, 0.25, 0.0);
        let crates: Vec<_> = (0..count)
            .map(|i| rig.add(Part::cube(0.5, 1.0).at(place(i)).made_of(material.clone())))
            .collect();
        let height = rig.peak(2.0, |rig| greatest(crates.iter().map(|&body| rig.position(body).y)));
        assert_at_most("hop", height - 0.25, 0.01);
    }
}
