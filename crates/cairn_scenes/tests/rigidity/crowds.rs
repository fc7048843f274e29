//! An island holds among many others as it does alone.

use cairn_physics::glam::Vec3;

use crate::figures::{assert_at_most, greatest};
use crate::scenes::{self, Chain};
use crate::trial::{MM, Trial};

#[test]
fn a_thin_arch_stands() {
    Trial::new(scenes::arches(1)).assert_stands(4.0, 2.0 * MM);
}

#[test]
fn twelve_thin_arches_stand() {
    Trial::new(scenes::arches(12)).assert_stands(4.0, 2.0 * MM);
}

#[test]
fn an_arch_stands_while_twenty_ropes_swing_elsewhere() {
    let mut scene = scenes::arches(1);
    let stones = scene.bodies.len() - 1;
    let rope = Chain { link: Vec3::X * 0.5, load: 20.0, ..Chain::LOADED };
    let hang = |i: u8| rope.hang(&mut scene, Vec3::new(30.0, 20.0, 2.0 * f32::from(i)));
    let ropes: Vec<_> = (0..20).map(hang).collect();

    let (mut trial, mut opening) = (Trial::new(scene), 0.0f32);
    let displacement = trial.peak(4.0, |trial| {
        opening = opening.max(greatest(ropes.iter().map(|rope| trial.opening(rope.clone()))));
        greatest(trial.dynamic_bodies().take(stones).map(|(_, moved)| moved.length()))
    });
    assert_at_most("displacement of the arch in mm", displacement / MM, 2.0);
    // The bound is 0.5% of a rope's length.
    assert_at_most("opening of a rope in mm", opening / MM, 50.0);
    trial.assert_falls_without_supports();
}

fn loaded_chains_hold(count: u8) {
    let mut scene = scenes::empty();
    let hang = |i: u8| Chain::LOADED.hang(&mut scene, Vec3::Z * 2.0 * f32::from(i));
    let chains: Vec<_> = (0..count).map(hang).collect();

    let mut trial = Trial::new(scene);
    let opening =
        trial.peak(3.0, |trial| greatest(chains.iter().map(|chain| trial.opening(chain.clone()))));
    assert_at_most("opening in mm", opening / MM, 5.0);
    trial.assert_falls_without_supports();
}

#[test]
fn a_loaded_chain_holds() {
    loaded_chains_hold(1);
}

#[test]
fn sixteen_loaded_chains_hold() {
    loaded_chains_hold(16);
}
