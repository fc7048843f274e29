//! Snapshots, in memory and as bytes.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_scenes::{BodyKind, hard, machines};
use fastrand::Rng;

use crate::sim::*;

/// The hash after each of some steps, and the contacts that start and end meanwhile, by id.
fn future(sim: &mut Sim, steps: usize) -> (Vec<u64>, Vec<[PhysicsId; 2]>) {
    let (starts, ends) = sim.events();
    let step = |_| {
        sim.update();
        sim.world().physics_hash()
    };
    let hashes = (0..steps).map(step).collect();
    let started = sim.log::<CollisionStart>()[starts..]
        .iter()
        .map(|start| [start.collider1, start.collider2]);
    let ended = sim.log::<CollisionEnd>()[ends..].iter().map(|end| [end.collider1, end.collider2]);
    (hashes, started.chain(ended).map(|pair| pair.map(|entity| *sim.get(entity))).collect())
}

/// A kinematic plough at 2 m/s, about to hit crates of several shapes, some joined, on a mesh.
fn plough(crates: u64) -> Sim {
    let mut sim = Sim::new();
    sim.spawn((
        PhysicsId(1000),
        flat_mesh([6, 6], 10.0),
        Transform::from_scale(Vec3::new(1.0, 1.0, -0.7)),
    ));
    sim.spawn((
        PhysicsId(1001),
        RigidBody::Kinematic,
        Collider::cuboid(0.3, 2.0, 4.0),
        at(-2.0, 1.0, 1.0),
        LinearVelocity(Vec3::X * 2.0),
    ));
    let shapes = [
        Collider::cuboid(0.5, 0.5, 0.5),
        Collider::cylinder(0.25, 0.5),
        Collider::convex_hull_from_mesh(&Cuboid::from_length(0.5).into()).unwrap(),
    ];
    for i in 0..crates {
        let place =
            at(0.6 * (i % 5) as f32, 0.25 + 0.5 * (i / 20) as f32, 0.6 * (i / 5 % 4) as f32);
        let body = sim.spawn((
            PhysicsId(i),
            RigidBody::Dynamic,
            shapes[i as usize % 3].clone(),
            place,
            CollisionEventsEnabled,
        ));
        sim.bodies.push(body);
    }
    let rope = Joint::distance(sim.bodies[0], sim.bodies[1]).with_limits(0.0, 0.7);
    sim.spawn((PhysicsId(1002), rope));
    sim
}

#[test]
fn a_snapshot_taken_in_dense_contact_has_the_same_future_also_as_bytes_in_another_app() {
    let mut sim = plough(60);
    for i in 0..12 {
        let place = at(4.5 + 0.6 * i as f32, 0.2, 0.37 * (i % 6) as f32);
        sim.ball(0.2, (PhysicsId(2000 + i), place));
    }
    sim.steps(100);
    let snapshot = sim.world_mut().snapshot_physics();
    let expected = future(&mut sim, 400);
    assert!(expected.1.len() > 5, "only {} events to compare", expected.1.len());
    assert!(sim.world_mut().restore_physics(&snapshot.clone()).is_empty());
    assert_eq!(sim.world().physics_hash(), snapshot.state_hash());
    assert!(future(&mut sim, 400) == expected);

    let bytes = snapshot.to_bytes(sim.world()).unwrap();
    for mut other in [Sim::new(), plough(7)] {
        other.steps(3);
        let read = PhysicsSnapshot::from_bytes(&bytes, other.world()).unwrap();
        other.world_mut().restore_physics(&read);
        assert!(future(&mut other, 400) == expected);
    }
}

#[test]
fn remembered_loads_are_in_a_snapshots_bytes() {
    for scene in [hard::anvil(1e4, 0.0), hard::arch(0.11), machines::slider_crank()] {
        let [mut sim, mut other] = [Sim::of(&scene), Sim::new()];
        other.insert_resource(*sim.world().resource::<Time<Fixed>>());
        sim.steps(20);
        let bytes = sim.world_mut().snapshot_physics().to_bytes(sim.world()).unwrap();
        let read = PhysicsSnapshot::from_bytes(&bytes, other.world()).unwrap();
        other.world_mut().restore_physics(&read);
        assert!(future(&mut other, 60) == future(&mut sim, 60));
    }
}

