//! A scene in other units.

use std::sync::Arc;

use cairn_scenes::{Form, Mesh, Scene};
use glam::Vec3;

/// The size of a unit of length, mass and time, in the units that a scene is converted to.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub length: f32,
    pub mass: f32,
    pub time: f32,
}

impl Scale {
    /// Converts the bodies and the frames of the joints.
    pub fn apply(self, scene: &mut Scene) {
        for body in &mut scene.bodies {
            body.form = resized(&body.form, self.length);
            body.pose.position *= self.length;
            body.velocity *= self.length / self.time;
            body.mass = body.mass.map(|mass| mass * self.mass);
        }
        for frame in scene.joints.iter_mut().flat_map(|joint| &mut joint.frames) {
            frame.position *= self.length;
        }
    }
}

fn resized(form: &Form, by: f32) -> Form {
    let points = |points: &[Vec3]| points.iter().map(|&point| point * by).collect();
    match form {
        Form::Ball(radius) => Form::Ball(radius * by),
        Form::Box(lengths) => Form::Box(lengths * by),
        Form::Capsule(radius, length) => Form::Capsule(radius * by, length * by),
        Form::Cylinder(radius, height) => Form::Cylinder(radius * by, height * by),
        Form::Cone(radius, height) => Form::Cone(radius * by, height * by),
        Form::Hull(vertices) => Form::Hull(points(vertices)),
        Form::Mesh(mesh) => Form::Mesh(Arc::new(Mesh {
            vertices: points(&mesh.vertices),
            triangles: mesh.triangles.clone(),
        })),
        Form::Compound(parts) => {
            let mut parts = parts.clone();
            for (pose, form) in &mut parts {
                (pose.position, *form) = (pose.position * by, resized(form, by));
            }
            Form::Compound(parts)
        }
    }
}
