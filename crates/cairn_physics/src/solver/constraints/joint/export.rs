//! Exports single joints from their bundles as the scalar rows of a [`System`], and imports the
//! impulses that solve it. The global solvers of refinement work on that form.
//!
//! A *bundle* holds eight constraints of one kind, one in each SIMD lane. The *pivot* is a joint's
//! point-to-point constraint, and its *locks* are its other equality rows. *Geometric stiffness* is
//! the stiffness with which a loaded joint pulls its bodies into line.
//!
//! A *drive* is a motor or a spring, and h is the length of a substep. An export writes only the
//! system, and an import only one lane's impulses.

use cairn_ccp::Cone;
use glam::Vec3A;

use super::JointBundle;
use crate::Coordinate;
use crate::joint::{Joint, RowCoordinate, RowMode};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::Lanes;
use crate::solver::model::{GeometricStiffnessMode, ImpulseReader, Row, System};
use crate::tuning::{MAX_EXPLICIT_STIFFNESS, MAX_SHALLOW_ERROR};

/// The linear impulses of a joint in one substep, which give it geometric stiffness.
struct Pulls {
    /// The sum over all rows, on each body.
    on_bodies: [Vec3A; 2],
    /// The impulse with which a rope or rod pulls its ends together.
    tension: f32,
}

