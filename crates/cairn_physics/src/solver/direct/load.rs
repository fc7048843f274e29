//! Copies trees out of the solver bodies and the joints' SIMD bundles, into the lanes of a
//! [`TreeBundle`]. It writes nothing else.

use glam::Vec3A;

use super::bundle::{Body, Joint, Link, Parents, PointConstraint, Row, Source, TreeBundle};
use super::forest::{Edge, Tree};
use super::jacobian::CHILD;
use super::real::{Blend, LaneSet, MAX_TREES, Real, lanes_where};
use super::regularisation::Regularisation;
use super::spatial::{RigidInverseMass, Spatial, Vector};
use crate::solver::bodies::SolverBodies;
use crate::solver::constraints::direct::Attachment;
use crate::solver::model::JointRow;
use crate::solver::pgs::Bundles;

/// A tree that is to be solved.
#[derive(Clone, Copy, Default)]
pub(super) struct DueTree<'a> {
    pub tree: Tree<'a>,
    pub regularisation: Regularisation,
    /// The substeps since the tree was last solved.
    pub substeps: u32,
}

/// The tree of each lane. A spare lane has one without nodes.
pub(super) type DueTrees<'a> = [DueTree<'a>; MAX_TREES];

impl<R: Real> TreeBundle<R> {
    /// Replaces the trees with `trees`, of which the first is the largest.
    #[inline(never)]
    pub fn load(&mut self, trees: &DueTrees, bundles: &dyn Bundles, bodies: &SolverBodies) {
        let token = self.token;
        self.point_regularisation =
            R::gather(token, |lane| trees[lane].regularisation.of_point_constraint().on_change);
        self.restrained_twice =
            lanes_where::<R>(|lane| trees[lane].regularisation.is_restrained_twice);
        self.warm_start_share =
            R::gather(token, |lane| (trees[lane].substeps.max(1) as f32).recip());
        self.added_inertia.clear();
        self.links.clear();
        self.joints.clear();
        self.rows.clear();
        self.exported.clear();
        R::vectorize(
            token,
            #[inline(always)]
            || {
                self.load_bodies(trees, bodies);
                for child in (1..self.bodies.len()).rev() {
                    self.load_link(trees, child, bundles);
                }
            },
        );
        self.hold_redundant_rows();
    }

    #[inline(always)]
    fn load_bodies(
        &mut self,
        trees: &DueTrees,
        SolverBodies { velocities, state, .. }: &SolverBodies,
    ) {
        let (token, zero) = (self.token, R::splat(self.token, 0.0));
        self.bodies.clear();
        for node in 0..trees[0].tree.nodes.len() {
            let (mut lanes, mut indices) = (0, [0; MAX_TREES]);
            for lane in 0..R::LANES {
                if let Some(node) = trees[lane].tree.nodes.get(node) {
                    (lanes, indices[lane]) = (lanes | 1 << lane, node.body_index);
                }
            }
            let index = |lane: usize| indices[lane] as usize;
            self.bodies.push(Body {
                lanes,
                indices,
                inverse_mass: RigidInverseMass::gather(token, |it| state.inverse_masses[index(it)]),
                velocity: Spatial::gather(token, |lane| velocities[index(lane)]),
                omitted: Spatial::splat(zero),
                change: Spatial::splat(zero),
                start_spin: Vector::gather(token, |lane| {
                    state.entries[index(lane)].substep_start_velocity.angular
                }),
                geometric_stiffness: zero,
            });
        }
    }

    /// Appends the link from the body with the index `child` to its parent.
    #[inline(always)]
    fn load_link(&mut self, trees: &DueTrees, child: usize, bundles: &dyn Bundles) {
        let (mut parents, mut edges) = (Parents::default(), [&[][..]; MAX_TREES]);
        for lane in 0..R::LANES {
            if let Some(node) = trees[lane].tree.nodes.get(child) {
                parents.insert(lane, node.parent);
                edges[lane] = trees[lane].tree.joints_of(node);
            }
        }
        let (first_joint, first_row) = (self.joints.len(), self.rows.len());
        let mut point = None;
        for index in 0..edges[..R::LANES].iter().map(|edges| edges.len()).fold(1, usize::max) {
            let of_joint = self.load_joint(trees, edges, index, bundles);
            point = point.or(Some(of_joint));
        }
        let (joints, rows) = (first_joint..self.joints.len(), first_row..self.rows.len());
        self.links.extend(point.map(|point| Link { child, parents, joints, rows, point }));
    }

