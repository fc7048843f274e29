//! Colliders from meshes, constructors and glTF.

use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use bevy_cairn::prelude::*;

use crate::sim::*;

#[derive(Component)]
struct Ready;

fn mark_when<E: EntityEvent>(sim: &mut Sim, entity: Entity) {
    sim.edit(entity).observe(|ready: On<E>, mut commands: Commands| {
        _ = commands.entity(ready.event_target()).insert(Ready)
    });
}

fn add_mesh(sim: &mut Sim, mesh: impl Into<Mesh>) -> Mesh3d {
    Mesh3d(sim.world_mut().resource_mut::<Assets<Mesh>>().add(mesh))
}

#[test]
fn a_constructor_that_comes_late_moves_nothing() {
    for steps in [0, 1, 3] {
        let mut sim = Sim::new();
        sim.insert_resource(TimeUpdateStrategy::FixedTimesteps(steps));
        let parent = sim.spawn(at(3.0, 0.0, 0.0));
        let child = sim.spawn((at(0.0, 1.0, 2.0), ChildOf(parent)));
        for frame in 0..20 {
            if frame == 10 {
                sim.edit(child).insert(ColliderConstructor::Cuboid {
                    x_length: 1.0,
                    y_length: 1.0,
                    z_length: 1.0,
                });
            }
            sim.update();
            let place = Vec3::new(3.0, 1.0, 2.0);
            assert!(sim.get::<GlobalTransform>(child).translation().abs_diff_eq(place, 1e-5));
            assert_eq!(sim.has::<Collider>(child), frame >= 10);
            assert!(
                frame < 10
                    || steps == 0
                    || sim.get::<ColliderAabb>(child).center().abs_diff_eq(place, 1e-5)
            );
        }
    }
}

#[test]
fn a_mesh_gives_the_same_result_however_it_was_exported() {
    let points: Vec<_> = (0..12)
        .map(|i| Vec3::new((i / 2) as f32, 0.1 * (i / 2 - 3i32).pow(2) as f32, (i % 2) as f32))
        .collect();
    let list: Vec<u32> = (0..10)
        .flat_map(|i| if i % 2 == 0 { [i, i + 1, i + 2] } else { [i + 1, i, i + 2] })
        .collect();
    let mesh = |topology, points: &[Vec3]| {
        Mesh::new(topology, default())
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, points.to_vec())
    };
    let clean = mesh(PrimitiveTopology::TriangleList, &points)
        .with_inserted_indices(Indices::U32(list.clone()));
    let junk = [&[0, 0, 1][..], &list, &[3, 3, 3, 0, 12, 1, 2, 1, 0]].concat();
    let restarted = (0..6).chain([u16::MAX]).chain(4..12).collect();
    let forms = [
        clean
            .clone()
            .with_inserted_indices(Indices::U16(list.iter().map(|&index| index as u16).collect())),
        clean.clone().with_duplicated_vertices(),
        mesh(PrimitiveTopology::TriangleStrip, &points),
        mesh(PrimitiveTopology::TriangleStrip, &points)
            .with_inserted_indices(Indices::U16(restarted)),
        mesh(
            PrimitiveTopology::TriangleList,
            &[&points[..], &[points[0].midpoint(points[1]), Vec3::NAN]].concat(),
        )
        .with_inserted_indices(Indices::U32(junk)),
    ];
    let roll = |mesh: &Mesh, scale: Vec3| {
        let mut sim = Sim::new();
        sim.spawn((Collider::trimesh_from_mesh(mesh).unwrap(), Transform::from_scale(scale)));
        let bodies =
            [sim.ball(0.15, at(0.4, 1.0, 0.3)), sim.cube(0.2, (at(4.5, 0.5, 0.7), Friction::ZERO))];
        sim.run(1.5);
        bodies.map(|body| sim.position(body))
    };
    let expected = roll(&clean, Vec3::ONE);
    assert!(expected[0].x > 2.0 && expected[0].y > 0.0);
    for form in &forms {
        assert_eq!(roll(form, Vec3::ONE), expected);
        assert_eq!(Collider::convex_hull_from_mesh(form), Collider::convex_hull_from_mesh(&clean));
    }
    let mirror = Vec3::new(-1.0, 1.0, 1.0);
    let mirrored = roll(&clean.clone().scaled_by(mirror), mirror);
    assert!(
        mirrored.iter().zip(expected).all(|(a, b)| a.abs_diff_eq(b, 2e-3)),
        "{mirrored:?} {expected:?}"
    );
}

