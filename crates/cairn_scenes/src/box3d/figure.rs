//! The jointed figure of Box3D's rain. Its measurements are Box3D's, in the frame of the standing
//! figure and with X as each joint's axis.

use cairn_physics::Spring;
use glam::{Quat, Vec3};

use crate::{Body, Geometry, Joint, JointKind, Pose, Scene, Tone};

/// A capsule between two points.
struct Bone {
    ends: [[f32; 3]; 2],
    radius: f32,
    grouped: bool,
    joint: Option<BoneJoint>,
}

/// How a bone hangs on its parent. Angles are in degrees.
struct BoneJoint {
    parent: usize,
    /// The anchor on the parent and on the bone. They start up to 4 cm apart.
    anchors: [[f32; 3]; 2],
    /// The rotation vector of the frame on the parent and on the bone.
    frames: [[f32; 3]; 2],
    /// The half angle of the swing cone. A hinge has none.
    swing: Option<f32>,
    /// The least and the greatest angle about the axis.
    twist: [f32; 2],
    /// The torque of dry friction, in N·m.
    friction: f32,
}

/// Adds a figure that stands on `feet`.
pub(super) fn add(scene: &mut Scene, feet: Vec3) {
    let first = scene.bodies.len();
    for Bone { ends, radius, grouped, joint } in BONES {
        let [from, to] = ends.map(Vec3::from);
        let capsule = Geometry::Capsule(radius, from.distance(to));
        let body = Body::new(capsule, feet + from.midpoint(to))
            .turned(Quat::from_rotation_arc(Vec3::Y, (to - from).normalize()));
        let bone = scene.add(Body { grouped, ..body });
        if let Some(joint) = joint {
            scene.joints.push(joint.between([first + joint.parent, bone], scene, feet));
        }
    }
}

impl BoneJoint {
    fn between(&self, bodies: [usize; 2], scene: &Scene, feet: Vec3) -> Joint {
        // A socket's range is centred on zero and a knee's starts there, so the first frame is
        // turned by `offset` to match.
        let [min, max] = self.twist.map(f32::to_radians);
        let (kind, offset) = match self.swing.map(f32::to_radians) {
            Some(swing) => {
                (JointKind::Socket { swing, twist: 0.5 * (max - min) }, min.midpoint(max))
            }
            None => (JointKind::Knee(max - min), min),
        };
        let mut frames = [0, 1].map(|side| {
            let rotation = Quat::from_scaled_axis(self.frames[side].map(f32::to_radians).into());
            let frame = Pose::new(feet + Vec3::from(self.anchors[side]), rotation);
            scene.bodies[bodies[side]].pose.inverse() * frame
        });
        frames[0].rotation *= Quat::from_rotation_x(offset);
        let tone = Tone { rest: -offset, spring: Spring::new(1.0, 0.7), friction: self.friction };
        Joint { tone: Some(tone), ..Joint::new(kind, bodies, frames) }
    }
}

