//! A set of grains: what is added to it, its steps, and their results.

use std::mem::offset_of;
use std::time::Duration;

use bytemuck::{pod_collect_to_vec, pod_read_unaligned};
use cairn_physics::limits::{MAX_TIMESTEP, MIN_TIMESTEP};
use cairn_physics::{Error, World, WorldPoint};
use fastrand::Rng;
use glam::{UVec3, Vec3};
use rustc_hash::FxHashSet;

use crate::bounds::Bounds;
use crate::budget::Budget;
use crate::gpu::records::{self, Counters, Params, Proxy};
use crate::gpu::{Binding, Buffers, Gpu, Kernels, Readbacks, Timer, Work};
use crate::pace::{Pace, SUBSTEPS_PER_SEARCH};
use crate::scene::{Frame, Scene, surface};
use crate::settings::{MIN_GRAVITY, check_within};
use crate::source::Lattice;
use crate::{Emitter, Grain, GrainSettings, GrainStats, Region, Source, Zone, ZoneKind};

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

/// Upper bounds on some grains, with positions relative to the set's origin.
#[derive(Clone, Copy)]
struct Extent {
    slots: u32,
    bounds: Bounds,
    max_speed: f32,
}

impl Extent {
    fn of(grains: &[Grain]) -> Self {
        Self {
            slots: grains.len() as u32,
            bounds: Bounds::of(grains.iter().map(|grain| grain.position)),
            max_speed: grains.iter().map(|grain| grain.velocity.length()).fold(0.0, f32::max),
        }
    }

    fn with(self, other: Self) -> Self {
        Self {
            slots: self.slots.saturating_add(other.slots),
            bounds: self.bounds.union(other.bounds),
            max_speed: self.max_speed.max(other.max_speed),
        }
    }
}

/// What the CPU keeps of a step until it is reported.
struct Submitted {
    dt: f32,
    spawned: Extent,
    searches: u32,
    wanted_searches: u32,
    zones: Vec<u64>,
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

    /// Adds grains in the next step, and gives them their ids. If one is not valid, none is added.
    /// A grain whose place is taken by a grain or a collider is [refused](GrainStats::refused), as
    /// are those beyond the capacity.
    pub fn add(
        &mut self,
        grains: impl IntoIterator<Item = Grain>,
        world: &World,
    ) -> Result<(), Error> {
        let (shift, first) = (self.shift(world), self.spawns.len());
        let mut grains = grains.into_iter();
        for grain in grains.by_ref().take(self.settings.capacity as usize - first) {
            let id = self.next_id.wrapping_add((self.spawns.len() - first) as u32);
            let grain = Grain { position: grain.position + shift, id, ..grain };
            grain.check(&self.settings).inspect_err(|_| self.spawns.truncate(first))?;
            self.spawns.push(grain);
        }
        self.next_id = self.next_id.wrapping_add((self.spawns.len() - first) as u32);
        self.stats.refused += grains.count() as u64;
        Ok(())
    }

    /// [Adds](Self::add) grains all through a box, wherever it is free. They settle to between a
    /// half and three quarters of its height. A box with room for more than the capacity is refused.
    pub fn fill(&mut self, region: &Region, source: &Source, world: &World) -> Result<(), Error> {
        let lattice = Lattice::new(region, source, &self.settings)?;
        if lattice.len() > self.settings.capacity.into() {
            let expected = format_args!("at most the capacity, {}", self.settings.capacity);
            return Err(Error::invalid(
                "the count of grains in the region",
                lattice.len(),
                expected,
            ));
        }
        let mut rng = self.rng.fork();
        self.add((0..lattice.len()).map(|site| lattice.grain(site, &mut rng)), world)
    }

