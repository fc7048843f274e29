#!/usr/bin/env bash
# Runs one scene natively, in a debug and a release build, as WebAssembly under Node, and on aarch64 under QEMU, and
# compares the state hashes. It needs Node, Debian's qemu-user and gcc-aarch64-linux-gnu, and Rust's targets
# wasm32-unknown-unknown and aarch64-unknown-linux-gnu. CROSS_CARGO names another cargo for those two, such as the one
# in conda-forge's `rust` with its `rust-std-…` packages, from 1.94 on.
set -euo pipefail
cd "$(dirname "$0")"
steps="${1:-600}"
target="$(cargo metadata --no-deps --format-version 1 | node -p 'JSON.parse(fs.readFileSync(0)).target_directory')"
cross_cargo="$(command -v "${CROSS_CARGO:-cargo}")"
cross() {
    PATH="$(dirname "$cross_cargo"):$PATH" "$cross_cargo" build --quiet --release --ignore-rust-version \
        --target-dir "$target/cross" "$@"
}

release="$(cargo run --quiet --release -- "$steps")"
debug="$(cargo run --quiet --config profile.dev.package.cairn_physics.opt-level=0 \
    --config profile.dev.package.cairn_physics.debug-assertions=true \
    --config profile.dev.package.cairn_physics.overflow-checks=true \
    --target-dir "$target/unoptimised" -- "$steps")"
# With simd128, glam adds in the same order as it does with SSE2.
RUSTFLAGS="-C target-feature=+simd128" cross --lib --target wasm32-unknown-unknown
wasm="$(node -p '
    const module = new WebAssembly.Module(fs.readFileSync(process.argv[1]));
    const hash = new WebAssembly.Instance(module).exports.hash_after(Number(process.argv[2]));
    BigInt.asUintN(64, hash).toString(16).padStart(16, "0")
' "$target/cross/wasm32-unknown-unknown/release/cairn_portable.wasm" "$steps")"
CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
    cross --bin native_hash --target aarch64-unknown-linux-gnu
arm="$(qemu-aarch64 -L /usr/aarch64-linux-gnu "$target/cross/aarch64-unknown-linux-gnu/release/native_hash" "$steps")"

printf 'release %s\ndebug   %s\nwasm32  %s\naarch64 %s\n' "$release" "$debug" "$wasm" "$arm"
[[ $release == "$debug" && $release == "$wasm" && $release == "$arm" ]]
