//! Gaussian elimination on one tree of joints, in `f64`. The direct solver runs it in each substep.
//! It reads the joints and the solver bodies, and writes only its own copies of them.
//!
//! Each body has the inverse mass Φ of itself and the subtrees that have been joined to it so far,
//! as in Featherstone's articulated-body algorithm. From the leaves up, each row, with its Jacobian
//! J and bias b, finds the change of impulse Δγ that satisfies it at the velocities v:
//!
//! ```text
//! g = ΦJᵀ,    d = Jg,    Δγ = −(Jv + b)/d,    v ← v + gΔγ,    Φ ← Φ − ggᵀ/d
//! ```
//!
//! From the root down, each row then allows for the impulse p of the rows after it, by
//! `Δγ ← Δγ − gᵀp/d`.
//!
//! Errors of position are a second right-hand side, which moves the bodies but gives them no speed
//! (split impulses). So closing a gap adds no energy, and does not show in the joint's force.
//!
//! A joint's *point constraint* is the three rows that keep its anchors together, and its other
//! rows are *general*. A *damper* is an extra row that steadies a taut rope, rod or custom
//! constraint. A *held* row has a fixed impulse, as a motor at its limit has, and is not solved
//! for.

use std::ops::Range;

use glam::{DVec3, Vec3A};

use super::forest::{Edge, Node, Tree};
use super::point_constraint::{CHILD, PARENT, PointConstraint};
use super::regularisation::{Compliance, Regularisation};
use super::row::{Body, Row, VELOCITY};
use crate::body::InverseMass;
use crate::solver::bodies::SolverBodies;
use crate::solver::constraints::direct::{Attachment, PivotRows};
use crate::solver::dense::{self, ZERO};
use crate::solver::model::JointRow;
use crate::solver::pgs::Bundles;

/// A joint during elimination. Pairs of bodies are the child, and then the parent.
pub(super) struct Joint {
    pub edge: Edge,
    /// The bodies' indices in the tree.
    pub bodies: [usize; 2],
    /// The bodies' indices among the solver bodies.
    pub body_indices: [usize; 2],
    /// From each centre of mass to the joint.
    pub arms: [Vec3A; 2],
    /// From the child's end of a rope or rod to the parent's.
    pub separation: Vec3A,
    /// The joint's linear impulse on the child.
    pub linear_impulse: Vec3A,
    /// The joint's range of [`Elimination::rows`].
    pub rows: Range<usize>,
    /// The last of `rows`, which are dampers.
    pub dampers: Range<usize>,
    /// Whether the first three of `rows` are the joint's point constraint. Only the first joint
    /// between two bodies has its point constraint as a 3 × 3 block.
    pub has_point_in_rows: bool,
    /// The rows of the point constraint as they act on the child, if they are a block.
    pub point_rows: Option<PivotRows>,
    /// The factorised 3 × 3 block of `point_rows`.
    point: PointConstraint,
    /// The change of the impulse of `point_rows`, for each right-hand side.
    pub point_change: [DVec3; 2],
}

/// The working memory for one tree.
#[derive(Default)]
pub(super) struct Elimination {
    /// The tree's bodies, from the root down.
    pub bodies: Vec<Body>,
    /// The tree's joints, from the leaves up.
    pub joints: Vec<Joint>,
    /// The general rows, as the joints exported them.
    pub joint_rows: Vec<JointRow>,
    /// The state of each of `joint_rows` during elimination.
    pub rows: Vec<Row>,
    /// For each body, the inverse mass with which gaps are closed. It may have added inertia.
    pub inverse_masses: Vec<InverseMass>,
    pub regularisation: Regularisation,
}

impl Elimination {
    /// Reads the joints of a tree out of their SIMD bundles.
    #[inline(always)]
    pub fn load_rows(
        &mut self,
        tree: Tree,
        bundles: &mut dyn Bundles,
        regularisation: Regularisation,
    ) {
        self.regularisation = regularisation;
        self.joints.clear();
        self.joint_rows.clear();
        self.rows.clear();
        for (index, node) in tree.nodes.iter().enumerate().rev() {
            let bodies = [index, node.parent as usize];
            let body_indices =
                [node.body_index as usize, tree.nodes[bodies[1]].body_index as usize];
            for (earlier, &edge) in tree.joints_of(node).iter().enumerate() {
                self.load_joint(edge, bundles, bodies, body_indices, earlier == 0);
            }
        }
    }

