//! Before each step, spawns the *limbs* of new or changed ragdolls, which are a dynamic body and a
//! joint for each bone, and despawns those that are no longer needed. It reads the skeleton's names
//! and `Transform`s. It writes `RagdollLimbs` on the root, `InSnapshots` on the bones and
//! `Limb::bone`, and reports a bad or missing bone as a fault.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::Norm;

use crate::InputError;
use crate::kit::check::{Checked, SIZE, bounded, within};
use crate::kit::transforms::WorldTransforms;
use crate::prelude::*;

/// The density of water, in kg/m³.
const DENSITY: f32 = 1000.0;

/// The lever of a limb's resistance to rolling and spinning, as a share of its radius. Flesh flattens
/// where it touches, and without that a ragdoll would rock on its round trunk for ever.
const CONTACT_PATCH: f32 = 0.2;

/// The intervals into which a capsule's axis is cut, at whose ends it is tested for overlap.
const SAMPLES: u8 = 16;

/// Read access to the names, children and `Transform`s of the skeletons.
#[derive(SystemParam)]
pub(super) struct Skeletons<'w, 's> {
    transforms: WorldTransforms<'w, 's>,
    children: Query<'w, 's, &'static Children>,
    names: Query<'w, 's, &'static Name, With<Transform>>,
}

/// A limb that is yet to be spawned.
struct LimbPlan {
    limb: Limb,
    name: Name,
    /// The pose of the bone, in the world.
    pose: Isometry3d,
    /// The direction of the bone, in its own frame.
    axis: Vec3,
    collider: Collider,
    mass: f32,
    /// The index of the limb that this one hangs from.
    parent: Option<usize>,
}

/// Finds the bones again, by name, for limbs that have lost their whole skeleton. That happens
/// after loading a snapshot in version 1 of the format, which holds no bones.
pub(super) fn find_lost_bones(
    ragdolls: Query<(Entity, &RagdollLimbs)>,
    mut limbs: Query<&mut Limb>,
    skeletons: Skeletons,
) {
    for (root, built) in &ragdolls {
        let is_lost = |limb: &Limb| limb.ragdoll == root && !skeletons.names.contains(limb.bone);
        if limbs.iter_many(built.iter()).all(is_lost) {
            let bones = skeletons.find(root, &built.built_from).unwrap_or_default();
            for (&limb, (bone, _)) in built.iter().zip(bones) {
                limbs.get_mut(limb).into_iter().for_each(|mut limb| limb.bone = bone);
            }
        }
    }
}

/// Spawns the limbs of each ragdoll that is new, or whose bones have changed.
pub(super) fn build(
    ragdolls: Query<(Entity, &Ragdoll, Option<&RagdollLimbs>)>,
    inherited: Query<(Option<&CollisionLayers>, Option<&PhysicsId>)>,
    velocities: Query<&LinearVelocity>,
    (skeletons, limbs): (Skeletons, Query<&Limb>),
    (worlds, mut faults): (SubWorlds, PhysicsFaults),
    mut commands: Commands,
) {
    let mut planned = Vec::new();
    for (root, ragdoll, built) in ragdolls.iter().filter(|it| !worlds.is_frozen(it.0)) {
        if let Some(built) = built {
            let has_bone = |limb: &Limb| skeletons.names.contains(limb.bone);
            let all = || limbs.iter_many(built.iter());
            // The limbs must be this ragdoll's own, since a clone lists those of the original. They
            // are also rebuilt if some, but not all, have lost their bones.
            let fits = all().all(|limb| limb.ragdoll == root)
                && (all().all(has_bone) || !all().any(has_bone));
            let (old, new) = (&built.built_from, &ragdoll.bones);
            if fits
                && old.len() == new.len()
                && old.iter().zip(new).all(|(a, b)| a.has_same_limb(b))
            {
                continue;
            }
            commands.entity(root).try_remove::<RagdollLimbs>();
        }
        let plans = faults.check::<RagdollLimbs, _>(root, skeletons.plan(root, &ragdoll.bones));
        planned.extend(plans.map(|plans| (root, ragdoll, plans)));
    }

    // The order in which bodies are spawned affects the solver's results, so it must not depend on
    // the order of a query.
    let place = |plan: &LimbPlan| plan.pose.translation.to_array().map(f32::to_bits);
    planned.sort_by_key(|(.., plans)| plans.first().map(place));
    for (root, ragdoll, plans) in planned {
        let (layers, id) = inherited.get(root).unwrap_or_default();
        let lineage = std::iter::once(root).chain(skeletons.transforms.ancestors(root));
        let velocity = velocities.iter_many(lineage).next();
        let shared = (velocity.copied().unwrap_or_default(), layers.copied().unwrap_or_default());
        let limbs = spawn(&plans, shared, &mut commands);
        for ((plan, &limb), index) in plans.iter().zip(&limbs).zip(1..) {
            commands.entity(plan.limb.bone).try_insert(InSnapshots);
            id.into_iter().for_each(|id| _ = commands.entity(limb).insert(id_of_limb(*id, index)));
        }
        commands.entity(root).try_insert(RagdollLimbs { limbs, built_from: ragdoll.bones.clone() });
    }
}

