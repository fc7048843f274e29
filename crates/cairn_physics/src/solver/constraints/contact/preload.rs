//! A contact's springs, and the loads that they remember.
//!
//! A point of compliance c asks for `gap + c(λ − λ̄) ≥ 0`. That is a plain spring whose rest position is
//! shifted outwards by cλ̄, so the visit needs no new term for it. Under a great load that shift would
//! exceed the contact's margin, and what is beyond [`MAX_SHIFT`] is applied as a force.

use super::ContactBundle;
use crate::collision::ContactState;
use crate::simd::*;
use crate::solver::model::{Softness, Substep};
use crate::tuning::{MAX_REMEMBERED, MAX_SHIFT};

/// What each point of a contact remembers.
#[derive(Clone, Copy)]
pub(crate) struct Preload<S: Simd, const N: usize> {
    /// γ̄ = hλ̄.
    pub impulse: [Wide<S>; N],
    /// How far the spring's rest position is moved, in metres.
    pub shift: [Wide<S>; N],
}

impl<S: Simd, const N: usize> ContactBundle<S, N> {
    /// Chooses each lane's spring, and has its points remember these impulses.
    #[inline(always)]
    pub fn set_preload(&mut self, impulses: [Wide<S>; N], substep: &Substep) {
        let zero = self.size.filled(0.0);
        let mut load = zero;
        for impulse in impulses {
            load += impulse;
        }
        // Only three points or more can rock. Fewer need no spring until they have a load to remember.
        let mut soft = load.simd_gt(0.0);
        self.preloaded = soft.any_true();
        if N > 2 {
            soft |= self.points[2].gap.simd_lt(ContactState::default().least_gap() * 0.5);
        }
        let [bias_rate, mass_scale, sag] = self.spring(substep);
        self.face.bias_rate = soft.select(bias_rate, zero.filled(substep.point.bias_rate));
        self.face.mass_scale = soft.select(mass_scale, zero.filled(substep.point.mass_scale));

        self.preload.impulse = impulses;
        let (cap, mut largest) = (self.size * MAX_SHIFT, zero);
        for i in 0..N {
            let (point, mut shift) = (&mut self.points[i], zero);
            if self.preloaded {
                shift =
                    impulses[i] * sag * substep.inverse_h * point.effective_mass.recip_or_zero();
                (largest, shift) = (shift.at_least(largest), shift.at_most(cap));
            }
            point.gap += self.preload.shift[i] - shift;
            self.preload.shift[i] = shift;
        }
        self.shift_capped = largest.simd_gt(cap).any_true();
    }

    /// The bias rate, mass scale and sag of each lane's spring, which is stiffer on what cannot give way.
    #[inline(always)]
    pub fn spring(&self, substep: &Substep) -> [Wide<S>; 3] {
        let [a, b] = &self.inverse_mass;
        let grounded = a.linear.dot(b.linear).simd_eq(0.0);
        let (Substep { grounded_face, face, .. }, zero) = (substep, self.size);
        let Softness { bias_rate, mass_scale, sag } = *grounded_face;
        [
            grounded.select(zero.filled(bias_rate), zero.filled(face.bias_rate)),
            grounded.select(zero.filled(mass_scale), zero.filled(face.mass_scale)),
            grounded.select(zero.filled(sag), zero.filled(face.sag)),
        ]
    }

    /// The true gap at point `i`.
    #[inline(always)]
    pub fn gap(&self, i: usize) -> Wide<S> {
        self.points[i].gap + self.preload.shift[i]
    }

    /// What a closed point's impulse gains in a visit from the part of its load that the shift leaves out.
    #[inline(always)]
    pub fn unshifted_load(&self, i: usize) -> Wide<S> {
        let (face, Preload { impulse, shift }) = (&self.face, &self.preload);
        let shifted = face.mass_scale * self.points[i].effective_mass * face.bias_rate * shift[i];
        let rest = impulse[i] - face.mass_scale * impulse[i] - shifted;
        // Elsewhere it is zero but for rounding, which must not make a lane depend on its neighbours.
        shift[i].simd_eq(self.size * MAX_SHIFT).select(rest, rest.filled(0.0))
    }

    /// The share of their loads that the points go on remembering after the step. It is the same for all, or
    /// each would lose its own in turn as a body rocks.
    #[inline(always)]
    pub fn kept_share(&self) -> Wide<S> {
        let (mut remembered, mut borne) = (self.preload.impulse[0], self.points[0].impulse);
        for i in 1..N {
            remembered += self.preload.impulse[i];
            borne += self.points[i].impulse;
        }
        (borne * MAX_REMEMBERED * remembered.recip_or_zero()).at_most(1.0)
    }
}
