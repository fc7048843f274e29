//! `Serialize` and `Deserialize` for [`World`], and the form in which a world is stored: all that
//! its future depends on, and nothing that can be derived. Storing changes nothing, and `load.rs`
//! builds the new world. A *proxy* is one convex solid or mesh of a collider.
//!
//! Reading checks every index, so no data can make a world that breaks the engine. Released
//! versions of these types only ever gain fields with defaults, or wider numbers, which needs a
//! format that names its fields and describes its values.

mod custom;
mod descs;
mod load;

use custom::CustomV1;
use descs::{BodyDescV1, ColliderDescV1, JointDescV1};
use glam::{Vec3, Vec3A};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::World;
use crate::body::{Body, Environment};
use crate::collider::Collider;
use crate::collision::{PairV1, Proxy, TouchesV1};
use crate::graph::stored::IslandV1;
use crate::joint::Joint;
use crate::math::{Sector, Twist};
use crate::pool::{Slot, StoredPool};
use crate::{BodyDesc, ColliderId, ContactSide, FieldDesc, Impact, Shape, WorldPoint, WorldPose};

/// The versions of the format.
#[derive(Serialize, Deserialize)]
enum Stored {
    V1(WorldV1),
}

#[derive(Serialize, Deserialize)]
struct WorldV1 {
    #[serde(default)]
    origin: WorldPoint,
    gravity: Vec3,
    substeps: u32,
    time_to_sleep: f32,
    /// The last step's length in seconds, and its addition to the contact margin in metres.
    #[serde(rename = "horizon")]
    prediction: [f32; 2],
    shapes: Vec<Shape>,
    bodies: StoredPool<BodyV1>,
    colliders: StoredPool<ColliderV1>,
    #[serde(rename = "pieces")]
    proxies: StoredPool<ProxyV1>,
    joints: StoredPool<JointV1>,
    pairs: StoredPool<PairV1>,
    islands: StoredPool<IslandV1>,
    /// Which colliders touch, so that contact events go on from where they were.
    touches: TouchesV1,
    /// The impacts that the last step began, and the next will finish.
    arriving: Vec<ImpactV1>,
    #[serde(default)]
    custom: Option<StoredPool<CustomV1>>,
    #[serde(default)]
    fields: Option<StoredPool<FieldDesc>>,
    /// The simulated time in seconds, which sets the phase of waves.
    #[serde(default)]
    time: f64,
}

#[derive(Serialize, Deserialize)]
struct ImpactV1 {
    /// Each collider, its user data and its body's user data.
    sides: [(ColliderId, u64, u64); 2],
    point: WorldPoint,
    normal: Vec3,
    speed: f32,
    impulse: f32,
    #[serde(default)]
    materials: crate::MaterialIndices,
}

impl ImpactV1 {
    fn of(&Impact { sides, place: point, normal, speed, impulse, materials, .. }: &Impact) -> Self {
        let sides = sides.map(|side| (side.collider, side.collider_data, side.body_data));
        Self { sides, point, normal, speed, impulse, materials }
    }

    fn open(&self) -> Impact {
        let &Self { sides, point, normal, speed, impulse, materials } = self;
        let side = |(collider, collider_data, body_data)| ContactSide {
            collider,
            collider_data,
            body_data,
        };
        Impact {
            sides: sides.map(side),
            point: Vec3::ZERO,
            place: point,
            normal,
            speed,
            impulse,
            materials,
        }
    }
}

#[derive(Serialize, Deserialize)]
struct BodyV1 {
    #[serde(with = "BodyDescV1")]
    desc: BodyDesc,
    pose: WorldPose,
    /// The centre of mass.
    center: WorldPoint,
    /// The linear and the angular velocity.
    velocity: [Vec3A; 2],
    /// The applied force and torque.
    load: [Vec3A; 2],
    /// The body's time at rest, its speed when that time began, and its angular geometric stiffness
    /// in N·m/rad, which is how hard the loads on its joints pull it back into line.
    history: [f32; 3],
    /// The linear geometric stiffness, in N/m.
    #[serde(default)]
    linear_stiffness: f32,
    /// The body's pose when its time at rest began.
    #[serde(default)]
    rest_pose: Option<WorldPose>,
    /// The trend of the applied load or kinematic velocity: the last value, the last two changes,
    /// and the sum of the smooth changes.
    #[serde(default)]
    trend: Option<[[Vec3A; 2]; 4]>,
    /// What gravity fields, wind and water last did to the body.
    #[serde(default)]
    environment: Option<Environment>,
    colliders: Vec<Slot<Collider>>,
    joints: Vec<Slot<Joint>>,
}

#[derive(Serialize, Deserialize)]
struct ColliderV1 {
    desc: ColliderDescV1,
    body: Slot<Body>,
    #[serde(rename = "pieces")]
    proxies: Vec<Slot<Proxy>>,
}

