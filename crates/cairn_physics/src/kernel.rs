//! The kinds of constraint. The solver has a *kernel* for each: a SIMD routine that solves eight
//! constraints of that kind at once.

/// The solver kernel that takes a constraint. The narrow phase chooses a contact's kernel, and the
/// graph counts each island's constraints by kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kernel {
    Joint,
    /// A contact at one point.
    Point,
    /// A contact at two to four points.
    Face,
    /// A contact at up to four points, with an
    /// [`ExtendedMaterial`](crate::material::ExtendedMaterial): a surface velocity, a spring, or
    /// resistance to rolling or spinning.
    Extended,
    /// A custom constraint, on up to three bodies.
    Custom,
}

impl Kernel {
    pub const ALL: [Self; 5] = [Self::Joint, Self::Point, Self::Face, Self::Extended, Self::Custom];

    pub fn is_contact(self) -> bool {
        matches!(self, Self::Point | Self::Face | Self::Extended)
    }
}
