//! Wind pushes by projected area.

use std::f32::consts::PI;

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{Effect, FieldDesc, JointDesc, Pose, Shape, Wind};

use crate::figures::*;
use crate::rig::*;

const AIR: f32 = 1.225;

fn windy(gravity: f32, rate: f32, velocity: Vec3) -> Rig {
    let mut rig = Rig::new(gravity, rate);
    rig.world
        .add_field(FieldDesc::new(Effect::Wind(Wind { velocity, ..Wind::default() })))
        .unwrap();
    rig
}

#[test]
fn the_force_is_the_dynamic_pressure_times_the_projected_area() {
    let cube = Shape::cuboid(Vec3::ONE).unwrap();
    let row = Shape::compound((0..3).map(|x| (Pose::at(Vec3::X * (x - 1) as f32), cube.clone())));
    let sail = Shape::trimesh(&[Vec3::ZERO, Vec3::Y * 3.0, Vec3::Z * 2.0], &[[0, 1, 2]]);
    for (shape, angle, area) in [
        (Shape::sphere(0.5), 0.0, PI / 4.0),
        (Ok(cube), PI / 4.0, 2f32.sqrt()),
        (Shape::cuboid(Vec3::new(1e-4, 2.0, 3.0)), PI / 3.0, 3.0),
        (sail, PI / 3.0, 1.5),
        (row, 0.0, 1.0),
    ] {
        let mut rig = windy(0.0, 60.0, Vec3::X * 10.0);
        let body = rig.add(Part::new(shape.unwrap(), 1e4).turned(Quat::from_rotation_y(angle)));
        rig.run(0.5);
        assert_near(
            "force",
            1e4 * rig.velocity(body).x / 0.5 / (0.5 * AIR * 100.0 * area),
            1.0,
            0.005,
        );
    }
}

#[test]
fn a_feather_falls_at_its_terminal_speed_and_never_outruns_a_gale() {
    for (mass, rate) in [(1.0, 60.0), (1e-3, 60.0), (1e-6, 30.0)] {
        let mut rig = windy(G, rate, Vec3::X * 40.0);
        let feather = rig.add(Part::ball(0.3, mass));
        assert_at_most("speed", rig.peak(8.0, |rig| rig.velocity(feather).x), 40.001);
        let terminal = (2.0 * mass * G / (AIR * PI * 0.09)).sqrt();
        assert_near("falling speed", -rig.velocity(feather).y / terminal, 1.0, 0.01);
    }
}

#[test]
fn a_vane_swings_downwind_and_a_heavy_crate_sleeps() {
    let mut rig = windy(G, 60.0, Vec3::X * 8.0);
    rig.add(Part::floor());
    let crate_ = rig.add(Part::cube(1.0, 100.0).at(Vec3::new(0.0, 0.5, 5.0)));
    let vane = rig.add(Part::ball(0.1, 0.02).at(Vec3::new(0.0, 2.0, 0.5)));
    rig.join([rig.ground, vane], Vec3::Y * 2.0, Vec3::Y, JointDesc::revolute);
    rig.run(10.0);
    assert_at_most("angle", degrees(rig.position(vane).with_y(0.0), Vec3::X), 1.0);
    assert!(rig.body(crate_).is_asleep());
}
