//! Works out which world each entity is in, from the names on it and above it. It writes the record
//! of homes, the dirty lists of both worlds of an entity that has moved, and its `BodyLink`. No
//! engine is touched: each world drops or adds the entity when it next reconciles.
//!
//! A *tie* is an entity with a joint or custom constraints, and without a body or a collider. It is
//! in the world of the first body that it acts on.

use bevy::ecs::entity::Entities;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::Error;

use super::hierarchy::{Hierarchy, Parents, self_and_ancestors};
use crate::body::{BodyLink, RigidBody};
use crate::collider::Collider;
use crate::config::SubWorld;
use crate::custom::{CustomConstraints, Participant};
use crate::error::{FaultKind, Faults};
use crate::joint::Joint;
use crate::worlds::{InWorld, Worlds, no_such_world};

/// Brings the record of homes up to date, and delivers the observers' marks. In an app with one
/// world it only does the latter.
pub(crate) fn assign_worlds(world: &mut World) {
    run(world, false);
}

/// As [`assign_worlds`], within a step. What a world has already taken in stays there for the step.
pub(crate) fn assign_new_entities(world: &mut World) {
    run(world, true);
}

fn run(world: &mut World, is_mid_step: bool) {
    match world.resource_mut::<Worlds>() {
        worlds if worlds.homes.is_in_use => _ = world.run_system_cached_with(assign, is_mid_step),
        mut worlds => worlds.deliver_marks(),
    }
}

/// Reports the entities that name a world that does not exist. This waits until plugins have had the
/// chance to despawn their own, as that of ragdolls does with limbs.
pub(crate) fn report_bad_names(
    (mut worlds, mut faults): (ResMut<Worlds>, ResMut<Faults>),
    names: Query<&InWorld, Allow<Disabled>>,
) {
    for entity in std::mem::take(&mut worlds.homes.misnamed) {
        if let (Ok(&name), None) = (names.get(entity), worlds.homes.of(entity)) {
            faults.report(entity, FaultKind::World, no_such_world(name));
        }
    }
}

type IsTie = (Without<RigidBody>, Without<Collider>, Allow<Disabled>);

