//! Takes a shape apart into solids and triangles, for code that collides with it elsewhere.

use glam::Vec3;

use super::{Convex, Cuboid, Geometry, Shape};
use crate::math::{Aabb, Placement, Pose, SweptAabb};

/// One solid or triangle of a [`Shape`], in a frame of its own. Solids are laid out as in the
/// constructors of `Shape`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Primitive<'a> {
    /// A capsule, or a ball.
    Capsule {
        /// The radius.
        radius: f32,
        /// The length of the straight part, which is zero for a ball.
        length: f32,
    },
    /// A box.
    Cuboid {
        /// The lengths of the sides.
        lengths: Vec3,
    },
    /// A cylinder.
    Cylinder {
        /// The radius.
        radius: f32,
        /// The height.
        height: f32,
    },
    /// A cone.
    Cone {
        /// The radius of the base.
        radius: f32,
        /// The height.
        height: f32,
    },
    /// Everything below y = 0.
    HalfSpace,
    /// A convex hull.
    Hull {
        /// The triangles of its surface, anticlockwise as seen from outside.
        faces: &'a [[Vec3; 3]],
    },
    /// A triangle of a mesh or a heightfield.
    Triangle {
        /// The corners.
        corners: [Vec3; 3],
        /// Which triangle it is, as [`Hit::triangle`](crate::Hit::triangle) counts them.
        index: u32,
    },
}

impl Shape {
    /// Visits the solids and triangles that may be in a box, each with its pose. The box is given by
    /// its lowest and highest corner, in the shape's frame.
    pub fn primitives(&self, [min, max]: [Vec3; 2], mut visit: impl FnMut(Pose, Primitive)) {
        let (within, mut faces) = (Aabb { min: min.into(), max: max.into() }, Vec::new());
        for part in
            self.parts().iter().filter(|it| it.geometry.bounds(&it.pose).intersects(&within))
        {
            let solid = match &part.geometry {
                Geometry::Convex(solid) => solid,
                Geometry::Mesh(mesh) => {
                    let local = within.transformed(&Placement::from_pose(&part.pose.inverse()));
                    mesh.visit_within(&SweptAabb::stationary(local), 1.0, |facet| {
                        let (corners, index) =
                            (facet.corners().map(Vec3::from), facet.source_index());
                        visit(part.pose, Primitive::Triangle { corners, index });
                    });
                    continue;
                }
            };
            let primitive = match *solid {
                Convex::Sphere { radius } => Primitive::Capsule { radius, length: 0.0 },
                Convex::Capsule { radius, half_length } => {
                    Primitive::Capsule { radius, length: 2.0 * half_length }
                }
                Convex::Cylinder { radius, half_height } => {
                    Primitive::Cylinder { radius, height: 2.0 * half_height }
                }
                Convex::Cone { radius, half_height } => {
                    Primitive::Cone { radius, height: 2.0 * half_height }
                }
                Convex::Cuboid(Cuboid { half }) => {
                    Primitive::Cuboid { lengths: (2.0 * half).into() }
                }
                Convex::HalfSpace => Primitive::HalfSpace,
                Convex::Hull(_) | Convex::Triangle(_) => {
                    faces.clear();
                    part.geometry.visit_triangles(|corners| faces.push(corners.map(Vec3::from)));
                    Primitive::Hull { faces: &faces }
                }
            };
            visit(part.pose, primitive);
        }
    }
}
