//! Ragdolls, limp and driven by an animated pose.

use std::f32::consts::PI;

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::props::dummy;
use crate::sim::*;

impl Sim {
    fn limbs(&self, ragdoll: Entity) -> Vec<Entity> {
        self.get::<RagdollLimbs>(ragdoll).to_vec()
    }

    fn limb(&self, ragdoll: Entity, name: &str) -> Entity {
        self.limbs(ragdoll)
            .into_iter()
            .find(|&limb| self.get::<Name>(limb).as_str() == name)
            .unwrap()
    }

    fn count<C: Component>(&mut self) -> usize {
        let world = self.world_mut();
        world.query::<&C>().iter(world).count()
    }

    /// The widest gap in a dummy's joints, and the most degrees by which one is past a limit. All its
    /// bones have the same rotation at rest.
    fn strain(&self, ragdoll: Entity) -> Vec2 {
        let strain = |bone: &RagdollBone| {
            let limb = self.limb(ragdoll, &bone.name);
            let joint = self.world().get::<Joint>(limb)?;
            let anchor = *self.get::<Transform>(joint.body1) * joint.local_anchor1()?;
            let turn = self.rotation(joint.body1).inverse() * self.rotation(limb);
            let past = |axis: Vec3, swing: f32, [min, max]: [f32; 2]| {
                let twist = 2.0 * (turn.xyz().dot(axis) / turn.w).atan();
                (axis.angle_between(turn * axis) - swing).max(min - twist).max(twist - max)
            };
            let excess = match bone.joint {
                BoneJoint::Ball { swing, twist } => {
                    past(self.get::<Limb>(limb).ends[1].normalize(), swing, twist)
                }
                BoneJoint::Hinge { axis, range } => past(axis, 0.0, range),
                _ => unreachable!(),
            };
            Some(Vec2::new(anchor.distance(self.position(limb)), excess.to_degrees()))
        };
        self.get::<Ragdoll>(ragdoll).bones.iter().filter_map(strain).fold(Vec2::ZERO, Vec2::max)
    }

    /// A dummy whose hips are held where they are.
    fn pinned_dummy(&mut self, strength: f32) -> Entity {
        let ragdoll = self.spawn((dummy(), at(0.0, 0.0, 0.0)));
        self.change::<Ragdoll>(ragdoll).strength = strength;
        self.steps(1);
        let hips = self.limb(ragdoll, "Hips");
        self.edit(hips).insert(RigidBody::Static);
        ragdoll
    }
}

#[test]
#[ignore = "long"]
fn a_heap_of_a_hundred_sleeps_with_tight_joints_and_despawns() {
    let (mut sim, mut rng) = (Sim::with_kit().at_rate(60.0), fastrand::Rng::with_seed(8));
    sim.floor();
    // Ten layers of ten, lying crosswise.
    let mut drop = |index: u8| {
        let (layer, row, column) =
            (f32::from(index / 10), f32::from(index % 5), f32::from(index / 5 % 2));
        let lying = at(row * 1.8 - 3.6, 0.0, column * 2.0 - 0.1)
            .with_rotation(Quat::from_rotation_x(-1.57));
        let tier = at(rng.f32() * 0.1, 0.5 + 0.45 * layer, rng.f32() * 0.1);
        sim.spawn((dummy(), tier.with_rotation(Quat::from_rotation_y(0.3 * layer)) * lying))
    };
    let heap: Vec<_> = (0..100).map(&mut drop).collect();
    sim.steps(1);
    let limbs: Vec<_> = heap.iter().flat_map(|&ragdoll| sim.limbs(ragdoll)).collect();
    assert_eq!(limbs.len(), 1100);

    let (mut worst, mut last, mut steps) = (Vec2::ZERO, Vec2::ZERO, 0);
    while !limbs.iter().all(|&limb| sim.is_asleep(limb)) {
        assert!(steps < 1200, "still awake");
        sim.steps(1);
        last = heap.iter().map(|&ragdoll| sim.strain(ragdoll)).fold(Vec2::ZERO, Vec2::max);
        (worst, steps) = (worst.max(last), steps + 1);
    }
    println!("asleep after {steps} steps; gap and degrees past a limit {last}, at worst {worst}");
    assert_under(last.x, 5e-3);
    assert_under(worst.x, 5e-3);
    assert_under(last.y, 2.0);

    heap.into_iter().for_each(|ragdoll| sim.edit(ragdoll).despawn());
    sim.steps(1);
    assert_eq!((sim.count::<Limb>(), sim.count::<Joint>(), sim.count::<RigidBody>()), (0, 0, 1));
    assert_eq!((sim.stats().joints, sim.errors()), (0, &[][..]));
}

