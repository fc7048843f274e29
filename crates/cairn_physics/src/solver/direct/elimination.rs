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

use glam::Vec3A;

use super::forest::Node;
use crate::solver::bodies::SolverBodies;
use crate::solver::constraints::joint::Attachment;
use crate::solver::dense::{self, Matrix, Vector, ZERO};
use crate::solver::model::JointRow;
use crate::solver::pgs::Bundles;

/// A row of which elimination leaves under this share of its diagonal entry repeats the rows before it.
const REDUNDANT: f64 = 1e-10;

/// The furthest that closing gaps turns a body in a substep, in radians. Its rows are only linear.
const MAX_TURN: f32 = 0.2;

/// Pairs of numbers here are for the two right-hand sides: velocity, and then position.
pub(super) struct Body {
    inverse_mass: Matrix,
    velocity: [Vector; 2],
    /// What the rows change in the impulse on it.
    pub impulse: [Vector; 2],
    /// h²k, for the stiffness k against turning that its taut joints give it.
    pub stiffness: f32,
}

/// A [`JointRow`] during elimination. Pairs of vectors are for the child, and then the parent.
pub(super) struct Row {
    pub jacobian: [Vector; 2],
    /// g, and 1/d. That is zero for a row that is held or redundant.
    response: [Vector; 2],
    effective_mass: f64,
    /// The change of its impulse, for each right-hand side.
    pub change: [f64; 2],
    /// The impulse at which it is held, unless it is solved for.
    pub held: Option<f32>,
}

/// Pairs here are for the child, and then the parent.
pub(super) struct Joint {
    /// Their indices in the tree, and their rows in the body table.
    pub bodies: [usize; 2],
    pub table_rows: [usize; 2],
    /// From each centre of mass to the joint, and from the child's end of a rope or rod to the parent's.
    pub arms: [Vec3A; 2],
    pub span: Vec3A,
    /// Its linear impulse on the child.
    pub pull: Vec3A,
    /// Its rows, and the last of those, which damp a rope or rod against its tension.
    pub rows: Range<usize>,
    pub dampers: Range<usize>,
}

/// Working memory.
#[derive(Default)]
pub(super) struct Elimination {
    pub bodies: Vec<Body>,
    /// From the leaves up.
    pub joints: Vec<Joint>,
    pub given: Vec<JointRow>,
    pub rows: Vec<Row>,
}

impl Elimination {
    #[inline(always)]
    pub fn load_rows(&mut self, tree: &[Node], bundles: &mut dyn Bundles) {
        self.joints.clear();
        self.given.clear();
        self.rows.clear();
        for (index, node) in tree.iter().enumerate().rev() {
            let Some(edge) = node.joint else { continue };
            let Some(joints) = bundles.joints(edge.bundle as usize) else { continue };
            let (start, child) = (self.given.len(), usize::from(edge.child));
            let Attachment { arms, span } = joints.export_lane(edge.lane.into(), &mut self.given);
            let own = self.given.len();
            if let Some(line) = span.try_normalize() {
                self.given.extend(
                    <[_; 2]>::from(line.any_orthonormal_pair())
                        .map(|across| JointRow::between(arms, across)),
                );
            }
            let mut pull = Vec3A::ZERO;
            for row in &self.given[start..] {
                pull += row.jacobian[child].linear * row.impulse;
                self.rows.push(Row {
                    jacobian: [
                        dense::widen(row.jacobian[child]),
                        dense::widen(row.jacobian[1 - child]),
                    ],
                    response: [ZERO; 2],
                    effective_mass: 0.0,
                    change: [0.0; 2],
                    held: row.held.then_some(row.impulse),
                });
            }
            let bodies = [index, node.parent as usize];
            self.joints.push(Joint {
                bodies,
                table_rows: bodies.map(|body| tree[body].row as usize),
                arms: [arms[child], arms[1 - child]],
                span: if child == 0 { span } else { -span },
                pull,
                rows: start..self.given.len(),
                dampers: own..self.given.len(),
            });
        }
    }

    /// Solves for the rows that are not held.
    #[inline(always)]
    pub fn solve(&mut self, tree: &[Node], bodies: &SolverBodies, h: f32) {
        self.load_bodies(tree, bodies);
        self.eliminate();
        self.substitute(h);
    }

