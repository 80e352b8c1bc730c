#!/usr/bin/env bash
# The black-box check of the cluster protocol, against a relay with default flags.
source "$(dirname "$0")/../lib.sh"

python_env websockets 'websockets>=15'
build_binaries
start_server relay target/debug/meshkore-relay --listen 127.0.0.1:0 --data "$SCRATCH/relay"
# shellcheck disable=SC2154  # set by start_server
"$TOOLS/websockets/bin/python" "$SHARED/tools/cluster-check" "$relay"
