//! What a family of structures builds: a scene at rest, its payload (the extra body that loads it),
//! and whether it should stand.

use cairn_scenes::{Body, Geometry, Pose, Scene};
use glam::{Vec3, Vec3A, Vec3Swizzles};

/// One structure, upright and at rest. Its units are the size and the mass of one of its bodies,
/// and a gravity of one.
pub(crate) struct Structure {
    /// The bodies, joints and friction. Every dynamic body has a mass, centred on its origin or
    /// near it.
    pub scene: Scene,
    /// The body that loads the structure, and may be added or removed during a run.
    pub payload: Option<Payload>,
    /// The time within which the structure topples once its load is final, or `None` if it stands.
    pub topples_within: Option<f32>,
    /// The most force that the loads explain in any joint, as a multiple of the structure's weight.
    /// It bounds redundant joints, whose forces could balance at any magnitude.
    pub max_joint_force: Option<f32>,
}

/// The body that loads a structure, by its index, and how the load is taken off.
#[derive(Clone, Copy)]
pub(crate) enum Payload {
    /// The payload rests on the structure. Taken off, the payload lies at this pose on the floor.
    Resting(usize, Pose),
    /// The payload is joined to the structure. Taken off, the payload loses at least half its mass.
    Joined(usize),
}

impl Structure {
    /// Bodies that stand on a floor at y = 0, with an upright box as their `payload`, if any.
    pub fn on_floor(mut scene: Scene, payload: Option<Body>) -> Self {
        let payload = payload.map(|payload| {
            let (height, radius) = (half_extents(&payload).y, half_extents(&payload).xz().length());
            let index = scene.add(payload);
            let aside = Vec3::new(0.0, height, bounds(&scene)[1].z + radius + 0.5);
            (Payload::Resting(index, Pose::at(aside)), aside.z + radius)
        });
        let [min, max] = bounds(&scene);
        let reach = max.max(-min).max(Vec3::Z * payload.map_or(0.0, |(_, reach)| reach));
        let floor = Geometry::Box((2.0 * reach + 4.0).with_y(1.0));
        scene.add(Body::new(floor, Vec3::NEG_Y * 0.5).fixed());
        Self::standing(scene, payload.map(|(payload, _)| payload))
    }

    /// Bodies that only joints hold, with no contacts. The body at the index `payload` gets this
    /// mass.
    pub fn jointed(mut scene: Scene, payload: usize, mass: f32) -> Self {
        scene.bodies[payload].mass = Some(mass);
        scene.bodies.iter_mut().for_each(|body| body.collides = false);
        Self::standing(scene, Some(Payload::Joined(payload)))
    }

    fn standing(scene: Scene, payload: Option<Payload>) -> Self {
        Self { scene, payload, topples_within: None, max_joint_force: None }
    }
}

/// An empty scene with no friction, and a gravity of one.
pub(crate) fn frictionless_scene() -> Scene {
    scene_with_friction(0.0)
}

/// An empty scene with this coefficient of friction, and a gravity of one.
pub(crate) fn scene_with_friction(friction: f32) -> Scene {
    // The length of the run and the camera's view are set when the scene is staged.
    let (seconds, view) = (0.0, (Vec3::ZERO, 0.0));
    Scene { gravity: Vec3::NEG_Y, ..Scene::new(friction, seconds, view) }
}

/// The least and the greatest corner of a box around all bodies.
pub(crate) fn bounds(scene: &Scene) -> [Vec3; 2] {
    scene.bodies.iter().fold([Vec3::MAX, Vec3::MIN], |[min, max], body| {
        let (center, half) = (Vec3::from(body.pose.position), half_extents(body));
        [min.min(center - half), max.max(center + half)]
    })
}

/// Half the sides of a box around a body, centred on its origin and along the world's axes.
fn half_extents(body: &Body) -> Vec3 {
    fn local(geometry: &Geometry) -> Vec3 {
        let around = |points: &[Vec3]| points.iter().fold(Vec3::ZERO, |all, p| all.max(p.abs()));
        match *geometry {
            Geometry::Ball(radius) => Vec3::splat(radius),
            Geometry::Box(lengths) => 0.5 * lengths,
            Geometry::Capsule(radius, length) => Vec3::Y * 0.5 * length + radius,
            Geometry::Cylinder(radius, height) | Geometry::Cone(radius, height) => {
                Vec3::splat(radius).with_y(0.5 * height)
            }
            Geometry::Hull(ref vertices) => around(vertices),
            Geometry::Mesh(ref mesh) => around(&mesh.vertices),
            Geometry::Compound(ref parts) => {
                let reach = |(pose, geometry): &(Pose, Geometry)| {
                    pose.position.length() + local(geometry).length()
                };
                Vec3::splat(parts.iter().map(reach).fold(0.0, f32::max))
            }
        }
    }
    (glam::Mat3A::from_quat(body.pose.rotation).abs() * Vec3A::from(local(&body.geometry))).into()
}