#[test]
#[ignore = "long"]
fn any_edits_are_undone_and_those_that_were_pending_are_kept() {
    for seed in 0..40 {
        let (mut sim, mut entities, mut rng) = (Sim::new(), Vec::new(), Rng::with_seed(seed));
        sim.spawn((Collider::half_space(Vec3::Y), at(0.0, -2.0, 0.0)));
        let mut meddle = |sim: &mut Sim, entities: &mut Vec<_>, rounds| {
            for _ in 0..rounds {
                sim.update();
                (0..3).for_each(|_| crate::edits::edit(sim, entities, &mut rng));
            }
        };
        let hashes = |sim: &mut Sim| -> Vec<_> {
            (0..20).map(|_| (sim.update(), sim.world().physics_hash()).1).collect()
        };
        meddle(&mut sim, &mut entities, 40);
        let snapshot = sim.world_mut().snapshot_physics();
        let read =
            PhysicsSnapshot::from_bytes(&snapshot.to_bytes(sim.world()).unwrap(), sim.world())
                .unwrap();
        let expected = hashes(&mut sim);
        for (form, snapshot) in [&snapshot, &snapshot, &read].into_iter().enumerate() {
            meddle(&mut sim, &mut entities, 30);
            sim.world_mut().restore_physics(snapshot);
            assert!(hashes(&mut sim) == expected, "seed {seed}, form {form}");
        }
    }
}

