#!/usr/bin/env bash
# The servers under crashes, full disks, damaged files and hostile clients. Arguments go to .ci/faults/campaign.py.
# BINARIES names another folder than target/debug.
source "$(dirname "$0")/../lib.sh"

packages=(cryptography 'websockets>=15')
[[ ! " $* " =~ " "(--full|schemas)" " ]] || packages+=('schemathesis>=4,<5')
python_env faults "${packages[@]}"
[[ -v BINARIES ]] || build_binaries
PYTHONPATH=.ci/fleet "$TOOLS/faults/bin/python" -Bu .ci/faults/campaign.py "$@"
