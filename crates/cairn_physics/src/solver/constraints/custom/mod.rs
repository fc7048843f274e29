//! Custom constraints, for eight at a time: rows on three bodies, whose Jacobians the user gives.
//!
//! A *bundle* holds one constraint in each SIMD lane. It sorts the rows into three sections: the
//! *locks* (rigid equations), the friction cones of three rows each, and the other single rows. It
//! keeps an LDLᵀ factor of the locks' Delassus matrix W = JM⁻¹Jᵀ.
//!
//! A Jacobian J keeps its value at the [`mean_time`] through the step, except that the arms to its
//! *anchors*, the points of the bodies that it is given about, turn in every substep. A row's error
//! C is advanced by J·Δx, for the bodies' displacements Δx since the step began. h is the length of
//! a substep.
//!
//! This file updates the rows between substeps and measures their errors, and `pgs::custom`
//! iterates on them. Only `store` writes to the world: each row's force, impulse and drift.

mod anchors;
mod assembly;
mod dampers;
mod direct;
mod export;

use std::ops::Range;

use anchors::{Anchors, add_moments};

use super::direct::DirectLanes;
use super::{Bundle, Context, WideInverseMass};
use crate::custom::{CustomConstraint, CustomRow, RowSet};
use crate::math::Twist;
use crate::simd::*;
use crate::solver::layout::{Lanes, Records};
use crate::solver::model::{Goal, ImpulseReader, JointRow, Substep, System};
use crate::tuning::REDUNDANCY_TOLERANCE;

/// A velocity, an impulse or a Jacobian, for each of a constraint's three bodies.
pub(crate) type TwistTriple<S> = [WideTwist<S>; 3];

/// One row of each lane, whose velocity is `u = Jv + bias + compliance·γ`.
pub(crate) struct WideRow<S: Simd> {
    /// J.
    pub jacobian: TwistTriple<S>,
    /// M⁻¹Jᵀ: the bodies' change of velocity for a unit impulse.
    pub response: TwistTriple<S>,
    /// The accumulated impulse γ of this substep.
    pub impulse: Wide<S>,
    /// `1/(Wᵢᵢ + compliance)` or, for a lock, one over its entry of D. It is zero where the row is
    /// absent or redundant.
    pub effective_mass: Wide<S>,
    /// The bias for each [`Goal`]: with the push that corrects errors, and without it (*relaxing*).
    pub bias: [Wide<S>; 2],
    /// The velocity per unit of impulse.
    pub compliance: Wide<S>,
    /// The least and the greatest impulse.
    pub bounds: [Wide<S>; 2],
    /// The friction coefficient, if the row is the normal of a cone.
    pub friction: Wide<S>,
    /// The sum of the impulses of the substeps before this one.
    total_impulse: Wide<S>,
    /// The error at the start of the step.
    start_error: Wide<S>,
    /// J·Δx at the start of the present substep.
    moved: Wide<S>,
    /// The *drift*: what the step has added to the error. `measure_error` sets it.
    drift: Wide<S>,
    /// The target speed.
    speed: Wide<S>,
    /// (dJ/dt)·v: the error's second time derivative without any force.
    curvature: Wide<S>,
    /// What the bias gains in this substep so that each anchor follows the chord of its arc, and
    /// not the tangent.
    chord: Wide<S>,
    /// β: the speed that is asked for each unit of error, in 1/s.
    bias_rate: Wide<S>,
    /// One over the scale that the row's error is measured against, or zero if it may give way.
    inverse_scale: Wide<S>,
    /// The lanes in which a positive error is a gap, across which there is no force.
    has_gap: Mask<S>,
}

/// How many rows each section has.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sections {
    locks: usize,
    cone_rows: usize,
    singles: usize,
}

impl Sections {
    pub fn locks(self) -> Range<usize> {
        0..self.locks
    }

    pub fn cones(self) -> Range<usize> {
        self.locks..self.locks + self.cone_rows
    }

    pub fn singles(self) -> Range<usize> {
        self.cones().end..self.cones().end + self.singles
    }

