//! Prepares a bundle from eight custom constraints, one in each SIMD lane, at the start of a step.
//! It sorts their rows into *sections* (locks, friction cones and other single rows), loads their
//! Jacobians, targets, springs and warm start, and notes which lanes the direct solver may take.
//!
//! A *lock* is a rigid equality row. An *anchor* is a point of a body that Jacobians are given
//! about. A *damper* is an extra row that keeps a light body stable under a heavy load. h is the
//! length of a substep. This code writes only the new bundle.

use super::anchors::Anchors;
use super::dampers::add_dampers;
use super::{CustomBundle, Sections, WideRow, dot, mean_time};
use crate::BodyKind;
use crate::custom::{CustomConstraint, CustomRow, RowSet};
use crate::limits::MAX_LOAD;
use crate::math::Twist;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::Lanes;
use crate::solver::model::Substep;

/// Stands for a row that a lane does not have.
const ABSENT: u8 = u8::MAX;

/// The least θ of a spring, where one is implicit Euler and zero is explicit. At zero, the
/// compliance of an undamped spring would be infinite.
const MIN_THETA: f32 = 0.01;

impl<S: Simd> CustomBundle<S> {
    /// Prepares the constraints of `lanes`. A `recycled` bundle gives up its allocations.
    #[inline(always)]
    pub(super) fn new(
        simd: S,
        lanes: &Lanes,
        cx: &Context,
        velocities: &[Twist],
        recycled: Option<Self>,
    ) -> Self {
        let (mut rows, factor, mut sources, mut dampers) = recycled
            .map(|old| (old.rows, old.factor, old.sources, old.dampers))
            .unwrap_or_default();
        let constraints =
            each_lane!(lane => &cx.input.custom[lanes.slot::<CustomConstraint>(lane)]);
        let sections = sort_rows(&constraints[..lanes.count], &mut sources);
        // `rates` are estimates of dJ/dt, with which each Jacobian J is advanced to the mean time
        // of the step's impulses. They hold only for an undivided step, and for rows that the game
        // has just given, whose `age` is zero.
        let follows_curves = cx.input.halvings == 0 && cx.substep.curvature_factor > 0.0;
        let rates = each_lane!(lane => match follows_curves && constraints[lane].age == 0.0 {
            true => &constraints[lane].rates[..],
            false => &[],
        });
        let anchors = Anchors::new(simd, constraints, lanes, cx);
        let absent = CustomRow::default();
        rows.clear();
        for indices in &sources {
            let given = each_lane!(lane => constraints[lane].rows.get(usize::from(indices[lane])).unwrap_or(&absent));
            let mut row = WideRow::new(simd, given, constraints, cx);
            let rates = each_lane!(lane => rates[lane].get(usize::from(indices[lane])));
            if rates.iter().any(Option::is_some) {
                let mut rate = row.jacobian;
                for side in 0..3 {
                    let parts =
                        each_lane!(lane => rates[lane].map_or(Twist::ZERO, |rate| rate.of(side)));
                    rate[side] = WideTwist::gather(simd, parts);
                    row.jacobian[side] =
                        row.jacobian[side] + rate[side] * Wide::splat(simd, mean_time(cx.substep));
                }
                if let Some(anchors) = &anchors {
                    anchors.shift(&mut rate);
                }
                row.curvature = dot(&rate, &lanes.gather_three(simd, velocities));
            }
            if let Some(anchors) = &anchors {
                anchors.shift(&mut row.jacobian);
                row.chord = dot(&row.jacobian, &anchors.chords(simd, lanes, cx));
            }
            rows.push(row);
        }
        dampers.clear();
        // These are bit masks of lanes. A constraint has no `rates` if none of its rows may turn.
        let (mut suits_tree, mut is_static) = (0, [0; 2]);
        for (lane, constraint) in constraints[..lanes.count].iter().enumerate() {
            if constraint.rates.is_empty() || cx.input.settings.is_paper_mode() {
                continue;
            }
            suits_tree |= u8::from(constraint.suits_tree) << lane;
            for side in 0..2 {
                is_static[side] |= u8::from(
                    cx.input.bodies[constraint.bodies[side]].desc.kind == BodyKind::Static,
                ) << lane;
            }
            if constraint.age == 0.0 || constraint.anchors != [None; 3] {
                let start = [0, 1].map(|side| velocities[lanes.body_index(side, lane)]);
                add_dampers(constraint, start, cx, |damper| dampers.push((lane, damper)));
            }
        }
        let mut bundle = Self {
            rows,
            sections,
            factor,
            is_current: true,
            direct_lanes: 0,
            suits_tree,
            is_static,
            dampers,
            h: cx.substep.h,
            anchors,
            substeps_done: 0,
            sources,
        };
        bundle.factorise(simd, lanes, cx);
        for row in &mut bundle.rows {
            row.undamp_spring(cx.substep);
            row.set_biases(row.start_error, 0.0, cx.substep);
        }
        bundle
    }
}

/// Finds sections that are large enough for each of `constraints`. For each row of the bundle,
/// `sources` gets the index of each lane's row in its constraint.
fn sort_rows(constraints: &[&CustomConstraint], sources: &mut Vec<[u8; LANES]>) -> Sections {
    let mut sections = Sections::default();
    for constraint in constraints {
        let mut own = Sections::default();
        constraint.rows.iter().for_each(|row| *own.count_for(row) += 1);
        sections = Sections {
            locks: sections.locks.max(own.locks),
            cone_rows: sections.cone_rows.max(own.cone_rows),
            singles: sections.singles.max(own.singles),
        };
    }
    sources.clear();
    sources.resize(sections.singles().end, [ABSENT; LANES]);
    for (lane, constraint) in constraints.iter().enumerate() {
        let mut index_of = sections.indexer();
        for (index, row) in constraint.rows.iter().enumerate() {
            sources[index_of(row)][lane] = index as u8;
        }
    }
    sections
}

