//! Which world an entity is in, and moves between worlds.

use bevy::math::DVec3;

use super::*;

fn culprits(sim: &Sim) -> Vec<Entity> {
    sim.errors().iter().filter_map(|error| error.entity).collect()
}

#[test]
fn the_nearest_name_above_an_entity_counts() {
    let mut sim = Sim::new();
    let sideways = sim.spawn(SubWorld::with_gravity(Vec3::X));
    let group = sim.spawn((Transform::IDENTITY, ChildOf(sideways)));
    let inside = sim.ball(0.5, ChildOf(group));
    let outside = sim.ball(0.5, (ChildOf(group), InWorld::Default));
    sim.run(1.0);
    assert!(sim.velocity(inside).distance(Vec3::X) < 1e-3);
    assert!(sim.velocity(outside).distance(Vec3::NEG_Y * G) < 1e-3);

    sim.edit(group).remove::<ChildOf>();
    sim.run(1.0);
    assert!(sim.velocity(inside).distance(Vec3::new(1.0, -G, 0.0)) < 1e-3);
    sim.edit(group).insert(ChildOf(sideways));
    sim.run(1.0);
    assert!(sim.velocity(inside).distance(Vec3::new(2.0, -G, 0.0)) < 1e-3);
    assert_eq!(sim.errors(), []);
}

#[test]
fn a_body_that_changes_world_in_every_step_flies_as_if_it_had_stayed() {
    let outcome = |hops: bool| {
        let mut sim = Sim::new();
        let worlds = [InWorld::Default, sub_world(&mut sim), sub_world(&mut sim)];
        let motion = (LinearVelocity(Vec3::X * 0.01), AngularVelocity(Vec3::Y * 3.0));
        let start = ExactPosition(DVec3::X * 1e6);
        let body = sim.spawn((RigidBody::Dynamic, motion, start, children![Collider::sphere(0.5)]));
        sim.update();
        sim.edit(body).remove::<ExactPosition>();
        for &world in worlds.iter().cycle().take(63) {
            sim.edit(body).insert(if hops { world } else { InWorld::Default });
            sim.update();
        }
        MoveOrigin(start.0).apply(sim.world_mut());
        assert_eq!(sim.errors(), []);
        assert_eq!(worlds.map(|world| stats(&sim, world).bodies).iter().sum::<usize>(), 1);
        (sim.position(body), sim.rotation(body), sim.velocity(body), sim.spin(body))
    };
    let (hopped, stayed) = (outcome(true), outcome(false));
    assert_near(hopped.0.x, 0.01, 1e-6);
    assert!(hopped.0.distance(stayed.0) < 1e-5 && hopped.1.abs_diff_eq(stayed.1, 1e-5));
    assert!(hopped.2.distance(stayed.2) < 1e-5 && hopped.3.distance(stayed.3) < 1e-5);
}

#[test]
fn a_sleeping_body_that_leaves_ends_its_contacts_and_drops_its_load() {
    let mut sim = Sim::new();
    let void = sub_world(&mut sim);
    sim.floor();
    let lower = sim.cube(1.0, (at(0.0, 0.5, 0.0), CollisionEventsEnabled));
    let upper = sim.cube(1.0, at(0.0, 1.5, 0.0));
    sim.run(2.0);
    assert!(sim.is_asleep(lower));
    sim.edit(lower).insert(void);
    sim.run(1.0);
    assert_eq!(sim.events(), (2, 2));
    assert_near(sim.position(upper).y, 0.5, 0.01);
    assert_near(sim.velocity(lower).y, -G, 0.01);
    assert!(!sim.is_asleep(lower));
}

#[test]
fn a_joint_across_worlds_is_one_error_and_holds_once_its_bodies_meet() {
    for first in [0, 1] {
        let mut sim = Sim::new();
        let other = sub_world(&mut sim);
        let ends = [sim.anchor(), sim.ball(0.1, (at(0.0, -1.0, 0.0), GravityScale(0.0)))];
        let joint = sim.spawn(Joint::distance(ends[0], ends[1]).with_limits(0.0, 1.0));
        sim.steps(3);
        sim.edit(ends[first]).insert(other);
        sim.steps(30);
        assert_eq!(culprits(&sim), [joint]);
        assert!(sim.errors()[0].to_string().contains("another world"));
        sim.edit(ends[1 - first]).insert(other);
        sim.edit(ends[1]).remove::<GravityScale>();
        sim.run(1.0);
        assert_near(sim.position(ends[1]).y, -1.0, 1e-3);
        assert_eq!((sim.stats().joints, stats(&sim, other).joints, sim.errors().len()), (0, 1, 1));
        sim.edit(joint).despawn();
        sim.run(0.5);
        assert_near(sim.velocity(ends[1]).y, -0.5 * G, 0.01);
    }
}

