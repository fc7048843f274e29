//! Moves a shape through the world, sliding along whatever is in its way, for the character
//! controller and for a game's own. It only makes spatial queries, and returns the result. The
//! *skin* is the gap that the shape keeps to colliders.

use std::time::Duration;

use bevy::ecs::system::SystemParam;
use bevy::prelude::*;

use crate::prelude::*;

/// The share of the skin width that casts use. A shape stops a whole skin from a surface, so with a
/// thinner skin the cast passes over seams, and along what the shape rests on, without a hit.
const CAST_SKIN_FRACTION: f32 = 0.9;

/// A shape is pushed out again when it is nearer to a collider than this share of the skin width.
/// Sliding never takes a shape so near.
const DEPENETRATION_SKIN_FRACTION: f32 = 0.8;

/// A system parameter that moves a shape and slides it along the colliders in its way, for
/// controllers of your own. It needs no plugin, changes nothing in the world, and passes through
/// sensors.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// #[derive(Component)]
/// struct Drone(Vec3);
///
/// fn fly(
///     mut drones: Query<(Entity, &Collider, &mut Transform, &mut Drone)>,
///     mover: MoveAndSlide,
///     time: Res<Time>,
/// ) {
///     for (entity, shape, mut transform, mut drone) in &mut drones {
///         let moved = mover.move_and_slide(
///             shape,
///             transform.translation,
///             transform.rotation,
///             drone.0,
///             time.delta(),
///             &MoveAndSlideConfig::default(),
///             &SpatialQueryFilter::from_excluded_entities([entity]),
///             |_| MoveAndSlideHitResponse::Accept,
///         );
///         (transform.translation, drone.0) = (moved.position, moved.projected_velocity);
///     }
/// }
/// # bevy::ecs::system::assert_is_system(fly);
/// ```
#[derive(SystemParam)]
#[non_exhaustive]
pub struct MoveAndSlide<'w, 's> {
    /// The spatial queries with which the shape is cast.
    pub spatial_query: SpatialQuery<'w, 's>,
}

/// The settings of [`MoveAndSlide::move_and_slide`].
#[derive(Clone, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct MoveAndSlideConfig {
    /// The most casts in one move. By default 8.
    pub move_and_slide_iterations: usize,
    /// The most attempts to free a shape that starts in overlap. By default 16.
    pub depenetration_iterations: usize,
    /// The gap that the shape keeps to colliders, in metres. The default is 0.01.
    pub skin_width: f32,
    /// The normals of further planes that the shape may not move into, such as the ground.
    pub planes: Vec<Dir3>,
}

impl Default for MoveAndSlideConfig {
    fn default() -> Self {
        let DepenetrationConfig { depenetration_iterations, skin_width } = default();
        Self { move_and_slide_iterations: 8, depenetration_iterations, skin_width, planes: vec![] }
    }
}

/// The settings of [`MoveAndSlide::depenetrate`].
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct DepenetrationConfig {
    /// The most attempts to free a shape from overlap. The default is 16.
    pub depenetration_iterations: usize,
    /// The gap to restore between the shape and colliders, in metres. The default is 0.01.
    pub skin_width: f32,
}

impl Default for DepenetrationConfig {
    fn default() -> Self {
        Self { depenetration_iterations: 16, skin_width: 0.01 }
    }
}

impl From<&MoveAndSlideConfig> for DepenetrationConfig {
    fn from(config: &MoveAndSlideConfig) -> Self {
        let &MoveAndSlideConfig { depenetration_iterations, skin_width, .. } = config;
        Self { depenetration_iterations, skin_width }
    }
}

/// How a move ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MoveAndSlideOutput {
    /// The shape's position at the end of the move.
    pub position: Vec3,
    /// The shape's velocity, less what pointed into the surfaces that it hit.
    pub projected_velocity: Vec3,
}

/// A hit in the course of a move. The move goes on with whatever the callback writes to `normal`,
/// `position` and `velocity`.
#[derive(Debug, PartialEq)]
#[non_exhaustive]
pub struct MoveAndSlideHitData<'a> {
    /// The collider.
    pub entity: Entity,
    /// The collider's body, if it has one.
    pub body: Option<Entity>,
    /// How far the shape has moved since the last hit, in metres.
    pub distance: f32,
    /// The point of the hit, on the collider.
    pub point: Vec3,
    /// The normal out of the collider. If the callback changes the normal, the shape keeps out of
    /// both the old plane and the new one.
    pub normal: &'a mut Dir3,
    /// The shape's position at the hit.
    pub position: &'a mut Vec3,
    /// The velocity that the shape would have with nothing in its way.
    pub velocity: &'a mut Vec3,
}

/// What to do about a hit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MoveAndSlideHitResponse {
    /// Slide along the collider.
    Accept,
    /// Pass through the collider for the rest of the move.
    Ignore,
    /// End the move here.
    Abort,
}

/// The hit that stopped [`MoveAndSlide::cast_move`]. Its distance is how far the shape can go and
/// still keep a gap of the skin width.
pub type MoveHitData = ShapeHitData;

