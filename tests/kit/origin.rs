//! The kit goes on as it was when the origin moves.

use bevy::math::DVec3;
use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::props::car;
use crate::sim::*;

#[test]
fn a_wandering_origin_disturbs_no_walker_driver_or_hand() {
    let [still, wandering] = [false, true].map(|wanders| {
        let (mut sim, rng) = (Sim::with_kit(), &mut fastrand::Rng::with_seed(5));
        sim.floor();
        let car = sim.spawn((car(), at(10.0, 1.0, 5.0)));
        let [walker, idler] =
            [0.0, 3.0].map(|x| sim.spawn((CharacterController::default(), at(x, 0.0, 0.0))));
        let (cube, rig) = (sim.cube(0.3, at(-5.0, 1.0, 0.0)), sim.spawn(at(-5.0, 0.0, 0.0)));
        let hand = sim.spawn((Grab::new(cube), at(0.0, 1.0, 0.0), ChildOf(rig)));
        sim.play(3.0, |sim, time| {
            if wanders {
                MoveOrigin(random_vector(rng).as_dvec3() * 100.0).apply(sim.world_mut());
            }
            sim.change::<Vehicle>(car).throttle = 0.3;
            sim.change::<CharacterInput>(walker).velocity = Vec3::NEG_Z * 2.0;
            sim.change::<Transform>(hand).translation.z = time;
            assert!(time < 2.0 || sim.is_asleep(idler));
        });
        MoveOrigin(DVec3::ZERO).apply(sim.world_mut());
        assert_eq!(sim.errors(), []);
        [car, walker, idler, cube].map(|it| (sim.position(it), sim.velocity(it)))
    });
    for (a, b) in still.into_iter().zip(wandering) {
        assert_under(a.0.distance(b.0), 5e-3);
        assert_under(a.1.distance(b.1), 0.02);
    }
}
