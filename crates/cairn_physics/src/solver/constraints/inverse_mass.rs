//! The inverse masses M⁻¹ of the bodies of eight constraints, gathered from the solver's table of
//! bodies into SIMD lanes. The table is only read.

use crate::body::InverseMass;
use crate::simd::*;
use crate::solver::layout::Lanes;

/// An [`InverseMass`] for each lane.
#[derive(Clone, Copy)]
pub(crate) struct WideInverseMass<S: Simd> {
    /// The inverse mass along each world axis. It is zero along a locked one.
    pub linear: WideVec<S>,
    /// The inverse inertia tensor, in world axes.
    pub angular: WideSymmetric<S>,
}

impl<S: Simd> WideInverseMass<S> {
    /// The inverse mass of bodies that cannot move.
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        let zero = WideVec::zero(simd);
        Self { linear: zero, angular: WideSymmetric { diagonal: zero, off_diagonal: zero } }
    }

    /// Gathers the inverse masses of the first and the second body of every lane.
    #[inline(always)]
    pub fn gather(simd: S, lanes: &Lanes, table: &[InverseMass]) -> [Self; 2] {
        [Self::gather_side(simd, lanes, 0, table), Self::gather_side(simd, lanes, 1, table)]
    }

    /// Gathers the inverse masses of every lane's first, second or third body, for a `side` of 0, 1
    /// or 2.
    #[inline(always)]
    pub fn gather_side(simd: S, lanes: &Lanes, side: usize, table: &[InverseMass]) -> Self {
        let entries = each_lane!(lane => &table[lanes.body_index(side, lane)]);
        Self {
            linear: WideVec::gather(simd, each_lane!(lane => entries[lane].linear)),
            angular: WideSymmetric {
                diagonal: WideVec::gather(simd, each_lane!(lane => entries[lane].diagonal)),
                off_diagonal: WideVec::gather(simd, each_lane!(lane => entries[lane].off_diagonal)),
            },
        }
    }

    /// An upper bound on `pᵀM⁻¹p` for impulses p as large as the given one, in any direction.
    #[inline(always)]
    pub fn trace_bound(&self, WideTwist { linear, angular }: WideTwist<S>) -> Wide<S> {
        let (inverse_masses, inverse_inertias) = (self.linear, self.angular.diagonal);
        (inverse_masses.x + inverse_masses.y + inverse_masses.z) * linear.dot(linear)
            + (inverse_inertias.x + inverse_inertias.y + inverse_inertias.z) * angular.dot(angular)
    }

    /// `M⁻¹p`: the change of velocity that an impulse makes.
    #[inline(always)]
    pub fn respond(&self, impulse: WideTwist<S>) -> WideTwist<S> {
        WideTwist {
            linear: self.linear.mul_components(impulse.linear),
            angular: self.angular * impulse.angular,
        }
    }
}
