//! Many things in one place.

use cairn_physics::glam::{Vec2, Vec3};
use cairn_physics::{BodyKind, Layers};

use crate::figures::{assert_at_most, assert_near, greatest};
use crate::rig::{Part, Rig};

/// The point with this index among `count` that are spread evenly over a disc of radius one.
fn sunflower(index: usize, count: usize) -> Vec2 {
    Vec2::from_angle(2.4 * index as f32) * (index as f32 / count as f32).sqrt()
}

#[test]
fn pellets_from_one_point_all_hit_a_loose_target() {
    for count in [30, 300] {
        let mut rig = Rig::weightless();
        let target = rig.add(Part::cuboid(0.3, 1.0, 1.0, 50.0).at(Vec3::X * 3.0));
        rig.step();
        let pellet = |i| {
            let spread = sunflower(i, count) * 0.06;
            rig.add(Part::ball(0.002, 0.001).moving(300.0 * Vec3::new(1.0, spread.x, spread.y)))
        };
        let pellets: Vec<_> = (0..count).map(pellet).collect();
        rig.run(0.1);
        let furthest = greatest(pellets.iter().map(|&pellet| rig.position_in(target, pellet).x));
        assert_at_most("furthest pellet", furthest, 0.0);
        assert_near(
            "share of the momentum",
            50.0 * rig.velocity(target).x / (0.3 * count as f32),
            1.0,
            0.05,
        );
    }
}

#[test]
fn a_body_among_many_sensors_keeps_its_events_and_contacts() {
    let (mut rig, count) = (Rig::on_earth(), 300);
    let kinematic = |mut part: Part, memberships| {
        part.collider.layers = Layers { memberships, filters: 1 };
        part.of_kind(BodyKind::Kinematic)
    };
    rig.add(kinematic(Part::cuboid(4.0, 0.2, 4.0, 1.0), 4).at(Vec3::NEG_Y * 0.1));
    for offset in (0..count).map(|i| sunflower(i, count) * 0.2) {
        rig.add(
            kinematic(Part::ball(0.5, 1.0), 2).sensing().at(Vec3::new(offset.x, 0.5, offset.y)),
        );
    }
    rig.step();
    let player = rig.add(Part::cube(1.0, 70.0).at(Vec3::Y * 0.5));
    rig.step();
    assert_eq!(rig.world.contact_events().len(), count);
    assert_at_most("sinking", rig.peak(1.0, |rig| 0.5 - rig.position(player).y), 0.01);
}
