//! Several worlds in one app.

mod clocks;
mod membership;
mod random;
mod snapshots;

use std::time::Duration;

use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

const STEP: Duration = Duration::from_micros(15_625);

fn sub_world(sim: &mut Sim) -> InWorld {
    InWorld::Sub(sim.spawn(SubWorld::default()))
}

fn floor_in(sim: &mut Sim, world: InWorld) -> Entity {
    sim.spawn((Collider::cuboid(100.0, 1.0, 100.0), at(0.0, -0.5, 0.0), world))
}

/// A floor, a heap, a chain with a heavy end and a wind, all drawn from `seed`. Returns the bodies.
fn junk(sim: &mut Sim, world: InWorld, seed: u64) -> Vec<Entity> {
    let mut rng = fastrand::Rng::with_seed(seed);
    floor_in(sim, world);
    sim.spawn((Wind::new(3.0 * random_vector(&mut rng)), world));
    let mut bodies = vec![sim.spawn((RigidBody::Static, at(0.0, 6.0, 0.0), world))];
    for link in 1..5 {
        let mass = Mass(if link == 4 { 500.0 } else { 1.0 });
        let body = sim.ball(0.2, (mass, at(link as f32, 6.0, 0.0), world));
        sim.spawn(Joint::spherical(bodies[link - 1], body).with_local_anchor2(Vec3::NEG_X));
        bodies.push(body);
    }
    for level in 0..12 {
        let place = Transform::from_translation(random_vector(&mut rng).with_y(1.0 + level as f32));
        let place = place.with_rotation(random_rotation(&mut rng));
        bodies.push(sim.cube(0.3 + 0.3 * rng.f32(), (place, world)));
    }
    bodies
}

fn poses(sim: &Sim, bodies: &[Entity]) -> Vec<Transform> {
    bodies.iter().map(|&body| *sim.get::<Transform>(body)).collect()
}

fn hash(sim: &Sim, world: InWorld) -> u64 {
    sim.world().world_hash(world).unwrap()
}

fn stats(sim: &Sim, world: InWorld) -> &SolverStats {
    world.entity().map_or(sim.stats(), |entity| sim.get::<WorldStats>(entity))
}

#[test]
fn a_world_among_64_others_gives_the_bits_of_the_default_world_alone() {
    let outcome = |others: u64, threads| {
        let mut sim = Sim::new();
        sim.config().max_threads = Some(threads);
        let crowd = |sim: &mut Sim, seeds: std::ops::Range<u64>| -> Vec<_> {
            seeds
                .flat_map(|seed| {
                    let world = sub_world(sim);
                    junk(sim, world, seed)
                })
                .collect()
        };
        let mut strangers = crowd(&mut sim, 0..others / 2);
        let world = if others > 0 { sub_world(&mut sim) } else { InWorld::Default };
        let mut bodies = junk(&mut sim, world, 1000);
        strangers.extend(crowd(&mut sim, others / 2..others));
        for step in 0..120 {
            strangers.pop().into_iter().for_each(|stranger| sim.edit(stranger).despawn());
            if step % 20 == 10 {
                sim.edit(bodies.swap_remove(6)).despawn();
                bodies.push(sim.ball(0.3, (at(0.1, 9.0, 0.0), world)));
                Explosion::new(Vec3::ONE, 5.0, 200.0).in_world(world).apply(sim.world_mut());
            }
            sim.update();
        }
        (hash(&sim, world), poses(&sim, &bodies))
    };
    let alone = outcome(0, 1);
    assert!(alone == outcome(64, 1) && alone == outcome(64, 4));
}

#[test]
fn each_world_has_its_own_gravity_material_and_statistics() {
    let mut sim = Sim::new();
    let mut settings = SubWorld::with_gravity(Vec3::NEG_Y * 1.62);
    (settings.friction, settings.substeps) = (Friction::new(0.1), 7);
    let moon = InWorld::Sub(sim.spawn(settings));
    let sliders = [InWorld::Default, moon].map(|world| {
        floor_in(&mut sim, world);
        sim.cube(1.0, (at(0.0, 0.5, 0.0), LinearVelocity(Vec3::X * 8.0), world))
    });
    let falling = sim.ball(0.5, (at(0.0, 50.0, 0.0), moon));
    sim.run(1.0);
    assert_near(sim.velocity(sliders[0]).x, 8.0 - 0.5 * G, 0.02);
    assert_near(sim.velocity(sliders[1]).x, 8.0 - 0.1 * 1.62, 0.01);
    assert_near(sim.velocity(falling).y, -1.62, 1e-3);
    assert_eq!([InWorld::Default, moon].map(|it| stats(&sim, it).awake_bodies), [1, 2]);
    assert_eq!((stats(&sim, moon).step, sim.errors()), (64, &[][..]));
}

