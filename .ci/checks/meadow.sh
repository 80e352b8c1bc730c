#!/usr/bin/env bash
# The outside vectors, the deep room, and the recorded scenarios against a node with default flags.
source "$(dirname "$0")/../lib.sh"

command -v node >/dev/null || apt_install nodejs
build_binaries

# ignored_test NAME: runs that test from the workspace's build, and fails unless it ran.
ignored_test() {
  cargo test --workspace --locked --test it --test vectors -- --ignored --exact "$1" >"$SCRATCH/log" 2>&1 || {
    cat "$SCRATCH/log"
    return 1
  }
  grep -F "test $1 ... ok" "$SCRATCH/log"
}
JCS_VECTORS=$SHARED/vectors/jcs ignored_test canonical::outside_vectors
MEADOW_VECTORS=$SHARED/vectors/meadow ignored_test every_vector_passes
ignored_test durability::a_room_100_000_events_deep_goes_on_after_a_restart

start_server url target/debug/meadow-node --listen 127.0.0.1:0 --data "$SCRATCH/node"
# shellcheck disable=SC2154  # set by start_server
"$SHARED/tools/meadow-replay" "$url" "$SHARED/vectors/meadow-api"
