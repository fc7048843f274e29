//! Snapshots of all worlds, and of one.

use bevy::math::DVec3;

use super::*;

/// The default world, a slow one and a paused one, each named and with junk of its own.
fn three_worlds(sim: &mut Sim) -> ([InWorld; 3], [Vec<Entity>; 3]) {
    let slow = WorldTime(Time::<Physics>::default().with_relative_speed(0.5));
    let slow = sim.spawn((SubWorld::with_gravity(Vec3::NEG_Y * 4.0), slow, Name::new("slow")));
    let paused = sim.spawn((SubWorld::default(), WorldTime::paused(), Name::new("paused")));
    let worlds = [InWorld::Default, slow.into(), paused.into()];
    let bodies = [0, 1, 2].map(|index| junk(sim, worlds[index], index as u64));
    sim.steps(40);
    Explosion::new(Vec3::ONE, 5.0, 200.0).in_world(slow).apply(sim.world_mut());
    (worlds, bodies)
}

fn hash_after_a_second(sim: &mut Sim) -> u64 {
    sim.run(1.0);
    sim.world().physics_hash()
}

#[test]
fn a_restore_takes_back_moves_and_worlds_that_came_and_went() {
    let mut sim = Sim::new();
    let (worlds, bodies) = three_worlds(&mut sim);
    sim.edit(bodies[0][8]).insert(worlds[1]);
    sim.edit(worlds[1].entity().unwrap()).get_mut::<WorldSolverConfig>().unwrap().iterations = 3;
    let snapshot = sim.world_mut().snapshot_physics();
    let expected = hash_after_a_second(&mut sim);

    let newer = sub_world(&mut sim);
    sim.edit(bodies[0][9]).insert(newer);
    sim.edit(bodies[2][9]).remove::<InWorld>();
    sim.edit(worlds[1].entity().unwrap()).despawn();
    sim.steps(5);
    for _ in 0..2 {
        sim.world_mut().restore_physics(&snapshot);
        assert_eq!(sim.world().physics_hash(), snapshot.state_hash());
        assert_eq!(hash_after_a_second(&mut sim), expected);
    }
    assert!(!sim.exists(newer.entity().unwrap()));
}

#[test]
fn a_saved_game_brings_its_worlds_to_an_empty_app() {
    let (mut sim, mut later) = (Sim::new(), Sim::new());
    three_worlds(&mut sim);
    later.load(&sim.save()).unwrap();
    assert_eq!(hash_after_a_second(&mut later), hash_after_a_second(&mut sim));
    assert_eq!(later.errors(), []);
}

#[test]
fn restoring_one_world_leaves_the_others_alone() {
    for index in [0, 1] {
        let (mut sim, mut undisturbed) = (Sim::new(), Sim::new());
        let ((worlds, bodies), _) = (three_worlds(&mut sim), three_worlds(&mut undisturbed));
        let (own, other) = (worlds[index], worlds[1 - index]);
        let snapshot = sim.world_mut().snapshot_world(own);
        assert_eq!(snapshot.state_hash(), hash(&sim, own));
        hash_after_a_second(&mut sim);
        let expected = hash(&sim, own);

        sim.edit(bodies[index][9]).despawn();
        let newer = sim.ball(0.5, own);
        MoveOrigin(DVec3::X * 64.0).apply(sim.world_mut());
        sim.world_mut().restore_physics(&snapshot);
        sim.run(1.0);
        undisturbed.run(2.0);
        assert_eq!((hash(&sim, own), hash(&sim, other)), (expected, hash(&undisturbed, other)));
        assert_near(sim.position(bodies[index][0]).x, -64.0, 0.0);
        assert!(!sim.exists(newer) && sim.errors().is_empty());
    }
}

#[test]
fn restoring_one_world_calls_back_what_has_left_and_sends_back_what_has_come() {
    let mut sim = Sim::new();
    let (still, third) =
        (InWorld::Sub(sim.spawn(SubWorld::with_gravity(Vec3::ZERO))), sub_world(&mut sim));
    let (native, visitor) = (sim.ball(0.5, still), sim.ball(0.5, (at(5.0, 0.0, 0.0), third)));
    sim.update();
    let snapshot = sim.world_mut().snapshot_world(still);
    sim.edit(native).insert(InWorld::Default);
    sim.edit(visitor).insert((still, LinearVelocity::ZERO, Mass(7.0)));
    let anchor = sim.anchor();
    let newer = [
        sim.spawn((Collider::sphere(0.1), ChildOf(native))),
        sim.spawn(Joint::distance(native, anchor)),
    ];
    sim.run(1.0);
    sim.world_mut().restore_physics(&snapshot);
    sim.run(1.0);
    assert_eq!(sim.position(native), Vec3::ZERO);
    assert_near(sim.velocity(visitor).y, -G, 1e-3);
    assert_eq!([InWorld::Default, still, third].map(|it| stats(&sim, it).bodies), [1, 1, 1]);
    assert!(!newer.iter().any(|&it| sim.exists(it)) && sim.has::<Mass>(visitor));
}

#[test]
fn restoring_one_world_takes_no_body_by_its_id_and_moves_no_shared_ancestor() {
    let mut sim = Sim::new().weightless();
    let root = sim.spawn(Transform::IDENTITY);
    let world = sim.spawn((SubWorld::with_gravity(Vec3::ZERO), ChildOf(root)));
    let [own, other] = [world, root].map(|parent| sim.ball(0.5, (PhysicsId(1), ChildOf(parent))));
    sim.update();
    let snapshot = sim.world_mut().snapshot_world(world);
    sim.edit(own).despawn();
    sim.edit(root).insert(at(10.0, 0.0, 0.0));
    sim.update();
    let own = sim.world_mut().restore_physics(&snapshot)[&own];
    sim.update();
    assert_eq!([own, other].map(|it| sim.get::<Position>(it).x), [10.0; 2]);
    assert_eq!((sim.stats().bodies, stats(&sim, world.into()).bodies), (1, 1));
}

#[test]
fn one_world_can_be_saved_and_loaded_beside_others() {
    let mut sim = Sim::new();
    let (worlds, _) = three_worlds(&mut sim);
    let bytes = sim.world_mut().snapshot_world(worlds[1]).to_bytes(sim.world()).unwrap();
    sim.run(1.0);

    let (mut later, mut undisturbed) = (Sim::new(), Sim::new());
    junk(&mut later, InWorld::Default, 1);
    junk(&mut undisturbed, InWorld::Default, 1);
    let loaded = InWorld::Sub(later.load(&bytes).unwrap()[&worlds[1].entity().unwrap()]);
    later.run(1.0);
    undisturbed.run(1.0);
    assert_eq!(hash(&later, loaded), hash(&sim, worlds[1]));
    assert_eq!(hash(&later, InWorld::Default), hash(&undisturbed, InWorld::Default));
}
