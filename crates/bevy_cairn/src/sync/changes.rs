//! Finds the entities that are *dirty*: those that [`reconcile`](super::reconcile()) must hand to
//! the engine again. It reads change ticks, and observes components that are added or removed and
//! entities that are disabled. It writes `LastScan`, the registry's lists, and the `BodyLink`s of
//! bodies whose ancestors moved.
//!
//! The *registry* holds the engine's id for each entity, and the lists of entities that wait for
//! work. A `BodyLink` is the component in which a body keeps what physics last knew of it, such as
//! its `Transform`.

use bevy::ecs::change_detection::Tick;
use bevy::ecs::entity_disabling::{DefaultQueryFilters, Disabled};
use bevy::prelude::*;

use super::Simulations;
use super::change_ticks::{ChangeScanner, for_each_changed};
use super::hierarchy::Hierarchy;
use crate::body::*;
use crate::collider::*;
use crate::contact::{
    ActiveCollisionHooks, CollidingEntities, CollisionEventsEnabled, ImpactThreshold,
};
use crate::custom::CustomConstraints;
use crate::field::{GravityField, Water, Wind};
use crate::joint::{Joint, JointCollisionDisabled, JointDamping, JointDisabled};
use crate::registry::Mark;
use crate::worlds::Worlds;

/// The tick at which [`find_changes`] last ran. Changes after this tick have not reached the
/// engine, so a snapshot must restore them as changes.
#[derive(Resource, Default)]
pub(crate) struct LastScan(pub Tick);