#[test]
fn bones_follow_their_limbs_under_a_scaled_and_turned_root() {
    let mut sim = Sim::with_kit();
    sim.floor();
    let place =
        at(1.0, 1.0, 2.0).with_rotation(Quat::from_rotation_z(0.6)).with_scale(Vec3::splat(1.5));
    let ragdoll = sim.spawn((dummy(), place));
    sim.watch(3.0, |sim| {
        for limb in sim.limbs(ragdoll) {
            let bone = sim.get::<GlobalTransform>(sim.get::<Limb>(limb).bone);
            assert_under(bone.translation().distance(sim.position(limb)), 1e-4);
            assert_under(bone.rotation().angle_between(sim.rotation(limb)), 2e-3);
        }
    });
    let (thigh, shin) = (sim.limb(ragdoll, "LeftThigh"), sim.limb(ragdoll, "LeftShin"));
    assert_near(sim.position(thigh).distance(sim.position(shin)), 1.5 * 0.43, 5e-3);
    assert_under(sim.position(sim.limb(ragdoll, "Hips")).y, 0.5);
}

#[test]
fn limbs_that_overlap_at_rest_do_not_push_each_other() {
    let mut sim = Sim::with_kit().weightless();
    let ragdoll = sim.spawn((dummy(), at(0.0, 0.0, 0.0)));
    sim.change::<Ragdoll>(ragdoll).bones.iter_mut().for_each(|bone| bone.radius *= 1.8);
    let fastest =
        |sim: &Sim| sim.limbs(ragdoll).iter().map(|&limb| sim.velocity(limb).length()).sum();
    assert_under(sim.peak(0.5, fastest), 1e-3);
}

#[test]
fn a_driven_ragdoll_follows_the_animation_as_well_as_its_strength_allows() {
    let error_at = |strength| {
        let mut sim = Sim::with_kit();
        let ragdoll = sim.pinned_dummy(strength);
        let pose = [
            ("RightArm", Quat::from_rotation_z(0.4)),
            ("RightForearm", Quat::from_rotation_y(1.0)),
        ];
        let bones = pose.map(|(name, turn)| (sim.get::<Limb>(sim.limb(ragdoll, name)).bone, turn));
        sim.play(3.0, |sim, time| {
            for (bone, turn) in bones {
                sim.change::<Transform>(bone).rotation = Quat::IDENTITY.slerp(turn, time.min(1.0));
            }
        });
        // The pose holds when the animation stops.
        sim.run(1.0);
        bones
            .map(|(bone, turn)| sim.rotation(bone).angle_between(turn).to_degrees())
            .into_iter()
            .fold(0.0, f32::max)
    };
    let [limp, weak, strong] = [0.0, 0.1, 1.0].map(error_at);
    println!("errors {limp} {weak} {strong}");
    assert_under(strong, 1.0);
    assert_within_percent(weak, 10.0 * strong, 25.0);
    assert!(limp > 60.0);
}