    /// [Adds](Self::add) the next `amount` grains of an emitter in a box, which is usually flat.
    /// Fractions of a grain add up from step to step.
    pub fn pour(
        &mut self,
        emitter: &mut Emitter,
        region: &Region,
        source: &Source,
        amount: f32,
        world: &World,
    ) -> Result<(), Error> {
        check_within("the amount of grains to pour", amount, &(0.0..=f32::MAX))?;
        let (lattice, mut rng) = (Lattice::new(region, source, &self.settings)?, self.rng.fork());
        let sites = emitter.pour(&lattice, amount.min(self.settings.capacity as f32));
        self.add(sites.map(|site| lattice.grain(site, &mut rng)), world)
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

    /// The steps that have been handed to the GPU, and not yet received. A game should skip its
    /// physics while this is more than a few.
    pub fn backlog(&self) -> usize {
        self.reports.notes().len()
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

    /// Asks for a copy of the grains as they are after the steps so far.
    pub fn request_copy(&mut self) -> Result<(), Error> {
        self.gpu.clone().catch(|| {
            let encoder = self.encode_publish(0.0);
            let source = (
                self.buffers.get(Binding::Grains).clone(),
                self.published as usize * size_of::<Grain>(),
            );
            self.copies.submit((&self.gpu, &mut self.buffers.outbox), encoder, &[source], ());
            Ok(())
        })
    }

    /// The latest copy that has been received and not yet taken, in the order of the ids. Its
    /// positions are in a frame in which the set's [`origin`](Self::origin) is at `origin`.
    pub fn take_copy(&mut self, origin: Vec3) -> Option<Vec<Grain>> {
        let mut grains = self.copy.take()?;
        grains.retain(|grain| grain.radius > 0.0);
        grains.iter_mut().for_each(|grain| grain.position += origin);
        grains.sort_unstable_by_key(|grain| grain.id);
        Some(grains)
    }

    /// A storage buffer of [`Grain`]s to draw from, as of the last [`publish`](Self::publish). Their
    /// positions are relative to the [`origin`](Self::origin). An empty place has a radius of zero.
    pub fn buffer(&self) -> &wgpu::Buffer {
        self.buffers.get(Binding::Grains)
    }

    /// Queues an update of the [`buffer`](Self::buffer), with each grain moved back by
    /// `lag` seconds at its velocity.
    pub fn publish(&mut self, lag: f32) -> Result<(), Error> {
        self.gpu.clone().catch(|| {
            let encoder = self.encode_publish(lag);
            self.buffers.outbox.submit(encoder);
            Ok(())
        })
    }

    /// The places of the [`buffer`](Self::buffer), from the first, that may hold a grain after the
    /// steps so far.
    pub fn slots(&self) -> u32 {
        self.extent().slots.min(self.settings.capacity)
    }

    /// What turns a position in the world into one relative to the set's origin.
    fn shift(&self, world: &World) -> Vec3 {
        (world.origin() - self.origin).into()
    }

    /// The grains as of the last report, with those that were added in the steps since.
    fn extent(&self) -> Extent {
        self.reports.notes().fold(self.known, |all, step| all.with(step.spawned))
    }

    fn encode_publish(&mut self, lag: f32) -> wgpu::CommandEncoder {
        let (slots, params) = (self.slots(), self.buffers.get(Binding::Params).clone());
        self.buffers.outbox.write(&params, offset_of!(Params, lag), &lag.to_ne_bytes());
        let stale = std::mem::replace(&mut self.published, slots);
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        self.kernels.bind(&self.gpu, &mut self.buffers);
        self.kernels.encode_publish(
            &mut encoder.begin_compute_pass(&Default::default()),
            &self.buffers,
            slots.max(stale),
        );
        encoder
    }

    /// The new grains, less those whose centres share a small cube with an earlier one's. The GPU
    /// would refuse those too, but at a cost that grows as the square of their number.
    fn take_spawns(&mut self) -> Vec<Grain> {
        let (mut spawns, mut taken) = (std::mem::take(&mut self.spawns), FxHashSet::default());
        let (count, side) = (spawns.len(), self.settings.min_radius());
        spawns.retain(|grain| taken.insert((grain.position / side).floor().as_ivec3()));
        self.stats.refused += (count - spawns.len()) as u64;
        spawns
    }

    fn submit_step(&mut self, world: &World, dt: f32, zones: &[Zone]) -> Result<(), Error> {
        let (spawns, shift, backlog) = (self.take_spawns(), self.shift(world), self.backlog());
        let spawned = Extent::of(&spawns);
        let extent = self.extent().with(spawned);
        let Self { gpu, settings, buffers, .. } = self;
        let gravity = world.gravity_at(-shift);
        let frame = Frame {
            settings,
            origin: self.origin,
            step: self.stats.steps + backlog as u64,
            dt,
            gravity,
            bounds: extent.bounds.shifted(-shift),
            max_speed: extent.max_speed,
            horizon: (backlog + 2) as f32 * dt,
        };
        let scene = self.scene.upload(gpu, buffers, world, &frame)?;
        let wanted = self.pace.searches(settings, dt);
        let work = Work {
            slots: extent.slots.min(settings.capacity),
            spawns: spawned.slots,
            proxies: scene.proxies,
            searches: self.budget.plan(wanted),
        };
        let substeps = work.searches * SUBSTEPS_PER_SEARCH;
        let h = dt / substeps as f32;
        let [push, learning, softening] = self.pace.rates(settings, h);
        let params = Params {
            gravity,
            h,
            push,
            learning,
            softening,
            interval: dt / work.searches as f32,
            substeps,
            quantum: settings.quantum(),
            margin: settings.margin(),
            min_radius: settings.min_radius(),
            level_radius: settings.level_radius(),
            levels: settings.levels(),
            max_push: (2.0 * settings.min_radius() * MIN_GRAVITY).sqrt(),
            surface: surface(&settings.material, &settings.material),
            wall_speed: scene.wall_speed,
            tree: scene.tree,
            spawn_count: work.spawns,
            zone_count: zones.len() as u32,
            proxy_count: work.proxies,
            capacity: settings.capacity,
            ..Params::default()
        };
        let zone_record =
            |&Zone { region: Region { pose, size }, kind, .. }: &Zone| records::Zone {
                rotation: pose.rotation,
                center: Vec3::from(pose.position) + shift,
                is_sink: (kind == ZoneKind::Sink).into(),
                half_size: 0.5 * size,
                count: 0,
            };
        buffers.write(gpu, Binding::Params, 0, &[params])?;
        buffers.write(gpu, Binding::Spawns, 0, &spawns)?;
        buffers.write(
            gpu,
            Binding::Zones,
            0,
            &zones.iter().map(zone_record).collect::<Vec<_>>(),
        )?;
        self.kernels.bind(gpu, buffers);

        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        encoder.clear_buffer(
            buffers.get(Binding::Counters),
            offset_of!(Counters, alive) as u64,
            None,
        );
        let descriptor = wgpu::ComputePassDescriptor {
            label: Some("grains"),
            timestamp_writes: self.timer.as_ref().map(Timer::writes),
        };
        self.kernels.encode_step(&mut encoder.begin_compute_pass(&descriptor), buffers, &work);
        let mut sources = vec![
            (buffers.get(Binding::Counters).clone(), size_of::<Counters>()),
            (buffers.get(Binding::Zones).clone(), zones.len() * size_of::<records::Zone>()),
            (buffers.get(Binding::Proxies).clone(), work.proxies as usize * size_of::<Proxy>()),
        ];
        sources.extend(self.timer.as_ref().map(|timer| timer.resolve(&mut encoder)));
        let zones = zones.iter().map(|zone| zone.user_data).collect();
        self.reports.submit(
            (gpu, &mut buffers.outbox),
            encoder,
            &sources,
            Submitted { dt, spawned, searches: work.searches, wanted_searches: wanted, zones },
        );
        Ok(())
    }

    /// `parts` are the bytes of the sources that `submit_step` lists.
    fn read_report(&mut self, step: Submitted, parts: &[Vec<u8>]) {
        let counters: Counters = pod_read_unaligned(&parts[0]);
        let zones: Vec<records::Zone> = pod_collect_to_vec(&parts[1]);
        self.zone_counts.extend(step.zones.into_iter().zip(zones.iter().map(|zone| zone.count)));
        self.scene.receive(self.stats.steps, &pod_collect_to_vec(&parts[2]));
        let [min, max] = counters
            .bounds
            .map(|it| (UVec3::from(it) ^ 1 << 31).as_ivec3().as_vec3() * self.settings.quantum());
        let bounds = if counters.alive > 0 { Bounds { min: -min, max } } else { Bounds::EMPTY };
        self.known = Extent { slots: counters.count, bounds, max_speed: counters.max_speed };
        self.pace.learn(counters.loads as f32 / counters.alive.max(1) as f32, step.dt);
        let gpu_time = self.timer.as_ref().map(|timer| timer.read(&parts[3]));
        gpu_time.into_iter().for_each(|time| self.budget.learn(time, step.searches));
        self.stats = GrainStats {
            steps: self.stats.steps + 1,
            count: counters.alive,
            contacts: counters.loaded_contacts,
            max_overlap: counters.max_overlap,
            max_speed: counters.max_speed,
            substeps: step.searches * SUBSTEPS_PER_SEARCH,
            cut_substeps: (step.wanted_searches - step.searches) * SUBSTEPS_PER_SEARCH,
            gpu_time,
            crowded: counters.crowded,
            lost: self.stats.lost + u64::from(counters.lost),
            refused: self.stats.refused + u64::from(counters.refused),
        };
    }
}
