//! Scaling, mirroring and shearing of a *part*: one convex solid or mesh of a shape. The result is
//! a new part. A box, ball, capsule, cylinder or cone stays one where it can, and otherwise becomes
//! a convex hull.

use std::sync::Arc;

use glam::{Mat3A, Quat, Vec3A};

use super::feature::circle;
use super::{Convex, Cuboid, Geometry, Part, Polyhedron, hull_builder, rotation_from_y};
use crate::error::Error;
use crate::math::{Norm, Pose};

/// The relative difference below which two scales count as equal, and the cosine below which two
/// axes count as perpendicular.
const SCALE_TOLERANCE: f32 = 1e-4;

/// The part under a linear `map`, which acts in the frame of the part's shape.
pub(super) fn stretch(part: &Part, map: Mat3A) -> Result<Part, Error> {
    let position = map * part.pose.position;
    let map = map * Mat3A::from_quat(part.pose.rotation);
    let convex = match &part.geometry {
        Geometry::Convex(convex) => convex,
        Geometry::Mesh(mesh) => {
            let geometry = Geometry::Mesh(Arc::new(mesh.stretched(map)?));
            return Ok(Part { pose: Pose::at(position), geometry });
        }
    };
    if *convex == Convex::HalfSpace {
        let normal = (map.inverse().transpose() * Vec3A::Y).normalize_or(Vec3A::Y);
        return Ok(Part {
            pose: Pose::new(position, rotation_from_y(normal.into())),
            ..part.clone()
        });
    }
    if let Some((rotation, scale)) = as_scale(map)
        && let Some(convex) = scale_exactly(convex, scale)
    {
        return Part::convex(Pose::new(position, rotation), convex);
    }
    let points: Vec<_> = surface_points(convex).into_iter().map(|point| map * point).collect();
    let hull = hull_builder::build(&points)?;
    Ok(Part { pose: Pose::at(position) * hull.pose, ..hull })
}

/// The map as a scale followed by a rotation, unless it shears. If the map mirrors, its X axis
/// is reversed to leave a rotation. That changes no primitive, since each is symmetric in X.
fn as_scale(map: Mat3A) -> Option<(Quat, Vec3A)> {
    let scale = Vec3A::new(map.x_axis.length(), map.y_axis.length(), map.z_axis.length());
    let (x, y, z) = (map.x_axis / scale.x, map.y_axis / scale.y, map.z_axis / scale.z);
    let is_orthogonal =
        [x.dot(y), y.dot(z), z.dot(x)].iter().all(|cosine| cosine.abs() < SCALE_TOLERANCE);
    is_orthogonal.then(|| (Quat::from_mat3a(&Mat3A::from_cols(y.cross(z), y, z)).unit(), scale))
}

/// The scaled solid, if that is still a primitive of the same kind.
fn scale_exactly(convex: &Convex, scale: Vec3A) -> Option<Convex> {
    let like_x = |other: f32| (other - scale.x).abs() <= SCALE_TOLERANCE * scale.x;
    // `round`: circles about the Y axis stay circles.
    let (round, uniform) = (like_x(scale.z), like_x(scale.z) && like_x(scale.y));
    Some(match *convex {
        Convex::Cuboid(Cuboid { half }) => Convex::Cuboid(Cuboid { half: half * scale }),
        Convex::Sphere { radius } if uniform => Convex::Sphere { radius: radius * scale.x },
        Convex::Capsule { radius, half_length } if uniform => {
            Convex::Capsule { radius: radius * scale.x, half_length: half_length * scale.y }
        }
        Convex::Cylinder { radius, half_height } if round => {
            Convex::Cylinder { radius: radius * scale.x, half_height: half_height * scale.y }
        }
        Convex::Cone { radius, half_height } if round => {
            Convex::Cone { radius: radius * scale.x, half_height: half_height * scale.y }
        }
        _ => return None,
    })
}

/// Points whose hull is the solid, or lies just inside it.
pub(super) fn surface_points(convex: &Convex) -> Vec<Vec3A> {
    let ring = |radius: f32, y: f32| circle(Vec3A::X * radius, Vec3A::Y).map(move |p| p.with_y(y));
    let rounded = |radius: f32, half_length: f32| {
        // Five points of the circle's sixteen make a quarter circle.
        let meridian = circle(Vec3A::X * radius, Vec3A::Z).take(5);
        let rings =
            meridian.flat_map(|p| [1.0, -1.0].map(|side| ring(p.x, side * (p.y + half_length))));
        rings.flatten().collect()
    };
    match *convex {
        Convex::Sphere { radius } => rounded(radius, 0.0),
        Convex::Capsule { radius, half_length } => rounded(radius, half_length),
        Convex::Cylinder { radius, half_height } => {
            ring(radius, half_height).chain(ring(radius, -half_height)).collect()
        }
        Convex::Cone { radius, half_height } => {
            ring(radius, -half_height).chain([Vec3A::Y * half_height]).collect()
        }
        Convex::Cuboid(ref cuboid) => cuboid.edges().flat_map(|edge| edge.ends).collect(),
        Convex::Hull(ref hull) => hull.vertices.clone(),
        Convex::Triangle(ref triangle) => triangle.corners().into(),
        Convex::HalfSpace => Vec::new(),
    }
}
