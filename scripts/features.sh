#!/usr/bin/env bash
# Checks that the libraries build with no feature, and with each feature alone.
set -euo pipefail
cd "$(dirname "$0")/.."
for crate in cairn_physics bevy_cairn; do
    features="$(sed -n '/^\[features\]/,/^\[dependencies\]/s/^\([a-z_-]*\) = .*/\1/p' "crates/$crate/Cargo.toml")"
    for feature in "" $features; do
        echo "$crate with [$feature]"
        cargo clippy --quiet --locked --package "$crate" --no-default-features --features "$feature" -- -D warnings
    done
done