impl MoveAndSlide<'_, '_> {
    /// Frees a shape from overlap, and moves it at `velocity` for `delta_time`, sliding along what
    /// it hits.
    pub fn move_and_slide(
        &self,
        shape: &Collider,
        shape_position: Vec3,
        shape_rotation: Quat,
        mut velocity: Vec3,
        delta_time: Duration,
        config: &MoveAndSlideConfig,
        filter: &SpatialQueryFilter,
        mut on_hit: impl FnMut(MoveAndSlideHitData) -> MoveAndSlideHitResponse,
    ) -> MoveAndSlideOutput {
        let mut position = shape_position
            + self.depenetrate(shape, shape_position, shape_rotation, &config.into(), filter);
        let (mut filter, mut planes) = (filter.clone(), config.planes.clone());
        let mut time_left = delta_time.as_secs_f32();
        for _ in 0..config.move_and_slide_iterations {
            // Each pass projects the original velocity onto all the planes so far. Projecting the
            // last pass's result instead would bounce about in a blunt corner.
            let movement = Self::project_velocity(velocity, &planes) * time_left;
            let Ok((direction, length)) = Dir3::new_and_length(movement) else { break };
            let skin = config.skin_width;
            let Some(hit) =
                self.cast_move(shape, position, shape_rotation, movement, skin, &filter)
            else {
                position += movement;
                break;
            };
            position += direction * hit.distance;
            time_left *= 1.0 - hit.distance / length;

            let surface = Dir3::new(hit.normal1).unwrap_or(-direction);
            let mut normal = surface;
            match on_hit(MoveAndSlideHitData {
                entity: hit.entity,
                body: hit.body,
                distance: hit.distance,
                point: hit.point1,
                normal: &mut normal,
                position: &mut position,
                velocity: &mut velocity,
            }) {
                MoveAndSlideHitResponse::Accept if normal == surface => planes.push(surface),
                MoveAndSlideHitResponse::Accept => planes.extend([surface, normal]),
                MoveAndSlideHitResponse::Ignore => _ = filter.excluded_entities.insert(hit.entity),
                MoveAndSlideHitResponse::Abort => break,
            }
        }
        MoveAndSlideOutput {
            position,
            projected_velocity: Self::project_velocity(velocity, &planes),
        }
    }

    /// The first collider that keeps a shape from making `movement` with `skin_width` to spare.
    pub fn cast_move(
        &self,
        shape: &Collider,
        shape_position: Vec3,
        shape_rotation: Quat,
        movement: Vec3,
        skin_width: f32,
        filter: &SpatialQueryFilter,
    ) -> Option<MoveHitData> {
        let (direction, length) = Dir3::new_and_length(movement).ok()?;
        let config = ShapeCastConfig {
            max_distance: length + skin_width,
            target_distance: CAST_SKIN_FRACTION * skin_width,
            ignore_origin_penetration: true,
            ..default()
        };
        let filter = filter.clone().without_sensors();
        let mut hit = self.spatial_query.cast_shape(
            shape,
            shape_position,
            shape_rotation,
            direction,
            &config,
            &filter,
        )?;
        let closing = direction.dot(hit.normal2).max(f32::EPSILON);
        // The cast stopped at the thinner skin. The shape backs off along its path until the gap is
        // a whole skin, but by no more than a skin: on a grazing path the surface may only have
        // begun here.
        let retreat =
            ((1.0 - CAST_SKIN_FRACTION) * skin_width / closing).min(skin_width).min(hit.distance);
        hit.distance -= retreat;
        hit.point2 -= direction * retreat;
        (hit.distance <= length).then_some(hit)
    }

    /// The translation that takes a shape out of the colliders that it overlaps or is too near.
    /// Where colliders press on the shape from opposite sides, some overlap may remain.
    pub fn depenetrate(
        &self,
        shape: &Collider,
        shape_position: Vec3,
        shape_rotation: Quat,
        config: &DepenetrationConfig,
        filter: &SpatialQueryFilter,
    ) -> Vec3 {
        let (filter, skin) = (filter.clone().without_sensors(), config.skin_width);
        let mut shift = Vec3::ZERO;
        for _ in 0..config.depenetration_iterations {
            let (here, margin) = (shape_position + shift, DEPENETRATION_SKIN_FRACTION * skin);
            let near =
                self.spatial_query.shape_contacts(shape, here, shape_rotation, margin, &filter);
            let Some(deepest) = near.first() else { break };
            shift += deepest.normal1 * (skin - deepest.distance);
        }
        shift
    }

    /// The velocity nearest to `velocity` that points into none of the planes with these normals.
    pub fn project_velocity(velocity: Vec3, normals: &[Dir3]) -> Vec3 {
        // The result is the velocity itself, or lies in one plane, or along the crease of two, or
        // is zero.
        let faces = normals.iter().map(|normal| velocity.reject_from_normalized(**normal));
        let creases = normals.iter().enumerate().flat_map(|(index, a)| {
            let lines = normals[..index].iter().filter_map(|b| a.cross(**b).try_normalize());
            lines.map(|line| velocity.project_onto_normalized(line))
        });
        let rounding = 1e-6 * velocity.length();
        let nearest = std::iter::once(velocity)
            .chain(faces)
            .chain(creases)
            .filter(|allowed| normals.iter().all(|normal| normal.dot(*allowed) >= -rounding))
            .min_by(|a, b| a.distance_squared(velocity).total_cmp(&b.distance_squared(velocity)));
        nearest.filter(|nearest| nearest.length() > 10.0 * rounding).unwrap_or_default()
    }
}
