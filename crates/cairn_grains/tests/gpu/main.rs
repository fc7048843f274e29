//! Tests that need an adapter, which may be a software one: `cargo test -p cairn_grains -- --ignored`.

mod rig;

mod bodies;
mod colliders;
mod contacts;
mod piles;
mod traffic;
