//! Which entity a restore takes for which, in the run that took the snapshot and in another.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

/// A run in which some other entities were spawned first.
fn launch(others: usize) -> Sim {
    let mut sim = Sim::with_assets();
    (0..others).for_each(|_| {
        _ = sim.spawn((Name::new("menu"), at(0.0, 7.0, 0.0), children![Transform::default()]))
    });
    sim
}

/// Every entity that has a place, with that place and its parent.
fn layout(sim: &mut Sim) -> Vec<(Entity, Vec3, Option<ChildOf>)> {
    let world = sim.world_mut();
    let mut query = world.query::<(Entity, &Transform, Option<&ChildOf>)>();
    let mut all: Vec<_> = query
        .iter(world)
        .map(|(it, place, parent)| (it, place.translation, parent.cloned()))
        .collect();
    all.sort_by_key(|it| it.0);
    all
}

fn nameless_level(sim: &mut Sim, z: f32) -> [Entity; 2] {
    sim.floor();
    let bodies = [0.0, 5.0].map(|x| sim.cube(1.0, at(x, 0.5, z)));
    sim.steps(5);
    bodies
}

#[test]
fn nameless_bodies_of_another_run_are_refused_before_anything_is_touched() {
    let mut first = launch(0);
    nameless_level(&mut first, 3.0);
    let saved = first.save();
    for others in 0..3 {
        let mut sim = launch(others);
        nameless_level(&mut sim, 0.0);
        let before = (layout(&mut sim), sim.world().physics_hash());
        let snapshot = PhysicsSnapshot::from_bytes(&saved, sim.world()).unwrap();
        assert!(sim.world_mut().restore_physics(&snapshot).is_empty());
        assert_eq!((layout(&mut sim), sim.world().physics_hash()), before);
        sim.update();
        assert!(matches!(sim.errors(), [error] if error.to_string().contains("ambiguous")));
    }
}

#[test]
fn nameless_bodies_restore_in_their_own_run_and_again_and_again_in_an_empty_world() {
    let mut first = launch(0);
    let bodies = nameless_level(&mut first, 3.0);
    let saved = first.save();
    first.edit(bodies[0]).insert(at(9.0, 9.0, 9.0));
    first.steps(3);
    assert!(first.load(&saved).unwrap().is_empty());
    assert_near(first.position(bodies[0]).z, 3.0, 1e-4);

    let mut sim = launch(2);
    let menus = layout(&mut sim);
    let renamed = sim.load(&saved).unwrap();
    let bullet = sim.ball(0.1, at(0.0, 5.0, 0.0));
    sim.edit(renamed[&bodies[1]]).despawn();
    sim.steps(3);
    assert_eq!(sim.load(&saved).unwrap()[&bodies[0]], renamed[&bodies[0]]);
    let now = layout(&mut sim);
    assert!(
        !sim.exists(bullet)
            && now.len() == menus.len() + 3
            && menus.iter().all(|it| now.contains(it))
    );
}

#[test]
fn a_saved_game_takes_over_no_other_parent() {
    let level = |sim: &mut Sim, x: f32, z: f32| {
        let root = sim.spawn(at(x, 0.0, 0.0));
        let block = sim.spawn((
            PhysicsId(1),
            RigidBody::Static,
            Collider::sphere(1.0),
            at(0.0, 0.0, z),
            ChildOf(root),
        ));
        sim.steps(3);
        [root, block]
    };
    let mut first = launch(0);
    level(&mut first, 20.0, 3.0);
    let saved = first.save();
    for x in [20.0, -4.0] {
        let mut sim = launch(1);
        let menus = layout(&mut sim);
        let [root, block] = level(&mut sim, x, 0.0);
        sim.load(&saved).unwrap();
        sim.steps(3);
        assert_eq!(
            (sim.get::<Position>(block).0, sim.position(root).x),
            (Vec3::new(20.0, 0.0, 3.0), x)
        );
        assert_eq!(sim.get::<ChildOf>(block).parent() == root, x == 20.0);
        let now = layout(&mut sim);
        assert!(menus.iter().all(|it| now.contains(it)));
    }
}

