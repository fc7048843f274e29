//! Turning into a ragdoll, and getting up again.

use super::*;

impl Sim {
    /// Spawns the bones of a standing figure below `root`, and returns a ragdoll for them.
    fn figure(&mut self, root: Entity) -> Ragdoll {
        let mut bones = Vec::new();
        let mut bone = |parent, name: String, place: Transform, radius, length: f32| {
            bones.push(RagdollBone::new(&name, radius).with_tip(Vec3::Y * length));
            self.spawn((Name::new(name), place, ChildOf(parent), InSnapshots))
        };
        let hips = bone(root, "Hips".into(), at(0.0, 0.95, 0.0), 0.13, 0.2);
        let chest = bone(hips, "Chest".into(), at(0.0, 0.22, 0.0), 0.14, 0.28);
        bone(chest, "Head".into(), at(0.0, 0.33, 0.0), 0.1, 0.22);
        for x in [-0.1, 0.1] {
            let thigh = bone(hips, format!("Thigh {x}"), at(x, -0.05, 0.0), 0.075, -0.43);
            bone(thigh, format!("Shin {x}"), at(0.0, -0.43, 0.0), 0.06, -0.44);
        }
        Ragdoll::new(bones)
    }

    fn first_limb(&self, skeleton: Entity) -> Vec3 {
        self.position(self.get::<RagdollLimbs>(skeleton)[0])
    }
}

#[test]
fn as_a_ragdoll_it_falls_as_a_bare_skeleton_does() {
    for (rate, pace) in [(60.0, 3.0), (120.0, 6.0)] {
        let [bare, walker] = [false, true].map(|is_character| {
            let mut sim = Sim::with_kit().at_rate(rate);
            sim.floor();
            let root = match is_character {
                true => sim.character(at(0.0, 0.0, 0.0)),
                false => sim.spawn((at(0.0, 0.0, 0.0), LinearVelocity(Vec3::X * pace))),
            };
            let ragdoll = sim.figure(root);
            if is_character {
                sim.head(root, Vec3::X * pace);
            }
            sim.run(0.3);
            let start = sim.position(root);
            sim.edit(root).insert(ragdoll);
            sim.steps(1);
            let limbs = sim.get::<RagdollLimbs>(root).to_vec();
            let speeds =
                |sim: &Sim| limbs.iter().map(|&it| sim.velocity(it).length()).fold(0.0, f32::max);
            let fastest = sim.peak(0.15, speeds);
            sim.run(3.0);
            (fastest, sim.first_limb(root) - start)
        });
        assert_near(walker.0, bare.0, 1.0);
        assert_under(walker.1.distance(bare.1), 1.0);
        assert_under(walker.1.y, 0.4);
    }
}

#[test]
fn it_stands_up_where_its_first_limb_lay_and_walks_on() {
    for is_nested in [false, true] {
        let (mut sim, character) = on_a_floor();
        let skeleton =
            if is_nested { sim.spawn((at(0.0, 0.0, 0.0), ChildOf(character))) } else { character };
        let ragdoll = sim.figure(skeleton);
        sim.head(character, Vec3::X * 5.0);
        sim.run(0.3);
        let start = sim.position(character);
        sim.head(character, Vec3::ZERO);
        sim.edit(skeleton).insert(ragdoll);
        sim.run(3.0);
        assert_eq!((sim.position(character), sim.ground(character)), (start, None));
        assert_near(sim.velocity(character).x, 5.0, 0.01);

        let hips = sim.first_limb(skeleton);
        sim.edit(skeleton).remove::<Ragdoll>();
        sim.steps(3);
        assert_under(sim.position(character).distance(hips.with_y(0.0)), 0.02);
        assert!(sim.ground(character).is_some());
        sim.head(character, Vec3::Z * 2.0);
        sim.run(1.0);
        assert_near(sim.position(character).z - hips.z, 2.0, 0.1);
        assert_eq!(sim.errors(), []);
    }
}

#[test]
fn it_stands_up_beside_a_table_and_not_beyond_a_wall() {
    for build in BUILDS {
        let (mut sim, character) = on_a_floor();
        let ragdoll = sim.figure(character);
        sim.edit(character).insert(ragdoll);
        sim.run(3.0);
        let hips = Transform::from_translation(sim.first_limb(character).with_y(0.0));
        sim.wall(build, [3.0, 0.1, 8.0], hips * at(1.0, 1.0, 0.0));
        sim.edit(character).remove::<Ragdoll>();
        sim.wall(build, [0.1, 3.0, 8.0], hips * at(-0.55, 1.5, 0.0));
        sim.run(0.5);
        let end = sim.position(character) - hips.translation;
        assert!(end.x > 2.8 && end.y.abs() < 2e-3, "{build:?}: {end}");
    }
}

