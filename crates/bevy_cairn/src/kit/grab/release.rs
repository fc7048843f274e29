//! Lets a body go, before the step after a hand loses its `Grab`. It gives the hand's velocity to
//! the body and to what is jointed to it. Until the body has left the hand's colliders, it keeps a
//! `Joint` on the hand that only disables collision.
//!
//! It advances the hand's `GrabHold` from `Released` to `Leaving`, and then removes it. A hold's
//! `caps` are the hand's greatest force and torque. A motion's `delay` is the time by which the
//! body trails the hand.

use bevy::ecs::entity::EntityHashSet;
use bevy::prelude::*;

use super::Grab;
use super::engine::Overlaps;
use super::group::Groups;
use super::hand::{Clocks, GrabHold, HandMotion, Stage};
use crate::kit::bodies::MassData;
use crate::kit::edits::Edits;
use crate::prelude::*;

/// A body has left a hand once they overlap by no more than this, in metres.
const MAX_OVERLAP: f32 = 1e-3;

/// A hand that is slower than this, in m/s, sets a body down, and may go on supporting it.
const MAX_DROP_SPEED: f32 = 1.0;

/// Calls off the throw of each body to which the game has itself given a place or a velocity.
pub(super) fn respect_edits(
    mut holds: Query<&mut GrabHold>,
    bodies: Query<(Edits, &Transform, &LinearVelocity)>,
    worlds: SubWorlds,
) {
    for mut hold in holds.iter_mut().filter(|hold| matches!(hold.stage, Stage::Released(_))) {
        if let Ok((edits, transform, velocity)) = bodies.get(hold.body)
            && !worlds.is_frozen(hold.body)
            && (edits.is_moved(transform) || edits.is_launched(velocity.0))
        {
            hold.stage = Stage::Leaving(0.0);
        }
    }
}

/// Gives each body that was let go the velocity that it would have if it were fixed in the hand.
///
/// A held body's velocity trails the hand's by a frame or two, in which an arm turns by up to 20°.
/// The impulse is at most what the hand could have given in that time.
pub(super) fn throw(
    mut holds: Query<(Entity, &mut GrabHold)>,
    mut velocities: Query<(&mut LinearVelocity, &mut AngularVelocity)>,
    (grabs, groups, worlds): (Query<&Grab>, Groups, SubWorlds),
) {
    let mut throws = Vec::new();
    for (hand, mut hold) in holds.iter_mut().filter(|it| !worlds.is_frozen(it.0)) {
        let Stage::Released(motion) = hold.stage else { continue };
        // A thrown body starts behind the hand, and so may cut the corner of the hand's path and
        // meet it again. It passes through the hand for twice the delay.
        let is_throw = motion.linear.length() > MAX_DROP_SPEED;
        hold.stage = Stage::Leaving(if is_throw { 2.0 * motion.delay } else { 0.0 });
        if grabs.iter().all(|grab| grab.body != hold.body) {
            throws.push((hand, *hold, motion));
        }
    }
    if throws.is_empty() {
        return;
    }
    // Two hands may throw one body, so the order must not be the query's.
    throws.sort_by_key(|(_, hold, motion)| {
        [hold.grip.translation.into(), motion.linear].map(|v: Vec3| v.to_array().map(f32::to_bits))
    });
    let hands = throws.iter().map(|it| it.0).collect();
    for (_, hold, motion) in throws {
        let Ok(body) = groups.bodies.get(hold.body) else { continue };
        let Some(mass) = body.mass_data() else { continue };
        let Ok((linear, mut angular)) = velocities.get_mut(hold.body) else { continue };
        angular.0 = spin_of_throw(&mass, angular.0, &hold, &motion);

        // What is jointed to the body flies with it, unless that is tied to something fixed.
        let group = groups.tied_group(hold.body, &hands);
        let group = group.unwrap_or_else(|| EntityHashSet::from([hold.body]));
        let center = (body.pose() * hold.grip).inverse_transform_point(mass.center);
        // Without torque the body swivels in the hand, so its own rotation says where its centre
        // lies.
        let turn = match hold.caps[1] > 0.0 {
            true => motion.rotation,
            false => body.rotation.0 * hold.grip.rotation,
        };
        let wanted = motion.linear + angular.cross(turn * Vec3::from(center)) - linear.0;
        let change = wanted.clamp_length_max(hold.caps[0] * motion.delay / groups.mass(&group));
        for &member in &group {
            velocities.get_mut(member).into_iter().for_each(|(mut linear, _)| linear.0 += change);
        }
    }
}

/// A body's `spin`, brought as near to the hand's as the cap on torque allows.
fn spin_of_throw(body: &MassData, spin: Vec3, hold: &GrabHold, motion: &HandMotion) -> Vec3 {
    let impulse = body.inverse_inertia.inverse() * (motion.angular - spin);
    let change = body.inverse_inertia * impulse.clamp_length_max(hold.caps[1] * motion.delay);
    if change.is_finite() { spin + change } else { spin }
}

/// Keeps a hand from colliding with the body that it let go until they are apart, and then ends
/// the hold.
pub(super) fn let_through(
    mut holds: Query<(Entity, &mut GrabHold, Has<Joint>), Without<Grab>>,
    clocks: Clocks,
    (overlaps, bodies): (Overlaps, Query<(), With<RigidBody>>),
    mut commands: Commands,
) {
    for (hand, mut hold, has_joint) in holds.iter_mut().filter(|it| !clocks.worlds.is_frozen(it.0))
    {
        let Stage::Leaving(seconds) = hold.stage else { continue };
        hold.stage = Stage::Leaving(seconds - clocks.step(hand));
        let depth = || overlaps.depth(hold.body, Isometry3d::IDENTITY, |body| body == Some(hand));
        let is_apart = !overlaps.has_colliders(hand) || (seconds <= 0.0 && depth() <= MAX_OVERLAP);
        if is_apart || !bodies.contains(hold.body) {
            commands.entity(hand).try_remove::<(GrabHold, Joint, JointCollisionDisabled)>();
        } else if !has_joint {
            commands
                .entity(hand)
                .try_insert((Joint::generic(hand, hold.body), JointCollisionDisabled));
        }
    }
}
