//! The components and resources that snapshots hold, a column for each type.

use std::any::{Any, TypeId};
use std::marker::PhantomData;

use bevy::ecs::change_detection::Tick;
use bevy::ecs::component::Mutable;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::prelude::*;
use bevy::reflect::{GetTypeRegistration, PartialReflect};

use super::identity::{Matching, Renaming};
use super::{Contents, Seen, Tracked};

/// Adds to what a [`PhysicsSnapshot`](crate::PhysicsSnapshot) holds.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// #[derive(Component, Clone, Reflect)]
/// struct Fuel(f32);
///
/// App::new().add_plugins(PhysicsPlugins::default()).snapshot_component::<Fuel>();
/// ```
///
/// A stored snapshot knows each type by its name without the path, so that must be unique and stay.
pub trait SnapshotApp: super::sealed::Sealed {
    /// Holds this component of bodies, colliders, joints and whatever is
    /// [`InSnapshots`](crate::InSnapshots). Its `#[entities]` follow entities that are respawned. Writes that
    /// bypass change detection may be missed.
    fn snapshot_component<C>(&mut self) -> &mut Self
    where
        C: Component<Mutability = Mutable> + Clone + FromReflect + TypePath + GetTypeRegistration;

    /// Holds this resource, while there is one.
    fn snapshot_resource<R>(&mut self) -> &mut Self
    where
        R: Resource + Clone + FromReflect + TypePath + GetTypeRegistration;
}

impl SnapshotApp for App {
    fn snapshot_component<C>(&mut self) -> &mut Self
    where
        C: Component<Mutability = Mutable> + Clone + FromReflect + TypePath + GetTypeRegistration,
    {
        let kind = Components::<C>(QueryState::new(self.world_mut()));
        self.register_type::<C>().world_mut().get_resource_or_init::<Kinds>().add(kind);
        self
    }

    fn snapshot_resource<R>(&mut self) -> &mut Self
    where
        R: Resource + Clone + FromReflect + TypePath + GetTypeRegistration,
    {
        self.register_type::<R>()
            .world_mut()
            .get_resource_or_init::<Kinds>()
            .add(OneResource::<R>(PhantomData));
        self
    }
}

/// What a snapshot needs of its types.
pub(super) trait Held: Component + Clone + FromReflect + TypePath {}
impl<T: Component + Clone + FromReflect + TypePath> Held for T {}

/// The values of one type in one snapshot.
pub(super) trait Column: Any + Send + Sync {
    fn name(&self) -> &'static str;

    #[cfg_attr(not(feature = "serialize"), expect(dead_code))]
    fn rows(&self) -> Vec<(Entity, &dyn PartialReflect)>;
}

struct Rows<T>(Vec<Row<T>>);

struct Row<T> {
    entity: Entity,
    value: T,
    /// When it was last written, if physics has seen that. While that stands, it needs no restoring.
    written: Option<Tick>,
}

impl<T: Held> Column for Rows<T> {
    fn name(&self) -> &'static str {
        T::short_type_path()
    }

    fn rows(&self) -> Vec<(Entity, &dyn PartialReflect)> {
        self.0.iter().map(|row| (row.entity, row.value.as_partial_reflect())).collect()
    }
}

