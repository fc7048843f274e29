//! When a solid that moves in a straight line first reaches another.
//!
//! The second solid cannot arrive before it reaches the plane that separates the two now, so it is
//! moved to that plane, again and again. The distance is convex in time, and this is Newton's method
//! on it: one step for a face, and a few for anything round.

use glam::Vec3A;

use super::{Query, Separation};

/// Only a grazing path needs this many steps, and it counts as a hit.
const MAX_STEPS: usize = 32;

/// A straight move of the second solid.
#[derive(Clone, Copy)]
pub(crate) struct Sweep {
    /// How far it goes in a unit of time.
    pub path: Vec3A,
    pub duration: f32,
    /// The gap at which it arrives.
    pub target: f32,
    /// How much sooner it may be said to.
    pub tolerance: f32,
}

impl Query<'_> {
    #[inline]
    pub fn moved(&self, shift: Vec3A) -> Self {
        Self { placement: self.placement.shifted(shift), ..*self }
    }

    /// The time of arrival and the separation then, given the separation now. If it does not arrive, the same for a
    /// moment from which the plane between the two is not crossed.
    #[inline]
    pub(crate) fn sweep(
        &self,
        mut separation: Separation,
        sweep: Sweep,
    ) -> Result<(f32, Separation), (f32, Separation)> {
        let mut time = 0.0;
        for _ in 0..MAX_STEPS {
            let room = separation.gap - sweep.target;
            if room <= sweep.tolerance {
                break;
            }
            let closing = -separation.normal.dot(sweep.path);
            let next = time + room / closing;
            if !(closing > 0.0 && next <= sweep.duration) {
                return Err((time, separation));
            }
            time = next;
            let there = Self { range: f32::INFINITY, ..self.moved(sweep.path * time) };
            separation = match sweep.target > 0.0 {
                true => there.distance(separation.normal),
                false => there.separation(separation.normal),
            };
        }
        Ok((time, separation))
    }
}
