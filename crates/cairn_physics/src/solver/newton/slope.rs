//! The derivative Π′ of the projection on a cone, which is where the Hessian's terms come from.

use cairn_ccp::Cone;

/// The most rows in a block: four points, two tangents and a twist.
pub(super) const MAX_ROWS: usize = 7;

pub(super) type Rows = [f64; MAX_ROWS];

/// Π′ as a diagonal, and on the cone's surface two more terms of rank one:
///
/// ```text
/// Π′ = diag(1 for each loaded point, k for each tangent) + (1 − k)·ttᵀ − wwᵀ/‖w‖²
/// ```
///
/// where t is the direction of friction, k the share of it that projection kept, and w the normal of
/// the surface.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Slope {
    pub diagonal: Rows,
    pub surface: Option<[(Rows, f64); 2]>,
}

impl Slope {
    /// At `trial`, whose projection is `impulse`. A row within `grace` of being loaded counts as loaded.
    #[inline]
    pub fn of(cone: Cone, trial: &[f64], impulse: &[f64], grace: f64) -> Self {
        let mut slope = Self::default();
        if let Cone::Interval { min, max } = cone {
            slope.diagonal[0] =
                f64::from(min < max && trial[0] >= min - grace && trial[0] <= max + grace);
            return slope;
        }
        let (points, rows) = (cone.normal_rows(), cone.dimension());
        let mut loaded = 0.0;
        for i in 0..points {
            slope.diagonal[i] = f64::from(impulse[i] > 0.0 || trial[i] >= -grace);
            loaded += slope.diagonal[i];
        }
        let length =
            |values: &[f64]| values[points..rows].iter().map(|x| x * x).sum::<f64>().sqrt();
        let (wanted, kept, mu) = (length(trial), length(impulse), cone.friction());
        let can_hold = loaded * mu > 0.0 || matches!(cone, Cone::Disc { radius } if radius > 0.0);
        if !can_hold {
            return slope;
        }
        if wanted <= kept + grace {
            slope.diagonal[points..rows].fill(1.0);
            return slope;
        }

        let (mut along, mut normal) = ([0.0; MAX_ROWS], slope.diagonal.map(|load| -mu * load));
        for i in points..rows {
            (slope.diagonal[i], along[i], normal[i]) =
                (kept / wanted, trial[i] / wanted, trial[i] / wanted);
        }
        slope.surface =
            Some([(along, 1.0 - kept / wanted), (normal, -1.0 / (1.0 + mu * mu * loaded))]);
        slope
    }

    /// `vᵀΠ′v`.
    #[inline]
    pub fn square(&self, v: &[f64]) -> f64 {
        let diagonal: f64 = v.iter().zip(self.diagonal).map(|(v, d)| v * v * d).sum();
        let term = |(u, weight): &(Rows, f64)| {
            weight * v.iter().zip(u).map(|(v, u)| v * u).sum::<f64>().powi(2)
        };
        diagonal + self.surface.iter().flatten().map(term).sum::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slope_is_the_derivative_of_the_projection() {
        let mut rng = fastrand::Rng::with_seed(5);
        for case in 0..3000 {
            let coefficient = rng.f64() * 1.5;
            let cone = match case % 7 {
                0 => Cone::Friction { coefficient },
                5 => Cone::Disc { radius: coefficient },
                6 => Cone::Interval { min: -0.3, max: coefficient },
                points => Cone::Patch { points, coefficient },
            };
            let mut random =
                || -> Vec<f64> { (0..cone.dimension()).map(|_| rng.f64() * 2.0 - 1.0).collect() };
            let (trial, v) = (random(), random());
            let project = |step: f64| {
                let mut point: Vec<_> = trial.iter().zip(&v).map(|(x, v)| x + step * v).collect();
                cone.project(&mut point);
                point
            };
            let (ahead, behind) = (project(1e-7), project(-1e-7));
            let measured: f64 = (0..v.len()).map(|i| v[i] * (ahead[i] - behind[i]) / 2e-7).sum();
            let slope = Slope::of(cone, &trial, &project(0.0), 0.0);
            assert!((slope.square(&v) - measured).abs() < 1e-6, "{cone:?} at {trial:?}");
        }
    }
}
