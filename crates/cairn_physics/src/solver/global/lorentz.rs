//! The Jordan algebra of the second-order (Lorentz) cone `‖xₜ‖ ≤ x₀`, as interior-point methods use
//! it.
//!
//! A point is a `DVec4` whose first component is x₀ and whose other three are xₜ. For friction,
//! these are the bound on the impulse and the impulse itself. J is diag(1, −1, −1, −1), not a
//! Jacobian, and `x ∘ y = (x·y, x₀yₜ + y₀xₜ)` is the Jordan product. All functions here are pure.

use glam::{DVec3, DVec4, Vec4Swizzles};

/// The point (x₀, xₜ).
pub(super) fn join(head: f64, tail: DVec3) -> DVec4 {
    DVec4::new(head, tail.x, tail.y, tail.z)
}

/// Jx: the point with xₜ negated.
fn reflect(x: DVec4) -> DVec4 {
    join(x.x, -x.yzw())
}

/// xᵀJx, which is positive inside the cone.
fn determinant(x: DVec4) -> f64 {
    let length = x.yzw().length();
    ((x.x - length) * (x.x + length)).max(f64::EPSILON * x.x * x.x)
}

/// The y for which `x ∘ y = (1, 0, 0, 0)`.
pub(super) fn inverse(x: DVec4) -> DVec4 {
    reflect(x) * determinant(x).recip()
}

/// The Jordan product `x ∘ y`.
fn product(x: DVec4, y: DVec4) -> DVec4 {
    join(x.dot(y), x.x * y.yzw() + y.x * x.yzw())
}

/// The y for which `x ∘ y = z`.
fn quotient(z: DVec4, x: DVec4) -> DVec4 {
    let head = reflect(x).dot(z) / determinant(x);
    join(head, (z.yzw() - head * x.yzw()) * x.x.recip())
}

/// A point x inside the cone, as `norm·unit` with `unitᵀJunit = 1`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Polar {
    unit: DVec4,
    inverse_norm: f64,
}

impl Polar {
    pub fn of(x: DVec4) -> Self {
        let inverse_norm = determinant(x).sqrt().recip();
        Self { unit: x * inverse_norm, inverse_norm }
    }

    /// 1/α for the step length α at which `x + α·step` leaves the cone. The result is not positive
    /// if there is no such α.
    pub fn inverse_max_step(&self, step: DVec4) -> f64 {
        let rotated = rotate(reflect(self.unit), step);
        (rotated.yzw().length() - rotated.x) * self.inverse_norm
    }
}

/// Applies to `x` the hyperbolic rotation that takes (1, 0, 0, 0) to `w`, where `wᵀJw = 1`.
fn rotate(w: DVec4, x: DVec4) -> DVec4 {
    let along = w.yzw().dot(x.yzw());
    join(w.x * x.x + along, x.yzw() + (x.x + along / (1.0 + w.x)) * w.yzw())
}

/// The Nesterov-Todd scaling of a primal point s and a dual point z, both inside the cone: the
/// symmetric W for which `Wz = W⁻¹s`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scaling {
    /// W is η times the hyperbolic rotation that takes (1, 0, 0, 0) to this point.
    w: DVec4,
    /// η = (sᵀJs/zᵀJz)^¼.
    eta: f64,
    inverse_eta: f64,
}

impl Scaling {
    pub fn new(s: Polar, z: Polar) -> Self {
        let eta = (z.inverse_norm / s.inverse_norm).sqrt();
        let w = (s.unit + reflect(z.unit)) * (2.0 + 2.0 * s.unit.dot(z.unit)).sqrt().recip();
        Self { w, eta, inverse_eta: eta.recip() }
    }

    /// Wx.
    fn apply(&self, x: DVec4) -> DVec4 {
        rotate(self.w, x) * self.eta
    }

    /// W⁻¹x.
    fn apply_inverse(&self, x: DVec4) -> DVec4 {
        rotate(reflect(self.w), x) * self.inverse_eta
    }

    /// W⁻²x, which is how far z falls as s moves by x.
    pub fn curvature(&self, x: DVec4) -> DVec4 {
        let w = reflect(self.w);
        (2.0 * w.dot(x) * w - reflect(x)) * (self.inverse_eta * self.inverse_eta)
    }

    /// Mehrotra's second-order term for the step (Δs, Δz): W⁻¹y, where `Wz ∘ y = W⁻¹Δs ∘ WΔz`.
    pub fn second_order(&self, z: DVec4, [ds, dz]: [DVec4; 2]) -> DVec4 {
        self.apply_inverse(quotient(product(self.apply_inverse(ds), self.apply(dz)), self.apply(z)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scaling_and_the_exit_meet_their_definitions() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut random = || DVec4::from_array([(); 4].map(|()| 2.0 * rng.f64() - 1.0));
            let [s, z] =
                [random(), random()].map(|x| join(x.yzw().length() + x.x.abs() + 0.01, x.yzw()));
            let scaling = Scaling::new(Polar::of(s), Polar::of(z));
            assert!(scaling.apply(z).abs_diff_eq(scaling.apply_inverse(s), 1e-10));
            assert!(scaling.curvature(s).abs_diff_eq(z, 1e-10));
            assert!(product(s, inverse(s)).abs_diff_eq(DVec4::X, 1e-10));
            assert!(product(s, quotient(z, s)).abs_diff_eq(z, 1e-10));

            let step = random() - DVec4::X;
            let end = s + step / Polar::of(s).inverse_max_step(step);
            assert!((end.x - end.yzw().length()).abs() < 1e-9);
        }
    }
}