#[test]
fn a_collider_in_another_world_than_its_body_is_one_error() {
    let mut sim = Sim::new();
    let (other, body) = (sub_world(&mut sim), sim.ball(0.5, ()));
    let stray = sim.spawn((Collider::sphere(0.5), ChildOf(body), other));
    sim.steps(30);
    assert_eq!((culprits(&sim), stats(&sim, other).bodies), (vec![stray], 0));
}

#[test]
fn the_bodies_of_a_despawned_world_are_reported_and_kept() {
    let mut sim = Sim::new();
    let doomed = sim.spawn(SubWorld::default());
    sim.spawn((Collider::half_space(Vec3::Y), ChildOf(doomed)));
    let moving = (at(0.0, 0.5, 0.0), LinearVelocity(Vec3::X), Friction::new(0.0));
    let ball = sim.ball(0.5, (moving, CollisionEventsEnabled, InWorld::Sub(doomed)));
    sim.steps(5);
    let before = (sim.position(ball), sim.velocity(ball));
    sim.edit(doomed).despawn();
    sim.steps(30);
    assert_eq!((culprits(&sim), sim.events()), (vec![ball], (1, 1)));
    assert_eq!((sim.position(ball), sim.velocity(ball)), before);
    assert_eq!(sim.world().world_hash(doomed), None);

    sim.world_mut().step_world(doomed, STEP);
    sim.edit(ball).remove::<InWorld>();
    sim.run(1.0);
    assert!(sim.velocity(ball).distance(before.1 + Vec3::NEG_Y * G) < 1e-3);
    assert_eq!(sim.errors()[1].subject, "step_world");
}

#[test]
fn a_joint_follows_its_bodies_out_of_a_despawned_world() {
    let mut sim = Sim::new();
    let doomed = sub_world(&mut sim);
    let ends =
        [sim.spawn((RigidBody::Static, doomed)), sim.ball(0.1, (at(0.0, -1.0, 0.0), doomed))];
    sim.spawn(Joint::distance(ends[0], ends[1]).with_limits(0.0, 1.0));
    sim.steps(3);
    sim.edit(doomed.entity().unwrap()).despawn();
    sim.steps(3);
    ends.iter().for_each(|&end| _ = sim.edit(end).insert(InWorld::Default));
    sim.run(1.0);
    assert_near(sim.position(ends[1]).y, -1.0, 1e-3);
}

#[test]
fn a_contact_ends_in_the_old_world_before_it_starts_in_the_new() {
    for pauses in [false, true] {
        let mut sim = Sim::new();
        let old = sub_world(&mut sim);
        let floor = floor_in(&mut sim, old);
        let listens = (CollisionEventsEnabled, CollidingEntities::default());
        let ball = sim.ball(0.5, (at(0.0, 0.5, 0.0), listens, old));
        sim.steps(5);
        if pauses {
            sim.edit(old.entity().unwrap()).insert(WorldTime::paused());
        }
        [floor, ball].iter().for_each(|&it| _ = sim.edit(it).insert(InWorld::Default));
        for _ in 0..2 {
            sim.steps(5);
            assert_eq!(sim.events(), (2, 1));
            assert!(sim.get::<CollidingEntities>(ball).contains(&floor));
            sim.edit(old.entity().unwrap()).insert(WorldTime::default());
        }
    }
}

#[test]
fn a_move_within_a_step_loses_no_time() {
    let mut sim = Sim::new().weightless();
    let other = InWorld::Sub(sim.spawn(SubWorld::with_gravity(Vec3::ZERO)));
    let ball = sim.ball(0.5, (LinearVelocity(Vec3::X), InWorld::Default));
    let hop = move |mut name: Single<&mut InWorld>| {
        **name = if **name == other { InWorld::Default } else { other };
    };
    sim.add_systems(PhysicsSchedule, hop.in_set(PhysicsStepSystems::First));
    sim.run(1.0);
    assert_near(sim.position(ball).x, 1.0, 1e-4);
}

#[test]
fn a_world_is_despawned_with_its_ragdoll_without_an_error() {
    let mut sim = Sim::with((kit_plugins, PhysicsPlugins::default()));
    let world = sim.spawn((SubWorld::default(), children![leg()]));
    sim.steps(5);
    assert_eq!((stats(&sim, world.into()).bodies, sim.stats().bodies), (3, 0));
    sim.edit(world).despawn();
    sim.steps(5);
    assert_eq!(sim.errors(), []);
}
