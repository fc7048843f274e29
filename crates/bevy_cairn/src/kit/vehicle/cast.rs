//! Casts a wheel along its strut, to find the ground that it rolls on, and that ground's velocity
//! and friction. `step` calls it for each wheel before a step. It only reads the world.
//!
//! The *strut* is the line along the chassis' Y on which the hub slides. Its top is the wheel's
//! `anchor`, where the hub meets a hard *bump stop*.

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use super::rows::Chassis;
use crate::config::DefaultMaterials;
use crate::kit::bodies::{Body, BodyItem};
use crate::prelude::*;
use crate::worlds::Worlds;

/// The least cosine between a wheel's strut and the normal of ground that it can roll on.
const MIN_GROUND_COSINE: f32 = 0.3;

/// A wheel is cast as a disc of this thickness, as a share of its radius.
const THICKNESS: f32 = 0.02;

/// A cast starts this share of the radius above the bump stop, to find ground that is past the stop.
const HEADROOM: f32 = 0.25;

/// A wheel is cast a second time, further ahead, if the slope under it would lift it by this share
/// of its radius in a step.
const MAX_BLIND_RISE: f32 = 0.05;

/// The ground under a wheel, at the start of a step.
#[derive(Clone, Copy)]
pub(super) struct Ground {
    /// The collider.
    pub entity: Entity,
    /// The collider's body, or the world if that is static.
    pub participant: Participant,
    /// The centre of mass of that body, in the world. For static ground it is `point`.
    pub center: Vec3,
    /// Where the tyre touches, in the world.
    pub point: Vec3,
    /// The normal of the plane that the wheel rolls on in this step.
    pub normal: Vec3,
    /// How far below its bump stop the hub is when the tyre touches, in metres. It is negative past
    /// the stop.
    pub room: f32,
    /// The body's velocity at `point`.
    pub velocity: Vec3,
    /// The velocity of the surface over its body, as on a conveyor belt, and what the turning of the
    /// body adds to `velocity` within the step.
    pub surface_velocity: Vec3,
    pub friction: Friction,
    /// The index of the material, if the collider has [`TriangleMaterials`].
    pub material: Option<u8>,
}

/// What wheels read of the world.
#[derive(SystemParam)]
pub(super) struct Terrain<'w, 's> {
    spatial: SpatialQuery<'w, 's>,
    bodies: Query<'w, 's, Body>,
    layers: Query<'w, 's, &'static CollisionLayers>,
    frictions: Query<'w, 's, &'static Friction>,
    triangle_materials: Query<'w, 's, &'static TriangleMaterials>,
    belts: Query<'w, 's, &'static SurfaceVelocity>,
    worlds: Res<'w, Worlds>,
    default_materials: Res<'w, DefaultMaterials>,
}

/// A disc for each radius of wheel that has been cast, by the radius's bits.
#[derive(Default)]
pub(super) struct Discs(bevy::platform::collections::HashMap<u32, Collider>);

impl Discs {
    /// Forgets the discs if there are more of them than `wheels`, as when a radius is animated.
    pub fn trim(&mut self, wheels: usize) {
        if self.0.len() > wheels {
            self.0.clear();
        }
    }

    fn of(&mut self, radius: f32) -> &Collider {
        self.0
            .entry(radius.to_bits())
            .or_insert_with(|| Collider::cylinder(radius, THICKNESS * radius))
    }
}

impl Terrain<'_, '_> {
    /// The ground that a wheel can reach in the step, if it can roll on that. `axle` is the
    /// direction of its axle in the world.
    ///
    /// Where the rim meets a kerb or a stone, the normal belongs to a steep slope that ends within
    /// the step. So it is replaced by the slope of the line to where the wheel will be by then.
    pub fn cast(
        &self,
        chassis: &Chassis,
        (entity, wheel): (Entity, &Wheel),
        axle: Vec3,
        discs: &mut Discs,
    ) -> Option<Ground> {
        let (strut, anchor) = (chassis.pose.rotation * Vec3::Y, chassis.pose * wheel.anchor);
        let layers = self.layers.iter_many([entity, chassis.entity]).next();
        let disc = (discs.of(wheel.radius), layers.copied().unwrap_or_default());
        let mut ground = self.cast_from(anchor, chassis, wheel, axle, disc)?;
        let velocity = chassis.velocity_at(ground.point) - ground.velocity;
        let travel = velocity.reject_from_normalized(strut) * chassis.dt;
        let rise = -travel.dot(ground.normal) / strut.dot(ground.normal);
        if rise > MAX_BLIND_RISE * wheel.radius {
            let ahead = self.cast_from(anchor + travel, chassis, wheel, axle, disc);
            let rise = ahead.map_or(0.0, |ahead| ground.room - ahead.room).clamp(0.0, rise);
            ground.normal = ground.normal.reject_from(travel + strut * rise).normalize();
        }
        Some(ground)
    }