#[test]
fn limits_count_from_the_rest_pose() {
    let mut sim = Sim::with_kit();
    let bent = Transform::from_rotation(Quat::from_rotation_z(0.5));
    let root =
        sim.spawn((at(0.0, 0.0, 0.0), Name::new("Post"), children![(Name::new("Arm"), bent)]));
    let arm = RagdollBone::new("Arm", 0.05).with_tip(Vec3::X).with_hinge(Vec3::Z, -0.2, 1.0);
    let bones = [arm.with_rest(Quat::IDENTITY), RagdollBone::new("Post", 0.1)];
    sim.edit(root).insert(Ragdoll::new(bones));
    sim.steps(1);
    let post = sim.limb(root, "Post");
    sim.edit(post).insert(RigidBody::Static);
    sim.run(2.0);
    assert_near(sim.rotation(sim.limb(root, "Arm")).to_scaled_axis().z, -0.2, 0.01);
}

#[test]
fn limbs_go_with_the_component_and_come_off_one_by_one() {
    let mut sim = Sim::with_kit();
    let ragdoll = sim.pinned_dummy(0.0);
    let (thigh, shin) = (sim.limb(ragdoll, "LeftThigh"), sim.limb(ragdoll, "LeftShin"));
    sim.edit(thigh).despawn();
    sim.run(1.0);
    assert_under(sim.position(shin).y, -3.0);
    sim.edit(ragdoll).remove::<Ragdoll>();
    sim.steps(1);
    assert_eq!((sim.count::<Limb>(), sim.count::<RagdollLimbs>(), sim.count::<Joint>()), (0, 0, 0));
    assert_eq!(sim.errors(), []);
}

#[test]
fn a_missing_or_bad_bone_is_reported_once_and_builds_nothing_until_mended() {
    let mut sim = Sim::with_kit();
    let ragdoll = sim.spawn((dummy(), at(0.0, 0.0, 0.0)));
    sim.change::<Ragdoll>(ragdoll).bones.push(RagdollBone::new("Tail", -0.1));
    sim.steps(5);
    sim.assert_refused(0, ragdoll, "radius is -0.1 for \"Tail\"");
    sim.change::<Ragdoll>(ragdoll).bones[11].radius = 0.1;
    sim.steps(5);
    sim.assert_refused(1, ragdoll, "\"Tail\"");
    assert_eq!(sim.count::<Limb>(), 0);
    let tail = sim.spawn((Name::new("Tail"), at(0.0, 0.0, 1.0), ChildOf(ragdoll)));
    sim.steps(1);
    assert_eq!(sim.count::<Limb>(), 12);
    sim.edit(tail).despawn();
    sim.steps(5);
    sim.assert_refused(2, ragdoll, "\"Tail\"");
    assert_eq!(sim.count::<Limb>(), 0);
}

#[test]
fn limbs_have_the_mass_and_inertia_of_their_capsules() {
    let mut sim = Sim::with_kit();
    let ragdoll = sim.spawn((dummy(), at(0.0, 0.0, 0.0)));
    sim.change::<Ragdoll>(ragdoll).bones[2].mass = Some(4.5);
    sim.steps(1);
    for entity in sim.limbs(ragdoll) {
        let Limb { ends: [a, b], radius: r, .. } = *sim.get::<Limb>(entity);
        // A cylinder of length h, and two half balls.
        let h = a.distance(b);
        let (cylinder, ball) = (1e3 * PI * r * r * h, 1e3 * PI * r.powi(3) * 4.0 / 3.0);
        let along = (cylinder / 2.0 + ball * 0.4) * r * r;
        let across = cylinder * (r * r / 4.0 + h * h / 12.0)
            + ball * (0.4 * r * r + h * h / 4.0 + 3.0 * h * r / 8.0);
        let mass = if entity == sim.limb(ragdoll, "Head") { 4.5 } else { cylinder + ball };
        assert_within_percent(sim.get::<ComputedMass>(entity).value(), mass, 0.1);
        let (tensor, axis) = (sim.get::<ComputedAngularInertia>(entity).tensor(), (b - a) / h);
        for (axis, moment) in [(axis, along), (axis.any_orthonormal_vector(), across)] {
            assert_within_percent(axis.dot(tensor * axis), moment * mass / (cylinder + ball), 0.1);
        }
    }
}

