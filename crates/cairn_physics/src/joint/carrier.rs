//! Finds the *carrier* of a gear joint: the body that holds the axles of both gears, such as a
//! gearbox's case. The gears' rotations are measured against it, and it takes the reaction. Users
//! do not name it, so it is inferred before each solve from the gears' other joints. Nothing is
//! written.
//!
//! A *wheel* is either body of a gear joint. A *bearing* is a joint on which a wheel can turn, and
//! its *housing* is the body at its other end. A wheel's *axle* is the bearing on which it turns
//! most nearly about its own axis. The gear's *size* is the width of its smaller dynamic wheel.

use std::f32::consts::FRAC_1_SQRT_2;

use glam::Vec3A;

use super::{Axis, Coordinate, Joint, Joints, RowCoordinate};
use crate::BodyKind;
use crate::body::Body;
use crate::math::WorldPoint;
use crate::pool::{Pool, Slot};

/// Bearings count as coaxial while their eccentricities differ by under this share of the gear's
/// size.
const COAXIAL_TOLERANCE: f32 = 0.01;

/// A joint on which a wheel can turn about the axis on which it is geared.
#[derive(Clone, Copy)]
struct Bearing {
    /// The body at the joint's other end.
    housing: Slot<Body>,
    /// A point on the bearing's axis, in the world.
    origin: WorldPoint,
    /// The unit direction of the wheel's axis, in the world.
    axis: Vec3A,
    /// How badly the bearing's axis misses the wheel's, in metres: its distance from the wheel's
    /// centre of mass, plus the sine of its tilt times the gear's size. It is zero for a true axle,
    /// and large for a crank pin.
    eccentricity: f32,
}

impl Bearing {
    /// The distance from the bearing's axis to a point.
    fn distance_to(&self, point: WorldPoint) -> f32 {
        (point - self.origin).cross(self.axis).length()
    }
}

impl Joint {
    /// The carrier of a [gear](Self::is_gear), or `None` if it is static or there is none.
    ///
    /// The carrier is the body in which both wheels have a bearing. Failing that, it is the housing
    /// of a wheel's axle that is not static. Of two such housings it is the planet's, as in a
    /// planetary gear, where an arm carries the planet wheel round the sun wheel.
    pub fn carrier(&self, joints: &Joints, bodies: &Pool<Body>) -> Option<Slot<Body>> {
        let bearings = |side| self.bearings(side, joints, bodies);
        let shared = bearings(0).flat_map(|a| {
            let same_housing = bearings(1).filter(move |b| b.housing == a.housing);
            same_housing
                .map(move |b| Bearing { eccentricity: a.eccentricity + b.eccentricity, ..a })
        });
        let slack = COAXIAL_TOLERANCE * self.size;
        let axles = match cheapest(shared, |it| it.eccentricity, slack, bodies) {
            Some(shared) => [Some(shared), None],
            None => {
                [0, 1].map(|side| cheapest(bearings(side), |it| it.eccentricity, slack, bodies))
            }
        };
        let moves = |bearing: &Bearing| bodies[bearing.housing].desc.kind != BodyKind::Static;
        let axle = match axles.map(|axle| axle.filter(moves)) {
            // The planet is the wheel whose axle is further from the joint between the housings.
            // Without such a joint there is no carrier.
            [Some(a), Some(b)] => {
                let pivot = point_between([a.housing, b.housing], joints, bodies)?;
                cheapest([a, b].into_iter(), |it| -it.distance_to(pivot), slack, bodies)
            }
            [a, b] => a.or(b),
        };
        axle.map(|axle| axle.housing)
    }

    /// The bearings of the wheel on one `side` of this gear.
    fn bearings(
        &self,
        side: usize,
        joints: &Joints,
        bodies: &Pool<Body>,
    ) -> impl Iterator<Item = Bearing> + Clone {
        let (slot, wheel) = (self.bodies[side], &bodies[self.bodies[side]]);
        let axis = wheel.pose.rotation * (self.desc.frames[side].rotation * Vec3A::X);
        // A wheel that is not dynamic, or cannot translate, needs no axle. Its hinges are crank
        // pins, not bearings.
        let needs_axle = wheel.is_dynamic() && !wheel.desc.locked_translation.all();
        joints.of(slot).iter().take_while(move |_| needs_axle).filter_map(move |&joint| {
            let joint = &joints[joint];
            let own = usize::from(joint.bodies[1] == slot);
            let (frame, housing) = (wheel.pose * joint.desc.frames[own], joint.bodies[1 - own]);
            let skew = joint.skew_as_bearing((frame.rotation * Vec3A::X).cross(axis).length())?;
            let offset = (wheel.center - frame.position).cross(axis).length();
            let eccentricity = offset + skew * self.size;
            (!self.bodies.contains(&housing)).then_some(Bearing {
                housing,
                origin: frame.position,
                axis,
                eccentricity,
            })
        })
    }

    /// If this joint is a bearing: the sine of the angle by which a wheel wobbles on it, given the
    /// `sine` between their axes. A ball joint gives no wobble. A hinge or a sleeve (a cylindrical
    /// joint) is no bearing if it lies more across the wheel's axis than along it.
    fn skew_as_bearing(&self, sine: f32) -> Option<f32> {
        if self.pivot.is_some() && self.locks == 0 {
            return Some(0.0);
        }
        let locks = |wanted| self.rows[..self.locks].iter().any(|row| row.coordinate == wanted);
        let is_sleeve =
            [Axis::Y, Axis::Z].map(|axis| RowCoordinate::Of(Coordinate::Linear(axis))).map(locks)
                == [true; 2];
        let turns = (self.pivot.is_some() || is_sleeve) && !locks(RowCoordinate::Tilt(Axis::X));
        (turns && sine < FRAC_1_SQRT_2).then_some(sine)
    }
}

/// The bearing that costs least. Of several within `slack` of the least cost, it is the one in the
/// lightest housing: a differential's shafts turn in its case, and in the chassis too.
fn cheapest(
    bearings: impl Iterator<Item = Bearing> + Clone,
    cost: impl Fn(&Bearing) -> f32,
    slack: f32,
    bodies: &Pool<Body>,
) -> Option<Bearing> {
    let most = bearings.clone().map(|it| cost(&it)).reduce(f32::min)? + slack;
    let mass = |bearing: &Bearing| match bodies[bearing.housing].desc.kind {
        BodyKind::Dynamic => bodies[bearing.housing].inertia.mass,
        BodyKind::Kinematic => f32::MAX,
        BodyKind::Static => f32::INFINITY,
    };
    bearings.filter(|it| cost(it) <= most).min_by(|a, b| mass(a).total_cmp(&mass(b)))
}

/// Where a joint between two bodies is, if they have one.
fn point_between(
    ends: [Slot<Body>; 2],
    joints: &Joints,
    bodies: &Pool<Body>,
) -> Option<WorldPoint> {
    let fewer = ends.map(|end| joints.of(end)).into_iter().min_by_key(|joints| joints.len())?;
    let mut all = fewer.iter().map(|&joint| &joints[joint]);
    let joint =
        all.find(|joint| !joint.is_gear() && ends.iter().all(|end| joint.bodies.contains(end)))?;
    Some((bodies[joint.bodies[0]].pose * joint.desc.frames[0]).position)
}