impl<S: Simd> JointBundle<S> {
    /// Adds a lane's rows to `system`: the pivot, then one row for each lock and drive and two for
    /// each limit. Any dampers for geometric stiffness are queued too.
    pub(crate) fn write_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        let joint: &Joint = &cx.input.joints[lanes.slot(lane)];
        let bodies = [lanes.body_index(0, lane), lanes.body_index(1, lane)];
        let first_block = system.blocks.len();
        system.leverage = system.leverage.max(joint.leverage());
        let (mut pulls, mut tension) = ([Vec3A::ZERO; 2], 0.0);
        let [first, second] = self.pivot.arms.map(|arm| arm.lane(lane));
        // The part of a bias that is due to a small error, and is left to a least-squares
        // correction after the solve.
        let max_correction = |size: f32| MAX_SHALLOW_ERROR * size * cx.substep.limit_bias_rate;
        // How far PGS would let a row deflect for each newton, as a share of `size`. A joint that
        // the direct solver takes is rigid.
        let relative_compliance = |mass: f32, size: f32| {
            if mass > 0.0 && !self.is_direct(lane) {
                cx.substep.joint_softness.unit_mass_compliance / (mass * size)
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
                    relative_compliance: relative_compliance(masses[i], joint.size),
                };
                system.add_row(
                    row.with_correction(max_correction(joint.size)),
                    System::UNBOUNDED,
                    bodies,
                    joint.size,
                );
            }
        }
        for (index, joint_row) in joint.rows.iter().enumerate() {
            let row_index = self.row_index(joint, index);
            let (wide, size) = (&self.rows[row_index], joint.scale_of(joint_row));
            let mass = wide.effective_mass[lane];
            let row = Row {
                jacobian: wide.jacobian.map(|twist| twist.lane(lane)),
                bias: wide.bias.map(|bias| bias[lane]),
                correction: 0.0,
                compliance: 0.0,
                impulse: wide.impulse[lane],
                relative_compliance: relative_compliance(mass, size),
            };
            pulls = [0, 1].map(|side| pulls[side] + row.jacobian[side].linear * row.impulse);
            if joint_row.coordinate == RowCoordinate::Of(Coordinate::Distance) {
                tension -= row.impulse;
            }
            let bounds = || &self.bounds[row_index - self.lock_count()];
            match joint_row.mode {
                RowMode::Lock(_) => system.add_row(
                    row.with_correction(max_correction(size)),
                    System::UNBOUNDED,
                    bodies,
                    size,
                ),
                RowMode::Limit(..) => {
                    let lower = Row { impulse: row.impulse.max(0.0), ..row };
                    let bias = bounds().upper_bias.map(|bias| bias[lane]);
                    let upper = Row { impulse: row.impulse.min(0.0), bias, ..row };
                    system.add_row(
                        lower.with_correction(max_correction(size)),
                        Cone::Interval { min: 0.0, max: f64::INFINITY },
                        bodies,
                        size,
                    );
                    system.add_row(
                        upper.with_correction(max_correction(size)),
                        Cone::Interval { min: f64::NEG_INFINITY, max: 0.0 },
                        bodies,
                        size,
                    );
                }
                RowMode::Drive(_) => {
                    let (mass_scale, max) =
                        (bounds().mass_scale[lane], f64::from(bounds().max_impulse[lane]));
                    let compliance =
                        ((1.0 / mass_scale - 1.0) / mass.max(f32::MIN_POSITIVE)).min(f32::MAX);
                    system.add_row(
                        Row { compliance, relative_compliance: 0.0, ..row },
                        Cone::Interval { min: -max, max },
                        bodies,
                        size,
                    );
                }
            }
        }

        if let Some(carrier) = lanes.carrier() {
            // A gear's carrier, the third body that holds its axles, takes the opposite of the
            // torques on the two wheels.
            for block in first_block..system.blocks.len() {
                let [first, second] = system.rows[system.blocks[block].rows.start].jacobian;
                system.set_third_body(block, carrier, system.third_jacobians.len());
                system.third_jacobians.push(Twist::about(-(first.angular + second.angular)));
            }
        }

        if cx.substep.geometric_stiffness == GeometricStiffnessMode::AddDampers {
            self.add_dampers(lane, bodies, cx, Pulls { on_bodies: pulls, tension }, system);
        }
    }

    /// Queues the damper rows that take a joint's geometric stiffness implicitly.
    ///
    /// A taut joint pulls its arms back into line, far faster than a substep can follow when the
    /// load is heavy and the bodies light. Under implicit Euler, the stiffness of the impulse p at
    /// the arm r is a damper of h·p·r. Damping costs energy, so the damper takes only the part that
    /// the substep cannot follow, and acts only on the change of motion since the step began.
    fn add_dampers(
        &self,
        lane: usize,
        bodies: [usize; 2],
        cx: &Context,
        Pulls { on_bodies: pulls, tension }: Pulls,
        system: &mut System,
    ) {
        let [first, second] = self.pivot.arms.map(|arm| arm.lane(lane));
        let dampers = &mut system.dampers;
        // Damps both directions across `line`. `stiffness` is h·k for the geometric stiffness k,
        // since it comes from an impulse and not a force.
        let mut add_damper = |stiffness: f32,
                              line: Vec3A,
                              start_velocity: Vec3A,
                              jacobian: &dyn Fn(Vec3A) -> [Twist; 2]| {
            let (u, v) = line.normalize_or(Vec3A::X).any_orthonormal_pair();
            for across in [u, v] {
                let jacobian = jacobian(across);
                let excess = cx.substep.h * stiffness
                    - MAX_EXPLICIT_STIFFNESS / cx.bodies.inverse_effective_mass(bodies, jacobian);
                if excess > 0.0 && excess.is_finite() {
                    dampers.push((
                        Row {
                            jacobian,
                            bias: [-start_velocity.dot(across); 2],
                            compliance: excess.recip(),
                            ..Row::default()
                        },
                        bodies,
                    ));
                }
            }
        };
        let (separation, spins) = (
            self.separation.lane(lane),
            bodies.map(|index| cx.bodies.entries[index].step_start_velocity.angular),
        );
        add_damper(pulls[0].dot(first), pulls[0], spins[0], &|axis| {
            [Twist::about(axis), Twist::ZERO]
        });
        add_damper(pulls[1].dot(second), pulls[1], spins[1], &|axis| {
            [Twist::ZERO, Twist::about(axis)]
        });
        let rope_stiffness = if tension > 0.0 { tension / separation.length() } else { 0.0 };
        add_damper(
            rope_stiffness,
            separation,
            self.swing_velocity.lane(lane).cross(separation),
            &|across| [-Twist::along(across, first), Twist::along(across, second)],
        );
    }

    /// Reads back the impulses of the rows that [`write_rows`](Self::write_rows) added for a lane.
    pub(crate) fn read_rows(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut ImpulseReader,
    ) {
        let joint: &Joint = &cx.input.joints[lanes.slot(lane)];
        for axis in 0..if joint.pivot.is_some() { 3 } else { 0 } {
            self.pivot.impulse.axis_mut(axis)[lane] = impulses.take();
        }
        for (index, joint_row) in joint.rows.iter().enumerate() {
            let (row_index, row_count) = (
                self.row_index(joint, index),
                if matches!(joint_row.mode, RowMode::Limit(..)) { 2 } else { 1 },
            );
            self.rows[row_index].impulse[lane] = (0..row_count).map(|_| impulses.take()).sum();
        }
    }
}
