//! Gaussian elimination on trees of joints, in `f64`. It writes the changes of the rows' impulses
//! and of the bodies' velocities in a [`TreeBundle`].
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

use super::bundle::{POSITION, Parents, PointConstraint, Row, TreeBundle, VELOCITY};
use super::jacobian::{AlongAxis, Angular, CHILD, Jacobian, PARENT};
use super::real::{Blend, LaneSet, Real};
use super::spatial::{ArticulatedInverseMass, Spatial, blend_fields};

/// A body with the subtrees that have been joined to it.
#[derive(Clone, Copy)]
pub(super) struct Subtree<R> {
    /// Φ.
    inverse_mass: ArticulatedInverseMass<R>,
    /// v for each right-hand side, with the impulses of the rows that have been eliminated so far.
    pub velocity: [Spatial<R>; 2],
}

blend_fields!(Subtree { inverse_mass, velocity });

/// An eliminated row.
struct Factor<R> {
    /// g: the velocities of the child and the parent for a unit impulse.
    response: [Spatial<R>; 2],
    /// 1/d, or zero where the row is not solved for.
    effective_mass: R,
    /// Δγ of the forward pass, for each right-hand side.
    change: [R; 2],
    /// Whether any lane is solved for.
    is_active: bool,
}

/// The terms of a row besides its Jacobian.
struct Equation<R> {
    /// The lanes that are solved for.
    free: LaneSet,
    /// In the other lanes, Δγ.
    forced: R,
    /// The speed for a unit of Δγ.
    compliance: R,
    /// b, for each right-hand side.
    bias: [R; 2],
}

/// The working memory of the elimination. `subtrees` and `impulses` have an entry for each body,
/// and then a spare one.
pub(super) struct Elimination<R> {
    pub subtrees: Vec<Subtree<R>>,
    /// p: the change of the impulse that the rows put on each body, for each right-hand side.
    pub impulses: Vec<[Spatial<R>; 2]>,
    /// The rows that were eliminated, in order.
    factors: Vec<Factor<R>>,
}

impl<R> Default for Elimination<R> {
    fn default() -> Self {
        Self { subtrees: Vec::new(), impulses: Vec::new(), factors: Vec::new() }
    }
}

impl<R: Real> TreeBundle<R> {
    /// Starts each subtree as its body alone.
    #[inline(always)]
    pub fn reset_subtrees(&mut self) {
        let (subtrees, zero) = (&mut self.elimination.subtrees, R::splat(self.token, 0.0));
        subtrees.clear();
        for body in self.bodies.iter().chain(self.bodies.first()) {
            let inverse_mass = ArticulatedInverseMass::of_body(&body.inverse_mass);
            subtrees
                .push(Subtree { inverse_mass, velocity: [body.velocity, Spatial::splat(zero)] });
        }
    }

    /// Solves for the rows that are not held, after [`reset_subtrees`](Self::reset_subtrees). Each
    /// body's `change` becomes that of the right-hand side `wanted`.
    #[inline(never)]
    pub fn solve_free_rows(&mut self, wanted: usize) {
        R::vectorize(
            self.token,
            #[inline(always)]
            || {
                self.eliminate();
                self.back_substitute();
                self.find_changes(wanted);
            },
        );
    }

    /// Sets each body's `change` to `M⁻¹p`, for one right-hand side of the last solve.
    #[inline(always)]
    pub fn find_changes(&mut self, wanted: usize) {
        for (body, impulse) in self.bodies.iter_mut().zip(&self.elimination.impulses) {
            body.change = body.inverse_mass.respond(impulse[wanted]);
        }
    }

