#!/usr/bin/env bash
# Runs one scene natively, in a debug and a release build, and as WebAssembly under Node, and compares the
# state hashes. It needs Node and Rust's wasm32-unknown-unknown target. WASM_CARGO names another cargo for
# that target, such as the one in conda-forge's `rust` with `rust-std-wasm32-unknown-unknown`.
set -euo pipefail
cd "$(dirname "$0")"
steps="${1:-600}"
target="$(cargo metadata --no-deps --format-version 1 | node -p 'JSON.parse(fs.readFileSync(0)).target_directory')"
wasm_cargo="$(command -v "${WASM_CARGO:-cargo}")"

release="$(cargo run --quiet --release -- "$steps")"
debug="$(cargo run --quiet --config profile.dev.package.cairn_physics.opt-level=0 \
    --config profile.dev.package.cairn_physics.debug-assertions=true \
    --config profile.dev.package.cairn_physics.overflow-checks=true \
    --target-dir "$target/unoptimised" -- "$steps")"
# With simd128, glam adds in the same order as it does with SSE2.
PATH="$(dirname "$wasm_cargo"):$PATH" RUSTFLAGS="-C target-feature=+simd128" \
    "$wasm_cargo" build --quiet --release --lib --target wasm32-unknown-unknown --target-dir "$target/wasm"
wasm="$(node -p '
    const module = new WebAssembly.Module(fs.readFileSync(process.argv[1]));
    const hash = new WebAssembly.Instance(module).exports.hash_after(Number(process.argv[2]));
    BigInt.asUintN(64, hash).toString(16).padStart(16, "0")
' "$target/wasm/wasm32-unknown-unknown/release/cairn_portable.wasm" "$steps")"

printf 'release %s\ndebug   %s\nwasm32  %s\n' "$release" "$debug" "$wasm"
[[ $release == "$debug" && $release == "$wasm" ]]
