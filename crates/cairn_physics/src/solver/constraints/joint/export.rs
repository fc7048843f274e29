//! From a joint bundle back to joints, and to and from plain rows.

use cairn_ccp::Cone;
use glam::Vec3A;

use super::JointBundle;
use super::geometry::Origins;
use super::pivot::Pivot;
use crate::Coordinate;
use crate::body::GeometricStiffness;
use crate::joint::{ANGLE_SCALE, Joint, RowCoordinate, RowMode};
use crate::math::{Twist, max, min};
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::Lanes;
use crate::solver::layout::Records;
use crate::solver::model::Tension;
use crate::solver::model::{Impulses, Row, System};
use crate::tuning::{EXPLICIT_STIFFNESS, MAX_REMEMBERED, SHALLOW};

/// How a step left a joint. Its rows stay those of the last substep, so that they can still be stated.
pub(crate) struct Ending<S: Simd> {
    /// From the first frame to the second.
    gap: WideVec<S>,
    /// The mean load on the second body.
    pub load: WideTwist<S>,
    /// The geometric stiffness against turning each body, and against moving either across a rope or rod.
    turning: [Wide<S>; 2],
    across: Wide<S>,
    /// How far it turned about X.
    turned: Wide<S>,
}

impl<S: Simd> Ending<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let load = WideTwist::zero(simd);
        Self {
            gap: load.linear,
            load,
            turning: [load.linear.x; 2],
            across: load.linear.x,
            turned: load.linear.x,
        }
    }
}

