//! The grab's access to what no public component shows. It reads which bodies are tied by joints,
//! how deep a body's shapes would overlap the world, and how far a kinematic hand is behind its
//! `Transform`. Only [`teleport_kinematic`] writes: it sets a hand's pose in the engine, its
//! `Position`, `Rotation` and `BodyLink`, and lists it as teleported in the `Registry`.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::{Pose, Velocity};

use crate::body::BodyLink;
use crate::engine::entity;
use crate::prelude::*;
use crate::schedule::FixedLoop;
use crate::worlds::Worlds;

/// Whether physics runs in Bevy's fixed loop. If not, hands are sampled only when physics steps, so
/// that frames have no effect on the results.
pub(super) fn runs_in_fixed_loop(fixed: Option<Res<FixedLoop>>) -> bool {
    fixed.is_some_and(|fixed| fixed.hosts_physics)
}

/// Reads which bodies are tied together.
#[derive(SystemParam)]
pub(super) struct Ties<'w> {
    worlds: Res<'w, Worlds>,
}

impl Ties<'_> {
    /// The bodies that joints and custom constraints tied to `body` in the last step. The world,
    /// and anything else without an entity, is [`Entity::PLACEHOLDER`].
    pub fn of(&self, body: Entity) -> impl Iterator<Item = Entity> {
        let body = self.worlds.body(body);
        let tied = body.into_iter().flat_map(|body| body.tied_bodies());
        tied.map(|other| entity(other.desc().user_data).unwrap_or(Entity::PLACEHOLDER))
    }
}

/// Tests a body's own shapes against the world.
#[derive(SystemParam)]
pub(super) struct Overlaps<'w, 's> {
    worlds: Res<'w, Worlds>,
    spatial: SpatialQuery<'w, 's>,
    colliders: Query<'w, 's, Option<&'static CollisionLayers>, Without<Sensor>>,
}

impl Overlaps<'_, '_> {
    pub fn has_colliders(&self, body: Entity) -> bool {
        let body = self.worlds.body(body);
        body.is_some_and(|body| body.colliders().next().is_some())
    }

    /// The depth in metres of the deepest overlap that `body` would have if its pose were
    /// multiplied by `motion`, in world axes. Sensors and colliders on other layers are ignored. So
    /// is a collider if `counts` is false for its body, which is `None` for a collider without one.
    pub fn depth(
        &self,
        body: Entity,
        motion: Isometry3d,
        counts: impl Fn(Option<Entity>) -> bool,
    ) -> f32 {
        let world = self.worlds.homes.of(body).unwrap_or_default();
        let Some(body) = self.worlds.body(body) else {
            return 0.0;
        };
        let layers_of =
            |collider| Some(self.colliders.get(collider).ok()?.copied().unwrap_or_default());
        let mut depth = 0.0f32;
        for collider in body.colliders() {
            let Some(layers) = entity(collider.desc().user_data).and_then(layers_of) else {
                continue;
            };
            let shape = Collider(Ok(collider.desc().shape.clone()));
            let pose = motion * Isometry3d::new(collider.pose().position, collider.pose().rotation);
            let (position, filter) =
                (pose.translation.into(), SpatialQueryFilter::DEFAULT.in_world(world));
            for hit in self.spatial.shape_contacts(&shape, position, pose.rotation, 0.0, &filter) {
                if counts(hit.body)
                    && layers_of(hit.entity).is_some_and(|it| it.interacts_with(layers))
                {
                    depth = depth.max(-hit.distance);
                }
            }
        }
        depth
    }
}

/// Reads how far kinematic bodies are behind their `Transform`s. When the game moves such a
/// `Transform`, physics takes it as a *target*, and moves the body there over the next steps.
#[derive(SystemParam)]
pub(super) struct Targets<'w, 's> {
    worlds: Res<'w, Worlds>,
    links: Query<'w, 's, &'static BodyLink>,
    time: Res<'w, Time>,
}

impl Targets<'_, '_> {
    /// The seconds of the app's time that a body still needs to reach its target, which are at
    /// least one step. It is zero without a target. It is also zero if the game has given the body
    /// a velocity, since such a body is put straight at its `Transform`.
    pub fn time_to_reach(&self, body: Entity) -> f32 {
        let follows = self.links.get(body).is_ok_and(|it| it.own_velocity() == Velocity::ZERO);
        let target = self.worlds.of(body).and_then(|it| it.registry.kinematic_targets.get(&body));
        target
            .filter(|_| follows)
            .map_or(0.0, |target| target.time_left.max(self.time.delta_secs()))
    }
}

/// Puts a kinematic body at the pose `to`, and leaves its `Transform` as the target that it goes on
/// towards. Setting only `Position` would make physics overwrite the `Transform`, and so lose the
/// hand's place in its parent. Nothing happens if the engine refuses the pose.
pub(super) fn teleport_kinematic(world: &mut World, body: Entity, to: Isometry3d) {
    let Some(state) = world.resource_mut::<Worlds>().into_inner().of_mut(body) else { return };
    let Some(id) = state.registry.body(body) else { return };
    let (position, rotation) = (Position(to.translation.into()), Rotation(to.rotation));
    if state.engine.set_pose(id, Pose::new(position.0, rotation.0)).is_err() {
        return;
    }
    // For the bodies in this list, physics updates `ColliderAabb` and does not interpolate the
    // jump.
    state.registry.teleported.push(body);
    if let Ok(mut body) = world.get_entity_mut(body)
        && let Ok((mut link, mut own_position, mut own_rotation)) =
            body.get_components_mut::<(&mut BodyLink, &mut Position, &mut Rotation)>()
    {
        // `BodyLink` has physics' copy of the pose. While the two agree, physics sees no edit by
        // the game.
        (link.position, link.rotation) = (position, rotation);
        (*own_position, *own_rotation) = (position, rotation);
    }
}
