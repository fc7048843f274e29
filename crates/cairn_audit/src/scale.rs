//! Converts a scene to other units of length, mass and time.

use std::sync::Arc;

use cairn_scenes::{Geometry, JointKind, Mesh, Pull, Scene, Shake};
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
            body.geometry = resized(&body.geometry, length);
            body.pose.position *= length;
            body.velocity *= length / time;
            body.spin /= time;
            body.mass = body.mass.map(|own| own * mass);
            if let Some(Shake { velocity, quadrature, spin, rate }) = &mut body.shake {
                *quadrature *= length / time;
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

/// A geometry with all its lengths multiplied by `factor`.
fn resized(geometry: &Geometry, factor: f32) -> Geometry {
    let points = |points: &[Vec3]| points.iter().map(|&point| point * factor).collect();
    match geometry {
        Geometry::Ball(radius) => Geometry::Ball(radius * factor),
        Geometry::Box(lengths) => Geometry::Box(lengths * factor),
        Geometry::Capsule(radius, length) => Geometry::Capsule(radius * factor, length * factor),
        Geometry::Cylinder(radius, height) => Geometry::Cylinder(radius * factor, height * factor),
        Geometry::Cone(radius, height) => Geometry::Cone(radius * factor, height * factor),
        Geometry::Hull(vertices) => Geometry::Hull(points(vertices)),
        Geometry::Mesh(mesh) => Geometry::Mesh(Arc::new(Mesh {
            vertices: points(&mesh.vertices),
            triangles: mesh.triangles.clone(),
        })),
        Geometry::Compound(parts) => {
            let mut parts = parts.clone();
            for (pose, geometry) in &mut parts {
                (pose.position, *geometry) = (pose.position * factor, resized(geometry, factor));
            }
            Geometry::Compound(parts)
        }
    }
}
