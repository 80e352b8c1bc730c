#!/usr/bin/env bash
# Runs each fuzz target (or those named) for FUZZ_SECONDS, two at a time. `fuzz.sh --build` only builds them.
source "$(dirname "$0")/../lib.sh"

export PATH=$TOOLS/bin:$PATH
command -v cargo-fuzz >/dev/null || cargo install cargo-fuzz --locked --debug --quiet --root "$TOOLS"

cargo fuzz build --sanitizer none --codegen-units 16
[[ ${1:-} != --build ]] || exit 0
FUZZ_BINARIES=fuzz/target/$(rustc --print host-tuple)/release
export FUZZ_BINARIES FUZZ_SECONDS=${FUZZ_SECONDS:-10}

run_target() {
  mkdir -p "fuzz/corpus/$1" "fuzz/artifacts/$1"
  if "$FUZZ_BINARIES/$1" -max_total_time="$FUZZ_SECONDS" -timeout=10 -dict=fuzz/json.dict \
    -artifact_prefix="fuzz/artifacts/$1/" "fuzz/corpus/$1" >"$SCRATCH/$1.log" 2>&1; then
    echo "$1: $(tail -n 1 "$SCRATCH/$1.log")"
  else
    tail -n 40 "$SCRATCH/$1.log"
    return 1
  fi
}
export -f run_target

if (($#)); then printf '%s\n' "$@"; else cargo fuzz list; fi | xargs -P 2 -I {} bash -c 'run_target {}'
