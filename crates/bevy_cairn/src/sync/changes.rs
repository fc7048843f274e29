//! Finds the entities that [`reconcile`](super::reconcile) must look at.

use bevy::ecs::entity_disabling::Disabled;
use bevy::prelude::*;

use super::Registry;
use super::hierarchy::Hierarchy;
use super::motion::BodyLink;
use crate::prelude::*;

/// Declares a list of components once, as a bundle to observe and as a filter for changes.
macro_rules! watched {
    ($bundle:ident, $filter:ident: $($component:ty),*) => {
        type $bundle = ($($component),*);
        type $filter = Or<($(Changed<$component>),*)>;
    };
}

watched!(BodyParts, BodyChanged:
    RigidBody, Mass, AngularInertia, CenterOfMass, GravityScale, LinearDamping, AngularDamping, MaxLinearSpeed,
    MaxAngularSpeed, LockedAxes, SleepThreshold, SleepingDisabled, RefinementPriority);
watched!(ColliderParts, ColliderChanged: Collider, ColliderDensity, CollisionLayers, CollisionEventsEnabled);
watched!(MaterialParts, MaterialChanged:
    Friction, Restitution, RollingResistance, SpinningResistance, SurfaceVelocity, ContactSoftness);
watched!(JointParts, JointChanged: Joint, JointDamping, JointCollisionDisabled, JointDisabled);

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
    fn disabled<E: EntityEvent>(event: On<E, Disabled>, mut registry: ResMut<Registry>) {
        registry.dirty.insert(event.event_target());
        registry.dirty_joints.insert(event.event_target());
    }
    fn orphaned(event: On<Remove, ChildOf>, mut registry: ResMut<Registry>) {
        registry.orphans.push(event.entity);
    }

    app.add_observer(solid::<Remove, (BodyParts, ColliderParts, Sleeping)>)
        .add_observer(solid::<Add, Sleeping>)
        .add_observer(joint::<Remove, JointParts>)
        .add_observer(tree::<Remove, (MaterialParts, RigidBody)>)
        .add_observer(disabled::<Add>)
        .add_observer(disabled::<Remove>)
        .add_observer(orphaned);
}

pub(crate) fn find_changes(
    mut registry: ResMut<Registry>,
    solids: Query<Entity, (Solid, Or<(BodyChanged, ColliderChanged)>)>,
    materials: Query<Entity, (Solid, MaterialChanged)>,
    joints: Query<Entity, (With<Joint>, JointChanged)>,
    carriers: Query<
        (Entity, &Transform, Option<Ref<ChildOf>>),
        (Or<(With<Children>, Solid)>, Or<(Changed<Transform>, Changed<ChildOf>)>),
    >,
    mut links: Query<&mut BodyLink, With<RigidBody>>,
    colliders: Query<(), With<Collider>>,
    hierarchy: Hierarchy,
) {
    let registry = &mut *registry;
    registry.dirty.extend(&solids);
    registry.dirty_trees.extend(&materials);
    registry.dirty_joints.extend(&joints);

    // A body that only physics moved has carried its colliders along already.
    let mut carried = std::mem::take(&mut registry.orphans);
    for (entity, transform, parent) in &carriers {
        match links.get(entity) {
            _ if parent.is_some_and(|parent| parent.is_changed()) => carried.push(entity),
            Ok(link) if link.has_seen(transform) => {}
            Ok(_) => carried.extend(hierarchy.children(entity)),
            Err(_) => carried.push(entity),
        }
    }
    hierarchy.visit_below(carried.into_iter(), |entity| {
        if let Ok(mut link) = links.get_mut(entity) {
            link.forget_transform();
        } else if colliders.contains(entity) {
            registry.dirty.insert(entity);
        }
    });
}
