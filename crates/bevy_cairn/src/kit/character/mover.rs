//! The casts, slides and depenetration of one character's capsule in one step. It only reads the
//! world.

use std::f32::consts::FRAC_PI_4;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use crate::kit::bodies::{Body, MassData};
use crate::math::rotation_arc;
use crate::prelude::*;

/// How far the search for free room reaches from a trapped character, in halves of its radius.
const ESCAPE_RINGS: u16 = 48;

/// What a character reads of the world.
#[derive(SystemParam)]
pub(super) struct CharacterWorld<'w, 's> {
    pub move_and_slide: MoveAndSlide<'w, 's>,
    pub time: Res<'w, Time>,
    /// Every body but the characters, whose components are being written.
    bodies: Query<'w, 's, Body, Without<CharacterController>>,
    colliders: Query<'w, 's, (Option<&'static CollisionLayers>, Option<&'static ColliderOf>)>,
}

impl CharacterWorld<'_, '_> {
    pub fn mass_data(&self, body: Option<Entity>) -> Option<MassData> {
        self.bodies.get(body?).ok()?.mass_data()
    }

    pub fn pose(&self, body: Option<Entity>) -> Option<Isometry3d> {
        Some(self.bodies.get(body?).ok()?.pose())
    }

    pub fn velocity_at(&self, collider: Entity, point: Vec3) -> Vec3 {
        self.move_and_slide.spatial_query.velocity_at(collider, point).unwrap_or_default()
    }

    fn layers(&self, collider: Entity) -> CollisionLayers {
        self.colliders
            .get(collider)
            .ok()
            .and_then(|(layers, _)| layers.copied())
            .unwrap_or_default()
    }
}

/// One character's capsule, and the filters with which it queries the world. `ground`, `movement`
/// and `forces` add methods to it.
pub(super) struct Mover<'a> {
    pub world: &'a CharacterWorld<'a, 'a>,
    pub controller: &'a CharacterController,
    pub shape: Collider,
    pub up: Vec3,
    /// The gap that the capsule keeps to everything, in metres.
    pub skin: f32,
    /// Sees every collider that blocks the character.
    pub solid: SpatialQueryFilter,
    /// Sees the blocking colliders that are not dynamic. The solver keeps dynamic bodies out of the
    /// character, so they never push it.
    pub immovable: SpatialQueryFilter,
    /// The rotation that takes Y to `up`.
    rotation_to_up: Quat,
}

impl<'a> Mover<'a> {
    /// Creates the mover for a character at `feet`, which will go no further than `travel` metres.
    pub fn new(
        world: &'a CharacterWorld,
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
        for collider in world.move_and_slide.spatial_query.aabb_intersections_with_aabb(around) {
            let body = world.colliders.get(collider).ok().and_then(|(_, of)| Some(of?.body));
            if !own.interacts_with(world.layers(collider)) {
                solid.excluded_entities.insert(collider);
                immovable.excluded_entities.insert(collider);
            } else if world.mass_data(body).is_some() {
                immovable.excluded_entities.insert(collider);
            }
        }
        let (shape, rotation_to_up) = (controller.capsule(height), rotation_arc(Vec3::Y, *up));
        Self {
            world,
            controller,
            shape,
            up: *up,
            skin: controller.skin(),
            solid,
            immovable,
            rotation_to_up,
        }
    }

    /// The part of a vector that is perpendicular to `up`.
    pub fn horizontal(&self, vector: Vec3) -> Vec3 {
        vector.reject_from_normalized(self.up)
    }

    /// Whether a surface with this normal is no steeper than `max_slope`.
    pub fn is_walkable(&self, normal: Vec3) -> bool {
        // A slope built at exactly the limit must not depend on rounding.
        normal.dot(self.up) >= ops::cos(self.controller.max_slope + 1e-3)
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

    /// How far the capsule can rise, up to `wanted`.
    pub fn headroom(&self, feet: Vec3, wanted: f32) -> f32 {
        self.cast(feet, self.up * wanted).map_or(wanted, |hit| hit.distance)
    }

    /// Moves the capsule at `velocity` for the step, sliding along what `filter` sees.
    pub fn slide(
        &self,
        feet: Vec3,
        velocity: Vec3,
        filter: &SpatialQueryFilter,
        mut on_hit: impl FnMut(MoveAndSlideHitData),
    ) -> MoveAndSlideOutput {
        let config =
            MoveAndSlideConfig { depenetration_iterations: 0, skin_width: self.skin, ..default() };
        let (Self { shape, rotation_to_up, .. }, dt) = (self, self.world.time.delta());
        self.world.move_and_slide.move_and_slide(
            shape,
            feet,
            *rotation_to_up,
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

    /// Moves the feet along with the ground's body, as far as walls allow. Returns where they end,
    /// and the ground's turn about `up`.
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

    /// The nearest place for the feet at which the capsule overlaps nothing immovable.
    pub fn depenetrate(&self, feet: Vec3) -> Vec3 {
        let (move_and_slide, radius) = (&self.world.move_and_slide, self.controller.radius);
        let config = DepenetrationConfig { skin_width: self.skin, ..default() };
        let push_out = |feet: Vec3| {
            feet + move_and_slide.depenetrate(
                &self.shape,
                feet,
                self.rotation_to_up,
                &config,
                &self.immovable,
            )
        };
        let is_within = |&feet: &Vec3, depth: f32| {
            let spatial = &move_and_slide.spatial_query;
            let near = spatial.shape_contacts(
                &self.shape,
                feet,
                self.rotation_to_up,
                0.0,
                &self.immovable,
            );
            near.first().is_none_or(|deepest| -deepest.distance < depth)
        };
        let pushed_out = push_out(feet);
        let has_sunk = (feet - pushed_out).dot(self.up) > self.controller.height / 2.0;
        if pushed_out == feet || !has_sunk && is_within(&pushed_out, radius / 4.0) {
            return pushed_out;
        }
        // The shortest way out of one collider leads into another, or through the floor. So search
        // outwards in eight directions and upwards.
        let compass =
            (0..8u8).map(|point| Quat::from_rotation_y(f32::from(point) * FRAC_PI_4) * Vec3::X);
        let ways = compass.chain([Vec3::Y]).map(|way| self.rotation_to_up * way * radius / 2.0);
        (1..=ESCAPE_RINGS)
            .flat_map(|ring| ways.clone().map(move |way| feet + way * f32::from(ring)))
            .find(|place| is_within(place, self.skin))
            .map_or(feet, push_out)
    }
}
