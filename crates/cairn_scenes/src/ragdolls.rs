//! A heap of ragdolls as plain bodies and joints, so that any engine can run it.
//!
//! Units are SI. `Scene::new` takes the friction coefficient, the seconds of a run and the camera's
//! view.

use glam::{Quat, Vec3};

use crate::{Body, Geometry, JointKind, Pose, Scene};

/// Builds one ragdoll, which stands on its own origin with its arms out.
struct RagdollBuilder<'a> {
    scene: &'a mut Scene,
    /// The transform from the ragdoll's own frame to the scene's.
    place: Pose,
}

impl RagdollBuilder<'_> {
    /// Adds a capsule between two points, as dense as water, and returns its index.
    fn limb(&mut self, [from, to]: [Vec3; 2], radius: f32) -> usize {
        let length = from.distance(to) - radius;
        let mass = 1000.0 * std::f32::consts::PI * radius * radius * (length + 4.0 / 3.0 * radius);
        let pose =
            Pose::new(from.midpoint(to), Quat::from_rotation_arc(Vec3::Y, (to - from).normalize()));
        let body = Body::new(Geometry::Capsule(radius, length), Vec3::ZERO).weighing(mass);
        self.scene.add(Body { pose: self.place * pose, ..body })
    }

    /// Adds a limb that is joined to `parent` at its first end, by a joint of this kind and axis,
    /// and returns its index.
    fn joined_limb(
        &mut self,
        parent: usize,
        ends: [Vec3; 2],
        radius: f32,
        (kind, axis): (JointKind, Vec3),
    ) -> usize {
        let limb = self.limb(ends, radius);
        let anchor = self.place.transform_point(ends[0].into()).into();
        self.scene.join(kind, [parent, limb], anchor, self.place.rotation * axis);
        limb
    }

    /// Adds all eleven limbs and their joints. The joint limits are in radians.
    fn build(&mut self) {
        let at = |x, y| Vec3::new(x, y, 0.0);
        let socket = |swing, twist, axis| (JointKind::Socket { swing, twist }, axis);
        let hips = self.limb([at(0.0, 0.95), at(0.0, 1.17)], 0.13);
        let chest =
            self.joined_limb(hips, [at(0.0, 1.17), at(0.0, 1.45)], 0.14, socket(0.5, 0.5, Vec3::Y));
        self.joined_limb(chest, [at(0.0, 1.5), at(0.0, 1.72)], 0.1, socket(0.7, 0.9, Vec3::Y));
        for side in [-1.0, 1.0] {
            let [shoulder, elbow, hand] = [0.2, 0.5, 0.85].map(|x| at(side * x, 1.41));
            let arm =
                self.joined_limb(chest, [shoulder, elbow], 0.05, socket(1.5, 0.8, Vec3::X * side));
            self.joined_limb(arm, [elbow, hand], 0.045, (JointKind::Knee(2.4), Vec3::Y * side));
            let [hip, knee, foot] = [0.9, 0.47, 0.03].map(|y| at(side * 0.1, y));
            let thigh = self.joined_limb(hips, [hip, knee], 0.075, socket(1.2, 0.4, Vec3::NEG_Y));
            self.joined_limb(thigh, [knee, foot], 0.06, (JointKind::Knee(2.3), Vec3::NEG_X));
        }
    }
}

/// Ten layers of ten figures with eleven limbs each, dropped crosswise.
pub fn heap() -> Scene {
    let mut scene = Scene::new(0.5, 5.0, (Vec3::Y, 12.0)).with_floor(40.0);
    for index in 0..100u8 {
        let [layer, row, column] = [index / 10, index % 5, index / 5 % 2].map(f32::from);
        let lying = Quat::from_rotation_x(-std::f32::consts::FRAC_PI_2);
        let place = Pose::new(Vec3::Y * (0.5 + 0.45 * layer), Quat::from_rotation_y(0.3 * layer))
            * Pose::new(Vec3::new(row * 1.8 - 3.6, 0.0, column * 2.0 - 0.1), lying);
        RagdollBuilder { scene: &mut scene, place }.build();
    }
    scene
}