#[test]
fn a_slow_build_lets_frames_go_on_holds_its_body_and_is_shared_by_equal_meshes() {
    let mut sim = Sim::with_assets();
    let slow = ColliderConstructor::ConvexDecompositionFromMeshWithConfig(VhacdParameters {
        resolution: 24,
        ..default()
    });
    let bodies = [(0.0, 1.0), (5.0, 1.0), (10.0, 1.1)].map(|(x, radius)| {
        let mesh = add_mesh(
            &mut sim,
            Torus::new(0.6, radius).mesh().major_resolution(12).minor_resolution(6),
        );
        sim.spawn((RigidBody::Dynamic, slow.clone(), mesh, at(x, 0.0, 0.0)))
    });
    bodies.into_iter().for_each(|body| mark_when::<ColliderConstructorReady>(&mut sim, body));
    sim.update();
    assert!(!sim.has::<Collider>(bodies[2]));
    sim.wait_for(|sim| {
        assert!(
            bodies.iter().all(|&body| sim.has::<Collider>(body) || sim.position(body).y == 0.0)
        );
        bodies.iter().all(|&body| sim.has::<Ready>(body))
    });
    let [a, b, c] = bodies.map(|body| sim.get::<Collider>(body));
    assert!(a.shares_shape_with(b) && !a.shares_shape_with(c));
    sim.update();
    assert!(bodies.iter().all(|&body| sim.position(body).y < 0.0));
}

#[test]
fn a_gltf_level_gets_its_colliders_by_name_and_says_when() {
    let mut sim = Sim::with_assets();
    let scene = sim
        .world()
        .resource::<AssetServer>()
        .load(GltfAssetLabel::Scene(0).from_asset("level.glb"));
    let coarse = VhacdParameters { resolution: 24, ..default() };
    let colliders = ColliderConstructorHierarchy::new(ColliderConstructor::TrimeshFromMesh)
        .with_constructor_for_name(
            "Ring",
            ColliderConstructor::ConvexDecompositionFromMeshWithConfig(coarse),
        )
        .with_constructor_for_name("Crate", ColliderConstructor::Sphere { radius: 0.25 })
        .with_layers_for_name("Slope.Paint", CollisionLayers::from_bits(3, 1))
        .without_constructor_for_name("Awning");
    let level = sim.spawn((WorldAssetRoot(scene), RigidBody::Static, colliders));
    mark_when::<ColliderConstructorHierarchyReady>(&mut sim, level);
    sim.wait_for(|sim| sim.has::<Ready>(level));
    sim.update();

    let mut height = |x, z, mask: u32| {
        sim.cast_down(Vec3::new(x, 9.0, z), SpatialQueryFilter::from_mask(mask))
            .map(|hit| (900.0 - 100.0 * hit.distance).round())
    };
    assert_eq!(
        [height(0.0, 0.0, 1), height(10.0, 0.0, 1), height(0.0, 0.0, 2)],
        [Some(0.0), Some(67.0), None]
    );
    assert_eq!([height(4.0, 0.0, 2), height(-4.0, 0.0, 2)], [Some(100.0); 2]);
    assert_eq!([-2.0, 0.0, 2.0].map(|x| height(x, -4.0, 1)), [200.0, 0.0, 75.0].map(Some));
    assert!(height(0.0, 4.0, 1) == Some(0.0) && height(0.8, 4.0, 1) > Some(35.0));
    let [left, right] =
        [-4.0, 4.0].map(|x| sim.cast_down(Vec3::new(x, 9.0, 0.0), default()).unwrap().entity);
    assert!(left != right && sim.get::<Collider>(left).shares_shape_with(sim.get(right)));
    assert!(sim.errors().is_empty() && !sim.has::<ColliderConstructorHierarchy>(level));
}

#[test]
fn missing_and_unusable_assets_give_one_error_each() {
    let mut sim = Sim::with_assets();
    let server = sim.world().resource::<AssetServer>().clone();
    let lines = add_mesh(&mut sim, Segment3d::default());
    let empty = add_mesh(&mut sim, Mesh::new(PrimitiveTopology::TriangleList, default()));
    let meshes =
        [Mesh3d(server.load("absent.glb#Mesh0/Primitive0")), Mesh3d::default(), lines, empty];
    let mut entities =
        meshes.map(|mesh| sim.spawn((ColliderConstructor::TrimeshFromMesh, mesh))).to_vec();
    let scene = WorldAssetRoot(server.load("absent.glb#Scene0"));
    entities.push(
        sim.spawn((scene, ColliderConstructorHierarchy::new(ColliderConstructor::TrimeshFromMesh))),
    );
    sim.wait_for(|sim| sim.errors().len() >= entities.len());
    sim.steps(5);
    assert_eq!(sim.errors().len(), entities.len());
    assert!(
        entities
            .iter()
            .all(|&entity| sim.errors().iter().any(|error| error.entity == Some(entity)))
    );
}