    /// The forward pass, from the leaves up.
    #[inline(always)]
    fn eliminate(&mut self) {
        let Elimination { subtrees, factors, .. } = &mut self.elimination;
        factors.clear();
        for link in &self.links {
            let [child, parent] = open(subtrees, link.child, &link.parents);
            let mut pair = Pair { first_factor: factors.len(), factors, child, parent };
            if link.point.lanes != 0 {
                let (arms, point) = (&self.joints[link.joints.start].arms, &link.point);
                let compliance = self.point_regularisation;
                pair.eliminate(AlongAxis::<R, 0>(arms), point.equation(0, compliance));
                pair.eliminate(AlongAxis::<R, 1>(arms), point.equation(1, compliance));
                pair.eliminate(AlongAxis::<R, 2>(arms), point.equation(2, compliance));
            }
            for row in &self.rows[link.rows.clone()] {
                match (row.is_idle(), row.has_linear_part) {
                    (true, _) => {}
                    (false, true) => pair.eliminate(&row.jacobian, row.equation()),
                    (false, false) => pair.eliminate(Angular(&row.jacobian), row.equation()),
                }
            }
            pair.join();
            close(subtrees, &link.parents);
        }
    }

    /// The backward pass, from the root down.
    #[inline(always)]
    fn back_substitute(&mut self) {
        let (Elimination { impulses, factors, .. }, zero) =
            (&mut self.elimination, R::splat(self.token, 0.0));
        impulses.clear();
        impulses.resize(self.bodies.len() + 1, [Spatial::splat(zero); 2]);
        let mut next = factors.len();
        for link in self.links.iter_mut().rev() {
            let [child, parent] = open(impulses, link.child, &link.parents);
            for row in self.rows[link.rows.clone()].iter_mut().rev() {
                if row.is_idle() {
                    row.change = [zero; 2];
                    continue;
                }
                next -= 1;
                row.change = match row.has_linear_part {
                    true => factors[next].back_substitute(&row.jacobian, child, parent),
                    false => factors[next].back_substitute(Angular(&row.jacobian), child, parent),
                };
            }
            if link.point.lanes != 0 {
                next -= 3;
                let arms = &self.joints[link.joints.start].arms;
                let z = factors[next + 2].back_substitute(AlongAxis::<R, 2>(arms), child, parent);
                let y = factors[next + 1].back_substitute(AlongAxis::<R, 1>(arms), child, parent);
                let x = factors[next].back_substitute(AlongAxis::<R, 0>(arms), child, parent);
                for (k, change) in link.point.change.iter_mut().enumerate() {
                    (change.x, change.y, change.z) = (x[k], y[k], z[k]);
                }
            }
            close(impulses, &link.parents);
        }
    }
}

/// Borrows the items of a link's child and parent. Where the trees differ in the parent, its lanes
/// are gathered in the spare last item, until [`close`].
#[inline(always)]
fn open<'a, T: Blend>(items: &'a mut [T], child: usize, parents: &Parents) -> [&'a mut T; 2] {
    let spare = items.len() - 1;
    if parents.common().is_none() {
        items[spare] = parents.gather(items, |item| item);
    }
    let indices = [child, parents.common().unwrap_or(spare)];
    items.get_disjoint_mut(indices).expect("a parent comes before its child")
}

/// Puts back the lanes that [`open`] has gathered.
#[inline(always)]
fn close<T: Blend>(items: &mut [T], parents: &Parents) {
    if parents.common().is_none() {
        parents.scatter(items, |item| item, items[items.len() - 1]);
    }
}

/// A child and its parent, while the rows between them are eliminated.
struct Pair<'a, R> {
    child: &'a mut Subtree<R>,
    parent: &'a mut Subtree<R>,
    factors: &'a mut Vec<Factor<R>>,
    /// The index in `factors` of the pair's first row.
    first_factor: usize,
}

