//! Shows `Ragdoll`: a leg of three bones gets its bodies and joints and falls over, and the bones'
//! transforms follow. It then gets up again with a blend. No window is needed.
//!
//! ```sh
//! cargo run --example ragdoll
//! ```

use bevy::prelude::*;
use bevy_cairn::prelude::*;

fn main() -> AppExit {
    App::new()
        .add_plugins((
            MinimalPlugins,
            TransformPlugin,
            PhysicsPlugins::default(),
            RagdollPlugin::default(),
        ))
        .add_systems(Startup, setup)
        .add_systems(Update, (get_up_when_asleep, report_when_standing))
        .run()
}

fn setup(mut commands: Commands) {
    commands.spawn(Collider::half_space(Vec3::Y));

    // In a game, a glTF skin brings a hierarchy of named bones like this one.
    let bone = |name, y| (Name::new(name), Transform::from_xyz(0.0, y, 0.0));
    commands.spawn((
        Ragdoll::new([
            RagdollBone::new("Thigh", 0.08),
            RagdollBone::new("Shin", 0.06).with_hinge(Vec3::X, -2.3, 0.0),
            RagdollBone::new("Foot", 0.04).with_tip(Vec3::NEG_Z * 0.2).with_ball(0.6, -0.3, 0.3),
        ]),
        RagdollBlend::new(0.5),
        Transform::from_rotation(Quat::from_rotation_x(0.2)),
        children![(
            bone("Thigh", 1.5),
            children![(bone("Shin", -0.45), children![bone("Foot", -0.45)])]
        )],
    ));
}

fn get_up_when_asleep(
    limbs: Populated<&Limb, Added<Sleeping>>,
    bones: Query<(&Name, &GlobalTransform)>,
    mut commands: Commands,
) {
    for limb in limbs.iter() {
        if let Ok((name, transform)) = bones.get(limb.bone) {
            println!("{name} lies at {:.2}.", transform.translation());
        }
        commands.entity(limb.ragdoll).remove::<Ragdoll>();
    }
}

fn report_when_standing(
    blend: Single<&RagdollBlend, Without<Ragdoll>>,
    bones: Query<(&Name, &GlobalTransform), With<ChildOf>>,
    (time, mut elapsed): (Res<Time>, Local<f32>),
    mut exit: MessageWriter<AppExit>,
) {
    *elapsed += time.delta_secs();
    if *elapsed > blend.duration {
        for (name, transform) in &bones {
            println!("{name} is back at {:.2}.", transform.translation());
        }
        exit.write(AppExit::Success);
    }
}
