#!/usr/bin/env bash
# Both generations of the official A2A client for Python, against `mesh-agent serve`.
source "$(dirname "$0")/../lib.sh"

python_env a2a-1 'a2a-sdk[http-server]>=1,<2' uvicorn ruff mypy
python_env a2a-0.3 'a2a-sdk>=0.3,<0.4'
clients=.ci/checks/a2a
peer=crates/hedgerow-bench/peers/sdk_echo.py
"$TOOLS/a2a-1/bin/ruff" check --no-cache --line-length 120 $clients $peer
"$TOOLS/a2a-1/bin/ruff" format --no-cache --line-length 120 --check $clients $peer
mypy=("$TOOLS/a2a-1/bin/mypy" --strict --cache-dir "$SCRATCH/mypy")
"${mypy[@]}" $clients/client_1.py $peer
"${mypy[@]}" --python-executable "$TOOLS/a2a-0.3/bin/python" $clients/client_0_3.py

build_binaries
agent=(target/debug/mesh-agent --home "$SCRATCH/home")
start_server url "${agent[@]}" serve --listen 127.0.0.1:0 --config $clients/agent.toml
AGENT_TOKEN=$("${agent[@]}" token)
export AGENT_TOKEN
# shellcheck disable=SC2154  # set by start_server
"$TOOLS/a2a-1/bin/python" $clients/client_1.py "$url"
"$TOOLS/a2a-0.3/bin/python" $clients/client_0_3.py "$url"