    /// Appends the joint with this `index` among each lane's `edges`, and its rows. Returns its
    /// point constraint, which only a link's first joint has.
    #[inline(always)]
    fn load_joint(
        &mut self,
        trees: &DueTrees,
        edges: [&[Edge]; MAX_TREES],
        index: usize,
        bundles: &dyn Bundles,
    ) -> PointConstraint<R> {
        let (token, zero) = (self.token, Vector::splat(R::splat(self.token, 0.0)));
        let mut sources: [Source; MAX_TREES] = Default::default();
        let (mut attachments, mut counts) = ([Attachment::default(); MAX_TREES], [0; MAX_TREES]);
        for lane in 0..R::LANES {
            if let Some(&edge) = edges[lane].get(index) {
                (sources[lane], attachments[lane]) =
                    export(edge, index == 0, bundles, &mut self.exported);
                counts[lane] = self.exported.len() - sources[lane].rows.start;
            }
        }
        // A joint exports its impulse on its second body, and here impulses are on the child.
        let swapped = lanes_where::<R>(|lane| sources[lane].edge.child == 1);
        let sign = zero.x.splat_like(1.0).or_else(swapped, zero.x.splat_like(-1.0));
        let pivot = |lane: usize| attachments[lane].pivot.unwrap_or_default();
        let impulse = Vector::gather(token, |lane| pivot(lane).impulse) * sign;
        let leak = R::gather(token, |it| trees[it].regularisation.of_point_constraint().on_impulse);
        let point = PointConstraint {
            lanes: lanes_where::<R>(|lane| attachments[lane].pivot.is_some()),
            bias: [
                Vector::gather(token, |lane| pivot(lane).bias) * sign + impulse * leak,
                Vector::gather(token, |lane| pivot(lane).push_bias) * sign,
            ],
            impulse,
            change: [zero; 2],
        };

        let (first_row, mut linear_impulse) = (self.rows.len(), impulse);
        for offset in 0..counts.into_iter().fold(0, usize::max) {
            let mut rows = [&JointRow::ABSENT; MAX_TREES];
            for lane in (0..R::LANES).filter(|&lane| offset < counts[lane]) {
                rows[lane] = &self.exported[sources[lane].rows.start + offset];
            }
            let dampers =
                lanes_where::<R>(|lane| (sources[lane].rows.len()..counts[lane]).contains(&offset));
            let row = Row::<R>::gather(token, trees, rows, swapped, dampers);
            linear_impulse = linear_impulse + row.jacobian[CHILD].linear * row.impulse;
            self.rows.push(row);
        }
        let first = Vector::gather(token, |lane| attachments[lane].arms[0]);
        let second = Vector::gather(token, |lane| attachments[lane].arms[1]);
        self.joints.push(Joint {
            lanes: lanes_where::<R>(|lane| index < edges[lane].len()),
            ropes: lanes_where::<R>(|lane| sources[lane].edge.is_rope_or_rod),
            arms: [second, first].or_else(swapped, [first, second]),
            separation: Vector::gather(token, |lane| attachments[lane].separation) * -sign,
            linear_impulse,
            rows: first_row..self.rows.len(),
            sources,
        });
        point
    }
}

/// Appends a joint's rows to `rows`, and then its dampers. Unless it `is_first` between its bodies,
/// its pivot is among those rows and not in the attachment.
#[inline(always)]
fn export(
    edge: Edge,
    is_first: bool,
    bundles: &dyn Bundles,
    rows: &mut Vec<JointRow>,
) -> (Source, Attachment) {
    let start = rows.len();
    let mut attachment =
        bundles.export_lane(edge.kernel, edge.bundle as usize, edge.lane.into(), rows);
    let Attachment { arms, separation, swing_velocity, damper_count, .. } = attachment;
    let pivot = attachment.pivot.take_if(|_| !is_first);
    if let Some(pivot) = pivot {
        rows.splice(start..start, [0, 1, 2].map(|axis| pivot.along(axis, arms)));
    }
    let source =
        Source { edge, rows: start..rows.len() - damper_count, has_point_in_rows: pivot.is_some() };
    if edge.is_rope_or_rod && separation != Vec3A::ZERO {
        let (u, v) = separation.normalize_or(Vec3A::X).any_orthonormal_pair();
        // Only a change of swing is damped, so that a sling keeps its speed.
        let (swing, curvature) = (swing_velocity.cross(separation), separation.length_recip());
        let damper = |axis: Vec3A| JointRow {
            bias: -axis.dot(swing),
            curvature,
            ..JointRow::between(arms, axis)
        };
        rows.extend([damper(u), damper(v)]);
    }
    (source, attachment)
}

impl<R: Real> Row<R> {
    /// Puts each of `rows` in its lane. In the `swapped` lanes, a row's second body is the child.
    #[inline(always)]
    fn gather(
        token: R::Token,
        trees: &DueTrees,
        rows: [&JointRow; MAX_TREES],
        swapped: LaneSet,
        dampers: LaneSet,
    ) -> Self {
        let first = Spatial::gather(token, |lane| rows[lane].jacobian[0]);
        let second = Spatial::gather(token, |lane| rows[lane].jacobian[1]);
        let (impulse, zero) = (R::gather(token, |lane| rows[lane].impulse), R::splat(token, 0.0));
        let is_angular = |lane: usize, side: usize| rows[lane].jacobian[side].linear == Vec3A::ZERO;
        let regularisation = |lane: usize| trees[lane].regularisation.of_row(rows[lane]);
        Self {
            jacobian: [second, first].or_else(swapped, [first, second]),
            has_linear_part: lanes_where::<R>(|it| !(is_angular(it, 0) && is_angular(it, 1))) != 0,
            angles: lanes_where::<R>(|lane| is_angular(lane, 1)),
            bounded: lanes_where::<R>(|lane| rows[lane].is_bounded()),
            limits: lanes_where::<R>(|lane| rows[lane].is_limit()),
            dampers,
            free: lanes_where::<R>(|lane| !rows[lane].is_clamped),
            held_at: impulse,
            bias: [
                R::gather(token, |lane| rows[lane].bias),
                R::gather(token, |lane| rows[lane].push_bias),
            ],
            compliance: R::gather(token, |lane| rows[lane].compliance),
            regularisation: [
                R::gather(token, |lane| regularisation(lane).on_change),
                R::gather(token, |lane| regularisation(lane).on_impulse),
            ],
            impulse,
            bounds: [
                R::gather(token, |lane| rows[lane].bounds[0]),
                R::gather(token, |lane| rows[lane].bounds[1]),
            ],
            change: [zero; 2],
            damping: match dampers {
                0 => [zero; 2],
                _ => [
                    R::gather(token, |lane| rows[lane].damping()[0]),
                    R::gather(token, |lane| rows[lane].damping()[1]),
                ],
            },
        }
    }
}
