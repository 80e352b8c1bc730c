#!/usr/bin/env bash
# The linters of the shell, Python and JavaScript scripts. Those that need their own packages are checked where they run.
source "$(dirname "$0")/../lib.sh"

apt_install shellcheck
shellcheck --external-sources --source-path SCRIPTDIR .ci/run .ci/bench .ci/installs .ci/test-binary .ci/lib.sh .ci/checks/*.sh

python_env python ruff mypy 'mcp>=2,<3' 'websockets>=15' cryptography
scripts=(.ci/faults .ci/fleet .ci/checks/mcp)
"$TOOLS/python/bin/ruff" check --no-cache --line-length 120 "${scripts[@]}"
"$TOOLS/python/bin/ruff" format --no-cache --line-length 120 --check "${scripts[@]}"
"$TOOLS/python/bin/mypy" --strict --cache-dir "$SCRATCH/mypy" "${scripts[@]}"

# Without Bun itself, which only .ci/bench needs.
cd crates/hedgerow-bench/peers
npm install --omit optional --no-audit --no-fund --no-package-lock --ignore-scripts --silent
node_modules/.bin/eslint --max-warnings 0 .
node_modules/.bin/tsc
