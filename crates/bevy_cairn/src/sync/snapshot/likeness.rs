//! Finds, in another run or a level that has been spawned again, the entities of a snapshot that have no [`PhysicsId`].
//!
//! An entity is known by its place below one that is known, by a name that only it has, or by standing still in the same
//! place with the same shape. A nameless body that moves could be any, and is never guessed at.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity::{EntityHashMap, EntityHashSet, EntityIndexSet};
use bevy::platform::collections::HashMap;
use bevy::prelude::*;

use super::identity::{Pairs, Provenance, belongs_to_physics};
use super::{Contents, Member, members};
use crate::InputError;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// A dynamic or kinematic body.
    Moving,
    /// A static body, or a collider on none of its own.
    Fixed,
    Joint,
    /// A parent, a bone, a wheel and the like.
    Plain,
}

/// What can be compared of an entity.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Looks<'a> {
    name: Option<&'a str>,
    role: Role,
    /// The bounds of its collider, in millimetres.
    bounds: Option<[IVec3; 2]>,
    /// The bits of its `Transform`.
    place: [u32; 16],
    is_tracked: bool,
}

impl<'a> Looks<'a> {
    fn new(
        name: Option<&'a Name>,
        (body, collider, joint): (Option<&RigidBody>, Option<&Collider>, Option<&Joint>),
        transform: Option<&Transform>,
        is_tracked: bool,
    ) -> Self {
        let role = match (body, collider, joint) {
            (Some(RigidBody::Dynamic | RigidBody::Kinematic), ..) => Role::Moving,
            (Some(_), ..) | (_, Some(_), _) => Role::Fixed,
            (.., Some(_)) => Role::Joint,
            _ => Role::Plain,
        };
        let shape = collider.and_then(|collider| collider.0.as_ref().ok());
        let bounds = shape.map(|it| it.bounds(default()).map(|it| (it * 1e3).round().as_ivec3()));
        let place =
            transform.copied().unwrap_or_default().to_matrix().to_cols_array().map(f32::to_bits);
        Self { name: name.map(Name::as_str), role, bounds, place, is_tracked }
    }

    /// What must be alike, from the most to the least. A name that is unique is enough.
    fn key(self, test: Test, has_parent: bool) -> Option<Self> {
        let (is_named, anywhere) = (self.name.is_some(), Self { place: [0; 16], ..self });
        match test {
            _ if self.role == Role::Joint || self.role == Role::Moving && !is_named => None,
            Test::Place => (self.role != Role::Moving).then_some(self),
            Test::Shape => (is_named || has_parent && self.is_tracked).then_some(anywhere),
            Test::Name => is_named.then_some(Self {
                role: Role::Plain,
                bounds: None,
                is_tracked: false,
                ..anywhere
            }),
        }
    }
}

#[derive(Clone, Copy)]
enum Test {
    Place,
    Shape,
    Name,
}

/// The two sides that are compared.
struct Sides<'a> {
    world: &'a World,
    stored: EntityHashMap<(&'a Member, Looks<'a>)>,
    /// The entities of the world that a snapshot would hold.
    present: EntityHashMap<&'a Member>,
    /// Its entities without a parent: those, and any other that has a name and a place.
    roots: Vec<Entity>,
    has_names: bool,
    /// When the snapshot was taken, if that was in this run. An older entity is none of those that have gone since.
    since: Option<Tick>,
}

/// Adds to `pairs`. Unless it `is_sure` that the rest are different entities, it refuses if they may not be.
pub(super) fn pair(
    world: &mut World,
    contents: &Contents,
    pairs: &mut Pairs,
    is_sure: bool,
) -> Result<(), InputError> {
    let present = world.run_system_cached(members).unwrap_or_default();
    let mut named =
        world.query_filtered::<Entity, (With<Name>, With<Transform>, Without<ChildOf>)>();
    let roots = present.iter().filter(|it| it.parent.is_none()).map(|it| it.entity);
    let roots: EntityIndexSet = roots.chain(named.iter(world)).collect();
    let (bodies, colliders, transforms) = (contents.values(), contents.values(), contents.values());
    let joints = contents.values::<Joint>();
    let stored = contents.members.iter().map(|member| {
        let entity = &member.entity;
        let parts = (
            bodies.get(entity).copied(),
            colliders.get(entity).copied(),
            joints.get(entity).copied(),
        );
        let transform = member.frame.as_ref().or(transforms.get(entity).copied());
        (
            *entity,
            (member, Looks::new(member.name.as_ref(), parts, transform, member.frame.is_none())),
        )
    });
    let sides = Sides {
        world,
        stored: stored.collect(),
        present: present.iter().map(|member| (member.entity, member)).collect(),
        roots: roots.into_iter().collect(),
        has_names: contents.origin.tick.is_some(),
        since: contents
            .origin
            .tick
            .filter(|_| world.resource::<Provenance>().is_own(contents.origin)),
    };
    sides.pair_upwards(&contents.members, pairs);
    sides.pair_downwards(&contents.members, pairs);
    sides.pair_joints(&contents.members, &joints, &present, pairs);
    if is_sure { Ok(()) } else { sides.check_rest(&contents.members, &present, pairs) }
}

