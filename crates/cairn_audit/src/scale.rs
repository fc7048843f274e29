//! Converts a scene to other units of length, mass and time.

use std::sync::Arc;

use cairn_scenes::{Form, JointKind, Mesh, Pull, Scene, Shake};
use glam::Vec3;

/// The old units of length, mass and time, measured in the new units. Converting multiplies by
/// them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scale {
    pub length: f32,
    pub mass: f32,
    pub time: f32,
}

impl Scale {
    /// Converts the bodies and the joints of a scene, but not its gravity or its step rate.
    pub fn apply(self, scene: &mut Scene) {
        let Self { length, mass, time } = self;
        let force = mass * length / (time * time);
        for body in &mut scene.bodies {
            body.form = resized(&body.form, length);
            body.pose.position *= length;
            body.velocity *= length / time;
            body.spin /= time;
            body.mass = body.mass.map(|own| own * mass);
            if let Some(Shake { velocity, spin, rate }) = &mut body.shake {
                (*velocity, *spin, *rate) =
                    (*velocity * (length / time), *spin / time, *rate / time);
            }
            if let Some(Pull { center, strength, exponent }) = &mut body.pull {
                *center *= length;
                *strength *= force / length.powi(*exponent);
            }
        }
        for joint in &mut scene.joints {
            joint.frames.iter_mut().for_each(|frame| frame.position *= length);
            joint.break_force = joint.break_force.map(|rating| rating * force);
            match &mut joint.kind {
                JointKind::Motor(speed) => *speed /= time,
                JointKind::Brake(torque) => *torque *= force * length,
                JointKind::Rack(radius) => *radius *= length,
                _ => {}
            }
        }
    }
}

/// A form with all its lengths multiplied by `factor`.
fn resized(form: &Form, factor: f32) -> Form {
    let points = |points: &[Vec3]| points.iter().map(|&point| point * factor).collect();
    match form {
        Form::Ball(radius) => Form::Ball(radius * factor),
        Form::Box(lengths) => Form::Box(lengths * factor),
        Form::Capsule(radius, length) => Form::Capsule(radius * factor, length * factor),
        Form::Cylinder(radius, height) => Form::Cylinder(radius * factor, height * factor),
        Form::Cone(radius, height) => Form::Cone(radius * factor, height * factor),
        Form::Hull(vertices) => Form::Hull(points(vertices)),
        Form::Mesh(mesh) => Form::Mesh(Arc::new(Mesh {
            vertices: points(&mesh.vertices),
            triangles: mesh.triangles.clone(),
        })),
        Form::Compound(parts) => {
            let mut parts = parts.clone();
            for (pose, form) in &mut parts {
                (pose.position, *form) = (pose.position * factor, resized(form, factor));
            }
            Form::Compound(parts)
        }
    }
}
