//! Step subdivision: a step that is taken in several intervals is still one step to the game.

use cairn_physics::glam::Vec3;
use cairn_physics::{BodyId, BodyKind, JointDesc, Material, Role, Waking};

use crate::figures::{assert_at_most, assert_near};
use crate::rig::{G, Part, Rig};

/// An elastic ball of 100 g, in a corridor along X that it crosses `crossings` times in a step.
fn ricochet(rig: &mut Rig, crossings: f32) -> BodyId {
    let elastic = Material::new(0.0, 1.0);
    for side in [-1.0, 1.0] {
        let wall = Part::cuboid(200.0, 40.0, 1.0, 1.0).at(Vec3::Z * side * 0.8);
        rig.add(wall.of_kind(BodyKind::Static).made_of(elastic.clone()));
    }
    let velocity = Vec3::new(30.0, 0.0, crossings * 0.5 / rig.dt);
    rig.add(Part::ball(0.05, 0.1).moving(velocity).made_of(elastic))
}

/// The walls push only across, so all else is as in free flight under gravity and a steady force.
#[test]
fn a_ricochet_loses_no_travel_and_no_force() {
    for crossings in [0.7, 1.7, 4.3] {
        let mut rig = Rig::on_earth();
        let (ball, mut parts) = (ricochet(&mut rig, crossings), 0);
        for _ in 0..60 {
            rig.world.apply_force(ball, Vec3::X * 0.4, Vec3::ZERO, Waking::Wake).unwrap();
            rig.step();
            parts += rig.world.stats().parts;
            assert_at_most("off the middle", rig.position(ball).z.abs(), 0.251);
        }
        assert!(parts > 0);
        assert_near("way along", rig.position(ball).x, 32.0, 0.02);
        assert_near("speed along", rig.velocity(ball).x, 34.0, 0.01);
        assert_near("fall", -rig.position(ball).y, 0.5 * G, 0.03);
    }
}

#[test]
fn the_contacts_report_the_impulses_of_all_intervals() {
    let mut rig = Rig::weightless();
    let ball = ricochet(&mut rig, 1.7);
    for _ in 0..60 {
        let before = rig.velocity(ball).z;
        rig.step();
        let manifolds = rig.world.contacts().into_iter().flat_map(|contact| contact.manifolds);
        let impulses: Vec<_> =
            manifolds.map(|it| it.total_normal_impulse() / (0.2 * before.abs())).collect();
        // Each bounce takes twice the momentum, and reverses it.
        let bounces: f32 = impulses.iter().sum();
        assert_near("bounces", bounces, bounces.round().clamp(1.0, 2.0), 1e-3);
        assert_eq!(bounces.round() == 1.0, rig.velocity(ball).z * before < 0.0);
    }
}

/// A wall deflects a ball onto a puck that it was never heading for, whether the puck sleeps or
/// slides by.
#[test]
fn what_is_struck_in_an_interval_takes_its_share_of_the_momentum() {
    for drift in [0.0, 3.0] {
        let (mut rig, elastic) = (Rig::weightless(), Material::new(0.0, 1.0));
        rig.add(
            Part::cuboid(20.0, 4.0, 1.0, 1.0)
                .at(Vec3::Z * 0.6)
                .of_kind(BodyKind::Static)
                .made_of(elastic.clone()),
        );
        let place = Vec3::new(1.0, -drift, -1.0);
        let puck = rig
            .add(Part::ball(0.3, 1.0).at(place).moving(Vec3::Y * drift).made_of(elastic.clone()));
        rig.run(1.0);
        let velocity = Vec3::new(150.0, 0.0, 150.0);
        let ball = rig.add(
            Part::ball(0.1, 1.0).at(Vec3::new(-0.5, 0.0, -0.5)).moving(velocity).made_of(elastic),
        );
        let start = rig.energy();
        rig.step();
        assert_near(
            "speed of the puck, as a share",
            rig.velocity(puck).length() / velocity.length(),
            1.0,
            0.03,
        );
        assert_near("energy, as a share", rig.energy() / start, 1.0, 1e-3);
        assert_near(
            "momentum along the wall",
            rig.velocity(puck).x + rig.velocity(ball).x,
            150.0,
            0.01,
        );
        assert_near("momentum upward", rig.velocity(puck).y + rig.velocity(ball).y, drift, 0.01);
    }
}

