//! Finds the bodies that go with one that a hand holds, by a flood fill through joints and
//! contacts. It writes nothing. Throws and teleports use it to tell what they must move, and how
//! heavy that is.

use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use super::engine::Ties;
use crate::kit::bodies::Body;

/// The neighbours of each body.
#[derive(Default)]
pub(super) struct Graph(EntityHashMap<Vec<Entity>>);

impl Graph {
    /// The graph in which each of these pairs of bodies are neighbours.
    pub fn of(pairs: impl Iterator<Item = [Entity; 2]>) -> Self {
        let mut graph = Self::default();
        for [a, b] in pairs {
            graph.0.entry(a).or_default().push(b);
            graph.0.entry(b).or_default().push(a);
        }
        graph
    }

    pub fn neighbours(&self, body: Entity) -> impl Iterator<Item = Entity> {
        self.0.get(&body).into_iter().flatten().copied()
    }
}

/// Read access to the joints, and to the poses and masses of the bodies.
#[derive(SystemParam)]
pub(super) struct Groups<'w, 's> {
    ties: Ties<'w>,
    pub bodies: Query<'w, 's, Body>,
}

impl Groups<'_, '_> {
    /// The [`loose_group`](Self::loose_group) of `start` without any contacts.
    pub fn tied_group(&self, start: Entity, ignored: &EntityHashSet) -> Option<EntityHashSet> {
        self.loose_group(&Graph::default(), start, ignored)
    }

    /// `start`, and the bodies that joints, custom constraints and the `contacts` connect to it
    /// without passing through `ignored`. It is `None` if any of them is not dynamic, and so holds
    /// the group fast.
    pub fn loose_group(
        &self,
        contacts: &Graph,
        start: Entity,
        ignored: &EntityHashSet,
    ) -> Option<EntityHashSet> {
        let (mut group, mut open) = (EntityHashSet::from([start]), vec![start]);
        while let Some(body) = open.pop() {
            self.bodies.get(body).ok()?.mass_data()?;
            let neighbours = self.ties.of(body).chain(contacts.neighbours(body));
            open.extend(neighbours.filter(|it| !ignored.contains(it) && group.insert(*it)));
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
