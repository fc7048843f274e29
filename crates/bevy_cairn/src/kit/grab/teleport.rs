//! Makes a hand's teleport strike nothing: the hand is put in its new place before the step, and so
//! is what it carries, as far as that fits among walls. It takes the pending teleport out of
//! `GrabHand`, and reads `GrabHold` and the contacts. It writes the hand's pose, in the engine too,
//! and the poses and velocities of the carried bodies.
//!
//! A *motion* is a rigid transform in world axes, and the *grip* is the pose on a body at which the
//! hand holds it.

use bevy::ecs::entity::EntityHashSet;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::Norm;

use super::engine::{Overlaps, Targets, teleport_kinematic};
use super::group::{Graph, Groups, sum};
use super::hand::{Clocks, GrabHand, GrabHold, Stage};
use crate::kit::edits::Edits;
use crate::kit::poses::{blend, scaled_axis};
use crate::kit::transforms::WorldTransforms;
use crate::prelude::*;

/// A body fits where it overlaps the level by no more than this, in metres.
const MAX_OVERLAP: f32 = 5e-3;

/// The number of places along a blocked teleport that are tried, and then the number of bisections.
const SEARCH_STEPS: u8 = 10;

/// A hand that was teleported since the last step.
struct Teleported {
    hand: Entity,
    /// The pose that the game has given the hand.
    target: Isometry3d,
    /// The motion that the teleport amounts to.
    motion: Isometry3d,
    /// The velocity of the hand's parent, which a snap turn does not change.
    origin_velocity: Vec3,
    /// The hold, if the body is to go along.
    hold: Option<GrabHold>,
}

impl Teleported {
    /// `pose` after the teleport, unless it is nearer to the hand's target as it is. The game or
    /// physics has then teleported it already.
    fn moved(&self, pose: Isometry3d) -> Option<Isometry3d> {
        let error = |pose: Isometry3d| {
            let offset = self.target.inverse_mul(pose);
            offset.translation.length() + scaled_axis(offset.rotation).length()
        };
        let moved = self.motion * pose;
        (error(moved) < error(pose))
            .then(|| Isometry3d::new(moved.translation, moved.rotation.unit()))
    }
}

/// The teleport of one carried body. Of its velocity, only the part relative to `origin_velocity`,
/// that of the hand's parent, turns with the `motion`.
pub(super) struct Carry {
    body: Entity,
    motion: Isometry3d,
    origin_velocity: Vec3,
}

/// What decides which bodies go along with a hand, and how far.
#[derive(SystemParam)]
pub(super) struct Surroundings<'w, 's> {
    groups: Groups<'w, 's>,
    collisions: Collisions<'w>,
    overlaps: Overlaps<'w, 's>,
    transforms: WorldTransforms<'w, 's>,
    edits: Query<'w, 's, Edits>,
    kinds: Query<'w, 's, (&'static RigidBody, Has<GrabHand>)>,
    fields: FieldQuery<'w>,
}

/// Teleports the hands, and returns the moves of the bodies that they carry.
pub(super) fn plan(
    mut hands: Query<(Entity, &mut GrabHand, Option<&GrabHold>)>,
    (around, targets, clocks): (Surroundings, Targets, Clocks),
    mut commands: Commands,
) -> Vec<Carry> {
    let mut teleported = Vec::new();
    for (hand, mut state, hold) in hands.iter_mut().filter(|it| !clocks.worlds.is_frozen(it.0)) {
        let Some((motion, target)) = state.teleport.take().zip(state.pose()) else { continue };
        let hold = hold
            .copied()
            .filter(|it| it.follows_teleports && !matches!(it.stage, Stage::Leaving(_)));
        // While its parent moves, the hand's body trails its target by `travel`. The parent goes on
        // the same way after a snap turn, so that offset must not be turned.
        let travel = state.origin_velocity() * targets.time_to_reach(hand);
        let motion = Isometry3d::from_translation(motion.rotation * travel - travel) * motion;
        let origin_velocity = state.origin_velocity() / clocks.physics_speed(hand);
        teleported.push(Teleported { hand, target, motion, origin_velocity, hold });
    }
    // The first of two hands moves the body that they share, so the order must not be the query's.
    teleported.sort_by_key(|it| it.target.translation.to_array().map(f32::to_bits));

    let (mut carries, mut carried) = (Vec::new(), EntityHashSet::new());
    for it in &teleported {
        let hand = it.hand;
        if let Some(pose) =
            around.groups.bodies.get(hand).ok().and_then(|body| it.moved(body.pose()))
        {
            commands.queue(move |world: &mut World| teleport_kinematic(world, hand, pose));
        }
        let Some(hold) = it.hold.filter(|hold| !carried.contains(&hold.body)) else { continue };
        let Ok(grip) = around.groups.bodies.get(hold.body).map(|body| body.pose() * hold.grip)
        else {
            continue;
        };
        if let Some(moved_grip) = it.moved(grip).filter(|_| !around.is_moved(hold.body))
            && let Some(load) = around.load(hold.body, &teleported)
            && let Some(motion) = around.farthest_fit(hand, &load, [grip, moved_grip])
        {
            let bodies =
                load.into_iter().filter(|&body| !around.is_moved(body) && carried.insert(body));
            carries.extend(bodies.map(|body| Carry {
                body,
                motion,
                origin_velocity: it.origin_velocity,
            }));
        }
    }
    carries
}

impl Surroundings<'_, '_> {
    /// Whether the game has itself moved this body since the last step.
    fn is_moved(&self, body: Entity) -> bool {
        self.edits.get(body).is_ok_and(|edits| edits.is_moved(&self.transforms.local(body)))
    }

