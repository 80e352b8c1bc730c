"""Runs the fleet's checks, or those named: tests, conformance, migration, faults."""

import asyncio
import os
import subprocess
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

from faults import check_faults, check_migration
from services import Nats, Postgres, Relay, free_port, round_robin

# These look into a relay's own folder, or count on an exact and instant measure of storage.
NEED_A_FOLDER = ["no_key_is_on_disk", "a_backup_is", "metrics_and_files", "a_full_relay", "share_the_folder"]
# A run of hub-check has a time limit that is meant for a release build, so these get runs of their own.
SLEEPING_CASES = ["limit-online-window", "limit-token-lifetime"]


def check_tests(postgres: Postgres, nats: Nats) -> None:
    """The tests of the store and the server once more, on PostgreSQL."""
    skipped = [word for name in NEED_A_FOLDER for word in ("--skip", name)]
    runs = [("hedgerow-store", ["--ignored"]), ("meshkore-server", ["--include-ignored", *skipped])]
    with Nats() as other_nats:
        urls = {"POSTGRES": postgres.url, "NATS": nats.url, "OTHER_NATS": other_nats.url}
        environment = os.environ | {f"HEDGEROW_TEST_{name}": url for name, url in urls.items()}
        for package, filters in runs:
            subprocess.run([".ci/test-binary", package, *filters], env=environment, check=True)


async def check_conformance(postgres: Postgres, nats: Nats) -> None:
    """The protocols' black-box checks, through a round-robin proxy over two relays."""
    async with AsyncExitStack() as stack:

        async def fleet(name: str, *flags: str) -> str:
            port = free_port()
            url = f"http://127.0.0.1:{port}"
            shared = ["--database", postgres.new_database(name), "--nats", nats.url, "--public-url", url, *flags]
            relays = [stack.enter_context(Relay(*shared)).port for _ in range(2)]
            stack.callback((await round_robin(port, relays)).close)
            return url

        plain = await fleet("plain")
        unlimited = await fleet("unlimited", "--no-rate-limits", "--allow-private-webhooks")
        hasty = await fleet("hasty", "--online-secs", "3", "--token-secs", "3")
        tools = Path(os.environ["SHARED"], "tools")
        commands = [["cluster-check", plain], ["hub-check", unlimited, "--guarded", plain]]
        commands += [["hub-check", unlimited, "--short-clock", hasty, "--only", case] for case in SLEEPING_CASES]
        for command in commands:
            check = await asyncio.create_subprocess_exec(sys.executable, tools / command[0], *command[1:])
            assert await check.wait() == 0, f"{command[0]} failed"


def main() -> None:
    wanted = sys.argv[1:] or ["tests", "conformance", "migration", "faults"]
    with tempfile.TemporaryDirectory() as folder:
        postgres, nats = Postgres(Path(folder)), Nats()
        with postgres, nats:
            if "tests" in wanted:
                check_tests(postgres, nats)
            if "conformance" in wanted:
                asyncio.run(check_conformance(postgres, nats))
            if "migration" in wanted:
                asyncio.run(check_migration(postgres, nats, Path(folder, "relay")))
            if "faults" in wanted:
                asyncio.run(check_faults(postgres, nats))


if __name__ == "__main__":
    main()
