//! Random edits of the ECS, against a world that is built afresh from it after each.

use bevy::ecs::entity::EntityHashMap;
use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use fastrand::Rng;

use crate::sim::*;

/// Despawns whatever starts to touch it.
#[derive(Component, Clone)]
struct Deadly;

fn random_collider(rng: &mut Rng) -> Collider {
    let size = 0.4 + rng.f32();
    match rng.usize(..7) {
        0 => Collider::sphere(0.5 * size),
        1 => Collider::cuboid(size, 0.5, 1.0),
        2 => Collider::capsule(0.3, size),
        3 => Collider::cylinder(0.4, size),
        4 => box_mesh(size, 1.0, 0.7),
        5 => Collider::voxels(Vec3::splat(0.5), &[IVec3::ZERO, IVec3::X, IVec3::Y]),
        _ => flat_mesh([3, 2], size),
    }
}

fn toggle<C: Component>(entity: &mut EntityWorldMut, component: C) {
    if entity.contains::<C>() {
        entity.remove::<C>()
    } else {
        entity.insert(component)
    };
}

pub fn edit(sim: &mut Sim, entities: &mut Vec<Entity>, rng: &mut Rng) {
    entities.retain(|&entity| sim.world().get_entity(entity).is_ok());
    let place =
        Transform::from_translation(random_vector(rng) * 2.0).with_rotation(random_rotation(rng));
    if entities.len() < 14 {
        entities.push(sim.spawn((place, random_collider(rng), CollisionEventsEnabled)));
    }
    let [target, other] = [(); 2].map(|()| entities[rng.usize(..entities.len())]);
    let is_above = std::iter::successors(Some(other), |&entity| {
        Some(sim.world().get::<ChildOf>(entity)?.parent())
    })
    .any(|entity| entity == target);
    let kind = [RigidBody::Dynamic, RigidBody::Dynamic, RigidBody::Kinematic, RigidBody::Static]
        [rng.usize(..4)];
    let scale = [Vec3::ONE, Vec3::splat(0.8), Vec3::new(-1.0, 1.0, 1.0), Vec3::new(1.2, 0.8, 1.0)]
        [rng.usize(..4)];
    let mut entity = sim.edit(target);
    match rng.usize(..29) {
        0..=2 => _ = entity.insert(kind),
        3 => _ = entity.remove::<RigidBody>(),
        4 | 5 => _ = entity.insert(random_collider(rng)),
        6 => _ = entity.remove::<Collider>(),
        7 | 8 if !is_above => _ = entity.insert(ChildOf(other)),
        9 => _ = entity.remove::<ChildOf>(),
        10 => _ = entity.insert(place.with_scale(scale)),
        11 if entity.contains::<RigidBody>() && !entity.contains::<Disabled>() => {
            _ = entity.insert(Position(place.translation))
        }
        12 => entity.get_mut::<Transform>().unwrap().scale = scale,
        13 => entity.get_mut::<Transform>().unwrap().translation.x += 0.05,
        14 => _ = entity.insert(LinearVelocity(random_vector(rng))),
        15 => toggle(&mut entity, Mass(0.5 + rng.f32())),
        16 => toggle(&mut entity, ColliderDensity(2.0)),
        17 => toggle(&mut entity, Sensor),
        18 => toggle(&mut entity, ColliderDisabled),
        19 => toggle(&mut entity, RigidBodyDisabled),
        20 => toggle(&mut entity, Disabled),
        21 => toggle(&mut entity, CollisionEventsEnabled),
        22 => toggle(&mut entity, CollisionLayers::from_bits(2, 3)),
        23 => toggle(&mut entity, CollidingEntities::default()),
        24 => toggle(&mut entity, Deadly),
        25 => entity.despawn(),
        26 => {
            let clone = entity.clone_and_spawn();
            sim.edit(clone).insert(place);
            entities.push(clone);
        }
        27 => _ = entity.remove::<(LinearVelocity, Rotation)>(),
        28 if entity.contains::<RigidBody>() => _ = entity.insert(Position::PLACEHOLDER),
        _ => {}
    }
}

