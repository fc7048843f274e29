//! Gears whose axles a moving body carries.
//!
//! Their turns count against that carrier. It is no third body of the row, since the two axles show how it lies:
//! the gears act on each other through their teeth, and their bearings pass that on.

use std::f32::consts::TAU;

use glam::{Vec3, Vec3A};

use super::geometry::{Geometry, Reading};
use super::{Pair, dot};
use crate::body::Body;
use crate::joint::Joint;
use crate::pool::Slot;
use crate::simd::*;
use crate::solver::model::Scene;
use crate::{Axis, BodyKind};

/// Axes are in line while the sine of their angle, and their distance in sizes, are under this.
const IN_LINE: f32 = 0.05;

/// A hinge about a wheel's axis: a point on it in the wheel's frame, and the body at its other end.
type Bearing = (Vec3A, Slot<Body>);

fn bearings(scene: &Scene, gear: &Joint, side: usize) -> impl Iterator<Item = Bearing> {
    let (wheel, axis) = (gear.bodies[side], gear.desc.frames[side].rotation * Vec3::X);
    scene.bodies[wheel].joints.iter().filter_map(move |&joint| {
        let joint = &scene.joints[joint];
        let own = usize::from(joint.bodies[1] == wheel);
        let frame = joint.desc.frames[own];
        let is_parallel = (frame.rotation * Vec3::X).cross(axis).length() < IN_LINE;
        (joint.is_hinge() && is_parallel).then_some((frame.position, joint.bodies[1 - own]))
    })
}

/// For a gear that has a carrier: a point on each axle, in the frame of its wheel.
///
/// A wheel may also have crank pins. Its axle is the hinge that is on the same body as the other wheel's, or else the
/// nearest to its centre of mass. Wheels on one axis cannot mesh, and show nothing of a carrier.
pub(super) fn axles(scene: &Scene, gear: &Joint) -> Option<[Vec3A; 2]> {
    let eccentricity = |side: usize, (point, _): Bearing| {
        let arm = point - scene.bodies[gear.bodies[side]].inertia.local_center;
        arm.cross(gear.desc.frames[side].rotation * Vec3A::X).length()
    };
    let rank =
        |&[a, b]: &[Bearing; 2]| (a.1 != b.1, (eccentricity(0, a) + eccentricity(1, b)).to_bits());
    let pairs =
        bearings(scene, gear, 0).flat_map(|a| bearings(scene, gear, 1).map(move |b| [a, b]));
    let axles = pairs.min_by_key(rank)?;
    let is_carried =
        axles.iter().any(|&(_, body)| scene.bodies[body].desc.kind != BodyKind::Static);
    let points = axles.map(|(point, _)| point);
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
