//! Finds the entities that [`reconcile`](super::reconcile) must look at.

use bevy::ecs::entity_disabling::{DefaultQueryFilters, Disabled};
use bevy::prelude::*;

use super::Registry;
use super::edits::{By, Edits, for_each_edited};
use super::hierarchy::Hierarchy;
use super::motion::BodyLink;
use crate::prelude::*;

/// Declares a list of components once, as a bundle to observe and as columns to scan for changes.
macro_rules! watched {
    ($bundle:ident, $refs:ident: $($component:ty),*) => {
        type $bundle = ($($component),*);
        type $refs = ($(Option<Ref<'static, $component>>),*);
    };
}

watched!(BodyParts, BodyRefs:
    RigidBody, GravityScale, LinearDamping, AngularDamping, MaxLinearSpeed, MaxAngularSpeed, LockedAxes,
    SleepThreshold, SleepingDisabled, RefinementPriority, RigidBodyDisabled, CustomPositionIntegration,
    Dominance);
watched!(MassParts, MassRefs:
    Mass, AngularInertia, CenterOfMass, NoAutoMass, NoAutoAngularInertia, NoAutoCenterOfMass);
watched!(ColliderParts, ColliderRefs:
    Collider, ColliderDensity, CollisionLayers, CollisionEventsEnabled, Sensor, ColliderDisabled,
    CollisionMargin, ImpactThreshold, ActiveCollisionHooks);
watched!(MaterialParts, MaterialRefs:
    Friction, Restitution, RollingResistance, SpinningResistance, SurfaceVelocity, ContactSoftness);
watched!(JointParts, JointRefs: Joint, JointDamping, JointCollisionDisabled, JointDisabled);

/// Only whether these are there matters.
type Markers = (Sleeping, CollidingEntities, ColliderConstructor, ColliderConstructorHierarchy);

type Solid = Or<(With<RigidBody>, With<Collider>)>;

/// Observers, because Bevy forgets removals after two frames, in which there may be no step.
pub(crate) fn watch_removals(app: &mut App) {
    fn solid<E: EntityEvent, B: Bundle>(event: On<E, B>, mut registry: ResMut<Registry>) {
        registry.dirty.insert(event.event_target());
    }
    fn joint<E: EntityEvent, B: Bundle>(event: On<E, B>, mut registry: ResMut<Registry>) {
        registry.dirty_joints.insert(event.event_target());
    }
    fn tree<E: EntityEvent, B: Bundle>(event: On<E, B>, mut registry: ResMut<Registry>) {
        registry.dirty_trees.insert(event.event_target());
    }
    fn orphaned(event: On<Remove, ChildOf>, mut registry: ResMut<Registry>) {
        registry.orphans.push(event.entity);
    }

    app.add_observer(solid::<Remove, (BodyParts, MassParts, ColliderParts, Markers)>)
        .add_observer(solid::<Add, (Markers, Collider)>)
        .add_observer(joint::<Add, Joint>)
        .add_observer(joint::<Remove, JointParts>)
        .add_observer(tree::<Remove, (MaterialParts, RigidBody)>)
        .add_observer(tree::<Add, RigidBody>)
        .add_observer(orphaned);
}

/// The same for every component that disables an entity. A plugin may register one at any time.
pub(crate) fn watch_disabling(world: &mut World, mut watched: Local<usize>) {
    fn toggled<E: EntityEvent>(event: On<E>, mut registry: ResMut<Registry>) {
        registry.orphans.push(event.event_target());
        registry.doubt(event.event_target());
    }
    let filters = world.get_resource::<DefaultQueryFilters>();
    let new: Vec<_> =
        filters.into_iter().flat_map(|it| it.disabling_ids()).skip(*watched).collect();
    *watched += new.len();
    for component in new {
        world.spawn(Observer::new(toggled::<Add>).with_component(component));
        world.spawn(Observer::new(toggled::<Remove>).with_component(component));
    }
}

pub(crate) fn find_changes(
    mut registry: ResMut<Registry>,
    (mut edits, mut seen): (Edits, ResMut<super::snapshot::Seen>),
    solids: Query<(Entity, (BodyRefs, MassRefs, ColliderRefs)), Solid>,
    materials: Query<(Entity, MaterialRefs), Solid>,
    joints: Query<(Entity, JointRefs), With<Joint>>,
    carriers: Query<
        (Entity, (Ref<Transform>, Option<Ref<ChildOf>>, Has<Disabled>)),
        Or<(With<Children>, Solid)>,
    >,
    mut links: Query<(&mut BodyLink, &RigidBody)>,
    colliders: Query<(), With<Collider>>,
    hierarchy: Hierarchy,
) {
    let registry = &mut *registry;
    seen.0 = edits.ticks.this_run();
    for_each_edited!(edits, solids, By::Anyone, |entity| _ = registry.dirty.insert(entity));
    for_each_edited!(edits, materials, By::Anyone, |entity| _ =
        registry.dirty_trees.insert(entity));
    for_each_edited!(edits, joints, By::Anyone, |entity| _ = registry.dirty_joints.insert(entity));

    let (mut rehomed, mut carried) = (std::mem::take(&mut registry.orphans), Vec::new());
    for_each_edited!(edits, carriers, By::TheGame, |entity| {
        let Ok((_, (transform, parent, _))) = carriers.get(entity) else { return };
        match links.get(entity) {
            _ if parent.is_some_and(|parent| parent.is_changed()) => rehomed.push(entity),
            // A body that only physics moved has carried its colliders along already.
            Ok((link, _)) if link.has_seen(&transform) => {}
            Ok(_) => carried.extend(hierarchy.children(entity)),
            Err(_) => carried.push(entity),
        }
    });
    for (roots, is_rehomed) in [(rehomed, true), (carried, false)] {
        hierarchy.visit_below(roots.into_iter(), |entity| {
            if let Ok((mut link, kind)) = links.get_mut(entity) {
                let above = hierarchy.body_above(entity);
                if above.is_some() {
                    registry.nested.insert(entity);
                }
                // A kinematic body carries dynamic ones by contact, and must not do so twice.
                if link.outer == hierarchy.outer(entity) {
                    // It may have missed other changes while it was disabled.
                    link.set_changed();
                } else if is_rehomed || !kind.is_dynamic() || above != Some(RigidBody::Kinematic) {
                    link.forget_transform();
                } else {
                    registry.moved.push(entity);
                    let stretch = hierarchy.in_world(entity).stretch;
                    if std::mem::replace(&mut link.stretch, stretch) != stretch {
                        registry.dirty_trees.insert(entity);
                    }
                }
                if is_rehomed {
                    registry.dirty.insert(entity);
                }
            } else if colliders.contains(entity) {
                registry.dirty.insert(entity);
            }
        });
    }
}