#[derive(Serialize, Deserialize)]
struct ProxyV1 {
    /// The least and the greatest corner of the fat box, relative to the centre of `sector`.
    bounds: [Vec3A; 2],
    /// The cell of the broad phase's coarse grid over the world that holds the box.
    #[serde(default)]
    sector: Sector,
    /// The displacement in the last step.
    travel: Vec3A,
    /// Whether the broad phase has yet to look the proxy up.
    moved: bool,
    /// Whether the proxy is a member of a crowd, which is many proxies in one place.
    #[serde(default)]
    in_crowd: bool,
    /// Whether the proxy's pairs with the rest of its crowd are put off.
    #[serde(default)]
    waiting: bool,
}

#[derive(Serialize, Deserialize)]
struct JointV1 {
    desc: JointDescV1,
    /// The point that a pulley's wheels are relative to.
    #[serde(default)]
    origin: WorldPoint,
    bodies: [Slot<Body>; 2],
    /// The gap and the force of the pivot, which is the joint's point-to-point constraint, or zeros
    /// if it has none.
    pivot: [Vec3A; 2],
    /// The value and force of each other row.
    rows: Vec<[f32; 2]>,
    /// The remembered load, which is the force carried with no error, of the pivot and of each
    /// other row.
    #[serde(default)]
    remembered: (Vec3A, Vec<f32>),
    load: [Vec3A; 2],
    /// The rough angle about the joint's X axis in radians, with whole turns.
    turns: f32,
}

fn linear_and_angular(twist: Twist) -> [Vec3A; 2] {
    [twist.linear, twist.angular]
}

impl WorldV1 {
    fn of(world: &World) -> Self {
        let (mut scene, settings) = (world.scene.clone(), &world.config.settings);
        scene.apply_edits();
        let moved = scene.broad_phase.moved().clone();
        let crowds = &scene.broad_phase.crowds;
        let (mut shapes, mut known) = (Vec::new(), FxHashMap::default());
        let colliders = StoredPool::of(&scene.colliders, |slot, Collider { desc, body }| {
            let shape = *known.entry(desc.shape.parts().as_ptr()).or_insert_with(|| {
                shapes.push(desc.shape.clone());
                shapes.len() - 1
            });
            ColliderV1 {
                desc: ColliderDescV1::of(desc, shape),
                body: *body,
                proxies: scene.attachments.proxies.of(slot).to_vec(),
            }
        });
        Self {
            origin: scene.origin,
            gravity: settings.gravity,
            substeps: settings.substeps,
            time_to_sleep: settings.time_to_sleep,
            prediction: [scene.prediction.dt, scene.prediction.envelope],
            shapes,
            bodies: StoredPool::of(&scene.bodies, |slot, body| BodyV1 {
                desc: body.desc.clone(),
                pose: body.pose,
                center: body.center,
                velocity: linear_and_angular(body.velocity),
                load: linear_and_angular(body.applied_load),
                history: [
                    body.sleep_timer.time,
                    body.sleep_timer.start_speed,
                    body.geometric_stiffness.angular,
                ],
                linear_stiffness: body.geometric_stiffness.linear,
                rest_pose: Some(body.sleep_timer.pose),
                trend: body.trend.as_ref().map(|trend| {
                    [trend.value, trend.changes[0], trend.changes[1], trend.lead]
                        .map(linear_and_angular)
                }),
                environment: body.environment().copied(),
                colliders: scene.attachments.colliders.of(slot).to_vec(),
                joints: scene.joints.of(slot).to_vec(),
            }),
            colliders,
            proxies: StoredPool::of(&scene.proxies, |slot, proxy| ProxyV1 {
                bounds: [proxy.bounds.local.min, proxy.bounds.local.max],
                sector: proxy.bounds.sector,
                travel: proxy.last_displacement,
                moved: moved.contains(slot),
                in_crowd: crowds.members.contains(slot),
                waiting: crowds.waiting.contains(slot),
            }),
            joints: StoredPool::of(&scene.joints.pool, |_, joint| JointV1 {
                desc: JointDescV1::of(&joint.desc),
                origin: joint.origin,
                bodies: joint.bodies,
                pivot: joint.pivot.map_or([Vec3A::ZERO; 2], |pivot| [pivot.gap, pivot.force]),
                rows: joint.rows.iter().map(|row| [row.value, row.force]).collect(),
                remembered: (
                    joint.pivot.unwrap_or_default().remembered,
                    joint.rows.iter().map(|row| row.remembered).collect(),
                ),
                load: linear_and_angular(joint.load),
                turns: joint.turns,
            }),
            pairs: scene.pairs.store(),
            islands: scene.graph.store(),
            touches: scene.pairs.touches.store(),
            fields: scene
                .fields
                .is_used
                .then(|| StoredPool::of(&scene.fields.pool, |_, field| field.clone())),
            time: scene.time,
            arriving: world.impacts.unfinished.iter().map(ImpactV1::of).collect(),
            custom: Some(StoredPool::of(&scene.custom.pool, |_, custom| CustomV1::of(custom))),
        }
    }
}

/// Store a world between steps. Of its settings this keeps the ones that [`World::restore`] takes.
impl Serialize for World {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Stored::V1(WorldV1::of(self)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for World {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored::V1(stored) = Stored::deserialize(deserializer)?;
        stored.open().ok_or_else(|| serde::de::Error::custom("its parts do not fit together"))
    }
}
