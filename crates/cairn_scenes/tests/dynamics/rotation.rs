//! Fast rotation, of free bodies and in joints.

use cairn_physics::JointDesc;
use cairn_physics::glam::{Quat, Vec3, Vec3Swizzles};

use crate::figures::{assert_at_most, assert_near};
use crate::rig::{G, Part, Rig, degrees};

#[test]
fn a_tumbling_rod_keeps_its_angular_momentum() {
    for spin in [30.0, 50.0, 200.0] {
        let mut rig = Rig::weightless();
        let rod = rig.add(Part::cuboid(0.05, 1.0, 0.05, 1.0).spinning(Vec3::new(10.0, spin, 0.0)));
        let (start, energy, mut tumble) = (rig.angular_momentum(), rig.energy(), 0.0);
        let change = rig.peak(10.0, |rig| {
            tumble = degrees(rig.axis(rod, Vec3::Y), Vec3::Y).max(tumble);
            rig.angular_momentum().distance(start) / start.length()
        });
        assert_at_most("change, as a share", change, 0.01);
        assert_near("energy, as a share", rig.energy() / energy, 1.0, 0.01);
        assert!(tumble > 150.0, "it turned over by only {tumble}°");
    }
}

/// A disc of radius r on a ball joint l below it precesses at 2gl/(r²ω), and hardly nods.
#[test]
fn a_fast_top_precesses_without_sinking() {
    for spin in [100.0, 60.0, 200.0] {
        let mut rig = Rig::on_earth();
        let lean = Quat::from_rotation_z(20f32.to_radians());
        let (mut axis, mut turned) = (lean * Vec3::Y, 0.0);
        let top =
            rig.add(Part::disc(0.2, 0.04, 1.0).at(0.1 * axis).turned(lean).spinning(spin * axis));
        rig.join([rig.ground, top], Vec3::ZERO, Vec3::X, JointDesc::spherical);
        let nod = rig.peak(5.0, |rig| {
            let before = std::mem::replace(&mut axis, rig.axis(top, Vec3::Y));
            turned += before.zx().angle_to(axis.zx());
            (degrees(axis, Vec3::Y) - 20.0).abs()
        });
        assert_at_most("degrees of nod", nod, 2.0);
        assert_near("precession, as a share", turned / 5.0 * spin / (5.0 * G), 1.0, 0.1);
    }
}

/// Four weights are welded 1 m from a hub that turns freely.
#[test]
fn a_rotor_keeps_its_speed() {
    for speed in [30.0, 5.0, 60.0] {
        let (mut rig, spin) = (Rig::weightless(), Vec3::Y * speed);
        let hub = rig.add(Part::disc(0.2, 0.1, 5.0).spinning(spin));
        rig.join([rig.ground, hub], Vec3::ZERO, Vec3::Y, JointDesc::revolute);
        for at in [Vec3::X, Vec3::Z, Vec3::NEG_X, Vec3::NEG_Z] {
            let weight = rig.add(Part::cube(0.2, 1.0).at(at).moving(spin.cross(at)).spinning(spin));
            rig.join([hub, weight], 0.2 * at, Vec3::X, JointDesc::fixed);
        }
        rig.run(5.0);
        assert_near("spin, as a share", rig.spin(hub).y / speed, 1.0, 0.05);
    }
}
