//! One character's view of the world, for one step.

use std::f32::consts::FRAC_PI_4;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use crate::kit::bodies::{Body, Mobility};
use crate::math::rotation_arc;
use crate::prelude::*;

/// How many half radii from a trapped character free room is looked for.
const ESCAPE_RINGS: u16 = 48;

#[derive(SystemParam)]
pub(super) struct Surroundings<'w, 's> {
    pub mover: MoveAndSlide<'w, 's>,
    pub time: Res<'w, Time>,
    /// Characters are left out, since they are being moved.
    bodies: Query<'w, 's, Body, Without<CharacterController>>,
    colliders: Query<'w, 's, (Option<&'static CollisionLayers>, Option<&'static ColliderOf>)>,
}

impl Surroundings<'_, '_> {
    pub fn mobility(&self, body: Option<Entity>) -> Option<Mobility> {
        self.bodies.get(body?).ok()?.mobility()
    }

    pub fn pose(&self, body: Option<Entity>) -> Option<Isometry3d> {
        Some(self.bodies.get(body?).ok()?.pose())
    }

    pub fn velocity_at(&self, collider: Entity, point: Vec3) -> Vec3 {
        self.mover.spatial_query.velocity_at(collider, point).unwrap_or_default()
    }

    fn layers(&self, collider: Entity) -> CollisionLayers {
        self.colliders
            .get(collider)
            .ok()
            .and_then(|(layers, _)| layers.copied())
            .unwrap_or_default()
    }
}

pub(super) struct Walker<'a> {
    pub world: &'a Surroundings<'a, 'a>,
    pub controller: &'a CharacterController,
    pub shape: Collider,
    pub up: Vec3,
    pub skin: f32,
    /// All that is in its way.
    pub solid: SpatialQueryFilter,
    /// The same without dynamic bodies. The solver keeps those out of it, so they never shove it.
    pub immovable: SpatialQueryFilter,
    upright: Quat,
}

impl<'a> Walker<'a> {
    /// For a character at `feet`, which will go no further than `travel`.
    pub fn new(
        world: &'a Surroundings,
        (entity, controller): (Entity, &'a CharacterController),
        height: f32,
        (feet, travel): (Vec3, f32),
    ) -> Self {
        let own = world.layers(entity);
        let mut solid = SpatialQueryFilter::from_mask(own.filters)
            .with_excluded_bodies([entity])
            .without_sensors();
        let mut immovable = solid.clone();

        let &CharacterController { radius, step_height, snap_distance, up, .. } = controller;
        let reach = height.max(controller.height) + radius + step_height + snap_distance + travel;
        let around = ColliderAabb::new(feet, Vec3::splat(reach));
        for collider in world.mover.spatial_query.aabb_intersections_with_aabb(around) {
            let body = world.colliders.get(collider).ok().and_then(|(_, of)| Some(of?.body));
            if !own.interacts_with(world.layers(collider)) {
                solid.excluded_entities.insert(collider);
                immovable.excluded_entities.insert(collider);
            } else if world.mobility(body).is_some() {
                immovable.excluded_entities.insert(collider);
            }
        }
        let (shape, upright) = (controller.capsule(height), rotation_arc(Vec3::Y, *up));
        Self {
            world,
            controller,
            shape,
            up: *up,
            skin: controller.skin(),
            solid,
            immovable,
            upright,
        }
    }

    /// The part of a vector across `up`.
    pub fn level(&self, vector: Vec3) -> Vec3 {
        vector.reject_from_normalized(self.up)
    }

    pub fn is_walkable(&self, normal: Vec3) -> bool {
        // A slope built at exactly the limit must not depend on rounding.
        normal.dot(self.up) >= ops::cos(self.controller.max_slope + 1e-3)
    }

    pub fn cast(&self, feet: Vec3, movement: Vec3) -> Option<MoveHitData> {
        self.world.mover.cast_move(
            &self.shape,
            feet,
            self.upright,
            movement,
            self.skin,
            &self.solid,
        )
    }

    /// How far it can rise, up to `wanted`.
    pub fn headroom(&self, feet: Vec3, wanted: f32) -> f32 {
        self.cast(feet, self.up * wanted).map_or(wanted, |hit| hit.distance)
    }

    /// Moves at `velocity` for the step.
    pub fn slide(
        &self,
        feet: Vec3,
        velocity: Vec3,
        filter: &SpatialQueryFilter,
        mut on_hit: impl FnMut(MoveAndSlideHitData),
    ) -> MoveAndSlideOutput {
        let config =
            MoveAndSlideConfig { depenetration_iterations: 0, skin_width: self.skin, ..default() };
        let (Self { shape, upright, .. }, dt) = (self, self.world.time.delta());
        self.world.mover.move_and_slide(
            shape,
            feet,
            *upright,
            velocity,
            dt,
            &config,
            filter,
            |hit| {
                on_hit(hit);
                MoveAndSlideHitResponse::Accept
            },
        )
    }

    /// Where its ground has taken it, as far as walls allow, and how that has turned it about `up`.
    pub fn ride(&self, feet: Vec3, ground: &mut CharacterGround) -> (Vec3, Quat) {
        let Some(pose) = self.world.pose(ground.body).filter(|&pose| pose != ground.followed)
        else {
            return (feet, Quat::IDENTITY);
        };
        let before = std::mem::replace(&mut ground.followed, pose);
        let shift = Vec3::from(pose * before.inverse_transform_point(feet)) - feet;
        let turn = pose.rotation * before.rotation.conjugate();
        let yaw = turn.xyz().project_onto_normalized(self.up).extend(turn.w);

        let mut others = self.immovable.clone();
        others.excluded_bodies.extend(ground.body);
        let end = self.slide(feet, shift / self.world.time.delta_secs(), &others, |_| {}).position;
        ground.point += end - feet;
        (end, Quat::from_vec4(yaw.normalize_or(Vec4::W)))
    }

    /// The nearest place at which it is in nothing.
    pub fn free(&self, feet: Vec3) -> Vec3 {
        let (mover, radius) = (&self.world.mover, self.controller.radius);
        let config = DepenetrationConfig { skin_width: self.skin, ..default() };
        let eased = |feet: Vec3| {
            feet + mover.depenetrate(&self.shape, feet, self.upright, &config, &self.immovable)
        };
        let is_within = |&feet: &Vec3, depth: f32| {
            let spatial = &mover.spatial_query;
            let near =
                spatial.shape_contacts(&self.shape, feet, self.upright, 0.0, &self.immovable);
            near.first().is_none_or(|deepest| -deepest.distance < depth)
        };
        let pushed_out = eased(feet);
        let has_sunk = (feet - pushed_out).dot(self.up) > self.controller.height / 2.0;
        if pushed_out == feet || !has_sunk && is_within(&pushed_out, radius / 4.0) {
            return pushed_out;
        }
        // The shortest way out of one thing leads into another, or through the floor.
        let compass =
            (0..8u8).map(|point| Quat::from_rotation_y(f32::from(point) * FRAC_PI_4) * Vec3::X);
        let ways = compass.chain([Vec3::Y]).map(|way| self.upright * way * radius / 2.0);
        (1..=ESCAPE_RINGS)
            .flat_map(|ring| ways.clone().map(move |way| feet + way * f32::from(ring)))
            .find(|place| is_within(place, self.skin))
            .map_or(feet, eased)
    }
}
