//! Colliders and bodies in hierarchies, and the mass that they add up to.

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

#[test]
fn a_mirrored_ancestor_mirrors_a_mesh() {
    let mut sim = Sim::new();
    let root = sim.spawn(Transform::from_scale(Vec3::new(-1.0, 1.0, 1.0)));
    let body = sim.spawn((RigidBody::Static, ChildOf(root)));
    sim.spawn((box_mesh(1.0, 1.0, 1.0), at(2.0, 0.0, 0.0), ChildOf(body)));
    let ball = sim.ball(0.2, at(-2.2, 1.0, 0.3));
    sim.run(1.0);
    let hit = sim.cast_down(Vec3::new(-2.0, 5.0, 0.0), default()).unwrap();
    assert!(
        (hit.distance - 4.5).abs() < 1e-3
            && hit.normal.abs_diff_eq(Vec3::Y, 1e-5)
            && hit.body == Some(body)
    );
    assert_eq!(sim.cast_down(Vec3::new(2.0, 5.0, 0.0), default()), None);
    assert_near(sim.position(ball).y, 0.7, 1e-3);
}

#[test]
fn colliders_know_their_body_and_their_box() {
    let mut sim = Sim::new().weightless();
    let [first, second] = [Vec3::X, Vec3::ZERO]
        .map(|velocity| sim.cube(1.0, (LinearVelocity(velocity), CollisionLayers::NONE)));
    let child = sim.spawn((Collider::sphere(0.5), at(0.0, 2.0, 0.0), ChildOf(first)));
    sim.run(1.0);
    assert!(
        sim.get::<ColliderOf>(child).body == first
            && sim.get::<RigidBodyColliders>(first).len() == 2
    );
    let aabb = *sim.get::<ColliderAabb>(child);
    assert!(
        aabb.center().abs_diff_eq(Vec3::new(1.0, 2.0, 0.0), 1e-4)
            && aabb.size().abs_diff_eq(Vec3::ONE, 1e-5)
    );
    sim.edit(child).insert(ChildOf(second));
    sim.update();
    assert!(
        sim.get::<ColliderOf>(child).body == second
            && sim.get::<RigidBodyColliders>(first).len() == 1
    );
    sim.edit(child).remove::<ChildOf>();
    sim.update();
    assert!(!sim.has::<ColliderOf>(child));
}

#[test]
fn each_entity_adds_its_own_mass_unless_the_body_says_otherwise() {
    let mut sim = Sim::new().weightless();
    let body = sim.cube(1.0, Mass(3.0));
    let child = sim.spawn((Collider::cuboid(1.0, 1.0, 1.0), at(4.0, 0.0, 0.0), ChildOf(body)));
    sim.spawn((Collider::sphere(5.0), Sensor, ChildOf(body)));
    let expect = |sim: &mut Sim, mass: f32, center: f32, inertia: f32| {
        sim.update();
        assert_near(sim.get::<ComputedMass>(body).value(), mass, 1e-4);
        assert_near(sim.get::<ComputedCenterOfMass>(body).x, center, 1e-4);
        assert_near(sim.get::<ComputedAngularInertia>(body).tensor().y_axis.y, inertia, 1e-3);
    };
    // Two cubes, m/6 each about their centres, and m₁m₂d²/(m₁ + m₂) between them.
    expect(&mut sim, 4.0, 1.0, 4.0 / 6.0 + 12.0);
    sim.edit(child).insert((Mass(3.0), ColliderDisabled));
    expect(&mut sim, 6.0, 2.0, 25.0);
    sim.edit(body).insert(NoAutoMass);
    expect(&mut sim, 3.0, 2.0, 12.5);
    sim.edit(body).insert((
        NoAutoCenterOfMass,
        CenterOfMass::new(-1.0, 0.0, 0.0),
        NoAutoAngularInertia,
        AngularInertia::default(),
    ));
    expect(&mut sim, 3.0, -1.0, 1.0);
    sim.edit(body)
        .remove::<(MassPropertiesBundle, NoAutoMass, NoAutoCenterOfMass, NoAutoAngularInertia)>();
    sim.edit(child).despawn();
    expect(&mut sim, 1.0, 0.0, 1.0 / 6.0);
}

