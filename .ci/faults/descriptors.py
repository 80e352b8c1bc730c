"""Descriptors used up: no spinning and no crash, clients that are in go on, and the rest get in afterwards."""

import resource
import time
from contextlib import ExitStack, suppress

from client import Refused, dial
from servers import Agent, Node, Relay, Server
from services import wait_until
from traffic import Traffic, assert_nothing_lost, traffic_for

FILES = 128


def crowd(server: Server, stack: ExitStack) -> None:
    for _ in range(FILES * 2):
        stack.enter_context(dial(server.port))
    time.sleep(0.2)
    before = server.cpu_seconds()
    time.sleep(0.5)
    assert server.cpu_seconds() - before < 0.1, f"{server.program} spins"


def recover(server: Server, inside: Traffic) -> None:
    wait_until(lambda: server.descriptors() < FILES // 3 and server.is_ready(), "the crowd to be gone")
    for one in [inside, *traffic_for(server)]:
        one.write()
    assert_nothing_lost([inside])
    inside.write()


def check(full: bool) -> None:
    for kind in (Relay, Node, Agent):
        with kind().limited(f"--nofile={FILES}") as server:
            inside = traffic_for(server)[0]
            inside.write()
            # Connections alone leave the server the descriptors that its work needs.
            with ExitStack() as stack:
                crowd(server, stack)
                assert FILES // 3 < server.descriptors() < FILES, f"{server.descriptors()} descriptors"
                inside.write()
            recover(server, inside)

            # As if something else had taken them all.
            assert server.process
            with ExitStack() as stack:
                resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, FILES))
                crowd(server, stack)
                with suppress(Refused):
                    inside.write()
                assert "Too many open files" in server.log.read_text()
                resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (FILES, FILES))
            recover(server, inside)
