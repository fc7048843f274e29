//! The working copy of some trees of joints, one in each lane, and the order of their solve.
//!
//! The trees need not be alike. Body i of every tree shares one [`Body`], and the joints to its
//! parent share one [`Link`]. Whatever a lane lacks is padded with rows that do nothing. A lane that
//! has its solution finds the same one again while the others take more rounds.
//!
//! Pairs of bodies are the child and then the parent. Pairs of solutions are for the two right-hand
//! sides, [`VELOCITY`] and [`POSITION`]. γ is a row's impulse, and h the length of a substep.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::active_set::Exchange;
use super::elimination::Elimination;
use super::forest::Edge;
use super::real::{Blend, LaneSet, MAX_TREES, Real};
use super::spatial::{RigidInverseMass, Spatial, Vector};
use crate::body::InverseMass;
use crate::solver::bodies::SolverBodies;
use crate::solver::model::JointRow;

/// The index of the right-hand side that corrects velocities.
pub(super) const VELOCITY: usize = 0;

/// The index of the right-hand side that corrects positions.
pub(super) const POSITION: usize = 1;

/// The most eliminations of a tree in a substep.
const MAX_ROUNDS: u32 = 12;

/// The most eliminations after which the active set may change both ways. The *active set* is the
/// limits and motors that are solved for, and not fixed at a bound.
const MAX_EXCHANGE_ROUNDS: u32 = 6;

/// The body with one index in each tree.
#[derive(Clone, Copy)]
pub(super) struct Body<R> {
    /// The lanes whose tree has such a body.
    pub lanes: LaneSet,
    /// Each lane's index among the solver bodies. A lane without a body has the ground.
    pub indices: [u32; MAX_TREES],
    pub inverse_mass: RigidInverseMass<R>,
    pub velocity: Spatial<R>,
    /// The part of `velocity` that the next substep's warm start must not repeat.
    pub omitted: Spatial<R>,
    /// The change of velocity that the last solve found. Once that is in `velocity`, it is the
    /// motion that closes the gaps.
    pub change: Spatial<R>,
    /// The angular velocity at the start of the substep.
    pub start_spin: Vector<R>,
    /// h²k, for the geometric stiffness k against turning that taut joints give the body.
    pub geometric_stiffness: R,
}

/// The joints between a body and its parent.
pub(super) struct Link<R> {
    /// The child's index in its tree.
    pub child: usize,
    pub parents: Parents,
    /// The link's range of [`TreeBundle::joints`].
    pub joints: Range<usize>,
    /// The link's range of [`TreeBundle::rows`].
    pub rows: Range<usize>,
    pub point: PointConstraint<R>,
}

impl<R: Real> Link<R> {
    /// Adds to the geometric stiffness of the child and of the parent.
    #[inline(always)]
    pub fn add_stiffness(&self, bodies: &mut [Body<R>], [child, parent]: [R; 2]) {
        let sum = &mut bodies[self.child].geometric_stiffness;
        *sum = *sum + child;
        for (index, lanes) in self.parents.iter() {
            let sum = &mut bodies[index].geometric_stiffness;
            *sum = (*sum + parent).or_else(lanes, *sum);
        }
    }
}

/// The indices that a body's parent has in the trees, each with the lanes in which it does.
#[derive(Default)]
pub(super) struct Parents(ArrayVec<(u32, LaneSet), MAX_TREES>);

