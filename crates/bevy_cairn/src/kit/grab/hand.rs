//! Samples the pose of each hand from its `Transform`s, once a frame and once a *tick*, which is a
//! run of Bevy's fixed loop. It writes the hand's motion and teleports to `GrabHand`, and notes the
//! hand's velocity in `GrabHold` when the hand lets go.
//!
//! The hand's parent, the *origin*, is tracked apart from the hand's pose in it. The two may move
//! in different schedules, and a wrist is far quicker than a player's locomotion. The *app's time*
//! is Bevy's virtual time, and the time of physics runs at a multiple of that.

use bevy::ecs::query::QueryData;
use bevy::ecs::system::SystemParam;
use bevy::prelude::*;
use cairn_physics::Norm;

use super::Grab;
use super::track::{Clock, Track};
use crate::kit::edits::Edits;
use crate::kit::transforms::WorldTransforms;
use crate::limits::MAX_COORDINATE;
use crate::prelude::*;
use crate::time::PhysicsClocks;

/// How much a move may differ from the expected one, and not be a teleport. Each pair is for
/// translation and rotation, and the lesser of the two bounds applies.
struct Tolerance {
    /// The bound on the change of velocity, in m/s and rad/s of real time.
    speeds: [f32; 2],
    /// The bound in metres and radians, however long the frame is.
    distances: [f32; 2],
}

/// The bounds for the hand's parent. A smooth turn or a jump starts within them, and a snap turn of
/// 10° exceeds them.
const ORIGIN: Tolerance = Tolerance { speeds: [8.0, 8.0], distances: [0.25, 0.14] };

/// The bounds for the hand in its parent. No arm or wrist gains this much speed from one frame to
/// the next.
const HAND: Tolerance = Tolerance { speeds: [15.0, 20.0], distances: [1.0, 0.7] };

/// Makes this entity a hand, whose teleports strike nothing. [`Grab`] adds it, and it stays after
/// the hand lets go. Add it yourself to a hand that has a collider and has not held anything yet.
///
/// A move is a teleport if it breaks sharply with the motion before it:
///
/// | A move of | Is a teleport if the velocity changes by | Or if it is off by |
/// |---|---|---|
/// | The hand's parent, such as a snap turn | 8 m/s or 8 rad/s | 0.25 m or 8° |
/// | The hand's own `Transform` | 15 m/s or 20 rad/s | 1 m or 40° |
#[derive(Component, Clone, Debug, Default, Reflect)]
// A copy is somewhere else, so it starts without the original's motion.
#[component(clone_behavior = Custom(|_, copy| copy.write_target_component(GrabHand::default())))]
#[reflect(Component, Default)]
#[require(RigidBody::Kinematic)]
pub struct GrabHand {
    /// The origin in the world, and the hand in the origin. There are none before the first sample.
    tracks: Option<[Track; 2]>,
    /// The length of the last frame in seconds, if that frame moved the hand after the fixed loop.
    late_frame: Option<f32>,
    /// The length of the last step, in seconds of the app's time.
    step: f32,
    /// The rigid motion, in world axes, that the teleports since the last step add up to.
    pub(super) teleport: Option<Isometry3d>,
}

/// What a hand held in the last step. It outlasts the [`Grab`] until the body has left the hand.
#[derive(Component, Clone, Copy, PartialEq, Reflect)]
#[component(clone_behavior = Ignore)]
pub(super) struct GrabHold {
    #[entities]
    pub body: Entity,
    /// The pose of the hand in the body's frame.
    pub grip: Isometry3d,
    /// The greatest force and torque, in N and N·m.
    pub caps: [f32; 2],
    pub follows_teleports: bool,
    pub stage: Stage,
}

/// How far a hold has come, from holding the body to being clear of it.
#[derive(Clone, Copy, PartialEq, Reflect)]
pub(super) enum Stage {
    Holding,
    /// The hand has let go since the last step, while it moved like this.
    Released(HandMotion),
    /// The body is free. It passes through the hand's colliders for this many more seconds, and
    /// then for as long as it overlaps them.
    Leaving(f32),
}

/// How a hand moves in the world, in the time of physics.
#[derive(Clone, Copy, PartialEq, Reflect)]
pub(super) struct HandMotion {
    pub rotation: Quat,
    pub linear: Vec3,
    pub angular: Vec3,
    /// The seconds by which a held body's velocity trails the hand's.
    pub delay: f32,
}

impl GrabHand {
    /// The pose that the game has given the hand in the world, which physics may not have reached.
    pub(super) fn pose(&self) -> Option<Isometry3d> {
        self.tracks.map(|[origin, local]| origin.pose * local.pose)
    }

    /// The linear velocity of the hand's parent, in the app's time.
    pub(super) fn origin_velocity(&self) -> Vec3 {
        self.tracks.map_or(Vec3::ZERO, |[origin, _]| origin.velocity(self.step)[0])
    }

