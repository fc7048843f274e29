//! One thread's working memory in the direct solver. It hides whether a tree is solved alone or in
//! SIMD lanes, and at which SIMD level.

use fearless_simd::f64x4;

use super::bundle::{Timing, TreeBundle};
use super::load::DueTrees;
use super::real::Real;
use crate::SimdLevel;
use crate::simd::{Simd, WithSimd};
use crate::solver::bodies::SolverBodies;
use crate::solver::pgs::Bundles;

/// The joints and the bodies of a batch.
type Sources<'a> = (&'a dyn Bundles, &'a SolverBodies);

/// Solves a few trees, and holds their result until it is stored.
pub(super) struct Worker {
    pub single: TreeBundle<f64>,
    wide: Box<dyn AnyTreeBundle>,
    /// Whether the result is in `wide`.
    is_wide: bool,
}

impl Worker {
    pub fn new(level: SimdLevel) -> Self {
        struct NewBundle;
        impl WithSimd for NewBundle {
            type Output = Box<dyn AnyTreeBundle>;

            fn with<S: Simd>(self, simd: S, _: SimdLevel) -> Self::Output {
                Box::new(TreeBundle::<f64x4<S>>::new(simd))
            }
        }
        Self { single: TreeBundle::new(()), wide: level.dispatch(NewBundle), is_wide: false }
    }

    pub fn solve(&mut self, trees: &DueTrees, sources: Sources, timing: Timing) {
        self.is_wide = !trees[1].tree.nodes.is_empty();
        self.bundle().load_and_solve(trees, sources, timing);
    }

    pub fn store(&mut self, bundles: &mut dyn Bundles, bodies: &mut SolverBodies) {
        self.bundle().store_result(bundles, bodies);
    }

    fn bundle(&mut self) -> &mut dyn AnyTreeBundle {
        if self.is_wide { &mut *self.wide } else { &mut self.single }
    }
}

/// A [`TreeBundle`] of any kind of number.
trait AnyTreeBundle: Send + Sync {
    fn load_and_solve(&mut self, trees: &DueTrees, sources: Sources, timing: Timing);

    fn store_result(&mut self, bundles: &mut dyn Bundles, bodies: &mut SolverBodies);
}

impl<R: Real> AnyTreeBundle for TreeBundle<R> {
    fn load_and_solve(&mut self, trees: &DueTrees, (bundles, bodies): Sources, timing: Timing) {
        self.load(trees, bundles, bodies);
        R::vectorize(
            self.token,
            #[inline(always)]
            || self.solve(bodies, timing),
        );
    }

    fn store_result(&mut self, bundles: &mut dyn Bundles, bodies: &mut SolverBodies) {
        R::vectorize(
            self.token,
            #[inline(always)]
            || self.store(bundles, bodies),
        );
    }
}