#[test]
fn queries_contacts_casters_and_fields_keep_to_their_world() {
    let mut sim = Sim::new();
    let (home, cellar) = (InWorld::Default, sub_world(&mut sim));
    let floors = [floor_in(&mut sim, home), floor_in(&mut sim, cellar)];
    let cube = sim.cube(1.0, (at(5.0, 0.5, 0.0), CollisionEventsEnabled, cellar));
    sim.spawn((Water::default(), at(0.0, -5.0, 0.0), cellar));
    let caster = sim.spawn((RayCaster::new(Vec3::ZERO, Dir3::NEG_Y), at(5.0, 9.0, 0.0), cellar));
    sim.steps(5);
    let mut hit = |world| {
        let filter = SpatialQueryFilter::default().in_world(world);
        sim.cast_down(Vec3::new(5.0, 9.0, 0.0), filter).map(|hit| hit.entity)
    };
    assert_eq!(
        [hit(home), hit(cellar), hit(InWorld::Sub(cube))],
        [Some(floors[0]), Some(cube), None]
    );
    assert_eq!(sim.get::<RayHits>(caster)[0].entity, cube);
    assert_eq!(sim.events(), (1, 0));
    sim.collisions(|all| {
        assert!(all.contains(cube, floors[1]) && !all.contains(cube, floors[0]));
        assert_eq!((all.iter().count(), all.iter_in(cellar).count()), (0, 1));
    });
    let depths = move |fields: FieldQuery| {
        [home, cellar].map(|world| fields.water_depth_in(world, Vec3::NEG_Y * 7.0))
    };
    assert_eq!(sim.world_mut().run_system_once(depths).unwrap(), [None, Some(2.0)]);
}

#[test]
fn a_bad_setting_names_its_world_and_keeps_the_last_good_value() {
    let mut sim = Sim::new();
    let world = sim.spawn(SubWorld::with_gravity(Vec3::X));
    let ball = sim.ball(0.5, InWorld::Sub(world));
    sim.update();
    for _ in 0..63 {
        sim.edit(world).get_mut::<SubWorld>().unwrap().gravity.y = f32::NAN;
        sim.update();
    }
    assert_eq!(sim.errors().iter().map(|it| it.entity).collect::<Vec<_>>(), [Some(world)]);
    assert!(sim.velocity(ball).distance(Vec3::X) < 1e-4);
}

#[test]
fn all_worlds_share_one_budget() {
    let mut sim = Sim::new();
    let worlds = [InWorld::Default, sub_world(&mut sim), sub_world(&mut sim)];
    worlds.iter().for_each(|&world| _ = junk(&mut sim, world, 1));
    // Each reading of the clock takes a millisecond, so no step fits.
    let now = std::sync::atomic::AtomicU64::new(0);
    let read =
        move || Duration::from_millis(now.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
    sim.insert_resource(PhysicsClock::new(read));
    sim.insert_resource(PhysicsBudget::strict(Duration::from_micros(1500)));
    sim.steps(10);
    for world in worlds {
        let stats = stats(&sim, world);
        assert_eq!((stats.cut_substeps, stats.budget.steps), (2, 1));
        assert_eq!(stats.budget.used, Duration::from_millis(2));
    }
    assert_eq!(sim.log::<PhysicsOverload>(), [PhysicsOverload::Began]);
}

#[test]
fn hooks_and_path_joints_act_in_their_own_world() {
    #[derive(bevy::ecs::system::SystemParam)]
    struct Ghosts;
    impl CollisionHooks for Ghosts {
        fn filter_pairs(&self, _: Entity, _: Entity, _: &mut Commands) -> bool {
            false
        }
    }
    let plugins = PhysicsPlugins::default().with_collision_hooks::<Ghosts>();
    let mut sim = Sim::with((plugins, PathJointPlugin));
    let (home, other) = (InWorld::Default, sub_world(&mut sim));
    let balls = [home, other].map(|world| {
        floor_in(&mut sim, world);
        sim.ball(0.5, (at(0.0, 0.5, 0.0), world))
    });
    sim.edit(balls[1]).insert(ActiveCollisionHooks::FILTER_PAIRS);
    let slope = FunctionCurve::new(Interval::UNIT, |t| Vec3::new(20.0 * t, 50.0 - 20.0 * t, 0.0));
    let rail = sim.spawn((JointPath::new(&slope, 2), other));
    let cart = sim.cube(0.2, (at(1.0, 49.0, 0.0), other));
    sim.spawn(PathJoint::new(cart, rail));
    sim.run(1.0);
    assert_near(sim.velocity(balls[0]).y, 0.0, 1e-3);
    assert_near(sim.velocity(balls[1]).y, -G, 1e-2);
    assert!(sim.velocity(cart).distance(Vec3::new(0.5, -0.5, 0.0) * G) < 0.05);
    assert_eq!(sim.errors(), []);
}
