//! A contact's springs, and the loads that they remember.
//!
//! A *remembered load* is the force that a constraint carries with no position error. A *size* is
//! the width of the thinner shape involved.
//!
//! A point of compliance c, with the force λ and the remembered load λ̄, asks for
//! `gap + c(λ − λ̄) ≥ 0`. That is a plain spring whose rest position is shifted outwards by cλ̄, so
//! the solver needs no new term for it. Under a great load the shift would exceed the contact's
//! margin, so the part beyond [`MAX_SPRING_SHIFT`] is applied as a force.
//!
//! Only `set_remembered_loads` writes the bundle, which holds one contact in each SIMD lane. It
//! sets the remembered loads, the softness and the points' gaps. h is the length of a substep, m a
//! point's effective mass, and ω its spring's angular frequency.

use super::ContactBundle;
use crate::collision::ContactState;
use crate::simd::*;
use crate::solver::model::Substep;
use crate::tuning::{MAX_REMEMBERED_LOAD_RATIO, MAX_SPRING_SHIFT};

/// The remembered load of each point of a contact.
#[derive(Clone, Copy)]
pub(crate) struct RememberedLoads<S: Simd, const N: usize> {
    /// The remembered impulse γ̄ = hλ̄.
    pub impulse: [Wide<S>; N],
    /// How far the spring's rest position is moved outwards, in metres.
    pub shift: [Wide<S>; N],
}

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// Chooses each lane's softness, has its points remember these impulses, and shifts their gaps:
    ///
    /// ```text
    /// shift = min(cλ̄, MAX_SPRING_SHIFT·size),    c = 1/(mω²)
    /// ```
    #[inline(always)]
    pub fn set_remembered_loads(&mut self, impulses: [Wide<S>; N], substep: &Substep) {
        let zero = self.size.splat_like(0.0);
        let mut load = zero;
        for impulse in impulses {
            load += impulse;
        }
        // A contact of three points or more would rock if it were rigid, so it is always a spring.
        // Fewer points are rigid until they remember a load. An unused point has the huge default
        // gap.
        let mut soft = load.simd_gt(0.0);
        self.has_remembered_load = soft.any_true();
        if N > 2 {
            soft |= self.points[2].gap.simd_lt(ContactState::default().least_gap() * 0.5);
        }
        let [bias_rate, mass_scale, unit_mass_compliance] = self.spring_softness(substep);
        self.bias_rate = soft.select(bias_rate, zero.splat_like(substep.point_softness.bias_rate));
        self.mass_scale =
            soft.select(mass_scale, zero.splat_like(substep.point_softness.mass_scale));

        self.remembered.impulse = impulses;
        let (max_shift, mut largest) = (self.size * MAX_SPRING_SHIFT, zero);
        for i in 0..N {
            let (point, mut shift) = (&mut self.points[i], zero);
            if self.has_remembered_load {
                shift = impulses[i]
                    * unit_mass_compliance
                    * substep.inverse_h
                    * point.effective_mass.recip_or_zero();
                (largest, shift) = (shift.at_least(largest), shift.at_most(max_shift));
            }
            point.gap += self.remembered.shift[i] - shift;
            self.remembered.shift[i] = shift;
        }
        self.has_capped_shift = largest.simd_gt(max_shift).any_true();
    }

    /// The bias rate and the mass scale of each lane's spring, as in Box2D's soft constraints, and
    /// its 1/ω². The spring is stiffer against a body that cannot move.
    #[inline(always)]
    pub fn spring_softness(&self, substep: &Substep) -> [Wide<S>; 3] {
        let [a, b] = &self.inverse_mass;
        let is_static = a.linear.dot(b.linear).simd_eq(0.0);
        let (on_static, on_dynamic) = (substep.static_face_softness, substep.face_softness);
        let zero = self.size.splat_like(0.0);
        [
            is_static.select(
                zero.splat_like(on_static.bias_rate),
                zero.splat_like(on_dynamic.bias_rate),
            ),
            is_static.select(
                zero.splat_like(on_static.mass_scale),
                zero.splat_like(on_dynamic.mass_scale),
            ),
            is_static.select(
                zero.splat_like(on_static.unit_mass_compliance),
                zero.splat_like(on_dynamic.unit_mass_compliance),
            ),
        ]
    }

    /// The true gap at point `i`, without the shift of its spring.
    #[inline(always)]
    pub fn gap(&self, i: usize) -> Wide<S> {
        self.points[i].gap + self.remembered.shift[i]
    }

    /// The impulse that a touching point gains in an iteration from the part of its remembered load
    /// that the shift leaves out: `(1 − s)γ̄ − s·m·β·shift`, with the mass scale s, the effective
    /// mass m and the bias rate β.
    #[inline(always)]
    pub fn unshifted_load(&self, i: usize) -> Wide<S> {
        let RememberedLoads { impulse, shift } = &self.remembered;
        let shifted = self.mass_scale * self.points[i].effective_mass * self.bias_rate * shift[i];
        let unshifted = impulse[i] - self.mass_scale * impulse[i] - shifted;
        // Below the cap the term is zero but for rounding, which must not make a lane's result
        // depend on its neighbours.
        shift[i].simd_eq(self.size * MAX_SPRING_SHIFT).select(unshifted, unshifted.splat_like(0.0))
    }

    /// The share of their remembered loads that the points retain after the step, for their present
    /// impulses γᵢ: `min(1, MAX_REMEMBERED_LOAD_RATIO·Σγᵢ/Σγ̄ᵢ)`. All points have the same share,
    /// or each would lose its load in turn as a body rocks.
    #[inline(always)]
    pub fn retained_share(&self) -> Wide<S> {
        let (mut remembered, mut present) = (self.remembered.impulse[0], self.points[0].impulse);
        for i in 1..N {
            remembered += self.remembered.impulse[i];
            present += self.points[i].impulse;
        }
        (present * MAX_REMEMBERED_LOAD_RATIO * remembered.recip_or_zero()).at_most(1.0)
    }
}