impl<S: Simd> JointBundle<S> {
    /// Reads the joints at their final poses. Returns the worst violation of each, by its scale.
    #[inline(always)]
    pub(crate) fn measure(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Wide<S> {
        let (origins, zero) = (self.mounts.origins(simd, lanes, cx), Wide::splat(simd, 0.0));
        let geometry = self.mounts.geometry(simd, &origins, lanes, cx);
        let Origins { arms, span: gap, .. } = origins;
        let mut impulse = WideTwist::along(self.pivot.total + self.pivot.impulse, arms[1]);
        let widest = gap.x.abs().at_least(gap.y.abs()).at_least(gap.z.abs());
        let mut error = self.pivot.present.select(widest / self.size, zero);
        for i in 0..self.rows.len() {
            let (reading, bounded) = (self.read(simd, i, &geometry), i.checked_sub(self.locks()));
            let row = &mut self.rows[i];
            let below = row.target - reading.value;
            let violation = match bounded.map(|bounded| &self.bounds[bounded]) {
                None => below.abs(),
                Some(bounds) => {
                    bounds.driven.select(zero, below.at_least(reading.value - bounds.max))
                }
            };
            error = (violation / row.angular.select(zero.filled(ANGLE_SCALE), self.size))
                .at_least(error);
            impulse = impulse + reading.jacobian[1] * (row.total + row.impulse);
            row.value = reading.value;
        }
        impulse.angular = impulse.angular - arms[1].cross(impulse.linear);
        let load = impulse * zero.filled(cx.substep.dt().recip());
        let tension =
            -load.linear.dot(gap) * gap.dot(gap).at_least(self.size * self.size).recip_or_zero();
        let across = tension.abs();
        let turning = [-load.linear.dot(arms[0]), load.linear.dot(arms[1])];
        self.ending = Ending { gap, load, turning, across, turned: geometry.turned() };
        error
    }

    /// What the pivot goes on remembering: as much of γ̄ as its present impulse bears out.
    #[inline(always)]
    fn kept_pivot_load(&self) -> WideVec<S> {
        let Pivot { impulse, remembered, .. } = self.pivot;
        let borne = impulse.dot(remembered) * remembered.dot(remembered).recip_or_zero();
        let kept = remembered * (borne * MAX_REMEMBERED).at_least(0.0).at_most(1.0);
        impulse.or_else(Mask::from_bitmask(borne.simd, self.direct.into()), kept)
    }

    #[inline(always)]
    pub(crate) fn write_joints(&self, inverse_h: f32, mut joints: Records<Joint>) {
        let Ending { gap, load, turning, across, turned } = self.ending;
        let (gaps, loads, impulses) = (gap.scatter(), load.scatter(), self.pivot.impulse.scatter());
        let remembered = self.kept_pivot_load().scatter();
        for lane in 0..LANES {
            let Some(joint) = joints.get(lane) else { continue };
            joint.geometric_stiffness = Default::default();
            if !(loads[lane].is_finite() && turned[lane].is_finite()) {
                continue;
            }
            let is_spring = joint.bounds_distance() && !self.is_direct(lane);
            let linear = if is_spring { across[lane] } else { 0.0 };
            joint.geometric_stiffness = turning
                .map(|turning| GeometricStiffness { linear, angular: turning[lane].max(0.0) });
            joint.load = loads[lane];
            joint.turns += turned[lane];
            if let Some(pivot) = &mut joint.pivot {
                (pivot.gap, pivot.force) = (gaps[lane], impulses[lane] * inverse_h);
                pivot.remembered = remembered[lane] * inverse_h;
            }
            for index in 0..joint.rows.len() {
                let (solved, row) = (&self.rows[self.place(joint, index)], &mut joint.rows[index]);
                (row.value, row.force) = (solved.value[lane], solved.impulse[lane] * inverse_h);
                let most = MAX_REMEMBERED * row.force;
                row.remembered = match (self.is_direct(lane), row.mode) {
                    (true, RowMode::Lock(_)) => row.force,
                    (true, _) => 0.0,
                    (false, _) => min(
                        max(solved.remembered[lane] * inverse_h, min(most, 0.0)),
                        max(most, 0.0),
                    ),
                };
            }
        }
    }

    pub(crate) fn write_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        let joint: &Joint = &cx.input.joints[lanes.slot(lane)];
        let bodies = [lanes.row(0, lane), lanes.row(1, lane)];
        let first_block = system.blocks.len();
        system.leverage = system.leverage.max(joint.leverage());
        let (mut pulls, mut tension) = ([Vec3A::ZERO; 2], 0.0);
        let [first, second] = self.pivot.arms.map(|arm| arm.lane(lane));
        let shallow = |size: f32| SHALLOW * size * cx.substep.limit_rate;
        let sag = |mass: f32, size: f32| {
            if mass > 0.0 && !self.is_direct(lane) {
                cx.substep.lock.sag / (mass * size)
            } else {
                0.0
            }
        };
        if joint.pivot.is_some() {
            let (impulse, masses) =
                (self.pivot.impulse.lane(lane), self.pivot.effective_masses.lane(lane));
            pulls = [-impulse, impulse];
            for (i, axis) in Vec3A::AXES.into_iter().enumerate() {
                let row = Row {
                    jacobian: [-Twist::along(axis, first), Twist::along(axis, second)],
                    bias: self.pivot.bias.map(|bias| bias.lane(lane)[i]),
                    correction: 0.0,
                    compliance: 0.0,
                    impulse: impulse[i],
                    sag: sag(masses[i], joint.size),
                };
                system.add(
                    with_correction(row, shallow(joint.size)),
                    System::FREE,
                    bodies,
                    joint.size,
                );
            }
        }
        for (index, spec) in joint.rows.iter().enumerate() {
            let place = self.place(joint, index);
            let (wide, size) = (&self.rows[place], joint.scale_of(spec));
            let mass = wide.effective_mass[lane];
            let row = Row {
                jacobian: wide.jacobian.map(|twist| twist.lane(lane)),
                bias: wide.bias.map(|bias| bias[lane]),
                correction: 0.0,
                compliance: 0.0,
                impulse: wide.impulse[lane],
                sag: sag(mass, size),
            };
            pulls = [0, 1].map(|side| pulls[side] + row.jacobian[side].linear * row.impulse);
            if spec.coordinate == RowCoordinate::Of(Coordinate::Distance) {
                tension -= row.impulse;
            }
            let bounds = || &self.bounds[place - self.locks()];
            match spec.mode {
                RowMode::Lock(_) => {
                    system.add(with_correction(row, shallow(size)), System::FREE, bodies, size)
                }
                RowMode::Limit(..) => {
                    let lower = Row { impulse: row.impulse.max(0.0), ..row };
                    let bias = bounds().upper_bias.map(|bias| bias[lane]);
                    let upper = Row { impulse: row.impulse.min(0.0), bias, ..row };
                    system.add(
                        with_correction(lower, shallow(size)),
                        Cone::Interval { min: 0.0, max: f64::INFINITY },
                        bodies,
                        size,
                    );
                    system.add(
                        with_correction(upper, shallow(size)),
                        Cone::Interval { min: f64::NEG_INFINITY, max: 0.0 },
                        bodies,
                        size,
                    );
                }
                RowMode::Drive(_) => {
                    let (mass_scale, max) =
                        (bounds().mass_scale[lane], f64::from(bounds().cap[lane]));
                    let compliance =
                        ((1.0 / mass_scale - 1.0) / mass.max(f32::MIN_POSITIVE)).min(f32::MAX);
                    system.add(
                        Row { compliance, sag: 0.0, ..row },
                        Cone::Interval { min: -max, max },
                        bodies,
                        size,
                    );
                }
            }
        }

        system.blocks[first_block..].iter_mut().for_each(|block| block.carrier = lanes.carrier());

        if cx.substep.tension != Tension::Damped {
            return;
        }
        // A taut joint pulls its arms back into line, far faster than a substep can follow when the
        // load is heavy and the links light. Taken implicitly, that stiffness is a damper of h·p·r.
        // Only the part that the substep cannot follow is taken so, since damping costs energy. And
        // only a change of motion is damped.
        let dampers = &mut system.dampers;
        let mut damp =
            |strength: f32, line: Vec3A, steady: Vec3A, jacobian: &dyn Fn(Vec3A) -> [Twist; 2]| {
                let (u, v) = line.normalize_or(Vec3A::X).any_orthonormal_pair();
                for across in [u, v] {
                    let jacobian = jacobian(across);
                    let excess = cx.substep.h * strength
                        - EXPLICIT_STIFFNESS / cx.bodies.response(bodies, jacobian);
                    if excess > 0.0 && excess.is_finite() {
                        dampers.push((
                            Row {
                                jacobian,
                                bias: [-steady.dot(across); 2],
                                compliance: excess.recip(),
                                ..Row::default()
                            },
                            bodies,
                        ));
                    }
                }
            };
        let (span, spins) =
            (self.span.lane(lane), bodies.map(|row| cx.bodies.rows[row].start.angular));
        damp(pulls[0].dot(first), pulls[0], spins[0], &|axis| [Twist::about(axis), Twist::ZERO]);
        damp(pulls[1].dot(second), pulls[1], spins[1], &|axis| [Twist::ZERO, Twist::about(axis)]);
        let rope = if tension > 0.0 { tension / span.length() } else { 0.0 };
        damp(rope, span, self.swing.lane(lane).cross(span), &|across| {
            [-Twist::along(across, first), Twist::along(across, second)]
        });
    }

    pub(crate) fn read_rows(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut Impulses,
    ) {
        let joint: &Joint = &cx.input.joints[lanes.slot(lane)];
        for axis in 0..if joint.pivot.is_some() { 3 } else { 0 } {
            self.pivot.impulse.axis(axis)[lane] = impulses.take();
        }
        for (index, spec) in joint.rows.iter().enumerate() {
            let (place, parts) = (
                self.place(joint, index),
                if matches!(spec.mode, RowMode::Limit(..)) { 2 } else { 1 },
            );
            self.rows[place].impulse[lane] = (0..parts).map(|_| impulses.take()).sum();
        }
    }
}

/// A row whose push, up to this speed, is left to the least-squares step.
fn with_correction(row: Row, most: f32) -> Row {
    Row { correction: row.push().clamp(-most, most), ..row }
}