    /// Appends a joint and its rows. `is_first` says whether it is the first between its bodies.
    #[inline(always)]
    fn load_joint(
        &mut self,
        edge: Edge,
        bundles: &mut dyn Bundles,
        bodies: [usize; 2],
        body_indices: [usize; 2],
        is_first: bool,
    ) {
        let Some(joints) = bundles.direct_lanes(edge.kernel, edge.bundle as usize) else { return };
        let (start, child) = (self.joint_rows.len(), usize::from(edge.child));
        let Attachment { arms, separation, swing_velocity, pivot, damper_count } =
            joints.export_lane(edge.lane.into(), &mut self.joint_rows);
        if let Some(rows) = pivot.filter(|_| !is_first) {
            self.joint_rows.splice(start..start, [0, 1, 2].map(|axis| rows.along(axis, arms)));
        }
        let first_damper = self.joint_rows.len() - damper_count;
        if edge.is_rope_or_rod && separation != Vec3A::ZERO {
            let (u, v) = separation.normalize_or(Vec3A::X).any_orthonormal_pair();
            // Only a change of swing is damped, so that a sling keeps its speed.
            let (swing, curvature) = (swing_velocity.cross(separation), separation.length_recip());
            let damper = |axis: Vec3A| JointRow {
                bias: -axis.dot(swing),
                curvature,
                ..JointRow::between(arms, axis)
            };
            self.joint_rows.extend([damper(u), damper(v)]);
        }
        // A joint exports its impulse on its second body, and here impulses are on the child.
        let (sign, arms) = (if child == 1 { 1.0 } else { -1.0 }, [arms[child], arms[1 - child]]);
        let point_rows = pivot.filter(|_| is_first).map(|rows| PivotRows {
            bias: rows.bias * sign,
            push_bias: rows.push_bias * sign,
            impulse: rows.impulse * sign,
        });
        let mut linear_impulse = point_rows.map_or(Vec3A::ZERO, |rows| rows.impulse);
        for row in &self.joint_rows[start..] {
            linear_impulse += row.jacobian[child].linear * row.impulse;
            self.rows.push(Row::new(row, child, self.regularisation));
        }
        self.joints.push(Joint {
            edge,
            bodies,
            body_indices,
            arms,
            separation: separation * -sign,
            linear_impulse,
            rows: start..self.joint_rows.len(),
            dampers: first_damper..self.joint_rows.len(),
            has_point_in_rows: pivot.is_some() && !is_first,
            point_rows,
            point: PointConstraint::new([arms[0].as_dvec3(), arms[1].as_dvec3()]),
            point_change: [DVec3::ZERO; 2],
        });
    }

    /// Solves for the rows that are not held, after [`load_bodies`](Self::load_bodies).
    #[inline(always)]
    pub fn solve(&mut self, h: f32) {
        self.eliminate();
        self.back_substitute(h);
    }

    /// Resets the tree's bodies to the inverse masses and velocities of the solver bodies.
    #[inline(always)]
    pub fn load_bodies(&mut self, tree: &[Node], bodies: &SolverBodies) {
        self.bodies.clear();
        for node in tree {
            let index = node.body_index as usize;
            self.bodies.push(Body {
                inverse_mass: dense::inverse_mass(&bodies.state.inverse_masses[index]),
                velocity: [dense::from_twist(bodies.velocities[index]), ZERO],
                impulse: [ZERO; 2],
                geometric_stiffness: 0.0,
            });
        }
    }

