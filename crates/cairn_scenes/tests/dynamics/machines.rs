//! Joints keep their axes and limits under load and at speed, and platforms carry their riders.

use std::f32::consts::{FRAC_PI_2, FRAC_PI_3};

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{Axis, BodyKind, Coordinate, Drive, JointDesc, Material, Pose, Rule};

use crate::figures::{assert_at_most, assert_near, greatest};
use crate::rig::{Part, Rig, degrees};

pub const TWIST: Coordinate = Coordinate::Angular(Axis::X);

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
