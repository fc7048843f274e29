//! Hands that are children of a character.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::sim::*;

/// Draws a hand at 0.7 m in front of a character's chest in to `distance`, and waits.
fn draw_in(sim: &mut Sim, hand: Entity, distance: f32) {
    sim.run(0.2);
    sim.play(0.25, |sim, time| {
        sim.change::<Transform>(hand).translation.z = -f32::lerp(0.7, distance, 4.0 * time)
    });
    sim.run(1.0);
}

#[test]
fn neither_a_solid_hand_nor_its_load_pushes_its_own_character() {
    for is_solid in [false, true] {
        let mut sim = Sim::with_kit();
        sim.floor();
        let (owner, place) = (sim.spawn(CharacterController::default()), at(0.0, 1.2, -0.7));
        let cube = sim.cube(0.2, (Mass(1.0), place));
        let hand = sim.spawn((place, ChildOf(owner), Grab::new(cube)));
        if is_solid {
            sim.edit(hand).insert(Collider::sphere(0.08));
        }
        draw_in(&mut sim, hand, 0.25);
        assert_under(sim.position(owner).length(), 1e-3);
        assert_near(sim.position(cube).z, -0.25, 0.005);

        let stored = sim.save();
        sim.load(&stored).unwrap();
        sim.change::<CharacterInput>(owner).velocity = Vec3::NEG_Z * 2.0;
        sim.run(1.0);
        assert_near(sim.position(owner).z, -2.0, 0.1);

        sim.edit(hand).despawn();
        sim.run(0.5);
        assert_eq!(sim.world_mut().query::<&Joint>().iter(sim.world()).count(), 0);
        assert_eq!(sim.errors(), []);
    }
}

#[test]
fn a_crate_that_the_hand_cannot_lift_still_blocks_the_character() {
    let mut sim = Sim::with_kit();
    sim.floor();
    let owner = sim.spawn(CharacterController::default());
    let load = sim.cube(1.0, (Mass(1000.0), at(0.0, 0.5, -1.2)));
    sim.spawn((at(0.0, 1.0, -0.7), ChildOf(owner), Grab::new(load)));
    sim.change::<CharacterInput>(owner).velocity = Vec3::NEG_Z * 2.0;
    sim.run(1.0);
    assert_near(sim.position(owner).z, -0.7 + 0.31, 0.02);
}
