//! Exports single custom constraints from their bundles as the scalar rows of a [`System`]. A
//! *bundle* holds eight constraints, one in each SIMD lane.
//!
//! The global solvers of refinement work on that form. An export only reads the bundle, and appends
//! to the system. A *lock* is a rigid equality row, and a *block* is the rows whose impulses lie in
//! one cone or interval.

use cairn_ccp::Cone;

use super::CustomBundle;
use crate::custom::RowSet;
use crate::limits::MAX_LOAD;
use crate::simd::*;
use crate::solver::constraints::Context;
use crate::solver::layout::Lanes;
use crate::solver::model::{GeometricStiffnessMode, JointRow, Row, System};
use crate::tuning::MAX_SHALLOW_ERROR;

impl<S: Simd> CustomBundle<S> {
    /// Adds a lane's rows to `system`, in the order in which the user gave them. If the substep
    /// asks for them, also queues the *dampers*: extra rows that keep a light body stable under a
    /// heavy load.
    pub(super) fn write_rows(&self, lanes: &Lanes, lane: usize, cx: &Context, system: &mut System) {
        let constraint = &cx.input.custom[lanes.slot(lane)];
        // A block needs a body that can move among its first two.
        let third_can_move = cx.layout.owned().contains(&lanes.body_index(2, lane));
        let sides = if third_can_move { [2, 0, 1] } else { [0, 1, 2] };
        let [first, second, third] = sides.map(|side| lanes.body_index(side, lane));
        let mut index_of = self.sections.indexer();
        let mut rows = &constraint.rows[..];
        while let Some(head) = rows.first() {
            let cone = match head.set {
                RowSet::Cone { friction } => Cone::Friction { coefficient: friction.into() },
                _ if head.is_lock() => System::UNBOUNDED,
                // A spring gets finite bounds, however huge. The solver takes a row without bounds
                // for a lock, and may redistribute its impulse among redundant locks.
                set => {
                    let impulse =
                        |force: f32| f64::from(force.clamp(-MAX_LOAD, MAX_LOAD) * cx.substep.h);
                    let [min, max] = set.bounds().map(impulse);
                    Cone::Interval { min, max }
                }
            };
            let block;
            (block, rows) = rows.split_at(cone.dimension());
            let size = head.scale(constraint.bodies, cx.input.bodies);
            let first_jacobian = system.third_jacobians.len();
            for row in block {
                let wide = &self.rows[index_of(row)];
                let [a, b, c] = sides.map(|side| wide.jacobian[side].lane(lane));
                let row = Row {
                    jacobian: [a, b],
                    bias: wide.bias.map(|bias| bias[lane]),
                    compliance: wide.compliance[lane],
                    impulse: wide.impulse[lane],
                    ..Row::default()
                };
                // A small error is left to a least-squares correction after the solve.
                system.rows.push(
                    row.with_correction(MAX_SHALLOW_ERROR * size * cx.substep.limit_bias_rate),
                );
                system.third_jacobians.push(c);
            }
            system.end_block(cone, [first, second], size);
            system.set_third_body(system.blocks.len() - 1, third, first_jacobian);
        }
        if cx.substep.geometric_stiffness == GeometricStiffnessMode::AddDampers {
            let bodies = [0, 1].map(|side| lanes.body_index(side, lane));
            for JointRow { jacobian, bias, compliance, .. } in self.needed_dampers(lanes, lane, cx)
            {
                let row = Row { jacobian, bias: [bias; 2], compliance, ..Row::default() };
                system.dampers.push((row, bodies));
            }
        }
    }
}
