#!/usr/bin/env bash
# Many relays as one, on Debian's PostgreSQL and NATS. Arguments go to .ci/fleet/run.py.
source "$(dirname "$0")/../lib.sh"

apt_install postgresql nats-server
python_env websockets 'websockets>=15'
build_binaries
"$TOOLS/websockets/bin/python" .ci/fleet/run.py "$@"
