//! Gears whose axles a moving body carries.
//!
//! Their turns count against that carrier. It is no third body of the row, since the two axles show how it lies:
//! the gears act on each other through their teeth, and their bearings pass that on.

use std::f32::consts::TAU;

use glam::{Vec3, Vec3A};

use super::geometry::{Geometry, Reading};
use super::{Pair, dot};
use crate::joint::Joint;
use crate::simd::*;
use crate::solver::model::Scene;
use crate::{Axis, BodyKind};

/// Axes are in line while the sine of their angle, and their distance in sizes, are under this.
const IN_LINE: f32 = 0.05;

/// For a gear that has a carrier: a point on each axle, in the frame of its wheel.
///
/// Wheels on one axis cannot mesh, and show nothing of a carrier.
pub(super) fn axles(scene: &Scene, gear: &Joint) -> Option<[Vec3A; 2]> {
    let (mut points, mut is_carried) = ([Vec3A::ZERO; 2], false);
    for side in 0..2 {
        let (wheel, axis) = (gear.bodies[side], gear.desc.frames[side].rotation * Vec3::X);
        let (frame, partner) = scene.bodies[wheel].joints.iter().find_map(|&joint| {
            let joint = &scene.joints[joint];
            let own = usize::from(joint.bodies[1] == wheel);
            let frame = joint.desc.frames[own];
            let is_bearing =
                joint.is_hinge() && (frame.rotation * Vec3::X).cross(axis).length() < IN_LINE;
            is_bearing.then_some((frame, joint.bodies[1 - own]))
        })?;
        points[side] = frame.position;
        is_carried |= scene.bodies[partner].desc.kind != BodyKind::Static;
    }
    let poses = gear.bodies.map(|body| scene.bodies[body].pose);
    let [a, b] =
        [0, 1].map(|side| poses[side].rotation * (gear.desc.frames[side].rotation * Vec3A::X));
    let span = poses[1].transform_point(points[1]) - poses[0].transform_point(points[0]);
    let apart = a.cross(b).length().max(a.cross(span).length() / gear.size);
    (is_carried && apart > IN_LINE).then_some(points)
}

/// What a bundle keeps for the lanes of such gears.
#[derive(Clone, Copy)]
pub(crate) struct Carriers<S: Simd> {
    pub lanes: Mask<S>,
    pub size: Wide<S>,
    /// Each wheel's angle in its carrier, when the step began.
    pub start: [Wide<S>; 2],
}

impl<S: Simd> Carriers<S> {
    /// Each wheel's angle from a direction that the axles fix in the carrier, and that lies along neither.
    #[inline(always)]
    pub fn angles(&self, geometry: &Geometry<S>) -> [Wide<S>; 2] {
        let ([a, b], span) = (geometry.in_world(Axis::X), geometry.span);
        let normal = a.cross(b);
        // Bevel gears have their axles in one plane, and either sense must then be kept to.
        let sense = self.size.copysign(span.dot(normal) + normal.dot(normal) * self.size * 0.5);
        let mark = span + normal * sense;
        let (y, z) = (geometry.in_world(Axis::Y), geometry.in_world(Axis::Z));
        [-atan2(mark.dot(z[0]), mark.dot(y[0])), -atan2(mark.dot(z[1]), mark.dot(y[1]))]
    }

    /// `β + ratio·α`, for the turns α and β of the wheels in the carrier.
    ///
    /// With the axes a and b, and the span d, the second wheel moves against the first by Δω = βb − αa and
    /// Δv = −α·a × d. A least-squares fit gives the rates from that.
    #[inline(always)]
    pub fn read(&self, geometry: &Geometry<S>, ratio: f32, previous: Wide<S>) -> Reading<S> {
        let ([a, b], per_size) = (geometry.in_world(Axis::X), self.size.recip_or_zero());
        let (across, lever) = (a - b * a.dot(b), a.cross(geometry.span) * per_size);
        let scale = -(across.dot(across) + lever.dot(lever)).recip_or_zero();
        let (force, torque) = (lever * (per_size * scale), across * scale);
        let row = |force: WideVec<S>, torque: WideVec<S>| -> Pair<S> {
            let arms = [geometry.arms[0] + geometry.span, geometry.arms[1]];
            [
                -(WideTwist::along(force, arms[0]) + WideTwist::about(torque)),
                WideTwist::along(force, arms[1]) + WideTwist::about(torque),
            ]
        };
        let rates = [row(force, torque), row(force * a.dot(b), torque * a.dot(b) + b)];
        let (mut turns, share) = (self.angles(geometry), a.dot(b) + ratio);
        for side in 0..2 {
            let (turn, expected) =
                (turns[side] - self.start[side], dot(rates[side], geometry.motions));
            turns[side] = turn + ((expected - turn) * (1.0 / TAU)).round_ties_even() * TAU;
        }
        let value = previous + turns[1] + turns[0] * ratio;
        Reading {
            value,
            jacobian: row(force * share, torque * share + b),
            curvature: value.filled(0.0),
        }
    }
}
