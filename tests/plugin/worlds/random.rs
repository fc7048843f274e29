//! Random edits of some worlds, beside one that is left alone.

use super::*;

/// Spawns, moves, joins, pauses, steps and restores at random, in any of the `worlds`.
struct Meddler {
    rng: fastrand::Rng,
    worlds: Vec<InWorld>,
    snapshots: Vec<PhysicsSnapshot>,
}

/// Marks the bodies that a [`Meddler`] may touch.
#[derive(Component, Clone, Reflect)]
struct Toy;

impl Meddler {
    fn meddle(&mut self, sim: &mut Sim) {
        let Self { rng, worlds, snapshots } = self;
        worlds.retain(|&world| sim.world().world_hash(world).is_some());
        let mut toys = sim.world_mut().query_filtered::<Entity, With<Toy>>();
        let toys: Vec<_> = toys.iter(sim.world()).collect();
        let Some(world) = rng.choice(worlds.iter().copied()) else {
            return worlds.push(sub_world(sim));
        };
        let pair = [(); 2].map(|()| rng.choice(toys.iter().copied()));
        match (rng.u32(..12), pair, world.entity()) {
            (0 | 1, [Some(toy), _], _) => _ = sim.edit(toy).insert(world),
            (2, [Some(toy), _], _) => sim.edit(toy).despawn(),
            (3, [Some(a), Some(b)], _) if a != b => {
                sim.spawn((Joint::distance(a, b).with_limits(0.0, 99.0), ChildOf(a)));
            }
            (4, _, Some(entity)) if rng.u32(..4) == 0 => sim.edit(entity).despawn(),
            (5, _, Some(entity)) if rng.bool() => _ = sim.edit(entity).insert(WorldTime::paused()),
            (6, ..) if worlds.len() < 4 => worlds.push(sub_world(sim)),
            (7, ..) => sim.world_mut().step_world(world, STEP),
            (8, ..) => snapshots.push(sim.world_mut().snapshot_world(world)),
            (9, ..) if !snapshots.is_empty() => {
                sim.world_mut().restore_physics(&snapshots[rng.usize(..snapshots.len())]);
            }
            _ => _ = sim.ball(0.5, (Toy, Transform::from_translation(random_vector(rng)), world)),
        }
    }
}

#[test]
fn nothing_that_is_done_to_other_worlds_changes_a_bit_of_one() {
    for seed in 0..12 {
        let outcome = |edits_per_step| {
            let mut sim = Sim::new();
            sim.snapshot_component::<Toy>();
            let mut worlds = vec![InWorld::Default, sub_world(&mut sim)];
            let quiet = worlds.remove(seed as usize % 2);
            let mut bodies = junk(&mut sim, quiet, seed);
            let rng = fastrand::Rng::with_seed(seed);
            let mut meddler = Meddler { rng, worlds, snapshots: Vec::new() };
            for step in 0..60 {
                if step % 7 == 0 {
                    sim.edit(bodies.swap_remove(8)).despawn();
                }
                (0..edits_per_step).for_each(|_| meddler.meddle(&mut sim));
                if step % 7 == 0 {
                    bodies.push(sim.cube(0.4, (at(0.0, 7.0, 0.0), quiet)));
                }
                sim.update();
            }
            hash(&sim, quiet)
        };
        assert_eq!(outcome(3), outcome(0), "seed {seed}");
    }
}