impl<'a> Sides<'a> {
    fn looks(&self, entity: Entity) -> Looks<'a> {
        let it = self.world.entity(entity);
        let is_tracked = self.present.get(&entity).is_some_and(|member| member.frame.is_none());
        Looks::new(
            it.get().filter(|_| self.has_names),
            (it.get(), it.get(), it.get()),
            it.get(),
            is_tracked,
        )
    }

    fn is_open(&self, entity: Entity, pairs: &Pairs) -> bool {
        let (it, now) = (self.world.entity(entity), self.world.read_change_tick());
        let is_new = self.since.is_none_or(|tick| it.spawn_tick().is_newer_than(tick, now));
        is_new && !pairs.taken.contains(&entity) && !it.contains::<PhysicsId>()
    }

    /// The parents of a pair are a pair if they look alike.
    fn pair_upwards(&self, members: &[Member], pairs: &mut Pairs) {
        let mut pending: Vec<_> =
            members.iter().filter_map(|it| Some((it, *pairs.found.get(&it.entity)?))).collect();
        while let Some((member, entity)) = pending.pop() {
            let parents = member
                .parent
                .and_then(|it| self.stored.get(&it))
                .zip(self.world.get::<ChildOf>(entity));
            let Some((&(above, looks), &ChildOf(parent))) = parents else { continue };
            let other = self.looks(parent);
            let place = if looks.name.is_some() { looks.place } else { other.place };
            if above.id.is_none()
                && (looks.name.is_some() || looks.role != Role::Moving)
                && self.is_open(parent, pairs)
                && looks == (Looks { place, ..other })
                && pairs.join(above.entity, parent)
            {
                pending.push((above, parent));
            }
        }
    }

    /// So are children of a pair that look alike, and entities without a parent.
    fn pair_downwards(&self, members: &[Member], pairs: &mut Pairs) {
        let mut families = HashMap::<_, Vec<_>>::new();
        for member in members.iter().filter(|member| member.id.is_none()) {
            families.entry(member.parent).or_default().push(member);
        }
        families
            .values_mut()
            .for_each(|family| family.sort_by_key(|it| (it.rank, it.entity.index_u32())));
        let known = members.iter().map(|it| it.entity).filter(|it| pairs.found.contains_key(it));
        let (mut pending, mut added): (Vec<_>, _) =
            (known.map(Some).chain([None]).collect(), Vec::new());
        while let Some(parent) = pending.pop() {
            let Some(family) = families.get(&parent) else { continue };
            let children: Vec<_> = match parent {
                None => self.roots.clone(),
                Some(parent) => self
                    .world
                    .get::<Children>(pairs.found[&parent])
                    .map_or(Vec::new(), |it| it.to_vec()),
            };
            for (test, any_child) in [
                (Test::Place, false),
                (Test::Shape, false),
                (Test::Place, true),
                (Test::Name, true),
            ] {
                let others = children
                    .iter()
                    .copied()
                    .filter(|it| any_child || self.present.contains_key(it));
                for (member, entity) in self.alike(family, others, test, pairs) {
                    pairs.join(member, entity);
                    pending.push(Some(member));
                    added.push(member);
                }
            }
        }

        // Two nameless parents in one place are unrelated, unless something below them is alike too.
        let parent_of = |entity: &Entity| self.stored.get(entity)?.0.parent;
        let is_bare =
            |it: &Entity| self.stored[it].1.name.is_none() && !self.stored[it].1.is_tracked;
        let fresh: EntityHashSet = added.iter().copied().collect();
        let firm = pairs.found.keys().filter(|it| !is_bare(it) || !fresh.contains(*it));
        let mut borne_out: EntityHashSet = firm.filter_map(parent_of).collect();
        for member in added.iter().rev().filter(|it| is_bare(it)) {
            match borne_out.contains(member) {
                true => borne_out.extend(parent_of(member)),
                false => pairs
                    .found
                    .remove(member)
                    .into_iter()
                    .for_each(|it| _ = pairs.taken.remove(&it)),
            }
        }
    }

    /// The siblings that pass a test. Several that look alike are paired in their order, if there are as many on both
    /// sides, and they have an order or cannot be told apart at all.
    fn alike(
        &self,
        family: &[&Member],
        others: impl Iterator<Item = Entity>,
        test: Test,
        pairs: &Pairs,
    ) -> Vec<(Entity, Entity)> {
        let has_parent = family[0].parent.is_some();
        let mut groups = HashMap::<_, [Vec<Entity>; 2]>::new();
        let stored = family.iter().map(|it| it.entity).filter(|it| !pairs.found.contains_key(it));
        let stored = stored.map(|it| (0, it, self.stored[&it].1));
        let present =
            others.filter(|&it| self.is_open(it, pairs)).map(|it| (1, it, self.looks(it)));
        for (side, entity, looks) in stored.chain(present) {
            looks
                .key(test, has_parent)
                .into_iter()
                .for_each(|key| groups.entry(key).or_default()[side].push(entity));
        }
        let is_clear = |(_, [old, new]): &(Looks, [Vec<Entity>; 2])| {
            let can_be_ordered = |it: &Entity| match (self.stored[it].1.role, test) {
                (Role::Moving, _) => false,
                (Role::Fixed, Test::Place) => true,
                _ => has_parent,
            };
            old.len() == new.len() && (old.len() == 1 || old.iter().all(can_be_ordered))
        };
        groups
            .into_iter()
            .filter(is_clear)
            .flat_map(|(_, [old, new])| old.into_iter().zip(new))
            .collect()
    }

    /// A joint is known by its bodies and its name.
    fn pair_joints(
        &self,
        members: &[Member],
        joints: &EntityHashMap<&Joint>,
        present: &[Member],
        pairs: &mut Pairs,
    ) {
        let mut between = HashMap::<_, Vec<_>>::new();
        for entity in present.iter().rev().map(|it| it.entity).filter(|&it| self.is_open(it, pairs))
        {
            if let Some(joint) =
                self.world.get::<Joint>(entity).filter(|_| self.looks(entity).role == Role::Joint)
            {
                between
                    .entry(([joint.body1, joint.body2].map(Some), self.looks(entity).name))
                    .or_default()
                    .push(entity);
            }
        }
        for member in members
            .iter()
            .filter(|it| it.id.is_none() && self.stored[&it.entity].1.role == Role::Joint)
        {
            if pairs.found.contains_key(&member.entity) {
                continue;
            }
            let joint = joints[&member.entity];
            let ends = [joint.body1, joint.body2].map(|body| pairs.found.get(&body).copied());
            between
                .get_mut(&(ends, self.stored[&member.entity].1.name))
                .and_then(Vec::pop)
                .into_iter()
                .for_each(|it| _ = pairs.join(member.entity, it));
        }
    }

    /// What is left on one side alone is spawned or despawned. What is left on both may be one and the same.
    fn check_rest(
        &self,
        members: &[Member],
        present: &[Member],
        pairs: &Pairs,
    ) -> Result<(), InputError> {
        let has_no_id = |member: &&Member| member.id.is_none() && member.frame.is_none();
        let parent = |it: &Entity| self.present.get(it)?.parent;
        let goes_anyway = |entity| {
            let mut above =
                std::iter::successors(Some(entity), parent).take(crate::limits::MAX_NESTING);
            above.any(|it| !pairs.taken.contains(&it) && self.world.get::<PhysicsId>(it).is_some())
        };
        let lost =
            members.iter().filter(has_no_id).filter(|it| !pairs.found.contains_key(&it.entity));
        let lost: Vec<_> = lost.map(|it| self.stored[&it.entity].1.role).collect();
        let is_lost = |role| lost.contains(&role);
        let [solid, plain] = [is_lost(Role::Moving) || is_lost(Role::Fixed), is_lost(Role::Plain)];
        let may_be_one = |it: &&Member| {
            let entity = self.world.entity(it.entity);
            let is_free =
                it.frame.is_none() && self.is_open(it.entity, pairs) && !goes_anyway(it.entity);
            match self.looks(it.entity).role {
                _ if solid && entity.contains::<ColliderConstructorHierarchy>() => true,
                Role::Moving | Role::Fixed => is_free && solid,
                Role::Plain => is_free && (plain || solid && belongs_to_physics(entity)),
                Role::Joint => false,
            }
        };
        let Some(Member { entity, name, .. }) = present.iter().find(may_be_one) else {
            return Ok(());
        };
        let name = name.as_ref().map_or(String::new(), |name| format!(" \"{name}\""));
        Err(InputError::invalid(
            "the snapshot",
            format_args!(
                "from another run, and it is ambiguous whether it holds entity {entity}{name}"
            ),
            "restored into an empty world, or into a finished level whose moving bodies have a PhysicsId",
        ))
    }
}