/// A paused world with the same descriptions, and which entity there stands for which here.
fn rebuild(sim: &Sim, entities: &[Entity]) -> (Sim, EntityHashMap<Entity>) {
    let mut fresh = Sim::new();
    fresh.world_mut().resource_mut::<Time<Physics>>().pause();
    let map: EntityHashMap<_> = entities.iter().map(|&entity| (entity, fresh.spawn(()))).collect();
    for &entity in entities {
        let (old, mut new) = (sim.world().entity(entity), fresh.edit(map[&entity]));
        macro_rules! copy {
            ($($component:ty),*) => {$(old.get::<$component>().into_iter().for_each(|component| _ = new.insert(component.clone()));)*};
        }
        copy!(
            Transform,
            RigidBody,
            Collider,
            Mass,
            ColliderDensity,
            Sensor,
            ColliderDisabled,
            RigidBodyDisabled,
            Disabled,
            CollisionLayers
        );
        old.get::<ChildOf>()
            .into_iter()
            .for_each(|parent| _ = new.insert(ChildOf(map[&parent.parent()])));
    }
    fresh.update();
    (fresh, map)
}

/// Whether it is part of a body that physics turns inside an uneven scale. The ECS would shear that as it turns, but
/// a rigid body keeps its shape.
fn is_sheared(sim: &Sim, entity: Entity) -> bool {
    let parent = |&entity: &Entity| Some(sim.world().get::<ChildOf>(entity)?.parent());
    std::iter::successors(Some(entity), parent)
        .skip_while(|&entity| match sim.world().get(entity) {
            Some(RigidBody::Kinematic) => sim.spin(entity) == Vec3::ZERO,
            kind => kind != Some(&RigidBody::Dynamic),
        })
        .skip(1)
        .map(|above| sim.get::<Transform>(above).scale)
        .any(|scale| scale != Vec3::splat(scale.x))
}

/// A kinematic body that was moved before a pause waits for the next step. This takes that step if there is such a body,
/// so briefly that nothing else moves.
fn finish_kinematic_moves(sim: &mut Sim, entities: &[Entity]) {
    let (fresh, map) = rebuild(sim, entities);
    let is_on_its_way = |&body: &Entity| {
        sim.world().get(body) == Some(&RigidBody::Kinematic)
            && !sim.has::<Disabled>(body)
            && !(sim.get::<Position>(body).abs_diff_eq(fresh.get::<Position>(map[&body]).0, 1e-5)
                && sim.get::<Rotation>(body).abs_diff_eq(fresh.get::<Rotation>(map[&body]).0, 1e-5))
    };
    if entities.iter().any(is_on_its_way) {
        sim.world_mut().step_physics(std::time::Duration::from_micros(2));
        sim.steps(3);
    }
}

fn assert_agrees(sim: &mut Sim, entities: &mut Vec<Entity>, rng: &mut Rng) {
    entities.retain(|&entity| sim.exists(entity));
    finish_kinematic_moves(sim, entities);
    entities.retain(|&entity| sim.exists(entity));
    let (mut fresh, map) = rebuild(sim, entities);
    let entities: Vec<_> =
        entities.iter().copied().filter(|&entity| !is_sheared(sim, entity)).collect();
    for &entity in entities.iter().filter(|&&entity| !sim.has::<Disabled>(entity)) {
        let twin = map[&entity];
        if sim.has::<RigidBody>(entity) {
            assert_under(sim.get::<Position>(entity).distance(fresh.get::<Position>(twin).0), 1e-3);
            assert_within_percent(
                sim.get::<ComputedMass>(entity).value(),
                fresh.get::<ComputedMass>(twin).value(),
                0.1,
            );
            assert_under(
                sim.get::<ComputedCenterOfMass>(entity)
                    .distance(fresh.get::<ComputedCenterOfMass>(twin).0),
                2e-3,
            );
            let [ours, theirs] = [(&*sim, entity), (&fresh, twin)]
                .map(|(sim, body)| sim.get::<ComputedAngularInertia>(body).tensor());
            assert!(
                ours.abs_diff_eq(theirs, 5e-3 * theirs.x_axis.x.max(theirs.y_axis.y)),
                "{ours} for {theirs}"
            );
        }
        let owner = |sim: &Sim, entity| sim.world().get::<ColliderOf>(entity).map(|of| of.body);
        assert_eq!(owner(sim, entity).map(|body| map[&body]), owner(&fresh, twin));
    }

    // The distance from a point to a collider tells its shape, scale and place, and never hangs on a graze.
    let point = random_vector(rng) * 3.0;
    let filter =
        if rng.bool() { SpatialQueryFilter::from_mask(1).without_sensors() } else { default() };
    let distances = |sim: &mut Sim, name: &dyn Fn(Entity) -> Entity| -> Vec<_> {
        let nearest = |spatial: &SpatialQuery, entity| {
            spatial.project_point_predicate(point, true, &filter, &|found| found == entity)
        };
        sim.ask(|spatial| {
            entities
                .iter()
                .map(|&entity| {
                    nearest(&spatial, name(entity)).map_or(-1.0, |hit| hit.point.distance(point))
                })
                .collect()
        })
    };
    for (ours, theirs) in distances(sim, &|entity| entity)
        .into_iter()
        .zip(distances(&mut fresh, &|entity| map[&entity]))
    {
        assert_near(ours, theirs, 3e-3);
    }
    let count = |sim: &mut Sim| {
        sim.ask(|spatial| {
            spatial
                .aabb_intersections_with_aabb(ColliderAabb::new(Vec3::ZERO, Vec3::splat(1e6)))
                .len()
        })
    };
    assert_eq!(count(sim), count(&mut fresh));
}

