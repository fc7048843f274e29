//! Mass, centre of mass and inertia: in closed form for primitives, and by integration for meshes.

use std::f32::consts::PI;

use glam::{DMat3, DQuat, DVec3, Mat3, Mat3A, Quat, Vec3, Vec3A};

use super::{Convex, Cuboid};
use crate::math::{Pose, outer};

/// How mass is spread over a shape or a body, in its own frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MassProperties {
    /// The mass, in kilograms.
    pub mass: f32,
    /// The centre of mass.
    pub center: Vec3,
    /// The inertia tensor about the centre of mass.
    pub inertia: Mat3,
}

impl MassProperties {
    /// No mass at all.
    pub const ZERO: Self = Self { mass: 0.0, center: Vec3::ZERO, inertia: Mat3::ZERO };

    /// The same mass, expressed in an outer frame in which the present frame lies at `pose`.
    pub fn placed(self, pose: Pose) -> Self {
        let rotation = Mat3::from_quat(pose.rotation);
        Self {
            center: pose.transform_point(self.center.into()).into(),
            inertia: rotation * self.inertia * rotation.transpose(),
            ..self
        }
    }

    /// The same distribution with `factor` times the mass.
    pub fn scaled(self, factor: f32) -> Self {
        Self { mass: self.mass * factor, inertia: self.inertia * factor, ..self }
    }

    /// The principal moments of inertia, and the rotation of the principal axes.
    pub fn principal_inertia(self) -> (Vec3, Quat) {
        // Jacobi's eigenvalue method: each rotation about one axis clears the product of inertia of
        // the other two.
        const CYCLES: usize = 8;
        let (mut tensor, mut axes) = (self.inertia.as_dmat3(), DMat3::IDENTITY);
        for (p, q) in [(0, 1), (1, 2), (2, 0)].into_iter().cycle().take(3 * CYCLES) {
            let (product, excess) = (tensor.col(p)[q], tensor.col(p)[p] - tensor.col(q)[q]);
            if product != 0.0 {
                let (sin, cos) = libm::sincos(0.5 * libm::atan(2.0 * product / excess));
                let (mut turn, [u, v]) = (DMat3::IDENTITY, [p, q].map(|axis| DVec3::AXES[axis]));
                (*turn.col_mut(p), *turn.col_mut(q)) = (u * cos + v * sin, v * cos - u * sin);
                (tensor, axes) = (turn.transpose() * tensor * turn, axes * turn);
            }
        }
        let moments = DVec3::new(tensor.x_axis.x, tensor.y_axis.y, tensor.z_axis.z);
        (moments.as_vec3().max(Vec3::ZERO), DQuat::from_mat3(&axes).as_quat())
    }

    /// The sum of `parts`, which share one frame, by the parallel-axis theorem: a mass m at the
    /// offset d from the common centre adds m(|d|² − ddᵀ) to the inertia.
    pub fn combined(parts: impl Iterator<Item = Self>) -> Self {
        let add = |a: Self, b: Self| {
            let mass = a.mass + b.mass;
            let (share, d) = (b.mass / mass, Vec3A::from(b.center - a.center));
            let shift = (Mat3A::IDENTITY * d.length_squared() - outer(d, d)) * (a.mass * share);
            let inertia = a.inertia + b.inertia + Mat3::from(shift);
            Self { mass, center: a.center.lerp(b.center, share), inertia }
        };
        parts.filter(|part| part.mass > 0.0).reduce(add).unwrap_or(Self::ZERO)
    }

