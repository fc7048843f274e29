//! The convex sets that bound a block of impulses, and the projection Π on each, which the solver
//! applies whenever it updates a block.
//!
//! A *row* is one scalar constraint with one impulse, and a *block* is the rows that one set bounds
//! together. γₙ and γₜ are a block's normal and friction impulses.

use crate::section::Section;

/// The set in which one block of impulses must lie.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Cone {
    /// A contact point: one normal row, then two tangent rows, with ‖γₜ‖ ≤ μγₙ.
    Friction {
        /// The friction coefficient μ.
        coefficient: f64,
    },
    /// A contact face whose points share their friction: a normal row for each point, then two
    /// tangent rows and a row for twist about the normal. Those three are γₜ, with γₙ ≥ 0 and ‖γₜ‖
    /// ≤ μΣγₙ.
    Patch {
        /// The number of normal rows.
        points: usize,
        /// The friction coefficient μ.
        coefficient: f64,
    },
    /// Two rows with a fixed bound on their length, such as resistance to rolling.
    Disc {
        /// The bound on the length of the two impulses.
        radius: f64,
    },
    /// One joint row. Infinite bounds make it a half-line or a line.
    Interval {
        /// The least impulse.
        min: f64,
        /// The greatest impulse.
        max: f64,
    },
}

impl Cone {
    /// The number of rows in the block.
    pub fn dimension(self) -> usize {
        match self {
            Self::Friction { .. } => 3,
            Self::Patch { points, .. } => points + 3,
            Self::Disc { .. } => 2,
            Self::Interval { .. } => 1,
        }
    }

    /// Replaces `block` with the nearest point of the set, where the squared distance is
    /// `‖Δγₙ‖² + scale²·‖Δγₜ‖²`. `section` is the cross-section of a contact point's cone, a circle
    /// or a polygon, and other sets ignore it.
    #[inline]
    pub(crate) fn project(self, block: &mut [f64], section: Section, scale: f64) {
        if let Self::Interval { min, max } = self {
            block[0] = block[0].max(min).min(max);
            return;
        }
        let (normals, tangents) = block.split_at_mut(self.normal_rows());
        let slope = self.friction() * scale;
        if let Section::Polygon(polygon) = section.for_cone(self) {
            let point = [normals[0], tangents[0] * scale, tangents[1] * scale];
            let [normal, first, second] = polygon.project_on_cone(point, slope);
            return block.copy_from_slice(&[normal, first / scale, second / scale]);
        }
        let shear = norm(tangents) * scale;
        let excess = match self {
            Self::Disc { radius } => (shear - radius * scale).max(0.0),
            _ => shear_excess(normals, shear, slope),
        };
        for normal in normals {
            *normal = (*normal + slope * excess).max(0.0);
        }
        if excess > 0.0 {
            let kept = 1.0 - excess / shear;
            tangents.iter_mut().for_each(|tangent| *tangent *= kept);
        }
    }

    /// The number of rows that come before the friction rows.
    pub fn normal_rows(self) -> usize {
        match self {
            Self::Patch { points, .. } => points,
            Self::Friction { .. } | Self::Interval { .. } => 1,
            Self::Disc { .. } => 0,
        }
    }

    /// The friction coefficient, or zero for a set that has none.
    pub fn friction(self) -> f64 {
        match self {
            Self::Friction { coefficient } | Self::Patch { coefficient, .. } => coefficient,
            Self::Disc { .. } | Self::Interval { .. } => 0.0,
        }
    }

    /// Whether the block is a contact point or face.
    pub(crate) fn is_contact(self) -> bool {
        matches!(self, Self::Friction { .. } | Self::Patch { .. })
    }

    /// Whether the set is not empty, and its coefficient is finite and not negative.
    pub(crate) fn is_valid(self) -> bool {
        match self {
            Self::Interval { min, max } => {
                min <= max && min < f64::INFINITY && max > f64::NEG_INFINITY
            }
            Self::Disc { radius } => radius >= 0.0,
            _ => self.normal_rows() > 0 && (0.0..f64::INFINITY).contains(&self.friction()),
        }
    }
}

/// The length λ ≥ 0 by which the projection shortens the friction impulse, whose length is `shear`.
/// Each normal impulse nᵢ of `normals` then grows by μλ, where μ is `slope`. So λ is zero if the
/// friction is within its bound, and else the root of `shear − λ = μ Σ max(0, nᵢ + μλ)`.
///
/// The right side is convex and piecewise linear, so Newton's method from `λ = shear` descends to
/// the root. In each round but the last, at least one more term of the sum becomes zero.
#[inline]
fn shear_excess(normals: &[f64], shear: f64, slope: f64) -> f64 {
    if shear <= slope * normals.iter().map(|n| n.max(0.0)).sum::<f64>() {
        return 0.0;
    }
    let mut excess = shear;
    for _ in normals {
        let loaded = normals.iter().filter(|&&n| n + slope * excess > 0.0);
        let (count, sum) = loaded.fold((0.0, 0.0), |(count, sum), n| (count + 1.0, sum + n));
        let next = (shear - slope * sum) / (1.0 + slope * slope * count);
        if next >= excess {
            break;
        }
        excess = next;
    }
    excess
}

/// The Euclidean norm.
#[inline]
pub(crate) fn norm(values: &[f64]) -> f64 {
    values.iter().map(|x| x * x).sum::<f64>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn projected(cone: Cone, section: Section, point: &[f64]) -> Vec<f64> {
        let mut nearest = point.to_vec();
        cone.project(&mut nearest, section, 1.0);
        nearest
    }

    /// p is the projection of x on a convex set exactly if (x − p)·(y − p) ≤ 0 for all y in it.
    #[test]
    fn projection_is_the_nearest_point_of_the_cone() {
        let mut rng = fastrand::Rng::with_seed(1);
        for case in 0..5000 {
            let coefficient = if case % 10 == 0 { 0.0 } else { rng.f64() * 2.0 };
            let cone = match case % 5 {
                0 => Cone::Friction { coefficient },
                points => Cone::Patch { points, coefficient },
            };
            let section = Section::new(rng.bool().then(|| rng.u32(2..9)));
            let mut random =
                || -> Vec<f64> { (0..cone.dimension()).map(|_| rng.f64() * 4.0 - 2.0).collect() };
            let x = random();
            let p = projected(cone, section, &x);
            let (normals, tangents) = p.split_at(cone.normal_rows());
            assert!(normals.iter().all(|&n| n >= 0.0));
            assert!(norm(tangents) <= coefficient * normals.iter().sum::<f64>() + 1e-12);
            for _ in 0..20 {
                let y = projected(cone, section, &random());
                let angle: f64 = (0..x.len()).map(|i| (x[i] - p[i]) * (y[i] - p[i])).sum();
                assert!(angle <= 1e-12, "{cone:?} {section:?} {x:?}");
            }
        }
    }
}