    /// The forward pass, from the leaves up. The joints between two bodies are taken together.
    #[inline(always)]
    fn eliminate(&mut self) {
        let Compliance { on_change, on_impulse } = self.regularisation.of_point_constraint();
        for group in self.joints.chunk_by_mut(|a, b| a.bodies == b.bodies) {
            let (range, joint) = (rows_of(group), &mut group[0]);
            let Ok([child, parent]) = self.bodies.get_disjoint_mut(joint.bodies) else { continue };
            let (point, rows) = (&mut joint.point, &mut self.rows[range.clone()]);
            if let Some(point_rows) = joint.point_rows {
                point.factor([&child.inverse_mass, &parent.inverse_mass], on_change);
                let bias = point_rows.bias.as_dvec3() + point_rows.impulse.as_dvec3() * on_impulse;
                for (k, target) in [bias, point_rows.push_bias.as_dvec3()].into_iter().enumerate() {
                    let speed = point.speed([&child.velocity[k], &parent.velocity[k]]);
                    joint.point_change[k] = point.impulse_against(speed + target);
                    point.add_velocity(CHILD, &mut child.velocity[k], joint.point_change[k]);
                    point.add_velocity(PARENT, &mut parent.velocity[k], joint.point_change[k]);
                }
            }
            for (i, joint_row) in self.joint_rows[range].iter().enumerate() {
                let (earlier, [row, ..]) = rows.split_at_mut(i) else { continue };
                (row.effective_mass, row.impulse_change) = (0.0, [0.0; 2]);
                if row.held_at != Some(joint_row.impulse) {
                    row.factor(
                        joint_row,
                        joint.point_rows.map(|_| &*point),
                        earlier,
                        [child, parent],
                    );
                    row.forward_substitute(joint_row, [child, parent]);
                }
            }
            if joint.point_rows.is_some() {
                point.update_parent_inverse_mass(&mut parent.inverse_mass);
            }
            for Row { response: [_, g], effective_mass, .. } in
                rows.iter().filter(|row| row.is_active())
            {
                dense::add_outer(&mut parent.inverse_mass, g, g, -effective_mass);
            }
        }
    }

    /// The backward pass, from the root down. It also updates each joint's linear impulse γ, and
    /// adds `h²k = h·|γ·r|` to the `geometric_stiffness` of each body whose arm r is in tension. k
    /// is the stiffness with which the tension turns the body into line, and `h` is the length of
    /// the substep.
    #[inline(always)]
    fn back_substitute(&mut self, h: f32) {
        for group in self.joints.chunk_by_mut(|a, b| a.bodies == b.bodies).rev() {
            let (range, joint) = (rows_of(group), &mut group[0]);
            let Ok([child, parent]) = self.bodies.get_disjoint_mut(joint.bodies) else { continue };
            for i in range.clone().rev() {
                if self.rows[i].held_at != Some(self.joint_rows[i].impulse) {
                    self.rows[i].back_substitute([child, parent]);
                }
            }
            for k in 0..if joint.point_rows.is_some() { 2 } else { 0 } {
                let mut speed = joint.point.speed_from(PARENT, &parent.impulse[k]);
                if !range.is_empty() {
                    speed += joint.point.speed_from(CHILD, &child.impulse[k]);
                }
                joint.point_change[k] += joint.point.impulse_against(speed);
                joint.point.add_impulses(
                    [&mut child.impulse[k], &mut parent.impulse[k]],
                    joint.point_change[k],
                );
            }
            for joint in group {
                joint.linear_impulse = joint.point_rows.map_or(Vec3A::ZERO, |rows| {
                    rows.impulse + joint.point_change[VELOCITY].as_vec3a()
                });
                for i in joint.rows.start..joint.dampers.start {
                    let (row, joint_row) = (&self.rows[i], &self.joint_rows[i]);
                    joint.linear_impulse += dense::to_twist(row.jacobian[CHILD]).linear
                        * (joint_row.impulse + row.impulse_change[VELOCITY] as f32);
                }
                child.geometric_stiffness +=
                    h * joint.linear_impulse.dot(joint.arms[CHILD]).max(0.0);
                parent.geometric_stiffness -=
                    h * joint.linear_impulse.dot(joint.arms[PARENT]).min(0.0);
            }
        }
    }
}

/// The rows of all the joints between two bodies.
#[inline(always)]
fn rows_of(group: &[Joint]) -> Range<usize> {
    group[0].rows.start..group[group.len() - 1].rows.end
}
