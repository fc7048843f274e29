//! Writes `assets/level.glb`, the level of the `level` example, with meshes in the various forms in
//! which tools export them.
//!
//! ```sh
//! cargo run --example make_level
//! ```

#[path = "common/glb.rs"]
mod glb;

use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;
use glb::Glb;
use serde_json::json;

/// The ground: level within 6 m of the middle, and rising to 3 m at the corners of a 24 m square.
fn bowl() -> Mesh {
    let flat = Plane3d::default().mesh().size(24.0, 24.0).subdivisions(23).build();
    let rise = |along: f32| (along.abs() - 6.0).max(0.0).powi(2) / 24.0;
    let points = flat
        .attribute(Mesh::ATTRIBUTE_POSITION)
        .and_then(|values| values.as_float3())
        .expect("positions");
    let points: Vec<_> = points.iter().map(|&[x, _, z]| [x, rise(x) + rise(z), z]).collect();
    flat.with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, points).with_computed_normals()
}

/// A strip from x = 2 to x = 5 that rises by 1.5 m, with a triangle of no area at its end.
fn ramp() -> Mesh {
    let steps = [0.0, 1.0, 2.0, 3.0].map(|step| [-1.0, 1.0].map(|z| [2.0 + step, 0.5 * step, z]));
    let points = [steps.as_flattened(), &[steps[3][1]]].concat();
    Mesh::new(PrimitiveTopology::TriangleStrip, default())
        .with_inserted_attribute(
            Mesh::ATTRIBUTE_NORMAL,
            vec![Vec3::new(-0.5, 1.0, 0.0).normalize(); points.len()],
        )
        .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, points)
}

fn main() -> std::io::Result<()> {
    let mut ring = Torus::new(0.6, 1.0).mesh().major_resolution(16).minor_resolution(8).build();
    let short = ring.indices().expect("indices").iter().map(|index| index as u16).collect();
    ring.insert_indices(Indices::U16(short));

    let mut glb = Glb::default();
    let ground = glb.mesh("Bowl", &bowl(), [0.25, 0.4, 0.2]);
    let ramp = glb.mesh("Slope", &ramp(), [0.5, 0.35, 0.2]);
    let block = glb.mesh(
        "Block",
        &Mesh::from(Cuboid::from_length(1.0)).with_duplicated_vertices(),
        [0.5, 0.5, 0.55],
    );
    let ring = glb.mesh("Torus", &ring, [0.7, 0.55, 0.1]);
    let cloth =
        glb.mesh("Cloth", &Plane3d::new(Vec3::Y, Vec2::new(1.0, 0.5)).into(), [0.6, 0.1, 0.1]);
    let nodes = vec![
        json!({"name": "Ground", "mesh": ground}),
        json!({"name": "Ramp", "mesh": ramp}),
        json!({"name": "Mirrored ramp", "mesh": ramp, "scale": [-1, 1, 1]}),
        json!({"name": "Pillar", "mesh": block, "translation": [-2, 1, -4], "scale": [1, 2, 1]}),
        json!({"name": "Crate", "mesh": block, "translation": [2, 0.5, -4]}),
        json!({"name": "Ring", "mesh": ring, "translation": [0, 0.2, 4]}),
        json!({"name": "Awning", "mesh": cloth, "translation": [0, 2, -4]}),
    ];
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/level.glb"), glb.finish(nodes))
}
