//! The track of a path joint: a cubic Hermite spline through *knots*, which are poses at equal
//! distances along it. This file builds one from a curve, and finds poses and nearest points on it.
//! It is geometry alone, and has no systems.

use bevy::prelude::*;
use cairn_physics::Norm;

use crate::prelude::*;

/// The curve is measured at this many points for each segment of the path.
const POINTS_PER_SEGMENT: usize = 16;

/// The most segments in a path.
const MAX_SEGMENTS: usize = 1 << 20;

/// A path is closed if its ends are within this share of a segment of each other.
const CLOSING_TOLERANCE: f32 = 0.01;

/// The steps of the search for the nearest point, from a point that is near already.
const PROJECTION_STEPS: usize = 4;

/// A track for [`PathJoint`]s, in the frame of its entity and unscaled. The entity is a static body
/// unless it is given another [`RigidBody`], with which the track then moves.
///
/// A path whose ends meet is a loop. Any other has a stop at each end.
#[derive(Component, Clone, Debug, Default, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(RigidBody::Static)]
pub struct JointPath {
    /// Poses at equal distances, each facing along the path. A loop's last repeats its first.
    knots: Vec<Isometry3d>,
    length: f32,
    is_closed: bool,
}

impl JointPath {
    /// Follows a curve over its domain, by a cubic spline of this many `segments` of equal length.
    /// Give each bend a segment for every ten degrees or so.
    ///
    /// The path's up starts nearest to +Y, and twists as little as it can, which suits loops. A
    /// curve that has no length or is not finite gives a path that its joints report as invalid.
    pub fn new(curve: &impl Curve<Vec3>, segments: usize) -> Self {
        let segments = segments.clamp(2, MAX_SEGMENTS);
        let Ok(points) = curve.samples(segments * POINTS_PER_SEGMENT + 1) else { return default() };
        let points: Vec<_> = points.collect();
        let mut distances = vec![0.0];
        for pair in points.windows(2) {
            distances.push(distances[distances.len() - 1] + f64::from(pair[0].distance(pair[1])));
        }
        let length = distances[distances.len() - 1];
        if !(length as f32).is_normal() {
            return default();
        }
        let domain = curve.domain();
        let knot = |index: usize| {
            let distance = length * index as f64 / segments as f64;
            let after = distances.partition_point(|&it| it < distance).clamp(1, points.len() - 1);
            let span = (distances[after] - distances[after - 1]).max(f64::MIN_POSITIVE);
            let place = (after - 1) as f64 + (distance - distances[after - 1]) / span;
            curve.sample_clamped(
                domain.start() + domain.length() * (place / (points.len() - 1) as f64) as f32,
            )
        };
        Self::through(&(0..=segments).map(knot).collect::<Vec<_>>(), length as f32)
    }

    /// The path through points that lie at equal distances along it, with a frame of least twist.
    fn through(points: &[Vec3], length: f32) -> Self {
        let last = points.len() - 1;
        let is_closed = points[0].distance(points[last]) < CLOSING_TOLERANCE * length / last as f32;
        // Finite differences of second order, which are one-sided at the ends of an open path.
        let tangent = |index: usize| match index {
            _ if is_closed => points[(index + 1) % last] - points[(index + last - 1) % last],
            0 => 4.0 * (points[1] - points[0]) - (points[2] - points[0]),
            _ if index == last => {
                4.0 * (points[last] - points[last - 1]) - (points[last] - points[last - 2])
            }
            _ => points[index + 1] - points[index - 1],
        };
        let mut rotation = Transform::IDENTITY.looking_to(tangent(0), Vec3::Y).rotation;
        let mut knots = Vec::with_capacity(points.len());
        for (index, &point) in points.iter().enumerate() {
            rotation = turned_to(rotation, tangent(index));
            knots.push(Isometry3d::new(point, rotation));
        }
        if is_closed {
            // The twist that is left after a lap is spread over the lap.
            let twist = rotation_between(rotation, knots[0].rotation).dot(rotation * Vec3::Z);
            for (index, knot) in knots.iter_mut().enumerate() {
                knot.rotation *= Quat::from_rotation_z(twist * index as f32 / last as f32);
            }
            knots[last] = knots[0];
        }
        Self { knots, length, is_closed }
    }

