//! From a joint bundle back to joints, and to and from plain rows.

use cairn_ccp::Cone;
use glam::Vec3A;
use smallvec::SmallVec;

use super::Context;
use super::joint::{JointBundle, geometry};
use crate::Coordinate;
use crate::joint::{Gauge, Joint, Law};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::layout::Lanes;
use crate::solver::substep::Tension;
use crate::solver::system::{Impulses, Row, System};

/// The state of a joint after a step.
#[derive(Clone, Debug, Default)]
pub(crate) struct JointOutcome {
    /// Each row's value and force.
    pub rows: SmallVec<[(f32, f32); 8]>,
    pub load: Twist,
    /// For each body, the force that draws its arm outward times that arm.
    pub tautness: [f32; 2],
    /// How far the joint turned about X.
    pub turned: f32,
    /// The worst violation, as a share of the joint's size or in radians.
    pub error: f32,
}

/// A substep follows a stiffness by itself while h²k is under this share of the mass that it acts on.
const EXPLICIT_STIFFNESS: f32 = 0.1;

impl<S: Simd> JointBundle<S> {
    pub fn write_outcome(
        &self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        outcome: &mut JointOutcome,
    ) {
        let joint = &cx.scene.joints[lanes.slot(lane)];
        let geometry = geometry(joint, lanes, lane, cx);
        let (mut impulse, mut error) = (Twist::ZERO, 0.0f32);
        outcome.rows.clear();
        for (index, row) in joint.rows.iter().enumerate() {
            let (wide, reading) =
                (&self.rows[self.place(joint, index)], geometry.read(row.gauge, row.value));
            outcome.rows.push((reading.value, wide.impulse[lane] * cx.substep.inverse_h));
            impulse += reading.jacobian[1] * (wide.total[lane] + wide.impulse[lane]);
            error = error.max(row.violation(reading.value) / joint.scale_of(row));
        }
        let force = impulse.linear / cx.substep.dt();
        outcome.tautness =
            [-force.dot(geometry.arms[0]), force.dot(geometry.arms[1])].map(|x| x.max(0.0));
        impulse.angular -= geometry.arms[1].cross(impulse.linear);
        (outcome.load, outcome.turned, outcome.error) =
            (impulse * cx.substep.dt().recip(), geometry.turned(), error);
    }

    pub fn write_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        let joint: &Joint = &cx.scene.joints[lanes.slot(lane)];
        let bodies = [lanes.row(0, lane), lanes.row(1, lane)];
        let (mut pulls, mut tension) = ([Vec3A::ZERO; 2], 0.0);
        for (index, spec) in joint.rows.iter().enumerate() {
            let place = self.place(joint, index);
            let (wide, size) = (&self.rows[place], joint.scale_of(spec));
            let mass = wide.step[lane];
            let row = Row {
                jacobian: wide.jacobian.map(|twist| twist.lane(lane)),
                bias: wide.bias.map(|bias| bias[lane]),
                compliance: 0.0,
                impulse: wide.impulse[lane],
                sag: if mass > 0.0 { cx.substep.sag.lock / (mass * size) } else { 0.0 },
            };
            pulls = [0, 1].map(|side| pulls[side] + row.jacobian[side].linear * row.impulse);
            if spec.gauge == Gauge::Of(Coordinate::Distance) {
                tension -= row.impulse;
            }
            let bounds = || &self.bounds[place - self.locks()];
            match spec.law {
                Law::Lock(_) => system.add(row, System::FREE, bodies, size),
                Law::Limit(..) => {
                    let lower = Row { impulse: row.impulse.max(0.0), ..row };
                    let bias = bounds().upper_bias.map(|bias| bias[lane]);
                    let upper = Row { impulse: row.impulse.min(0.0), bias, ..row };
                    system.add(
                        lower,
                        Cone::Interval { min: 0.0, max: f64::INFINITY },
                        bodies,
                        size,
                    );
                    system.add(
                        upper,
                        Cone::Interval { min: f64::NEG_INFINITY, max: 0.0 },
                        bodies,
                        size,
                    );
                }
                Law::Drive(_) => {
                    let (keep, max) = (bounds().keep[lane], f64::from(bounds().cap[lane]));
                    let compliance =
                        ((1.0 / keep - 1.0) / mass.max(f32::MIN_POSITIVE)).min(f32::MAX);
                    system.add(
                        Row { compliance, sag: 0.0, ..row },
                        Cone::Interval { min: -max, max },
                        bodies,
                        size,
                    );
                }
            }
        }

        if cx.substep.tension != Tension::Damped {
            return;
        }
        // A taut joint pulls its arms back into line, far faster than a substep can follow when the
        // load is heavy and the links light. Taken implicitly, that stiffness is a damper of h·p·r.
        // Only the part that the substep cannot follow is taken so, since damping costs energy.
        let geometry = geometry(joint, lanes, lane, cx);
        let dampers = &mut system.dampers;
        let mut damp = |strength: f32, line: Vec3A, jacobian: &dyn Fn(Vec3A) -> [Twist; 2]| {
            let (u, v) = line.normalize_or(Vec3A::X).any_orthonormal_pair();
            for across in [u, v] {
                let jacobian = jacobian(across);
                let excess = cx.substep.h * strength
                    - EXPLICIT_STIFFNESS / cx.movers.response(bodies, jacobian);
                if excess > 0.0 && excess.is_finite() {
                    dampers.push((
                        Row { jacobian, compliance: excess.recip(), ..Row::default() },
                        bodies,
                    ));
                }
            }
        };
        let [first, second] = geometry.arms;
        damp(pulls[0].dot(first), first, &|axis| [Twist::about(axis), Twist::ZERO]);
        damp(pulls[1].dot(second), second, &|axis| [Twist::ZERO, Twist::about(axis)]);
        let rope = if tension > 0.0 { tension / geometry.span.length() } else { 0.0 };
        damp(rope, geometry.span, &|across| {
            [-Twist::along(across, first), Twist::along(across, second)]
        });
    }

    pub fn read_rows(&mut self, lanes: &Lanes, lane: usize, cx: &Context, impulses: &mut Impulses) {
        let joint: &Joint = &cx.scene.joints[lanes.slot(lane)];
        for (index, spec) in joint.rows.iter().enumerate() {
            let (place, parts) =
                (self.place(joint, index), if matches!(spec.law, Law::Limit(..)) { 2 } else { 1 });
            self.rows[place].impulse[lane] = (0..parts).map(|_| impulses.take()).sum();
        }
    }
}
