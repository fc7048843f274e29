//! The casts, slides and depenetration of one character's capsule in one step, with which its move
//! is planned and its contacts are edited. It only reads the world. The capsule is placed by its
//! feet, and its *skin* is the gap that it keeps to everything.

use std::f32::consts::FRAC_PI_4;
use std::time::Duration;

use bevy::prelude::*;

use super::world::CharacterWorld;
use crate::math::rotation_arc;
use crate::prelude::*;

/// How far the search for free room reaches from a trapped character, in halves of its radius.
const ESCAPE_RINGS: u16 = 48;

/// A collider within this many skins of the capsule is near enough to have a contact with it. If it
/// has none, a collision hook has rejected the contact.
const TOUCHING_SKINS: f32 = 1.05;

/// One character's capsule, and the filters with which it queries the world. `ground` and
/// `movement` add methods to it.
pub(super) struct Mover<'a> {
    pub world: &'a CharacterWorld<'a>,
    pub controller: &'a CharacterController,
    pub shape: Collider,
    pub up: Vec3,
    /// The gap that the capsule keeps to everything, in metres.
    pub skin: f32,
    /// Sees the colliders that block the character.
    pub solid: SpatialQueryFilter,
    /// Sees the blocking colliders that are not dynamic.
    pub immovable: SpatialQueryFilter,
    /// The nearby colliders that have no contact with the capsule, and for which a collision hook
    /// decides. Any of them may yet turn out not to block it.
    pub unconfirmed: Vec<Entity>,
    /// The rotation that takes Y to `up`.
    rotation_to_up: Quat,
}

