//! Impacts pass on the motion that momentum and energy allow.

use cairn_physics::glam::{Quat, Vec3};
use cairn_physics::{BodyId, BodyKind, JointDesc, Material, Pose};

use crate::figures::{assert_at_most, assert_near};
use crate::rig::{G, Part, Rig};

/// A heavy bar that turns at `spin`, and an elastic ball 2 m from its axis, which it soon meets.
fn bat(rig: &mut Rig, kind: BodyKind, spin: f32) -> BodyId {
    let mut parts = [
        Part::cuboid(5.0, 0.1, 0.1, 1000.0)
            .of_kind(kind)
            .turned(Quat::from_rotation_y(-0.5))
            .spinning(Vec3::Y * spin),
        Part::ball(0.1, 0.1).at(Vec3::new(2.0, 0.0, -0.15)),
    ];
    parts.iter_mut().for_each(|part| part.desc.gravity_scale = 0.0);
    parts.map(|part| rig.add(part.made_of(Material::new(0.0, 1.0))))[1]
}

#[test]
fn a_bat_sends_a_ball_off_at_twice_its_own_speed() {
    for kind in [BodyKind::Kinematic, BodyKind::Dynamic] {
        for spin in [10.0, 3.0, 7.0, 17.0] {
            let mut rig = Rig::weightless();
            let ball = bat(&mut rig, kind, spin);
            rig.run(0.5);
            assert_near(
                "speed over the bat's",
                rig.velocity(ball).length() / (2.0 * spin),
                2.0,
                0.1,
            );
        }
    }
}

/// A tonne lands at 4 m/s, 0.3 m from the hinge. The angular momentum about the hinge gives the
/// ball at the tip of the 3 m arm 33 m/s, and the weight pushes on.
#[test]
fn a_see_saw_launches_a_ball() {
    for fall in [0.0, 0.1, 0.11, 0.17, 0.25] {
        let mut rig = Rig::on_earth();
        let speed = (16.0 - 2.0 * G * fall).sqrt();
        let [plank, ball, _] = [
            Part::cuboid(6.04, 0.1, 0.5, 5.0),
            Part::ball(0.1, 0.5).at(Vec3::new(3.0, 0.15, 0.0)),
            Part::ball(0.25, 1000.0)
                .at(Vec3::new(-0.3, 0.3 + fall, 0.0))
                .moving(Vec3::NEG_Y * speed),
        ]
        .map(|part| rig.add(part.made_of(Material::new(0.0, 0.0))));
        rig.join([rig.ground, plank], Vec3::ZERO, Vec3::Z, JointDesc::revolute);
        assert_near("speed", rig.peak(0.3, |rig| rig.velocity(ball).length()), 37.0, 5.0);
    }
}

/// A tonne at 15 m/s takes a panel of 10 kg along, at 14.85 m/s. A weld that breaks takes no more
/// than its rating for a step besides.
#[test]
fn a_fence_stops_a_car_only_if_it_is_strong_enough() {
    for strength in [1e3, 1e4, 1e5, 1e9] {
        let mut rig = Rig::weightless();
        let panel = rig.add(Part::cuboid(0.1, 1.0, 2.0, 10.0));
        rig.join([rig.ground, panel], Vec3::ZERO, Vec3::X, |frames| {
            let mut weld = JointDesc::fixed(frames);
            weld.break_force = Some(strength);
            weld
        });
        let car =
            rig.add(Part::cuboid(4.0, 1.2, 1.8, 1000.0).at(Vec3::X * -3.0).moving(Vec3::X * 15.0));
        rig.run(1.0);
        match strength * rig.dt / 1010.0 {
            most @ ..15.0 => {
                assert_at_most("speed lost", (14.85 - rig.velocity(car).x).abs(), most + 0.05)
            }
            _ => assert_at_most("speed left", rig.velocity(car).x.abs(), 0.1),
        }
    }
}

/// The wall weighs 28 kg, and its seven welds to the ground take 23 N·s in a step.
#[test]
fn a_wrecking_ball_goes_through_a_wall_of_weak_welds() {
    let (mut rig, mut bricks) = (Rig::weightless(), Vec::new());
    let weld = |frames| {
        let mut weld = JointDesc::fixed(frames);
        weld.break_force = Some(200.0);
        weld
    };
    for (row, column) in (0..28).map(|index| (index / 7, index % 7)) {
        let at = Vec3::new(0.0, 0.25 * row as f32, 0.5 * (column as f32 - 3.0));
        let brick = rig.add(Part::cuboid(0.2, 0.25, 0.5, 1.0).at(at));
        let below = if row == 0 { rig.ground } else { bricks[bricks.len() - 7] };
        rig.join([below, brick], at - Vec3::Y * 0.125, Vec3::X, weld);
        if column > 0 {
            rig.join([bricks[bricks.len() - 1], brick], at - Vec3::Z * 0.25, Vec3::X, weld);
        }
        bricks.push(brick);
    }
    let ball =
        rig.add(Part::ball(0.4, 1000.0).at(Vec3::new(-2.0, 0.4, 0.0)).moving(Vec3::X * 15.0));
    rig.run(0.5);
    assert_near("speed", rig.velocity(ball).x, 14.75, 0.25);
}

