//! Encodes a step for the GPU, and reads its report.

use std::mem::offset_of;

use bytemuck::{pod_collect_to_vec, pod_read_unaligned};
use cairn_physics::{Error, World};
use glam::{UVec3, Vec3};

use super::Grains;
use crate::bounds::Bounds;
use crate::gpu::records::{self, Counters, Params, Proxy};
use crate::gpu::{Binding, Timer, Work};
use crate::pace::SUBSTEPS_PER_SEARCH;
use crate::scene::{Frame, surface};
use crate::settings::MIN_GRAVITY;
use crate::{Grain, GrainStats, Region, Zone, ZoneKind};

/// Upper bounds on some grains, with positions relative to the set's origin.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub slots: u32,
    bounds: Bounds,
    max_speed: f32,
}

impl Extent {
    pub fn of(grains: &[Grain]) -> Self {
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
pub(super) struct Submitted {
    pub dt: f32,
    /// The direction of gravity, or zero.
    down: Vec3,
    spawned: Extent,
    searches: u32,
    wanted_searches: u32,
    zones: Vec<u64>,
}

impl Grains {
    /// The grains as of the last report, with those that were added in the steps since.
    pub(super) fn extent(&self) -> Extent {
        self.reports.notes().fold(self.known, |all, step| all.with(step.spawned))
    }

    pub(super) fn submit_step(
        &mut self,
        world: &World,
        dt: f32,
        zones: &[Zone],
    ) -> Result<(), Error> {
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
            Submitted {
                dt,
                down: gravity.normalize_or_zero(),
                spawned,
                searches: work.searches,
                wanted_searches: wanted,
                zones,
            },
        );
        Ok(())
    }

    /// `parts` are the bytes of the sources that `submit_step` lists.
    pub(super) fn read_report(&mut self, step: Submitted, parts: &[Vec<u8>]) {
        let counters: Counters = pod_read_unaligned(&parts[0]);
        let zones: Vec<records::Zone> = pod_collect_to_vec(&parts[1]);
        self.zone_counts.extend(step.zones.into_iter().zip(zones.iter().map(|zone| zone.count)));
        self.scene.receive(self.stats.steps, &pod_collect_to_vec(&parts[2]));
        let [min, max] = counters
            .bounds
            .map(|it| (UVec3::from(it) ^ 1 << 31).as_ivec3().as_vec3() * self.settings.quantum());
        let bounds = if counters.alive > 0 { Bounds { min: -min, max } } else { Bounds::EMPTY };
        self.known = Extent { slots: counters.count, bounds, max_speed: counters.max_speed };
        let height = if bounds.is_empty() { 0.0 } else { bounds.size().dot(step.down.abs()) };
        let depth = height / (self.settings.min_radius() + self.settings.max_radius());
        self.pace.learn(counters.loads as f32 / counters.alive.max(1) as f32, depth, step.dt);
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
