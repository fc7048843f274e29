//! Finds the entities whose components changed, by reading whole columns of change ticks. The
//! systems that copy the game's edits to the engine call `for_each_changed!`, which only reads.
//!
//! Bevy stamps each write to a component with a *tick*, and stores the ticks of one component in a
//! column of each table. Its `Changed` filter costs several nanoseconds a row, and cannot tell
//! physics' own writes from the game's.

use bevy::ecs::change_detection::{ContiguousRef, Tick};
use bevy::ecs::system::{SystemChangeTick, SystemParam};
use bevy::prelude::*;

/// The change ticks at which `write_bodies` and `write_transforms` last ran, which they set
/// themselves. A component with one of these ticks was last written by physics.
#[derive(Resource, Default)]
pub(crate) struct WritebackTicks {
    pub bodies: Tick,
    pub transforms: Tick,
}

/// Gives a system a change tick of its own, by running an empty system first. Otherwise the system
/// would share a tick with any direct write to the world before it, and that write would be taken
/// for physics' own.
pub(crate) fn with_own_tick<M>(
    system: impl IntoSystem<(), (), M>,
) -> impl System<In = (), Out = ()> {
    IntoSystem::into_system((|| {}).pipe(system))
}

/// Whose changes a scan finds.
#[derive(Clone, Copy)]
pub(super) enum ChangedBy {
    Anyone,
    /// Anyone but physics' own write-back.
    Game,
}

/// The ticks and the scratch space of [`for_each_changed`].
#[derive(SystemParam)]
pub(crate) struct ChangeScanner<'w, 's> {
    pub(super) ticks: SystemChangeTick,
    written: Res<'w, WritebackTicks>,
    /// For each row of the table being scanned, whether it has changed.
    marks: Local<'s, Vec<bool>>,
}

/// For a query of `(Entity, refs)`, calls `found` with each entity of which any of the `refs` has
/// changed since the system last ran. It is a macro, since the bounds on such a query would be
/// longer than this file.
macro_rules! for_each_changed {
    ($scanner:expr, $query:expr, $by:expr, $found:expr) => {{
        let (query, found): (_, &mut dyn FnMut(Entity)) = (&$query, &mut $found);
        match query.contiguous_iter() {
            Ok(tables) => tables.for_each(|(rows, refs)| $scanner.scan(rows, &refs, $by, found)),
            // The query cannot be read by tables if the game has a disabling component that is
            // stored in a sparse set. Then it is read row by row.
            Err(_) => query.iter().for_each(|(row, refs)| $scanner.scan(&[row], &refs, $by, found)),
        }
    }};
}
pub(super) use for_each_changed;

impl ChangeScanner<'_, '_> {
    /// Calls `found` with each of `rows` that has a new tick in any column of `refs`.
    pub(super) fn scan(
        &mut self,
        rows: &[Entity],
        refs: &dyn TickColumns,
        by: ChangedBy,
        found: &mut dyn FnMut(Entity),
    ) {
        let (now, last) = (self.ticks.this_run().get(), self.ticks.last_run().get());
        // The ticks to ignore. `last` is never new, so it ignores nothing.
        let own = match by {
            ChangedBy::Anyone => [last; 2],
            ChangedBy::Game => [self.written.bodies.get(), self.written.transforms.get()],
        };
        let marks = &mut *self.marks;
        marks.clear();
        marks.resize(rows.len(), false);
        refs.for_each(&mut |ticks| {
            for (mark, tick) in marks.iter_mut().zip(ticks.iter().map(|tick| tick.get())) {
                // Ticks wrap around, so their ages are compared.
                *mark |= (now.wrapping_sub(tick) < now.wrapping_sub(last))
                    & (tick != own[0])
                    & (tick != own[1]);
            }
        });
        if marks.iter().fold(false, |any, &mark| any | mark) {
            rows.iter()
                .zip(marks)
                .filter(|(_, mark)| **mark)
                .for_each(|(&entity, _)| found(entity));
        }
    }
}

/// The change ticks of some components, for a table or for one row.
pub(super) trait TickColumns {
    fn for_each(&self, visit: &mut dyn FnMut(&[Tick]));
}

impl<T> TickColumns for ContiguousRef<'_, T> {
    fn for_each(&self, visit: &mut dyn FnMut(&[Tick])) {
        visit(self.changed_ticks_slice());
    }
}

impl<T> TickColumns for Ref<'_, T> {
    fn for_each(&self, visit: &mut dyn FnMut(&[Tick])) {
        visit(&[self.last_changed()]);
    }
}

/// The item of `Has<Disabled>`, which has no ticks. A query includes it to see disabled entities.
/// `Allow<Disabled>` would do that too, but such a query cannot be read by tables.
impl TickColumns for bool {
    fn for_each(&self, _: &mut dyn FnMut(&[Tick])) {}
}

impl<C: TickColumns> TickColumns for Option<C> {
    fn for_each(&self, visit: &mut dyn FnMut(&[Tick])) {
        self.iter().for_each(|column| column.for_each(visit));
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: TickColumns, $($rest: TickColumns),*> TickColumns for ($first, $($rest),*) {
            fn for_each(&self, visit: &mut dyn FnMut(&[Tick])) {
                let ($first, $($rest),*) = self;
                $first.for_each(visit);
                $($rest.for_each(visit);)*
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M);
