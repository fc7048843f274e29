//! From a skeleton to limbs, and away again.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::Norm;

use crate::InputError;
use crate::kit::check::{Checked, SIZE, bounded, within};
use crate::kit::frames::Frames;
use crate::prelude::*;

/// Of water, in kg/m³.
const DENSITY: f32 = 1000.0;

/// A limb turns about every axis as if it had this many times its greatest inertia. With its own, a
/// thin limb under a heavy load spins past its limits, and a heap never comes to rest.
const STEADINESS: f32 = 3.0;

/// The points along a capsule at which it is tested for overlap with another.
const SAMPLES: u8 = 16;

#[derive(SystemParam)]
pub(super) struct Skeletons<'w, 's> {
    frames: Frames<'w, 's>,
    children: Query<'w, 's, &'static Children>,
    names: Query<'w, 's, &'static Name, With<Transform>>,
}

/// A limb that is yet to be spawned.
struct Plan {
    limb: Limb,
    name: Name,
    pose: Isometry3d,
    /// Along the bone, in its frame.
    axis: Vec3,
    collider: Collider,
    mass: f32,
    /// Whether that was given, and must stand.
    is_weighed: bool,
    /// The index of the limb that it hangs from.
    above: Option<usize>,
}

/// Gives limbs that have lost their whole skeleton the bones that are there now. A snapshot of the first format holds none.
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

pub(super) fn build(
    ragdolls: Query<(Entity, &Ragdoll, Option<&RagdollLimbs>)>,
    heritage: Query<(Option<&LinearVelocity>, Option<&CollisionLayers>, Option<&PhysicsId>)>,
    (skeletons, limbs): (Skeletons, Query<&Limb>),
    mut faults: PhysicsFaults,
    mut commands: Commands,
) {
    let mut planned = Vec::new();
    for (root, ragdoll, built) in &ragdolls {
        if let Some(built) = built {
            let has_bone = |limb: &Limb| skeletons.names.contains(limb.bone);
            let all = || limbs.iter_many(built.iter());
            // A clone of a ragdoll lists the limbs of the original.
            let fits = all().all(|limb| limb.ragdoll == root)
                && (all().all(has_bone) || !all().any(has_bone));
            if built.built_from == ragdoll.bones && fits {
                continue;
            }
            commands.entity(root).try_remove::<RagdollLimbs>();
        }
        let plans = faults.check::<RagdollLimbs, _>(root, skeletons.plan(root, &ragdoll.bones));
        planned.extend(plans.map(|plans| (root, ragdoll, plans)));
    }

    // The solver takes bodies in the order in which they come, which must not be that of a query.
    let place = |plan: &Plan| plan.pose.translation.to_array().map(f32::to_bits);
    planned.sort_by_key(|(.., plans)| plans.first().map(place));
    for (root, ragdoll, plans) in planned {
        let (velocity, layers, id) = heritage.get(root).unwrap_or_default();
        let shared = (velocity.copied().unwrap_or_default(), layers.copied().unwrap_or_default());
        let limbs = spawn(&plans, shared, &mut commands);
        for ((plan, &limb), index) in plans.iter().zip(&limbs).zip(1..) {
            commands.entity(plan.limb.bone).try_insert(InSnapshots);
            id.into_iter().for_each(|id| _ = commands.entity(limb).insert(id_of_limb(*id, index)));
        }
        commands.entity(root).try_insert(RagdollLimbs { limbs, built_from: ragdoll.bones.clone() });
    }
}

