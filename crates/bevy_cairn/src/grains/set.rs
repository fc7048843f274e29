//! The resource that owns the grains.

use std::ops::RangeInclusive;

use bevy::prelude::*;
use cairn_grains::{Grain, GrainSettings, GrainStats};
use cairn_physics::Error;

use crate::collider::{CollisionLayers, Friction};

/// The grains of the default world: balls that pour, pile up and bear weight, but are not entities.
///
/// Insert it to begin with no grains, and remove it to be rid of them. Its first step compiles
/// shaders, so insert it while a level loads. [`GrainEmitter`](super::GrainEmitter) and
/// [`GrainFill`](super::GrainFill) add grains. What is read here is a step or a few old, since the
/// CPU does not wait for the GPU.
///
/// If there is no adapter, the device is lost, or a setting is refused, there is one
/// [`PhysicsError`](crate::PhysicsError). The grains then stop, and rigid bodies run on.
///
/// ```
/// # use bevy::prelude::*;
/// # use bevy_cairn::prelude::*;
/// let ball_pit = Grains::new(0.04..=0.04).with_density(60.0).with_rolling_resistance(0.0);
///
/// fn report(mut grains: ResMut<Grains>) {
///     if let Some(copy) = grains.take_copy() {
///         info!("the highest is at {}", copy.iter().map(|it| it.position.y).fold(0.0, f32::max));
///     }
///     grains.request_copy();
/// }
/// # bevy::ecs::system::assert_is_system(report);
/// ```
#[derive(Resource)]
pub struct Grains {
    pub(super) settings: GrainSettings,
    pub(super) center: Vec3,
    pub(super) is_interpolated: bool,
    pub(super) status: Status,
    /// What the game has asked for since the last step.
    pub(super) additions: Vec<Vec<Grain>>,
    pub(super) wants_copy: bool,
    /// The position of the set's own origin.
    pub(super) origin: Vec3,
}

pub(super) enum Status {
    New,
    Running(Box<cairn_grains::Grains>),
    /// The cause is taken when it is reported.
    Failed(Option<Error>),
}

impl Default for Grains {
    /// Gravel that is about 2 cm across.
    fn default() -> Self {
        Self::new(GrainSettings::default().radii)
    }
}

impl Grains {
    /// Grains of stone with radii in this range, in metres, which heap up like gravel. The greatest
    /// radius may be up to eight times the least. Smaller grains need more substeps.
    pub fn new(radii: RangeInclusive<f32>) -> Self {
        Self {
            settings: GrainSettings::with_radii(radii),
            center: Vec3::ZERO,
            is_interpolated: false,
            status: Status::New,
            additions: Vec::new(),
            wants_copy: false,
            origin: Vec3::ZERO,
        }
    }

    /// Sets the most grains that there can be at once, by default 100,000. Each takes about 1.4 kB
    /// of GPU memory.
    pub fn with_capacity(mut self, capacity: u32) -> Self {
        self.settings.capacity = capacity;
        self
    }

    /// Sets the density of a grain, by default 2,500 kg/m³. Note that colliders have 1 by default.
    pub fn with_density(mut self, density: f32) -> Self {
        self.settings.density = density;
        self
    }

    /// Sets the friction, by default 0.5. Grains use only dynamic coefficients.
    pub fn with_friction(mut self, friction: impl Into<Friction>) -> Self {
        let (friction, material) = (friction.into(), &mut self.settings.material);
        material.dynamic_friction = friction.dynamic_coefficient;
        material.friction_combine = friction.combine_rule.for_engine();
        self
    }

    /// Sets the torque against rolling and spinning for each newton of normal force, in metres. It
    /// stands in for the corners of real grains, and is by default a tenth of the least radius.
    pub fn with_rolling_resistance(mut self, resistance: f32) -> Self {
        let material = &mut self.settings.material;
        (material.rolling_resistance, material.spinning_resistance) = (resistance, resistance);
        self
    }

    /// Sets which colliders the grains meet.
    pub fn with_layers(mut self, layers: CollisionLayers) -> Self {
        self.settings.layers = layers.for_engine();
        self
    }

    /// Sets the middle of the space that grains can be in, by default the origin. The space reaches
    /// at least 10,000 of the smallest diameters each way, and a grain that leaves it is lost. All
    /// grains fall with the gravity that there is at this point.
    pub fn around(self, center: Vec3) -> Self {
        Self { center, ..self }
    }

    /// Draws the grains between their last two steps, like bodies that have
    /// [`TransformInterpolation`](crate::TransformInterpolation).
    pub fn interpolated(self) -> Self {
        Self { is_interpolated: true, ..self }
    }

    /// Adds grains in the next step. One whose place is taken is [refused](GrainStats::refused). If
    /// one is not valid, there is an error, and none is added.
    pub fn add(&mut self, grains: impl IntoIterator<Item = Grain>) {
        self.additions.push(grains.into_iter().collect());
    }

    /// The figures of the last step that the GPU has finished, unless the grains are not running.
    pub fn stats(&self) -> Option<&GrainStats> {
        Some(self.running()?.stats())
    }

    /// The name of the adapter, unless the grains are not running.
    pub fn adapter(&self) -> Option<String> {
        Some(self.running()?.gpu().name())
    }

    /// Asks for a copy of all the grains, as they are after the next step.
    pub fn request_copy(&mut self) {
        self.wants_copy = true;
    }

    /// The latest copy that has arrived and has not been taken, in the order of the ids.
    pub fn take_copy(&mut self) -> Option<Vec<Grain>> {
        let origin = self.origin;
        self.running_mut()?.take_copy(origin)
    }

    /// Waits until the GPU has finished every step so far. A tool or a test that calls this after
    /// each step gets the same bits in every run on one device. A game has no need of it.
    pub fn wait(&mut self) {
        self.attempt(cairn_grains::Grains::wait);
    }

    pub(super) fn running(&self) -> Option<&cairn_grains::Grains> {
        if let Status::Running(set) = &self.status { Some(set) } else { None }
    }

    pub(super) fn running_mut(&mut self) -> Option<&mut cairn_grains::Grains> {
        if let Status::Running(set) = &mut self.status { Some(set) } else { None }
    }

    /// Does `work` if the grains are running, and stops them if it fails.
    pub(super) fn attempt<T>(
        &mut self,
        work: impl FnOnce(&mut cairn_grains::Grains) -> Result<T, Error>,
    ) -> Option<T> {
        work(self.running_mut()?).map_err(|cause| self.status = Status::Failed(Some(cause))).ok()
    }
}
