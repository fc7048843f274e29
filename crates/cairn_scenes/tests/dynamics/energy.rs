//! Ropes, hinges and contacts do no work, so the energy never rises.

use std::f32::consts::PI;

use cairn_physics::glam::{BVec3, Quat, Vec3};
use cairn_physics::{BodyKind, JointDesc, Pose};
use fastrand::Rng;

use crate::figures::{assert_at_most, assert_near, greatest};
use crate::rig::{G, Part, Rig, degrees};

/// Knots of 0.1 kg, 0.3 m apart and pinned at the rim, on ropes of this length.
fn rope_net(rig: &mut Rig, side: usize, rope: f32) {
    let (mut knots, middle) = (Vec::new(), 0.5 * (side - 1) as f32);
    for (i, j) in (0..side * side).map(|index| (index / side, index % side)) {
        let on_rim = i % (side - 1) == 0 || j % (side - 1) == 0;
        let knot =
            Part::ball(0.05, 0.1).at(0.3 * Vec3::new(i as f32 - middle, 0.0, j as f32 - middle));
        let knot = rig.add(if on_rim { knot.of_kind(BodyKind::Static) } else { knot });
        for (has_neighbour, back) in [(i > 0, side), (j > 0, 1)] {
            if has_neighbour {
                let rope = JointDesc::distance([Pose::IDENTITY; 2], 0.0, rope);
                rig.link([knots[knots.len() - back], knot], rope);
            }
        }
        knots.push(knot);
    }
}

#[test]
fn a_rope_net_catches_a_ball() {
    for (side, rope, mass) in [(11, 0.3, 5.0), (11, 0.315, 5.0), (7, 0.3, 50.0), (21, 0.303, 20.0)]
    {
        let mut rig = Rig::on_earth();
        rope_net(&mut rig, side, rope);
        let ball = rig.add(Part::ball(0.5, mass).at(Vec3::new(0.03, 3.0, 0.02)));
        let start = rig.energy();
        let landing = rig.peak(1.2, |rig| rig.energy());
        assert_at_most("distance from the net", rig.position(ball).y.abs(), 1.5);
        let most = rig.peak(2.8, |rig| rig.energy()).max(landing);
        assert_at_most("gain, as a share", most / start - 1.0, 0.01);
    }
}

#[test]
fn a_taut_bridge_takes_a_falling_crate() {
    for (planks, mass) in [(40u8, 200.0), (12, 1000.0), (80, 200.0)] {
        let mut rig = Rig::on_earth();
        let hinge_at = |i: u8| Vec3::X * (0.5 * f32::from(i) - 0.25 * f32::from(planks));
        let (mut last, mut hinges) = (rig.ground, Vec::new());
        for i in 0..=planks {
            let plank = Part::cuboid(0.45, 0.08, 1.5, 5.0).at(hinge_at(i) + Vec3::X * 0.25);
            let next = if i < planks { rig.add(plank) } else { rig.ground };
            hinges.push(rig.join([last, next], hinge_at(i), Vec3::Z, JointDesc::revolute));
            last = next;
        }
        let load = rig.add(Part::cube(1.0, mass).at(Vec3::new(0.1, 2.54, 0.0)));
        let (start, mut widest) = (rig.energy(), 0.0);
        let most = rig.peak(5.0, |rig| {
            let gaps =
                hinges.iter().map(|&hinge| rig.world.joint_state(hinge).unwrap().offset.length());
            widest = greatest(gaps).max(widest);
            rig.energy()
        });
        assert_at_most("gain, as a share", most / start - 1.0, 0.01);
        assert_at_most("widest hinge", widest, 0.1);
        assert_near("height of the crate", rig.position(load).y, -1.0, 2.0);
    }
}

/// The stick is 2 m by 4 cm, spins about its length, and tips as it drops onto its end.
#[test]
fn a_spinning_stick_lands_and_lies_down() {
    for spin in [80.0, 100.0, 120.0, 200.0] {
        let mut rig = Rig::on_earth();
        rig.add(Part::floor());
        let stick = Part::capsule(0.02, 2.0, 1.0).at(Vec3::Y * 1.2);
        let stick = rig.add(stick.spinning(Vec3::new(1.0, spin, 0.0)));
        let start = rig.energy();
        assert_at_most("gain, as a share", rig.peak(4.0, |rig| rig.energy()) / start - 1.0, 0.01);
        assert_at_most("height", rig.position(stick).y, 0.2);
    }
}

