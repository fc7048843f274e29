// Puts each unit ball of a batch where its grain is, for the main pass, the prepasses and shadows.

#import bevy_pbr::{mesh_functions, view_transformations::position_world_to_clip}
#import bevy_render::globals::Globals
#ifdef PREPASS_PIPELINE
#import bevy_pbr::prepass_io::{Vertex, VertexOutput}
@group(0) @binding(1) var<uniform> globals: Globals;
#else
#import bevy_pbr::forward_io::{Vertex, VertexOutput}
#endif

struct Grain {
    position: vec3f,
    radius: f32,
    velocity: vec3f,
    id: u32,
    angular_velocity: vec3f,
    color: u32,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<storage, read> grains: array<Grain>;

@vertex
fn vertex(vertex: Vertex) -> VertexOutput {
    let index = mesh_functions::get_tag(vertex.instance_index) + u32(vertex.color.x);
    // A ball without a grain has no radius, and so covers no pixel.
    var grain = Grain();
    if index < arrayLength(&grains) {
        grain = grains[index];
    }
    let origin = mesh_functions::get_world_from_local(vertex.instance_index)[3].xyz;
    let position = origin + grain.position + grain.radius * vertex.position;
    let shade = 0.7 + 0.45 * f32((grain.id * 0x9e3779b1u) >> 24u) / 255.0;

    var out: VertexOutput;
    out.world_position = vec4f(position, 1.0);
    out.position = position_world_to_clip(position);
    out.color = vec4f(saturate(pow(unpack4x8unorm(grain.color).rgb, vec3f(2.2)) * shade), 1.0);
#ifndef PREPASS_PIPELINE
    out.world_normal = vertex.position;
#else ifdef NORMAL_PREPASS_OR_DEFERRED_PREPASS
    out.world_normal = vertex.position;
#endif
#ifdef PREPASS_PIPELINE
#ifdef MOTION_VECTOR_PREPASS
    out.previous_world_position = vec4f(position - grain.velocity * globals.delta_time, 1.0);
#endif
#endif
#ifdef UNCLIPPED_DEPTH_ORTHO_EMULATION
    out.unclipped_depth = out.position.z;
    out.position.z = min(out.position.z, 1.0);
#endif
#ifdef VERTEX_OUTPUT_INSTANCE_INDEX
    out.instance_index = vertex.instance_index;
#endif
    return out;
}
