"""Runs the fault campaign, or the parts named. Without --full it is brief, and leaves out what needs long waits."""

import importlib
import resource
import sys
import time

BRIEF = ["crashes", "disk", "damage", "descriptors", "limits"]
PARTS = [*BRIEF, "slow", "schemas", "soak"]


def main() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    named = [word for word in sys.argv[1:] if word != "--full"]
    if not set(named) <= set(PARTS):
        sys.exit(f"usage: faults.sh [--full] [{'|'.join(PARTS)}]...")
    full = "--full" in sys.argv
    for part in named or (PARTS if full else BRIEF):
        started = time.monotonic()
        print(part)
        importlib.import_module(part).check(full)
        print(f"  passed in {time.monotonic() - started:.0f} s")


if __name__ == "__main__":
    main()
