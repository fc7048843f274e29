//! Writes a snapshot as bytes and reads it back: a magic number, a `u32` version, the `u64` XXH3
//! checksum of the rest, and then MessagePack with named fields. Both numbers are little-endian. Of
//! the world it reads only the lists of types, and it writes nothing there.

use std::sync::Arc;
use std::time::Duration;

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::prelude::*;
use bevy::reflect::serde::{TypedReflectDeserializer, TypedReflectSerializer};
use cairn_physics::{ColliderId, Error, Explosion};
use serde::de::DeserializeSeed;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::PhysicsSnapshot;
use super::columns::Column;
use super::contents::Contents;
use super::history::Provenance;
use super::records::EntityRecord;
use super::types::SnapshotTypes;
use super::worlds::{Scope, WorldCopy};
use crate::engine::Engine;
use crate::registry::StoredRegistry;
use crate::worlds::InWorld;

const MAGIC: &[u8] = b"CAIRNSNP";

/// The version of the format. Version 2 adds the remembered loads (the forces that contacts and
/// joints were found to carry), the run of the app, the names and child indices of entities,
/// custom constraints, positions in `f64`, and several worlds. Fields have names, and new fields
/// have defaults, so one reader serves every version.
const VERSION: u32 = 2;

/// The deepest nesting of data that is read. Deeper data could overflow the stack.
const MAX_DEPTH: usize = 128;

/// The first value in a file. The values of the *columns* follow it, one after another. A column
/// holds all the values of one type of component or resource.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "E: Deserialize<'de>"))]
struct Header<E> {
    /// The id of the run of the app that took the snapshot, and its change tick then. Version 1 has
    /// neither.
    #[serde(default)]
    origin: Option<(u64, u32)>,
    /// The worlds. `E` is the engine, which is borrowed for writing and owned for reading.
    #[serde(default)]
    worlds: Vec<StoredWorld<E>>,
    /// Whether the snapshot is of one world, and leaves any others alone.
    #[serde(default)]
    is_partial: bool,
    /// The world of each entity that is not in the default one.
    #[serde(default)]
    homes: Vec<(Entity, Option<InWorld>)>,

    // Version 1 has its one world here, in place of `worlds`.
    #[serde(skip_serializing)]
    engine: Option<E>,
    #[serde(skip_serializing)]
    ledger: Option<StoredRegistry>,
    #[serde(default, skip_serializing)]
    announced: Vec<([ColliderId; 2], [bool; 2])>,
    #[serde(default, skip_serializing)]
    elapsed: (Duration, u64),

    /// The entities of the snapshot, each with its place in the hierarchy.
    #[serde(rename = "members")]
    records: Vec<EntityRecord>,
    /// The name of each type, and the entities that have it.
    columns: Vec<(String, Vec<Entity>)>,
}

/// A [`WorldCopy`], whose fields are documented there.
#[derive(Serialize, Deserialize)]
struct StoredWorld<E> {
    name: InWorld,
    engine: E,
    registry: StoredRegistry,
    reported: Vec<([ColliderId; 2], [bool; 2])>,
    explosions: Vec<Explosion>,
    elapsed: (Duration, u64),
    pace: (bool, f64),
}

impl<'a> From<&'a WorldCopy> for StoredWorld<&'a Engine> {
    fn from(copy: &'a WorldCopy) -> Self {
        let &WorldCopy { name, ref engine, elapsed, pace, .. } = copy;
        let (registry, explosions) = (StoredRegistry::of(&copy.registry), copy.explosions.clone());
        let reported = copy.reported.iter().map(|(&key, &listeners)| (key, listeners)).collect();
        Self { name, engine, registry, reported, explosions, elapsed, pace }
    }
}

impl From<StoredWorld<Engine>> for WorldCopy {
    fn from(stored: StoredWorld<Engine>) -> Self {
        let StoredWorld { name, engine, registry, reported, explosions, elapsed, pace } = stored;
        let registry = registry.into_registry(|entity| entity, None);
        let reported = reported.into_iter().collect();
        Self { name, engine, registry, reported, explosions, elapsed, pace, config: None }
    }
}

impl Header<Engine> {
    /// Takes out the worlds of any version, and checks that they fit the rest.
    fn take_worlds(&mut self) -> Result<(Scope, Vec<WorldCopy>), Error> {
        let mut worlds = std::mem::take(&mut self.worlds);
        worlds.extend(self.engine.take().zip(self.ledger.take()).map(|(engine, registry)| {
            let (name, reported) = (InWorld::Default, std::mem::take(&mut self.announced));
            let (explosions, elapsed, pace) = (Vec::new(), self.elapsed, (false, 1.0));
            StoredWorld { name, engine, registry, reported, explosions, elapsed, pace }
        }));
        let scope = match (&worlds[..], self.is_partial) {
            ([only], true) => Scope::One(only.name),
            ([first, ..], false) if first.name == InWorld::Default => Scope::All,
            _ => return Err(unreadable("it lacks a world")),
        };
        Ok((scope, worlds.into_iter().map(WorldCopy::from).collect()))
    }
}

fn unreadable(why: impl ToString) -> Error {
    Error::Unreadable("snapshot", why.to_string())
}