#[test]
fn slender_boxes_land_at_any_spin_without_gaining_energy() {
    for seed in 0..36 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut vector = || Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5;
        let (turn, wobble) = (Quat::from_scaled_axis(6.0 * vector()), 0.1 * vector());
        let spin = turn * (Vec3::X + wobble) * [15.0, 60.0, 200.0][seed as usize % 3];
        let mut rig = Rig::on_earth();
        rig.add(Part::floor());
        rig.add(
            Part::cuboid(1.0, 0.02, [0.02, 0.2][seed as usize % 2], 1.0)
                .at(Vec3::Y)
                .turned(turn)
                .spinning(spin),
        );
        let start = rig.energy();
        assert_at_most("gain, as a share", rig.peak(2.0, |rig| rig.energy()) / start - 1.0, 0.05);
    }
}

/// The bar is joined by its end, so its centre stays about half its length from the joint.
#[test]
fn a_joint_that_starts_out_of_line_swings_into_place() {
    for joint in [JointDesc::fixed, JointDesc::revolute] {
        for angle in [PI, PI - 1e-3, 3.0, 2.0] {
            let mut rig = Rig::on_earth();
            let turn = Quat::from_rotation_y(angle);
            let bar =
                rig.add(Part::cuboid(1.0, 0.4, 0.2, 1.0).at(turn * Vec3::X * 0.5).turned(turn));
            let along_z = Quat::from_rotation_arc(Vec3::X, Vec3::Z);
            let frames = [Vec3::ZERO, Vec3::X * -0.5].map(|anchor| Pose::new(anchor, along_z));
            rig.link([rig.ground, bar], joint(frames));
            assert_at_most("farthest", rig.peak(3.0, |rig| rig.position(bar).length()), 1.0);
            assert_at_most("degrees out of line", degrees(rig.axis(bar, Vec3::Z), Vec3::Z), 1.0);
        }
    }
}

/// The walls are a fifth too close, and the cube in the middle is far heavier than the balls.
#[test]
fn a_wedged_row_is_not_thrown() {
    for (size, ratio) in [(0.02, 8e4), (0.08, 2e4), (0.4, 7e4), (5.0, 100.0)] {
        let mut rig = Rig::on_earth();
        rig.add(Part::floor().at(Vec3::NEG_Y * (1.0 + 0.5 * size)));
        for side in [-1.0, 1.0] {
            rig.add(
                Part::cube(8.0 * size, 1.0)
                    .at(Vec3::X * side * 6.8 * size)
                    .of_kind(BodyKind::Static),
            );
        }
        let row = [-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0f32].map(|i| {
            let part = if i == 0.0 { Part::cube(size, ratio) } else { Part::ball(0.5 * size, 1.0) };
            rig.add(part.at(Vec3::new(0.8 * i, 0.0, 0.03 * (2.0 * i).sin()) * size))
        });
        let speed = rig.peak(1.0, |rig| greatest(row.map(|body| rig.velocity(body).length())));
        assert_at_most(
            "speed over that of a fall by two sizes",
            speed / (4.0 * G * size).sqrt(),
            1.0,
        );
    }
}

/// Nothing can slow the hub, so joints that contradict each other on it can never come to rest.
/// They pull both ways alike, and so leave the momentum as it was.
#[test]
fn contradictory_joints_on_a_body_that_cannot_be_slowed_do_not_wind_up() {
    for seed in 0..24 {
        let (mut rig, mut rng) = (Rig::weightless(), Rng::with_seed(seed));
        let mut vector = || Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5;
        let mut hub = Part::cube(0.5, 1.0).spinning(40.0 * vector());
        hub.desc.locked_rotation = BVec3::TRUE;
        let bodies = [hub, Part::cuboid(0.2, 0.5, 0.8, 1.0).at(Vec3::X)].map(|it| rig.add(it));
        for joint in [JointDesc::fixed, JointDesc::spherical, JointDesc::spherical] {
            rig.link(bodies, joint([vector(), vector()].map(Pose::at)));
        }
        let drift =
            rig.peak(1.0, |rig| rig.velocity(bodies[0]).midpoint(rig.velocity(bodies[1])).length());
        assert_at_most("speed of the whole", drift, 1.0);
    }
}