    /// Takes a sample of both tracks, `interval` seconds after the last, and adds any teleport to
    /// `teleport`. `time_speed` is the speed of the app's time, and `reported` holds the linear and
    /// angular velocity that the game has given the hand.
    fn sample(
        &mut self,
        poses: [Isometry3d; 2],
        interval: f32,
        time_speed: f32,
        reported: [Vec3; 2],
    ) {
        let clock = Clock { interval, step: self.step };
        let [origin, local] = self.tracks.get_or_insert(poses.map(Track::at));
        let bounds = |it: Tolerance| {
            [0, 1].map(|part| (it.speeds[part] * interval / time_speed).min(it.distances[part]))
        };
        // Physics moves a hand with a reported velocity on in each step, and the game puts it back
        // in each frame. The bounds are widened by that much.
        let own = [0, 1]
            .map(|part| bounds(HAND)[part] + reported[part].length() * (interval + clock.step));
        let expected =
            [origin.sample(poses[0], clock, bounds(ORIGIN)), local.sample(poses[1], clock, own)];
        if expected == [None; 2] {
            return;
        }
        if let Some(expected) = expected[1] {
            local.turn_velocities(poses[1].rotation * expected.rotation.conjugate());
        }
        // A track returns the pose that it expected only if it was teleported. The teleport leads
        // from the expected pose to the actual one.
        let from = expected[0].unwrap_or(poses[0]) * expected[1].unwrap_or(poses[1]);
        let total = poses[0] * poses[1] * from.inverse() * self.teleport.unwrap_or_default();
        self.teleport = Some(Isometry3d::new(total.translation, total.rotation.unit()));
    }

    /// The hand's motion at the last sample. Velocities that the game has `reported` are preferred
    /// to those of the tracks. `physics_speed` is the relative speed of `Time<Physics>`.
    fn motion(&self, reported: [Vec3; 2], physics_speed: f32) -> Option<HandMotion> {
        let [origin, local] = self.tracks?;
        let ([linear, angular], turn) = (origin.velocity(self.step), origin.pose.rotation);
        let [own_linear, own_angular] = local.velocity(self.step).map(|velocity| turn * velocity);
        let lever = turn * Vec3::from(local.pose.translation);
        let tracked = [linear + angular.cross(lever) + own_linear, angular + own_angular];
        let [linear, angular] = match reported == [Vec3::ZERO; 2] {
            true => tracked.map(|velocity| velocity / physics_speed),
            false => reported,
        };
        // A *move* is the change between two samples. A held body has the mean velocity of the move
        // before the last, which is the velocity of one and a half moves ago.
        let delay = 1.5 * origin.duration().max(local.duration()).max(self.step) * physics_speed;
        let is_moving = [linear, angular] != [Vec3::ZERO; 2] && (linear + angular).is_finite();
        let rotation = turn * local.pose.rotation;
        is_moving.then_some(HandMotion { rotation, linear, angular, delay })
    }
}

#[derive(QueryData)]
#[query_data(mutable)]
pub(super) struct Hand {
    entity: Entity,
    state: &'static mut GrabHand,
    hold: Option<&'static mut GrabHold>,
    grab: Option<&'static Grab>,
    edits: Edits,
    velocity: (&'static LinearVelocity, &'static AngularVelocity),
}

impl HandItem<'_, '_> {
    fn reported_velocity(&self) -> [Vec3; 2] {
        [self.velocity.0.0, self.velocity.1.0]
    }

    /// The pose of the origin in the world, and of the hand in the origin, unless one is invalid.
    fn poses(&self, transforms: &WorldTransforms) -> Option<[Isometry3d; 2]> {
        let parent = transforms.ancestors(self.entity).next();
        let outer = parent.map_or(Transform::IDENTITY, |parent| transforms.in_world(parent));
        let inner = transforms.local(self.entity);
        let origin = Isometry3d::new(outer.translation, outer.rotation.unit());
        let (position, rotation) = self.edits.placement();
        let local = Isometry3d::new(
            position.map_or(inner.translation * outer.scale, |it| {
                origin.inverse_transform_point(it).into()
            }),
            rotation.map_or(inner.rotation, |it| origin.rotation.conjugate() * it).unit(),
        );
        let is_valid = |pose: &Isometry3d| {
            pose.rotation.is_finite() && pose.translation.length() <= MAX_COORDINATE
        };
        Some([origin, local]).filter(|poses| poses.iter().all(is_valid))
    }

    fn sample(&mut self, transforms: &WorldTransforms, clocks: &Clocks, interval: f32) {
        if let Some(poses) = self.poses(transforms) {
            let reported = self.reported_velocity();
            self.state.sample(poses, interval, clocks.time_speed(), reported);
        }
        self.note_release(clocks);
    }