    #[inline(always)]
    fn load_bodies(&mut self, tree: &[Node], bodies: &SolverBodies) {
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
        for joint in &self.joints {
            let Ok([child, parent]) = self.bodies.get_disjoint_mut(joint.bodies) else { continue };
            let rows = &mut self.rows[joint.rows.clone()];
            for (i, given) in self.given[joint.rows.clone()].iter().enumerate() {
                let (earlier, [row, ..]) = rows.split_at_mut(i) else { continue };
                let [on_child, on_parent] = &row.jacobian;
                let mut response = [
                    dense::apply(&child.inverse_mass, on_child),
                    dense::apply(&parent.inverse_mass, on_parent),
                ];
                let diagonal = dot(&row.jacobian, [&response[0], &response[1]]);
                let mut remainder = diagonal + f64::from(given.compliance);
                for other in &*earlier {
                    let coupling = dot(&row.jacobian, [&other.response[0], &other.response[1]]);
                    let share = coupling * other.effective_mass;
                    dense::add_scaled(&mut response[0], &other.response[0], -share);
                    dense::add_scaled(&mut response[1], &other.response[1], -share);
                    remainder -= share * coupling;
                }
                let counts = row.held.is_none() && remainder > REDUNDANT * diagonal;
                let effective_mass = if counts { remainder.recip() } else { 0.0 };
                let targets = [given.bias + given.compliance * given.impulse, given.push];
                let forced = [row.held.map_or(0.0, |held| held - given.impulse), 0.0];
                for k in 0..2 {
                    let speed = dot(&row.jacobian, [&child.velocity[k], &parent.velocity[k]]);
                    row.change[k] =
                        f64::from(forced[k]) - effective_mass * (speed + f64::from(targets[k]));
                    dense::add_scaled(&mut child.velocity[k], &response[0], row.change[k]);
                    dense::add_scaled(&mut parent.velocity[k], &response[1], row.change[k]);
                }
                (row.response, row.effective_mass) = (response, effective_mass);
            }
            for Row { response: [_, g], effective_mass, .. } in &*rows {
                dense::add_outer(&mut parent.inverse_mass, g, g, -effective_mass);
            }
        }
    }

    /// From the root down.
    #[inline(always)]
    fn substitute(&mut self, h: f32) {
        for joint in self.joints.iter_mut().rev() {
            let Ok([child, parent]) = self.bodies.get_disjoint_mut(joint.bodies) else { continue };
            let mut pull = Vec3A::ZERO;
            for i in joint.rows.clone().rev() {
                let row = &mut self.rows[i];
                for k in 0..2 {
                    row.change[k] -= row.effective_mass
                        * dot(&row.response, [&child.impulse[k], &parent.impulse[k]]);
                    dense::add_scaled(&mut child.impulse[k], &row.jacobian[0], row.change[k]);
                    dense::add_scaled(&mut parent.impulse[k], &row.jacobian[1], row.change[k]);
                }
                pull += dense::narrow(row.jacobian[0]).linear
                    * (self.given[i].impulse + row.change[0] as f32);
            }
            child.stiffness += h * pull.dot(joint.arms[0]).max(0.0);
            parent.stiffness -= h * pull.dot(joint.arms[1]).min(0.0);
            joint.pull = pull;
        }
    }

    #[inline(always)]
    pub fn store(
        &mut self,
        tree: &[Node],
        bundles: &mut dyn Bundles,
        bodies: &mut SolverBodies,
        h: f32,
    ) {
        let response = |bodies: &SolverBodies, node: &Node, impulse: Vector| {
            bodies.state.inverse_masses[node.row as usize].respond(dense::narrow(impulse))
        };
        let mut fastest = 0.0f32;
        for (node, body) in tree.iter().zip(&self.bodies) {
            fastest = fastest.max(response(bodies, node, body.impulse[1]).angular.length_squared());
        }
        let time = h.min(MAX_TURN / fastest.sqrt());
        for (node, body) in tree.iter().zip(&self.bodies) {
            let change = response(bodies, node, body.impulse[0]);
            bodies.velocities[node.row as usize] += change;
            bodies.displace(node.row as usize, response(bodies, node, body.impulse[1]) * time);
        }

        for (given, row) in self.given.iter_mut().zip(&self.rows) {
            given.impulse = row.held.unwrap_or(given.impulse + row.change[0] as f32);
        }
        for joint in &self.joints {
            let Some(edge) = tree[joint.bodies[0]].joint else { continue };
            let Some(joints) = bundles.joints(edge.bundle as usize) else { continue };
            joints
                .import_lane(edge.lane.into(), &self.given[joint.rows.start..joint.dampers.start]);
            for Row { jacobian, change, .. } in &self.rows[joint.dampers.clone()] {
                for (row, &jacobian) in joint.table_rows.into_iter().zip(jacobian) {
                    bodies.omit_from_warm_start(row, dense::narrow(jacobian) * change[0] as f32);
                }
            }
        }
    }
}

/// The product of a row over both its bodies.
#[inline(always)]
pub(super) fn dot(row: &[Vector; 2], [child, parent]: [&Vector; 2]) -> f64 {
    let mut products = dense::multiply(&row[0], child);
    dense::add_scaled(&mut products, &dense::multiply(&row[1], parent), 1.0);
    dense::sum(&products)
}