#[test]
fn each_bone_has_a_strength_that_may_change_at_any_time() {
    let mut sim = Sim::with_kit();
    let ragdoll = sim.pinned_dummy(1.0);
    let (limbs, arms) =
        (sim.limbs(ragdoll), ["LeftArm", "RightArm"].map(|it| sim.limb(ragdoll, it)));
    let chest = sim.limb(ragdoll, "Chest");
    let sags_at = |sim: &mut Sim, strength: f32| {
        let mut ragdoll = sim.change::<Ragdoll>(ragdoll);
        ragdoll.bones.iter_mut().find(|bone| bone.name == "LeftArm").unwrap().strength = strength;
        sim.run(2.0);
        arms.map(|arm| sim.rotation(arm).angle_between(sim.rotation(chest)).to_degrees())
    };
    let ([limp, _], [weak, strong]) = (sags_at(&mut sim, 0.0), sags_at(&mut sim, 0.1));
    assert!(limp > 60.0);
    assert_under(strong, 1.0);
    assert_within_percent(weak, 10.0 * strong, 15.0);

    assert!(sags_at(&mut sim, f32::NAN)[0] > 60.0);
    sim.assert_refused(0, ragdoll, "strength is NaN for \"LeftArm\"");
    assert_eq!(sim.limbs(ragdoll), limbs);
}

#[test]
fn limbs_start_with_the_velocity_of_the_root() {
    let mut sim = Sim::with_kit().weightless();
    let velocity = Vec3::new(3.0, 1.0, -2.0);
    let ragdoll = sim.spawn((dummy(), at(0.0, 0.0, 0.0), LinearVelocity(velocity)));
    sim.steps(1);
    sim.limbs(ragdoll)
        .into_iter()
        .for_each(|it| assert_under(sim.velocity(it).distance(velocity), 1e-4));
}

/// A dummy that has fallen forward, its bones, and their `Transform`s from when it stood.
fn fallen_dummy(sim: &mut Sim) -> (Entity, Vec<(Entity, Transform)>) {
    sim.floor();
    let root = sim.spawn((dummy(), at(0.0, 0.05, 0.0), LinearVelocity(Vec3::NEG_Z * 3.0)));
    let mut named = sim.world_mut().query_filtered::<(Entity, &Transform), With<Name>>();
    let standing = named.iter(sim.world()).map(|(bone, pose)| (bone, *pose)).collect();
    sim.run(2.0);
    (root, standing)
}

impl Sim {
    fn in_world(&self, bones: &[(Entity, Transform)]) -> Vec<Vec3> {
        bones.iter().map(|&(bone, _)| self.get::<GlobalTransform>(bone).translation()).collect()
    }

    #[track_caller]
    fn assert_posed(&self, bones: &[(Entity, Transform)]) {
        for &(bone, pose) in bones {
            assert_under(self.position(bone).distance(pose.translation), 1e-4);
            assert_under(self.rotation(bone).angle_between(pose.rotation), 2e-3);
        }
    }
}

#[test]
fn bones_blend_from_where_they_lay_to_the_animation_wherever_the_root_goes() {
    for (duration, frames, is_animated) in
        [(None, 64.0, false), (Some(1.0), 200.0, true), (Some(0.5), 40.0, true)]
    {
        let mut sim = Sim::with_kit();
        let (root, mut bones) = fallen_dummy(&mut sim);
        let hips = sim.position(sim.limbs(root)[0]);
        sim.frames_at(frames);
        duration.into_iter().for_each(|it| _ = sim.edit(root).insert(RagdollBlend::new(it)));
        let (duration, frame) = (duration.unwrap_or(0.3), frames.recip() as f32);
        let moved = at(hips.x, 0.0, hips.z).with_rotation(Quat::from_rotation_y(1.0));
        sim.edit(root).remove::<Ragdoll>().insert(moved);

        let (lying, mut travel) = (sim.in_world(&bones), Vec::new());
        let mut last = lying.clone();
        for index in 0..((duration + 0.05) / frame) as u16 {
            for (bone, pose) in bones.iter_mut().filter(|_| is_animated) {
                pose.rotation = Quat::from_rotation_x(0.1 * f32::from(index) * frame);
                *sim.change::<Transform>(*bone) = *pose;
            }
            sim.update();
            let now = sim.in_world(&bones);
            travel.push(now.iter().zip(&last).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max));
            last = now;
            // Bones keep their lengths, but for the hips, which hang from none.
            for &(bone, pose) in bones.iter().filter(|it| sim.get::<ChildOf>(it.0).parent() != root)
            {
                assert_near(sim.position(bone).length(), pose.translation.length(), 5e-3);
            }
        }
        // No bone has more than 3 m to go, and the blend is half as fast again in its middle.
        assert_under(travel[0], 0.01);
        travel.iter().for_each(|&step| assert_under(step, 4.5 * frame / duration));
        assert!(travel[travel.len() / 2] > 0.5 * frame / duration);
        sim.assert_posed(&bones);
        assert_eq!((sim.count::<Limb>(), sim.errors()), (0, &[][..]));
    }
}