/// Multiples of 2⁶⁴/φ spread evenly, and so keep far from the ids that a game counts or hashes.
fn id_of_limb(PhysicsId(root): PhysicsId, index: u64) -> PhysicsId {
    PhysicsId(root.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
}

pub(super) fn clear_away(
    limbs: Query<(Entity, &Limb, Option<&Joint>)>,
    ragdolls: Query<&RagdollLimbs, With<Ragdoll>>,
    former: Query<Entity, (With<RagdollLimbs>, Without<Ragdoll>)>,
    mut commands: Commands,
) {
    former.iter().for_each(|root| _ = commands.entity(root).try_remove::<RagdollLimbs>());
    for (entity, limb, joint) in &limbs {
        if !ragdolls.get(limb.ragdoll).is_ok_and(|limbs| limbs.contains(&entity)) {
            commands.entity(entity).try_despawn();
        } else if joint.is_some_and(|joint| !limbs.contains(joint.body1)) {
            // The game has despawned the limb above, so this one comes off.
            commands.entity(entity).try_remove::<Joint>();
        }
    }
}

impl Skeletons<'_, '_> {
    /// The entity of each bone. Each comes after those above it.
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
        found.sort_by_key(|&(entity, _)| self.frames.ancestors(entity).count());
        Ok(found)
    }

    fn plan(&self, root: Entity, bones: &[RagdollBone]) -> Checked<Vec<Plan>> {
        let mut plans = Vec::new();
        for (entity, bone) in self.find(root, bones)? {
            plans.push(self.plan_limb(root, (entity, bone), &plans)?);
        }
        share_mass(&mut plans);
        sum_inertias(&mut plans);
        Ok(plans)
    }

    fn plan_limb(
        &self,
        ragdoll: Entity,
        (entity, bone): (Entity, &RagdollBone),
        earlier: &[Plan],
    ) -> Checked<Plan> {
        let (world, local) = (self.frames.in_world(entity), self.frames.local(entity).rotation);
        bounded("a bone's position", world.translation)?;
        within("length of a bone's quaternion", world.rotation.norm(), 0.99..=1.01)?;
        let pose = Isometry3d::new(world.translation, world.rotation.unit());
        let tip = bone.tip.unwrap_or_else(|| self.amid_children(entity)) * world.scale;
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
        let above = self.frames.ancestors(entity).find_map(index_of);
        let outer = above.map_or(Quat::IDENTITY, |index| earlier[index].pose.rotation);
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
        Ok(Plan {
            limb,
            name: Name::new(bone.name.clone()),
            pose,
            axis,
            collider,
            mass,
            is_weighed: bone.mass.is_some(),
            above,
        })
    }

    fn amid_children(&self, bone: Entity) -> Vec3 {
        let children = self.children.get(bone).map_or(&[][..], |children| children);
        let sum: Vec3 = children.iter().map(|&child| self.frames.local(child).translation).sum();
        sum / children.len().max(1) as f32
    }
}

/// Shares the weight of the limbs that were given none by the roots of their volumes. The joints of a
/// skeleton that is true to life, with ten to one between neighbours, open several times as far.
fn share_mass(plans: &mut [Plan]) {
    let masses = || plans.iter().filter(|plan| !plan.is_weighed).map(|plan| plan.mass);
    let scale = masses().sum::<f32>() / masses().map(f32::sqrt).sum::<f32>();
    for plan in plans.iter_mut().filter(|plan| !plan.is_weighed) {
        plan.mass = scale * plan.mass.sqrt();
    }
}

/// Adds each limb's inertia to every joint that it hangs from.
fn sum_inertias(plans: &mut [Plan]) {
    for index in 0..plans.len() {
        let Plan { pose, mass, limb: Limb { ends: [a, b], .. }, .. } = plans[index];
        let (center, own) = (pose * a.midpoint(b), plans[index].own_inertia());
        let mut bearer = Some(index);
        while let Some(plan) = bearer.map(|index| &mut plans[index]) {
            plan.limb.inertia += own + mass * center.distance_squared(plan.pose.translation.into());
            bearer = plan.above;
        }
    }
}

fn spawn(plans: &[Plan], shared: impl Bundle + Copy, commands: &mut Commands) -> Vec<Entity> {
    let mut limbs: Vec<Entity> = Vec::with_capacity(plans.len());
    for plan in plans {
        let body = (
            RigidBody::Dynamic,
            plan.collider.clone(),
            Mass(plan.mass),
            AngularInertia::new(Vec3::splat(plan.own_inertia())),
            shared,
        );
        let place = Transform::from_isometry(plan.pose);
        let entity = commands.spawn((plan.limb, plan.name.clone(), body, place)).id();
        for (index, (&other, earlier)) in limbs.iter().zip(plans).enumerate() {
            if plan.above == Some(index) {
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

impl Plan {
    fn own_inertia(&self) -> f32 {
        let solid = self.collider.mass_properties(DENSITY);
        STEADINESS * solid.principal_inertia().0.max_element() * self.mass / solid.mass
    }

    fn joint(&self, [first, second]: [Entity; 2], above: &Self) -> Joint {
        let joint = match self.limb.joint {
            BoneJoint::Ball { swing, twist: [min, max] } => Joint::spherical(first, second)
                .with_twist_axis(self.axis)
                .with_swing_limits(0.0, swing)
                .with_twist_limits(min, max),
            BoneJoint::Hinge { axis, range: [min, max] } => {
                Joint::revolute(first, second).with_hinge_axis(axis).with_angle_limits(min, max)
            }
        };
        let anchor = above.pose.inverse_transform_point(self.pose.translation);
        joint.with_local_frame1(Isometry3d::new(anchor, self.limb.rest))
    }

    fn overlaps(&self, other: &Self) -> bool {
        let ([a, b], Isometry3d { translation, rotation }) = (self.limb.ends, other.pose);
        (0..=SAMPLES).any(|sample| {
            let point = self.pose * a.lerp(b, f32::from(sample) / f32::from(SAMPLES));
            other.collider.distance_to_point(Vec3::from(translation), rotation, point, true)
                < self.limb.radius
        })
    }
}
