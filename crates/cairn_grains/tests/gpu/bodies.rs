//! Dynamic bodies feel the grains, however late the results come.

use cairn_physics::{JointDesc, JointId};

use crate::rig::*;

/// Runs a test with results that come in every step, and in every fourth.
fn at_every_delay(test: impl Fn(usize)) {
    for delay in [1, 4] {
        println!("with a delay of {delay}");
        test(delay);
    }
}

/// A tub of this mass at `base`, which is filled with 3 kg of gravel.
fn full_tub(rig: &mut Rig, base: Vec3, mass: f32) -> BodyId {
    let tub = rig.release(tub(0.15, 0.25), Pose::at(base), mass);
    rig.fill(base, Vec3::new(0.15, 0.2, 0.15));
    tub
}

/// Joins a body to the world at `anchor`, in its own frame.
fn pin(rig: &mut Rig, body: BodyId, anchor: Vec3) -> JointId {
    let joint = JointDesc::spherical([Pose::at(rig.position(body) + anchor), Pose::at(anchor)]);
    rig.world.add_joint([rig.world.ground(), body], joint).unwrap()
}

/// A settled bed in a tub. Returns the height of its surface too.
fn bed(delay: usize, height: f32) -> (Rig, f32) {
    let mut rig = Rig::new(gravel());
    rig.fix(tub(0.3, 0.6), Pose::IDENTITY);
    rig.fill(Vec3::ZERO, Vec3::new(0.3, height, 0.3));
    rig.run(0.5);
    let top = quantile(rig.copy().iter().map(|grain| grain.position.y + grain.radius), 0.97);
    (Rig { delay, ..rig }, top)
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_hanging_box_of_grains_weighs_what_they_do() {
    at_every_delay(|delay| {
        for mass in [0.03, 30.0] {
            let mut rig = Rig { delay, ..Rig::new(gravel()) };
            let tub = full_tub(&mut rig, Vec3::ZERO, mass);
            pin(&mut rig, tub, Vec3::Y * 0.4);
            rig.run(3.0);
            let loads =
                rig.watch(0.5, |rig| rig.world.body(tub).unwrap().constraint_force().y / G - mass);
            let (grains, expected) = (rig.copy(), rig.mass());
            loads.iter().for_each(|&load| assert_near(load, expected, 0.02 * expected));
            assert!(grains.len() == 288 && grains.iter().all(|grain| grain.position.y > -0.01));
        }
    });
}

#[test]
#[ignore = "needs a GPU adapter"]
fn so_it_does_at_a_high_rate_with_results_that_are_many_steps_late() {
    let mut rig = Rig { delay: 12, dt: DT / 4.0, ..Rig::new(gravel()) };
    let tub = full_tub(&mut rig, Vec3::ZERO, 0.3);
    pin(&mut rig, tub, Vec3::Y * 0.4);
    rig.run(3.0);
    let (load, expected) =
        (rig.world.body(tub).unwrap().constraint_force().y / G - 0.3, rig.mass());
    assert_near(load, expected, 0.02 * expected);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_light_box_of_grains_stands_still_on_the_floor_and_presses_on_it() {
    at_every_delay(|delay| {
        let mut rig = Rig { delay, ..Rig::with_floor(gravel()) };
        let tub = full_tub(&mut rig, Vec3::Y * 0.02, 0.05);
        rig.run(3.0);
        let collider = rig.world.body(tub).unwrap().colliders().next().unwrap().id();
        let contacts = rig.world.contacts_of(collider);
        let points = contacts.iter().flat_map(|it| &it.manifolds).flat_map(|it| &it.points);
        let load = points.map(|point| point.normal_impulse).sum::<f32>() / DT / G;
        let (grains, expected) = (rig.copy(), rig.mass() + 0.05);
        assert_near(load, expected, 0.02 * expected);
        assert!(rig.position(tub).distance(Vec3::Y * 0.02) < 0.01 && median_speed(&grains) < 1e-3);
        assert_near(
            quantile(grains.iter().map(|grain| grain.position.y - grain.radius), 0.0),
            0.02,
            0.001,
        );
    });
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_slab_of_foam_or_of_steel_comes_to_rest_on_a_bed() {
    at_every_delay(|delay| {
        for mass in [0.02, 6.0] {
            let (mut rig, top) = bed(delay, 0.1);
            let slab = rig.release(cuboid(0.14, 0.04, 0.14), Pose::at(Vec3::Y * (top + 0.2)), mass);
            let heights = rig.watch(2.5, |rig| rig.position(slab).y - 0.02 - top);
            let rebound = quantile(heights[15..].iter().copied(), 1.0);
            let speed = quantile(rig.watch(0.5, |rig| rig.velocity(slab).length()), 0.5);
            assert!(rebound < 0.1 && speed < 5e-3, "{mass} kg: {rebound} m, {speed} m/s");
            assert_near(heights[149], -0.01, 0.025);
        }
    });
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_crate_that_lands_on_one_layer_does_not_bounce() {
    at_every_delay(|delay| {
        for height in [0.35, 0.4, 1.5] {
            let (mut rig, _) = bed(delay, 0.02);
            let crate_ = rig.release(cuboid(0.2, 0.1, 0.2), Pose::at(Vec3::Y * height), 3.0);
            let heights = rig.watch(2.0, |rig| rig.position(crate_).y - 0.05);
            let landing = heights.iter().position(|&it| it < D).unwrap();
            let rebound = quantile(heights[landing..].iter().copied(), 1.0) - D;
            assert!(rebound < 0.05 * height);
            assert_near(heights[119], D, 0.003);
        }
    });
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_body_and_the_grains_that_hit_it_share_their_momentum() {
    at_every_delay(|delay| {
        let mut rig = Rig { delay, ..Rig::new(gravel()) };
        rig.set_gravity(Vec3::ZERO);
        let tub = rig.release(tub(0.2, 0.3), Pose::IDENTITY, 0.5);
        let source = Source { velocity: Vec3::NEG_Y * 2.0, ..Source::default() };
        rig.grains
            .fill(&Region::new(Pose::at(Vec3::Y * 0.3), Vec3::splat(0.12)), &source, &rig.world)
            .unwrap();
        rig.run(1.5);
        let of_grains: Vec3 =
            rig.copy().iter().map(|it| it.velocity * gravel().mass(it.radius)).sum();
        let (total, expected) =
            (of_grains + rig.velocity(tub) * 0.5, Vec3::NEG_Y * 2.0 * rig.mass());
        assert!(total.distance(expected) < 0.02 * expected.length() && rig.velocity(tub).y < -1.0);
    });
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_full_bucket_swings_at_its_period_and_falls_freely_when_cut_loose() {
    at_every_delay(|delay| {
        let mut rig = Rig { delay, ..Rig::new(gravel()) };
        let tub = full_tub(&mut rig, Vec3::ZERO, 0.2);
        let rope = pin(&mut rig, tub, Vec3::Y);
        rig.run(1.5);
        let length =
            1.0 - mean(&rig.copy().iter().map(|grain| grain.position.y).collect::<Vec<_>>());
        // Tilting gravity sets it swinging about x = 0.1.
        rig.set_gravity(Vec3::new(0.1, -0.995, 0.0) * G);
        let swing = rig.watch(6.0, |rig| rig.position(tub).x - 0.1);
        let crossings: Vec<_> =
            (1..swing.len()).filter(|&i| swing[i - 1] * swing[i] < 0.0).collect();
        let period = (crossings[4] - crossings[0]) as f32 * DT / 2.0;
        let amplitude = quantile(swing[240..].iter().map(|it| it.abs()), 1.0);
        assert_near(period / (std::f32::consts::TAU * (length / G).sqrt()), 1.0, 0.05);
        assert!((0.05..0.105).contains(&amplitude));

        rig.world.remove_joint(rope);
        rig.run(0.5);
        assert_near(rig.velocity(tub).y, -0.5 * G, 0.05 * G);
    });
}

#[test]
#[ignore = "needs a GPU adapter"]
fn sand_tips_a_bucket() {
    at_every_delay(|delay| {
        let mut rig = Rig { delay, ..Rig::new(gravel()) };
        // The pivot is above the empty bucket's centre of mass, and below the full one's.
        let mut desc = BodyDesc::default();
        (desc.mass, desc.center_of_mass) = (Some(0.5), Some(Vec3::Y * -0.05));
        desc.angular_damping = 1.0;
        let bucket = rig.body(desc, rig.collider(tub(0.12, 0.2)), Pose::IDENTITY);
        pin(&mut rig, bucket, Vec3::Y * 0.03);
        let (mut emitter, spout) =
            (Emitter::default(), Region::new(Pose::at(Vec3::Y * 0.25), Vec3::new(0.08, 0.0, 0.08)));
        let uprightness = rig.watch(6.0, |rig| {
            rig.grains.pour(&mut emitter, &spout, &Source::default(), 1.0, &rig.world).unwrap();
            (rig.world.body(bucket).unwrap().pose().rotation * Vec3::Y).y
        });
        let tipped = uprightness.iter().position(|&it| it < 0.0);
        assert!(tipped.is_some_and(|step| step > 90));
    });
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_plough_pushes_sand_and_is_held_back_by_its_friction() {
    at_every_delay(|delay| {
        let mut settings = gravel();
        settings.material.rolling_resistance = R;
        let mut rig = Rig { delay, ..Rig::with_floor(settings) };
        rig.fill(Vec3::ZERO, Vec3::new(0.15, 0.1, 0.15));
        let mut desc = BodyDesc::default();
        (desc.mass, desc.locked_rotation) = (Some(2.0), cairn_physics::glam::BVec3::TRUE);
        desc.locked_translation = cairn_physics::glam::BVec3::new(false, true, true);
        let mut blade = rig.collider(cuboid(0.02, 0.3, 4.0));
        (blade.material.dynamic_friction, blade.material.friction_combine) =
            (0.0, cairn_physics::Combine::Min);
        let plough = rig.body(desc, blade, Pose::at(Vec3::new(-0.2, 0.152, 0.0)));
        // A motor whose force falls off with speed, by 40 N for each m/s below 0.5.
        let forces = rig.watch(4.0, |rig| {
            let force = 40.0 * (0.5 - rig.velocity(plough).x);
            rig.world
                .apply_force(plough, Vec3::X * force, Vec3::ZERO, cairn_physics::Waking::Wake)
                .unwrap();
            force
        });
        let sliding = 0.5 * G * rig.mass();
        assert!(rig.copy().iter().all(|grain| grain.position.x > rig.position(plough).x - 0.01));
        assert!(rig.position(plough).x > 0.5);
        assert_near(mean(&forces[120..]) / sliding, 1.05, 0.15);
    });
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_teleported_body_leaves_the_grains_push_behind() {
    let mut rig = Rig::new(marbles(0.5));
    rig.set_gravity(Vec3::ZERO);
    let ball = rig.release(Shape::sphere(0.05).unwrap(), Pose::IDENTITY, 0.02);
    rig.add([Grain { velocity: Vec3::X * 3.0, ..Grain::new(Vec3::X * -0.07, R) }]);
    rig.step();
    rig.world.set_pose(ball, Pose::at(Vec3::Y)).unwrap();
    rig.run(0.1);
    assert!(rig.copy()[0].velocity.x < 2.0 && rig.velocity(ball) == Vec3::ZERO);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn a_body_that_no_grain_touches_moves_as_without_them() {
    let run = |has_grains: bool| {
        let mut rig = Rig::with_floor(gravel());
        let die = rig.release(
            cuboid(0.1, 0.05, 0.07),
            Pose::new(Vec3::Y * 0.3, Quat::from_rotation_z(0.5)),
            1.0,
        );
        rig.add(
            [-0.5, 0.5]
                .map(|x| Grain::new(Vec3::new(x, 0.4, x), R))
                .into_iter()
                .filter(|_| has_grains),
        );
        rig.run(1.5);
        rig.world.body(die).map(|die| (die.pose(), die.is_asleep()))
    };
    assert_eq!(run(true), run(false));
}
