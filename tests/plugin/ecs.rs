//! Components that come and go, hierarchies, events and rays.

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

#[test]
fn despawning_a_parent_of_bodies_and_joints_leaves_nothing_behind() {
    let (mut sim, mut rng) = (Sim::new(), fastrand::Rng::with_seed(7));
    sim.floor();
    sim.steps(1);
    let counts = |sim: &Sim| {
        (
            sim.stats().bodies,
            sim.stats().joints,
            sim.stats().potential_contacts,
            sim.stats().islands,
        )
    };
    let before = counts(&sim);
    for round in 0..100 {
        let (root, asleep) = (sim.spawn(Transform::default()), round % 2 == 0);
        let capsule = Collider::capsule_endpoints(0.1, Vec3::NEG_X * 0.15, Vec3::X * 0.15);
        let height = if asleep { 0.1 } else { 4.0 };
        let mut children: Vec<_> = (0..10)
            .map(|i| {
                sim.spawn((RigidBody::Dynamic, capsule.clone(), at(0.5 * i as f32, height, 0.0)))
            })
            .collect();
        for i in 0..9 {
            children.push(sim.spawn(
                Joint::revolute(children[i], children[i + 1]).with_anchor(Vec3::new(
                    0.5 * i as f32 + 0.25,
                    height,
                    0.0,
                )),
            ));
        }
        let first = children[0];
        rng.shuffle(&mut children);
        sim.edit(root).add_children(&children);
        sim.steps(60);
        assert_eq!((sim.is_asleep(first), sim.stats().joints), (asleep, 9));
        sim.edit(root).despawn();
        sim.steps(1);
        assert_eq!(counts(&sim), before);
    }
    assert_eq!(sim.errors(), []);
}

#[test]
fn body_collider_and_joint_may_arrive_in_any_order() {
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let mut sim = Sim::new();
        let (anchor, bob) = (sim.anchor(), sim.spawn(at(1.0, 0.0, 0.0)));
        for piece in order {
            sim.steps(5);
            match piece {
                0 => _ = sim.edit(bob).insert((RigidBody::Dynamic, Mass(1.0))),
                1 => _ = sim.edit(bob).insert(Collider::sphere(0.1)),
                _ => _ = sim.spawn(Joint::revolute(anchor, bob).with_local_anchor2(Vec3::NEG_X)),
            }
        }
        sim.steps(10);
        assert_under((sim.position(bob) + sim.rotation(bob) * Vec3::NEG_X).length(), 1e-3);
        assert!(sim.position(bob).y < -0.05 && sim.errors().is_empty());
    }
}

#[test]
fn a_body_teleports_by_transform_or_position_under_a_scaled_parent() {
    let mut sim = Sim::new().weightless();
    let parent = sim.spawn(
        at(10.0, 0.0, 0.0).with_scale(Vec3::splat(2.0)).with_rotation(Quat::from_rotation_y(1.0)),
    );
    let ball = sim.ball(0.5, (ChildOf(parent), at(0.0, 1.0, 0.0), LinearVelocity(Vec3::X)));
    let check = |sim: &mut Sim, expected: Vec3| {
        sim.run(1.0);
        assert_under(sim.get::<Position>(ball).distance(expected), 1e-3);
        assert_under(sim.get::<GlobalTransform>(ball).translation().distance(expected), 1e-3);
    };
    check(&mut sim, Vec3::new(11.0, 2.0, 0.0));
    sim.edit(ball).insert(at(0.0, 3.0, 0.0));
    check(&mut sim, Vec3::new(11.0, 6.0, 0.0));
    sim.edit(ball).insert(Position::from_xyz(0.0, 0.0, 7.0));
    check(&mut sim, Vec3::new(1.0, 0.0, 7.0));
}

#[test]
fn rays_see_mirrored_scaled_and_bodiless_colliders_and_obey_filters() {
    let mut sim = Sim::new();
    let root = sim.spawn(Transform::from_scale(Vec3::new(-1.0, 1.0, 1.0)));
    let cube = sim.spawn((
        ChildOf(root),
        RigidBody::Static,
        Collider::cuboid(1.0, 1.0, 1.0),
        at(2.0, 0.0, 0.0),
    ));
    let parent = sim.spawn(Transform::from_scale(Vec3::splat(3.0)));
    let ball = sim.spawn((
        ChildOf(parent),
        Collider::sphere(0.5),
        CollisionLayers::new(0b10, LayerMask::ALL),
    ));
    sim.steps(1);
    let hit = sim.cast_down(Vec3::new(-2.0, 5.0, 0.0), default()).unwrap();
    assert_eq!((hit.entity, hit.body, hit.distance, hit.normal), (cube, Some(cube), 4.5, Vec3::Y));
    assert_eq!(sim.cast_down(Vec3::new(2.0, 5.0, 0.0), default()), None);
    assert_eq!(
        sim.cast_down(Vec3::Y * 5.0, default()).map(|hit| (hit.body, hit.distance)),
        Some((None, 3.5))
    );
    assert_eq!(sim.cast_down(Vec3::Y * 5.0, SpatialQueryFilter::from_mask(0b01)), None);
    assert_eq!(
        sim.cast_down(Vec3::Y * 5.0, SpatialQueryFilter::from_excluded_entities([ball])),
        None
    );
    assert_eq!(sim.cast_down(Vec3::NAN, default()), None);

    sim.edit(parent).insert(Transform::from_scale(Vec3::splat(2.0)));
    sim.steps(1);
    assert_eq!(sim.cast_down(Vec3::Y * 5.0, default()).unwrap().distance, 4.0);
}