/// Whether no entity is listed twice, every parent is listed, and no entity is its own ancestor.
fn is_forest(records: &[EntityRecord]) -> bool {
    let parents: EntityHashMap<_> =
        records.iter().map(|record| (record.entity, record.parent)).collect();
    // A walk upwards stops at an entity that is known to reach a root, so each link is followed
    // once.
    let mut rooted = EntityHashSet::new();
    parents.len() == records.len()
        && records.iter().all(|record| {
            let (mut path, mut next) = (Vec::new(), Some(record.entity));
            while let Some(entity) = next.filter(|entity| !rooted.contains(entity)) {
                let Some(&parent) = parents.get(&entity).filter(|_| path.len() < records.len())
                else {
                    return false;
                };
                path.push(entity);
                next = parent;
            }
            rooted.extend(path);
            true
        })
}

impl PhysicsSnapshot {
    /// Returns the snapshot as the contents of a file, which every later release can read. This
    /// fails if a type that the game [added](crate::SnapshotApp) cannot be serialised by
    /// reflection.
    pub fn to_bytes(&self, world: &World) -> Result<Vec<u8>, Error> {
        let Contents { provenance, scope, worlds, homes, records, columns } = &*self.0;
        let header = Header {
            origin: provenance.tick.map(|tick| (provenance.run, tick.get())),
            worlds: worlds.iter().map(StoredWorld::from).collect(),
            is_partial: *scope != Scope::All,
            homes: homes.iter().map(|(&entity, &home)| (entity, home)).collect(),
            engine: None,
            ledger: None,
            announced: Vec::new(),
            elapsed: default(),
            records: records.clone(),
            columns: columns.iter().map(|it| (it.name.into(), it.entities.clone())).collect(),
        };
        let (types, mut body) = (world.resource::<AppTypeRegistry>().read(), Vec::new());
        let writer = &mut rmp_serde::Serializer::new(&mut body).with_struct_map();
        let mut values =
            columns.iter().flat_map(|it| (0..it.entities.len()).map(|row| it.values.get(row)));
        header
            .serialize(&mut *writer)
            .and_then(|()| {
                values.try_for_each(|value| {
                    TypedReflectSerializer::new(value, &types).serialize(&mut *writer)
                })
            })
            .map_err(|cause| {
                Error::invalid(
                    "a value in the snapshot",
                    format_args!("opaque ({cause})"),
                    "serialisable",
                )
            })?;
        Ok([MAGIC, &VERSION.to_le_bytes(), &xxh3_64(&body).to_le_bytes(), &body].concat())
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, for an app whose snapshots hold the same
    /// types. A file that is cut short, damaged or from a later release is refused.
    pub fn from_bytes(bytes: &[u8], world: &World) -> Result<Self, Error> {
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| unreadable("it is not one"))?;
        let (&version, rest) =
            rest.split_first_chunk().ok_or_else(|| unreadable("it is cut short"))?;
        let version = u32::from_le_bytes(version);
        if version > VERSION {
            return Err(unreadable(format_args!("it has version {version}, from a later release")));
        }
        let intact = |&(&sum, body): &(&[u8; 8], &[u8])| {
            version > 0 && u64::from_le_bytes(sum) == xxh3_64(body)
        };
        let (&sum, body) = rest
            .split_first_chunk()
            .filter(intact)
            .ok_or_else(|| unreadable("it is cut short or damaged"))?;

        let reader = &mut rmp_serde::Deserializer::from_read_ref(body);
        reader.set_max_depth(MAX_DEPTH);
        let mut header = Header::deserialize(&mut *reader).map_err(unreadable)?;
        let (scope, worlds) = header.take_worlds()?;
        let Header { origin, homes, records, columns: names, .. } = header;
        if !is_forest(&records) {
            return Err(unreadable("its hierarchy does not fit together"));
        }
        // A restore must not write to an entity without a record, which could be one of Bevy's own.
        // Resources are listed under `Entity::PLACEHOLDER`.
        let listed: EntityHashSet =
            records.iter().map(|record| record.entity).chain([Entity::PLACEHOLDER]).collect();
        if !names.iter().flat_map(|(_, entities)| entities).all(|entity| listed.contains(entity)) {
            return Err(unreadable("it has components of an entity that it does not hold"));
        }
        let (snapshot_types, types) =
            (world.resource::<SnapshotTypes>(), world.resource::<AppTypeRegistry>().read());
        let mut columns = Vec::new();
        for (name, entities) in names {
            let unknown =
                || unreadable(format_args!("it holds {name}, which this app's snapshots do not"));
            let snapshot_type = snapshot_types.find(&name).ok_or_else(unknown)?;
            let registration = types.get(snapshot_type.id).ok_or_else(unknown)?;
            let mut column = snapshot_type.empty_column();
            for _ in &entities {
                let seed = TypedReflectDeserializer::new(registration, &types);
                if !column.values.push(&*seed.deserialize(&mut *reader).map_err(unreadable)?) {
                    return Err(unreadable(format_args!("its {name} is incomplete")));
                }
            }
            columns.push(Column { ticks: vec![None; entities.len()], entities, ..column });
        }
        Ok(Self(Arc::new(Contents {
            provenance: match origin {
                Some((run, tick)) => Provenance { run, tick: Some(Tick::new(tick)) },
                None => Provenance { run: u64::from_le_bytes(sum), tick: None },
            },
            scope,
            worlds,
            homes: homes.into_iter().collect(),
            records,
            columns,
        })))
    }
}
