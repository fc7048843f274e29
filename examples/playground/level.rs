//! Loads the glTF level, and makes bodies, joints and actors of its nodes by their names.

use bevy::camera::primitives::Aabb;
use bevy::camera::visibility::VisibilityClass;
use bevy::gltf::{GltfMaterialName, GltfMeshName, GltfSceneName};
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::hand::Hand;
use crate::player::{Player, Seat};
use crate::props::{car, dummy};
use crate::vehicles::{motorcycle, tank};

pub fn plugin(app: &mut App) {
    // Bevy does this by itself only with its feature `reflect_auto_register`.
    app.register_type::<(Transform, GlobalTransform, TransformTreeChanged, ChildOf, Children, Name)>()
.register_type::<(Visibility, InheritedVisibility, ViewVisibility, VisibilityClass, Aabb)>()
.register_type::<(Mesh3d, GltfMeshName, GltfMaterialName, GltfSceneName)>();
    app.add_systems(Startup, load).add_systems(FixedUpdate, (run_lifts, topple));
}

fn load(assets: Res<AssetServer>, mut commands: Commands) {
    let colliders = ["Door", "Crate", "Lift"].into_iter().fold(
        ColliderConstructorHierarchy::new(ColliderConstructor::TrimeshFromMesh),
        |all, name| all.with_constructor_for_name(name, ColliderConstructor::ConvexHullFromMesh),
    );
    let level = WorldAssetRoot(assets.load("playground.glb#Scene0"));
    commands.spawn((level, RigidBody::Static, colliders)).observe(populate);
}

/// Gives each named node its role, once the level's colliders are ready.
fn populate(
    ready: On<ColliderConstructorHierarchyReady>,
    children: Query<&Children>,
    nodes: Query<(Entity, &Name, &Transform)>,
    mut commands: Commands,
) {
    let level = ready.entity;
    let weighing = |mass| (RigidBody::Dynamic, Mass(mass), NoAutoMass);
    for (node, name, &place) in nodes.iter_many(children.iter_descendants(level)) {
        match name.as_str() {
            "Crate" => _ = commands.entity(node).insert(weighing(6.0)),
            "Lift" => {
                _ = commands.entity(node).insert((RigidBody::Kinematic, Lift(place.translation.y)))
            }
            "Door" => {
                commands.entity(node).insert(weighing(20.0));
                let hinge = Joint::revolute(level, node)
                    .with_hinge_axis(Vec3::Y)
                    .with_anchor(place.translation - Vec3::X * 0.62)
                    .with_angle_limits(-1.7, 1.7);
                commands.spawn((
                    hinge,
                    JointDamping { linear: 0.0, angular: 2.0 },
                    JointCollisionDisabled,
                ));
            }
            "Start" => {
                commands.spawn((Player::default(), CharacterController::default(), place));
                commands.spawn((Hand::default(), RigidBody::Kinematic));
            }
            "Dummy" => _ = commands.spawn((dummy(), place)).observe(prop_up),
            "Car" => {
                let beside = |x| place * Transform::from_xyz(x, 0.3, 0.0);
                commands.spawn((car(), Seat("Car"), LinearDamping(0.15), place));
                commands.spawn((tank(), Seat("Tank"), beside(6.0)));
                commands.spawn((motorcycle(), Seat("Motorcycle"), beside(-6.0)));
            }
            _ => {}
        }
    }
}

/// A lift, with its height at the bottom.
#[derive(Component)]
struct Lift(f32);

/// Moves the lifts up to the terrace and down in twelve seconds, with a wait at each end.
fn run_lifts(mut lifts: Query<(&Lift, &mut Transform)>, time: Res<Time>) {
    let wave = -(time.elapsed_secs_wrapped() * std::f32::consts::TAU / 12.0).cos();
    let share = EaseFunction::SmoothStep.sample_clamped(0.5 + 0.7 * wave);
    for (lift, mut transform) in &mut lifts {
        transform.translation.y = lift.0 + 2.8 * share;
    }
}

/// A hand that holds this ragdoll up by its hips.
#[derive(Component)]
struct Stand(Entity);

/// Makes a dummy hold its pose, and holds it up by its hips, once its limbs are built.
fn prop_up(
    built: On<Add, RagdollLimbs>,
    mut dummies: Query<(&mut Ragdoll, &RagdollLimbs)>,
    places: Query<&Transform>,
    mut commands: Commands,
) -> Result {
    let (mut ragdoll, limbs) = dummies.get_mut(built.entity)?;
    ragdoll.strength = 1.0;
    commands.spawn((Stand(built.entity), Grab::new(limbs[0]), *places.get(limbs[0])?));
    Ok(())
}

/// A dummy that is knocked off its stand goes limp.
fn topple(
    stands: Query<(Entity, &Stand, &GrabLag)>,
    mut dummies: Query<&mut Ragdoll>,
    mut commands: Commands,
) {
    for (entity, stand, lag) in &stands {
        if lag.offset.length() > 0.02 || lag.turn.length() > 0.05 {
            commands.entity(entity).despawn();
            dummies.get_mut(stand.0).into_iter().for_each(|mut dummy| dummy.strength = 0.0);
        }
    }
}
