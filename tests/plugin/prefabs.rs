//! Scenes under a root, clones, and models as they are exported.

use bevy::asset::RenderAssetUsages;
use bevy::mesh::PrimitiveTopology;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

fn cube() -> Collider {
    Collider::cuboid(1.0, 1.0, 1.0)
}

impl Sim {
    fn asset(&mut self, scene: World) -> WorldAssetRoot {
        WorldAssetRoot(
            self.world_mut().resource_mut::<Assets<WorldAsset>>().add(WorldAsset::new(scene)),
        )
    }

    fn scene(&mut self, bundle: impl Bundle) -> WorldAssetRoot {
        let mut scene = World::new();
        scene.spawn(bundle);
        self.asset(scene)
    }

    fn prefab(&mut self, source: &World, entities: &[Entity]) -> DynamicWorldRoot {
        let types = self.world().resource::<AppTypeRegistry>().clone();
        let prefab = DynamicWorldBuilder::from_world(source, &types.read())
            .extract_entities(entities.iter().copied())
            .build();
        DynamicWorldRoot(self.world_mut().resource_mut::<Assets<DynamicWorld>>().add(prefab))
    }
}

#[test]
fn a_world_asset_with_a_body_spawns_at_its_root() {
    let mut sim = Sim::with_assets();
    sim.floor();
    let scene = sim.scene((RigidBody::Dynamic, cube(), RayCaster::default(), at(0.0, 3.0, 0.0)));
    sim.spawn((scene, at(10.0, 0.0, 0.0)));
    sim.run(2.0);
    assert_eq!((sim.top(10.0), sim.top(0.0), sim.errors()), (Some(1.0), Some(0.0), &[][..]));
}

/// The roots are turned half round, so what lies at x = 2 in the prefab is 2 m before its root.
#[test]
fn prefabs_follow_their_roots_whether_or_not_physics_has_run_on_their_source() {
    let mut live = Sim::new();
    for (source, is_live) in [(&mut World::new(), false), (live.world_mut(), true)] {
        let parent = source.spawn(at(2.0, 0.0, 0.0)).id();
        let nested =
            source.spawn((RigidBody::Static, cube(), at(0.0, 1.0, 0.0), ChildOf(parent))).id();
        let placed =
            source.spawn((RigidBody::Static, cube(), Position::from_xyz(4.0, 2.0, 0.0))).id();
        if is_live {
            source.step_physics(std::time::Duration::from_millis(10));
        }
        let mut sim = Sim::with_assets();
        let prefab = sim.prefab(source, &[parent, nested, placed]);
        for x in [10.0, 20.0] {
            sim.spawn((prefab.clone(), at(x, 0.0, 0.0).looking_to(Vec3::Z, Vec3::Y)));
        }
        sim.steps(3);
        let tops = [2.0, 4.0, 8.0, 6.0, 18.0, 16.0].map(|x| sim.top(x));
        assert_eq!(tops, [None, None, Some(1.5), Some(2.5), Some(1.5), Some(2.5)]);
    }
}

#[test]
fn a_joint_that_a_scene_anchors_in_its_world_is_anchored_at_its_root() {
    let (mut sim, mut scene) = (Sim::with_assets(), World::new());
    let post = scene.spawn(RigidBody::Static).id();
    let bob = scene
        .spawn((
            RigidBody::Dynamic,
            cube(),
            AngularDamping(5.0),
            LinearDamping(2.0),
            at(2.0, 0.0, 0.0),
        ))
        .id();
    scene.spawn(Joint::spherical(post, bob).with_anchor(Vec3::ZERO));
    let scene = sim.asset(scene);
    sim.spawn((scene, at(10.0, 0.0, 0.0)));
    sim.run(10.0);
    assert_eq!(sim.top(10.0), Some(-1.5));
}

#[test]
fn a_clone_takes_its_new_transform_and_falls_though_the_original_sleeps() {
    let mut sim = Sim::new();
    sim.floor();
    let parent = sim.spawn(at(-3.0, 0.0, 0.0));
    let original = sim.cube(1.0, (at(3.0, 0.5, 0.0), ChildOf(parent)));
    sim.run(2.0);
    assert!(sim.is_asleep(original));
    let clone = sim.edit(original).clone_and_spawn();
    sim.edit(clone).insert(at(13.0, 2.0, 0.0));
    sim.run(2.0);
    assert_eq!([0.0, 10.0].map(|x| sim.top(x)), [Some(1.0); 2]);
    assert!(sim.is_asleep(original) && sim.get::<ColliderOf>(clone).body == clone);
}