/// Each round has one operation. The engine is compared as a game in a pause would see it.
#[test]
#[ignore = "long"]
fn the_engine_is_as_if_built_afresh_through_pauses_snapshots_and_restores() {
    for seed in 0..8 {
        let (mut sim, mut entities, mut rng) =
            (Sim::new().weightless(), Vec::new(), Rng::with_seed(seed));
        sim.frames_at(64.0);
        let mut saved = Vec::<(PhysicsSnapshot, Vec<Entity>)>::new();
        for round in 0..250 {
            println!("seed {seed}, round {round}");
            match rng.usize(..16) {
                0 => saved.push((sim.world_mut().snapshot_physics(), entities.clone())),
                1 => saved.push((
                    PhysicsSnapshot::from_bytes(&sim.save(), sim.world()).unwrap(),
                    entities.clone(),
                )),
                2 | 3 if !saved.is_empty() => {
                    let (snapshot, then) = &saved[rng.usize(..saved.len())];
                    let renamed = sim.world_mut().try_restore_physics(snapshot).unwrap();
                    entities.extend(then.iter().map(|it| *renamed.get(it).unwrap_or(it)));
                    entities.sort();
                    entities.dedup();
                }
                4 => sim.world_mut().step_physics(std::time::Duration::from_millis(20)),
                _ => edit(&mut sim, &mut entities, &mut rng),
            }
            if rng.bool() {
                sim.world_mut().resource_mut::<Time<Virtual>>().unpause();
                sim.update();
            }
            if rng.usize(..4) > 0 {
                sim.world_mut().resource_mut::<Time<Virtual>>().pause();
                sim.steps(3);
                assert_agrees(&mut sim, &mut entities, &mut rng);
            }
        }
        assert_eq!(sim.errors(), []);
    }
}

#[test]
#[ignore = "long"]
fn after_any_edits_the_engine_is_as_if_built_afresh_and_every_start_has_one_end() {
    let mut total = 0;
    for seed in 0..6 {
        let (mut sim, mut entities, mut rng) =
            (Sim::new().weightless(), Vec::new(), Rng::with_seed(seed));
        sim.add_observer(
            |start: On<CollisionStart>, deadly: Query<(), With<Deadly>>, mut commands: Commands| {
                if deadly.contains(start.collider1) {
                    commands.entity(start.collider2).try_despawn();
                }
            },
        );
        for round in 0..150 {
            println!("seed {seed}, round {round}");
            (0..rng.usize(1..5)).for_each(|_| edit(&mut sim, &mut entities, &mut rng));
            sim.update();
            // An observer's despawn, and a body that follows its parent, reach the engine in the next run.
            sim.world_mut().resource_mut::<Time<Physics>>().pause();
            sim.steps(3);
            assert_agrees(&mut sim, &mut entities, &mut rng);
            sim.world_mut().resource_mut::<Time<Physics>>().unpause();

            let mut open = std::collections::HashMap::<_, i32>::new();
            let starts = sim
                .log::<CollisionStart>()
                .iter()
                .map(|start| (start.collider1, start.collider2, 1));
            for (a, b, change) in starts.chain(
                sim.log::<CollisionEnd>().iter().map(|end| (end.collider1, end.collider2, -1)),
            ) {
                *open.entry((a.min(b), a.max(b))).or_default() += change;
            }
            assert!(open.values().all(|count| (0..=1).contains(count)));
        }
        entities.iter().for_each(|&entity| _ = sim.world_mut().try_despawn(entity));
        sim.update();
        assert_eq!(
            (sim.events().0, sim.errors(), sim.stats().bodies),
            (sim.events().1, &[][..], 0)
        );
        total += sim.events().0;
    }
    assert!(total > 30, "only {total} contacts started");
}
