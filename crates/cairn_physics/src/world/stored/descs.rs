//! Version 1 of the stored forms of the descriptions of bodies, colliders and joints. Each `V1`
//! type mirrors the public type that it is named for, where its fields are explained. `of` copies a
//! description and `open` rebuilds it, and the loader then checks its ranges.
//!
//! A field that is added to a description must be added here, with a default. A new variant goes at
//! the end, since some formats store a variant by its position.

use std::sync::Arc;

use glam::{BVec3, Mat3, Quat, Vec3};
use serde::{Deserialize, Serialize};

use crate::{
    Axis, BodyDesc, BodyKind, ColliderDesc, Combine, Coordinate, Drive, ImpactThreshold, JointDesc,
    Layers, Material, Pose, Role, Rule, Shape, Spring, TriangleMaterials,
};

#[derive(Serialize, Deserialize)]
#[serde(remote = "BodyKind")]
enum BodyKindV1 {
    Dynamic,
    Kinematic,
    Static,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "BodyDesc")]
pub struct BodyDescV1 {
    #[serde(with = "BodyKindV1")]
    kind: BodyKind,
    mass: Option<f32>,
    center_of_mass: Option<Vec3>,
    inertia: Option<Mat3>,
    gravity_scale: f32,
    linear_damping: f32,
    angular_damping: f32,
    max_linear_speed: f32,
    max_angular_speed: f32,
    locked_translation: BVec3,
    locked_rotation: BVec3,
    linear_sleep_threshold: f32,
    angular_sleep_threshold: f32,
    dominance: i8,
    priority: u8,
    user_data: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Combine")]
enum CombineV1 {
    Average,
    GeometricMean,
    Min,
    Multiply,
    Max,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Role")]
enum RoleV1 {
    Solid,
    Sensor,
    Inert,
}

#[derive(Serialize, Deserialize)]
struct MaterialV1 {
    /// The coefficients of static and of dynamic friction.
    friction: [f32; 2],
    #[serde(with = "CombineV1")]
    friction_combine: Combine,
    restitution: f32,
    #[serde(with = "CombineV1")]
    restitution_combine: Combine,
    /// The rolling and the spinning resistance.
    resistance: [f32; 2],
    surface_velocity: Vec3,
    /// The frequency in hertz, and the damping ratio.
    softness: Option<[f32; 2]>,
}

impl MaterialV1 {
    fn of(material: &Material) -> Self {
        let Material {
            friction_combine, restitution, restitution_combine, surface_velocity, ..
        } = *material;
        Self {
            friction: [material.static_friction, material.dynamic_friction],
            friction_combine,
            restitution,
            restitution_combine,
            resistance: [material.rolling_resistance, material.spinning_resistance],
            surface_velocity,
            softness: material.softness.map(|spring| [spring.frequency, spring.damping_ratio]),
        }
    }

    fn open(&self) -> Material {
        Material {
            static_friction: self.friction[0],
            dynamic_friction: self.friction[1],
            friction_combine: self.friction_combine,
            restitution: self.restitution,
            restitution_combine: self.restitution_combine,
            rolling_resistance: self.resistance[0],
            spinning_resistance: self.resistance[1],
            surface_velocity: self.surface_velocity,
            softness: self.softness.map(|[frequency, ratio]| Spring::new(frequency, ratio)),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct ColliderDescV1 {
    /// An index into the stored world's list of shapes, since many colliders may share a shape.
    pub shape: usize,
    pose: Pose,
    density: f32,
    #[serde(flatten)]
    material: MaterialV1,
    /// The materials of triangles, and the index of each triangle's.
    #[serde(default)]
    triangle_materials: Option<(Vec<MaterialV1>, Arc<[u8]>)>,
    /// The memberships and the filters.
    layers: [u32; 2],
    #[serde(with = "RoleV1")]
    role: Role,
    margin: f32,
    reviewed: bool,
    /// The least speed and the least impulse of a reported impact.
    impacts: Option<[f32; 2]>,
    events: bool,
    user_data: u64,
}

impl ColliderDescV1 {
    pub fn of(desc: &ColliderDesc, shape: usize) -> Self {
        let ColliderDesc {
            shape: _,
            pose,
            density,
            ref material,
            ref triangle_materials,
            layers,
            role,
            margin,
            reviewed,
            impacts,
            events,
            user_data,
        } = *desc;
        Self {
            shape,
            pose,
            density,
            material: MaterialV1::of(material),
            triangle_materials: triangle_materials
                .as_ref()
                .map(|it| (it.materials.iter().map(MaterialV1::of).collect(), it.indices.clone())),
            role,
            margin,
            reviewed,
            events,
            user_data,
            layers: [layers.memberships, layers.filters],
            impacts: impacts.map(|least| [least.speed, least.impulse]),
        }
    }

    pub fn open(self, shape: Shape) -> ColliderDesc {
        let Self { pose, density, role, margin, reviewed, events, user_data, .. } = self;
        let material = self.material.open();
        let triangle_materials = self.triangle_materials.map(|(materials, indices)| {
            Box::new(TriangleMaterials {
                materials: materials.iter().map(MaterialV1::open).collect(),
                indices,
            })
        });
        let layers = Layers { memberships: self.layers[0], filters: self.layers[1] };
        let impacts = self.impacts.map(|[speed, impulse]| ImpactThreshold { speed, impulse });
        ColliderDesc {
            shape,
            pose,
            density,
            material,
            triangle_materials,
            layers,
            role,
            margin,
            reviewed,
            impacts,
            events,
            user_data,
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Axis")]
enum AxisV1 {
    X,
    Y,
    Z,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Coordinate")]
enum CoordinateV1 {
    Linear(#[serde(with = "AxisV1")] Axis),
    Angular(#[serde(with = "AxisV1")] Axis),
    Distance,
    Swing,
    Orientation(#[serde(with = "AxisV1")] Axis, Quat),
    Gear { ratio: f32 },
    RackAndPinion { radius: f32 },
    Pulley { wheels: [Vec3; 2], ratio: f32 },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Drive")]
struct DriveV1 {
    position: f32,
    speed: f32,
    stiffness: f32,
    damping: f32,
    per_unit_mass: bool,
    max_force: f32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Rule")]
enum RuleV1 {
    Lock,
    Limit { min: f32, max: f32 },
    Drive(#[serde(with = "DriveV1")] Drive),
}

#[derive(Serialize, Deserialize)]
struct CoordinateRuleV1(#[serde(with = "CoordinateV1")] Coordinate, #[serde(with = "RuleV1")] Rule);

#[derive(Serialize, Deserialize)]
pub struct JointDescV1 {
    frames: [Pose; 2],
    rules: Vec<CoordinateRuleV1>,
    collision_disabled: bool,
    break_force: Option<f32>,
    break_torque: Option<f32>,
    user_data: u64,
}

impl JointDescV1 {
    pub fn of(desc: &JointDesc) -> Self {
        let JointDesc {
            frames,
            ref rules,
            collision_disabled,
            break_force,
            break_torque,
            user_data,
        } = *desc;
        let rules =
            rules.iter().map(|&(coordinate, rule)| CoordinateRuleV1(coordinate, rule)).collect();
        Self { frames, rules, collision_disabled, break_force, break_torque, user_data }
    }

    pub fn open(self) -> JointDesc {
        let Self { frames, rules, collision_disabled, break_force, break_torque, user_data } = self;
        let rules = rules
            .into_iter()
            .map(|CoordinateRuleV1(coordinate, rule)| (coordinate, rule))
            .collect();
        JointDesc { frames, rules, collision_disabled, break_force, break_torque, user_data }
    }
}
