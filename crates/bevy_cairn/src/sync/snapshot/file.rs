//! Snapshots as bytes: a mark, a version, a checksum, and MessagePack with named fields.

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

use super::columns::Kinds;
use super::identity::Origin;
use super::ledger::Ledger;
use super::{Contents, Member, PhysicsSnapshot};
use crate::contact::events::Announced;

const MAGIC: &[u8] = b"CAIRNSNP";

/// Version 2 adds the loads that contacts and joints remember, the origin, and the names and ranks of members.
/// Fields have names, and new ones have
/// defaults, so one reader serves every version.
const VERSION: u32 = 2;

/// Deeper data is refused before it can overflow the stack.
const MAX_DEPTH: usize = 128;

/// The values of the columns follow it, one after another.
#[derive(Serialize, Deserialize)]
struct File<World> {
    /// The app that took it, and its change tick then.
    #[serde(default)]
    origin: Option<(u64, u32)>,
    engine: World,
    ledger: Ledger,
    announced: Vec<([ColliderId; 2], [bool; 2])>,
    elapsed: (Duration, u64),
    members: Vec<Member>,
    /// The name of each type, and the entities that have it.
    columns: Vec<(String, Vec<Entity>)>,
}

fn refuse(why: impl ToString) -> Error {
    Error::Unreadable("snapshot", why.to_string())
}

/// Whether no member is listed twice, and each has only other members above it, with no loop.
fn is_forest(members: &[Member]) -> bool {
    let parents: EntityHashMap<_> =
        members.iter().map(|member| (member.entity, member.parent)).collect();
    // Each is followed up to one that is known to be rooted, so every link is followed once.
    let mut rooted = EntityHashSet::new();
    parents.len() == members.len()
        && members.iter().all(|member| {
            let (mut path, mut next) = (Vec::new(), Some(member.entity));
            while let Some(entity) = next.filter(|entity| !rooted.contains(entity)) {
                let Some(&parent) = parents.get(&entity).filter(|_| path.len() < members.len())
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
    /// The snapshot as the contents of a file, which every later release can read. It fails if a type
    /// that the game [added](crate::SnapshotApp) cannot be serialised by reflection.
    pub fn to_bytes(&self, world: &World) -> Result<Vec<u8>, Error> {
        let Contents { origin, engine, registry, announced, elapsed, members, columns } = &*self.0;
        let rows: Vec<_> = columns.iter().map(|column| (column.name(), column.rows())).collect();
        let file = File {
            origin: origin.tick.map(|tick| (origin.app, tick.get())),
            engine,
            ledger: Ledger::of(registry),
            announced: announced.0.iter().map(|(&key, &heard)| (key, heard)).collect(),
            elapsed: *elapsed,
            members: members.clone(),
            columns: rows
                .iter()
                .map(|(name, rows)| ((*name).into(), rows.iter().map(|row| row.0).collect()))
                .collect(),
        };
        let (types, mut body) = (world.resource::<AppTypeRegistry>().read(), Vec::new());
        let writer = &mut rmp_serde::Serializer::new(&mut body).with_struct_map();
        let mut values = rows.iter().flat_map(|(_, rows)| rows);
        file.serialize(&mut *writer)
            .and_then(|()| {
                values.try_for_each(|&(_, value)| {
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

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, for an app that holds the same types. One that is cut
    /// short, damaged or from a later release is refused.
    pub fn from_bytes(bytes: &[u8], world: &World) -> Result<Self, Error> {
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| refuse("it is not one"))?;
        let (&version, rest) = rest.split_first_chunk().ok_or_else(|| refuse("it is cut short"))?;
        let version = u32::from_le_bytes(version);
        if version > VERSION {
            return Err(refuse(format_args!("it has version {version}, from a later release")));
        }
        let intact = |&(&sum, body): &(&[u8; 8], &[u8])| {
            version > 0 && u64::from_le_bytes(sum) == xxh3_64(body)
        };
        let (&sum, body) = rest
            .split_first_chunk()
            .filter(intact)
            .ok_or_else(|| refuse("it is cut short or damaged"))?;

        let reader = &mut rmp_serde::Deserializer::from_read_ref(body);
        reader.set_max_depth(MAX_DEPTH);
        let File { origin, engine, ledger, announced, elapsed, members, columns: names } =
            File::deserialize(&mut *reader).map_err(refuse)?;
        if !is_forest(&members) {
            return Err(refuse("its hierarchy does not fit together"));
        }
        // Any other entity may be one of Bevy's own. A resource is listed under the placeholder.
        let listed: EntityHashSet =
            members.iter().map(|member| member.entity).chain([Entity::PLACEHOLDER]).collect();
        if !names.iter().flat_map(|(_, entities)| entities).all(|entity| listed.contains(entity)) {
            return Err(refuse("it has components of an entity that it does not hold"));
        }
        let (kinds, types) =
            (world.resource::<Kinds>(), world.resource::<AppTypeRegistry>().read());
        let mut columns = Vec::new();
        for (name, entities) in names {
            let unknown =
                || refuse(format_args!("it holds {name}, which this app's snapshots do not"));
            let kind = kinds.find(&name).ok_or_else(unknown)?;
            let registration = types.get(kind.held().0).ok_or_else(unknown)?;
            let row = |entity| {
                Ok((
                    entity,
                    TypedReflectDeserializer::new(registration, &types)
                        .deserialize(&mut *reader)
                        .map_err(refuse)?,
                ))
            };
            let rows = entities.into_iter().map(row).collect::<Result<_, Error>>()?;
            columns.push(
                kind.column_of(rows)
                    .ok_or_else(|| refuse(format_args!("its {name} is incomplete")))?,
            );
        }
        let (registry, announced) =
            (ledger.open(|entity| entity, None), Announced(announced.into_iter().collect()));
        Ok(Self(Arc::new(Contents {
            origin: match origin {
                Some((app, tick)) => Origin { app, tick: Some(Tick::new(tick)) },
                None => Origin { app: u64::from_le_bytes(sum), tick: None },
            },
            engine,
            registry,
            announced,
            elapsed,
            members,
            columns,
        })))
    }
}
