#!/usr/bin/env bash
# The calls recorded between two reference nodes, and 50 seeds of the simulation.
source "$(dirname "$0")/../lib.sh"

# passes COUNT ARGUMENT...: runs the node's tests that these select, and fails unless COUNT of them passed.
passes() {
  local count=$1 output
  shift
  output=$(.ci/test-binary meadow-server "$@" 2>&1) || true
  grep -F "test result: ok. $count passed" <<<"$output" || {
    echo "$output"
    return 1
  }
}
MEADOW_TRANSCRIPT=$SHARED/vectors/meadow-peers/transcript.json passes 2 --ignored federation::transcript

MEADOW_SEEDS=0..25 passes 1 federation::simulation &
first_half=$!
MEADOW_SEEDS=25..50 passes 1 federation::simulation
wait "$first_half"