impl<R: Real> Pair<'_, R> {
    /// Eliminates one more row. Φ lacks the pair's earlier rows until [`join`](Self::join), so for
    /// each such row j:
    ///
    /// ```text
    /// g ← g − gⱼ(Jgⱼ)/dⱼ,    d ← d − (Jgⱼ)²/dⱼ
    /// ```
    #[inline(always)]
    fn eliminate(&mut self, jacobian: impl Jacobian<R>, equation: Equation<R>) {
        let (Self { child, parent, factors, first_factor }, zero) =
            (self, equation.forced.splat_like(0.0));
        let mut response = [
            jacobian.response(CHILD, &child.inverse_mass),
            jacobian.response(PARENT, &parent.inverse_mass),
        ];
        let mut diagonal = jacobian.speed([&response[0], &response[1]]) + equation.compliance;
        for earlier in factors[*first_factor..].iter().filter(|it| it.is_active) {
            let [on_child, on_parent] = &earlier.response;
            let coupling = jacobian.speed([on_child, on_parent]);
            let share = coupling * earlier.effective_mass;
            response = [response[0] - *on_child * share, response[1] - *on_parent * share];
            diagonal = diagonal - share * coupling;
        }
        // Only rounding takes d below the compliance. The row must still push, or a brake that comes
        // earlier would stop a motor of any strength.
        let diagonal = diagonal.abs().at_least(equation.compliance);
        let active = equation.free & diagonal.exceeds(zero);
        let effective_mass = (zero.splat_like(1.0) / diagonal).or_else(active, zero);
        let mut change = [equation.forced, zero];
        for k in [VELOCITY, POSITION] {
            let speed = jacobian.speed([&child.velocity[k], &parent.velocity[k]]);
            change[k] = (-(speed + equation.bias[k]) * effective_mass).or_else(active, change[k]);
            child.velocity[k] = child.velocity[k] + response[CHILD] * change[k];
            parent.velocity[k] = parent.velocity[k] + response[PARENT] * change[k];
        }
        factors.push(Factor { response, effective_mass, change, is_active: active != 0 });
    }

    /// Makes the child's subtree a part of the parent's: `Φ ← Φ − Σggᵀ/d`.
    #[inline(always)]
    fn join(self) {
        for factor in self.factors[self.first_factor..].iter().filter(|it| it.is_active) {
            self.parent.inverse_mass.subtract_outer(factor.response[PARENT], factor.effective_mass);
        }
    }
}

impl<R: Real> Factor<R> {
    /// Returns `Δγ − gᵀp/d` for the impulses p of the later rows, and adds that impulse to p.
    #[inline(always)]
    fn back_substitute(
        &self,
        jacobian: impl Jacobian<R>,
        child: &mut [Spatial<R>; 2],
        parent: &mut [Spatial<R>; 2],
    ) -> [R; 2] {
        let mut change = self.change;
        for k in [VELOCITY, POSITION] {
            let speed = self.response[CHILD].dot(child[k]) + self.response[PARENT].dot(parent[k]);
            change[k] = change[k] - self.effective_mass * speed;
            jacobian.add_impulse(CHILD, &mut child[k], change[k]);
            jacobian.add_impulse(PARENT, &mut parent[k], change[k]);
        }
        change
    }
}

impl<R: Real> PointConstraint<R> {
    #[inline(always)]
    fn equation(&self, axis: usize, compliance: R) -> Equation<R> {
        let bias = [self.bias[VELOCITY].axis(axis), self.bias[POSITION].axis(axis)];
        Equation { free: self.lanes, forced: compliance.splat_like(0.0), compliance, bias }
    }
}

impl<R: Real> Row<R> {
    /// Whether every lane is held at the impulse that it has already.
    #[inline(always)]
    fn is_idle(&self) -> bool {
        self.free | self.held_at.exceeds(self.impulse) | self.impulse.exceeds(self.held_at) == 0
    }

    #[inline(always)]
    fn equation(&self) -> Equation<R> {
        let [on_change, on_impulse] = self.regularisation;
        let compliant_speed = (self.compliance + on_impulse) * self.impulse;
        Equation {
            free: self.free,
            forced: self.impulse.splat_like(0.0).or_else(self.free, self.held_at - self.impulse),
            compliance: self.compliance + on_change,
            bias: [self.bias[VELOCITY] + compliant_speed, self.bias[POSITION]],
        }
    }
}
