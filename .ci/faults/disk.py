"""A full disk: writes are refused with the cause, reads go on, and there is no need to restart once there is room."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from client import Client, Refused
from servers import Agent, Node, Relay, scratch
from traffic import Talk, Traffic, assert_nothing_lost, traffic_for


@contextmanager
def small_disk() -> Iterator[Path | None]:
    folder = scratch()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=False).returncode:
        yield None
        return
    try:
        yield folder
    finally:
        subprocess.run(["umount", folder], check=True)


def fill(disk: Path) -> Path:
    with suppress(OSError), (disk / "ballast").open("ab", buffering=0) as ballast:
        while True:
            ballast.write(bytes(1 << 16))
    return disk / "ballast"


def assert_refused(traffic: list[Traffic], status: int) -> None:
    for one in traffic:
        if isinstance(one, Talk):
            continue
        try:
            for _ in range(2000):
                one.write()
        except Refused as refusal:
            assert refusal.status == status and "disk is full" in refusal.text, refusal
        else:
            raise AssertionError("the disk never filled")


def check_store(kind: type[Relay | Node], status: int, disk: Path) -> None:
    with kind(*kind.unlimited, data=disk / kind.program) as server:
        traffic = traffic_for(server)
        for restarts in (False, True):
            for one in traffic * 5:
                one.write()
            ballast = fill(disk)
            assert_refused(traffic, status)
            if restarts:
                server.kill()
                if said := server.failure_to_start():
                    assert f"{server.file}: the disk is full" in said, said
                    ballast.unlink()
                    server.start()
                    assert_nothing_lost(traffic)
                    print(f"  {server.program} does not start until there is room")
                    continue
            assert f"{server.file}: the disk is full" in server.log.read_text() or restarts
            assert_nothing_lost(traffic)
            assert_refused(traffic, status)
            assert Client(server.port).send(f"GET {server.health}").status == 200
            ballast.unlink()
        for one in traffic:
            one.write()
        server.kill()
        server.start()
        print(f"  {server.program}: {assert_nothing_lost(traffic)} acknowledged, none lost")


def check(full: bool) -> None:
    for server in [Relay(), Node(), Agent()]:
        with open("/dev/full", "wb") as no_room_for_the_log:
            server.options["stderr"] = no_room_for_the_log
            with server:
                traffic_for(server)[0].write()
    with small_disk() as disk:
        if not disk:
            assert not full, "mounting a tmpfs needs root"
            print("  skipped all but the full log: mounting a tmpfs needs root")
            return
        check_store(Relay, 507, disk)
        check_store(Node, 500, disk)
        with Agent(data=disk / "agent") as agent:
            fill(disk)
            agent.kill()
            agent.start()
            traffic_for(agent)[0].write()
