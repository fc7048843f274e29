//! Shapes and their checked constructors. Every shape is a list of parts, each a convex solid or a
//! mesh, and the rest of the engine sees only parts. This file also gives a shape's mass and
//! bounds. A shape never changes: scaling or editing one returns a new one.

mod convex;
mod core_sphere;
mod decomposition;
mod feature;
mod geometry;
mod hull;
mod hull_builder;
mod immersion;
mod mass;
mod mesh;
mod oriented_box;
mod outline;
mod polyhedron;
mod primitives;
mod quickhull;
mod ray;
mod silhouette;
#[cfg(feature = "serialize")]
mod stored;
mod stretch;
mod swept;
mod triangle;
mod voxels;

use std::sync::Arc;

pub(crate) use convex::Convex;
pub(crate) use core_sphere::CoreSphere;
pub use decomposition::{FillMode, VhacdParameters};
pub(crate) use feature::{Feature, Polygon};
pub(crate) use geometry::Geometry;
use glam::{Mat3, Mat3A, Quat, Vec3, Vec3A};
pub use mass::MassProperties;
pub(crate) use mesh::{Facet, Heightfield, LocalTriangle, Mesh};
pub(crate) use polyhedron::{Cuboid, Edge, Edge4, Plane, Plane4, Polyhedron};
pub use primitives::Primitive;
pub(crate) use silhouette::box_area;
pub(crate) use swept::SweptSolid;
pub(crate) use triangle::Triangle;

use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_COMPOUND_PARTS, MAX_LENGTH, MIN_LENGTH};
use crate::math::{Aabb, MinMax, Pose};

/// The geometry of a collider. Cheap to clone, and valid once built.
///
/// Sizes are full lengths, and shapes with an axis stand along Y, centred on the origin.
///
/// ```
/// use cairn_physics::{Pose, Shape, glam::Vec3};
///
/// let handle = Shape::capsule(0.02, 0.3)?;
/// let head = Shape::cuboid(Vec3::new(0.12, 0.04, 0.04))?;
/// let hammer = Shape::compound([(Pose::IDENTITY, handle), (Pose::at(Vec3::Y * 0.17), head)])?;
/// assert!(hammer.mass_properties(1000.0).center.y > 0.0);
/// assert!(Shape::sphere(-1.0).is_err());
/// # Ok::<(), cairn_physics::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Shape(Arc<[Part]>);

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

/// One convex solid or mesh, with its pose in the frame of its shape.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Part {
    pub pose: Pose,
    pub geometry: Geometry,
}

impl Part {
    /// A convex part, or an error if one of its lengths is outside the limits.
    fn convex(pose: Pose, convex: Convex) -> Result<Self, Error> {
        check_lengths(&convex)?;
        Ok(Self { pose, geometry: Geometry::Convex(convex) })
    }
}

impl Shape {
    /// A ball.
    pub fn sphere(radius: f32) -> Result<Self, Error> {
        Self::single(Pose::IDENTITY, Convex::Sphere { radius })
    }

    /// A box with these side lengths.
    pub fn cuboid(lengths: Vec3) -> Result<Self, Error> {
        Self::single(Pose::IDENTITY, Convex::Cuboid(Cuboid { half: (lengths * 0.5).into() }))
    }

    /// A capsule whose straight part, without the caps, is `length` long.
    pub fn capsule(radius: f32, length: f32) -> Result<Self, Error> {
        Self::single(Pose::IDENTITY, Convex::Capsule { radius, half_length: 0.5 * length })
    }

    /// A capsule whose caps are centred on `a` and `b`.
    pub fn capsule_between(radius: f32, a: Vec3, b: Vec3) -> Result<Self, Error> {
        check_vector("capsule end", a, MAX_LENGTH)?;
        check_vector("capsule end", b, MAX_LENGTH)?;
        let pose = Pose::new(a.midpoint(b), rotation_from_y((b - a).normalize_or(Vec3::Y)));
        Self::single(pose, Convex::Capsule { radius, half_length: 0.5 * a.distance(b) })
    }

    /// A cylinder.
    pub fn cylinder(radius: f32, height: f32) -> Result<Self, Error> {
        Self::single(Pose::IDENTITY, Convex::Cylinder { radius, half_height: 0.5 * height })
    }

    /// A cone with its tip at +Y.
    pub fn cone(radius: f32, height: f32) -> Result<Self, Error> {
        Self::single(Pose::IDENTITY, Convex::Cone { radius, half_height: 0.5 * height })
    }

    /// Everything behind the plane through the origin with this normal. It has no mass.
    pub fn half_space(outward_normal: Vec3) -> Result<Self, Error> {
        let normal = outward_normal.try_normalize().ok_or_else(|| {
            Error::invalid("half-space normal", outward_normal, "finite and not zero")
        })?;
        Self::single(Pose::new(Vec3::ZERO, rotation_from_y(normal)), Convex::HalfSpace)
    }

