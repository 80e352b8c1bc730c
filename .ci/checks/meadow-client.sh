#!/usr/bin/env bash
# The outside encryption vectors, through the client's receive path.
source "$(dirname "$0")/../lib.sh"

build_binaries
test=engine::tests::every_encryption_vector_passes
MEADOW_E2E_VECTORS=$SHARED/vectors/meadow-e2e \
  cargo test --workspace --locked --lib -- --ignored --exact "$test" >"$SCRATCH/log" 2>&1 || {
  cat "$SCRATCH/log"
  exit 1
}
grep -F "test $test ... ok" "$SCRATCH/log"
