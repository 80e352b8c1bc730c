"""The three servers as processes that can be starved and watched."""

import os
import subprocess
import tempfile
from pathlib import Path

from client import GONE, Client
from services import Service, free_port

BINARIES = Path(os.environ.get("BINARIES", "target/debug"))


def scratch() -> Path:
    return Path(tempfile.mkdtemp(dir=os.environ["SCRATCH"]))


class Server(Service):
    program: str
    health = "/health"
    # A route that takes a body, the most that it takes, and how long it waits for it.
    posted: str
    body_bytes: int
    body_seconds: int
    # A route with an answer of some size.
    document = "/openapi.json"
    unlimited: tuple[str, ...] = ()

    def __init__(self, *flags: str, data: Path | None = None) -> None:
        port, folder = free_port(), scratch()
        self.data, self.log = data or folder / "data", folder / "log"
        command = [str(BINARIES / self.program), *self.own_flags(folder), "--listen", f"127.0.0.1:{port}", *flags]
        # The allocator would otherwise reserve a GiB at a time, which a cap on memory counts as used.
        environment = os.environ | {"MIMALLOC_ARENA_RESERVE": "32MiB", "MESH_AGENT_HOME": str(self.data)}
        super().__init__(port, command, stderr=self.log.open("ab"), env=environment)

    def own_flags(self, folder: Path) -> list[str]:
        return ["--data", str(self.data)]

    def limited(self, *limits: str) -> "Server":
        """Under these options of prlimit."""
        self.command = ["prlimit", *limits, *self.command]
        return self

    def is_ready(self) -> bool:
        assert self.process and self.process.poll() is None, f"{self.program} ended: {self.log.read_text()[-500:]}"
        try:
            return Client(self.port).send(f"GET {self.health}").status > 0
        except GONE:
            return False

    def failure_to_start(self) -> str | None:
        """What it said as it gave up, or None if it serves."""
        self.log.write_text("")
        process = self.spawn(subprocess.PIPE)
        if process.stdout and process.stdout.readline():
            return None
        assert process.wait() == 1, self.log.read_text()
        self.process = None
        return self.log.read_text()

    def __exit__(self, *failure: object) -> None:
        has_died = self.process and self.process.poll() is not None
        self.kill()
        log = self.log.read_text()
        if failure[0]:
            print(f"the end of {self.program}'s log:\n{log[-1500:]}")
        assert not has_died and "panicked" not in log, f"{self.program} crashed: {log[-1500:]}"

    def proc(self, name: str) -> Path:
        assert self.process
        return Path(f"/proc/{self.process.pid}/{name}")

    def mib(self, field: str = "VmRSS") -> float:
        return int(self.proc("status").read_text().split(f"{field}:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        return sum(map(int, self.proc("stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

    def descriptors(self) -> int:
        return len(os.listdir(self.proc("fd")))


class Relay(Server):
    program, file, unlimited = "meshkore-relay", "relay.db", ("--no-rate-limits",)
    posted, body_bytes, body_seconds = "/agents/register", 256 << 10, 15


class Node(Server):
    program, file, unlimited, health = "meadow-node", "meadow.db", ("--no-write-limits",), "/healthz"
    posted, body_bytes, body_seconds = "/v2/rooms", 8 << 20, 20


class Agent(Server):
    program, document = "mesh-agent", "/.well-known/agent.json"
    posted, body_bytes, body_seconds = "/v1/cat", 1 << 20, 30

    def __init__(self, *flags: str, data: Path | None = None, settings: str = "") -> None:
        self.settings = settings
        super().__init__(*flags, data=data)

    def own_flags(self, folder: Path) -> list[str]:
        config = folder / "agent.toml"
        config.write_text(f"{self.settings}\n{Path(__file__).with_name('agent.toml').read_text()}")
        return ["serve", "--config", str(config)]
