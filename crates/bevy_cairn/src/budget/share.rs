//! Lets the worlds that take a step count as one for the governor, and shares the work that it
//! plans out among them. With one world, both are the identity.

use cairn_physics::Work;

use crate::worlds::{WorldState, Worlds};

/// The work that the worlds' settings ask for: the most substeps of any, and the refinement of all.
/// Also returns the size of one problem that would cost as much at that number of substeps.
pub(super) fn combine(worlds: &Worlds) -> Option<(Work, usize)> {
    let work = |world: &WorldState| Work::of(world.engine.settings());
    let wanted = worlds.stepping().map(work).reduce(|mut sum, work| {
        sum.substeps = sum.substeps.max(work.substeps);
        sum.refinement = sum.refinement.saturating_add(work.refinement);
        sum
    })?;
    let cost = |world: &WorldState| world.engine.problem_size() * work(world).substeps as usize;
    Some((wanted, worlds.stepping().map(cost).sum::<usize>() / wanted.substeps as usize))
}

/// Limits each world to the planned substeps. If refinement is cut, each gets what it asked for in
/// its last step and an equal part of the rest, or else a share in proportion to what it asked for.
pub(super) fn share_out(worlds: &mut Worlds, planned: Work, wanted: Work) {
    let demands = worlds.stepping().map(|world| u64::from(world.refinement_demand));
    let (count, total) = (demands.clone().count() as u64, demands.sum::<u64>());
    let available = u64::from(planned.refinement);
    for world in worlds.stepping_mut() {
        let (mut work, demand) = (planned, u64::from(world.refinement_demand));
        if planned.refinement < wanted.refinement {
            work.refinement = match available.checked_sub(total) {
                Some(spare) => demand + spare / count,
                None => available * demand / total,
            } as u32;
        }
        world.engine.limit_work(work);
    }
}

/// The work of a step's refinement, over all worlds.
#[derive(Clone, Copy, Default)]
pub(super) struct Refinement {
    pub done: u32,
    /// The part of `done` that is done even beyond the cap, lest an island collapse.
    pub essential: u32,
    /// The work that was asked for and refused.
    pub cut: u32,
}

/// Adds up the refinement of the step that has ended, and notes what each world asked for.
pub(super) fn count_refinement(worlds: &mut Worlds) -> Refinement {
    let mut sum = Refinement::default();
    for WorldState { engine, refinement_demand, .. } in worlds.stepping_mut() {
        *refinement_demand = engine.stats().cut_refinement;
        sum.cut = sum.cut.saturating_add(*refinement_demand);
        for island in &engine.stats().refined {
            *refinement_demand = refinement_demand.saturating_add(island.work);
            sum.done = sum.done.saturating_add(island.work);
            sum.essential = sum.essential.saturating_add(island.work * u32::from(island.essential));
        }
    }
    sum
}
