//! Gears keep their ratios under load, and count their turns against their carrier.

use cairn_physics::glam::{BVec3, Mat2, Quat, Vec2, Vec3};
use cairn_physics::{
    Axis, BodyKind, Coordinate, Drive, JointDesc, JointId, Paper, Pose, Rule, Waking,
};

use crate::figures::{assert_at_most, assert_near};
use crate::machines::{TWIST, motor};
use crate::rig::{Part, Rig};

fn gear(ratio: f32) -> impl Fn([Pose; 2]) -> JointDesc {
    move |frames| JointDesc::free(frames).with(Coordinate::Gear { ratio }, Rule::Lock)
}

fn angle(rig: &Rig, hinge: JointId) -> f32 {
    rig.world.joint_state(hinge).unwrap().angle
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
            rig.join(wheels, Vec3::ZERO, Vec3::Y, gear(ratio));
        }
        let slip = rig.peak(3.0, |rig| {
            rig.world.apply_force(flywheel.0, Vec3::ZERO, Vec3::Y * -10.0, Waking::Wake).unwrap();
            (angle(rig, crank.1) - angle(rig, flywheel.1) / (ratio * ratio)).abs()
        });
        assert_at_most("slip at the crank", slip, 0.01);
        assert_near("turn of the crank", angle(&rig, crank.1), 9.0, 0.2);
    }
}

/// A motor turns a carrier, on which a planet rolls round a sun that stands still. By Willis's
/// equation, the planet turns on its pin by the carrier's turn times the ratio of teeth. That holds
/// for spur gears and for bevel gears.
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
        // The planet's mass is off its pin, as that of a geared lever is.
        let planet = rig.add(Part::cube(0.2, 1.0).at(Vec3::new(1.0, 0.0, 0.1)));
        let pin = rig.join([carrier, planet], Vec3::X, axle, JointDesc::revolute);
        let frames = [Vec3::Y, axle]
            .map(|axis| Pose::new(Vec3::ZERO, Quat::from_rotation_arc(Vec3::X, axis)));
        rig.link(
            [sun, planet],
            JointDesc::free(frames).with(Coordinate::Gear { ratio }, Rule::Lock),
        );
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
        rig.join([small, large], Vec3::ZERO, Vec3::Y, gear(0.25));
        assert_at_most(
            "turn in the case",
            rig.peak(3.0, |rig| angle(rig, first).abs().max(angle(rig, second).abs())),
            0.02,
        );
    }
}

#[test]
fn a_crank_pin_is_not_taken_for_an_axle() {
    let sleeve = |frames| {
        let locks =
            [Axis::Y, Axis::Z].map(|axis| [Coordinate::Linear(axis), Coordinate::Angular(axis)]);
        locks
            .into_iter()
            .flatten()
            .fold(JointDesc::free(frames), |joint, it| joint.with(it, Rule::Lock))
    };
    type Bearing = fn([Pose; 2]) -> JointDesc;
    let axles: [(&[f32], Bearing); 3] =
        [(&[0.0], JointDesc::revolute), (&[0.0], sleeve), (&[-0.2, 0.2], JointDesc::spherical)];
    for (heights, bearing) in axles {
        let mut rig = Rig::weightless();
        let places = [Vec3::ZERO, Vec3::X * 1.5, Vec3::X * 1.8];
        let [driver, wheel, rod] = places.map(|place| rig.add(Part::disc(0.4, 0.1, 1.0).at(place)));
        rig.join([wheel, rod], places[2], Vec3::Y, JointDesc::revolute);
        rig.join([rig.ground, driver], places[0], Vec3::Y, motor(2.0, 100.0));
        for &y in heights {
            rig.join([rig.ground, wheel], places[1].with_y(y), Vec3::Y, bearing);
        }
        rig.join([driver, wheel], Vec3::ZERO, Vec3::Y, gear(1.0));
        rig.run(0.5);
        assert_at_most(
            "error of the spin",
            rig.peak(4.0, |rig| (rig.spin(wheel).y + 2.0).abs()),
            0.01,
        );
    }
}

