//! Tests that need an adapter, which may be a software one: `cargo test -p cairn_grains -- --ignored`.

/// Declares tests that plain `cargo test` leaves out.
macro_rules! gpu_tests {
    ($($test:item)*) => {
        $(#[test] #[ignore = "needs a GPU adapter"] $test)*
    };
}

mod rig;

mod bodies;
mod colliders;
mod contacts;
mod piles;
mod traffic;
