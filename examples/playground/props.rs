//! A dummy and a car, for the playground, the gallery and the tests.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

/// A limp skeleton of eleven bones and 1.75 m, with its arms out. It stands on its origin, facing
/// −Z.
pub fn dummy() -> impl Bundle {
    let bone = |name: String, x, y| (Name::new(name), Transform::from_xyz(x, y, 0.0));
    let arm = |side: &str, sign: f32| {
        let forearm = bone(format!("{side}Forearm"), sign * 0.3, 0.0);
        (bone(format!("{side}Arm"), sign * 0.2, 0.24), children![forearm])
    };
    let leg = |side: &str, sign: f32| {
        let shin = bone(format!("{side}Shin"), 0.0, -0.43);
        (bone(format!("{side}Thigh"), sign * 0.1, -0.05), children![shin])
    };
    let head = bone("Head".into(), 0.0, 0.33);
    let chest =
        (bone("Chest".into(), 0.0, 0.22), children![head, arm("Left", -1.0), arm("Right", 1.0)]);
    let hips =
        (bone("Hips".into(), 0.0, 0.95), children![chest, leg("Left", -1.0), leg("Right", 1.0)]);

    let mut bones = vec![
        RagdollBone::new("Hips", 0.13).with_tip(Vec3::Y * 0.2),
        RagdollBone::new("Chest", 0.14).with_tip(Vec3::Y * 0.28).with_ball(0.5, -0.5, 0.5),
        RagdollBone::new("Head", 0.1).with_tip(Vec3::Y * 0.22).with_ball(0.7, -0.9, 0.9),
    ];
    for (side, sign) in [("Left", -1.0), ("Right", 1.0)] {
        let bone = |name, radius| RagdollBone::new(format!("{side}{name}"), radius);
        bones.extend([
            bone("Arm", 0.05).with_ball(1.5, -0.8, 0.8),
            bone("Forearm", 0.045).with_tip(Vec3::X * sign * 0.35).with_hinge(
                Vec3::Y * sign,
                0.0,
                2.4,
            ),
            bone("Thigh", 0.075).with_ball(1.2, -0.4, 0.4),
            bone("Shin", 0.06).with_tip(Vec3::Y * -0.44).with_hinge(Vec3::NEG_X, 0.0, 2.3),
        ]);
    }
    (Ragdoll::new(bones), children![hips])
}

pub const CAR_SIZE: Vec3 = Vec3::new(1.5, 0.5, 3.8);
pub const CAR_MASS: f32 = 1200.0;

/// A car that drives with all four wheels, and steers with the front two.
pub fn car() -> impl Bundle {
    let wheel = |x, z| Wheel::new(Vec3::new(x, 0.0, z), 0.35).with_drive(450.0);
    let front = |x| wheel(x, -1.3).with_steering(0.5);
    (
        (Vehicle::default(), Collider::cuboid(CAR_SIZE.x, CAR_SIZE.y, CAR_SIZE.z), Mass(CAR_MASS)),
        children![front(-0.85), front(0.85), wheel(-0.85, 1.3), wheel(0.85, 1.3)],
    )
}
