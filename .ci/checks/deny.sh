#!/usr/bin/env bash
# The dependencies' licences, sources and bans. `deny.sh advisories` also asks RustSec, which needs GitHub.
source "$(dirname "$0")/../lib.sh"

export PATH=$TOOLS/deny/bin:$PATH
if ! command -v cargo-deny >/dev/null; then
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$TOOLS/deny" --channel conda-forge cargo-deny
  else
    cargo install cargo-deny --locked --debug --quiet --root "$TOOLS/deny"
  fi
fi
cargo deny --locked check bans licenses sources "$@"