/// A falling weight jerks two ropes in a row. The weak one parts, and spares the other.
#[test]
fn only_the_weakest_link_breaks() {
    let mut rig = Rig::on_earth();
    let ring = rig.add(Part::ball(0.1, 1.0).at(Vec3::NEG_Y));
    let weight = rig.add(Part::ball(0.3, 100.0).at(Vec3::NEG_Y * 1.5));
    let [strong, weak] = [([rig.ground, ring], 1.0, 1e4), ([ring, weight], 3.0, 2e3)].map(
        |(ends, length, rating)| {
            let mut rope = JointDesc::distance([Pose::IDENTITY; 2], 0.0, length);
            rope.break_force = Some(rating);
            rig.link(ends, rope)
        },
    );
    rig.run(1.5);
    assert!(rig.world.joint_state(strong).is_some() && rig.world.joint_state(weak).is_none());
}

#[test]
fn a_distant_platform_changes_nothing() {
    let [alone, in_company] = [false, true].map(|company| {
        let mut rig = Rig::on_earth();
        let ball = bat(&mut rig, BodyKind::Kinematic, 10.0);
        if company {
            let deck = Part::cuboid(4.0, 0.2, 4.0, 1.0).of_kind(BodyKind::Kinematic);
            for (part, height) in [(deck, 0.0), (Part::cube(0.5, 1.0), 0.35)] {
                rig.add(part.at(Vec3::new(500.0, height, 0.0)).moving(Vec3::X * 30.0));
            }
        }
        rig.run(0.5);
        rig.position(ball)
    });
    assert_at_most("apart", alone.distance(in_company), 0.0);
    assert!(alone.z < -0.5, "the bat has missed");
}

#[test]
fn an_off_centre_blow_keeps_angular_momentum() {
    for speed in [10.0, 40.0, 50.0, 80.0] {
        let mut rig = Rig::weightless();
        let rod = rig.add(Part::cuboid(0.05, 2.0, 0.05, 1.0));
        rig.add(Part::ball(0.5, 5.0).at(Vec3::new(-1.2, -0.3, 0.0)).moving(Vec3::X * speed));
        let start = rig.angular_momentum().z;
        let fastest = rig.peak(0.3, |rig| rig.spin(rod).z);
        // A sixth of the angular momentum is about the pair's own centre of mass.
        assert_near(
            "change, as a share",
            6.0 * (rig.angular_momentum().z / start - 1.0),
            0.0,
            0.05,
        );
        assert!(fastest > 0.1 * speed, "the rod turned at only {fastest} rad/s");
    }
}

/// The hinge does no work, so an elastic ball and a door of any mass keep their energy.
#[test]
fn a_ball_bounces_off_a_hinged_door_with_all_its_energy() {
    for (mass, arm) in [(0.3, 0.9), (3.0, 0.5), (1.0, 0.2), (100.0, 0.7)] {
        let mut rig = Rig::weightless();
        let door = Part::cuboid(1.0, 2.0, 0.04, mass).at(Vec3::X * 0.5);
        let ball = Part::ball(0.05, 0.5).at(Vec3::new(arm, 0.0, 0.1)).moving(Vec3::NEG_Z * 0.5);
        let [door, _] = [door, ball].map(|part| rig.add(part.made_of(Material::new(0.0, 1.0))));
        rig.join([rig.ground, door], Vec3::ZERO, Vec3::Y, JointDesc::revolute);
        let start = rig.energy();
        rig.run(0.2);
        assert_near("energy, as a share", rig.energy() / start, 1.0, 0.02);
        assert!(rig.spin(door).y > 0.0, "the ball has missed");
    }
}

/// Each of a row of bolts is rated for a little more than its share of a shelf's weight, or a
/// little less.
#[test]
fn bolts_share_a_load_that_comes_at_once() {
    for (count, safety) in [(2, 1.2), (8, 1.2), (30, 1.2), (8, 0.8)] {
        let mut rig = Rig::on_earth();
        let shelf = rig.add(Part::cuboid(2.0, 0.05, 0.4, 50.0));
        for bolt in 0..count {
            let place = Vec3::X * ((2 * bolt + 1) as f32 / count as f32 - 1.0);
            rig.join([rig.ground, shelf], place, Vec3::X, |frames| {
                let mut weld = JointDesc::fixed(frames);
                weld.break_force = Some(safety * 50.0 * G / count as f32);
                weld
            });
        }
        rig.run(1.0);
        assert_eq!(rig.world.stats().joints, if safety > 1.0 { count } else { 0 });
    }
}