    /// The count of the section that a row belongs to.
    #[inline(always)]
    fn count_for(&mut self, row: &CustomRow) -> &mut usize {
        match row.set {
            RowSet::Cone { .. } | RowSet::Tangent => &mut self.cone_rows,
            _ if row.is_lock() => &mut self.locks,
            _ => &mut self.singles,
        }
    }

    /// A function that gives each row of one constraint, in turn, its index in the bundle.
    #[inline(always)]
    fn indexer(self) -> impl FnMut(&CustomRow) -> usize {
        let mut next =
            Self { locks: 0, cone_rows: self.cones().start, singles: self.singles().start };
        move |row| {
            let index = next.count_for(row);
            *index += 1;
            *index - 1
        }
    }
}

/// Eight custom constraints, one in each lane.
pub(crate) struct CustomBundle<S: Simd> {
    /// The rows, section by section. A lane's spare rows are zero.
    pub rows: Vec<WideRow<S>>,
    pub sections: Sections,
    /// The entries of L below its diagonal, at [`factor_index`].
    pub factor: Vec<Wide<S>>,
    /// Whether the biases are those of the bodies' present poses.
    pub is_current: bool,
    /// The lanes that the direct solver of trees takes, a bit for each. PGS leaves their errors
    /// alone.
    pub direct_lanes: u8,
    /// The lanes that may be solved directly.
    suits_tree: u8,
    /// For each of the first two sides, the lanes in which its body is static.
    is_static: [u8; 2],
    /// The [`dampers`] of all lanes in turn, each with its lane. They are extra rows that keep a
    /// light body stable under a heavy load.
    dampers: Vec<(usize, JointRow)>,
    /// The length of a substep, in seconds.
    h: f32,
    anchors: Option<Anchors<S>>,
    /// How many substeps lie before the present one.
    substeps_done: u32,
    /// Working memory of the assembly: for each row and lane, the row's index in its constraint.
    sources: Vec<[u8; LANES]>,
}

/// t̄: the mean time of a step's impulses, which act at the start of each substep. A Jacobian from
/// that instant does no work on a body that follows a bend.
#[inline(always)]
fn mean_time(substep: &Substep) -> f32 {
    0.5 * (substep.dt() - substep.h)
}

/// The index of Lᵢⱼ, for j < i.
#[inline(always)]
pub(crate) fn factor_index(i: usize, j: usize) -> usize {
    i * (i - 1) / 2 + j
}

#[inline(always)]
pub(crate) fn dot<S: Simd>(a: &TwistTriple<S>, b: &TwistTriple<S>) -> Wide<S> {
    a[0].dot(b[0]) + a[1].dot(b[1]) + a[2].dot(b[2])
}

impl<S: Simd> WideRow<S> {
    /// Adds the effect of an impulse of this row to the velocities `bodies`.
    #[inline(always)]
    pub fn apply(&self, impulse: Wide<S>, bodies: &mut TwistTriple<S>) {
        for side in 0..3 {
            bodies[side] = bodies[side] + self.response[side] * impulse;
        }
    }

    /// What the first t = `time` seconds of the step add to the error, given J·Δx as `moved`, and
    /// the mean time t̄:
    ///
    /// ```text
    /// ΔC = J·Δx − speed·t + curvature·t(t/2 − t̄)
    /// ```
    #[inline(always)]
    fn drift_at(&self, moved: Wide<S>, time: f32, substep: &Substep) -> Wide<S> {
        moved - self.speed * time + self.curvature * (time * (0.5 * time - mean_time(substep)))
    }

    /// By how much the row is violated after a step that has `moved` it by J·Δx. A rigid row's
    /// violation is its position error. A spring's is the last substep's u, which a solution makes
    /// zero, times the length of the step. That counts because under PGS a spring on a light body
    /// that something else holds lags, and so adds energy.
    #[inline(always)]
    fn violation(&self, moved: Wide<S>, substep: &Substep) -> Wide<S> {
        let law = self.bias[Goal::Push as usize] + self.compliance * self.impulse;
        let residual = ((moved - self.moved) * substep.inverse_h + law) * substep.dt();
        let is_spring = self.compliance.simd_gt(0.0);
        let error = is_spring.select(residual, self.start_error + self.drift);
        let is_one_sided = self.has_gap & !(is_spring & self.impulse.simd_gt(0.0));
        is_one_sided.select(-error, error.abs())
    }

