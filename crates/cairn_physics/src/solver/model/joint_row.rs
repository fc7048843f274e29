//! The form in which the direct solver takes the rows of a joint or a custom constraint. That solver
//! eliminates a tree of them exactly, without iterating.
//!
//! A *damper* is a row that takes geometric stiffness implicitly: the stiffness with which a loaded
//! constraint pulls its bodies into line. J is the Jacobian, v the bodies' velocities, and h the
//! length of a substep.

use glam::Vec3A;

use crate::math::Twist;
use crate::tuning::MAX_EXPLICIT_STIFFNESS;

/// One scalar row of a joint for the direct solver. Its velocity is `u = Jv + bias + compliance·γ`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JointRow {
    /// J, for each of the two bodies.
    pub jacobian: [Twist; 2],
    /// The bias without position correction, in m/s or rad/s.
    pub bias: f32,
    /// The velocity per unit of impulse. It is zero for a rigid row.
    pub compliance: f32,
    /// The further bias that corrects the row's position error.
    pub push_bias: f32,
    /// The accumulated impulse γ, in N·s or N·m·s.
    pub impulse: f32,
    /// The least and greatest impulse.
    pub bounds: [f32; 2],
    /// Whether the impulse is expected to stay at a bound.
    pub is_clamped: bool,
    /// The row's index among the rows of its joint.
    pub index: usize,
    /// If the row is a damper, its geometric stiffness for each newton of tension, in 1/m across a
    /// line or in m about an axis.
    pub curvature: f32,
    /// If the row is a damper, n: the number of substeps for which the Jacobians of its constraint
    /// stay fixed, and so do not show that stiffness.
    pub held_substeps: f32,
    /// If the row is a damper, ε: the greatest (nhω)² that needs no damping, where ω is the angular
    /// frequency that the stiffness gives the bodies.
    pub explicit_stiffness: f32,
}

impl JointRow {
    /// The bounds of an equality row, which locks a motion and so may take any impulse.
    pub const UNBOUNDED: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

    /// A row that does nothing.
    pub const ABSENT: Self = Self {
        jacobian: [Twist::ZERO; 2],
        bias: 0.0,
        compliance: 0.0,
        push_bias: 0.0,
        impulse: 0.0,
        bounds: Self::UNBOUNDED,
        is_clamped: true,
        index: 0,
        curvature: 0.0,
        held_substeps: 1.0,
        explicit_stiffness: MAX_EXPLICIT_STIFFNESS,
    };

    /// An equality row along `axis`, between the points at `arms` from the two centres of mass. The
    /// row starts with zero impulse, and with `is_clamped` set.
    #[inline]
    pub fn between(arms: [Vec3A; 2], axis: Vec3A) -> Self {
        Self {
            jacobian: [-Twist::along(axis, arms[0]), Twist::along(axis, arms[1])],
            ..Self::ABSENT
        }
    }

    /// The terms a and b of the coefficient, as 1/compliance, that this damper needs when its
    /// constraint pulls with the impulse γ:
    ///
    /// ```text
    /// a·hγ − b·m,    a = n·curvature,    b = ε/n
    /// ```
    ///
    /// Here m is the row's effective mass. The last term is the part that is integrated explicitly.
    /// No damper is needed unless the coefficient is positive.
    #[inline]
    pub fn damping(&self) -> [f32; 2] {
        [self.held_substeps * self.curvature, self.explicit_stiffness / self.held_substeps]
    }

    /// Whether the row is a limit, or a motor or spring whose force is capped.
    #[inline]
    pub fn is_bounded(&self) -> bool {
        self.bounds != Self::UNBOUNDED
    }

    /// Whether the row is a limit, whose impulse has one sign and no bound on its magnitude.
    #[inline]
    pub fn is_limit(&self) -> bool {
        self.bounds[0].is_finite() != self.bounds[1].is_finite()
    }
}
