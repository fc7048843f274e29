//! Writes `assets/level.glb`, with meshes in the various forms in which tools export them.

use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;
use serde_json::{Value, json};

/// A binary glTF file in the making.
#[derive(Default)]
struct Glb {
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
    meshes: Vec<Value>,
    materials: Vec<Value>,
}

impl Glb {
    fn accessor(&mut self, bytes: impl Iterator<Item = u8>, mut accessor: Value) -> usize {
        let start = self.bytes.len();
        self.bytes.extend(bytes);
        self.views.push(
            json!({"buffer": 0, "byteOffset": start, "byteLength": self.bytes.len() - start}),
        );
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        accessor["bufferView"] = json!(self.views.len() - 1);
        self.accessors.push(accessor);
        self.accessors.len() - 1
    }

    fn mesh(&mut self, name: &str, mesh: &Mesh, [r, g, b]: [f32; 3]) -> usize {
        let mut attributes = json!({});
        for (key, attribute) in
            [("POSITION", Mesh::ATTRIBUTE_POSITION), ("NORMAL", Mesh::ATTRIBUTE_NORMAL)]
        {
            let values = mesh
                .attribute(attribute)
                .and_then(|values| values.as_float3())
                .expect("three floats");
            let bound = |pick| {
                values
                    .iter()
                    .map(|&value| Vec3::from(value))
                    .reduce(pick)
                    .map(|bound: Vec3| bound.to_array())
            };
            let (min, max) = (bound(Vec3::min as fn(_, _) -> _), bound(Vec3::max));
            let accessor = json!({"componentType": 5126, "type": "VEC3", "count": values.len(), "min": min, "max": max});
            attributes[key] = json!(
                self.accessor(values.as_flattened().iter().flat_map(|x| x.to_le_bytes()), accessor)
            );
        }
        let mode =
            if mesh.primitive_topology() == PrimitiveTopology::TriangleStrip { 5 } else { 4 };
        let mut primitive =
            json!({"attributes": attributes, "mode": mode, "material": self.materials.len()});
        if let Some(indices) = mesh.indices() {
            let (kind, width) =
                if matches!(indices, Indices::U16(_)) { (5123, 2) } else { (5125, 4) };
            let bytes = indices
                .iter()
                .flat_map(|index| (index as u32).to_le_bytes().into_iter().take(width));
            primitive["indices"] = json!(self.accessor(
                bytes,
                json!({"componentType": kind, "type": "SCALAR", "count": indices.len()})
            ));
        }
        let surface = json!({"baseColorFactor": [r, g, b, 1.0], "metallicFactor": 0.0});
        self.materials
            .push(json!({"name": "Paint", "doubleSided": true, "pbrMetallicRoughness": surface}));
        self.meshes.push(json!({"name": name, "primitives": [primitive]}));
        self.meshes.len() - 1
    }

    fn finish(self, nodes: Vec<Value>) -> Vec<u8> {
        let document = json!({
            "asset": {"version": "2.0", "generator": "make_level"},
            "scene": 0,
            "scenes": [{"nodes": (0..nodes.len()).collect::<Vec<_>>()}],
            "nodes": nodes,
            "meshes": self.meshes,
            "materials": self.materials,
            "accessors": self.accessors,
            "bufferViews": self.views,
            "buffers": [{"byteLength": self.bytes.len()}],
        });
        let mut text = document.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |length: usize| (length as u32).to_le_bytes();
        let header = [
            *b"glTF",
            word(2),
            word(28 + text.len() + self.bytes.len()),
            word(text.len()),
            *b"JSON",
        ];
        [header.as_flattened(), &text, &word(self.bytes.len()), b"BIN\0", &self.bytes].concat()
    }
}

/// Level within 6 m of the middle, and rising to 3 m at the corners of a 24 m square.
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
