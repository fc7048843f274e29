//! Gaussian elimination on one tree of joints, in `f64`.
//!
//! Each body has the inverse mass Φ of itself and the subtrees that have been joined to it so far, as in
//! the articulated-body algorithm. From the leaves up, each row finds the impulse that satisfies it:
//!
//! ```text
//! g = ΦJᵀ,    d = Jg,    γ = −(Jv + b)/d,    v ← v + gγ,    Φ ← Φ − ggᵀ/d
//! ```
//!
//! From the root down, each then answers the impulse p of the rows after it, by `γ ← γ − gᵀp/d`.
//!
//! Errors of position are a second right-hand side, which moves the bodies but gives them no speed (split
//! impulses). So closing a gap adds no energy, and does not show in the joint's force.

use std::ops::Range;

use glam::{DVec3, Vec3A};

use super::forest::{Edge, Node, Tree};
use super::pivot::Pivot;
use super::regularisation::Regularisation;
use super::row::{Body, Row};
use crate::body::InverseMass;
use crate::solver::bodies::SolverBodies;
use crate::solver::constraints::joint::{Attachment, PivotRows};
use crate::solver::dense::{self, ZERO};
use crate::solver::model::JointRow;
use crate::solver::pgs::Bundles;

/// Pairs here are for the child, and then the parent.
pub(super) struct Joint {
    pub edge: Edge,
    /// Their indices in the tree, and their rows in the body table.
    pub bodies: [usize; 2],
    pub table_rows: [usize; 2],
    /// From each centre of mass to the joint, and from the child's end of a rope or rod to the parent's.
    pub arms: [Vec3A; 2],
    pub span: Vec3A,
    /// The velocity of its second end against its first, were it to swing on as it began the step.
    pub swing: Vec3A,
    /// Its linear impulse on the child.
    pub pull: Vec3A,
    /// Its rows, and the last of those, which damp a rope or rod against its tension.
    pub rows: Range<usize>,
    pub dampers: Range<usize>,
    /// Whether its first three rows are its pivot's. Only the first joint between two bodies has that as a block.
    pub has_pivot_rows: bool,
    /// That block's rows as they act on the child, and the change of their impulse.
    pub given: Option<PivotRows>,
    pivot: Pivot,
    pub change: [DVec3; 2],
}

/// Working memory.
#[derive(Default)]
pub(super) struct Elimination {
    pub bodies: Vec<Body>,
    /// From the leaves up.
    pub joints: Vec<Joint>,
    pub given: Vec<JointRow>,
    pub rows: Vec<Row>,
    /// For each body, that with which gaps are closed.
    pub inverse_masses: Vec<InverseMass>,
    pub regularisation: Regularisation,
}

impl Elimination {
    #[inline(always)]
    pub fn load_rows(
        &mut self,
        tree: Tree,
        bundles: &mut dyn Bundles,
        regularisation: Regularisation,
    ) {
        self.regularisation = regularisation;
        self.joints.clear();
        self.given.clear();
        self.rows.clear();
        for (index, node) in tree.nodes.iter().enumerate().rev() {
            let bodies = [index, node.parent as usize];
            let table_rows = [node.row as usize, tree.nodes[bodies[1]].row as usize];
            for (earlier, &edge) in tree.joints_of(node).iter().enumerate() {
                self.load_joint(edge, bundles, bodies, table_rows, earlier == 0);
            }
        }
    }

    #[inline(always)]
    fn load_joint(
        &mut self,
        edge: Edge,
        bundles: &mut dyn Bundles,
        bodies: [usize; 2],
        table_rows: [usize; 2],
        is_first: bool,
    ) {
        let Some(joints) = bundles.joints(edge.bundle as usize) else { return };
        let (start, child) = (self.given.len(), usize::from(edge.child));
        let Attachment { arms, span, swing, pivot } =
            joints.export_lane(edge.lane.into(), &mut self.given);
        if let Some(rows) = pivot.filter(|_| !is_first) {
            self.given.splice(start..start, [0, 1, 2].map(|axis| rows.along(axis, arms)));
        }
        let own = self.given.len();
        if edge.is_tie && span != Vec3A::ZERO {
            let (u, v) = span.normalize_or(Vec3A::X).any_orthonormal_pair();
            self.given.extend([JointRow::between(arms, u), JointRow::between(arms, v)]);
        }
        let (sign, arms) = (if child == 1 { 1.0 } else { -1.0 }, [arms[child], arms[1 - child]]);
        let given = pivot.filter(|_| is_first).map(|rows| PivotRows {
            bias: rows.bias * sign,
            push: rows.push * sign,
            impulse: rows.impulse * sign,
        });
        let mut pull = given.map_or(Vec3A::ZERO, |rows| rows.impulse);
        for row in &self.given[start..] {
            pull += row.jacobian[child].linear * row.impulse;
            self.rows.push(Row::new(row, child, self.regularisation));
        }
        self.joints.push(Joint {
            edge,
            bodies,
            table_rows,
            arms,
            span: span * -sign,
            swing: swing.cross(span),
            pull,
            rows: start..self.given.len(),
            dampers: own..self.given.len(),
            has_pivot_rows: pivot.is_some() && !is_first,
            given,
            pivot: Pivot::new([arms[0].as_dvec3(), arms[1].as_dvec3()]),
            change: [DVec3::ZERO; 2],
        });
    }

