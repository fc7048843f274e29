//! A body's mass and inertia, and their inverses in world axes.
//!
//! *Spin* is angular velocity, in rad/s. A *turn* is a change of rotation. Nothing here changes a
//! body: the solver calls these functions, and stores the results.

use glam::{BVec3, Mat3, Mat3A, Quat, Vec3, Vec3A};

use super::{AddedMass, BodyDesc};
use crate::MassProperties;
use crate::limits::{MAX_MASS, MIN_MASS};
use crate::math::{MinMax, Twist, invert_inertia, trace};
use crate::tuning::{MAX_ENERGY_MISMATCH, MIN_INERTIA_SHARE};

/// A tensor is isotropic if it is within this share of its mean moment from a multiple of the
/// identity.
const ISOTROPY_TOLERANCE: f32 = 1e-4;

/// The moment of inertia of a body that is given none: that of a ball of 1 kg that is 1 m across.
const DEFAULT_MOMENT: f32 = 0.1;

/// A body's mass, with what the solver derives from it.
#[derive(Clone, Debug)]
pub(crate) struct Inertia {
    pub mass: f32,
    /// What a fluid adds to `mass` along each of the world's axes.
    pub added_mass: Vec3A,
    /// The centre of mass, in the body's frame.
    pub local_center: Vec3A,
    /// The inertia about the centre of mass, in the body's frame.
    pub tensor: Mat3A,
    pub inverse_tensor: Mat3A,
    /// Whether the body is equally hard to turn about every axis, like a ball or a cube.
    pub isotropic: bool,
}

impl Default for Inertia {
    fn default() -> Self {
        let (zero, unit) = (Vec3A::ZERO, Mat3A::IDENTITY);
        Self {
            mass: 1.0,
            added_mass: zero,
            local_center: zero,
            tensor: unit * DEFAULT_MOMENT,
            inverse_tensor: unit * DEFAULT_MOMENT.recip(),
            isotropic: true,
        }
    }
}

impl Inertia {
    /// Combines the colliders' mass properties with the overrides in `desc`. Unless the inertia is
    /// overridden too, it is scaled to the new mass.
    pub fn new(desc: &BodyDesc, colliders: MassProperties) -> Self {
        let ball = MassProperties {
            mass: 1.0,
            center: Vec3::ZERO,
            inertia: Mat3::IDENTITY * DEFAULT_MOMENT,
        };
        let usable = colliders.mass.is_normal() && colliders.inertia.is_finite();
        let colliders =
            if usable && trace(colliders.inertia.into()).is_normal() { colliders } else { ball };
        let mass = desc.mass.unwrap_or(colliders.mass).clamp(MIN_MASS, MAX_MASS);
        let tensor = desc.inertia.unwrap_or(colliders.inertia / colliders.mass * mass);
        Self::of(mass, desc.center_of_mass.unwrap_or(colliders.center).into(), tensor.into())
    }

    /// An inertia with this `tensor`, whose least principal moment is raised if `f32` could not
    /// invert it.
    fn of(mass: f32, local_center: Vec3A, mut tensor: Mat3A) -> Self {
        tensor +=
            Mat3A::IDENTITY * (MIN_INERTIA_SHARE * trace(tensor) - least_moment(tensor)).max(0.0);
        let mean = trace(tensor) / 3.0;
        Self {
            mass,
            added_mass: Vec3A::ZERO,
            local_center,
            tensor,
            inverse_tensor: invert_inertia(tensor),
            isotropic: tensor.abs_diff_eq(Mat3A::IDENTITY * mean, ISOTROPY_TOLERANCE * mean),
        }
    }

    /// This inertia times `factor`, plus the `added` mass. That is in world axes, in which the body
    /// has this `rotation`.
    pub fn in_fluid(&self, factor: f32, added: &AddedMass, rotation: Quat) -> Self {
        let tensor = self.tensor * factor + turned(added.angular, rotation.conjugate());
        Self { added_mass: added.linear, ..Self::of(self.mass * factor, self.local_center, tensor) }
    }

    /// The mass along each of the world's axes.
    #[inline]
    pub fn masses(&self) -> Vec3A {
        self.added_mass + self.mass
    }

    /// The impulse M·`change` that changes the velocity of a body at this `rotation`, in world
    /// axes.
    pub fn impulse_for(&self, change: Twist, rotation: Quat) -> Twist {
        Twist::new(change.linear * self.masses(), turned(self.tensor, rotation) * change.angular)
    }

    pub fn properties(&self) -> MassProperties {
        MassProperties {
            mass: self.mass,
            center: self.local_center.into(),
            inertia: self.tensor.into(),
        }
    }

    /// The inverse mass and inertia in world axes, which are zero for the axes that `desc` locks.
    #[inline]
    pub fn inverse_mass(&self, rotation: Quat, desc: &BodyDesc) -> InverseMass {
        let free = |locked: BVec3| Vec3A::from(!locked);
        let angular = if desc.locked_rotation.any() {
            // The inverse of the free axes' block, which is not that block of the inverse.
            let (projection, tensor) = (
                Mat3A::from_diagonal(free(desc.locked_rotation).into()),
                turned(self.tensor, rotation),
            );
            let block = projection * tensor * projection + (Mat3A::IDENTITY - projection);
            projection * invert_inertia(block) * projection
        } else if self.isotropic {
            self.inverse_tensor
        } else {
            turned(self.inverse_tensor, rotation)
        };
        InverseMass::new(free(desc.locked_translation) / self.masses(), angular)
    }