/// A bat on a hinge strikes a ball. The hinge reports the impulse that the two have got from it.
#[test]
fn a_joint_reports_its_mean_load_over_all_intervals() {
    let mut rig = Rig::weightless();
    let bat = rig.add(Part::cuboid(1.0, 0.05, 0.05, 1.0).at(Vec3::X * 0.5));
    let hinge = rig.join([rig.ground, bat], Vec3::ZERO, Vec3::Y, JointDesc::revolute);
    let ball =
        rig.add(Part::ball(0.1, 1.0).at(Vec3::new(0.3, 0.0, 0.3)).moving(Vec3::NEG_Z * 40.0));
    rig.step();
    assert!(rig.world.stats().parts > 0);
    let gained = rig.velocity(bat) + rig.velocity(ball) + Vec3::Z * 40.0;
    let impulse = rig.world.joint_state(hinge).unwrap().force * rig.dt;
    assert_at_most("error, as a share", impulse.distance(gained) / gained.length(), 0.05);
}

/// A ball of 1 kg that a force will drive through a thin wall in the next step, unless that step is
/// subdivided.
fn slam(rig: &mut Rig, velocity: Vec3) -> BodyId {
    rig.add(Part::cuboid(0.02, 4.0, 4.0, 1.0).at(Vec3::X * 0.15).of_kind(BodyKind::Static));
    let ball = rig.add(Part::ball(0.05, 1.0).moving(velocity).made_of(Material::new(0.0, 0.0)));
    rig.world.apply_force(ball, Vec3::X * 1500.0, Vec3::ZERO, Waking::Wake).unwrap();
    ball
}

#[test]
fn a_floor_with_a_pre_solve_hook_is_where_it_was_for_a_body_that_takes_its_step_again() {
    let mut rig = Rig::weightless();
    let mut floor = Part::floor().at(Vec3::NEG_Y * 1.2);
    floor.collider.reviewed = true;
    rig.add(floor);
    let ball = slam(&mut rig, Vec3::NEG_Y * 10.0);
    rig.step();
    assert!(rig.world.stats().parts > 0);
    assert_near("height", rig.position(ball).y, -0.15, 0.01);
}

#[test]
fn an_edit_after_the_solve_is_not_undone() {
    let mut rig = Rig::weightless();
    let ball = slam(&mut rig, Vec3::ZERO);
    let world = &mut rig.world;
    world.begin_step(rig.dt).unwrap();
    world.find_pairs();
    world.find_contacts();
    world.solve();
    world.apply_impulse(ball, Vec3::Y, Vec3::ZERO, Waking::Wake).unwrap();
    world.finish_step();
    assert!(world.stats().parts > 0);
    assert_near("speed upward", rig.velocity(ball).y, 1.0, 1e-3);
    assert_at_most("way towards the wall", rig.position(ball).x, 0.1);
}

/// The ball goes down to the floor and up again within one step.
#[test]
fn a_sensor_sees_the_path_of_all_intervals() {
    for (place, events) in [(Vec3::new(0.6, 0.4, 0.0), 1), (Vec3::new(1.0, 1.0, 0.0), 0)] {
        let (mut rig, elastic) = (Rig::weightless(), Material::new(0.0, 1.0));
        rig.add(Part::floor().made_of(elastic.clone()));
        let mut sensor = Part::cube(0.1, 1.0).at(place).of_kind(BodyKind::Static);
        (sensor.collider.role, sensor.collider.events) = (Role::Sensor, true);
        rig.add(sensor);
        let velocity = Vec3::new(120.0, -120.0, 0.0);
        rig.add(Part::ball(0.05, 1.0).at(Vec3::Y).moving(velocity).made_of(elastic));
        rig.step();
        assert_eq!(rig.world.contact_events().len(), events);
    }
}

/// A ball comes back from a wall at a pane of its own mass, which it was not heading for.
#[test]
fn a_joint_that_is_first_overloaded_in_an_interval_passes_on_only_its_rating() {
    let (mut rig, elastic) = (Rig::weightless(), Material::new(0.0, 1.0));
    let wall = Part::cuboid(1.0, 4.0, 4.0, 1.0).at(Vec3::X * 0.7);
    rig.add(wall.of_kind(BodyKind::Static).made_of(elastic.clone()));
    let pane =
        rig.add(Part::cuboid(0.1, 0.5, 0.5, 1.0).at(Vec3::X * -0.6).made_of(elastic.clone()));
    rig.join([rig.ground, pane], Vec3::X * -0.6, Vec3::X, |frames| {
        let mut bolt = JointDesc::fixed(frames);
        bolt.break_force = Some(10.0);
        bolt
    });
    let ball = rig.add(Part::ball(0.05, 1.0).moving(Vec3::X * 90.0).made_of(elastic));
    rig.step();
    assert_eq!(rig.world.broken_joints().len(), 1);
    assert_near("momentum", rig.velocity(ball).x + rig.velocity(pane).x, -90.0, 10.0 * rig.dt);
}