/// Declares a list of components once, as a bundle to observe and as columns to scan for changes.
macro_rules! component_list {
    ($bundle:ident, $refs:ident: $($component:ty),*) => {
        type $bundle = ($($component),*);
        type $refs = ($(Option<Ref<'static, $component>>),*);
    };
}

component_list!(BodyParts, BodyRefs:
    RigidBody, GravityScale, LinearDamping, AngularDamping, MaxLinearSpeed, MaxAngularSpeed, LockedAxes,
    SleepThreshold, SleepingDisabled, RefinementPriority, RigidBodyDisabled, CustomPositionIntegration,
    Dominance);
component_list!(MassParts, MassRefs:
    Mass, AngularInertia, CenterOfMass, NoAutoMass, NoAutoAngularInertia, NoAutoCenterOfMass);
component_list!(ColliderParts, ColliderRefs:
    Collider, ColliderDensity, CollisionLayers, CollisionEventsEnabled, Sensor, ColliderDisabled,
    CollisionMargin, ImpactThreshold, ActiveCollisionHooks, TriangleMaterials);
component_list!(MaterialParts, MaterialRefs:
    Friction, Restitution, RollingResistance, SpinningResistance, SurfaceVelocity, ContactSoftness);
component_list!(JointParts, JointRefs: Joint, JointDamping, JointCollisionDisabled, JointDisabled);

/// Components of which only the presence matters, and not the value.
type Markers = (CollidingEntities, ColliderConstructor, ColliderConstructorHierarchy);

type BodyOrCollider = Or<(With<RigidBody>, With<Collider>)>;

/// Matches the entities whose `Transform` places more than a body without a parent. The move of such
/// a body is left to `track_motion`, so that its column of ticks is read only once.
type InHierarchy =
    Or<(With<Children>, (With<ChildOf>, With<RigidBody>), (With<Collider>, Without<RigidBody>))>;

/// Marks an entity as dirty when it gains or loses a component. This takes observers, because Bevy
/// forgets removals after two frames, in which there may be no step. A new `RigidBody` or `Collider`
/// is marked by its hook instead, since with an observer Bevy looks up every component of the spawn.
pub(crate) fn observe_components(app: &mut App) {
    app.add_observer(marks::<Remove, (BodyParts, MassParts, ColliderParts, Markers)>(Mark::Dirty))
        .add_observer(marks::<Add, Markers>(Mark::Dirty))
        .add_observer(marks_sleep::<Add>(true))
        .add_observer(marks_sleep::<Remove>(false))
        .add_observer(marks::<Remove, CustomConstraints>(Mark::Dirty))
        .add_observer(marks::<Add, Joint>(Mark::DirtyJoint))
        .add_observer(marks::<Remove, JointParts>(Mark::DirtyJoint))
        .add_observer(marks::<Remove, (MaterialParts, RigidBody)>(Mark::DirtySubtree))
        .add_observer(marks::<Remove, ChildOf>(Mark::Reparented))
        .add_observer(marks::<Add, (CustomConstraints, GravityField, Wind, Water)>(Mark::Added));
}

/// An observer that gives the event's entity this mark.
fn marks<E: EntityEvent, B: Bundle>(mark: Mark) -> impl Fn(On<E, B>, ResMut<Worlds>) {
    move |event, mut worlds| worlds.marks.push((event.event_target(), mark))
}

/// An observer that marks a body as dirty when the game makes it `asleep` or not. Where physics has
/// done so, the body's link agrees already.
fn marks_sleep<E: EntityEvent>(
    asleep: bool,
) -> impl Fn(On<E, Sleeping>, ResMut<Worlds>, Query<&BodyLink>) {
    move |event, mut worlds, links| {
        if links.get(event.event_target()).ok().is_none_or(|link| link.asleep != asleep) {
            worlds.marks.push((event.event_target(), Mark::Dirty));
        }
    }
}

/// The number of disabling components that have observers.
#[derive(Resource, Default)]
struct ObservedDisabling(usize);

/// Marks an entity as dirty when it is disabled or enabled. A plugin may register a disabling
/// component at any time, so this system runs often, and adds observers for each new disabling
/// component.
pub(crate) fn observe_disabling(world: &mut World) {
    fn toggled<E: EntityEvent>(event: On<E>, mut worlds: ResMut<Worlds>) {
        let marks = [Mark::Reparented, Mark::DirtySubtree, Mark::DirtyJoint];
        worlds.marks.extend(marks.map(|mark| (event.event_target(), mark)));
    }
    let observed = world.get_resource::<ObservedDisabling>().map_or(0, |it| it.0);
    let filters = world.get_resource::<DefaultQueryFilters>();
    let new: Vec<_> =
        filters.into_iter().flat_map(|it| it.disabling_ids()).skip(observed).collect();
    for component in new {
        world.get_resource_or_init::<ObservedDisabling>().0 += 1;
        world.spawn(Observer::new(toggled::<Add>).with_component(component));
        world.spawn(Observer::new(toggled::<Remove>).with_component(component));
    }
}

/// Marks the entities whose components have changed as dirty, and those whose ancestors have moved.
pub(crate) fn find_changes(
    mut sims: Simulations,
    (mut scanner, mut last_scan): (ChangeScanner, ResMut<LastScan>),
    bodies_and_colliders: Query<(Entity, (BodyRefs, MassRefs, ColliderRefs)), BodyOrCollider>,
    materials: Query<(Entity, MaterialRefs), BodyOrCollider>,
    joints: Query<(Entity, JointRefs), With<Joint>>,
    transforms: Query<(Entity, (Ref<Transform>, Option<Ref<ChildOf>>, Has<Disabled>)), InHierarchy>,
    mut links: Query<(&mut BodyLink, &RigidBody)>,
    colliders: Query<(), With<Collider>>,
    hierarchy: Hierarchy,
) {
    last_scan.0 = scanner.ticks.this_run();
    let mut mark = |entity, mark| {
        sims.worlds.of_mut(entity).into_iter().for_each(|world| world.registry.mark(entity, mark))
    };
    let since = scanner.ticks.last_run();
    for_each_changed!(scanner, bodies_and_colliders, since, |it| mark(it, Mark::Dirty));
    for_each_changed!(scanner, materials, since, |it| mark(it, Mark::DirtySubtree));
    for_each_changed!(scanner, joints, since, |it| mark(it, Mark::DirtyJoint));

    // The tops of the subtrees that may now be elsewhere in the world. A body's own move is left to
    // `track_motion`, so only its children are listed.
    let (mut reparented, mut moved) = (Vec::new(), Vec::new());
    sims.for_each_thawed(|sim| {
        reparented.append(&mut sim.registry.reparented);
        moved.extend(sim.registry.edited.iter().flat_map(|&body| hierarchy.children(body)));
    });
    for_each_changed!(scanner, transforms, since, |entity| {
        let Ok((_, (transform, parent, _))) = transforms.get(entity) else { return };
        let has_new_parent = parent.is_some_and(|parent| parent.is_changed());
        let frozen = sims.worlds.of_mut(entity).filter(|world| world.is_frozen);
        match (links.get(entity), frozen) {
            // The body's `Transform` may be an eased one, so it is looked at when its world thaws.
            (Ok(_), Some(world)) if has_new_parent => world.registry.reparented.push(entity),
            (Ok(_), Some(world)) => _ = world.registry.edited.insert(entity),
            _ if has_new_parent => reparented.push(entity),
            // Only physics has moved this body, and the engine has moved its colliders with it.
            (Ok((link, _)), _) if link.has_seen(&transform) => {}
            (Ok(_), _) => moved.extend(hierarchy.children(entity)),
            (Err(_), _) => moved.push(entity),
        }
    });
    for (roots, is_reparented) in [(reparented, true), (moved, false)] {
        hierarchy.visit_below(roots.into_iter(), |entity| {
            let Some(mut sim) = sims.of(entity) else { return };
            if let Ok((mut link, kind)) = links.get_mut(entity) {
                let kind_above = hierarchy.body_above(entity);
                if kind_above.is_some() {
                    sim.registry.nested_bodies.insert(entity);
                }
                // The digest is a hash of the parent's placement in the world.
                if link.parent_digest == hierarchy.parent_digest(entity) {
                    // The body has not moved, but may have missed other changes while it was
                    // disabled. A changed link makes `track_motion` look at it.
                    link.set_changed();
                } else if is_reparented
                    || !kind.is_dynamic()
                    || kind_above != Some(RigidBody::Kinematic)
                {
                    // The body goes with its ancestors: its pose will be read from the hierarchy.
                    link.forget_transform();
                } else {
                    // A kinematic ancestor carries a dynamic body by contact, and must not also
                    // teleport it. The body stays, and its `Transform` is written anew.
                    sim.registry.stale_transforms.push(entity);
                    sim.set_stretch(entity, &mut link, hierarchy.in_world(entity).stretch);
                }
                if is_reparented {
                    sim.registry.dirty.insert(entity);
                }
            } else if colliders.contains(entity) {
                sim.registry.dirty.insert(entity);
            }
        });
    }
}
