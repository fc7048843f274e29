//! Converts a scene's vectors, poses and shapes to parry's types, for Rapier and for judging
//! results.

use cairn_scenes::Form;
use parry3d::math::{Pose, Rotation, Vector};
use parry3d::shape::{SharedShape, TriMeshFlags};

pub fn vector(v: impl Into<glam::Vec3>) -> Vector {
    Vector::from_array(v.into().to_array())
}

pub fn pose(pose: cairn_scenes::Pose) -> Pose {
    Pose::from_parts(vector(pose.position), Rotation::from_array(pose.rotation.to_array()))
}

pub fn shape(form: &Form) -> SharedShape {
    match form {
        Form::Ball(radius) => SharedShape::ball(*radius),
        Form::Box(lengths) => {
            SharedShape::cuboid(lengths.x / 2.0, lengths.y / 2.0, lengths.z / 2.0)
        }
        Form::Capsule(radius, length) => SharedShape::capsule_y(length / 2.0, *radius),
        Form::Cylinder(radius, height) => SharedShape::cylinder(height / 2.0, *radius),
        Form::Cone(radius, height) => SharedShape::cone(height / 2.0, *radius),
        Form::Hull(points) => {
            let points: Vec<_> = points.iter().map(|&point| vector(point)).collect();
            SharedShape::convex_hull(&points).expect("a scene's hull has volume")
        }
        Form::Mesh(mesh) => {
            let vertices = mesh.vertices.iter().map(|&vertex| vector(vertex)).collect();
            SharedShape::trimesh_with_flags(
                vertices,
                mesh.triangles.clone(),
                TriMeshFlags::FIX_INTERNAL_EDGES,
            )
            .expect("a scene's mesh is sound")
        }
        Form::Compound(parts) => {
            SharedShape::compound(parts.iter().map(|(at, form)| (pose(*at), shape(form))).collect())
        }
    }
}
