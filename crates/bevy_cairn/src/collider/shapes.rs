//! The constructors of [`Collider`], the edit of a heightfield, and conversions from Bevy's
//! primitives.
//!
//! Lengths are in metres, and shapes with an axis stand along Y. Bad input does not panic: it gives
//! a `Collider` that holds the error in place of a shape, which [`Collider::checked`] returns. A
//! method that returns an `Option` or a `Result` fails at once instead.
//!
//! Points are in the collider's own frame, and "the origin" is that frame's. Nothing here touches
//! the ECS or a physics world: an edit takes effect when the component is next synced.

use bevy::prelude::*;
use cairn_physics::{Error, FillMode, Pose, Shape, VhacdParameters, limits};

use crate::body::{Position, Rotation};
use crate::collider::Collider;
use crate::math::rotation_arc;

impl Collider {
    /// A ball.
    pub fn sphere(radius: f32) -> Self {
        Self(Shape::sphere(radius))
    }

    /// A box with these side lengths.
    pub fn cuboid(x_length: f32, y_length: f32, z_length: f32) -> Self {
        Self(Shape::cuboid(Vec3::new(x_length, y_length, z_length)))
    }

    /// A capsule whose straight part, without the caps, is `length` long.
    pub fn capsule(radius: f32, length: f32) -> Self {
        Self(Shape::capsule(radius, length))
    }

    /// A capsule whose caps are centred on `a` and `b`.
    pub fn capsule_endpoints(radius: f32, a: Vec3, b: Vec3) -> Self {
        Self(Shape::capsule_between(radius, a, b))
    }

    /// A cylinder.
    pub fn cylinder(radius: f32, height: f32) -> Self {
        Self(Shape::cylinder(radius, height))
    }

    /// A cone with its tip at +Y, and the origin halfway up.
    pub fn cone(radius: f32, height: f32) -> Self {
        Self(Shape::cone(radius, height))
    }

    /// Everything behind the plane through the origin with this normal. It has no mass.
    pub fn half_space(outward_normal: Vec3) -> Self {
        Self(Shape::half_space(outward_normal))
    }

    /// The smallest convex shape that contains `points`. Points in one plane give a thin plate.
    ///
    /// Returns `None` if the points lie in one line, are not finite, or number more than
    /// [`MAX_HULL_POINTS`](crate::limits::MAX_HULL_POINTS).
    pub fn convex_hull(points: Vec<Vec3>) -> Option<Self> {
        Shape::convex_hull(&points).ok().map(|shape| Self(Ok(shape)))
    }

    /// Combines several shapes into one collider, each with its position and rotation. The shapes
    /// may be compounds themselves.
    pub fn compound(
        shapes: Vec<(impl Into<Position>, impl Into<Rotation>, impl Into<Collider>)>,
    ) -> Self {
        let parts = shapes.into_iter().map(|(position, rotation, collider)| {
            Ok((Pose::new(position.into().0, rotation.into().0), collider.into().0?))
        });
        Self(parts.collect::<Result<Vec<_>, Error>>().and_then(Shape::compound))
    }

    /// A box with these side lengths, grown all round by `border_radius`, as a convex hull.
    pub fn round_cuboid(x_length: f32, y_length: f32, z_length: f32, border_radius: f32) -> Self {
        Self(Shape::round_cuboid(Vec3::new(x_length, y_length, z_length), border_radius))
    }

    /// A line segment from `a` to `b`, made as a capsule that is a thousandth as thick as it is
    /// long.
    pub fn segment(a: Vec3, b: Vec3) -> Self {
        Self::capsule_endpoints((5e-4 * a.distance(b)).max(limits::MIN_LENGTH), a, b)
    }

    /// [Segments](Self::segment) between the given pairs of vertices, or else from each to the
    /// next.
    pub fn polyline(vertices: Vec<Vec3>, indices: Option<Vec<[u32; 2]>>) -> Self {
        let indices =
            indices.unwrap_or_else(|| (1..vertices.len() as u32).map(|i| [i - 1, i]).collect());
        let vertex = |index: u32| {
            let expected = || {
                Error::invalid("a vertex index", index, format_args!("under {}", vertices.len()))
            };
            vertices.get(index as usize).copied().ok_or_else(expected)
        };
        let parts = indices
            .iter()
            .map(|&[a, b]| Ok((Pose::IDENTITY, Self::segment(vertex(a)?, vertex(b)?).0?)));
        Self(parts.collect::<Result<Vec<_>, Error>>().and_then(Shape::compound))
    }

