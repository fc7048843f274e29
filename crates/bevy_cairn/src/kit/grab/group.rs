//! Finds the bodies that go with a held one, through joints and contacts.

use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use crate::kit::bodies::Body;
use crate::prelude::*;

/// The neighbours of each body.
#[derive(Default)]
pub(super) struct Graph(EntityHashMap<Vec<Entity>>);

impl Graph {
    /// Makes each of these pairs of bodies neighbours.
    pub fn connect(&mut self, pairs: impl Iterator<Item = [Entity; 2]>) {
        for [a, b] in pairs {
            self.0.entry(a).or_default().push(b);
            self.0.entry(b).or_default().push(a);
        }
    }

    pub fn neighbours(&self, body: Entity) -> impl Iterator<Item = Entity> {
        self.0.get(&body).into_iter().flatten().copied()
    }
}

/// Read access to the joints, and to the poses and masses of the bodies.
#[derive(SystemParam)]
pub(super) struct Groups<'w, 's> {
    joints: Query<'w, 's, &'static Joint, Without<JointDisabled>>,
    pub bodies: Query<'w, 's, Body>,
}

impl Groups<'_, '_> {
    /// The graph of the joints, but for the free ones, which only disable collision.
    pub fn joints(&self) -> Graph {
        let holds = |joint: &&Joint| **joint != Joint::generic(joint.body1, joint.body2);
        let mut graph = Graph::default();
        graph.connect(self.joints.iter().filter(holds).map(|joint| [joint.body1, joint.body2]));
        graph
    }

    /// The bodies that `graph` connects to `start` without passing through `ignored`, if they are
    /// all dynamic.
    pub fn loose_group(
        &self,
        graph: &Graph,
        start: Entity,
        ignored: &EntityHashSet,
    ) -> Option<EntityHashSet> {
        let (mut group, mut open) = (EntityHashSet::from([start]), vec![start]);
        while let Some(body) = open.pop() {
            self.bodies.get(body).ok()?.mass_data()?;
            open.extend(
                graph.neighbours(body).filter(|it| !ignored.contains(it) && group.insert(*it)),
            );
        }
        Some(group)
    }

    /// The total mass of some dynamic bodies, in kilograms.
    pub fn mass(&self, group: &EntityHashSet) -> f32 {
        sum(self.bodies.iter_many(group).filter_map(|body| Some(body.mass_data()?.mass)))
    }
}

/// A sum whose bits do not depend on the order of the terms.
pub(super) fn sum(terms: impl Iterator<Item = f32>) -> f32 {
    let mut terms: Vec<_> = terms.collect();
    terms.sort_by(f32::total_cmp);
    terms.into_iter().sum()
}