/// The numbers of one row, in fours, to be transposed into lanes.
struct Terms {
    /// The last step's force, the position error, the target speed and the friction coefficient.
    state: [f32; 4],
    /// The bias rate, the compliance per unit of impulse, one over the scale that errors are
    /// measured against (zero if the row may give way), and one if a positive error is a gap.
    softness: [f32; 4],
    /// The least and the greatest force.
    bounds: [f32; 4],
}

impl Terms {
    /// A spring of compliance c and damping d is taken by implicit Euler, which gives it the bias
    /// rate β = 1/(h + cd) and, per unit of impulse, the compliance cβ/h. A row without an `error`
    /// constrains only a speed.
    #[inline]
    fn of(row: &CustomRow, constraint: &CustomConstraint, cx: &Context) -> Self {
        let substep = cx.substep;
        let (bias_rate, compliance) = match row.error {
            None => (0.0, row.compliance),
            Some(_) if row.compliance > 0.0 => {
                let bias_rate = (substep.h + row.compliance * row.damping).recip();
                (bias_rate, row.compliance * bias_rate)
            }
            // A `compliant` step is one of PGS, whose few iterations are stable only with the
            // gentle push that a rigid contact gets.
            Some(_) if substep.compliant => (substep.point_softness.bias_rate, 0.0),
            Some(_) => (substep.limit_bias_rate, 0.0),
        };
        let has_gap = row.error.is_some() && row.set.is_unilateral();
        // A row with bounds on both sides may rightly give way.
        let must_hold =
            has_gap || row.is_lock() || (row.set == RowSet::Line && row.error.is_some());
        let inverse_scale =
            if must_hold { row.scale(constraint.bodies, cx.input.bodies).recip() } else { 0.0 };
        let friction = if let RowSet::Cone { friction } = row.set { friction } else { 0.0 };
        let [min, max] = row.set.bounds();
        Self {
            state: [row.force, row.error.unwrap_or(0.0), row.speed, friction],
            softness: [
                bias_rate,
                compliance * substep.inverse_h,
                inverse_scale,
                f32::from(has_gap),
            ],
            bounds: [min, max, 0.0, 0.0],
        }
    }
}

impl<S: Simd> WideRow<S> {
    /// Removes most of a spring's numerical damping. Implicit Euler damps a spring of stiffness k
    /// as a damper of hk would. The θ-method leaves the share θ of that, with the bias rate
    /// `β = 1/(θh + cd)` for the compliance c and the damping d. Taking θ = (hω)², up to one, for
    /// the spring's angular frequency ω, is stable at any stiffness.
    #[inline(always)]
    fn undamp_spring(&mut self, substep: &Substep) {
        let is_spring = self.compliance.simd_gt(0.0) & self.bias_rate.simd_gt(0.0);
        if !is_spring.any_true() {
            return;
        }
        let (inverse_mass, share) =
            (dot(&self.jacobian, &self.response), self.bias_rate * substep.h);
        let theta = (inverse_mass * share / self.compliance).at_least(MIN_THETA).at_most(1.0);
        let one = theta.splat_like(1.0);
        let factor = is_spring.select(one / (one - (one - theta) * share), one);
        (self.bias_rate, self.compliance) = (self.bias_rate * factor, self.compliance * factor);
        let acts = is_spring & self.effective_mass.simd_gt(0.0);
        self.effective_mass =
            acts.select(one / (inverse_mass + self.compliance), self.effective_mass);
    }

    /// One row of each of `constraints`, without its response, effective mass and biases.
    #[inline(always)]
    fn new(
        simd: S,
        rows: [&CustomRow; LANES],
        constraints: [&CustomConstraint; LANES],
        cx: &Context,
    ) -> Self {
        let terms = each_lane!(lane => Terms::of(rows[lane], constraints[lane], cx));
        let [force, start_error, speed, friction] =
            to_lanes(simd, each_lane!(lane => terms[lane].state));
        let [bias_rate, compliance, inverse_scale, has_gap] =
            to_lanes(simd, each_lane!(lane => terms[lane].softness));
        let [min, max, ..] = to_lanes(simd, each_lane!(lane => terms[lane].bounds));
        let (zero, h) = (force.splat_like(0.0), cx.substep.h);
        let mut jacobian = [WideTwist::zero(simd); 3];
        for side in 0..3 {
            jacobian[side] = WideTwist::gather(simd, each_lane!(lane => rows[lane].jacobian[side]));
        }
        Self {
            jacobian,
            response: jacobian,
            impulse: force * h,
            effective_mass: zero,
            bias: [zero; 2],
            compliance,
            bounds: [min.at_least(-MAX_LOAD) * h, max.at_most(MAX_LOAD) * h],
            friction,
            total_impulse: zero,
            start_error,
            moved: zero,
            drift: zero,
            speed,
            curvature: zero,
            chord: zero,
            bias_rate,
            inverse_scale,
            has_gap: has_gap.simd_gt(0.0),
        }
    }
}
