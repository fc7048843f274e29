//! Builds a scene's shapes, bodies and joints in a `cairn_physics` world, without Bevy.

use cairn_physics::{
    Axis, BodyDesc, BodyId, ColliderDesc, Coordinate, Drive, Error, JointDesc, JointId, Material,
    Role, Rule, Settings, Shape, Velocity, World, WorldPoint,
};
use glam::Mat3;

use crate::{Geometry, Joint, JointKind, Scene};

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

impl Scene {
    /// Builds the scene in a new world, and returns the world with the id of each body.
    pub fn world(&self) -> Result<(World, Vec<BodyId>), Error> {
        self.build().map(|(world, bodies, _)| (world, bodies))
    }

    /// Builds the scene in a new world, and returns the world with the ids of the bodies and the
    /// joints.
    pub(crate) fn build(&self) -> Result<(World, Vec<BodyId>, Vec<JointId>), Error> {
        let (mut world, mut settings) = (World::new(), Settings::default());
        (settings.gravity, settings.paper) = (self.gravity, self.paper);
        if !self.sleeping {
            settings.time_to_sleep = f32::INFINITY;
        }
        world.set_settings(settings)?;
        world.set_origin(WorldPoint(self.origin))?;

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
            collider.layers.filters = if body.collides { u32::MAX } else { 0 };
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
            joints.push(world.add_joint(joint.bodies.map(|body| ids[body]), desc)?);
        }
        Ok((world, ids, joints))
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
