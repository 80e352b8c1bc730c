#!/usr/bin/env bash
# The pure crates build for the browser.
source "$(dirname "$0")/../lib.sh"

rustup target add wasm32-unknown-unknown
cargo build --locked --quiet --target wasm32-unknown-unknown -p jcs-sign -p props-merge -p meshkore-wire -p meadow-events
