//! The systems that step the grains with the default world, in the order in which they run.

use bevy::prelude::*;
use bevy::render::renderer::{RenderDevice, RenderQueue};
use cairn_grains::{Gpu, Region, Zone, ZoneKind};

use super::components::*;
use super::set::{Grains, Status};
use crate::budget::{FrameBudget, PhysicsBudget};
use crate::engine::entity;
use crate::error::{Faults, PhysicsFaults};
use crate::sync::Hierarchy;
use crate::worlds::Worlds;

/// Physics drops its steps while the GPU is this many seconds behind.
const MAX_LAG: f32 = 0.11;

/// Steps that the game takes by hand cannot be dropped, and wait when it is this many behind.
const MAX_LAG_BY_HAND: f32 = 1.0;

/// Whether the renderer has flushed the grains' work since the last frame.
#[derive(Resource, Default)]
pub(super) struct RendererFlushed(pub bool);

/// Makes the set of a new [`Grains`], on the renderer's device if there is one.
pub(super) fn start(
    mut grains: If<ResMut<Grains>>,
    worlds: Res<Worlds>,
    renderer: (Option<Res<RenderDevice>>, Option<Res<RenderQueue>>),
) {
    if !matches!(grains.status, Status::New) {
        return;
    }
    let gpu = match renderer {
        (Some(device), Some(queue)) => {
            Ok(Gpu { device: device.wgpu_device().clone(), queue: (**queue.0).clone() })
        }
        _ => Gpu::request(),
    };
    let origin = worlds.origin() + Vec3A::from(grains.center);
    grains.status = match gpu
        .and_then(|gpu| cairn_grains::Grains::new(&gpu, grains.settings.clone(), origin))
    {
        Ok(set) => Status::Running(Box::new(set)),
        Err(cause) => Status::Failed(Some(cause)),
    };
}

/// Takes in what the GPU has finished, tells the budget if it is behind, and reports a failure.
pub(super) fn receive(
    grains: Option<ResMut<Grains>>,
    mut counts: Query<(&mut GrainCount, Has<GrainSink>)>,
    (mut frame, mut faults): (ResMut<FrameBudget>, ResMut<Faults>),
    worlds: Res<Worlds>,
) {
    frame.is_gpu_behind = false;
    let Some(grains) = grains.map(ResMut::into_inner) else { return };
    grains.attempt(cairn_grains::Grains::receive);
    match &mut grains.status {
        Status::Running(set) => {
            frame.is_gpu_behind = set.lag() >= MAX_LAG;
            grains.origin = (set.origin() - worlds.origin()).into();
            for (zone, count) in set.drain_zone_counts() {
                if let Some((mut total, is_sink)) =
                    entity(zone).and_then(|it| counts.get_mut(it).ok())
                {
                    let before = if is_sink { total.0 } else { 0 };
                    total.set_if_neq(GrainCount(before + u64::from(count)));
                }
            }
        }
        Status::Failed(cause) => {
            grains.additions = Vec::new();
            cause.take().into_iter().for_each(|cause| faults.refuse("Grains", cause));
        }
        Status::New => {}
    }
}

pub(super) fn push_bodies(mut grains: If<ResMut<Grains>>, mut worlds: ResMut<Worlds>) {
    let world = &mut worlds.states.default;
    if let Some((set, time)) = grains.running_mut().zip(world.step) {
        set.push_bodies(&mut world.engine, time.delta_secs());
    }
}

/// Adds the grains of the fills and the emitters.
pub(super) fn emit(
    mut grains: If<ResMut<Grains>>,
    fills: Query<(Entity, &GrainFill, &GrainSource)>,
    mut emitters: Query<(Entity, &mut GrainEmitter, &GrainSource)>,
    (worlds, hierarchy): (Res<Worlds>, Hierarchy),
    (mut faults, mut commands): (PhysicsFaults, Commands),
) {
    let world = &worlds.states.default;
    let Some((set, time)) = grains.running_mut().zip(world.step) else { return };
    for (entity, &GrainFill(size), source) in &fills {
        let filled = set.fill(
            &Region::new(hierarchy.pose_of(entity), size),
            &source.for_engine(),
            &world.engine,
        );
        if faults.check::<GrainFill, _>(entity, filled).is_some() {
            commands.entity(entity).try_remove::<GrainFill>();
        }
    }
    for (entity, mut emitter, source) in &mut emitters {
        let GrainEmitter { size, rate, progress } = emitter.bypass_change_detection();
        let region = Region::new(hierarchy.pose_of(entity), Vec3::new(size.x, 0.0, size.y));
        let poured = set.pour(
            progress,
            &region,
            &source.for_engine(),
            *rate * time.delta_secs(),
            &world.engine,
        );
        faults.check::<GrainEmitter, _>(entity, poured);
    }
}

/// Hands the step that the world has taken to the GPU.
pub(super) fn advance(
    mut grains: If<ResMut<Grains>>,
    boxes: Query<(Entity, AnyOf<(&GrainSink, &GrainSensor)>)>,
    (worlds, hierarchy): (Res<Worlds>, Hierarchy),
    budget: Res<PhysicsBudget>,
    mut faults: ParamSet<(PhysicsFaults, ResMut<Faults>)>,
) {
    let world = &worlds.states.default;
    let Some(time) = world.step else { return };
    let zone = |(entity, (sink, sensor)): (Entity, (Option<&GrainSink>, Option<&GrainSensor>))| {
        let (kind, size) =
            sink.map(|it| (ZoneKind::Sink, it.0)).or(sensor.map(|it| (ZoneKind::Sensor, it.0)))?;
        let region = Region::new(hierarchy.pose_of(entity), size);
        faults.p0().check::<GrainCount, _>(entity, region.check())?;
        Some(Zone { region, kind, user_data: entity.to_bits() })
    };
    let zones: Vec<_> = boxes.iter().filter_map(zone).collect();
    let (additions, wants_copy) =
        (std::mem::take(&mut grains.additions), std::mem::take(&mut grains.wants_copy));
    grains.attempt(|set| {
        for batch in additions {
            set.add(batch, &world.engine)
                .unwrap_or_else(|cause| faults.p1().refuse("Grains::add", cause));
        }
        if set.lag() >= MAX_LAG_BY_HAND {
            set.wait()?;
        }
        set.set_time_limit(budget.limit(time.delta()).filter(|_| budget.is_strict()));
        set.step(&world.engine, time.delta_secs(), &zones)?;
        if wants_copy { set.request_copy() } else { Ok(()) }
    });
}

/// Hands the frame's work to the GPU, if there is no renderer to do that, or it has stopped.
pub(super) fn flush(grains: Option<ResMut<Grains>>, mut renderer: ResMut<RendererFlushed>) {
    if let (false, Some(mut grains)) = (std::mem::take(&mut renderer.0), grains) {
        grains.attempt(cairn_grains::Grains::flush);
    }
}
