//! The kit gives the same bits from run to run, and after a restore.

use bevy::prelude::*;
use bevy_cairn::prelude::*;

use crate::props::{car, dummy};
use crate::sim::*;

/// What happens halfway, before a snapshot takes it back.
type Detour = Option<fn(&mut Sim)>;

/// The whole kit on one loose deck. `spares` entities come and go first, which changes every id.
fn outcome(spares: usize, detour: Detour) -> Vec<Transform> {
    outcome_in(Company::None, spares, detour)
}

/// What else the app holds.
#[derive(Clone, Copy, PartialEq)]
enum Company {
    None,
    /// The kit is in a sub-world, and the default world has a floor that is in its way.
    Default,
    /// An empty sub-world is stepped by hand between the steps.
    Preview,
}

fn outcome_in(company: Company, spares: usize, detour: Detour) -> Vec<Transform> {
    let mut sim = Sim::with_kit();
    let spares: Vec<_> = (0..spares).map(|_| sim.spawn(())).collect();
    spares.into_iter().for_each(|spare| sim.edit(spare).despawn());
    let floor = sim.floor();
    let deck = sim.spawn((
        RigidBody::Dynamic,
        Collider::cuboid(20.0, 0.2, 20.0),
        Mass(500.0),
        at(0.0, 0.1, 0.0),
    ));
    let (car, ragdoll) =
        (sim.spawn((car(), at(0.0, 1.0, 5.0))), sim.spawn((dummy(), at(0.0, 0.3, 1.0))));
    sim.change::<Ragdoll>(ragdoll).strength = 0.05;
    let walkers = [3.0, 3.7].map(|x| sim.spawn((CharacterController::default(), at(x, 0.3, 3.0))));
    let cube = sim.cube(0.8, (Mass(9.0), at(3.3, 0.6, 1.0)));
    let hand = sim.spawn((Grab::new(cube).with_max_force(50.0), at(3.3, 1.0, 1.0)));
    let sub_world = (company != Company::None).then(|| sim.spawn(SubWorld::default()));
    if let Some(world) = sub_world.filter(|_| company == Company::Default) {
        for root in [floor, deck, car, ragdoll, cube, hand].into_iter().chain(walkers) {
            sim.edit(root).insert(InWorld::Sub(world));
        }
        sim.spawn((Collider::cuboid(50.0, 1.0, 50.0), at(0.0, 0.0, 0.0)));
    }
    sim.play(2.5, |sim, time| {
        if let Some(detour) = detour.filter(|_| time == 1.0) {
            let snapshot = sim.world_mut().snapshot_physics();
            detour(sim);
            sim.world_mut().restore_physics(&snapshot);
        }
        sim.change::<Vehicle>(car).throttle = 1.0;
        sim.change::<Transform>(hand).translation.z = 1.0 - 0.3 * time;
        for walker in walkers {
            sim.change::<CharacterInput>(walker).velocity = Vec3::NEG_Z * 2.0;
        }
        if let Some(world) = sub_world.filter(|_| company == Company::Preview) {
            sim.world_mut().step_world(world, std::time::Duration::from_millis(7));
        }
    });
    assert_eq!(sim.errors(), []);
    let limbs = sim.get::<RagdollLimbs>(ragdoll).iter().copied();
    limbs
        .chain([deck, car, cube])
        .chain(walkers)
        .map(|entity| *sim.get::<Transform>(entity))
        .collect()
}

#[test]
fn results_do_not_depend_on_entity_ids() {
    assert_eq!(outcome(0, None), outcome(777, None));
}

#[test]
fn the_kit_does_the_same_in_a_sub_world_and_beside_one() {
    let alone = outcome(0, None);
    assert_eq!(outcome_in(Company::Default, 0, None), alone);
    assert_eq!(outcome_in(Company::Preview, 0, None), alone);
}

#[test]
fn a_snapshot_takes_back_what_the_kit_did_since() {
    let detour = |sim: &mut Sim| {
        sim.run(0.5);
        let world = sim.world_mut();
        let parts = world
            .query_filtered::<Entity, Or<(With<Grab>, With<Limb>)>>()
            .iter(world)
            .collect::<Vec<_>>();
        for part in parts {
            match sim.has::<Limb>(part) {
                true => sim.edit(part).despawn(),
                false => _ = sim.edit(part).remove::<Grab>(),
            }
        }
        sim.run(0.2);
    };
    assert_eq!(outcome(0, Some(detour)), outcome(0, None));
}

#[test]
fn steps_by_hand_step_the_kit_too() {
    let [by_hand, by_frames] = [true, false].map(|by_hand| {
        let mut sim = Sim::with_kit();
        sim.floor();
        sim.spawn((car(), at(0.0, 1.0, 5.0)));
        sim.spawn((dummy(), at(0.0, 0.3, 1.0)));
        sim.spawn((CharacterController::default(), at(3.0, 0.3, 3.0)));
        let cube = sim.cube(0.8, at(3.3, 2.0, 1.0));
        sim.spawn((Grab::new(cube), at(3.3, 1.0, 1.0)));
        let step = sim.world().resource::<Time<Fixed>>().timestep();
        (0..40)
            .for_each(|_| if by_hand { sim.world_mut().step_physics(step) } else { sim.update() });
        assert_near(sim.position(cube).y, 2.0, 0.01);
        sim.world().physics_hash()
    });
    assert_eq!(by_hand, by_frames);
}
