//! Converts a scene's vectors, poses and shapes to parry's types, for Rapier and for judging
//! results.

use cairn_scenes::Geometry;
use parry3d::math::{Pose, Rotation, Vector};
use parry3d::shape::{SharedShape, TriMeshFlags};

pub fn vector(v: impl Into<glam::Vec3>) -> Vector {
    Vector::from_array(v.into().to_array())
}

pub fn pose(pose: cairn_scenes::Pose) -> Pose {
    Pose::from_parts(vector(pose.position), Rotation::from_array(pose.rotation.to_array()))
}

pub fn shape(geometry: &Geometry) -> SharedShape {
    match geometry {
        Geometry::Ball(radius) => SharedShape::ball(*radius),
        Geometry::Box(lengths) => {
            SharedShape::cuboid(lengths.x / 2.0, lengths.y / 2.0, lengths.z / 2.0)
        }
        Geometry::Capsule(radius, length) => SharedShape::capsule_y(length / 2.0, *radius),
        Geometry::Cylinder(radius, height) => SharedShape::cylinder(height / 2.0, *radius),
        Geometry::Cone(radius, height) => SharedShape::cone(height / 2.0, *radius),
        Geometry::Hull(points) => {
            let points: Vec<_> = points.iter().map(|&point| vector(point)).collect();
            SharedShape::convex_hull(&points).expect("a scene's hull has volume")
        }
        Geometry::Mesh(mesh) => {
            let vertices = mesh.vertices.iter().map(|&vertex| vector(vertex)).collect();
            SharedShape::trimesh_with_flags(
                vertices,
                mesh.triangles.clone(),
                TriMeshFlags::FIX_INTERNAL_EDGES,
            )
            .expect("a scene's mesh is sound")
        }
        Geometry::Compound(parts) => SharedShape::compound(
            parts.iter().map(|(at, geometry)| (pose(*at), shape(geometry))).collect(),
        ),
    }
}
