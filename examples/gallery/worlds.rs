//! The gallery's scenes of water, gravity fields and explosions.

use std::f32::consts::{FRAC_PI_2, TAU};

use bevy::light::NotShadowCaster;
use bevy::mesh::VertexAttributeValues;
use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_scenes::{Body, Entry, Geometry, Joint, JointKind, Pose, Scene};

use crate::actors::{SceneEntity, SpawnActors, block, empty_floor, with_actors};

/// The radius of the small planet, in metres.
const PLANET: f32 = 6.0;

/// These scenes, each with the function that adds its fields.
pub static WORLD_SCENES: [(Entry, SpawnActors); 3] = [
    with_actors("harbour", "a barge, a jetty, buoys and logs ride the waves", harbour, sea),
    with_actors("planet", "towers stand all round a small planet, under its moons", planet, pull),
    with_actors(
        "demolition",
        "charges take out a block's columns, and a wall shelters a stack",
        site,
        charges,
    ),
];

pub fn plugin(app: &mut App) {
    app.snapshot_component::<Charge>()
        .add_systems(FixedUpdate, burn)
        .add_systems(Update, draw_waves);
}

fn harbour() -> Scene {
    let mut scene = Scene { sleeping: true, ..Scene::new(0.6, 10.0, (Vec3::ZERO, 24.0)) };
    let bed = scene.add(block([200.0, 1.0, 200.0], [0.0, -4.5, 0.0]).fixed());
    let mut last = scene.add(block([40.0, 5.0, 8.0], [0.0, -1.5, -12.0]).fixed());
    for z in (0..8u8).map(|index| -7.3 + 1.3 * f32::from(index)) {
        let pontoon = scene.add(block([2.0, 0.4, 1.1], [-5.0, 0.1, z]).weighing(200.0));
        scene.join(JointKind::Hinge, [last, pontoon], Vec3::new(-5.0, 0.1, z - 0.65), Vec3::X);
        last = pontoon;
    }
    let section = |z: f32, half: f32, keel: f32| {
        [[-half, 0.6], [half, 0.6], [-0.7 * half, keel], [0.7 * half, keel]]
            .map(|[x, y]| Vec3::new(x, y, z))
    };
    let hull = [section(-3.5, 1.8, -0.6), section(2.0, 1.8, -0.6), section(4.5, 0.3, 0.0)].concat();
    scene.add(Body::new(Geometry::Hull(hull), Vec3::new(0.0, 0.2, -2.0)).weighing(5000.0));
    for (x, y, z) in [(-0.6, 1.3, -4.0), (0.6, 1.3, -4.0), (0.0, 1.3, -2.0), (0.0, 2.3, -4.0)] {
        scene.add(block([1.0; 3], [x, y, z]).weighing(300.0));
    }
    for index in (0..4u8).map(f32::from) {
        let place = Vec3::new(3.0 * index - 4.0, 0.0, 7.0);
        let buoy = scene.add(Body::new(Geometry::Ball(0.45), place).weighing(60.0));
        let mooring = Pose::at(place + Vec3::new(-2.0, 0.5, 0.0));
        scene.joints.push(Joint::new(JointKind::Rope, [bed, buoy], [mooring, Pose::IDENTITY]));
        let log =
            Body::new(Geometry::Cylinder(0.25, 3.0), Vec3::new(5.0, 1.0 + index, index - 3.0));
        scene.add(
            log.turned(Quat::from_rotation_y(index) * Quat::from_rotation_z(FRAC_PI_2))
                .weighing(300.0),
        );
    }
    scene
}

fn sea(world: &mut World, _: &[Entity]) {
    let water = Water::default()
        .with_wave(Wave::new(0.16, 11.0, Vec2::new(0.4, -1.0)))
        .with_wave(Wave::new(0.06, 4.0, Vec2::new(1.0, -0.3)));
    let mesh = world.add_asset(Plane3d::default().mesh().size(70.0, 70.0).subdivisions(139));
    let paint = world.add_asset(StandardMaterial {
        base_color: Color::srgba(0.1, 0.38, 0.5, 0.8),
        alpha_mode: AlphaMode::Blend,
        perceptual_roughness: 0.25,
        ..default()
    });
    world.spawn((
        SceneEntity,
        water,
        Mesh3d(mesh),
        MeshMaterial3d::<StandardMaterial>(paint),
        NotShadowCaster,
    ));
}

