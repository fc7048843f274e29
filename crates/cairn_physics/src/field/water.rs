//! Water: its description, its waves, and the plane that stands for its surface near a body. The
//! *level* is the surface without waves. Nothing here touches a body: `pipeline::environment`
//! computes buoyancy and drag from what it finds.

use std::f64::consts::TAU;
use std::fmt;
use std::sync::Arc;

use glam::{DVec2, DVec3, Vec2, Vec3, Vec3A, Vec3Swizzles};

use super::desc::{MAX_DENSITY, MAX_DRAG};
use super::{Effect, FieldDesc};
use crate::error::{Error, check_range, check_vector};
use crate::limits::{MAX_LENGTH, MAX_SPEED, MAX_WAVES, MIN_LENGTH};
use crate::math::{Norm, WorldPoint, best_by};
use crate::shape::{Convex, Geometry, Part};

/// Where `fit_waves` samples the waves along each side of its rectangle, which reaches from −1 to
/// 1.
const SAMPLES: [f32; 4] = [-0.75, -0.25, 0.25, 0.75];

/// To tell whether a point is above a region of water, it is lowered to this share of the region's
/// height below the top, and tested there.
const TEST_DEPTH: f64 = 1e-3;

/// A fluid that bears bodies up by Archimedes' principle, and slows them.
///
/// Its level is the top of the field's region, or the field's plane y = 0 if there is no region. If
/// the region is a sphere, so is the surface. Waves are added to that level.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Water {
    /// The density ρ, in kg/m³.
    pub density: f32,
    /// The coefficient C of the drag ½·ρ·C·A·v², where A is the wet area across each axis of a
    /// shape, and v is its speed through the water.
    pub drag: f32,
    /// The drag of slow motion, as a force for each unit of speed and of displaced mass, in 1/s.
    pub damping: f32,
    /// The velocity of the water, in m/s and in the field's frame.
    pub current: Vec3,
    /// The waves, whose heights add. There are at most [`MAX_WAVES`].
    pub waves: Vec<Wave>,
    /// A height of your own, which is added to the waves. A stored world leaves it out.
    #[cfg_attr(feature = "serialize", serde(skip))]
    pub function: Option<WaveFunction>,
}

/// A sine wave, whose height at the time t and the point p, the x and z of the field's frame, is
/// `amplitude·sin(2π·(direction·p − speed·t)/wavelength)`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Wave {
    /// The height of a crest above the level, in metres.
    pub amplitude: f32,
    /// The distance between crests, in metres.
    pub wavelength: f32,
    /// The way that the crests travel, along the field's X and Z axes. Its length does not matter.
    pub direction: Vec2,
    /// The speed of the crests, in m/s.
    pub speed: f32,
}

/// The height of water above its level, by the x and z of the field's frame and the world's
/// [time](crate::World::time). It is called from several threads.
#[derive(Clone)]
pub struct WaveFunction {
    height: Arc<dyn Fn(DVec2, f64) -> f32 + Send + Sync>,
    max_height: f32,
}

impl WaveFunction {
    /// Wraps a function. Its result is clamped to ±`max_height` metres, and NaN counts as zero.
    pub fn new(
        max_height: f32,
        height: impl Fn(DVec2, f64) -> f32 + Send + Sync + 'static,
    ) -> Self {
        Self { height: Arc::new(height), max_height }
    }

    fn height_at(&self, point: DVec2, time: f64) -> f32 {
        let height = (self.height)(point, time);
        if height.is_nan() { 0.0 } else { height.clamp(-self.max_height, self.max_height) }
    }
}

impl PartialEq for WaveFunction {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.height, &other.height)
    }
}

impl fmt::Debug for WaveFunction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("WaveFunction").field("max_height", &self.max_height).finish()
    }
}

impl Wave {
    /// The height above the level, in metres.
    pub fn height_at(&self, point: DVec2, time: f64) -> f32 {
        let along = self.direction.as_dvec2().normalize_or_zero().dot(point);
        let turns = (along - f64::from(self.speed) * time) / f64::from(self.wavelength);
        self.amplitude * libm::sinf((turns.fract() * TAU) as f32)
    }
}

impl Default for Water {
    /// Fresh, calm water.
    fn default() -> Self {
        Self {
            density: 1000.0,
            drag: 1.0,
            damping: 0.3,
            current: Vec3::ZERO,
            waves: Vec::new(),
            function: None,
        }
    }
}

impl Water {
    pub(super) fn check(&self) -> Result<(), Error> {
        check_range("water density", self.density, 0.0..=MAX_DENSITY)?;
        check_range("water drag", self.drag, 0.0..=MAX_DRAG)?;
        check_range("water damping", self.damping, 0.0..=1e6)?;
        check_vector("water current", self.current, MAX_SPEED)?;
        check_range("count of waves", self.waves.len(), 0..=MAX_WAVES)?;
        for &Wave { amplitude, wavelength, direction, speed } in &self.waves {
            check_range("wave amplitude", amplitude, 0.0..=MAX_LENGTH)?;
            check_range("wavelength", wavelength, MIN_LENGTH..=MAX_LENGTH)?;
            check_range(
                "length of a wave's direction",
                direction.length(),
                MIN_LENGTH..=MAX_LENGTH,
            )?;
            check_range("wave speed", speed, -MAX_SPEED..=MAX_SPEED)?;
        }
        let max_height = self.function.as_ref().map_or(0.0, |it| it.max_height);
        check_range("greatest height of a wave function", max_height, 0.0..=MAX_LENGTH)
    }

