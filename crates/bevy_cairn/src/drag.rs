use bevy::ecs::entity::EntityIndexMap;
use bevy::prelude::*;
use cairn_physics::{JointDesc, JointId, Spring};

use crate::ComputedMass;
use crate::engine::Engine;
use crate::error::{Aspect, Faults};
use crate::sync::BodyLink;

/// Softly draws a point of this dynamic body to a target, for as long as the component is there.
///
/// The pull is a row of the same problem as the contacts, so it cannot drag a body through a wall.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn grab(mut commands: Commands, body: Entity, local_point: Vec3, cursor: Vec3) {
/// commands.entity(body).insert(MouseDrag::new(local_point, cursor));
/// # }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MouseDrag {
    /// The point that is held, in the body's frame, unscaled.
    pub local_point: Vec3,
    /// Where it is drawn to, in the world.
    pub target: Vec3,
    /// How briskly. By default 5 Hz, critically damped.
    pub spring: Spring,
    /// The largest force along each axis, over the body's mass. By default 500 m/s².
    pub max_acceleration: f32,
}

impl MouseDrag {
    /// Draws `local_point` to `target`.
    pub fn new(local_point: Vec3, target: Vec3) -> Self {
        Self { local_point, target, spring: Spring::new(5.0, 1.0), max_acceleration: 500.0 }
    }
}

pub(crate) fn pull(
    drags: Query<(Entity, &MouseDrag, &BodyLink, &ComputedMass)>,
    mut engine: ResMut<Engine>,
    mut faults: ResMut<Faults>,
    mut joints: Local<EntityIndexMap<Option<JointId>>>,
) {
    joints.retain(|&entity, &mut joint| {
        let held = drags.contains(entity);
        if !held {
            joint.into_iter().for_each(|joint| engine.remove_joint(joint));
            faults.clear(entity, Aspect::Drag);
        }
        held
    });
    for (entity, drag, link, mass) in &drags {
        let Some(body) = link.id else { continue };
        let desc = JointDesc::drag(
            drag.target,
            drag.local_point,
            drag.spring,
            drag.max_acceleration * mass.value(),
        );
        let (joint, ends) = (joints.entry(entity).or_default(), [engine.ground(), body]);
        let result = match joint.filter(|&id| engine.joint_state(id).is_some()) {
            Some(id) => {
                engine.set_joint(id, desc).map(|()| id).inspect_err(|_| engine.remove_joint(id))
            }
            None => engine.add_joint(ends, desc),
        };
        *joint = faults.check(entity, Aspect::Drag, result);
    }
}