    /// Sets the biases b of the substep that begins t = `time` seconds into the step with this
    /// error C:
    ///
    /// ```text
    /// b = chord + curvature·(t + h/2 − t̄) − speed + β·C,    with C/h for β·C across a gap
    /// ```
    ///
    /// A rigid row's term β·C is capped, and left out when relaxing.
    #[inline(always)]
    fn set_biases(&mut self, error: Wide<S>, time: f32, substep: &Substep) {
        let base = self.curvature * (time + 0.5 * substep.h - mean_time(substep)) + self.chord
            - self.speed;
        let (push, cap) = (error * self.bias_rate, substep.max_joint_push_speed);
        let is_spring = self.compliance.simd_gt(0.0);
        let pushed = is_spring.select(push, push.at_least(-cap).at_most(cap));
        let relaxed = is_spring.select(push, push.splat_like(0.0));
        let opening = is_spring.select(error, error * self.inverse_scale - substep.limit_slop);
        let is_open = self.has_gap & opening.simd_gt(0.0);
        let closing = error * substep.inverse_h;
        self.bias =
            [base + is_open.select(closing, pushed), base + is_open.select(closing, relaxed)];
    }
}

impl<S: Simd> CustomBundle<S> {
    /// The Δx for which J·Δx is how far each row has moved in the step.
    #[inline(always)]
    fn displacements(&self, simd: S, lanes: &Lanes, cx: &Context) -> TwistTriple<S> {
        let mut displacements = lanes.gather_three(simd, &cx.bodies.displacements);
        if let Some(anchors) = &self.anchors {
            anchors.add_arcs(simd, lanes, cx, &mut displacements);
        }
        displacements
    }

    /// Counts the impulses of the substep that has ended.
    #[inline(always)]
    pub fn end_substep(&mut self) {
        self.substeps_done += 1;
        for row in &mut self.rows {
            row.total_impulse += row.impulse;
        }
    }

    /// Whether the Jacobians change from one substep to the next.
    #[inline(always)]
    pub fn has_anchors(&self) -> bool {
        self.anchors.is_some()
    }

    /// Brings the Jacobians and the biases up to date for the next substep.
    #[inline(always)]
    pub fn begin_substep(&mut self, simd: S, lanes: &Lanes, cx: &Context) {
        if let Some(anchors) = &mut self.anchors {
            let (changes, chords) =
                (anchors.turn(simd, lanes, cx), anchors.chords(simd, lanes, cx));
            for row in &mut self.rows {
                add_moments(&mut row.jacobian, &changes);
                row.chord = dot(&row.jacobian, &chords);
            }
        }
        if cx.bodies.inertia_changed || self.has_anchors() {
            self.factorise(simd, lanes, cx);
        }
        self.is_current = true;
        let time = self.substeps_done as f32 * cx.substep.h;
        let displacements = self.displacements(simd, lanes, cx);
        for row in &mut self.rows {
            row.moved = dot(&row.jacobian, &displacements);
            let drift = row.drift_at(row.moved, time, cx.substep);
            row.set_biases(row.start_error + drift, time, cx.substep);
        }
    }