/// The components that decide an entity's home.
#[derive(SystemParam)]
struct Names<'w, 's> {
    names: Query<'w, 's, (Entity, Ref<'static, InWorld>), Allow<Disabled>>,
    worlds: Query<'w, 's, (), (With<SubWorld>, Allow<Disabled>)>,
    joints: Query<'w, 's, (Entity, Ref<'static, Joint>), IsTie>,
    custom: Query<'w, 's, (Entity, &'static CustomConstraints), IsTie>,
    parents: Parents<'w, 's>,
    entities: &'w Entities,
}

impl Names<'_, '_> {
    /// The world that the nearest name on or above an entity gives, if that world exists.
    fn inherited(&self, entity: Entity) -> Option<InWorld> {
        let own = |entity| match self.worlds.contains(entity) {
            true => Some(InWorld::Sub(entity)),
            false => self.names.get(entity).ok().map(|(_, name)| *name),
        };
        let name = self_and_ancestors(entity, &self.parents).find_map(own).unwrap_or_default();
        self.check(name).ok().map(|()| name)
    }

    fn check(&self, name: InWorld) -> Result<(), Error> {
        let exists = name.entity().is_none_or(|world| self.worlds.contains(world));
        exists.then_some(()).ok_or_else(|| no_such_world(name))
    }

    /// The first entity that a tie acts on, other than itself.
    fn first_body(&self, tie: Entity) -> Option<Entity> {
        let of_custom = || {
            let constraints = &self.custom.get(tie).ok()?.1.constraints;
            constraints.iter().flat_map(|it| it.participants).find_map(|it| match it {
                Participant::Body(body) | Participant::Dof(body, _) if body != tie => Some(body),
                _ => None,
            })
        };
        self.joints.get(tie).ok().map(|(_, joint)| joint.body1).or_else(of_custom)
    }

    /// Where an entity belongs. A tie whose body has been despawned stays at its `present` home.
    fn home(&self, entity: Entity, present: Option<InWorld>) -> Option<InWorld> {
        match self.first_body(entity) {
            Some(body) if !self.entities.contains(body) => {
                present.filter(|&name| self.check(name).is_ok())
            }
            body => self.inherited(body.unwrap_or(entity)),
        }
    }
}

/// An entity, the home that it had, and the one that it has now.
type Move = (Entity, Option<InWorld>, Option<InWorld>);

/// Works out the home of each entity that is queued, marked or renamed, and of all below it. Then it
/// does so for the ties, and hands over what has moved.
fn assign(
    In(is_mid_step): In<bool>,
    (mut worlds, mut faults): (ResMut<Worlds>, ResMut<Faults>),
    (names, hierarchy): (Names, Hierarchy),
    mut links: Query<&mut BodyLink, Allow<Disabled>>,
    (mut commands, mut has_run): (Commands, Local<bool>),
) {
    // An app with one world does not pay for this observer.
    if !std::mem::replace(&mut *has_run, true) {
        commands.add_observer(|new: On<Insert, ChildOf>, mut worlds: ResMut<Worlds>| {
            worlds.homes.queue(new.entity)
        });
    }
    let Worlds { states, homes, marks, .. } = &mut *worlds;
    let worlds_changed = std::mem::take(&mut homes.worlds_changed);
    let mut queued = std::mem::take(&mut homes.queued);
    queued.extend(marks.iter().map(|&(entity, _)| entity));
    let renamed = names.names.iter().filter(|(_, name)| worlds_changed || name.is_changed());
    queued.extend(renamed.map(|(entity, _)| entity));

    let (mut moves, mut despawned) = (Vec::<Move>::new(), Vec::new());
    let is_known = |entity, home: Option<InWorld>| {
        home.and_then(|home| states.get(home)).is_some_and(|world| world.registry.knows(entity))
    };
    let mut settle = |entity, moves: &mut Vec<Move>| {
        if !names.entities.contains(entity) {
            return despawned.push(entity);
        }
        let old = homes.of(entity);
        match names.home(entity, old) {
            new if new == old => {}
            // Its new world could not take it in before the step, so the old one takes the step.
            _ if is_mid_step && is_known(entity, old) => homes.queue(entity),
            new => moves.push((entity, homes.set(entity, new), new)),
        }
    };
    let mut misnamed = Vec::new();
    hierarchy.visit_below(queued.into_iter(), |entity| {
        settle(entity, &mut moves);
        match names.names.get(entity).map(|(_, name)| names.check(*name)) {
            Ok(Err(_)) => misnamed.push(entity),
            _ => faults.clear(entity, FaultKind::World),
        }
    });

    // A new entity seems to come from the default world, but no joint can be on it there.
    let is_old = |&(entity, old, _): &Move| old.is_none() || is_known(entity, old);
    let bodies_moved = worlds_changed || moves.iter().any(is_old);
    let changed = names.joints.iter().filter(|(_, joint)| bodies_moved || joint.is_changed());
    let waiting = states.iter().flat_map(|world| world.registry.dirty_joints.iter().copied());
    let ties = changed.map(|it| it.0).chain(waiting).chain(names.custom.iter().map(|it| it.0));
    ties.for_each(|tie| settle(tie, &mut moves));

    homes.misnamed.append(&mut misnamed);

    // The marks of a despawned entity go to the world that it was in, which must remove it.
    worlds.deliver_marks();
    despawned.into_iter().for_each(|it| _ = worlds.homes.set(it, Some(InWorld::Default)));
    moves.into_iter().for_each(|it| hand_over(&mut worlds, it, &mut links));
}

/// Has the old world drop an entity, and the new one add it at the exact position that it had.
fn hand_over(
    worlds: &mut Worlds,
    (entity, old, new): Move,
    links: &mut Query<&mut BodyLink, Allow<Disabled>>,
) {
    // A mark for a joint that is yet to be added would change the order of the joints.
    let (mut position, mut may_have_joint) = (None, old.is_none());
    if let Some(old) = old.and_then(|old| worlds.states.get_mut(old)) {
        let in_engine = old.body(entity).map(|body| body.world_pose().position);
        position = old.registry.arrivals.remove(&entity).or(in_engine);
        may_have_joint = old.registry.joints.contains_key(&entity)
            || old.registry.dirty_joints.contains(&entity);
        if old.registry.knows(entity) {
            old.registry.mark_subtree_dirty(entity);
        }
    }
    if let Some(new) = new.and_then(|new| worlds.states.get_mut(new)) {
        new.registry.dirty_subtrees.insert(entity);
        new.registry.dirty_joints.extend(may_have_joint.then_some(entity));
        new.registry.arrivals.extend(position.map(|position| (entity, position)));
    }
    if let Ok(mut link) = links.get_mut(entity) {
        link.id = None;
        if std::mem::take(&mut link.follows_target) {
            link.forget_transform();
        }
    }
}
