//! The linear shape cast: when a solid that moves in a straight line first reaches another.
//!
//! The method is conservative advancement. The second solid cannot arrive before it reaches the
//! plane that separates the two now, so it is moved to that plane, again and again. The distance is
//! convex in time, and this is Newton's method on that distance: one step for a face, and a few for
//! anything round.

use glam::Vec3A;

use super::{ConvexQuery, Separation};

/// The most advancement steps. Only a grazing path needs this many, and it then counts as a hit.
const MAX_STEPS: usize = 32;

/// A straight move of the second solid.
#[derive(Clone, Copy)]
pub(crate) struct Sweep {
    /// The displacement in one unit of time, in the first solid's frame.
    pub path: Vec3A,
    /// How many units of time the move lasts.
    pub duration: f32,
    /// The gap that counts as a hit, in metres.
    pub target: f32,
    /// How far short of `target` the sweep may stop, in metres.
    pub tolerance: f32,
}

impl ConvexQuery<'_> {
    /// This query with the second solid moved by `shift`.
    #[inline]
    pub fn moved(&self, shift: Vec3A) -> Self {
        Self { placement: self.placement.translated(shift), ..*self }
    }

    /// Sweeps the second solid from its present `separation`.
    ///
    /// A hit gives `Ok` with the time of impact and the separation at that time. A miss gives `Err`
    /// with a time and a separation whose plane the rest of the path does not cross.
    #[inline]
    pub(crate) fn sweep(
        &self,
        mut separation: Separation,
        sweep: Sweep,
    ) -> Result<(f32, Separation), (f32, Separation)> {
        let mut time = 0.0;
        for _ in 0..MAX_STEPS {
            let clearance = separation.gap - sweep.target;
            if clearance <= sweep.tolerance {
                break;
            }
            let closing = -separation.normal.dot(sweep.path);
            let next = time + clearance / closing;
            if !(closing > 0.0 && next <= sweep.duration) {
                return Err((time, separation));
            }
            time = next;
            let advanced = Self { range: f32::INFINITY, ..self.moved(sweep.path * time) };
            separation = match sweep.target > 0.0 {
                true => advanced.distance(separation.normal),
                false => advanced.separation(separation.normal),
            };
        }
        Ok((time, separation))
    }
}