    /// Computes each row's response and effective mass, and the factor of the locks:
    ///
    /// ```text
    /// Lᵢⱼ = (Wᵢⱼ − Σₖ LᵢₖDₖLⱼₖ)/Dⱼ,    Dᵢ = Wᵢᵢ − Σⱼ Lᵢⱼ²Dⱼ,    k < j < i
    /// ```
    #[inline(never)]
    fn factorise(&mut self, simd: S, lanes: &Lanes, cx: &Context) {
        simd.vectorize(
            #[inline(always)]
            || {
                let table = &cx.bodies.inverse_masses;
                let [a, b] = WideInverseMass::gather(simd, lanes, table);
                let c = WideInverseMass::gather_side(simd, lanes, 2, table);
                self.factor.clear();
                for i in 0..self.rows.len() {
                    let jacobian = self.rows[i].jacobian;
                    let response =
                        [a.respond(jacobian[0]), b.respond(jacobian[1]), c.respond(jacobian[2])];
                    let diagonal = dot(&jacobian, &response);
                    let mut remainder = diagonal;
                    if i < self.sections.locks {
                        // The row of LD is built in place, and then divided by D.
                        let start = self.factor.len();
                        for j in 0..i {
                            let mut entry = dot(&self.rows[j].jacobian, &response);
                            for k in 0..j {
                                entry -= self.factor[start + k] * self.factor[factor_index(j, k)];
                            }
                            self.factor.push(entry);
                        }
                        for j in 0..i {
                            let scaled = self.factor[start + j];
                            self.factor[start + j] = scaled * self.rows[j].effective_mass;
                            remainder -= scaled * self.factor[start + j];
                        }
                    }
                    let row = &mut self.rows[i];
                    let mass = (remainder + row.compliance).recip_or_zero();
                    let is_independent = remainder.simd_gt(diagonal * REDUNDANCY_TOLERANCE);
                    row.effective_mass = is_independent.select(mass, mass.splat_like(0.0));
                    row.response = response;
                }
            },
        );
    }
}

impl<S: Simd> Bundle<S> for CustomBundle<S> {
    type Record = CustomConstraint;

    #[inline(always)]
    fn assemble(
        place: &mut Option<Self>,
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
    ) {
        *place = Some(Self::new(simd, lanes, cx, velocities, place.take()));
    }

    #[inline(always)]
    fn measure_error(&mut self, simd: S, lanes: &Lanes, cx: &Context) -> Wide<S> {
        let (displacements, dt) = (self.displacements(simd, lanes, cx), cx.substep.dt());
        let mut worst = Wide::splat(simd, 0.0);
        for row in &mut self.rows {
            let moved = dot(&row.jacobian, &displacements);
            row.drift = row.drift_at(moved, dt, cx.substep);
            worst = (row.violation(moved, cx.substep) * row.inverse_scale).at_least(worst);
        }
        if cx.substep.compliant && !self.dampers.is_empty() {
            for lane in (0..lanes.count).filter(|lane| self.direct_lanes >> lane & 1 == 0) {
                worst[lane] = worst[lane].max(self.undamped_error(lanes, lane, cx));
            }
        }
        worst
    }

    /// Writes each row's force, impulse and drift. They are all zero for a row whose result is not
    /// finite.
    #[inline(always)]
    fn store(&self, substep: &Substep, mut constraints: Records<CustomConstraint>) {
        for lane in 0..LANES {
            let Some(constraint) = constraints.get(lane) else { continue };
            let mut index_of = self.sections.indexer();
            for row in &mut constraint.rows {
                let solved = &self.rows[index_of(row)];
                let (last, drift) = (solved.impulse[lane], solved.drift[lane]);
                let impulse = solved.total_impulse[lane] + last;
                (row.force, row.impulse, row.drift) = match (impulse + drift).is_finite() {
                    true => (last * substep.inverse_h, impulse, drift),
                    false => (0.0, 0.0, 0.0),
                };
            }
        }
    }

    fn direct_lanes(&self) -> Option<&dyn DirectLanes> {
        (self.suits_tree != 0).then_some(self)
    }

    fn direct_lanes_mut(&mut self) -> Option<&mut dyn DirectLanes> {
        (self.suits_tree != 0).then_some(self)
    }

    fn export_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        self.write_rows(lanes, lane, cx, system);
    }

    fn import_impulses(
        &mut self,
        lanes: &Lanes,
        lane: usize,
        cx: &Context,
        impulses: &mut ImpulseReader,
    ) {
        let mut index_of = self.sections.indexer();
        for row in &cx.input.custom[lanes.slot(lane)].rows {
            self.rows[index_of(row)].impulse[lane] = impulses.take();
        }
    }
}
