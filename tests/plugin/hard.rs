//! Scenes that plain Gauss-Seidel iterations cannot hold. Each runs as stated, and within twice its tolerances at other
//! rates, and turned and moved away from the origin.

use bevy::prelude::*;
use bevy_cairn::Method;
use bevy_cairn::prelude::*;
use cairn_scenes::{Pose, Scene, hard};

use crate::sim::*;

/// Each variant of a scene, with the factor on its tolerances.
fn variants(scene: Scene) -> [(Scene, f32); 5] {
    let away = |angle| {
        scene.clone().placed(Pose::new(Vec3::new(6.0, 0.0, -8.0), Quat::from_rotation_y(angle)))
    };
    [
        (scene.clone(), 1.0),
        (Scene { rate: 64.0, ..scene.clone() }, 2.0),
        (Scene { rate: 90.0, ..scene.clone() }, 2.0),
        (away(0.7), 2.0),
        (Scene { rate: 90.0, ..away(2.1) }, 2.0),
    ]
}

/// Checks how far the last body ever sinks past `drop`, and how far it ever sways.
fn assert_stands(scene: Scene, drop: f32, sag: f32, sway: f32) {
    for (scene, factor) in variants(scene) {
        let mut sim = Sim::of(&scene);
        let (top, rest) = (sim.last(), sim.position(sim.last()) - Vec3::Y * drop);
        sim.watch(scene.seconds as f32, |sim| {
            assert_under(rest.y - sim.position(top).y, sag * factor);
            assert_under((sim.position(top) - rest).xz().length(), sway * factor);
        });
        assert_near(sim.position(top).y, rest.y, sag * factor);
    }
}

#[test]
#[ignore = "long"]
fn a_light_cube_bears_any_anvil() {
    for mass in [1e2, 1e3, 1e4, 1e5, 1e9] {
        for drop in [0.0, 0.5] {
            assert_stands(hard::anvil(mass, drop), drop, 2e-3, 2e-3);
        }
    }
}

#[test]
fn a_tower_of_a_hundred_stands() {
    assert_stands(hard::tower(100, 1.0, 0.0), 0.0, 0.02, 0.05);
}

#[test]
fn a_tower_of_a_hundred_stands_after_falling_together() {
    assert_stands(hard::tower(100, 1.0, 0.01), 0.99, 0.02, 0.05);
}

#[test]
fn twenty_dice_stand() {
    assert_stands(hard::tower(20, 0.02, 0.0), 0.0, 5e-4, 1e-3);
}

#[test]
fn an_arch_just_thick_enough_stands() {
    assert_stands(hard::arch(0.11), 0.0, 5e-3, 5e-3);
}

#[test]
fn an_arch_just_too_thin_falls() {
    for (scene, _) in variants(hard::arch(0.10)) {
        let mut sim = Sim::of(&scene);
        sim.steps(1);
        let start = sim.energy();
        assert_under(sim.peak(10.0, Sim::energy), start * 1.001);
        assert_under(sim.position(sim.last()).y, 2.5);
    }
}

#[test]
fn a_chain_swings_a_tonne_without_stretching() {
    for (scene, factor) in variants(hard::chain()) {
        let mut sim = Sim::of(&scene);
        let above_hanging = G * (1000.0 * 10.5 + 20.0 * 5.0);
        sim.watch(10.0, |sim| {
            let poses = sim.poses();
            assert_under(
                scene.joints.iter().map(|joint| Scene::joint_gap(joint, &poses)).sum(),
                0.005 * 10.0 * factor,
            );
            let kept = 1.0 + sim.energy() / above_hanging;
            assert!((1.0 - 0.02 * factor..=1.0 + 0.01 * factor).contains(&kept), "{kept}");
        });
    }
}

#[test]
fn a_chain_needs_no_refinement() {
    let scene = hard::chain();
    let mut sim = Sim::of(&scene);
    sim.config().refinement = false;
    sim.watch(4.0, |sim| {
        let poses = sim.poses();
        assert_under(scene.joints.iter().map(|joint| Scene::joint_gap(joint, &poses)).sum(), 0.005);
    });
}

#[test]
#[ignore = "long"]
fn beads_do_not_sink_into_each_other() {
    for (scene, factor) in variants(hard::beads()) {
        let mut sim = Sim::of(&scene);
        sim.run(5.0);
        let poses = sim.poses();
        let (floor, radius) = (poses[0], 0.5 * hard::BEAD);
        let beads: Vec<_> =
            poses[5..].iter().map(|pose| floor.inverse_transform_point(pose.position)).collect();
        let overlaps = beads.iter().enumerate().flat_map(|(i, bead)| {
            let with_box =
                [0.5 + radius - bead.y, bead.x.abs() + radius - 0.1, bead.z.abs() + radius - 0.1];
            beads[..i].iter().map(|other| hard::BEAD - bead.distance(*other)).chain(with_box)
        });
        assert_under(overlaps.fold(0.0, f32::max), 0.02 * hard::BEAD * factor);
    }
}