    /// If the hand has let go, keeps its present motion for the throw. Further frames may pass
    /// before the next step, and the hand's moves in those must not matter.
    fn note_release(&mut self, clocks: &Clocks) {
        let reported = self.reported_velocity();
        if let Some(hold) = &mut self.hold
            && hold.stage == Stage::Holding
            && self.grab.is_none_or(|grab| grab.body != hold.body)
        {
            let motion = self.state.motion(reported, clocks.physics_speed(self.entity));
            hold.stage = motion.map_or(Stage::Leaving(0.0), Stage::Released);
        }
    }
}

/// The clock of the running schedule, and the speeds of the others.
#[derive(SystemParam)]
pub(super) struct Clocks<'w, 's> {
    time: Res<'w, Time>,
    virtual_time: Option<Res<'w, Time<Virtual>>>,
    physics: PhysicsClocks<'w, 's>,
    pub worlds: SubWorlds<'w>,
}

impl Clocks<'_, '_> {
    /// Seconds of the app's time per real second, or one in a pause.
    fn time_speed(&self) -> f32 {
        let speed = self.virtual_time.as_ref().map(|time| time.effective_speed());
        speed.filter(|&speed| speed > 0.0).unwrap_or(1.0)
    }

    /// Seconds of physics in a hand's world per second of the app's time. It is never zero.
    pub fn physics_speed(&self, hand: Entity) -> f32 {
        self.physics.of(self.worlds.world_of(hand).unwrap_or_default()).relative_speed().max(1e-3)
    }

    /// The length of the coming step, in seconds of physics. It is never zero.
    pub fn step(&self, hand: Entity) -> f32 {
        (self.time.delta_secs() * self.physics_speed(hand)).max(1e-6)
    }
}

/// Runs before the fixed loop, and samples the moves that are made once a frame.
pub(super) fn sample_frame(mut hands: Query<Hand>, transforms: WorldTransforms, clocks: Clocks) {
    for mut hand in &mut hands {
        let frame = hand.state.late_frame.take().unwrap_or(clocks.time.delta_secs());
        hand.sample(&transforms, &clocks, frame);
    }
}

/// Runs before a step and at the end of a tick, and samples the moves that are made once a tick.
pub(super) fn sample_tick(mut hands: Query<Hand>, transforms: WorldTransforms, clocks: Clocks) {
    for mut hand in hands.iter_mut().filter(|hand| !clocks.worlds.is_frozen(hand.entity)) {
        hand.sample(&transforms, &clocks, clocks.time.delta_secs());
    }
}

/// Runs last in a frame, and notes whether the hand has moved or let go since the fixed loop.
/// `Transform`s may be interpolated now, so a move waits for the next sample. A release does not
/// wait, unless it came with a move of the hand itself.
pub(super) fn end_frame(mut hands: Query<Hand>, transforms: WorldTransforms, clocks: Clocks) {
    for mut hand in &mut hands {
        let Some((poses, tracks)) = hand.poses(&transforms).zip(hand.state.tracks) else {
            continue;
        };
        let has_moved = poses != tracks.map(|track| track.pose);
        hand.state.late_frame = has_moved.then_some(clocks.time.delta_secs());
        if poses[1] == tracks[1].pose {
            hand.note_release(&clocks);
        }
    }
}

/// Restates each hand's track in the world when the floating origin of physics moves, which is no
/// teleport. That is the track of its parent, or its own if it has none.
pub(super) fn rebase(moved: On<OriginMoved>, mut hands: Query<Hand>, transforms: WorldTransforms) {
    for mut hand in &mut hands {
        let in_world = usize::from(transforms.ancestors(hand.entity).next().is_none());
        let now = hand.poses(&transforms).unwrap_or_default()[in_world].translation;
        let GrabHand { tracks, teleport, .. } = &mut *hand.state;
        if let Some(tracks) = tracks {
            let position = &mut tracks[in_world].pose.translation;
            *position = moved.rebase_towards((*position).into(), now.into()).into();
        }
        if let Some(motion) = teleport {
            let shift = Vec3A::from(moved.rebase(Vec3::ZERO));
            motion.translation += shift - motion.rotation * shift;
        }
    }
}

/// Runs when a step is prepared, and makes the hands' last moves older by its length.
pub(super) fn count_step(
    mut hands: Query<(Entity, &mut GrabHand)>,
    time: Res<Time>,
    worlds: SubWorlds,
) {
    for (_, mut hand) in hands.iter_mut().filter(|it| !worlds.is_frozen(it.0)) {
        hand.step = time.delta_secs();
        hand.tracks.iter_mut().flatten().for_each(|track| track.count_step(time.delta_secs()));
    }
}