impl Parents {
    #[inline(always)]
    pub fn insert(&mut self, lane: usize, parent: u32) {
        match self.0.iter_mut().find(|(index, _)| *index == parent) {
            Some((_, lanes)) => *lanes |= 1 << lane,
            None => self.0.push((parent, 1 << lane)),
        }
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (usize, LaneSet)> {
        self.0.iter().map(|&(index, lanes)| (index as usize, lanes))
    }

    /// The index of the parent, if it is the same in every tree.
    #[inline(always)]
    pub fn common(&self) -> Option<usize> {
        (self.0.len() == 1).then(|| self.0[0].0 as usize)
    }

    /// Reads a `field` of each lane's parent among `items`.
    #[inline(always)]
    pub fn gather<T, U: Blend>(&self, items: &[T], field: impl Fn(&T) -> &U) -> U {
        let mut value = *field(&items[self.0[0].0 as usize]);
        for (index, lanes) in self.iter().skip(1) {
            value = field(&items[index]).or_else(lanes, value);
        }
        value
    }

    /// Writes a `field` of each lane's parent among `items`.
    #[inline(always)]
    pub fn scatter<T, U: Blend>(
        &self,
        items: &mut [T],
        field: impl Fn(&mut T) -> &mut U,
        value: U,
    ) {
        for (index, lanes) in self.iter() {
            let field = field(&mut items[index]);
            *field = value.or_else(lanes, *field);
        }
    }
}

/// The three rows that keep the anchors of a link's first joint together, along the world's axes.
/// Their impulses act on the child.
pub(super) struct PointConstraint<R> {
    /// The lanes that have one.
    pub lanes: LaneSet,
    /// What is added to the rows' speeds.
    pub bias: [Vector<R>; 2],
    pub impulse: Vector<R>,
    /// Δγ.
    pub change: [Vector<R>; 2],
}

/// One joint of each lane.
pub(super) struct Joint<R> {
    /// The lanes that have one.
    pub lanes: LaneSet,
    /// The lanes in which it is a rope or a rod.
    pub ropes: LaneSet,
    pub sources: [Source; MAX_TREES],
    /// From each centre of mass to the joint.
    pub arms: [Vector<R>; 2],
    /// From the child's end of a rope or rod to the parent's.
    pub separation: Vector<R>,
    /// The joint's linear impulse on the child.
    pub linear_impulse: Vector<R>,
    /// The joint's range of [`TreeBundle::rows`].
    pub rows: Range<usize>,
}

/// Where one lane's joint came from.
#[derive(Clone, Default)]
pub(super) struct Source {
    pub edge: Edge,
    /// The joint's range of [`TreeBundle::exported`], without its dampers.
    pub rows: Range<usize>,
    /// Whether the first three of `rows` keep the joint's anchors together, as for any such joint
    /// but the first of a link.
    pub has_point_in_rows: bool,
}

/// One row of each lane, other than those of a [`PointConstraint`].
pub(super) struct Row<R> {
    pub jacobian: [Spatial<R>; 2],
    /// Whether any lane's Jacobian has a linear part.
    pub has_linear_part: bool,
    /// The lanes in which the row is an angle, and not a distance.
    pub angles: LaneSet,
    /// The lanes in which the impulse has a bound.
    pub bounded: LaneSet,
    /// The lanes in which the impulse has one sign, and no bound on its magnitude.
    pub limits: LaneSet,
    /// The lanes in which the row is a *damper*, which steadies a taut rope, rod or custom
    /// constraint.
    pub dampers: LaneSet,
    /// The lanes in which the row is solved for. In the others it is *held* at `held_at`, as a motor
    /// is at its greatest impulse.
    pub free: LaneSet,
    pub held_at: R,
    /// What is added to the row's speed.
    pub bias: [R; 2],
    /// The speed for a unit impulse.
    pub compliance: R,
    /// The compliances on Δγ and on γ that keep a redundant row solvable.
    pub regularisation: [R; 2],
    pub impulse: R,
    pub bounds: [R; 2],
    /// Δγ.
    pub change: [R; 2],
    /// The two terms of [`JointRow::damping`].
    pub damping: [R; 2],
}

/// What is the same for all the trees of a substep.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    /// The length of the substep, in seconds.
    pub h: f64,
    /// That length over the length of a whole step's usual substep, up to one.
    pub substep_ratio: f64,
}

/// Some trees, and the working memory to solve them.
pub(super) struct TreeBundle<R: Real> {
    pub token: R::Token,
    /// The bodies, from the roots down.
    pub bodies: Vec<Body<R>>,
    /// The links, from the leaves up.
    pub links: Vec<Link<R>>,
    pub joints: Vec<Joint<R>>,
    pub rows: Vec<Row<R>>,
    /// The rows as the joints exported them, one lane at a time.
    pub exported: Vec<JointRow>,
    /// The compliance on Δγ of every [`PointConstraint`].
    pub point_regularisation: R,
    /// The lanes whose tree has more than one body that cannot move freely.
    pub restrained_twice: LaneSet,
    /// One over the number of substeps since each tree was last solved.
    pub warm_start_share: R,
    /// The index and the new inverse mass of each solver body that has been given more inertia.
    pub added_inertia: Vec<(usize, InverseMass)>,
    pub elimination: Elimination<R>,
}

impl<R: Real> TreeBundle<R> {
    pub fn new(token: R::Token) -> Self {
        Self {
            token,
            bodies: Vec::new(),
            links: Vec::new(),
            joints: Vec::new(),
            rows: Vec::new(),
            exported: Vec::new(),
            point_regularisation: R::splat(token, 0.0),
            restrained_twice: 0,
            warm_start_share: R::splat(token, 1.0),
            added_inertia: Vec::new(),
            elimination: Elimination::default(),
        }
    }

    /// Finds the velocities that satisfy the loaded trees, and the motions that close their gaps.
    /// It solves again for as long as any active set, inertia or damper changes.
    #[inline(always)]
    pub fn solve(&mut self, bodies: &SolverBodies, timing: Timing) {
        let h = R::splat(self.token, timing.h);
        let has_dampers = self.rows.iter().any(|row| row.dampers != 0);
        self.damp_bending(timing);
        if has_dampers {
            self.strengthen_dampers(h, LaneSet::MAX);
        }
        for round in 1..=MAX_ROUNDS {
            self.reset_subtrees();
            self.solve_free_rows(VELOCITY);
            self.measure_tension(h);
            if round == MAX_ROUNDS {
                break;
            }
            let exchange =
                if round <= MAX_EXCHANGE_ROUNDS { Exchange::BothWays } else { Exchange::Monotone };
            let mut changed = self.update_active_set(exchange) | self.add_inertia(bodies);
            if has_dampers {
                changed |= self.strengthen_dampers(h, 0);
                self.strengthen_dampers(h, changed);
            }
            if changed == 0 {
                break;
            }
        }
        self.accept_solution();
        self.close_gaps(timing);
    }
}
