#!/usr/bin/env bash
# The relay's pages: their scripts through ESLint and TypeScript, and each page in Chromium.
source "$(dirname "$0")/../lib.sh"

command -v "${CHROMIUM:-chromium}" >/dev/null || apt_install chromium
build_binaries
start_server RELAY_URL target/debug/meshkore-relay --listen 127.0.0.1:0 --data "$SCRATCH/relay" --no-rate-limits --log warn
export RELAY_URL

cd crates/meshkore-server
npm install --prefix tests/browser --no-audit --no-fund --no-package-lock --ignore-scripts --silent
PATH=$PWD/tests/browser/node_modules/.bin:$PATH
eslint --config tests/browser/eslint.config.js --max-warnings 0 src tests/browser
tsc --project tests/browser
node --test --test-reporter spec tests/browser/pages.test.js