#[derive(Component, Clone, Debug, PartialEq, Reflect)]
struct Target(#[entities] Entity, u8);

#[derive(Resource, Clone, Debug, PartialEq, Reflect)]
struct Score(u32);

#[test]
fn a_restore_respawns_and_despawns_and_holds_what_other_plugins_add() {
    let mut sim = Sim::new();
    sim.snapshot_component::<Target>().snapshot_resource::<Score>().insert_resource(Score(1));
    let parent = sim.spawn(at(0.0, 5.0, 0.0));
    let prey = sim.ball(0.5, (Mass(3.0), ChildOf(parent)));
    let hunter = sim.ball(0.5, (at(3.0, 0.0, 0.0), Target(prey, 1), Name::new("kept")));
    sim.steps(5);
    let (snapshot, place) = (sim.world_mut().snapshot_physics(), sim.position(prey));

    sim.edit(parent).despawn();
    sim.edit(hunter).insert((Target(hunter, 2), Sensor));
    sim.insert_resource(Score(2)).insert_resource(Gravity::ZERO);
    let late = sim.ball(0.5, ());
    sim.steps(5);
    let renamed = sim.world_mut().restore_physics(&snapshot);
    let prey = renamed[&prey];
    assert!(
        sim.world().get_entity(late).is_err()
            && !sim.has::<Sensor>(hunter)
            && sim.has::<Name>(hunter)
    );
    assert_eq!(
        (sim.position(prey), sim.get::<Mass>(prey), sim.get::<ChildOf>(prey).parent()),
        (place, &Mass(3.0), renamed[&parent])
    );
    assert_eq!(
        (sim.get::<Target>(hunter), sim.world().resource::<Score>()),
        (&Target(prey, 1), &Score(1))
    );
    assert_eq!((sim.stats().step, *sim.world().resource::<Gravity>()), (5, default()));
    assert_eq!(sim.cast_down(Vec3::Y * 9.0, default()).unwrap().entity, prey);

    let refusal =
        PhysicsSnapshot::from_bytes(&snapshot.to_bytes(sim.world()).unwrap(), Sim::new().world())
            .err()
            .unwrap();
    assert!(refusal.to_string().contains("Target"), "{refusal}");
}

#[test]
fn steps_by_hand_are_steps_and_ids_make_the_order_of_spawning_irrelevant() {
    let hash = |order: [u64; 4], by_hand: bool| {
        let mut sim = Sim::new();
        for id in order {
            let place = at(0.1 * id as f32, id as f32, 0.0);
            if id == 0 {
                sim.spawn((PhysicsId(0), Collider::half_space(Vec3::Y)))
            } else {
                sim.cube(0.9, (PhysicsId(id), place))
            };
        }
        if by_hand {
            sim.world_mut().resource_mut::<Time<Physics>>().pause();
            (0..50).for_each(|_| {
                sim.world_mut().step_physics(std::time::Duration::from_micros(15_625))
            });
        }
        sim.steps(50);
        sim.world().physics_hash()
    };
    assert_eq!(hash([0, 1, 2, 3], false), hash([3, 1, 0, 2], true));
}

#[test]
fn a_truncated_damaged_or_newer_snapshot_is_refused() {
    let mut sim = plough(3);
    sim.steps(70);
    let (bytes, mut rng) =
        (sim.world_mut().snapshot_physics().to_bytes(sim.world()).unwrap(), Rng::with_seed(1));
    let refusal =
        |bytes: &[u8]| PhysicsSnapshot::from_bytes(bytes, sim.world()).err().unwrap().to_string();
    for place in (0..40).chain((0..200).map(|_| rng.usize(..bytes.len()))) {
        let mut damaged = bytes.clone();
        damaged[place] ^= 1;
        assert!(
            refusal(&bytes[..place]).contains("snapshot") && refusal(&damaged).contains("snapshot")
        );
    }
    assert_eq!(bytes[8..12], [2, 0, 0, 0]);
    assert!(
        refusal(&[&bytes[..8], &[3, 0, 0, 0], &bytes[12..]].concat()).contains("later release")
    );
}

/// Later releases may step differently, so this asks only that everything is there and carries on.
#[test]
fn a_snapshot_of_the_first_format_opens() {
    let mut expected = plough(6);
    expected.steps(70);
    let mut sim = Sim::new();
    let snapshot =
        PhysicsSnapshot::from_bytes(include_bytes!("../fixtures/snapshot_v1.bin"), sim.world())
            .unwrap();
    sim.world_mut().restore_physics(&snapshot);
    [&mut sim, &mut expected].into_iter().for_each(|sim| sim.steps(5));
    assert_eq!(
        (sim.stats().step, sim.stats().bodies, sim.stats().joints, sim.errors()),
        (75, 8, 1, &[][..])
    );
    let world = sim.world_mut();
    let crates: Vec<_> =
        world.query::<(&PhysicsId, &Position)>().iter(world).filter(|(id, _)| id.0 < 6).collect();
    assert_eq!(crates.len(), 6);
    crates.iter().for_each(|(id, position)| {
        assert_under(position.distance(expected.position(expected.bodies[id.0 as usize])), 0.05)
    });
}

/// The checksum catches accidents. This is for bytes that were made to pass it.
#[test]
fn a_forged_snapshot_is_refused_or_runs() {
    let mut sim = plough(3);
    sim.steps(40);
    let bytes = sim.world_mut().snapshot_physics().to_bytes(sim.world()).unwrap();
    let (mut rng, mut opened) = (Rng::with_seed(3), 0);
    for _ in 0..3000 {
        let mut forged = bytes.clone();
        let at = rng.usize(20..bytes.len());
        forged[at] = if rng.bool() { rng.u8(..8) } else { rng.u8(..) };
        let sum = xxhash_rust::xxh3::xxh3_64(&forged[20..]);
        forged[12..20].copy_from_slice(&sum.to_le_bytes());
        if let Ok(snapshot) = PhysicsSnapshot::from_bytes(&forged, sim.world()) {
            sim.world_mut().restore_physics(&snapshot);
            sim.steps(2);
            opened += 1;
        }
    }
    assert!((100..2900).contains(&opened), "{opened}");
}

#[test]
fn a_saved_game_of_any_family_of_the_audit_opens_and_has_the_same_future() {
    use cairn_audit::{Survey, Topic, Trial};
    let families =
        ["statics", "motion", "containment"].map(|it| Topic::find(it).unwrap().families());
    let scenes = Survey::scenes(1, families.into_iter().flatten().collect::<Vec<_>>()).take(200);
    for parameters in scenes {
        let scene = Trial::new(&parameters).scene;
        // The game's own systems drive those that are pulled or moved, and are not saved.
        if scene.bodies.len() > 20
            || scene.bodies.iter().any(|it| it.pull.is_some() || it.kind == BodyKind::Kinematic)
        {
            continue;
        }
        let [mut sim, mut other] = [Sim::of(&scene), Sim::new()];
        other.insert_resource(*sim.world().resource::<Time<Fixed>>());
        sim.steps(4);
        other.load(&sim.save()).unwrap_or_else(|cause| panic!("{parameters}: {cause}"));
        let [ours, theirs] = [sim, other].map(|mut it| (it.steps(4), it.world().physics_hash()).1);
        assert_eq!(ours, theirs, "{parameters}");
    }
}

#[test]
fn a_restore_takes_a_collider_off_a_parent_that_has_become_a_body_since() {
    let mut sim = Sim::new();
    let parent = sim.spawn((InSnapshots, at(0.0, 1.0, 0.0)));
    let child = sim.spawn((Collider::sphere(0.5), ChildOf(parent)));
    sim.steps(2);
    let snapshot = sim.world_mut().snapshot_physics();
    sim.edit(parent).insert(RigidBody::Static);
    sim.update();
    assert_eq!(sim.get::<ColliderOf>(child).body, parent);
    sim.world_mut().restore_physics(&snapshot);
    sim.update();
    assert!(!sim.has::<ColliderOf>(child));
}
