//! Sensors, events, and contacts as a game reads them.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

fn trigger(side: f32, place: Transform) -> impl Bundle {
    (
        Collider::cuboid(side, side, side),
        Sensor,
        CollisionEventsEnabled,
        CollidingEntities::default(),
        place,
    )
}

#[derive(Resource, Default)]
struct Calls(usize);

fn count_calls<E: EntityEvent>(sim: &mut Sim, entity: Entity) {
    sim.init_resource::<Calls>();
    sim.edit(entity).observe(|_: On<E>, mut calls: ResMut<Calls>| calls.0 += 1);
}

#[test]
fn new_sensors_report_nothing_that_they_are_far_from() {
    let mut sim = Sim::new().weightless();
    sim.ball(0.5, CollisionEventsEnabled);
    sim.add_systems(Update, |mut commands: Commands| {
        commands.spawn((
            Collider::sphere(0.5),
            Sensor,
            CollisionEventsEnabled,
            at(0.0, -20.0, 0.0),
        ));
    });
    sim.steps(100);
    assert_eq!(sim.events(), (0, 0));
}

#[test]
fn events_can_be_enabled_after_spawning() {
    let mut sim = Sim::new();
    let floor = sim.floor();
    count_calls::<CollisionStart>(&mut sim, floor);
    sim.steps(10);
    sim.edit(floor).insert(CollisionEventsEnabled);
    sim.ball(0.25, at(0.0, 2.0, 0.0));
    sim.run(3.0);
    assert_eq!((sim.events(), sim.world().resource::<Calls>().0), ((1, 0), 1));
}

#[test]
fn despawning_from_a_start_observer_ends_the_contact() {
    let mut sim = Sim::new().weightless();
    let sensor = sim.spawn(trigger(2.0, default()));
    sim.edit(sensor).observe(|start: On<CollisionStart>, mut commands: Commands| {
        commands.entity(start.collider2).despawn()
    });
    sim.ball(0.25, (at(-3.0, 0.0, 0.0), LinearVelocity(Vec3::X * 3.0)));
    (0..64)
        .take_while(|_| {
            sim.update();
            sim.events().0 == 0
        })
        .count();
    sim.update();
    assert_eq!(sim.events(), (1, 1));
    assert!(sim.get::<CollidingEntities>(sensor).is_empty());
}

#[test]
fn falling_asleep_in_a_trigger_is_not_leaving_it() {
    let mut sim = Sim::new();
    sim.floor();
    let sensor = sim.spawn(trigger(2.0, at(0.0, 1.0, 0.0)));
    let cube = sim.cube(0.5, at(0.0, 3.0, 0.0));
    sim.run(12.0);
    assert!(sim.is_asleep(cube) && sim.get::<CollidingEntities>(sensor).contains(&cube));
    assert_eq!(sim.events(), (1, 0));
    sim.edit(cube).insert(at(9.0, 0.25, 0.0));
    sim.update();
    assert_eq!(sim.events(), (1, 1));
}

#[test]
fn a_sensor_notices_a_sleeper_that_it_is_put_on_and_lets_it_sleep() {
    let mut sim = Sim::new();
    sim.floor();
    let cube = sim.cube(0.5, at(0.0, 0.25, 0.0));
    sim.run(1.0);
    let sensor = sim.spawn(trigger(2.0, default()));
    sim.update();
    assert_eq!(sim.events(), (1, 0));
    sim.edit(sensor).insert(at(5.0, 0.0, 0.0));
    sim.update();
    assert!(sim.events() == (1, 1) && sim.is_asleep(cube));
}

#[test]
fn a_thin_sensor_notices_a_bullet_unless_a_wall_stops_it_first() {
    for (walled, expected) in [(false, (1, 1)), (true, (0, 0))] {
        let mut sim = Sim::new().weightless();
        sim.spawn((Collider::cuboid(0.01, 1.0, 1.0), Sensor, CollisionEventsEnabled));
        if walled {
            sim.spawn((Collider::cuboid(0.02, 1.0, 1.0), at(-0.2, 0.0, 0.0)));
        }
        sim.ball(0.01, (at(-7.0, 0.0, 0.0), LinearVelocity(Vec3::X * 300.0)));
        sim.steps(6);
        assert_eq!(sim.events(), expected);
    }
}

#[test]
fn a_kinematic_body_has_contacts_with_static_ones_and_passes_through() {
    let mut sim = Sim::new();
    sim.spawn(trigger(1.0, default()));
    sim.spawn((Collider::cuboid(1.0, 1.0, 1.0), at(3.0, 0.0, 0.0), CollisionEventsEnabled));
    let body = sim.spawn((
        RigidBody::Kinematic,
        Collider::sphere(0.2),
        at(-2.0, 0.0, 0.0),
        LinearVelocity(Vec3::X * 2.0),
    ));
    sim.run(4.0);
    assert_eq!(sim.events(), (2, 2));
    assert_near(sim.position(body).x, 6.0, 1e-3);
}

#[test]
fn a_start_has_its_end_when_events_are_switched_off_between() {
    let mut sim = Sim::new();
    sim.floor();
    let cube =
        sim.cube(1.0, (at(0.0, 0.5, 0.0), CollisionEventsEnabled, CollidingEntities::default()));
    count_calls::<CollisionEnd>(&mut sim, cube);
    sim.steps(5);
    sim.edit(cube).remove::<CollisionEventsEnabled>();
    sim.steps(5);
    sim.edit(cube).insert(at(0.0, 9.0, 0.0));
    sim.steps(2);
    assert_eq!((sim.events(), sim.world().resource::<Calls>().0), ((1, 1), 1));
}