/// The id of a ragdoll's limb. Multiples of 2⁶⁴ over the golden ratio spread evenly, and so keep
/// far from the ids that a game counts or hashes.
fn id_of_limb(PhysicsId(root): PhysicsId, index: u64) -> PhysicsId {
    PhysicsId(root.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

/// Keeps each limb, which has no parent, in the world of its ragdoll. A ragdoll that is in no world
/// has been reported, and its limbs stay where they are.
pub(super) fn follow_world(
    limbs: Query<(Entity, &Limb)>,
    worlds: SubWorlds,
    mut commands: Commands,
) {
    for (entity, limb) in &limbs {
        let home = worlds.world_of(limb.ragdoll);
        if let Some(home) = home.filter(|_| home != worlds.world_of(entity)) {
            commands.entity(entity).try_insert(home);
        }
    }
}

/// Despawns the limbs that no ragdoll lists, and removes the joints of those whose parent limb is
/// gone.
pub(super) fn remove_unused_limbs(
    limbs: Query<(Entity, &Limb, Option<&Joint>)>,
    ragdolls: Query<&RagdollLimbs, With<Ragdoll>>,
    former: Query<Entity, (With<RagdollLimbs>, Without<Ragdoll>)>,
    (worlds, mut commands): (SubWorlds, Commands),
) {
    for root in former.iter().filter(|&root| !worlds.is_frozen(root)) {
        commands.entity(root).try_remove::<RagdollLimbs>();
    }
    for (entity, limb, joint) in limbs.iter().filter(|it| !worlds.is_frozen(it.1.ragdoll)) {
        if !ragdolls.get(limb.ragdoll).is_ok_and(|limbs| limbs.contains(&entity)) {
            commands.entity(entity).try_despawn();
        } else if joint.is_some_and(|joint| !limbs.contains(joint.body1)) {
            // The game has despawned the limb above, so this one comes off.
            commands.entity(entity).try_remove::<Joint>();
        }
    }
}

impl Skeletons<'_, '_> {
    /// The entity of each bone, sorted so that a bone comes after its ancestors.
    fn find<'a>(
        &self,
        root: Entity,
        bones: &'a [RagdollBone],
    ) -> Checked<Vec<(Entity, &'a RagdollBone)>> {
        let skeleton = || std::iter::once(root).chain(self.children.iter_descendants(root));
        let mut found: Vec<(Entity, &RagdollBone)> = Vec::new();
        for bone in bones {
            bone.check()?;
            let refuse =
                |why| InputError::invalid("a bone", format_args!("\"{}\"", bone.name), why);
            let is_it =
                |&entity: &Entity| self.names.get(entity).is_ok_and(|name| **name == bone.name);
            let entity =
                skeleton().find(is_it).ok_or_else(|| refuse("the name of a descendant"))?;
            if found.iter().any(|&(other, _)| other == entity) {
                return Err(refuse("listed only once"));
            }
            found.push((entity, bone));
        }
        found.sort_by_key(|&(entity, _)| self.transforms.ancestors(entity).count());
        Ok(found)
    }

    /// A plan for each bone's limb, each after that of its parent.
    fn plan(&self, root: Entity, bones: &[RagdollBone]) -> Checked<Vec<LimbPlan>> {
        let mut plans = Vec::new();
        for (entity, bone) in self.find(root, bones)? {
            plans.push(self.plan_limb(root, (entity, bone), &plans)?);
        }
        sum_inertias(&mut plans);
        Ok(plans)
    }

    /// The plan for one bone's limb. `earlier` has the plans of the bones above it.
    fn plan_limb(
        &self,
        ragdoll: Entity,
        (entity, bone): (Entity, &RagdollBone),
        earlier: &[LimbPlan],
    ) -> Checked<LimbPlan> {
        let (world, local) =
            (self.transforms.in_world(entity), self.transforms.local(entity).rotation);
        bounded("a bone's position", world.translation)?;
        within("length of a bone's quaternion", world.rotation.norm(), 0.99..=1.01)?;
        let pose = Isometry3d::new(world.translation, world.rotation.unit());
        let tip = bone.tip.unwrap_or_else(|| self.mean_child_position(entity)) * world.scale;
        within("a bone's length", tip.length(), 0.0..=*SIZE.end())?;

        // The round ends reach a little past the joints, to close the crook between two limbs.
        let (axis, radius) = (tip.normalize_or(Vec3::Y), bone.radius);
        let (ends, collider) = match tip.length() > 1.01 * radius {
            true => {
                let [a, b] = [axis * radius / 2.0, tip - axis * radius / 2.0];
                ([a, b], Collider::capsule_endpoints(radius, a, b))
            }
            false => {
                let ball = vec![(tip / 2.0, Quat::IDENTITY, Collider::sphere(radius))];
                ([tip / 2.0; 2], Collider::compound(ball))
            }
        };
        let index_of = |bone| earlier.iter().position(|plan| plan.limb.bone == bone);
        let parent = self.transforms.ancestors(entity).find_map(index_of);
        let outer = parent.map_or(Quat::IDENTITY, |index| earlier[index].pose.rotation);
        let to_rest = bone.rest.map_or(Quat::IDENTITY, |rest| local.conjugate() * rest);
        let limb = Limb {
            ragdoll,
            bone: entity,
            ends,
            radius,
            joint: bone.joint,
            rest: (outer.conjugate() * pose.rotation * to_rest).unit(),
            inertia: 0.0,
            animated: local,
        };
        let mass = bone.mass.unwrap_or_else(|| collider.mass(DENSITY));
        Ok(LimbPlan {
            limb,
            name: Name::new(bone.name.clone()),
            pose,
            axis,
            collider,
            mass,
            parent,
        })
    }

    /// The mean position of a bone's children, in its frame.
    fn mean_child_position(&self, bone: Entity) -> Vec3 {
        let children = self.children.get(bone).map_or(&[][..], |children| children);
        let sum: Vec3 =
            children.iter().map(|&child| self.transforms.local(child).translation).sum();
        sum / children.len().max(1) as f32
    }
}

/// Sets each `Limb::inertia`, for which the joint's motor is tuned. Each limb adds its greatest
/// principal moment, shifted by the parallel axis theorem, to its own joint and to all above it.
fn sum_inertias(plans: &mut [LimbPlan]) {
    for index in 0..plans.len() {
        let LimbPlan { pose, mass, limb: Limb { ends: [a, b], .. }, .. } = plans[index];
        let (center, own) =
            (pose * a.midpoint(b), plans[index].own_inertia().principal.max_element());
        let mut ancestor = Some(index);
        while let Some(plan) = ancestor.map(|index| &mut plans[index]) {
            plan.limb.inertia += own + mass * center.distance_squared(plan.pose.translation.into());
            ancestor = plan.parent;
        }
    }
}

/// Spawns the limbs, each with `shared`, and their joints. Any other two limbs that overlap get a
/// joint that constrains nothing and only disables their collision.
fn spawn(plans: &[LimbPlan], shared: impl Bundle + Copy, commands: &mut Commands) -> Vec<Entity> {
    let mut limbs: Vec<Entity> = Vec::with_capacity(plans.len());
    for plan in plans {
        let body = (
            RigidBody::Dynamic,
            plan.collider.clone(),
            Mass(plan.mass),
            plan.own_inertia(),
            RollingResistance(CONTACT_PATCH * plan.limb.radius),
            SpinningResistance(CONTACT_PATCH * plan.limb.radius),
            shared,
        );
        let place = Transform::from_isometry(plan.pose);
        let entity = commands.spawn((plan.limb, plan.name.clone(), body, place)).id();
        for (index, (&other, earlier)) in limbs.iter().zip(plans).enumerate() {
            if plan.parent == Some(index) {
                let joint = plan.joint([other, entity], earlier);
                commands.entity(entity).insert((joint, JointCollisionDisabled));
            } else if plan.overlaps(earlier) {
                commands.spawn((
                    Joint::generic(other, entity),
                    JointCollisionDisabled,
                    ChildOf(entity),
                ));
            }
        }
        limbs.push(entity);
    }
    limbs
}

impl LimbPlan {
    /// The inertia of this limb alone about its centre, as a solid of even density.
    fn own_inertia(&self) -> AngularInertia {
        let solid = self.collider.mass_properties(DENSITY);
        let (moments, axes) = solid.principal_inertia();
        AngularInertia::new_with_local_frame(moments * self.mass / solid.mass, axes)
    }

    /// The joint from the limb of `parent`, whose entity is `first`, to this limb, whose entity is
    /// `second`.
    fn joint(&self, [first, second]: [Entity; 2], parent: &Self) -> Joint {
        let joint = match self.limb.joint {
            BoneJoint::Ball { swing, twist: [min, max] } => Joint::spherical(first, second)
                .with_twist_axis(self.axis)
                .with_swing_limits(0.0, swing)
                .with_twist_limits(min, max),
            BoneJoint::Hinge { axis, range: [min, max] } => {
                Joint::revolute(first, second).with_hinge_axis(axis).with_angle_limits(min, max)
            }
        };
        let anchor = parent.pose.inverse_transform_point(self.pose.translation);
        joint.with_local_frame1(Isometry3d::new(anchor, self.limb.rest))
    }

    /// Whether the capsules of two limbs overlap.
    fn overlaps(&self, other: &Self) -> bool {
        let ([a, b], Isometry3d { translation, rotation }) = (self.limb.ends, other.pose);
        (0..=SAMPLES).any(|sample| {
            let point = self.pose * a.lerp(b, f32::from(sample) / f32::from(SAMPLES));
            other.collider.distance_to_point(Vec3::from(translation), rotation, point, true)
                < self.limb.radius
        })
    }
}