#[test]
fn a_moving_body_takes_a_kinematic_child_along_and_leaves_a_sleeping_one() {
    let mut sim = Sim::new();
    sim.floor();
    let parent = sim.ball(0.5, (at(0.0, 5.0, 0.0), GravityScale(0.0), LinearVelocity(Vec3::X)));
    let sleeper = sim.cube(1.0, (at(0.0, -4.5, 0.0), ChildOf(parent)));
    let follower = sim.spawn((RigidBody::Kinematic, at(0.0, 2.0, 0.0), ChildOf(parent)));
    sim.run(3.0);
    let shown = |entity| sim.get::<GlobalTransform>(entity).translation();
    assert!(sim.is_asleep(sleeper) && shown(sleeper).abs_diff_eq(Vec3::Y * 0.5, 1e-3));
    assert!(shown(follower).abs_diff_eq(Vec3::new(3.0, 7.0, 0.0), 1e-3));
    assert_under(sim.get::<Position>(follower).distance(shown(follower)), 0.05);
}

#[test]
fn a_disabled_body_is_held_with_its_joint_off_and_then_carries_on() {
    let mut sim = Sim::new().weightless();
    let [held, other] =
        [0.0, 2.0].map(|y| sim.ball(0.5, (at(0.0, y, 0.0), LinearVelocity(Vec3::X))));
    sim.spawn(Joint::distance(held, other).with_limits(0.0, 2.0));
    sim.update();
    sim.edit(held).insert(RigidBodyDisabled);
    sim.run(1.0);
    assert!(sim.position(held).x < 0.02 && sim.position(other).x > 1.0);
    assert!(sim.cast_down(Vec3::Y * 5.0, default()).is_some());
    sim.edit(other).despawn();
    sim.edit(held).remove::<RigidBodyDisabled>();
    sim.run(1.0);
    assert_near(sim.position(held).x, 1.0, 0.02);
}

#[test]
fn the_colliders_of_a_disabled_body_go_with_it_and_it_returns_where_it_was_put() {
    let mut sim = Sim::new().weightless();
    let body = sim.spawn((RigidBody::Dynamic, at(3.0, 0.0, 0.0)));
    sim.spawn((Collider::sphere(0.5), ChildOf(body)));
    sim.update();
    sim.edit(body).insert((Disabled, at(6.0, 0.0, 0.0)));
    sim.steps(5);
    let found = |sim: &mut Sim| {
        [0.0, 3.0, 6.0].map(|x| sim.cast_down(Vec3::new(x, 5.0, 0.0), default()).is_some())
    };
    assert_eq!(found(&mut sim), [false; 3]);
    sim.edit(body).remove::<Disabled>();
    sim.update();
    assert_eq!(found(&mut sim), [false, false, true]);
}

#[test]
fn editing_one_collider_of_a_level_wakes_only_what_rests_on_it() {
    let mut sim = Sim::new();
    let level = sim.anchor();
    let tiles = [0.0, 5.0]
        .map(|x| sim.spawn((Collider::cuboid(2.0, 1.0, 2.0), at(x, -0.5, 0.0), ChildOf(level))));
    let cubes = [0.0, 5.0].map(|x| sim.cube(1.0, at(x, 0.5, 0.0)));
    sim.run(1.0);
    sim.edit(tiles[1]).insert(at(5.0, -1.5, 0.0));
    sim.watch(1.0, |sim| assert!(sim.is_asleep(cubes[0])));
    assert_near(sim.position(cubes[1]).y, -0.5, 2e-3);
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let (mut sim, limit) = (Sim::new(), bevy_cairn::limits::MAX_NESTING);
    let root = sim.spawn(Transform::default());
    let deepest =
        (0..limit).fold(root, |parent, _| sim.spawn((Transform::default(), ChildOf(parent))));
    sim.edit(deepest).insert(Collider::sphere(1.0));
    let nest = |part, _| ColliderConstructor::compound(vec![(Vec3::ZERO, Quat::IDENTITY, part)]);
    let nested = sim.spawn((0..=limit).fold(ColliderConstructor::Sphere { radius: 1.0 }, nest));
    sim.steps(2);
    for entity in [deepest, nested] {
        assert!(
            sim.errors()
                .iter()
                .any(|error| error.entity == Some(entity) && error.to_string().contains("levels"))
        );
    }
}
