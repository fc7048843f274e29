//! Finds the rows that the game changed, by reading whole columns of change ticks.
//!
//! A `Changed` filter costs several nanoseconds a row, and cannot tell physics' own writes from the game's.

use bevy::ecs::change_detection::{ContiguousRef, Tick};
use bevy::ecs::system::{SystemChangeTick, SystemParam};
use bevy::prelude::*;

/// The ticks of physics' last writes.
#[derive(Resource, Default)]
pub(crate) struct Written {
    pub bodies: Tick,
    pub transforms: Tick,
}

/// Gives a system a tick of its own. It would share one with any direct write to the world before it.
pub(crate) fn with_own_tick<M>(
    system: impl IntoSystem<(), (), M>,
) -> impl System<In = (), Out = ()> {
    IntoSystem::into_system((|| {}).pipe(system))
}

/// Which changes count.
#[derive(Clone, Copy)]
pub(super) enum By {
    Anyone,
    TheGame,
}

#[derive(SystemParam)]
pub(crate) struct Edits<'w, 's> {
    pub(super) ticks: SystemChangeTick,
    written: Res<'w, Written>,
    marks: Local<'s, Vec<bool>>,
}

/// Calls `found` with each entity of a query for `(Entity, refs)` that has had one of those changed since
/// the system last ran. A macro, since the bounds on such a query would be longer than this file.
macro_rules! for_each_edited {
    ($edits:expr, $query:expr, $by:expr, $found:expr) => {{
        let (query, found): (_, &mut dyn FnMut(Entity)) = (&$query, &mut $found);
        match query.contiguous_iter() {
            Ok(tables) => tables.for_each(|(rows, refs)| $edits.scan(rows, &refs, $by, found)),
            // The game has a disabling component that is not stored in tables.
            Err(_) => query.iter().for_each(|(row, refs)| $edits.scan(&[row], &refs, $by, found)),
        }
    }};
}
pub(super) use for_each_edited;

impl Edits<'_, '_> {
    pub(super) fn scan(
        &mut self,
        rows: &[Entity],
        refs: &dyn Columns,
        by: By,
        found: &mut dyn FnMut(Entity),
    ) {
        let (now, last) = (self.ticks.this_run().get(), self.ticks.last_run().get());
        let own = match by {
            By::Anyone => [last; 2],
            By::TheGame => [self.written.bodies.get(), self.written.transforms.get()],
        };
        let marks = &mut *self.marks;
        marks.clear();
        marks.resize(rows.len(), false);
        refs.for_each(&mut |ticks| {
            for (mark, tick) in marks.iter_mut().zip(ticks.iter().map(|tick| tick.get())) {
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
pub(super) trait Columns {
    fn for_each(&self, visit: &mut dyn FnMut(&[Tick]));
}

impl<T> Columns for ContiguousRef<'_, T> {
    fn for_each(&self, visit: &mut dyn FnMut(&[Tick])) {
        visit(self.changed_ticks_slice());
    }
}

impl<T> Columns for Ref<'_, T> {
    fn for_each(&self, visit: &mut dyn FnMut(&[Tick])) {
        visit(&[self.last_changed()]);
    }
}

/// `Has<Disabled>` lets a query see disabled entities. `Allow` would too, but not by tables.
impl Columns for bool {
    fn for_each(&self, _: &mut dyn FnMut(&[Tick])) {}
}

impl<C: Columns> Columns for Option<C> {
    fn for_each(&self, visit: &mut dyn FnMut(&[Tick])) {
        self.iter().for_each(|column| column.for_each(visit));
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Columns, $($rest: Columns),*> Columns for ($first, $($rest),*) {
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
