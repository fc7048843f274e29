//! A roller coaster with a loop, and a rope bridge with a car to cross it.

use std::f32::consts::TAU;

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::dress::Block;
use crate::player::Seat;
use crate::props::car;

const STONE: [u8; 3] = [150, 146, 135];
const WOOD: [u8; 3] = [170, 115, 60];

/// The chain pulls the train from this far before the start of the track to this far after it.
const CHAIN: [f32; 2] = [12.0, 33.0];

pub fn plugin(app: &mut App) {
    app.add_systems(Startup, (spawn_coaster, spawn_bridge)).add_systems(FixedUpdate, pull_trains);
}

/// Up a hill of 14 m, round and down, through a loop of 4 m, and round again.
fn track() -> Result<JointPath> {
    let hill = [
        [0.0, 1.0, 0.0],
        [0.0, 4.0, -9.0],
        [0.0, 12.0, -21.0],
        [2.5, 14.0, -30.0],
        [9.0, 14.0, -33.5],
    ];
    let drop = [[15.5, 13.0, -30.0], [18.0, 7.0, -21.0], [18.0, 1.6, -12.0], [18.0, 1.0, -7.5]];
    let circle = (0..=8u8).map(|eighth| {
        let (sin, cos) = (TAU * f32::from(eighth) / 8.0).sin_cos();
        [
            18.0 + 0.25 * f32::from(eighth),
            5.0 - 4.0 * cos,
            -4.0 + 4.0 * sin + 0.2 * f32::from(eighth),
        ]
    });
    let home = [
        [20.0, 1.0, 2.0],
        [19.0, 1.0, 9.0],
        [15.0, 1.0, 15.0],
        [9.0, 1.0, 17.0],
        [3.0, 1.0, 14.5],
        [0.3, 1.0, 8.0],
    ];
    let points = hill.into_iter().chain(drop).chain(circle).chain(home).map(Vec3::from);
    Ok(JointPath::new(&CubicBSpline::new(points).to_curve_cyclic()?, 300))
}

fn spawn_coaster(mut commands: Commands) -> Result {
    let (path, site) = (track()?, Transform::from_xyz(22.0, 0.0, -10.0));
    let pose_at = |distance| site * Transform::from_isometry(path.pose_at(distance));
    for distance in (0..path.length() as u16).map(f32::from) {
        let pose = pose_at(distance);
        commands.spawn((Block(vec3(1.1, 0.08, 0.7), [225, 200, 60]), pose));
        if distance % 5.0 == 0.0 && pose.up().y > 0.5 {
            let height = pose.translation.y;
            let foot = Transform::from_translation(pose.translation.with_y(0.5 * height));
            commands.spawn((Block(vec3(0.15, height - 0.1, 0.15), STONE), foot));
        }
    }
    let (track, size) = (commands.spawn((path.clone(), site)).id(), vec3(1.0, 0.5, 1.3));
    let mut ahead = None;
    for distance in [4.0, 2.0, 0.0] {
        let pose = pose_at(distance);
        let body = (RigidBody::Dynamic, Collider::cuboid(size.x, size.y, size.z), Mass(200.0));
        let cart = commands
            .spawn((body, Block(size, [60, 130, 210]), pose * Transform::from_xyz(0.0, 0.3, 0.0)))
            .id();
        commands.spawn(PathJoint::new(cart, track).with_anchor(Vec3::Y * -0.3));
        match ahead.replace(cart) {
            Some(ahead) => {
                let coupling = Joint::distance(ahead, cart).with_limits(1.2, 1.2);
                commands.spawn(
                    coupling
                        .with_local_anchor1(vec3(0.0, -0.3, 0.4))
                        .with_local_anchor2(vec3(0.0, -0.3, -0.4)),
                );
            }
            None => _ = commands.entity(cart).insert(Seat("Roller coaster")),
        }
    }
    Ok(())
}

/// Holds each cart at 5 m/s while it is on the chain, and lets it run free elsewhere.
fn pull_trains(mut joints: Query<&mut PathJoint>, paths: Query<&JointPath>) -> Result {
    for mut joint in &mut joints {
        let (distance, length) = (joint.distance().unwrap_or(0.0), paths.get(joint.path)?.length());
        let is_on_chain = distance < CHAIN[1] || distance > length - CHAIN[0];
        *joint = joint.with_motor(5.0, if is_on_chain { 4_000.0 } else { 0.0 });
    }
    Ok(())
}

/// Two banks with ramps, and twenty planks of 15 kg between them that sag by 0.4 m.
fn spawn_bridge(mut commands: Commands) {
    let site = vec3(-16.0, 2.5, -30.0);
    let block = |size: Vec3, colour, pose: Transform| {
        (
            Collider::cuboid(size.x, size.y, size.z),
            Block(size, colour),
            Transform::from_translation(site) * pose,
        )
    };
    let [far, near] = [-1.0, 1.0].map(|side| {
        let tilt = Transform::from_xyz(0.0, 0.0, 10.0 * side)
            .with_rotation(Quat::from_rotation_x(0.18 * side));
        commands.spawn(block(
            vec3(5.0, 0.4, 15.0),
            STONE,
            tilt * Transform::from_xyz(0.0, -0.2, 7.5 * side),
        ));
        commands
            .spawn(block(vec3(5.0, 2.5, 5.0), STONE, Transform::from_xyz(0.0, -1.25, 7.5 * side)))
            .id()
    });
    let knot = |index: u8| {
        let along = f32::from(index) / 10.0 - 1.0;
        vec3(0.0, -0.04 - 0.4 * (1.0 - along * along), 5.0 * along)
    };
    let planks = (0..20).map(|index| {
        let (a, b) = (knot(index), knot(index + 1));
        let pose = Transform::from_translation(a.midpoint(b)).looking_to(a - b, Vec3::Y);
        commands
            .spawn((
                RigidBody::Dynamic,
                Mass(15.0),
                block(vec3(3.2, 0.08, 0.9 * a.distance(b)), WOOD, pose),
            ))
            .id()
    });
    let chain: Vec<_> = [far].into_iter().chain(planks).chain([near]).collect();
    for (index, pair) in (0..).zip(chain.windows(2)) {
        for x in [-1.6, 1.6] {
            let rope =
                Joint::spherical(pair[0], pair[1]).with_anchor(site + knot(index) + Vec3::X * x);
            commands.spawn((rope, JointCollisionDisabled));
        }
    }
    commands.spawn((
        car(),
        Seat("Car at the bridge"),
        LinearDamping(0.15),
        Transform::from_xyz(site.x, 0.6, -2.0),
    ));
}