const BONES: [Bone; 14] = [
    // The pelvis, three parts of the spine, the neck and the head.
    Bone {
        ends: [[0.07, 1.0117, -0.0443], [-0.07, 1.0117, -0.0443]],
        radius: 0.13,
        grouped: false,
        joint: None,
    },
    Bone {
        ends: [[0.06, 1.1655, -0.0298], [-0.06, 1.1655, -0.0298]],
        radius: 0.12,
        grouped: true,
        joint: Some(BoneJoint {
            parent: 0,
            anchors: [[0.0, 1.1135, -0.0348], [0.0, 1.1212, -0.0341]],
            frames: [[-65.25, -71.78, 65.25], [-65.25, -71.78, 65.25]],
            swing: Some(25.0),
            twist: [-15.0, 15.0],
            friction: 5.0,
        }),
    },
    Bone {
        ends: [[0.08, 1.286, -0.0431], [-0.08, 1.286, -0.0431]],
        radius: 0.1,
        grouped: false,
        joint: Some(BoneJoint {
            parent: 1,
            anchors: [[0.0, 1.202, -0.0264], [0.0, 1.2025, -0.0272]],
            frames: [[-69.7, -69.01, 69.7], [-69.7, -69.01, 69.7]],
            swing: Some(25.0),
            twist: [-15.0, 15.0],
            friction: 5.0,
        }),
    },
    Bone {
        ends: [[0.11, 1.4357, -0.0811], [-0.11, 1.4357, -0.0811]],
        radius: 0.145,
        grouped: false,
        joint: Some(BoneJoint {
            parent: 2,
            anchors: [[0.0, 1.3186, -0.0283], [0.0, 1.3104, -0.0282]],
            frames: [[-73.6, -66.4, 73.6], [-73.6, -66.4, 73.6]],
            swing: Some(15.0),
            twist: [-10.0, 10.0],
            friction: 5.0,
        }),
    },
    Bone {
        ends: [[0.0, 1.5923, -0.0449], [0.0, 1.6452, -0.0161]],
        radius: 0.07,
        grouped: false,
        joint: Some(BoneJoint {
            parent: 3,
            anchors: [[0.0, 1.5756, -0.0558], [0.0, 1.5756, -0.0558]],
            frames: [[-44.22, -81.9, 44.22], [-44.22, -81.9, 44.22]],
            swing: Some(45.0),
            twist: [-15.0, 15.0],
            friction: 4.0,
        }),
    },
    Bone {
        ends: [[0.0, 1.7094, 0.0209], [0.0, 1.768, 0.0076]],
        radius: 0.0975,
        grouped: false,
        joint: Some(BoneJoint {
            parent: 4,
            anchors: [[0.0, 1.6533, -0.0032], [0.0, 1.6583, -0.0013]],
            frames: [[-63.93, -72.55, 63.93], [-63.93, -72.55, 63.93]],
            swing: Some(15.0),
            twist: [-15.0, 15.0],
            friction: 2.0,
        }),
    },
    // The thigh and the calf of each leg.
    Bone {
        ends: [[0.1208, 0.9518, -0.0406], [0.1014, 0.5566, -0.0323]],
        radius: 0.09,
        grouped: true,
        joint: Some(BoneJoint {
            parent: 0,
            anchors: [[0.05, 0.9861, -0.0351], [0.0904, 0.9861, -0.0351]],
            frames: [[-88.65, -0.83, 1.3], [-88.65, -0.83, 1.3]],
            swing: Some(10.0),
            twist: [-60.0, 40.0],
            friction: 5.0,
        }),
    },
    Bone {
        ends: [[0.1012, 0.5369, -0.036], [0.0979, 0.1078, -0.1113]],
        radius: 0.075,
        grouped: false,
        joint: Some(BoneJoint {
            parent: 6,
            anchors: [[0.1012, 0.527, -0.0374], [0.1012, 0.527, -0.0374]],
            frames: [[-81.84, 5.77, 6.57], [-81.84, 5.77, 6.57]],
            swing: None,
            twist: [-5.0, 45.0],
            friction: 5.0,
        }),
    },
    Bone {
        ends: [[-0.1208, 0.9518, -0.0406], [-0.1014, 0.5566, -0.0323]],
        radius: 0.09,
        grouped: true,
        joint: Some(BoneJoint {
            parent: 0,
            anchors: [[-0.05, 0.9861, -0.0351], [-0.0904, 0.9861, -0.0351]],
            frames: [[1.19, 127.95, 124.97], [1.19, 127.95, 124.97]],
            swing: Some(10.0),
            twist: [-30.0, 60.0],
            friction: 5.0,
        }),
    },
    Bone {
        ends: [[-0.1012, 0.5372, -0.0359], [-0.0986, 0.108, -0.1114]],
        radius: 0.075,
        grouped: false,
        joint: Some(BoneJoint {
            parent: 8,
            anchors: [[-0.1012, 0.527, -0.0374], [-0.1012, 0.527, -0.0374]],
            frames: [[-8.04, 114.0, 131.18], [-8.04, 114.0, 131.18]],
            swing: None,
            twist: [-45.0, 5.0],
            friction: 5.0,
        }),
    },
    // The upper and the lower part of each arm.
    Bone {
        ends: [[0.2038, 1.4843, -0.1159], [0.301, 1.2539, -0.1175]],
        radius: 0.075,
        grouped: false,
        joint: Some(BoneJoint {
            parent: 3,
            anchors: [[0.2038, 1.4843, -0.1159], [0.2038, 1.4843, -0.1159]],
            frames: [[49.9, -35.63, -11.33], [59.14, -38.82, -59.14]],
            swing: Some(60.0),
            twist: [-5.0, 5.0],
            friction: 5.0,
        }),
    },
    Bone {
        ends: [[0.3056, 1.2429, -0.1176], [0.4143, 0.9827, -0.0153]],
        radius: 0.05,
        grouped: false,
        joint: Some(BoneJoint {
            parent: 10,
            anchors: [[0.3056, 1.2429, -0.1176], [0.3056, 1.2429, -0.1176]],
            frames: [[31.29, -135.41, -96.06], [31.29, -135.41, -96.06]],
            swing: None,
            twist: [-5.0, 60.0],
            friction: 5.0,
        }),
    },
    Bone {
        ends: [[-0.2038, 1.4843, -0.1159], [-0.301, 1.2539, -0.1175]],
        radius: 0.075,
        grouped: false,
        joint: Some(BoneJoint {
            parent: 3,
            anchors: [[-0.2038, 1.4843, -0.1159], [-0.2038, 1.4843, -0.1159]],
            frames: [[20.81, -127.91, -63.35], [70.17, -105.28, -70.17]],
            swing: Some(60.0),
            twist: [-5.0, 5.0],
            friction: 5.0,
        }),
    },
    Bone {
        ends: [[-0.3056, 1.2429, -0.1176], [-0.4143, 0.9827, -0.0153]],
        radius: 0.05,
        grouped: false,
        joint: Some(BoneJoint {
            parent: 12,
            anchors: [[-0.3056, 1.2429, -0.1176], [-0.3056, 1.2429, -0.1176]],
            frames: [[-107.47, 24.83, -12.98], [-107.47, 24.83, -12.98]],
            swing: None,
            twist: [-60.0, 5.0],
            friction: 5.0,
        }),
    },
];
