#!/usr/bin/env bash
# The black-box check of the hub, against the three relays that it asks for.
source "$(dirname "$0")/../lib.sh"

python_env websockets 'websockets>=15'
build_binaries
relay=(target/debug/meshkore-relay --listen 127.0.0.1:0 --log warn)
start_server main "${relay[@]}" --data "$SCRATCH/main" --no-rate-limits --allow-private-webhooks
start_server guarded "${relay[@]}" --data "$SCRATCH/guarded"
start_server short_clock "${relay[@]}" --data "$SCRATCH/short-clock" --online-secs 3 --token-secs 3
# shellcheck disable=SC2154  # set by start_server
"$TOOLS/websockets/bin/python" "$SHARED/tools/hub-check" "$main" --guarded "$guarded" --short-clock "$short_clock"
