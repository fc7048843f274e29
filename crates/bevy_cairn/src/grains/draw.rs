//! Draws the grains from their buffer on the GPU, with Bevy's standard material.
//!
//! One mesh holds a *batch* of unit balls, and its vertex shader puts each where a grain is. Each
//! batch is an entity, whose `MeshTag` is the index of its first grain.

use bevy::asset::embedded_asset;
use bevy::camera::visibility::NoFrustumCulling;
use bevy::mesh::MeshTag;
use bevy::pbr::{ExtendedMaterial, MaterialExtension};
use bevy::prelude::*;
use bevy::render::render_resource::{AsBindGroup, Buffer};
use bevy::render::{MainWorld, RenderApp};
use bevy::shader::ShaderRef;

use super::set::Grains;
use super::step::RendererFlushed;
use crate::origin::IgnoreOrigin;
use crate::time::{Physics, PhysicsTime};

const BATCH: u32 = 1024;

const SHADER: &str = "embedded://bevy_cairn/grains/draw.wgsl";

type GrainMaterial = ExtendedMaterial<StandardMaterial, PlaceGrains>;

#[derive(Asset, AsBindGroup, Clone, TypePath)]
struct PlaceGrains {
    #[storage(100, read_only, buffer)]
    grains: Buffer,
}

impl MaterialExtension for PlaceGrains {
    fn vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn prepass_vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn deferred_vertex_shader() -> ShaderRef {
        SHADER.into()
    }
}

/// What the batches of one set of grains share.
struct Look {
    buffer: Buffer,
    mesh: Handle<Mesh>,
    material: Handle<GrainMaterial>,
}

pub(super) fn plugin(app: &mut App) {
    embedded_asset!(app, "draw.wgsl");
    app.add_plugins(MaterialPlugin::<GrainMaterial>::default())
        .add_systems(PostUpdate, keep_batches.before(TransformSystems::Propagate));
    if let Some(render_app) = app.get_sub_app_mut(RenderApp) {
        render_app.add_systems(ExtractSchedule, publish);
    }
}

/// Keeps as many batches as the grains need, at the grains' origin.
fn keep_batches(
    grains: Option<Res<Grains>>,
    mut batches: Query<(Entity, &MeshTag, &MeshMaterial3d<GrainMaterial>, &mut Transform)>,
    (mut meshes, mut materials): (ResMut<Assets<Mesh>>, ResMut<Assets<GrainMaterial>>),
    mut look: Local<Option<Look>>,
    mut commands: Commands,
) {
    let Some((grains, set)) = grains.as_ref().and_then(|it| Some((it, it.running()?))) else {
        *look = None;
        return batches.iter().for_each(|(entity, ..)| commands.entity(entity).despawn());
    };
    look.take_if(|look| *look.buffer != *set.buffer());
    let Look { mesh, material, .. } = look.get_or_insert_with(|| {
        let buffer = Buffer::from(set.buffer().clone());
        let base = StandardMaterial { perceptual_roughness: 0.7, ..default() };
        let material = materials
            .add(GrainMaterial { base, extension: PlaceGrains { grains: buffer.clone() } });
        Look { buffer, mesh: meshes.add(batch_mesh(set.settings().capacity)), material }
    });
    let place = Transform::from_translation(grains.origin);
    let mut is_missing = vec![true; set.slots().div_ceil(BATCH) as usize];
    for (entity, first, own, mut transform) in &mut batches {
        match is_missing.get_mut((first.0 / BATCH) as usize).filter(|_| own.0 == *material) {
            Some(is_missing) => (*is_missing, _) = (false, transform.set_if_neq(place)),
            None => commands.entity(entity).despawn(),
        }
    }
    for (index, _) in (0..).zip(is_missing).filter(|&(_, is_missing)| is_missing) {
        let visuals =
            (Mesh3d(mesh.clone()), MeshMaterial3d(material.clone()), MeshTag(index * BATCH));
        commands.spawn((visuals, place, NoFrustumCulling, IgnoreOrigin));
    }
}

/// Unit balls, whose vertex colours are their indices. They are the coarser, the more grains there
/// can be.
fn batch_mesh(capacity: u32) -> Mesh {
    let subdivisions = u32::from(capacity <= 200_000) + u32::from(capacity <= 20_000);
    let ball = Sphere::new(1.0).mesh().kind(bevy::mesh::SphereKind::Ico { subdivisions }).build();
    let ball = ball.with_removed_attribute(Mesh::ATTRIBUTE_UV_0);
    let mut batch = ball.clone();
    (1..BATCH).for_each(|_| _ = batch.merge(&ball));
    let indices =
        (0..BATCH).flat_map(|index| std::iter::repeat_n([index as f32; 4], ball.count_vertices()));
    batch.with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, indices.collect::<Vec<_>>())
}

/// Hands the frame's steps to the GPU, and brings the buffer up to date. With pipelined rendering,
/// only at extraction is the renderer sure not to be drawing, or configuring a surface.
fn publish(mut world: ResMut<MainWorld>) {
    world.insert_resource(RendererFlushed(true));
    let fixed = world.get_resource::<Time<Fixed>>().map_or(1.0, Time::overstep_fraction);
    let physics = world.get_resource::<Time<Physics>>().filter(|time| !time.is_paused());
    let lag = physics.map_or(0.0, |time| time.delta_secs() * (1.0 - fixed));
    if let Some(mut grains) = world.get_resource_mut::<Grains>() {
        let lag = if grains.is_interpolated { lag } else { 0.0 };
        grains.bypass_change_detection().attempt(|set| set.publish(lag).and_then(|()| set.flush()));
    }
}
