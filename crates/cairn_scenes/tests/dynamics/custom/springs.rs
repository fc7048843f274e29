//! Compliant rows.

use std::f32::consts::TAU;

use super::*;

/// A relaxed spring along Y between two bodies.
fn spring(stiffness: f32, damping: f32) -> ConstraintRow {
    let jacobian = [along(Vec3::Y, Vec3::ZERO), along(Vec3::NEG_Y, Vec3::ZERO), NONE];
    ConstraintRow { error: Some(0.0), compliance: stiffness.recip(), damping, ..row(jacobian) }
}

#[test]
fn a_compliant_row_is_a_damped_spring() {
    for rate in [30.0, 60.0, 144.0] {
        let mut rig = Rig::new(G, rate);
        let (body, stiffness) = (rig.add(Part::cube(0.5, 20.0)), 20.0 * TAU * TAU);
        // The row is described once, and the engine keeps its error.
        let spring = rig.hold(body, &[spring(stiffness, 2.0 * 0.3 * 20.0 * TAU)]);
        let sag = 20.0 * G / stiffness;
        let overshoot = (-0.3 * 0.5 * TAU / (1.0f32 - 0.09).sqrt()).exp();
        assert_near(
            "depth",
            rig.peak(6.0, |rig| -rig.position(body).y),
            sag * (1.0 + overshoot),
            0.04 * sag,
        );
        assert_near("sag", -rig.position(body).y, sag, 0.005 * sag);
        let error = rig.world.constraint_state(spring).unwrap().next().unwrap().error.unwrap();
        assert_near("error", error, rig.position(body).y, 1e-4);
    }
}

#[test]
fn a_spring_without_damping_keeps_swinging() {
    for rate in [30.0, 60.0, 144.0] {
        let mut rig = Rig::new(0.0, rate);
        let body = rig.add(Part::cube(0.5, 20.0).moving(Vec3::Y * TAU));
        rig.hold(body, &[spring(20.0 * TAU * TAU, 0.0)]);
        rig.run(4.0);
        let amplitude = rig.peak(1.0, |rig| rig.position(body).y.abs());
        println!("{rate} Hz: amplitude {amplitude} after four periods");
        assert_near("amplitude", amplitude, 1.0, 0.02);
    }
}

/// The plank lies on the floor, so the load moves as if the spring stood on the floor itself.
#[test]
fn a_spring_on_a_light_plank_makes_no_energy() {
    for ratio in [10.0, 1e3, 1e5] {
        let mut rig = Rig::on_earth();
        rig.add(Part::floor());
        let plank = rig.add(Part::cuboid(1.0, 0.2, 1.0, 100.0 / ratio).at(Vec3::Y * 0.1));
        let (load, stiffness) = (rig.add(Part::cube(0.5, 100.0).at(Vec3::Y * 2.0)), 1e4);
        rig.world.add_constraint([load, plank, rig.ground], &[spring(stiffness, 200.0)]).unwrap();
        let rise = rig.peak(8.0, |rig| rig.position(load).y - 2.0);
        assert_at_most("rise", rise, 0.0);
        assert_near("sag", 2.0 - rig.position(load).y, 100.0 * G / stiffness, 0.002);
    }
}