    /// The mass properties of a closed mesh at a density of one, as a sum of signed tetrahedra. The
    /// mass is negative if the triangles face inwards.
    pub(super) fn of_mesh(vertices: &[Vec3A], triangles: &[[u32; 3]]) -> Self {
        let square = |v: DVec3| DMat3::from_cols(v * v.x, v * v.y, v * v.z);
        let apex = vertices[0].as_dvec3();
        let (mut volume, mut moment, mut covariance) = (0.0, DVec3::ZERO, DMat3::ZERO);
        for triangle in triangles {
            let [a, b, c] = triangle.map(|index| vertices[index as usize].as_dvec3() - apex);
            let part = a.cross(b).dot(c) / 6.0;
            volume += part;
            moment += (a + b + c) * (part / 4.0);
            covariance += (square(a) + square(b) + square(c) + square(a + b + c)) * (part / 20.0);
        }
        let center = moment / volume;
        covariance -= square(center) * volume;
        let trace = covariance.x_axis.x + covariance.y_axis.y + covariance.z_axis.z;
        let inertia = (DMat3::IDENTITY * trace - covariance).as_mat3();
        Self { mass: volume as f32, center: (apex + center).as_vec3(), inertia }
    }

    /// The mass properties of a surface with a mass of one for each unit of area. A third of each
    /// triangle's mass goes to the midpoint of each side, which integrates a quadratic exactly.
    pub(super) fn of_sheet(vertices: &[Vec3A], triangles: &[[u32; 3]]) -> Self {
        Self::combined(triangles.iter().flat_map(|triangle| {
            let [a, b, c] = triangle.map(|index| vertices[index as usize]);
            let mass = (b - a).cross(c - a).length() / 6.0;
            [a + b, b + c, c + a].map(|sum| Self { mass, center: (sum * 0.5).into(), ..Self::ZERO })
        }))
    }

    /// A solid of revolution about Y. `axial` and `transverse` are its squared radii of gyration
    /// about Y and about a perpendicular axis, through the centre of mass.
    fn of_revolution(mass: f32, center_y: f32, axial: f32, transverse: f32) -> Self {
        let inertia = Mat3::from_diagonal(Vec3::new(transverse, axial, transverse) * mass);
        Self { mass, center: Vec3::Y * center_y, inertia }
    }
}

impl Convex {
    /// The solid's mass properties at a uniform density. A half-space or a triangle has no mass.
    pub fn mass_properties(&self, density: f32) -> MassProperties {
        let ball = |r: f32| {
            MassProperties::of_revolution(4.0 / 3.0 * PI * r * r * r, 0.0, 0.4 * r * r, 0.4 * r * r)
        };
        let cylinder = |r: f32, h: f32| {
            let transverse = r * r / 4.0 + h * h / 3.0;
            MassProperties::of_revolution(2.0 * PI * r * r * h, 0.0, 0.5 * r * r, transverse)
        };
        let unit = match *self {
            Self::Sphere { radius } => ball(radius),
            Self::Cylinder { radius, half_height } => cylinder(radius, half_height),
            Self::Capsule { radius: r, half_length: h } => {
                // The two half balls, whose centres of mass lie 3r/8 beyond the ends of the
                // cylinder.
                let transverse = 0.4 * r * r + h * h + 0.75 * h * r;
                let caps =
                    MassProperties::of_revolution(ball(r).mass, 0.0, 0.4 * r * r, transverse);
                MassProperties::combined([cylinder(r, h), caps].into_iter())
            }
            Self::Cone { radius: r, half_height: h } => {
                let (volume, transverse) = (2.0 / 3.0 * PI * r * r * h, 0.15 * (r * r + h * h));
                MassProperties::of_revolution(volume, -0.5 * h, 0.3 * r * r, transverse)
            }
            Self::Cuboid(Cuboid { half }) => {
                let (mass, Vec3 { x, y, z }) = (8.0 * half.element_product(), (half * half).into());
                let inertia = Mat3::from_diagonal(Vec3::new(y + z, z + x, x + y) * (mass / 3.0));
                MassProperties { mass, center: Vec3::ZERO, inertia }
            }
            Self::Hull(ref hull) => hull.mass,
            Self::HalfSpace | Self::Triangle(_) => MassProperties::ZERO,
        };
        unit.scaled(density)
    }
}