    /// The farthest that the surface gets from its level, in metres.
    pub(crate) fn max_height(&self) -> f32 {
        let own = self.function.as_ref().map_or(0.0, |it| it.max_height);
        self.waves.iter().fold(own, |sum, wave| sum + wave.amplitude)
    }

    fn height_at(&self, point: DVec2, time: f64) -> f32 {
        let own = self.function.as_ref().map_or(0.0, |it| it.height_at(point, time));
        self.waves.iter().fold(own, |sum, wave| sum + wave.height_at(point, time))
    }
}

/// The surface of one field of water, as seen from a point that is in the water or above it.
#[derive(Clone, Copy)]
pub(crate) struct Surface<'a> {
    pub field: &'a FieldDesc,
    pub water: &'a Water,
    /// The point, in the field's frame.
    point: DVec3,
    /// The unit normal of the level, in world axes.
    pub up: Vec3A,
    /// How far the point is under the level, in metres. It is negative above.
    pub depth: f32,
}

impl<'a> Surface<'a> {
    /// Of the waters that a point is in or above, the one whose level is highest over the point.
    pub fn deepest(fields: impl Iterator<Item = &'a FieldDesc>, point: WorldPoint) -> Option<Self> {
        best_by(fields.filter_map(|field| Self::of(field, point)), |it| it.depth).map(|(it, _)| it)
    }

    /// `None` unless the field is water, and the point is in its region or above it. A half-space
    /// or a sphere counts for every point.
    fn of(field: &'a FieldDesc, point: WorldPoint) -> Option<Self> {
        let Effect::Water(water) = &field.effect else { return None };
        let point = field.to_local(point);
        let (up, depth, is_inside) = match field
            .region
            .as_ref()
            .map(|region| (region, region.parts()))
        {
            None => (Vec3A::Y, -point.y, true),
            Some((_, [Part { pose, geometry: Geometry::Convex(Convex::HalfSpace) }])) => {
                let up = pose.rotation * Vec3A::Y;
                (up, (pose.position.as_dvec3() - point).dot(up.as_dvec3()), true)
            }
            Some((_, &[Part { pose, geometry: Geometry::Convex(Convex::Sphere { radius }) }])) => {
                let outwards = point - pose.position.as_dvec3();
                (
                    outwards.normalize_or(DVec3::Y).as_vec3a(),
                    f64::from(radius) - outwards.length(),
                    true,
                )
            }
            Some((region, _)) => {
                let bounds = region.bounds_at(&crate::Pose::IDENTITY);
                let [bottom, top] = [bounds.min.y, bounds.max.y].map(f64::from);
                let under = point.with_y(point.y.min(top - TEST_DEPTH * (top - bottom)));
                (Vec3A::Y, top - point.y, field.contains(under))
            }
        };
        is_inside.then(|| Self {
            field,
            water,
            point,
            up: field.pose.rotation * up,
            depth: depth as f32,
        })
    }

    /// The height of the waves above the level, at an `offset` from the point that is in world
    /// axes.
    pub fn height_at(&self, offset: Vec3A, time: f64) -> f32 {
        let offset = self.field.pose.rotation.conjugate() * offset;
        self.water.height_at((self.point + offset.as_dvec3()).xz(), time)
    }

    /// The least-squares plane through the waves under a box around the point, so that a long boat
    /// rides level over short waves. Returns the plane's unit normal, and its height above the
    /// level at the point. The normal and the box's `half_sides` are in world axes.
    pub fn fit_waves(&self, half_sides: [Vec3A; 3], time: f64) -> (Vec3A, f32) {
        let flat = half_sides.map(|side| side.reject_from_normalized(self.up));
        let longest = best_by(flat, |side| side.length_squared()).map_or(Vec3A::ZERO, |(it, _)| it);
        let along = longest.normalize_or(self.up.any_orthonormal_vector());
        let axes = [along, along.cross(self.up)];
        let reach =
            axes.map(|axis| flat.iter().fold(MIN_LENGTH, |sum, side| sum + side.dot(axis).abs()));
        let (mut sum, mut moment, mut squares) = (0.0, Vec3A::ZERO, 0.0);
        for (u, v) in SAMPLES.into_iter().flat_map(|u| SAMPLES.map(|v| (u, v))) {
            let height = self.height_at(axes[0] * (u * reach[0]) + axes[1] * (v * reach[1]), time);
            (sum, squares) = (sum + height, squares + u * u);
            moment += (axes[0] * (u / reach[0]) + axes[1] * (v / reach[1])) * height;
        }
        ((self.up - moment / squares).unit(), sum / SAMPLES.len().pow(2) as f32)
    }
}