/// Only what moves by itself has an id or a name.
fn game(sim: &mut Sim) -> Vec<Entity> {
    let wall = |x| (Collider::cuboid(1.0, 2.0, 1.0), at(x, 1.0, -9.0));
    sim.floor();
    sim.spawn((
        at(0.0, 0.0, -1.0),
        children![(Transform::default(), children![wall(0.0), wall(2.0)]), Transform::default()],
    ));
    let wheel = |x, z| Wheel::new(Vec3::new(x, 0.0, z), 0.35).with_drive(500.0);
    let hull = (Collider::cuboid(1.7, 0.5, 4.0), Mass(900.0));
    let parts = children![
        hull,
        Transform::default(),
        wheel(-0.8, -1.3),
        wheel(0.8, -1.3),
        wheel(-0.8, 1.3),
        wheel(0.8, 1.3)
    ];
    let car = sim.spawn((PhysicsId(1), Vehicle::default(), at(9.0, 0.6, 9.0), parts));
    let lamp = sim.ball(0.2, (Name::new("lamp"), at(10.0, 2.0, 9.0)));
    sim.spawn(Joint::distance(car, lamp).with_limits(0.0, 3.0));
    let legs = [2, 3].map(|id| sim.spawn((PhysicsId(id), leg())));
    sim.edit(legs[1]).get_mut::<Transform>().unwrap().translation.x = 3.0;
    [car, lamp].into_iter().chain(legs).collect()
}

#[test]
fn a_saved_game_finds_its_level_wheels_joints_and_bones_in_the_next_launch() {
    let mut first = launch(0);
    let car = game(&mut first)[0];
    first.edit(car).get_mut::<Vehicle>().unwrap().throttle = 1.0;
    first.steps(30);
    let (saved, count) = (first.save(), layout(&mut first).len());
    first.steps(30);
    for is_limp in [true, false] {
        let mut sim = launch(3);
        let leg = game(&mut sim)[2];
        if !is_limp {
            sim.edit(leg).remove::<(Ragdoll, InSnapshots)>().insert(InSnapshots);
        }
        sim.steps(3);
        let before = layout(&mut sim);
        sim.load(&saved).unwrap();
        sim.steps(30);
        assert!(before.iter().all(|it| sim.exists(it.0)));
        assert_eq!((layout(&mut sim).len(), sim.errors()), (count + 6, &[][..]));
        assert_eq!(sim.world().physics_hash(), first.world().physics_hash());
    }
}

#[test]
fn a_second_saved_game_of_one_run_undoes_what_only_the_first_holds() {
    let level = |others| {
        let mut sim = launch(others);
        sim.floor();
        let camera = sim.spawn((Name::new("camera"), at(0.0, 1.0, 0.0)));
        let [held, broken] =
            [1, 2].map(|id| sim.cube(1.0, (PhysicsId(id), at(3.0 * id as f32, 0.5, 0.0))));
        sim.steps(3);
        (sim, [camera, held, broken])
    };
    let (mut first, [camera, held, broken]) = level(0);
    first.edit(camera).insert(Grab::new(held));
    let debris = [10.0, 12.0, 14.0].map(|x| first.ball(0.5, at(x, 0.5, 0.0)));
    first.steps(3);
    let early = first.save();
    debris.into_iter().chain([camera, broken]).for_each(|it| first.edit(it).despawn());
    first.steps(3);
    let late = first.save();
    first.steps(10);

    let (mut sim, [camera, _, broken]) = level(2);
    let renamed = sim.load(&early).unwrap();
    sim.steps(3);
    assert!(sim.has::<Grab>(camera));
    sim.load(&late).unwrap();
    sim.steps(10);
    assert!(!sim.exists(broken) && debris.iter().all(|it| !sim.exists(renamed[it])));
    assert!(sim.exists(camera) && !sim.has::<Grab>(camera));
    assert_eq!(sim.world().physics_hash(), first.world().physics_hash());
}

#[test]
fn loading_again_keeps_a_camera_that_was_spawned_after_the_first_load() {
    let mut first = launch(0);
    let held = first.cube(0.2, PhysicsId(1));
    let (saved, mut sim) = (first.save(), launch(1));
    let held = sim.load(&saved).unwrap()[&held];
    let camera = sim.spawn(at(0.0, 1.0, 0.0));
    sim.steps(3);
    sim.edit(camera).insert(Grab::new(held));
    sim.steps(3);
    sim.load(&saved).unwrap();
    assert!(sim.exists(camera) && !sim.has::<Grab>(camera));
}