/// Gives the mesh of each water the heights that physics uses.
fn draw_waves(
    waters: Query<(&Water, &Mesh3d)>,
    mut meshes: ResMut<Assets<Mesh>>,
    time: Res<Time<Physics>>,
) {
    for (water, mesh) in &waters {
        let Some(mut mesh) = meshes.get_mut(mesh) else { continue };
        if let Some(VertexAttributeValues::Float32x3(points)) =
            mesh.attribute_mut(Mesh::ATTRIBUTE_POSITION)
        {
            for [x, y, z] in points {
                *y = water.height_at(Vec2::new(*x, *z).as_dvec2(), time.elapsed_secs_f64());
            }
        }
        mesh.compute_smooth_normals();
    }
}

fn planet() -> Scene {
    let mut scene = Scene { sleeping: true, ..Scene::new(0.7, 10.0, (Vec3::ZERO, 34.0)) };
    scene.add(Body::new(Geometry::Ball(PLANET), Vec3::ZERO).fixed());
    // A spiral of golden angles spreads the towers evenly.
    for index in (0..40u8).map(f32::from) {
        let turn = Quat::from_rotation_y(2.4 * index)
            * Quat::from_rotation_x((1.0 - (index + 0.5) / 20.0).acos());
        for level in (0..3u8).map(f32::from) {
            let (side, place) = (1.0 - 0.2 * level, turn * Vec3::Y * (PLANET + 0.25 + 0.5 * level));
            scene.add(block([side, 0.5, side], place.into()).turned(turn).weighing(50.0));
        }
    }
    for index in (0..24u8).map(f32::from) {
        let (turn, radius) = (
            Quat::from_rotation_z(0.3) * Quat::from_rotation_y(TAU * index / 24.0),
            10.0 + index % 3.0,
        );
        let mut moon = Body::new(Geometry::Ball(0.3), turn * Vec3::X * radius).weighing(20.0);
        moon.velocity = turn * Vec3::Z * PLANET * (9.81 / radius).sqrt();
        scene.add(moon);
    }
    scene
}

fn pull(world: &mut World, _: &[Entity]) {
    world.spawn((SceneEntity, GravityField::point(9.81, PLANET)));
}

fn site() -> Scene {
    let mut scene = empty_floor(Vec3::Y * 4.0, 30.0);
    for floor in (0..5u8).map(|index| 2.2 * f32::from(index)) {
        for (x, z) in [-3.0, 0.0, 3.0].into_iter().flat_map(|x| [(x, -1.5), (x, 1.5)]) {
            scene.add(block([0.4, 2.0, 0.4], [x, floor + 1.0, z]).weighing(300.0));
        }
        scene.add(block([7.0, 0.2, 4.0], [0.0, floor + 2.1, 0.0]).weighing(900.0));
    }
    scene.add(block([4.0, 3.0, 0.4], [-3.0, 1.5, 6.0]).fixed());
    for (x, level) in
        [-3.0, 3.0].into_iter().flat_map(|x| (0..4u8).map(move |it| (x, f32::from(it))))
    {
        scene.add(block([0.6; 3], [x, 0.3 + 0.6 * level, 7.0]).weighing(4.0));
    }
    scene
}

/// Explodes at its `Transform` after this many seconds.
#[derive(Component, Clone, Reflect)]
#[require(InSnapshots)]
struct Charge(f32);

fn charges(world: &mut World, _: &[Entity]) {
    for (x, seconds) in [(1.6, 1.5), (-1.4, 1.9)] {
        world.spawn((SceneEntity, Charge(seconds), Transform::from_xyz(x, 0.8, 0.0)));
    }
}

fn burn(
    mut charges: Query<(Entity, &mut Charge, &Transform)>,
    time: Res<Time<Physics>>,
    mut commands: Commands,
) {
    for (entity, mut charge, transform) in &mut charges {
        charge.0 -= time.delta_secs();
        if charge.0 <= 0.0 {
            commands.queue(Explosion::new(transform.translation, 14.0, 12_000.0));
            commands.entity(entity).despawn();
        }
    }
}