    /// The bodies that go along with `held`: those that are jointed to it, and those that only it
    /// supports, such as dice in a cup. There are none if a joint or another hand holds it back, or
    /// if the hands could not lift it.
    fn load(&self, held: Entity, teleported: &[Teleported]) -> Option<EntityHashSet> {
        let hands = || teleported.iter().filter_map(|it| Some((it.hand, it.hold?)));
        let with_ancestors = |(hand, _)| self.transforms.ancestors(hand).chain([hand]);
        let mut ignored: EntityHashSet = hands().flat_map(with_ancestors).collect();
        let jointed =
            self.groups.tied_group(held, &ignored).filter(|_| !ignored.contains(&held))?;
        let force = sum(hands()
            .filter(|(_, hold)| jointed.contains(&hold.body))
            .map(|(_, hold)| hold.caps[0]));

        let solid = self.collisions.iter().filter(ContactPair::generates_constraints);
        let graph = Graph::of(
            solid.map(|it| [it.body1.unwrap_or(it.collider1), it.body2.unwrap_or(it.collider2)]),
        );
        ignored.extend(&jointed);
        let mut with_riders = jointed.clone();
        for neighbour in jointed.iter().flat_map(|&body| graph.neighbours(body)) {
            if !ignored.contains(&neighbour) && !with_riders.contains(&neighbour) {
                with_riders.extend(
                    self.groups.loose_group(&graph, neighbour, &ignored).into_iter().flatten(),
                );
            }
        }
        [with_riders, jointed]
            .into_iter()
            .find(|load| self.groups.mass(load) * self.fields.gravity_on(held).length() <= force)
    }

    /// Whether a body blocks what a `hand` carries: it is static, or is kinematic and neither a
    /// hand nor a part of the player, the hand's parent.
    fn is_wall(&self, body: Entity, hand: Entity) -> bool {
        let player = self.transforms.ancestors(hand).next();
        let is_players =
            || self.transforms.ancestors(body).chain([body]).any(|it| Some(it) == player);
        self.kinds.get(body).is_ok_and(|(kind, is_hand)| {
            kind.is_static() || (kind.is_kinematic() && !is_hand && !is_players())
        })
    }

    /// The rigid motion that takes a grip farthest on the way from one pose to another, and does
    /// not leave the `load` of a `hand` inside a wall. It tries even steps back from the far end,
    /// and then bisects.
    fn farthest_fit(
        &self,
        hand: Entity,
        load: &EntityHashSet,
        [from, to]: [Isometry3d; 2],
    ) -> Option<Isometry3d> {
        let motion = |share: f32| blend(from, to, share) * from.inverse();
        let is_wall = |body: Option<Entity>| body.is_none_or(|body| self.is_wall(body, hand));
        let fits = |share: f32| {
            load.iter()
                .all(|&body| self.overlaps.depth(body, motion(share), is_wall) <= MAX_OVERLAP)
        };
        let mut stride = f32::from(SEARCH_STEPS).recip();
        let shares =
            (0..=SEARCH_STEPS).rev().map(|index| f32::from(index) / f32::from(SEARCH_STEPS));
        let mut share = shares.into_iter().find(|&share| fits(share))?;
        if share < 1.0 {
            for _ in 0..SEARCH_STEPS {
                stride /= 2.0;
                share += if fits(share + stride) { stride } else { 0.0 };
            }
        }
        Some(motion(share))
    }
}

/// Teleports the bodies that [`plan`] has listed.
pub(super) fn apply(
    In(carries): In<Vec<Carry>>,
    mut bodies: Query<(&mut Position, &mut Rotation, &mut LinearVelocity, &mut AngularVelocity)>,
) {
    for Carry { body, motion, origin_velocity } in carries {
        let Ok((mut position, mut rotation, mut linear, mut angular)) = bodies.get_mut(body) else {
            continue;
        };
        position.0 = motion.transform_point(position.0).into();
        rotation.0 = (motion.rotation * rotation.0).unit();
        linear.0 = origin_velocity + motion.rotation * (linear.0 - origin_velocity);
        angular.0 = motion.rotation * angular.0;
    }
}