/// The floor is a slab on a fixed joint, which so weighs what stands on it.
#[test]
fn a_heavy_box_does_not_crush_a_light_one_and_the_floor_bears_both() {
    for mass in [100.0, 1000.0] {
        let mut sim = Sim::new();
        let anchor = sim.anchor();
        let floor = sim.spawn((
            RigidBody::Dynamic,
            Collider::cuboid(4.0, 1.0, 4.0),
            at(0.0, -0.5, 0.0),
            GravityScale(0.0),
        ));
        let scale =
            sim.spawn((Joint::fixed(anchor, floor).with_anchor(Vec3::ZERO), JointForces::new()));
        let light = sim.cube(0.5, (Mass(1.0), at(0.0, 0.25, 0.0)));
        let heavy = sim.cube(0.5, (Mass(mass), at(0.0, 1.25, 0.0)));
        let overlap = |sim: &Sim| {
            (0.25 - sim.position(light).y).max(0.5 + sim.position(light).y - sim.position(heavy).y)
        };
        assert_under(sim.peak(2.0, overlap), 0.01);
        assert_near(sim.position(heavy).y, 0.75, 0.002);
        assert_within_percent(sim.get::<JointForces>(scale).force().y, (mass + 1.0) * G, 1.0);
    }
}

#[test]
fn the_method_is_reported_and_follows_the_load() {
    let mut sim = Sim::of(&hard::anvil(1e4, 0.0));
    let [light, heavy] = [sim.bodies[1], sim.bodies[2]];
    sim.edit(light).insert(SolverMethod::default());
    sim.steps(1);
    let [island] = sim.stats().refined[..] else { panic!("one island is refined") };
    assert!(
        island.kept
            && island.bodies == 2
            && island.work > 0
            && island.error_after < island.error_before
    );
    assert!([light, heavy].contains(&sim.stats().refined_bodies[0]));
    assert_eq!(**sim.get::<SolverMethod>(light), Method::Newton);

    // The base step keeps the load, and lets it go without a pop.
    for mass in [1e4, 1.0] {
        sim.edit(heavy).insert(Mass(mass));
        assert_under(sim.peak(2.0, |sim| (sim.position(heavy).y - 1.5).abs()), 2e-3);
        assert_eq!(**sim.get::<SolverMethod>(light), Method::Sweep);
    }
}

#[test]
fn switching_refinement_on_and_off_adds_no_energy() {
    let mut sim = Sim::of(&hard::tower(12, 1.0, 0.0));
    let start = sim.energy();
    for round in 0..30 {
        sim.config().refinement = round % 2 == 1;
        // A millimetre for every cube.
        assert_under(sim.peak(0.05 * (1 + round % 7) as f32, Sim::energy), start + 12.0 * G * 1e-3);
    }
}

#[test]
fn priority_decides_who_is_refined_first() {
    for favourite in 0..2 {
        let mut sim = Sim::new();
        sim.floor();
        let stacks = [0.0, 3.0].map(|x| {
            [(1.0, 0.5), (1000.0, 1.5)].map(|(mass, y)| sim.cube(1.0, (Mass(mass), at(x, y, 0.0))))
        });
        sim.edit(stacks[favourite][1]).insert(RefinementPriority(3));
        sim.steps(1);
        let [first, _] = sim.stats().refined_bodies[..] else { panic!("both are refined") };
        assert!(stacks[favourite].contains(&first));
    }
}

#[test]
fn a_wrecking_ball_brings_down_an_arch_and_a_tower_and_its_chain_holds() {
    let scene = cairn_scenes::showcase::wrecking_ball();
    let mut sim = Sim::of(&scene);
    sim.steps(1);
    let (keystone, tower_top, start) = (sim.bodies[21], sim.bodies[37], sim.energy());
    sim.run(1.5);
    assert!(sim.position(keystone).y > 4.99 && sim.position(tower_top).y > 15.49);
    sim.watch(8.5, |sim| {
        let poses = sim.poses();
        assert_under(
            scene.joints.iter().map(|joint| Scene::joint_gap(joint, &poses)).fold(0.0, f32::max),
            0.01,
        );
        assert_under(sim.energy(), start * 1.001);
    });
    assert!(sim.position(keystone).y < 2.0 && sim.position(tower_top).y < 4.0);
}