#[test]
fn a_set_that_is_added_during_a_contact_has_it() {
    let mut sim = Sim::new();
    let floor = sim.floor();
    let cube = sim.cube(1.0, (at(0.0, 0.5, 0.0), CollisionEventsEnabled));
    sim.run(1.0);
    sim.edit(floor).insert(CollidingEntities::default());
    sim.update();
    assert!(sim.get::<CollidingEntities>(floor).iter().eq([&cube]));
    assert_eq!(sim.events(), (1, 0));
}

#[test]
fn collisions_give_the_points_normal_and_weight_of_a_resting_box() {
    for (ground, y) in [(Collider::cuboid(9.0, 1.0, 9.0), -0.5), (flat_mesh([20, 20], 0.3), 0.0)] {
        let mut sim = Sim::new();
        let cube = sim.cube(1.0, (at(1.0, 0.5, 0.0), Mass(7.0)));
        let floor = sim.spawn((ground, at(0.0, y, 0.0)));
        let far = sim.ball(0.5, at(-2.0, 0.5, 0.0));
        sim.run(2.0);
        let pair = sim.collisions(|all| all.get(floor, cube)).unwrap();
        let weight = Vec3::Y * 7.0 * G * sim.dt();
        assert!(pair.total_normal_impulse().abs_diff_eq(weight, 0.01 * weight.y), "{pair:?}");
        assert_eq!((pair.body1, pair.body2, pair.manifolds[0].points.len()), (None, Some(cube), 4));
        for point in &pair.manifolds[0].points {
            assert!(point.anchor2.abs().abs_diff_eq(Vec3::splat(0.5), 0.02), "{point:?}");
            assert!(
                (point.point - point.anchor2).abs_diff_eq(sim.position(cube), 1e-5)
                    && point.point.y.abs() < 1e-4
            );
        }
        sim.collisions(|all| {
            assert_eq!(
                all.get(cube, floor).unwrap().total_normal_impulse(),
                -pair.total_normal_impulse()
            );
            assert!(
                all.iter().count() == 2
                    && !all.contains(cube, far)
                    && all.entities_colliding_with(far).eq([floor])
            );
        });
    }
}

#[test]
fn an_impact_has_the_speed_of_the_fall_and_the_impulse_that_ends_it() {
    let grounds = [(Collider::cuboid(9.0, 1.0, 9.0), -0.5), (flat_mesh([20, 20], 0.3), 0.0)];
    for ((ground, y), phase) in
        grounds.iter().flat_map(|ground| (0..8).map(move |phase| (ground, phase)))
    {
        let (mut sim, drop) = (Sim::new(), 2.0 + 0.013 * phase as f32);
        sim.spawn((ground.clone(), at(0.0, *y, 0.0)));
        let shape =
            if phase % 2 == 0 { Collider::sphere(0.25) } else { Collider::cuboid(0.5, 0.5, 0.5) };
        let body = sim.spawn((
            RigidBody::Dynamic,
            shape,
            Mass(3.0),
            at(1.0, drop + 0.25, 2.0),
            ImpactThreshold::default(),
        ));
        count_calls::<CollisionImpact>(&mut sim, body);
        sim.ball(0.25, (at(0.0, 2.0, 0.0), ImpactThreshold { speed: 7.0, impulse: 0.0 }));
        sim.ball(
            0.25,
            (at(0.0, 2.0, 1.0), Mass(1.0), ImpactThreshold { speed: 0.0, impulse: 7.0 }),
        );
        sim.run(2.0);
        let [impact] = sim.log::<CollisionImpact>() else {
            panic!("{:?}", sim.log::<CollisionImpact>())
        };
        let speed = (2.0 * G * drop).sqrt();
        assert_within_percent(impact.speed, speed, 3.0);
        assert_within_percent(impact.impulse, 3.0 * speed, 3.0);
        assert!(
            impact.collider1 == body && impact.normal.abs_diff_eq(Vec3::NEG_Y, 1e-4),
            "{impact:?}"
        );
        // A ball lands on a point, and a box somewhere on its face.
        let (off, reach) = (impact.point - Vec3::new(1.0, 0.0, 2.0), [0.05, 0.26][phase % 2]);
        assert!(off.abs().cmple(Vec3::new(reach, 0.05, reach)).all(), "{off} in phase {phase}");
        assert_eq!(sim.world().resource::<Calls>().0, 1);
    }
}

#[test]
fn margins_hold_shapes_apart() {
    let mut sim = Sim::new();
    sim.spawn((flat_mesh([4, 4], 1.0), CollisionMargin(0.05)));
    let lower = sim.cube(1.0, (at(0.0, 1.0, 0.0), CollisionMargin(0.1)));
    let upper = sim.ball(0.5, at(0.0, 2.5, 0.0));
    sim.run(2.0);
    assert_near(sim.position(lower).y, 0.65, 2e-3);
    assert_near(sim.position(upper).y, 1.75, 3e-3);
}

#[test]
fn a_body_that_is_spawned_asleep_on_the_floor_stays_so() {
    let mut sim = Sim::new();
    sim.floor();
    let cubes = [0.5, 1.5].map(|y| sim.cube(1.0, (at(0.0, y, 0.0), Sleeping)));
    sim.watch(0.2, |sim| assert!(cubes.iter().all(|&cube| sim.is_asleep(cube))));
    sim.world_mut().commands().queue(WakeBody(cubes[1]));
    sim.world_mut().flush();
    sim.steps(2);
    assert!(!sim.is_asleep(cubes[0]));
    assert_under(sim.peak(1.0, |sim| (sim.position(cubes[1]).y - 1.5).abs()), 2e-3);
}
