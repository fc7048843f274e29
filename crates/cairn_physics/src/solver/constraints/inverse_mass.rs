use crate::body::InverseMass;
use crate::simd::*;
use crate::solver::layout::Lanes;

/// A [`InverseMass`] for each lane.
#[derive(Clone, Copy)]
pub(crate) struct WideInverseMass<S: Simd> {
    pub linear: WideVec<S>,
    pub angular: WideSymmetric<S>,
}

impl<S: Simd> WideInverseMass<S> {
    /// For both bodies of every lane.
    #[inline(always)]
    pub fn gather(simd: S, lanes: &Lanes, table: &[InverseMass]) -> [Self; 2] {
        [Self::gather_side(simd, lanes, 0, table), Self::gather_side(simd, lanes, 1, table)]
    }

    #[inline(always)]
    fn gather_side(simd: S, lanes: &Lanes, side: usize, table: &[InverseMass]) -> Self {
        let rows = each_lane!(lane => &table[lanes.row(side, lane)]);
        Self {
            linear: WideVec::gather(simd, each_lane!(lane => rows[lane].linear)),
            angular: WideSymmetric {
                diagonal: WideVec::gather(simd, each_lane!(lane => rows[lane].diagonal)),
                off_diagonal: WideVec::gather(simd, each_lane!(lane => rows[lane].off_diagonal)),
            },
        }
    }

    /// An upper bound on `pᵀM⁻¹p` for impulses as large as this one, in any direction.
    #[inline(always)]
    pub fn trace(&self, WideTwist { linear, angular }: WideTwist<S>) -> Wide<S> {
        let (masses, inertias) = (self.linear, self.angular.diagonal);
        (masses.x + masses.y + masses.z) * linear.dot(linear)
            + (inertias.x + inertias.y + inertias.z) * angular.dot(angular)
    }

    #[inline(always)]
    pub fn respond(&self, impulse: WideTwist<S>) -> WideTwist<S> {
        WideTwist {
            linear: self.linear.scaled_by(impulse.linear),
            angular: self.angular * impulse.angular,
        }
    }
}
