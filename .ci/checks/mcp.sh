#!/usr/bin/env bash
# The official MCP client for Python drives two assistants through all three networks.
source "$(dirname "$0")/../lib.sh"

python_env python 'mcp>=2,<3'
build_binaries
start_server relay target/debug/meshkore-relay --listen 127.0.0.1:0 --data "$SCRATCH/relay" --log warn
start_server node target/debug/meadow-node --listen 127.0.0.1:0 --data "$SCRATCH/node"
start_server agent target/debug/mesh-agent --home "$SCRATCH/agent" serve --listen 127.0.0.1:0
# shellcheck disable=SC2154  # set by start_server
"$TOOLS/python/bin/python" .ci/checks/mcp/two_assistants.py target/debug/mesh-agent "$SCRATCH" "$relay" "$node" "$agent"
