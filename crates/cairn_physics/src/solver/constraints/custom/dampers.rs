//! The dampers that take a custom constraint's geometric stiffness implicitly.
//!
//! *Geometric stiffness* is the stiffness with which a loaded row pulls its bodies into line as its
//! Jacobian turns. The game turns the Jacobian only once a step, so a light body under a heavy load
//! would overshoot further each time. A *damper* is an extra row on the change of velocity since
//! the step began. It acts as added inertia, enough that the step is stable. It acts on relative
//! motion and on spin, and so hardly slows the swing of the load.
//!
//! A damper's *curvature* is its stiffness for each newton of load, and its *held substeps* are
//! those for which the Jacobians stay fixed. The direct solver and Newton's method use the dampers.
//! This code only computes them, and writes nothing.

use glam::Vec3A;

use super::CustomBundle;
use crate::custom::CustomConstraint;
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::Lanes;
use crate::solver::model::JointRow;
use crate::tuning::MAX_EXPLICIT_STIFFNESS;

/// The stiffness that needs no damper, in place of [`MAX_EXPLICIT_STIFFNESS`], for a row that holds
/// a body to something immovable. It is higher, since there the relative motion is the swing
/// itself, which a damper would slow.
const MAX_PENDULUM_STIFFNESS: f32 = 0.5;

/// Passes to `add` each damper that a constraint may need: two across its load, and three on the
/// spin of each body with a lever arm. Its first two bodies begin the step at these `velocities`.
pub(super) fn add_dampers(
    constraint: &CustomConstraint,
    velocities: [Twist; 2],
    cx: &Context,
    mut add: impl FnMut(JointRow),
) {
    let bodies = [0, 1].map(|side| &cx.input.bodies[constraint.bodies[side]]);
    let arms =
        [0, 1].map(|side| bodies[side].pose.rotation * constraint.local_arm(side, bodies[side]));
    // The number of substeps in the whole step, even if this is an interval of a subdivided one.
    let step = (cx.substep.count << cx.input.halvings) as f32;
    let mut add_damper =
        |jacobian: [Twist; 2], curvature: f32, held_substeps: f32, explicit_stiffness| {
            let bias = -(jacobian[0].dot(velocities[0]) + jacobian[1].dot(velocities[1]));
            add(JointRow {
                jacobian,
                bias,
                curvature,
                held_substeps,
                explicit_stiffness,
                ..JointRow::between(arms, Vec3A::X)
            });
        };
    let (direction, curvature) = bend_of_load(constraint, usize::from(!bodies[0].is_dynamic()));
    if curvature > 0.0 {
        let (u, v) = direction.any_orthonormal_pair();
        let is_link = bodies.iter().all(|body| body.is_dynamic());
        let explicit = if is_link { MAX_EXPLICIT_STIFFNESS } else { MAX_PENDULUM_STIFFNESS };
        for across in [u, v] {
            add_damper(JointRow::between(arms, across).jacobian, curvature, step, explicit);
        }
    }
    for side in (0..2).filter(|&side| bodies[side].is_dynamic()) {
        // An anchor is a point of the body that the Jacobians are given about, and its arm turns in
        // every substep. Any other arm is known only from the Jacobians, which do not show the part
        // of it that lies along the force. So it is taken to reach at least to the body's ends.
        let (arm, held_substeps) = match (constraint.anchors[side], longest_arm(constraint, side)) {
            (Some(_), _) => (arms[side].length(), 1.0),
            (None, 0.0) => continue,
            (None, arm) => (arm.max(bodies[side].reach()), step),
        };
        for axis in Vec3A::AXES.into_iter().filter(|_| arm > 0.0) {
            let mut jacobian = [Twist::ZERO; 2];
            jacobian[side] = Twist::about(axis);
            add_damper(jacobian, arm, held_substeps, MAX_EXPLICIT_STIFFNESS);
        }
    }
}

impl<S: Simd> CustomBundle<S> {
    /// All the dampers of the constraint in a SIMD lane, whether its load needs them or not.
    pub(super) fn dampers_of(&self, lane: usize) -> impl Iterator<Item = JointRow> {
        self.dampers.iter().filter(move |damper| damper.0 == lane).map(|damper| damper.1)
    }