impl<'a> Mover<'a> {
    /// Creates the mover for a character at `feet`, which will go no further than `travel` metres.
    /// Its queries pass through what layers, joints or hooks keep from colliding with the
    /// character.
    pub fn new(
        world: &'a CharacterWorld,
        (entity, controller): (Entity, &'a CharacterController),
        height: f32,
        (feet, travel): (Vec3, f32),
    ) -> Self {
        let own = world.layers(entity);
        let filter = SpatialQueryFilter::from_mask(own.filters)
            .with_excluded_bodies([entity])
            .without_sensors()
            .in_world(world.name);
        let &CharacterController { radius, step_height, snap_distance, up, .. } = controller;
        let mut mover = Self {
            world,
            controller,
            shape: controller.capsule(height),
            up: *up,
            skin: controller.skin(),
            solid: filter.clone(),
            immovable: filter,
            unconfirmed: Vec::new(),
            rotation_to_up: rotation_arc(Vec3::Y, *up),
        };

        let reach = height.max(controller.height) + radius + step_height + snap_distance + travel;
        let around = ColliderAabb::new(feet, Vec3::splat(reach));
        let has_hooks = world.has_hooks(entity);
        for collider in world.move_and_slide.spatial_query.aabb_intersections_in(world.name, around)
        {
            if !own.interacts_with(world.layers(collider)) || world.passes_through(entity, collider)
            {
                mover.exclude(collider);
                continue;
            }
            if world.is_dynamic(collider) {
                mover.immovable.excluded_entities.insert(collider);
            }
            if has_hooks || world.has_hooks(collider) {
                mover.unconfirmed.push(collider);
            }
        }
        if !mover.unconfirmed.is_empty() {
            let (_, touches) = world.contacts(entity);
            mover.unconfirmed.retain(|&it| touches.iter().all(|touch| touch.entity != it));
        }
        for near in mover.contacts(feet, TOUCHING_SKINS * mover.skin, &mover.solid) {
            // A dynamic body inside the capsule would stop every cast. The solver pushes it out.
            let depth = if controller.is_walkable(near.normal1) { radius / 2.0 } else { 0.0 };
            let is_inside = near.distance < -depth && world.is_dynamic(near.entity);
            if is_inside || mover.unconfirmed.contains(&near.entity) {
                mover.exclude(near.entity);
            }
        }
        mover
    }

    /// Makes all further queries pass through a collider.
    pub fn exclude(&mut self, collider: Entity) {
        self.solid.excluded_entities.insert(collider);
        self.immovable.excluded_entities.insert(collider);
    }

    /// The first collider that keeps the capsule from making `movement`.
    pub fn cast(&self, feet: Vec3, movement: Vec3) -> Option<MoveHitData> {
        self.world.move_and_slide.cast_move(
            &self.shape,
            feet,
            self.rotation_to_up,
            movement,
            self.skin,
            &self.solid,
        )
    }

    /// Where the capsule would touch one collider in making `movement`, whatever else is in the way.
    pub fn cast_at(&self, collider: Entity, feet: Vec3, movement: Vec3) -> Option<ShapeHitData> {
        let (way, max_distance) = Dir3::new_and_length(movement).ok()?;
        let config = ShapeCastConfig {
            max_distance,
            target_distance: self.skin,
            ignore_origin_penetration: true,
            ..default()
        };
        let (spatial, turn) = (&self.world.move_and_slide.spatial_query, self.rotation_to_up);
        let all = SpatialQueryFilter::DEFAULT.in_world(self.world.name);
        spatial
            .cast_shape_predicate(&self.shape, feet, turn, way, &config, &all, &|it| it == collider)
    }

    /// The first blocking collider within `reach` along a ray.
    pub fn cast_ray(&self, origin: Vec3, direction: Dir3, reach: f32) -> Option<RayHitData> {
        let spatial = &self.world.move_and_slide.spatial_query;
        spatial.cast_ray(origin, direction, reach, true, &self.solid)
    }

    /// The colliders within `margin` of the capsule, the deepest first.
    fn contacts(&self, feet: Vec3, margin: f32, filter: &SpatialQueryFilter) -> Vec<ShapeHitData> {
        let spatial = &self.world.move_and_slide.spatial_query;
        spatial.shape_contacts(&self.shape, feet, self.rotation_to_up, margin, filter)
    }

    /// How far the capsule can rise, up to `wanted`.
    pub fn headroom(&self, feet: Vec3, wanted: f32) -> f32 {
        self.cast(feet, self.up * wanted).map_or(wanted, |hit| hit.distance)
    }

    /// How far the capsule can grow, up to `wanted`. Light bodies without joints do not count,
    /// since the solver will push them away, and further queries pass through them.
    pub fn room_to_grow(&mut self, feet: Vec3, wanted: f32) -> f32 {
        while let Some(hit) = self.cast(feet, self.up * wanted) {
            if !self.world.loose_mass(hit.entity).is_some_and(|mass| self.controller.kicks(mass)) {
                return hit.distance;
            }
            self.exclude(hit.entity);
        }
        wanted
    }

    /// Moves the capsule at `velocity` for the step, sliding along what `filter` sees. Returns where
    /// the feet end.
    pub fn slide(
        &self,
        feet: Vec3,
        velocity: Vec3,
        filter: &SpatialQueryFilter,
        mut on_hit: impl FnMut(MoveAndSlideHitData),
    ) -> Vec3 {
        let config =
            MoveAndSlideConfig { depenetration_iterations: 0, skin_width: self.skin, ..default() };
        let moved = self.world.move_and_slide.move_and_slide(
            &self.shape,
            feet,
            self.rotation_to_up,
            velocity,
            Duration::from_secs_f32(self.world.dt()),
            &config,
            filter,
            |hit| {
                on_hit(hit);
                MoveAndSlideHitResponse::Accept
            },
        );
        moved.position
    }

    /// The nearest place for the feet at which the capsule overlaps nothing that `filter` sees. If
    /// there is none in reach, the feet stay where they are.
    pub fn depenetrate(&self, feet: Vec3, filter: &SpatialQueryFilter) -> Vec3 {
        let (move_and_slide, radius) = (&self.world.move_and_slide, self.controller.radius);
        let config = DepenetrationConfig { skin_width: self.skin, ..default() };
        let push_out = |feet: Vec3| {
            feet + move_and_slide.depenetrate(
                &self.shape,
                feet,
                self.rotation_to_up,
                &config,
                filter,
            )
        };
        let is_within = |&feet: &Vec3, depth: f32| {
            self.contacts(feet, 0.0, filter).first().is_none_or(|deepest| -deepest.distance < depth)
        };
        let pushed_out = push_out(feet);
        if pushed_out == feet {
            return feet;
        }
        // The distance to the first wall between the feet and a place, which is zero inside one.
        let wall_towards = |place: &Vec3| {
            let (way, distance) = Dir3::new_and_length(place - feet).ok()?;
            let (spatial, origin) = (&move_and_slide.spatial_query, feet + self.up * radius / 4.0);
            Some(spatial.cast_ray(origin, way, distance, true, &self.immovable)?.distance)
        };
        let has_sunk = (feet - pushed_out).dot(self.up) > self.controller.height / 2.0;
        let pushed_out = Some(pushed_out).filter(|it| !has_sunk && is_within(it, radius / 4.0));
        if let Some(place) = pushed_out.filter(|it| wall_towards(it).is_none_or(|it| it == 0.0)) {
            return place;
        }
        // The shortest way out of one collider leads into another, or through a wall or the floor. So
        // search outwards in eight directions and upwards, first for a place on this side of the walls.
        let compass =
            (0..8u8).map(|point| Quat::from_rotation_y(f32::from(point) * FRAC_PI_4) * Vec3::X);
        let ways = compass.chain([Vec3::Y]).map(|way| self.rotation_to_up * way * radius / 2.0);
        let places = (1..=ESCAPE_RINGS)
            .flat_map(|ring| ways.clone().map(move |way| feet + way * f32::from(ring)));
        let is_free = |place: &Vec3| is_within(place, self.skin);
        let in_sight = places.clone().filter(|it| wall_towards(it).is_none()).find(is_free);
        in_sight.or(pushed_out).or_else(|| places.clone().find(is_free)).map_or(feet, push_out)
    }
}