#[test]
fn an_id_on_two_entities_is_refused_in_another_run() {
    let (mut first, mut sim) = (launch(0), launch(0));
    first.cube(1.0, PhysicsId(7));
    let twice = [(); 2].map(|()| sim.cube(1.0, PhysicsId(7)));
    assert!(sim.load(&first.save()).unwrap_err().to_string().contains("7 on several"));
    assert!(twice.iter().all(|&it| sim.exists(it)));
}

#[test]
fn what_a_component_refers_to_outside_the_snapshot_is_nothing_in_another_run() {
    let mut first = launch(0);
    let outside = first.spawn(());
    let filter = SpatialQueryFilter::from_excluded_entities([outside]);
    let body = first.cube(1.0, RayCaster::default().with_query_filter(filter));
    let mut sim = launch(9);
    let body = sim.load(&first.save()).unwrap()[&body];
    let excluded = &sim.get::<RayCaster>(body).query_filter.excluded_entities;
    assert!(sim.exists(outside) && excluded.iter().all(|&it| !sim.exists(it)));
}

#[test]
fn a_restore_keeps_a_terrain_and_a_level_whose_colliders_were_pending() {
    let mut sim = launch(0);
    let terrain =
        sim.spawn((ColliderConstructor::TrimeshFromMesh, children![Transform::default()]));
    let (mut scene, block) = (World::new(), sim.mesh(Cuboid::from_length(2.0)));
    scene.spawn((block, at(9.0, 0.0, 0.0)));
    let scene = sim.world_mut().resource_mut::<Assets<WorldAsset>>().add(WorldAsset::new(scene));
    sim.spawn((
        WorldAssetRoot(scene),
        ColliderConstructorHierarchy::new(ColliderConstructor::TrimeshFromMesh),
    ));
    let snapshot = sim.world_mut().snapshot_physics();
    let ground = sim.mesh(Plane3d::new(Vec3::Y, Vec2::splat(5.0)));
    sim.edit(terrain).insert(ground);
    sim.steps(5);
    let built = layout(&mut sim);
    sim.world_mut().restore_physics(&snapshot);
    assert_eq!([1.0, 9.0].map(|x| sim.top(x)), [None; 2]);
    sim.steps(5);
    assert_eq!(([1.0, 9.0].map(|x| sim.top(x)), layout(&mut sim)), ([Some(0.0), Some(1.0)], built));
}

#[test]
fn older_entities_only_lose_what_they_have_gained() {
    for (lets_go, is_another_run) in [(false, false), (true, false), (false, true)] {
        let start = |others| {
            let mut sim = launch(others);
            sim.floor();
            let held = sim.cube(0.2, (PhysicsId(1), at(0.0, 0.1, -1.0)));
            let camera = sim.spawn((
                RayCaster::default(),
                at(0.0, 1.0, 0.0),
                children![Transform::default()],
            ));
            let driver = sim.spawn(Transform::default());
            sim.steps(5);
            (sim, [held, camera, driver])
        };
        let (mut sim, [held, camera, driver]) = start(0);
        let saved = if is_another_run { start(1).0.save() } else { sim.save() };
        sim.edit(camera).insert(Grab::new(held).with_grip(Vec3::Z));
        let car = sim.cube(1.0, (at(5.0, 1.0, 0.0), children![Transform::default()]));
        let paint = sim.get::<Children>(car)[0];
        sim.edit(driver).insert(ChildOf(car));
        sim.run(0.5);
        assert!(sim.position(held).y > 0.5);
        if lets_go {
            sim.edit(camera).remove::<Grab>();
            sim.steps(3);
        }
        sim.load(&saved).unwrap();
        sim.steps(10);
        assert!(
            sim.has::<RayCaster>(camera)
                && sim.has::<Children>(camera)
                && sim.has::<Transform>(camera)
        );
        assert!(
            !sim.has::<Grab>(camera) && !sim.has::<RigidBody>(camera) && !sim.has::<Joint>(camera)
        );
        assert!(sim.exists(driver) && !sim.exists(car) && !sim.exists(paint));
        assert_under(sim.position(held).distance(Vec3::new(0.0, 0.1, -1.0)), 5e-3);
        assert_eq!((sim.stats().bodies, sim.errors()), (2, &[][..]));
    }
}