    /// The dampers that a lane's present impulses need, each with its compliance.
    pub(super) fn needed_dampers(
        &self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
    ) -> impl Iterator<Item = JointRow> {
        let bodies = [0, 1].map(|side| lanes.body_index(side, lane));
        let side = usize::from(!cx.layout.owned().contains(&bodies[0]));
        let pulls =
            self.rows.iter().map(|row| row.jacobian[side].linear.lane(lane) * row.impulse[lane]);
        let tension = pulls.sum::<Vec3A>().length();
        self.dampers_of(lane).filter_map(move |damper| {
            let inverse_mass = cx.bodies.inverse_effective_mass(bodies, damper.jacobian);
            let [implicit, explicit] = damper.damping();
            let damping = implicit * self.h * tension - explicit / inverse_mass;
            (damping > 0.0 && damping.is_finite())
                .then(|| JointRow { compliance: damping.recip(), ..damper })
        })
    }

    /// How far the dampers, which PGS lacks, would have held a lane's bodies back in the step, as a
    /// share of the smaller body's size. It counts as an error, so that Newton's method takes over
    /// in time.
    pub(super) fn undamped_error(&self, lanes: &Lanes, lane: usize, cx: &Context) -> f32 {
        let bodies = [0, 1].map(|side| lanes.body_index(side, lane));
        let ends = cx.input.custom[lanes.slot(lane)].bodies.map(|body| &cx.input.bodies[body]);
        let sizes = ends[..2].iter().filter(|body| body.is_dynamic()).map(|body| body.size);
        let overshoot = |JointRow { jacobian, bias, compliance, curvature, .. }| {
            let moved = [0, 1].map(|i| jacobian[i].dot(cx.bodies.displacements[bodies[i]]));
            let inverse_mass = cx.bodies.inverse_effective_mass(bodies, jacobian);
            // The curvature of a damper on spin is the arm that it steadies.
            let arm = if jacobian[1].linear == Vec3A::ZERO { curvature } else { 1.0 };
            let surplus = moved[0] + moved[1] + bias * cx.substep.dt();
            arm * surplus.abs() * inverse_mass / (inverse_mass + compliance)
        };
        self.needed_dampers(lanes, lane, cx).map(overshoot).fold(0.0, f32::max)
            / sizes.fold(f32::INFINITY, f32::min)
    }
}

/// The direction of the force on one side, and the mean curvature of the rows that bear it. Without
/// a force, they are those of the most curved row, which may be a rope that is about to snap taut.
fn bend_of_load(constraint: &CustomConstraint, side: usize) -> (Vec3A, f32) {
    let rows = constraint.rows.iter().zip(&constraint.rates);
    let (mut force, mut load, mut stiffness) = (Vec3A::ZERO, 0.0, 0.0);
    for (row, rate) in rows.clone() {
        let part = row.jacobian[side].linear * row.force;
        force += part;
        load += part.length();
        stiffness += part.length() * rate.curvature;
    }
    if let Some(direction) = force.try_normalize() {
        return (direction, stiffness / load);
    }
    let most_curved = rows.max_by(|a, b| a.1.curvature.total_cmp(&b.1.curvature));
    most_curved.map_or((Vec3A::X, 0.0), |(row, rate)| {
        (row.jacobian[side].linear.normalize_or(Vec3A::X), rate.curvature)
    })
}

/// The longest lever arm of the rows on one side, in metres. Rows that are mainly torques, with
/// under half the greatest linear part, have none.
fn longest_arm(constraint: &CustomConstraint, side: usize) -> f32 {
    let parts = constraint.rows.iter().map(|row| row.jacobian[side]);
    let least = 0.5 * parts.clone().map(|part| part.linear.length()).fold(0.0, f32::max);
    let forces = parts.filter(|part| part.linear.length() > least);
    forces.map(|part| part.angular.length() / part.linear.length()).fold(0.0, f32::max)
}
