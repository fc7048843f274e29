//! Writes binary glTF (`.glb`) files, for the examples that make the levels.

use bevy::mesh::{Indices, PrimitiveTopology};
use bevy::prelude::*;
use serde_json::{Value, json};

/// A binary glTF file in the making.
#[derive(Default)]
pub struct Glb {
    /// The binary chunk, which holds the data of all meshes.
    bytes: Vec<u8>,
    views: Vec<Value>,
    accessors: Vec<Value>,
    meshes: Vec<Value>,
    materials: Vec<Value>,
}

impl Glb {
    /// Appends `bytes` with a buffer view and this accessor for them, and returns the accessor's
    /// index.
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

    /// Adds a mesh with a material of this colour, and returns the mesh's index.
    pub fn mesh(&mut self, name: &str, mesh: &Mesh, [r, g, b]: [f32; 3]) -> usize {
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

    /// The bytes of the file, with one scene that holds these nodes.
    pub fn finish(self, nodes: Vec<Value>) -> Vec<u8> {
        let document = json!({
            "asset": {"version": "2.0", "generator": env!("CARGO_CRATE_NAME")},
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
