#!/usr/bin/env bash
# Makes the guide's game in an empty folder, as a new user would, and runs a scene in it: once from the
# packaged crates and once from a git URL. It tests what is committed, and needs no window.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout="$PWD"
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/cairn/target}"
scratch="$(mktemp -d)"
trap 'rm -r "$scratch"' EXIT

# The blocks of one language in a page.
blocks() { sed -n "/^\`\`\`$1/,/^\`\`\`\$/{/^\`\`\`/!p}" "$checkout/$2"; }

# Takes a name, the source of bevy_cairn, and anything more for the manifest.
try_game() {
    mkdir -p "$scratch/$1/src/bin"
    cd "$scratch/$1"
    printf '[package]\nname = "game"\nedition = "2024"\n\n' >Cargo.toml
    blocks toml docs/guide.md | sed "s|path = \"[^\"]*\"|$2|" >>Cargo.toml
    echo "$3" >>Cargo.toml
    blocks rust,no_run docs/guide.md >src/main.rs
    blocks rust,no_run README.md >src/bin/scene.rs
    cp "$checkout/Cargo.lock" .
    cargo build
    cargo run --bin scene | grep "come to rest"
    echo "The game from $1 builds, and its scene runs."
}

crates=(cairn_ccp cairn_physics cairn_grains bevy_cairn_derive bevy_cairn)
version="$(cargo pkgid bevy_cairn | sed 's/.*[#@]//')"
cargo package --no-verify "${crates[@]/#/--package=}"
patches="[patch.crates-io]"
for crate in "${crates[@]}"; do
    tar -xf "$CARGO_TARGET_DIR/package/$crate-$version.crate" -C "$scratch"
    patches+=$'\n'"$crate = { path = \"../$crate-$version\" }"
done

try_game packages "version = \"$version\"" "$patches"
try_game git "git = \"file://$checkout\"" ""
