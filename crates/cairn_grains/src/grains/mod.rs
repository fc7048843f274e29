//! A set of grains, and the calls that each step makes.

mod input;
mod output;
mod step;

use std::time::Duration;

use bytemuck::pod_collect_to_vec;
use cairn_physics::limits::{MAX_TIMESTEP, MIN_TIMESTEP};
use cairn_physics::{Error, World, WorldPoint};
use fastrand::Rng;
use glam::Vec3;
use step::{Extent, Submitted};

use crate::budget::Budget;
use crate::gpu::{Buffers, Gpu, Kernels, Readbacks, Timer};
use crate::pace::Pace;
use crate::scene::Scene;
use crate::settings::check_within;
use crate::{Grain, GrainSettings, GrainStats, Zone};

/// A set of grains on a GPU.
///
/// In each step of a world, call [`receive`](Self::receive) and [`push_bodies`](Self::push_bodies)
/// before [`World::step`], and [`step`](Self::step) after it. Call [`flush`](Self::flush) once a frame.
/// After an error of the device, the set is of no more use.
pub struct Grains {
    gpu: Gpu,
    settings: GrainSettings,
    origin: WorldPoint,
    buffers: Buffers,
    kernels: Kernels,
    timer: Option<Timer>,
    scene: Scene,
    /// The grains that the next step adds, relative to `origin`.
    spawns: Vec<Grain>,
    next_id: u32,
    rng: Rng,
    pace: Pace,
    budget: Budget,
    /// The steps that the GPU has not yet reported.
    reports: Readbacks<Submitted>,
    copies: Readbacks<()>,
    copy: Option<Vec<Grain>>,
    stats: GrainStats,
    zone_counts: Vec<(u64, u32)>,
    /// The grains as of the last report.
    known: Extent,
    /// The places of the published buffer that may hold a grain.
    published: u32,
}

impl Grains {
    /// An empty set, whose grains must stay within their [range](GrainSettings::range) of `origin`.
    /// They all fall with the gravity that the world has there.
    pub fn new(gpu: &Gpu, settings: GrainSettings, origin: WorldPoint) -> Result<Self, Error> {
        settings.check()?;
        if !origin.0.is_finite() {
            return Err(Error::invalid("the origin of the grains", origin.0, "finite"));
        }
        gpu.catch(|| {
            Ok(Self {
                buffers: Buffers::new(gpu, settings.capacity)?,
                kernels: Kernels::new(gpu),
                timer: Timer::new(gpu),
                gpu: gpu.clone(),
                settings,
                origin,
                scene: Scene::default(),
                spawns: Vec::new(),
                next_id: 0,
                rng: Rng::with_seed(0),
                pace: Pace::default(),
                budget: Budget::default(),
                reports: Readbacks::default(),
                copies: Readbacks::default(),
                copy: None,
                stats: GrainStats::default(),
                zone_counts: Vec::new(),
                known: Extent::of(&[]),
                published: 0,
            })
        })
    }

    /// The device that the set is on.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// The settings that the set was made with.
    pub fn settings(&self) -> &GrainSettings {
        &self.settings
    }

    /// The point from which the positions in the [`buffer`](Self::buffer) are measured.
    pub fn origin(&self) -> WorldPoint {
        self.origin
    }

    /// Has steps give up as many as half their substeps, so as to take the GPU no longer than this.
    /// Piles are then softer under a changing load. It needs a device with timestamps.
    pub fn set_time_limit(&mut self, limit: Option<Duration>) {
        self.budget.limit = limit;
    }

    /// Loads the bodies that grains touch, for a step of `dt` seconds that the world is about to
    /// take.
    pub fn push_bodies(&mut self, world: &mut World, dt: f32) {
        self.scene.push_bodies(world, dt, self.settings.min_radius());
    }

    /// Queues the step of `dt` seconds that the world has just taken.
    pub fn step(&mut self, world: &World, dt: f32, zones: &[Zone]) -> Result<(), Error> {
        check_within("timestep", dt, &(MIN_TIMESTEP..=MAX_TIMESTEP))?;
        zones.iter().try_for_each(|zone| zone.region.check())?;
        self.gpu.clone().catch(|| self.submit_step(world, dt, zones))
    }

    /// The steps that have been queued, and not yet received.
    pub fn backlog(&self) -> usize {
        self.reports.notes().len()
    }

    /// The seconds of those steps. A game should skip its physics while they are many.
    pub fn lag(&self) -> f32 {
        self.reports.notes().map(|step| step.dt).sum()
    }

    /// Hands all that has been queued to the GPU, and returns at once. Nothing else uses the queue.
    /// If a renderer shares it, call this only while that cannot be configuring a surface.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.gpu.catch(|| {
            self.buffers.outbox.flush(&self.gpu.queue);
            Ok(())
        })
    }

    /// Takes in what the GPU had finished when its queue was last used.
    pub fn receive(&mut self) -> Result<(), Error> {
        while let Some((submitted, parts)) = self.reports.pop()? {
            self.read_report(submitted, &parts);
        }
        while let Some(((), parts)) = self.copies.pop()? {
            self.copy = Some(pod_collect_to_vec(&parts[0]));
        }
        Ok(())
    }

    /// [Flushes](Self::flush), waits for the GPU, and [receives](Self::receive). It is for tools and tests.
    pub fn wait(&mut self) -> Result<(), Error> {
        while self.backlog() + self.copies.notes().len() > 0 {
            std::thread::sleep(Duration::from_micros(20));
            self.flush()?;
            self.receive()?;
        }
        Ok(())
    }

    /// The figures of the last step that was received.
    pub fn stats(&self) -> &GrainStats {
        &self.stats
    }

    /// Each zone's `user_data` and count, for each step that was received since the last call.
    pub fn drain_zone_counts(&mut self) -> impl Iterator<Item = (u64, u32)> {
        self.zone_counts.drain(..)
    }

    /// What turns a position in the world into one relative to the set's origin.
    fn shift(&self, world: &World) -> Vec3 {
        (world.origin() - self.origin).into()
    }
}
