//! Joints keep their axes, ratios and limits under load and at speed, and platforms carry their riders.

use std::f32::consts::FRAC_PI_2;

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