/// A torque τ drives one of two shafts in a free case. With the turns φ of the case and α of that
/// shaft in it, 2T = I₀φ̇² + I₁(φ̇ + α̇)² + I₂(φ̇ − rα̇)², and τ is the generalised force of both.
#[test]
fn shafts_on_one_axis_follow_lagrange() {
    let cases = [(1.0, 1.0), (3.0, 0.01), (-0.25, 20.0), (40.0, 1.0), (-1.0, 0.1)];
    for ((ratio, mass), paper) in cases.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut rig = Rig::weightless();
        if paper {
            let mut settings = rig.world.settings().clone();
            settings.paper = Some(Paper::new(1000));
            rig.world.set_settings(settings).unwrap();
        }
        let bodies = [(0.0, mass), (0.2, 1.0), (-0.2, 2.0)]
            .map(|(y, mass)| rig.add(Part::disc(0.5, 0.1, mass).at(Vec3::Y * y)));
        let [case, first, second] = bodies;
        for shaft in [first, second] {
            rig.join([case, shaft], Vec3::ZERO, Vec3::Y, JointDesc::revolute);
        }
        rig.join([first, second], Vec3::ZERO, Vec3::Y, gear(ratio));
        for _ in 0..60 {
            rig.world.apply_force(first, Vec3::ZERO, Vec3::Y, Waking::Wake).unwrap();
            rig.step();
        }

        let [i0, i1, i2] = [mass, 1.0, 2.0].map(|mass| 0.125 * mass);
        let coupling = i1 - ratio * i2;
        let inertia =
            Mat2::from_cols_array(&[i0 + i1 + i2, coupling, coupling, i1 + ratio * ratio * i2]);
        let [carried, own] = (inertia.inverse() * Vec2::ONE).to_array();
        for (body, spin) in bodies.into_iter().zip([carried, carried + own, carried - ratio * own])
        {
            assert_near("spin", rig.spin(body).y, spin, 0.02);
        }
    }
}

/// The mean speed of a differential's half shafts is that of its case, whatever turns that.
#[test]
fn a_differential_doubles_the_speed_of_one_shaft_if_the_other_is_held() {
    for kind in [BodyKind::Dynamic, BodyKind::Kinematic] {
        let mut rig = Rig::on_earth();
        let case = rig.add(Part::disc(0.2, 0.2, 1.0).of_kind(kind).spinning(Vec3::Y * 30.0));
        rig.join([rig.ground, case], Vec3::ZERO, Vec3::Y, motor(30.0, f32::INFINITY));
        let [held, free] = [-0.5, 0.5].map(|y| {
            let shaft = rig.add(Part::disc(0.4, 0.2, 20.0).at(Vec3::Y * y));
            for housing in [rig.ground, case] {
                rig.join([housing, shaft], Vec3::Y * y, Vec3::Y, JointDesc::revolute);
            }
            shaft
        });
        rig.join([held, free], Vec3::ZERO, Vec3::Y, gear(1.0));
        let brake = Rule::Drive(Drive::motor(0.0, 500.0));
        rig.join([rig.ground, held], Vec3::ZERO, Vec3::Y, |it| {
            JointDesc::free(it).with(TWIST, brake)
        });
        rig.run(1.0);
        let error =
            rig.peak(2.0, |rig| rig.spin(held).y.abs().max((rig.spin(free).y - 60.0).abs()));
        assert_at_most("error of the spins", error, 0.1);
    }
}

/// A sun that is part of a moving frame needs no hinge. One that has a hinge there is held by a
/// brake.
#[test]
fn the_arm_of_a_planet_is_its_carrier_in_any_frame() {
    for (is_hinged, swapped) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut rig = Rig::weightless();
        let frame = rig.add(Part::disc(2.0, 0.1, 5.0).at(Vec3::NEG_Y));
        let sun = rig.add(Part::disc(0.5, 0.1, 1.0));
        match is_hinged {
            true => rig.join([frame, sun], Vec3::ZERO, Vec3::Y, motor(0.0, f32::INFINITY)),
            false => rig.join([frame, sun], Vec3::ZERO, Vec3::Y, JointDesc::fixed),
        };
        let arm = rig.add(Part::cuboid(2.0, 0.05, 0.1, 1.0).at(Vec3::Y));
        let shaft = rig.join([frame, arm], Vec3::ZERO, Vec3::Y, motor(3.0, 100.0));
        let planet = rig.add(Part::disc(0.25, 0.1, 1.0).at(Vec3::X * 0.75));
        let pin = rig.join([arm, planet], Vec3::X * 0.75, Vec3::Y, JointDesc::revolute);
        let (wheels, ratio) = if swapped { ([planet, sun], 0.5) } else { ([sun, planet], 2.0) };
        rig.join(wheels, Vec3::ZERO, Vec3::Y, gear(ratio));
        let slip = rig.peak(3.0, |rig| (angle(rig, pin) - 2.0 * angle(rig, shaft)).abs());
        assert_at_most("slip", slip, 0.02);
        assert_near("turn of the arm", angle(&rig, shaft), 9.0, 0.2);
        assert_at_most("angular momentum", rig.angular_momentum().length(), 0.03);
    }
}

