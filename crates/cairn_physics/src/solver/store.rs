//! Writes solved batches to the world. Until then a step can be taken again from the same start.

use std::sync::Mutex;

use super::batch::Batch;
use super::layout::{SharedTable, Writer};
use crate::body::Body;
use crate::collision::Manifold;
use crate::graph::Graph;
use crate::joint::{Joint, Joints};
use crate::parallel::Team;
use crate::pool::{Adjacency, Slot};
use crate::simd::{AHEAD, prefetch};
use crate::tuning::GIVING_WAY;

/// What a step changes.
pub(crate) struct SolverOutput<'a> {
    pub bodies: &'a mut [Body],
    pub manifolds: &'a mut [Manifold],
    pub joints: &'a mut Joints,
    /// Gets the bodies whose result was not finite or out of range. They stay where they were.
    pub runaways: &'a mut Vec<Slot<Body>>,
    /// Whether it is only a part of a step, which has used up the bodies' input before.
    pub is_part: bool,
}

/// A [`Target`] that threads write at once.
pub(super) struct Store<'a> {
    graph: &'a Graph,
    bodies: SharedTable<'a, Body>,
    manifolds: SharedTable<'a, Manifold>,
    joints: SharedTable<'a, Joint>,
    joints_by_body: &'a Adjacency<Body, Joint>,
    runaways: Mutex<&'a mut Vec<Slot<Body>>>,
    is_part: bool,
}

impl<'a> Store<'a> {
    pub fn new(graph: &'a Graph, target: SolverOutput<'a>) -> Self {
        Self {
            graph,
            bodies: SharedTable::new(target.bodies),
            manifolds: SharedTable::new(target.manifolds),
            joints: SharedTable::new(target.joints.pool.slots_mut()),
            joints_by_body: &target.joints.by_body,
            runaways: Mutex::new(target.runaways),
            is_part: target.is_part,
        }
    }

    /// Puts the runaways in an order that does not depend on the threads.
    pub fn finish(self) {
        self.runaways
            .into_inner()
            .into_iter()
            .for_each(|slots| slots.sort_unstable_by_key(|slot| slot.index()));
    }

    /// Writes the islands of a batch whose result stands.
    pub fn write(&self, team: Team, batch: &Batch) {
        let Batch { layout, stands, .. } = batch;
        if !stands.contains(&true) {
            return;
        }
        let contacts = Writer { table: &self.manifolds, layout, stands };
        let joints = Writer { table: &self.joints, layout, stands };
        batch.bundles.store(team, &batch.substep, contacts, joints);

        let mut bodies = Writer { table: &self.bodies, layout, stands };
        bodies.write_bodies(
            team,
            &self.joints,
            self.joints_by_body,
            |island, row, slot, body, joints| {
                batch.bodies.state.rows.get(row + AHEAD).inspect(|&next| prefetch(next));
                body.geometric_stiffness = Default::default();
                // Joints that cannot all hold strain against whatever inertia is added for that strain, without bound.
                let holds = batch.errors[island].get() < GIVING_WAY;
                for joint in joints.iter().filter(|_| holds) {
                    let own = joint.geometric_stiffness[usize::from(joint.bodies[1] == slot)];
                    body.geometric_stiffness.linear += own.linear;
                    body.geometric_stiffness.angular += own.angular;
                }
                if !self.is_part {
                    body.consume_input();
                }
                if !batch.bodies.store(row, body)
                    && let Ok(mut runaways) = self.runaways.lock()
                {
                    runaways.push(slot);
                }
                let linked = !self.graph.islands[batch.islands[island]].links.is_empty();
                body.note_rest(batch.substep.dt(), linked, batch.method);
            },
        );
    }
}