    /// The spin, in world axes, of a body that has been turned from the rotation `from` to `to`. It
    /// keeps the angular momentum if that nearly keeps the energy too, and otherwise turns with the
    /// body.
    pub fn spin_after(&self, [from, to]: [Quat; 2], spin: Vec3A) -> Vec3A {
        let before = from.conjugate() * spin;
        let momentum = self.tensor * before;
        let turned = (to.conjugate() * from) * momentum;
        let after = self.inverse_tensor * turned;
        let ratio = before.dot(momentum) / after.dot(turned);
        to * if (ratio - 1.0).abs() < MAX_ENERGY_MISMATCH { after * ratio.sqrt() } else { before }
    }

    /// Euler's equations without a torque, in the body's frame: I⁻¹(Iω × ω), for the spin ω.
    #[inline]
    pub fn angular_acceleration(&self, spin: Vec3A) -> Vec3A {
        self.inverse_tensor * (self.tensor * spin).cross(spin)
    }
}

/// A tensor T after the rotation R, which is R·T·Rᵀ.
fn turned(tensor: Mat3A, rotation: Quat) -> Mat3A {
    let rotation = Mat3A::from_quat(rotation);
    rotation * tensor * rotation.transpose()
}

/// A lower bound on the least principal moment, which is tight when that moment is small.
fn least_moment(tensor: Mat3A) -> f32 {
    trace(invert_inertia(tensor)).recip().max(0.0)
}

/// How a body's velocity responds to an impulse: its inverse mass and inertia, in world axes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct InverseMass {
    /// 1/m along each axis, or zero along a locked one.
    pub linear: Vec3A,
    /// xx, yy and zz of the inverse inertia.
    pub diagonal: Vec3A,
    /// yz, zx and xy of the inverse inertia.
    pub off_diagonal: Vec3A,
}

impl InverseMass {
    #[inline]
    pub fn new(linear: Vec3A, angular: Mat3A) -> Self {
        let Mat3A { x_axis: x, y_axis: y, z_axis: z } = angular;
        Self {
            linear,
            diagonal: Vec3A::new(x.x, y.y, z.z),
            off_diagonal: Vec3A::new(y.z, z.x, x.y),
        }
    }

    /// The inverse inertia as a matrix.
    #[inline]
    pub fn angular(&self) -> Mat3A {
        let (d, o) = (self.diagonal, self.off_diagonal);
        Mat3A::from_cols(
            Vec3A::new(d.x, o.z, o.y),
            Vec3A::new(o.z, d.y, o.x),
            Vec3A::new(o.y, o.x, d.z),
        )
    }

    /// (hω)², where h is the substep and ω is about the highest angular frequency of the body on a
    /// torsion spring of stiffness k. The argument `stiffness` is h²k. A substep can follow the
    /// spring while this is under 4.
    #[inline]
    pub fn squared_phase(&self, stiffness: f32) -> f32 {
        stiffness * self.diagonal.greatest()
    }

    /// Adds the inertia that brings [`squared_phase`](Self::squared_phase) down to one, if it is
    /// more. Returns the matrix by which the added inertia has multiplied the response to a torque.
    #[inline]
    pub fn add_inertia_for(&mut self, stiffness: f32) -> Mat3A {
        let phase = self.squared_phase(stiffness);
        if phase <= 1.0 {
            return Mat3A::IDENTITY;
        }
        // For the inertia I and the added moment s, (I + s)⁻¹ = (1 + sI⁻¹)⁻¹I⁻¹, which also keeps
        // locked axes locked.
        let (inverse, added) = (self.angular(), stiffness * (1.0 - 1.0 / phase));
        let factor = invert_inertia(Mat3A::IDENTITY + inverse * added);
        *self = Self::new(self.linear, factor * inverse);
        factor
    }

    /// The mass along each axis, and the inertia. Both are zero for a locked axis.
    pub fn inverted(&self) -> (Vec3A, Mat3A) {
        let free = Vec3A::from(self.diagonal.cmpgt(Vec3A::ZERO));
        let scale = self.diagonal.greatest().max(f32::MIN_POSITIVE);
        let inertia =
            invert_inertia(self.angular() + Mat3A::from_diagonal(((1.0 - free) * scale).into()));
        let mass = Vec3A::select(self.linear.cmpgt(Vec3A::ZERO), self.linear.recip(), Vec3A::ZERO);
        (mass, inertia * Mat3A::from_diagonal(free.into()))
    }

    /// The inverse mass of the body after it has turned by `turn`.
    pub fn turned(&self, turn: Quat) -> Self {
        Self::new(self.linear, turned(self.angular(), turn))
    }

    /// The change of velocity that an impulse makes: M⁻¹·impulse.
    #[inline]
    pub fn respond(&self, impulse: Twist) -> Twist {
        Twist::new(self.linear * impulse.linear, self.angular() * impulse.angular)
    }
}
