//! A structure holds although a light body on it never comes to rest.

use cairn_physics::glam::{UVec3, Vec3};
use cairn_physics::{Velocity, Work};
use cairn_scenes::{Body, Geometry, Scene};

use crate::figures::{assert_at_most, greatest};
use crate::piles::brick_wall;
use crate::scenes::{anvil, arches, pallet, pyramid, tower};
use crate::trial::{MM, Trial, with_each_work};

/// A marble of 4 cm and 10 g spins in place at `seat`, from the first step on. No other body may
/// shift by over `most` metres.
#[track_caller]
fn assert_bears_a_marble(mut scene: Scene, seat: Vec3, work: Work, most: f32) {
    let marble = scene.add(Body::new(Geometry::Ball(0.02), seat + Vec3::Y * 0.02).weighing(0.01));
    let mut trial = Trial::new(scene);
    trial.work = work;
    let spin = Velocity { angular: Vec3::Y * 20.0, ..Velocity::ZERO };
    trial.world.set_velocity(trial.bodies[marble], spin).unwrap();
    let others = trial.dynamic_bodies().count() - 1;
    let shift = trial.peak(4.0, |trial| {
        greatest(trial.dynamic_bodies().take(others).map(|(_, moved)| moved.length()))
    });
    assert_at_most("shift in mm", shift / MM, most / MM);
    assert!(trial.last_position().y > seat.y - 0.1, "the marble has fallen off");
}

fn an_anvil(work: Work) {
    assert_bears_a_marble(anvil(), Vec3::Y * 2.0, work, 2.0 * MM);
}

fn an_arch(work: Work) {
    let crown = 5.3 * (std::f32::consts::PI / 42.0).cos();
    assert_bears_a_marble(arches(1), Vec3::Y * crown, work, 5.0 * MM);
}

fn a_tower_of_a_hundred(work: Work) {
    assert_bears_a_marble(tower(100, 1.0), Vec3::Y * 100.0, work, 10.0 * MM);
}

fn a_loaded_pallet(work: Work) {
    assert_bears_a_marble(pallet(UVec3::splat(6), 1e3), Vec3::Y * 1.7, work, 2.0 * MM);
}

fn a_brick_wall(work: Work) {
    assert_bears_a_marble(brick_wall(12, 40), Vec3::new(1.35, 3.0, 0.0), work, 2.0 * MM);
}

fn a_pyramid(work: Work) {
    assert_bears_a_marble(pyramid(50), Vec3::Y * 50.0, work, 2.0 * MM);
}

/// A barrel rolls off the top of a flat pyramid, which is only one cube thick, and bounces down its
/// side. It may shift the cubes that it hits. But the pyramid neither sinks nor sways, and is not
/// refined for ever.
fn pyramids_under_a_barrel(work: Work) {
    for (base, speed, mass) in
        [(20, 1.0, 100.0), (20, 1.9, 150.0), (30, 1.5, 300.0), (50, 1.0, 100.0)]
    {
        let mut scene = pyramid(base);
        let cubes = scene.bodies.len() - 1;
        let barrel = Body::new(Geometry::Ball(0.5), Vec3::Y * (f32::from(base) + 0.5));
        scene.add(barrel.weighing(mass).moving(Vec3::X * speed));
        let mut trial = Trial::new(scene);
        trial.work = work;
        trial.run(9.0);

        let mut refined = 0;
        let sway = trial.peak(2.0, |trial| {
            refined +=
                trial.world.stats().refined.iter().filter(|island| island.bodies > 1).count();
            greatest(trial.dynamic_bodies().take(cubes).map(|(_, moved)| moved.z.abs()))
        });
        let sag: f32 = trial.dynamic_bodies().take(cubes).map(|(_, moved)| -moved.y).sum();
        assert_at_most("sway in mm", sway / MM, 20.0);
        assert_at_most("mean sag in mm", sag / cubes as f32 / MM, 2.0);
        assert_at_most("refined steps of 120", refined as f32, 60.0);
    }
}

with_each_work!(
    [all_work, essential_work],
    [
        an_anvil,
        an_arch,
        a_tower_of_a_hundred,
        a_loaded_pallet,
        a_brick_wall,
        a_pyramid,
        pyramids_under_a_barrel
    ]
);
