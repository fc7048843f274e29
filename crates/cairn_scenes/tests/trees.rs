//! Random trees of joints hold at any ratio of masses, with no refinement.

use cairn_physics::glam::{Quat, Vec3};
use cairn_scenes::{Body, Freedom, Geometry, Joint, JointKind, Pose, Run, Scene, hard};
use fastrand::Rng;

const CASES: u64 = 30;

fn direction(rng: &mut Rng) -> Vec3 {
    (Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5).normalize()
}

/// Up to 30 boxes, whose masses differ by up to `ratio`. Joint i is half way from body i + 1 to its
/// parent, which is a metre away. The first body is fixed.
fn tree(kinds: &[JointKind], ratio: f32, rng: &mut Rng) -> Scene {
    let mut scene =
        Scene { gravity: direction(rng) * 9.81, ..Scene::new(0.0, 3.0, Default::default()) };
    scene.add(Body::new(Geometry::Ball(0.25), Vec3::ZERO).fixed().without_contacts());
    for child in 1..rng.usize(3..30) {
        let parent = rng.usize(child.saturating_sub(3)..child);
        let (start, reach) = (Vec3::from(scene.bodies[parent].pose.position), direction(rng));
        let body = Body::new(Geometry::Box(Vec3::new(1.0, 0.3, 0.3)), start + reach);
        scene.add(
            body.turned(Quat::from_rotation_arc(Vec3::X, reach))
                .weighing(ratio.powf(rng.f32()))
                .without_contacts(),
        );
        scene.join(
            kinds[rng.usize(..kinds.len())],
            [parent, child],
            start + 0.5 * reach,
            direction(rng),
        );
    }
    scene
}

fn unrefined(scene: &Scene) -> Run {
    let mut run = Run::new(scene);
    run.configure(|settings| settings.refinement_work = 0);
    run
}

/// Kinetic and potential energy, and the most that the bodies could get by falling to `depth`.
fn energy(scene: &Scene, run: &Run, depth: f32) -> [f32; 2] {
    (1..scene.bodies.len()).fold([0.0; 2], |[energy, available], index| {
        let body = run.body(index);
        let (properties, velocity) = (body.mass_properties(), body.velocity());
        let spin = body.pose().rotation.conjugate() * velocity.angular;
        let kinetic = 0.5
            * (properties.mass * velocity.linear.length_squared()
                + spin.dot(properties.inertia * spin));
        let weight = properties.mass * scene.gravity;
        [energy + kinetic - weight.dot(run.position(index)), available + weight.length() * depth]
    })
}

fn widest_gap(scene: &Scene, run: &Run) -> f32 {
    let poses: Vec<_> = (0..scene.bodies.len()).map(|index| run.body(index).pose()).collect();
    scene.joints.iter().map(|joint| Scene::joint_gap(joint, &poses)).fold(0.0, f32::max)
}

/// The greatest gain of energy over a scene's run, as a share of a fall by `depth`, and the widest
/// gap.
fn swing(scene: &Scene, depth: f32) -> [f32; 2] {
    let mut run = unrefined(scene);
    let [start, scale] = energy(scene, &run, depth);
    (0..scene.steps()).fold([0.0f32; 2], |[gain, gap], _| {
        run.step();
        [
            gain.max((energy(scene, &run, depth)[0] - start) / scale),
            gap.max(widest_gap(scene, &run)),
        ]
    })
}

#[test]
fn each_weld_bears_the_weight_beyond_it() {
    for seed in 0..CASES {
        let scene = tree(&[JointKind::Fixed], 1e5, &mut Rng::with_seed(seed));
        let mut carried: Vec<_> =
            scene.bodies.iter().map(|body| body.mass.unwrap_or(0.0)).collect();
        scene
            .joints
            .iter()
            .rev()
            .for_each(|joint| carried[joint.bodies[0]] += carried[joint.bodies[1]]);
        let mut run = unrefined(&scene);
        (0..30).for_each(|_| run.step());
        for (&joint, &mass) in run.joints.iter().zip(&carried[1..]) {
            let (force, weight) =
                (run.world.joint_state(joint).unwrap().force, mass * scene.gravity);
            assert!(
                (force + weight).length() < 0.02 * weight.length(),
                "seed {seed}: {force} for {weight}"
            );
        }
    }
}