    /// A mesh of one triangle.
    pub fn triangle(a: Vec3, b: Vec3, c: Vec3) -> Self {
        Self(Shape::trimesh(&[a, b, c], &[[0, 1, 2]]))
    }

    /// A surface of triangles, with two sides and no inside. Bodies slide smoothly across its
    /// edges.
    ///
    /// Vertices at one place are welded, and triangles that repeat or have no area are dropped. The
    /// mesh may be on a dynamic body, though a [decomposition](Self::convex_decomposition) is
    /// faster and, being solid, recovers from a deep overlap.
    pub fn trimesh(vertices: Vec<Vec3>, indices: Vec<[u32; 3]>) -> Self {
        Self(Shape::trimesh(&vertices, &indices))
    }

    /// As [`trimesh`](Self::trimesh), with any fault returned at once.
    pub fn try_trimesh(vertices: Vec<Vec3>, indices: Vec<[u32; 3]>) -> Result<Self, Error> {
        Self::trimesh(vertices, indices).checked()
    }

    /// As [`trimesh`](Self::trimesh). See [`TrimeshFlags`].
    pub fn trimesh_with_config(
        vertices: Vec<Vec3>,
        indices: Vec<[u32; 3]>,
        _: TrimeshFlags,
    ) -> Self {
        Self::trimesh(vertices, indices)
    }

    /// A mesh over a grid that is centred on the origin, `scale.x` by `scale.z` in all.
    /// `heights[i][j]`, times `scale.y`, is the height at step i along X and j along Z.
    pub fn heightfield(heights: Vec<Vec<f32>>, scale: Vec3) -> Self {
        Self(Shape::heightfield(&heights, scale))
    }

    /// Edits a [`heightfield`](Self::heightfield), so that `patch[i][j]` replaces
    /// `heights[first[0] + i][first[1] + j]`. The cost is in proportion to the size of the patch,
    /// and only bodies near the patch wake. If the edit is refused, nothing changes.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use bevy_cairn::prelude::*;
    /// let mut ground = Collider::heightfield(vec![vec![0.0; 101]; 101], Vec3::new(100.0, 1.0, 100.0));
    /// ground.set_heights([49, 49], &vec![vec![-2.0; 3]; 3])?;
    /// # Ok::<(), bevy_cairn::InputError>(())
    /// ```
    pub fn set_heights(&mut self, first: [usize; 2], patch: &[Vec<f32>]) -> Result<(), Error> {
        self.0 = Ok(self.0.as_ref().map_err(Error::clone)?.with_heights(first, patch)?);
        Ok(())
    }

    /// Solid cells of a grid, merged into boxes. Cell (0, 0, 0) reaches from the origin to
    /// `voxel_size`.
    pub fn voxels(voxel_size: Vec3, grid_coordinates: &[IVec3]) -> Self {
        Self(Shape::voxels(voxel_size, grid_coordinates))
    }

    /// The [voxels](Self::voxels) in which these points lie.
    pub fn voxels_from_points(voxel_size: Vec3, points: &[Vec3]) -> Self {
        if let Some(point) = points.iter().find(|point| !point.is_finite()) {
            return Self(Err(Error::invalid("voxel point", point, "finite")));
        }
        let cells: Vec<_> =
            points.iter().map(|&point| (point / voxel_size).floor().as_ivec3()).collect();
        Self::voxels(voxel_size, &cells)
    }

    /// The [voxels](Self::voxels) that a mesh fills.
    pub fn voxelized_trimesh(
        vertices: &[Vec3],
        indices: &[[u32; 3]],
        voxel_size: f32,
        fill_mode: FillMode,
    ) -> Self {
        Self(Shape::voxelized(vertices, indices, voxel_size, fill_mode))
    }