/// One type that snapshots hold.
pub(super) trait Kind: Send + Sync {
    fn held(&self) -> (TypeId, &'static str);

    /// Nothing, if there is none of it.
    fn capture(&mut self, world: &World) -> Option<Box<dyn Column>>;

    fn restore(&mut self, world: &mut World, column: Option<&dyn Column>, matching: &Matching);

    /// Removes it from an entity that has gained it after this tick.
    fn remove_if_newer(&self, _: &mut EntityWorldMut, _: Tick) {}

    /// Nothing, if a value is not of this type.
    #[cfg_attr(not(feature = "serialize"), expect(dead_code))]
    fn column_of(&self, rows: Vec<(Entity, Box<dyn PartialReflect>)>) -> Option<Box<dyn Column>>;
}

fn column_of<T: Held>(rows: Vec<(Entity, Box<dyn PartialReflect>)>) -> Option<Box<dyn Column>> {
    let row = |(entity, value): (Entity, Box<dyn PartialReflect>)| {
        Some(Row { entity, value: T::from_reflect(&*value)?, written: None })
    };
    Some(Box::new(Rows(rows.into_iter().map(row).collect::<Option<_>>()?)))
}

fn rows_of<T: Held>(column: Option<&dyn Column>) -> &[Row<T>] {
    column
        .and_then(|column| (column as &dyn Any).downcast_ref::<Rows<T>>())
        .map_or(&[], |rows| &rows.0)
}

impl<T: Held> Row<T> {
    fn renamed(&self, mut renaming: &Renaming) -> T {
        let mut value = self.value.clone();
        if !renaming.is_identity() {
            T::map_entities(&mut value, &mut renaming);
        }
        value
    }
}

impl Contents {
    /// The values of one component.
    pub(super) fn values<C: Held>(&self) -> EntityHashMap<&C> {
        let rows = self.columns.iter().flat_map(|column| rows_of::<C>(Some(&**column)));
        rows.map(|row| (row.entity, &row.value)).collect()
    }
}

struct Components<C: Component>(QueryState<(Entity, Ref<'static, C>), Tracked>);

/// Physics writes these without marking them as changed, so their ticks tell nothing.
fn is_written_quietly<C: 'static>() -> bool {
    use crate::{RayCaster, ShapeCaster, body::Loads, sync::BodyLink};
    [
        TypeId::of::<BodyLink>(),
        TypeId::of::<Loads>(),
        TypeId::of::<RayCaster>(),
        TypeId::of::<ShapeCaster>(),
    ]
    .contains(&TypeId::of::<C>())
}

impl<C: Held + Component<Mutability = Mutable>> Kind for Components<C> {
    fn held(&self) -> (TypeId, &'static str) {
        (TypeId::of::<C>(), C::short_type_path())
    }

    fn capture(&mut self, world: &World) -> Option<Box<dyn Column>> {
        let (seen, now, quiet) =
            (world.resource::<Seen>().0, world.read_change_tick(), is_written_quietly::<C>());
        let row = |(entity, value): (Entity, Ref<C>)| {
            let written =
                Some(value.last_changed()).filter(|tick| !quiet && !tick.is_newer_than(seen, now));
            Row { entity, written, value: C::clone(&value) }
        };
        let rows: Vec<_> = self.0.iter(world).map(row).collect();
        (!rows.is_empty()).then(|| Box::new(Rows(rows)) as _)
    }

    fn restore(
        &mut self,
        world: &mut World,
        column: Option<&dyn Column>,
        Matching { renaming, outsiders, .. }: &Matching,
    ) {
        let rows = rows_of::<C>(column);
        // Usually the same entities have it in the same order, and most are as they were.
        let mut present = self.0.iter(world);
        let (mut stale, mut aligned) = (Vec::new(), renaming.is_identity());
        for row in rows {
            let current = present.next().filter(|(entity, _)| *entity == row.entity);
            aligned &= current.is_some();
            if !aligned || current.map(|(_, value)| value.last_changed()) != row.written {
                stale.push(row);
            }
        }
        if !aligned || present.next().is_some() {
            let wanted: EntityHashSet = rows
                .iter()
                .map(|row| renaming.get(row.entity))
                .chain(outsiders.iter().copied())
                .collect();
            let extra: Vec<_> = self
                .0
                .iter(world)
                .map(|(entity, _)| entity)
                .filter(|entity| !wanted.contains(entity))
                .collect();
            extra.into_iter().for_each(|entity| {
                _ = world.get_entity_mut(entity).map(|mut entity| _ = entity.remove::<C>())
            });
        }
        for row in stale {
            let (entity, value) = (renaming.get(row.entity), row.renamed(renaming));
            match world.get_mut::<C>(entity) {
                Some(mut current) => *current = value,
                None => _ = world.get_entity_mut(entity).map(|mut entity| _ = entity.insert(value)),
            }
        }
    }

    fn column_of(&self, rows: Vec<(Entity, Box<dyn PartialReflect>)>) -> Option<Box<dyn Column>> {
        column_of::<C>(rows)
    }

    fn remove_if_newer(&self, entity: &mut EntityWorldMut, tick: Tick) {
        let now = entity.world().read_change_tick();
        let is_newer =
            entity.get_change_ticks::<C>().is_some_and(|it| it.added.is_newer_than(tick, now));
        if is_newer && TypeId::of::<C>() != TypeId::of::<Transform>() {
            entity.remove::<C>();
        }
    }
}

struct OneResource<R>(PhantomData<R>);

impl<R: Held + Resource> Kind for OneResource<R> {
    fn held(&self) -> (TypeId, &'static str) {
        (TypeId::of::<R>(), R::short_type_path())
    }

    fn capture(&mut self, world: &World) -> Option<Box<dyn Column>> {
        let value = world.get_resource::<R>()?.clone();
        Some(Box::new(Rows(vec![Row { entity: Entity::PLACEHOLDER, value, written: None }])))
    }

    fn restore(&mut self, world: &mut World, column: Option<&dyn Column>, matching: &Matching) {
        rows_of::<R>(column)
            .iter()
            .for_each(|row| world.insert_resource(row.renamed(&matching.renaming)));
    }

    fn column_of(&self, rows: Vec<(Entity, Box<dyn PartialReflect>)>) -> Option<Box<dyn Column>> {
        column_of::<R>(rows)
    }
}

/// In the order in which they are restored.
#[derive(Resource, Default)]
pub(crate) struct Kinds(Vec<Box<dyn Kind>>);

impl Kinds {
    fn add(&mut self, kind: impl Kind + 'static) {
        match self.find(kind.held().1) {
            None => self.0.push(Box::new(kind)),
            Some(known) if known.held() == kind.held() => {}
            Some(_) => error!("snapshots already hold another type named {}", kind.held().1),
        }
    }

    pub(super) fn find(&self, name: &str) -> Option<&dyn Kind> {
        self.0.iter().find(|kind| kind.held().1 == name).map(|kind| &**kind)
    }

    pub(super) fn capture(&mut self, world: &World) -> Vec<Box<dyn Column>> {
        self.0.iter_mut().filter_map(|kind| kind.capture(world)).collect()
    }

    /// Takes from an entity what it has gained after this tick, but for its `Transform`.
    pub(super) fn remove_newer(&self, entity: &mut EntityWorldMut, tick: Tick) {
        self.0.iter().for_each(|kind| kind.remove_if_newer(entity, tick));
    }

    pub(super) fn restore(
        &mut self,
        world: &mut World,
        columns: &[Box<dyn Column>],
        matching: &Matching,
    ) {
        let named: Vec<_> = columns.iter().map(|column| (column.name(), &**column)).collect();
        for kind in &mut self.0 {
            let column = named.iter().find(|(name, _)| *name == kind.held().1);
            kind.restore(world, column.map(|&(_, column)| column), matching);
        }
    }
}
