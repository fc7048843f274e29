//! Each world keeps its own time, and can be stepped alone.

use super::*;

fn clock(sim: &mut Sim, world: InWorld) -> Mut<'_, WorldTime> {
    sim.world_mut().get_mut(world.entity().unwrap()).unwrap()
}

/// A paused world with a floor, and a ball in it.
fn preview(sim: &mut Sim) -> (InWorld, Entity) {
    let world = InWorld::Sub(sim.spawn((SubWorld::default(), WorldTime::paused())));
    floor_in(sim, world);
    (world, sim.ball(0.5, (at(0.0, 900.0, 0.0), world)))
}

#[test]
fn worlds_pause_and_slow_down_by_themselves() {
    let mut sim = Sim::new();
    let worlds = [InWorld::Default, sub_world(&mut sim), sub_world(&mut sim)];
    let balls = worlds.map(|world| sim.ball(0.5, world));
    sim.world_mut().resource_mut::<Time<Physics>>().pause();
    clock(&mut sim, worlds[1]).set_relative_speed(0.25);
    sim.run(0.5);
    (0..32).for_each(|_| {
        clock(&mut sim, worlds[2]).pause();
        sim.world_mut().step_physics(STEP);
    });
    for (ball, seconds) in balls.into_iter().zip([0.5, 0.25, 0.5]) {
        assert_near(sim.velocity(ball).y, -G * seconds, 1e-3);
    }
    assert_eq!(clock(&mut sim, worlds[1]).elapsed(), Duration::from_millis(250));
}

#[test]
fn a_world_that_stands_still_stores_up_no_forces_and_keeps_its_impulses() {
    let mut sim = Sim::new();
    let push =
        |mut bodies: Query<Forces>| bodies.iter_mut().for_each(|mut it| it.apply_force(Vec3::X));
    sim.add_systems(FixedUpdate, push)
        .add_systems(PhysicsSchedule, push.in_set(PhysicsStepSystems::First));
    let (world, ball) = preview(&mut sim);
    sim.edit(ball).insert(Mass(1.0));
    sim.push(ball, |it| it.apply_linear_impulse(Vec3::Z));
    sim.run(1.0);
    clock(&mut sim, world).unpause();
    sim.update();
    assert!(sim.velocity(ball).with_y(0.0).distance(Vec3::new(2.0 / 64.0, 0.0, 1.0)) < 1e-5);
}

#[test]
fn previews_between_the_edits_of_a_game_change_no_bit_of_it() {
    let outcome = |previews: bool| {
        let mut sim = Sim::new();
        let push = |mut bodies: Query<Forces>| {
            bodies.iter_mut().for_each(|mut it| it.apply_force(Vec3::Z * 0.1))
        };
        sim.add_systems(PhysicsSchedule, push.in_set(PhysicsStepSystems::First));
        sim.frames_at(100.0);
        let mut bodies = junk(&mut sim, InWorld::Default, 5);
        let lift =
            sim.spawn((RigidBody::Kinematic, Collider::cuboid(1.0, 0.2, 1.0), at(9.0, 1.0, 0.0)));
        bodies.push(sim.cube(0.5, at(9.0, 1.35, 0.0)));
        bodies.iter().for_each(|&body| _ = sim.edit(body).insert(TransformInterpolation));
        sim.spawn((
            RigidBody::Dynamic,
            Collider::sphere(0.1),
            at(0.0, 3.0, 0.0),
            ChildOf(bodies[7]),
        ));
        let (world, ball) = preview(&mut sim);
        let mut shown = Vec::new();
        for frame in 0..150 {
            sim.edit(lift).get_mut::<Transform>().unwrap().translation.y += 0.01;
            sim.push(bodies[8], |it| it.apply_force(Vec3::X));
            if frame % 40 == 7 {
                sim.edit(bodies[9]).insert(at(0.0, 4.0, 1.0));
                sim.push(bodies[10], |it| it.apply_linear_impulse(Vec3::Y));
                sim.edit(bodies.swap_remove(12)).despawn();
            }
            (0..2 * u32::from(previews)).for_each(|_| sim.world_mut().step_world(world, STEP));
            if frame % 40 == 7 {
                bodies.push(sim.cube(0.4, at(0.0, 8.0, 0.0)));
            }
            sim.update();
            shown.extend(poses(&sim, &bodies));
        }
        assert_near(sim.velocity(ball).y, if previews { -G * 300.0 / 64.0 } else { 0.0 }, 0.01);
        assert_eq!(sim.errors(), []);
        (hash(&sim, InWorld::Default), sim.stats().step, shown)
    };
    assert!(outcome(true) == outcome(false));
}

#[test]
fn a_preview_shows_where_the_shot_will_go() {
    let mut sim = Sim::new();
    let preview = InWorld::Sub(sim.spawn((SubWorld::default(), WorldTime::paused())));
    let balls = [InWorld::Default, preview].map(|world| {
        floor_in(&mut sim, world);
        let throw = (LinearVelocity(Vec3::new(7.0, 3.0, 0.0)), Restitution::new(0.9));
        let ball = sim.ball(0.1, (at(0.0, 1.5, 0.0), throw, Mass(1.0), world));
        sim.push(ball, |it| it.apply_linear_impulse(Vec3::Z));
        ball
    });
    let foresee = |_| {
        sim.world_mut().step_world(preview, STEP);
        sim.position(balls[1])
    };
    for foreseen in (0..150).map(foresee).collect::<Vec<_>>() {
        sim.update();
        assert_eq!(sim.position(balls[0]), foreseen);
    }
    assert!(sim.position(balls[0]).x > 10.0);
}

#[test]
fn a_despawned_world_is_dropped_without_a_tick() {
    let mut sim = Sim::new();
    let ((kept, _), (doomed, ball)) = (preview(&mut sim), preview(&mut sim));
    sim.edit(ball).insert((at(0.0, 0.5, 0.0), CollisionEventsEnabled));
    sim.world_mut().step_world(doomed, STEP);
    sim.edit(ball).despawn();
    sim.edit(doomed.entity().unwrap()).despawn();
    sim.world_mut().step_world(kept, STEP);
    assert_eq!(sim.world().resource::<Messages<CollisionEnd>>().len(), 1);
}