    /// A set of convex hulls that approximates a mesh, found by V-HACD. Building it can take
    /// seconds, so leave that to a [`ColliderConstructor`](crate::ColliderConstructor), or save the
    /// built collider with `to_bytes`.
    pub fn convex_decomposition(vertices: Vec<Vec3>, indices: Vec<[u32; 3]>) -> Self {
        Self::convex_decomposition_with_config(vertices, indices, default())
    }

    /// As [`convex_decomposition`](Self::convex_decomposition), with other parameters.
    pub fn convex_decomposition_with_config(
        vertices: Vec<Vec3>,
        indices: Vec<[u32; 3]>,
        params: VhacdParameters,
    ) -> Self {
        Self(Shape::convex_decomposition(&vertices, &indices, &params))
    }

    /// Returns this collider if it is valid, and otherwise the error that says why not.
    pub fn checked(self) -> Result<Self, Error> {
        self.0.map(|shape| Self(Ok(shape)))
    }
}

/// Options for a triangle mesh, accepted for code that was written for Avian. They change nothing,
/// because every mesh is cleaned and has its internal edges fixed. What is said of each flag holds
/// for every mesh, whether the flag is set or not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct TrimeshFlags(u8);

bitflags::bitflags! {
    impl TrimeshFlags: u8 {
        /// Triangles know their neighbours.
        const HALF_EDGE_TOPOLOGY = 1;
        /// Separate parts are allowed.
        const CONNECTED_COMPONENTS = 1 << 1;
        /// Edges of three triangles or more are allowed.
        const DELETE_BAD_TOPOLOGY_TRIANGLES = 1 << 2;
        /// A closed mesh may face in or out. It still has no inside.
        const ORIENTED = 1 << 3;
        /// Vertices at one place are welded.
        const MERGE_DUPLICATE_VERTICES = 1 << 4;
        /// Triangles without area are dropped.
        const DELETE_DEGENERATE_TRIANGLES = 1 << 5;
        /// Repeated triangles are dropped.
        const DELETE_DUPLICATE_TRIANGLES = 1 << 6;
        /// Bodies slide smoothly across edges.
        const FIX_INTERNAL_EDGES = 1 << 7;
    }
}

/// A shape that can be a collider, such as one of Bevy's primitives.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// assert_eq!(Sphere::new(0.5).collider(), Collider::sphere(0.5));
/// assert_eq!(Collider::from(Cuboid::from_length(2.0)), Collider::cuboid(2.0, 2.0, 2.0));
/// ```
pub trait IntoCollider {
    /// The collider of this shape.
    fn collider(&self) -> Collider;
}

impl<T: IntoCollider> From<T> for Collider {
    fn from(shape: T) -> Self {
        shape.collider()
    }
}

macro_rules! primitives {
    ($($type:ty: |$shape:ident| $collider:expr;)*) => {$(
        impl IntoCollider for $type {
            fn collider(&self) -> Collider {
                let $shape = self;
                $collider
            }
        }
    )*};
}

primitives! {
    Sphere: |ball| Collider::sphere(ball.radius);
    Cuboid: |cuboid| Collider(Shape::cuboid(cuboid.size()));
    Capsule3d: |capsule| Collider::capsule(capsule.radius, 2.0 * capsule.half_length);
    Cylinder: |cylinder| Collider::cylinder(cylinder.radius, 2.0 * cylinder.half_height);
    Cone: |cone| Collider::cone(cone.radius, cone.height);
    InfinitePlane3d: |plane| Collider::half_space(*plane.normal);
    Segment3d: |segment| Collider::segment(segment.point1(), segment.point2());
    Polyline3d: |line| Collider::polyline(line.vertices.clone(), None);
    Triangle3d: |triangle| Collider(Shape::trimesh(&triangle.vertices, &[[0, 1, 2]]));
    Tetrahedron: |tetrahedron| Collider(Shape::convex_hull(&tetrahedron.vertices));
    Plane3d: |plane| {
        let (turn, Vec2 { x, y }) = (rotation_arc(Vec3::Y, *plane.normal), plane.half_size);
        let corners = [(x, y), (x, -y), (-x, -y), (-x, y)].map(|(x, z)| turn * Vec3::new(x, 0.0, z));
        Collider(Shape::trimesh(&corners, &[[0, 1, 2], [0, 2, 3]]))
    };
}
