//! Fields: regions of the world that have their own gravity, wind or water.
//!
//! This file stores them, finds those near a box, and gives their gravity at a point. It touches no
//! body: `pipeline::environment` finds what fields do to bodies.

mod desc;
mod water;

use std::ops::ControlFlow;

pub use desc::{Effect, FieldDesc, GravityLaw, Wind};
use glam::{DVec3, Vec3A};
use smallvec::SmallVec;
pub(crate) use water::Surface;
pub use water::{Water, Wave, WaveFunction};

use crate::Layers;
use crate::collision::{Forest, Probe};
use crate::math::{Aabb, Pose, WorldAabb, WorldPoint};
use crate::pool::{Handle, Pool, Slot, SlotSet};
use crate::shape::Geometry;

/// Names a field of one [`World`](crate::World), until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct FieldId(pub(crate) Handle);

/// Some fields, in the order of their slots.
pub(crate) type NearFields<'a> = SmallVec<[&'a FieldDesc; 4]>;

/// All the fields of a world. Call [`index`](Self::index) after each change of `pool`.
#[derive(Clone, Default)]
pub(crate) struct Fields {
    pub pool: Pool<FieldDesc>,
    /// The bounding-volume trees of the fields whose regions are bounded.
    tree: Forest<FieldDesc>,
    /// The other fields, which are near everything.
    unbounded: SlotSet<FieldDesc>,
    /// The fields of gravity.
    gravitational: SlotSet<FieldDesc>,
    /// Whether there has ever been a field, so that a body may still carry the effect of one.
    pub is_used: bool,
}

impl Fields {
    /// Brings the indices up to date with the field in `slot`, or with its absence.
    pub fn index(&mut self, slot: Slot<FieldDesc>) {
        let field = self.pool.contains(slot).then(|| &self.pool[slot]);
        let bounds = field.and_then(FieldDesc::bounds);
        match &bounds {
            Some(bounds) => self.tree.update(std::iter::once((slot, bounds))),
            None => self.tree.remove(slot),
        }
        self.unbounded.set(slot, field.is_some() && bounds.is_none());
        let is_gravity = |field: &FieldDesc| matches!(field.effect, Effect::Gravity { .. });
        self.gravitational.set(slot, field.is_some_and(is_gravity));
        self.is_used = true;
    }

    /// The fields that may reach into `bounds`.
    pub fn near(&self, bounds: &WorldAabb) -> NearFields<'_> {
        let mut slots: SmallVec<[_; 4]> = self.unbounded.iter().collect();
        _ = self.tree.visit_overlapping(bounds, |slot| {
            slots.push(slot);
            ControlFlow::Continue(())
        });
        slots.sort_unstable_by_key(|slot| slot.index());
        slots.into_iter().map(|slot| &self.pool[slot]).collect()
    }

    /// The fields that may reach a point.
    pub fn near_point(&self, point: WorldPoint) -> NearFields<'_> {
        self.near(&WorldAabb::around(point, Aabb::default()))
    }

    /// The greatest acceleration that any one field of gravity gives, in m/s².
    pub fn strongest_gravity(&self) -> f32 {
        let strength = |slot| match self.pool[slot].effect {
            Effect::Gravity { law: GravityLaw::Uniform(gravity), .. } => gravity.length(),
            Effect::Gravity { law: GravityLaw::Point { acceleration, .. }, .. } => {
                acceleration.abs()
            }
            _ => 0.0,
        };
        self.gravitational.iter().map(strength).fold(0.0, f32::max)
    }
}

/// The gravity that fields give a point.
#[derive(Clone, Copy)]
pub(crate) struct LocalGravity {
    /// In m/s².
    pub acceleration: Vec3A,
    /// Whether any of it is the gravity of a planet, which changes from place to place.
    pub is_central: bool,
    priority: i32,
}

/// The sum of the gravities of the highest priority at a point, among the `fields` whose layers
/// `accept` lets through. It is `None` if no such field holds the point.
pub(crate) fn gravity_at(
    fields: &[&FieldDesc],
    point: WorldPoint,
    accept: impl Fn(Layers) -> bool,
) -> Option<LocalGravity> {
    let own =
        fields.iter().filter_map(|field| {
            let Effect::Gravity { law, priority } = field.effect else { return None };
            let (acceleration, is_central) = match law {
                GravityLaw::Uniform(gravity) => (field.pose.rotation * Vec3A::from(gravity), false),
                // Inside its radius, the field is that of a ball of even density.
                GravityLaw::Point { acceleration, radius } => {
                    let inwards = (field.pose.position - point) / radius;
                    let distance = inwards.length().max(1.0);
                    (inwards / distance * (acceleration / (distance * distance)), true)
                }
            };
            (accept(field.layers) && field.contains(field.to_local(point)))
                .then_some(LocalGravity { acceleration, is_central, priority })
        });
    own.reduce(|a, b| match a.priority == b.priority {
        true => LocalGravity {
            acceleration: a.acceleration + b.acceleration,
            is_central: a.is_central || b.is_central,
            ..a
        },
        false => std::cmp::max_by_key(a, b, |it| it.priority),
    })
}

impl FieldDesc {
    /// A box that holds the region and the crests of its waves, unless the region is unbounded.
    pub(crate) fn bounds(&self) -> Option<WorldAabb> {
        let is_bounded =
            |region: &&crate::Shape| !region.parts().iter().any(|it| it.geometry.is_unbounded());
        let bounds = self
            .region
            .as_ref()
            .filter(is_bounded)?
            .bounds_at(&Pose::new(Vec3A::ZERO, self.pose.rotation));
        let crests = if let Effect::Water(water) = &self.effect { water.max_height() } else { 0.0 };
        Some(WorldAabb::around(self.pose.position, bounds.grown(crests)))
    }

    /// Takes a point of the world to the field's frame. The result is in `f64`, since a point of an
    /// unbounded field can be far from its origin.
    pub(crate) fn to_local(&self, point: WorldPoint) -> DVec3 {
        self.pose.rotation.as_dquat().conjugate() * (point.0 - self.pose.position.0)
    }

    /// Whether the region holds a point of the field's frame.
    pub(crate) fn contains(&self, point: DVec3) -> bool {
        let Some(region) = &self.region else { return true };
        region.parts().iter().any(|part| match &part.geometry {
            Geometry::Mesh(mesh) => {
                mesh.encloses(part.pose.inverse_transform_point(point.as_vec3a()))
            }
            solid => Probe::point(point.as_vec3()).test((solid, &part.pose), 0.0).is_some(),
        })
    }
}
