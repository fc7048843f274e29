//! The gallery's scenes of grains.

use std::f32::consts::PI;

use bevy::prelude::*;
use bevy_cairn::prelude::*;
use cairn_examples::grains::{self, GrainScene};
use cairn_scenes::{Body, Entry, Geometry, Pose, Scene};

use crate::actors::{SceneEntity, SpawnActors, block, with_actors};

/// The scenes of grains, each with the function that adds them.
pub static GRAIN_SCENES: [(Entry, SpawnActors); 3] = [
    with_actors(
        "grain_silo",
        "the papers' silo of 36,000 balls drains, on the GPU",
        || silo().scene,
        |world, _| add(world, silo()),
    ),
    with_actors(
        "hourglass",
        "gravel runs through an hourglass, which is then turned",
        || hourglass().scene,
        turn_hourglass,
    ),
    with_actors(
        "digger",
        "an arm with servos digs gravel, and tips it on some crates",
        site,
        digger,
    ),
];

pub fn plugin(app: &mut App) {
    app.add_plugins(GrainsPlugin::default()).add_systems(FixedUpdate, (turn, dig));
}

fn add(world: &mut World, scene: GrainScene) {
    for entity in scene.spawn_grains(world) {
        world.entity_mut(entity).insert(SceneEntity);
    }
}

/// The balls heap up on the ground.
fn silo() -> GrainScene {
    let mut silo = grains::silo(36_000);
    silo.scene = silo.scene.with_walls(6.0, 1.0);
    GrainScene { sink: None, ..silo }
}

fn hourglass() -> GrainScene {
    grains::hourglass(12_000)
}

/// The seconds since an actor was spawned.
#[derive(Component, Default)]
struct Age(f32);

#[derive(Component)]
#[require(Age)]
struct Hourglass;

fn turn_hourglass(world: &mut World, bodies: &[Entity]) {
    add(world, hourglass());
    world.entity_mut(bodies[bodies.len() - 1]).insert(Hourglass);
}

/// Gives the hourglass half a turn in the last two seconds of every twelve.
fn turn(
    mut glasses: Query<(&mut Age, &mut AngularVelocity), With<Hourglass>>,
    time: Res<Time<Physics>>,
) {
    for (mut age, mut spin) in &mut glasses {
        age.0 += time.delta_secs();
        let phase = (age.0 % 12.0 - 10.0).max(0.0) * 0.5 * PI;
        spin.z = PI * phase.sin().powi(2);
    }
}

fn pit() -> GrainScene {
    grains::pit(8000, 2.6)
}

/// The middle of the digger's turntable, and the ends of its boom and of its stick.
const PIVOTS: [Vec3; 4] = [
    Vec3::new(-2.0, 0.5, 0.0),
    Vec3::new(-2.0, 0.9, 0.0),
    Vec3::new(-0.6, 2.1, 0.0),
    Vec3::new(0.5, 1.2, 0.0),
];

/// The pit, some crates, and last the digger's base, turntable, boom, stick and bucket.
fn site() -> Scene {
    let mut scene = pit().scene;
    scene.view = (Vec3::new(-0.8, 0.7, 0.5), 7.5);
    for (x, z) in [(-1.2, 2.2), (-0.8, 2.0), (-1.0, 1.7)] {
        scene.add(block([0.3; 3], [x, 0.15, z]).weighing(4.0));
    }
    let beam = |from: Vec3, to: Vec3| {
        let turn = Quat::from_rotation_arc(Vec3::X, (to - from).normalize());
        Body::new(Geometry::Box(Vec3::new(from.distance(to), 0.16, 0.14)), from.midpoint(to))
            .turned(turn)
    };
    // The bucket hangs from its pivot, and opens towards the base.
    let plate =
        |size: [f32; 3], place: [f32; 3]| (Pose::at(Vec3::from(place)), Geometry::Box(size.into()));
    let bucket = Geometry::Compound(
        [
            plate([0.5, 0.03, 0.7], [0.0, 0.0, 0.0]),
            plate([0.03, 0.5, 0.7], [0.25, -0.25, 0.0]),
            plate([0.5, 0.02, 0.7], [0.0, -0.5, 0.0]),
            plate([0.5, 0.5, 0.02], [0.0, -0.25, 0.35]),
            plate([0.5, 0.5, 0.02], [0.0, -0.25, -0.35]),
        ]
        .into(),
    );
    scene.add(block([1.0, 0.5, 1.0], [-2.0, 0.25, 0.0]).fixed());
    scene.add(block([0.8, 0.45, 0.7], [-2.0, 0.75, 0.0]).weighing(900.0));
    scene.add(beam(PIVOTS[1], PIVOTS[2]).weighing(200.0));
    scene.add(beam(PIVOTS[2], PIVOTS[3]).weighing(120.0));
    scene.add(Body::new(bucket, PIVOTS[3]).weighing(80.0));
    scene
}

/// The turns of the turntable, the boom, the stick and the bucket, two seconds apart: reach, bite,
/// drag, curl, swing, tip and return.
const DIG: [[f32; 4]; 7] = [
    [0.0, 0.0, 0.1, 0.9],
    [0.0, -0.27, 0.15, 0.6],
    [0.0, -0.13, -0.35, 0.3],
    [0.0, 0.15, -0.4, -1.2],
    [-1.1, 0.15, -0.3, -1.3],
    [-1.1, 0.1, -0.3, 1.3],
    [0.0, 0.15, 0.0, 1.0],
];

/// A joint of the digger, with its column of [`DIG`] and the angle at which it starts.
#[derive(Component)]
#[require(Age)]
struct Servo(usize, f32);

fn digger(world: &mut World, bodies: &[Entity]) {
    add(world, pit());
    for (index, pair) in bodies[bodies.len() - 5..].windows(2).enumerate() {
        let axis = if index == 0 { Vec3::Y } else { Vec3::Z };
        let pitch =
            |body| world.get::<Transform>(body).map_or(0.0, |it| it.rotation.to_scaled_axis().z);
        let servo = Servo(index, pitch(pair[1]) - pitch(pair[0]));
        let joint = Joint::revolute(pair[0], pair[1])
            .with_anchor(PIVOTS[index])
            .with_hinge_axis(axis)
            .with_motor(AngularMotor::new(MotorModel::ForceBased { stiffness: 4e5, damping: 4e4 }));
        world.spawn((SceneEntity, joint, JointCollisionDisabled, servo));
    }
}

fn dig(mut servos: Query<(&Servo, &mut Age, &mut Joint)>, time: Res<Time<Physics>>) {
    for (&Servo(column, start), mut age, mut joint) in &mut servos {
        age.0 += time.delta_secs();
        let key =
            |index: usize| if index == 0 { 0.0 } else { DIG[(index - 1) % DIG.len()][column] };
        let (index, share) = ((0.5 * age.0) as usize, (0.5 * age.0).fract());
        let angle = key(index).lerp(key(index + 1), share * share * (3.0 - 2.0 * share));
        joint.angular_motor_mut().target_position = start + angle;
    }
}