#[test]
fn it_gets_up_without_a_jump_of_any_bone() {
    for is_nested in [false, true] {
        let (mut sim, character) = on_a_floor();
        let skeleton =
            if is_nested { sim.spawn((at(0.0, 0.0, 0.0), ChildOf(character))) } else { character };
        let ragdoll = sim.figure(skeleton);
        sim.change::<CharacterState>(character).launch(Vec3::new(6.0, 2.0, 0.0));
        sim.steps(2);
        sim.edit(skeleton).insert(ragdoll);
        sim.run(3.0);
        let limbs = sim.get::<RagdollLimbs>(skeleton).iter();
        let bones: Vec<_> = limbs.map(|&limb| sim.get::<Limb>(limb).bone).collect();
        let places = |sim: &Sim| -> Vec<_> {
            bones.iter().map(|&bone| sim.get::<GlobalTransform>(bone).translation()).collect()
        };

        let mut last = places(&sim);
        sim.edit(skeleton).remove::<Ragdoll>();
        sim.watch(2.0, |sim| {
            let before = std::mem::replace(&mut last, places(sim));
            before.iter().zip(&last).for_each(|(a, &b)| assert_under(a.distance(b), 0.15));
        });
        assert_under(last[0].distance(sim.position(character) + Vec3::Y * 0.95), 1e-3);
        assert!(is_nested || sim.position(character).x > 3.0);
    }
}

#[test]
fn a_snapshot_takes_back_its_fall_and_its_getting_up() {
    let (mut sim, character) = on_a_floor();
    let ragdoll = sim.figure(character);
    sim.head(character, Vec3::X * 3.0);
    sim.run(0.3);
    for falls in [true, false] {
        let snapshot = sim.world_mut().snapshot_physics();
        let [first, second] = [(); 2].map(|()| {
            sim.world_mut().restore_physics(&snapshot);
            match falls {
                true => sim.edit(character).insert(ragdoll.clone()),
                false => sim.edit(character).remove::<Ragdoll>(),
            };
            sim.run(1.0);
            (sim.position(character), *sim.get::<CharacterState>(character))
        });
        assert_eq!(first, second);
        assert_eq!(first.1.ground().is_none(), falls);
    }
}

#[test]
fn it_gets_up_in_a_moving_carriage_as_in_a_standing_one() {
    for speed in [0.0, 20.0, 40.0] {
        let mut sim = Sim::with_kit();
        let (carriage, character) = (sim.platform(12.0, ()), sim.character(at(0.0, 0.0, 0.0)));
        let ragdoll = sim.figure(character);
        sim.run(0.1);
        sim.play(4.0, |sim, time| sim.change::<LinearVelocity>(carriage).x = speed * time / 4.0);
        sim.run(0.1);
        sim.edit(character).insert(ragdoll);
        sim.run(3.0);
        let lay = sim.first_limb(character).x - sim.position(carriage).x;
        let hips = sim.get::<Children>(character)[0];
        sim.edit(character).remove::<Ragdoll>();
        sim.watch(0.5, |sim| {
            let bone = sim.get::<GlobalTransform>(hips).translation();
            for place in [bone, sim.position(character)] {
                assert_near(place.x - sim.position(carriage).x, lay, 0.03);
            }
        });
    }
}

#[test]
fn a_launch_in_the_frame_of_its_fall_throws_the_limbs() {
    let (mut sim, character) = on_a_floor();
    let ragdoll = sim.figure(character);
    sim.change::<CharacterState>(character).launch(Vec3::new(8.0, 5.0, 0.0));
    sim.edit(character).insert(ragdoll);
    sim.steps(1);
    let velocity = sim.velocity(sim.get::<RagdollLimbs>(character)[0]);
    assert_under(velocity.distance(Vec3::new(8.0, 5.0 - G * sim.dt(), 0.0)), 0.01);
}

#[test]
fn it_stands_up_where_the_game_respawns_it() {
    for steps_before in [0, 5] {
        let (mut sim, character) = on_a_floor();
        let ragdoll = sim.figure(character);
        sim.edit(character).insert((ragdoll, LinearVelocity(Vec3::Z * 5.0)));
        sim.run(0.2);
        sim.change::<Transform>(character).translation.x = 9.0;
        sim.steps(steps_before);
        sim.edit(character).remove::<Ragdoll>();
        sim.run(0.5);
        assert_under(sim.position(character).distance(Vec3::X * 9.0), 0.01);
    }
}

#[test]
fn its_limbs_keep_its_gravity_and_its_layers() {
    let (pull, layers) = (Vec3::Z * 3.0, CollisionLayers::from_bits(2, 1));
    for (up, scale) in [(Dir3::Y, 1.0), (Dir3::X, 0.5)] {
        let mut sim = Sim::with_kit();
        let gravity = (GravityScale(scale), ConstantLinearAcceleration(pull));
        let character = sim.spawn((CharacterController::default().with_up(up), gravity, layers));
        let skeleton = sim.spawn((at(0.0, 0.0, 0.0), ChildOf(character)));
        let ragdoll = sim.figure(skeleton);
        sim.edit(skeleton).insert(ragdoll);
        sim.run(1.0);
        let limb = sim.get::<RagdollLimbs>(skeleton)[0];
        assert_under(sim.velocity(limb).distance(pull - up * G * scale), 0.02);
        assert_eq!(*sim.get::<CollisionLayers>(limb), layers);
    }
}