#[test]
fn a_clone_takes_a_position_that_the_game_gave_the_original() {
    let mut sim = Sim::new();
    let original = sim.spawn((RigidBody::Static, cube(), Position::from_xyz(5.0, 0.0, 0.0)));
    sim.edit(original).clone_and_spawn();
    sim.edit(original).despawn();
    sim.update();
    assert_eq!([0.0, 5.0].map(|x| sim.top(x)), [None, Some(0.5)]);
}

#[test]
fn a_clone_has_no_id_so_a_saved_game_finds_the_original() {
    let level = || {
        let mut sim = Sim::new().weightless();
        let body = sim.cube(1.0, PhysicsId(7));
        (sim, body)
    };
    let (mut first, body) = level();
    first.edit(body).insert(at(5.0, 0.0, 0.0));
    first.update();
    let (mut second, body) = level();
    let clone = second.edit(body).clone_and_spawn();
    assert!(!second.has::<PhysicsId>(clone));
    second.load(&first.save()).unwrap();
    assert!(second.position(body).x == 5.0 && !second.exists(clone));
}

#[test]
fn an_id_goes_with_components_that_are_moved() {
    let mut sim = Sim::new();
    let (old, new) = (sim.cube(1.0, PhysicsId(7)), sim.spawn(()));
    sim.edit(old).move_components::<(RigidBody, Collider, PhysicsId)>(new);
    assert!(*sim.get::<PhysicsId>(new) == PhysicsId(7) && !sim.has::<PhysicsId>(old));
}

#[test]
fn a_body_that_another_is_cloned_onto_becomes_a_second_one_and_keeps_its_id() {
    for (settling_time, moved) in [(0.0, true), (0.1, true), (2.0, true), (2.0, false)] {
        let mut sim = Sim::new();
        sim.floor();
        let original = sim.cube(1.0, (Mass(3.0), PhysicsId(1), at(0.0, 0.5, 0.0)));
        let target = sim.ball(0.2, (PhysicsId(2), at(10.0, 0.2, 0.0)));
        sim.run(settling_time);
        sim.edit(original).clone_with_opt_out(target, |_| {});
        if moved {
            sim.edit(target).insert(at(5.0, 2.0, 0.0));
        } else {
            sim.edit(original).insert(at(5.0, 2.0, 0.0));
        }
        sim.run(2.0);
        assert_eq!([0.0, 5.0, 10.0].map(|x| sim.top(x)), [Some(1.0), Some(1.0), Some(0.0)]);
        let hit = sim.cast_down(Vec3::new(5.0, 9.0, 0.0), default()).unwrap();
        assert_eq!(hit.entity, if moved { target } else { original });
        assert_eq!(sim.get::<ColliderOf>(target).body, target);
        assert_eq!(sim.get::<ComputedMass>(target).value(), 3.0);
        assert_eq!(*sim.get::<PhysicsId>(target), PhysicsId(2));
        assert_eq!((sim.stats().bodies, sim.errors()), (3, &[][..]));
    }
}

#[test]
fn a_body_that_another_is_cloned_onto_keeps_its_joint() {
    let mut sim = Sim::new();
    let original = sim.cube(1.0, (Mass(3.0), at(5.0, -2.0, 0.0)));
    let (post, target) = (sim.anchor(), sim.ball(0.2, at(0.0, -2.0, 0.0)));
    for body in [original, target] {
        let anchor = sim.position(body).with_y(0.0);
        sim.spawn(Joint::spherical(post, body).with_anchor(anchor));
    }
    sim.steps(5);
    sim.edit(original).clone_with_opt_out(target, |_| {});
    sim.edit(target).insert(at(0.0, -2.0, 0.0));
    sim.run(1.0);
    assert_eq!([0.0, 5.0].map(|x| sim.top(x)), [Some(-1.5); 2]);
    assert_eq!((sim.stats().bodies, sim.stats().joints, sim.errors()), (3, 2, &[][..]));
}

