#!/usr/bin/env bash
# Runs every example. Each checks its own outcome.
source "$(dirname "$0")/../lib.sh"

build_binaries
for source in examples/*.rs; do
  name=$(basename "$source" .rs)
  echo "-- $name"
  timeout 60 "target/debug/examples/$name"
done