    /// The smallest convex shape that holds `points`. If they lie in one plane it is a plate, as
    /// thick as a hundredth of its length or a centimetre, whichever is less.
    pub fn convex_hull(points: &[Vec3]) -> Result<Self, Error> {
        let points: Vec<_> = points.iter().map(|&point| Vec3A::from(point)).collect();
        Ok(Self(Arc::new([hull_builder::build(&points)?])))
    }

    /// The [`convex_hull`](Self::convex_hull) of the triangles that a [`trimesh`](Self::trimesh)
    /// would keep.
    pub fn convex_hull_of_mesh(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<Self, Error> {
        let (corners, _) = mesh::Topology::clean(vertices, triangles)?;
        Ok(Self(Arc::new([hull_builder::build_from_any_number(&corners)?])))
    }

    /// A box with these side lengths, grown all round by `radius`, as a convex hull.
    pub fn round_cuboid(lengths: Vec3, radius: f32) -> Result<Self, Error> {
        check_range("cuboid border radius", radius, 0.0..=MAX_LENGTH)?;
        check_lengths(&Convex::Cuboid(Cuboid { half: (lengths * 0.5).into() }))?;
        let ball = stretch::surface_points(&Convex::Sphere { radius });
        let octant = ball.iter().filter(|point| point.least() >= 0.0);
        let signs =
            (0..8).map(|i| Vec3::from([1, 2, 4].map(|bit| if i & bit == 0 { 1.0 } else { -1.0 })));
        let points = signs.flat_map(|signs| {
            octant.clone().map(move |&point| (lengths * 0.5 + Vec3::from(point)) * signs)
        });
        Self::convex_hull(&points.collect::<Vec<_>>())
    }

    /// A surface of triangles, with two sides and no inside.
    ///
    /// Vertices at one place are welded, and triangles that repeat or have no area are dropped. A
    /// closed mesh has the mass of what it encloses, and an open one that of a thin sheet.
    pub fn trimesh(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Result<Self, Error> {
        Mesh::new(vertices, triangles).map(Self::of_mesh)
    }

    /// A mesh over a grid that is centred on the origin, `scale.x` by `scale.z` in all.
    /// `heights[i][j]`, times `scale.y`, is the height at step i along X and j along Z.
    pub fn heightfield(heights: &[Vec<f32>], scale: Vec3) -> Result<Self, Error> {
        Self::of_heightfield(Heightfield::new(heights, Mat3A::from_diagonal(scale))?)
    }

    /// A copy of a [`heightfield`](Self::heightfield) in which `patch[i][j]` is the height at
    /// `first` plus (i, j). The two share the rest. A collider that is given the copy wakes only
    /// what is near the patch.
    ///
    /// ```
    /// use cairn_physics::{Pose, Probe, Shape, glam::Vec3};
    ///
    /// let plain = Shape::heightfield(&vec![vec![0.0; 101]; 101], Vec3::new(100.0, 1.0, 100.0))?;
    /// let dug = plain.with_heights([49, 49], &vec![vec![-2.0; 3]; 3])?;
    /// let down = Probe::ray(Vec3::Y, Vec3::NEG_Y);
    /// assert_eq!(dug.probe(Pose::IDENTITY, &down).unwrap().distance, 3.0);
    /// # Ok::<(), cairn_physics::Error>(())
    /// ```
    pub fn with_heights(&self, first: [usize; 2], patch: &[Vec<f32>]) -> Result<Self, Error> {
        let refusal = || Error::invalid("the shape to be patched", "another kind", "a heightfield");
        let (pose, mesh) = self.as_mesh().ok_or_else(refusal)?;
        let field = mesh.as_heightfield().ok_or_else(refusal)?.with_patch(first, patch)?;
        Self::compound([(pose, Self::of_heightfield(field)?)])
    }

    /// Several shapes as one. Compounds among them are flattened.
    pub fn compound(shapes: impl IntoIterator<Item = (Pose, Self)>) -> Result<Self, Error> {
        let check_count = |count| check_range("compound part count", count, 1..=MAX_COMPOUND_PARTS);
        let mut parts = Vec::new();
        for (pose, shape) in shapes {
            let pose = pose.checked()?;
            check_vector("compound part position", pose.position, MAX_LENGTH)?;
            check_count(parts.len() + shape.0.len())?;
            parts
                .extend(shape.0.iter().map(|part| Part { pose: pose * part.pose, ..part.clone() }));
        }
        check_count(parts.len())?;
        Ok(Self(parts.into()))
    }

    /// This shape under a linear map: scaled, mirrored or sheared.
    ///
    /// A round part that would not stay round becomes a convex hull that approximates it.
    pub fn stretched(&self, map: Mat3) -> Result<Self, Error> {
        if map == Mat3::IDENTITY {
            return Ok(self.clone());
        }
        if !map.is_finite() || !map.determinant().is_normal() {
            let scale = Vec3::new(map.x_axis.length(), map.y_axis.length(), map.z_axis.length());
            return Err(Error::invalid("scale", scale, "finite and not zero on any axis"));
        }
        let parts = self.0.iter().map(|part| stretch::stretch(part, map.into()));
        Ok(Self(parts.collect::<Result<_, _>>()?))
    }

    /// Mass, centre and inertia at a uniform density. Where parts overlap, both count. Open meshes
    /// that together enclose a volume weigh as that solid.
    pub fn mass_properties(&self, density: f32) -> MassProperties {
        let mut shares =
            mesh::split_solid_masses(self.0.iter().map(|part| (Some(&part.geometry), part.pose)))
                .into_iter();
        MassProperties::combined(self.0.iter().map(|part| {
            let share = shares.next().flatten().map(|share| share.scaled(density));
            share.unwrap_or_else(|| part.geometry.mass_properties(density)).placed(part.pose)
        }))
    }

    /// The mass properties of several shapes, each given with its pose in a common frame and its
    /// density. Each result is in its shape's own frame. Open meshes that together enclose a volume
    /// share the mass of that solid.
    pub(crate) fn mass_properties_of_each<'a>(
        shapes: impl Iterator<Item = (&'a Self, Pose, f32)> + Clone,
    ) -> impl Iterator<Item = MassProperties> {
        let meshes = shapes.clone().map(|(shape, pose, _)| match &shape.0[..] {
            [part] if part.pose == Pose::IDENTITY => (Some(&part.geometry), pose),
            _ => (None, pose),
        });
        let mut shares = mesh::split_solid_masses(meshes).into_iter();
        shapes.map(move |(shape, _, density)| {
            let share = shares.next().flatten().map(|share| share.scaled(density));
            share.unwrap_or_else(|| shape.mass_properties(density))
        })
    }

    /// The lowest and highest corners of a box that holds the shape at `pose`.
    #[inline(always)]
    pub fn bounds(&self, pose: Pose) -> [Vec3; 2] {
        let bounds = match self.parts() {
            // Most shapes are one solid at the origin, with no poses to compose.
            [part] if part.pose == Pose::IDENTITY => part.geometry.bounds(&pose),
            _ => self.bounds_at(&pose),
        };
        [bounds.min.into(), bounds.max.into()]
    }

    /// A box that holds the shape at `pose`.
    pub(crate) fn bounds_at(&self, pose: &Pose) -> Aabb {
        let boxes = self.0.iter().map(|part| part.geometry.bounds(&(*pose * part.pose)));
        boxes.fold(Aabb::EMPTY, Aabb::union)
    }

    /// Whether the two are clones of one shape, and so share its memory.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Whether this shape has no clone.
    pub fn is_unique(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    /// A shape with no parts, as a placeholder in a vacant slot.
    pub(crate) fn empty() -> Self {
        Self(Arc::default())
    }

    pub(crate) fn parts(&self) -> &[Part] {
        &self.0
    }

    /// The shape's mesh and the pose of that mesh, if the shape has no other part.
    pub(crate) fn as_mesh(&self) -> Option<(Pose, &Mesh)> {
        match &self.0[..] {
            [Part { pose, geometry: Geometry::Mesh(mesh) }] => Some((*pose, mesh)),
            _ => None,
        }
    }

    fn of_heightfield(field: Heightfield) -> Result<Self, Error> {
        Mesh::of_heightfield(field).map(Self::of_mesh)
    }

    /// A shape of one convex part.
    fn single(pose: Pose, convex: Convex) -> Result<Self, Error> {
        Ok(Self(Arc::new([Part::convex(pose, convex)?])))
    }

    fn of_mesh(mesh: Mesh) -> Self {
        Self(Arc::new([Part { pose: Pose::IDENTITY, geometry: Geometry::Mesh(Arc::new(mesh)) }]))
    }
}

/// Refuses a solid that has a length outside the limits.
fn check_lengths(convex: &Convex) -> Result<(), Error> {
    let length = |field, value| check_range(field, value, MIN_LENGTH..=MAX_LENGTH);
    match *convex {
        Convex::Sphere { radius } => length("sphere radius", radius),
        Convex::Capsule { radius, half_length } => length("capsule radius", radius)
            .and(check_range("capsule length", 2.0 * half_length, 0.0..=MAX_LENGTH)),
        Convex::Cylinder { radius, half_height } => {
            length("cylinder radius", radius).and(length("cylinder height", 2.0 * half_height))
        }
        Convex::Cone { radius, half_height } => {
            length("cone radius", radius).and(length("cone height", 2.0 * half_height))
        }
        Convex::Cuboid(Cuboid { half }) => {
            half.to_array().into_iter().try_for_each(|half| length("cuboid length", 2.0 * half))
        }
        Convex::Hull(_) => length("hull width", convex.width()),
        Convex::HalfSpace | Convex::Triangle(_) => Ok(()),
    }
}

/// The shortest rotation from +Y to a unit vector. Unlike glam's, it is exact for tiny angles.
fn rotation_from_y(direction: Vec3) -> Quat {
    let Vec3 { x, y, z } = direction;
    // For y near −1, this form of 1 + y avoids cancellation.
    let w = if y < 0.0 { (x * x + z * z) / (1.0 - y) } else { 1.0 + y };
    let arc = glam::Vec4::new(z, 0.0, -x, w).try_normalize();
    Quat::from_vec4(arc.unwrap_or(glam::Vec4::X))
}

#[cfg(test)]
pub(crate) mod tests;