#[test]
fn a_cloned_ragdoll_gets_limbs_of_its_own() {
    let mut sim = Sim::with_assets();
    let original = sim.spawn(leg());
    sim.steps(2);
    let clone = sim.edit(original).clone_and_spawn_with_opt_out(|it| _ = it.linked_cloning(true));
    sim.steps(2);
    for root in [original, clone] {
        let limbs = sim.get::<RagdollLimbs>(root);
        assert!(limbs.len() == 3 && limbs.iter().all(|&it| sim.get::<Limb>(it).ragdoll == root));
    }
}

#[test]
fn a_swapped_level_gets_its_colliders() {
    for frames in [0, 1, 2, 10] {
        let mut sim = Sim::with_assets();
        let block = sim.mesh(Cuboid::from_length(2.0));
        let [first, second] = [0.0, 10.0].map(|x| sim.scene((block.clone(), at(x, 0.0, 0.0))));
        let colliders = ColliderConstructorHierarchy::new(ColliderConstructor::TrimeshFromMesh);
        let root = sim.spawn((first, RigidBody::Static, colliders.clone()));
        sim.steps(frames);
        sim.edit(root).insert((second, colliders));
        sim.steps(10);
        assert_eq!((sim.top(0.0), sim.top(10.0), sim.errors()), (None, Some(1.0), &[][..]));
    }
}

/// A flag that is not sewn to the ring adds its own weight as a sheet, 12 kg.
#[test]
fn a_model_split_by_material_weighs_as_a_solid() {
    let (mut sim, ring) = (Sim::with_assets(), Torus::new(0.5, 1.0));
    let triangles: Vec<_> = Mesh::from(ring).triangles().unwrap().collect();
    let colliders = ColliderConstructorHierarchy::new(ColliderConstructor::TrimeshFromMesh)
        .with_default_density(1000.0);
    let [whole, split, flagged, weighed] = [1, 3, 7, 3].map(|parts| {
        let body = sim.spawn((RigidBody::Dynamic, colliders.clone(), CollisionEventsEnabled));
        for part in triangles.chunks(triangles.len().div_ceil(parts)) {
            let corners: Vec<_> = part.iter().flat_map(|triangle| triangle.vertices).collect();
            let mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::default());
            let mesh = sim.mesh(mesh.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, corners));
            sim.spawn((mesh, ChildOf(body)));
        }
        body
    });
    let flag = sim.mesh(Plane3d::new(Vec3::Y, Vec2::new(0.6, 0.4)));
    sim.spawn((flag, ChildOf(flagged)));
    sim.edit(weighed).insert(Mass(10.0));
    sim.world_mut().resource_mut::<Time<Physics>>().pause();
    sim.wait_for(|sim| {
        [whole, split, flagged, weighed]
            .iter()
            .all(|&it| !sim.has::<ColliderConstructorHierarchy>(it))
    });
    sim.update();

    let mass = |body| sim.get::<ComputedMass>(body).value();
    assert_within_percent(mass(whole), 1000.0 * ring.volume(), 3.0);
    assert_within_percent(mass(split), mass(whole), 0.01);
    assert_near(mass(flagged) - mass(whole), 1000.0 * 0.96 * 0.012, 0.1);
    for body in [whole, split, weighed] {
        // About its axis a ring has I/m = R² + ¾r².
        let gyration = sim.get::<ComputedAngularInertia>(body).tensor().y_axis.y / mass(body);
        assert_within_percent(gyration, 0.75 * 0.75 + 0.75 * 0.25 * 0.25, 1.5);
        assert_under(sim.get::<ComputedCenterOfMass>(body).length(), 1e-4);
    }
}

#[test]
fn a_flat_mesh_under_a_hull_constructor_is_solid() {
    let mut sim = Sim::with_assets();
    sim.floor();
    let (leg, top) =
        (sim.mesh(Cuboid::from_length(1.0)), sim.mesh(Plane3d::new(Vec3::Y, Vec2::ONE)));
    let colliders = ColliderConstructorHierarchy::new(ColliderConstructor::ConvexHullFromMesh);
    sim.spawn((
        RigidBody::Dynamic,
        colliders,
        at(0.0, 1.0, 0.0),
        children![leg, (top, at(0.0, 0.5, 0.0))],
    ));
    sim.run(2.0);
    assert_near(sim.top(0.9).unwrap(), 1.0, 0.02);
    assert_eq!(sim.errors(), []);
}