/// The carrier tumbles, so its inertia turns between two visits to the gear.
#[test]
fn a_gear_gives_no_spin_to_a_wheel_whose_rotation_is_locked() {
    let mut rig = Rig::weightless();
    let mut held = Part::disc(0.3, 0.1, 1.0).at(Vec3::X * 5.0);
    held.desc.locked_rotation = BVec3::TRUE;
    let held = rig.add(held);
    let arm = rig.add(Part::cuboid(1.0, 0.1, 0.3, 1.0).spinning(Vec3::new(9.0, 20.0, 5.0)));
    let planet = rig.add(Part::disc(0.2, 0.1, 1.0).at(Vec3::X * 0.5));
    rig.join([arm, planet], Vec3::X * 0.5, Vec3::Y, motor(10.0, 5.0));
    rig.join([held, planet], Vec3::ZERO, Vec3::Y, gear(2.0));
    let mut settings = rig.world.settings().clone();
    settings.refinement_work = 0;
    rig.world.set_settings(settings).unwrap();
    assert_at_most("spin", rig.peak(1.0, |rig| rig.spin(held).length()), 0.0);
}

/// Two wheels lie side by side in a case that turns, and the gear's axis is skew to their hinges.
#[test]
fn a_gear_with_a_skew_axis_keeps_its_carrier() {
    for skew in [1.0f32, 3.0, 10.0, 30.0] {
        let mut rig = Rig::weightless();
        let case = rig.add(Part::disc(2.0, 0.1, 5.0).at(Vec3::NEG_Y));
        rig.join([rig.ground, case], Vec3::ZERO, Vec3::Y, motor(3.0, f32::INFINITY));
        let [(a, first), (b, second)] = [-0.5, 0.5].map(|x| {
            let wheel = rig.add(Part::disc(0.5, 0.1, 1.0).at(Vec3::X * x));
            (wheel, rig.join([case, wheel], Vec3::X * x, Vec3::Y, JointDesc::revolute))
        });
        let (sin, cos) = skew.to_radians().sin_cos();
        rig.join([a, b], Vec3::ZERO, Vec3::new(sin, cos, 0.0), gear(1.0));
        let slip = rig.peak(2.0, |rig| (angle(rig, first) + angle(rig, second)).abs());
        assert_at_most("slip", slip, 0.05);
    }
}

/// A motor of unlimited torque drives a heavy wheel against its brake, through gears that step up and
/// down. While the brake is taken to hold, the motor's row repeats the others but for rounding.
#[test]
fn a_motor_overcomes_a_brake_on_a_wheel_of_any_mass() {
    for (mass, ratios) in [1.0, 3e3, 2e4, 1e5, 1e6].into_iter().flat_map(|mass| {
        [[76.0, 0.125, 1.0 / 67.0, 42.0], [0.02, 90.0, 0.1, 5.0], [99.0, 0.01, 80.0, 0.05]]
            .map(|ratios| (mass, ratios))
    }) {
        let (mut rig, mut speed, mut last) = (Rig::weightless(), 0.05, None);
        for stage in 0..=ratios.len() {
            let (center, is_last) = (Vec3::X * 2.0 * stage as f32, stage == ratios.len());
            speed *= if stage > 0 { -ratios[stage - 1] } else { 1.0 };
            let disc = Part::disc(0.5, 0.2, if is_last { mass } else { 1.0 }).at(center);
            let wheel = rig.add(disc.spinning(Vec3::Y * speed));
            rig.join([rig.ground, wheel], center, Vec3::Y, |frames| match last {
                None => motor(speed, f32::INFINITY)(frames),
                Some(_) if is_last => motor(0.0, 0.5 * mass)(frames),
                Some(_) => JointDesc::revolute(frames),
            });
            if let Some(driver) = last.replace(wheel) {
                rig.join([driver, wheel], center, Vec3::Y, gear(ratios[stage - 1]));
            }
        }
        let spin = |rig: &Rig| rig.world.body(last.unwrap()).unwrap().velocity().angular.y;
        let error = rig.peak(0.5, |rig| (spin(rig) / speed - 1.0).abs());
        assert_at_most(&format!("error of speed with {mass} kg after {ratios:?}"), error, 0.05);
    }
}
