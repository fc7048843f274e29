//! Many bodies at one point keep their contacts and events, and come apart.

use std::collections::HashSet;

use cairn_physics::glam::{Vec2, Vec3};
use cairn_physics::limits::MAX_OVERLAPS;
use cairn_physics::{BodyKind, Contact, Layers};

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

#[test]
fn a_crowd_that_waits_to_part_lands_on_a_loose_tray_and_trips_a_sensor() {
    let (mut rig, count) = (Rig::on_earth(), 100);
    rig.add(Part::floor());
    rig.add(Part::cuboid(30.0, 0.5, 30.0, 1e4).at(Vec3::Y * 0.25));
    rig.add(
        Part::cuboid(30.0, 0.02, 30.0, 1.0)
            .of_kind(BodyKind::Kinematic)
            .sensing()
            .at(Vec3::Y * 2.0),
    );
    let crowd: Vec<_> =
        (0..count).map(|_| rig.add(Part::ball(0.25, 1.0).at(Vec3::Y * 3.0))).collect();
    let mut sensed = HashSet::new();
    let depth = rig.peak(3.0, |rig| {
        sensed.extend(rig.world.contact_events().iter().map(|event| event.sides[1].collider));
        assert!(rig.world.stats().potential_contacts < 20 * count);
        greatest(crowd.iter().map(|&ball| 0.5 - rig.position(ball).y))
    });
    assert_at_most("depth of a centre in the tray", depth, 0.0);
    assert_eq!(sensed.len(), count);
}

#[test]
fn a_ball_that_comes_to_a_waiting_crowd_meets_all_of_it() {
    let mut rig = Rig::weightless();
    (0..100).for_each(|_| _ = rig.add(Part::ball(0.5, 1.0)));
    let ball = rig.add(Part::ball(0.5, 100.0).at(Vec3::X * -1.01).moving(Vec3::X * 3.0));
    rig.step();
    let has_ball = |contact: &&Contact| {
        contact
            .sides
            .iter()
            .any(|side| rig.world.collider(side.collider).unwrap().body().id() == ball)
    };
    assert!(rig.world.contacts().iter().filter(has_ball).count() > 100 - MAX_OVERLAPS);
    // The ball has the mass of the crowd, and shares its momentum with the crowd.
    assert_at_most("speed", rig.velocity(ball).x, 2.0);
}

#[test]
fn bodies_at_exactly_one_point_part_on_a_floor_and_in_space() {
    for (count, has_floor) in [(5, true), (12, true), (25, true), (6, false), (20, false)] {
        for part in [|| Part::ball(0.15, 1.0), || Part::cube(0.3, 1.0)] {
            let mut rig = if has_floor { Rig::on_earth() } else { Rig::weightless() };
            if has_floor {
                rig.add(Part::floor());
            }
            let bodies: Vec<_> = (0..count).map(|_| rig.add(part().at(Vec3::Y * 0.15))).collect();
            rig.run(3.0);
            let places: Vec<_> = bodies.iter().map(|&body| rig.position(body)).collect();
            let overlaps = (0..count).flat_map(|i| (0..i).map(move |j| [i, j]));
            let overlaps = overlaps.map(|[i, j]| 0.3 - places[i].distance(places[j]));
            assert_at_most("overlap", greatest(overlaps), 0.01);
        }
    }
}
