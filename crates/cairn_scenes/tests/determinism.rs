//! The same scene gives the same bits on any threads and at any SIMD level.

use cairn_physics::glam::Vec3;
use cairn_physics::{
    BodyId, ColliderDesc, JointDesc, Method, Pose, Shape, SimdLevel, Spring, Threads, Velocity,
    World,
};
use cairn_scenes::{Body, BodyKind, Geometry, Run, Scene, machines, showcase, speed};

/// The bits of every body's pose and velocity.
fn bits(world: &World, bodies: &[BodyId]) -> Vec<u32> {
    let numbers = |&id| {
        let body = world.body(id).unwrap();
        let (pose, velocity) = (body.pose(), body.velocity());
        let vectors =
            [pose.position.into(), velocity.linear, velocity.angular].map(|v: Vec3| v.to_array());
        vectors.into_iter().flatten().chain(pose.rotation.to_array())
    };
    bodies.iter().flat_map(numbers).map(f32::to_bits).collect()
}

/// Asserts that a world ends in the same bits on several thread counts and SIMD levels. Returns the
/// methods of refinement that the run used.
fn assert_same_everywhere(start: (World, Vec<BodyId>), steps: usize) -> Vec<Method> {
    let run = |threads, level| {
        let (mut world, mut methods) = (start.0.clone(), Vec::new());
        let mut settings = world.settings().clone();
        settings.max_simd_level = level;
        world.set_settings(settings).unwrap();
        world.set_executor(Threads(threads));
        for _ in 0..steps {
            world.step(1.0 / 60.0).unwrap();
            methods.extend(world.stats().refined.iter().map(|island| island.method));
        }
        assert_eq!(world.stats().simd_level, level.available());
        (bits(&world, &start.1), methods)
    };
    let reference = run(1, SimdLevel::Bits128);
    for (threads, level) in
        [(1, SimdLevel::Bits256), (2, SimdLevel::Bits128), (5, SimdLevel::Bits256)]
    {
        assert!(run(threads, level) == reference, "{threads} threads at {level}");
    }
    reference.1
}

#[test]
fn a_bouncing_pile_with_every_kind_of_surface() {
    let (mut world, bodies) =
        Scene { restitution: 0.4, ..speed::mixed_pile(14, 1500) }.world().unwrap();
    let mut belt = ColliderDesc::new(Shape::cuboid(Vec3::new(8.0, 0.2, 30.0)).unwrap());
    (belt.material.surface_velocity, belt.material.rolling_resistance) = (Vec3::Z, 0.05);
    (belt.material.softness, belt.material.static_friction) = (Some(Spring::new(20.0, 1.0)), 0.9);
    belt.pose = Pose::at(Vec3::X * 5.0);
    world.add_collider(world.ground(), belt).unwrap();
    assert_same_everywhere((world, bodies), 80);
}

/// A clone has none of the layouts and forests that the solver keeps from step to step.
#[test]
fn what_the_solver_keeps_does_not_outlast_an_edit() {
    for scene in [showcase::joints(), machines::gear_train(), speed::pyramids(2, 4), speed::net(5)]
    {
        let (mut run, mut rng) = (Run::new(&scene), fastrand::Rng::with_seed(1));
        for step in 0..150 {
            if step % 5 == 4 {
                let body = rng.choice(&run.bodies).copied().unwrap();
                let mut desc = run.world.body(body).unwrap().desc().clone();
                match rng.u8(..3) {
                    0 => desc.dominance = rng.i8(-1..=1),
                    1 => desc.kind = rng.choice([BodyKind::Static, BodyKind::Kinematic]).unwrap(),
                    _ => desc.kind = BodyKind::Dynamic,
                }
                run.world.set_body(body, desc).unwrap();
            }
            let mut fresh = run.clone();
            run.step();
            fresh.step();
            assert_eq!(run.world.state_hash(), fresh.world.state_hash(), "step {step}");
        }
    }
}

/// A rollback takes back a step, and takes it again with another input.
#[test]
fn what_the_solver_keeps_does_not_outlast_a_restore() {
    for scene in [speed::pyramids(1, 2), speed::net(3)] {
        let (mut run, mut rng) = (Run::new(&scene), fastrand::Rng::with_seed(2));
        for step in 0..100 {
            let kicks = [(); 2].map(|()| {
                let linear = Vec3::from([(); 3].map(|()| 2.0 * rng.f32() - 1.0));
                (rng.choice(&run.bodies).copied().unwrap(), Velocity { linear, ..Velocity::ZERO })
            });
            let kick = |run: &mut Run, (body, velocity)| {
                let hold =
                    JointDesc::spherical([run.world.body(body).unwrap().pose(), Pose::IDENTITY]);
                let joint = run.world.add_joint([run.world.ground(), body], hold).unwrap();
                run.world.set_velocity(body, velocity).unwrap();
                run.step();
                run.world.remove_joint(joint);
            };
            let mut fresh = run.clone();
            kick(&mut run, kicks[0]);
            run.world.restore(&fresh.world);
            kick(&mut run, kicks[1]);
            kick(&mut fresh, kicks[1]);
            assert_eq!(run.world.state_hash(), fresh.world.state_hash(), "step {step}");
        }
    }
}

#[test]
fn a_net_of_joints() {
    assert_same_everywhere(speed::net(34).world().unwrap(), 40);
}

#[test]
fn refined_islands() {
    assert!(
        assert_same_everywhere(showcase::wrecking_ball().world().unwrap(), 170)
            .contains(&Method::Newton)
    );
    let mut net = speed::net(12);
    net.bodies.last_mut().unwrap().velocity = Vec3::new(20.0, 20.0, 0.0);
    for (scene, method) in [(net, Method::Substeps), (speed::pyramids(1, 50), Method::Propagation)]
    {
        assert!(assert_same_everywhere(scene.world().unwrap(), 30).contains(&method), "{method:?}");
    }
}

#[test]
fn every_shape_and_joint() {
    for scene in [showcase::shapes(), showcase::joints(), machines::gear_train()] {
        assert_same_everywhere(scene.world().unwrap(), 120);
    }
}

#[test]
fn a_body_with_more_contacts_than_there_are_colours() {
    let mut scene = speed::ball_pit(16, 4);
    scene.bodies.iter_mut().skip(5).for_each(|ball| ball.pose.position.y += 0.5);
    scene.add(Body::new(Geometry::Box(Vec3::new(18.0, 0.5, 18.0)), Vec3::Y * 0.25));
    assert_same_everywhere(scene.world().unwrap(), 50);
}

#[test]
fn a_clone_has_the_same_future() {
    let (mut world, bodies) = showcase::wrecking_ball().world().unwrap();
    let advance = |world: &mut World| (0..130).for_each(|_| world.step(1.0 / 60.0).unwrap());
    advance(&mut world);
    let mut clone = world.clone();
    advance(&mut world);
    advance(&mut clone);
    assert!(bits(&world, &bodies) == bits(&clone, &bodies));
}
