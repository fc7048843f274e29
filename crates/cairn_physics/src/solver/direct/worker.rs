//! One thread's working memory in the direct solver. It hides whether a tree is solved alone or in
//! SIMD lanes, and at which SIMD level.

use std::ops::Range;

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
    /// The worker's share of the trees that are due, less those that it has solved.
    pub waiting: Range<usize>,
    /// How many trees the last solve had.
    solved: usize,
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
        Self {
            single: TreeBundle::new(()),
            wide: level.dispatch(NewBundle),
            waiting: 0..0,
            solved: 0,
        }
    }

    /// Solves `trees`, which are the first of those that are waiting.
    pub fn solve(&mut self, trees: &DueTrees, sources: Sources, timing: Timing) {
        self.solved = trees.iter().filter(|due| !due.tree.nodes.is_empty()).count();
        self.waiting.start += self.solved;
        if let Some(bundle) = self.bundle() {
            bundle.load_and_solve(trees, sources, timing);
        }
    }

    pub fn store(&mut self, bundles: &mut dyn Bundles, bodies: &mut SolverBodies) {
        if let Some(bundle) = self.bundle() {
            bundle.store_result(bundles, bodies);
        }
    }

    fn bundle(&mut self) -> Option<&mut dyn AnyTreeBundle> {
        match self.solved {
            0 => None,
            1 => Some(&mut self.single),
            _ => Some(&mut *self.wide),
        }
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