    /// Banks the path, so that its +Y is as near as can be to `up` of the distance along it. For a
    /// railway that stays level, return `Vec3::Y`.
    pub fn with_up(mut self, up: impl Fn(f32) -> Vec3) -> Self {
        let spacing = self.spacing();
        for (index, knot) in self.knots.iter_mut().enumerate() {
            let forward = knot.rotation * Vec3::NEG_Z;
            knot.rotation =
                Transform::IDENTITY.looking_to(forward, up(index as f32 * spacing)).rotation;
        }
        self
    }

    /// The length, in metres.
    pub fn length(&self) -> f32 {
        self.length
    }

    /// Whether the path is a loop.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// The pose at a distance along the path, with −Z forward. A loop repeats, and any other path
    /// goes straight on beyond its ends.
    pub fn pose_at(&self, distance: f32) -> Isometry3d {
        if !self.is_valid() {
            return Isometry3d::IDENTITY;
        }
        let distance = self.wrapped(distance);
        let within = distance.clamp(0.0, self.length);
        let index = ((within / self.spacing()) as usize).min(self.knots.len() - 2);
        let ([a, b], t) =
            ([self.knots[index], self.knots[index + 1]], within / self.spacing() - index as f32);
        // Hermite's cubic, and its derivative.
        let [start, end] = [a, b].map(|knot| knot.rotation * Vec3A::NEG_Z * self.spacing());
        let chord = b.translation - a.translation;
        let (square, cube) = (3.0 * chord - 2.0 * start - end, start + end - 2.0 * chord);
        let forward = Vec3::from(start + t * (2.0 * square + 3.0 * t * cube)).normalize_or_zero();
        let point = a.translation
            + t * (start + t * (square + t * cube))
            + Vec3A::from(forward) * (distance - within);
        let rotation =
            a.rotation * (1.0 - t) + b.rotation * t.copysign(a.rotation.inner(b.rotation));
        Isometry3d::new(point, turned_to(rotation.unit(), forward))
    }

    pub(super) fn is_valid(&self) -> bool {
        self.knots.len() > 2 && self.length.is_normal() && self.length > 0.0
    }

    /// How fast the path's frame turns at a distance along it, as a rotation vector for each metre.
    pub(super) fn turning_at(&self, distance: f32) -> Vec3 {
        let [before, after] =
            [-0.5, 0.5].map(|side| self.pose_at(distance + side * self.spacing()));
        rotation_between(before.rotation, after.rotation) / self.spacing()
    }

    /// The distance along the path of the point nearest to `point`, which is in the path's frame.
    /// With a `guess` of that distance, it is the nearest in that stretch, so that a path may cross
    /// itself.
    pub(super) fn project(&self, point: Vec3A, guess: Option<f32>) -> f32 {
        let mut distance = guess.unwrap_or_else(|| {
            let gaps = self.knots.iter().map(|knot| knot.translation.distance_squared(point));
            let nearest = gaps.enumerate().min_by(|a, b| a.1.total_cmp(&b.1));
            nearest.map_or(0.0, |(index, _)| index as f32 * self.spacing())
        });
        for _ in 0..PROJECTION_STEPS {
            let pose = self.pose_at(distance);
            distance += (point - pose.translation).dot(pose.rotation * Vec3A::NEG_Z);
        }
        self.wrapped(distance)
    }

    /// The length of a segment, in metres.
    pub(super) fn spacing(&self) -> f32 {
        self.length / (self.knots.len().max(2) - 1) as f32
    }

    fn wrapped(&self, distance: f32) -> f32 {
        if self.is_closed { ops::rem_euclid(distance, self.length) } else { distance }
    }
}

/// `rotation`, turned by the shortest way so that its −Z points along `forward`.
fn turned_to(rotation: Quat, forward: Vec3) -> Quat {
    // Unlike `Quat::from_rotation_arc`, this keeps the slightest turns.
    let (from, to) = (rotation * Vec3::NEG_Z, forward.normalize_or_zero());
    let turn = from.cross(to).extend((1.0 + from.dot(to)).max(f32::EPSILON));
    (Quat::from_vec4(turn) * rotation).unit()
}

/// The shortest rotation that takes `from` to `to`, as its axis times its angle. The axis is in the
/// frame that both are given in.
pub(super) fn rotation_between(from: Quat, to: Quat) -> Vec3 {
    let turn = to * from.inverse();
    let (axis, sine) = turn.xyz().normalize_and_length();
    axis * (2.0 * ops::atan2(sine, turn.w.abs())).copysign(turn.w)
}
