//! Turns the engines' contact events into messages and observer events, and keeps
//! `CollidingEntities` and each world's list of reported contacts current. It also ends the contacts
//! that no step will: those of a collider that leaves its world, and those of a world that closes.

use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::limits::MIN_TIMESTEP;
use cairn_physics::{ContactChange, ContactSide};

use super::{CollidingEntities, CollisionEnd, CollisionEventsEnabled, CollisionStart};
use crate::worlds::{InWorld, Worlds};

/// Write access to all that tells a game of contacts.
#[derive(SystemParam)]
pub(crate) struct Reporter<'w, 's> {
    worlds: ResMut<'w, Worlds>,
    listeners: Query<'w, 's, (), With<CollisionEventsEnabled>>,
    sets: Query<'w, 's, &'static mut CollidingEntities, Allow<Disabled>>,
    starts: If<MessageWriter<'w, CollisionStart>>,
    ends: If<MessageWriter<'w, CollisionEnd>>,
    commands: Commands<'w, 's>,
    /// Scratch space for the changes to report.
    changes: Local<'s, Vec<(InWorld, [ContactSide; 2], ContactChange)>>,
}

impl Reporter<'_, '_> {
    fn report_changes(&mut self) {
        if !self.changes.is_empty() {
            // The game may observe the events.
            self.worlds.watch.interrupt();
        }
        let mut changes = std::mem::take(&mut *self.changes);
        changes.drain(..).for_each(|(world, sides, change)| self.report(world, sides, change));
        *self.changes = changes;
    }

    fn report(&mut self, world: InWorld, [a, b]: [ContactSide; 2], change: ContactChange) {
        // The contact as each collider sees it, with that collider as `collider1`.
        let Some(views) = CollisionStart::between(a, b).zip(CollisionStart::between(b, a)) else {
            return;
        };
        let (views, started) = (<[_; 2]>::from(views), change == ContactChange::Started);
        for CollisionStart { collider1, collider2, .. } in views {
            let Ok(mut set) = self.sets.get_mut(collider1) else { continue };
            // Both may have gone to another world, and touch there by now.
            let touch_elsewhere = || {
                let now = self.worlds.of(collider1).filter(|it| it.name != world)?;
                let ids = [now.registry.collider(collider1)?, now.registry.collider(collider2)?];
                now.engine.contact_between(ids)
            };
            if started {
                set.insert(collider2);
            } else if touch_elsewhere().is_none() {
                set.remove(&collider2);
            }
        }

        let Some(state) = self.worlds.states.get_mut(world) else { return };
        let key = [a.collider, b.collider];
        let listens = match started {
            true => views.map(|view| self.listeners.contains(view.collider1)),
            false => state.reported.remove(&key).unwrap_or_default(),
        };
        let sides = [(a, b), (b, a)].into_iter().zip(listens);
        let recipients = sides.filter_map(|(sides, listens)| listens.then_some(sides));
        if started && listens.contains(&true) {
            state.reported.insert(key, listens);
            self.starts.write(views[0]);
            recipients
                .filter_map(|(a, b)| CollisionStart::between(a, b))
                .for_each(|start| self.commands.trigger(start));
        } else if listens.contains(&true) {
            self.ends.write_batch(CollisionEnd::between(a, b));
            recipients
                .filter_map(|(a, b)| CollisionEnd::between(a, b))
                .for_each(|end| self.commands.trigger(end));
        }
    }
}

/// Sends the step's [`CollisionStart`]s and [`CollisionEnd`]s, and updates [`CollidingEntities`].
pub(crate) fn report_contacts(mut reporter: Reporter) {
    let Reporter { worlds, changes, .. } = &mut reporter;
    for world in worlds.stepping() {
        let events = world.engine.contact_events().iter();
        changes.extend(events.map(|event| (world.name, event.sides, event.change)));
    }
    reporter.report_changes();
}

/// Ends the contacts of each collider that is about to leave a world, before any can start in its
/// new one. The old world may be paused, and so take no step to tell of them.
pub(crate) fn end_contacts_of_leavers(mut reporter: Reporter) {
    let Reporter { worlds, changes, .. } = &mut reporter;
    for world in worlds.thawed().filter(|_| worlds.homes.is_in_use) {
        let has_left = |&&it: &&Entity| worlds.homes.of(it) != Some(world.name);
        let leavers = world.registry.dirty_subtrees.iter().filter(has_left);
        let colliders = leavers.filter_map(|&it| world.registry.collider(it));
        for contact in colliders.flat_map(|id| world.engine.contacts_of(id)) {
            let [a, b] = contact.sides;
            let is_reversed = world.reported.contains_key(&[b.collider, a.collider]);
            let sides = if is_reversed { [b, a] } else { [a, b] };
            changes.push((world.name, sides, ContactChange::Ended));
        }
    }
    reporter.report_changes();
}

/// Drops each closing world, which sync has emptied. A last step of its engine gives the ends of
/// its contacts.
pub(crate) fn close_worlds(mut reporter: Reporter) {
    let Reporter { worlds, changes, .. } = &mut reporter;
    for world in worlds.states.subs.values_mut().filter(|world| world.is_closing) {
        _ = world.engine.step(MIN_TIMESTEP);
        let ended = world.engine.contact_events().iter();
        let ended = ended.filter(|event| event.change == ContactChange::Ended);
        changes.extend(ended.map(|event| (world.name, event.sides, event.change)));
    }
    reporter.report_changes();
    reporter.worlds.states.subs.retain(|_, world| !world.is_closing);
}