    /// The ground under a wheel whose strut has its `anchor` at this point of the world.
    fn cast_from(
        &self,
        anchor: Vec3,
        chassis: &Chassis,
        wheel: &Wheel,
        axle: Vec3,
        (disc, own_layers): (&Collider, CollisionLayers),
    ) -> Option<Ground> {
        let strut = chassis.pose.rotation * Dir3::Y;
        let interacts = |collider| own_layers.interacts_with(self.layers(collider));
        let approach = -chassis.velocity_at(anchor).dot(*strut) * chassis.dt;
        let (headroom, reach) = (HEADROOM * wheel.radius, wheel.travel + approach.max(0.0));
        let config = ShapeCastConfig {
            ignore_origin_penetration: true,
            ..ShapeCastConfig::from_max_distance(headroom + reach)
        };
        let rotation = Quat::from_mat3(&Mat3::from_cols(*strut, axle, strut.cross(axle)));
        let start = anchor + strut * headroom;
        let hit = self.spatial.cast_shape_predicate(
            disc,
            start,
            rotation,
            -strut,
            &config,
            &chassis.filter,
            &interacts,
        )?;
        let can_roll =
            |distance: f32, normal: Vec3| distance > 0.0 && normal.dot(*strut) >= MIN_GROUND_COSINE;
        let (entity, body, part, normal, room, spoke) = if can_roll(hit.distance, hit.normal1) {
            let spoke = hit.normal1.reject_from_normalized(axle).normalize();
            let room = hit.distance - headroom - hit.penetration() / hit.normal1.dot(*strut);
            (hit.entity, hit.body, hit.part, hit.normal1, room, spoke)
        } else {
            // The wheel is against a wall, or deep in something. A ray may still find the ground.
            let hit = self.spatial.cast_ray_predicate(
                anchor,
                -strut,
                wheel.radius + reach,
                true,
                &chassis.filter,
                &interacts,
            );
            let hit = hit.filter(|hit| can_roll(hit.distance, hit.normal))?;
            (hit.entity, hit.body, hit.part, hit.normal, hit.distance - wheel.radius, *strut)
        };
        let point = anchor - strut * room - spoke * wheel.radius;
        let moving = body.and_then(|body| {
            Some((body, self.bodies.get(body).ok().filter(|it| !it.is_static())?))
        });
        let holders = || std::iter::once(entity).chain(body);
        let material = part.material.and_then(|index| {
            self.triangle_materials.get(entity).ok()?.materials.get(usize::from(index))
        });
        let own_belt = || Some(self.belts.iter_many(holders()).next()?.0);
        let belt = material.map(|it| it.surface_velocity).or_else(own_belt);
        let rotation = || Some(self.worlds.of(entity)?.collider(entity)?.pose().rotation);
        let belt = belt.and_then(|belt| Some(rotation()? * belt));
        let velocity_at = |point| self.spatial.velocity_at(entity, point).unwrap_or_default();
        let (center, velocity) = moving
            .as_ref()
            .map_or((point, Vec3::ZERO), |(_, it)| (it.center(), velocity_at(point)));
        // A point of turning ground moves along a chord in a step, but the solver sees its tangent
        // velocity v. The chord's velocity is greater by ω × v·dt/2, for the angular velocity ω.
        // This is added only for ground that is not dynamic, or outweighs the wheel's share of the
        // vehicle.
        let is_heavy = |(_, it): &(_, BodyItem)| {
            it.mass_data().is_none_or(|it| it.mass > chassis.mass_per_wheel)
        };
        let chord = match moving.as_ref().is_some_and(is_heavy) {
            true => {
                velocity_at(point + (velocity - velocity_at(center)) * chassis.dt / 2.0) - velocity
            }
            false => Vec3::ZERO,
        };
        Some(Ground {
            entity,
            participant: moving
                .as_ref()
                .map_or(Participant::World, |(body, _)| Participant::Body(*body)),
            center,
            point,
            normal,
            room,
            velocity,
            surface_velocity: belt.unwrap_or_default() + chord,
            material: part.material,
            friction: (material.map(|it| it.friction))
                .or_else(|| self.frictions.iter_many(holders()).next().copied())
                .unwrap_or(self.default_materials.of(chassis.filter.world).0),
        })
    }

    fn layers(&self, entity: Entity) -> CollisionLayers {
        self.layers.get(entity).copied().unwrap_or_default()
    }
}
