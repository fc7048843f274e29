//! The carrier of a pair of gears: the body in which both axles stand still, and against which their turns count.

use glam::Vec3A;

use super::Joint;
use crate::BodyKind;
use crate::body::Body;
use crate::pool::{Pool, Slot};

/// Two axes are parallel while the sine of their angle is under this.
const PARALLEL: f32 = 0.05;

/// A hinge of a wheel, parallel to the axis on which that is geared.
#[derive(Clone, Copy)]
struct Bearing {
    /// The body at its other end.
    housing: Slot<Body>,
    /// A point on its axis and the direction of that, in the world.
    origin: Vec3A,
    axis: Vec3A,
    /// The distance from that axis to the wheel's centre of mass. A crank pin has more than an axle.
    eccentricity: f32,
}

impl Bearing {
    fn distance_to(&self, point: Vec3A) -> f32 {
        (point - self.origin).cross(self.axis).length()
    }
}

impl Joint {
    /// The carrier of a [gear](Self::is_gear), unless that is static.
    ///
    /// It is the body on which both wheels have a hinge. Failing that it is the housing that goes round the other
    /// wheel, as the arm of a planet goes round a sun.
    pub fn carrier(&self, joints: &Pool<Joint>, bodies: &Pool<Body>) -> Option<Slot<Body>> {
        let bearings = |side| self.bearings(side, joints, bodies);
        let shared = bearings(0).flat_map(|a| {
            let fellows = bearings(1).filter(move |b| b.housing == a.housing);
            fellows.map(move |b| Bearing { eccentricity: a.eccentricity + b.eccentricity, ..a })
        });
        let moves = |bearing: &Bearing| bodies[bearing.housing].desc.kind != BodyKind::Static;
        let axles = match axle(shared) {
            Some(shared) => [Some(shared), None],
            None => [0, 1].map(|side| axle(bearings(side))),
        };
        match axles.map(|axle| axle.filter(moves)) {
            [Some(a), Some(b)] => Some(planet_of([a, b], joints, bodies).housing),
            [a, b] => a.or(b).map(|bearing| bearing.housing),
        }
    }

    fn bearings(
        &self,
        side: usize,
        joints: &Pool<Joint>,
        bodies: &Pool<Body>,
    ) -> impl Iterator<Item = Bearing> {
        let (slot, wheel) = (self.bodies[side], &bodies[self.bodies[side]]);
        let axis = wheel.pose.rotation * (self.desc.frames[side].rotation * Vec3A::X);
        // A wheel that stays in place by itself has only crank pins.
        let needs_axle = wheel.is_dynamic() && !wheel.desc.locked_translation.all();
        wheel.joints.iter().take_while(move |_| needs_axle).filter_map(move |&joint| {
            let joint = &joints[joint];
            let own = usize::from(joint.bodies[1] == slot);
            let (frame, housing) = (wheel.pose * joint.desc.frames[own], joint.bodies[1 - own]);
            let is_parallel = (frame.rotation * Vec3A::X).cross(axis).length() < PARALLEL;
            let eccentricity = (wheel.center - frame.position).cross(axis).length();
            (joint.is_hinge() && is_parallel && !self.bodies.contains(&housing))
                .then_some(Bearing { housing, origin: frame.position, axis, eccentricity })
        })
    }
}

fn axle(bearings: impl Iterator<Item = Bearing>) -> Option<Bearing> {
    bearings.min_by(|a, b| a.eccentricity.total_cmp(&b.eccentricity))
}

/// Of two axles in different housings, that which is further from the joint between those.
fn planet_of([a, b]: [Bearing; 2], joints: &Pool<Joint>, bodies: &Pool<Body>) -> Bearing {
    let [first, second] = [a, b].map(|bearing| &bodies[bearing.housing].joints);
    let fewer = if first.len() < second.len() { first } else { second };
    let between = fewer.iter().map(|&joint| &joints[joint]).find(|joint| {
        joint.is_hinge() && joint.bodies.contains(&a.housing) && joint.bodies.contains(&b.housing)
    });
    let pivot = between.map(|joint| (bodies[joint.bodies[0]].pose * joint.desc.frames[0]).position);
    if pivot.is_some_and(|pivot| a.distance_to(pivot) > b.distance_to(pivot)) { a } else { b }
}
