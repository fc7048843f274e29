//! Writes `assets/playground.glb`, the level of the `playground` example.
//!
//! ```sh
//! cargo run --example make_playground
//! ```

#[path = "common/glb.rs"]
mod glb;

use bevy::prelude::*;
use serde_json::json;

const STONE: [f32; 3] = [0.55, 0.53, 0.48];
const PLASTER: [f32; 3] = [0.75, 0.66, 0.5];
const WOOD: [f32; 3] = [0.5, 0.25, 0.08];

fn main() -> std::io::Result<()> {
    let (mut glb, mut nodes) = (glb::Glb::default(), Vec::new());
    let lawn = Plane3d::default().mesh().size(200.0, 200.0).subdivisions(19).build();
    nodes.push(json!({"name": "Lawn", "mesh": glb.mesh("Grid", &lawn, [0.2, 0.36, 0.16])}));

    let mut block = |name: &str, size: [f32; 3], translation: [f32; 3], pitch: f32, colour| {
        let mesh = glb.mesh("Block", &Cuboid::from_size(size.into()).into(), colour);
        let rotation = Quat::from_rotation_x(pitch).to_array();
        nodes.push(
            json!({"name": name, "mesh": mesh, "translation": translation, "rotation": rotation}),
        );
    };
    for edge in [-99.0, 99.0] {
        block("Fence", [1.0, 3.0, 197.0], [edge, 1.5, 0.0], 0.0, STONE);
        block("Fence", [199.0, 3.0, 1.0], [0.0, 1.5, edge], 0.0, STONE);
    }
    // The way leads along −Z: a door, a crate, a lift, a terrace, and stairs down to the car.
    block("Wall", [4.0, 2.4, 0.3], [-2.7, 1.2, 0.0], 0.0, PLASTER);
    block("Wall", [4.0, 2.4, 0.3], [2.7, 1.2, 0.0], 0.0, PLASTER);
    block("Lintel", [1.4, 0.25, 0.3], [0.0, 2.275, 0.0], 0.0, PLASTER);
    block("Door", [1.25, 2.05, 0.06], [0.0, 1.075, 0.0], 0.0, WOOD);
    block("Table", [1.6, 0.8, 0.8], [-3.0, 0.4, -4.0], 0.0, STONE);
    for translation in
        [[0.0, 0.25, -4.0], [-3.4, 1.05, -4.0], [-2.7, 1.05, -4.0], [-3.05, 1.55, -4.0]]
    {
        block("Crate", [0.5; 3], translation, 0.0, WOOD);
    }
    block("Lift", [2.9, 0.2, 2.9], [0.0, 0.1, -8.5], 0.0, [0.8, 0.6, 0.05]);
    block("Terrace", [8.0, 3.0, 8.0], [0.0, 1.5, -14.0], 0.0, STONE);
    for step in (1..10u8).map(f32::from) {
        let height = 3.0 - 0.3 * step;
        block("Step", [3.0, height, 0.5], [0.0, height / 2.0, -17.75 - 0.5 * step], 0.0, STONE);
    }
    block("Beam", [3.0, 0.4, 1.5], [6.5, 1.4, -4.0], 0.0, PLASTER);
    block("Ramp", [5.0, 0.4, 8.0], [2.5, 0.55, -45.0], 0.2, STONE);

    for (name, translation) in
        [("Start", [0.0, 0.0, 4.0]), ("Dummy", [0.0, 3.0, -14.5]), ("Car", [2.5, 0.6, -26.0])]
    {
        nodes.push(json!({"name": name, "translation": translation}));
    }
    std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/playground.glb"), glb.finish(nodes))
}
