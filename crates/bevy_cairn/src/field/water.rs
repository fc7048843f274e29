//! The components for water and its waves. `sync::fields` copies them to the engine, which works
//! out buoyancy and drag.

use std::f32::consts::TAU;

use bevy::math::DVec2;
use bevy::prelude::*;
use cairn_physics::Effect;

use crate::identity::InSnapshots;

/// The gravity for which [`Wave::new`] finds a wave's speed, in m/s².
const EARTH_GRAVITY: f32 = 9.81;

/// Fills the entity's [`FieldRegion`](crate::FieldRegion) with water, in which dynamic bodies float
/// or sink by their density. The *level*, which is the surface without waves, is the top of the
/// region, or the entity's plane y = 0 if there is no region. If the region is a sphere, so is the
/// surface.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// commands.spawn(Water::default().with_wave(Wave::new(0.3, 12.0, Vec2::X)));
/// commands.spawn((RigidBody::Dynamic, Collider::cuboid(1.0, 0.5, 2.0), ColliderDensity(400.0)));
/// # }
/// ```
#[derive(Component, Clone, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
#[reflect(Component, Default)]
#[require(Transform, InSnapshots)]
pub struct Water {
    /// The density ρ, by default 1,000 kg/m³.
    pub density: f32,
    /// The coefficient C of the drag ½·ρ·C·A·v² along each axis of a shape, where A is the
    /// submerged area across that axis, and v the speed through the water. By default it is one, as
    /// for a blunt body.
    pub drag: f32,
    /// The linear drag, which brakes slow motion. Its force is this rate times the displaced mass
    /// of water times the speed through the water. The default is 0.3/s.
    pub damping: f32,
    /// The velocity of the water, in m/s along the entity's axes.
    pub current: Vec3,
    /// At most [`MAX_WAVES`](crate::limits::MAX_WAVES) waves, whose heights add.
    pub waves: Vec<Wave>,
}

impl Default for Water {
    /// Fresh, calm water.
    fn default() -> Self {
        let cairn_physics::Water { density, drag, damping, current, .. } = default();
        Self { density, drag, damping, current, waves: Vec::new() }
    }
}

impl Water {
    /// Sets the current.
    pub fn with_current(self, current: Vec3) -> Self {
        Self { current, ..self }
    }

    /// Adds a wave.
    pub fn with_wave(mut self, wave: Wave) -> Self {
        self.waves.push(wave);
        self
    }

    /// The height of the waves above the level, for drawing them. `point` is along the entity's X and
    /// Z axes and unscaled, and `time` is the elapsed seconds of `Time<Physics>`.
    pub fn height_at(&self, point: DVec2, time: f64) -> f32 {
        self.waves.iter().map(|wave| wave.for_engine().height_at(point, time)).sum()
    }

    pub(crate) fn for_engine(&self, function: Option<&WaveFunction>) -> Effect {
        let mut water = cairn_physics::Water::default();
        (water.density, water.drag, water.damping, water.current) =
            (self.density, self.drag, self.damping, self.current);
        water.waves = self.waves.iter().map(Wave::for_engine).collect();
        water.function = function.map(|function| function.0.clone());
        Effect::Water(water)
    }
}

/// A sine wave, whose height at the point p and the time t is
/// `amplitude·sin(2π·(direction·p − speed·t)/wavelength)`.
#[derive(Clone, Copy, Debug, PartialEq, Reflect)]
#[cfg_attr(feature = "serialize", derive(serde::Serialize, serde::Deserialize))]
pub struct Wave {
    /// The height of a crest above the level, in metres.
    pub amplitude: f32,
    /// The distance between crests, in metres.
    pub wavelength: f32,
    /// The way that the crests travel, along the entity's X and Z axes. Its length does not matter.
    pub direction: Vec2,
    /// The speed of the crests, in m/s.
    pub speed: f32,
}

impl Wave {
    /// Creates a wave with the speed that it has in deep water on Earth, √(g·wavelength/2π).
    pub fn new(amplitude: f32, wavelength: f32, direction: Vec2) -> Self {
        Self { amplitude, wavelength, direction, speed: (EARTH_GRAVITY * wavelength / TAU).sqrt() }
    }

    fn for_engine(&self) -> cairn_physics::Wave {
        let &Self { amplitude, wavelength, direction, speed } = self;
        cairn_physics::Wave { amplitude, wavelength, direction, speed }
    }
}

/// Adds a height of your own to the [`Water`] on this entity, such as that of your ocean's shader.
/// It is code, so snapshots do not hold it.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// # fn setup(mut commands: Commands) {
/// let ripples = |point: bevy::math::DVec2, time: f64| 0.1 * ops::sin((point.length() - time) as f32);
/// commands.spawn((Water::default(), WaveFunction::new(0.1, ripples)));
/// # }
/// ```
#[derive(Component, Clone, Debug)]
pub struct WaveFunction(cairn_physics::WaveFunction);

impl WaveFunction {
    /// Wraps a function whose arguments are those of [`Water::height_at`]. Its result is clamped to
    /// ±`max_height` metres.
    pub fn new(
        max_height: f32,
        height: impl Fn(DVec2, f64) -> f32 + Send + Sync + 'static,
    ) -> Self {
        Self(cairn_physics::WaveFunction::new(max_height, height))
    }
}