#[test]
fn a_swinging_tree_stays_joined_and_gains_no_energy() {
    use JointKind::*;
    let kinds = [Ball, Hinge, Fixed, Knee(1.5), Socket { swing: 0.8, twist: 0.5 }];
    for seed in 0..CASES {
        let ratio = 10f32.powi(seed as i32 % 4);
        let [gain, gap] = swing(&tree(&kinds, ratio, &mut Rng::with_seed(seed)), 3.0);
        assert!(gain < 0.005 && gap < 0.02, "seed {seed}: {gain}, {gap} m");
    }
}

#[test]
fn a_chain_swings_any_load_without_gaining_energy() {
    for (mass, rate) in
        [1.0, 30.0, 1e3, 1e5].into_iter().flat_map(|mass| [(mass, 30.0), (mass, 144.0)])
    {
        // The links whip chaotically at the top of the swing, so five nearly equal loads are tried.
        let mut swings = [1.0, 0.99, 0.98, 0.97, 0.96].map(|share| {
            let mut scene = Scene { rate, ..hard::chain() };
            scene.bodies.last_mut().unwrap().mass = Some(share * mass);
            swing(&scene, 10.0)
        });
        let gap = swings[0][1];
        swings.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let [.., [median_gain, _], _, [greatest_gain, _]] = swings;
        let holds = median_gain < 0.02 && greatest_gain < 0.04 && gap < 0.02;
        assert!(holds, "{mass} kg at {rate} Hz: {swings:?}, {gap} m");
    }
}

#[test]
fn a_rope_swings_a_heavy_load_at_its_length() {
    let mut scene = Scene::new(0.0, 4.0, Default::default());
    scene.add(Body::new(Geometry::Ball(0.1), Vec3::ZERO).fixed().without_contacts());
    for knot in 1..=40 {
        let (place, mass) = (Vec3::X * 0.25 * knot as f32, if knot == 40 { 1e4 } else { 0.1 });
        scene.add(Body::new(Geometry::Ball(0.1), place).weighing(mass).without_contacts());
        scene.join(JointKind::Rope, [knot - 1, knot], place - Vec3::X * 0.25, Vec3::X);
    }
    let (mut run, mut fastest) = (unrefined(&scene), 0.0f32);
    for _ in 0..scene.steps() {
        run.step();
        assert!(run.position(40).length() < 10.005);
        fastest = fastest.max(run.last().velocity().linear.length());
    }
    assert!((fastest / (2.0 * 9.81 * 10.0f32).sqrt() - 1.0).abs() < 0.01, "{fastest}");
}

/// Each hinge repeats rows that the locked axes already hold.
#[test]
fn a_chain_in_a_plane_swings_as_a_free_one_does() {
    let [free, planar] = [Freedom::All, Freedom::Planar].map(|freedom| {
        let mut scene = Scene::new(0.0, 0.5, Default::default());
        scene.add(Body::new(Geometry::Ball(0.1), Vec3::ZERO).fixed().without_contacts());
        for link in 1..=8 {
            let (start, geometry) =
                (Vec3::X * 0.25 * (link - 1) as f32, Geometry::Capsule(0.05, 0.15));
            let body = Body::new(geometry, start + Vec3::X * 0.125)
                .turned(Quat::from_rotation_arc(Vec3::Y, Vec3::X));
            scene.add(Body { freedom, ..body.without_contacts() });
            scene.join(JointKind::Hinge, [link - 1, link], start, Vec3::Z);
        }
        let mut run = unrefined(&scene);
        (0..scene.steps()).for_each(|_| run.step());
        run.position(8)
    });
    assert!(free.y < -1.0 && free.distance(planar) < 1e-3, "{free} and {planar}");
}

