"""PostgreSQL, NATS and relays as processes of this script, on loopback and in a folder of their own."""

import asyncio
import itertools
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

RELAY = os.environ.get("RELAY", "target/debug/meshkore-relay")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(is_so: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)


class Service:
    """A process with its children, which can be killed and started again on the same port."""

    def __init__(self, port: int, command: list[str], **options: Any) -> None:
        self.port, self.command, self.options = port, command, options
        self.process: subprocess.Popen[bytes] | None = None

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def spawn(self, stdout: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        self.process = subprocess.Popen(self.command, stdout=stdout, **self.options)
        return self.process

    def start(self) -> None:
        self.spawn()
        wait_until(self.is_ready, self.command[0])

    def kill(self, how: signal.Signals = signal.SIGKILL) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait()
        self.process = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class Postgres(Service):
    def __init__(self, folder: Path) -> None:
        self.bin = max(Path("/usr/lib/postgresql").glob("*/bin"))
        # It refuses to run as root.
        owner: dict[str, Any] = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(folder, "postgres")
        data, port = str(folder / "postgres"), free_port()
        setup = [str(self.bin / "initdb"), "-D", data, "-U", "relay", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(setup, check=True, stdout=subprocess.DEVNULL, **owner)
        command = [str(self.bin / "postgres"), "-D", data, "-p", str(port), "-h", "127.0.0.1", "-k", ""]
        super().__init__(port, command, stderr=subprocess.DEVNULL, **owner)
        self.url = f"postgres://relay@127.0.0.1:{port}"

    def is_ready(self) -> bool:
        return (
            subprocess.run([self.bin / "pg_isready", "-q", "-d", f"{self.url}/postgres"], check=False).returncode == 0
        )

    def kill(self, how: signal.Signals = signal.SIGQUIT) -> None:
        """SIGQUIT ends all of its processes at once, with no checkpoint: the next start recovers from the log."""
        super().kill(how)

    def new_database(self, name: str) -> str:
        subprocess.run([self.bin / "psql", "-q", f"{self.url}/postgres", "-c", f"CREATE DATABASE {name}"], check=True)
        return f"{self.url}/{name}"


class Nats(Service):
    def __init__(self) -> None:
        port = free_port()
        binary = os.environ.get("NATS_SERVER") or shutil.which("nats-server") or "/usr/sbin/nats-server"
        command = [binary, "-a", "127.0.0.1", "-p", str(port), "--user", "relay", "--pass", "p@ss"]
        super().__init__(port, command, stderr=subprocess.DEVNULL)
        self.url = f"nats://relay:p%40ss@127.0.0.1:{port}"


class Relay(Service):
    def __init__(self, *flags: str) -> None:
        port = free_port()
        super().__init__(port, [RELAY, "--listen", f"127.0.0.1:{port}", "--log", "warn", *flags])


async def round_robin(port: int, backends: list[int]) -> asyncio.Server:
    """Gives each new connection to the next backend."""
    turns = itertools.cycle(backends)
    # The loop holds a task only weakly.
    serving: set[object] = set()

    async def pour(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        try:
            while chunk := await source.read(1 << 16):
                sink.write(chunk)
                await sink.drain()
            sink.write_eof()
        except OSError:
            sink.close()

    async def serve(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        serving.add(asyncio.current_task())
        from_relay, to_relay = await asyncio.open_connection("127.0.0.1", next(turns))
        await asyncio.gather(pour(from_client, to_relay), pour(from_relay, to_client))
        to_client.close()
        to_relay.close()

    return await asyncio.start_server(serve, "127.0.0.1", port, backlog=1024)
