//! Writes a snapshot as bytes and reads it back: a magic number, a `u32` version, the `u64` XXH3
//! checksum of the rest, and then MessagePack with named fields. Both numbers are little-endian. Of
//! the world it reads only the lists of types, and it writes nothing there.

use std::sync::Arc;
use std::time::Duration;

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet};
use bevy::prelude::*;
use bevy::reflect::serde::{TypedReflectDeserializer, TypedReflectSerializer};
use cairn_physics::{ColliderId, Error};
use serde::de::DeserializeSeed;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::PhysicsSnapshot;
use super::columns::Column;
use super::contents::Contents;
use super::history::Origin;
use super::records::EntityRecord;
use super::types::SnapshotTypes;
use crate::contact::events::ReportedContacts;
use crate::registry::StoredRegistry;

const MAGIC: &[u8] = b"CAIRNSNP";

/// The version of the format. Version 2 adds the remembered loads (the forces that contacts and
/// joints were found to carry), the run of the app, the names and child indices of entities,
/// custom constraints, and positions in `f64`. Fields have names, and new fields have defaults, so
/// one reader serves every version.
const VERSION: u32 = 2;

/// The deepest nesting of data that is read. Deeper data could overflow the stack.
const MAX_DEPTH: usize = 128;

/// The first value in a file. The values of the *columns* follow it, one after another. A column
/// holds all the values of one type of component or resource.
#[derive(Serialize, Deserialize)]
struct Header<World> {
    /// The id of the run of the app that took the snapshot, and its change tick then. Version 1 has
    /// neither.
    #[serde(default)]
    origin: Option<(u64, u32)>,
    /// The engine's world, not Bevy's. It is borrowed for writing and owned for reading.
    engine: World,
    /// The engine's id for each entity, and the entities that wait to be synced.
    #[serde(rename = "ledger")]
    registry: StoredRegistry,
    /// The contacts whose `CollisionStart` was sent, and which of their two colliders had events
    /// enabled.
    #[serde(rename = "announced")]
    reported: Vec<([ColliderId; 2], [bool; 2])>,
    /// The time on the physics clock, and the count of steps.
    elapsed: (Duration, u64),
    /// The entities of the snapshot, each with its place in the hierarchy.
    #[serde(rename = "members")]
    records: Vec<EntityRecord>,
    /// The name of each type, and the entities that have it.
    columns: Vec<(String, Vec<Entity>)>,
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
        let Contents { origin, engine, registry, reported, elapsed, records, columns } = &*self.0;
        let header = Header {
            origin: origin.tick.map(|tick| (origin.run, tick.get())),
            engine,
            registry: StoredRegistry::of(registry),
            reported: reported.0.iter().map(|(&key, &listeners)| (key, listeners)).collect(),
            elapsed: *elapsed,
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
        let Header { origin, engine, registry, reported, elapsed, records, columns: names } =
            Header::deserialize(&mut *reader).map_err(unreadable)?;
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
        let (registry, reported) = (
            registry.into_registry(|entity| entity, None),
            ReportedContacts(reported.into_iter().collect()),
        );
        Ok(Self(Arc::new(Contents {
            origin: match origin {
                Some((run, tick)) => Origin { run, tick: Some(Tick::new(tick)) },
                None => Origin { run: u64::from_le_bytes(sum), tick: None },
            },
            engine,
            registry,
            reported,
            elapsed,
            records,
            columns,
        })))
    }
}