/// Planks of 5 kg on an arc between two banks, with a joint at each corner.
fn bridge(planks: usize) -> Scene {
    let mut scene = Scene::new(0.5, 5.0, Default::default());
    let radius = planks as f32 / 1.2;
    let edge = |i: usize| {
        let angle = (i as f32 / planks as f32 - 0.5) * 0.6;
        radius * Vec3::new(angle.sin(), 0.3f32.cos() - angle.cos(), 0.0)
    };
    let bank = scene.add(Body::new(Geometry::Ball(0.1), Vec3::ZERO).fixed().without_contacts());
    for i in 0..planks {
        let slope = Quat::from_rotation_arc(Vec3::X, (edge(i + 1) - edge(i)).normalize());
        let plank =
            Body::new(Geometry::Box(Vec3::new(0.45, 0.08, 2.0)), edge(i).midpoint(edge(i + 1)));
        scene.add(plank.turned(slope).weighing(5.0));
    }
    for (i, side) in (0..=planks).flat_map(|i| [(i, -0.9), (i, 0.9)]) {
        let next = if i == planks { bank } else { i + 1 };
        scene.join(JointKind::Ball, [i, next], edge(i) + Vec3::Z * side, Vec3::Z);
    }
    scene
}

#[test]
fn a_bridge_between_two_banks_stays_joined_and_gains_no_energy() {
    for planks in [4, 30, 100] {
        let [gain, gap] = swing(&bridge(planks), 1.0);
        assert!(gain < 1e-3 && gap < 1e-3, "{planks} planks: {gain}, {gap} m");
    }
}

/// A load on a contact is not part of the tree, so this takes refinement.
#[test]
fn a_bridge_bears_a_crate() {
    for mass in [300.0, 5000.0] {
        let mut scene = bridge(30);
        scene.add(Body::new(Geometry::cube(0.8), Vec3::new(0.1, -0.6, 0.2)).weighing(mass));
        let mut run = Run::new(&scene);
        for _ in 0..scene.steps() {
            run.step();
            assert!(
                widest_gap(&scene, &run) < 2e-3 && run.last().pose().position.y > -1.2,
                "{mass} kg"
            );
        }
    }
}

/// Trees of like sizes are solved in the lanes of one bundle, and a lone tree with plain numbers.
#[test]
fn a_tree_moves_among_others_exactly_as_it_does_alone() {
    use JointKind::*;
    let socket = Socket { swing: 0.8, twist: 0.5 };
    let kinds = [Ball, Hinge, Fixed, Slider, Knee(1.5), socket, Motor(2.0), Brake(30.0)];
    let final_poses = |scene: &Scene| {
        let mut run = unrefined(scene);
        (0..40).for_each(|_| run.step());
        (0..scene.bodies.len()).map(|index| run.body(index).pose()).collect::<Vec<_>>()
    };
    for seed in 0..CASES / 3 {
        let (mut rng, mut alone) = (Rng::with_seed(seed), Vec::new());
        let mut forest = Scene::new(0.0, 1.0, Default::default());
        for _ in 0..6 {
            let mut tree = Scene { gravity: forest.gravity, ..tree(&kinds, 1000.0, &mut rng) };
            // A second joint between the same two bodies, and a load on a rope.
            let (last, joint) = (tree.bodies.len() - 1, tree.joints[0]);
            tree.joints.extend(rng.bool().then_some(joint));
            let end = Vec3::from(tree.bodies[last].pose.position) + direction(&mut rng);
            let load =
                tree.add(Body::new(Geometry::Ball(0.2), end).weighing(50.0).without_contacts());
            tree.joints.push(Joint::new(Rope, [last, load], [Pose::IDENTITY; 2]));
            alone.extend(final_poses(&tree));
            let first = forest.bodies.len();
            let shifted =
                |joint: Joint| Joint { bodies: joint.bodies.map(|it| it + first), ..joint };
            forest.joints.extend(tree.joints.into_iter().map(shifted));
            forest.bodies.extend(tree.bodies);
        }
        assert_eq!(final_poses(&forest), alone, "seed {seed}");
    }
}
