//! One terrain with several materials.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

const FRICTIONS: [f32; 2] = [0.1, 0.6];

/// A floor of 40 m whose friction is the first of [`FRICTIONS`] where x < 0 and the second elsewhere,
/// as a heightfield or as a mesh.
fn terrain(sim: &mut Sim, is_heightfield: bool) -> Entity {
    let collider = match is_heightfield {
        true => Collider::heightfield(vec![vec![0.0; 5]; 3], vec3(40.0, 1.0, 40.0)),
        false => {
            let vertices = [-20.0, 0.0, 20.0]
                .into_iter()
                .flat_map(|x| [vec3(x, 0.0, -20.0), vec3(x, 0.0, 20.0)]);
            // The first triangle has no area, and is dropped without shifting the others' indices.
            Collider::trimesh(
                vertices.collect(),
                vec![[0, 0, 1], [0, 1, 2], [2, 1, 3], [2, 3, 4], [4, 3, 5]],
            )
        }
    };
    let indices = if is_heightfield { [[0; 8], [1; 8]].concat() } else { vec![1, 0, 0, 1, 1] };
    let material = |friction| {
        SurfaceMaterial::new(
            Friction::new(friction).with_combine_rule(CoefficientCombine::Multiply),
        )
    };
    sim.spawn((collider, TriangleMaterials::new(FRICTIONS.map(material), indices)))
}

fn sled(sim: &mut Sim, place: Transform, velocity: Vec3) -> Entity {
    sim.spawn((
        RigidBody::Dynamic,
        Collider::cuboid(0.5, 0.1, 0.5),
        Friction::new(1.0),
        place,
        LinearVelocity(velocity),
    ))
}

#[test]
fn a_sled_slides_as_far_as_the_materials_on_its_way_allow() {
    for is_heightfield in [true, false] {
        let mut sim = Sim::new();
        terrain(&mut sim, is_heightfield);
        let sled = sled(&mut sim, at(-5.0, 0.05, 1.0), Vec3::X * 6.0);
        sim.run(3.0);
        let energy_at_boundary = 0.5 * 6.0 * 6.0 - FRICTIONS[0] * G * 5.0;
        assert_within_percent(sim.position(sled).x, energy_at_boundary / (FRICTIONS[1] * G), 4.0);
        assert!(sim.errors().is_empty());
    }
}

#[test]
fn a_sled_that_straddles_two_materials_feels_both_and_swerves() {
    let mut sim = Sim::new();
    let ground = terrain(&mut sim, true);
    let sled = sled(&mut sim, at(0.0, 0.05, 1.0), Vec3::ZERO);
    sim.run(0.3);
    let pair = sim.collisions(|all| all.get(ground, sled)).unwrap();
    let side = usize::from(pair.collider2 == ground);
    let mut found: Vec<_> = pair
        .manifolds
        .iter()
        .map(|it| (it.materials[side], it.materials[1 - side], it.friction))
        .collect();
    found.sort_by_key(|it| it.0);
    assert_eq!(found, [(Some(0), None, FRICTIONS[0]), (Some(1), None, FRICTIONS[1])]);

    sim.edit(sled).insert(LinearVelocity(Vec3::Z * 3.0));
    sim.steps(4);
    let mean = (FRICTIONS[0] + FRICTIONS[1]) / 2.0;
    assert_within_percent(3.0 - sim.velocity(sled).z, mean * G * 4.0 * sim.dt(), 10.0);
    assert!(sim.spin(sled).y > 0.1, "{}", sim.spin(sled));
}

#[test]
fn hits_and_impacts_name_the_material_and_a_saved_game_keeps_it() {
    let mut sim = Sim::new();
    let ground = terrain(&mut sim, false);
    sim.edit(ground).get_mut::<TriangleMaterials>().unwrap().materials[1].restitution =
        Restitution::new(0.8).with_combine_rule(CoefficientCombine::Max);
    sim.edit(ground).insert(ImpactThreshold::default());
    let balls = [-3.0, 3.0].map(|x| sim.ball(0.1, at(x, 1.1, 0.0)));
    sim.run(0.2);
    let (bytes, mut other) = (sim.save(), Sim::new());
    other.load(&bytes).unwrap();
    [&mut sim, &mut other].into_iter().for_each(|sim| sim.run(0.6));
    assert_eq!(sim.world().physics_hash(), other.world().physics_hash());

    assert_near(sim.position(balls[0]).y, 0.1, 0.01);
    assert_near(sim.position(balls[1]).y, 0.1 + 0.8 * 0.8, 0.05);
    for (index, ball) in balls.into_iter().enumerate() {
        let impact = sim
            .log::<CollisionImpact>()
            .iter()
            .find(|it| [it.collider1, it.collider2].contains(&ball))
            .unwrap();
        assert_eq!(impact.materials[usize::from(impact.collider2 == ground)], Some(index as u8));
        let hit = sim.cast_down(vec3(index as f32 - 0.5, 1.0, 0.0), default()).unwrap();
        assert_eq!(hit.part.material, Some(index as u8));
    }
}

#[test]
fn materials_that_do_not_fit_are_one_error() {
    let flat = || Collider::heightfield(vec![vec![0.0; 2]; 2], Vec3::ONE);
    let (good, bad) = (SurfaceMaterial::new(0.5), SurfaceMaterial::new(f32::NAN));
    for (collider, materials, text) in [
        (flat(), TriangleMaterials::new([good], [0]), "2 triangles"),
        (flat(), TriangleMaterials::new([good], [0, 1]), "material index"),
        (flat(), TriangleMaterials::new([], [0, 0]), "count of triangle materials"),
        (flat(), TriangleMaterials::new([bad], [0, 0]), "friction"),
        (Collider::sphere(1.0), TriangleMaterials::new([good], [0]), "mesh or heightfield"),
    ] {
        let mut sim = Sim::new();
        let entity = sim.spawn((collider, materials));
        sim.steps(3);
        let [error] = sim.errors() else { panic!("{:?}", sim.errors()) };
        assert!(error.entity == Some(entity) && error.to_string().contains(text), "{error}");
    }
}