#[test]
fn contacts_start_and_end_once_as_messages_and_for_observers() {
    #[derive(Resource, Default)]
    struct Seen(Vec<Entity>);

    let mut sim = Sim::new();
    sim.init_resource::<Seen>();
    let floor = sim.floor();
    sim.steps(10);
    let observer = |start: On<CollisionStart>, mut seen: ResMut<Seen>| seen.0.push(start.collider2);
    sim.edit(floor).insert(CollisionEventsEnabled).observe(observer);
    let foot = |x: f32| (Vec3::X * x, Quat::IDENTITY, Collider::cuboid(0.2, 0.2, 0.2));
    let body = sim.spawn((
        RigidBody::Dynamic,
        Collider::compound(vec![foot(-0.5), foot(0.5)]),
        at(0.0, 2.0, 0.0),
    ));
    let counts = |sim: &Sim| (sim.log::<CollisionStart>().len(), sim.log::<CollisionEnd>().len());
    sim.run(0.5);
    assert_eq!(counts(&sim), (0, 0));
    sim.run(3.0);
    assert!(sim.is_asleep(body));
    assert_eq!((counts(&sim), &sim.world().resource::<Seen>().0[..]), ((1, 0), &[body][..]));

    sim.edit(body).despawn();
    sim.steps(1);
    let [end] = sim.log::<CollisionEnd>() else { panic!("one end") };
    assert_eq!([end.collider1, end.collider2], [floor, body]);
}

#[test]
fn layers_decide_what_collides() {
    let mut sim = Sim::new();
    sim.floor();
    let [solid, ghost] = [(0b01, 0.0), (0b10, 3.0)]
        .map(|(filter, x)| sim.ball(0.5, (CollisionLayers::new(0b10, filter), at(x, 0.5, 0.0))));
    sim.run(1.0);
    assert!(sim.position(solid).y > 0.499 && sim.position(ghost).y < -4.0);
}

#[test]
fn a_disabled_entity_leaves_the_simulation_and_comes_back_with_its_joint() {
    let mut sim = Sim::new();
    let (anchor, ball) = (sim.anchor(), sim.ball(0.2, at(0.0, -1.0, 0.0)));
    sim.spawn(Joint::distance(anchor, ball).with_limits(1.0, 1.0));
    sim.steps(2);
    sim.edit(ball).insert(Disabled);
    sim.steps(2);
    assert_eq!((sim.stats().bodies, sim.stats().joints), (1, 0));
    sim.edit(ball).remove::<Disabled>();
    sim.run(1.0);
    assert_near(sim.position(ball).y, -1.0, 1e-3);
    assert_eq!((sim.stats().bodies, sim.stats().joints, sim.errors().len()), (2, 1, 0));
}

#[test]
fn results_depend_on_neither_entity_numbers_nor_threads() {
    let run = |dummies: usize, threads| {
        let mut sim = Sim::new();
        let entities: Vec<_> = (0..dummies).map(|_| sim.spawn(())).collect();
        entities.into_iter().step_by(2).for_each(|entity| sim.edit(entity).despawn());
        sim.config().max_threads = Some(threads);
        sim.bodies =
            cairn_examples::spawn_scene(sim.world_mut(), &cairn_scenes::speed::mixed_pile(12, 900))
                .bodies;
        sim.run(1.5);
        assert_eq!(sim.stats().threads, threads);
        sim.poses()
    };
    assert!(run(0, 1) == run(1000, 4));
}

/// Such a component takes queries off their fast path.
#[test]
fn edits_are_seen_in_a_game_with_a_sparse_disabling_component() {
    #[derive(Component)]
    #[component(storage = "SparseSet")]
    struct Hidden;

    let hide = |app: &mut App| app.world_mut().register_disabling_component::<Hidden>();
    let mut sim = Sim::with((hide, PhysicsPlugins::default())).weightless();
    let ball = sim.ball(0.5, LinearVelocity(Vec3::X));
    sim.steps(3);
    sim.edit(ball).insert((at(0.0, 5.0, 0.0), LinearVelocity(Vec3::Z), Mass(3.0)));
    sim.run(1.0);
    assert_under(sim.position(ball).distance(Vec3::new(0.0, 5.0, 1.0)), 1e-3);
    assert_eq!(sim.get::<ComputedMass>(ball).value(), 3.0);
}
