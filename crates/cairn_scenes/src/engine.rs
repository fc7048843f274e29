//! Builds a scene's shapes, bodies and joints in a `cairn_physics` world, without Bevy.

use cairn_physics::{
    Axis, BodyDesc, BodyId, ColliderDesc, Coordinate, Drive, Error, JointDesc, JointId, Material,
    Role, Rule, Settings, Shape, Velocity, World, WorldPoint,
};
use glam::{Mat3, Quat};

use crate::{Geometry, Joint, JointKind, Scene, Tone};

impl Geometry {
    /// The engine's shape for this geometry.
    pub fn shape(&self) -> Result<Shape, Error> {
        match self {
            Self::Ball(radius) => Shape::sphere(*radius),
            Self::Box(lengths) => Shape::cuboid(*lengths),
            Self::Capsule(radius, length) => Shape::capsule(*radius, *length),
            Self::Cylinder(radius, height) => Shape::cylinder(*radius, *height),
            Self::Cone(radius, height) => Shape::cone(*radius, *height),
            Self::Hull(points) => Shape::convex_hull(points),
            Self::Mesh(mesh) => Shape::trimesh(&mesh.vertices, &mesh.triangles),
            Self::Compound(parts) => {
                let parts = parts.iter().map(|(pose, geometry)| Ok((*pose, geometry.shape()?)));
                Shape::compound(parts.collect::<Result<Vec<_>, Error>>()?)
            }
        }
    }
}

impl Tone {
    /// The engine's rules for this tone in a joint of this kind.
    fn rules(self, kind: JointKind) -> Vec<(Coordinate, Rule)> {
        let about = |coordinate, rest| {
            let drives = [Drive::spring(rest, self.spring), Drive::motor(0.0, self.friction)];
            drives.map(|drive| (coordinate, Rule::Drive(drive)))
        };
        if let JointKind::Knee(_) = kind {
            return about(Coordinate::Angular(Axis::X), self.rest).into();
        }
        let target = Quat::from_rotation_x(self.rest);
        Axis::ALL.map(|axis| about(Coordinate::Orientation(axis, target), 0.0)).concat()
    }
}

impl Scene {
    /// Builds the scene in a new world, and returns the world with the id of each body. The waves
    /// are left to [`Run`](crate::Run).
    pub fn world(&self) -> Result<(World, Vec<BodyId>), Error> {
        let mut world = self.empty_world()?;
        let (bodies, _) = self.add_to(&mut world)?;
        Ok((world, bodies))
    }

    /// A world with the scene's settings and nothing in it.
    pub(crate) fn empty_world(&self) -> Result<World, Error> {
        let (mut world, mut settings) = (World::new(), Settings::default());
        (settings.gravity, settings.paper) = (self.gravity, self.paper);
        if !self.sleeping {
            settings.time_to_sleep = f32::INFINITY;
        }
        world.set_settings(settings)?;
        world.set_origin(WorldPoint(self.origin))?;
        Ok(world)
    }

    /// Adds the bodies and the joints to a world, and returns their ids.
    pub(crate) fn add_to(&self, world: &mut World) -> Result<(Vec<BodyId>, Vec<JointId>), Error> {
        let shapes = self.shared(Geometry::shape);
        let mut ids = Vec::new();
        for (body, shape) in self.bodies.iter().zip(shapes) {
            let mut desc = BodyDesc::new(body.kind);
            desc.mass = body.mass;
            if body.sleeping_disabled {
                desc.linear_sleep_threshold = 0.0;
            }
            desc.inertia = body.inertia.map(|moment| Mat3::IDENTITY * moment);
            [desc.locked_translation, desc.locked_rotation] = body.freedom.locks();
            let id = world.add_body(
                desc,
                body.pose,
                Velocity { linear: body.velocity, angular: body.spin },
            )?;
            let mut collider = ColliderDesc::new(shape?);
            collider.material = Material::new(self.friction, self.restitution);
            (collider.density, collider.layers) = (self.density, body.layers());
            if body.sensor {
                (collider.role, collider.events) = (Role::Sensor, true);
            }
            world.add_collider(id, collider)?;
            ids.push(id);
        }
        let mut joints = Vec::new();
        for joint in &self.joints {
            let mut desc = self.joint_desc(joint);
            desc.collision_disabled = joint.kind.joins_limbs();
            desc.break_force = joint.break_force;
            desc.rules.extend(joint.tone.iter().flat_map(|tone| tone.rules(joint.kind)));
            joints.push(world.add_joint(joint.bodies.map(|body| ids[body]), desc)?);
        }
        Ok((ids, joints))
    }

    /// Maps each body's geometry through `make`, which is called once for each distinct geometry.
    /// Bodies with equal geometries share the result, as they would in a game.
    pub fn shared<T: Clone>(&self, mut make: impl FnMut(&Geometry) -> T) -> Vec<T> {
        let mut made: Vec<(&Geometry, T)> = Vec::new();
        let mut all = Vec::with_capacity(self.bodies.len());
        for body in &self.bodies {
            let index = made
                .iter()
                .position(|(geometry, _)| **geometry == body.geometry)
                .unwrap_or_else(|| {
                    made.push((&body.geometry, make(&body.geometry)));
                    made.len() - 1
                });
            all.push(made[index].1.clone());
        }
        all
    }

    /// The engine's description of a joint's coordinates and rules.
    fn joint_desc(&self, joint: &Joint) -> JointDesc {
        let frames = joint.frames;
        let driven = |drive| {
            JointDesc::revolute(frames).with(Coordinate::Angular(Axis::X), Rule::Drive(drive))
        };
        match joint.kind {
            JointKind::Fixed => JointDesc::fixed(frames),
            JointKind::Ball => JointDesc::spherical(frames),
            JointKind::Hinge => JointDesc::revolute(frames),
            JointKind::Socket { swing, twist } => JointDesc::spherical(frames)
                .with(Coordinate::Angular(Axis::X), Rule::Limit { min: -twist, max: twist })
                .with(Coordinate::Swing, Rule::Limit { min: 0.0, max: swing }),
            JointKind::Knee(max) => JointDesc::revolute(frames)
                .with(Coordinate::Angular(Axis::X), Rule::Limit { min: 0.0, max }),
            JointKind::Motor(speed) => driven(Drive::motor(speed, f32::INFINITY)),
            JointKind::Brake(torque) => driven(Drive::motor(0.0, torque)),
            JointKind::Slider => JointDesc::prismatic(frames),
            JointKind::Rod => {
                let length = self.joint_length(joint);
                JointDesc::distance(frames, length, length)
            }
            JointKind::Rope => JointDesc::distance(frames, 0.0, self.joint_length(joint)),
            JointKind::Gear(ratio) => {
                JointDesc::free(frames).with(Coordinate::Gear { ratio }, Rule::Lock)
            }
            JointKind::Rack(radius) => {
                JointDesc::free(frames).with(Coordinate::RackAndPinion { radius }, Rule::Lock)
            }
        }
    }
}