    /// Solves for the rows that are not held.
    #[inline(always)]
    pub fn solve(&mut self, h: f32) {
        self.eliminate();
        self.substitute(h);
    }

    #[inline(always)]
    pub fn load_bodies(&mut self, tree: &[Node], bodies: &SolverBodies) {
        self.bodies.clear();
        for node in tree {
            let row = node.row as usize;
            self.bodies.push(Body {
                inverse_mass: dense::inverse_mass(&bodies.state.inverse_masses[row]),
                velocity: [dense::widen(bodies.velocities[row]), ZERO],
                impulse: [ZERO; 2],
                stiffness: 0.0,
            });
        }
    }

    /// From the leaves up.
    #[inline(always)]
    fn eliminate(&mut self) {
        let [compliance, leak] = self.regularisation.of_pivot();
        for group in self.joints.chunk_by_mut(|a, b| a.bodies == b.bodies) {
            let (range, joint) = (rows_of(group), &mut group[0]);
            let Ok([child, parent]) = self.bodies.get_disjoint_mut(joint.bodies) else { continue };
            let (pivot, rows) = (&mut joint.pivot, &mut self.rows[range.clone()]);
            if let Some(given) = joint.given {
                pivot.factor([&child.inverse_mass, &parent.inverse_mass], compliance);
                let bias = given.bias.as_dvec3() + given.impulse.as_dvec3() * leak;
                for (k, target) in [bias, given.push.as_dvec3()].into_iter().enumerate() {
                    let speed = pivot.speed([&child.velocity[k], &parent.velocity[k]]);
                    joint.change[k] = pivot.impulse_against(speed + target);
                    pivot.accelerate(0, &mut child.velocity[k], joint.change[k]);
                    pivot.accelerate(1, &mut parent.velocity[k], joint.change[k]);
                }
            }
            for (i, given) in self.given[range].iter().enumerate() {
                let (earlier, [row, ..]) = rows.split_at_mut(i) else { continue };
                (row.effective_mass, row.change) = (0.0, [0.0; 2]);
                if row.held != Some(given.impulse) {
                    row.factor(given, joint.given.map(|_| &*pivot), earlier, [child, parent]);
                    row.satisfy(given, [child, parent]);
                }
            }
            if joint.given.is_some() {
                pivot.join(&mut parent.inverse_mass);
            }
            for Row { response: [_, g], effective_mass, .. } in
                rows.iter().filter(|row| row.counts())
            {
                dense::add_outer(&mut parent.inverse_mass, g, g, -effective_mass);
            }
        }
    }

    /// From the root down.
    #[inline(always)]
    fn substitute(&mut self, h: f32) {
        for group in self.joints.chunk_by_mut(|a, b| a.bodies == b.bodies).rev() {
            let (range, joint) = (rows_of(group), &mut group[0]);
            let Ok([child, parent]) = self.bodies.get_disjoint_mut(joint.bodies) else { continue };
            for i in range.clone().rev() {
                if self.rows[i].held != Some(self.given[i].impulse) {
                    self.rows[i].answer([child, parent]);
                }
            }
            for k in 0..if joint.given.is_some() { 2 } else { 0 } {
                let mut speed = joint.pivot.speed_from(1, &parent.impulse[k]);
                if !range.is_empty() {
                    speed += joint.pivot.speed_from(0, &child.impulse[k]);
                }
                joint.change[k] += joint.pivot.impulse_against(speed);
                joint
                    .pivot
                    .spread([&mut child.impulse[k], &mut parent.impulse[k]], joint.change[k]);
            }
            for joint in group {
                joint.pull = joint
                    .given
                    .map_or(Vec3A::ZERO, |rows| rows.impulse + joint.change[0].as_vec3a());
                for i in joint.rows.clone() {
                    let (row, given) = (&self.rows[i], &self.given[i]);
                    joint.pull += dense::narrow(row.jacobian[0]).linear
                        * (given.impulse + row.change[0] as f32);
                }
                child.stiffness += h * joint.pull.dot(joint.arms[0]).max(0.0);
                parent.stiffness -= h * joint.pull.dot(joint.arms[1]).min(0.0);
            }
        }
    }
}

/// The rows of all the joints between two bodies.
#[inline(always)]
fn rows_of(group: &[Joint]) -> Range<usize> {
    group[0].rows.start..group[group.len() - 1].rows.end
}