#[test]
fn a_despawned_ragdoll_comes_back_and_falls_as_before() {
    let mut sim = launch(0);
    sim.floor();
    let root = sim.spawn(leg());
    sim.steps(20);
    let snapshot = sim.world_mut().snapshot_physics();
    sim.steps(90);
    let hash = sim.world().physics_hash();
    sim.edit(root).despawn();
    sim.steps(3);
    assert_eq!(sim.stats().bodies, 1);
    sim.world_mut().restore_physics(&snapshot);
    sim.steps(90);
    assert_eq!((sim.world().physics_hash(), sim.errors()), (hash, &[][..]));
}

/// As when a player dies on a spike.
#[test]
fn an_observer_of_a_contact_can_restore_a_checkpoint() {
    let mut sim = launch(0);
    sim.floor();
    let body = sim.cube(1.0, (CollisionEventsEnabled, at(0.0, 2.0, 0.0)));
    sim.update();
    let checkpoint = sim.world_mut().snapshot_physics();
    sim.edit(body).observe(move |_: On<CollisionStart>, mut commands: Commands| {
        let checkpoint = checkpoint.clone();
        commands.queue(move |world: &mut World| _ = world.restore_physics(&checkpoint));
    });
    sim.run(0.6);
    assert!(sim.peak(1.0, |sim| sim.position(body).y) > 1.99 && sim.errors().is_empty());
}

#[test]
fn a_checkpoint_finds_a_level_that_has_been_spawned_again_and_respawns_it_only_once() {
    let level = |sim: &mut Sim| {
        let ground = (Collider::cuboid(9.0, 1.0, 9.0), at(0.0, -0.5, 0.0));
        let player =
            (PhysicsId(1), RigidBody::Dynamic, at(0.0, 0.5, 0.0), children![Collider::sphere(0.5)]);
        let root = sim.spawn((Transform::default(), children![ground, player]));
        sim.steps(3);
        root
    };
    let mut sim = launch(0);
    let root = level(&mut sim);
    let saved = sim.save();
    sim.edit(root).despawn();
    let root = level(&mut sim);
    let entities = |sim: &mut Sim| layout(sim).into_iter().map(|it| it.0).collect::<Vec<_>>();
    let before = entities(&mut sim);
    sim.load(&saved).unwrap();
    assert_eq!(entities(&mut sim), before);

    sim.edit(root).despawn();
    let [first, second] = [(); 2].map(|()| (sim.load(&saved).unwrap(), entities(&mut sim)).1);
    assert!(first.len() == 4 && first == second);
}

#[test]
fn a_name_of_its_own_finds_an_entity_whatever_it_has_become() {
    let start = |others| {
        let mut sim = launch(others);
        let camera = sim.spawn((Name::new("camera"), at(0.0, 1.0, 0.0)));
        let vase = sim.spawn((Name::new("vase"), InSnapshots, at(1.0, 1.0, 0.0)));
        let door = sim.spawn((
            Name::new("door"),
            RigidBody::Static,
            Collider::sphere(1.0),
            at(5.0, 0.0, 0.0),
        ));
        let rubble = sim.spawn((ColliderConstructor::Sphere { radius: 1.0 }, at(9.0, 0.0, 0.0)));
        sim.steps(3);
        (sim, [camera, vase, door, rubble])
    };
    let (mut first, [camera, vase, door, rubble]) = start(0);
    for body in [vase, door] {
        first.edit(body).insert((RigidBody::Dynamic, Collider::sphere(0.2)));
    }
    first.edit(camera).insert(Grab::new(vase));
    first.edit(rubble).despawn();
    first.steps(3);

    let (mut sim, [camera, vase, door, rubble]) = start(2);
    let count = layout(&mut sim).len();
    sim.load(&first.save()).unwrap();
    assert!(sim.get::<Grab>(camera).body == vase && sim.get::<RigidBody>(door).is_dynamic());
    assert!(!sim.exists(rubble) && layout(&mut sim).len() == count - 1);
}

#[test]
fn an_older_entity_of_the_same_name_is_not_taken_for_one_that_has_gone() {
    let mut sim = launch(0);
    let label = sim.spawn((Name::new("crate"), Transform::default()));
    let body = sim.cube(1.0, Name::new("crate"));
    let saved = sim.save();
    sim.edit(body).despawn();
    assert!(sim.load(&saved).unwrap()[&body] != label && !sim.has::<RigidBody>(label));
}
