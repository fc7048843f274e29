//! The gallery's scenes of the gameplay kit. Each is a plain scene, and actors that play by
//! themselves.

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_scenes::{Body, Entry, Geometry, JointKind, Scene};

use crate::actors::{SceneEntity, SpawnActors, block, empty_floor, with_actors};
use crate::props::{car, dummy};

/// The kit's scenes, each with the function that adds its actors.
pub static KIT_SCENES: [(Entry, SpawnActors); 4] = [
    with_actors("character", "characters walk over stairs, a seesaw and crates", yard, walkers),
    with_actors("grab", "two hands sweep a bar through loose blocks", table, hands),
    with_actors(
        "ragdoll",
        "ragdolls tumble down stairs, and one is held and strong",
        stairs,
        dummies,
    ),
    with_actors("vehicle", "a car circles over bumps and through crates", track, driver),
];

pub fn plugin(app: &mut App) {
    app.add_plugins((
        CharacterPlugin,
        GrabPlugin::default(),
        RagdollPlugin::default(),
        VehiclePlugin,
    ))
    .add_systems(FixedUpdate, (patrol, stir));
}

fn yard() -> Scene {
    let mut scene = empty_floor(Vec3::Y, 15.0);
    for level in (0..4u8).map(f32::from) {
        scene.add(block([5.0 - level, 0.3, 2.0], [0.0, 0.15 + 0.3 * level, -3.0]).fixed());
    }
    let plank = scene.add(
        block([5.0, 0.08, 1.2], [0.0, 0.4, 0.0]).turned(Quat::from_rotation_z(0.14)).weighing(30.0),
    );
    scene.join(JointKind::Hinge, [0, plank], Vec3::Y * 0.4, Vec3::Z);
    for x in [-2.0, 0.0] {
        scene.add(block([0.8; 3], [x, 0.4, 3.0]).weighing(15.0));
    }
    scene
}

fn walkers(world: &mut World, _: &[Entity]) {
    for z in [-3.0, 0.0, 3.0] {
        world.spawn((
            SceneEntity,
            CharacterController::default(),
            Patrol,
            Transform::from_xyz(-5.0, 0.0, z),
        ));
    }
}

/// Marks a character that walks to and fro along X.
#[derive(Component)]
struct Patrol;

fn patrol(mut walkers: Query<(&mut CharacterInput, &Position), With<Patrol>>) {
    for (mut input, position) in &mut walkers {
        if position.x.abs() > 4.5 {
            input.velocity = Vec3::NEG_X * 2.0 * position.x.signum();
        }
    }
}

fn table() -> Scene {
    let mut scene = empty_floor(Vec3::Y * 0.2, 3.5);
    for (column, level) in (0..24u8).map(|index| (f32::from(index % 6), f32::from(index / 6))) {
        scene.add(block([0.1; 3], [0.2 * column - 0.5, 0.05 + 0.1 * level, -0.5]).weighing(0.3));
    }
    scene.add(block([1.0, 0.06, 0.06], [0.0, 0.25, 0.0]).weighing(2.0));
    scene
}

fn hands(world: &mut World, bodies: &[Entity]) {
    let Some(&bar) = bodies.last() else { return };
    let ball = Mesh3d(world.add_asset(Sphere::new(0.06)));
    let paint = MeshMaterial3d(world.resource::<crate::visuals::Palette>().iron.clone());
    for home in [-0.35, 0.35].map(|x| Vec3::new(x, 0.25, 0.0)) {
        let visuals = (ball.clone(), paint.clone(), Transform::from_translation(home));
        world.spawn((SceneEntity, Grab::new(bar), Stir { home, angle: 0.0 }, visuals));
    }
}

/// Moves a hand round an upright ellipse that starts at `home`.
#[derive(Component)]
struct Stir {
    home: Vec3,
    angle: f32,
}

fn stir(mut hands: Query<(&mut Stir, &mut Transform)>, time: Res<Time<Physics>>) {
    for (mut stir, mut transform) in &mut hands {
        stir.angle += 1.5 * time.delta_secs();
        let (sin, cos) = stir.angle.sin_cos();
        transform.translation = stir.home + Vec3::new(0.0, 0.1 * sin, 0.4 * (cos - 1.0));
    }
}

fn stairs() -> Scene {
    let mut scene = empty_floor(Vec3::Y * 1.5, 12.0);
    for level in (0..10u8).map(f32::from) {
        scene.add(
            block([8.0, 0.3, 4.5 - 0.35 * level], [0.0, 0.15 + 0.3 * level, -1.0 - 0.175 * level])
                .fixed(),
        );
    }
    scene
}

fn dummies(world: &mut World, _: &[Entity]) {
    for index in (0..8u8).map(f32::from) {
        let place =
            Transform::from_xyz(1.9 * (index % 4.0) - 2.9, 3.2 + 2.0 * (index / 4.0).floor(), -2.2);
        let turn = Quat::from_rotation_x(0.5) * Quat::from_rotation_y(index);
        world.spawn((
            SceneEntity,
            dummy(),
            place.with_rotation(turn),
            LinearVelocity(Vec3::Z * 2.0),
        ));
    }
    let strong = world.spawn((SceneEntity, dummy(), Transform::from_xyz(4.0, 0.1, 4.0))).id();
    world.entity_mut(strong).observe(
        |built: On<Add, RagdollLimbs>,
         mut ragdolls: Query<(&mut Ragdoll, &RagdollLimbs)>,
         mut commands: Commands| {
            let Ok((mut ragdoll, limbs)) = ragdolls.get_mut(built.entity) else { return };
            ragdoll.strength = 1.0;
            commands.spawn((SceneEntity, Grab::new(limbs[0]), Transform::from_xyz(4.0, 1.05, 4.0)));
        },
    );
}

fn track() -> Scene {
    let mut scene = empty_floor(Vec3::ZERO, 28.0);
    for x in [-1.5, 0.0, 1.5] {
        let log = Body::new(Geometry::Cylinder(0.6, 6.0), Vec3::new(x, -0.48, -8.0));
        scene.add(log.turned(Quat::from_rotation_x(std::f32::consts::FRAC_PI_2)).fixed());
    }
    for (column, level) in (0..12u8).map(|index| (f32::from(index % 4), f32::from(index / 4))) {
        scene.add(block([0.7; 3], [-9.5 + 0.75 * column, 0.35 + 0.7 * level, 0.0]).weighing(8.0));
    }
    scene
}

fn driver(world: &mut World, _: &[Entity]) {
    let mut controls = Vehicle::default();
    (controls.throttle, controls.steering) = (0.5, 0.63);
    // The damping models air drag, and sets the car's top speed.
    world
        .spawn((SceneEntity, car(), LinearDamping(0.3), Transform::from_xyz(8.0, 0.6, -1.3)))
        .insert(controls);
}
