//! Bodies, colliders and joints in Bevy's scenes, in `bsn!`, and in files.

use bevy::prelude::*;
use bevy::world_serialization::serde::WorldDeserializer;
use bevy_cairn::prelude::*;
use serde::de::DeserializeSeed;

use crate::sim::*;

fn every_shape() -> Collider {
    let shapes = [
        Collider::sphere(0.3),
        Collider::cuboid(0.4, 0.5, 0.6),
        Collider::capsule(0.2, 0.5),
        Collider::cylinder(0.3, 0.7),
        Collider::cone(0.3, 0.8),
        Collider::from(Tetrahedron::default()),
        Collider::trimesh(vec![-Vec3::ONE, Vec3::X, Vec3::Z], vec![[0, 0, 0], [0, 1, 2]]),
        Collider::half_space(Vec3::NEG_X),
    ];
    let place =
        |(i, shape)| (Vec3::X * 3.0 * i as f32, Quat::from_rotation_x(0.1 * i as f32), shape);
    Collider::compound(shapes.into_iter().enumerate().map(place).collect())
}

#[track_caller]
fn assert_alike(a: &Collider, b: &Collider) {
    let mut rng = fastrand::Rng::with_seed(1);
    assert_within_percent(a.mass(1.0), b.mass(1.0), 1e-3);
    for _ in 0..500 {
        let point = random_vector(&mut rng) + Vec3::X * 22.0 * rng.f32();
        let [a, b] = [a, b]
            .map(|collider| collider.distance_to_point(Vec3::ZERO, Quat::IDENTITY, point, false));
        assert_near(a, b, 1e-4);
    }
}

#[test]
fn a_scene_written_to_text_runs_as_the_original_does() {
    let mut original = Sim::with_assets();
    let floor = original.spawn((
        RigidBody::Static,
        flat_mesh([8, 8], 1.0),
        Friction::new(0.9),
        Name::new("floor"),
    ));
    let door = original.cube(
        1.0,
        (
            at(0.0, 3.0, 0.0),
            Mass(4.0),
            AngularDamping(0.3),
            LinearVelocity(Vec3::Z),
            Name::new("door"),
        ),
    );
    let knob =
        original.spawn((Collider::from(Tetrahedron::default()), at(1.0, 0.0, 0.0), ChildOf(door)));
    let ball = original.ball(
        0.3,
        (
            at(2.0, 1.0, 2.0),
            Restitution::new(0.8),
            ConstantForce::new(0.1, 0.0, 0.0),
            Name::new("ball"),
        ),
    );
    let hinge = original.spawn(
        Joint::revolute(floor, door)
            .with_anchor(Vec3::new(-1.0, 3.0, 0.0))
            .with_angle_limits(-0.7, 0.7),
    );
    let constructor = ColliderConstructor::VoxelizedTrimeshFromMesh {
        voxel_size: 0.1,
        fill_mode: FillMode::SurfaceOnly,
    };
    let others = [
        original.spawn(constructor.clone()),
        original.spawn((RayCaster::default(), ShapeCaster::default())),
    ];
    original.steps(10);

    let registry = original.world().resource::<AppTypeRegistry>().clone();
    let entities = [floor, door, knob, ball, hinge].into_iter().chain(others);
    let scene = DynamicWorldBuilder::from_world(original.world(), &registry.read())
        .extract_entities(entities)
        .build();
    let text = scene.serialize(&registry.read()).unwrap();

    let mut copy = Sim::with_assets();
    (0..7).for_each(|_| _ = copy.spawn(()));
    let mut server = copy.world().resource::<AssetServer>().clone();
    let reader = WorldDeserializer { type_registry: &registry.read(), load_from_path: &mut server };
    let scene = reader.deserialize(&mut ron::Deserializer::from_str(&text).unwrap()).unwrap();
    let mut map = default();
    scene.write_to_world(copy.world_mut(), &mut map).unwrap();
    original.run(1.0);
    copy.run(1.0);
    for body in [door, ball] {
        assert_under(original.position(body).distance(copy.position(map[&body])), 5e-3);
    }
    assert_near(
        copy.get::<ComputedMass>(map[&door]).value(),
        original.get::<ComputedMass>(door).value(),
        1e-5,
    );
    assert!(
        copy.errors().is_empty()
            && *copy.get::<ColliderConstructor>(map[&others[0]]) == constructor
    );
}

#[test]
fn bodies_and_joints_can_be_written_in_bsn() {
    let mut sim = Sim::with_assets();
    let hinge = |a, b| Joint::revolute(a, b).with_anchor(Vec3::ZERO);
    let scene = bsn! {
        #Post
        template_value(RigidBody::Static)
        Children [
            (#Arm RigidBody Collider::cuboid(1.0, 0.1, 0.1) Mass(2.0) AngularDamping(3.0) Transform::from_xyz(0.5, 0.0, 0.0)),
            (#Bob RigidBody Collider::sphere(0.1) Friction::new(0.2) CollisionLayers::from_bits(0, 0) Transform::from_xyz(0.5, 0.0, 0.0)),
            Joint::between(#Post, #Arm, hinge),
            Joint::fixed(#Arm, #Bob),
        ]
    };
    let post = sim.world_mut().spawn_scene(scene).unwrap().id();
    sim.run(8.0);
    for &body in &sim.get::<Children>(post)[..2] {
        assert_under(sim.position(body).distance(Vec3::NEG_Y * 0.5), 0.02);
    }
}

#[test]
fn a_baked_collider_comes_back_whole() {
    let collider = every_shape();
    assert_alike(&Collider::from_bytes(&collider.to_bytes().unwrap()).unwrap(), &collider);
    assert_alike(
        &serde_json::from_str(&serde_json::to_string(&collider).unwrap()).unwrap(),
        &collider,
    );
}

#[test]
fn a_collider_baked_in_the_first_format_opens() {
    assert_alike(
        &Collider::from_bytes(&std::fs::read("tests/fixtures/collider_v1.bin").unwrap()).unwrap(),
        &every_shape(),
    );
}

#[test]
fn a_damaged_or_newer_baked_collider_is_refused() {
    let bytes = every_shape().to_bytes().unwrap();
    assert!((0..bytes.len()).all(|length| Collider::from_bytes(&bytes[..length]).is_err()));
    let mut newer = bytes.clone();
    newer[8] += 1;
    assert!(Collider::from_bytes(&newer).unwrap_err().to_string().contains("later release"));
    for bit in 0..8 * bytes.len() {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(Collider::from_bytes(&damaged).is_err());
    }
}

/// That format has no checksum.
#[test]
fn a_damaged_collider_of_the_first_format_is_refused_or_still_valid() {
    let (bytes, mut rng) =
        (include_bytes!("../fixtures/collider_v1.bin").to_vec(), fastrand::Rng::with_seed(2));
    for _ in 0..2000 {
        let mut damaged = bytes.clone();
        damaged[rng.usize(..bytes.len())] = rng.u8(..);
        assert!(
            Collider::from_bytes(&damaged).map_or(true, |collider| collider.mass(1.0).is_finite())
        );
    }
}