#[test]
fn a_blend_survives_a_saved_game_and_a_second_fall() {
    let mut sim = Sim::with_kit();
    let (root, bones) = fallen_dummy(&mut sim);
    let ragdoll = sim.edit(root).take::<Ragdoll>().unwrap();
    sim.run(0.1);
    let saved = sim.save();
    let outcomes = [false, true].map(|is_loaded| {
        if is_loaded {
            sim.load(&saved).unwrap();
        }
        sim.run(0.05);
        sim.edit(root).insert(ragdoll.clone());
        sim.run(0.5);
        let outcome = (sim.world().physics_hash(), sim.in_world(&bones));
        sim.edit(root).remove::<Ragdoll>();
        sim.run(0.4);
        sim.assert_posed(&bones);
        outcome
    });
    assert_eq!(outcomes[0], outcomes[1]);
}

#[test]
fn without_a_blend_or_with_a_bad_one_the_bones_stay_as_they_lie() {
    for duration in [0.0, -1.0] {
        let mut sim = Sim::with_kit();
        let (root, bones) = fallen_dummy(&mut sim);
        let lying = sim.in_world(&bones);
        sim.edit(root).insert(RagdollBlend::new(duration)).remove::<Ragdoll>();
        sim.run(0.5);
        assert_eq!(sim.in_world(&bones), lying);
        assert_eq!(sim.errors().len(), usize::from(duration < 0.0));
    }
}

#[test]
fn a_running_character_falls_with_its_velocity_and_gets_up_without_a_jump() {
    for is_skeleton_a_child in [false, true] {
        let mut sim = Sim::with_kit();
        sim.floor();
        let character = sim.spawn((CharacterController::default(), at(0.0, 0.0, 0.0)));
        let root = match is_skeleton_a_child {
            true => sim.spawn((ChildOf(character), at(0.0, 0.0, 0.0))),
            false => character,
        };
        let ragdoll = sim.edit(root).insert(dummy()).take::<Ragdoll>().unwrap();
        let mut named = sim.world_mut().query_filtered::<(Entity, &Transform), With<Name>>();
        let bones: Vec<_> = named.iter(sim.world()).map(|(bone, pose)| (bone, *pose)).collect();
        sim.change::<CharacterInput>(character).velocity = Vec3::NEG_Z * 3.0;
        sim.run(0.5);
        sim.change::<CharacterInput>(character).velocity = Vec3::ZERO;
        sim.edit(root).insert(ragdoll);
        sim.steps(1);
        let hips = sim.limbs(root)[0];
        assert_near(sim.velocity(hips).z, -3.0, 0.3);

        sim.run(2.0);
        let (lying, place) = (sim.in_world(&bones), sim.position(hips));
        sim.edit(root).remove::<Ragdoll>();
        sim.steps(1);
        sim.in_world(&bones).iter().zip(lying).for_each(|(a, b)| assert_under(a.distance(b), 0.01));
        sim.run(0.4);
        sim.assert_posed(&bones);
        assert_under(sim.position(character).distance(place.with_y(0.0)), 0.05);
    }
}
